"""The delta rule through a logistic activation, whose outputs ``p`` are probabilities.

With targets ``t`` of 0 and 1, every row moves the weights by its error::

    w ← w + step·(t − p)·x        b ← b + step·(t − p)

Two classes have one vector, and ``p`` is the sigmoid of its score. More have one each, stored as in
``joint``, and ``p`` is the softmax of their scores. The loss is ``−log p`` of the true class.
"""

import math
from typing import NamedTuple

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.joint import score_classes
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Rows, Vector, entries, entry, overflowed, score_of

#: A smaller error moves nothing. Of many classes, most have one in most rows.
LEAST_ERROR = 1e-3


class LogisticRule(NamedTuple):
    step: float
    intercept_rate: float
    row_weights: Vector  # empty where all are 1
    scores: Vector  # scratch, with an entry a class
    moved: Vector  # scratch likewise, of whole numbers


@compiled
def sigmoid_pass(
    X: Rows, y: Vector, weights: Weights, rule: LogisticRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn. The labels are ±1."""
    w, b, lag = weights
    mistakes = updates = 0
    visits, loss, _ = state
    for position in range(len(rows)):
        i = unsigned(rows[position])
        lead = y[i] * score_of(X, i, w, b[0])
        if overflowed(lead):
            return position, mistakes, updates, loss, True
        odds = math.exp(-abs(lead))
        error = (odds if lead > 0 else 1.0) / (1 + odds)
        mistakes += lead <= 0
        loss += math.log1p(odds) + max(-lead, 0.0)
        step = y[i] * error * _row_step(rule, i)
        if error < LEAST_ERROR or step == 0:
            continue
        late_step = (visits + position) * step
        for k in entries(X, i):
            j, x = entry(X, i, k)
            w[j] += step * x
            lag[j] += late_step * x
        b[0] += step * rule.intercept_rate
        b[1] += late_step * rule.intercept_rate
        updates += 1
    return len(rows), mistakes, updates, loss, False


@compiled
def softmax_pass(
    X: Rows, y: Vector, weights: Weights, rule: LogisticRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn. ``y`` has their classes, along the last axis of ``weights``."""
    (w, b, lag), scores, moved = weights, rule.scores, rule.moved
    mistakes = updates = 0
    visits, loss, _ = state
    for position in range(len(rows)):
        i = unsigned(rows[position])
        score_classes(X, i, w, b[0], scores)
        true, best = y[i], 0
        for c in range(len(scores)):
            if overflowed(scores[c]):
                return position, mistakes, updates, loss, True
            if scores[c] > scores[best]:
                best = c
        mistakes += best != true
        highest, total = scores[best], 0.0
        loss += highest - scores[true]
        for c in range(len(scores)):
            scores[c] = math.exp(scores[c] - highest)
            total += scores[c]
        loss += math.log(total)

        count, step, time = 0, _row_step(rule, i), visits + position
        for c in range(len(scores) if step else 0):
            error = (c == true) - scores[c] / total
            if abs(error) >= LEAST_ERROR:
                scores[count], moved[count] = step * error, c
                b[0, c] += step * error * rule.intercept_rate
                b[1, c] += time * step * error * rule.intercept_rate
                count += 1
        if count:
            _move(X, i, scores[:count], moved, time, w, lag)
            updates += 1
    return len(rows), mistakes, updates, loss, False


@helper
def _row_step(rule: LogisticRule, i: int) -> float:
    return rule.step * rule.row_weights[i] if len(rule.row_weights) else rule.step


@helper
def _move(
    X: Rows, i: int, steps: Vector, classes: Vector, time: int, w: Vector, lag: Vector
) -> None:
    for k in entries(X, i):  # outermost, since a feature's weights lie together in memory
        j, x = entry(X, i, k)
        for n in range(unsigned(len(steps))):
            c = unsigned(classes[n])
            w[j, c] += steps[n] * x
            lag[j, c] += time * steps[n] * x
