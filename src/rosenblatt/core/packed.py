"""The primal form for many sparse rows, judged from a copy of four bytes an entry.

An entry is one int32, ``k``. Its low bits are the column, and the others bring ``s·k`` as near as
they can to the value, with ``s = max|x|/2³⁰``: so ``x = s·k + e``. The weights are ``w = t·v + f``
with ``v`` in int16, ``t = B/V`` and ``B ≥ max|w|``, so that ``|f| ≤ t/2``. The integer ``k·v`` is
exact, and in 1-norms::

    |w·x − s·t·(k·v)| = |e·w + s·k·f| ≤ B·(‖e‖ + (‖x‖ + ‖e‖)/2V)

With ``n`` entries, the plain loop's own sum is within ``(n + 2)·eps·B·‖x‖`` of ``w·x``. A row's
*blur* is the sum of these factors of ``B``, with ``‖e‖`` measured. It is then raised by 1% and by
``10⁻²⁰``, which is far more than the float64 rounding in ``e``, the norms and the estimate, and
than the blur's own rounding to float32. ``max|x|`` and ``B`` are kept within 10^±15, so nothing
overflows, and underflow loses less than the ``10⁻²⁰·B``. Outside that range nothing is proved.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.fetch import fetch_entries, fetch_lanes, visit_after
from rosenblatt.core.jit import compiled, helper, round_like, unsigned
from rosenblatt.core.jit.lanes import (
    LANES,
    convert,
    larger,
    largest,
    load,
    magnitude,
    prefetch,
    store,
    total,
    zeros,
)
from rosenblatt.core.primal import Line, Place, Rule, Tally, step_for
from rosenblatt.core.rows import Csr, Vector, overflowed

#: More would leave a value fewer than nine bits.
MOST_COLUMNS = 2**22
#: A record is the entries, zeros, and three 32-bit notes that end a line of ``LANES`` words.
NOTES = 3
_SCALE, _BLUR, _LABEL = range(-NOTES, 0)

_MOST_ENTRIES = 2**16  # with no more, k·v fits in int64, and n·eps is small
_V = 32_000.0
_LEAST, _MOST = 1e-15, 1e15
_ROUNDER = 1.5 * 2.0**52  # adding this and taking it away leaves the nearest whole number
_ROWS_AHEAD = 8


class Packed(NamedTuple):
    """The records, which classes share, and one class's compact weights."""

    words: Vector  # int32
    notes: Vector  # the same memory, as float32
    starts: Vector  # of each row and one more: its record's first line, and its ``indptr``
    column_bits: int
    positive_class: float
    v: Vector
    doubts: Vector  # one entry: how many rows the copy has left in doubt


@compiled
def pack_rows(
    X: Csr, labels: Vector, start: int, words: Vector, notes: Vector, starts: Vector, bits: int
) -> None:
    """Fill the records, so far zeros, of the rows from ``start``, which have these labels."""
    gap, eps = float(1 << bits), np.finfo(X.data.dtype).eps
    for i in range(start, start + len(labels)):
        first, end = X.indptr[i], X.indptr[i + 1]
        record, close = starts[i, 0] * LANES, starts[i + 1, 0] * LANES
        notes[close + _LABEL] = labels[i - start]
        peaks = sizes = errors = zeros(np.float64)
        for k in range(first, end, LANES):
            x = magnitude(convert(load(X.data, k, end - k), np.float64))
            peaks, sizes = larger(peaks, x), sizes + x
        size = total(sizes)
        if not (size < _MOST and end - first <= _MOST_ENTRIES):  # NaN too
            notes[close + _BLUR] = np.nan
            for k in range(first, end):
                words[record + k - first] = X.indices[k]
            continue
        scale = np.float64(np.float32(max(largest(peaks), _LEAST) * 2.0**-30))
        inverse = 1 / scale
        for k in range(first, end, LANES):
            fetch_lanes(X.data, k + 512)
            x = convert(load(X.data, k, end - k), np.float64)
            columns = convert(load(X.indices, k, end - k), np.float64)
            word = (((x * inverse - columns) * (1 / gap) + _ROUNDER) - _ROUNDER) * gap + columns
            store(words, record + k - first, end - k, convert(word, np.int32))
            errors = errors + magnitude(x - word * scale)
        error, share = total(errors), 1 / (2 * _V) + (end - first + 2) * eps
        notes[close + _SCALE] = scale
        notes[close + _BLUR] = 1.01 * (error + (size + error) * share) + 1e-20


