"""The joint multiclass perceptron, with one weight vector a class.

A row is a mistake when its true class does not lead the best rival by more than the margin. Then::

    w[true] ← w[true] + x        w[rival] ← w[rival] − x

The weights are stored as ``w[feature, class]``. The scores of all the classes can then advance
together in vector instructions, while each is still summed from left to right.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Rows, Vector, entries, entry, is_zero, overflowed

#: Up to this many classes, their sums are kept in registers rather than in an array.
_FEW_CLASSES = 8


class JointRule(NamedTuple):
    """The update's constants, and scratch space."""

    margin: float
    intercept_rate: float  # 1, or 0 for no intercept
    row_weights: Vector  # the sample weights; empty where all are 1
    scores: Vector  # scratch: a row's score for each class


@compiled
def joint_pass(
    X: Rows, labels: Vector, weights: Weights, rule: JointRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn, and update where ``score[true] − score[rival] ≤ margin``.

    The loss is ``Σ (score[rival] − score[true])`` over the mistakes.
    """
    w, b, lag = weights
    visits, loss, _ = state
    scores = rule.scores
    mistakes = 0
    updates = 0
    for position in range(len(rows)):
        i = unsigned(rows[position])
        score_classes(X, i, w, b[0], scores)
        true = labels[i]
        rival = 1 if true == 0 else 0
        for c in range(len(scores)):
            if overflowed(scores[c]):
                return position, mistakes, updates, loss, True
            if c != true and scores[c] > scores[rival]:
                rival = c
        lead = scores[true] - scores[rival]
        if lead > rule.margin:
            continue

        mistakes += 1
        loss -= lead
        step = rule.row_weights[i] if len(rule.row_weights) else np.float64(1)
        if step == 0 or (rule.intercept_rate == 0 and is_zero(X, i)):
            continue

        lag_step = (visits + position) * step
        _add_and_subtract(X, i, step, w, unsigned(true), unsigned(rival))
        _add_and_subtract(X, i, lag_step, lag, unsigned(true), unsigned(rival))
        b[0, true] += step * rule.intercept_rate
        b[0, rival] -= step * rule.intercept_rate
        b[1, true] += lag_step * rule.intercept_rate
        b[1, rival] -= lag_step * rule.intercept_rate
        updates += 1
    return len(rows), mistakes, updates, loss, False


@helper
def _add_and_subtract(X: Rows, i: int, step: float, w: np.ndarray, true: int, rival: int) -> None:
    """Add ``step·x`` to the true class's weights, and subtract it from the rival's."""
    for k in entries(X, i):
        j, x = entry(X, i, k)
        w[j, true] += step * x
        w[j, rival] -= step * x


@helper
def score_classes(X: Rows, i: int, w: np.ndarray, b: Vector, scores: Vector) -> None:
    """Write each class's ``w·x + b`` for row ``i`` into ``scores``."""
    if len(scores) <= _FEW_CLASSES:
        _dot_few_classes(X, i, w, scores)
    else:
        _dot_many_classes(X, i, w, scores)
    for c in range(unsigned(len(scores))):
        scores[c] += b[c]


@helper
def _dot_few_classes(X: Rows, i: int, w: np.ndarray, dots: Vector) -> None:
    """Sum four classes at a time, in registers. A group of fewer repeats the last class."""
    last = len(dots) - 1
    for first in range(0, len(dots), 4):
        c0 = unsigned(first)
        c1 = unsigned(min(first + 1, last))
        c2 = unsigned(min(first + 2, last))
        c3 = unsigned(min(first + 3, last))
        sum0 = sum1 = sum2 = sum3 = 0.0
        for k in entries(X, i):
            j, x = entry(X, i, k)
            sum0 += w[j, c0] * x
            sum1 += w[j, c1] * x
            sum2 += w[j, c2] * x
            sum3 += w[j, c3] * x
        dots[c0] = sum0
        dots[c1] = sum1
        dots[c2] = sum2
        dots[c3] = sum3


@helper
def _dot_many_classes(X: Rows, i: int, w: np.ndarray, dots: Vector) -> None:
    """Sum all the classes at once, in an inner loop that the compiler vectorises."""
    n_classes = unsigned(len(dots))
    for c in range(n_classes):
        dots[c] = 0.0
    for k in entries(X, i):
        j, x = entry(X, i, k)
        if x != 0:
            for c in range(n_classes):
                dots[c] += w[j, c] * x
