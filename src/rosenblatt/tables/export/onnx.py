"""A model as an ONNX graph, from its inputs to its predictions.

A score is ``w·x``, summed left to right in float64, then ``+ b``. Here ``w`` has a row for each
feature and a column for each score.
"""

import json
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from onnx import ModelProto, helper

from rosenblatt.common.limits import MAX_DEPTH
from rosenblatt.common.messages import Note, counted, hint, listed, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.units import Forest
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.export.description import (
    PREDICTION,
    Decision,
    ModelDescription,
    WeightedSpline,
    describe,
)
from rosenblatt.tables.export.inputs import Cells, InputColumn
from rosenblatt.tables.export.onnx_columns import column_notes, read_column, scale_numbers
from rosenblatt.tables.export.onnx_graph import DOUBLE, INTEGER, MATRIX, STRING, Graph, Tensor

# The names of the outputs.
LABEL = "label"
SCORES = "scores"
PROBABILITIES = "probabilities"

#: The most weights and scales in one file. Protocol Buffers allow it 2 GiB.
MAX_CONSTANTS = 200_000_000

#: Adds the nodes that give the encoder's features at some places, as a matrix.
FeatureReader = Callable[[np.ndarray], Tensor]


def exported(
    fitted: FittedModel,
    note: Note,
    with_probabilities: bool = False,
    before: ModelProto | None = None,
) -> bytes:
    """The content of an ONNX file. The notes say how to feed it.

    The graph ``before`` turns the file's input into the model's matrix.
    """
    model = describe(fitted, "ONNX")
    decision = model.decision
    _check_size(fitted)
    columns = [column.name for column in model.columns]
    outputs = [LABEL, SCORES] if decision else [PREDICTION]
    if with_probabilities:
        fitted.require_probabilities(hint("{probabilities=True}"))
        outputs.append(PROBABILITIES)
    if _text_columns(model):
        _check_input_names(columns, outputs)
        _check_nothing_before(model, before)

    graph = Graph(columns)
    scores = _scores(graph, model, before)
    properties = {}
    if decision is None:
        graph.output(PREDICTION, _quantities(graph, scores, model.stops_at_zero), DOUBLE)
    else:
        properties["classes"] = json.dumps(decision.labels)
        graph.output(LABEL, _labels(graph, scores, decision), STRING)
        # Users see the score of the positive class, even where that is the first.
        is_reversed = fitted.positive == 0 and model.n_scores == 1
        shown_scores = graph("Neg", scores) if is_reversed else scores
        graph.output(SCORES, shown_scores, DOUBLE, model.n_scores)
        if with_probabilities:
            probabilities = _probabilities(graph, scores, decision)
            graph.output(PROBABILITIES, probabilities, DOUBLE, len(decision.labels))

    if columns and before is None:
        properties["columns"] = json.dumps(columns)
    helper.set_model_props(graph.model, properties)

    note(_how_to_feed(model) if before is None else _how_to_feed_steps(before))
    for text in _notes(fitted, model, with_probabilities):
        note(text)
    return graph.model.SerializeToString()


# What can be exported


def _check_size(fitted: FittedModel) -> None:
    weights = fitted.fit.model
    n_constants = weights.n_features * weights.n_scores + fitted.encoder().n_features
    if n_constants > MAX_CONSTANTS:
        raise InputError(
            f"This model cannot be exported: it has {n_constants:,} weights and scales, and an "
            f"ONNX file holds {MAX_CONSTANTS:,}."
        )


def _check_input_names(columns: list[str], outputs: list[str]) -> None:
    for name in columns:
        if not name or name in outputs:
            why = "an output has that name" if name else "it has no name"
            raise InputError(
                f"The column {quoted(name)} cannot be an input of the exported model, as {why}. "
                "Rename it, and train again."
            )


def _check_nothing_before(model: ModelDescription, before: ModelProto | None) -> None:
    if before is not None:
        raise InputError(
            f"This pipeline cannot be exported: its last step reads {listed(_text_columns(model))} "
            "as text, and the steps before it give only numbers."
        )


def _text_columns(model: ModelDescription) -> list[str]:
    """The columns that are given as text. Without any, the one input is a matrix."""
    return [column.name for column in model.columns if column.cells is not Cells.NUMBERS]


# From the inputs to the scores


