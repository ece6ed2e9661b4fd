"""What the perceptron estimators share: checking input, publishing a fit, predicting."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from rosenblatt.arrays import Matrix, check_finite
from rosenblatt.errors import InputError
from rosenblatt.estimators.inputs import (
    blaming_bad_cells,
    check_labels,
    check_rows,
    check_weights,
    classes_of,
    label_indices,
)
from rosenblatt.models.base import Model
from rosenblatt.models.fit import Fit
from rosenblatt.models.fitted import FittedModel
from rosenblatt.models.linear import LinearModel
from rosenblatt.settings import Settings
from rosenblatt.training.dataset import Dataset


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


class BasePerceptron(ClassifierMixin, BaseEstimator):
    _settings_type: ClassVar[type[Settings]]

    classes_: np.ndarray
    coef_: Any
    intercept_: np.ndarray

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: of shape (rows,) for two classes, else (rows, classes)."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label."""
        scores = self._scores(X)
        return self.classes_.take(self._model().decide(scores))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _settings(self) -> Any:
        kind = self._settings_type
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def _rows(self, X: Any, *, reset: bool) -> Matrix:
        return check_rows(self, X, reset=reset)

    def _scores(self, X: Any) -> np.ndarray:
        check_fitted(self)
        model, X = self._model(), self._rows(X, reset=False)
        if not model.weighs_every_cell and X.dtype != object:
            check_finite(X)
        with blaming_bad_cells(X):
            return model.scores(X)

    def _problem(self, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
        y = check_labels(y)
        X, classes = self._rows(X, reset=True), classes_of(y)
        weights = check_weights(sample_weight, X.shape[0])
        return Dataset(X, label_indices(y, classes), classes, weights)

    def _batch(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> Dataset:
        """The dataset of one ``partial_fit`` call."""
        is_first = not hasattr(self, "classes_")
        if is_first and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if is_first and self._settings().class_weight == "balanced":
            raise InputError(
                "class_weight='balanced' needs all the labels, and partial_fit sees only some. "
                "Pass a dict, for example from sklearn.utils.compute_class_weight."
            )
        if classes is not None:
            classes = classes_of(check_labels(classes))
            if not is_first and not np.array_equal(classes, self.classes_):
                raise InputError(
                    f"classes is {classes.tolist()}, but was {self.classes_.tolist()} before."
                )
        classes = classes if is_first else self.classes_
        X, labels = self._rows(X, reset=is_first), label_indices(check_labels(y), classes)
        return Dataset(X, labels, classes, check_weights(sample_weight, X.shape[0]))

    def _model(self) -> Model:
        """The fitted model, with any weights that the user has since assigned."""
        model = self._fit.model
        if isinstance(model, LinearModel) and (
            model.coef is not self.coef_ or model.intercept is not self.intercept_
        ):
            intercept = np.atleast_1d(self.intercept_)
            return replace(model, coef=np.atleast_2d(self.coef_), intercept=intercept, exact=None)
        return model

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        """Set the fitted attributes, and drop those of an earlier fit."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            if name not in ("n_features_in_", "feature_names_in_"):
                delattr(self, name)
        self._fit, self.classes_ = fit, classes
        if isinstance(fit.model, LinearModel):
            self.coef_, self.intercept_ = fit.model.coef, fit.model.intercept
        outcome = fit.outcome
        self.n_iter_, self.n_updates_ = outcome.epochs, outcome.updates
        self.stop_reason_ = outcome.stop_reason
        self.converged_ = outcome.stop_reason == "converged"
        self.history_ = {"mistakes": outcome.mistakes, "loss": outcome.loss}
        return self

    def _to_saved(self) -> FittedModel:
        check_fitted(self)
        settings, names = self._settings(), getattr(self, "feature_names_in_", None)
        fit = replace(self._fit, model=self._model())
        names = None if names is None else names.tolist()
        return FittedModel(settings.algorithm, vars(settings), self.classes_, fit, names)

    @classmethod
    def _from_saved(cls, saved: FittedModel) -> Self:
        estimator = cls(**saved.settings)
        estimator.n_features_in_ = saved.fit.model.n_features
        if saved.feature_names is not None:
            estimator.feature_names_in_ = np.array(saved.feature_names, object)
        return estimator._publish(saved.fit, saved.classes)
