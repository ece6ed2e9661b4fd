"""A model of rows, whole: how columns become features, the weights, and what they predict.

``FittedModel`` is what a model file holds, and its ``scores`` is the one scorer. The other records
here are its parts. Their fields are stored, under the names in ``codec.py``.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, row_span, stacked
from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import Message, Note, Option, hint, quoted
from rosenblatt.common.settings import check_ranges, has_probabilities
from rosenblatt.common.threads import in_order
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import check_two_classes, class_index, only_for_classes
from rosenblatt.features.steering import Steering
from rosenblatt.features.units import Units
from rosenblatt.models.linear_model import LinearModel, no_probabilities_error, probabilities
from rosenblatt.models.quantity import Quantity
from rosenblatt.models.training_run import FORMAT_VERSION, Fit, require

# These bound the memory that measuring a model takes.
_ROWS_A_SPAN = 50_000
_SCORES_A_SPAN = 500_000


@dataclass(frozen=True)
class ColumnBins:
    """A column's training rows, in bins, with the column's effect on the score in each.

    The last bin holds a number's missing cells, or a category's other levels.
    """

    column: str
    #: For a number, the scaled values between its bins. For a category, each bin's level, from 1.
    cuts: np.ndarray
    #: Each bin's share of the rows.
    shares: np.ndarray
    #: A number's mean in each bin.
    centres: np.ndarray
    #: The column's mean contribution in each bin, less that over all rows: (bins, scores).
    effects: np.ndarray
    #: Which of the column's features is binned. A date may be binned by its time of day.
    place: int = 0

    def __post_init__(self) -> None:
        fits = len(self.cuts) < len(self.shares) == len(self.centres) == len(self.effects)
        dimensions = [each.ndim for each in (self.cuts, self.shares, self.centres, self.effects)]
        require(fits and dimensions == [1, 1, 1, 2], "a column's bins")


@dataclass(frozen=True)
class RowHashes:
    """The lowest hashes of some rows' features, which are a fair sample of the distinct rows."""

    #: In rising order.
    hashes: np.ndarray
    #: The number of rows with each hash.
    counts: np.ndarray
    #: Every hash up to this one is listed.
    limit: int
    #: A sum over all the rows, which does not depend on their order.
    checksum: int

    def __post_init__(self) -> None:
        require(self.hashes.shape == self.counts.shape == (len(self.hashes),), "the rows' hashes")

    def lowest(self, count: int) -> "RowHashes":
        """A sample of at most ``count`` hashes."""
        if len(self.hashes) <= count:
            return self
        hashes = self.hashes[:count].copy()
        counts = self.counts[:count].copy()
        return RowHashes(hashes, counts, int(hashes[-1]), self.checksum)


@dataclass(frozen=True)
class Description:
    """What a model keeps of its training rows: to explain itself, and to compare new rows with."""

    bins: list[ColumnBins]
    #: The mean of each feature of the numbers, dates and categories, and then of the splines.
    means: np.ndarray
    #: Each column's feature importance: the mean size of its contribution. The largest is first.
    importances: dict[str, float]
    rows: RowHashes
    #: The columns that training left out as ids.
    ids: list[str]

    def check(self, encoder: Encoder, n_means: int) -> None:
        """Refuse a description that does not fit the encoder, as in a forged file."""
        parts = {part.column: part for part in encoder.narrow}
        require(self.means.shape == (n_means,), "the description")
        for bins in self.bins:
            require(bins.column in parts, "the columns and their bins")
            part = parts[bins.column]
            if part.number_line:
                fits = len(bins.shares) == len(bins.cuts) + 2
            else:
                are_levels = np.isin(bins.cuts, range(1, len(part.level_names) + 1))
                fits = bool(are_levels.all()) and len(bins.shares) == len(bins.cuts) + 1
            has_place = 0 <= bins.place < max(1, part.n_features)
            require(fits and has_place, "the columns and their bins")


@dataclass(frozen=True)
class Choice:
    """What training chose for itself on validation rows."""

    #: The number of validation rows.
    rows: int
    #: The loss on them of each level of units that was tried.
    losses: dict[str, float]
    #: The names of the settings that were chosen.
    tuned: list[str]


