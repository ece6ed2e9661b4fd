"""The primal form with scikit-learn's L2, L1 and elastic-net penalties.

Every visit shrinks the weights, mistake or not. L2 multiplies them by a constant, which is held
apart as ``scale`` so that it costs one multiplication. L1 is the cumulative penalty of Tsuruoka,
Tsujii and Ananiadou (2009): each weight owes a running total, and pays when a row touches it.

Equal bits with scikit-learn fix the order of operations, and where float32 rounds (``round_like``).
"""

import math
from typing import NamedTuple

from rosenblatt.core.jit import compiled, helper, round_like, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.primal import UpdateRule
from rosenblatt.core.rows import Rows, Vector, dot, entries, entry, overflowed

# The running totals, which outlive one call.
SCALE, SQUARED_NORM, L1_NORM, OWED, OBJECTIVE = range(5)


class Penalty(NamedTuple):
    """A penalty's constants, and its state."""

    update: UpdateRule  # with a margin of 0
    alpha: float
    l1_ratio: float
    shrinks: bool  # L2 or elastic net
    truncates: bool  # L1 or elastic net
    min_scale: float  # below it, the scale is multiplied into the weights
    paid: Vector  # the L1 penalty that each weight has paid, with its sign
    totals: Vector


@helper
def _shrink(w: Vector, factor: float, penalty: Penalty) -> None:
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
    # scikit-learn measures only the weights that this row touches, and its stop rule sees that.
    scale = round_like(w, totals[SCALE])
    unscaled_step = round_like(w, round_like(w, step) / scale)
    squares = sizes = 0.0
    for k in entries(X, i):
        j, x = entry(X, i, k)
        w[j] += unscaled_step * x
        squares += w[j] * w[j]
        sizes += abs(w[j])
    totals[SQUARED_NORM] = squares * round_like(w, scale * scale)
    totals[L1_NORM] = sizes * scale


@helper
def _collect(X: Rows, i: int, w: Vector, paid: Vector, owed: float, scale: float) -> None:
    for k in entries(X, i):
        j = entry(X, i, k)[0]
        before = 1.0 * w[j]
        if scale * before > 0:
            w[j] = max(0.0, before - (owed + paid[j]) / scale)
        elif scale * before < 0:
            w[j] = min(0.0, before + (owed - paid[j]) / scale)
        paid[j] += scale * (w[j] - before)


@helper
def _cost(w: Vector, penalty: Penalty) -> float:
    norm = round_like(w, math.sqrt(penalty.totals[SQUARED_NORM]))
    l2_part = (1 - penalty.l1_ratio) * 0.5 * round_like(w, norm * norm)
    return penalty.alpha * (l2_part + penalty.l1_ratio * round_like(w, penalty.totals[L1_NORM]))


@compiled
def penalised_pass(
    X: Rows, y: Vector, weights: Weights, penalty: Penalty, rows: Vector, state: LoopState
) -> PassResult:
    """Visit ``rows`` in turn. The true weights are ``w · totals[SCALE]``."""
    w, b, rule, totals = weights.w, weights.b, penalty.update, penalty.totals
    factor = round_like(w, max(0.0, 1.0 - (1.0 - penalty.l1_ratio) * rule.eta * penalty.alpha))
    mistakes = updates = 0
    _, loss, _ = state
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
        totals[OBJECTIVE] += _cost(w, penalty)

        if penalty.shrinks:
            _shrink(w, factor, penalty)
        if step != 0:
            _add_and_measure(X, i, step, w, totals)
            b[0] += step * rule.intercept_rate
            updates += 1
        if penalty.truncates:
            totals[OWED] += penalty.l1_ratio * rule.eta * penalty.alpha
            _collect(X, i, w, penalty.paid, totals[OWED], totals[SCALE])
    return len(rows), mistakes, updates, loss, False
