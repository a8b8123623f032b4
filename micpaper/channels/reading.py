"""The channels in a set of files, and the lists that choose among them."""

import difflib
import hashlib
import io
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote
from uuid import uuid4

import numpy as np

from micpaper.channels.frames import open_frames
from micpaper.channels.groups import DETECTOR
from micpaper.channels.hdf5 import open_hdf5
from micpaper.channels.heaps import check_heaps
from micpaper.channels.layout import NoSeries, open_text
from micpaper.channels.netcdf import open_netcdf
from micpaper.channels.scratch import Scratch
from micpaper.channels.series import Channel, Contents, Options, Span, blank, blank_fills, join
from micpaper.channels.tables import open_table
from micpaper.estimator.inputs import positive_number

if TYPE_CHECKING:
    from gwpy.timeseries import TimeSeries

Fills = float | str | Iterable[float | str] | None

_NUMBER = r"[-+]?\d+\.?\d*([eE][-+]?\d+)?"
_CACHES = (".lcf", ".cache", ".ffl")
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".log", ".gz", ".bz2", ".xz")
_OPENERS = {
    ".gwf": open_frames,
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), open_hdf5),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), open_netcdf),
}
_SITES = {
    "hanford": "H1",
    "lho": "H1",
    "livingston": "L1",
    "llo": "L1",
    "virgo": "V1",
    "kagra": "K1",
}


class UnknownChannel(ValueError, KeyError):
    """A channel name that the files do not hold."""

    __str__ = ValueError.__str__


@contextmanager
def _naming(what: object) -> Iterator[None]:
    """Name the file in any error, since libraries raise all kinds for a damaged one."""
    try:
        yield
    except Exception as error:
        kind = NoSeries if isinstance(error, NoSeries) else ValueError
        raise kind(f"cannot read {what}: {error}") from error


class _Opened(dict[Path, Contents]):
    """The files opened so far. Another process gets none of them, and opens each one once."""

    def __init__(self, key: str, options: Options) -> None:
        self._key, self.options, self._scratch = key, options, Scratch()

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened_here, (self._key, self.options)

    def __missing__(self, path: Path) -> Contents:
        openers = _OPENERS | dict.fromkeys(_TABLES, partial(open_table, scratch=self._scratch))
        with _naming(path):
            if path.suffix.lower() not in openers:
                raise ValueError(f"its name must end in one of {', '.join([*openers, *_CACHES])}")
            check_heaps(path)
            self[path] = openers[path.suffix.lower()](path, self.options)
        return self[path]


@lru_cache(maxsize=4)
def _opened_here(key: str, options: Options) -> _Opened:
    return _Opened(key, options)


@dataclass(eq=False, repr=False)
class ChannelFiles(Mapping[str, "TimeSeries"]):
    """A mapping of name to TimeSeries that reads each channel only when it is asked for."""

    paths: list[Path]
    _names: dict[str, None]
    _holders: dict[str, tuple[Path, ...]]
    _opened: _Opened
    _span: Span | None

    def __repr__(self) -> str:
        return f"<{len(self)} channels: {', '.join(list(self)[:5])}{', ...' * (len(self) > 5)}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> "TimeSeries":
        return self.read(name).to_gwpy(name)

    def read(self, name: str) -> Channel:
        """Return a channel without gwpy, which takes seconds to import."""
        if name not in self:
            raise self._unknown(name)
        channel = self._join(name)
        blank_fills(channel.values, self._opened.options)
        if (counter := _counter(name)) != name and counter in self._holders:
            counts = self._join(counter)
            blank(channel, counts, counts.values == 0)
        return replace(channel, name=name)

    def _join(self, name: str) -> Channel:
        pieces, paths = [], self._holders[name]
        for path in paths:
            own = name if name in self._opened[path] else name.partition(":")[2]
            pieces += [(piece, own, path) for piece in self._opened[path][own]]
        reached = []

        def load() -> Iterator[Channel | None]:
            for piece, own, path in sorted(pieces, key=lambda one: one[0].start):
                reached.append(path)
                yield piece.load(own, self._span)

        try:
            return join(load())
        except Exception as error:
            raise ValueError(f"cannot read channel {name!r} of {reached[-1]}: {error}") from error

    def _unknown(self, name: str) -> UnknownChannel:
        lowered = {known.lower(): known for known in self}
        near = [known for known in lowered if name.lower() in known][:5]
        near = near or difflib.get_close_matches(name.lower(), lowered, 5, 0.5)
        listed = ", ".join(repr(lowered[known]) for known in near or list(lowered)[:10])
        return UnknownChannel(
            f"no channel matches {name!r}. {'Near matches' if near else 'The files hold'}: {listed}"
        )

    def select(self, patterns: Sequence[str] = (), without: str | None = None) -> "ChannelFiles":
        """Keep the channels that match any of the names or wildcards; with none, keep all."""
        names = []
        for pattern in [patterns] if isinstance(patterns, str) else patterns or ["*"]:
            matches = [pattern] if pattern in self else [n for n in self if fnmatchcase(n, pattern)]
            if not matches:
                raise self._unknown(pattern)
            names += [name for name in matches if name != without]
        needed = {*names, *map(_counter, names)} & self._holders.keys()
        holders = {name: self._holders[name] for name in sorted(needed)}
        return replace(self, _names=dict.fromkeys(names), _holders=holders)

    def identity(self) -> str:
        """Return text that changes when a file does, or the way of reading it."""
        marks = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in self.paths]
        return repr((marks, self._opened.options, self._span))

    def names_in(self, lines: Sequence[str]) -> list[str]:
        """Return what a list file's lines name: a line, or its first cell if a rate follows it."""
        cells = (re.split(r"[,;\t]", line)[0].strip('" ') for line in lines)
        return [
            next((name for name in (line, cell) if name in self), re.sub(r"\s+[\d#].*", "", cell))
            for line, cell in zip(lines, cells, strict=True)
        ]

    def checksums(self) -> dict[str, str]:
        """Return each file's SHA-256, by as much of its path as tells it from the others."""
        sums, root = {}, os.path.commonpath([path.parent for path in self.paths])
        for path in self.paths:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
            sums[path.relative_to(root).as_posix()] = digest.hexdigest()
        return sums


