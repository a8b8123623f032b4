"""An evenly sampled channel, in which NaN marks a gap."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from micpaper.channels.clock import spell_time
from micpaper.channels.grid import check_length, even_grid

if TYPE_CHECKING:
    from gwpy.timeseries import TimeSeries

Span = tuple[float, float]

SLACK = 0.02  # of a sample: a GPS time in a float is good to about 2e-7 s
# Nines, the limits of 16 bits, and the huge numbers that instruments and netCDF write for no value.
_USUAL_FILL = re.compile(r"(-9{2,}|9{3,})(\.9+)?|-?[67]999|-32768|65535|.*e\+([2-9]\d|\d{3})")


@dataclass(frozen=True, eq=False)
class Channel:
    """Samples at ``start + k / rate``. Until it is cropped, ``values`` may still lie on disk."""

    values: Any
    start: float
    rate: float
    name: str | None = None

    @property
    def end(self) -> float:
        return self.start + len(self.values) / self.rate

    def describe(self) -> str:
        """Return one line with the start, the rate, the length and the gaps."""
        runs, count = list(self.runs()), len(self.values)
        lost = count - sum(run.stop - run.start for run in runs)
        edges = [0, *(edge for run in runs for edge in (run.start, run.stop)), count]
        gaps = sum(bool(first < last) for first, last in zip(edges[::2], edges[1::2], strict=True))
        holes = f"{gaps:,} gap{'s' * (gaps > 1)} ({lost / self.rate:.6g} s)" if gaps else "no gaps"
        return (
            f"from {spell_time(self.start)}, {self.rate:.8g} Hz, "
            f"{count:,} samples ({count / self.rate:.8g} s), {holes}"
        )

    def index(self, time: float) -> int:
        """Return the first sample at or after a time, which may lie outside the channel."""
        return math.ceil((time - self.start) * self.rate - SLACK)

    def crop(self, span: Span | None) -> "Channel":
        """Return the samples within a span, as floats in memory."""
        first, last = (max(self.index(time), 0) for time in span or (self.start, self.end))
        return Channel(
            as_floats(self.values[first:last]), self.start + first / self.rate, self.rate
        )

    def within(self, segments: Sequence[Span] | None) -> "Channel":
        """Make a gap of everything outside the segments."""
        if segments is None:
            return self
        values = np.full(len(self.values), np.nan)
        for segment in segments:
            inside = slice(*(max(self.index(time), 0) for time in segment))
            values[inside] = self.values[inside]
        return replace(self, values=values)

    def runs(self) -> Iterator[slice]:
        """Yield the stretches between gaps."""
        edges = np.flatnonzero(np.diff(np.isfinite(self.values), prepend=False, append=False))
        return (slice(first, last) for first, last in edges.reshape(-1, 2))

    def windows(self, times: np.ndarray, n: int) -> np.ndarray:
        """Return the n samples from each time on, with NaN where the channel has none."""
        firsts = np.ceil((times - self.start) * self.rate - SLACK).astype(np.int64)
        inside = (firsts >= 0) & (firsts + n <= len(self.values))
        windows = np.full((len(times), n), np.nan)
        if inside.any():
            windows[inside] = np.lib.stride_tricks.sliding_window_view(self.values, n)[
                firsts[inside]
            ]
        return windows

    def to_gwpy(self, name: str | None, unit: Any = None) -> "TimeSeries":
        from gwpy.timeseries import TimeSeries

        options = {"t0": self.start, "sample_rate": self.rate, "name": name, "unit": unit}
        return TimeSeries(self.values, copy=None, **options)


class Options(NamedTuple):
    """What the user says of the files, where they do not say it themselves."""

    rate: float | None = None
    missing: tuple[float | str, ...] = ()
    time_column: str | None = None
    time_unit: str | None = None


class Piece(NamedTuple):
    """A stretch of a file. ``load`` reads a channel's part of a span, or None if it has none."""

    start: float
    load: Callable[[str, Span | None], Channel | None]


Contents = dict[str, Sequence[Piece]]  # of one file, by channel


def as_floats(values: Any) -> np.ndarray:
    """Return real samples as float64, with NaN for all that are masked or not finite."""
    if values.dtype.kind not in "biuf" or values.ndim != 1:
        raise ValueError(f"it holds {values.ndim}-D {values.dtype}, not a series of real numbers")
    floats = np.asarray(values, float)
    missing = np.isinf(floats)
    if hasattr(values, "mask"):
        missing |= values.mask
    return np.where(missing, np.nan, floats) if missing.any() else floats


