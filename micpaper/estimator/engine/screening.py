"""Find out roughly, and 16 cuts at a time, which cuts can matter.

This is the dynamic programme of ``columns`` in single precision, with a polynomial for the
logarithm. Its error has a known bound, so it can rule out grids and cuts, and never sets a score.
Sums here are in bits times samples.
"""

import numpy as np

from micpaper.estimator.engine.jit import stage, step, unsigned
from micpaper.estimator.engine.lanes import (
    WIDTH,
    Lanes,
    as_bits,
    float_parts,
    highest_bit,
    largest,
    load,
    lowest_bit,
    maximum,
    repeat,
    store,
    where,
)

# log2 on [1, 2], less its constant term
_LOG2 = (5.04785541, -3.48987855, 1.58947429, -0.40251339, 0.04300496)
_LOG2_ERROR = 2e-5
_NEVER = -1e30


@step
def rough_error(n: int, rows: int, columns: int) -> float:
    """Bound the error of any sum of terms: that of the polynomial, and of every rounding."""
    roundings = (rows + 4) * (highest_bit(n) + 4) + 2 * columns * (highest_bit(rows) + 2)
    return n * (2 * _LOG2_ERROR + roundings * 2.0**-24)


@step
def k_log_k(k: Lanes) -> Lanes:
    """Return about k log2(k), plus a multiple of k that cancels from any information."""
    whole, m, exponent = float_parts(k)
    a, b, c, d, e = _LOG2
    return whole * (m * (m * (m * (m * (m * e + d) + c) + b) + a) + exponent)


@step
def _terms(counts: np.ndarray, cuts: np.ndarray, cut: int, tile: int, side: int) -> Lanes:
    """Return the terms of the columns between a cut and those of a tile on one side (1 or -1)."""
    cut = unsigned(cut)
    size = (load(cuts, tile) - cuts[cut]) * side
    terms = k_log_k(size) * -1
    for r in range(unsigned(len(counts))):
        terms += k_log_k((load(counts[r], tile) - counts[r, cut]) * side)
    return where(size < 1, _NEVER, terms)


@step
def _best_sum(most: Lanes, terms: np.ndarray, after: np.ndarray, first: int, last: int) -> Lanes:
    """Raise ``most`` to the best ``terms[t] + after[t]``, working in from both ends at once."""
    for s in range(first, (first + last + 1) >> 1):
        t = first + last - 1 - s
        near = load(terms, s * WIDTH) + after[unsigned(s)]
        most = maximum(most, maximum(near, load(terms, t * WIDTH) + after[unsigned(t)]))
    return most


@stage
def rough_columns(
    counts: np.ndarray,
    cuts: np.ndarray,
    best: np.ndarray,
    terms: np.ndarray,
    opening: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Set ``best[l, s]`` to the largest sum of terms of at most l + 1 columns from cut s on.

    The last layer is filled at the first cut only, so two columns take linear time. ``opening``
    gets the terms of the columns that start there.
    """
    top, last = len(best) - 1, len(cuts) - WIDTH
    first = repeat(np.float32(_NEVER))
    for tile in range((last - 1) // WIDTH * WIDTH, -1, -WIDTH):
        most = _terms(counts, cuts, last, tile, -1)
        store(best[0], tile, most)
        for t in range(tile + 1, last if top > 1 else 0):
            store(terms, t * WIDTH, _terms(counts, cuts, t, tile, -1))
        for layer in range(1, top):
            most = _best_sum(most, terms, best[layer - 1], tile + 1, last)
            store(best[layer], tile, most)
        store(opening, tile, _terms(counts, cuts, 0, tile, 1))
        first = maximum(first, load(opening, tile) + most)
        if stop[0]:
            return
    best[top, 0] = max(largest(first), best[top - 1, 0])


@step
def _first_reaching(values: np.ndarray, least: np.float32, start: int, end: int) -> int:
    """Return the first place from ``start`` on whose value is not too low, or one past the end."""
    for tile in range(start, end, WIDTH):
        low = as_bits(load(values, tile) < least)
        if low != 2**WIDTH - 1:
            return tile + lowest_bit(low + 1)
    return end


@stage
def shortlist_cuts(
    counts: np.ndarray,
    cuts: np.ndarray,
    best: np.ndarray,
    slack: np.float32,
    opening: np.ndarray,
    ahead: np.ndarray,
    kept: np.ndarray,
    reach: np.ndarray,
    stop: np.ndarray,
) -> int:
    """List the cuts of all choices of columns that come within ``slack`` of a layer's best.

    ``ahead[l, s]`` is the best sum up to cut s that leaves l + 1 columns, less its layer's best.
    ``reach`` gets a cut beyond which no such column from a listed cut ends, but for the last.
    """
    top, last = len(best) - 1, len(cuts) - WIDTH
    promise = ahead[top]  # how near each cut comes to a best
    for tile in range(0, last, WIDTH):
        nearest = repeat(np.float32(_NEVER))
        for layer in range(top):
            store(ahead[layer], tile, load(opening, tile) - best[layer + 1, 0])
            nearest = maximum(nearest, load(ahead[layer], tile) + load(best[layer], tile))
        store(promise, tile, nearest)
    kept[0], reach[0], count = 0, last, 1
    s = _first_reaching(promise, -slack, 1, last)
    while s < last and not stop[0]:
        layers = top
        while layers > 1 and ahead[layers - 1, s] + best[layers - 1, s] < -slack:
            layers -= 1
        kept[count] = reach[count] = s
        for tile in range((s + 1) // WIDTH * WIDTH, last if layers > 1 else 0, WIDTH):
            terms = _terms(counts, cuts, s, tile, 1)
            nearest = repeat(np.float32(_NEVER))
            for layer in range(1, layers):
                sums = terms + ahead[layer, s]
                store(ahead[layer - 1], tile, maximum(load(ahead[layer - 1], tile), sums))
                nearest = maximum(nearest, sums + load(best[layer - 1], tile))
            store(promise, tile, maximum(load(promise, tile), nearest))
            if as_bits(nearest < -slack) != 2**WIDTH - 1:
                reach[count] = tile + WIDTH
        count += 1
        s = _first_reaching(promise, -slack, s + 1, last)
    kept[count] = last
    return count + 1


@stage
def information_bound(
    counts: np.ndarray, cuts: np.ndarray, price: np.float32, spare: np.ndarray
) -> float:
    """Bound the information that any columns carry, after they pay ``price`` for each cut.

    So l columns carry at most this plus (l - 1) times the price. Splitting a column never loses
    information, so each tile's first cut is made for free. Tiles are then searched one by one, in
    linear time.
    """
    last = len(cuts) - WIDTH
    store(spare, 0, _terms(counts, cuts, last, 0, -1))
    profit = -np.float64(spare[0])
    for tile in range(0, last, WIDTH):
        end = min(tile + WIDTH, last)
        store(spare, 0, _terms(counts, cuts, end, tile, -1))
        for t in range(end - 1, tile, -1):
            sums = _terms(counts, cuts, t, tile, -1) + (spare[unsigned(t - tile)] - price)
            store(spare, 0, maximum(load(spare, 0), sums))
        profit += spare[0]
    return profit
