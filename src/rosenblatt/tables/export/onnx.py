"""A model as an ONNX graph, from its features to its labels."""

import json

import numpy as np
from onnx import helper

from rosenblatt.common.messages import Caution, Note, hint, listed, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.columns.date import DateFeature
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.features.columns.sparse_block import BlockFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import MAX_DEPTH, Forest, Units
from rosenblatt.models.base import Model
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.tables.export.onnx_columns import (
    MATRIX,
    Features,
    knows_every_spelling,
    scores_of_columns,
    scores_of_matrix,
)
from rosenblatt.tables.export.onnx_graph import DOUBLE, INTEGER, STRING, Graph


def with_units(graph: Graph, scores: str, features: Features, units: Units, w: np.ndarray) -> str:
    """``w`` has a row for each of the units' features."""
    if units.curves:
        scores = graph("Add", scores, _curves(graph, features, units, w))
    if units.forest:
        scores = graph("Add", scores, _rules(graph, features, units.forest, w[units.starts[-1] :]))
    return scores


def _curves(graph: Graph, features: Features, units: Units, w: np.ndarray) -> str:
    """A sum of hats is its height at the first knot, and what x has passed of each later rise."""
    knots = np.concatenate([curve.knots for curve in units.curves])
    places = np.concatenate([np.full(len(curve.knots) - 1, curve.place) for curve in units.curves])
    firsts = np.array(units.starts[:-1])
    below = np.delete(np.arange(len(knots)), np.array(units.starts[1:]) - 1)
    passed = graph.each_row("Sub", features(places), knots[below])
    passed = graph.each_row("Div", passed, knots[below + 1] - knots[below])
    rises = graph("MatMul", graph("Min", graph("Max", passed, 0.0), 1.0), w[below + 1] - w[below])
    return graph.each_row("Add", rises, w[firsts].sum(axis=0))


def _rules(graph: Graph, features: Features, forest: Forest, w: np.ndarray) -> str:
    X, rows = features(forest.tested[0]), forest.roots.astype(np.int64)
    tables = (forest.tested[1].astype(np.int64), forest.thresholds, forest.left.astype(np.int64))
    places, thresholds, left = map(graph.constant, tables)
    at = graph("Expand", rows, graph("Concat", graph("Shape", X, end=1), [len(rows)], axis=0))
    for _ in range(MAX_DEPTH):
        values = graph("GatherElements", X, graph("Gather", places, at), axis=1)
        is_above = graph("Greater", values, graph("Gather", thresholds, at))
        at = graph("Add", graph("Gather", left, at), graph("Cast", is_above, to=INTEGER))
    return graph("ReduceSum", graph("Gather", forest.features @ w, at), [1], keepdims=0)


LABEL, SCORES, PROBABILITIES = "label", "scores", "probabilities"

#: Weights and scales in one file, of which Protocol Buffers allows 2 GiB.
MAX_CONSTANTS = 200_000_000


