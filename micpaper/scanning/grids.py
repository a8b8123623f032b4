"""Find any shape with MICe: the channel's level or speed against the target's level or loudness.

The target is ranked within short windows, so that no drift and no single event can carry a test.
Even grids, which are MICe's own at c = 1, screen every pair of views and choose the grid's size.
MICe then finds the best grid, and the pattern on that grid meets the time slides.
"""

import math
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from micpaper.channels.filters import Band
from micpaper.estimator.engine.jit import kernel
from micpaper.estimator.scores import best_grid
from micpaper.scanning.options import DEFAULT_C, Options
from micpaper.scanning.slides import Lead, Sight, chi_square_evidence, over_chance, overlaps
from micpaper.scanning.views import LOUDNESS, Views, shrink
from micpaper.scanning.whitening import SLOW_CYCLE

SCORE = "MICe"

_SHARE = 0.2  # of the false alarms
_GAP, _LEVELS = 255, 64  # a rank is one of 64 levels, or a gap
_SHAPES = np.array([(2, 2), (4, 2), (8, 2), (16, 2), (32, 2), (64, 2), (4, 4), (8, 4)])
_FEWEST, _MOST_FOR_LOUDNESS, _MOST_FOR_MICE = 48, 8192, 2**15
_REACH = 16  # samples of delay searched at the highest rate, on the first samples only
_MOST_FOR_DELAYS = 4096
_CONFIRMED = 3


class Ranked(NamedTuple):
    """One view of the target at one rate."""

    name: str
    band: Band
    ranks: np.ndarray
    window: int


class _Test(NamedTuple):
    name: str
    values: np.ndarray  # of the channel's view
    target: Ranked
    promise: float  # the screen's rough evidence
    shift: int
    cells: int
    trials: float


