"""The widest plane in floats, by the dual active-set method of Goldfarb and Idnani.

The widest plane is the shortest v with a·v ≥ 1 on every row. The method holds a few independent
*active* rows at a·v = 1, with v = Σ weight·a over them and no weight negative, and admits rows
that fall short one at a time. Each admission lengthens v, so no active set comes back. A row that
cannot be admitted completes a witness.

The step is written once. Its subclasses supply the linear algebra, in floats or in rationals.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import LinAlgError, qr_delete, solve_triangular

from rosenblatt.common.arrays import Matrix
from rosenblatt.separability.deadline import Deadline
from rosenblatt.separability.rows import EPSILON, SignedRows


@dataclass(frozen=True, eq=False)
class Candidate:
    """What a solver believes: a plane and the weighted rows it rests on, or rows alone."""

    plane: np.ndarray | None = None
    indices: list[int] = field(default_factory=list)
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))


class ActiveSet(ABC):
    indices: list[int]
    weights: np.ndarray
    plane: np.ndarray

    @abstractmethod
    def split(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``shares`` and ``rest``, with row = Σ share·a + rest, and rest ⊥ every active a."""

    @abstractmethod
    def add(self, index: int, row: np.ndarray, rest: np.ndarray) -> None: ...

    @abstractmethod
    def drop(self, place: int) -> None: ...

    def admit(self, index: int, row: np.ndarray) -> Candidate | None:
        """Raise the row's score to 1, or return the rows that show this to be impossible."""
        weight = 0
        while True:
            shares, rest = self.split(row)
            # Moving v along `rest` leaves active scores alone, and takes weight from these rows.
            givers = np.flatnonzero(shares > 0)
            limits = self.weights[givers] / shares[givers]
            room = rest @ rest
            if not room and not len(givers):  # so row + Σ |share|·a = 0
                return Candidate(None, [index, *self.indices], np.append(1, -shares))
            shortfall = 1 - row @ self.plane
            arrives = room and (not len(givers) or shortfall / room <= limits.min())
            step = shortfall / room if arrives else limits.min()
            self.plane = self.plane + rest * step
            self.weights = self.weights - shares * step
            weight += step
            if arrives:
                self.add(index, row, rest)
                self.indices.append(index)
                self.weights = np.append(self.weights, weight)
                return None
            spent = int(givers[limits.argmin()])
            self.drop(spent)
            del self.indices[spent]
            self.weights = np.delete(self.weights, spent)


MAX_BASIS_CELLS = 2**24
_POOL = 1000
_SLACK = 1e-10


class _FloatSet(ActiveSet):
    """Keeps the active rows as the columns of Q·R, which does not square their condition."""

    def __init__(self, rows: SignedRows) -> None:
        self.indices, self.weights, self.plane = [], np.zeros(0), np.zeros(rows.width)
        self._scales = rows.scales
        self._basis = np.zeros((rows.width, min(rows.count, rows.width)), order="F")
        self._R = np.zeros((0, 0))

    @property
    def _Q(self) -> np.ndarray:
        return self._basis[:, : len(self._R)]

    def split(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        Q = self._Q
        along = row @ Q
        if len(along) == len(row):
            return self._solve(along), np.zeros_like(row)
        rest = row - Q @ along
        again = rest @ Q  # a second pass removes what rounding left of the first
        rest -= Q @ again
        shares = self._solve(along + again)
        if (abs(rest) <= 32 * EPSILON * (1 + abs(shares).sum()) * self._scales).all():
            rest[:] = 0
        return shares, rest

    def add(self, index: int, row: np.ndarray, rest: np.ndarray) -> None:
        size, height = len(self._R), np.linalg.norm(rest)
        R = np.zeros((size + 1, size + 1), order="F")
        R[:size, :size], R[:size, size], R[size, size] = self._R, row @ self._Q, height
        self._basis[:, size], self._R = rest / height, R

    def drop(self, place: int) -> None:
        size = len(self._R) - 1
        Q, R = qr_delete(
            self._Q, self._R, place, which="col", overwrite_qr=True, check_finite=False
        )
        self._basis[:, :size], self._R = Q[:, :size], np.asfortranarray(R[:size])

    def polish(self, active: Matrix) -> None:
        """Undo the drift of many steps."""
        for _ in range(2):
            self.plane = self.plane + self._Q @ self._solve(1 - active @ self.plane, "T")
        self.weights = np.maximum(self._solve(self.plane @ self._Q), 0)

    def _solve(self, right: np.ndarray, transpose: str = "N") -> np.ndarray:
        return solve_triangular(self._R, right, transpose, check_finite=False)


def basis_cells(rows: SignedRows) -> int:
    return rows.width * min(rows.count, rows.width)


def search_in_floats(rows: SignedRows, deadline: Deadline) -> Candidate:
    """The widest plane or a witness, as far as floats and the time allow."""
    active = _FloatSet(rows)
    size = min(rows.count, max(_POOL, 2 * rows.width))
    pool = np.linspace(0, rows.count - 1, size).astype(np.intp)
    seen: set[int] = set()
    try:
        while deadline.remaining:
            before = len(seen)
            if end := _satisfy(rows, pool, active, seen, deadline):
                return end
            if len(seen) == before:
                break
            active.polish(rows.take(active.indices))
            scores = rows.scores(active.plane)
            # Without the old pool's rows, the plane swings from one side's worst to the other's.
            kept = pool[_lowest(scores[pool], 2 * size)]
            pool = np.unique(np.concatenate([_lowest(scores, size), kept, active.indices]))
    except LinAlgError:  # the rows were dependent after all
        return Candidate()
    return Candidate(active.plane, active.indices, active.weights)


def _lowest(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(scores, min(count, len(scores)) - 1)[:count]


def _satisfy(
    rows: SignedRows, pool: np.ndarray, active: _FloatSet, seen: set[int], deadline: Deadline
) -> Candidate | None:
    """Admit the pool's worst row until none falls short. A candidate ends the whole search."""
    block = rows.take(pool)
    while deadline.remaining:
        shortfalls = 1 - block @ active.plane
        noise = abs(shortfalls[pool.searchsorted(active.indices)]).max(initial=0)
        worst = int(shortfalls.argmax())
        if not shortfalls[worst] > _SLACK + 2 * noise:
            break
        row = block[[worst]].toarray()[0] if rows.is_sparse else block[worst]
        if witness := active.admit(int(pool[worst]), row):
            return witness
        state = hash(frozenset(active.indices))
        if state in seen:  # only rounding can bring a set back
            return Candidate(active.plane, active.indices, active.weights)
        seen.add(state)
    return None