@helper
def _round_weights(w: Vector, v: Vector) -> float:
    """Fill ``v``. Returns ``B``, with room for the weights to grow."""
    columns, peaks, sizes = len(w), zeros(np.float64), zeros(np.float64)
    for j in range(0, columns, LANES):
        part = magnitude(convert(load(w, j, columns - j), np.float64))
        peaks, sizes = larger(peaks, part), sizes + part
    if not total(sizes) < _MOST:  # NaN too
        return np.nan
    bound = max(1.5 * largest(peaks), _LEAST)
    for j in range(0, columns, LANES):
        part = convert(load(w, j, columns - j), np.float64) * (_V / bound)
        store(v, j, columns - j, convert((part + _ROUNDER) - _ROUNDER, np.int16))
    return bound


@helper
def _next_in_doubt(
    packed: Packed, bound: float, b: float, margin: float, rows: Vector, at: int
) -> tuple[int, float]:
    """The first position from ``at`` where ``y·score > margin`` is unproved, and that ``y``."""
    words, notes, starts, v = packed.words, packed.notes, packed.starts, packed.v
    mask = (1 << packed.column_bits) - 1

    def record(i: int) -> int:
        return starts[unsigned(i), 0] * LANES

    def term(k: int) -> int:
        word = np.int64(words[unsigned(k)])
        return word * v[unsigned(word & mask)]

    def four(k: int) -> int:
        return (term(k) + term(k + 1)) + (term(k + 2) + term(k + 3))

    while at < len(rows):
        prefetch(starts, 2 * visit_after(rows, at, 2 * _ROWS_AHEAD) + 2)
        i, later = rows[unsigned(at)], visit_after(rows, at, _ROWS_AHEAD)
        coming, end, close = record(later), record(later + 1), record(i + 1)
        dot = 0
        for k in range(record(i), close - LANES, LANES):
            prefetch(words, min(coming, end - LANES))
            coming += LANES
            dot += four(k) + four(k + 4) + four(k + 8) + four(k + 12)
        for k in range(coming, end, LANES):
            prefetch(words, k)
        k = close - LANES
        dot += four(k) + four(k + 4) + four(k + 8) + term(k + 12)  # and then the notes
        sign = 2.0 * (notes[unsigned(close + _LABEL)] == packed.positive_class) - 1.0
        estimate = np.float64(notes[unsigned(close + _SCALE)]) * dot * (1 / _V)
        # Adding y·b keeps the order of two numbers, because rounding is monotonic.
        if not (sign * estimate - notes[unsigned(close + _BLUR)]) * bound + sign * b > margin:
            return at, sign
        at += 1
    return at, 0.0


@compiled
def packed_pass(
    X: Csr, line: Line, rule: Rule, packed: Packed, rows: Vector, place: Place
) -> Tally:
    """Do what ``primal_pass`` does, but with no average and no early return."""
    w, b, v, starts = line.w, line.b, packed.v, packed.starts
    mask = (1 << packed.column_bits) - 1
    mistakes = updates = 0
    position, bound, loss = -1, 0.0, place[1]
    while True:
        if bound == 0:
            bound = _round_weights(w, v)
        margin = rule.margin + (b[0] - b[0])  # NaN if b has overflowed: then nothing is proved
        position, y = _next_in_doubt(packed, bound, b[0], margin, rows, position + 1)
        if position == len(rows):
            return position, mistakes, updates, loss, False
        packed.doubts[0] += 1
        i = rows[unsigned(position)]
        first, end = starts[unsigned(i), 1], starts[unsigned(i + 1), 1]
        fetch_entries(X.data, first, end)
        # The record has the columns too, and is at hand.
        values, words = X.data[first:end], packed.words[starts[unsigned(i), 0] * LANES :]
        for k in range(len(values)):
            prefetch(w, words[k] & mask)
        dot = 0.0
        for k in range(len(values)):
            dot += w[unsigned(words[k] & mask)] * values[k]
        score = round_like(w, dot) + b[0]
        if overflowed(score):
            return position, mistakes, updates, loss, True
        if y * score > margin:
            continue

        mistakes += 1
        loss -= y * score
        step = step_for(X, unsigned(i), y, rule)
        if step == 0:
            continue
        b[0] += step * rule.intercept_rate
        updates += 1
        step, inverse = round_like(w, step), _V / bound
        for k in range(len(values)):
            j = unsigned(words[k] & mask)
            w[j] += step * values[k]
            if bound > 0 and abs(w[j]) <= bound:
                v[j] = np.int32((w[j] * inverse + _ROUNDER) - _ROUNDER)
            elif bound > 0:  # it is outgrown. A NaN stays, since renewing costs a pass over w
                bound = 0.0
