"""The solver of ``Perceptron``, which ends on scikit-learn's weights to the bit.

So it follows scikit-learn in its seeds, its class weights, its rounding and its stop rule.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import SklearnSettings
from rosenblatt.common.threads import on_threads
from rosenblatt.core.fast.selector import select_all_classes
from rosenblatt.core.learner import Learner, SharedRows, Weights
from rosenblatt.core.penalised import (
    L1_NORM,
    N_TOTALS,
    OBJECTIVE,
    SCALE,
    SQUARED_NORM,
    Penalty,
    penalised_pass,
)
from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.learning.dataset import Dataset, class_weights
from rosenblatt.learning.epochs import (
    SEED_LIMIT,
    Run,
    StopRule,
    cached_if_seeded,
    check_overflow,
    draw_seed,
    generator,
    repeated_order,
)
from rosenblatt.models.linear_model import SklearnModel
from rosenblatt.models.training_run import Fit, Outcome

#: The weights to start from: ``(coef, intercept)``.
Start = tuple[np.ndarray, np.ndarray]

#: On sparse data, scikit-learn moves the intercept by only this share of each step.
_SPARSE_INTERCEPT_RATE = 0.01
_ALL_COLUMNS = slice(None)


def solve(
    dataset: Dataset,
    settings: SklearnSettings,
    progress: Progress,
    start: Start | None = None,
    t: float = 1.0,
) -> Fit:
    """Train from zero, or from a copy of ``start``. ``t`` is scikit-learn's ``t_``."""
    n_learners = len(dataset.positive_classes)
    coef = np.zeros((n_learners, dataset.n_features), dataset.X.dtype)
    intercept = np.zeros(n_learners)
    if start is not None:
        coef[:] = start[0]
        intercept[:] = start[1]
    max_iter = int(settings.max_iter)
    return _SklearnTrainer(dataset, settings, progress, (coef, intercept), max_iter).fit(t)


def epoch_in_place(dataset: Dataset, settings: SklearnSettings, start: Start, t: float) -> Fit:
    """Run one epoch on sparse rows, with no penalty, and change ``coef`` in place.

    Only the columns that these rows have are read, so the time does not grow with the model.
    """
    trainer = _SklearnTrainer(dataset, settings, Progress(), start, 1, dataset.X.indices)
    return trainer.fit(t)


