"""Parse a table's text into columns, a block of rows at a time unless it needs no cleaning."""

import csv
import io
import mmap
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from micpaper.channels.layout import COMMENT, SPACED_CELL, Layout, open_text, split_cells
from micpaper.estimator.threads import count_workers, map_threads

Block = tuple[list[np.ndarray], pd.Index]  # each column's cells, and each row's line

_CHARACTERS_AT_A_TIME = 2**21  # times up to 16 for a wide table
_BYTES_AT_ONCE = range(2**22, 2**28)  # where pandas is faster alone, and memory is no concern
_MOST_THREADS = 4  # one thread decodes the text, and cannot feed more
_REMARKED = re.compile(r"^(.*?\d) +# .*", re.M)


def read_blocks(path: Path, layout: Layout) -> Iterator[Block]:
    with open_text(path) as file:
        parse = partial(_block, layout, _skipped(islice(file, len(layout.preamble)), layout))
        yield from map_threads(parse, _texts(file, layout), min(count_workers(None), _MOST_THREADS))


def read_at_once(path: Path, layout: Layout) -> list[np.ndarray] | None:
    """Return the columns of a file that needs no cleaning, or else None."""
    if path.stat().st_size not in _BYTES_AT_ONCE or layout.worded:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        head = [file.readline() for _ in layout.preamble]
        if any(line.count(b'"') % 2 or b"\r" in line[:-2] for line in head):
            return None  # pandas would count these lines otherwise
        start = file.tell()
        marks = [b"\0", b"#", *[b"\t"] * (layout.delimiter == " ")]  # also of UTF-16 and gzip
        if data[-1:] != b"\n" or any(data.find(mark, start) >= 0 for mark in marks):
            return None
        is_padded = layout.delimiter == " " or data.find(b" ", start) >= 0
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # the blocks say why
        columns = _read_csv(path, layout, skiprows=len(layout.preamble), skipinitialspace=is_padded)
        if len(columns) == len(layout.names) and _is_plain(columns, layout):
            return columns
    return None


def _texts(file: IO[str], layout: Layout) -> Iterator[tuple[bytes, int, int]]:
    """Yield whole lines, a block at a time, with the number of lines before it and within it."""
    line, width = len(layout.preamble), len(layout.names)
    # A first row of empty cells sets the width, so that pandas refuses a longer row.
    empty = layout.delimiter.join(['""'] * (width + 1)).encode() + b"\n"
    size = _CHARACTERS_AT_A_TIME * min(width // 32 + 1, 16)
    unfinished = b""
    while text := file.read(size).encode():
        if end := text.rfind(b"\n") + 1:
            data, unfinished = b"".join([empty, unfinished, memoryview(text)[:end]]), b""
            count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) - 1
            yield data, line, count
            line += count
        unfinished += text[end:]
    if unfinished:
        last = _without_cut_cell(unfinished.decode(), line + 1, layout)
        yield empty + last.encode() + b"\n", line, 1


def _without_cut_cell(last: str, number: int, layout: Layout) -> str:
    """Drop the last cell of a file that stops within a row, since it may have lost digits."""
    cells = split_cells(last, layout.delimiter)
    if len(cells) >= layout.shortest or not re.fullmatch(r"\s*\d.*[\d.]|\d", last):
        return last
    warnings.warn(
        f"line {number} is the last, and stops short of its row's end: its last cell, "
        f"{cells[-1]!r}, may have lost digits, and is left out",
        stacklevel=1,
    )
    kept = last.removesuffix(cells[-1])
    return kept + ' ""' * (len(layout.names) - len(cells) + 1) * (layout.delimiter == " ")


