"""The dual form's learners, and the model made of their support vectors."""

import threading
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.core.dual import dual_pass
from rosenblatt.core.primal import Place, Tally
from rosenblatt.core.whole import add_rows
from rosenblatt.data.arrays import Matrix, squared_norms
from rosenblatt.models.decision import Model
from rosenblatt.models.kernel import Kernel, KernelModel, Support
from rosenblatt.settings import DualSettings
from rosenblatt.training.arithmetic import Floats
from rosenblatt.training.gram import Gram, GramCache
from rosenblatt.training.learners import Form, Learner
from rosenblatt.training.problem import Problem
from rosenblatt.training.progress import Progress, thread_count

_SUMS_A_CALL = 30_000_000


class DualForm(Form):
    def __init__(
        self, problem: Problem, settings: DualSettings, numbers: Floats, progress: Progress
    ) -> None:
        super().__init__(problem, settings, numbers)
        self.progress = progress
        self.rows = numbers.rows(problem)
        X = self.rows if numbers.exact else problem.X
        if settings.kernel != "precomputed":
            X = X.astype(numbers.dtype, copy=False)
        constants = numbers.public([self._gamma(X), numbers.number(settings.coef0)]).tolist()
        self.gram = Gram(X, Kernel(settings.kernel, int(settings.degree), *constants))
        self._local = threading.local()

    @property
    def cache(self) -> GramCache:
        """This thread's share of ``cache_size``. Classes that run one after another share it."""
        if not hasattr(self._local, "cache"):
            threads = thread_count(self.settings.n_jobs, len(self.problem.positive_classes))
            share = self.settings.cache_size / threads
            self._local.cache = GramCache(self.gram, share, self.numbers.dtype)
        return self._local.cache

    @property
    def start_setting(self) -> tuple[str, int]:
        return "alpha_init", self.problem.n_rows

    def learner(self, positive_class: int, start: np.ndarray) -> Learner:
        return DualLearner(self, positive_class, start)

    def model(self, weights: np.ndarray, learners: list[Learner]) -> Model:
        signed = weights[:, :-1] * np.array([learner.signs for learner in learners])
        if self.settings.kernel == "linear":
            return self.plane(np.column_stack([[*map(self.recover, signed)], weights[:, -1]]))
        support = self._support(weights)
        kept = np.column_stack([signed[:, support.rows], weights[:, -1]])
        plane = self.plane(kept)
        return KernelModel(support, plane.coef, plane.intercept, plane.exact)

    def state(self, weights: np.ndarray, learners: list[Learner]) -> dict[str, Any]:
        support = self._support(weights)
        signs = np.array([learner.signs for learner in learners])
        state = {
            "alpha": self.numbers.public(weights[:, :-1]),
            "support": support.rows,
            "support_vectors": support.vectors,
            "dual_coef": self.numbers.floats((weights[:, :-1] * signs)[:, support.rows]),
        }
        if self.settings.trace:
            rows = [self.gram.row(i) for i in range(self.problem.n_rows)]
            state["gram"] = self.numbers.floats(np.array(rows))
        return state

    def recover(self, signed_alpha: np.ndarray) -> np.ndarray:
        """``w = Σ α_i·y_i·x_i``, for the linear kernel."""
        w = self.numbers.zeros(self.problem.n_features)
        for start, stop in self.problem.spans():
            self.numbers.loop(add_rows)(self.rows, start, stop, signed_alpha, w)
        return w

    def _support(self, weights: np.ndarray) -> Support:
        rows = np.flatnonzero((weights[:, :-1] != 0).any(axis=0))
        precomputed = self.settings.kernel == "precomputed"
        vectors = np.empty((0, 0)) if precomputed else self.problem.X[rows]
        return Support(self.gram.kernel, rows, vectors, self.problem.n_features)

    def _gamma(self, X: Matrix) -> Any:
        """As in ``SVC``: "scale" is 1 / (features × variance), and "auto" is 1 / features."""
        gamma, one = self.settings.gamma, self.numbers.number(1)
        if not isinstance(gamma, str):
            return self.numbers.number(gamma)
        if gamma == "auto" or self.settings.kernel not in ("poly", "rbf"):
            return one / X.shape[1]
        cells = X.shape[0] * X.shape[1]
        with np.errstate(all="ignore"):
            mean = X.sum() / cells
            if sparse.issparse(X):
                variance = squared_norms(X).sum() / cells - mean * mean
            else:
                spans = self.problem.spans()
                variance = sum(((X[a:b] - mean) ** 2).sum() for a, b in spans) / cells
        return one / (X.shape[1] * variance) if variance > 0 else one


class DualLearner(Learner):
    form: DualForm

    def __init__(self, form: DualForm, positive_class: int, start: np.ndarray) -> None:
        super().__init__(form, positive_class, start)
        self._sums = self._sum_rows(self.line.w * self.signs)
        self._pass = self.numbers.loop(dual_pass)
        self._updates_a_call = max(1, _SUMS_A_CALL // form.problem.n_rows)
        self.loop = self._visit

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
        """Kept sums drift, so score the rows as the model will. Go on from there if any is wrong."""
        if self.numbers.exact:
            return True
        scores = self.form.model(self.weights()[None, :], [self]).scores(self.form.problem.X)[:, 0]
        self._sums[:] = scores - self.line.b[0]
        return bool((self.signs * self.scores() > 0).all())

    def _visit(self, rows: np.ndarray, place: Place) -> Tally:
        visits, loss, most_updates = place
        cache = self.form.cache
        place = (visits, loss, self._updates_a_call if most_updates < 0 else most_updates)
        tally = self._pass(cache.at_hand, self.signs, self.line, self._sums, self.eta, rows, place)
        visited, _, updates, _, overflowed = tally
        if visited < len(rows) and updates != place[2] and not overflowed:
            cache.row(rows[visited])
        return tally

    def _sum_rows(self, steps: np.ndarray) -> np.ndarray:
        total = self.numbers.zeros(len(steps))
        for i in np.flatnonzero(steps != 0):
            total += self.form.cache.row(i) * steps[i]
            self.form.progress.advance(0)
        return total
