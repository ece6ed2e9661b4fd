"""A model of rows, whole: how columns become features, the weights, and what they predict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, stacked
from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import Message, Option
from rosenblatt.common.settings import check_ranges, has_probabilities
from rosenblatt.common.threads import in_order
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import check_two_classes, positive_index
from rosenblatt.features.units import Units
from rosenblatt.models.base import FORMAT_VERSION, require
from rosenblatt.models.linear_model import LinearModel, no_probabilities, probabilities
from rosenblatt.models.training_run import Fit


@dataclass(frozen=True)
class ColumnBins:
    """A column's rows in bins. The last holds a number's gaps, or a category's other levels."""

    column: str
    cuts: (
        np.ndarray
    )  # between a scaled number's bins; or the level, from 1, of each of a category's
    shares: np.ndarray  # of the rows
    centres: np.ndarray  # a number's mean in each bin
    effects: np.ndarray  # (bins, scores): the column's mean contribution, less that of all rows

    def __post_init__(self) -> None:
        fits = len(self.cuts) < len(self.shares) == len(self.centres) == len(self.effects)
        dimensions = [each.ndim for each in (self.cuts, self.shares, self.centres, self.effects)]
        require(fits and dimensions == [1, 1, 1, 2], "a column's bins")


@dataclass(frozen=True)
class RowHashes:
    """The lowest hashes of some rows' features, which are a fair sample of the distinct rows."""

    hashes: np.ndarray  # sorted
    counts: np.ndarray  # the rows that have each
    limit: int  # no hash up to this is left out
    checksum: int  # of all the rows, in any order

    def __post_init__(self) -> None:
        require(self.hashes.shape == self.counts.shape == (len(self.hashes),), "the rows' hashes")

    def lowest(self, count: int) -> "RowHashes":
        if len(self.hashes) <= count:
            return self
        hashes, counts = self.hashes[:count].copy(), self.counts[:count].copy()
        return RowHashes(hashes, counts, int(hashes[-1]), self.checksum)


@dataclass(frozen=True)
class Description:
    bins: list[ColumnBins]
    means: np.ndarray  # of the features of numbers, dates and categories, and then of the curves'
    importances: dict[str, float]  # the mean size of each column's contribution, the largest first
    rows: RowHashes
    ids: list[str]  # the columns that were left out as such

    def check(self, encoder: Encoder, n_means: int) -> None:
        parts = {part.column: part for part in encoder.narrow}
        require(self.means.shape == (n_means,) and len(self.rows.hashes), "the description")
        for bins in self.bins:
            levels = getattr(parts.get(bins.column), "levels", None)
            is_known = levels is None or np.isin(bins.cuts, range(1, len(levels) + 1)).all()
            fits = len(bins.shares) == len(bins.cuts) + 1 + (levels is None)
            require(bins.column in parts and is_known and fits, "the columns and their bins")


@dataclass(frozen=True)
class Choice:
    """What training chose for itself."""

    rows: int  # that it validated on
    losses: dict[str, float]  # the log loss there of each level of units
    tuned: list[str]  # the settings that it chose


@dataclass(frozen=True)
class TableLayout:
    """How a table's raw columns become the model's features."""

    encoder: Encoder
    options: dict[str, Any]  # the arguments of TableClassifier on how to read columns
    units: Units | None = None
    description: Description | None = None
    choice: Choice | None = None

    def __post_init__(self) -> None:
        if self.description:
            hats = self.units.starts[-1] if self.units else 0
            self.description.check(self.encoder, self.encoder.n_narrow + hats)

    @property
    def n_features(self) -> int:
        return self.encoder.n_features + (self.units.n_features if self.units else 0)

    def features(self, X: Matrix) -> Matrix:
        """The encoder's features, followed by those of any units."""
        return self.units.added_to(X) if self.units else X

    def feature_name(self, place: int) -> str:
        if self.units and place >= self.encoder.n_features:
            return self.units.name(place - self.encoder.n_features, self.encoder)
        return self.encoder.feature_name(place)


@dataclass(frozen=True)
class FittedModel:
    algorithm: str
    settings: dict[str, Any]
    classes: np.ndarray  # in the order of the scores
    fit: Fit
    feature_names: list[str] | None = None  # of the frame that an estimator was fitted on
    table: TableLayout | None = None
    format_version: int = FORMAT_VERSION  # of the file that it was read from
    positive: int | None = None  # of two classes, the one that a user has named
    threshold: float | None = None  # the probability from which the positive class is predicted

    def __post_init__(self) -> None:
        model, classes = self.fit.model, len(self.classes)
        scores = 1 if classes == 2 else classes
        require(classes > 1 and model.n_scores == scores, "the classes and the weights")
        if (self.positive, self.threshold) != (None, None):
            require(
                classes == 2 and self.positive in (None, 0, 1), "the positive class and the rest"
            )
        if self.table:
            fits = self.table.n_features == model.n_features
            require(fits, "the columns and the weights")
        elif self.feature_names is not None:
            require(len(self.feature_names) == model.n_features, "the names and the weights")

    @cached_property
    def labels(self) -> list[str]:
        """The classes as text."""
        return list(map(str, self.classes.tolist()))

    def encoder(self, sparse: bool = False) -> Encoder:
        """The table's encoder; for a bare estimator, one that takes numbers as they are."""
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

    @property
    def positive_class(self) -> int:
        return 1 if self.positive is None else self.positive

    def deciding(self, positive: Any = None, threshold: Any = None) -> "FittedModel":
        """With a label as its positive class, and with a threshold. None changes nothing."""
        model = self
        if positive is not None:
            model = replace(model, positive=positive_index(self.classes, positive))
            if self.threshold is not None and model.positive != self.positive_class:
                model = replace(model, threshold=1 - self.threshold)
        if threshold is not None:
            check_ranges({"threshold": threshold})
            check_two_classes(self.classes, "threshold")
            self.require_probabilities(Message(Option("threshold")))
            model = replace(model, threshold=float(threshold))
        return model

    def require_probabilities(self, job: str) -> None:
        if not self.has_probabilities:
            raise no_probabilities(job)

    def scores(self, X: Matrix) -> np.ndarray:
        """From the encoder's features. In one column for two classes, else in one a class."""
        if not (units := self.units):
            return self._scores(X)

        def of_span(span: slice) -> np.ndarray:
            try:
                return self._scores(units.added_to(X[span]))
            except ScoreOverflowError as error:
                row = span.start + (error.row or 0)
                raise ScoreOverflowError(f"in row {row}", row) from None

        return stacked(list(in_order(of_span, units.spans(X.shape[0]))))

    def _scores(self, X: Matrix) -> np.ndarray:
        if self.table and isinstance(self.fit.model, LinearModel):
            return self.fit.model.plain_scores(X)
        return self.fit.model.scores(X)

    def facing_positive(self, scores: np.ndarray) -> np.ndarray:
        """Scores that rise with the positive class."""
        return 0 - scores if self.positive == 0 else scores

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Each row's class, as an index. Of tied classes the first wins."""
        if scores.shape[1] > 1:
            return scores.argmax(axis=1)
        if self.threshold is None:
            return self.fit.model.is_positive(scores[:, 0]).astype(np.intp)
        positive = self.positive_class
        return np.where(
            probabilities(scores)[:, positive] >= self.threshold, positive, 1 - positive
        )

    def decide_labels(self, scores: np.ndarray) -> np.ndarray:
        return self.classes.take(self.decide(scores))

    def predict_indices(self, X: Matrix) -> np.ndarray:
        return self.decide(self.scores(X))
