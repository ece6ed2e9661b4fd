"""The active-set method in rationals. It takes over from a failed candidate, and cannot fail."""

from collections.abc import Iterator

import numpy as np
from flint import fmpq

from rosenblatt.data.rationals import nearest_floats
from rosenblatt.separability.active_set import ActiveSet, Candidate
from rosenblatt.separability.integer_systems import Block, check_size
from rosenblatt.separability.proofs import length
from rosenblatt.separability.rows import EPSILON, SignedRows

_ROUNDINGS = 64


class _ExactSet(ActiveSet):
    def __init__(self, rows: SignedRows, start: list[int]) -> None:
        """Begin with as many of the ``start`` rows as can be active together."""
        check_size(max(rows.count_cells(start), rows.width))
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


def search_in_rationals(rows: SignedRows, start: list[int]) -> Candidate:
    """The widest plane or the rows of a witness, with every number a rational."""
    active = _ExactSet(rows, start)
    while (index := _short_row(rows, active)) is not None:
        row = np.full(rows.width, fmpq())
        for column, value in rows.exact(index).items():
            row[column] = value
        if witness := active.admit(index, row):
            return witness
    return Candidate(active.plane, active.indices, active.weights)


def roundings(plane: np.ndarray) -> Iterator[np.ndarray]:
    """A rational plane in floats, of length 1. Each is stretched a hair, to round another way."""
    plane = plane / abs(plane).max()
    plane = plane / fmpq(*length(nearest_floats(plane)).as_integer_ratio())
    for stretch in range(_ROUNDINGS):
        yield nearest_floats(plane * (1 + stretch * fmpq(*(0.7 * EPSILON).as_integer_ratio())))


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


def _over_one_denominator(rows: SignedRows, numbers: np.ndarray) -> tuple[list[fmpq], fmpq]:
    """Sums of long fractions spend their time on common divisors; sums of integers need none."""
    denominator = fmpq(1).q
    for number in numbers:
        rows.deadline.check()
        denominator = denominator.lcm(number.q)
    return [number.p * (denominator // number.q) for number in numbers], fmpq(denominator)
