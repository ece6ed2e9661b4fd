"""Training that ends on scikit-learn's weights, to the bit: its seeds, weights and stop rule."""

import functools
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import SklearnSettings
from rosenblatt.common.threads import on_threads
from rosenblatt.core.fast.selector import select_all_classes
from rosenblatt.core.jit import CompileError
from rosenblatt.core.learner import Learner, PassResult, SharedRows, Weights
from rosenblatt.core.penalised import (
    L1_NORM,
    OBJECTIVE,
    SCALE,
    SQUARED_NORM,
    Penalty,
    penalised_pass,
)
from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.learning import epochs as shuffling
from rosenblatt.learning.dataset import Dataset, class_weights
from rosenblatt.learning.epochs import Run, StopRule, check_overflow
from rosenblatt.models.linear_model import SklearnModel
from rosenblatt.models.training_run import Fit, Outcome


class EarlyStopping(StopRule):
    """It goes by the mean ``objective``, loss and penalties; or by the validation ``accuracy``."""

    def __init__(
        self, settings: SklearnSettings, n_rows: int, validation: "Validation | None"
    ) -> None:
        self._tol = None if settings.tol is None else float(settings.tol)
        self._validation, self._max_idle_epochs = validation, settings.n_iter_no_change
        self._n_rows = n_rows - (len(validation.labels) if validation else 0)
        self._best = self.objective = self.accuracy = math.inf
        self.state_size = int(bool(settings.penalty))  # the objective is then more than the loss
        if settings.tol is not None:
            self.max_epochs = settings.n_iter_no_change

    def reason(self, run: Run) -> str | None:
        if not run.history.epoch:
            return None
        total = run.history.running_loss
        if self.state_size:
            totals = run.learner.rule.totals
            total, totals[OBJECTIVE] = totals.item(OBJECTIVE), 0.0
        self.objective = total / self._n_rows
        if self._validation:
            self.accuracy = self._validation.accuracy(run.learner)
        self._judge([-self.accuracy if self._validation else self.objective])
        return None if self.max_epochs else "no_improvement"

    def review(self, loss: np.ndarray, states: np.ndarray) -> int:
        self._judge((states[:, 0] if self.state_size else loss) / self._n_rows)
        return 0  # no call is long enough to pass the stop

    def _judge(self, costs: Iterable[float]) -> None:
        if self._tol is not None:
            for cost in costs:
                is_idle = cost > self._best - self._tol
                self.max_epochs = self.max_epochs - 1 if is_idle else self._max_idle_epochs
                self._best = min(self._best, cost)


class Validation:
    """The rows that ``early_stopping`` sets aside."""

    def __init__(self, dataset: Dataset, settings: SklearnSettings) -> None:
        from sklearn.model_selection import StratifiedShuffleSplit

        splitter = StratifiedShuffleSplit(
            test_size=settings.validation_fraction, random_state=settings.random_state
        )
        try:
            _, chosen = next(splitter.split(dataset.labels, dataset.labels))
        except ValueError as error:
            raise InputError(f"early_stopping cannot set validation rows aside: {error}") from None
        weights = dataset.sample_weight
        if weights is not None and not (weights[chosen] > 0).any():
            raise InputError(
                "The sample weights of the validation rows are all zero. Try another random_state."
            )
        self.held_out = held_out = np.bincount(chosen, minlength=dataset.n_rows) > 0
        self._X, self.labels = dataset.X[held_out], dataset.labels[held_out]
        self._weights = None if weights is None else weights[held_out].astype(dataset.X.dtype)

    def accuracy(self, learner: Learner) -> float:
        # Like scikit-learn, this leaves out the scale that an L2 penalty has yet to apply.
        with np.errstate(all="ignore"):
            scores = (self._X @ learner.weights.w[:, None] + learner.weights.b[:1])[:, 0]
        is_right = (scores > 0) == (self.labels == learner.positive_class)
        return float(np.average(is_right, weights=self._weights))


Start = tuple[np.ndarray, np.ndarray]  # coef and intercept

_SPARSE_INTERCEPT_RATE = 0.01


def solve(
    dataset: Dataset,
    settings: SklearnSettings,
    progress: Progress,
    start: Start | None = None,
    t: float = 1.0,
) -> Fit:
    """Train from zero or from ``start``. ``t`` is scikit-learn's ``t_``."""
    shape = len(dataset.positive_classes), dataset.n_features
    coef, intercept = np.zeros(shape, dataset.X.dtype), np.zeros(shape[0])
    if start is not None:
        coef[:], intercept[:] = start
    return _train(dataset, settings, progress, (coef, intercept), t, int(settings.max_iter))


def epoch_in_place(dataset: Dataset, settings: SklearnSettings, start: Start, t: float) -> Fit:
    """For sparse rows and no penalty. Only their columns of ``coef`` are read, and changed."""
    return _train(dataset, settings, Progress(), start, t, 1, dataset.X.indices)


