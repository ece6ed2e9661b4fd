"""What the perceptron estimators share: checking input, publishing a fit, and predicting.

An estimator keeps its solver's result in ``_fit``, and shows the weights as ``coef_`` and the like.
A user may assign to those attributes, so each prediction first checks what they hold now.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

import rosenblatt
from rosenblatt.common.arrays import Matrix, check_finite, dense, is_sparse
from rosenblatt.common.settings import ALGORITHMS, Settings
from rosenblatt.errors import InputError
from rosenblatt.estimators import PickledAsRecords
from rosenblatt.estimators.inputs import blaming_bad_cells, check_rows, check_weights, label_vector
from rosenblatt.features.labels import check_signs, classes_of, label_indices
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.linear_model import LinearModel, SklearnModel
from rosenblatt.models.training_run import FORMAT_VERSION, Fit, Model, Outcome

#: The weights that a model may have. An estimator shows each under its name plus an underscore.
_WEIGHT_NAMES = ("coef", "dual_coef", "intercept")
#: These fitted attributes are set when the input is checked, which is before a fit is published.
_INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
_is_within_table = ContextVar("is_within_table", default=False)


class BasePerceptron(PickledAsRecords, ClassifierMixin, BaseEstimator):
    """The base class of every estimator that learns from rows of numbers."""

    #: The class of settings whose fields are this estimator's arguments.
    _settings_type: ClassVar[type[Settings]]
    #: The class of model for weights that are assigned without a fit.
    _linear_type: ClassVar[type[LinearModel]] = LinearModel

    #: The indices that sort the fit's classes into ``classes_``; None if they are in that order.
    _order: np.ndarray | None = None
    #: The format of the model file that the estimator was loaded from.
    _format_version = FORMAT_VERSION
    classes_: np.ndarray
    coef_: Matrix
    intercept_: np.ndarray

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores: of shape (rows,) for two classes, else (rows, classes)."""
        return self._published(self._scores(self._borrowed_model(), X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's label."""
        model = self._borrowed_model()
        return model.predictions(self._scores(model, X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    # skl2onnx asks an estimator that it does not know for these three.

    def onnx_parser(self) -> None:
        """Register the class with skl2onnx, which then declares a classifier's usual outputs."""
        from rosenblatt.estimators import onnx_converter

        onnx_converter.register(type(self))

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """What tells skl2onnx the types of the outputs."""
        from rosenblatt.estimators import onnx_converter

        return onnx_converter.set_output_types

    def onnx_converter(self) -> Callable[..., None]:
        """What adds the estimator's nodes to skl2onnx's graph."""
        from rosenblatt.estimators import onnx_converter

        return onnx_converter.convert

    def _settings(self) -> Any:
        """The estimator's arguments, checked, as an object of its ``_settings_type``."""
        names = [field.name for field in fields(self._settings_type)]
        return self._settings_type(**{name: getattr(self, name) for name in names})

    def _rows(self, X: ArrayLike, *, reset: bool) -> Matrix:
        """``X``, checked. The textbook's estimators extend this to keep fractions exact."""
        return check_rows(self, X, reset=reset)

    def _new_classes(self, y: np.ndarray) -> np.ndarray:
        """The sorted classes of a new fit. Labels that would flip every sign are refused."""
        classes = classes_of(y)
        return classes if _is_within_table.get() else check_signs(classes)

    def _dataset(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Dataset:
        """The checked arguments of ``fit``."""
        y = label_vector(y)
        rows = self._rows(X, reset=True)
        classes = self._new_classes(y)
        weights = check_weights(sample_weight, rows.shape[0])
        # Two classes do without `label_indices`, which checks that each label is among the classes.
        # That is known here, and with few columns the check would be the fit's peak of memory.
        labels = (y == classes[1]).view(np.int8) if len(classes) == 2 else label_indices(y, classes)
        return Dataset(rows, labels, classes, weights)

    def _scores(self, model: FittedModel, X: ArrayLike) -> np.ndarray:
        """Check ``X`` and score it. The scores are in the model's own order of classes."""
        rows = self._rows(X, reset=False)
        weights = model.fit.model
        if rows.shape[1] != weights.n_features:
            raise InputError(f"X has {rows.shape[1]} features, and coef_ has {weights.n_features}.")
        if not weights.weighs_every_cell and rows.dtype != object:
            check_finite(rows)
        with blaming_bad_cells(rows):
            return model.scores(rows)

    def _published(self, scores: np.ndarray) -> np.ndarray:
        """A model's scores in the order of ``classes_``, and as a vector for two classes."""
        by_class = reordered(scores.T, self._order)
        return by_class[0] if len(by_class) == 1 else by_class.T

    def _model(self) -> FittedModel:
        """What predicts: the fit, with the weights and the classes that the attributes now hold."""
        check_fitted(self)
        fit = getattr(self, "_fit", None) or self._blank_fit()
        weights = _with_assigned_weights(fit.model, self)
        if weights is not fit.model:
            fit = Fit(weights, fit.outcome, fit.state, fit.trace)
        classes = np.asarray(self.classes_)
        if self._order is not None:
            classes = classes[np.argsort(self._order)]
        return FittedModel(self._settings_type.algorithm, {}, classes, fit)

    def _borrowed_model(self) -> FittedModel:
        """``_model`` for a caller that only scores with it, and does not keep it."""
        return self._model()

    def _blank_fit(self) -> Fit:
        """A fit of no epochs and no features, for an estimator whose weights were all assigned."""
        if not (hasattr(self, "coef_") and hasattr(self, "intercept_")):
            raise NotFittedError("Without a fit, assign coef_, intercept_ and classes_, all three.")
        n_classes = len(self.classes_)
        n_scores = 1 if n_classes == 2 else n_classes
        activation = getattr(self, "activation", "step")
        model = self._linear_type(np.zeros((n_scores, 0)), np.zeros(n_scores), activation)
        outcome = Outcome("assigned", updates=0, mistakes=np.zeros(0, np.int64), loss=np.zeros(0))
        return Fit(model, outcome)

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        """Set the fitted attributes, and drop those of an earlier fit."""
        for name in list(vars(self)):
            is_fitted_attribute = name.endswith("_") and name[0] != "_"
            if is_fitted_attribute and name not in _INPUT_ATTRIBUTES:
                delattr(self, name)
        self._fit = fit
        self._order = class_order(classes)
        self._format_version = FORMAT_VERSION
        self.classes_ = classes if self._order is None else classes[self._order]
        for name in _WEIGHT_NAMES:
            if hasattr(fit.model, name):
                setattr(self, f"{name}_", reordered(getattr(fit.model, name), self._order))
        outcome = fit.outcome
        self.n_iter_ = outcome.epochs
        self.n_updates_ = outcome.updates
        self.stop_reason_ = outcome.stop_reason
        self.converged_ = outcome.stop_reason == "converged"
        self.history_ = {"mistakes": outcome.mistakes, "loss": outcome.loss}
        return self

    def _to_model(self) -> FittedModel:
        """All that a model file holds."""
        model = self._model()
        names = getattr(self, "feature_names_in_", None)
        return replace(
            model,
            settings=vars(self._settings()),
            feature_names=None if names is None else list(names),
            format_version=self._format_version,
        )


def estimator_of(model: FittedModel) -> BasePerceptron:
    """A fitted estimator that holds this model."""
    estimator_type = getattr(rosenblatt, ALGORITHMS[model.algorithm].estimator_name)
    estimator = estimator_type(**model.settings)
    estimator.n_features_in_ = model.fit.model.n_features
    if model.feature_names is not None:
        estimator.feature_names_in_ = np.array(model.feature_names, object)
    estimator._publish(model.fit, model.classes)
    estimator._format_version = model.format_version
    return estimator


def check_fitted(estimator: object) -> None:
    # A regressor has no classes, and keeps its model as ``_fitted``.
    if not (hasattr(estimator, "classes_") or hasattr(estimator, "_fitted")):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")


@contextmanager
def unchanged_on_failure(estimator: object) -> Iterator[None]:
    """An error or Ctrl-C in a fit leaves the estimator as it was, not half old and half new."""
    before = vars(estimator).copy()
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


@contextmanager
def within_table() -> Iterator[None]:
    """Let estimators take signs as text, since a table's model knows its own positive class."""
    token = _is_within_table.set(True)
    try:
        yield
    finally:
        _is_within_table.reset(token)


def class_order(classes: np.ndarray) -> np.ndarray | None:
    """The indices that sort the classes as scikit-learn expects, or None if they are sorted.

    Only a file's labels can be unsorted: it has "2" before "10", and "-1" before "+1".
    """
    is_sorted = (classes[:-1] < classes[1:]).all()
    return None if is_sorted else np.argsort(classes)


def reordered(values: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    """Weights or scores, with one entry for each score, once the classes are taken in ``order``."""
    if order is None:
        return values
    if len(order) == 2:
        # Two classes share one score, so swapping them changes its sign.
        return -values
    return values[order]


def _with_assigned_weights(model: Any, estimator: BasePerceptron) -> Model:
    """``model`` with the weights that the estimator's attributes hold now."""
    names = [name for name in _WEIGHT_NAMES if hasattr(model, name)]
    for name in ("coef", "intercept"):
        if name not in names and hasattr(estimator, f"{name}_"):
            raise InputError(f"{name}_ was assigned, and a model with a kernel or a vote has none.")

    model_order = None if estimator._order is None else np.argsort(estimator._order)
    changes: dict[str, np.ndarray | None] = {}
    for name in names:
        value = getattr(estimator, f"{name}_")
        if value is not getattr(model, name):
            changes[name] = reordered(_as_weights(value, name, model), model_order)

    if getattr(model, "exact", None) is not None:
        from rosenblatt.common.rationals import nearest_floats

        # The fractions hold only as long as the floats are still their nearest floats.
        floats = np.column_stack([changes.get(name, getattr(model, name)) for name in names])
        if not np.array_equal(floats, nearest_floats(model.exact)):
            changes["exact"] = None
    return replace(model, **changes) if changes else model


def _as_weights(value: Matrix, name: str, model: Model) -> Matrix:
    """What a user has assigned, as floats in the shape of the model's weights of this ``name``."""
    if is_sparse(value) and isinstance(model, SklearnModel):
        return value
    array = np.asarray(dense(value))
    if array.dtype.kind != "f":
        array = array.astype(np.float64)
    if name != "intercept":
        return np.atleast_2d(array)
    if array.size == 1:
        return np.full(model.n_scores, array.ravel()[0])
    return array
