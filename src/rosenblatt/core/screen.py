"""Screens: quick proofs that a row is no mistake, which spare the primal loop its exact score.

A screen never changes a decision, since a row in any doubt goes to the plain loop. There are three:
a vectorised sum (here, for ``screen=None``), ``sketch.Sketch`` and ``margins.KeptMargins``.
Interpreted, a screen passes over nothing, which leaves the plain loop to test them against.
"""

from typing import Any

import numpy as np

from rosenblatt.core.jit import compiled_as, compiled_for, reassociated, unsigned
from rosenblatt.core.rows import Number, Rows, Vector
from rosenblatt.core.shortcuts import fetch_ahead, fetch_entry

Screen = Any

_FEWEST_COLUMNS = 32  # a shorter row is summed as quickly from left to right
_LABELS_AHEAD = 32


def next_in_doubt(
    screen: Screen, X: Rows, y: Vector, w: Vector, b: Number, margin: Number, rows: Vector, at: int
) -> int:
    """The first position from ``at`` where ``y·score > margin`` is unproved, or ``len(rows)``."""
    return at


def note_update(screen: Screen, i: int, step: Number, w: Vector) -> None:
    """Tell the screen that ``step`` times row ``i`` has been added to ``w``."""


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
    if len(w) < _FEWEST_COLUMNS:
        return False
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


@compiled_for(None, next_in_doubt)
def _next_in_doubt(
    screen: None, X: Rows, y: Vector, w: Vector, b: float, margin: float, rows: Vector, at: int
) -> int:
    while at < len(rows):
        fetch_ahead(X, rows, at)
        fetch_entry(y, rows, at + _LABELS_AHEAD)
        i = unsigned(rows[unsigned(at)])
        if not surely_beyond(X, i, y[i], w, b, margin):
            break
        at += 1
    return at


compiled_for(None, note_update)(lambda screen, i, step, w: None)
