"""The primal form for few rows and many epochs: store every margin, and move all at an update.

A row's *margin* is here ``y·score`` less the rule's margin. Margins are int32 counts of a *unit*
``U = σ·R²/2¹⁸``, where ``x̂ = (x, 1)``, ``R ≥ ‖x̂‖`` and ``σ`` is the largest step. They start as the
plain loop's, rounded and clipped to ±2³⁰, and start afresh after ``N = 2¹¹`` updates. So no sum
wraps round, and a clipped margin keeps its sign.

An update adds one row of rounded Gram entries, each off by half a unit and by the rounding of its
dot product. With ``W ≥ ‖(w, b)‖ + N·σ·R`` and unit roundoff ``u``, that rounding is at most
``(d + 3)·u·R·W`` over all N updates; the plain loop's own sum is off by as much, at the start and
again now; and rounding the weights moves a margin by at most ``2·u·R·W`` an update. A cached margin
is therefore within ``N/2 + 1`` units and ``(3(d + 3) + 2N)·u·R·W`` of the plain one. Half a unit of
the first term covers the rounding of the subtraction at the start. The second term is doubled for
terms in ``u²``. With ``σ ≥ 10⁻¹⁰⁰`` underflow is lost in it, and with ``R·W < 10³⁰⁰`` nothing
overflows. A row within this *drift* of 0 gets the plain loop's score.
"""

import math
from typing import NamedTuple

import numpy as np

from rosenblatt.core.fast.deferred_loss import defer_loss, flush_losses, loss_buffer, put_terms
from rosenblatt.core.fast.many_epochs import Epochs, EpochsResult, record_plane
from rosenblatt.core.fast.vector_sum import as_primal
from rosenblatt.core.jit import LANES, call_shortcut, compiled, helper, lanes, unsigned
from rosenblatt.core.learner import Learner, Weights
from rosenblatt.core.primal import UpdateRule
from rosenblatt.core.rows import Vector, aligned_zeros, overflowed, round_up, score_of
from rosenblatt.core.shuffle import reorder

_UNITS = 2**18  # a Gram entry is at most this many
_N, _CLIP, _ANY = 2**11, 2.0**30, 2**31 - 1
_EPS = float(np.finfo(np.float64).eps)
_PRODUCTS_A_CALL = 200_000_000


class MarginCache(NamedTuple):
    """The last axis of each of the first five arrays is padded to whole ``LANES``."""

    gram: Vector  # [k, i]: how many units an update on row k adds to the margin of row i
    margins: Vector
    X: Vector
    w: Vector
    buffer: Vector
    y: Vector
    steps: Vector  # η·y for each row, times its weight; 0 where its update would change nothing
    radius: float
    unit: float
    right_at_zero: float


class MarginCacheLoop:
    """For dense rows and float64 weights, with an intercept rate from 0 to 1."""

    def __init__(self, learner: Learner) -> None:
        rule, right_at_zero = as_primal(learner.rule)
        (n_rows, d), y = learner.data.X.shape, learner.y.astype(np.float64)
        X, w = aligned_zeros((n_rows, round_up(d, LANES))), aligned_zeros((round_up(d, LANES),))
        margins = aligned_zeros((round_up(n_rows, LANES),), np.int32)
        gram = aligned_zeros((n_rows, len(margins)), np.int32)
        X[:, :d] = learner.data.X
        with np.errstate(all="ignore"):
            steps = rule.eta * y * (rule.row_weights if len(rule.row_weights) else 1.0)
            steps[(rule.intercept_rate == 0) & ~X.any(axis=1)] = 0
            radius = float(np.sqrt(np.square(X).sum(axis=1).max() + 1)) * 1.000001
            unit = max(float(np.abs(steps).max()), 1e-100) * radius * radius / _UNITS
            # With no finite unit the drift proves nothing, and the entries go unread.
            for start in range(0, n_rows if np.isfinite(unit) else 0, 4 * LANES):
                part = slice(start, start + 4 * LANES)
                dots = X[part] @ X.T + rule.intercept_rate
                gram[part, :n_rows] = np.rint(steps[part, None] * dots * y / unit)
        arrays = gram, margins, X, w, loss_buffer(d), y, steps
        self._arguments = MarginCache(*arrays, radius, unit, right_at_zero), learner.weights, rule

    def __call__(self, epochs: Epochs) -> EpochsResult:
        cache, (w, _, _), _ = self._arguments
        cache.w[: len(w)] = w
        result = call_shortcut(cached_margin_epochs, *self._arguments, epochs)
        w[:] = cache.w[: len(w)]
        if cache.right_at_zero:
            epochs.loss[:] = epochs.mistakes / 2
        return result


