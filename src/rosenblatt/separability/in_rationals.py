"""The active-set method in rationals. It goes on from a failed candidate, and needs only time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpz

from rosenblatt.common.rationals import nearest_floats
from rosenblatt.separability.active_set import ActiveSet
from rosenblatt.separability.integer_systems import Block, check_size
from rosenblatt.separability.proofs import binary, length
from rosenblatt.separability.rows import EPSILON, SignedRows

_ROUNDINGS = 64
# Wider than this, one operation on a vector of long fractions can keep Ctrl-C waiting.
_BRIEF_WIDTH = 64


class _ExactSet(ActiveSet):
    def __init__(self, rows: SignedRows, start: list[int]) -> None:
        """Begin with as many of the ``start`` rows as can be active together."""
        self._rows = rows
        self.indices, self._entries = start, [rows.exact(index) for index in start]
        self.weights = np.zeros(0, object)
        if start:
            self._keep(Block(rows, self._entries).independent_rows())
        while self.indices:
            self.weights = self._gram_solve([fmpq(1)] * len(self.indices))
            if (self.weights > 0).all():
                break
            self._keep(np.flatnonzero(self.weights > 0).tolist())
        self.plane = self._combine(self.weights)

    def split(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.indices:
            return np.zeros(0, object), row
        products = []
        for entries in self._entries:
            self._rows.deadline.check()
            products.append(sum((row[j] * value for j, value in entries.items()), fmpq()))
        shares = self._gram_solve(products)
        return shares, row - self._combine(shares)

    def add(self, index: int, row: np.ndarray, rest: np.ndarray) -> None:
        self._entries.append(self._rows.exact(index))

    def drop(self, place: int) -> None:
        del self._entries[place]

    def _keep(self, places: list[int]) -> None:
        self.indices = [self.indices[place] for place in places]
        self._entries = [self._entries[place] for place in places]

    def _gram_solve(self, targets: list[fmpq]) -> np.ndarray:
        return Block(self._rows, self._entries).gram_solve(np.array(targets, object))

    def _combine(self, weights: np.ndarray) -> np.ndarray:
        numerators, denominator = _over_one_denominator(self._rows, weights)
        total = np.full(self._rows.width, fmpq())
        for numerator, entries in zip(numerators, self._entries, strict=True):
            self._rows.deadline.check()
            for column, value in entries.items():
                total[column] += numerator * value
        for column in np.flatnonzero(total).tolist():
            self._rows.deadline.check()
            total[column] /= denominator
        return total


@dataclass(frozen=True, eq=False)
class Widest:
    """The widest plane, of length 1, as the sum of its nearest floats and what they leave out."""

    nearest: np.ndarray
    remainder: np.ndarray
    squared_margin: fmpq

    def roundings(self) -> Iterator[np.ndarray]:
        """The plane in floats. Each is stretched a hair, so that it rounds another way."""
        for stretch in range(_ROUNDINGS):
            yield self.nearest + (self.remainder + self.nearest * (0.7 * EPSILON * stretch))


def search_in_rationals(rows: SignedRows, start: list[int]) -> Widest | list[int]:
    """The widest plane, or the rows of a witness."""
    check_size(max(rows.count_cells(start), rows.width))
    if rows.width > _BRIEF_WIDTH:
        return rows.deadline.run_apart(_search, rows, start)
    return _search(rows, start)


def _search(rows: SignedRows, start: list[int]) -> Widest | list[int]:
    active = _ExactSet(rows, start)
    while (index := _short_row(rows, active)) is not None:
        row = np.full(rows.width, fmpq())
        for column, value in rows.exact(index).items():
            row[column] = value
        if witness := active.admit(index, row):
            return np.compress(witness.weights != 0, witness.indices).tolist()
    plane = active.plane / abs(active.plane).max()
    plane = plane / binary(length(nearest_floats(plane)))
    nearest = nearest_floats(plane)
    remainder = nearest_floats(plane - np.array([binary(value) for value in nearest]))
    return Widest(nearest, remainder, 1 / active.weights.sum())  # as Σ weight = ‖v‖²


def _short_row(rows: SignedRows, active: _ExactSet) -> int | None:
    """A row that scores under 1. Floats say where to look first, and where there is no need to."""
    if not active.indices:
        return 0
    unit = abs(active.plane).max()
    plane = nearest_floats(active.plane / unit)
    level = float(nearest_floats([min(1 / unit, fmpq(10**308))])[0])
    scores, error = rows.scores(plane), rows.score_error(plane)
    doubtful = ~(scores - error > level * (1 + EPSILON)) | (level >= 1e308)
    doubtful[active.indices] = False
    close = np.flatnonzero(doubtful)
    numerators, denominator = _over_one_denominator(rows, active.plane)
    exact_scores = rows.exact_scores(numerators, close[scores[close].argsort()])
    return next((index for index, score in exact_scores if score < denominator), None)


def _over_one_denominator(rows: SignedRows, numbers: np.ndarray) -> tuple[list[fmpz], fmpq]:
    """Sums of long fractions spend their time on common divisors; sums of integers need none."""
    denominator = fmpz(1)
    for number in numbers:
        rows.deadline.check()
        denominator = denominator.lcm(number.q)
    return [number.p * (denominator // number.q) for number in numbers], fmpq(denominator)
