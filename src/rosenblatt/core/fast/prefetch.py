"""Asking memory for rows before they are visited.

Without that, a shuffled epoch spends most of its time waiting for memory. ``prefetch`` is a
lookahead, as ``selector.with_lookahead`` describes it. The other shortcuts use its parts.
"""

import numpy as np

from rosenblatt.core.jit import LANES, compiled_as, helper, lanes, unsigned
from rosenblatt.core.learner import Weights
from rosenblatt.core.rows import Csr, Rows, Vector

#: How many dense rows are touched at once. It must be a power of two.
_BURST = 64
_SPARSE_ROWS_AHEAD = 5
#: The most that is asked for of one row. The processor follows a longer row by itself.
_MAX_CACHE_LINES = 128


def _prefetch_sparse(
    X: Csr, y: Vector, weights: Weights, rule: tuple, rows: Vector, at: int
) -> int:
    # A row's offset must itself be in the cache before the row can be asked for.
    lanes.prefetch(X.indptr, row_after(rows, at, 2 * _SPARSE_ROWS_AHEAD))
    later = row_after(rows, at, _SPARSE_ROWS_AHEAD)
    lanes.prefetch(y, later)
    start = X.indptr[unsigned(later)]
    stop = X.indptr[unsigned(later + 1)]
    fetch_entries(X.indices, start, stop)
    fetch_entries(X.data, start, stop)
    return at


@compiled_as(sparse=_prefetch_sparse)
def prefetch(X: Rows, y: Vector, weights: Weights, rule: tuple, rows: Vector, at: int) -> int:
    """A lookahead that skips no row, and starts loading a later one."""
    touch_rows(X, y, rows, at)
    later = dense_row_ahead(X, rows, at)
    fetch_entries(X, later * X.shape[1], (later + 1) * X.shape[1])
    return at


@helper
def touch_rows(X: np.ndarray, y: Vector, rows: Vector, at: int) -> None:
    """Once in ``_BURST`` visits, ask for the label and first cache line of as many dense rows.

    A request holds up the processor until its page is found, and in large data that takes several
    reads of memory. Requests that are made together have their pages found at the same time.
    """
    if at & (_BURST - 1) == 0:
        start = at + _BURST // 2
        stop = min(start + _BURST, len(rows))
        for position in range(unsigned(start), unsigned(stop)):
            lanes.prefetch(y, rows[position])
            lanes.prefetch(X, rows[position] * X.shape[1])


@helper
def fetch_entries(array: np.ndarray, start: int, stop: int) -> None:
    """Start loading the entries from ``start`` to ``stop``."""
    per_line = lanes.entries_per_cache_line(array)
    stop = min(stop, start + _MAX_CACHE_LINES * per_line)
    while start < stop:
        lanes.prefetch(array, start)
        start += per_line
    lanes.prefetch(array, stop - 1)


@helper
def fetch_lanes(array: np.ndarray, at: int) -> None:
    """Start loading one vector of floats. Calls spread through a loop overlap its arithmetic."""
    per_line = lanes.entries_per_cache_line(array)
    lanes.prefetch(array, at)
    if per_line < LANES:
        lanes.prefetch(array, at + per_line)


@helper
def dense_row_ahead(X: np.ndarray, rows: Vector, at: int) -> int:
    """Return the row to start loading now, so that a few kilobytes are always under way."""
    row_bytes = X.shape[1] * X.itemsize
    if row_bytes <= 256:
        visits = 24
    elif row_bytes <= 1024:
        visits = 8
    else:
        visits = 2
    return row_after(rows, at, visits)


@helper
def row_after(rows: Vector, at: int, visits: int) -> int:
    """Return the row that comes that many visits after position ``at``, or else the last row."""
    return rows[unsigned(min(at + visits, len(rows) - 1))]
