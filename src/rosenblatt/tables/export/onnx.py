"""A model as an ONNX graph, from its inputs to its scores and labels.

A score is ``w·x``, summed left to right in float64, then ``+ b``. Here ``w`` has a row for each
feature and a column for each score.
"""

import json
from collections.abc import Callable

import numpy as np
from onnx import helper

from rosenblatt.common.limits import MAX_DEPTH
from rosenblatt.common.messages import Note, hint, listed, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.features.columns.sparse_block import BlockFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Forest, Units
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Model
from rosenblatt.tables.export.onnx_columns import COLUMN_EXPORTS, scale_numbers
from rosenblatt.tables.export.onnx_graph import DOUBLE, INTEGER, STRING, Graph, Tensor

# The name of the one input of a model that reads only numbers.
MATRIX = "X"
# The names of the outputs.
LABEL = "label"
SCORES = "scores"
PROBABILITIES = "probabilities"

#: The most weights and scales in one file. Protocol Buffers allow it 2 GiB.
MAX_CONSTANTS = 200_000_000

#: Adds the nodes that give the encoder's features at some places, as a matrix.
FeatureReader = Callable[[np.ndarray], Tensor]


def exported(fitted: FittedModel, note: Note, with_probabilities: bool = False) -> bytes:
    """The content of an ONNX file. The notes say how to feed it."""
    model = fitted.fit.model
    w, b = _linear_weights(model)
    encoder = fitted.encoder()
    _check_encoder(encoder, w.size)
    columns = [part.column for part in encoder.narrow]
    outputs = [LABEL, SCORES]
    if with_probabilities:
        fitted.require_probabilities(hint("{probabilities=True}"))
        outputs.append(PROBABILITIES)
    if _columns_given_as(STRING, encoder):
        _check_input_names(columns, outputs)

    graph = Graph(columns)
    scores = _scores(graph, encoder, fitted.units, w, b)
    graph.output(LABEL, _labels(graph, scores, fitted), STRING)
    # Users see the score of the positive class, even where that is the first.
    shown_scores = graph("Neg", scores) if fitted.positive == 0 else scores
    graph.output(SCORES, shown_scores, DOUBLE, model.n_scores)
    if with_probabilities:
        probabilities = _probabilities(graph, scores, model)
        graph.output(PROBABILITIES, probabilities, DOUBLE, len(fitted.labels))

    properties = {"classes": json.dumps(fitted.labels)}
    if columns:
        properties["columns"] = json.dumps(columns)
    helper.set_model_props(graph.model, properties)

    for text in _notes(fitted, encoder, with_probabilities):
        note(text)
    return graph.model.SerializeToString()


# What can be exported


