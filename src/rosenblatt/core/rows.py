"""Arithmetic on the rows of a dense array or a CSR matrix, in floats or exact rationals."""

import math
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.jit import CACHE_LINE, compiled, compiled_as, helper, round_like, unsigned

Rows = Any  # a C-ordered two-dimensional array, or a Csr
Vector = Any  # a one-dimensional array of floats or of rationals
Number = Any  # a float or a rational


class Csr(NamedTuple):
    """The three arrays of a CSR matrix. Only compiled loops take it."""

    data: Vector
    indices: Vector
    indptr: Vector


@compiled_as(sparse=lambda X, i: range(unsigned(X.indptr[i]), unsigned(X.indptr[unsigned(i + 1)])))
def entries(X: Rows, i: int) -> range:
    """Handles for the stored entries of row ``i``, from left to right."""
    return range(unsigned(X.shape[1]))


@compiled_as(sparse=lambda X, i, k: (unsigned(X.indices[k]), X.data[k]))
def entry(X: Rows, i: int, k: int) -> tuple[int, Number]:
    """The column and the value behind a handle from ``entries``."""
    return k, X[i, k]


@helper
def dot(X: Rows, i: int, w: Vector) -> Number:
    """``w·x``, summed left to right with no fused multiply-add. It defines every decision.

    The sum is float64 even where the products are float32.
    """
    total = 0
    for k in entries(X, i):
        j, x = entry(X, i, k)
        total += w[j] * x
    return total


@helper
def add(X: Rows, i: int, step: Number, w: Vector) -> None:
    """``w += step·x``."""
    for k in entries(X, i):
        j, x = entry(X, i, k)
        w[j] += step * x


@helper
def score_of(X: Rows, i: int, w: Vector, b: Number) -> Number:
    """``w·x + b``. With float32 weights ``w·x`` is rounded to float32, as in scikit-learn."""
    return round_like(w, dot(X, i, w)) + b


@helper
def is_zero(X: Rows, i: int) -> bool:
    for k in entries(X, i):  # noqa: SIM110 (Numba compiles no generator expressions)
        if entry(X, i, k)[1] != 0:
            return False
    return True


@helper
def overflowed(score: Number) -> bool:
    """Whether a score is infinite or NaN. A NaN would otherwise pass for "no mistake"."""
    return score - score != 0


@compiled
def score_rows(X: Rows, start: int, stop: int, w: Vector, b: Number, scores: Vector) -> None:
    for i in range(unsigned(start), unsigned(stop)):
        scores[i] = score_of(X, i, w, b)


@compiled
def add_rows(X: Rows, start: int, stop: int, steps: Vector, total: Vector) -> None:
    """``total += Σ steps[i]·x_i``, row after row."""
    for i in range(unsigned(start), unsigned(stop)):
        if steps[i] != 0:
            add(X, i, steps[i], total)


@compiled
def square_rows(X: Rows, start: int, stop: int, norms: Vector) -> None:
    """Each row's ``x·x``, summed left to right."""
    for i in range(unsigned(start), unsigned(stop)):
        norm = 0.0
        for k in entries(X, i):
            x = 1.0 * entry(X, i, k)[1]  # a float64, whatever the row holds
            norm += x * x
        norms[i] = norm


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Zeros that begin on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step
