"""The primal form for many dense rows, judged from a copy of one byte an entry.

Each row is ``x = s·q + e`` with ``q`` in int8, and the weights are ``w = t·v + f`` with ``v`` in
int16 and ``t = ‖w‖/V``, so that ``‖f‖ ≤ t·√d/2``. The integer ``q·v`` is exact, and::

    |w·x − s·t·(q·v)| = |e·w + s·q·f| ≤ ‖w‖·(‖e‖ + (‖x‖ + ‖e‖)·√d/2V)

The plain loop's own sum is within ``(d + 2)·eps·‖w‖·‖x‖`` of ``w·x``. A row's *bound* is the sum of
these factors of ``‖w‖``, with ``‖e‖`` measured rather than assumed. It is then raised by 1% and by
``s/100``, which is far more than the float64 rounding in ``e``, the norms and the estimate, and
than the bound's own rounding to float32. ``s`` and ``‖w‖`` must lie within 10^±15, so nothing
overflows, and underflow loses less than the ``s/100``. Outside that range nothing is proved.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.fast.deferred_loss import defer_loss, flush_losses, loss_buffer, put_terms
from rosenblatt.core.fast.prefetch import fetch_entries, fetch_lanes, visit_after
from rosenblatt.core.fast.vector_sum import as_primal, products, slack
from rosenblatt.core.jit import CACHE_LINE, LANES, call_shortcut, compiled, helper, lanes, unsigned
from rosenblatt.core.learner import Learner, Loop, LoopState, PassResult, SharedRows, Weights
from rosenblatt.core.primal import UpdateRule, update
from rosenblatt.core.rows import Vector, aligned_zeros, overflowed, round_up, score_of

#: With no more, ``Σ|q·v| ≤ 127·√d·(V + √d/2)`` fits in int32, and ``d·eps`` is small.
MAX_FEATURES = 2**16
MAX_CLASSES = 2**24  # a record's label is a float32

# A record is q, zeros, and then these three as float32, so that one fetch brings them all.
_SCALE, _BOUND, _LABEL = -3, -2, -1
_V = 32_000.0
_MIN_SIZE, _MAX_SIZE = 1e-15, 1e15
_ROUNDER = 1.5 * 2.0**52  # adding this and taking it away leaves the nearest whole number
_MAX_DOUBTS = 0.45  # of the rows; beyond it, reading the copy is only extra work
_SCOUTED_BYTES_A_DOUBT = 6000  # judging that much of the copy takes as long as one wait for X
_DOUBTS_BY_CHANCE = 20  # an epoch's last call may have only a few rows


class QuantizedRows(NamedTuple):
    """The records, which classes share, and what one class needs besides."""

    records: Vector  # int8, one row each
    floats: Vector  # the same memory, as float32
    v: Vector  # int16, as long as a record
    buffer: Vector
    loss: Vector  # one entry
    positive_class: float
    right_at_zero: float
    scouts: bool = False


class QuantizedLoop:
    """Where the copy proves too little, ``other`` stands in, each time for more calls."""

    def __init__(self, learner: Learner, other: Loop) -> None:
        self._data, self._weights, self._other = learner.data, learner.weights, other
        self._rule, self._right_at_zero = as_primal(learner.rule)
        self._positive_class = float(learner.positive_class)
        self._pause, self._next_pause = 0, 1

    @cached_property
    def _copy(self) -> QuantizedRows:
        records = _records(self._data)
        v, buffer = aligned_zeros(records.shape[1:], np.int16), loss_buffer(len(self._weights.w))
        labels = self._positive_class, self._right_at_zero
        return QuantizedRows(records, records.view(np.float32), v, buffer, np.zeros(1), *labels)

    def __call__(self, rows: Vector, state: LoopState) -> PassResult:
        if self._pause:
            self._pause -= 1
            return self._other(rows, state)
        (visited, mistakes, updates, loss, overflowed), doubts = call_shortcut(
            quantized_pass, self._data.X, self._copy, self._weights, self._rule, rows, state
        )
        scouts = doubts * _SCOUTED_BYTES_A_DOUBT > visited * len(self._copy.v)
        if scouts != self._copy.scouts:
            self._copy = self._copy._replace(scouts=scouts)
        if doubts > _MAX_DOUBTS * visited + _DOUBTS_BY_CHANCE:
            self._pause, self._next_pause = self._next_pause, 2 * self._next_pause
        loss = state[1] + mistakes / 2 if self._right_at_zero else loss
        return visited, mistakes, updates, loss, overflowed


def _records(data: SharedRows) -> Vector:
    with data.lock:  # one thread makes them all: two took longer to touch the same new memory
        if data.quantized is None:
            n_rows, n_features = data.X.shape
            records = aligned_zeros((n_rows, round_up(n_features + 3 * 4, CACHE_LINE)), np.int8)
            for start in range(0, n_rows, data.rows_a_call):
                labels = data.labels[start : start + data.rows_a_call].astype(np.float32)
                call_shortcut(quantize, data.X, labels, start, records, records.view(np.float32))
            data.quantized = records
    return data.quantized


@compiled
def quantize(X: Vector, labels: Vector, start: int, records: Vector, floats: Vector) -> None:
    """Fill the records, so far zeros, of the rows from ``start``, which have these labels."""
    d, record_size = X.shape[1], records.shape[1]
    share = math.sqrt(d) / (2 * _V) + (d + 2) * np.finfo(X.dtype).eps
    for i in range(start, start + len(labels)):
        peaks = squares = errors = lanes.zeros(np.float64)
        for j in range(0, d, LANES):
            x = lanes.convert(lanes.load(X, i * d + j, d - j), np.float64)
            peaks, squares = lanes.larger(peaks, lanes.magnitude(x)), squares + x * x
        norm = math.sqrt(lanes.total(squares))
        if not norm < _MAX_SIZE:  # NaN too
            floats[i, _BOUND], floats[i, _LABEL] = np.nan, labels[i - start]
            continue
        scale = np.float64(np.float32(max(lanes.largest(peaks) * (1 / 127), _MIN_SIZE)))
        inverse = 1 / scale
        for j in range(0, d, LANES):
            fetch_lanes(X, (i + 2) * d + j)
            x = lanes.convert(lanes.load(X, i * d + j, d - j), np.float64)
            q = (x * inverse + _ROUNDER) - _ROUNDER
            lanes.store(records, i * record_size + j, lanes.convert(q, np.int8))
            e = x - q * scale
            errors = errors + e * e
        error = math.sqrt(lanes.total(errors))
        floats[i, _SCALE], floats[i, _LABEL] = scale, labels[i - start]
        floats[i, _BOUND] = 1.01 * (error + (norm + error) * share) + scale * 0.01


@helper
def _quantize_weights(w: Vector, v: Vector) -> float:
    """Fill ``v``. Returns ``‖w‖``."""
    d, squares = len(w), lanes.zeros(np.float64)
    for j in range(0, d, LANES):
        part = lanes.convert(lanes.load(w, j, d - j), np.float64)
        squares = squares + part * part
    norm = math.sqrt(lanes.total(squares))
    if not _MIN_SIZE < norm < _MAX_SIZE:
        return np.nan
    inverse = _V / norm
    for j in range(0, d, LANES):
        part = lanes.convert(lanes.load(w, j, d - j), np.float64)
        lanes.store(v, j, lanes.convert((part * inverse + _ROUNDER) - _ROUNDER, np.int16))
    return norm


@helper
def _next_in_doubt(
    X: Vector, copy: QuantizedRows, norm: float, b: float, margin: float, rows: Vector, at: int
) -> tuple[int, float]:
    """The first position from ``at`` where ``y·score > margin`` is unproved, and that ``y``.

    A row in doubt must come from ``X``, which is a long wait. So a *scout* may judge each row some
    visits early as well, and start loading those in doubt. That guess decides nothing.
    """
    records, record_size = copy.records, len(copy.v)
    ahead = 24 if record_size <= 512 else 12 if record_size <= 2048 else 4
    while at < len(rows):
        i, later = rows[unsigned(at)], visit_after(rows, at, ahead)
        sums = lanes.zeros(np.int32)
        if copy.scouts:
            soon, soon_sums = visit_after(rows, at, ahead // 3), sums
            for j in range(0, record_size, CACHE_LINE):
                lanes.prefetch(records, later * record_size + j)
                sums, soon_sums = sums + _line(copy, i, j), soon_sums + _line(copy, soon, j)
            if not _least_margin(copy, soon, soon_sums, norm, b)[0] > margin:
                fetch_entries(X, soon * X.shape[1], (soon + 1) * X.shape[1])
        else:
            for j in range(0, record_size, CACHE_LINE):
                lanes.prefetch(records, later * record_size + j)
                sums = sums + _line(copy, i, j)
        least, sign = _least_margin(copy, i, sums, norm, b)
        if not least > margin:
            return at, sign
        at += 1
    return at, 0.0


@helper
def _line(copy: QuantizedRows, i: int, j: int) -> Any:
    """The part of ``q·v`` from the cache line at ``j`` in record ``i``."""
    records, v, start = copy.records, copy.v, i * len(copy.v) + j
    first = lanes.paired_products(records, start, v, j)
    return first + lanes.paired_products(records, start + 2 * LANES, v, j + 2 * LANES)


@helper
def _least_margin(
    copy: QuantizedRows, i: int, sums: Any, norm: float, b: float
) -> tuple[float, float]:
    """From the lanes of ``q·v``: a number that row ``i``'s ``y·score`` is not below, and ``y``."""
    floats = copy.floats[unsigned(i)]
    sign = 2.0 * (floats[_LABEL] == copy.positive_class) - 1.0
    estimate = np.float64(floats[_SCALE]) * lanes.total(sums) * (1 / _V)
    # Adding y·b keeps the order of two numbers, because rounding is monotonic.
    return (sign * estimate - floats[_BOUND]) * norm + sign * b, sign


