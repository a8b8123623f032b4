"""A table's cells as numbers, dates and labels, and what is wrong with those that are none."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from micpaper.channels.blocks import read_at_once, read_blocks
from micpaper.channels.layout import GROUPED, find_layout, open_text
from micpaper.channels.scratch import Scratch
from micpaper.channels.series import Options, as_floats

# Names of a column whose numbers may say which channel their row belongs to.
_NUMBERED = re.compile(r"(?i)chan(nel)?|id|(chan(nel)?|sensor|station|device|node)[ _]?(id|no)")


class Table:
    def __init__(self, path: Path, options: Options, scratch: Scratch) -> None:
        with open_text(path) as file:
            self.layout = find_layout(file, options)
        self._faults: dict[int, str] = {}
        self._words: dict[int, str] = {}
        self._fills = [fill for fill in options.missing if isinstance(fill, str)]
        dated = self.layout.dated
        numbered = [i for i, name in enumerate(self.layout.names) if _NUMBERED.fullmatch(name)]
        labelled = sorted({*numbered, *self.layout.worded} - {*dated})[:8]
        cells: dict[int, list[np.ndarray]] = {number: [] for number in (*dated, *labelled)}
        self._path, self._blocks, lengths = path, [], []
        whole = read_at_once(path, self.layout)
        for columns, lines in [(whole, pd.Index([]))] if whole else read_blocks(path, self.layout):
            for number, parts in cells.items():
                parts.append(columns[number])
            numbers = [self._numbers(i, column, lines) for i, column in enumerate(columns)]
            self._blocks.append(scratch.keep(numbers))
            lengths.append(len(numbers[0]))
        self._top_blocks = 1 + np.searchsorted(np.cumsum(lengths), 9999)
        joined = {number: np.concatenate(parts) for number, parts in cells.items()}
        self.texts = {i: pd.Series(joined[i], dtype=object, copy=False) for i in dated}
        self.labels = {i: pd.Series(joined[i], copy=False) for i in labelled}

    def lines(self) -> np.ndarray:
        """Return each row's line number. Only a message needs it, so this parses again."""
        return np.concatenate([lines for _, lines in read_blocks(self._path, self.layout)])

    def column(self, number: int) -> np.ndarray:
        return as_floats(np.concatenate([fetch(number) for fetch in self._blocks]))

    def top(self, number: int) -> np.ndarray:
        """Return enough of a column to tell what it is."""
        return np.concatenate([fetch(number)[:9999] for fetch in self._blocks[: self._top_blocks]])

    def fault(self, number: int) -> str | None:
        """Say why a column cannot be read: a cell is a garbled number, or none is a number."""
        cell = self._faults.get(number) or (not self.is_filled(number) and self._words.get(number))
        return (
            f"{cell} is not a plain number: if it marks a gap, give it to --missing"
            if cell
            else None
        )

    def is_filled(self, number: int) -> bool:
        return number in self.layout.dated or not all(
            np.isnan(fetch(number)).all() for fetch in self._blocks
        )

    def _numbers(self, number: int, cells: np.ndarray, lines: pd.Index) -> np.ndarray:
        if number in self.layout.dated:
            return np.full(len(cells), np.nan)
        if cells.dtype.kind in "iuf":
            return cells.astype(float, copy=False)
        codes, kinds = pd.factorize(cells)
        known, firsts = np.unique(codes, return_index=True)
        distinct = pd.Series(kinds, lines[firsts[known >= 0]], object).astype(str)
        values = pd.to_numeric(distinct, errors="coerce").astype(float)
        odd = values.isna() | (self.layout.decimal == ",")
        values[odd] = self._spelt(number, distinct[odd])
        return np.append(values, np.nan)[codes]

    def _spelt(self, number: int, cells: pd.Series) -> pd.Series:
        """Read text, by line. A blank or a word is a gap; a garbled number is a fault."""
        text = cells.str.normalize("NFKC").str.strip()
        text = text[~text.isin(self._fills)]
        spelt = text.str.lower().str.replace("\u2212", "-").replace({"true": "1", "false": "0"})
        spelt = spelt.str.replace(r"(?<=\d)d(?=[-+]\d)", "e", regex=True)  # Fortran's exponent
        if self.layout.decimal == "," and _points_may_group(spelt):
            spelt = spelt.str.replace(".", "?").str.replace(",", ".")
        values = pd.to_numeric(spelt, errors="coerce").astype(float)
        words = text[values.isna() & (text != "")]
        if len(headers := words[words == self.layout.names[number]]):
            raise ValueError(
                f"line {headers.index[0]} is a header unlike the first: split the file"
            )
        wrong = words[words.str.contains(r"^[^#]*\d(?!!)") | words.isin(self.layout.names)]
        for found, faults in (words, self._words), (wrong, self._faults):
            if len(found):
                faults.setdefault(number, f"{found.iloc[0]!r}, in line {found.index[0]},")
        return values


def _points_may_group(text: pd.Series) -> bool:
    """Tell whether a column of a file with decimal commas could use points for thousands."""
    pointed = text[text.str.contains(".", regex=False)]
    is_grouped = pointed.str.fullmatch(GROUPED).all()
    return bool(is_grouped or text.str.contains(",").any())
