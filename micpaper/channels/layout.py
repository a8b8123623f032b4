"""Open a text file, and find from its first lines how its table is laid out."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from statistics import median_high, mode
from typing import IO, NamedTuple

import charset_normalizer
import fsspec

from micpaper.channels import clock
from micpaper.channels.dates import DATE, DIGITS
from micpaper.channels.series import Options

COMMENT = r"(?:% |#(?!N/A|[A-Z/0]+[!?]))"  # but not a spreadsheet's #N/A or #DIV/0!
SPACED_CELL = re.compile(r'"[^"]*"|[^\s(\[]+ ?[(\[][^)\]]*[)\]]|\S+')  # "time (s)" is one

# With so few letters to go by, a wider choice takes "°C" for Chinese.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_HEAD = 2**18
_SAMPLE = 50
_NUMBER = re.compile(r"[-+\u2212]?([.,]?\d[\d.,]*([ed][-+]?\d+)?|nan|inf)", re.I)
_COMMA_NUMBER = re.compile(r"[-+]?[\d.]*,\d+(e[-+]?\d+)?", re.I)
GROUPED = r"[-+]?[1-9]\d{0,2}([.,]\d{3})+"
_BROKEN_NAME = re.compile(r'(?<![^,;\t\n])"([^"\n]+)\n([^"\n]+)"(?![^,;\t\n])(.*)')


class NoSeries(ValueError):
    """A file that holds no time series at all."""


class Layout(NamedTuple):
    delimiter: str
    decimal: str
    preamble: list[str]  # the lines before the data
    header: int | None  # its place among those
    shortest: int  # the cells that nearly every row has
    names: list[str]  # of each column, blank if it has none
    units: list[str]
    dated: list[int]  # the columns of dates or times of day
    worded: list[int]  # the columns that hold words in nearly every row
    gaps: dict[int, list[str]]  # words seen among each column's numbers, for the parser to skip
    spans: list[tuple[int, int]]  # of each column within a line, if spaces align them


class _Row(NamedTuple):
    """A line above the data."""

    cells: list[str]
    is_comment: bool
    names_time: bool


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open a file that may be compressed, in whichever encoding it has."""
    with fsspec.open(path, compression="infer", expand=False) as file:
        head = file.read(_HEAD).rstrip(bytes(range(128, 256)))  # of half a character
    matches = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=10)
    # Valid UTF-8 is never chance, however odd its letters; but UTF-16 passes for it, with zeros.
    match = min(matches, key=lambda one: one.encoding != "utf_8" or 0 in head[:99], default=None)
    if match is None:
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252")
    options = {"encoding": match.encoding.replace("utf_8", "utf_8_sig"), "errors": "replace"}
    with fsspec.open(path, "rt", compression="infer", expand=False, **options) as file:
        yield file


def split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return [cell.strip('"') for cell in SPACED_CELL.findall(line)]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _count_values(cells: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell) or DATE.match(cell)) for cell in cells)


def _has_words(cells: list[str]) -> bool:
    return any(re.search(r"[^\W\d_]", cell) for cell in cells)


