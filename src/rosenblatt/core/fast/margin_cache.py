"""The primal form for few rows and many epochs: keep every margin, and move them all at an update.

Margins are int32 counts of a *unit* ``U = σ·R²/2¹⁸``, where ``x̂ = (x, 1)``, ``R ≥ ‖x̂‖`` and ``σ``
is the largest step. They start as the plain loop's, rounded and clipped to ±2³⁰, and start afresh
after ``N = 2¹¹`` updates. So no sum wraps round, and a clipped margin keeps its sign.

An update adds one row of rounded Gram entries, each off by half a unit and by the rounding of its
dot product. With ``W ≥ ‖(w, b)‖ + N·σ·R`` and unit roundoff ``u``, that rounding is at most
``(d + 3)·u·R·W`` over all N updates; the plain loop's own sum is off by as much, at the start and
again now; and rounding the weights moves a margin by at most ``2·u·R·W`` an update. A kept margin
is therefore within ``N/2 + 1`` units and ``(3(d + 3) + 2N)·u·R·W`` of the plain one. The second
term is doubled for terms in ``u²``. With ``σ ≥ 10⁻¹⁰⁰`` underflow is lost in it, and with
``R·W < 10³⁰⁰`` nothing overflows. A row within this *drift* of 0 gets the plain loop's score.
"""

import math
from typing import NamedTuple

import numpy as np

from rosenblatt.core.fast.deferred_loss import LEDGER_ROWS, enter, settle
from rosenblatt.core.fast.many_epochs import Epochs
from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.jit.lanes import LANES, flags_at_most, load, lowest_flag, store
from rosenblatt.core.primal import Weights
from rosenblatt.core.rows import Vector, overflowed, score_of
from rosenblatt.core.shuffle import permute_again

#: A Gram entry is at most this many units.
UNITS = 2**18

_N, _CLIP, _ANY = 2**11, 2.0**30, 2**31 - 1
_EPS = float(np.finfo(np.float64).eps)
_PRODUCTS_A_CALL = 200_000_000


class MarginCache(NamedTuple):
    """The last axis of each array is padded to whole ``LANES``, but for ``steps``."""

    gram: Vector  # [k, i]: how many units an update on row k adds to the margin of row i
    margins: Vector
    rows: Vector
    w: Vector
    ledger: Vector
    steps: Vector  # η·y for each row, times its weight; 0 where its update would change nothing
    intercept_rate: float  # from 0 to 1
    radius: float
    unit: float


@helper
def _start_afresh(X: Vector, y: Vector, b: float, kept: MarginCache) -> int:
    """Set the margins. Returns the drift in units, or ``_ANY`` where nothing can be proved."""
    w, radius, unit = kept.w, kept.radius, kept.unit
    squares = b * b + 1e-200
    for j in range(len(w)):
        squares += w[j] * w[j]
    reach = radius * math.sqrt(squares) + _N * UNITS * unit  # R·W
    drift = _N / 2 + 2 + (3 * (len(w) + 3) + 2 * _N) * _EPS * reach / unit
    if not (drift < _CLIP / 4 and reach < 1e300):
        return _ANY
    for i in range(len(X)):
        margin = y[i] * score_of(X, unsigned(i), w, b) / unit
        kept.margins[i] = np.rint(min(max(margin, -_CLIP), _CLIP))
    return int(drift)


@helper
def _next_in_doubt(margins: Vector, drift: int, epochs: Epochs, at: int) -> int:
    """The first position from ``at`` with a margin within the drift or below. It may overshoot."""
    order = epochs.order
    if len(epochs.permutation):
        while at < len(order) and margins[unsigned(order[unsigned(at)])] > drift:
            at += 1
        return at
    while at < len(order):
        first = at & -LANES
        flags = flags_at_most(load(margins, first, LANES), drift) >> (at - first)
        if flags:
            return at + lowest_flag(flags)
        at = first + LANES
    return at


@compiled
def kept_pass(
    X: Vector, y: Vector, line: Weights, epochs: Epochs, kept: MarginCache
) -> tuple[int, int, bool]:
    """Do what ``repeat_pass`` does, with a margin of 0 and no average, but maybe fewer epochs."""
    gram, margins, rows, w, ledger = kept.gram, kept.margins, kept.rows, kept.w, kept.ledger
    order, b = epochs.order, line.b[0]
    epoch = updates = waiting = work = 0
    drift = _start_afresh(X, y, b, kept)
    while epoch < len(epochs.mistakes) and work < _PRODUCTS_A_CALL:
        if len(epochs.permutation):
            permute_again(order, epochs.permutation)
        mistakes, position = 0, -1
        while True:
            position = _next_in_doubt(margins, drift, epochs, position + 1)
            if position >= len(order):
                break
            i = unsigned(order[unsigned(position)] if len(epochs.permutation) else position)
            work += len(margins) + 8 * len(w)
            if drift == _ANY or margins[i] >= -drift:
                score = score_of(X, i, w, b)
                if overflowed(score):
                    return epoch + 1, updates, True
                if y[i] * score > 0:
                    continue

            mistakes += 1
            step, row, entry = kept.steps[i], rows[i], ledger[unsigned(waiting)]
            enter(ledger, waiting, b, y[i], epoch)
            for j in range(0, len(w), LANES):
                x, before = load(row, j, LANES), load(w, j, LANES)
                store(entry, j, LANES, before * x)
                if step != 0:
                    store(w, j, LANES, before + x * step)
            if step != 0:
                b += step * kept.intercept_rate
                for k in range(0, len(margins), LANES):
                    store(margins, k, LANES, load(margins, k, LANES) + load(gram[i], k, LANES))
                updates += 1
                if updates % _N == 0:
                    drift = _start_afresh(X, y, b, kept)
            waiting += 1
            if waiting == LEDGER_ROWS:
                settle(ledger, waiting, line.w, epochs.loss)
                waiting = 0
        epochs.mistakes[epoch] = mistakes
        epoch += 1
        if mistakes == 0:
            break
    settle(ledger, waiting, line.w, epochs.loss)
    line.b[0] = b
    return epoch, updates, False
