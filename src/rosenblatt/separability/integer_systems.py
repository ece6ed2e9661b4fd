"""Exact linear algebra on a few rows, by FLINT."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from flint import fmpq, fmpz, fmpz_mat, nmod_mat

from rosenblatt.separability.deadline import GaveUp
from rosenblatt.separability.rows import SignedRows

MAX_EXACT_CELLS = 4_000_000
# FLINT does this many products of machine words in a fraction of a second.
_BRIEF_WORK = 2e7
_PRIME = 2**61 - 1

_Answer = TypeVar("_Answer")
_Integers = list[list[int]]


def check_size(cells: int) -> None:
    """Give up on exact arithmetic with too many numbers."""
    if cells > MAX_EXACT_CELLS:
        raise GaveUp(
            f"the proof needs exact arithmetic on {cells:,} numbers at once, "
            f"and the limit is {MAX_EXACT_CELLS:,}"
        )


class IntegerRows:
    """Some rows as a matrix of integers.

    It has only the columns that the rows use, each multiplied by its common denominator. That
    changes neither which rows are independent, nor which weights make them sum to zero.
    """

    def __init__(self, rows: SignedRows, entries: list[dict[int, fmpq]]) -> None:
        self._deadline = rows.deadline
        denominators: dict[int, fmpz] = {}
        for row in entries:
            self._deadline.check()
            for column, value in row.items():
                denominators[column] = value.q.lcm(denominators.get(column, 1))
        check_size(len(entries) * len(denominators))
        self._denominators = list(denominators.values())
        self._integers: _Integers = []
        for row in entries:
            self._deadline.check()
            scaled = [int((row[j] * q).p) if j in row else 0 for j, q in denominators.items()]
            self._integers.append(scaled)

    def independent_rows(self) -> list[int]:
        """The places of some independent rows. Earlier rows are preferred."""
        return self._run(_independent_rows, self._bits())

    def balance(self) -> list[fmpq] | None:
        """Weights of any sign that sum to 1 and make the rows sum to zero, if there are any."""
        solution = self._run(_balance, self._bits())
        if solution is None:
            return None
        numerators, denominator = solution
        return self._divide(numerators, denominator)

    def gram_solve(self, targets: np.ndarray) -> np.ndarray:
        """The u with (A·Aᵀ)·u = targets, for independent rows A."""
        # Products of rows do change when columns are scaled unequally. So the `factors` make the
        # matrix common·A, and the right side is scaled to match, and to make it whole.
        common = _lcm(self._denominators)
        factors = [int(common // denominator) for denominator in self._denominators]
        target_scale = _lcm(target.q for target in targets)
        right = [int((target * target_scale * common**2).p) for target in targets]
        bits = 2 * (self._bits() + max(factors).bit_length())
        numerators, denominator = self._run(_gram_solve, bits, factors, right)
        return np.array(self._divide(numerators, denominator * target_scale), object)

    def _bits(self) -> int:
        """The length of the longest integer."""
        largest = max(max(max(row), -min(row)) for row in self._integers)
        return largest.bit_length()

    def _run(self, function: Callable[..., _Answer], bits: int, *arguments: object) -> _Answer:
        """Call ``function`` on the integers, in a child process if it may take long."""
        work = len(self._integers) ** 2 * len(self._denominators) * (1 + bits / 64) ** 2
        if work > _BRIEF_WORK:
            return self._deadline.run_in_child(function, self._integers, *arguments)
        self._deadline.check()
        return function(self._integers, *arguments)

    def _divide(self, numerators: list[fmpz], denominator: fmpz) -> list[fmpq]:
        quotients = []
        for numerator in numerators:
            self._deadline.check()
            quotients.append(fmpq(numerator, denominator))
        return quotients


def _lcm(numbers: Iterable[fmpz]) -> fmpz:
    multiple = fmpz(1)
    for number in numbers:
        multiple = multiple.lcm(number)
    return multiple


def _independent_rows(matrix: _Integers) -> list[int]:
    """Find rows that are independent modulo a prime, and are therefore independent."""
    # They are the pivot columns of the transpose's echelon form.
    echelon, rank = nmod_mat(fmpz_mat(matrix).transpose(), _PRIME).rref()
    pivots = []
    place = 0
    for row in range(rank):
        while echelon[row, place] == 0:
            place += 1
        pivots.append(place)
    return pivots


def _balance(matrix: _Integers) -> tuple[list[fmpz], fmpz] | None:
    """Solve Σ weight·(1, row) = (1, 0, …, 0). Return the weights' numerators and denominator."""
    lifted = [[1, *row] for row in matrix]
    # Only independent rows get a weight. Each of their columns is an equation.
    unknowns = _independent_rows(lifted)
    weighted_rows = [lifted[row] for row in unknowns]
    equations = [list(column) for column in zip(*weighted_rows, strict=True)]

    # Solve a square system of independent equations. The first is the one that sums the weights.
    square = fmpz_mat([equations[place] for place in _independent_rows(equations)])
    right = fmpz_mat([[1]] + [[0]] * (len(unknowns) - 1))
    solution, denominator = _solve(square, right)

    # The equations that were left out must hold as well.
    column_sums = (fmpz_mat(equations) * solution).entries()[1:]
    if any(column_sums):
        return None
    numerators = dict(zip(unknowns, solution.entries(), strict=True))
    return [numerators.get(row, fmpz()) for row in range(len(matrix))], denominator


def _gram_solve(matrix: _Integers, factors: list[int], right: list[int]) -> tuple[list[fmpz], fmpz]:
    """Solve (B·Bᵀ)·u = right, where B is the matrix with each column times its factor."""
    scaled = []
    for row in matrix:
        scaled.append([cell * factor for cell, factor in zip(row, factors, strict=True)])
    rows = fmpz_mat(scaled)
    solution, denominator = _solve(rows * rows.transpose(), fmpz_mat(len(right), 1, right))
    return solution.entries(), denominator


def _solve(square: fmpz_mat, right: fmpz_mat) -> tuple[fmpz_mat, fmpz]:
    """Solve a system exactly. Return the solution's numerators and their one denominator."""
    solution: Any = square.solve(right)  # It is an fmpq_mat, which FLINT's type hints do not say.
    return solution.numer_denom()
