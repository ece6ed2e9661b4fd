"""Finding the widest plane by the dual active-set method of Goldfarb and Idnani.

The widest plane is the shortest v with a·v ≥ 1 on every row. The method keeps a few independent
*active* rows at a·v = 1, with v = Σ weight·a over them and no weight negative. It admits the rows
that score under 1, one at a time. Each admission makes v longer, so no active set comes back, and
the method ends. A row that cannot be admitted forms a witness with the active rows.

``ActiveSet`` has the step, and its two subclasses have the linear algebra. The one in floats is
quick but may fail. The one in rationals goes on from where it failed, and needs only time.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpz
from scipy.linalg import LinAlgError, qr_delete, solve_triangular

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.separability.deadline import Deadline
from rosenblatt.separability.integer_systems import IntegerRows, check_size
from rosenblatt.separability.proofs import Proposal, binary_value, length
from rosenblatt.separability.rows import EPSILON, SignedRows

# The search in floats works on a pool of at least this many rows, between passes over all rows.
_POOL_SIZE = 1000
# In floats, a row that scores within this of 1 is not admitted.
_SLACK = 1e-10
# An exact plane is rounded to floats in this many ways.
_N_ROUNDINGS = 64
# With more columns, one operation on a vector of long fractions can keep Ctrl-C waiting.
_BRIEF_WIDTH = 64


class ActiveSet(ABC):
    """The active rows, their weights, and the plane v = Σ weight·a."""

    indices: list[int]
    weights: np.ndarray
    plane: np.ndarray

    def admit(self, index: int, row: np.ndarray) -> Proposal | None:
        """Raise the row's score to 1, or return the rows that show this to be impossible.

        Write row = Σ share·a + rest. Moving v along ``rest`` raises the row's score and leaves the
        active scores at 1. A step of size t gives the row the weight t, and takes t·share from the
        weight of each active row. If a weight would reach 0 before the score reaches 1, the step
        ends there, that active row is dropped, and the next step follows.
        """
        weight = 0
        while True:
            shares, rest = self.split(row)
            # These rows lose weight, and each limit is the step at which one has none left.
            givers = np.flatnonzero(shares > 0)
            limits = self.weights[givers] / shares[givers]
            # A step of size 1 raises the row's score by this much.
            gain = rest @ rest
            if not gain and not len(givers):
                # With no rest and no positive share, row + Σ |share|·a = 0, which is a witness.
                return Proposal(None, [index, *self.indices], np.append(1, -shares))

            shortfall = 1 - row @ self.plane
            reaches_one = bool(gain) and (not len(givers) or shortfall / gain <= limits.min())
            step = shortfall / gain if reaches_one else limits.min()
            self.plane = self.plane + rest * step
            self.weights = self.weights - shares * step
            weight += step
            if reaches_one:
                self.add(index, row, rest)
                self.indices.append(index)
                self.weights = np.append(self.weights, weight)
                return None

            spent = int(givers[limits.argmin()])
            self.drop(spent)
            del self.indices[spent]
            self.weights = np.delete(self.weights, spent)

    @abstractmethod
    def split(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return ``shares`` and ``rest``: row = Σ share·a + rest, with rest ⊥ every active a."""

    @abstractmethod
    def add(self, index: int, row: np.ndarray, rest: np.ndarray) -> None:
        """Bring the linear algebra up to date for a new active row."""

    @abstractmethod
    def drop(self, place: int) -> None:
        """Bring the linear algebra up to date for the loss of the active row at ``place``."""


# In floats


def search_in_floats(rows: SignedRows, deadline: Deadline) -> Proposal:
    """Propose the widest plane or a witness, as far as floats and the time allow."""
    active = _FloatSet(rows)
    pool_size = min(rows.count, max(_POOL_SIZE, 2 * rows.width))
    pool = np.linspace(0, rows.count - 1, pool_size).astype(np.intp)
    seen_sets: set[int] = set()
    try:
        while deadline.remaining:
            n_seen = len(seen_sets)
            final = _admit_from_pool(rows, pool, active, seen_sets, deadline)
            if final:
                return final
            if len(seen_sets) == n_seen:
                break
            active.polish(rows.take(active.indices))
            scores = rows.scores(active.plane)
            worst = _places_of_lowest(scores, pool_size)
            # Without the old pool's rows, the plane swings from one side's worst to the other's.
            kept = pool[_places_of_lowest(scores[pool], 2 * pool_size)]
            pool = np.unique(np.concatenate([worst, kept, active.indices]))
    except LinAlgError:  # The active rows were dependent after all.
        return Proposal()
    return Proposal(active.plane, active.indices, active.weights)


