"""The perceptron in its dual form (Li Hang, algorithm 2.2).

Row ``i`` is a mistake when ``y_i·(Σ_j α_j·y_j·K(x_j, x_i) + b) ≤ 0``. Then::

    α_i ← α_i + η        b ← b + η·y_i

The sum is stored for every row, and an update moves all the sums by one row of the Gram matrix.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Number, Vector, add, overflowed


class GramRows(NamedTuple):
    """The rows of the Gram matrix that are cached."""

    values: np.ndarray  # values[slot] is one row of the Gram matrix
    slot_of: Vector  # each training row's slot, or -1 if it is not cached


class DualRule(NamedTuple):
    """The learning rate, and the stored sums."""

    eta: Number
    sums: Vector  # Σ_j α_j·y_j·K(x_j, x_i) for each row i


@compiled
def dual_pass(
    gram: GramRows, y: Vector, weights: Weights, rule: DualRule, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn, and update ``α`` where ``y·(sum + b) ≤ 0``.

    It returns before a mistake whose Gram row is not cached, so that the caller can compute it.
    """
    alpha, b, lag = weights
    eta, sums = rule
    visits, loss, max_updates = state
    updates = 0  # every mistake is an update
    for position in range(len(rows)):
        i = unsigned(rows[position])
        score = sums[i] + b[0]
        if overflowed(score):
            return position, updates, updates, loss, True
        if y[i] * score > 0:
            continue
        slot = gram.slot_of[i]
        if slot < 0:
            return position, updates, updates, loss, False

        alpha[i] += eta
        b[0] += eta * y[i]
        add(gram.values, unsigned(slot), eta * y[i], sums)
        if len(lag):
            lag_step = (visits + position) * eta
            lag[i] += lag_step
            b[1] += lag_step * y[i]
        loss -= y[i] * score
        updates += 1
        if updates == max_updates:
            return position + 1, updates, updates, loss, False
    return len(rows), updates, updates, loss, False
