"""Where to cut a column of numbers, for knots and for bins."""

import numpy as np


def quantiles(x: np.ndarray, count: int) -> np.ndarray:
    """Up to ``count`` of the values, from the least to the greatest. A common one counts for less.

    >>> quantiles(np.array([0] * 90 + list(range(1, 11))), 5).tolist()
    [0, 5, 10]
    """
    values, counts = np.unique(x, return_counts=True)
    if len(values) <= count:
        return values
    ranks = np.cumsum(np.minimum(counts, len(x) / count / 2))
    inner = ranks.searchsorted(np.linspace(0, ranks[-1], count)[1:-1])
    return np.unique(values[[0, *inner, -1]])


def cuts_between(x: np.ndarray, count: int) -> np.ndarray:
    """Fewer than ``count`` cuts, each halfway from one of the ``quantiles`` to the next value."""
    values, below = np.unique(x), quantiles(x, count)[:-1]
    return below / 2 + values[values.searchsorted(below, "right")] / 2
