"""Asking memory for rows before they are visited. Shuffled epochs otherwise spend their time waiting."""

from rosenblatt.core.jit import compiled_as, helper, prefetch, unsigned
from rosenblatt.core.rows import Rows, Vector

CACHE_LINE = 64
_SPARSE_ROWS_AHEAD = 8
_MOST_BYTES_AHEAD = 8192  # of one row; the processor follows a longer one by itself


@helper
def _fetch_bytes(array: Vector, start: int, stop: int) -> None:
    stop = min(stop, start + _MOST_BYTES_AHEAD)
    while start < stop:
        prefetch(array, start)
        start += CACHE_LINE
    prefetch(array, stop - 1)


@helper
def fetch_row(X: Rows, i: int) -> None:
    """Start loading a row of a dense array."""
    size = X.shape[1] * X.itemsize
    _fetch_bytes(X, i * size, (i + 1) * size)


@helper
def fetch_entry(values: Vector, rows: Vector, position: int) -> None:
    """Start loading the value for ``rows[position]``, if there is such a position."""
    if position < len(rows):
        prefetch(values, rows[unsigned(position)] * values.itemsize)


def _fetch_dense(X: Rows, rows: Vector, position: int) -> None:
    size = X.shape[1] * X.itemsize
    position += 40 if size <= 256 else 16 if size <= 1024 else 4  # some 8 KB are under way
    if position < len(rows):
        fetch_row(X, rows[unsigned(position)])


def _fetch_sparse(X: Rows, rows: Vector, position: int) -> None:
    # A row's place must itself be in cache before the row can be asked for.
    fetch_entry(X.indptr, rows, position + 2 * _SPARSE_ROWS_AHEAD)
    if position + _SPARSE_ROWS_AHEAD < len(rows):
        i = rows[unsigned(position + _SPARSE_ROWS_AHEAD)]
        start, stop = X.indptr[unsigned(i)], X.indptr[unsigned(i + 1)]
        _fetch_bytes(X.data, start * X.data.itemsize, stop * X.data.itemsize)
        _fetch_bytes(X.indices, start * X.indices.itemsize, stop * X.indices.itemsize)


@compiled_as(_fetch_dense, _fetch_sparse)
def fetch_ahead(X: Rows, rows: Vector, position: int) -> None:
    """Start loading a row that is a few visits away. Interpreted, it does nothing."""