class _SklearnTrainer:
    """One fit, which trains each class against the rest and changes ``coef`` in place.

    ``touched`` are the columns that training can change, and so those to check for overflow.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: SklearnSettings,
        progress: Progress,
        start: Start,
        max_iter: int,
        touched: np.ndarray | slice = _ALL_COLUMNS,
    ) -> None:
        self._dataset = dataset
        self._settings = settings
        self._progress = progress
        self._max_iter = max_iter
        self._touched = touched
        self._classes = dataset.positive_classes

        n_learners = len(self._classes)
        self._coef, intercept = start
        self._b = np.zeros((n_learners, 2))  # each row is the ``b`` of a ``Weights``
        self._b[:, 0] = intercept
        self._seeds, self._validation = _seeds_and_validation(dataset, settings, n_learners)
        max_passes = n_learners * max_iter
        self._data = SharedRows(dataset.rows, dataset.labels, max_passes, dataset.rows_a_call())

    def fit(self, t: float) -> Fit:
        """Train all the classes. ``t`` is scikit-learn's ``t_`` before this fit."""
        n_rows = self._dataset.n_rows
        n_learners = len(self._classes)
        self._progress.begin(self._data.max_passes * n_rows)
        outcome = self._train_in_one_call()
        if outcome is None:
            n_jobs = self._settings.n_jobs
            outcomes = on_threads(self._train_class, range(n_learners), n_jobs, self._progress)
            outcome = Outcome.of_classes(outcomes)

        # scikit-learn's intercept is float64 for two classes, and of the data's type for more.
        intercept = self._b[:, 0].astype(self._dataset.X.dtype if n_learners > 1 else float)
        model = SklearnModel(self._coef, intercept)
        return Fit(model, outcome, {"t": t + outcome.epochs * n_rows})

    def _train_in_one_call(self) -> Outcome | None:
        """Take the shortcut for one epoch on very few rows. Returns None if it does not apply."""
        settings = self._settings
        if settings.penalty or settings.class_weight or settings.verbose or self._validation:
            return None
        loop = select_all_classes(self._data, len(self._classes))
        if loop is None:
            return None

        # Without class weights, every class has the same rule.
        rule = _update_rule(self._dataset, settings, 0)
        result = loop(self._data, self._coef, self._b, rule, self._seeds)
        _, mistakes, updates, loss, overflowed = result
        if overflowed:
            raise ScoreOverflowError("in epoch 1")
        check_overflow("in epoch 1", self._coef[:, self._touched], self._b)
        self._progress.advance(self._progress.total)
        reason = "max_iter" if mistakes else "converged"
        return Outcome(reason, updates, np.array([mistakes], np.int64), np.array([loss]))

    def _train_class(self, k: int) -> Outcome:
        """Train row ``k`` of the weights."""
        dataset = self._dataset
        learner = self._learner(k)
        seed = self._seeds[k] if self._seeds else None
        order = repeated_order(dataset.n_rows, seed)
        stop_rule = EarlyStopping(self._settings, dataset.n_rows, self._validation)
        held_out = self._validation.held_out if self._validation else None
        run = Run(learner, order, stop_rule, self._progress, held_out=held_out)

        def print_epoch() -> None:
            label = dataset.classes.tolist()[learner.positive_class]
            report = f"{run.history.mistakes[-1]} mistakes, objective {stop_rule.objective:.6f}"
            if self._validation:
                report += f", validation accuracy {stop_rule.accuracy:.6f}"
            print(f"-- Epoch {run.history.epoch}, class {label!r}: {report}")

        outcome = run.train(self._max_iter, print_epoch if self._settings.verbose else None)
        if self._settings.penalty:
            self._coef[k] *= dataset.X.dtype.type(learner.rule.totals[SCALE])
        run.history.check_finite(self._coef[k, self._touched], self._b[k])
        return outcome

    def _learner(self, k: int) -> Learner:
        dataset = self._dataset
        positive_class = self._classes[k]
        signs = dataset.signs(positive_class)
        weights = Weights(self._coef[k], self._b[k], np.empty(0))
        rule = _update_rule(dataset, self._settings, positive_class)
        if not self._settings.penalty:
            return Learner(primal_pass, self._data, signs, weights, rule, positive_class)

        penalty = _penalty(self._settings, rule, weights.w)
        # A strong L2 penalty often rescales all the weights, however sparse the row. That makes
        # each row slower, so a call gets fewer of them.
        shrinkage = min(1, (1 - penalty.l1_ratio) * rule.eta * penalty.alpha)
        rescaled_per_row = int(dataset.n_features * shrinkage)
        self._data.rows_a_call = dataset.rows_a_call(4, rescaled_per_row)
        return Learner(penalised_pass, self._data, signs, weights, penalty, positive_class)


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
        sample_weight = dataset.sample_weight
        if sample_weight is not None and not (sample_weight[chosen] > 0).any():
            raise InputError(
                "The sample weights of the validation rows are all zero. Try another random_state."
            )

        self.held_out = np.zeros(dataset.n_rows, bool)
        self.held_out[chosen] = True
        self.labels = dataset.labels[self.held_out]
        self._X = dataset.X[self.held_out]
        self._sample_weight = None
        if sample_weight is not None:
            self._sample_weight = sample_weight[self.held_out].astype(dataset.X.dtype)

    def accuracy(self, learner: Learner) -> float:
        """Return the learner's accuracy on these rows, for its class against the rest."""
        w, b, _ = learner.weights
        # Like scikit-learn, this leaves out the scale that an L2 penalty has yet to apply.
        with np.errstate(all="ignore"):
            scores = self._X @ w[:, None] + b[:1]
        is_right = (scores[:, 0] > 0) == (self.labels == learner.positive_class)
        return float(np.average(is_right, weights=self._sample_weight))


class EarlyStopping(StopRule):
    """Stop after ``n_iter_no_change`` epochs in a row that improve by less than ``tol``.

    With validation rows, it is their ``accuracy`` that must improve. Otherwise it is the
    ``objective``: the mean of the loss and the penalties.

    ``max_epochs`` counts down the epochs that may still fail to improve.
    """

    def __init__(
        self, settings: SklearnSettings, n_rows: int, validation: Validation | None
    ) -> None:
        self._tol = None if settings.tol is None else float(settings.tol)
        self._patience = settings.n_iter_no_change
        self._has_penalty = bool(settings.penalty)
        self._validation = validation
        self._n_training_rows = n_rows
        if validation:
            self._n_training_rows -= len(validation.labels)

        self._lowest_cost = math.inf
        self.objective = math.inf
        self.accuracy = math.inf
        if self._has_penalty:
            self.state_size = 1  # the objective, which is then more than the loss
        if self._tol is not None:
            self.max_epochs = self._patience

    def reason(self, run: Run) -> str | None:
        if run.history.epoch == 0:
            return None
        if self._has_penalty:
            totals = run.learner.rule.totals
            total = totals.item(OBJECTIVE)
            totals[OBJECTIVE] = 0.0  # for the next epoch
        else:
            total = run.history.running_loss
        self.objective = total / self._n_training_rows

        if self._validation:
            self.accuracy = self._validation.accuracy(run.learner)
            self._count_down([-self.accuracy])
        else:
            self._count_down([self.objective])
        return "no_improvement" if self.max_epochs == 0 else None

    def review(self, loss: np.ndarray, states: np.ndarray) -> int:
        totals = states[:, 0] if self._has_penalty else loss
        self._count_down(totals / self._n_training_rows)
        return 0  # a call runs at most ``max_epochs``, so it cannot have passed the stop

    def _count_down(self, costs: Iterable[float]) -> None:
        """Take in the costs of some epochs. One that improves enough starts the count afresh."""
        if self._tol is None:
            return
        for cost in costs:
            if cost > self._lowest_cost - self._tol:
                self.max_epochs -= 1
            else:
                self.max_epochs = self._patience
            self._lowest_cost = min(self._lowest_cost, cost)