def _counter(name: str) -> str:
    """Return the name of the channel that counts the samples behind a trend."""
    return re.sub(r"\.(mean|min|max|rms)(?=,|$)", ".n", name)


def read_channels(
    files: str | Path | Iterable[str | Path],
    *,
    rate: float | None = None,
    span: Span | None = None,
    missing: Fills = None,
    time_column: str | None = None,
    time_unit: str | None = None,
) -> ChannelFiles:
    """Open files of channels, and join each channel's pieces across them.

    Parameters
    ----------
    files
        GWF frames or a cache of them, GWOSC or gwpy HDF5, GWOSC text, netCDF, tables with a
        column per channel, or folders of these.
    rate
        The sampling rate in Hz, for a table without times.
    span
        Read only from this start to this end, in GPS seconds.
    missing
        A value that marks a gap, such as ``-999``, or several.
    time_column
        The column that holds the times, or ``"none"`` to take the rows in order at ``rate``.
    time_unit
        How to read that column: a unit such as ``"ms"``; ``"gps"``, ``"unix"`` or
        ``"spreadsheet"``; or, for dates, an order such as ``"dmy"`` or a zone such as
        ``"Europe/Rome"``.

    Returns
    -------
    ChannelFiles
        A mapping of channel name to gwpy TimeSeries, with NaN in the gaps.

    Examples
    --------
    >>> import pathlib, tempfile, micpaper
    >>> path = pathlib.Path(tempfile.mkdtemp(), "log.csv")
    >>> _ = path.write_text("time (ms),tilt\\n0,0.3\\n250,-999\\n500,0.1\\n750,0.2\\n")
    >>> channels = micpaper.read_channels(path, missing=-999)
    >>> channels.read("tilt").describe()
    'from 0 s, 4 Hz, 4 samples (1 s), 1 gap (0.25 s)'
    >>> channels["tilt"].value.tolist()
    [0.3, nan, 0.1, 0.2]
    """
    rate = None if rate is None else positive_number("rate", rate)
    span = None if span is None else check_span(span)
    opened = _Opened(uuid4().hex, Options(rate, _fills(missing), time_column, time_unit))
    given = [files] if isinstance(files, str | Path) else list(files)
    listed = (_listed(Path(one).expanduser().absolute(), span, opened) for one in given)
    paths = list(dict.fromkeys(path for found in listed for path in found))
    holders = _holders({path: opened[path] for path in paths})
    if not holders:
        raise ValueError(
            f"there is no time series{' within the span' * bool(span)} in "
            f"{', '.join(map(str, given[:5])) or 'an empty list of files'}"
        )
    return ChannelFiles(paths, dict.fromkeys(holders), holders, opened, span)


def check_span(span: Any) -> Span:
    """Return a start and a later end, in GPS seconds."""
    if np.shape(span) != (2,) or isinstance(span[0], str) or not span[0] < span[1]:
        raise ValueError(f"a GPS span is (start, end), not {span!r}")
    return max(float(span[0]), -1e12), min(float(span[1]), 1e12)


