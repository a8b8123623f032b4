"""Recognise the values that a logger made up, which two channels may share by sharing a logger."""

import numpy as np

from micpaper.channels.series import Channel
from micpaper.estimator.engine.jit import kernel

_SHORTEST_FREEZE = 3  # equal samples in a row, in a series that otherwise always changes
_FREEZE_FACTOR = 6  # over a long run, in a series that holds or rounds its values
_HOLDING_SHARE = 0.2


def fills(values: np.ndarray, most: float) -> np.ndarray:
    """Mark fill values and frozen stretches.

    If they are over the share ``most`` of the series, they are its nature, as for a switch.
    """
    known = np.count_nonzero(np.isfinite(values))
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    far = _sentinel(values, low) | _sentinel(values, high)
    made_up = far | _surplus_zeros(values) | _frozen(values)
    return far if np.count_nonzero(made_up) > most * known else made_up


def shared_zeros(channel: Channel, times: np.ndarray) -> np.ndarray:
    """Mark a channel's zeros, if far too many come at the times of the target's.

    Where 0 is also a true reading, only the two series together show that it is a fill.
    """
    places = np.rint((times - channel.start) * channel.rate).astype(int)
    own = channel.values == 0
    hits = own[places[(places >= 0) & (places < len(own))]]
    share = np.count_nonzero(own) / len(own)
    chance = share * len(hits)
    return own & (share < 0.5 and hits.sum() > 2 + chance + 3 * chance**0.5)


def holds_values(values: np.ndarray) -> bool:
    """Tell whether a series often repeats its last value, so that its steps show its clock."""
    repeats = np.count_nonzero(values[1:] == values[:-1])
    return bool(repeats > _HOLDING_SHARE * np.count_nonzero(np.isfinite(values)))


def _sentinel(values: np.ndarray, extreme: float) -> np.ndarray:
    """Mark an extreme that is far from all other values, such as -9999. A lone one must be wild."""
    marked = values == extreme
    low, high = _range_without(values, extreme)
    spread = (high - low) * (1 if np.count_nonzero(marked) > 1 else 1000)
    return marked & (0 < spread < min(abs(extreme - low), abs(extreme - high)))


@kernel
def _range_without(values: np.ndarray, left_out: float) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for value in values:
        if value != left_out:
            low, high = value if value < low else low, value if value > high else high
    return low, high


def _surplus_zeros(values: np.ndarray) -> np.ndarray:
    """Mark zeros, if they are far commoner than the value next to them."""
    zeros = values == 0
    if count := np.count_nonzero(zeros):
        nearest = np.min(values, where=values > 0, initial=np.inf)
        nearest = nearest if nearest < np.inf else np.max(values, where=values < 0, initial=-np.inf)
        zeros &= count >= 3 * np.count_nonzero(values == nearest)
    return zeros


def _frozen(values: np.ndarray) -> np.ndarray:
    """Mark the runs of one value that are far longer than nearly all others."""
    repeats = np.r_[False, values[1:] == values[:-1], False]
    edges = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2)
    lengths = edges[:, 1] - edges[:, 0] + 1
    marked = np.zeros(len(values), bool)
    if lengths.size:
        known = np.count_nonzero(np.isfinite(values))
        if known - lengths.sum() > 20 * len(lengths):  # it nearly always changes
            # Rounding repeats a value now and then, and the pairs show how long chance's runs get.
            chance = max(np.count_nonzero(lengths == 2) / known, 1e-99)
            longest = max(_SHORTEST_FREEZE, 1 + np.log(0.01 / known) / np.log(chance))
        else:
            longest = _FREEZE_FACTOR * np.quantile(lengths, 0.9, method="lower")
        for first, last in edges[lengths >= longest]:
            marked[first : last + 1] = True
    return marked