def _linear_weights(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """``w`` and ``b`` in float64. A model that they do not fully describe is refused."""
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
    coef, intercept = weights
    return np.ascontiguousarray(coef.T, np.float64), intercept.astype(np.float64)


def _check_encoder(encoder: Encoder, n_weights: int) -> None:
    texts = [part.columns[0] for part in encoder.wide if not isinstance(part, BlockFeature)]
    if texts:
        raise InputError(
            f"This model cannot be exported: ONNX cannot read the free text in {listed(texts)} as "
            + hint("training did. Train again, and name such columns in {drop} or {categorical}.")
        )
    if encoder.takes_block and encoder.narrow:
        raise InputError("A model of both sparse rows and other columns cannot be exported.")
    n_constants = n_weights + encoder.n_features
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


def _columns_given_as(input_type: int, encoder: Encoder) -> list[str]:
    columns = []
    for part in encoder.narrow:
        if COLUMN_EXPORTS[type(part)].input_type == input_type:
            columns.append(part.column)
    return columns


# From the inputs to the scores


def _scores(
    graph: Graph, encoder: Encoder, units: Units | None, w: np.ndarray, b: np.ndarray
) -> Tensor:
    """Declare the inputs, and add the nodes that score them."""
    encoder_w = w[: encoder.n_features]
    units_w = w[encoder.n_features :]
    if _columns_given_as(STRING, encoder):
        scores, features = _scores_of_columns(graph, encoder, encoder_w, b)
    else:
        scores, features = _scores_of_matrix(graph, encoder, encoder_w, b)
    if units and units.curves:
        scores = graph("Add", scores, _spline_scores(graph, features, units, units_w))
    if units and units.forest:
        rules_w = units_w[units.starts[-1] :]
        scores = graph("Add", scores, _rule_scores(graph, features, units.forest, rules_w))
    return scores


def _scores_of_matrix(
    graph: Graph, encoder: Encoder, w: np.ndarray, b: np.ndarray
) -> tuple[Tensor, FeatureReader]:
    """Score one input of numbers by a matrix product, and sum the close calls again in order."""
    X = _matrix_features(graph, encoder)
    weights = graph.constant(w)
    scores = graph.each_row("Add", graph("MatMul", X, weights), b)

    is_close = _is_close_call(graph, scores, _rounding_bound(graph, X, w, b), len(b))
    close_rows = graph("Transpose", graph("NonZero", is_close))
    close_features = graph("Unsqueeze", graph("GatherND", X, close_rows), [2])
    close_scores = _sum_in_order(graph, graph("Mul", close_features, weights), b)
    scores = graph("ScatterND", scores, close_rows, close_scores)
    return scores, lambda places: graph("Gather", X, places, axis=1)


def _matrix_features(graph: Graph, encoder: Encoder) -> Tensor:
    """Declare the one input, and scale it as training did."""
    if encoder.takes_block:
        block = encoder.parts[0]
        assert isinstance(block, BlockFeature)
        X = graph.input(MATRIX, DOUBLE, encoder.n_features)
        return X if block.scales is None else graph.each_row("Div", X, block.scales)
    numbers = [part for part in encoder.narrow if isinstance(part, NumberFeature)]
    return scale_numbers(graph, graph.input(MATRIX, DOUBLE, len(numbers)), numbers)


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


def _scores_of_columns(
    graph: Graph, encoder: Encoder, w: np.ndarray, b: np.ndarray
) -> tuple[Tensor, FeatureReader]:
    """Score an input for each column."""
    slots = _ColumnSlots(graph, encoder)
    return slots.scores(w, b), slots.features


class _ColumnSlots:
    """The columns' inputs, read into *slots*: the numbers' features first, and then the levels.

    A one-hot group takes one slot, which holds its level. It is never spread out into features.
    """

    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self._graph = graph
        # Each one-hot group has a tensor of levels, and the places of its features.
        self._groups: list[tuple[Tensor, range]] = []
        self._number_places: list[int] = []
        raw_numbers = []
        number_parts = []
        scaled_numbers: dict[int, Tensor] = {}
        for part, start in zip(encoder.narrow, encoder.starts, strict=False):
            export = COLUMN_EXPORTS[type(part)]
            cells = graph.input(part.column, export.input_type, 1)
            values = export.read(graph, cells, part)
            if values.number is not None:
                assert isinstance(part, NumberFeature)
                raw_numbers.append(values.number)
                number_parts.append(part)
                self._number_places.append(start)
                if part.flagged:
                    self._number_places.append(start + 1)
            for place, scaled in values.scaled.items():
                scaled_numbers[start + place] = scaled
            for group, levels in values.levels.items():
                self._groups.append((levels, range(start + group.start, start + group.stop)))

        self._numbers = None
        if raw_numbers:
            numbers = scale_numbers(graph, graph("Concat", *raw_numbers, axis=1), number_parts)
            self._numbers = graph("Concat", numbers, *scaled_numbers.values(), axis=1)
            self._number_places += scaled_numbers
        # These are the place of each slot's first feature, and the slots in the features' order.
        self._starts = np.array(self._number_places + [places.start for _, places in self._groups])
        self._order = np.argsort(self._starts)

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


def _spline_scores(graph: Graph, features: FeatureReader, units: Units, w: np.ndarray) -> Tensor:
    """What the splines add to the scores.

    A spline is its weight at the first knot, plus the rise of each segment between two knots,
    times the share of that segment which the number has passed.
    """
    knots = np.concatenate([spline.knots for spline in units.curves])
    first_knots = np.array(units.starts[:-1])
    last_knots = np.array(units.starts[1:]) - 1
    # These three have an entry for each segment.
    lower = np.delete(np.arange(len(knots)), last_knots)
    upper = lower + 1
    places = np.concatenate([np.full(len(each.knots) - 1, each.place) for each in units.curves])

    passed = graph.each_row("Sub", features(places), knots[lower])
    passed = graph.each_row("Div", passed, knots[upper] - knots[lower])
    passed = graph("Min", graph("Max", passed, 0.0), 1.0)
    rises = graph("MatMul", passed, w[upper] - w[lower])
    return graph.each_row("Add", rises, w[first_knots].sum(axis=0))


def _rule_scores(graph: Graph, features: FeatureReader, forest: Forest, w: np.ndarray) -> Tensor:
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
    scores_by_node = forest.features @ w
    return graph("ReduceSum", graph("Gather", scores_by_node, nodes), [1], keepdims=0)


# From the scores to the outputs


def _probabilities(graph: Graph, scores: Tensor, model: Model) -> Tensor:
    """A column for each class. Of two classes, the first has the score 0."""
    if model.n_scores == 1:
        zeros = graph("Sub", scores, scores)
        scores = graph("Concat", zeros, scores, axis=1)
    return graph("Softmax", scores, axis=1)


def _labels(graph: Graph, scores: Tensor, fitted: FittedModel) -> Tensor:
    """Each row's label. Where ``predict`` would refuse the row, it is empty."""
    classes = _class_numbers(graph, scores, fitted)
    # Such a row has a score that is infinite or NaN, and only then is x − x not 0.
    zero_or_nan = graph("ReduceSum", graph("Sub", scores, scores), [1], keepdims=0)
    places = graph("Where", graph("IsNaN", zero_or_nan), len(fitted.labels), classes)
    return graph("Gather", np.array([*fitted.labels, ""], object), places)


def _class_numbers(graph: Graph, scores: Tensor, fitted: FittedModel) -> Tensor:
    model = fitted.fit.model
    if fitted.threshold is not None:
        positive = fitted.positive_class
        probability = graph("Gather", _probabilities(graph, scores, model), positive, axis=1)
        is_positive = graph("GreaterOrEqual", probability, fitted.threshold)
        return graph("Where", is_positive, positive, 1 - positive)
    if model.n_scores == 1:
        zero_is_positive = model.is_positive(np.zeros(1))[0]
        is_positive = graph("GreaterOrEqual" if zero_is_positive else "Greater", scores, 0.0)
        return graph("Squeeze", graph("Where", is_positive, 1, 0), [1])
    return graph("ArgMax", scores, axis=1, keepdims=0)


# What the user is told


def _notes(fitted: FittedModel, encoder: Encoder, with_probabilities: bool) -> list[str]:
    notes = [_how_to_feed(encoder)]
    if with_probabilities:
        labels = listed(fitted.labels)
        notes.append(f"The columns of {PROBABILITIES} are those of {labels}, in that order.")
    if fitted.faces_first_by_default:
        later = quoted(fitted.labels[1])
        notes.append(f"The output {SCORES} rises with {later}, the later class.")
    for feature_type, export in COLUMN_EXPORTS.items():
        parts = [part for part in encoder.narrow if type(part) is feature_type]
        if parts:
            notes += export.notes(parts)
    if isinstance(fitted.fit.model, KernelModel):
        notes.append(
            "The dual is exported as w and b. A score within rounding of a tie may fall otherwise."
        )
    return notes


def _how_to_feed(encoder: Encoder) -> str:
    if encoder.takes_block:
        first = encoder.feature_name(0)
        last = encoder.feature_name(encoder.n_features - 1)
        return f"The input {MATRIX} is a float64 matrix of {quoted(first)} to {quoted(last)}."
    numbers = _columns_given_as(DOUBLE, encoder)
    texts = _columns_given_as(STRING, encoder)
    if not texts:
        return f"The input {MATRIX} is a float64 matrix of {listed(numbers)}."
    floats = f"; float64 for {listed(numbers)}" if numbers else ""
    return f"Each column is an input of shape (rows, 1): text for {listed(texts)}{floats}."
