"""``vector_sum`` for sparse rows, with the same ``slack``.

In the plain sum each addition waits for the last, so few of a row's weights are on their way from
memory at once. In lanes they all are.
"""

from typing import Any

import numpy as np

from rosenblatt.core.fast.prefetch import fetch_entries, fetch_lanes, sparse_row_ahead
from rosenblatt.core.fast.vector_sum import slack
from rosenblatt.core.jit import LANES, helper, lanes, unsigned
from rosenblatt.core.learner import Weights
from rosenblatt.core.rows import Csr, Vector


@helper
def sparse_sum(X: Csr, y: Vector, weights: Weights, rule: Any, rows: Vector, at: int) -> int:
    """A lookahead that skips each row of ``LANES`` entries or more that it proves right."""
    w, b = weights.w, weights.b[0]
    margin = rule.margin + (b - b)  # NaN if b has overflowed: nothing is proved
    while at < len(rows):
        i = rows[unsigned(at)]
        start, stop = X.indptr[unsigned(i)], X.indptr[unsigned(i + 1)]
        coming, end = sparse_row_ahead(X, y, rows, at)
        least = np.nan
        if stop - start >= LANES:
            last = stop - LANES
            # The last lanes overlap those before them.
            sums = lanes.without_first(_products(X, last, w), (start - stop) & (LANES - 1))
            sizes = lanes.magnitude(sums)
            for k in range(start, last, LANES):
                lanes.prefetch(X.indices, coming)
                fetch_lanes(X.data, coming)
                coming, terms = min(coming + LANES, end), _products(X, k, w)
                sums, sizes = sums + terms, sizes + lanes.magnitude(terms)
            error = slack(np.float64(lanes.total(sizes)), stop - start, w)
            least = y[unsigned(i)] * np.float64(lanes.total(sums)) - error
        fetch_entries(X.indices, coming, end)
        fetch_entries(X.data, coming, end)
        # Adding y·b keeps the order of two numbers, because rounding is monotonic.
        if not least + y[unsigned(i)] * b > margin:
            break
        at += 1
    return at


@helper
def _products(X: Csr, k: int, w: Vector) -> Any:
    return lanes.gather(w, X.indices, k) * lanes.convert(lanes.load(X.data, k, LANES), w.dtype)
