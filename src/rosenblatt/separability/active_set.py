"""The widest plane, by the dual active-set method of Goldfarb and Idnani.

The widest plane is the shortest v with a·v ≥ 1 on every row. The method holds a few independent
*active* rows at a·v = 1, with v = Σ weight·a over them and no weight negative, and admits rows
that fall short one at a time. Each admission lengthens v, so no active set comes back. A row that
cannot be admitted completes a witness.

The step is written once. Its subclasses supply the linear algebra, in floats or in rationals.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np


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
