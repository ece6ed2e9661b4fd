"""A quick proof that a dense row is no mistake, which spares the plain loop its score.

It sums ``w·x`` in vector lanes, and never changes a decision: a row in any doubt goes to the plain
loop.
"""

from typing import Any

import numpy as np

from rosenblatt.core.fast.prefetch import fetch_lanes, row_ahead, touch_rows
from rosenblatt.core.jit import LANES, helper, lanes, unsigned
from rosenblatt.core.learner import Weights
from rosenblatt.core.primal import UpdateRule
from rosenblatt.core.rows import Vector


@helper
def vector_sum(X: Vector, y: Vector, weights: Weights, rule: Any, rows: Vector, at: int) -> int:
    """A lookahead that skips each row for which it proves ``y·score > margin``."""
    w, b = weights.w, weights.b[0]
    margin = rule.margin + (b - b)  # NaN if b has overflowed: nothing is proved
    while at < len(rows):
        i, later = rows[unsigned(at)], row_ahead(X, rows, at)
        touch_rows(X, y, rows, at)
        sign = y[unsigned(i)]
        # Adding y·b keeps the order of two numbers, because rounding is monotonic.
        if not _min_dot(X, i, sign, w, later) + sign * b > margin:
            break
        at += 1
    return at


@helper
def _min_dot(X: Vector, i: int, y: float, w: Vector, later: int) -> float:
    """A number that ``y·dot(X, i, w)`` is not below, even rounded to float32; or NaN.

    Rows must have ``LANES`` entries or more. Meanwhile it starts loading row ``later``.
    """
    n_features = len(w)
    row, last, coming = i * n_features, n_features - LANES, later * n_features
    # The last lanes overlap those before them, since reading past the row would miss the cache.
    sums = lanes.without_first(products(X, row, w, last, LANES), -n_features & (LANES - 1))
    sizes = lanes.magnitude(sums)
    for j in range(0, last, LANES):
        fetch_lanes(X, coming + j)
        terms = products(X, row, w, j, LANES)
        sums, sizes = sums + terms, sizes + lanes.magnitude(terms)
    fetch_lanes(X, coming + last)
    lanes.prefetch(X, coming + n_features - 1)
    return y * np.float64(lanes.total(sums)) - slack(np.float64(lanes.total(sizes)), len(w), w)


@helper
def products(X: Vector, row: int, w: Vector, j: int, count: int) -> Any:
    """Up to ``count`` terms of ``w·x`` from column ``j``, for the row at that offset."""
    return lanes.load(w, j, count) * lanes.convert(lanes.load(X, row + j, count), w.dtype)


@helper
def slack(size: float, count: int, w: Vector) -> float:
    """More than ``w·x`` in any order can differ by from the plain sum; or NaN.

    ``size`` is ``A = Σ|w·x|``. With ``d = count`` terms and unit roundoff ``u = eps/2``, a sum in
    any order is within ``d·u·A / (1 − d·u)`` of the true one, and underflow adds less than ``tiny``
    a term. While ``d·eps < 1/16`` this covers both sums, with room for the error in A itself, the
    plain sum's rounding to float32, and the rounding of adding this. Below 10³⁰ no score overflows,
    whatever the finite intercept.
    """
    terms, limits = count + 2, np.finfo(w.dtype)
    if not (size < 1e30 and terms * limits.eps < 1 / 16):
        return np.nan
    return terms * (2.0 * limits.eps * size + limits.tiny)


def as_primal(rule: Any) -> tuple[UpdateRule, float]:
    """The primal form's rule, and the ``y`` that is right at a score of 0.

    That is 0 for the primal form, where neither is. Otherwise each mistake's loss is ½.
    """
    if isinstance(rule, UpdateRule):
        return rule, 0.0
    return UpdateRule(rule.eta, 0.0, 1.0, np.empty(0)), 2.0 * rule.f - 1


@helper
def vector_sign(X: Any, y: Any, weights: Any, rule: Any, rows: Any, at: int) -> int:
    """``vector_sum`` with a margin of 0."""
    return vector_sum(X, y, weights, UpdateRule(rule.eta, 0.0, 1.0, y[:0]), rows, at)