@dataclass(frozen=True)
class TableLayout:
    """How a table's raw columns become the model's features."""

    encoder: Encoder
    #: The arguments of ``TableClassifier`` that say how to read the columns.
    options: dict[str, Any]
    units: Units | None = None
    description: Description | None = None
    choice: Choice | None = None
    steering: Steering = field(default_factory=Steering)

    def __post_init__(self) -> None:
        if self.units:
            places = self.units.places
            fits = len(places) and places[0] >= 0 and places[-1] < self.encoder.n_features
            require(fits, "the columns and the units")
        if self.description:
            n_spline_features = self.units.starts[-1] if self.units else 0
            self.description.check(self.encoder, self.encoder.n_narrow + n_spline_features)

    @property
    def n_features(self) -> int:
        return self.encoder.n_features + (self.units.n_features if self.units else 0)

    def features(self, X: Matrix) -> Matrix:
        """The encoder's features ``X``, followed by those of any units."""
        return self.units.added_to(X) if self.units else X

    def feature_name(self, place: int) -> str:
        if self.units and place >= self.encoder.n_features:
            return self.units.name(place - self.encoder.n_features, self.encoder)
        return self.encoder.feature_name(place)


@dataclass(frozen=True)
class FittedModel:
    """Weights, with all that it takes to get from raw rows to labels."""

    algorithm: str
    #: The estimator's arguments.
    settings: dict[str, Any]
    #: In the order of the scores. A quantity has none.
    classes: np.ndarray
    fit: Fit
    #: The columns of the frame that a bare estimator was fitted on.
    feature_names: list[str] | None = None
    #: None for a bare estimator, which takes numbers as they are.
    table: TableLayout | None = None
    #: The format of the file that the model was read from.
    format_version: int = FORMAT_VERSION
    #: The index of the class that a user has named positive.
    positive: int | None = None
    #: The probability from which the positive class is predicted.
    threshold: float | None = None
    #: The index of the class that training took to be positive. None stands for the later.
    default_positive: int | None = None
    quantity: Quantity | None = None
    #: A row gets no answer if its predicted class is less likely than this. It is not stored.
    min_probability: float | None = None

    def __post_init__(self) -> None:
        weights = self.fit.model
        n_classes = len(self.classes)
        n_scores = n_classes if n_classes > 2 else 1
        has_target = n_classes == 0 and self.table if self.quantity else n_classes > 1
        require(has_target and weights.n_scores == n_scores, "the classes and the weights")
        if self.positive is not None:
            require(0 <= self.positive < n_classes, "the positive class and the rest")
        if self.default_positive is not None or self.threshold is not None:
            fits = n_classes == 2 and self.default_positive in (None, 0, 1)
            require(fits, "the positive class and the rest")
        if self.table:
            require(self.table.n_features == weights.n_features, "the columns and the weights")
        elif self.feature_names is not None:
            require(len(self.feature_names) == weights.n_features, "the names and the weights")

    @property
    def task(self) -> str:
        return "regression" if self.quantity else "classification"

    @cached_property
    def labels(self) -> list[str]:
        """The classes as text."""
        return [str(label) for label in self.classes.tolist()]

    def encoder(self, sparse: bool = False) -> Encoder:
        """The table's encoder. For a bare estimator, one that takes numbers as they are."""
        if self.table:
            return self.table.encoder
        n_features = self.fit.model.n_features
        return Encoder.identity(self.feature_names, n_features, sparse or n_features > MAX_COLUMNS)

    @property
    def units(self) -> Units | None:
        return self.table.units if self.table else None

    @property
    def description(self) -> Description | None:
        return self.table.description if self.table else None

    @property
    def has_probabilities(self) -> bool:
        return has_probabilities(self.fit.model)

    def require_probabilities(self, job: str) -> None:
        """Refuse ``job``, which a message names, if the model has no probabilities."""
        if self.quantity:
            raise only_for_classes(job)
        if not self.has_probabilities:
            raise no_probabilities_error(job)

    @property
    def positive_class(self) -> int:
        """Of two classes, the index of the positive one."""
        if self.positive is not None:
            return self.positive
        return 1 if self.default_positive is None else self.default_positive

    @property
    def faces_first_by_default(self) -> bool:
        """Whether the earlier class is positive though no user has named it. Outputs say so."""
        return self.positive is None and self.default_positive == 0

    def note_default_positive(self, note: Note) -> None:
        """Say which class is positive, unless that is the later one or a user has named it."""
        if self.faces_first_by_default:
            first, later = self.labels
            fact = f"The positive class is {quoted(first)}: thresholds and rankings speak of it. "
            note(fact + hint("For the other, pass {positive}.", positive=later))

    def deciding(
        self, positive: object = None, threshold: Any = None, min_probability: float | None = None
    ) -> "FittedModel":
        """The model with the options that say how it decides. None changes nothing."""
        model = self
        if positive is not None:
            model = replace(model, positive=class_index(self.classes, positive))
            if self.threshold is not None and model.positive != self.positive_class:
                model = replace(model, threshold=1 - self.threshold)
        if threshold is not None:
            check_ranges({"threshold": threshold})
            check_two_classes(self.classes, "threshold")
            self.require_probabilities(Message(Option("threshold")))
            model = replace(model, threshold=float(threshold))
        if min_probability is not None:
            self.require_probabilities(Message(Option("min_probability")))
            model = replace(model, min_probability=min_probability)
        return model

    def scores(self, X: Matrix) -> np.ndarray:
        """Score the encoder's features: in one column for each of many classes, or else in one."""
        units = self.units
        if not units:
            return self._weigh(X)

        add_units = units.adder(X.shape[0])
        if X.shape[0] == 1:
            return self._weigh(add_units(X))

        # The units' features take much memory, so they are made for a few rows at a time.
        def score_span(span: slice) -> np.ndarray:
            try:
                return self._weigh(add_units(row_span(X, span.start, span.stop)))
            except ScoreOverflowError as error:
                row = span.start + (error.row or 0)
                raise ScoreOverflowError(f"in row {row}", row) from None

        return stacked(list(in_order(score_span, units.spans(X.shape[0]))))

    def scores_by_span(self, X: Matrix) -> Iterator[tuple[slice, Matrix, np.ndarray]]:
        """For measuring: each span of the rows of ``X``, with those rows and their scores."""
        size = max(1, min(_ROWS_A_SPAN, _SCORES_A_SPAN // (len(self.classes) or 1)))

        def score_span(start: int) -> tuple[slice, Matrix, np.ndarray]:
            rows = row_span(X, start, start + size)
            return slice(start, start + size), rows, self.scores(rows)

        try:
            yield from in_order(score_span, range(0, X.shape[0], size))
        except ScoreOverflowError:
            # The error counts its row within the span, which would mean nothing to a user.
            raise ScoreOverflowError("in measuring the model") from None

    def _weigh(self, features: Matrix) -> np.ndarray:
        """A table's rows are summed in a fixed order, so that no score depends on other rows."""
        weights = self.fit.model
        if self.table and isinstance(weights, LinearModel):
            return weights.plain_scores(features)
        return weights.scores(features)

    def facing_positive(self, scores: np.ndarray) -> np.ndarray:
        """Scores that rise with the positive one of two classes. Others stay as they are."""
        is_reversed = self.positive_class == 0 and len(self.classes) == 2
        # Subtracting from 0, unlike negating, never gives -0.0.
        return 0 - scores if is_reversed else scores

    def ranking_scores(self, scores: np.ndarray) -> np.ndarray:
        """A number for each row, which rises with the quantity or the positive class."""
        if scores.shape[1] == 1:
            return self.facing_positive(scores)[:, 0]
        assert self.positive is not None
        others = np.delete(scores, self.positive, axis=1)
        # With probabilities this gives the log-odds, and without them the lead.
        combine = np.logaddexp if self.has_probabilities else np.maximum
        return scores[:, self.positive] - combine.reduce(others, axis=1)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Each row's class, as an index. Of tied classes the first wins."""
        if scores.shape[1] > 1:
            return scores.argmax(axis=1)
        if self.threshold is None:
            return self.fit.model.is_positive(scores[:, 0]).astype(np.intp)
        positive = self.positive_class
        is_positive = probabilities(scores)[:, positive] >= self.threshold
        return np.where(is_positive, positive, 1 - positive)

    def is_sure(self, scores: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Whether each row's ``predicted`` class reaches ``min_probability``."""
        if self.min_probability is None:
            return np.ones(len(scores), bool)
        return probabilities(scores)[np.arange(len(scores)), predicted] >= self.min_probability

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """Each row's class as a label, or its quantity."""
        if self.quantity:
            return self.quantity.predictions(scores)
        return self.classes.take(self.decide(scores))

    def predict_indices(self, X: Matrix) -> np.ndarray:
        return self.decide(self.scores(X))

    def predict(self, X: Matrix) -> np.ndarray:
        return self.predictions(self.scores(X))