def _scores(graph: Graph, model: ModelDescription, before: ModelProto | None) -> Tensor:
    """Declare the inputs, and add the nodes that score them."""
    features: FeatureReader
    levels: Mapping[range, Tensor] = {}
    if _text_columns(model):
        slots = _ColumnSlots(graph, model.columns)
        scores = slots.scores(model.weights, model.intercept)
        features = slots.features
        levels = slots.levels
    else:
        scores, features = _scores_of_matrix(graph, model, _matrix_features(graph, model, before))
    if model.curves:
        scores = graph("Add", scores, _curve_scores(graph, features, model.curves))
    if model.trees:
        of_rules = _rule_scores(graph, features, model.trees.forest, model.trees.node_weights)
        scores = graph("Add", scores, of_rules)
    for of_lookup in _lookup_scores(graph, features, levels, model):
        scores = graph("Add", scores, of_lookup)
    return scores


def _scores_of_matrix(
    graph: Graph, model: ModelDescription, X: Tensor
) -> tuple[Tensor, FeatureReader]:
    """Score one input of numbers by a matrix product, and sum the close calls again in order."""
    w = model.weights
    b = model.intercept
    weights = graph.constant(w)
    scores = graph.each_row("Add", graph("MatMul", X, weights), b)

    is_close = _is_close_call(graph, scores, _rounding_bound(graph, X, w, b), len(b))
    close_rows = graph("Transpose", graph("NonZero", is_close))
    close_features = graph("Unsqueeze", graph("GatherND", X, close_rows), [2])
    close_scores = _sum_in_order(graph, graph("Mul", close_features, weights), b)
    scores = graph("ScatterND", scores, close_rows, close_scores)
    return scores, lambda places: graph("Gather", X, places, axis=1)


def _matrix_features(graph: Graph, model: ModelDescription, before: ModelProto | None) -> Tensor:
    """Declare the one input, and scale it as training did."""
    block = model.block
    if before is None:
        X = graph.input(MATRIX, DOUBLE, block.n_features if block else len(model.columns))
    else:
        X = graph("Cast", graph.include(before), to=DOUBLE)
    if block:
        return X if block.scales is None else graph.each_row("Div", X, block.scales)
    return scale_numbers(graph, X, [column.numbers[0] for column in model.columns])


def _rounding_bound(graph: Graph, X: Tensor, w: np.ndarray, b: np.ndarray) -> Tensor:
    """For each row, more than the order of a sum can move a score, or the gap between two."""
    limits = np.finfo(np.float64)
    n_terms = len(w) + 2
    size = graph("ReduceSum", graph("Abs", X), [1])
    size = graph.each_row("Mul", size, np.abs(w).max())
    size = graph.each_row("Add", size, np.abs(b).max() + limits.tiny / limits.eps)
    return graph.each_row("Mul", size, 4 * n_terms * limits.eps)


def _is_close_call(graph: Graph, scores: Tensor, rounding: Tensor, n_scores: int) -> Tensor:
    """Whether rounding could have decided a row's class."""
    if n_scores == 1:
        return graph("Squeeze", graph("LessOrEqual", graph("Abs", scores), rounding), [1])
    behind_best = graph("Sub", graph("ReduceMax", scores, [1]), scores)
    is_near_best = graph("Cast", graph("LessOrEqual", behind_best, rounding), to=DOUBLE)
    return graph("Greater", graph("ReduceSum", is_near_best, [1], keepdims=0), 1.0)


def _sum_in_order(graph: Graph, terms: Tensor, b: np.ndarray) -> Tensor:
    """Sum ``terms``, of shape (rows, features, scores), over the features, and add ``b``."""
    running_sums = graph("CumSum", terms, 1)  # no other sum in ONNX has a fixed order
    return graph.each_row("Add", graph("Gather", running_sums, -1, axis=1), b)