def _seeds_and_validation(
    dataset: Dataset, settings: SklearnSettings, n_learners: int
) -> tuple[list[int], Validation | None]:
    """Draw each learner's shuffle seed, and any validation rows, in scikit-learn's order."""
    is_shuffled = bool(settings.shuffle) and dataset.n_rows > 1
    if not settings.early_stopping:
        return _cached_seeds(settings.random_state, n_learners, is_shuffled), None

    # The split may draw from the same generator, so it must come between these two steps.
    random = _start_generator(settings.random_state, n_learners)
    validation = Validation(dataset, settings)
    return _draw_seeds(random, n_learners, is_shuffled), validation


def _start_generator(random_state: object, n_learners: int) -> np.random.RandomState:
    random = generator(random_state)
    if n_learners == 1:
        draw_seed(random)  # scikit-learn draws one here that no shuffle uses
    return random


def _draw_seeds(random: np.random.RandomState, n_learners: int, is_shuffled: bool) -> list[int]:
    """Return each learner's shuffle seed, or none. The generator moves on in either case."""
    seeds = random.randint(SEED_LIMIT, size=n_learners).tolist()
    if not is_shuffled:
        return []
    if n_learners == 1:
        return seeds
    # Each class is a two-class fit of its own, which has its seed as ``random_state``.
    return [_seeds(seed, 1, True)[0] for seed in seeds]


def _seeds(random_state: object, n_learners: int, is_shuffled: bool) -> list[int]:
    random = _start_generator(random_state, n_learners)
    return _draw_seeds(random, n_learners, is_shuffled)


_cached_seeds = cached_if_seeded(_seeds)


def _update_rule(dataset: Dataset, settings: SklearnSettings, positive_class: int) -> UpdateRule:
    if not settings.fit_intercept:
        intercept_rate = 0.0
    elif sparse.issparse(dataset.X):
        intercept_rate = _SPARSE_INTERCEPT_RATE
    else:
        intercept_rate = 1.0
    row_weights = _row_weights(dataset, settings, positive_class)
    return UpdateRule(float(settings.eta0), 0.0, intercept_rate, row_weights)


def _row_weights(dataset: Dataset, settings: SklearnSettings, positive_class: int) -> np.ndarray:
    """Return each row's class weight times its sample weight, or an empty array if neither is set.

    With more than two classes, the rows of the rest have a class weight of 1.
    """
    if not settings.class_weight and dataset.sample_weight is None:
        return np.empty(0)
    by_class = class_weights(settings.class_weight, dataset.classes, dataset.class_counts())
    of_rest = by_class[0] if len(dataset.classes) == 2 else 1.0
    weights = np.where(dataset.labels == positive_class, by_class[positive_class], of_rest)

    # scikit-learn rounds both factors, and their product, to the data's type.
    weights = weights.astype(dataset.X.dtype)
    if dataset.sample_weight is not None:
        weights *= dataset.sample_weight.astype(dataset.X.dtype)
    return weights.astype(np.float64)


def _penalty(settings: SklearnSettings, rule: UpdateRule, w: np.ndarray) -> Penalty:
    """Set up the penalty for a learner that starts from the weights ``w``."""
    totals = np.zeros(N_TOTALS)
    totals[SCALE] = 1.0
    if w.any():
        # These norms must round as scikit-learn's do, which come from SciPy's BLAS.
        from scipy.linalg import get_blas_funcs

        dot, absolute_sum = get_blas_funcs(("dot", "asum"), (w,))
        totals[SQUARED_NORM] = dot(w, w)
        totals[L1_NORM] = absolute_sum(w)

    if settings.penalty == "l2":
        l1_ratio = 0.0
    elif settings.penalty == "l1":
        l1_ratio = 1.0
    else:
        l1_ratio = float(settings.l1_ratio)
    return Penalty(
        update=rule,
        alpha=float(settings.alpha),
        l1_ratio=l1_ratio,
        has_l2=settings.penalty != "l1",
        has_l1=settings.penalty != "l2",
        min_scale=1e-6 if w.dtype == np.float32 else 1e-9,
        paid=np.zeros_like(w),
        totals=totals,
    )
