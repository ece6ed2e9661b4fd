"""A screen that judges dense rows from a copy of one byte an entry: an eighth of the traffic.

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

from rosenblatt.core.fetch import fetch_lanes, fetch_row, visit_after
from rosenblatt.core.jit import compiled, compiled_for, helper, unsigned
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
from rosenblatt.core.rows import Rows, Vector
from rosenblatt.core.screen import next_in_doubt, note_update

#: With no more, ``Σ|q·v| ≤ 127·√d·(V + √d/2)`` fits in int32, and ``d·eps`` is small.
MOST_COLUMNS = 2**16
#: A record is ``q``, zeros, and then three 32-bit notes, so that one fetch brings them all.
NOTE_BYTES = 12
_SCALE, _BLUR, _LABEL = -3, -2, -1

_V = 32_000.0
_LEAST, _MOST = 1e-15, 1e15
_ROUNDER = 1.5 * 2.0**52  # adding this and taking it away leaves the nearest whole number


class Sketch(NamedTuple):
    """The records, which classes share, and one class's compact weights."""

    records: Vector  # int8, one row each
    notes: Vector  # the same memory, as float32
    positive_class: float
    v: Vector  # int16, as long as a record
    norm: Vector  # one entry: ‖w‖; NaN where it is out of range, and 0 until `v` is up to date
    doubts: Vector  # one entry: how many rows have gone to the plain loop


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
            notes[i, _BLUR] = np.nan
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


@compiled_for(Sketch, note_update)
def _note_update(sketch: Sketch, X: Rows, i: int, w: Vector) -> None:
    sketch.norm[0] = 0.0


@compiled_for(Sketch, next_in_doubt)
def _next_in_doubt(
    sketch: Sketch, X: Rows, y: Vector, w: Vector, b: float, margin: float, rows: Vector, at: int
) -> int:
    records, notes, v = sketch.records, sketch.notes, sketch.v
    if sketch.norm[0] == 0:
        sketch.norm[0] = _round_weights(w, v)
    norm = sketch.norm[0] + (b - b)  # NaN if b has overflowed, for the plain loop to report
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
            prefetch(y, i)
            fetch_row(X, i)
            sketch.doubts[0] += 1
            break
        at += 1
    return at
