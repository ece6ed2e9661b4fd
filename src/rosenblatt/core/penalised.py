"""The primal form with scikit-learn's L2, L1 and elastic-net penalties.

Every visit shrinks the weights, whether the row is a mistake or not.

- L2 multiplies all the weights by a constant. That factor is held apart as their *scale*, so that
  it costs one multiplication.
- L1 is the cumulative penalty of Tsuruoka, Tsujii and Ananiadou (2009). Each weight owes a running
  total, and pays what it can, by moving towards 0, when a row has its feature.

The weights must equal scikit-learn's to the bit. That fixes the order of the operations, and the
places where ``round_like`` rounds to float32.
"""

import math
from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, round_like, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.primal import UpdateRule
from rosenblatt.core.rows import Rows, Vector, dot, entries, entry, overflowed

# The entries of ``Penalty.totals``, which carry over from one call to the next.
SCALE = 0  # the true weights are w times this
SQUARED_NORM = 1  # of the true weights
L1_NORM = 2  # of the true weights
OWED = 3  # the L1 penalty that each weight should have paid so far
OBJECTIVE = 4  # this epoch's loss plus its penalties
N_TOTALS = 5


class Penalty(NamedTuple):
    """A penalty's constants, and its running state."""

    update: UpdateRule  # its margin is 0
    alpha: float
    l1_ratio: float
    has_l2: bool
    has_l1: bool
    min_scale: float  # a smaller scale is multiplied into the weights
    paid: Vector  # the L1 penalty that each weight has paid, with its sign
    totals: Vector


@compiled
def penalised_pass(
    X: Rows, y: Vector, weights: Weights, penalty: Penalty, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn. At each, apply L2, then any update, then L1."""
    w, b, _ = weights
    _, loss, _ = state
    rule = penalty.update
    totals = penalty.totals
    l2_decay = (1.0 - penalty.l1_ratio) * rule.eta * penalty.alpha
    l2_factor = round_like(w, max(0.0, 1.0 - l2_decay))
    mistakes = 0
    updates = 0
    for position in range(len(rows)):
        i = unsigned(rows[position])
        score = round_like(w, dot(X, i, w) * totals[SCALE]) + b[0]
        if overflowed(score):
            return position, mistakes, updates, loss, True
        step = 0.0
        if y[i] * score <= 0:
            mistakes += 1
            loss -= y[i] * score
            totals[OBJECTIVE] -= y[i] * score
            step = rule.eta * y[i]
            if len(rule.row_weights):
                step *= rule.row_weights[i]
        totals[OBJECTIVE] += _penalty_value(w, penalty)

        if penalty.has_l2:
            _apply_l2(w, l2_factor, penalty)
        if step != 0:
            _add_and_measure(X, i, step, w, totals)
            b[0] += step * rule.intercept_rate
            updates += 1
        if penalty.has_l1:
            totals[OWED] += penalty.l1_ratio * rule.eta * penalty.alpha
            _apply_l1(X, i, w, penalty.paid, totals[OWED], totals[SCALE])
    return len(rows), mistakes, updates, loss, False


@helper
def _penalty_value(w: Vector, penalty: Penalty) -> float:
    """Return ``α·((1 − l1_ratio)·½‖w‖² + l1_ratio·‖w‖₁)``."""
    norm = round_like(w, math.sqrt(penalty.totals[SQUARED_NORM]))
    l2_part = (1 - penalty.l1_ratio) * 0.5 * round_like(w, norm * norm)
    l1_part = penalty.l1_ratio * round_like(w, penalty.totals[L1_NORM])
    return penalty.alpha * (l2_part + l1_part)


@helper
def _apply_l2(w: Vector, factor: float, penalty: Penalty) -> None:
    """Multiply the true weights by ``factor``."""
    totals = penalty.totals
    totals[SCALE] *= factor
    totals[SQUARED_NORM] *= round_like(w, factor * factor)
    totals[L1_NORM] *= factor
    if totals[SCALE] < penalty.min_scale:
        scale = round_like(w, totals[SCALE])
        for j in range(len(w)):
            w[j] *= scale
        totals[SCALE] = 1.0


@helper
def _add_and_measure(X: Rows, i: int, step: float, w: Vector, totals: Vector) -> None:
    """Add ``step·x`` to the true weights, and measure their norms anew.

    Only the weights that this row touches are measured. scikit-learn does the same, and its stop
    rule depends on it.
    """
    scale = round_like(w, totals[SCALE])
    unscaled_step = round_like(w, round_like(w, step) / scale)
    squares = np.float64(0)
    sizes = np.float64(0)
    for k in entries(X, i):
        j, x = entry(X, i, k)
        w[j] += unscaled_step * x
        squares += w[j] * w[j]
        sizes += abs(w[j])
    totals[SQUARED_NORM] = squares * round_like(w, scale * scale)
    totals[L1_NORM] = sizes * scale


@helper
def _apply_l1(X: Rows, i: int, w: Vector, paid: Vector, owed: float, scale: float) -> None:
    """Move each weight that row ``i`` touches towards 0 by what it still owes, but not past 0."""
    for k in entries(X, i):
        j, _ = entry(X, i, k)
        before = np.float64(w[j])
        if scale * before > 0:
            w[j] = max(0.0, before - (owed + paid[j]) / scale)
        elif scale * before < 0:
            w[j] = min(0.0, before + (owed - paid[j]) / scale)
        paid[j] += scale * (w[j] - before)
