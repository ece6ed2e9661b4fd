"""The steps of a scikit-learn ``Pipeline`` before its estimator, as skl2onnx converts them."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from onnx import ModelProto, helper, shape_inference
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DoubleTensorType
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import Binarizer, PolynomialFeatures

from rosenblatt.errors import InputError
from rosenblatt.tables.export.onnx_graph import DOUBLE, MATRIX, OPSETS, Tensor

if TYPE_CHECKING:
    from skl2onnx.common._container import ModelComponentContainer
    from skl2onnx.common._topology import Operator, Scope, Variable

#: skl2onnx has no error of its own for a step that it cannot convert, and may write a bad graph.
_FAILURES = (RuntimeError, TypeError, ValueError, AssertionError, shape_inference.InferenceError)


class ForeignGraph:
    """Adds a node to skl2onnx's graph when it is called, as ``Graph`` does to ours."""

    def __init__(self, scope: "Scope", container: "ModelComponentContainer") -> None:
        self._scope = scope
        self._container = container

    def __call__(self, operator: str, *inputs: Tensor | np.ndarray, **attributes: int) -> Tensor:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = self._scope.get_unique_variable_name(operator)
        name = self._scope.get_unique_operator_name(operator)
        self._container.add_node(operator, names, result, name=name, **attributes)
        return result

    def output(self, tensor: Tensor, variable: "Variable") -> None:
        name = self._scope.get_unique_operator_name("Identity")
        self._container.add_node("Identity", tensor, variable.full_name, name=name)

    def _constant(self, values: np.ndarray) -> Tensor:
        name = self._scope.get_unique_variable_name("constant")
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        cells = values.ravel().tolist()
        if values.dtype == object:
            cells = [cell.encode() for cell in cells]
        self._container.add_initializer(name, kind, list(values.shape), cells)
        return name


def transformers_graph(transformers: Pipeline) -> ModelProto:
    """A graph from a float64 matrix to what the last of the fitted ``transformers`` gives."""
    steps = [step for _, step in transformers.steps]
    width = getattr(steps[0], "n_features_in_", None)
    if width is None:
        raise InputError(
            f"This pipeline cannot be exported: its first step, {type(steps[0]).__name__}, does "
            "not take a matrix of numbers."
        )
    inputs = [(MATRIX, DoubleTensorType([None, width]))]
    converters = {kind: partial(_convert, write) for kind, write in _IN_FLOAT64.items()}
    try:
        graph = convert_sklearn(
            _by_position(transformers),
            initial_types=inputs,
            target_opset=OPSETS,
            custom_conversion_functions=converters,
            custom_shape_calculators=dict.fromkeys(converters, _set_output_type),
        )
        # The types that skl2onnx declares are not always those that its nodes give.
        graph.graph.ClearField("value_info")
        for output in graph.graph.output:
            output.ClearField("type")
        shape_inference.infer_shapes(graph, check_type=True, strict_mode=True)
    except _FAILURES as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            "This pipeline cannot be exported: skl2onnx does not convert its steps for one "
            f"float64 input. For other inputs, call skl2onnx.to_onnx. It says: {reason}"
        ) from error
    return graph


def _by_position(transformers: Pipeline) -> Pipeline:
    """A copy that picks columns by their positions, since those of a matrix have no names."""
    copy = deepcopy(transformers)
    for step in _nested_steps(copy):
        if isinstance(step, ColumnTransformer) and hasattr(step, "feature_names_in_"):
            names = step.feature_names_in_.tolist()
            step.transformers_ = [
                (name, part, _positions(columns, names))
                for name, part, columns in step.transformers_
            ]
    return copy


def _nested_steps(step: object) -> Iterator[object]:
    yield step
    parts = []
    if isinstance(step, Pipeline):
        parts = step.steps
    elif isinstance(step, FeatureUnion):
        parts = step.transformer_list
    elif isinstance(step, ColumnTransformer):
        parts = step.transformers_
    for _, part, *_ in parts:
        yield from _nested_steps(part)


def _positions(columns: str | int | slice | Sequence[str | int], names: list[str]) -> list[int]:
    """The columns that a ``ColumnTransformer`` picks by names, positions, a mask or a slice."""

    def position(column: str | int) -> int:
        return names.index(column) if isinstance(column, str) else column

    if isinstance(columns, slice):
        # Unlike a slice of positions, one of names takes in its end.
        stop = position(columns.stop) + 1 if isinstance(columns.stop, str) else columns.stop
        return list(range(len(names)))[position(columns.start) : stop : columns.step]
    picked = [position(column) for column in np.atleast_1d(columns).tolist()]
    return list(map(int, np.arange(len(names))[picked]))


# Common steps that skl2onnx writes in float32, so that they would not load or would round


def _imputed(add: ForeignGraph, imputer: SimpleImputer, X: Tensor) -> Tensor:
    mark = np.array(imputer.missing_values, np.float64)
    is_missing = add("IsNaN", X) if np.isnan(mark) else add("Equal", X, mark)
    fills = imputer.statistics_.astype(np.float64)
    # A column that was empty in training is dropped.
    kept = np.flatnonzero(~np.isnan(fills))
    filled = add("Gather", add("Where", is_missing, fills, X), kept, axis=1)
    if not imputer.add_indicator:
        return filled
    flags = add("Gather", add("Cast", is_missing, to=DOUBLE), imputer.indicator_.features_, axis=1)
    return add("Concat", filled, flags, axis=1)


def _binarized(add: ForeignGraph, binarizer: Binarizer, X: Tensor) -> Tensor:
    return add("Cast", add("Greater", X, np.array(binarizer.threshold, np.float64)), to=DOUBLE)


def _polynomial(add: ForeignGraph, polynomial: PolynomialFeatures, X: Tensor) -> Tensor:
    """Each term is a product of as many columns as the degree. A column of ones fills it up."""
    powers = polynomial.powers_
    n_columns = powers.shape[1]
    degree = max(1, powers.sum(axis=1).max())
    factors = np.full((len(powers), degree), n_columns)
    for own_factors, own_powers in zip(factors, powers, strict=True):
        own_factors[: own_powers.sum()] = np.repeat(np.arange(n_columns), own_powers)
    with_ones = add("Pad", X, np.array([0, 0, 0, 1]), np.array(1.0))
    product = add("Gather", with_ones, factors[:, 0], axis=1)
    for columns in factors.T[1:]:
        product = add("Mul", product, add("Gather", with_ones, columns, axis=1))
    return product


_IN_FLOAT64: dict[type, Callable[..., Tensor]] = {
    SimpleImputer: _imputed,
    Binarizer: _binarized,
    PolynomialFeatures: _polynomial,
}


def _convert(
    write: Callable[[ForeignGraph, BaseEstimator, Tensor], Tensor],
    scope: "Scope",
    operator: "Operator",
    container: "ModelComponentContainer",
) -> None:
    add = ForeignGraph(scope, container)
    parts = [add("Cast", each.full_name, to=DOUBLE) for each in operator.inputs]
    X = add("Concat", *parts, axis=1)
    add.output(write(add, operator.raw_operator, X), operator.outputs[0])


def _set_output_type(operator: "Operator") -> None:
    width = len(operator.raw_operator.get_feature_names_out())
    operator.outputs[0].type = DoubleTensorType([None, width])
