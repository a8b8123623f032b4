"""What chance gives: the same product of two views, with one of them slid in time.

A score's evidence is minus the logarithm of its p-value, which keeps its order far into the tail.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from micpaper.channels.filters import Band
from micpaper.scanning.views import Frame

POINTS = 64  # in a finding's timeline, and at most in its curve


class Sight(NamedTuple):
    """What a scientist is told of a finding."""

    views: str  # which view of the channel meets which of the target
    band: Band  # of the target, in Hz
    lag: float
    explained: float
    times: np.ndarray  # in GPS seconds
    weights: np.ndarray  # what each time adds to the score
    curve: tuple[np.ndarray, np.ndarray]
    axes: tuple[str, str]
    source: float  # Hz, at which the channel carries the coupling

    def thinned(self) -> "Sight":
        """Return the same with few enough times to keep."""
        firsts = np.arange(0, len(self.times), len(self.times) // 512 + 1)
        return self._replace(
            times=self.times[firsts], weights=np.add.reduceat(self.weights, firsts)
        )

    def over(self, frame: Frame) -> np.ndarray:
        """Return the share of the score in each of equal stretches of a frame."""
        places = (self.times - frame.start) / (frame.seconds * frame.used) * POINTS
        sums = np.bincount(places.astype(int).clip(0, POINTS - 1), self.weights, POINTS)
        return sums / (sums.sum() or 1)


class Lead(NamedTuple):
    """A test's outcome, corrected for all tests of the channel, and how to describe it."""

    evidence: float
    score: str
    kind: str
    describe: Callable[[], Sight]


def over_chance(
    u: np.ndarray,
    v: np.ndarray,
    block: int,
    guard: int,
    near: int,
    counted: slice = slice(None),
    repeats: bool = False,
    overlap: np.ndarray | float = 1,
) -> tuple[float, float]:
    """Return the squared correlation of two views, and the independent samples behind it.

    Those follow from the correlation's variance by chance. That is the largest of four estimates,
    each of which catches a different false alarm. Slides by up to ``guard`` samples are left out,
    since a true coupling spills into them. ``overlap`` is the share of the samples that each slide
    leaves clear of the gaps.
    """
    size, products, is_real = len(u), u.conj() * v, np.isrealobj(u)
    slid = np.abs(fft.ifft(fft.fft(u).conj() * fft.fft(v))) ** 2
    far, kept = (a[guard + 1 : size - guard] for a in np.broadcast_arrays(slid, overlap))
    sums = np.add.reduceat(products, np.arange(0, size, block))
    acting = sums[sums != 0]
    most = float((np.abs(u) ** 2).sum() * (np.abs(v) ** 2).sum())
    if len(acting) < 4 or len(far) < 4:
        return 0.0, 1.0
    unslid = max(
        most / np.count_nonzero(products),  # white noise
        (np.abs(acting - acting.mean()) ** 2).sum(),  # loud at the same times, or just once
    )
    variance = max(
        unslid,
        far.mean() / kept.mean(),  # lines and cycles in both
        (far[:near].mean() + far[-near:].mean()) / 2,  # drifts, and lines that wander
    )
    if not is_real:  # a band's blocks are too short to hold its memory, so the two multiply
        variance = max(variance, unslid * far.mean() * size / most)
    total = min(abs(products[counted].sum()), abs(products.sum()))
    # Two series that repeat themselves also agree a whole period apart. Only the rest counts.
    # With no gaps to slide into, the square of noise would grow as the samples, and a cycle's as
    # their square.
    surprise = -most / unslid * math.log1p(-min((far / kept).max() / most, 0.99))
    if repeats or surprise > (math.log(size) + 4 if not is_real else 2 * math.log(size)):
        total = max(total - math.sqrt((far / kept**2).max()), 0)
    return float(total**2 / most), float(most / variance)


def overlaps(places: np.ndarray, size: int) -> np.ndarray:
    """Return the share of the places that each slide takes to another of them."""
    known = np.bincount(places, minlength=size)
    return (fft.irfft(np.abs(fft.rfft(known)) ** 2, size) / len(places)).clip(0.2, 1)


def chi_square_evidence(square: float, freedom: int) -> float:
    if (p := special.chdtrc(freedom, square)) > 1e-200:
        return -math.log(p)
    return (square - freedom - freedom * math.log(square / freedom)) / 2  # Chernoff's bound


def fullest_stretch(sums: np.ndarray, widths: np.ndarray) -> slice:
    """Return the run of parts whose sum stands highest over its noise."""
    totals, ends = np.r_[0, sums.cumsum()], np.r_[0, widths.cumsum()]
    heights = np.triu((totals - totals[:, None]) / np.sqrt(np.abs(ends - ends[:, None]) + 1e-9), 1)
    first, last = divmod(int(heights.argmax()), len(totals))
    return slice(first, max(last, first + 1))
