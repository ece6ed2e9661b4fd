"""The dual form, one class against the rest, and the model made of its support vectors."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import DualSettings
from rosenblatt.core.dual import DualRule, dual_pass
from rosenblatt.core.fast.delayed_updates import DelayedUpdates, DotKernel
from rosenblatt.core.learner import LoopState, PassResult
from rosenblatt.models.base import Model
from rosenblatt.models.kernel import KernelModel, Support, row_blocks
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.gram import Gram, GramCache
from rosenblatt.training.one_vs_rest import fit_one_vs_rest
from rosenblatt.training.textbook import Solver, TextbookLearner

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