def find_layout(file: IO[str], options: Options) -> Layout:
    """Learn the shape of a row deep in the file. What precedes the first such row is the head."""
    lines, time_column = [*file.readlines(_HEAD), *islice(file, 5)], options.time_column
    top, count = "".join(lines[:_SAMPLE]), 1
    while count:  # a spreadsheet's name with a line break in it
        top, count = _BROKEN_NAME.subn(r'"\1 \2"\3\n', top)
    lines[:_SAMPLE] = io.StringIO(top).readlines()
    delimiter, rows = _deep_rows(lines)
    dates = Counter(i for row in rows for i, cell in enumerate(row) if DATE.match(cell))
    dated = sorted(number for number, count in dates.items() if 2 * count > len(rows))
    head = list(_head(lines, delimiter, rows, dated, time_column))
    width = median_high(map(len if delimiter == " " else _count_values, rows))
    header = _choose_header(head, width, delimiter)
    # No row with a value is passed over, unless it is a title or lies above the header.
    for index, row in enumerate(head):
        is_title = _has_words(row.cells) or len(row.cells) < width
        is_above = is_title if header is None else index <= header
        if _count_values(row.cells) and not row.is_comment and not is_above:
            del head[index:]
            break
    names, units = ([], []) if header is None else (head[header].cells, _units(head, header))
    if not names or not any(any(row[len(names) :]) for row in rows):
        names = names + [""] * (max(map(len, rows)) - len(names))
    shortest = sorted(map(len, rows))[len(rows) // 10]
    columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
    named = [i for i, name in enumerate(names) if name == time_column or clock.is_time_name(name)]
    is_run_together = re.match(r"(%\w)+( [A-Z]\S+)?$", str(options.time_unit))  # as in %y%m%d
    for number in named:
        cells, is_only = columns.get(number, ("",)), {*named, *dated} == {number}
        is_wanted = is_only or names[number] == time_column
        if _is_digits(cells, f"{names[number]} {options.time_unit}") or (
            is_wanted and (is_run_together or all(map(_is_spelt, cells)))
        ):
            dated.append(number)
    worded = [i for i, cells in columns.items() if _are_words(cells)]
    body = [line for line in lines[len(head) :][:999] if not re.match(COMMENT, line)]
    rows += [split_cells(line, delimiter) for line in body[:_SAMPLE]]
    return Layout(
        delimiter,
        _decimal_mark(rows, delimiter),
        lines[: len(head)],
        header,
        shortest,
        names,
        units,
        sorted({number for number in dated if number < len(names)}),
        [number for number in worded if number < len(names)],
        _gap_words(body, delimiter, names, columns),
        _spans(body, len(names)) if delimiter == " " else [],
    )


def _is_digits(cells: Sequence[str], label: str) -> bool:
    """Tell whether a clock holds dates such as 2024031310, and no count."""
    label = label.lower().replace("utc", "")
    is_count = clock.states_scale(label) or any(map(clock.seconds_in, re.findall("[a-z]+", label)))
    return not is_count and all(map(DIGITS.fullmatch, cells))


def _are_words(cells: Sequence[str]) -> bool:
    return sum(map(bool, cells)) - _count_values(cells) > 0.9 * len(cells)


def _is_spelt(cell: str) -> bool:
    return bool(re.search(r"\d", cell)) and not _NUMBER.fullmatch("".join(cell.split()))


def _deep_rows(lines: list[str]) -> tuple[str, list[list[str]]]:
    """Return the delimiter, and some rows that lie past any preamble."""
    body = [x for x in lines[-999:] if re.search(r"\d|nan", x) and not re.match(COMMENT, x.strip())]
    leading = [line for line in body if re.match(r"\W*(\d|nan)", line)]
    body = leading if len(leading) > 2 else body
    body = body[len(body) // 2 :][-_SAMPLE:]
    marks = Counter(map(_delimiter, body))
    delimiter = marks.most_common(1)[0][0] if marks else ","
    rows = [row for line in body if _count_values(row := split_cells(line, delimiter))]
    is_prose = delimiter == " " and 3 * sum(map(_count_values, rows)) <= sum(map(len, rows))
    if not rows or is_prose:
        raise NoSeries("it has no rows of numbers")
    return delimiter, rows


def _delimiter(line: str) -> str:
    line = re.sub(r'"[^"]*"', "0", line.strip(" \n"))
    if re.search(r"\d +[-+\d]", line) and all(map(_NUMBER.fullmatch, line.split())):
        line = line.replace(",", ".")  # decimal commas, among spaces
    return next((mark for mark in "\t;|, " if mark in line), ",")


def _head(
    lines: list[str], delimiter: str, rows: list[list[str]], dated: list[int], time: str | None
) -> Iterator[_Row]:
    """Yield the lines before the first that is shaped like the deep rows."""
    width, values = median_high(map(len, rows)), median_high(map(_count_values, rows))
    lead = mode(next(i for i, cell in enumerate(row) if _count_values([cell])) for row in rows)
    for line in lines:
        is_comment = bool(re.match(COMMENT, line.lstrip()))
        bare = (
            re.sub(r"(?i)^\s*[#%]+ *((units|columns) ?[:=] *)?", "", line) if is_comment else line
        )
        cells = split_cells(bare, delimiter)
        has_name = any(cell in ("t", "YY", time) or clock.is_time_name(cell) for cell in cells)
        is_full = 2 * _count_values(cells) >= values and len(cells) >= min(width, 2)
        if is_full and _count_values(cells[lead : lead + 1]) and not (is_comment or has_name):
            return
        if delimiter == " " and len(apart := re.split(r"\s\s+", line.strip("#% \n"))) == width:
            cells = [cell.strip('"') for cell in apart]  # aligned names, which may hold spaces
        if delimiter == " " and len(dated) == 2 and len(cells) == width - 1:
            cells.insert(dated[1], "(hour)")  # a space parts a date from its time, under one name
        yield _Row(cells, is_comment, has_name and not any(map(DATE.match, cells)))


def _choose_header(head: list[_Row], width: int, delimiter: str) -> int | None:
    """Choose the last full row that names a time, or failing that the last full row of words."""
    named, wordy, hinted, misfits = [], [], [], []
    for index, (cells, is_comment, names_time) in enumerate(head):
        fits = len(cells) == width if delimiter == " " else len(cells) >= width
        blanks = width > 2 or cells[:1] == [""]  # one name may be missing, as an index's is
        is_note = is_comment and any(cell.endswith(":") for cell in cells)
        is_full = fits and sum(map(bool, cells)) >= width - blanks and not is_note
        if is_full and names_time:
            named.append(index)
        elif is_full and not is_comment and _has_words(cells) and not _count_values(cells):
            wordy.append(index)
        elif is_full and index == len(head) - 1 and clock.hints_at_time("".join(cells[:1])):
            hinted = [index] if width > 1 and len(cells[0].split()) < 3 else []
        elif names_time and not is_comment and len(cells) > 1:
            misfits = [index]
    found = named or wordy or hinted or misfits
    while len(found) > 1 and found[-2] == found[-1] - 1 and _is_units(head[found[-1]].cells):
        found.pop()
    if found and delimiter == " " and len(names := head[found[-1]].cells) != width:
        raise ValueError(
            f"line {found[-1] + 1} has {len(names)} names, and the rows have {width} cells: put "
            "quotes around names that hold a space"
        )
    return found[-1] if found else None


def _units(head: list[_Row], header: int) -> list[str]:
    """Return a row of known units beside the header, or else any full row of words below it."""
    width = len(head[header].cells)
    below = [row for row in head[header + 1 :] if _has_words(row.cells)]
    above = [row for row in head[:header][-1:] if len(row.cells) == width]
    known = [row for row in below + above if _is_units(row.cells)]
    full = [row for row in below if not row.is_comment and len(row.cells) >= width - 1]
    return next((row.cells for row in known + full), [])


def _is_units(row: list[str]) -> bool:
    from astropy import units

    def is_unit(cell: str) -> bool:
        parsed = units.Unit(cell.replace("°", "deg_"), parse_strict="silent")
        is_known = not isinstance(parsed, units.UnrecognizedUnit) and not clock.is_time_name(cell)
        return is_known or cell[0] in "([-%"

    has_time = any(cell == "s" or (len(cell) > 1 and clock.seconds_in(cell)) for cell in row)
    has_format = re.search(r"yy|h:mm|mm:ss|^(utc|gps)\b", " ".join(row).lower())
    return bool(has_time or has_format or all(map(is_unit, filter(None, row))))


def _gap_words(
    body: list[str], delimiter: str, names: list[str], columns: dict[int, tuple[str, ...]]
) -> dict[int, list[str]]:
    mark = re.escape(delimiter)
    words = {*re.findall(rf"{mark}([A-Za-z]{{2,}})(?={mark}|\n)", "".join(body))} - {*names}
    gaps = [word for word in words if word.lower() not in ("true", "false", "nan")]
    counted = (i for i, cells in columns.items() if any(map(_NUMBER.fullmatch, cells)))
    return dict.fromkeys(counted, gaps) if gaps else {}


def _spans(body: list[str], width: int) -> list[tuple[int, int]]:
    rows = ([cell.span() for cell in SPACED_CELL.finditer(line)] for line in body)
    full = islice((row for row in rows if len(row) == width), _SAMPLE)
    spans = [(min(cells)[0], max(end for _, end in cells)) for cells in zip(*full, strict=True)]
    return spans if all(one[1] < other[0] for one, other in pairwise(spans)) else []


def _decimal_mark(rows: list[list[str]], delimiter: str) -> str:
    commas = [cell for row in rows for cell in row if _COMMA_NUMBER.fullmatch(cell)]
    doubtful = [commas] if commas and delimiter != ";" else []
    for cells in zip_longest(*rows, fillvalue="") if not commas and delimiter in ";\t" else ():
        if any(re.fullmatch(r"-?\d{3}", cell) for cell in cells):  # as in 500, 1.000, 1.500
            pointed = [cell for cell in cells if "." in cell]
            doubtful += [pointed] * any(cell.endswith("0") for cell in pointed)
    for marked in doubtful:
        if all(re.fullmatch(GROUPED, cell) for cell in marked):
            raise ValueError(
                f"the {'comma' if commas else 'point'} in {marked[0]!r} could mark decimals or "
                "thousands: save the numbers with a decimal point and no grouping"
            )
    return "," if commas else "."