def rate_of(step: float) -> float:
    """Return the rate behind a stored step, without the rounding of two divisions."""
    if not 0 < step < math.inf:
        raise ValueError(f"its samples are said to be {step} s apart")
    return float(f"{1 / step:.14g}")


def _among(values: np.ndarray, fills: Iterable[float]) -> np.ndarray:
    """Find fill values, also as single precision has rounded them."""
    spellings = (one for fill in fills for one in (fill, float(np.float32(fill))))
    # A parser may round the last digit otherwise than Python does.
    return np.any([np.isclose(values, one, 1e-14, 0) for one in spellings], axis=0)


def blank_fills(values: np.ndarray, options: Options) -> None:
    """Make a gap, in place, of each value that the user has named as a fill."""
    if fills := [fill for fill in options.missing if isinstance(fill, float)]:
        values[_among(values, fills)] = np.nan


def without_fills(values: np.ndarray, options: Options) -> np.ndarray:
    """Blank the named fills. With none named, refuse a value such as -999 far from all others."""
    blank_fills(values, options)
    ends = (np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0))
    fills = [end for end in ends if not options.missing and _USUAL_FILL.fullmatch(f"{end:.7g}")]
    others = values[~np.isin(values, fills) & np.isfinite(values)] if fills else values[:0]
    for fill in fills if len(others) else ():
        if np.abs(others - fill).min() > np.ptp(others):
            raise ValueError(
                f"its value {fill:.15g} could mark a gap or be a measurement: give "
                f"--missing={fill:.15g} for a gap, or --missing nan to keep it"
            )
    return values


def blank(channel: Channel, flags: Channel, is_bad: np.ndarray) -> None:
    """Make a gap, in place, wherever a slower series of flags is bad."""
    for run in replace(flags, values=np.where(is_bad, 1, np.nan)).runs():
        span = (flags.start + edge / flags.rate for edge in (run.start, run.stop))
        channel.values[slice(*(max(channel.index(time), 0) for time in span))] = np.nan


def from_gwpy(series: Any, name: str) -> Channel:
    """Take the samples and their times from a gwpy TimeSeries."""
    if isinstance(series, Channel):
        return series
    if not hasattr(type(series), "sample_rate"):
        raise ValueError(f"{name} must be a gwpy TimeSeries, not {type(series).__name__}")
    if hasattr(series, "_xindex") and len(series) > 1:  # gwpy takes the rate from two samples
        values = as_floats(series.value)
        grid = even_grid(series.times.to_value("s"), [values])
        return Channel(grid.fill(values), grid.start, grid.rate)
    rate = rate_of(series.dt.to_value("s"))
    return Channel(as_floats(series.value), float(series.t0.to_value("s")), rate)


def join(pieces: Iterable[Channel | None]) -> Channel:
    """Join pieces that come in order of time, holding only one at a time beside the result."""
    joined, samples = None, 0
    for piece in pieces:
        if piece is None or not len(piece.values):
            continue
        samples += len(piece.values)
        if joined is None:
            joined = piece
        elif abs(piece.rate / joined.rate - 1) * len(piece.values) <= 0.5:
            joined = _extend(joined, piece, samples)
        elif np.isnan(joined.values).all():
            joined = piece
        elif not np.isnan(piece.values).all():
            raise ValueError(
                f"its rate changes from {joined.rate:g} to {piece.rate:g} Hz at "
                f"{spell_time(piece.start)}: read one side at a time, with --span"
            )
    if joined is None:
        raise ValueError("it has no samples within the span")
    return joined


def _extend(joined: Channel, piece: Channel, samples: int) -> Channel:
    offset = round((piece.start - joined.start) * joined.rate)
    if offset < 0:
        joined, piece, offset = piece, joined, -offset
    values = np.require(joined.values, requirements=["OWNDATA", "WRITEABLE"])
    length, end = len(values), offset + len(piece.values)
    check_length(end, samples)
    if end > length:
        values.resize(end, refcheck=False)  # in place, where a copy would double the memory
        values[length:] = np.nan
    slot = values[offset:end]
    if offset < length and (np.abs(slot - piece.values) > 0).any():
        raise ValueError(
            f"two files overlap from {spell_time(piece.start)} on, with different values. If "
            "they are two detectors', put H1, L1 and so on in their names"
        )
    np.copyto(slot, piece.values, where=np.isnan(slot))
    return replace(joined, values=values)
