"""A quick proof that a dense row is no mistake, which spares the primal loop its plain score.

It sums ``w·x`` in vector lanes, and never changes a decision: a row in any doubt goes to the plain
loop. Interpreted, it passes over nothing, which leaves the plain loop to test it against.
"""

import numpy as np

from rosenblatt.core.fast.prefetch import fetch_lanes, fetch_row, row_ahead
from rosenblatt.core.jit import compiled_as, helper, unsigned
from rosenblatt.core.jit.lanes import (
    LANES,
    convert,
    load,
    magnitude,
    prefetch,
    total,
    without_first,
)
from rosenblatt.core.rows import Number, Rows, Vector


@helper
def slack(size: float, w: Vector) -> float:
    """More than ``w·x`` in any order can differ by from the plain sum; or NaN.

    ``size`` is ``A = Σ|w·x|``. With d terms and unit roundoff ``u = eps/2``, a sum in any order is
    within ``d·u·A / (1 − d·u)`` of the true one, and underflow adds less than ``tiny`` a term.
    While ``d·eps < 1/16`` this covers both sums, with room for the error in A itself, the plain
    sum's rounding to float32, and the rounding of adding this. Below 10³⁰ no score overflows,
    whatever the finite intercept.
    """
    terms, limits = len(w) + 2, np.finfo(w.dtype)
    if not (size < 1e30 and terms * limits.eps < 1 / 16):
        return np.nan
    return terms * (2.0 * limits.eps * size + limits.tiny)


def _least_dot(X: Rows, i: int, y: int, w: Vector, later: int) -> float:
    columns = len(w)
    if columns < LANES:
        fetch_row(X, later)
        return np.nan
    row, last, coming = i * columns, columns - LANES, later * columns
    # The last lanes overlap those before them, since reading past the row would miss the cache.
    terms = load(w, last, LANES) * convert(load(X, row + last, LANES), w.dtype)
    sums = without_first(terms, -columns & (LANES - 1))
    sizes = magnitude(sums)
    for j in range(0, last, LANES):
        fetch_lanes(X, coming + j)
        terms = load(w, j, LANES) * convert(load(X, row + j, LANES), w.dtype)
        sums, sizes = sums + terms, sizes + magnitude(terms)
    fetch_lanes(X, coming + last)
    prefetch(X, coming + columns - 1)
    return y * np.float64(total(sums)) - slack(np.float64(total(sizes)), w)


def _no_estimate(X: Rows, i: int, y: int, w: Vector, later: int) -> float:
    fetch_row(X, later)  # a sparse row waits on the weights, not on the sum
    return np.nan


@compiled_as(_least_dot, sparse=_no_estimate)
def least_dot(X: Rows, i: int, y: int, w: Vector, later: int) -> float:
    """A number that ``y·dot(X, i, w)`` is not below, even rounded to float32; or NaN.

    Meanwhile it starts loading row ``later``.
    """
    return np.nan


def _next_in_doubt(
    X: Rows, y: Vector, w: Vector, b: float, margin: float, rows: Vector, at: int
) -> int:
    margin += b - b  # NaN if b has overflowed, for the plain loop to report
    while at < len(rows):
        i, later = rows[unsigned(at)], row_ahead(X, rows, at)
        prefetch(y, later)
        sign = y[unsigned(i)]
        # Adding y·b keeps the order of two numbers, because rounding is monotonic.
        if not least_dot(X, i, sign, w, later) + sign * b > margin:
            break
        at += 1
    return at


@compiled_as(_next_in_doubt)
def next_in_doubt(
    X: Rows, y: Vector, w: Vector, b: Number, margin: Number, rows: Vector, at: int
) -> int:
    """The first position from ``at`` where ``y·score > margin`` is unproved, or ``len(rows)``."""
    return at
