"""A model as plain parts, which each format prints in its own way.

A score is the sum of the inputs' weights, the intercept, the curves, the trees and the lookups.
Every array of weights here has a column for each score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import hint, listed
from rosenblatt.common.options import AnswerOptions
from rosenblatt.errors import InputError
from rosenblatt.features.columns.sparse_block import BlockFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Forest, Units
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Model
from rosenblatt.tables.export.inputs import InputColumn, input_column
from rosenblatt.tables.targets import stored_target

#: The name of the column, or of the output, that holds a prediction.
PREDICTION = "prediction"


class WeightedSpline(NamedTuple):
    """What a scaled number adds: straight between the knots, and level beyond them."""

    place: int
    knots: np.ndarray
    #: What it adds at each knot.
    weights: np.ndarray


class Trees(NamedTuple):
    """The rules, as the trees that they were taken from."""

    forest: Forest
    #: For each node, what all the rules on the way to it add.
    node_weights: np.ndarray
    #: What each of ``forest.rules`` adds where it holds.
    rule_weights: np.ndarray
    #: Gives the rule of a node in words.
    rule_text: Callable[[int], str]


class Lookup(NamedTuple):
    """What some exact values of one input, or some pairs of values of two, add. Others add 0."""

    #: Each input's places: the one of a number, or those of some levels.
    groups: list[range]
    #: A column for each input: its scaled number, or its level.
    values: np.ndarray
    weights: np.ndarray

    def keys(self, known: dict[range, np.ndarray]) -> np.ndarray:
        """One whole number for each row of ``values``.

        Each value is a digit: its place among those ``known``, from 1. So an unknown one may be 0.
        """
        keys = np.zeros(len(self.values), np.int64)
        for group, values in zip(self.groups, self.values.T, strict=True):
            keys = keys * (len(known[group]) + 1) + known[group].searchsorted(values) + 1
        return keys


class Decision(NamedTuple):
    """How scores become a class. Of two classes, the one score is that of the later."""

    labels: list[str]
    #: Of two classes, the index of the one that the threshold and ``predict`` speak of.
    positive: int
    threshold: float | None
    #: Whether a score of 0 gives the later of two classes.
    zero_is_later: bool
    #: The columns of probabilities that ``predict`` writes, with the index of each one's class.
    probability_columns: dict[str, int]


@dataclass(frozen=True)
class ModelDescription:
    """All that it takes to get from raw cells to a prediction."""

    columns: list[InputColumn]
    #: The sparse rows that the model reads in place of columns, if it does.
    block: BlockFeature | None
    #: A row for each feature of the columns, or of the block.
    weights: np.ndarray
    intercept: np.ndarray
    curves: list[WeightedSpline]
    trees: Trees | None
    lookups: list[Lookup]
    #: None for a quantity, whose one score is its prediction.
    decision: Decision | None
    #: Whether a quantity's negative score predicts 0.
    stops_at_zero: bool
    #: Every column of the training table, used or not.
    header: list[str]
    #: What a user must know of the exported model, in any format.
    notes: list[str]

    @property
    def n_scores(self) -> int:
        return len(self.intercept)

    def looked_up(self) -> dict[range, np.ndarray]:
        """Each input of the lookups, with all the values that they know of it, in rising order."""
        known: dict[range, np.ndarray] = {}
        for lookup in self.lookups:
            for group, values in zip(lookup.groups, lookup.values.T, strict=True):
                known[group] = np.union1d(known.get(group, []), values)
        return known


def describe(fitted: FittedModel, language: str) -> ModelDescription:
    """The parts of a model. One that has other parts is refused in the name of the ``language``."""
    model = fitted.fit.model
    weights, intercept = _linear_weights(model, language)
    encoder = fitted.encoder()
    block = _sparse_block(encoder, language)
    starts = encoder.starts[: len(encoder.narrow)]
    units_weights = weights[encoder.n_features :]
    notes = []
    if isinstance(model, KernelModel):
        notes.append(
            "The dual is exported as w and b. A score within rounding of a tie may fall otherwise."
        )
    return ModelDescription(
        columns=list(map(input_column, encoder.narrow, starts)),
        block=block,
        weights=weights[: encoder.n_features],
        intercept=intercept,
        curves=_curves(fitted.units, units_weights),
        trees=_trees(fitted.units, units_weights, encoder),
        lookups=_lookups(fitted.units, units_weights),
        decision=None if fitted.quantity else _decision(fitted),
        stops_at_zero=bool(fitted.quantity and fitted.quantity.stops_at_zero),
        header=encoder.schema.header,
        notes=notes,
    )


def _linear_weights(model: Model, language: str) -> tuple[np.ndarray, np.ndarray]:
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
            "An exact model cannot be exported: it decides close calls in fractions, which "
            + f"{language} lacks. "
            + hint("Train without {exact=True}.")
        )
    if isinstance(model, LinearModel) and callable(model.activation):
        raise InputError(f"This model cannot be exported: {language} cannot call its activation.")
    coef, intercept = weights
    return np.ascontiguousarray(coef.T, np.float64), intercept.astype(np.float64)


def _sparse_block(encoder: Encoder, language: str) -> BlockFeature | None:
    """The one wide part that can be exported, if the model has it."""
    blocks = [part for part in encoder.wide if isinstance(part, BlockFeature)]
    texts = [part.columns[0] for part in encoder.wide if not isinstance(part, BlockFeature)]
    if texts:
        raise InputError(
            f"This model cannot be exported: {language} cannot read the free text in "
            + f"{listed(texts)} as training did. "
            + hint("Train again, and name such columns in {drop} or {categorical}.")
        )
    if blocks and encoder.narrow:
        raise InputError("A model of both sparse rows and other columns cannot be exported.")
    return blocks[0] if blocks else None


def _curves(units: Units | None, weights: np.ndarray) -> list[WeightedSpline]:
    if not units:
        return []
    curves = []
    for spline, start in zip(units.curves, units.starts, strict=False):
        own_weights = weights[start : start + len(spline.knots)]
        curves.append(WeightedSpline(spline.place, spline.knots, own_weights))
    return curves


def _trees(units: Units | None, weights: np.ndarray, encoder: Encoder) -> Trees | None:
    if not units or not units.forest:
        return None
    forest = units.forest
    weights = weights[units.rule_places]
    return Trees(
        forest=forest,
        node_weights=forest.features @ weights,
        rule_weights=forest.heights[forest.rules, None] * weights,
        rule_text=partial(forest.rule_text, encoder=encoder),
    )


def _lookups(units: Units | None, weights: np.ndarray) -> list[Lookup]:
    if not units:
        return []
    lookups = []
    for cross, start in zip(units.crosses, units.cross_starts, strict=False):
        own_weights = cross.effects(weights[start : start + cross.n_features])
        lookups.append(Lookup(cross.groups, cross.values, own_weights))
    return lookups


def _decision(fitted: FittedModel) -> Decision:
    model = fitted.fit.model
    options = AnswerOptions(probabilities=fitted.has_probabilities)
    columns_of = stored_target(fitted).prediction_columns(fitted, options)
    _, *names = columns_of(np.zeros((1, model.n_features)), np.zeros((1, model.n_scores)))
    classes = [fitted.positive_class] if model.n_scores == 1 else range(model.n_scores)
    return Decision(
        labels=fitted.labels,
        positive=fitted.positive_class,
        threshold=fitted.threshold,
        zero_is_later=bool(model.is_positive(np.zeros(1))[0]),
        probability_columns=dict(zip(names, classes, strict=False)),
    )
