"""The steps of a scikit-learn ``Pipeline`` before its estimator, as skl2onnx converts them."""

from onnx import ModelProto
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DoubleTensorType
from sklearn.pipeline import Pipeline

from rosenblatt.errors import InputError
from rosenblatt.tables.export.onnx_graph import MATRIX, OPSETS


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
    try:
        return convert_sklearn(transformers, initial_types=inputs, target_opset=OPSETS)
    except (RuntimeError, NotImplementedError, TypeError, ValueError, AssertionError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            "This pipeline cannot be exported: skl2onnx does not convert its steps for one "
            f"float64 input. For other inputs, call skl2onnx.to_onnx. It says: {reason}"
        ) from error