class _ColumnSlots:
    """The columns' inputs, read into *slots*: the numbers' features first, and then the levels.

    A one-hot group takes one slot, which holds its level. It is never spread out into features.
    """

    def __init__(self, graph: Graph, columns: list[InputColumn]) -> None:
        self._graph = graph
        # Each one-hot group has a tensor of levels, and the places of its features.
        self._groups: list[tuple[Tensor, range]] = []
        self._number_places: list[int] = []
        raw_numbers = []
        for column in columns:
            readings = read_column(graph, column)
            for number in column.numbers:
                raw_numbers.append(readings[number.reading])
                self._number_places += number.places
            for level in column.levels:
                self._groups.append((readings[level.reading], level.places))

        self._numbers = None
        if raw_numbers:
            numbers = [number for column in columns for number in column.numbers]
            self._numbers = scale_numbers(graph, graph("Concat", *raw_numbers, axis=1), numbers)
        # These are the place of each slot's first feature, and the slots in the features' order.
        self._starts = np.array(self._number_places + [places.start for _, places in self._groups])
        self._order = np.argsort(self._starts)

    @property
    def levels(self) -> dict[range, Tensor]:
        """The level of each one-hot group, by its places."""
        return {places: levels for levels, places in self._groups}

    def scores(self, w: np.ndarray, b: np.ndarray) -> Tensor:
        """A number is multiplied by its weights, and a level looks its weights up."""
        graph = self._graph
        terms = []
        if self._numbers:
            numbers = graph("Unsqueeze", self._numbers, [2])
            terms.append(graph.each_row("Mul", numbers, w[self._number_places]))
        for levels, places in self._groups:
            # Level 0 adds nothing, and the level -1 of an unreadable cell spoils the score.
            weights_by_level = np.vstack([np.zeros_like(b), w[places], np.full_like(b, np.nan)])
            terms.append(graph("Gather", weights_by_level, levels))
        ordered_terms = graph("Gather", graph("Concat", *terms, axis=1), self._order, axis=1)
        return _sum_in_order(graph, ordered_terms, b)

    def features(self, places: np.ndarray) -> Tensor:
        """The features at these places. That of a level is 1 where its slot holds that level."""
        graph = self._graph
        all_slots = [self._numbers] if self._numbers else []
        for levels, _ in self._groups:
            all_slots.append(graph("Cast", levels, to=DOUBLE))
        ordered_starts = self._starts[self._order]
        slots = self._order[ordered_starts.searchsorted(places, "right") - 1]
        values = graph("Gather", graph("Concat", *all_slots, axis=1), slots, axis=1)

        wanted_levels = places - self._starts[slots] + 1.0
        has_level = graph("Cast", graph("Equal", values, wanted_levels), to=DOUBLE)
        is_number = slots < len(self._number_places)
        return graph("Where", is_number, values, has_level)


def _curve_scores(graph: Graph, features: FeatureReader, curves: list[WeightedSpline]) -> Tensor:
    """What the curves add to the scores.

    A curve is its weight at the first knot, plus the rise of each segment between two knots,
    times the share of that segment which the number has passed.
    """
    knots = np.concatenate([curve.knots for curve in curves])
    w = np.vstack([curve.weights for curve in curves])
    sizes = np.array([len(curve.knots) for curve in curves])
    last_knots = sizes.cumsum() - 1
    first_knots = last_knots + 1 - sizes
    # These three have an entry for each segment.
    lower = np.delete(np.arange(len(knots)), last_knots)
    upper = lower + 1
    places = np.repeat([curve.place for curve in curves], sizes - 1)

    passed = graph.each_row("Sub", features(places), knots[lower])
    passed = graph.each_row("Div", passed, knots[upper] - knots[lower])
    passed = graph("Min", graph("Max", passed, 0.0), 1.0)
    rises = graph("MatMul", passed, w[upper] - w[lower])
    return graph.each_row("Add", rises, w[first_knots].sum(axis=0))


def _rule_scores(
    graph: Graph, features: FeatureReader, forest: Forest, node_weights: np.ndarray
) -> Tensor:
    """What the rules add to the scores. Each row goes down all the trees at once."""
    tested_places, column_of_node = forest.tested
    X = features(tested_places)
    columns = graph.constant(column_of_node.astype(np.int64))
    thresholds = graph.constant(forest.thresholds)
    left = graph.constant(forest.left.astype(np.int64))

    rows_by_trees = graph("Concat", graph("Shape", X, end=1), [len(forest.roots)], axis=0)
    nodes = graph("Expand", forest.roots.astype(np.int64), rows_by_trees)
    for _ in range(MAX_DEPTH):  # a leaf leads to itself
        values = graph("GatherElements", X, graph("Gather", columns, nodes), axis=1)
        goes_right = graph("Greater", values, graph("Gather", thresholds, nodes))
        nodes = graph("Add", graph("Gather", left, nodes), graph("Cast", goes_right, to=INTEGER))
    return graph("ReduceSum", graph("Gather", node_weights, nodes), [1], keepdims=0)


