"""The primal form for many dense rows, judged from a copy with one byte an entry.

Reading that copy is much quicker than reading the rows. It proves most rows right, and only those
that it leaves in doubt are read in full. The rest of this text derives the proof.

Each row is ``x = s·q + e``, with a scale ``s``, int8 entries ``q`` and an error ``e``. Likewise the
weights are ``w = t·v + f``, with ``v`` in int16 and ``t = ‖w‖/V``, so that ``‖f‖ ≤ t·√d/2``. The
integer ``q·v`` is exact, and::

    |w·x − s·t·(q·v)| = |e·w + s·q·f| ≤ ‖w‖·(‖e‖ + (‖x‖ + ‖e‖)·√d/2V)

The plain loop's own sum is within ``(d + 2)·eps·‖w‖·‖x‖`` of ``w·x``. A row's *bound* is the sum of
these two factors of ``‖w‖``, with ``‖e‖`` measured rather than assumed.

The bound is then raised by 1% and by ``s/100``. That is far more than the float64 rounding in
``e``, the norms and the estimate, and than the bound's own rounding to float32. ``s`` and ``‖w‖``
must lie within 10^±15, so that nothing overflows, and underflow loses less than the ``s/100``.
Outside that range nothing is proved.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rosenblatt.core.fast.prefetch import fetch_entries, fetch_lanes, row_after
from rosenblatt.core.fast.vector_sum import (
    as_primal,
    defer_loss,
    flush_losses,
    loss_buffer,
    margin_to_prove,
    products,
    put_terms,
    slack,
)
from rosenblatt.core.jit import CACHE_LINE, LANES, compiled, helper, lanes, unsigned
from rosenblatt.core.learner import Learner, Loop, LoopState, PassResult, SharedRows, Weights
from rosenblatt.core.primal import UpdateRule, update
from rosenblatt.core.rows import Vector, aligned_zeros, overflowed, round_up, score_of

#: Up to this many, ``Σ|q·v| ≤ 127·√d·(V + √d/2)`` fits in int32, and ``d·eps`` is small.
MAX_FEATURES = 2**16
#: A row's label is stored as a float32, which is exact up to this.
MAX_CLASSES = 2**24

# A row's *record* is q, then zeros, and then these three as float32, so one fetch brings them all.
_SCALE = -3
_BOUND = -2
_LABEL = -1
_FLOAT_BYTES = 3 * 4

#: The V above: the length of the quantized weights.
_V = 32_000.0
# The range of s and ‖w‖ in which the proof holds.
_MIN_SIZE = 1e-15
_MAX_SIZE = 1e15
#: Adding this and taking it away again rounds a float64 to the nearest whole number.
_ROUNDER = 1.5 * 2.0**52

#: If a larger share of the rows is left in doubt, reading the copy is only extra work.
_MAX_DOUBTS = 0.45
#: This many more doubts are allowed, since an epoch's last call may have only a few rows.
_DOUBTS_BY_CHANCE = 20
#: Judging this much of the copy takes as long as one wait for a full row.
_SCOUTED_BYTES_PER_DOUBT = 6000


class QuantizedRows(NamedTuple):
    """The records, which all classes share, and what one class needs besides."""

    records: np.ndarray  # int8, with a record for each row
    floats: np.ndarray  # the same memory, seen as float32
    v: Vector  # the quantized weights, as long as a record
    buffer: np.ndarray  # for the deferred losses
    loss: Vector  # its one entry is the epoch's loss so far
    positive_class: float
    right_at_zero: float  # see ``as_primal``
    scouts: bool = False  # see ``_next_in_doubt``


class QuantizedLoop:
    """A ``Loop`` that judges rows from the copy.

    When the copy proves too little it pauses, each time for twice as many calls, and ``fallback``
    does the work.
    """

    def __init__(self, learner: Learner, fallback: Loop) -> None:
        self._data = learner.data
        self._weights = learner.weights
        self._positive_class = float(learner.positive_class)
        self._rule, self._right_at_zero = as_primal(learner.rule)
        self._fallback = fallback
        self._pause = 0
        self._next_pause = 1

    @cached_property
    def _copy(self) -> QuantizedRows:
        records = _shared_records(self._data)
        return QuantizedRows(
            records=records,
            floats=records.view(np.float32),
            v=aligned_zeros((records.shape[1],), np.int16),
            buffer=loss_buffer(len(self._weights.w)),
            loss=np.zeros(1),
            positive_class=self._positive_class,
            right_at_zero=self._right_at_zero,
        )

    def __call__(self, rows: Vector, state: LoopState) -> PassResult:
        if self._pause:
            self._pause -= 1
            return self._fallback(rows, state)

        X = self._data.X
        result, doubts = quantized_pass(X, self._copy, self._weights, self._rule, rows, state)
        visited, mistakes, updates, loss, has_overflowed = result
        self._adapt(visited, doubts)
        is_delta_rule = self._right_at_zero != 0
        if is_delta_rule:
            _, loss_before, _ = state
            loss = loss_before + mistakes / 2
        return visited, mistakes, updates, loss, has_overflowed

    def _adapt(self, visited: int, doubts: int) -> None:
        """Decide from one call's doubts whether the next call should scout, or pause."""
        record_bytes = len(self._copy.v)
        scouts = doubts * _SCOUTED_BYTES_PER_DOUBT > visited * record_bytes
        if scouts != self._copy.scouts:
            self._copy = self._copy._replace(scouts=scouts)
        if doubts > _MAX_DOUBTS * visited + _DOUBTS_BY_CHANCE:
            self._pause = self._next_pause
            self._next_pause *= 2


