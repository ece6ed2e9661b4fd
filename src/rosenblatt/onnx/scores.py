"""From the graph's inputs to its scores, with the arithmetic of ``predict``.

A score is ``w·x``, summed left to right in float64, then ``+ b``. Weights have a row a feature.
"""

from collections.abc import Sequence

import numpy as np

from rosenblatt.onnx.categories import level_numbers
from rosenblatt.onnx.graph import DOUBLE, STRING, Graph
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.features import CategoryFeature, NumberFeature

MATRIX = "X"


def scores_of_matrix(graph: Graph, encoder: Encoder, w: np.ndarray, b: np.ndarray) -> str:
    """One input. Scores come from a matrix product, and close calls are summed again in order."""
    if encoder.takes_block:
        X, scales = graph.input(MATRIX, DOUBLE, encoder.n_features), encoder.parts[0].scales
        X = X if scales is None else graph.each_row("Div", X, scales)
    else:
        X = _number_features(graph, graph.input(MATRIX, DOUBLE, len(encoder.parts)), encoder.parts)
    weights = graph.constant(w)
    scores = graph.each_row("Add", graph("MatMul", X, weights), b)
    is_close = _is_close(graph, scores, _rounding(graph, X, w, b), len(b))
    close = graph("Transpose", graph("NonZero", is_close))
    terms = graph("Mul", graph("Unsqueeze", graph("GatherND", X, close), [2]), weights)
    return graph("ScatterND", scores, close, _in_order(graph, terms, b))


def scores_of_columns(graph: Graph, encoder: Encoder, w: np.ndarray, b: np.ndarray) -> str:
    """An input a column. A category looks up its level's weights, and is never spread out."""
    numbers: list[NumberFeature] = []
    number_places: list[int] = []
    category_places: list[int] = []
    looked_up = []
    for part, start in zip(encoder.narrow, encoder.starts, strict=False):
        if isinstance(part, CategoryFeature):
            cells = graph.input(part.column, STRING, 1)
            table = np.vstack([np.zeros_like(b), w[start : start + part.n_features]])
            looked_up.append(graph("Gather", table, level_numbers(graph, cells, part)))
            category_places.append(start)
        else:
            graph.input(part.column, DOUBLE, 1)
            numbers.append(part)
            number_places += range(start, start + part.n_features)
    products = []
    if numbers:
        X = _number_features(graph, graph("Concat", *(n.column for n in numbers), axis=1), numbers)
        products.append(graph.each_row("Mul", graph("Unsqueeze", X, [2]), w[number_places]))
    terms = graph("Concat", *products, *looked_up, axis=1)
    order = np.argsort(number_places + category_places)
    return _in_order(graph, graph("Gather", terms, order, axis=1), b)


def _number_features(graph: Graph, X: str, columns: Sequence[NumberFeature]) -> str:
    """Filled and scaled, each flagged column followed by whether it is missing."""
    if all(column.fill is None for column in columns):  # a bare estimator takes X as it is
        return X
    missing = graph("IsNaN", X)
    X = graph("Where", missing, np.array([column.fill for column in columns], np.float64), X)
    X = graph.each_row("Sub", X, np.array([column.center for column in columns], np.float64))
    X = graph.each_row("Div", X, np.array([column.scale for column in columns], np.float64))
    if not any(column.flagged for column in columns):
        return X
    both = graph("Concat", X, graph("Cast", missing, to=DOUBLE), axis=1)
    order = [k + len(columns) * flag for k, c in enumerate(columns) for flag in range(c.n_features)]
    return graph("Gather", both, order, axis=1)


def _in_order(graph: Graph, terms: str, b: np.ndarray) -> str:
    """The sums of ``terms``, of shape (rows, features, scores). Only a running sum has an order."""
    return graph.each_row("Add", graph("Gather", graph("CumSum", terms, 1), -1, axis=1), b)


def _rounding(graph: Graph, X: str, w: np.ndarray, b: np.ndarray) -> str:
    """For each row, more than the order of a sum can move a score, or the gap between two."""
    limits, terms = np.finfo(np.float64), len(w) + 2
    share = 4 * terms * limits.eps
    size = graph("ReduceSum", graph("Abs", X), [1])
    size = graph.each_row("Mul", size, np.abs(w).max())
    size = graph.each_row("Add", size, np.abs(b).max() + limits.tiny / limits.eps)
    return graph.each_row("Mul", size, share)


def _is_close(graph: Graph, scores: str, rounding: str, n_scores: int) -> str:
    """Whether rounding could have decided a row's class."""
    if n_scores == 1:
        return graph("Squeeze", graph("LessOrEqual", graph("Abs", scores), rounding), [1])
    behind = graph("Sub", graph("ReduceMax", scores, [1]), scores)
    rivals = graph("Cast", graph("LessOrEqual", behind, rounding), to=DOUBLE)
    return graph("Greater", graph("ReduceSum", rivals, [1], keepdims=0), 1.0)
