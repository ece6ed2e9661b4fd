"""The averaged perceptron, for all classes jointly: with a margin, or with probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings, has_probabilities
from rosenblatt.core.joint import JointRule, joint_pass
from rosenblatt.core.learner import Learner, SharedRows, Weights
from rosenblatt.core.logistic import LogisticRule, sigmoid_pass, softmax_pass
from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.core.rows import aligned_zeros
from rosenblatt.errors import InputError
from rosenblatt.learning.dataset import Dataset, class_weights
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
from rosenblatt.models.linear_model import RunningMean
from rosenblatt.models.training_run import Fit

_first_seed = cached_if_seeded(lambda random_state: draw_seed(generator(random_state)))


def solve(
    dataset: Dataset, settings: AveragedSettings, progress: Progress, earlier: Fit | None = None
) -> Fit:
    """Train from zero, or from an ``earlier`` fit, which is left unchanged.

    One whose state has no weights goes on from those of its model.
    """
    state = (earlier and earlier.state) or _first_state(dataset, settings)
    state = state if "w" in state else _no_weights(dataset)._asdict() | state
    weights = Weights(*(_aligned(state[part]) for part in Weights._fields))
    if earlier:
        _take_assigned(earlier.model, weights, state["visits"])
    fit = _go_on(dataset, settings, progress, weights, state, settings.max_iter)
    return replace(fit, model=fit.model.linear)


def epoch_in_place(dataset: Dataset, settings: AveragedSettings, state: dict[str, Any]) -> Fit:
    """One more, on sparse rows. Of ``state``, only their columns' weights are read, and changed."""
    weights = Weights(state["w"], state["b"].copy(), state["lag"])
    return _go_on(dataset, settings, Progress(), weights, state, 1, dataset.X.indices)


def has_own_intercept(fit: Any) -> bool:
    """Whether the model's intercept is still the mean that training gave it."""
    b, visits = fit.state["b"], fit.state["visits"]
    return bool((fit.model.intercept == b[0] - b[1] / visits).all())


def _go_on(
    dataset: Dataset,
    settings: AveragedSettings,
    progress: Progress,
    weights: Weights,
    state: dict[str, Any],
    max_iter: int,
    touched: np.ndarray | None = None,
) -> Any:
    norm, seed = state["mean_squared_norm"], state["shuffle_state"]
    learner = joint_learner(dataset, settings, weights, norm, row_weights_of(dataset, settings))
    order = row_order(dataset.n_rows, seed if settings.shuffle else None, restarts=True)
    run = Run(
        learner, order, StopRule() if has_probabilities(settings) else Convergence(), progress
    )
    run.history.visits = state["visits"]
    progress.begin(max_iter * dataset.n_rows)
    outcome = run.train(max_iter)

    w, lag = (part.reshape(dataset.n_features, -1) for part in (weights.w, weights.lag))
    with np.errstate(all="ignore"):
        intercept = np.ravel(weights.b[0] - weights.b[1] / run.visits)
    model = RunningMean(w, lag, run.visits, intercept, settings.activation)
    # The mean of an untouched weight lies between its last mean and itself, so it stays finite.
    coef = model.linear.coef if touched is None else model.coef_at(touched)
    run.history.check_finite(coef, intercept)
    return Fit(model, outcome, fit_state(weights, run.visits, norm, int(order.seed[0]) or seed))


def _aligned(array: np.ndarray) -> np.ndarray:
    """A copy in which a feature's weights for a few classes share a cache line."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


def _take_assigned(model: Any, weights: Weights, visits: int) -> None:
    """A model differs from the mean by more than rounding only where a user has changed it."""
    mean, own = weights.mean(visits or 1).stacked(), np.vstack([model.coef.T, model.intercept])
    if own.size != mean.size:
        raise InputError(f"coef_ and intercept_ do not fit {len(weights.w)} features.")
    own = own.reshape(mean.shape)
    if np.abs(own - mean).max() > 1e-9 * np.abs(mean).max():
        weights.w[:], weights.b[0], weights.b[1], weights.lag[:] = own[:-1], own[-1], 0, 0


def fit_state(weights: Weights, visits: int, mean_squared_norm: float, seed: int) -> dict[str, Any]:
    """What it takes to go on. For two classes the weights have no axis for the class."""
    counts = {"visits": visits, "mean_squared_norm": mean_squared_norm, "shuffle_state": seed}
    return weights._asdict() | counts


def mean_squared_norm(sum_of_squares: float, n_rows: int) -> float:
    check_overflow("in the rows' squared norms", np.float64(sum_of_squares))
    return sum_of_squares / n_rows


def class_steps(class_weight: Any, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How far a row of each class moves the weights."""
    steps = class_weights(class_weight, classes, counts)
    if (steps < 0).any():
        label = classes.tolist()[np.argmin(steps)]
        raise InputError(f"class_weight is negative for {label!r}. Weights must be 0 or more.")
    return steps


def _first_state(dataset: Dataset, settings: AveragedSettings) -> dict[str, Any]:
    norm = mean_squared_norm(dataset.sum_of_squares(), dataset.n_rows)
    seed = _first_seed(settings.random_state) if settings.shuffle else 1
    return fit_state(_no_weights(dataset), 0, norm, seed)


def _no_weights(dataset: Dataset) -> Weights:
    classes = () if len(dataset.classes) == 2 else (len(dataset.classes),)
    w = np.zeros((dataset.n_features, *classes))
    return Weights(w, np.zeros((2, *classes)), w)


def joint_learner(
    dataset: Dataset, settings: Any, weights: Weights, norm: float, row_weights: np.ndarray
) -> Learner:
    n_classes = len(dataset.classes)
    rows_a_call = dataset.rows_a_call(work=1 + n_classes // 4)
    data = SharedRows(dataset.rows, dataset.labels, settings.max_iter, rows_a_call)
    margin, rate = float(settings.margin) * norm, float(settings.fit_intercept)
    if has_probabilities(settings):
        step = float(settings.eta0) / (norm + rate or 1.0)  # the intercept's input is 1
        scratch = np.empty(n_classes), np.empty(n_classes, np.int32)
        loop, y = softmax_pass, dataset.labels.astype(np.int32)
        if n_classes == 2:
            loop, y = sigmoid_pass, dataset.signs(1)
        return Learner(loop, data, y, weights, LogisticRule(step, rate, row_weights, *scratch))
    if n_classes == 2:
        # The two vectors are each other's negative, so their difference learns alone, by 2·x.
        rule = UpdateRule(2.0, margin, rate, row_weights)
        return Learner(primal_pass, data, dataset.signs(1), weights, rule)
    joint_rule = JointRule(margin, rate, row_weights, np.empty(n_classes))
    return Learner(joint_pass, data, dataset.labels.astype(np.int32), weights, joint_rule)


def row_weights_of(dataset: Dataset, settings: AveragedSettings) -> np.ndarray:
    if dataset.sample_weight is None and not settings.class_weight:
        return np.empty(0)
    steps = class_steps(settings.class_weight, dataset.classes, dataset.class_counts())
    weights = steps[dataset.labels]
    if dataset.sample_weight is not None:
        if (dataset.sample_weight < 0).any():
            row = np.argmax(dataset.sample_weight < 0)
            raise InputError(f"sample_weight is negative in row {row}. Weights must be 0 or more.")
        weights *= dataset.sample_weight
    return weights
