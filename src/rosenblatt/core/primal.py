"""The perceptron in its primal form (Li Hang, algorithm 2.1).

A row ``(x, y)`` with ``y = ±1`` is a mistake when ``y·(w·x + b) ≤ margin``. Then::

    w ← w + η·y·x        b ← b + η·y
"""

from typing import NamedTuple

from rosenblatt.core.jit import compiled, helper, round_like, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Number, Rows, Vector, add, is_zero, overflowed, score_of


class UpdateRule(NamedTuple):
    """The update's constants. The book has a margin of 0, an intercept and no sample weights."""

    eta: Number  # the learning rate η
    margin: Number
    intercept_rate: Number  # b moves by this share of the step: 1, or 0 for no intercept
    row_weights: Vector  # the sample weights, which scale each row's step; empty where all are 1


@compiled
def primal_pass(
    X: Rows, y: Vector, weights: Weights, rule: UpdateRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn, and update the weights where ``y·(w·x + b) ≤ margin``.

    The loss is ``−Σ y·(w·x + b)`` over the mistakes. The result is the rows visited, the mistakes,
    the updates, the loss, and whether a score overflowed.
    """
    visits, loss, max_updates = state
    mistakes = 0
    updates = 0
    for position in range(len(rows)):
        i = unsigned(rows[position])
        score = score_of(X, i, weights.w, weights.b[0])
        if overflowed(score):
            return position, mistakes, updates, loss, True
        if y[i] * score > rule.margin:
            continue

        mistakes += 1
        loss -= y[i] * score
        if update(X, i, y[i], weights, rule, visits + position):
            updates += 1
        if updates == max_updates:
            return position + 1, mistakes, updates, loss, False
    return len(rows), mistakes, updates, loss, False


@helper
def update(X: Rows, i: int, y: Number, weights: Weights, rule: UpdateRule, visits: int) -> bool:
    """Learn from a mistake on row ``i``: ``w ← w + η·y·x`` and ``b ← b + η·y``.

    ``visits`` counts the visits before this one. Returns False if the update would move nothing.
    """
    w, b, lag = weights
    step = rule.eta * y
    if len(rule.row_weights):
        step *= rule.row_weights[i]
    if step == 0 or (rule.intercept_rate == 0 and is_zero(X, i)):
        return False

    add(X, i, round_like(w, step), w)
    b[0] += step * rule.intercept_rate
    if len(lag):
        # This is for averaging: the mean weights are w − lag/visits, and b[1] is the lag of b.
        lag_step = visits * step
        add(X, i, lag_step, lag)
        b[1] += lag_step * rule.intercept_rate
    return True
