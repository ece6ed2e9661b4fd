"""What skl2onnx needs to convert a linear estimator, wherever it stands in a larger model.

The outputs are those of scikit-learn's linear classifiers with ``zipmap=False``. The nodes are in
the type of the input, and exist in every version of ONNX that skl2onnx writes.
"""

from typing import TYPE_CHECKING

import numpy as np
from onnx import helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)

from rosenblatt.tables.export.description import describe
from rosenblatt.tables.export.onnx_pipeline import ForeignGraph

if TYPE_CHECKING:
    from skl2onnx.common._container import ModelComponentContainer
    from skl2onnx.common._topology import Operator, Scope, Variable

    from rosenblatt.estimators.base import BasePerceptron

_OPTIONS = {"zipmap": [False], "raw_scores": [True, False]}


def register(estimator_type: type) -> None:
    """Make a class known to skl2onnx, which otherwise refuses any option for it."""
    alias = _alias(estimator_type)
    update_registered_converter(
        estimator_type, alias, set_output_types, convert, parser=_parse, options=_OPTIONS
    )


def _alias(estimator_type: type) -> str:
    return f"Rosenblatt{estimator_type.__name__}"


def _parse(
    scope: "Scope",
    estimator: "BasePerceptron",
    inputs: "list[Variable]",
    custom_parsers: object = None,
) -> "list[Variable]":
    operator = scope.declare_local_operator(_alias(type(estimator)), estimator)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("label", Int64TensorType()))
    operator.outputs.append(scope.declare_local_variable("probabilities", FloatTensorType()))
    return operator.outputs


def set_output_types(operator: "Operator") -> None:
    classes = _labels(np.asarray(operator.raw_operator.classes_))
    n_rows = operator.inputs[0].get_first_dimension()
    label_type = Int64TensorType if classes.dtype == np.int64 else StringTensorType
    score_type = DoubleTensorType if _is_double(operator) else FloatTensorType
    operator.outputs[0].type = label_type([n_rows])
    operator.outputs[1].type = score_type([n_rows, len(classes)])


def convert(scope: "Scope", operator: "Operator", container: "ModelComponentContainer") -> None:
    """Add the nodes that give the labels, and the probabilities or else the scores."""
    estimator = operator.raw_operator
    fitted = estimator._to_model()
    model = describe(fitted, "ONNX")
    dtype = np.dtype(np.float64 if _is_double(operator) else np.float32)
    add = ForeignGraph(scope, container)

    X = add("Cast", operator.inputs[0].full_name, to=helper.np_dtype_to_tensor_dtype(dtype))
    weights = model.weights
    intercept = model.intercept
    if model.n_scores == 1:
        weights = np.hstack([-weights, weights])
        intercept = np.hstack([-intercept, intercept])
    scores = add("Add", add("MatMul", X, weights.astype(dtype)), intercept.astype(dtype))

    # Of tied scores ArgMax takes the first, so the later of two classes may have to come first.
    order = np.arange(len(fitted.classes))
    if model.n_scores == 1 and model.decision and model.decision.zero_is_later:
        order = order[::-1]
    best = add("ArgMax", add("Gather", scores, order, axis=1), axis=1, keepdims=0)
    labels = add("Gather", _labels(fitted.classes)[order], best)

    wants_scores = container.get_options(estimator, {"raw_scores": False})["raw_scores"]
    if fitted.has_probabilities and not wants_scores:
        is_binary = model.n_scores == 1
        scores = add("Sigmoid", scores) if is_binary else add("Softmax", scores, axis=1)
    # A model from a file may have its classes in another order than ``classes_``.
    scores = add("Gather", scores, np.argsort(fitted.classes), axis=1)
    for tensor, output in zip([labels, scores], operator.outputs, strict=True):
        add.output(tensor, output)


def _is_double(operator: "Operator") -> bool:
    return isinstance(operator.inputs[0].type, DoubleTensorType)


def _labels(classes: np.ndarray) -> np.ndarray:
    """Whole numbers as int64, and any other classes as text."""
    is_whole = classes.dtype.kind in "biuf" and (classes == classes.astype(np.int64)).all()
    return classes.astype(np.int64) if is_whole else classes.astype(str).astype(object)
