"""The primal form for many dense rows, judged from a copy of one byte an entry.

Each row is ``x = s·q + e`` with ``q`` in int8, and the weights are ``w = t·v + f`` with ``v`` in
int16 and ``t = ‖w‖/V``, so that ``‖f‖ ≤ t·√d/2``. The integer ``q·v`` is exact, and::

    |w·x − s·t·(q·v)| = |e·w + s·q·f| ≤ ‖w‖·(‖e‖ + (‖x‖ + ‖e‖)·√d/2V)

The plain loop's own sum is within ``(d + 2)·eps·‖w‖·‖x‖`` of ``w·x``. A row's *blur* is the sum of
these factors of ``‖w‖``, with ``‖e‖`` measured rather than assumed. It is then raised by 1% and by
``s/100``, which is far more than the float64 rounding in ``e``, the norms and the estimate, and
than the blur's own rounding to float32. ``s`` and ``‖w‖`` are kept within 10^±15, so nothing
overflows, and underflow loses less than the ``s/100``. Outside that range nothing is proved.
"""

import math
from typing import NamedTuple

import numpy as np

from rosenblatt.core.fast.deferred_loss import LEDGER_ROWS, enter, settle
from rosenblatt.core.fast.prefetch import fetch_lanes, fetch_row, visit_after
from rosenblatt.core.fast.vector_sum import slack
from rosenblatt.core.jit import compiled, helper, round_like, unsigned
from rosenblatt.core.jit.lanes import (
    CACHE_LINE,
    LANES,
    convert,
    larger,
    largest,
    load,
    magnitude,
    paired_products,
    prefetch,
    store,
    total,
    zeros,
)
from rosenblatt.core.primal import LoopState, PassResult, UpdateRule, Weights, step_for
from rosenblatt.core.rows import Rows, Vector, add, overflowed, score_of

#: With no more, ``Σ|q·v| ≤ 127·√d·(V + √d/2)`` fits in int32, and ``d·eps`` is small.
MAX_COLUMNS = 2**16
#: A record is ``q``, zeros, and then three 32-bit notes, so that one fetch brings them all.
NOTE_BYTES = 12
_SCALE, _BLUR, _LABEL = -3, -2, -1

_V = 32_000.0
_LEAST, _MOST = 1e-15, 1e15
_ROUNDER = 1.5 * 2.0**52  # adding this and taking it away leaves the nearest whole number


class QuantizedRows(NamedTuple):
    """The records, which classes share, and one class's compact weights."""

    records: Vector  # int8, one row each
    notes: Vector  # the same memory, as float32
    positive_class: float
    v: Vector  # int16, as long as a record
    ledger: Vector
    loss: Vector  # one entry
    doubts: Vector  # one entry: how many rows the copy has left in doubt


@compiled
def sketch_rows(X: Rows, labels: Vector, start: int, records: Vector, notes: Vector) -> None:
    """Fill the records, so far zeros, of the rows from ``start``, which have these labels."""
    columns, width = X.shape[1], records.shape[1]
    share = math.sqrt(columns) / (2 * _V) + (columns + 2) * np.finfo(X.dtype).eps
    for i in range(start, start + len(labels)):
        peaks = squares = errors = zeros(np.float64)
        for j in range(0, columns, LANES):
            x = convert(load(X, i * columns + j, columns - j), np.float64)
            peaks, squares = larger(peaks, magnitude(x)), squares + x * x
        norm = math.sqrt(total(squares))
        if not norm < _MOST:  # NaN too
            notes[i, _BLUR], notes[i, _LABEL] = np.nan, labels[i - start]
            continue
        scale = np.float64(np.float32(max(largest(peaks) * (1 / 127), _LEAST)))
        inverse = 1 / scale
        for j in range(0, columns, LANES):
            fetch_lanes(X, (i + 2) * columns + j)
            x = convert(load(X, i * columns + j, columns - j), np.float64)
            q = (x * inverse + _ROUNDER) - _ROUNDER
            store(records, i * width + j, LANES, convert(q, np.int8))
            e = x - q * scale
            errors = errors + e * e
        error = math.sqrt(total(errors))
        notes[i, _SCALE], notes[i, _LABEL] = scale, labels[i - start]
        notes[i, _BLUR] = 1.01 * (error + (norm + error) * share) + scale * 0.01


