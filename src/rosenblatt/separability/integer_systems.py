"""Exact linear algebra on a few rows, by FLINT."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import fmpq, fmpz, fmpz_mat, nmod_mat

from rosenblatt.separability.deadline import GaveUp
from rosenblatt.separability.rows import SignedRows

MAX_EXACT_CELLS = 4_000_000
# Work, in products of machine words, that FLINT finishes in a fraction of a second.
_BRIEF = 2e7
_PRIME = 2**61 - 1

Integers = list[list[int]]


class Block:
    """Some rows as integers: the columns they use, each times its common denominator."""

    def __init__(self, rows: SignedRows, entries: list[dict[int, fmpq]]) -> None:
        self._deadline = rows.deadline
        denominators: dict[int, fmpz] = {}
        for row in entries:
            self._deadline.check()
            for column, value in row.items():
                denominators[column] = value.q.lcm(denominators.get(column, 1))
        check_size(len(entries) * len(denominators))
        self.columns = list(denominators)
        self.denominators = list(denominators.values())
        self.integers: Integers = []
        for row in entries:
            self._deadline.check()
            self.integers.append(
                [int((row[j] * q).p) if j in row else 0 for j, q in denominators.items()]
            )

    def independent_rows(self) -> list[int]:
        return self._run(_independent_rows, self._bits())

    def balance(self) -> list[fmpq] | None:
        """Weights of any sign that sum to 1 and make the rows sum to zero, if there are any."""
        solution = self._run(_balance, self._bits())
        return solution and self._divide(*solution)

    def gram_solve(self, targets: np.ndarray) -> np.ndarray:
        """The u with (A·Aᵀ)·u = targets, for independent rows A."""
        common, target_scale = _lcm(self.denominators), _lcm(target.q for target in targets)
        factors = [int(common // denominator) for denominator in self.denominators]
        right = [int((target * target_scale * common**2).p) for target in targets]
        bits = 2 * (self._bits() + max(factors).bit_length())
        numerators, denominator = self._run(_gram_solve, bits, factors, right)
        return np.array(self._divide(numerators, denominator * target_scale), object)

    def _bits(self) -> int:
        return max(max(max(row), -min(row)) for row in self.integers).bit_length()

    def _run(self, function: Callable[..., Any], bits: int, *arguments: Any) -> Any:
        work = len(self.integers) ** 2 * len(self.columns) * (1 + bits / 64) ** 2
        if work > _BRIEF:
            return self._deadline.run_apart(function, self.integers, *arguments)
        self._deadline.check()
        return function(self.integers, *arguments)

    def _divide(self, numerators: list[fmpz], denominator: fmpz) -> list[fmpq]:
        quotients = []
        for numerator in numerators:
            self._deadline.check()
            quotients.append(fmpq(numerator, denominator))
        return quotients


def check_size(cells: int) -> None:
    if cells > MAX_EXACT_CELLS:
        raise GaveUp(
            f"the proof needs exact arithmetic on {cells:,} numbers at once, "
            f"and the limit is {MAX_EXACT_CELLS:,}"
        )


def _lcm(numbers: Any) -> fmpz:
    multiple = fmpz(1)
    for number in numbers:
        multiple = multiple.lcm(number)
    return multiple


def _independent_rows(matrix: Integers) -> list[int]:
    """Rows that are independent modulo a prime, and therefore independent. Earlier ones win."""
    echelon, rank = nmod_mat(fmpz_mat(matrix).transpose(), _PRIME).rref()
    pivots, place = [], 0
    for row in range(rank):
        while echelon[row, place] == 0:
            place += 1
        pivots.append(place)
    return pivots


def _balance(matrix: Integers) -> tuple[list[fmpz], fmpz] | None:
    lifted = [[1, *row] for row in matrix]  # the first equation sums the weights
    unknowns = _independent_rows(lifted)
    equations = [list(column) for column in zip(*(lifted[row] for row in unknowns), strict=True)]
    square = fmpz_mat([equations[place] for place in _independent_rows(equations)])
    right = fmpz_mat([[1]] + [[0]] * (len(unknowns) - 1))
    solution, denominator = _solve(square, right)
    if any((fmpz_mat(equations) * solution).entries()[1:]):
        return None
    found = dict(zip(unknowns, solution.entries(), strict=True))
    return [found.get(row, fmpz()) for row in range(len(matrix))], denominator


def _gram_solve(matrix: Integers, factors: list[int], right: list[int]) -> tuple[list[fmpz], fmpz]:
    rows = fmpz_mat([[a * b for a, b in zip(row, factors, strict=True)] for row in matrix])
    solution, denominator = _solve(rows * rows.transpose(), fmpz_mat(len(right), 1, right))
    return solution.entries(), denominator


def _solve(square: Any, right: fmpz_mat) -> tuple[fmpz_mat, fmpz]:
    return square.solve(right).numer_denom()
