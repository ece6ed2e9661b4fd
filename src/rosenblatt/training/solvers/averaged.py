"""The averaged perceptron with a margin, for all classes jointly."""

from functools import partial
from typing import Any

import numpy as np

from rosenblatt.core.joint import add_squares, joint_pass
from rosenblatt.core.primal import UpdateRule, Weights, primal_pass
from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.models.fit import Fit
from rosenblatt.models.linear import LinearModel
from rosenblatt.progress import Progress
from rosenblatt.settings import AveragedSettings
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.history import History, Loop
from rosenblatt.training.shuffling import draw_seed, generator, permute


def train_averaged(
    dataset: Dataset, settings: AveragedSettings, progress: Progress, state: Any = None
) -> Fit:
    """Train from zero, or from the ``state`` of an earlier fit, which is left unchanged."""
    state = state or _first_state(dataset, settings)
    line = Weights(*(np.array(state[part], order="C") for part in Weights._fields))
    shuffle_state = state["shuffle_state"]
    history = History(progress, state["visits"])
    loop = _loop(dataset, settings, line, state["mean_squared_norm"])
    rows_a_call = dataset.rows_a_call(work=1 + len(dataset.classes) // 4)

    progress.begin(settings.max_iter * dataset.n_rows)
    for _ in range(settings.max_iter):
        order = dataset.file_order()
        if settings.shuffle:
            shuffle_state = permute(order, shuffle_state)
        history.begin_epoch()
        history.visit(order, rows_a_call, loop)
        if history.is_clean:
            break

    with np.errstate(all="ignore"):
        coef = np.atleast_2d((line.w - line.lag / history.visits).T)
        intercept = np.atleast_1d(line.b[0] - line.b[1] / history.visits)
    history.check_finite(coef, intercept)
    state = state | line._asdict() | {"visits": history.visits, "shuffle_state": shuffle_state}
    model = LinearModel(np.ascontiguousarray(coef), intercept)
    return Fit(model, history.outcome("max_iter"), state)


def _first_state(dataset: Dataset, settings: AveragedSettings) -> dict[str, Any]:
    total, order = 0.0, dataset.file_order()
    for start, stop in dataset.spans():
        total = add_squares(dataset.rows, order[start:stop], total)
    if not np.isfinite(total):
        raise ScoreOverflowError("in the rows' squared norms")
    classes = () if len(dataset.classes) == 2 else (len(dataset.classes),)
    return {
        "w": np.zeros((dataset.n_features, *classes)),
        "b": np.zeros((2, *classes)),
        "lag": np.zeros((dataset.n_features, *classes)),
        "visits": 0,
        "mean_squared_norm": total / dataset.n_rows,
        "shuffle_state": draw_seed(generator(settings.random_state)) if settings.shuffle else 1,
    }


def _loop(dataset: Dataset, settings: AveragedSettings, line: Weights, mean_norm: float) -> Loop:
    margin, rate = float(settings.margin) * mean_norm, float(settings.fit_intercept)
    rule = UpdateRule(1.0, margin, rate, _row_weights(dataset, settings))
    if len(dataset.classes) == 2:
        # The two vectors are each other's negative, so their difference learns alone, by 2·x.
        return partial(primal_pass, dataset.rows, dataset.signs(1), line, rule._replace(eta=2.0))
    labels, scores = dataset.labels.astype(np.int32), np.empty(len(dataset.classes))
    return partial(joint_pass, dataset.rows, labels, line, rule, scores)


def _row_weights(dataset: Dataset, settings: AveragedSettings) -> np.ndarray:
    if dataset.sample_weight is None and not settings.class_weight:
        return np.empty(0)
    by_class = dataset.class_weights(settings.class_weight)
    if (by_class < 0).any():
        label = dataset.classes.tolist()[np.argmin(by_class)]
        raise InputError(f"class_weight is negative for {label!r}. Weights must be 0 or more.")
    weights = by_class[dataset.labels]
    if dataset.sample_weight is not None:
        if (dataset.sample_weight < 0).any():
            row = np.argmax(dataset.sample_weight < 0)
            raise InputError(f"sample_weight is negative in row {row}. Weights must be 0 or more.")
        weights *= dataset.sample_weight
    return weights