def rank_target(
    y: Views, level: np.ndarray, stride: float | None, is_piece: bool
) -> dict[int, list[Ranked]]:
    """Return the target's views at each rate, keyed by their samples.

    A piece of a long series leaves its slower levels to the whole.
    """
    frame, ladder = y.frame, {}
    loudness = {octave: amplitude**2 for octave, amplitude in y.loudness.items()}
    size = frame.size
    while size >= _FEWEST:
        level, whole = shrink(level, size), frame.hertz(slice(0, size // 2))
        views = [] if is_piece and size < frame.size else [("level", whole, level)]
        if size == frame.size:
            views.append(("whitened level", whole, y.white_level))
        for octave in loudness:
            if size <= min(octave, _MOST_FOR_LOUDNESS):
                loudness[octave] = shrink(loudness[octave], size)
                views.append((LOUDNESS, frame.hertz(slice(octave, 2 * octave)), loudness[octave]))
        usual = round(stride * size / frame.seconds) if stride else min(size // 48, 32)
        window = min(max(usual, 6), size // 8, 1024)
        ladder[size] = [
            Ranked(name, band, _local_ranks(v, window), window) for name, band, v in views
        ]
        size //= 2
    return ladder


def leads(
    x: Views, level: np.ndarray, ladder: dict[int, list[Ranked]], options: Options, same_clock: bool
) -> list[Lead]:
    """Return the best lead, if the screen leaves any."""
    sizes, tests = [size for size in ladder if size <= len(level)], []
    for size in (size for size in sizes if size == sizes[0] or size.bit_length() % 2):
        level = shrink(level, size)
        if not ladder[size]:
            continue
        views = {"level": level}
        if size <= _MOST_FOR_LOUDNESS and not same_clock:
            views["speed"] = np.abs(np.gradient(level))
        shifts = np.unique(np.rint(np.array(options.lags or 0) * size / x.frame.seconds)).astype(
            int
        )
        for name, values in views.items():
            ranks = _ranks(values)
            for target in ladder[size]:
                if name == "level" or target.name == LOUDNESS:
                    delays = not options.lags and size == sizes[0] and target.name == "level"
                    tests.append(
                        _Test(name, values, target, *_screen(ranks, target, shifts, delays))
                    )
    # The few pairs of levels get half of the false alarms, and the many with loudness the rest.
    counts, promising = Counter(test.target.name == LOUDNESS for test in tests), []
    for test in tests:
        trials = test.trials * counts[test.target.name == LOUDNESS] * len(counts) / _SHARE
        if test.promise > math.log(trials):
            promising.append(test._replace(trials=trials))
    promising.sort(key=lambda test: math.log(test.trials) - test.promise)
    found = [_confirm(test, x, options, same_clock) for test in promising[:_CONFIRMED]]
    return [max(found, key=lambda lead: lead.evidence)] if found else []


def _screen(ranks: np.ndarray, target: Ranked, shifts: np.ndarray, delays: bool) -> tuple:
    """Return the best even grid's rough evidence, its shift and cells, and the shifts tried."""
    best = (
        *_best_even_grid(ranks, target.ranks, shifts, target.window),
        len(shifts) * (1 + delays),
    )
    if delays:
        reach, first = min(_REACH, len(ranks) // 40), slice(_MOST_FOR_DELAYS)
        shifts = np.arange(-reach, reach + 1)
        late = (
            *_best_even_grid(ranks[first], target.ranks[first], shifts, target.window),
            4 * reach,
        )
        best = max(best, late, key=lambda found: found[0] - math.log(found[-1]))
    return best


def _local_ranks(values: np.ndarray, window: int) -> np.ndarray:
    ranks = np.full(len(values), _GAP, np.uint8)
    _rank_windows(np.ascontiguousarray(values, np.float32), window, ranks)
    return ranks


@kernel
def _rank_windows(values: np.ndarray, window: int, ranks: np.ndarray) -> None:
    """Rank within windows. Ties share their mean rank."""
    for first in range(0, len(values), window):
        part, known = values[first : first + window], 0
        for value in part:
            known += not np.isnan(value)
        for index in range(len(part) if known > 3 else 0):
            value, doubled = part[index], 0
            for other in range(len(part)):
                doubled += (part[other] < value) + (part[other] <= value)
            if doubled:
                ranks[first + index] = doubled * _LEVELS // (2 * known)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank over the whole span: a shape follows the channel's value, whenever that occurs."""
    values, ranks = np.ascontiguousarray(values, np.float32), np.empty(len(values), np.uint8)
    ordered = np.sort(values[:: len(values) // 8192 | 1])
    edges = ordered[np.arange(_LEVELS) * np.count_nonzero(np.isfinite(ordered)) // _LEVELS]
    _rank_among(values, edges, ranks)
    return ranks


@kernel
def _rank_among(values: np.ndarray, edges: np.ndarray, ranks: np.ndarray) -> None:
    for index in range(len(values)):
        level = 0
        for power in range(5, -1, -1):
            level += (values[index] > edges[level + (1 << power)]) << power
        ranks[index] = _GAP if np.isnan(values[index]) else level


@kernel
def _chi_squares(x: np.ndarray, y: np.ndarray, shift: int) -> np.ndarray:
    """Return chi-square on each even grid, with y following x by a shift."""
    below = np.zeros((_GAP + 2, 17), np.int32)  # gaps fall outside of the part that is read
    early, late = x[max(-shift, 0) :], y[max(shift, 0) :]
    for index in range(min(len(early), len(late))):
        below[early[index] + 1, (late[index] >> 4) + 1] += 1
    for i in range(1, _LEVELS + 1):  # each count becomes that of all cells up to it
        for j in range(1, 5):
            below[i, j] += below[i - 1, j] + below[i, j - 1] - below[i - 1, j - 1]
    found, total = np.zeros(len(_SHAPES)), below[_LEVELS, 4]
    for shape in range(len(_SHAPES)):
        tall, wide = _LEVELS // _SHAPES[shape, 0], 4 // _SHAPES[shape, 1]
        for i in range(0, _LEVELS if total * tall * wide >= 24 * _LEVELS else 0, tall):
            share = (below[i + tall, 4] - below[i, 4]) / total
            for j in range(0, 4, wide):
                count = (
                    below[i + tall, j + wide]
                    - below[i, j + wide]
                    - below[i + tall, j]
                    + below[i, j]
                )
                expected = share * (below[_LEVELS, j + wide] - below[_LEVELS, j])
                found[shape] += (count - expected) ** 2 / max(expected, 1e-9)
    return found


@kernel
def _best_even_grid(x: np.ndarray, y: np.ndarray, shifts: np.ndarray, window: int) -> tuple:
    """Return the best rough evidence, its shift and its cells. Two slides gauge the memory."""
    best = (-np.inf, 0, 4)
    for shift in shifts:
        squares = before = after = _chi_squares(x, y, shift)
        for shape in range(len(_SHAPES)):
            rows, columns = _SHAPES[shape, 0], _SHAPES[shape, 1]
            freedom = (rows - 1) * (columns - 1)
            ratio = squares[shape] / freedom
            if _rough_evidence(ratio, freedom) > 4:
                if before is squares:
                    before, after = (
                        _chi_squares(x, y, shift - 3 * window),
                        _chi_squares(x, y, shift + 3 * window),
                    )
                ratio /= max((before[3] + after[3]) / 30, 1)  # 16 by 2 has 15 by chance
            if _rough_evidence(ratio, freedom) > best[0]:
                best = (_rough_evidence(ratio, freedom), shift, rows * columns)
    return best


@kernel
def _rough_evidence(ratio: float, freedom: int) -> float:
    """Chernoff's bound for chi-square, less a cost for the grid's size."""
    ratio = max(ratio, 1.0)
    return freedom * (ratio - 1 - np.log(ratio)) / 2 - np.log(freedom) + 1


def _confirm(test: _Test, x: Views, options: Options, same_clock: bool) -> Lead:
    target, size, c = test.target, len(test.values), options.c or DEFAULT_C
    values = np.full(size, np.nan)
    values[max(test.shift, 0) : size + min(test.shift, 0)] = test.values[
        max(-test.shift, 0) : size - max(test.shift, 0)
    ]
    places = np.flatnonzero(np.isfinite(values) & (target.ranks != _GAP))
    a, b = values[places], target.ranks[places].astype(float)
    some = slice(None, None, len(a) // _MOST_FOR_MICE | 1)
    alpha = options.alpha or min(math.log(test.cells + 0.5) / math.log(len(a[some])), 1)
    grid = best_grid(a[some], b[some], alpha=alpha, c=c)
    rows, columns = np.searchsorted(grid.x_edges, a), np.searchsorted(grid.y_edges, b)
    u, v = np.zeros((2, size))
    for series, scores in zip((u, v), _pattern(rows, columns), strict=True):
        windows = places // target.window
        series[places] = (
            scores - (np.bincount(windows, scores) / np.bincount(windows).clip(1))[windows]
        )
    window, overlap = target.window, overlaps(places, size)
    # Among many gaps, the slides show a cycle too faintly to know it by.
    repeats = len(places) < 0.6 * size and bool((x.lines < SLOW_CYCLE).any())
    square = math.prod(
        over_chance(u, v, window, window, 8 * window, repeats=repeats, overlap=overlap)
    )
    square /= 1 + same_clock  # steps that line up vary more than any slide of them does

    # The pattern was chosen to fit, from all patterns on all grids of this size.
    few, many = sorted((max(len(grid.x_edges), 1), max(len(grid.y_edges), 1)))
    choices = special.binom(max(c * (few + 1) - 1, few), few) * 3 * few * many
    evidence = chi_square_evidence(square, few * many) - math.log(choices * test.trials)
    kind = LOUDNESS if target.name == LOUDNESS else "nonlinear"
    return Lead(evidence, SCORE, kind, partial(_describe, test, x, a, b, u * v))


def _pattern(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each sample its row's and its column's score, chosen so that the two correlate best."""
    width = columns.max() + 1
    counts = np.bincount(rows * width + columns, minlength=(rows.max() + 1) * width)
    table = counts.reshape(-1, width) / len(rows)
    a, b = (np.sqrt(table.sum(axis).clip(1e-12)) for axis in (1, 0))
    left, _, right = np.linalg.svd(table / np.outer(a, b) - np.outer(a, b), full_matrices=False)
    return (left[:, 0] / a)[rows], (right[0] / b)[columns]


def _describe(test: _Test, x: Views, a: np.ndarray, b: np.ndarray, products: np.ndarray) -> Sight:
    frame = x.frame
    size, count = len(products), min(max(test.cells, 12), _LEVELS, len(a) // 4)
    parts = np.array_split(np.argsort(a, kind="stable"), count)
    means = np.array([b[part].mean() for part in parts]) / _LEVELS
    explained = means.var() / (b.var() / _LEVELS**2 or 1) - count / len(a)
    return Sight(
        views=f"{test.name} → {test.target.name}, at {size / frame.seconds:.4g} Hz",
        band=test.target.band,
        lag=test.shift / size * frame.seconds,
        explained=float(np.clip(explained, 1e-6, 1)),
        times=frame.times(size),
        weights=products,
        curve=((np.arange(count) + 0.5) * 100 / count, 100 * means),
        axes=(
            f"percentile of the channel's {test.name}",
            f"percentile of the target's {test.target.name}",
        ),
        source=x.strongest / frame.seconds,
    )
