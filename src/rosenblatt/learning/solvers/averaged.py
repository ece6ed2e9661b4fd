"""The averaged perceptron: with a margin, with probabilities, or for a quantity.

``AveragedTrainer`` makes every such fit: in memory, by ``partial_fit``, in tuning, from disk and on
a cluster. ``_learner`` picks the activation and the loss.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rosenblatt.common.messages import tr
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings, has_probabilities
from rosenblatt.core.directions import DirectedRule, with_directions
from rosenblatt.core.identity import IdentityRule, identity_pass
from rosenblatt.core.joint import JointRule, joint_pass
from rosenblatt.core.learner import Learner, SharedRows, Weights
from rosenblatt.core.logistic import LogisticRule, sigmoid_pass, softmax_pass
from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.core.rows import aligned_zeros
from rosenblatt.errors import InputError, ScoreOverflowError, SettingError
from rosenblatt.learning.dataset import ClassWeight, Dataset, class_weights, weight_unit
from rosenblatt.learning.epochs import (
    Convergence,
    Run,
    StopRule,
    cached_if_seeded,
    check_overflow,
    draw_seed,
    generator,
    row_order,
)
from rosenblatt.models.linear_model import LinearModel, RunningMean
from rosenblatt.models.training_run import Fit, Outcome

# Rounding moves a mean weight by less than this share of the largest one.
_ROUNDING = 1e-9
#: With the logistic activation a smaller error makes no update, unless its class is rare.
LEAST_ERROR = 1e-3
# A class is rare if it has less than this part of an even share of the rows.
_RARE = 0.1
#: A short fit has this rate, and visits about so many rows.
_QUICK_RATE = 0.5
_QUICK_VISITS = 40_000

_first_seed = cached_if_seeded(lambda random_state: draw_seed(generator(random_state)))


def solve(
    dataset: Dataset, settings: AveragedSettings, progress: Progress, earlier: Fit | None = None
) -> Fit:
    """Train from zero, or go on from an ``earlier`` fit, which is left unchanged.

    Sparse rows must be canonical.
    """
    dataset = _with_usable_weights(dataset)
    if earlier is None:
        trainer = AveragedTrainer.start(dataset, settings)
    else:
        trainer = _resume(earlier, dataset, settings)
    row_weights = row_weights_of(dataset, settings)
    progress.begin(settings.max_iter * dataset.n_visits)
    outcome = trainer.train(dataset, row_weights, settings.max_iter, progress)
    model = trainer.mean().linear
    trainer.check_finite(model.coef, model.intercept)
    return Fit(model, outcome, trainer.state())


def epoch_in_place(dataset: Dataset, settings: AveragedSettings, state: dict[str, Any]) -> Fit:
    """Run one more epoch on sparse rows, without copying the weights in ``state``.

    Only the weights of the columns in which the rows have entries are read and changed.
    """
    dataset = _with_usable_weights(dataset)
    trainer = AveragedTrainer.from_state(state, settings)
    outcome = trainer.train(dataset, row_weights_of(dataset, settings), 1, Progress())
    model = trainer.mean()
    # The mean of an untouched weight lies between its last mean and itself, so it stays finite.
    trainer.check_finite(model.coef_at(dataset.X.indices), model.intercept)
    return Fit(model, outcome, trainer.state())


def quick_scores(sample: Dataset) -> np.ndarray:
    """The sample's scores after a short fit to it, by which units are chosen."""
    activation = "identity" if sample.is_quantity else "logistic"
    settings = AveragedSettings(activation=activation, eta0=_QUICK_RATE)
    trainer = AveragedTrainer.start(sample, settings)
    epochs = int(np.clip(_QUICK_VISITS // sample.n_rows, 2, settings.max_iter))
    trainer.train(sample, row_weights_of(sample, settings), epochs, Progress())
    return trainer.mean().linear.plain_scores(sample.X)


def _with_usable_weights(dataset: Dataset) -> Dataset:
    """Check the sample weights, and scale down those that would take too many visits."""
    weights = dataset.sample_weight
    if weights is None:
        return dataset
    check_sample_weights(weights)
    unit = weight_unit(weights.sum(), int(np.count_nonzero(weights)))
    return dataset.with_weights_over(unit)


def check_sample_weights(weights: np.ndarray) -> None:
    is_negative = weights < 0
    if is_negative.any():
        row = np.argmax(is_negative)
        raise InputError(f"sample_weight is negative in row {row}. Weights must be 0 or more.")
    with np.errstate(over="ignore"):
        check_overflow("in the sum of the sample weights", weights.sum())


def has_own_intercept(fit: Fit) -> bool:
    """Whether the model's intercept is still the mean that training gave it."""
    assert isinstance(fit.model, LinearModel | RunningMean)
    b = fit.state["b"]
    trained = b[0] - b[1] / fit.state["visits"]
    return bool((fit.model.intercept == trained).all())


@dataclass(eq=False, slots=True)
class AveragedTrainer:
    """An averaged fit that can stop after any epoch, and go on with the same rows or others."""

    settings: AveragedSettings
    #: They are changed in place. For two classes they have no axis for the class.
    weights: Weights
    #: The margin and the step are relative to it, so that the rows' scale does not matter.
    mean_squared_norm: float
    #: The state of the generator that shuffles the rows.
    shuffle_state: int
    #: How many rows have been visited. The mean is over the weights after each visit.
    visits: int = 0
    #: How many epochs this object has run. Only error messages use it, so it is not stored.
    epochs: int = 0

    @classmethod
    def start(
        cls, dataset: Dataset, settings: AveragedSettings, zeros: Weights | None = None
    ) -> Self:
        """Start afresh, with the norm of these rows. A caller may allocate the ``zeros``."""
        totals = dataset.class_totals()
        norm = mean_squared_norm(dataset.sum_of_squares(), float(totals.sum()))
        seed = _first_seed(settings.random_state) if settings.shuffle else 1
        if zeros is None:
            zeros = _zero_weights(dataset)
        steps = class_steps(settings.class_weight, dataset.classes, totals)
        intercepts = first_intercepts(settings, totals * steps, dataset.n_visits)
        if dataset.is_quantity and settings.fit_intercept:
            intercepts[0] = dataset.mean_label()
        zeros.b[0] = intercepts.reshape(zeros.b.shape[1:])
        return cls(settings, zeros, norm, seed)

    @classmethod
    def from_state(cls, state: dict[str, Any], settings: AveragedSettings) -> Self:
        """Go on from a stored state. Its ``w`` and ``lag`` are used in place, not copied."""
        weights = Weights(state["w"], state["b"].copy(), state["lag"])
        return cls(
            settings, weights, state["mean_squared_norm"], state["shuffle_state"], state["visits"]
        )

    def state(self) -> dict[str, Any]:
        """What a fit must store for training to go on."""
        return {
            "w": self.weights.w,
            "b": self.weights.b,
            "lag": self.weights.lag,
            "visits": self.visits,
            "mean_squared_norm": self.mean_squared_norm,
            "shuffle_state": self.shuffle_state,
        }

    def train(
        self, dataset: Dataset, row_weights: np.ndarray, epochs: int, progress: Progress
    ) -> Outcome:
        """Run up to ``epochs`` more. ``row_weights`` scale the steps; empty means all 1."""
        seed = self.shuffle_state if self.settings.shuffle else None
        order = row_order(dataset.n_visits, seed, restarts=True)
        # Probabilities go on improving after the last mistake, so they use all their epochs.
        stop_rule = StopRule() if has_probabilities(self.settings) else Convergence()
        learner = self._learner(dataset, row_weights, epochs)
        if dataset.directions:
            learner.loop = with_directions(learner.loop)
            learner.rule = DirectedRule(learner.rule, dataset.directions)
        run = Run(learner, order, stop_rule, progress, visited_rows=dataset.visited_rows)
        run.history.visits = self.visits
        try:
            outcome = run.train(epochs)
        except ScoreOverflowError:
            raise overflow_in_epoch(self.epochs + run.history.epoch) from None
        self.epochs += run.history.epoch
        self.visits = run.history.visits
        self.shuffle_state = int(order.seed[0]) or self.shuffle_state
        return outcome

    def mean(self) -> RunningMean:
        """The model of the mean weights. It shares their memory, so more training spoils it."""
        w, b, lag = self.weights
        by_feature = (len(w), -1)
        with np.errstate(all="ignore"):
            intercept = np.ravel(b[0] - b[1] / self.visits)
        activation = self.settings.activation
        return RunningMean(
            w.reshape(by_feature), lag.reshape(by_feature), self.visits, intercept, activation
        )

    def mean_into(self, buffer: np.ndarray) -> LinearModel:
        """The same model, worked out in a buffer of the weights' shape to spare an allocation."""
        with np.errstate(all="ignore"):
            np.divide(self.weights.lag, self.visits, out=buffer)
            np.subtract(self.weights.w, buffer, out=buffer)
        return LinearModel(np.atleast_2d(buffer.T), self.mean().intercept, self.settings.activation)

    def check_finite(self, coef: np.ndarray, intercept: np.ndarray) -> None:
        """Catch an overflow in the last update, which no later score has shown."""
        for values in (coef, intercept):
            if np.count_nonzero(np.isfinite(values)) < values.size:  # quicker than all() on a few
                raise overflow_in_epoch(self.epochs)

    def _learner(self, dataset: Dataset, row_weights: np.ndarray, epochs: int) -> Learner:
        """Pick the activation and the loss: a loop, its targets and its constants.

        ==========  ===========  ============  ==================
        activation  two classes  more classes  loss
        ==========  ===========  ============  ==================
        logistic    sigmoid      softmax       log loss
        step        sign         argmax        hinge, at a margin
        ==========  ===========  ============  ==================

        A quantity has the identity as its activation, and the squared error as its loss.
        """
        n_classes = len(dataset.classes)
        rows_a_call = dataset.rows_a_call(work=1 + n_classes // 4)
        data = SharedRows(dataset.rows, dataset.labels, epochs, rows_a_call)
        intercept_rate = float(self.settings.fit_intercept)
        norm = self.mean_squared_norm + intercept_rate  # the intercept's input is 1
        step = float(self.settings.eta0) / (norm or 1.0)

        if dataset.is_quantity:
            identity_rule = IdentityRule(step, intercept_rate, row_weights)
            # A copy is writeable and contiguous, so one compiled loop serves all labels.
            return Learner(identity_pass, data, dataset.labels.copy(), self.weights, identity_rule)
        if self.settings.activation == "identity":
            raise SettingError("activation", "is 'identity' only for a quantity, not for classes.")

        targets = dataset.signs(1) if n_classes == 2 else dataset.labels.astype(np.int32)
        if has_probabilities(self.settings):
            scores = np.empty(n_classes)
            moved = np.empty(n_classes, np.int32)
            least = _least_errors(dataset, row_weights)
            logistic_rule = LogisticRule(step, intercept_rate, row_weights, least, scores, moved)
            loop = sigmoid_pass if n_classes == 2 else softmax_pass
            return Learner(loop, data, targets, self.weights, logistic_rule)

        margin = float(self.settings.margin) * self.mean_squared_norm
        if n_classes == 2:
            # The two vectors are each other's negative, so their difference learns alone, by 2·x.
            rule = UpdateRule(2.0, margin, intercept_rate, row_weights)
            return Learner(primal_pass, data, targets, self.weights, rule)
        joint_rule = JointRule(margin, intercept_rate, row_weights, np.empty(n_classes))
        return Learner(joint_pass, data, targets, self.weights, joint_rule)


def overflow_in_epoch(epoch: int) -> ScoreOverflowError:
    return ScoreOverflowError(tr("in epoch {epoch}", epoch=epoch))


def weight_shape(dataset: Dataset) -> tuple[int, ...]:
    """The shape of ``w``. A quantity or two classes have one vector, and more have one each."""
    if len(dataset.classes) <= 2:
        return (dataset.n_features,)
    return (dataset.n_features, len(dataset.classes))


def mean_squared_norm(sum_of_squares: float, total_weight: float) -> float:
    check_overflow("in the rows' squared norms", np.float64(sum_of_squares))
    return sum_of_squares / total_weight if total_weight else 0.0


def first_intercepts(settings: AveragedSettings, totals: np.ndarray, n_visits: int) -> np.ndarray:
    """Each score's intercept before training. ``totals`` has each class's weight in all.

    They are 0 unless a class is rare. Its probability would then take most of the run to come down
    from an even share, and the average would keep that. So it starts at the class's true share.
    """
    intercepts = np.zeros(len(totals))
    if has_probabilities(settings) and settings.fit_intercept:
        shares = _relative_shares(totals, n_visits)
        if shares.min() < _RARE:
            intercepts = np.log(shares)
    return np.diff(intercepts) if len(totals) == 2 else intercepts


def _least_errors(dataset: Dataset, row_weights: np.ndarray) -> np.ndarray:
    """For each class, the least error that moves it.

    No probability falls far below that, so for a rare class it must be well under its share.
    """
    weights = row_weights * dataset.visits_a_row if len(row_weights) else None
    totals = np.bincount(dataset.labels, weights, len(dataset.classes))
    return LEAST_ERROR * np.minimum(1.0, _relative_shares(totals, dataset.n_visits) / _RARE)


def _relative_shares(totals: np.ndarray, n_visits: int) -> np.ndarray:
    """Each class's share over an even one. Each gets half a row more, so that none is 0."""
    rows = totals * (n_visits / (totals.sum() or 1.0)) + 0.5
    return rows * (len(rows) / rows.sum())


def row_weights_of(dataset: Dataset, settings: AveragedSettings) -> np.ndarray:
    """What scales the step at each visit to a row. It is empty where all are 1."""
    if dataset.sample_weight is None and not settings.class_weight:
        return np.empty(0)
    steps = class_steps(settings.class_weight, dataset.classes, dataset.class_totals())
    return row_steps(dataset, steps)


def class_steps(class_weight: ClassWeight, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """How far a row of each class moves the weights."""
    steps = class_weights(class_weight, classes, totals)
    if (steps < 0).any():
        label = classes.tolist()[np.argmin(steps)]
        raise InputError(f"class_weight is negative for {label!r}. Weights must be 0 or more.")
    return steps


def row_steps(dataset: Dataset, steps_by_class: np.ndarray) -> np.ndarray:
    """Each row's sample weight a visit, times the step of its class. Empty means all are 1."""
    if dataset.sample_weight is None:
        return np.empty(0) if (steps_by_class == 1).all() else steps_by_class[dataset.row_classes]
    steps = steps_by_class[dataset.row_classes]
    steps *= dataset.sample_weight / np.maximum(dataset.visits_a_row, 1)
    return steps


def _resume(earlier: Fit, dataset: Dataset, settings: AveragedSettings) -> AveragedTrainer:
    """A trainer with a copy of a fit's state. What the state lacks comes from the fit's model."""
    if not earlier.state:
        trainer = AveragedTrainer.start(dataset, settings)
    else:
        state = earlier.state.copy()
        if "w" in state:
            state["w"] = _aligned_copy(state["w"])
            state["lag"] = _aligned_copy(state["lag"])
        else:
            state = _zero_weights(dataset)._asdict() | state
        trainer = AveragedTrainer.from_state(state, settings)
    assert isinstance(earlier.model, LinearModel)
    _adopt_assigned_weights(earlier.model, trainer.weights, trainer.visits)
    return trainer


def _adopt_assigned_weights(model: LinearModel, weights: Weights, visits: int) -> None:
    """If the model is not the mean of ``weights``, a user has changed it: go on from the model."""
    mean = weights.mean(visits or 1).stacked()
    assigned = np.vstack([model.coef.T, model.intercept])
    if assigned.size != mean.size:
        raise InputError(f"coef_ and intercept_ do not fit {len(weights.w)} features.")
    assigned = assigned.reshape(mean.shape)
    if np.abs(assigned - mean).max() > _ROUNDING * np.abs(mean).max():
        weights.w[:] = assigned[:-1]
        weights.lag[:] = 0
        weights.b[0] = assigned[-1]
        weights.b[1] = 0


def _zero_weights(dataset: Dataset) -> Weights:
    shape = weight_shape(dataset)
    return Weights(aligned_zeros(shape), np.zeros((2, *shape[1:])), aligned_zeros(shape))


def _aligned_copy(array: np.ndarray) -> np.ndarray:
    """A copy in which a feature's weights for a few classes share a cache line."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy
