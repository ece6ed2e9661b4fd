"""The dual form's learners, and the model made of their support vectors."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.core.dual import GramRows, dual_pass
from rosenblatt.core.primal import LoopState, PassResult
from rosenblatt.core.products import add_rows
from rosenblatt.models.base import Model
from rosenblatt.models.kernel import KernelModel, Support, row_blocks
from rosenblatt.progress import Progress
from rosenblatt.settings import DualSettings
from rosenblatt.training.arithmetic import Floats
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.delayed_updates import BLOCK, Backlog
from rosenblatt.training.gram import Gram, GramCache
from rosenblatt.training.learners import Learner, Solver

_SUMS_A_CALL = 30_000_000
# Narrower rows are so cheap that cached Gram rows win. A tile of wider ones is too large.
_BLOCKED_WIDTHS = range(16, 20_000)
_MIN_BLOCKED_DENSITY = 0.02


class DualSolver(Solver):
    def __init__(
        self, dataset: Dataset, settings: DualSettings, numbers: Floats, progress: Progress
    ) -> None:
        super().__init__(dataset, settings, numbers, progress)
        with np.errstate(all="ignore"):
            self.gram = Gram(self)
        self.megabytes = float(settings.cache_size) / self.threads  # for each thread
        self._local = threading.local()

    @property
    def cache(self) -> GramCache:
        """This thread's Gram rows. Classes that run one after another share them."""
        if not hasattr(self._local, "cache"):
            self._local.cache = GramCache(self.gram, self.megabytes)
        return self._local.cache

    @property
    def start_setting(self) -> tuple[str, int]:
        return "alpha_init", self.dataset.n_rows

    def learner(self, positive_class: int, start: np.ndarray) -> Learner:
        kind = BlockedLearner if self._gains_from_blocks() else DualLearner
        return kind(self, positive_class, start)

    def model(self, weights: np.ndarray, classes: Sequence[int]) -> Model:
        signed = weights[:, :-1] * np.array([self.signs(k) for k in classes])
        if self.settings.kernel == "linear":
            return self.plane(np.column_stack([[*map(self.recover, signed)], weights[:, -1]]))
        support = self.support(_carrying(weights))
        plane = self.plane(np.column_stack([signed[:, support.rows], weights[:, -1]]))
        return KernelModel(support, plane.coef, plane.intercept, plane.exact)

    def state(self, weights: np.ndarray, model: Model) -> dict[str, Any]:
        signs = np.array([self.signs(k) for k in self.dataset.positive_classes])
        state = {"alpha": self.numbers.public(weights[:, :-1])}
        if not isinstance(model, KernelModel):  # which holds these itself
            support = self.support(_carrying(weights))
            dual_coef = self.numbers.floats((weights[:, :-1] * signs)[:, support.rows])
            state |= {"support": support.rows, "vectors": support.vectors, "dual_coef": dual_coef}
        if self.settings.trace:
            state["gram"] = np.empty((self.gram.size, self.gram.size))
            with np.errstate(all="ignore"):
                for i in range(self.gram.size):
                    state["gram"][:, i] = self.numbers.floats(self.cache.row(i))
        return state

    def recover(self, signed_alpha: np.ndarray) -> np.ndarray:
        """``w = Σ α_i·y_i·x_i``, for the linear kernel."""
        w = self.numbers.zeros(self.dataset.n_features)
        for start, stop in self.spans():
            self.numbers.loop(add_rows)(self.rows, start, stop, signed_alpha, w)
        return w

    def support(self, rows: np.ndarray) -> Support:
        precomputed = self.settings.kernel == "precomputed"
        vectors = np.empty((0, 0)) if precomputed else self.dataset.X[rows]
        return Support(self.gram.kernel, rows, vectors, self.dataset.n_features)

    def _gains_from_blocks(self) -> bool:
        settings, X = self.settings, self.dataset.X
        rows, width = X.shape
        needs_every_score = settings.trace or self.keep == "pocket"
        return (
            settings.kernel in ("linear", "poly", "rbf")
            and settings.order in ("cyclic", "shuffle")
            and not (settings.exact or needs_every_score)
            and 8 * rows * rows > self.megabytes * 2**20
            and width in _BLOCKED_WIDTHS
            and not (sparse.issparse(X) and X.nnz < _MIN_BLOCKED_DENSITY * rows * width)
        )


