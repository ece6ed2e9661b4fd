"""Asking memory for rows before they are visited. Shuffled epochs otherwise mostly wait."""

from typing import Any

from rosenblatt.core.jit import LANES, compiled_as, helper, lanes, unsigned
from rosenblatt.core.rows import Rows, Vector

_BURST = 64  # rows
_SPARSE_ROWS_AHEAD = 5
_MAX_CACHE_LINES = 128  # of one row; the processor follows a longer one by itself


@helper
def touch_rows(X: Vector, y: Vector, rows: Vector, at: int) -> None:
    """Now and then, ask for the label and the first cache line of each of a burst of dense rows.

    A request holds up the processor until its page is found, and in large data that takes several
    reads of memory. Requests that stand side by side have their pages found side by side.
    """
    if at & (_BURST - 1) == 0:
        start = at + _BURST // 2
        for position in range(unsigned(start), unsigned(min(start + _BURST, len(rows)))):
            lanes.prefetch(y, rows[position])
            lanes.prefetch(X, rows[position] * X.shape[1])


@helper
def sparse_row_ahead(X: Rows, y: Vector, rows: Vector, at: int) -> tuple[int, int]:
    """Where the entries to start loading now begin and end. It asks for their label itself."""
    # A row's offset must itself be in cache before the row can be asked for.
    lanes.prefetch(X.indptr, visit_after(rows, at, 2 * _SPARSE_ROWS_AHEAD))
    later = visit_after(rows, at, _SPARSE_ROWS_AHEAD)
    lanes.prefetch(y, later)
    return X.indptr[unsigned(later)], X.indptr[unsigned(later + 1)]


def _prefetch_sparse(X: Rows, y: Vector, weights: Any, rule: Any, rows: Vector, at: int) -> int:
    start, stop = sparse_row_ahead(X, y, rows, at)
    fetch_entries(X.indices, start, stop)
    fetch_entries(X.data, start, stop)
    return at


@compiled_as(sparse=_prefetch_sparse)
def prefetch(X: Rows, y: Vector, weights: Any, rule: Any, rows: Vector, at: int) -> int:
    """A lookahead that skips no row, and starts loading a later one."""
    touch_rows(X, y, rows, at)
    later = row_ahead(X, rows, at)
    fetch_entries(X, later * X.shape[1], (later + 1) * X.shape[1])
    return at


@helper
def fetch_entries(array: Vector, start: int, stop: int) -> None:
    stop = min(stop, start + _MAX_CACHE_LINES * lanes.entries_a_cache_line(array))
    while start < stop:
        lanes.prefetch(array, start)
        start += lanes.entries_a_cache_line(array)
    lanes.prefetch(array, stop - 1)


@helper
def fetch_lanes(array: Vector, at: int) -> None:
    """Start loading one vector of floats. Spread through a loop, this overlaps its arithmetic."""
    lanes.prefetch(array, at)
    if lanes.entries_a_cache_line(array) < LANES:
        lanes.prefetch(array, at + lanes.entries_a_cache_line(array))


@helper
def visit_after(rows: Vector, position: int, visits: int) -> int:
    """The row that many visits later, or the last."""
    return rows[unsigned(min(position + visits, len(rows) - 1))]


@helper
def row_ahead(X: Vector, rows: Vector, position: int) -> int:
    """The dense row to start loading now, so that a few kilobytes are always under way."""
    size = X.shape[1] * X.itemsize
    return visit_after(rows, position, 24 if size <= 256 else 8 if size <= 1024 else 2)
