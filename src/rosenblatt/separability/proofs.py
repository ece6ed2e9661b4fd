"""Proving what a solver proposes. No tolerance in this file can turn a no into a yes."""

import math
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

import numpy as np
from flint import fmpq

from rosenblatt.common.arrays import squared_norms
from rosenblatt.separability.deadline import OutOfTime
from rosenblatt.separability.integer_systems import IntegerRows, check_size
from rosenblatt.separability.result import Witness
from rosenblatt.separability.rows import EPSILON, TINY, SignedRows

# Up to this many cells, exact arithmetic is quick enough to use where a bound would do.
_FEW_CELLS = 20_000
# A bound from floats stands in for an exact margin when it gives away less than this share.
_SHARP = 1e-6


@dataclass(frozen=True, eq=False)
class Proposal:
    """What a solver believes: a plane with the weighted rows that it rests on, or a witness.

    A witness has rows and no plane. A solver that found nothing leaves all the fields empty.
    """

    plane: np.ndarray | None = None
    indices: list[int] = field(default_factory=list)
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, eq=False)
class ProvedPlane:
    """A plane that separates the rows. Its ``squared_margin`` is never above the true value."""

    plane: np.ndarray
    squared_margin: fmpq


def prove_plane(rows: SignedRows, plane: np.ndarray) -> ProvedPlane | None:
    """Prove that the plane, read as shortest decimals, is right on every row, if it is."""
    if not np.isfinite(plane).all():
        return None
    lowest = _lowest_score(rows, plane)
    if lowest <= 0:
        return None
    if rows.width <= _FEW_CELLS:
        squared_length = sum(value**2 for value in rows.rationals(plane))
    else:
        # The length is rounded up, so that the margin is not overstated.
        slack = 1 + (rows.width + 4) * EPSILON
        squared_length = binary_value(plane @ plane * slack + TINY)
    return ProvedPlane(plane, lowest**2 / squared_length)


def _lowest_score(rows: SignedRows, plane: np.ndarray) -> fmpq:
    """The lowest exact score, or slightly less. Any number up to 0 says that some row is wrong."""
    scores = rows.scores(plane)
    error = rows.score_error(plane)
    # These are the rows that may have the lowest score. Where floats overflow, any row may.
    suspects = np.arange(rows.count)
    if np.isfinite(error):
        # Each exact score is within `error` of its float, so the lowest is at most this.
        ceiling = scores.min() + error
        if ceiling <= 0:
            return fmpq()
        suspects = np.flatnonzero(scores - error <= ceiling)

        # Each row's own error bound is tighter, and clears more rows.
        errors = rows.score_error(plane, suspects)
        floors = scores[suspects] - errors
        ceiling = (scores[suspects] + errors).min()
        suspects = suspects[floors <= ceiling]

        # The lowest score lies between the lowest floor and the ceiling.
        is_sharp = floors.min() > (1 - _SHARP) * ceiling > 0
        if is_sharp and rows.count_cells(suspects) > _FEW_CELLS:
            return binary_value(floors.min())

    exact_scores = []
    for _, score in rows.exact_scores(list(rows.rationals(plane)), suspects):
        if score <= 0:
            return score
        exact_scores.append(score)
    return min(exact_scores)


def prove_witness(rows: SignedRows, indices: list[int]) -> Witness | None:
    """Find exact weights, none negative, that make the given rows sum to zero."""
    indices = [int(index) for index in indices]
    check_size(rows.count_cells(indices))
    entries = [rows.exact(index) for index in indices]
    weights = IntegerRows(rows, entries).balance()
    if weights is None or min(weights) < 0:
        return None
    kept_rows = []
    fractions = []
    for index, weight in sorted(zip(indices, weights, strict=True)):
        if weight:
            rows.deadline.check()
            kept_rows.append(index)
            # `rationals.fraction` would refuse a long number, and a weight may be of any length.
            fractions.append(Fraction(int(weight.p), int(weight.q)))
    return Witness(kept_rows, fractions)


def is_widest(
    rows: SignedRows, proved: ProvedPlane, indices: list[int], weights: np.ndarray, within: float
) -> bool:
    """Whether the weights show that no plane has a margin larger by the share ``within``.

    Let m be any weighted mean of rows, and u any plane of length 1. Every row scores at least u's
    margin, so their mean does too: margin ≤ u·m ≤ ‖m‖. So no margin exceeds ‖m‖, and it is enough
    to show that ‖m‖ ≤ (1 + within) × the proved margin.
    """
    weights = np.maximum(weights, 0)
    weights = weights / weights.sum()
    if not (len(weights) and np.isfinite(weights).all()):
        return False
    allowed_square = proved.squared_margin * binary_value(1 + within) ** 2

    # Floats decide, unless ‖m‖ is within their error of what is allowed.
    block = rows.take(indices)
    relative_error = (len(weights) + rows.width + 4) * EPSILON + rows.cell_error
    error = length(2 * relative_error * (weights @ abs(block)) + rows.cell_floor)
    excess = length(weights @ block) - rounded_root(allowed_square, up=False)
    if abs(excess) > error:
        return excess < 0

    # Read exactly, the weights need not sum to 1. So m is `total` divided by their sum.
    exact_weights = [binary_value(weight) for weight in weights]
    total: dict[int, fmpq] = {}
    for index, weight in zip(indices, exact_weights, strict=True):
        for column, value in rows.exact(index).items():
            total[column] = total.get(column, 0) + weight * value
    squared_total = sum(value**2 for value in total.values())
    return squared_total <= allowed_square * sum(exact_weights, fmpq()) ** 2


def squared_radius(rows: SignedRows) -> fmpq:
    """max ‖(x, 1)‖², or slightly more."""
    # A power of two scales exactly, and keeps the squares finite.
    scale = 1.0 if rows.scales.max() < 2.0**480 else 2.0**-560
    scaled = rows.X if scale == 1 else rows.X * scale
    squares = squared_norms(scaled) + scale**2

    # Each of these is within the factor `slack` of its exact value. That allows for the rounding
    # of the sum, and for the error in the cells: first the relative part, and then the absolute.
    slack = 1 + (rows.most_terms + 4) * EPSILON + 2 * rows.cell_error
    slack += 4 * rows.cell_floor * rows.most_terms
    bound = binary_value(squares.max() * slack) / binary_value(scale) ** 2

    # Where few rows may be the longest, they are measured exactly.
    suspects = np.flatnonzero(squares * slack**2 >= squares.max())
    if rows.count_cells(suspects) > _FEW_CELLS:
        return bound
    try:
        return max(_squared_length(rows.exact(index)) for index in rows.distinct(suspects))
    except OutOfTime:
        return bound


def _squared_length(entries: dict[int, fmpq]) -> fmpq:
    return sum((value**2 for value in entries.values()), fmpq())


def rounded_root(square: fmpq, *, up: bool) -> float:
    """A square root, rounded up or down. The caller picks the side that keeps its bound true."""
    # A power of four brings the square to about 200 bits or more, so its whole root has 100.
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
    if up and min(readings) < target:
        return math.nextafter(value, math.inf)
    if not up and max(readings) > target:
        return math.nextafter(value, 0)
    return value


def length(vector: np.ndarray) -> float:
    """The Euclidean norm, without overflow or underflow on the way."""
    largest = abs(vector).max()
    if not largest:
        return 0.0
    return float(largest * np.linalg.norm(vector / largest))


def binary_value(number: float) -> fmpq:
    """A float's own value, not its shortest decimal."""
    numerator, denominator = float(number).as_integer_ratio()
    return fmpq(numerator, denominator)