def _carrying(weights: np.ndarray) -> np.ndarray:
    """The rows whose ``α`` is not 0 in some class."""
    return np.flatnonzero((weights[:, :-1] != 0).any(axis=0))


class DualLearner(Learner):
    """Keeps every row's ``Σ_j α_j·y_j·K(x_j, x)``, and moves them all at each update."""

    form: DualSolver

    def __init__(self, form: DualSolver, positive_class: int, start: np.ndarray) -> None:
        super().__init__(form, positive_class, start)
        self._sums = self._sum_rows(self.line.w * self.signs)
        self._pass = self.numbers.loop(dual_pass)
        self._updates_a_call = max(1, _SUMS_A_CALL // form.dataset.n_rows)

    def loop(self, rows: np.ndarray, place: LoopState) -> PassResult:
        visits, loss, most_updates = place
        cache = self.form.cache
        place = (visits, loss, self._updates_a_call if most_updates < 0 else most_updates)
        tally = self._pass(cache.at_hand, self.signs, self.line, self._sums, self.eta, rows, place)
        visited, _, updates, _, overflowed = tally
        if visited < len(rows) and updates != place[2] and not overflowed:
            cache.row(rows[visited])
        return tally

    def scores(self) -> np.ndarray:
        return self._sums + self.line.b[0]

    def state(self) -> np.ndarray:
        return self.scores()  # α only grows, so it never repeats

    def move(self, errors: np.ndarray, visits: int) -> bool:
        steps = errors.astype(self.numbers.dtype)
        self._sums += self._sum_rows(steps) * self.eta
        self._shift(steps * self.signs * self.eta, self.eta * steps.sum(), visits)
        return True

    def confirm_clean(self) -> bool:
        """Kept sums drift, so ask the model itself. A row that it gets wrong becomes a mistake."""
        if self.numbers.exact:
            return True
        form, weights = self.form, self.weights()[None, :]
        model, is_clean = form.model(weights, [self.positive_class]), True
        vectors = len(_carrying(weights)) if isinstance(model, KernelModel) else 1
        for part in row_blocks(form.dataset.X, vectors, exact=False):
            wrong = self.signs[part] * model.scores(form.dataset.X[part])[:, 0] <= 0
            if wrong.any():
                self.scores()  # leaves no update waiting
                self._sums[part][wrong], is_clean = -self.line.b[0], False
            form.progress.advance(0)
        return is_clean

    def _gram_row(self, i: int) -> np.ndarray:
        return self.form.cache.row(i)

    def _sum_rows(self, steps: np.ndarray) -> np.ndarray:
        total = self.numbers.zeros(len(steps))
        for i in np.flatnonzero(steps != 0).tolist():
            total += self._gram_row(i) * steps[i]
            self.form.progress.advance(0)
        return total


class BlockedLearner(DualLearner):
    """The same updates from the same loop, with the sums moved by a ``Backlog``."""

    def __init__(self, form: DualSolver, positive_class: int, start: np.ndarray) -> None:
        super().__init__(form, positive_class, start)
        self._backlog = Backlog(form.gram, self._sums, form.megabytes)
        # Every row has an empty Gram row at hand, so the loop itself moves no sum.
        self._nothing = GramRows(np.empty((1, 0)), np.zeros(form.dataset.n_rows, int))
        self._left_in_block = 0

    def loop(self, rows: np.ndarray, place: LoopState) -> PassResult:
        if not self._left_in_block:
            self._backlog.open(rows[:BLOCK])
            self._left_in_block = len(rows[:BLOCK])
        rows, place = rows[: self._left_in_block], (*place[:2], 1)
        tally = self._pass(self._nothing, self.signs, self.line, self._sums, self.eta, rows, place)
        visited, _, updates, _, _ = tally
        self._left_in_block -= visited
        if updates:
            row = int(rows[visited - 1])
            self._backlog.add(row, self.eta * self.signs[row])
        return tally

    def scores(self) -> np.ndarray:
        self._backlog.settle()
        return super().scores()

    def _gram_row(self, i: int) -> np.ndarray:
        return self.form.gram.row(i)  # the backlog takes the cache's place in memory
