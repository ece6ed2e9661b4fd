"""What makes the compiled loops fast. None of it changes a decision.

Interpreted, each shortcut does nothing, which leaves the plain loop to test the fast one against.
"""

import numpy as np

from rosenblatt.core.jit import compiled_as, helper, prefetch, reassociated, unsigned
from rosenblatt.core.rows import Number, Rows, Vector

_CACHE_LINE = 64
_ROWS_AHEAD = 8
_MOST_BYTES_AHEAD = 1024  # of one row; the processor follows a longer one by itself


@helper
def _fetch_bytes(array: Vector, start: int, stop: int) -> None:
    stop = min(stop, start + _MOST_BYTES_AHEAD)
    for offset in range(start, stop, _CACHE_LINE):
        prefetch(array, offset)
    prefetch(array, stop - 1)


def _fetch_dense(X: Rows, rows: Vector, position: int) -> None:
    if position + _ROWS_AHEAD < len(rows):
        size = X.shape[1] * X.itemsize
        start = rows[unsigned(position + _ROWS_AHEAD)] * size
        _fetch_bytes(X, start, start + size)


def _fetch_sparse(X: Rows, rows: Vector, position: int) -> None:
    if position + 2 * _ROWS_AHEAD < len(rows):
        # A row's place must itself be in cache before the row can be asked for.
        prefetch(X.indptr, rows[unsigned(position + 2 * _ROWS_AHEAD)] * X.indptr.itemsize)
        i = rows[unsigned(position + _ROWS_AHEAD)]
        start, stop = X.indptr[unsigned(i)], X.indptr[unsigned(i + 1)]
        _fetch_bytes(X.data, start * X.data.itemsize, stop * X.data.itemsize)
        _fetch_bytes(X.indices, start * X.indices.itemsize, stop * X.indices.itemsize)


@compiled_as(_fetch_dense, _fetch_sparse)
def fetch_ahead(X: Rows, rows: Vector, position: int) -> None:
    """Start loading a row that is a few visits away. Shuffled epochs otherwise wait on memory."""


@reassociated
def _vector_dot(X: Rows, i: int, w: Vector) -> tuple[float, float]:
    """``Σ w·x`` and ``Σ |w·x|``, in any order, at the precision of ``w``."""
    total = size = w.dtype.type(0)
    for j in range(unsigned(len(w))):
        term = w[j] * X[i, j]
        total += term
        size += abs(term)
    return total, size


def _surely_beyond(X: Rows, i: int, y: int, w: Vector, b: float, margin: float) -> bool:
    # With d terms, unit roundoff u = eps/2 and A = Σ|w·x|, a sum in any order, fused or not, is
    # within d·u·A / (1 − d·u) of the true one, and underflow adds less than `tiny` a term. While
    # d·eps < 1/16, `slack` therefore covers the gap between this sum and `dot`'s, with room for
    # the error in A itself, the rounding of `dot` to float32, and the subtraction below. So
    # y·dot ≥ y·total − slack as computed, and adding y·b keeps that order: rounding is monotonic.
    limits = np.finfo(w.dtype)
    terms = len(w) + 2.0
    total, size = _vector_dot(X, i, w)
    slack = terms * (2.0 * limits.eps * size + limits.tiny)
    cannot_overflow = size + abs(b) < 0.25 * limits.max  # false for NaN too
    bound_holds = terms * limits.eps < 1 / 16
    return ((y * np.float64(total) - slack) + y * b > margin) & cannot_overflow & bound_holds


@compiled_as(_surely_beyond, sparse=lambda X, i, y, w, b, margin: False)
def surely_beyond(X: Rows, i: int, y: int, w: Vector, b: Number, margin: Number) -> bool:
    """Whether a vectorised estimate proves ``y·score > margin``. False means "look closely".

    Sparse rows gain nothing from an estimate: they wait on the weights, not on the sum.
    """
    return False
