"""Rows of the Gram matrix, computed when first needed and cached while there is room."""

from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import dense
from rosenblatt.core.dual import GramRows
from rosenblatt.errors import InputError
from rosenblatt.models.kernel import Kernel
from rosenblatt.training.history import check_overflow
from rosenblatt.training.textbook import Solver

MAX_EXACT_ROWS = 10_000

_BYTES_AN_EXACT_VALUE = 64  # besides its digits
_CELLS_AT_ONCE = 1 << 22


class Gram:
    """The Gram matrix of a solver's rows, never held whole.

    Dot products are summed left to right, so dense and sparse rows give the same values.
    """

    def __init__(self, solver: Solver) -> None:
        self.solver, self.size = solver, solver.dataset.n_rows
        settings, numbers, shape = solver.settings, solver.numbers, solver.dataset.X.shape
        if settings.kernel == "precomputed" and shape[0] != shape[1]:
            raise InputError(
                f"A precomputed kernel must be square, rows × rows; this one is {shape}."
            )
        if numbers.exact and self.size > MAX_EXACT_ROWS:
            raise InputError(
                f"An exact run of the dual takes at most {MAX_EXACT_ROWS:,} rows, and this data "
                f"has {self.size:,}. Use fewer rows, the primal form, or floats."
            )
        self._X = solver.data.X if numbers.exact else solver.dataset.X
        if callable(settings.kernel):
            self._X = self._X.astype(np.float64, copy=False)
        constants = numbers.public([self._gamma(), numbers.number(settings.coef0)]).tolist()
        self.kernel = Kernel(settings.kernel, int(settings.degree), *constants)
        needs_norms = settings.kernel == "rbf"
        self.norms = solver.dataset.squared_norms() if needs_norms else np.zeros(self.size)

    def row(self, i: int) -> np.ndarray:
        X, solver = self._X, self.solver
        if self.kernel.function == "precomputed":
            return dense(X[:, [i]])[:, 0].astype(np.float64)
        if callable(self.kernel.function):
            return self.kernel.call(X[i : i + 1], X)[0]
        dots = solver.scores(np.array(dense(X[i : i + 1])[0], solver.numbers.dtype), solver.zero)
        return self.check(self.kernel.of_dots(dots, self.norms[i], self.norms))

    def check(self, values: np.ndarray) -> np.ndarray:
        check_overflow("in the kernel", values)
        self.solver.progress.advance(0)  # where a thread learns that it should stop
        return values

    def _gamma(self) -> Any:
        """As in ``SVC``: "scale" is 1 / (features × variance), and "auto" is 1 / features."""
        settings, numbers, features = self.solver.settings, self.solver.numbers, self._X.shape[1]
        if not isinstance(settings.gamma, str):
            return numbers.number(settings.gamma)
        one = numbers.number(1)
        if settings.gamma == "auto" or settings.kernel not in ("poly", "rbf"):
            return one / features
        mean = self._moment(numbers.number(0), 1)
        spread = features * self._moment(mean, 2)
        self.check(np.array([spread]))
        return one / spread if spread > 0 else one

    def _moment(self, centre: Any, power: int) -> Any:
        """The mean of ``(cell − centre)^power``. Zeros go apart, as sparse rows have them."""
        X, cells = self._X, self.size * self._X.shape[1]
        total, zeros, at_once = 0, cells, max(1, _CELLS_AT_ONCE // X.shape[1])
        for start in range(0, self.size, at_once):
            part = X[start : start + at_once]
            values = part.data if sparse.issparse(part) else part
            values = values[values != 0].astype(self.solver.numbers.dtype)
            total += ((values - centre) ** power).sum()
            zeros -= len(values)
        return (total + zeros * np.power(-centre, power)) / cells


class GramCache:
    """At most ``megabytes`` of Gram rows, and at least one. The oldest makes way."""

    def __init__(self, gram: Gram, megabytes: float) -> None:
        n, numbers = gram.size, gram.solver.numbers
        row_bytes = 8 * n
        if numbers.exact:
            row_bytes = sum(_BYTES_AN_EXACT_VALUE + x.height_bits() // 4 for x in gram.row(0))
        slots = int(max(1, min(n, megabytes * 2**20 / row_bytes)))
        self._gram = gram
        self._next_slot = 0
        self.at_hand = GramRows(np.empty((slots, n), numbers.dtype), np.full(n, -1))

    def row(self, i: int) -> np.ndarray:
        values, slot_of = self.at_hand
        if slot_of[i] < 0:
            slot, self._next_slot = self._next_slot, (self._next_slot + 1) % len(values)
            slot_of[slot_of == slot] = -1
            values[slot], slot_of[i] = self._gram.row(i), slot
        return values[slot_of[i]]
