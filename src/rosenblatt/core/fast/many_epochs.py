"""Many epochs in one call, for data so small that returning to Python costs more than an epoch."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from rosenblatt.core.dual import DualRule, dual_pass
from rosenblatt.core.jit import compiled, helper
from rosenblatt.core.learner import PassResult, Weights
from rosenblatt.core.penalised import OBJECTIVE, Penalty, penalised_pass
from rosenblatt.core.rows import Rows, Vector
from rosenblatt.core.shuffle import RowOrder, reorder


class Epochs(NamedTuple):
    """Where a run stands, and room for the results of each epoch wanted."""

    order: RowOrder
    visits: int
    mistakes: Vector
    loss: Vector
    states: Vector  # for the stop rule, a row for each epoch but the last; maybe of no entries


#: The epochs begun, the rows visited in the last of them, and the updates. That epoch is cut short
#: where a plain loop would return early, as at an overflow.
EpochsResult = tuple[int, int, int]


@functools.cache
def repeated(plain: Callable[..., PassResult], one_pass: Callable[..., PassResult]) -> Any:
    """A loop over epochs of ``one_pass``, which is ``plain`` or does the same."""
    record: Any = {dual_pass: _record_scores, penalised_pass: _take_objective}.get(plain, _record)
    stops_when_clean = plain is not penalised_pass

    def loop(X: Rows, y: Vector, weights: Weights, rule: Any, epochs: Epochs) -> EpochsResult:
        rows, updates = epochs.order.rows, 0
        for epoch in range(len(epochs.mistakes)):
            if epoch and epochs.states.size:
                record(weights, rule, epochs.states[epoch - 1])
            reorder(epochs.order)
            state = (epochs.visits + epoch * len(rows), 0.0, -1)
            visited, mistakes, moved, loss, _ = one_pass(X, y, weights, rule, rows, state)
            epochs.mistakes[epoch], epochs.loss[epoch], updates = mistakes, loss, updates + moved
            if visited < len(rows) or (stops_when_clean and mistakes == 0):
                break
        return epoch + 1, visited, updates

    return compiled(loop, f"repeated_{one_pass.__name__}")


def idle_epochs(epochs: Epochs) -> EpochsResult:
    """After an epoch with no mistake nothing moves again, but scikit-learn goes on counting."""
    return len(epochs.mistakes), len(epochs.order.rows), 0


@helper
def record_plane(w: Vector, b: float, state: Vector) -> None:
    for j in range(len(state)):
        state[j] = w[j] if j + 1 < len(state) else b


@helper
def _record(weights: Weights, rule: Any, state: Vector) -> None:
    record_plane(weights.w.flat, weights.b.flat[0], state)


@helper
def _record_scores(weights: Weights, rule: DualRule, state: Vector) -> None:
    for i in range(len(state)):
        state[i] = rule.sums[i] + weights.b[0]


@helper
def _take_objective(weights: Weights, penalty: Penalty, state: Vector) -> None:
    state[0], penalty.totals[OBJECTIVE] = penalty.totals[OBJECTIVE], 0.0
