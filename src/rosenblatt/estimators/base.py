"""What the perceptron estimators share: checking input, publishing a fit, and predicting."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

import rosenblatt
from rosenblatt.common.arrays import Matrix, check_finite, dense, is_sparse
from rosenblatt.common.settings import ALGORITHMS, Settings
from rosenblatt.errors import InputError
from rosenblatt.estimators import PickledAsRecords
from rosenblatt.estimators.inputs import blaming_bad_cells, check_rows, check_weights, label_vector
from rosenblatt.features.labels import classes_of, label_indices
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.base import FORMAT_VERSION
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.linear_model import LinearModel, SklearnModel
from rosenblatt.models.training_run import Fit, Outcome


def class_order(classes: np.ndarray) -> np.ndarray | None:
    """What sorts the classes as scikit-learn expects; None if they are so.

    Only a file's labels can be otherwise: it has "2" before "10", and "-1" before "+1".
    """
    return None if (classes[:-1] < classes[1:]).all() else np.argsort(classes)


def reordered(values: Any, order: np.ndarray | None) -> Any:
    """Weights or scores, with one entry a score, for the classes taken in ``order``."""
    return values if order is None else -values if len(order) == 2 else values[order]


def with_attributes(model: Any, estimator: Any, order: np.ndarray | None) -> Any:
    """``model`` with the weights that the estimator's attributes hold now."""
    own = [name for name in ("coef", "dual_coef", "intercept") if hasattr(model, name)]
    for name in ("coef", "intercept"):
        if name not in own and hasattr(estimator, f"{name}_"):
            raise InputError(f"{name}_ was assigned, and a model with a kernel or a vote has none.")
    changes, back = {}, None if order is None else np.argsort(order)
    for name in own:
        if (value := getattr(estimator, f"{name}_")) is not getattr(model, name):
            changes[name] = reordered(_as_weights(value, name, model), back)
    if getattr(model, "exact", None) is not None:
        from rosenblatt.common.rationals import nearest_floats

        floats = np.column_stack([changes.get(name, getattr(model, name)) for name in own])
        if not np.array_equal(floats, nearest_floats(model.exact)):  # they no longer stand for it
            changes["exact"] = None
    return replace(model, **changes) if changes else model


def _as_weights(value: Any, name: str, model: Any) -> Any:
    if is_sparse(value) and isinstance(model, SklearnModel):
        return value
    array = np.asarray(dense(value))
    array = array if array.dtype.kind == "f" else array.astype(np.float64)
    if name != "intercept":
        return np.atleast_2d(array)
    return np.full(model.n_scores, array.ravel()[0]) if array.size == 1 else array


@contextmanager
def unchanged_on_failure(estimator: Any) -> Iterator[None]:
    """An error or Ctrl-C in a fit leaves the estimator as it was, not half old and half new."""
    before = vars(estimator).copy()
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def check_fitted(estimator: Any) -> None:
    if not hasattr(estimator, "classes_"):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")


class BasePerceptron(PickledAsRecords, ClassifierMixin, BaseEstimator):
    _settings_type: ClassVar[type[Settings]]
    _linear_type: ClassVar[type[LinearModel]] = LinearModel

    #: Where ``classes_`` is not in the order of the fit's scores, what sorts those into it.
    _order: np.ndarray | None = None
    _format_version = FORMAT_VERSION  # of the file that it was loaded from
    classes_: np.ndarray
    coef_: Any
    intercept_: np.ndarray

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: of shape (rows,) for two classes, else (rows, classes)."""
        return self._published(self._scores(self._borrowed_model(), X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label."""
        model = self._borrowed_model()
        return model.decide_labels(self._scores(model, X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _settings(self) -> Any:
        kind = self._settings_type
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def _rows(self, X: Any, *, reset: bool) -> Matrix:
        return check_rows(self, X, reset=reset)

    def _published(self, scores: np.ndarray) -> np.ndarray:
        scores = reordered(scores.T, self._order)
        return scores[0] if len(scores) == 1 else scores.T

    def _scores(self, model: FittedModel, X: Any) -> np.ndarray:
        X, weights = self._rows(X, reset=False), model.fit.model
        if X.shape[1] != weights.n_features:
            raise InputError(f"X has {X.shape[1]} features, and coef_ has {weights.n_features}.")
        if not weights.weighs_every_cell and X.dtype != object:
            check_finite(X)
        with blaming_bad_cells(X):
            return model.scores(X)

    def _dataset(self, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
        y = label_vector(y)
        X, classes = self._rows(X, reset=True), classes_of(y)
        weights = check_weights(sample_weight, X.shape[0])
        # Every label is among the classes. To check that would be a narrow fit's peak of memory.
        labels = (y == classes[1]).view(np.int8) if len(classes) == 2 else label_indices(y, classes)
        return Dataset(X, labels, classes, weights)

    def _model(self) -> FittedModel:
        """What predicts: the fit, with the weights and the classes that the attributes now hold."""
        check_fitted(self)
        fit = getattr(self, "_fit", None) or self._blank_fit()
        weights, classes = with_attributes(fit.model, self, self._order), np.asarray(self.classes_)
        classes = classes if self._order is None else classes[np.argsort(self._order)]
        fit = fit if weights is fit.model else Fit(weights, fit.outcome, fit.state, fit.trace)
        return FittedModel(self._settings_type.algorithm, {}, classes, fit)

    def _borrowed_model(self) -> FittedModel:
        """``_model`` for a caller that only scores with it, and does not keep it."""
        return self._model()

    def _blank_fit(self) -> Fit:
        """For a new estimator that has been given its weights."""
        if not (hasattr(self, "coef_") and hasattr(self, "intercept_")):
            raise NotFittedError("Without a fit, assign coef_, intercept_ and classes_, all three.")
        scores, no_epochs = len(self.classes_) - (len(self.classes_) == 2), np.zeros(0, np.int64)
        activation = getattr(self, "activation", "step")
        blank = self._linear_type(np.zeros((scores, 0)), np.zeros(scores), activation)
        return Fit(blank, Outcome("assigned", 0, no_epochs, no_epochs * 1.0))

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        """Set the fitted attributes, and drop those of an earlier fit."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            if name not in ("n_features_in_", "feature_names_in_"):
                delattr(self, name)
        self._fit, self._order, self._format_version = fit, class_order(classes), FORMAT_VERSION
        self.classes_ = classes if self._order is None else classes[self._order]
        for name in ("coef", "dual_coef", "intercept"):
            if hasattr(fit.model, name):
                setattr(self, f"{name}_", reordered(getattr(fit.model, name), self._order))
        outcome = fit.outcome
        self.n_iter_, self.n_updates_ = outcome.epochs, outcome.updates
        self.stop_reason_ = outcome.stop_reason
        self.converged_ = outcome.stop_reason == "converged"
        self.history_ = {"mistakes": outcome.mistakes, "loss": outcome.loss}
        return self

    def _to_model(self) -> FittedModel:
        """All that a model file holds."""
        model, names = self._model(), getattr(self, "feature_names_in_", None)
        settings, names = vars(self._settings()), None if names is None else list(names)
        version = self._format_version
        return replace(model, settings=settings, feature_names=names, format_version=version)


def estimator_of(model: FittedModel) -> BasePerceptron:
    estimator = getattr(rosenblatt, ALGORITHMS[model.algorithm].estimator_name)(**model.settings)
    estimator.n_features_in_ = model.fit.model.n_features
    if model.feature_names is not None:
        estimator.feature_names_in_ = np.array(model.feature_names, object)
    estimator._publish(model.fit, model.classes)._format_version = model.format_version
    return estimator
