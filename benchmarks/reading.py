"""Reading a table of a million rows, against pandas.read_csv on the same file."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.ledger import Ledger
from micpaper import read_channels

ROWS, RATE, START = 10**6, 256, 1240215487
UNPARSED = "day-first dates"  # which read_csv leaves as text, so this case has a figure of its own


def write_tables(folder: Path) -> dict[str, tuple[Path, str]]:
    """Write four channels under each kind of clock, and return each file with its separator."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((ROWS, 4)).round(6), columns=list("abcd"))
    elapsed = np.arange(ROWS) / RATE
    dates = pd.date_range("2024-03-13", periods=ROWS, freq="s")
    clocks = {
        "GPS times": (START + elapsed, ","),
        "rounded times, spaces": (elapsed.round(3), " "),
        "dates": (dates.strftime("%FT%T"), ","),
        UNPARSED: (dates.strftime("%d/%m/%Y %T"), ","),
    }
    files = {}
    for index, (name, (times, separator)) in enumerate(clocks.items()):
        files[name] = folder / f"{index}.csv", separator
        timed = pd.concat([pd.Series(times, name="time"), table], axis=1)
        timed.to_csv(files[name][0], sep=separator, index=False)
    return files


def ours(path: Path) -> list[np.ndarray]:
    channels = read_channels(path)
    return [channels.read(name).values for name in channels]


def theirs(path: Path, separator: str) -> list[np.ndarray]:
    table = pd.read_csv(path, sep=separator)
    return [table[name].to_numpy() for name in table.columns[1:]]


def million_rows(ledger: Ledger) -> None:
    with tempfile.TemporaryDirectory() as folder:
        gains = {
            name: ledger.compare(
                f"a million rows, {name}", partial(ours, file[0]), partial(theirs, *file)
            )
            for name, file in write_tables(Path(folder)).items()
        }
    name, day_first = "reading a million rows, over pandas.read_csv", gains.pop(UNPARSED)
    ledger.at_most(f"{name}, worst of three clocks", 1 / min(gains.values()), 2, "times")
    ledger.at_most(f"{name}, {UNPARSED}", 1 / day_first, 2, "times")