def _lookup_scores(
    graph: Graph, features: FeatureReader, levels: Mapping[range, Tensor], model: ModelDescription
) -> Iterator[Tensor]:
    """What each lookup adds to the scores."""
    known = model.looked_up()
    digits = {}
    for group, values in known.items():
        if group in levels:
            digits[group] = graph.number_among(levels[group], values.astype(np.int64))
        else:
            digits[group] = graph.number_among(features(np.array(group)), values)
    for lookup in model.lookups:
        key = digits[lookup.groups[0]]
        for group in lookup.groups[1:]:
            key = graph("Add", graph("Mul", key, len(known[group]) + 1), digits[group])
        rows = graph("Squeeze", graph.number_among(key, lookup.keys(known)), [1])
        yield graph("Gather", np.vstack([np.zeros(model.n_scores), lookup.weights]), rows)


# From the scores to the outputs


def _quantities(graph: Graph, scores: Tensor, stops_at_zero: bool) -> Tensor:
    """Each row's quantity. Where ``predict`` would refuse the row, it is NaN."""
    zero_or_nan = graph("Sub", scores, scores)
    if stops_at_zero:
        scores = graph("Max", scores, 0.0)
    return graph("Squeeze", graph("Add", scores, zero_or_nan), [1])


def _probabilities(graph: Graph, scores: Tensor, decision: Decision) -> Tensor:
    """A column for each class. Of two classes, the first has the score 0."""
    if len(decision.labels) == 2:
        zeros = graph("Sub", scores, scores)
        scores = graph("Concat", zeros, scores, axis=1)
    return graph("Softmax", scores, axis=1)


def _labels(graph: Graph, scores: Tensor, decision: Decision) -> Tensor:
    """Each row's label. Where ``predict`` would refuse the row, it is empty."""
    classes = _class_numbers(graph, scores, decision)
    # Such a row has a score that is infinite or NaN, and only then is x − x not 0.
    zero_or_nan = graph("ReduceSum", graph("Sub", scores, scores), [1], keepdims=0)
    places = graph("Where", graph("IsNaN", zero_or_nan), len(decision.labels), classes)
    return graph("Gather", np.array([*decision.labels, ""], object), places)


def _class_numbers(graph: Graph, scores: Tensor, decision: Decision) -> Tensor:
    if decision.threshold is not None:
        positive = decision.positive
        probability = graph("Gather", _probabilities(graph, scores, decision), positive, axis=1)
        is_positive = graph("GreaterOrEqual", probability, decision.threshold)
        return graph("Where", is_positive, positive, 1 - positive)
    if len(decision.labels) == 2:
        is_later = graph("GreaterOrEqual" if decision.zero_is_later else "Greater", scores, 0.0)
        return graph("Squeeze", graph("Where", is_later, 1, 0), [1])
    return graph("ArgMax", scores, axis=1, keepdims=0)


# What the user is told


def _notes(fitted: FittedModel, model: ModelDescription, with_probabilities: bool) -> list[str]:
    notes = []
    if with_probabilities:
        labels = listed(fitted.labels)
        notes.append(f"The columns of {PROBABILITIES} are those of {labels}, in that order.")
    if fitted.faces_first_by_default:
        later = quoted(fitted.labels[1])
        notes.append(f"The output {SCORES} rises with {later}, the later class.")
    return notes + column_notes(model.columns) + model.notes


def _how_to_feed_steps(before: ModelProto) -> str:
    width = before.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    columns = counted(width, "column")
    return f"The input {MATRIX} is a float64 matrix of the {columns} that the pipeline takes."


def _how_to_feed(model: ModelDescription) -> str:
    if model.block:
        first = model.block.name(0)
        last = model.block.name(model.block.n_features - 1)
        return f"The input {MATRIX} is a float64 matrix of {quoted(first)} to {quoted(last)}."
    numbers = [column.name for column in model.columns if column.cells is Cells.NUMBERS]
    texts = _text_columns(model)
    if not texts:
        return f"The input {MATRIX} is a float64 matrix of {listed(numbers)}."
    floats = f"; float64 for {listed(numbers)}" if numbers else ""
    return f"Each column is an input of shape (rows, 1): text for {listed(texts)}{floats}."
