"""The delta rule with the identity as its activation, which learns a quantity (Widrow and Hoff).

Every row moves the weights by its error::

    w ← w + step·(y − score)·x        b ← b + step·(y − score)

The loss is ``½ (y − score)²``.
"""

from typing import NamedTuple

from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Rows, Vector, entries, entry, overflowed


class IdentityRule(NamedTuple):
    """The update's constants."""

    step: float
    intercept_rate: float  # 1, or 0 for no intercept
    row_weights: Vector  # the sample weights; empty where all are 1


@compiled
def identity_pass(
    X: Rows, y: Vector, weights: Weights, rule: IdentityRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn. Every error other than 0 is both a mistake and an update."""
    w, b, lag = weights
    visits, loss, _ = state
    updates = 0
    for position in range(len(rows)):
        i = unsigned(rows[position])
        product = 0.0
        squared_norm = rule.intercept_rate
        for k in entries(X, i):
            j, x = entry(X, i, k)
            product += w[j] * x
            squared_norm += x * x
        error = y[i] - (product + b[0])
        if overflowed(error * error):
            return position, updates, updates, loss, True
        if error == 0:
            continue

        step = rule.step
        if len(rule.row_weights):
            step *= rule.row_weights[i]
        # A step of 1/‖x‖² makes this row's score right. A longer one would overshoot, and diverge.
        if step * squared_norm > 1:
            step = 1 / squared_norm
        move = step * error
        lag_move = (visits + position) * move
        for k in entries(X, i):
            j, x = entry(X, i, k)
            w[j] += move * x
            lag[j] += lag_move * x
        b[0] += move * rule.intercept_rate
        b[1] += lag_move * rule.intercept_rate
        loss += error * error / 2
        updates += 1
    return len(rows), updates, updates, loss, False
