"""What the estimators with ``partial_fit`` share.

A batch of a few sparse entries should take time only for those entries, so it changes the weights
in place. But an array that a caller holds must never change. So after such a batch ``coef_`` is
*withheld*: the attribute is not set until someone reads it. Weights change in place only while they
are withheld. Otherwise a batch works on a copy.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.arrays import Matrix, has_few_entries
from rosenblatt.common.settings import Settings
from rosenblatt.errors import InputError
from rosenblatt.estimators.base import BasePerceptron, class_order
from rosenblatt.estimators.inputs import check_weights, label_vector
from rosenblatt.features.labels import classes_of, label_indices
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.linear_model import RunningMean
from rosenblatt.models.training_run import Fit


class OnlinePerceptron(BasePerceptron):
    """The base class of the estimators that can learn one batch at a time."""

    _withholds_coef = False

    @cached_property
    def coef_(self) -> Matrix:
        # Python comes here only if the attribute is not set: it is withheld, or there is no fit.
        self._release()
        if "coef_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute 'coef_'")
        return vars(self)["coef_"]

    def __getstate__(self) -> dict[str, object]:
        # A shallow copy shares the weights, so they may no longer change in place.
        self._release()
        return super().__getstate__()

    def _settings(self) -> Any:
        """The settings from a cache, since checking them takes an eighth of a one-row call."""
        values = [getattr(self, field.name) for field in fields(self._settings_type)]
        # mypy does not see that a class is hashable.
        settings_type: Any = self._settings_type
        try:
            return _cached_settings(settings_type, *values)
        except TypeError:
            # A dict of class weights cannot be a key of the cache.
            return super()._settings()

    def _release(self) -> None:
        """Stop withholding ``coef_``. If a caller has assigned it meanwhile, that value stays."""
        if not self._withholds_coef:
            return
        model: Any = self._fit.model
        if isinstance(model, RunningMean):
            model = model.linear
            self._fit = replace(self._fit, model=model)
        self.__dict__.setdefault("coef_", model.coef)
        self.__dict__.pop("_withholds_coef", None)

    def _model(self) -> FittedModel:
        self._release()
        return super()._model()

    def _borrowed_model(self) -> FittedModel:
        if not self._owns_weights():
            return self._model()
        # The caller keeps nothing, so the weights can stay withheld.
        return FittedModel(self._settings_type.algorithm, {}, np.asarray(self.classes_), self._fit)

    def _owns_weights(self) -> bool:
        """Whether ``coef_`` is withheld, and neither it nor ``intercept_`` has been assigned."""
        if not self._withholds_coef or "coef_" in vars(self):
            return False
        model: Any = self._fit.model
        return self.intercept_ is model.intercept

    def _learns_in_place(self, batch: Dataset) -> bool:
        """Whether this batch may change the weights in place."""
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
        """Publish a fit whose weights nothing else holds. After few entries, withhold ``coef_``."""
        self._publish(fit, batch.classes)
        if self._order is None and has_few_entries(batch.X):
            self.__dict__.pop("coef_", None)
            self._withholds_coef = True
        return self

    def _batch(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None,
        sample_weight: ArrayLike | None,
    ) -> Dataset:
        """The checked arguments of one call to ``partial_fit``."""
        is_first = not hasattr(self, "classes_")
        known = self._first_classes(classes) if is_first else self._same_classes(classes)
        rows = self._rows(X, reset=is_first)
        labels = label_indices(label_vector(y), known)
        if self._order is not None:
            # Training goes on in the model's own order of classes.
            labels = self._order[labels]
            known = self._model().classes
        return Dataset(rows, labels, known, check_weights(sample_weight, rows.shape[0]))

    def _first_classes(self, classes: ArrayLike | None) -> np.ndarray:
        """The sorted classes, which the first call must give."""
        if classes is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if self._settings().class_weight == "balanced":
            raise InputError(
                "class_weight='balanced' needs all the labels, and partial_fit sees only some. "
                "Pass a dict, for example from sklearn.utils.compute_class_weight."
            )
        return self._new_classes(label_vector(classes))

    def _same_classes(self, classes: ArrayLike | None) -> np.ndarray:
        """``classes_``. A later call may give the classes again, but may not change them."""
        if classes is not None:
            given = classes_of(label_vector(classes))
            if not np.array_equal(given, self.classes_):
                raise InputError(
                    f"classes is {given.tolist()}, but was {self.classes_.tolist()} before."
                )
        return self.classes_


@contextmanager
def restored_on_failure(columns: np.ndarray, *arrays: np.ndarray) -> Iterator[None]:
    """On an error or Ctrl-C, put back the weights of these columns of ``X``.

    Each of the ``arrays`` has one row for each column of ``X``.
    """
    saved = [array[columns] for array in arrays]
    try:
        yield
    except BaseException:
        for array, before in zip(arrays, saved, strict=True):
            array[columns] = before
        raise


@lru_cache(maxsize=16, typed=True)
def _cached_settings(settings_type: type[Settings], *values: Any) -> Settings:
    """Checked settings, from the values of their fields in order."""
    names = [field.name for field in fields(settings_type)]
    return settings_type(**dict(zip(names, values, strict=True)))
