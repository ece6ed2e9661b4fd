"""The dual form, with its cache of Gram rows, and the model made of its support vectors."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import dense
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import DualSettings
from rosenblatt.core.dual import DualRule, GramRows, dual_pass
from rosenblatt.core.fast.delayed_updates import DelayedUpdates, DotKernel
from rosenblatt.core.learner import LoopState, PassResult
from rosenblatt.errors import InputError
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import check_overflow
from rosenblatt.learning.one_vs_rest import fit_one_vs_rest
from rosenblatt.learning.textbook import Solver, TextbookLearner
from rosenblatt.models.base import Model
from rosenblatt.models.kernel_model import Kernel, KernelModel, Support, row_blocks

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


_SUMS_A_CALL = 30_000_000
_MIN_ROWS_A_CALL = 1024  # where so many updates are slow, few of their Gram rows are at hand


class DualSolver(Solver):
    def __init__(self, dataset: Dataset, settings: DualSettings, progress: Progress) -> None:
        super().__init__(dataset, settings, progress)
        self.start_setting = "alpha_init", dataset.n_rows
        self.data.rows_a_call = max(_MIN_ROWS_A_CALL, _SUMS_A_CALL // dataset.n_rows)
        with np.errstate(all="ignore"):
            self.gram = Gram(self)
        self._megabytes = float(settings.cache_size) / self.threads  # for each thread
        self._local = threading.local()

    @property
    def cache(self) -> GramCache:
        """This thread's Gram rows. Classes that run one after another share them."""
        if not hasattr(self._local, "cache"):
            self._local.cache = GramCache(self.gram, self._megabytes)
        return self._local.cache

    def learner(self, positive_class: int, start: np.ndarray) -> TextbookLearner:
        return DualLearner(self, positive_class, start)

    def model(self, weights: np.ndarray, classes: Sequence[int]) -> Model:
        signed = weights[:, :-1] * np.array([self.signs(k) for k in classes])
        if self.settings.kernel == "linear":
            coef = [self.weighted_sum(row) for row in signed]  # w = Σ α_i·y_i·x_i
            return self.plane(np.column_stack([coef, weights[:, -1]]))
        support = self.support(_support_rows(weights))
        plane = self.plane(np.column_stack([signed[:, support.rows], weights[:, -1]]))
        return KernelModel(support, plane.coef, plane.intercept, plane.exact)

    def state(self, weights: np.ndarray, model: Model) -> dict[str, Any]:
        signs = np.array([self.signs(k) for k in self.dataset.positive_classes])
        state = {"alpha": self.numbers.public(weights[:, :-1])}
        if not isinstance(model, KernelModel):  # which holds these itself
            support = self.support(_support_rows(weights))
            dual_coef = self.numbers.floats((weights[:, :-1] * signs)[:, support.rows])
            state |= {"support": support.rows, "vectors": support.vectors, "dual_coef": dual_coef}
        if self.settings.trace:
            state["gram"] = np.empty((self.gram.size, self.gram.size))
            with np.errstate(all="ignore"):
                for i in range(self.gram.size):
                    state["gram"][:, i] = self.numbers.floats(self.cache.row(i))
        return state

    def support(self, rows: np.ndarray) -> Support:
        precomputed = self.settings.kernel == "precomputed"
        vectors = np.empty((0, 0)) if precomputed else self.dataset.X[rows]
        return Support(self.gram.kernel, rows, vectors, self.dataset.n_features)

    def dot_kernel(self) -> DotKernel | None:
        """None where updates cannot be delayed, or need not be."""
        settings, gram = self.settings, self.gram
        is_of_dots = settings.kernel in ("linear", "poly", "rbf") and not settings.exact
        scores_all = settings.order not in ("cyclic", "shuffle") or self.keep == "pocket"
        is_cached_whole = 8 * gram.size**2 <= self._megabytes * 2**20
        if not is_of_dots or scores_all or settings.trace or is_cached_whole:
            return None
        n_features = self.dataset.n_features
        return DotKernel(gram.kernel.of_dots, gram.norms, n_features, self._megabytes, gram.check)


def _support_rows(weights: np.ndarray) -> np.ndarray:
    """The rows whose ``α`` is not 0 in some class."""
    return np.flatnonzero((weights[:, :-1] != 0).any(axis=0))


class DualLearner(TextbookLearner):
    solver: DualSolver
    delayed: DelayedUpdates | None = None  # where the selector has picked them

    def __init__(self, solver: DualSolver, positive_class: int, start: np.ndarray) -> None:
        self._sums = solver.numbers.zeros(solver.dataset.n_rows)
        super().__init__(solver, dual_pass, DualRule(solver.eta, self._sums), positive_class, start)
        self.kernel = solver.dot_kernel()
        self._sums[:] = self._sum_rows(self.weights.w * self.signs)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.solver.cache.at_hand, self.y, self.weights, self.rule

    def visit(self, rows: np.ndarray, state: LoopState) -> PassResult:
        visited, _, updates, _, overflowed = result = super().visit(rows, state)
        if visited < len(rows) and updates != state[2] and not overflowed:
            self.solver.cache.row(rows[visited])
        return result

    def scores(self) -> np.ndarray:
        if self.delayed:
            self.delayed.flush()
        return self._sums + self.weights.b[0]

    def state(self) -> np.ndarray:
        return self.scores()  # α only grows, so it never repeats

    def move(self, errors: np.ndarray, visits: int) -> bool:
        eta, steps = self.solver.eta, errors.astype(self.numbers.dtype)
        self._sums += self._sum_rows(steps) * eta
        self._shift(steps * self.signs * eta, eta * steps.sum(), visits)
        return True

    def confirm_clean(self) -> bool:
        """The sums drift, so ask the model itself. A row that it gets wrong becomes a mistake."""
        if self.numbers.exact:
            return True
        solver, X, weights = self.solver, self.solver.dataset.X, self.weights.stacked()[None, :]
        model, is_clean = solver.model(weights, [self.positive_class]), True
        vectors = len(_support_rows(weights)) if isinstance(model, KernelModel) else 1
        for part in row_blocks(X, vectors, exact=False):
            wrong = self.signs[part] * model.scores(X[part])[:, 0] <= 0
            if wrong.any():
                self.scores()  # leaves no update waiting
                self._sums[part][wrong], is_clean = -self.weights.b[0], False
            solver.progress.advance(0)
        return is_clean

    def _sum_rows(self, steps: np.ndarray) -> np.ndarray:
        total = self.numbers.zeros(len(steps))
        for i in np.flatnonzero(steps != 0).tolist():
            # Delayed updates may need the memory that the cache would take.
            total += (self.solver.gram if self.kernel else self.solver.cache).row(i) * steps[i]
            self.solver.progress.advance(0)
        return total


solve = partial(fit_one_vs_rest, DualSolver)