def exported(fitted: FittedModel, note: Note, with_probabilities: bool = False) -> bytes:
    """The content of an ONNX file. The notes say how to feed it."""
    model = fitted.fit.model
    w, b = _weights(model)
    encoder = fitted.encoder()
    _check_columns(encoder, w.size)
    columns = [part.column for part in encoder.narrow]
    categories = [part for part in encoder.narrow if isinstance(part, CategoryFeature)]
    dates = [part.column for part in encoder.narrow if isinstance(part, DateFeature)]
    if with_probabilities:
        fitted.require_probabilities(hint("{probabilities=True}"))
    if categories or dates:
        _check_input_names(columns, [LABEL, SCORES, *[PROBABILITIES] * with_probabilities])

    graph = Graph(columns)
    plain = scores_of_columns if categories or dates else scores_of_matrix
    scores, features = plain(graph, encoder, w[: encoder.n_features], b)
    if fitted.units:
        scores = with_units(graph, scores, features, fitted.units, w[encoder.n_features :])
    graph.output(LABEL, _labels(graph, scores, fitted), STRING)
    graph.output(
        SCORES, graph("Neg", scores) if fitted.positive == 0 else scores, DOUBLE, model.n_scores
    )
    if with_probabilities:
        graph.output(
            PROBABILITIES, _probabilities(graph, scores, model), DOUBLE, len(fitted.labels)
        )
    about = {"classes": fitted.labels} | ({"columns": columns} if columns else {})
    helper.set_model_props(graph.model, {key: json.dumps(about[key]) for key in about})

    note(_how_to_feed(encoder))
    if with_probabilities:
        note(f"The columns of {PROBABILITIES} are those of {listed(fitted.labels)}, in that order.")
    if dates:
        note(f"In {listed(dates)}, a serial number or a cell that is no date gives no label.")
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
    if texts:
        raise InputError(
            f"This model cannot be exported: ONNX cannot read the free text in {listed(texts)} as "
            + hint("training did. Train again, and name such columns in {drop} or {categorical}.")
        )
    if encoder.takes_block and encoder.narrow:
        raise InputError("A model of both sparse rows and other columns cannot be exported.")
    if (constants := weights + encoder.n_features) > MAX_CONSTANTS:
        raise InputError(
            f"This model cannot be exported: it has {constants:,} weights and scales, and an ONNX "
            f"file holds {MAX_CONSTANTS:,}."
        )


def _check_input_names(columns: list[str], outputs: list[str]) -> None:
    for name in columns:
        if name in (*outputs, ""):
            why = "an output has that name" if name else "it has no name"
            raise InputError(
                f"The column {quoted(name)} cannot be an input of the exported model, as {why}. "
                "Rename it, and train again."
            )


def _probabilities(graph: Graph, scores: str, model: Model) -> str:
    """A column a class."""
    both = (
        graph("Concat", graph("Sub", scores, scores), scores, axis=1)
        if model.n_scores == 1
        else scores
    )
    return graph("Softmax", both, axis=1)


def _labels(graph: Graph, scores: str, fitted: FittedModel) -> str:
    """Where ``predict`` would refuse a row, a score is not finite, and the label is empty."""
    model, labels, positive = fitted.fit.model, fitted.labels, fitted.positive_class
    if fitted.threshold is not None:
        chance = graph("Gather", _probabilities(graph, scores, model), positive, axis=1)
        classes = graph(
            "Where", graph("GreaterOrEqual", chance, fitted.threshold), positive, 1 - positive
        )
    elif model.n_scores == 1:
        test = "GreaterOrEqual" if model.is_positive(np.zeros(1))[0] else "Greater"
        classes = graph("Squeeze", graph("Where", graph(test, scores, 0.0), 1, 0), [1])
    else:
        classes = graph("ArgMax", scores, axis=1, keepdims=0)
    # x − x is 0, unless x is infinite or NaN.
    is_lost = graph("IsNaN", graph("ReduceSum", graph("Sub", scores, scores), [1], keepdims=0))
    places = graph("Where", is_lost, len(labels), classes)
    return graph("Gather", np.array([*labels, ""], object), places)


def _how_to_feed(encoder: Encoder) -> str:
    if encoder.takes_block:
        first, last = encoder.feature_name(0), encoder.feature_name(encoder.n_features - 1)
        return f"The input {MATRIX} is a float64 matrix of {quoted(first)} to {quoted(last)}."
    columns, texts = (
        [part.column for part in encoder.narrow],
        [p.column for p in encoder.narrow if type(p) is not NumberFeature],
    )
    if not texts:
        return f"The input {MATRIX} is a float64 matrix of {listed(columns)}."
    numbers = [part.column for part in encoder.narrow if type(part) is NumberFeature]
    floats = f"; float64 for {listed(numbers)}" if numbers else ""
    return f"Each column is an input of shape (rows, 1): text for {listed(texts)}{floats}."