@helper
def _start_afresh(cache: MarginCache, b: float, rule: UpdateRule) -> int:
    """Set the margins. Returns the drift in units, or ``_ANY`` where nothing can be proved."""
    X, w, unit = cache.X, cache.w, cache.unit
    squares = b * b + 1e-200
    for j in range(len(w)):
        squares += w[j] * w[j]
    reach = cache.radius * math.sqrt(squares) + _N * _UNITS * unit  # R·W
    drift = _N / 2 + 2 + (3 * (len(w) + 3) + 2 * _N) * _EPS * reach / unit
    if not (drift < _CLIP / 4 and reach < 1e300):
        return _ANY
    for i in range(len(X)):
        margin = (cache.y[i] * score_of(X, unsigned(i), w, b) - rule.margin) / unit
        cache.margins[i] = np.rint(min(max(margin, -_CLIP), _CLIP))
    return int(drift)


@helper
def _next_in_doubt(margins: Vector, drift: int, rows: Vector, is_shuffled: bool, at: int) -> int:
    """The first position from ``at`` with a margin within the drift or below. It may overshoot."""
    if is_shuffled:
        while at < len(rows) and margins[unsigned(rows[unsigned(at)])] > drift:
            at += 1
        return at
    while at < len(rows):
        first = at & -LANES
        flags = lanes.flags_at_most(lanes.load(margins, first, LANES), drift) >> (at - first)
        if flags:
            return at + lanes.lowest_flag(flags)
        at = first + LANES
    return at


@compiled
def cached_margin_epochs(
    cache: MarginCache, weights: Weights, rule: UpdateRule, epochs: Epochs
) -> EpochsResult:
    """Do what ``repeated(primal_pass)`` does, but maybe fewer epochs."""
    gram, margins, X, w, buffer = cache.gram, cache.margins, cache.X, cache.w, cache.buffer
    order, b, lag = epochs.order, weights.b[0], weights.lag
    rows, is_shuffled = order.rows, order.is_shuffled
    updates = waiting = work = 0
    drift = _start_afresh(cache, b, rule)
    for epoch in range(len(epochs.mistakes)):
        if is_shuffled:
            reorder(order)
        mistakes, at = 0, -1
        while True:
            at = _next_in_doubt(margins, drift, rows, is_shuffled, at + 1)
            if at >= len(rows):
                break
            i = unsigned(rows[unsigned(at)] if is_shuffled else at)
            y, step = cache.y[i], cache.steps[i]
            work += len(margins) + 8 * len(w)
            if drift == _ANY or margins[i] >= -drift:
                score = score_of(X, i, w, b)
                if overflowed(score):
                    break
                if y * score > rule.margin or (score == 0 and y == cache.right_at_zero):
                    continue

            mistakes += 1
            for j in range(0, len(w), LANES):
                x, before = lanes.load(X[i], j, LANES), lanes.load(w, j, LANES)
                put_terms(buffer, waiting, j, before * x)
                if step != 0:
                    lanes.store(w, j, before + x * step)
            waiting = defer_loss(buffer, waiting, weights.w, b, y, epochs.loss, epoch)
            if step == 0:
                continue
            b += step * rule.intercept_rate
            if len(lag):
                late_step = (epochs.visits + epoch * len(rows) + at) * step
                for j in range(len(lag)):
                    lag[j] += late_step * X[i, j]
                weights.b[1] += late_step * rule.intercept_rate
            for k in range(0, len(margins), LANES):
                moved = lanes.load(margins, k, LANES) + lanes.load(gram[i], k, LANES)
                lanes.store(margins, k, moved)
            updates += 1
            if updates % _N == 0:
                drift = _start_afresh(cache, b, rule)
        epochs.mistakes[epoch] = mistakes
        if mistakes == 0 or at < len(rows) or work > _PRODUCTS_A_CALL:
            break
        record_plane(w, b, epochs.states[epoch])
    flush_losses(buffer, waiting, weights.w, epochs.loss)
    weights.b[0] = b
    return epoch + 1, min(at, len(rows)), updates
