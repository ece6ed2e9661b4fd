"""The checks that decide the answer. No tolerance in this file can turn a no into a yes."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from rosenblatt.common.arrays import squared_norms
from rosenblatt.separability.deadline import OutOfTime
from rosenblatt.separability.integer_systems import Block, check_size
from rosenblatt.separability.result import Witness
from rosenblatt.separability.rows import EPSILON, TINY, SignedRows

# Up to this many cells, exact arithmetic is quick enough to use where a bound would do.
_FEW_CELLS = 20_000
# A bound from floats stands in for an exact margin when it gives away less than this share.
_SHARP = 1e-6


@dataclass(frozen=True, eq=False)
class ProvedPlane:
    plane: np.ndarray
    squared_margin: fmpq  # never above the true value


def prove_plane(rows: SignedRows, plane: np.ndarray) -> ProvedPlane | None:
    """The plane with its margin if, read as shortest decimals, it is right on every row."""
    if not np.isfinite(plane).all():
        return None
    lowest = _lowest_score(rows, plane)
    if lowest <= 0:
        return None
    if rows.width <= _FEW_CELLS:
        squared_length = sum(value**2 for value in rows.rationals(plane))
    else:
        squared_length = binary(plane @ plane * (1 + (rows.width + 4) * EPSILON) + TINY)
    return ProvedPlane(plane, lowest**2 / squared_length)


def _lowest_score(rows: SignedRows, plane: np.ndarray) -> fmpq:
    """The lowest score, or slightly less. Any number up to 0 says that some row is wrong."""
    scores, error = rows.scores(plane), rows.score_error(plane)
    close = np.arange(rows.count)
    if np.isfinite(error):
        if scores.min() + error <= 0:
            return fmpq()
        close = np.flatnonzero(scores - error <= scores.min() + error)
        errors = rows.score_error(plane, close)
        lows, high = scores[close] - errors, (scores[close] + errors).min()
        close = close[lows <= high]
        if lows.min() > (1 - _SHARP) * high > 0 and rows.count_cells(close) > _FEW_CELLS:
            return binary(lows.min())
    exact_scores = []
    for _, score in rows.exact_scores(list(rows.rationals(plane)), close):
        if score <= 0:
            return score
        exact_scores.append(score)
    return min(exact_scores)


def prove_witness(rows: SignedRows, indices: Any) -> Witness | None:
    """Exact weights for some of the given rows, if their classes' hulls meet."""
    indices = [int(index) for index in indices]
    check_size(rows.count_cells(indices))
    weights = Block(rows, [rows.exact(index) for index in indices]).balance()
    if weights is None or min(weights) < 0:
        return None
    kept = sorted(pair for pair in zip(indices, weights, strict=True) if pair[1])
    fractions = []
    for _, weight in kept:
        rows.deadline.check()
        fractions.append(Fraction(int(weight.p), int(weight.q)))  # of any length
    return Witness([index for index, _ in kept], fractions)


def is_widest(
    rows: SignedRows, proved: ProvedPlane, indices: Any, weights: np.ndarray, within: float
) -> bool:
    """Whether the weights show that no plane has a margin larger by the share ``within``.

    A plane of length 1 scores a weighted mean of rows at least its margin and at most the
    mean's length. So every such length caps every margin.
    """
    weights = np.maximum(weights, 0)
    weights = weights / weights.sum()
    if not (len(weights) and np.isfinite(weights).all()):
        return False
    allowed = proved.squared_margin * binary(1 + within) ** 2
    block = rows.take(indices)
    relative = (len(weights) + rows.width + 4) * EPSILON + rows.cell_error
    error = length(2 * relative * (weights @ abs(block)) + rows.cell_floor)
    excess = length(weights @ block) - root(allowed, up=False)
    if abs(excess) > error:
        return excess < 0
    exact_weights = [binary(weight) for weight in weights]
    mean: dict[int, fmpq] = {}
    for index, weight in zip(indices, exact_weights, strict=True):
        for column, value in rows.exact(index).items():
            mean[column] = mean.get(column, 0) + weight * value
    return sum(value**2 for value in mean.values()) <= allowed * sum(exact_weights, fmpq()) ** 2


def squared_radius(rows: SignedRows) -> fmpq:
    """max ‖(x, 1)‖², or slightly more."""
    # A power of two scales exactly, and keeps the squares finite.
    scale = 1.0 if rows.scales.max() < 2.0**480 else 2.0**-560
    squares = squared_norms(rows.X if scale == 1 else rows.X * scale) + scale**2
    slack = 1 + (rows.most_terms + 4) * EPSILON + 2 * rows.cell_error
    slack += 4 * rows.cell_floor * rows.most_terms
    longest = np.flatnonzero(squares * slack**2 >= squares.max())
    bound = binary(squares.max() * slack) / binary(scale) ** 2
    if rows.count_cells(longest) > _FEW_CELLS:
        return bound
    try:
        entries = (rows.exact(index).values() for index in rows.distinct(longest))
        return max(sum((value**2 for value in row), fmpq()) for row in entries)
    except OutOfTime:
        return bound


def root(square: fmpq, *, up: bool) -> float:
    """A square root, rounded to the side on which Novikoff's bound stays true."""
    shift = max(0, 200 + square.q.bit_length() - square.p.bit_length()) // 2
    scaled = square * 4**shift
    whole = scaled.floor().isqrt()
    if up and whole**2 != scaled:
        whole += 1
    return rounded(fmpq(whole, 2**shift), up=up)


def rounded(number: fmpq, *, up: bool) -> float:
    """The nearest float that, in binary and as a decimal, is on the given side of ``number``."""
    context = Context(prec=40, rounding=ROUND_CEILING if up else ROUND_FLOOR)
    target = context.divide(Decimal(int(number.p)), Decimal(int(number.q)))
    value = float(target)
    readings = (Decimal(value), Decimal(str(value)))
    if min(readings) < target if up else max(readings) > target:
        value = math.nextafter(value, math.inf if up else 0)
    return value


def length(vector: np.ndarray) -> float:
    """The Euclidean norm, without overflow or underflow on the way."""
    largest = abs(vector).max()
    return float(largest and largest * np.linalg.norm(vector / largest))


def binary(number: float) -> fmpq:
    """A float's own value, not its shortest decimal."""
    return fmpq(*float(number).as_integer_ratio())