def _fills(missing: Fills) -> tuple[float | str, ...]:
    """Return fill values as numbers, and as text only those that are none."""
    given = map(str, () if missing is None else np.ravel(np.array(missing, object)))
    fills: list[float | str] = []
    for fill in given:
        try:
            fills.append(float(fill.replace(",", ".")) if fill.lower() != "nan" else "nan")
        except ValueError:
            fills.append(fill)
    return tuple(fills)


def _holders(contents: dict[Path, Contents]) -> dict[str, tuple[Path, ...]]:
    """Return the files of each channel. A bare name that detectors share gets their prefixes."""
    holders = defaultdict(list)
    for path, names in contents.items():
        for name in names:
            holders[name].append(path)
    detectors = {path: _detector(path) for path in contents}
    named = defaultdict(list)
    for name, paths in holders.items():
        is_shared = (
            not re.match(r"[A-Z]\d:", name) and len({detectors[p] for p in paths} - {""}) > 1
        )
        for path in paths:
            named[f"{detectors[path]}:{name}" if is_shared and detectors[path] else name].append(
                path
            )
    alike: dict[tuple[Path, ...], tuple[Path, ...]] = {}  # so that a pickle holds each list once
    return {name: alike.setdefault(tuple(paths), tuple(paths)) for name, paths in named.items()}


def _detector(path: Path) -> str:
    words = re.findall(r"[^\W_]+", f"{path.name} {path.parent.name}".lower())
    found = (_SITES.get(word, word.upper()) for word in words)
    return next(filter(DETECTOR.fullmatch, found), "")


def _listed(path: Path, span: Span | None, opened: _Opened) -> Iterator[Path]:
    """Yield a file, or those of a cache or a folder."""
    if path.is_dir():
        yield from _in_folder(path, opened)
    elif not path.is_file():
        raise ValueError(f"there is no file {path}")
    elif path.suffix.lower() in _CACHES:
        yield from _in_cache(path, span)
    else:
        yield path


def _in_folder(folder: Path, opened: _Opened) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        # What micpaper itself wrote there has a record, and is no input.
        if path.name.startswith(".") or (folder / ".micpaper" / f"{path.name}.sha256").exists():
            continue
        if path.is_dir():
            yield from _in_folder(path, opened)
        elif path.suffix.lower() in (*_OPENERS, *_TABLES):
            try:
                opened[path]
                yield path
            except NoSeries as error:
                warnings.warn(f"{error}. It is left out", stacklevel=1)


def _in_cache(path: Path, span: Span | None) -> Iterator[Path]:
    from gwpy.io.cache import read_cache
    from gwpy.segments import Segment

    lines = io.StringIO("\n".join(read_lines(path)))
    with _naming(path):
        entries = read_cache(lines, segment=span and Segment(*span))
    files = [path.parent / unquote(re.sub("^file:(//localhost)?", "", entry)) for entry in entries]
    if absent := [file for file in files if not file.is_file()]:
        lost = (
            f"{len(absent)} of the {len(files)} files in {path} do not exist, such as {absent[0]}"
        )
        if len(absent) == len(files):
            raise ValueError(lost)
        warnings.warn(f"{lost}. They are gaps", stacklevel=1)
    yield from (file for file in files if file.is_file())


def read_lines(path: str | Path) -> list[str]:
    """Return a list file's lines, without blanks and comments."""
    with _naming(path), open_text(Path(path).expanduser()) as file:
        lines = [line.strip() for line in file]
    return [line for line in lines if line.strip(",;\t") and not line.startswith("#")]


def read_segments(path: str | Path) -> list[Span]:
    """Read lines of ``start end``, or segwizard's ``index start end duration``."""
    segments: list[Span] = []
    for line in read_lines(path):
        text = line.partition("#")[0].replace('"', "")
        cells = re.split(r"[\s;,]+", text.replace(",", ".") if re.search(r"[;\t]", text) else text)
        numbers = [float(cell) for cell in cells if re.fullmatch(_NUMBER, cell)]
        is_title = not segments and len(numbers) < 2 and not re.match(r"[-+]?\d", text)
        if is_title or not re.search(r"\d", text):
            continue
        times = numbers[1:] if len(numbers) == 4 else numbers
        if len(times) < 2 or times[0] >= times[1]:
            raise ValueError(f"{path}: the line {line!r} is not a start and a later end")
        if len(times) > 2 and not abs(times[-1] - (times[1] - times[0])) < 1e-3:
            raise ValueError(f"{path}: in the line {line!r}, the last number is not the duration")
        segments.append((times[0], times[1]))
    if not segments:
        raise ValueError(f"{path} lists no segments")
    return segments