def _block(layout: Layout, skipped: re.Pattern[str], job: tuple[bytes, int, int]) -> Block:
    """Return rows and their line numbers, without blanks, comments and repeats of the head."""
    data, line, count = job
    if b"\0" in data and (hole := re.search(rb"\0\n*[^\0\n]", data)):
        raise ValueError(f"it is damaged in line {line + data.count(10, 0, hole.start())}")
    parse = partial(_parse, line=line, layout=layout)
    lines = every = pd.RangeIndex(line + 1, line + count + 1)
    columns = [] if b"#" in data and re.search(COMMENT.encode(), data) else parse(data)
    if columns and len(columns[0]) < count:
        lines = every[_has_text(data)]
    if not columns or len(columns[0]) < len(lines) or not _is_plain(columns, layout):
        text = skipped.sub("\n", data.decode())
        text = _REMARKED.sub(partial(_without_remark, layout), text) if " #" in text else text
        if layout.delimiter == " ":
            rows = enumerate(text.split("\n"), line)
            text = "\n".join(_align(row, number, layout) for number, row in rows)
        if (cleaned := text.encode()) != data or not columns:
            columns = parse(cleaned)
        lines = every[_has_text(cleaned)][: len(columns[0])]
    if (spare := pd.notna(columns.pop())).any():
        raise ValueError(_too_wide(lines[spare.argmax()]))
    return columns, lines


def _without_remark(layout: Layout, row: re.Match[str]) -> str:
    """Drop a comment that follows a whole row. Before that, a # is part of some text."""
    return row[1] if len(split_cells(row[1], layout.delimiter)) >= layout.shortest else row[0]


def _has_text(data: bytes) -> np.ndarray:
    """Tell of each line after the first whether it holds anything."""
    return np.diff(np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))) > 1


def _skipped(preamble: Iterable[str], layout: Layout) -> re.Pattern[str]:
    """Return the pattern of a line that is blank, a comment or a repeat of the head."""
    blank = " \ufeff" if layout.delimiter == "\t" else " \t\ufeff"
    head = {line.strip(blank + "\n") for line in preamble}
    others = "|".join(re.escape(line) for line in head if not line.startswith("#"))
    return re.compile(rf"\n[{blank}]*(?:{COMMENT}.*|{others}|)[{blank}]*(?=\n)")


def _is_plain(columns: list[np.ndarray], layout: Layout) -> bool:
    """Tell whether a block surely holds no repeated header, nor a short row among spaces."""
    is_short = layout.delimiter == " " and pd.isna(columns[len(layout.names) - 1]).any()
    texts = {number for number, cells in enumerate(columns) if cells.dtype.kind not in "iuf"}
    return (
        not is_short and texts <= {*layout.dated, *layout.worded} and len(texts) < len(layout.names)
    )


def _too_wide(line: object) -> str:
    return (
        f"line {line} has more cells than the table has names: are the numbers written with "
        "commas, or is a name missing?"
    )


def _parse(data: bytes, line: int, layout: Layout) -> list[np.ndarray]:
    data = data.replace(b"\t", b" ") if layout.delimiter == " " else data
    try:
        columns = _read_csv(
            io.BytesIO(data), layout, skipinitialspace=b" " in data, low_memory=False
        )
    except pd.errors.ParserError as error:
        if wide := re.search(r"fields in line (\d+)", str(error)):
            raise ValueError(_too_wide(line + int(wide[1]) - 1)) from None
        raise
    return [column[1:] for column in columns]


def _read_csv(source: Path | IO[bytes], layout: Layout, **options: Any) -> list[np.ndarray]:
    options |= {"sep": layout.delimiter, "decimal": layout.decimal, "header": None}
    options |= {"na_values": layout.gaps or None}
    table = pd.read_csv(source, dtype=dict.fromkeys(layout.dated, object) or None, **options)
    return [column.to_numpy() for _, column in table.items()]


def _align(line: str, number: int, layout: Layout) -> str:
    """Put the cells of a short row, in a table set out with spaces, under their own columns."""
    if len(line.split()) >= (width := len(layout.names)) and '"' not in line:
        return line
    cells = list(SPACED_CELL.finditer(line))
    if not 1 < len(cells) < width or not re.search(r"\d", line):
        return line
    if len(spaced := next(csv.reader([line], delimiter=" "))) == width:
        return " ".join(f'"{cell}"' for cell in spaced)
    under = [
        [
            i
            for i, (left, right) in enumerate(layout.spans)
            if cell.start() < right and left < cell.end()
        ]
        for cell in cells
    ]
    placed = {at[0]: cell[0] for at, cell in zip(under, cells, strict=True) if len(at) == 1}
    if len(placed) < len(cells):
        raise ValueError(
            f"line {number} has {len(cells)} cells of {width}, and does not show which are "
            "blank: write nan in their place"
        )
    return " ".join(placed.get(index, '""') for index in range(width))
