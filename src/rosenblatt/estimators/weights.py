"""Between a model's weights and an estimator's attributes, which a user may assign or change."""

from dataclasses import replace
from typing import Any

import numpy as np

from rosenblatt.common.arrays import dense, is_sparse
from rosenblatt.errors import InputError
from rosenblatt.models.linear_model import SklearnModel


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
