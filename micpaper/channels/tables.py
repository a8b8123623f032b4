"""Read a table. Every row ends up in its own column and at its own time, or an error names it."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from micpaper.channels.cells import Table
from micpaper.channels.clock import is_time_name
from micpaper.channels.grid import Grid, lay_out, shared_grid
from micpaper.channels.scratch import Scratch
from micpaper.channels.series import Channel, Contents, Options, Piece, Span, without_fills
from micpaper.channels.timing import read_times

Rows = np.ndarray | slice
Place = Callable[[np.ndarray], Channel]  # puts a column's values at their times


def open_table(path: Path, options: Options, scratch: Scratch) -> Contents:
    """Return a channel for each column that is not a clock, or for each label and such column."""
    table = Table(path, options, scratch)
    numbers, start, rate = _name_columns(table, path, options), 0.0, options.rate
    preamble = "".join(table.layout.preamble)
    if gwosc := re.search(r"(\d+)\ssamples\sper\ssecond.*starting\sGPS\s(\d+)", preamble, re.S):
        detector = re.search(r"\b[A-Z]1\b", f"{preamble} {path.name.replace('_', ' ')}")
        numbers = {f"{detector[0]}:Strain" if detector else "Strain": 0}
        start, rate = float(gwosc[2]), float(gwosc[1])
    clocks, times = ([], None) if gwosc else read_times(table, numbers, options)
    channels = {name: number for name, number in numbers.items() if name not in clocks}
    groups = _rows_by_label(table, times, channels)
    contents: Contents = {}

    def load(number: int, rows: Rows, place: Place, _: str, span: Span | None) -> Channel:
        if fault := table.fault(number):
            raise ValueError(fault)
        return place(without_fills(table.column(number)[rows], options)).crop(span)

    for label, rows in groups.items():
        if times is not None:
            try:
                start, place = _timing(table, times, rows, [*channels.values()], rate, scratch)
            except ValueError as error:
                if not label:
                    raise
                place = partial(_refuse, str(error))  # the other labels are none the worse
        elif rate:
            place = partial(Channel, start=start, rate=rate)
        else:
            raise ValueError("it has no time column: name one with --time-column, or give --rate")
        for name, number in channels.items():
            key = name if not label else label if len(channels) == 1 else f"{label}:{name}"
            contents[key] = (Piece(start, partial(load, number, rows, place)),)
    del table.texts, table.labels  # so that only the scratch space grows with the table
    return contents


def _refuse(reason: str, _: np.ndarray) -> Channel:
    raise ValueError(reason)


def _rows_by_label(
    table: Table, times: np.ndarray | None, channels: dict[str, int]
) -> dict[str, Rows]:
    """Part a table that has a row for each channel and time, and drop its columns of labels."""
    worded = [name for name in channels if channels[name] in table.layout.worded]
    columns = {name: table.labels[i] for name, i in channels.items() if i in table.labels}
    varied = {name: one for name, one in columns.items() if 1 < one.nunique() < len(one) / 2}
    if times is None or not varied or not channels.keys() - {*worded, *varied}:
        return {"": slice(None)}
    keys = None
    for name, column in varied.items():
        spelt = column.astype(str).where(column.notna(), "?").str.strip().str.normalize("NFC")
        spelt = spelt if name in worded else f"{name} " + spelt.str.removesuffix(".0")
        keys = spelt if keys is None else keys + ":" + spelt
        if _are_channels(pd.factorize(keys)[0], times):
            for dropped in {*worded, *list(varied)[: list(varied).index(name) + 1]}:
                del channels[dropped]
            found = keys.groupby(keys, sort=False).indices
            # Rows with neither a time nor a value only part the others.
            is_used = ~np.isnan(times)
            for number in channels.values():
                is_used |= ~np.isnan(table.column(number))
            return {key: rows for key, rows in found.items() if is_used[rows].any()}
    return {"": slice(None)}


def _are_channels(codes: np.ndarray, times: np.ndarray) -> bool:
    """Tell labels of channels, which share their times or take turns, from a state or a reading."""
    rows = pd.DataFrame({"code": codes, "time": times}).dropna()
    count, moments = codes.max() + 1, rows["time"].nunique()
    is_shared = moments < 0.9 * len(rows) and rows.duplicated().mean() < 0.01
    moves = np.diff(codes) != 0
    take_turns = np.mean(codes[count:] == codes[:-count]) > 0.9 and moves.mean() > 0.9
    is_sorted = moves.sum() == count - 1 == (np.diff(times) < 0).sum()
    return bool(is_shared or take_turns or is_sorted)


def _timing(
    table: Table,
    times: np.ndarray,
    rows: Rows,
    channels: list[int],
    rate: float | None,
    scratch: Scratch,
) -> tuple[float, Place]:
    """Return the first time of some rows, and a function that puts their values at their times."""
    times = times[rows]
    untimed = np.isnan(times)
    timed: Rows = np.flatnonzero(~untimed) if untimed.any() else slice(None)
    for number in channels if untimed.any() else ():
        if (held := ~np.isnan(table.column(number)[rows][untimed])).any():
            line = table.lines()[rows][untimed][held.argmax()]
            raise ValueError(
                f"line {line} has values, but no time that can be read: mend the line, or "
                "start it with # to leave it out"
            )
    times = times[timed]
    grid = shared_grid(
        times,
        lambda: (table.column(number)[rows][timed] for number in channels),
        rate,
        lambda row: f"line {table.lines()[rows][timed][row]}",
    )
    start, rate = (grid.start, grid.rate) if grid else (times.min(), None)
    is_unbroken = grid and not untimed.any() and grid.is_unbroken()
    kept_times, kept_slots = scratch.keep([times]), scratch.keep([grid.slots if grid else untimed])

    def place(values: np.ndarray) -> Channel:
        if rate and is_unbroken and np.count_nonzero(np.isnan(values)) < 0.4 * len(values):
            return Channel(values, start, rate)
        shared = Grid(start, rate, kept_slots(0)) if rate else None
        values, own = lay_out(values[timed], kept_times(0), shared)
        return Channel(values, own.start, own.rate)

    return start, place


def _name_columns(table: Table, path: Path, options: Options) -> dict[str, int]:
    """Return the number of each column that is worth reading, by name."""
    names = table.layout.names
    used = {
        i for i, name in enumerate(names) if not name and (table.is_filled(i) or table.fault(i))
    }
    if table.layout.header is None:  # as gwpy and numpy.savetxt write
        stem, clocks = path.name.split(".")[0], [f"time {i + 1}" for i in table.texts]
        kept = sorted(used - {*table.texts})
        clocks += ["t"] * (not clocks and not options.rate and len(kept) > 1)
        count = len(used) - len(clocks)
        labels = [stem] if count == 1 else [f"{stem}:{i + 1}" for i in range(count)]
        return dict(zip(clocks + labels, [*table.texts, *kept], strict=True))
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"it has more than one column named {repeated[0]!r}")
    # An unnamed column that is blank, or only counts the rows, holds no channel.
    has_clock = any(
        name and (i in table.texts or is_time_name(name)) for i, name in enumerate(names)
    )
    return {
        name or (f"column {i + 1}" if i or "t" in names else "t"): i
        for i, name in enumerate(names)
        if name or (i in used and not _counts_rows(table.column(i), has_clock and not i))
    }


def _counts_rows(values: np.ndarray, may_skip: bool) -> bool:
    """Tell an index such as pandas writes, which skips the rows that were filtered out."""
    values = values[~np.isnan(values)]
    if len(values) and may_skip:
        return bool(values.max() < 1e8 and not (values % 1).any())
    return bool(len(values) and values[0] in (0, 1) and (np.diff(values) == 1).all())
