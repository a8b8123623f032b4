"""Find what is linear between a view of the channel and one of the target, at any delay and phase.

The cross-spectrum is cut into tiles of many widths, and each tile's cross-correlation is searched
for a peak. All tiles are screened at once; only the best few meet the time slides.
"""

import math
from collections import Counter
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from micpaper.estimator.engine.jit import kernel
from micpaper.scanning.slides import POINTS, Lead, Sight, over_chance
from micpaper.scanning.views import BAND_SQUARE, LOUDNESS, WAVE, Frame, View, Views, turn
from micpaper.scanning.whitening import LOWEST_BIN, SLOW_CYCLE

SCORE = "cross-correlation"

# Each family's share of the false alarms. With MICe's and the coincidences' they add up to 1.
_SHARES = {
    "broad": 0.3,
    "narrow": 0.05,
    "square": 0.15,
    "modulation": 0.1,
    "same loudness": 0.04,
    "other loudness": 0.06,
}
_CELLS = 64  # into which a tile's bins are summed
_MOST_STEPS = 48  # of delay, in halves of 1 / the tile's width
_LONGEST_DELAY = 1 / 40  # of the frame
_PRIORS = -1.3 * np.log1p(np.arange(_MOST_STEPS + 1) / 2)  # each step's share, as a logarithm
_TOTALS = np.log(2 * np.exp(_PRIORS).cumsum() - 1)
_NARROWEST = 32
_CONFIRMED = 6  # the most tiles of each kind that meet the slides
_MOST_COHERENCE = 0.9  # more would let two or three shared events pass for a coupling
_HARMONICS = 16  # of a shared cycle, which may be too faint to show as lines
_WANDER = 0.002  # of a line such as the mains, as a share of its frequency
_MOST_SEARCHES = 32


class _Test(NamedTuple):
    channel: View
    target: View
    bins: slice
    lag: float  # as a share of the frame
    penalty: float  # the logarithm of the trials that it stands for


def leads(x: Views, y: Views, lags: tuple[float, ...] | None, same_clock: bool) -> list[Lead]:
    """Return the best linear lead and the best of the other kinds, where there is any."""
    ours, theirs = (tuple((view, len(bins)) for view, bins in v.spectra.items()) for v in (x, y))
    plan = _plan(y.frame.size, ours, theirs, same_clock)
    # Given lags are searched in groups, each around its own middle.
    groups = (
        np.array_split(np.sort(lags), min(len(lags), _MOST_SEARCHES)) if lags else [np.empty(0)]
    )
    screened = [found for group in groups for found in _screen(x, y, plan, group, len(groups))]
    best: dict[str, Lead] = {}
    lines = shared_lines(x, y)[0]
    cycle = max(lines[lines < SLOW_CYCLE][:1], default=0)
    for bound, test in sorted(screened, key=lambda found: -found[0]):
        kind = _kind(test)
        if kind not in best or bound > best[kind].evidence:
            u, v = _series(x, y, test)
            evidence = _evidence(u, v, y, test.bins.start < _HARMONICS * cycle) - test.penalty
            if kind not in best or evidence > best[kind].evidence:
                best[kind] = Lead(evidence, SCORE, kind, partial(_describe, x, y, test, bool(lags)))
    return list(best.values())


