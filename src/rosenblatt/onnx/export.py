"""The whole graph, and what no graph can do as ``predict`` does."""

import json

import numpy as np
from onnx import helper

from rosenblatt.errors import InputError
from rosenblatt.messages import Caution, Note, hint, listed, quoted
from rosenblatt.models.base import Model
from rosenblatt.models.fitted import FittedModel
from rosenblatt.models.kernel import KernelModel
from rosenblatt.models.linear import LinearModel
from rosenblatt.onnx.categories import knows_every_spelling
from rosenblatt.onnx.graph import DOUBLE, STRING, Graph
from rosenblatt.onnx.scores import MATRIX, scores_of_columns, scores_of_matrix
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.features import CategoryFeature, DateFeature
from rosenblatt.preprocessing.sparse_features import BlockFeature

LABEL, SCORES = "label", "scores"

#: Weights and scales in one file, of which Protocol Buffers allows 2 GiB.
MAX_CONSTANTS = 200_000_000


def exported(fitted: FittedModel, note: Note) -> bytes:
    """The content of an ONNX file. The notes say how to feed it."""
    model = fitted.fit.model
    w, b = _weights(model)
    encoder = fitted.encoder()
    _check_columns(encoder, w.size)
    columns = [part.column for part in encoder.narrow]
    categories = [part for part in encoder.narrow if isinstance(part, CategoryFeature)]
    if categories:
        _check_input_names(columns)

    graph = Graph(columns)
    scores = (scores_of_columns if categories else scores_of_matrix)(graph, encoder, w, b)
    graph.output(LABEL, _labels(graph, scores, model, fitted.labels), STRING)
    graph.output(SCORES, scores, DOUBLE, model.n_scores)
    about = {"classes": fitted.labels} | ({"columns": columns} if columns else {})
    helper.set_model_props(graph.model, {key: json.dumps(about[key]) for key in about})

    note(_how_to_feed(encoder, categories))
    for part in [part for part in categories if not knows_every_spelling(part)]:
        fault = f"The levels of {quoted(part.column)} are too many to match in every spelling: "
        remedy = ". Give them as training spelt them, or in lower or upper case."
        note(Caution(fault, listed(part.levels, 5), remedy))
    if isinstance(model, KernelModel):
        note(
            "The dual is exported as w and b. A score within rounding of a tie may fall otherwise."
        )
    return graph.model.SerializeToString()


def _weights(model: Model) -> tuple[np.ndarray, np.ndarray]:
    weights = model.linear_weights()
    if weights is None and isinstance(model, KernelModel):
        raise InputError(
            f"A model with the {model.support.kernel.function} kernel cannot be exported: it is "
            + hint("not linear. Train without {kernel}.")
        )
    if weights is None:
        raise InputError(
            hint("A model that votes ({keep='vote'}) cannot be exported: it is not linear. "),
            hint("{keep='average'} comes close to it."),
        )
    if isinstance(model, LinearModel | KernelModel) and model.exact is not None:
        raise InputError(
            "An exact model cannot be exported: it decides close calls in fractions, which ONNX "
            + hint("lacks. Train without {exact=True}.")
        )
    return np.ascontiguousarray(weights[0].T, np.float64), weights[1].astype(np.float64)


def _check_columns(encoder: Encoder, weights: int) -> None:
    texts = [part.column for part in encoder.wide if not isinstance(part, BlockFeature)]
    dates = [part.column for part in encoder.narrow if isinstance(part, DateFeature)]
    kinds = {"free text": texts, "dates": dates}
    if faults := [f"the {kind} in {listed(names)}" for kind, names in kinds.items() if names]:
        raise InputError(
            f"This model cannot be exported: ONNX cannot read {' or '.join(faults)} as training "
            + hint("did. Train again, and name such columns in {drop} or {categorical}.")
        )
    if encoder.takes_block and encoder.narrow:
        raise InputError("A model of both sparse rows and other columns cannot be exported.")
    if (constants := weights + encoder.n_features) > MAX_CONSTANTS:
        raise InputError(
            f"This model cannot be exported: it has {constants:,} weights and scales, and an ONNX "
            f"file holds {MAX_CONSTANTS:,}."
        )


def _check_input_names(columns: list[str]) -> None:
    for name in columns:
        if name in (LABEL, SCORES, ""):
            why = "an output has that name" if name else "it has no name"
            raise InputError(
                f"The column {quoted(name)} cannot be an input of the exported model, as {why}. "
                "Rename it, and train again."
            )


def _labels(graph: Graph, scores: str, model: Model, labels: list[str]) -> str:
    """Where ``predict`` would refuse a row, a score is not finite, and the label is empty."""
    if model.n_scores == 1:
        test = "GreaterOrEqual" if model.is_positive(np.zeros(1))[0] else "Greater"
        classes = graph("Squeeze", graph("Where", graph(test, scores, 0.0), 1, 0), [1])
    else:
        classes = graph("ArgMax", scores, axis=1, keepdims=0)
    # x − x is 0, unless x is infinite or NaN.
    is_lost = graph("IsNaN", graph("ReduceSum", graph("Sub", scores, scores), [1], keepdims=0))
    places = graph("Where", is_lost, len(labels), classes)
    return graph("Gather", np.array([*labels, ""], object), places)


def _how_to_feed(encoder: Encoder, categories: list[CategoryFeature]) -> str:
    if encoder.takes_block:
        first, last = encoder.feature_name(0), encoder.feature_name(encoder.n_features - 1)
        return f"The input {MATRIX} is a float64 matrix of {quoted(first)} to {quoted(last)}."
    columns, texts = [part.column for part in encoder.narrow], [c.column for c in categories]
    if not texts:
        return f"The input {MATRIX} is a float64 matrix of {listed(columns)}."
    numbers = [part.column for part in encoder.narrow if not isinstance(part, CategoryFeature)]
    floats = f"; float64 for {listed(numbers)}" if numbers else ""
    return f"Each column is an input of shape (rows, 1): text for {listed(texts)}{floats}."