def _train(
    dataset: Dataset,
    settings: SklearnSettings,
    progress: Progress,
    start: Start,
    t: float,
    max_iter: int,
    touched: Any = slice(None),
) -> Fit:
    dtype, classes, n_rows = dataset.X.dtype, dataset.positive_classes, dataset.n_rows
    coef, b = start[0], np.zeros((len(classes), 2))
    b[:, 0] = start[1]
    split = functools.partial(Validation, dataset, settings) if settings.early_stopping else None
    is_shuffled = bool(settings.shuffle) and n_rows > 1
    draw = _seeds if split else _cached_seeds
    seeds, validation = draw(settings.random_state, len(b), is_shuffled, split)
    data = SharedRows(dataset.rows, dataset.labels, len(classes) * max_iter, dataset.rows_a_call())

    def train_class(k: int) -> Outcome:
        weights, rule = Weights(coef[k], b[k], np.empty(0)), _rule(dataset, settings, classes[k])
        learner = Learner(primal_pass, data, dataset.signs(classes[k]), weights, rule, classes[k])
        if settings.penalty:
            learner.loop, learner.rule = penalised_pass, _penalty(settings, rule, coef[k])
            # A strong L2 penalty has to rescale all the weights often, however sparse the row.
            shrinkage = min(1, (1 - learner.rule.l1_ratio) * rule.eta * learner.rule.alpha)
            data.rows_a_call = dataset.rows_a_call(4, int(dataset.n_features * shrinkage))
        order = shuffling.repeated_order(n_rows, seeds[k] if is_shuffled else None)
        stop_rule = EarlyStopping(settings, n_rows, validation)
        run = Run(learner, order, stop_rule, progress, held_out=validation and validation.held_out)

        def print_epoch() -> None:
            label, history = dataset.classes.tolist()[classes[k]], run.history
            report = f"{history.mistakes[-1]} mistakes, objective {stop_rule.objective:.6f}"
            report += f", validation accuracy {stop_rule.accuracy:.6f}" if validation else ""
            print(f"-- Epoch {history.epoch}, class {label!r}: {report}")

        outcome = run.train(max_iter, print_epoch if settings.verbose else None)
        if settings.penalty:
            coef[k] *= dtype.type(learner.rule.totals[SCALE])
        run.history.check_finite(coef[k, touched], b[k])
        return outcome

    progress.begin(data.max_passes * n_rows)
    is_plain = not (settings.penalty or settings.class_weight or settings.verbose or validation)
    outcome = None
    if is_plain and (loop := select_all_classes(data, len(classes))):
        with suppress(CompileError):
            outcome = _one_epoch(loop(data, coef, b, _rule(dataset, settings, 0), seeds))
            check_overflow("in epoch 1", coef[:, touched], b)
            progress.advance(progress.total)
    if outcome is None:
        outcomes = on_threads(train_class, range(len(classes)), settings.n_jobs, progress)
        outcome = Outcome.of_classes(outcomes)
    # scikit-learn's intercept is float64 for two classes, and the data's type for more.
    intercept = b[:, 0].astype(dtype if len(classes) > 1 else float)
    return Fit(SklearnModel(coef, intercept), outcome, {"t": t + outcome.epochs * n_rows})


def _one_epoch(result: PassResult) -> Outcome:
    _, mistakes, updates, loss, overflowed = result
    if overflowed:
        raise ScoreOverflowError("in epoch 1")
    reason = "max_iter" if mistakes else "converged"
    return Outcome(reason, updates, np.array([mistakes], np.int64), np.array([loss]))


def _seeds(
    state: Any, count: int, is_shuffled: bool, split: Callable[[], Validation] | None
) -> tuple[list[int], Any]:
    """Any shuffle seed of each learner, and the validation rows, drawn in scikit-learn's order."""
    random = shuffling.generator(state)
    if count == 1:
        shuffling.draw_seed(random)
    validation, seeds = split and split(), random.randint(shuffling.SEED_LIMIT, size=count).tolist()
    if is_shuffled and count > 1:
        seeds = [_seeds(seed, 1, True, None)[0][0] for seed in seeds]
    return seeds if is_shuffled else [], validation


_cached_seeds = shuffling.cached_if_seeded(_seeds)


def _rule(dataset: Dataset, settings: SklearnSettings, positive_class: int) -> UpdateRule:
    rate = _SPARSE_INTERCEPT_RATE if sparse.issparse(dataset.X) else 1.0
    weights = np.empty(0)
    if settings.class_weight or dataset.sample_weight is not None:
        by_class = class_weights(settings.class_weight, dataset.classes, dataset.class_counts())
        rest = by_class[0] if len(dataset.classes) == 2 else 1.0
        weights = np.where(dataset.labels == positive_class, by_class[positive_class], rest)
        weights = weights.astype(dataset.X.dtype)  # their product is rounded to the data's type
        if dataset.sample_weight is not None:
            weights *= dataset.sample_weight.astype(dataset.X.dtype)
    rate = rate if settings.fit_intercept else 0.0
    return UpdateRule(float(settings.eta0), 0.0, rate, weights.astype(np.float64))


def _penalty(settings: SklearnSettings, rule: UpdateRule, w: np.ndarray) -> Penalty:
    totals = np.zeros(5)
    totals[SCALE] = 1.0
    if w.any():
        from scipy.linalg import get_blas_funcs  # the BLAS whose rounding scikit-learn has

        dot, sum_of_sizes = get_blas_funcs(("dot", "asum"), (w,))
        totals[[SQUARED_NORM, L1_NORM]] = dot(w, w), sum_of_sizes(w)
    return Penalty(
        update=rule,
        alpha=float(settings.alpha),
        l1_ratio={"l2": 0.0, "l1": 1.0}.get(str(settings.penalty), float(settings.l1_ratio)),
        shrinks=settings.penalty != "l1",
        truncates=settings.penalty != "l2",
        min_scale=1e-6 if w.dtype == np.float32 else 1e-9,
        paid=np.zeros_like(w),
        totals=totals,
    )
