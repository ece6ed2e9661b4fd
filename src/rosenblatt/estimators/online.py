"""What the estimators with ``partial_fit`` share.

A batch of a few sparse entries should cost what its entries do, so it changes the weights in place.
But an array that a caller holds must never change. So such a batch *withholds* ``coef_`` until it
is next read, and weights change in place only while it is withheld. Otherwise they are copied.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from rosenblatt.common.arrays import has_few_entries
from rosenblatt.errors import InputError
from rosenblatt.estimators.base import BasePerceptron, class_order
from rosenblatt.estimators.inputs import check_weights, label_vector
from rosenblatt.features.labels import classes_of, label_indices
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.linear_model import RunningMean
from rosenblatt.models.training_run import Fit


@contextmanager
def restored_on_failure(columns: np.ndarray, *arrays: np.ndarray) -> Iterator[None]:
    """Undo the changes to these columns' weights, in arrays with a row for each column."""
    saved = [array[columns] for array in arrays]
    try:
        yield
    except BaseException:
        for array, before in zip(arrays, saved, strict=True):
            array[columns] = before
        raise


@lru_cache(maxsize=16, typed=True)
def _checked_settings(kind: Any, *values: Any) -> Any:
    return kind(**{field.name: value for field, value in zip(fields(kind), values, strict=True)})


class OnlinePerceptron(BasePerceptron):
    _withholds_coef = False

    @cached_property
    def coef_(self) -> Any:
        self._release()
        if "coef_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute 'coef_'")
        return vars(self)["coef_"]

    def __getstate__(self) -> Any:
        self._release()  # a shallow copy shares the weights
        return super().__getstate__()

    def _settings(self) -> Any:
        """Remembered, since checking them anew would take an eighth of a one-row call."""
        kind: Any = self._settings_type  # mypy does not see that a class is hashable
        try:
            return _checked_settings(kind, *[getattr(self, each.name) for each in fields(kind)])
        except TypeError:  # a dict of class weights is no key
            return super()._settings()

    def _release(self) -> None:
        """Set ``coef_`` if it is withheld, unless a caller has assigned it since."""
        if self._withholds_coef:
            model: Any = self._fit.model
            if isinstance(model, RunningMean):
                self._fit = replace(self._fit, model=(model := model.linear))
            self.__dict__.setdefault("coef_", model.coef)
            self.__dict__.pop("_withholds_coef", None)

    def _model(self) -> FittedModel:
        self._release()
        return super()._model()

    def _borrowed_model(self) -> FittedModel:
        if not self._owns_weights():
            return self._model()
        return FittedModel(self._settings_type.algorithm, {}, np.asarray(self.classes_), self._fit)

    def _owns_weights(self) -> bool:
        """Whether ``coef_`` is withheld, and neither it nor ``intercept_`` has been assigned."""
        return (
            self._withholds_coef
            and "coef_" not in vars(self)
            and self.intercept_ is self._fit.model.intercept  # type: ignore[attr-defined]
        )

    def _learns_in_place(self, batch: Dataset) -> bool:
        return (
            self._owns_weights()
            and has_few_entries(batch.X)
            and batch.n_features == self._fit.model.n_features
            and len(batch.positive_classes) == self._fit.model.n_scores
            and class_order(batch.classes) is None
        )

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        self.__dict__.pop("_withholds_coef", None)
        return super()._publish(fit, classes)

    def _publish_batch(self, fit: Fit, batch: Dataset) -> Self:
        """For a fit whose weights nothing else holds."""
        self._publish(fit, batch.classes)
        if self._order is None and has_few_entries(batch.X):
            self.__dict__.pop("coef_", None)
            self._withholds_coef = True
        return self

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
            classes = classes_of(label_vector(classes))
            if not is_first and not np.array_equal(classes, self.classes_):
                raise InputError(
                    f"classes is {classes.tolist()}, but was {self.classes_.tolist()} before."
                )
        classes = classes if is_first else self.classes_
        X, labels = self._rows(X, reset=is_first), label_indices(label_vector(y), classes)
        if self._order is not None:
            labels, classes = self._order[labels], self._model().classes
        return Dataset(X, labels, classes, check_weights(sample_weight, X.shape[0]))
