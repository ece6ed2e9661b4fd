"""Asking memory for rows before they are visited. Shuffled epochs otherwise mostly wait."""

from rosenblatt.core.jit import compiled_as, helper, unsigned
from rosenblatt.core.jit.lanes import LANES, entries_a_line, prefetch
from rosenblatt.core.rows import Rows, Vector

_SPARSE_ROWS_AHEAD = 8
_MAX_LINES = 128  # of one row; the processor follows a longer one by itself


@helper
def _fetch_entries(array: Vector, start: int, stop: int) -> None:
    stop = min(stop, start + _MAX_LINES * entries_a_line(array))
    while start < stop:
        prefetch(array, start)
        start += entries_a_line(array)
    prefetch(array, stop - 1)


def _fetch_dense(X: Rows, i: int) -> None:
    _fetch_entries(X, i * X.shape[1], (i + 1) * X.shape[1])


def _fetch_sparse(X: Rows, i: int) -> None:
    start, stop = X.indptr[unsigned(i)], X.indptr[unsigned(i + 1)]
    _fetch_entries(X.indices, start, stop)
    _fetch_entries(X.data, start, stop)


@compiled_as(_fetch_dense, _fetch_sparse)
def fetch_row(X: Rows, i: int) -> None:
    """Start loading a row. Interpreted, it does nothing."""


@helper
def fetch_lanes(array: Vector, at: int) -> None:
    """Start loading one vector of floats. Spread through a loop, this overlaps its arithmetic."""
    prefetch(array, at)
    if entries_a_line(array) < LANES:
        prefetch(array, at + entries_a_line(array))


@helper
def visit_after(rows: Vector, position: int, visits: int) -> int:
    """The row that many visits later, or the last."""
    return rows[unsigned(min(position + visits, len(rows) - 1))]


def _dense_row_ahead(X: Rows, rows: Vector, position: int) -> int:
    size = X.shape[1] * X.itemsize
    return visit_after(rows, position, 24 if size <= 256 else 8 if size <= 1024 else 2)


def _sparse_row_ahead(X: Rows, rows: Vector, position: int) -> int:
    # A row's place must itself be in cache before the row can be asked for.
    prefetch(X.indptr, visit_after(rows, position, 2 * _SPARSE_ROWS_AHEAD))
    return visit_after(rows, position, _SPARSE_ROWS_AHEAD)


@compiled_as(_dense_row_ahead, _sparse_row_ahead)
def row_ahead(X: Rows, rows: Vector, position: int) -> int:
    """The row to start loading now, so that a few kilobytes are always under way."""
    return rows[position]
