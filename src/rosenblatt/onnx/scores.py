"""From the graph's inputs to its scores, with the arithmetic of ``predict``.

A score is ``w·x``, summed left to right in float64, then ``+ b``. Weights have a row a feature.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rosenblatt.features.columns.category import CategoryFeature, DateFeature, NumberFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.onnx.categories import level_numbers
from rosenblatt.onnx.dates import date_numbers
from rosenblatt.onnx.graph import DOUBLE, STRING, Graph

MATRIX = "X"
#: Gives the encoder's features at some places, as a matrix.
Features = Callable[[np.ndarray], str]


def scores_of_matrix(
    graph: Graph, encoder: Encoder, w: np.ndarray, b: np.ndarray
) -> tuple[str, Features]:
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
    scores = graph("ScatterND", scores, close, _in_order(graph, terms, b))
    return scores, lambda places: graph("Gather", X, places, axis=1)


def scores_of_columns(
    graph: Graph, encoder: Encoder, w: np.ndarray, b: np.ndarray
) -> tuple[str, Features]:
    """An input a column. A category looks up its level's weights, and is never spread out."""
    numbers: dict[str, NumberFeature] = {}
    levels: dict[str, range] = {}  # each row's level from 1, and the places of the levels
    number_places: list[int] = []
    for part, start in zip(encoder.narrow, encoder.starts, strict=False):
        cells = graph.input(part.column, DOUBLE if type(part) is NumberFeature else STRING, 1)
        groups = [range(start + group.start, start + group.stop) for group in part.groups]
        if isinstance(part, CategoryFeature):
            levels[level_numbers(graph, cells, part)] = groups[0]
            continue
        if isinstance(part, DateFeature):
            cells, *calendar = date_numbers(graph, cells, part)
            levels |= dict(zip(calendar, groups[-2:], strict=True))
        numbers[cells] = part
        number_places += range(start, start + 1 + part.flagged)
    X = (
        [_number_features(graph, graph("Concat", *numbers, axis=1), [*numbers.values()])]
        if numbers
        else []
    )
    products = [graph.each_row("Mul", graph("Unsqueeze", x, [2]), w[number_places]) for x in X]
    looked_up = [
        graph("Gather", np.vstack([np.zeros_like(b), w[group]]), each)
        for each, group in levels.items()
    ]
    starts = np.array(number_places + [group.start for group in levels.values()])
    terms = graph(
        "Gather",
        graph("Concat", *products, *looked_up, axis=1),
        order := np.argsort(starts),
        axis=1,
    )

    def features(places: np.ndarray) -> str:
        slots = order[starts[order].searchsorted(places, "right") - 1]
        values = graph("Concat", *X, *(graph("Cast", each, to=DOUBLE) for each in levels), axis=1)
        values = graph("Gather", values, slots, axis=1)
        is_level = graph("Cast", graph("Equal", values, places - starts[slots] + 1.0), to=DOUBLE)
        return graph("Where", slots < len(number_places), values, is_level)

    return _in_order(graph, terms, b), features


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
    order = [
        k + len(columns) * flag for k, c in enumerate(columns) for flag in range(1 + c.flagged)
    ]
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
