"""Find the even grid behind logged times, and give every row its own place on it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

Place = Callable[[int], str]  # names a row in a message

_LONGEST_STEP = 1.75  # in samples; a longer one is a gap, a shorter one is jitter
_FITTED = 1999  # about how many of the times a fit looks at
_IN_ORDER = "To take the rows in order and ignore their times, use --time-column none with --rate"


class Grid(NamedTuple):
    start: float
    rate: float
    slots: np.ndarray  # of each row

    def is_unbroken(self) -> bool:
        """Tell whether the rows fill the grid, in order."""
        slots = self.slots
        return bool(slots[-1] == len(slots) - 1 and (slots[1:] > slots[:-1]).all())

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Lay a column on the grid, with NaN where it has no value."""
        filled, known = np.full(self.slots.max() + 1, np.nan), ~np.isnan(values)
        rows = slice(None) if known.all() else known
        filled[self.slots[rows]] = values[rows]
        return filled


def nth_sample(row: int) -> str:
    return f"sample {row + 1}"


def check_length(length: float, samples: int) -> None:
    """Refuse a grid that would fill memory with gaps."""
    if length > max(20 * samples, 5e7):
        raise ValueError(
            f"its {samples} samples are spread over {length:.2g} sampling intervals: look for a "
            "stray time, or give one stretch of data at a time"
        )


def shared_grid(
    times: np.ndarray,
    columns: Callable[[], Iterable[np.ndarray]],
    rate: float | None,
    place: Place = nth_sample,
) -> Grid | None:
    """Return the grid of all the rows, or None if instead each column has its own."""
    try:
        return even_grid(times, columns(), rate, place)
    except ValueError as error:
        if coarse := _coarse_grid(times, rate):
            return coarse
        try:
            filled = [_own_grid(times, one) for one in columns() if not np.isnan(one).all()]
        except ValueError:
            raise error from None
        if rate or not filled:
            raise
        return None


def lay_out(values: np.ndarray, times: np.ndarray, shared: Grid | None) -> tuple[np.ndarray, Grid]:
    """Return a column on the shared grid, or on a slower one if it skips rows regularly."""
    known = ~np.isnan(values)
    if shared is None:
        own = _own_grid(times, values)
        return own.fill(values[known]), own
    if 4 <= known.sum() <= 0.6 * len(values):
        with suppress(ValueError):
            own = _own_grid(times, values)
            moved = np.abs(times[known] - own.start - own.slots / own.rate).max()
            if own.rate < 0.6 * shared.rate and moved < max(0.45 / shared.rate, 0.1 / own.rate):
                return own.fill(values[known]), own
    return shared.fill(values), shared


def _own_grid(times: np.ndarray, values: np.ndarray) -> Grid:
    known = ~np.isnan(values)
    return even_grid(times[known], [values[known]])


def even_grid(
    times: np.ndarray,
    columns: Iterable[np.ndarray] = (),
    rate: float | None = None,
    place: Place = nth_sample,
) -> Grid:
    """Find the grid of times that may be rounded, jittered, unsorted or have gaps.

    Rows may share a time only if they agree in each of the columns.
    """
    if not np.isfinite(times).all():
        raise ValueError(f"{place(int(np.isfinite(times).argmin()))} has no time")
    distinct, which = times, slice(None)
    if not (times[1:] > times[:-1]).all():
        distinct, which = np.unique(times, return_inverse=True)  # type: ignore[assignment]
    if len(distinct) < 2:
        raise ValueError("it has fewer than two different times")
    elapsed = distinct - distinct[0]
    offset, found = _fit(elapsed, distinct[0], rate)
    slots = _slots((elapsed - offset) * found)
    if slots is None:
        slots = np.arange(len(elapsed))
        step, offset = np.polyfit(slots, elapsed, 1)
        if not _is_jitter((elapsed - offset) / step - slots):
            raise _uneven(times, place)
        found = rate or _simplest_rate(1 / step, 0.25 / len(slots))
    start = distinct[0] + offset + slots[0] / found
    slots -= slots[0]
    grid = Grid(start, found, slots[which])
    for values in columns if len(distinct) < len(times) else ():
        if (lost := np.abs(grid.fill(values)[grid.slots] - values) > 0).any():
            first, *_, last = np.flatnonzero(times == times[lost.argmax()]).tolist()
            raise ValueError(
                f"{place(last)} repeats the time of {place(first)} with other values. If summer "
                "time ended, give the zone, as in --time-unit Europe/Rome. If the clock restarted, "
                "split the file there. Otherwise save the times with more digits, and each channel "
                f"in its own column. {_IN_ORDER}"
            )
    if distinct is not times:
        _check_no_restart(times, grid.slots, place)
    return grid


def _check_no_restart(times: np.ndarray, slots: np.ndarray, place: Place) -> None:
    """Refuse an elapsed time that starts again lower down, even if no time comes twice."""
    falls = np.flatnonzero(slots[1:] < slots[:-1]) + 1
    if times[0] < 1e8 and 0 < len(falls) < len(times) / 10:
        row = int(falls[times[falls].argmin()])
        earlier = slots[slots < slots[0]]
        if slots[row] == 0 and len(earlier) and earlier.max() + 1 < slots[0]:
            raise ValueError(
                f"its clock falls back to {times[row]:.10g} s in {place(row)}. If it restarted, "
                f"split the file there; if the rows are out of order, sort them. {_IN_ORDER}"
            )


