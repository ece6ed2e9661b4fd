"""The primal form (Li Hang, algorithm 2.1).

A row ``(x, y)`` with ``y = ±1`` is a mistake when ``y·(w·x + b) ≤ margin``. Then::

    w ← w + η·y·x        b ← b + η·y
"""

from typing import NamedTuple

from rosenblatt.core.fast.vector_sum import next_in_doubt
from rosenblatt.core.jit import compiled, helper, round_like, unsigned
from rosenblatt.core.rows import Number, Rows, Vector, add, is_zero, overflowed, score_of


class UpdateRule(NamedTuple):
    """The constants of the update."""

    eta: Number
    margin: Number
    intercept_rate: Number  # b moves by this share of the step: 1, or 0 for no intercept
    row_weights: Vector  # scale each row's step; empty where all are 1


class Weights(NamedTuple):
    """The weights, changed in place.

    Their mean after each of T visits is ``w − lag/T``, where ``lag`` sums every update times the
    number of visits before it. So averaging costs nothing on rows that are right.
    """

    w: Vector
    b: Vector  # the intercept, then its lag
    lag: Vector  # empty where no average is wanted


#: Where a run stands before a call: the visits made, the loss summed so far in this epoch, and
#: the number of updates after which to return early (-1 for never).
LoopState = tuple[int, Number, int]

#: What a call did: rows visited, mistakes, updates, the epoch's loss so far, and an overflow.
PassResult = tuple[int, int, int, Number, bool]


@helper
def step_for(X: Rows, i: int, y: Number, rule: UpdateRule) -> Number:
    """``η·y``, times the row's weight. It is 0 where the update would change nothing."""
    step = rule.eta * y
    if len(rule.row_weights):
        step *= rule.row_weights[i]
    return 0 if rule.intercept_rate == 0 and is_zero(X, i) else step


@compiled
def primal_pass(
    X: Rows, y: Vector, line: Weights, rule: UpdateRule, rows: Vector, place: LoopState
) -> PassResult:
    """Visit ``rows`` in turn, passing over those that a quick sum proves to be right."""
    w, b, lag = line
    visits, loss, most_updates = place
    mistakes = updates = 0
    position = -1
    while True:
        position = next_in_doubt(X, y, w, b[0], rule.margin, rows, position + 1)
        if position == len(rows):
            return position, mistakes, updates, loss, False
        i = unsigned(rows[position])
        score = score_of(X, i, w, b[0])
        if overflowed(score):
            return position, mistakes, updates, loss, True
        if y[i] * score > rule.margin:
            continue

        mistakes += 1
        loss -= y[i] * score
        step = step_for(X, i, y[i], rule)
        if step == 0:
            continue
        add(X, i, round_like(w, step), w)
        b[0] += step * rule.intercept_rate
        if len(lag):
            add(X, i, (visits + position) * step, lag)
            b[1] += (visits + position) * step * rule.intercept_rate
        updates += 1
        if updates == most_updates:
            return position + 1, mistakes, updates, loss, False