@helper
def _round_weights(w: Vector, v: Vector) -> float:
    """Fill ``v``. Returns ``‖w‖``."""
    columns, squares = len(w), zeros(np.float64)
    for j in range(0, columns, LANES):
        part = convert(load(w, j, columns - j), np.float64)
        squares = squares + part * part
    norm = math.sqrt(total(squares))
    if not _LEAST < norm < _MOST:
        return np.nan
    inverse = _V / norm
    for j in range(0, columns, LANES):
        part = convert(load(w, j, columns - j), np.float64)
        store(v, j, LANES, convert((part * inverse + _ROUNDER) - _ROUNDER, np.int16))
    return norm


@helper
def _next_in_doubt(
    sketch: QuantizedRows, norm: float, b: float, margin: float, rows: Vector, at: int
) -> tuple[int, float]:
    """The first position from ``at`` where ``y·score > margin`` is unproved, and that ``y``."""
    records, notes, v = sketch.records, sketch.notes, sketch.v
    width = len(v)
    ahead = 12 if width <= 512 else 4
    while at < len(rows):
        i, later = rows[unsigned(at)], visit_after(rows, at, ahead)
        sums = zeros(np.int32)
        for j in range(0, width, CACHE_LINE):
            prefetch(records, later * width + j)
            for k in (j, j + 2 * LANES):
                sums = sums + paired_products(records, i * width + k, v, k)
        note = notes[unsigned(i)]
        sign = 2.0 * (note[_LABEL] == sketch.positive_class) - 1.0
        estimate = np.float64(note[_SCALE]) * total(sums) * (1 / _V)
        # Adding y·b keeps the order of two numbers, because rounding is monotonic.
        if not (sign * estimate - note[_BLUR]) * norm + sign * b > margin:
            return at, sign
        at += 1
    return at, 0.0


@helper
def _multiply(X: Rows, i: int, w: Vector, terms: Vector) -> tuple[float, float]:
    """Fill ``terms``. Returns their sum in lanes, and its ``slack``."""
    columns = len(w)
    sums = sizes = zeros(np.float64)
    for j in range(0, columns, LANES):
        products = load(w, j, columns - j) * load(X, i * columns + j, columns - j)
        part = convert(products, np.float64)
        store(terms, j, LANES, part)
        sums, sizes = sums + part, sizes + magnitude(part)
    return total(sums), slack(total(sizes), w)


@compiled
def sketched_pass(
    X: Rows, line: Weights, rule: UpdateRule, sketch: QuantizedRows, rows: Vector, place: LoopState
) -> PassResult:
    """Do what ``primal_pass`` does, but with no average and no early return."""
    w, b, ledger, loss = line.w, line.b, sketch.ledger, sketch.loss
    mistakes = updates = waiting = 0
    position, norm, loss[0] = -1, 0.0, place[1]
    while True:
        if norm == 0:
            norm = _round_weights(w, sketch.v)
        margin = rule.margin + (b[0] - b[0])  # NaN if b has overflowed: then nothing is proved
        position, y = _next_in_doubt(sketch, norm, b[0], margin, rows, position + 1)
        if position == len(rows):
            settle(ledger, waiting, w, loss)
            return position, mistakes, updates, loss[0], False
        sketch.doubts[0] += 1
        i = rows[unsigned(position)]
        fetch_row(X, i)
        dot, error = _multiply(X, i, w, ledger[unsigned(waiting)])
        if y * dot - error + y * b[0] > margin:
            continue
        if not y * dot + error + y * b[0] <= margin:
            score = score_of(X, unsigned(i), w, b[0])
            if overflowed(score):
                return position, mistakes, updates, loss[0], True
            if y * score > margin:
                continue

        mistakes += 1
        enter(ledger, waiting, b[0], y, 0)
        waiting += 1
        if waiting == LEDGER_ROWS:
            settle(ledger, waiting, w, loss)
            waiting = 0
        step = step_for(X, unsigned(i), y, rule)
        if step != 0:
            add(X, unsigned(i), round_like(w, step), w)
            b[0] += step * rule.intercept_rate
            updates, norm = updates + 1, 0.0
