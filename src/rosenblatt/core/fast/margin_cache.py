"""The primal form for few rows and many epochs: store every margin, and move all at an update.

A row's *margin* is here ``y·score`` less the rule's margin. A row whose stored margin is clearly
positive is skipped, and one whose margin is clearly negative is a mistake. A row within the *drift*
of 0 gets the plain loop's score. The rest of this text derives the drift.

Margins are int32 counts of a *unit* ``U = σ·R²/2¹⁸``, where ``R ≥ ‖(x, 1)‖`` for every row and
``σ`` is the largest step. They start as the plain loop's, rounded and clipped to ±2³⁰, and start
afresh after ``N = 2¹¹`` updates. So no sum wraps round, and a clipped margin keeps its sign.

An update adds one row of Gram entries, each rounded to the unit and so off by up to half of one.
With ``W ≥ ‖(w, b)‖ + N·σ·R`` and unit roundoff ``u``, floats add three more errors:

- The dot products of the Gram entries are off by at most ``(d + 3)·u·R·W`` over all N updates.
- The plain loop's own sum is off by as much, once at the start and again now.
- Rounding the weights moves a margin by at most ``2·u·R·W`` an update.

A stored margin is therefore within ``N/2 + 1`` units plus ``(3(d + 3) + 2N)·u·R·W`` of the plain
one. Half a unit of the first term covers the rounding of the subtraction at the start. The second
term is doubled, to cover terms in ``u²``. With ``σ ≥ 10⁻¹⁰⁰`` it also covers underflow, and with
``R·W < 10³⁰⁰`` nothing overflows.
"""

import math
from typing import NamedTuple

import numpy as np

from rosenblatt.core.fast.many_epochs import Epochs, EpochsResult, record_plane
from rosenblatt.core.fast.vector_sum import (
    as_primal,
    defer_loss,
    flush_losses,
    loss_buffer,
    put_terms,
)
from rosenblatt.core.jit import LANES, compiled, helper, lanes, unsigned
from rosenblatt.core.learner import Learner, Weights, reorder
from rosenblatt.core.primal import UpdateRule
from rosenblatt.core.rows import Vector, aligned_zeros, overflowed, round_up, score_of

#: The most units that a Gram entry can have.
_MAX_GRAM_ENTRY = 2**18
#: The N above: after this many updates the margins start afresh.
_N = 2**11
#: The most units that a margin starts with.
_MAX_MARGIN = 2.0**30
#: The drift that leaves every row in doubt.
_UNBOUNDED = 2**31 - 1
_EPS = float(np.finfo(np.float64).eps)
_GRAM_ROWS_AT_ONCE = 64
#: After about this many products the loop returns, so that Python can see Ctrl-C.
_PRODUCTS_PER_CALL = 200_000_000


class MarginCache(NamedTuple):
    """The stored margins, and what it takes to move them.

    The last axis of each of the first four arrays is padded with zeros to a multiple of ``LANES``.
    """

    gram: np.ndarray  # gram[k, i] is what an update on row k adds to row i's margin, in units
    margins: Vector
    X: np.ndarray
    w: Vector
    buffer: np.ndarray  # for the deferred losses
    y: Vector
    steps: Vector  # each row's η·y times its sample weight; 0 where an update would move nothing
    radius: float  # the R above
    unit: float
    right_at_zero: float  # see ``as_primal``


class MarginCacheLoop:
    """A loop over epochs, for dense rows, float64 weights and an intercept rate from 0 to 1."""

    def __init__(self, learner: Learner) -> None:
        self._weights = learner.weights
        self._rule, right_at_zero = as_primal(learner.rule)
        with np.errstate(all="ignore"):
            self._cache = _make_cache(learner.data.X, learner.y, self._rule, right_at_zero)

    def __call__(self, epochs: Epochs) -> EpochsResult:
        w = self._weights.w
        self._cache.w[: len(w)] = w
        result = cached_margin_epochs(self._cache, self._weights, self._rule, epochs)
        w[:] = self._cache.w[: len(w)]
        is_delta_rule = self._cache.right_at_zero != 0
        if is_delta_rule:
            epochs.loss[:] = epochs.mistakes / 2
        return result


def _make_cache(
    rows: np.ndarray, signs: Vector, rule: UpdateRule, right_at_zero: float
) -> MarginCache:
    """Pad the rows, choose the unit, and compute the Gram matrix in that unit."""
    n_rows, n_features = rows.shape
    X = aligned_zeros((n_rows, round_up(n_features, LANES)))
    X[:, :n_features] = rows
    y = signs.astype(np.float64)

    steps = rule.eta * y
    if len(rule.row_weights):
        steps *= rule.row_weights
    if rule.intercept_rate == 0:
        steps[~X.any(axis=1)] = 0

    largest_square = np.square(X).sum(axis=1).max()
    radius = float(np.sqrt(largest_square + 1)) * 1.000001  # raised to cover its own rounding
    largest_step = max(float(np.abs(steps).max()), 1e-100)
    unit = largest_step * radius * radius / _MAX_GRAM_ENTRY

    padded_rows = round_up(n_rows, LANES)
    gram = aligned_zeros((n_rows, padded_rows), np.int32)
    if np.isfinite(unit):  # otherwise the drift is unbounded, and no entry matters
        for start in range(0, n_rows, _GRAM_ROWS_AT_ONCE):
            part = slice(start, start + _GRAM_ROWS_AT_ONCE)
            dots = X[part] @ X.T + rule.intercept_rate
            gram[part, :n_rows] = np.rint(steps[part, None] * dots * y / unit)

    return MarginCache(
        gram=gram,
        margins=aligned_zeros((padded_rows,), np.int32),
        X=X,
        w=aligned_zeros((X.shape[1],)),
        buffer=loss_buffer(n_features),
        y=y,
        steps=steps,
        radius=radius,
        unit=unit,
        right_at_zero=right_at_zero,
    )


