"""Screens: quick proofs that a row is no mistake, which spare the primal loop its exact score.

A screen never changes a decision, since a row in any doubt goes to the plain loop. There are three:
a vectorised sum (here, for ``screen=None``), ``sketch.Sketch`` and ``packed.Packed``.
Interpreted, a screen passes over nothing, which leaves the plain loop to test them against.
"""

from typing import Any

import numpy as np

from rosenblatt.core.fetch import fetch_lanes, fetch_row, row_ahead
from rosenblatt.core.jit import compiled_as, compiled_for, unsigned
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

Screen = Any


def next_in_doubt(
    screen: Screen, X: Rows, y: Vector, w: Vector, b: Number, margin: Number, rows: Vector, at: int
) -> int:
    """The first position from ``at`` where ``y·score > margin`` is unproved, or ``len(rows)``."""
    return at


def note_update(screen: Screen, X: Rows, i: int, w: Vector) -> None:
    """Tell the screen that a multiple of row ``i`` has been added to ``w``."""


def _least_dot(X: Rows, i: int, y: int, w: Vector, later: int) -> float:
    # With d terms, unit roundoff u = eps/2 and A = Σ|w·x|, a sum in any order is within
    # d·u·A / (1 − d·u) of the true one, and underflow adds less than `tiny` a term. While
    # d·eps < 1/16, `slack` therefore covers the gap between this sum and `dot`'s, with room for
    # the error in A itself, the rounding of `dot` to float32, and the subtraction below.
    columns, limits = len(w), np.finfo(w.dtype)
    if columns < LANES or (columns + 2) * limits.eps >= 1 / 16:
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
    size = np.float64(total(sizes))
    slack = (columns + 2) * (2.0 * limits.eps * size + limits.tiny)
    # Below 1e30 the plain score cannot overflow, whatever the finite intercept. NaN fails too.
    return y * np.float64(total(sums)) - slack if size < 1e30 else np.nan


def _no_estimate(X: Rows, i: int, y: int, w: Vector, later: int) -> float:
    fetch_row(X, later)  # a sparse row waits on the weights, not on the sum
    return np.nan


@compiled_as(_least_dot, sparse=_no_estimate)
def least_dot(X: Rows, i: int, y: int, w: Vector, later: int) -> float:
    """A number that ``y·dot(X, i, w)`` is not below, even rounded to float32; or NaN.

    Meanwhile it starts loading row ``later``.
    """
    return np.nan


@compiled_for(None, next_in_doubt)
def _next_in_doubt(
    screen: None, X: Rows, y: Vector, w: Vector, b: float, margin: float, rows: Vector, at: int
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


compiled_for(None, note_update)(lambda screen, X, i, w: None)