@helper
def _multiply(X: Vector, i: int, w: Vector, buffer: Vector, waiting: int) -> tuple[float, float]:
    """Put the terms of ``w·x`` in the buffer. Returns their sum in lanes, and its ``slack``."""
    sums = sizes = lanes.zeros(np.float64)
    for j in range(0, len(w), LANES):
        part = lanes.convert(products(X, i * len(w), w, j, len(w) - j), np.float64)
        put_terms(buffer, waiting, j, part)
        sums, sizes = sums + part, sizes + lanes.magnitude(part)
    return lanes.total(sums), slack(lanes.total(sizes), len(w), w)


@compiled
def quantized_pass(
    X: Vector,
    copy: QuantizedRows,
    weights: Weights,
    rule: UpdateRule,
    rows: Vector,
    state: LoopState,
) -> tuple[PassResult, int]:
    """Do what ``primal_pass`` does. Also returns how many rows the copy left in doubt."""
    w, b, buffer, loss = weights.w, weights.b, copy.buffer, copy.loss
    visits, loss[0], max_updates = state
    mistakes = updates = waiting = doubts = at = 0
    norm = 0.0  # until v is up to date
    while updates != max_updates:
        if norm == 0:
            norm = _quantize_weights(w, copy.v)
        margin = rule.margin + (b[0] - b[0])  # NaN if b has overflowed: then nothing is proved
        position, y = _next_in_doubt(X, copy, norm, b[0], margin, rows, at)
        at = min(position + 1, len(rows))
        if position == len(rows):
            break
        doubts += 1
        i = rows[unsigned(position)]
        fetch_entries(X, i * len(w), (i + 1) * len(w))
        dot, error = _multiply(X, i, w, buffer, waiting)
        if y * dot - error + y * b[0] > margin:
            continue
        if not y * dot + error + y * b[0] < margin:
            score = score_of(X, unsigned(i), w, b[0])
            if overflowed(score):
                return (position, mistakes, updates, loss[0], True), doubts
            if y * score > margin or (score == 0 and y == copy.right_at_zero):
                continue

        mistakes += 1
        waiting = defer_loss(buffer, waiting, w, b[0], y, loss, 0)
        if update(X, unsigned(i), y, weights, rule, visits + position):
            updates, norm = updates + 1, 0.0
    flush_losses(buffer, waiting, w, loss)
    return (at, mistakes, updates, loss[0], False), doubts
