"""A screen that judges sparse rows from a copy of four bytes an entry, and weights of two.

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

from rosenblatt.core.fetch import fetch_lanes, fetch_row, visit_after
from rosenblatt.core.jit import compiled, compiled_for, helper, unsigned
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
from rosenblatt.core.rows import Csr, Vector, entries, entry
from rosenblatt.core.screen import next_in_doubt, note_update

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
    lines: Vector  # where each record begins, and the last ends, in lines
    column_bits: int
    positive_class: float
    v: Vector
    bound: Vector  # one entry: B; NaN where it is out of range, and 0 until `v` is up to date
    doubts: Vector  # one entry: how many rows have gone to the plain loop


@compiled
def pack_rows(
    X: Csr, labels: Vector, start: int, words: Vector, notes: Vector, lines: Vector, bits: int
) -> None:
    """Fill the records, so far zeros, of the rows from ``start``, which have these labels."""
    gap, eps = float(1 << bits), np.finfo(X.data.dtype).eps
    for i in range(start, start + len(labels)):
        first, end = X.indptr[i], X.indptr[i + 1]
        record, close = lines[i] * LANES, lines[i + 1] * LANES
        peaks = sizes = errors = zeros(np.float64)
        for k in range(first, end, LANES):
            x = magnitude(convert(load(X.data, k, end - k), np.float64))
            peaks, sizes = larger(peaks, x), sizes + x
        size = total(sizes)
        if not (size < _MOST and end - first <= _MOST_ENTRIES):  # NaN too
            notes[close + _BLUR] = np.nan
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
        notes[close + _SCALE], notes[close + _LABEL] = scale, labels[i - start]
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


@compiled_for(Packed, note_update)
def _note_update(packed: Packed, X: Csr, i: int, w: Vector) -> None:
    bound, v = packed.bound[0], packed.v
    if not bound > 0:
        return
    inverse = _V / bound
    for k in entries(X, i):
        j = entry(X, i, k)[0]
        if not abs(w[j]) <= bound:
            packed.bound[0] = 0.0
            return
        v[j] = np.int32((w[j] * inverse + _ROUNDER) - _ROUNDER)


@compiled_for(Packed, next_in_doubt)
def _next_in_doubt(
    packed: Packed, X: Csr, y: Vector, w: Vector, b: float, margin: float, rows: Vector, at: int
) -> int:
    words, notes, lines, v = packed.words, packed.notes, packed.lines, packed.v
    if packed.bound[0] == 0:
        packed.bound[0] = _round_weights(w, v)
    bound = packed.bound[0] + (b - b)  # NaN if b has overflowed, for the plain loop to report
    mask = (1 << packed.column_bits) - 1

    def term(k: int) -> int:
        word = np.int64(words[unsigned(k)])
        return word * v[unsigned(word & mask)]

    def four(k: int) -> int:
        return (term(k) + term(k + 1)) + (term(k + 2) + term(k + 3))

    while at < len(rows):
        prefetch(lines, visit_after(rows, at, 2 * _ROWS_AHEAD))
        i, later = rows[unsigned(at)], visit_after(rows, at, _ROWS_AHEAD)
        prefetch(X.indptr, later)
        coming, end = lines[unsigned(later)] * LANES, lines[unsigned(later + 1)] * LANES
        first, close = lines[unsigned(i)] * LANES, lines[unsigned(i + 1)] * LANES
        dot = 0
        for k in range(first, close - LANES, LANES):
            prefetch(words, min(coming, end - LANES))
            coming += LANES
            dot += four(k) + four(k + 4) + four(k + 8) + four(k + 12)
        for k in range(coming, end, LANES):
            prefetch(words, k)
        k = close - LANES
        dot += four(k) + four(k + 4) + four(k + 8) + term(k + 12)
        sign = 2.0 * (notes[unsigned(close + _LABEL)] == packed.positive_class) - 1.0
        estimate = np.float64(notes[unsigned(close + _SCALE)]) * dot * (1 / _V)
        # Adding y·b keeps the order of two numbers, because rounding is monotonic.
        if not (sign * estimate - notes[unsigned(close + _BLUR)]) * bound + sign * b > margin:
            prefetch(y, i)
            prefetch(X.data, X.indptr[unsigned(i)])
            fetch_row(X, i)
            for k in range(first, close - NOTES):
                prefetch(w, words[unsigned(k)] & mask)
            packed.doubts[0] += 1
            break
        at += 1
    return at