@compiled
def quantized_pass(
    X: np.ndarray,
    copy: QuantizedRows,
    weights: Weights,
    rule: UpdateRule,
    rows: Vector,
    state: LoopState,
) -> tuple[PassResult, int]:
    """Do what ``primal_pass`` does. Also returns how many rows the copy left in doubt."""
    w, b, _ = weights
    visits, loss_before, max_updates = state
    loss = copy.loss
    loss[0] = loss_before
    mistakes = 0
    updates = 0
    doubts = 0
    waiting = 0  # mistakes whose loss is deferred
    visited = 0
    norm = 0.0  # ‖w‖, or 0 while the quantized weights are out of date
    while updates != max_updates:
        if norm == 0:
            norm = _quantize_weights(w, copy.v)
        margin = margin_to_prove(rule, b[0])
        position, y = _next_in_doubt(X, copy, norm, b[0], margin, rows, visited)
        visited = min(position + 1, len(rows))
        if position == len(rows):
            break

        # Sum the full row in lanes. Only if that is too close to call, take the plain score.
        doubts += 1
        i = rows[unsigned(position)]
        fetch_entries(X, i * len(w), (i + 1) * len(w))
        dot, error = _put_terms_and_sum(X, i, w, copy.buffer, waiting)
        if y * dot - error + y * b[0] > margin:
            continue
        is_surely_wrong = y * dot + error + y * b[0] < margin
        if not is_surely_wrong:
            score = score_of(X, unsigned(i), w, b[0])
            if overflowed(score):
                return (position, mistakes, updates, loss[0], True), doubts
            if y * score > margin or (score == 0 and y == copy.right_at_zero):
                continue

        mistakes += 1
        waiting = defer_loss(copy.buffer, waiting, w, b[0], y, loss, 0)
        if update(X, unsigned(i), y, weights, rule, visits + position):
            updates += 1
            norm = 0.0
    flush_losses(copy.buffer, waiting, w, loss)
    return (visited, mistakes, updates, loss[0], False), doubts