@compiled
def cached_margin_epochs(
    cache: MarginCache, weights: Weights, rule: UpdateRule, epochs: Epochs
) -> EpochsResult:
    """Do what ``repeated(primal_pass)`` does, but maybe for fewer epochs. It moves ``cache.w``."""
    rows = epochs.order.rows
    is_shuffled = epochs.order.is_shuffled
    b = weights.b[0]
    updates = 0
    waiting = 0  # mistakes whose loss is deferred
    work = 0
    drift = _start_afresh(cache, b, rule)
    for epoch in range(len(epochs.mistakes)):
        if is_shuffled:
            reorder(epochs.order)
        mistakes = 0
        at = -1
        while True:
            at = _next_in_doubt(cache.margins, drift, rows, is_shuffled, at + 1)
            if at >= len(rows):
                break
            i = unsigned(rows[unsigned(at)] if is_shuffled else at)
            y = cache.y[i]
            step = cache.steps[i]
            work += len(cache.margins) + 8 * len(cache.w)
            is_surely_wrong = drift != _UNBOUNDED and cache.margins[i] < -drift
            if not is_surely_wrong:
                score = score_of(cache.X, i, cache.w, b)
                if overflowed(score):
                    break
                if y * score > rule.margin or (score == 0 and y == cache.right_at_zero):
                    continue

            mistakes += 1
            _put_terms_and_add(cache, i, step, waiting)
            waiting = defer_loss(cache.buffer, waiting, weights.w, b, y, epochs.loss, epoch)
            if step == 0:
                continue
            b += step * rule.intercept_rate
            if len(weights.lag):
                visits = epochs.visits + epoch * len(rows) + at
                _add_to_lag(cache.X, i, visits * step, weights, rule)
            _move_margins(cache, i)
            updates += 1
            if updates % _N == 0:
                drift = _start_afresh(cache, b, rule)

        epochs.mistakes[epoch] = mistakes
        has_overflowed = at < len(rows)
        if mistakes == 0 or has_overflowed or work > _PRODUCTS_PER_CALL:
            break
        record_plane(cache.w, b, epochs.states[epoch])
    flush_losses(cache.buffer, waiting, weights.w, epochs.loss)
    weights.b[0] = b
    return epoch + 1, min(at, len(rows)), updates


@helper
def _start_afresh(cache: MarginCache, b: float, rule: UpdateRule) -> int:
    """Set the margins from the plain scores. Returns the drift in units, or ``_UNBOUNDED``."""
    w = cache.w
    squares = b * b + 1e-200  # the constant covers squares that underflow
    for j in range(len(w)):
        squares += w[j] * w[j]
    reach = cache.radius * math.sqrt(squares) + _N * _MAX_GRAM_ENTRY * cache.unit  # R·W
    float_error = (3 * (len(w) + 3) + 2 * _N) * _EPS * reach
    drift = _N / 2 + 2 + float_error / cache.unit
    if not (drift < _MAX_MARGIN / 4 and reach < 1e300):
        return _UNBOUNDED

    for i in range(len(cache.X)):
        score = score_of(cache.X, unsigned(i), w, b)
        margin = (cache.y[i] * score - rule.margin) / cache.unit
        cache.margins[i] = np.rint(min(max(margin, -_MAX_MARGIN), _MAX_MARGIN))
    return int(drift)


@helper
def _next_in_doubt(margins: Vector, drift: int, rows: Vector, is_shuffled: bool, at: int) -> int:
    """Return the first position from ``at`` whose margin is at most the drift.

    If there is none, the result is ``len(rows)`` or more.
    """
    if is_shuffled:
        while at < len(rows) and margins[unsigned(rows[unsigned(at)])] > drift:
            at += 1
        return at

    # In file order, a whole vector of margins is compared at once.
    while at < len(rows):
        first = at & -LANES  # rounded down to a multiple of LANES
        flags = lanes.flags_at_most(lanes.load(margins, first, LANES), drift)
        flags >>= at - first
        if flags:
            return at + lanes.lowest_flag(flags)
        at = first + LANES
    return at


@helper
def _put_terms_and_add(cache: MarginCache, i: int, step: float, waiting: int) -> None:
    """In one sweep, keep the terms of ``w·x`` for the loss, and add ``step·x`` to the weights."""
    for j in range(0, len(cache.w), LANES):
        x = lanes.load(cache.X[i], j, LANES)
        w = lanes.load(cache.w, j, LANES)
        put_terms(cache.buffer, waiting, j, w * x)
        if step != 0:
            lanes.store(cache.w, j, w + x * step)


@helper
def _add_to_lag(X: np.ndarray, i: int, lag_step: float, weights: Weights, rule: UpdateRule) -> None:
    for j in range(len(weights.lag)):
        weights.lag[j] += lag_step * X[i, j]
    weights.b[1] += lag_step * rule.intercept_rate


@helper
def _move_margins(cache: MarginCache, i: int) -> None:
    """Move every margin by what an update on row ``i`` does to it."""
    for k in range(0, len(cache.margins), LANES):
        moved = lanes.load(cache.margins, k, LANES) + lanes.load(cache.gram[i], k, LANES)
        lanes.store(cache.margins, k, moved)
