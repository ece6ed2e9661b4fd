"""Curves and rules in the graph. Their sums equal those of ``predict`` but for rounding."""

import numpy as np

from rosenblatt.features.units import MAX_DEPTH, Forest, Units
from rosenblatt.onnx.graph import INTEGER, Graph
from rosenblatt.onnx.scores import Features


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