@helper
def _next_in_doubt(
    X: np.ndarray, copy: QuantizedRows, norm: float, b: float, margin: float, rows: Vector, at: int
) -> tuple[int, float]:
    """Return the first position from ``at`` where ``y·score > margin`` is unproved, and its ``y``.

    A row in doubt must come from ``X``, which is a long wait. So a *scout* may also judge each row
    some visits early, and start loading those in doubt. The scout's guess decides nothing.
    """
    record_bytes = len(copy.v)
    if record_bytes <= 512:
        ahead = 24
    elif record_bytes <= 2048:
        ahead = 12
    else:
        ahead = 4

    while at < len(rows):
        i = rows[unsigned(at)]
        later = row_after(rows, at, ahead)
        sums = lanes.zeros(np.int32)
        if copy.scouts:
            scouted = row_after(rows, at, ahead // 3)
            scouted_sums = lanes.zeros(np.int32)
            for j in range(0, record_bytes, CACHE_LINE):
                lanes.prefetch(copy.records, later * record_bytes + j)
                sums = sums + _products_of_line(copy, i, j)
                scouted_sums = scouted_sums + _products_of_line(copy, scouted, j)
            scouted_bound, _ = _lower_bound(copy, scouted, scouted_sums, norm, b)
            if not scouted_bound > margin:
                fetch_entries(X, scouted * X.shape[1], (scouted + 1) * X.shape[1])
        else:
            for j in range(0, record_bytes, CACHE_LINE):
                lanes.prefetch(copy.records, later * record_bytes + j)
                sums = sums + _products_of_line(copy, i, j)

        lower_bound, y = _lower_bound(copy, i, sums, norm, b)
        if not lower_bound > margin:  # a NaN proves nothing
            return at, y
        at += 1
    return at, 0.0


@helper
def _products_of_line(copy: QuantizedRows, i: int, j: int) -> lanes.Lanes:
    """Return the part of ``q·v`` that comes from the cache line at ``j`` in record ``i``."""
    start = i * len(copy.v) + j
    half = 2 * LANES
    first_half = lanes.paired_products(copy.records, start, copy.v, j)
    second_half = lanes.paired_products(copy.records, start + half, copy.v, j + half)
    return first_half + second_half


@helper
def _lower_bound(
    copy: QuantizedRows, i: int, sums: lanes.Lanes, norm: float, b: float
) -> tuple[float, float]:
    """Return a number that row ``i``'s ``y·score`` is not below, and its ``y``.

    The lanes of ``sums`` add up to ``q·v``.
    """
    floats = copy.floats[unsigned(i)]
    is_positive = floats[_LABEL] == copy.positive_class
    y = 2.0 * is_positive - 1.0  # the processor would often guess an ``if`` wrong
    estimate = np.float64(floats[_SCALE]) * lanes.total(sums) * (1 / _V)  # of w·x / ‖w‖
    # Adding y·b keeps a lower bound a lower bound, because rounding is monotonic.
    return (y * estimate - floats[_BOUND]) * norm + y * b, y


@helper
def _put_terms_and_sum(
    X: np.ndarray, i: int, w: Vector, buffer: np.ndarray, waiting: int
) -> tuple[float, float]:
    """Put the terms of ``w·x`` in the buffer. Returns their sum in lanes, and its ``slack``."""
    sums = lanes.zeros(np.float64)
    sizes = lanes.zeros(np.float64)
    for j in range(0, len(w), LANES):
        terms = lanes.convert(products(X, i * len(w), w, j, len(w) - j), np.float64)
        put_terms(buffer, waiting, j, terms)
        sums = sums + terms
        sizes = sizes + lanes.magnitude(terms)
    return lanes.total(sums), slack(lanes.total(sizes), w)


@helper
def _quantize_weights(w: Vector, v: Vector) -> float:
    """Fill ``v`` from ``w``. Returns ``‖w‖``, or NaN if that is out of the proof's range."""
    d = len(w)
    squares = lanes.zeros(np.float64)
    for j in range(0, d, LANES):
        part = lanes.convert(lanes.load(w, j, d - j), np.float64)
        squares = squares + part * part
    norm = math.sqrt(lanes.total(squares))
    if not _MIN_SIZE < norm < _MAX_SIZE:
        return np.nan

    factor = _V / norm
    for j in range(0, d, LANES):
        part = lanes.convert(lanes.load(w, j, d - j), np.float64)
        rounded = (part * factor + _ROUNDER) - _ROUNDER
        lanes.store(v, j, lanes.convert(rounded, np.int16))
    return norm


def _shared_records(data: SharedRows) -> np.ndarray:
    """Return the records of a fit's rows, which the first learner to ask makes for all."""
    # One thread makes them all, since two were slower at touching the same new memory.
    with data.lock:
        if data.quantized is None:
            n_rows, n_features = data.X.shape
            record_bytes = round_up(n_features + _FLOAT_BYTES, CACHE_LINE)
            records = aligned_zeros((n_rows, record_bytes), np.int8)
            for start in range(0, n_rows, data.rows_a_call):
                labels = data.labels[start : start + data.rows_a_call].astype(np.float32)
                quantize(data.X, labels, start, records, records.view(np.float32))
            data.quantized = records
    return data.quantized


@compiled
def quantize(
    X: np.ndarray, labels: Vector, start: int, records: np.ndarray, floats: np.ndarray
) -> None:
    """Fill the records of the rows from ``start``, one for each label. They must start as zeros."""
    d = X.shape[1]
    record_bytes = records.shape[1]
    relative_error = math.sqrt(d) / (2 * _V) + (d + 2) * np.finfo(X.dtype).eps
    for i in range(start, start + len(labels)):
        peaks = lanes.zeros(np.float64)
        squares = lanes.zeros(np.float64)
        for j in range(0, d, LANES):
            x = lanes.convert(lanes.load(X, i * d + j, d - j), np.float64)
            peaks = lanes.larger(peaks, lanes.magnitude(x))
            squares = squares + x * x
        norm = math.sqrt(lanes.total(squares))
        if not norm < _MAX_SIZE:  # too large, or NaN: this row will always be in doubt
            floats[i, _BOUND] = np.nan
            floats[i, _LABEL] = labels[i - start]
            continue

        # The largest entry becomes ±127. The scale is first rounded as it will be stored.
        wanted_scale = max(lanes.largest(peaks) * (1 / 127), _MIN_SIZE)
        scale = np.float64(np.float32(wanted_scale))
        factor = 1 / scale
        squared_errors = lanes.zeros(np.float64)
        for j in range(0, d, LANES):
            fetch_lanes(X, (i + 2) * d + j)
            x = lanes.convert(lanes.load(X, i * d + j, d - j), np.float64)
            q = (x * factor + _ROUNDER) - _ROUNDER
            lanes.store(records, i * record_bytes + j, lanes.convert(q, np.int8))
            e = x - q * scale
            squared_errors = squared_errors + e * e

        # These come last, since the final vector of q may reach over their place.
        error = math.sqrt(lanes.total(squared_errors))
        bound = error + (norm + error) * relative_error
        floats[i, _SCALE] = scale
        floats[i, _BOUND] = 1.01 * bound + scale * 0.01
        floats[i, _LABEL] = labels[i - start]
