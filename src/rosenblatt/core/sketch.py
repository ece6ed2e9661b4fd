"""A screen that judges rows from a copy of one byte an entry, an eighth of the memory traffic.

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

from rosenblatt.core.jit import (
    compiled,
    compiled_for,
    integer_dot,
    larger,
    prefetch,
    reassociated,
    unsigned,
)
from rosenblatt.core.rows import Rows, Vector
from rosenblatt.core.screen import next_in_doubt, note_update, surely_beyond
from rosenblatt.core.shortcuts import fetch_entry, fetch_row

#: With no more, ``Σ|q·v| ≤ 127·√d·(V + √d/2)`` fits in int32, and ``d·eps`` is small.
MOST_COLUMNS = 2**16
_V = 32_000.0
_LEAST, _MOST = 1e-15, 1e15

# How many visits ahead the copy of a row is fetched, and then the row itself if it will be needed.
_COPY_AHEAD, _ROW_AHEAD = 32, 12


class Sketch(NamedTuple):
    """The compact rows, which classes share, and one class's compact weights."""

    q: Vector  # int8, padded with zeros to a multiple of LANES columns
    scale_and_blur: Vector  # float32, two a row
    v: Vector  # int16, padded likewise
    norm: Vector  # one entry: ‖w‖, or NaN where it is out of range
    doubts: Vector  # one entry: how many rows have gone to the plain loop


@reassociated
def _round_row(X: Rows, i: int, q: Vector) -> tuple[float, float, float]:
    """Fill ``q[i]``. Returns ``s``, ``‖x‖`` and ``‖e‖``."""
    largest, squares = 0.0, 0.0
    for j in range(unsigned(X.shape[1])):
        x = np.float64(X[i, j])
        largest = larger(largest, abs(x))
        squares += x * x
    if not squares < _MOST * _MOST:  # NaN too
        return 0.0, np.nan, np.nan
    scale = np.float64(np.float32(max(largest / 127, _LEAST)))
    inverse, errors = 1 / scale, 0.0
    for j in range(unsigned(X.shape[1])):
        x = np.float64(X[i, j])
        rounded = np.rint(x * inverse)
        q[i, j] = np.int32(rounded)
        errors += (x - scale * rounded) * (x - scale * rounded)
    return scale, math.sqrt(squares), math.sqrt(errors)


@compiled
def sketch_rows(X: Rows, start: int, stop: int, q: Vector, scale_and_blur: Vector) -> None:
    columns = X.shape[1]
    share = math.sqrt(columns) / (2 * _V) + (columns + 2) * np.finfo(X.dtype).eps
    for i in range(start, stop):
        if i + 2 < stop:
            fetch_row(X, i + 2)
        scale, norm, error = _round_row(X, unsigned(i), q)
        scale_and_blur[i, 0] = scale
        scale_and_blur[i, 1] = 1.01 * (error + (norm + error) * share) + scale / 100


@reassociated
def _round_weights(sketch: Sketch, w: Vector) -> None:
    squares = 0.0
    for j in range(unsigned(len(w))):
        squares += np.float64(w[j]) * np.float64(w[j])
    if not _LEAST * _LEAST < squares < _MOST * _MOST:
        sketch.norm[0] = np.nan
        return
    sketch.norm[0] = math.sqrt(squares)
    inverse, v = _V / math.sqrt(squares), sketch.v
    for j in range(unsigned(len(w))):
        v[j] = np.int32(np.rint(w[j] * inverse))


@compiled_for(Sketch, note_update)
def _note_update(sketch: Sketch, i: int, step: float, w: Vector) -> None:
    _round_weights(sketch, w)


@compiled_for(Sketch, next_in_doubt)
def _next_in_doubt(
    sketch: Sketch, X: Rows, y: Vector, w: Vector, b: float, margin: float, rows: Vector, at: int
) -> int:
    if at == 0:  # the weights may have moved since the last call
        _round_weights(sketch, w)
    q, scale_and_blur, v = sketch.q, sketch.scale_and_blur, sketch.v
    norm = sketch.norm[0] + (b - b)  # NaN if b has overflowed, for the plain loop to report

    def is_beyond(i: int) -> bool:
        estimate = np.float64(scale_and_blur[i, 0]) * integer_dot(q, i, v) * (1 / _V)
        # Adding y·b keeps the order of two numbers, because rounding is monotonic.
        return (y[i] * estimate - scale_and_blur[i, 1]) * norm + y[i] * b > margin

    while at < len(rows):
        if at + _COPY_AHEAD < len(rows):
            later = rows[unsigned(at + _COPY_AHEAD)]
            fetch_row(q, later)
            prefetch(scale_and_blur, later * 8)
            prefetch(y, later)
            # The weights will have moved little, so a row in doubt now is likely to be then.
            soon = rows[unsigned(at + _ROW_AHEAD)]
            if not is_beyond(unsigned(soon)):
                fetch_row(X, soon)
        i = unsigned(rows[unsigned(at)])
        if not is_beyond(i):
            sketch.doubts[0] += 1
            if not surely_beyond(X, i, y[i], w, b, margin):
                break
        at += 1
    return at
