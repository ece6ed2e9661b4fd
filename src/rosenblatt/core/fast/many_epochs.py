"""Many epochs in one call, for data so small that returning to Python costs more than an epoch."""

from typing import NamedTuple

from rosenblatt.core.jit import compiled
from rosenblatt.core.penalised import OBJECTIVE, Penalty, penalised_pass
from rosenblatt.core.primal import UpdateRule, Weights, primal_pass
from rosenblatt.core.rows import Rows, Vector
from rosenblatt.core.shuffle import permute_again


class Epochs(NamedTuple):
    """The order of the rows, and a place for the tallies of each epoch wanted."""

    order: Vector
    permutation: Vector  # applied to the order before each epoch; empty for none
    mistakes: Vector
    loss: Vector
    objective: Vector  # the loss plus the penalties


@compiled
def repeat_pass(
    X: Rows, y: Vector, line: Weights, rule: UpdateRule, epochs: Epochs, penalty: Penalty | None
) -> tuple[int, int, bool]:
    """Returns the epochs begun, the updates made, and whether a score overflowed."""
    order, place, updates = epochs.order, (0, 0.0, -1), 0
    for epoch in range(len(epochs.mistakes)):
        if len(epochs.permutation):
            permute_again(order, epochs.permutation)
        if penalty is None:
            tally = primal_pass(X, y, line, rule, order, place)
            epochs.objective[epoch] = tally[3]
        else:
            tally = penalised_pass(X, y, line, rule, penalty, order, place)
            epochs.objective[epoch], penalty.totals[OBJECTIVE] = penalty.totals[OBJECTIVE], 0.0
        _, epochs.mistakes[epoch], moves, epochs.loss[epoch], overflowed = tally
        updates += moves
        if overflowed or (penalty is None and epochs.mistakes[epoch] == 0):
            return epoch + 1, updates, overflowed
    return len(epochs.mistakes), updates, False
