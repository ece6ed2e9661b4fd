"""Arithmetic on the rows of a dense array or a CSR matrix, in floats or exact rationals.

``entries`` and ``entry`` hide how a row is stored, so one loop serves dense and sparse data.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rosenblatt.common.arrays import Matrix
from rosenblatt.core.jit import CACHE_LINE, compiled, compiled_as, helper, round_like, unsigned

#: A C-ordered two-dimensional array, or a ``Csr``.
Rows = Any
#: A float, or in an exact run a rational.
Number = Any
#: An array of one dimension.
Vector = np.ndarray


class Csr(NamedTuple):
    """The three arrays of a CSR matrix, in a form that Numba can take."""

    data: Vector
    indices: Vector
    indptr: Vector


def rows_of(X: Matrix) -> Rows:
    """Return a matrix for the compiled loops.

    It is always read-only, since Numba would compile each loop again for a writeable array.
    """
    if isinstance(X, np.ndarray):
        return _read_only(X)
    indices = _read_only(X.indices)
    indptr = _read_only(X.indptr.astype(indices.dtype, copy=False))
    return Csr(_read_only(X.data), indices, indptr)


def _read_only(array: np.ndarray) -> np.ndarray:
    if not (array.flags.c_contiguous and array.flags.aligned):
        array = array.copy(order="C")
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


def _sparse_entries(X: Csr, i: int) -> range:
    start = X.indptr[i]
    stop = X.indptr[unsigned(i + 1)]
    return range(unsigned(start), unsigned(stop))


@compiled_as(sparse=_sparse_entries)
def entries(X: Rows, i: int) -> range:
    """Return the positions of the stored entries of row ``i``, from left to right."""
    return range(unsigned(X.shape[1]))


def _sparse_entry(X: Csr, i: int, k: int) -> tuple[int, Number]:
    return unsigned(X.indices[k]), X.data[k]


@compiled_as(sparse=_sparse_entry)
def entry(X: Rows, i: int, k: int) -> tuple[int, Number]:
    """Return the column and the value at position ``k``, which comes from ``entries``."""
    return k, X[i, k]


@helper
def dot(X: Rows, i: int, w: Vector) -> Number:
    """Return ``w·x``, summed left to right with no fused multiply-add.

    This sum defines every decision. It is a float64 even where the products are float32.
    """
    total = round_like(w, 0)  # a float64, or an exact 0 for rationals
    for k in entries(X, i):
        j, x = entry(X, i, k)
        total += w[j] * x
    return total


@helper
def add(X: Rows, i: int, step: Number, w: Vector) -> None:
    """Add row ``i`` to the weights: ``w += step·x``."""
    for k in entries(X, i):
        j, x = entry(X, i, k)
        w[j] += step * x


@helper
def score_of(X: Rows, i: int, w: Vector, b: Number) -> Number:
    """Return ``w·x + b``. Float32 weights round ``w·x`` to float32, as in scikit-learn."""
    return round_like(w, dot(X, i, w)) + b


@helper
def is_zero(X: Rows, i: int) -> bool:
    """Whether row ``i`` holds only zeros."""
    for k in entries(X, i):
        _, x = entry(X, i, k)
        if x != 0:
            return False
    return True


@helper
def overflowed(score: Number) -> bool:
    """Whether a score is infinite or NaN. A NaN would otherwise pass for "no mistake"."""
    return score - score != 0  # unlike math.isfinite, this is also right for huge rationals


@compiled
def score_rows(X: Rows, start: int, stop: int, w: Vector, b: Number, scores: Vector) -> None:
    """Write ``w·x + b`` into ``scores``, for the rows from ``start`` to ``stop``."""
    for i in range(unsigned(start), unsigned(stop)):
        scores[i] = score_of(X, i, w, b)


@compiled
def add_rows(X: Rows, start: int, stop: int, steps: Vector, total: Vector) -> None:
    """Add ``Σ steps[i]·x_i`` to ``total``, row after row."""
    for i in range(unsigned(start), unsigned(stop)):
        if steps[i] != 0:
            add(X, i, steps[i], total)


@compiled
def square_rows(X: Rows, start: int, stop: int, norms: Vector) -> None:
    """Write each row's ``x·x`` into ``norms``, summed left to right in float64."""
    for i in range(unsigned(start), unsigned(stop)):
        norm = np.float64(0)
        for k in entries(X, i):
            _, x = entry(X, i, k)
            norm += np.float64(x) * np.float64(x)
        norms[i] = norm


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Return zeros that begin on a cache line, so that no load straddles two lines."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + n_bytes].view(dtype).reshape(shape)


def round_up(count: int, step: int) -> int:
    """Return the least multiple of ``step`` that is at least ``count``."""
    return (count + step - 1) // step * step