def basis_cells(rows: SignedRows) -> int:
    """The size of the matrix that ``search_in_floats`` needs."""
    return rows.width * min(rows.count, rows.width)


class _FloatSet(ActiveSet):
    """Keeps the active rows as the columns of Q·R, which does not square their condition number."""

    def __init__(self, rows: SignedRows) -> None:
        self.indices = []
        self.weights = np.zeros(0)
        self.plane = np.zeros(rows.width)
        self._scales = rows.scales
        self._basis = np.zeros((rows.width, min(rows.count, rows.width)), order="F")
        self._R = np.zeros((0, 0))

    @property
    def _Q(self) -> np.ndarray:
        return self._basis[:, : len(self._R)]

    def split(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        Q = self._Q
        along = row @ Q
        if len(along) == len(row):  # The active rows span the whole space.
            return self._solve(along), np.zeros_like(row)
        rest = row - Q @ along
        # A second pass removes what rounding left over from the first.
        along_again = rest @ Q
        rest -= Q @ along_again
        shares = self._solve(along + along_again)
        noise = 32 * EPSILON * (1 + abs(shares).sum()) * self._scales
        if (abs(rest) <= noise).all():
            rest[:] = 0
        return shares, rest

    def add(self, index: int, row: np.ndarray, rest: np.ndarray) -> None:
        size = len(self._R)
        height = np.linalg.norm(rest)
        R = np.zeros((size + 1, size + 1), order="F")
        R[:size, :size] = self._R
        R[:size, size] = row @ self._Q
        R[size, size] = height
        self._basis[:, size] = rest / height
        self._R = R

    def drop(self, place: int) -> None:
        size = len(self._R) - 1
        Q, R = qr_delete(
            self._Q, self._R, place, which="col", overwrite_qr=True, check_finite=False
        )
        self._basis[:, :size] = Q[:, :size]
        self._R = np.asfortranarray(R[:size])

    def polish(self, active_rows: Matrix) -> None:
        """Bring the active scores back to 1, from which many steps have let them drift."""
        for _ in range(2):
            drift = 1 - active_rows @ self.plane
            self.plane = self.plane + self._Q @ self._solve(drift, "T")
        self.weights = np.maximum(self._solve(self.plane @ self._Q), 0)

    def _solve(self, right: np.ndarray, transpose: str = "N") -> np.ndarray:
        """Solve R·u = right, or with "T", Rᵀ·u = right."""
        return solve_triangular(self._R, right, transpose, check_finite=False)


def _admit_from_pool(
    rows: SignedRows, pool: np.ndarray, active: _FloatSet, seen_sets: set[int], deadline: Deadline
) -> Proposal | None:
    """Admit the pool's worst row until none scores under 1. A proposal ends the whole search."""
    block = rows.take(pool)
    while deadline.remaining:
        shortfalls = 1 - block @ active.plane
        # The active rows should have no shortfall, so theirs shows the size of the rounding errors.
        noise = abs(shortfalls[pool.searchsorted(active.indices)]).max(initial=0)
        worst = int(shortfalls.argmax())
        if not shortfalls[worst] > _SLACK + 2 * noise:
            break
        row = block[[worst]].toarray()[0] if rows.is_sparse else block[worst]
        witness = active.admit(int(pool[worst]), row)
        if witness:
            return witness
        this_set = hash(frozenset(active.indices))
        if this_set in seen_sets:  # Only rounding can bring a set back, so floats get no further.
            return Proposal(active.plane, active.indices, active.weights)
        seen_sets.add(this_set)
    return None


def _places_of_lowest(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(scores, min(count, len(scores)) - 1)[:count]


# In rationals


@dataclass(frozen=True, eq=False)
class WidestPlane:
    """The widest plane, of length 1, as the sum of its nearest floats and what they leave out."""

    nearest: np.ndarray
    remainder: np.ndarray
    squared_margin: fmpq

    def roundings(self) -> Iterator[np.ndarray]:
        """Yield the plane in floats, each time slightly longer, so that it rounds another way."""
        for number in range(_N_ROUNDINGS):
            stretch = 0.7 * EPSILON * number
            yield self.nearest + (self.remainder + self.nearest * stretch)


def search_in_rationals(rows: SignedRows, start: list[int]) -> WidestPlane | list[int]:
    """Find the widest plane or the rows of a witness, with the ``start`` rows as a first guess."""
    check_size(max(rows.count_cells(start), rows.width))
    if rows.width > _BRIEF_WIDTH:
        return rows.deadline.run_in_child(_search_exactly, rows, start)
    return _search_exactly(rows, start)


def _search_exactly(rows: SignedRows, start: list[int]) -> WidestPlane | list[int]:
    active = _ExactSet(rows, start)
    while (index := _find_row_under_one(rows, active)) is not None:
        row = np.full(rows.width, fmpq())
        for column, value in rows.exact(index).items():
            row[column] = value
        witness = active.admit(index, row)
        if witness:
            return np.compress(witness.weights != 0, witness.indices).tolist()

    # The first division brings the plane within the range of floats.
    plane = active.plane / abs(active.plane).max()
    plane = plane / binary_value(length(nearest_floats(plane)))
    nearest = nearest_floats(plane)
    remainder = nearest_floats(plane - np.array([binary_value(value) for value in nearest]))
    # The margin is 1/‖v‖. Each active row has a·v = 1, so ‖v‖² = Σ weight·(a·v) = Σ weight.
    return WidestPlane(nearest, remainder, 1 / active.weights.sum())


class _ExactSet(ActiveSet):
    """Keeps the active rows as rationals, and solves their Gram system anew at each step."""

    def __init__(self, rows: SignedRows, start: list[int]) -> None:
        """Begin with as many of the ``start`` rows as can be active together."""
        self._rows = rows
        self.indices = start
        self._entries = [rows.exact(index) for index in start]
        self.weights = np.zeros(0, object)
        if start:
            self._keep(IntegerRows(rows, self._entries).independent_rows())
        # Find the weights that give each row the score 1, and drop rows until all are positive.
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
            terms = (row[column] * value for column, value in entries.items())
            products.append(sum(terms, fmpq()))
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
        """The weights u for which Σ u·a gives the active rows the scores ``targets``."""
        return IntegerRows(self._rows, self._entries).gram_solve(np.array(targets, object))

    def _combine(self, weights: np.ndarray) -> np.ndarray:
        """Σ weight·a over the active rows."""
        numerators, denominator = _over_one_denominator(weights, self._rows.deadline)
        total = np.full(self._rows.width, fmpq())
        for numerator, entries in zip(numerators, self._entries, strict=True):
            self._rows.deadline.check()
            for column, value in entries.items():
                total[column] += numerator * value
        for column in np.flatnonzero(total).tolist():
            self._rows.deadline.check()
            total[column] /= denominator
        return total


def _find_row_under_one(rows: SignedRows, active: _ExactSet) -> int | None:
    """Find a row whose exact score is under 1.

    Floats rule out the rows that surely score more, and say which of the others to try first.
    """
    if not active.indices:
        return 0
    # The plane is divided by its largest entry to fit in floats. A score of 1 then becomes `level`.
    largest = abs(active.plane).max()
    plane = nearest_floats(active.plane / largest)
    level = float(nearest_floats([min(1 / largest, fmpq(10**308))])[0])

    scores = rows.scores(plane)
    is_surely_above = scores - rows.score_error(plane) > level * (1 + EPSILON)
    # A level that was cut off at 1e308 rules nothing out.
    is_doubtful = ~is_surely_above | (level >= 1e308)
    is_doubtful[active.indices] = False
    doubtful = np.flatnonzero(is_doubtful)
    lowest_first = doubtful[scores[doubtful].argsort()]

    numerators, denominator = _over_one_denominator(active.plane, rows.deadline)
    for index, score in rows.exact_scores(numerators, lowest_first):
        if score < denominator:
            return index
    return None


def _over_one_denominator(numbers: np.ndarray, deadline: Deadline) -> tuple[list[fmpz], fmpq]:
    """Write rationals as integers over one denominator.

    A sum of long fractions spends its time on common divisors, and a sum of integers needs none.
    """
    denominator = fmpz(1)
    for number in numbers:
        deadline.check()
        denominator = denominator.lcm(number.q)
    numerators = [number.p * (denominator // number.q) for number in numbers]
    return numerators, fmpq(denominator)
