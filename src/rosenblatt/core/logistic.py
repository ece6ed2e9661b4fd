"""The delta rule with a logistic activation, whose outputs ``p`` are probabilities.

With targets ``t`` of 0 and 1, every row moves the weights by its error::

    w ← w + step·(t − p)·x        b ← b + step·(t − p)

Two classes have one weight vector, and ``p`` is the sigmoid of its score. More classes have one
each, stored as in ``joint``, and ``p`` is the softmax of their scores. The loss is ``−log p`` of
the true class.
"""

import math
from typing import NamedTuple

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.joint import score_classes
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Rows, Vector, entries, entry, overflowed, score_of


class LogisticRule(NamedTuple):
    """The update's constants, and scratch space with an entry a class."""

    step: float
    intercept_rate: float  # 1, or 0 for no intercept
    row_weights: Vector  # the sample weights; empty where all are 1
    #: A smaller error does not move its class. That spares most of many classes in most rows.
    least_errors: Vector
    scores: Vector  # scratch: a row's scores
    moved: Vector  # scratch: the classes whose weights the row moves


@compiled
def sigmoid_pass(
    X: Rows, y: Vector, weights: Weights, rule: LogisticRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn, for two classes. The labels are ±1, so ``t − p = y·|t − p|``."""
    w, b, lag = weights
    visits, loss, _ = state
    least_error = min(rule.least_errors[0], rule.least_errors[1])
    mistakes = 0
    updates = 0
    for position in range(len(rows)):
        i = unsigned(rows[position])
        lead = y[i] * score_of(X, i, w, b[0])
        if overflowed(lead):
            return position, mistakes, updates, loss, True
        if lead <= 0:
            mistakes += 1

        # The odds of the less likely class are at most 1, so they cannot overflow.
        odds = math.exp(-abs(lead))
        wrong_share = odds if lead > 0 else 1.0
        error = wrong_share / (1 + odds)
        loss += math.log1p(odds) + max(-lead, 0.0)
        step = y[i] * error * _row_step(rule, i)
        if error < least_error or step == 0:
            continue

        lag_step = (visits + position) * step
        for k in entries(X, i):
            j, x = entry(X, i, k)
            w[j] += step * x
            lag[j] += lag_step * x
        b[0] += step * rule.intercept_rate
        b[1] += lag_step * rule.intercept_rate
        updates += 1
    return len(rows), mistakes, updates, loss, False


@compiled
def softmax_pass(
    X: Rows, y: Vector, weights: Weights, rule: LogisticRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn, for more than two classes. ``y`` holds each row's class."""
    visits, loss, _ = state
    scores = rule.scores
    mistakes = 0
    updates = 0
    for position in range(len(rows)):
        i = unsigned(rows[position])
        true = y[i]
        score_classes(X, i, weights.w, weights.b[0], scores)
        best = 0
        for c in range(len(scores)):
            if overflowed(scores[c]):
                return position, mistakes, updates, loss, True
            if scores[c] > scores[best]:
                best = c
        if best != true:
            mistakes += 1

        # Taking off the highest score changes no probability, and keeps exp from overflowing.
        highest = scores[best]
        loss += highest - scores[true]
        total = 0.0
        for c in range(len(scores)):
            scores[c] = math.exp(scores[c] - highest)
            total += scores[c]
        loss += math.log(total)

        if _update_classes(X, i, true, total, weights, rule, visits + position):
            updates += 1
    return len(rows), mistakes, updates, loss, False


@helper
def _update_classes(
    X: Rows, i: int, true: int, total: float, weights: Weights, rule: LogisticRule, visits: int
) -> bool:
    """Move each class by its error, where ``p = rule.scores / total``. Returns whether any did."""
    w, b, lag = weights
    step = _row_step(rule, i)
    if step == 0:
        return False

    # The steps of the classes that move overwrite the scores that have been read.
    steps = rule.scores
    n_moved = 0
    for c in range(len(rule.scores)):
        target = 1.0 if c == true else 0.0
        error = target - rule.scores[c] / total
        if abs(error) >= rule.least_errors[c]:
            steps[n_moved] = step * error
            rule.moved[n_moved] = c
            n_moved += 1
            b[0, c] += step * error * rule.intercept_rate
            b[1, c] += visits * step * error * rule.intercept_rate
    if n_moved == 0:
        return False

    # The features are the outer loop, since one feature's weights lie together in memory.
    for k in entries(X, i):
        j, x = entry(X, i, k)
        for n in range(unsigned(n_moved)):
            moved = unsigned(rule.moved[n])
            w[j, moved] += steps[n] * x
            lag[j, moved] += visits * steps[n] * x
    return True


@helper
def _row_step(rule: LogisticRule, i: int) -> float:
    """Return the step times the sample weight of row ``i``."""
    if len(rule.row_weights):
        return rule.step * rule.row_weights[i]
    return rule.step