def _evidence(u: np.ndarray, v: np.ndarray, y: Views, repeats: bool) -> float:
    """Gaussian noise passes a coherence with the chance (1 - coherence) ** (samples - 1).

    One sample more is set aside, so that no single event counts. Nor do the two ends, where both
    series ring at the same time.
    """
    size, rim = len(u), 1 + len(u) // 64
    block, guard = min(size // 128 + 1, 4), min(size // 16 + 1, 4)
    inner = slice(rim, round(y.frame.used * size) - rim + 1)
    coherence, samples = over_chance(u, v, block, guard, 48, inner, repeats, max(y.known, 0.7))
    return -(samples - 2) * math.log1p(-min(coherence, _MOST_COHERENCE))


def _kind(test: _Test) -> str:
    if test.target.name == LOUDNESS:
        return "loudness"
    return "linear" if test.channel.name == WAVE else "nonlinear"


class _Plan(NamedTuple):
    """Every pair of views and its tiles, the same for all channels of one rate."""

    pairs: list[tuple[str, View, View, slice]]  # a family, two views, and their rows of tiles
    tiles: np.ndarray
    owners: np.ndarray  # each tile's pair
    penalties: np.ndarray


def _families(a: View, b: View, same_clock: bool) -> list[str]:
    if b.name == WAVE:
        return {WAVE: ["broad", "narrow"], LOUDNESS: ["other loudness"]}.get(a.name, ["square"])
    if same_clock and a.name != WAVE:
        return []
    if a.name == LOUDNESS:
        return ["same loudness" if a == b else "other loudness"]
    return ["modulation"]


@lru_cache(maxsize=64)
def _plan(size: int, ours: tuple, theirs: tuple, same_clock: bool) -> _Plan:
    """List the tiles of all pairs, given each side's views and their bins."""
    pairs: list[tuple[str, View, View, slice]] = []
    tiles, owners = list[tuple[int, int]](), []
    for (a, a_bins), (b, b_bins) in product(ours, theirs):
        for family in _families(a, b, same_clock):
            if own := _tiles(size, min(a_bins, b_bins), family):
                owners += [len(pairs)] * len(own)
                pairs.append((family, a, b, slice(len(tiles), len(tiles) + len(own))))
                tiles += own
    # Slow channels couple from the lowest frequency up, so those tiles get more of a share.
    weights, families = [1 if low else 3 for low, _ in tiles], [pairs[i][0] for i in owners]
    totals = Counter[str]()
    for family, weight in zip(families, weights, strict=True):
        totals[family] += weight
    penalties = np.log([totals[family] / _SHARES[family] for family in families]) - np.log(weights)
    return _Plan(pairs, np.array(tiles), np.array(owners), penalties)


def _tiles(size: int, bins: int, family: str) -> list[tuple[int, int]]:
    """Return the first and last bins of each tile: they overlap, so that one fits any band."""
    tiles = set()
    for octave in Frame(0, 1, size, 1).octaves(bins)[1:]:
        low, high = octave.start, octave.stop
        if family == "narrow":
            for width in (low // 4, low // 16, low // 64):
                if width >= _NARROWEST:
                    tiles |= {(first, first + width) for first in range(low, high, width // 2)}
        elif family == "other loudness":
            tiles |= {(low // 4 if low > 32 else 0, high)}
        else:
            tiles |= {(low, high), (low // 2, high)} if low > 16 else set()
            tiles |= {(0, high)} if family == "broad" or low < 512 else set()
            if family == "broad" and low > 32:
                tiles |= {(3 * low // 4, 3 * high // 4), (5 * low // 8, 7 * high // 8)}
    return sorted(tile for tile in tiles if tile[1] <= bins)


def _screen(
    x: Views, y: Views, plan: _Plan, lags: np.ndarray, searches: int
) -> list[tuple[float, _Test]]:
    """Return the most promising tests of each family, each with an upper bound on its evidence."""
    wanted, tiles = lags / y.frame.seconds, plan.tiles
    centre = float(wanted[len(wanted) // 2]) if wanted.size else 0.0
    cells = np.zeros((len(tiles), 2 * _CELLS), np.complex64)
    theirs = {
        b: v * turn(np.arange(len(v)) * centre) if centre else v for b, v in y.spectra.items()
    }
    sums = np.zeros((len(theirs[View(WAVE)]) + 1, 5))
    for _, a, b, rows in plan.pairs:
        _sum_cells(x.spectra[a], theirs[b], tiles[rows], cells[rows], sums)
    slid, widths = fft.ifft(cells, norm="forward", overwrite_x=True), tiles[:, 1] - tiles[:, 0]
    peaks, places, costs = _peaks(slid, widths, wanted - centre)
    peaks = -widths * np.log1p(-np.minimum(peaks / widths, _MOST_COHERENCE))
    penalties, found, taken = plan.penalties + costs + math.log(searches), [], Counter[str]()
    for index in np.argsort(penalties - peaks)[: np.count_nonzero(peaks > penalties)]:
        family, a, b, _ = plan.pairs[plan.owners[index]]
        if taken[family] < _CONFIRMED:
            taken[family] += 1
            test = _Test(a, b, slice(*tiles[index]), centre + places[index], penalties[index])
            found.append((1.2 * peaks[index] - test.penalty, test))  # cells blur a peak a little
    return found


@kernel
def _sum_cells(
    u: np.ndarray, v: np.ndarray, tiles: np.ndarray, cells: np.ndarray, sums: np.ndarray
) -> None:
    """Sum each tile's cross-spectrum into cells, in units of the whole tile's sum by chance.

    ``sums`` is room for five running sums, with a first row of zeros.
    """
    bins = min(len(u), len(v))
    real = imaginary = u_power = v_power = both = 0.0
    for k in range(bins):
        cross = u[k].conjugate() * v[k]
        real += cross.real
        imaginary += cross.imag
        u_power += u[k].real ** 2 + u[k].imag ** 2
        v_power += v[k].real ** 2 + v[k].imag ** 2
        both += cross.real**2 + cross.imag**2
        sums[k + 1, 0], sums[k + 1, 1], sums[k + 1, 2] = real, imaginary, u_power
        sums[k + 1, 3], sums[k + 1, 4] = v_power, both
    for tile in range(len(tiles)):
        low, high = tiles[tile, 0], tiles[tile, 1]
        white = (sums[high, 2] - sums[low, 2]) * (sums[high, 3] - sums[low, 3]) / (high - low)
        # A true coupling can double the last sum. Only lines make it larger still.
        scale = 1 / np.sqrt(max(white, (sums[high, 4] - sums[low, 4]) / 2.5, 1e-6))
        last = low
        for cell in range(_CELLS):
            first, last = last, low + ((high - low) * (cell + 1) + _CELLS // 2) // _CELLS
            part = complex(sums[last, 0] - sums[first, 0], sums[last, 1] - sums[first, 1])
            cells[tile, cell] = complex(part.real * scale, part.imag * scale)


@kernel
def _peaks(slid: np.ndarray, widths: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Return each tile's best peak, its lag, and the cost in evidence of having searched for it.

    With no lags given, a short delay costs less than a long one.
    """
    found = np.zeros((3, len(slid)))
    peaks, places, costs = found[0], found[1], found[2]
    for tile in range(len(slid)):
        best, width = -np.inf, widths[tile]
        reach = min(_MOST_STEPS, width // 4 if len(lags) else int(2 * width * _LONGEST_DELAY))
        for index in range(len(lags) or 2 * reach + 1):
            step = round(2 * width * lags[index]) if len(lags) else index - reach
            if abs(step) <= reach:
                value = slid[tile, step]
                peak = value.real**2 + value.imag**2
                cost = np.log(len(lags)) if len(lags) else _TOTALS[reach] - _PRIORS[abs(step)]
                if peak - cost > best:
                    best, peaks[tile], costs[tile] = peak - cost, peak, cost
                    places[tile] = lags[index] if len(lags) else step / (2 * width)
    return found


def shared_lines(x: Views, y: Views) -> tuple[np.ndarray, np.ndarray]:
    """Return the bins at which both series have a line, strongest first, and their skirts."""
    bins, ours, theirs = np.intersect1d(x.lines, y.lines, assume_unique=True, return_indices=True)
    order = np.argsort(-np.minimum(x.heights[ours], y.heights[theirs]))
    order = order[bins[order] > 0]
    return bins[order], y.skirts[theirs[order]]


def _harmonics(lines: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Return those of a channel's lines that are multiples of one of the strongest shared lines."""
    firsts = np.unique(np.rint(np.log(shared) / _WANDER), return_index=True)[1]
    ratios = lines[:, None] / shared[np.sort(firsts)[:8]]
    orders = np.rint(ratios).clip(2, _HARMONICS)
    return lines[(np.abs(ratios / orders - 1) < _WANDER).any(axis=1)]


def _aligned(x: Views, y: Views, test: _Test, bins: slice) -> tuple[np.ndarray, np.ndarray]:
    """Return the two views' bins, with the target's delay taken out."""
    numbers = np.arange(bins.start, bins.stop)
    u, v = x.spectra[test.channel][bins], y.spectra[test.target][bins] * turn(numbers * test.lag)
    lines, skirts = shared_lines(x, y)
    if test.target.name == WAVE and lines.size:
        # A line that wanders has skirts, and those are coherent too. So are its harmonics, which
        # wander further, and in the target may be too low and wide to show as lines.
        harmonics = _harmonics(x.lines, lines)
        lines, skirts = np.r_[lines, harmonics], np.r_[skirts, harmonics / 100]
        starts, ends = (np.sort(lines + sign * skirts) for sign in (-1, 1))
        v *= np.searchsorted(starts, numbers) == np.searchsorted(ends, numbers)
    return u, v


def _series(x: Views, y: Views, test: _Test) -> tuple[np.ndarray, np.ndarray]:
    u, v = _aligned(x, y, test, test.bins)
    return fft.ifft(u * (v != 0), norm="ortho"), fft.ifft(v * (u != 0), norm="ortho")


def _sharpened(x: Views, y: Views, test: _Test) -> _Test:
    """Find the delay between the steps of the search, unless it cannot be told from 0."""
    u, v = _aligned(x, y, test, test.bins)
    cells = np.add.reduceat(u.conj() * v, np.arange(0, len(u), -(-len(u) // _CELLS)))
    steps = np.linspace(-0.5, 0.5, 17)
    peaks = np.abs(turn(np.outer(steps, np.arange(len(cells)) / len(cells))) @ cells) ** 2
    is_better = test.lag != 0 or peaks.max() - peaks[8] > 2 * len(u)
    return test._replace(lag=test.lag + is_better * steps[peaks.argmax()] / len(u))


def _describe(x: Views, y: Views, test: _Test, is_lag_given: bool) -> Sight:
    frame, test = y.frame, test if is_lag_given else _sharpened(x, y, test)
    bins = min(len(x.spectra[test.channel]), len(y.spectra[test.target]))
    edges, coherence = _coherence(*_aligned(x, y, test, slice(0, bins)), test.bins)
    band, explained = _extent(edges, coherence, test.bins)
    u, v = _series(x, y, test)
    products = u.conj() * v
    shares = (products * products.sum().conj()).real
    rate = "frequency" if test.target.name == WAVE else "rate of the change in loudness"
    target = slice(test.target.octave, 2 * test.target.octave) if test.target.octave else band
    middle = (band.start + band.stop) / 2
    sources = {WAVE: middle, BAND_SQUARE: middle / 2, LOUDNESS: 1.5 * test.channel.octave}
    source = sources.get(test.channel.name, x.strongest)
    return Sight(
        views=f"{_name(test.channel, frame)} → {_name(test.target, frame)}",
        band=frame.hertz(target),
        lag=test.lag * frame.seconds,
        explained=explained,
        times=frame.times(len(u)),
        weights=shares,
        curve=((edges[:-1] + edges[1:]) / 2 / frame.seconds, coherence),
        axes=(f"{rate} (Hz)", "coherence of the two views"),
        source=source / frame.seconds,
    )


def _name(view: View, frame: Frame) -> str:
    low, high = frame.hertz(slice(view.octave, 2 * view.octave))
    return f"loudness at {low:.4g} to {high:.4g} Hz" if view.octave else view.name


def _coherence(u: np.ndarray, v: np.ndarray, tile: slice) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges of bands that resolve a tile, and their coherence, less that of chance."""
    growth, edges = min(math.log(len(u)) / POINTS, (1 - tile.start / tile.stop) / 4), [LOWEST_BIN]
    narrowest = max(12, (tile.stop - tile.start) // 32)
    while edges[-1] < len(u):
        edges.append(min(edges[-1] + max(narrowest, math.ceil(edges[-1] * growth)), len(u)))
    if len(edges) > 2 and edges[-1] - edges[-2] < narrowest:
        del edges[-2]
    first = np.searchsorted(edges, tile.start) - POINTS // 2
    shown = np.array(edges[max(min(first, len(edges) - POINTS - 1), 0) :][: POINTS + 1])
    u, v, starts = u[: shown[-1]], v[: shown[-1]], shown[:-1]
    cross, u_power, v_power, count = (
        np.add.reduceat(part, starts)
        for part in (u.conj() * v, np.abs(u) ** 2, np.abs(v) ** 2, 1.0 * (u * v != 0))
    )
    raw = np.abs(cross) ** 2 / (u_power * v_power).clip(1e-20)
    coherence = np.where(count > 4, (count * raw - 1) / (count - 1).clip(1), 0).clip(0, 1)
    return shown, coherence


def _extent(edges: np.ndarray, coherence: np.ndarray, tile: slice) -> tuple[slice, float]:
    """Grow a band from the tile's surest part, for as long as the coherence stays high."""
    widths = np.diff(edges)
    inside = (edges[1:] > tile.start) & (edges[:-1] < tile.stop)
    peak = np.where(inside, coherence * np.sqrt(widths), -1).argmax()
    high = coherence >= 0.4 * coherence[peak]
    runs = ndimage.label(high | ndimage.binary_closing(high, np.ones(3)))[0]
    kept = np.flatnonzero(runs == runs[peak])
    explained = float(np.average(coherence[kept], weights=widths[kept]))
    return slice(edges[kept[0]], edges[kept[-1] + 1]), explained
