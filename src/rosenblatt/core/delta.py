"""The delta rule, with targets ``t`` of 0 and 1 and an activation ``f``.

Each row moves the weights by its error::

    w ← w + η·(t − f(w·x + b))·x        b ← b + η·(t − f(w·x + b))
"""

from collections.abc import Callable
from typing import NamedTuple

from rosenblatt.core.jit import compiled, compiled_as, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Number, Rows, Vector, add, overflowed, score_of

#: Any function of the score. A step function is given as its value at a score of 0: 0 or 1.
Activation = Callable[[Number], Number] | int


class DeltaRule(NamedTuple):
    """The learning rate and the activation."""

    eta: Number
    f: Activation


@compiled
def delta_pass(
    X: Rows, y: Vector, weights: Weights, rule: DeltaRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn, and move the weights by each error ``t − f(w·x + b)``.

    Every error other than 0 is both a mistake and an update. The loss is ``½ Σ error²``.
    """
    w, b, _ = weights
    _, loss, max_updates = state
    updates = 0
    for position in range(len(rows)):
        i = unsigned(rows[position])
        score = score_of(X, i, w, b[0])
        if overflowed(score):
            return position, updates, updates, loss, True
        t = (y[i] + 1) / 2  # the labels are ±1
        error = t - activate(rule.f, score)
        if error == 0:
            continue

        add(X, i, rule.eta * error, w)
        b[0] += rule.eta * error
        loss += error * error / 2
        updates += 1
        if updates == max_updates:
            return position + 1, updates, updates, loss, False
    return len(rows), updates, updates, loss, False


def _step_function(at_zero: int, score: Number) -> int:
    return at_zero if score == 0 else int(score > 0)


@compiled_as(_step_function)
def activate(f: Activation, score: Number) -> Number:
    """Return ``f(score)``. Only a step function can be compiled."""
    if callable(f):
        return f(score)
    return _step_function(f, score)
