"""The joint multiclass perceptron, with one weight vector a class.

Where the true class does not lead its best rival by more than the margin::

    w[true] ← w[true] + x        w[rival] ← w[rival] − x

Weights are stored one row a feature. All the classes' scores then advance together in vector
instructions, while each is still summed from left to right.
"""

from typing import NamedTuple

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Rows, Vector, entries, entry, is_zero, overflowed

_FEW_CLASSES = 8


class JointRule(NamedTuple):
    margin: float
    intercept_rate: float
    row_weights: Vector  # empty where all are 1
    scores: Vector  # scratch, with an entry a class


@helper
def score_classes(X: Rows, i: int, w: Vector, b: Vector, scores: Vector) -> None:
    if len(scores) <= _FEW_CLASSES:
        _score_few(X, i, w, scores)
    else:
        _score_many(X, i, w, scores)
    for c in range(unsigned(len(scores))):
        scores[c] += b[c]


@helper
def _score_few(X: Rows, i: int, w: Vector, scores: Vector) -> None:
    """Four classes at a time, whose sums stay in registers. The last may be taken again."""
    last = len(scores) - 1
    for first in range(0, len(scores), 4):
        c0, c1 = unsigned(first), unsigned(min(first + 1, last))
        c2, c3 = unsigned(min(first + 2, last)), unsigned(min(first + 3, last))
        s0 = s1 = s2 = s3 = 0.0
        for k in entries(X, i):
            j, x = entry(X, i, k)
            s0, s1 = s0 + w[j, c0] * x, s1 + w[j, c1] * x
            s2, s3 = s2 + w[j, c2] * x, s3 + w[j, c3] * x
        scores[c0], scores[c1], scores[c2], scores[c3] = s0, s1, s2, s3


@helper
def _score_many(X: Rows, i: int, w: Vector, scores: Vector) -> None:
    classes = unsigned(len(scores))
    for c in range(classes):
        scores[c] = 0.0
    for k in entries(X, i):
        j, x = entry(X, i, k)
        if x != 0:
            for c in range(classes):
                scores[c] += w[j, c] * x


@helper
def _move(X: Rows, i: int, step: float, w: Vector, true: int, rival: int) -> None:
    for k in entries(X, i):
        j, x = entry(X, i, k)
        w[j, true] += step * x
        w[j, rival] -= step * x


@compiled
def joint_pass(
    X: Rows, labels: Vector, weights: Weights, rule: JointRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn. The last axis of each array of ``weights`` is the class."""
    (w, b, lag), scores = weights, rule.scores
    mistakes = updates = 0
    visits, loss, _ = state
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
        step = rule.row_weights[i] if len(rule.row_weights) else 1.0
        if step == 0 or (rule.intercept_rate == 0 and is_zero(X, i)):
            continue
        late_step = (visits + position) * step
        _move(X, i, step, w, unsigned(true), unsigned(rival))
        _move(X, i, late_step, lag, unsigned(true), unsigned(rival))
        for part, change in ((0, step), (1, late_step)):
            b[part, true] += change * rule.intercept_rate
            b[part, rival] -= change * rule.intercept_rate
        updates += 1
    return len(rows), mistakes, updates, loss, False