def _slots(positions: np.ndarray) -> np.ndarray | None:
    """Give each row its own slot, or return None if the rows do not keep to the grid."""
    slots = np.rint(positions, out=np.empty(len(positions), np.int64), casting="unsafe")
    steps, strays = np.diff(slots), 0
    if not steps.all():  # a row that was stamped late takes the free slot before it
        index = np.arange(len(slots))
        slots = np.minimum.accumulate((slots - index)[::-1])[::-1] + index
        steps, strays = np.diff(slots), (positions - slots > 0.5).sum()
        if (positions - slots).max() > 0.9:
            return None
    skips = np.flatnonzero(steps > 1)
    strays += (positions[skips + 1] - positions[skips] < 1.55).sum()
    # A dozen equal skips running are a slower rate, and not lost rows.
    repeats = skips[steps[skips] == steps[skips - 1]]
    is_slower = (repeats[10:] - repeats[:-10] == 10).any()
    return None if strays > 1 + len(slots) / 100 or is_slower else slots


def _is_jitter(errors: np.ndarray) -> bool:
    """Tell noisy stamps on unbroken rows from a lost row, an extra row or a change of rate."""
    return bool(np.abs(errors).max() < 0.9 and errors[1:] @ errors[:-1] < 0.2 * errors @ errors)


def _uneven(times: np.ndarray, place: Place) -> ValueError:
    steps = np.diff(times)
    usual = np.median(steps[steps != 0][:5])
    # One long step is a gap, so look for a short step, or for two long ones running.
    odd = np.abs(steps / usual - 1) > 0.15
    odd &= (steps / usual < 1) | np.append(odd[1:], False)
    bend = np.abs(np.cumsum(steps - steps.mean())[:-1]).argmax() + 1
    row = int(odd.argmax() if odd.any() else bend)
    return ValueError(
        f"its times keep to no one rate: {place(row + 1)} comes {steps[row]:.6g} s after the row "
        f"before, and the first rows are {usual:.6g} s apart. Split the file there. {_IN_ORDER}"
    )


def _fit(elapsed: np.ndarray, origin: float, rate: float | None) -> tuple[float, float]:
    """Fit an offset and a rate, doubling the reach each time so that no slot is miscounted."""
    steps = np.diff(elapsed)
    typical = np.quantile(steps[:: len(steps) // _FITTED + 1], 0.5, method="lower")
    is_usual, precision = steps < _LONGEST_STEP * typical, 2 * np.spacing(abs(origin) + elapsed[-1])
    usual = steps if is_usual.all() else steps[is_usual]
    step = usual.mean()
    if rate and not (rate * step > 0.7 and rate * np.quantile(usual, 0.05) < 1.4):
        raise ValueError(f"its times give {1 / step:.6g} Hz, but --rate is {rate:g}. {_IN_ORDER}")
    if not rate and len(usual) > 8 and np.ptp(usual) <= precision < 1e-5 * step:
        # Exact steps give the rate, even if the logger resumed out of step after a gap.
        rate = _simplest_rate(1 / step, precision * (len(steps) - len(usual) + 1) / usual.sum())
    step, offset = 1 / rate if rate else step, 0.0
    check_length(elapsed[-1] / step, len(elapsed))
    for count in 2 ** np.arange(3, max(len(steps).bit_length(), 3) + 1):
        some = elapsed[: count : count // _FITTED | 1]
        offset += step * np.angle(np.exp(2j * np.pi * (some - offset) / step).sum()) / (2 * np.pi)
        slots = np.rint((some - offset) / step)
        if not rate and slots[-1] > slots[0] and (count > 32 or count >= len(elapsed)):
            step, offset = np.polyfit(slots, some, 1)
    scatter = np.abs(some - offset - step * slots).max()
    rate = rate or _simplest_rate(1 / step, (min(scatter, step / 4) + precision) / elapsed[-1])
    offset = np.mean(some - slots / rate)
    # The fit cannot tell a whole number of samples, or the first time, from its own offset.
    exact = (round((origin + offset) * rate) / rate - origin, 0.0)
    doubt = 3 * scatter / len(some) ** 0.5 + precision
    return float(next((one for one in exact if abs(one - offset) <= doubt), offset)), float(rate)


def _coarse_grid(times: np.ndarray, rate: float | None) -> Grid | None:
    """Return the grid of unbroken rows whose stamps tick more slowly than they do, if they are."""
    stamps, counts = np.unique(times, return_counts=True)
    if not 1 < len(stamps) < 0.99 * len(times):
        return None
    slots = np.arange(len(times))[:: 1 if times[-1] > times[0] else -1]
    elapsed, tick = times - stamps[0], np.diff(stamps).min()
    step, offset = np.polyfit(slots, elapsed, 1)
    if np.abs(elapsed - offset - step * slots).max() > 0.6 * tick:
        return None
    whole = counts[1:-1] if len(counts) > 2 else counts  # the first and last tick may be partial
    is_steady = not np.ptp(whole) and counts.max() == whole[0]
    if not is_steady and len(counts) < 4:
        return None
    found = (
        _simplest_rate(whole[0] / tick, 1e-4)
        if is_steady
        else _simplest_rate(1 / step, tick / elapsed.max())
    )
    fits = np.isclose(found, rate) if rate else np.log2(found).is_integer() or found * tick > 1.2
    start = stamps[0] + max(np.floor(found * tick + 1e-3) - counts[0], 0) / found
    return Grid(start, found, slots) if fits and found * tick > 1.001 else None


def _simplest_rate(rate: float, tolerance: float) -> float:
    """Return the roundest rate, or rate of a round period, within a relative tolerance."""
    guesses = [2.0 ** round(np.log2(rate))]
    for digits in range(1, 13):
        guesses += [float(f"{rate:.{digits}g}"), 1 / float(f"{1 / rate:.{digits}g}")]
    return next((guess for guess in guesses if abs(guess / rate - 1) <= tolerance), rate)
