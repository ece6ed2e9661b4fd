"""Many epochs in one call, for data so small that returning to Python costs more than an epoch.

``repeated`` runs many epochs of one learner. ``all_classes`` runs one epoch of each of many.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.dual import DualRule, dual_pass
from rosenblatt.core.jit import compiled, helper, interpreted
from rosenblatt.core.learner import (
    NO_UPDATE_LIMIT,
    PassResult,
    RowOrder,
    SharedRows,
    Weights,
    reorder,
    shuffle,
)
from rosenblatt.core.penalised import OBJECTIVE, Penalty, penalised_pass
from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.core.rows import Rows, Vector

#: What a loop over epochs did: ``(epochs begun, rows visited in the last, updates)``. The last
#: epoch is cut short where a plain loop would return early, as at an overflow.
EpochsResult = tuple[int, int, int]

_inlined_primal_pass = helper(interpreted(primal_pass))


class Epochs(NamedTuple):
    """Where a run stands, and arrays for the results, with an entry for each epoch to be run."""

    order: RowOrder
    visits: int
    mistakes: Vector
    loss: Vector
    #: What the stop rule needs to see after each epoch but the last. It may have no columns.
    states: np.ndarray


@functools.cache
def repeated(
    plain: Callable[..., PassResult], one_pass: Callable[..., PassResult]
) -> Callable[..., EpochsResult]:
    """Compile a loop over epochs of ``one_pass``, which is ``plain`` with or without lookahead."""
    record_state: Callable[..., None]
    if plain is dual_pass:
        record_state = _record_scores
    elif plain is penalised_pass:
        record_state = _record_objective
    else:
        record_state = _record_weights
    # A penalty goes on moving the weights after an epoch without mistakes.
    stops_when_clean = plain is not penalised_pass

    def loop(X: Rows, y: Vector, weights: Weights, rule: Any, epochs: Epochs) -> EpochsResult:
        rows = epochs.order.rows
        updates = 0
        for epoch in range(len(epochs.mistakes)):
            if epoch > 0 and epochs.states.size > 0:
                record_state(weights, rule, epochs.states[epoch - 1])
            reorder(epochs.order)
            state = (epochs.visits + epoch * len(rows), 0.0, NO_UPDATE_LIMIT)
            visited, mistakes, new_updates, loss, _ = one_pass(X, y, weights, rule, rows, state)
            epochs.mistakes[epoch] = mistakes
            epochs.loss[epoch] = loss
            updates += new_updates
            if visited < len(rows) or (stops_when_clean and mistakes == 0):
                break
        return epoch + 1, visited, updates

    return compiled(loop, f"repeated_{one_pass.__name__}")


def idle_epochs(epochs: Epochs) -> EpochsResult:
    """Count epochs without running them.

    After an epoch with no mistake nothing moves again, but scikit-learn goes on counting.
    """
    return len(epochs.mistakes), len(epochs.order.rows), 0


@helper
def record_plane(w: Vector | np.flatiter, b: float, state: Vector) -> None:
    """Fill ``state`` with the weights and then the intercept. It may be empty."""
    last = len(state) - 1
    for j in range(len(state)):
        state[j] = w[j] if j < last else b


@helper
def _record_weights(weights: Weights, rule: tuple, state: Vector) -> None:
    record_plane(weights.w.flat, weights.b.flat[0], state)


@helper
def _record_scores(weights: Weights, rule: DualRule, state: Vector) -> None:
    for i in range(len(state)):
        state[i] = rule.sums[i] + weights.b[0]


@helper
def _record_objective(weights: Weights, penalty: Penalty, state: Vector) -> None:
    """Record the epoch's objective, and start the next one's from 0."""
    state[0] = penalty.totals[OBJECTIVE]
    penalty.totals[OBJECTIVE] = 0.0


def all_classes(
    data: SharedRows, coef: np.ndarray, b: np.ndarray, rule: UpdateRule, seeds: list[int]
) -> PassResult:
    """Run one epoch of the primal form for each class against the rest.

    ``coef`` and ``b`` have a row a class. With no ``seeds``, the rows keep their order. The results
    are added up class by class, as ``Outcome.of_classes`` does it, so no bit changes.
    """
    labels = data.labels.astype(np.int32)
    scratch = np.empty((2, len(labels)), np.int32)
    return all_classes_pass(data.X, labels, coef, b, rule, np.array(seeds, np.int64), scratch)


@compiled
def all_classes_pass(
    X: Rows,
    labels: Vector,
    coef: np.ndarray,
    b: np.ndarray,
    rule: UpdateRule,
    seeds: Vector,
    scratch: np.ndarray,
) -> PassResult:
    """The loop of ``all_classes``. ``scratch`` holds each class's signs and order in turn."""
    y = scratch[0]
    rows = scratch[1]
    mistakes = 0
    updates = 0
    loss = 0.0
    for k in range(len(coef)):
        for i in range(len(rows)):
            y[i] = 1 if labels[i] == k else -1
            rows[i] = i
        if len(seeds):
            seeds[k] = max(seeds[k], 1)  # a generator that starts at zero stays there
            shuffle(rows, seeds[k:], False, 0)

        no_lag = b[k][:0]
        weights = Weights(coef[k], b[k], no_lag)
        result = _inlined_primal_pass(X, y, weights, rule, rows, (0, 0.0, NO_UPDATE_LIMIT))
        _, new_mistakes, new_updates, new_loss, overflowed = result
        if overflowed:
            return 0, mistakes, updates, loss, True
        mistakes += new_mistakes
        updates += new_updates
        loss += new_loss
    return len(rows), mistakes, updates, loss, False
