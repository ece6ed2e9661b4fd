"""A quantity as the target: its labels, its metrics, and the columns that ``predict`` writes.

``y`` holds each row's number, in the label's own unit, or NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Caution, Note, Option, counted, hint, quoted
from rosenblatt.common.options import AnswerOptions
from rosenblatt.errors import InputError
from rosenblatt.features.columns.number import Moments
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import LeftOut, only_for_classes
from rosenblatt.features.quantities import QuantityFormat, settle_quantity
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import FittedModel, RowHashes, TableLayout
from rosenblatt.models.quantity import Quantity
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.splits import Repeats, scrambled

if TYPE_CHECKING:
    from rosenblatt.io.table_files import Chunk
    from rosenblatt.learning.dataset import Dataset
    from rosenblatt.tables.config import ModelConfig

#: Reports say how many rows the intervals of this level hold.
REPORTED_LEVEL = 0.9

#: A split keeps so many ranges of the label in proportion, if each has enough rows.
_MAX_STRATA = 10
_ROWS_A_STRATUM = 20
#: Training squares the labels, and sums those squares over the rows.
_LARGEST_LABEL = 1e100
#: Among further rows, a larger share beyond the limits shows that the quantity itself has moved.
_MAX_ABSURD_SHARE = 0.05
_POINTS_KEPT = 2_000


@dataclass(frozen=True)
class QuantityTarget:
    """The ``Target`` of a regression. Each tenth of the labels is a stratum."""

    form: QuantityFormat
    typical_label: float = 0.0
    deviation: float = 0.0
    stops_at_zero: bool = False
    #: The labels at which one stratum ends and the next begins.
    edges: np.ndarray = field(default_factory=lambda: np.empty(0))

    classes = np.empty(0)
    default_positive = None
    n_outputs = 1

    @classmethod
    def of(cls, sample: Table, label: str, n_rows: int, as_written: bool, note: Note) -> Self:
        """Settle the target on a sample of all ``n_rows``."""
        target = cls(settle_quantity(sample, label, n_rows, as_written, note))
        y = target.encode(sample.only([label]))
        is_labelled = ~np.isnan(y)
        if not is_labelled.any():
            raise InputError(f"{sample.source} has no number in its label column, {quoted(label)}.")
        y = y[is_labelled]
        n_strata = int(np.clip(len(y) // _ROWS_A_STRATUM, 1, _MAX_STRATA))
        edges = np.unique(np.quantile(y, np.arange(1, n_strata) / n_strata, method="lower"))
        moments = Moments.of(y, sample.weights_or_ones()[is_labelled])
        edges = edges[edges < moments.high]
        return cls(target.form, moments.mean, moments.deviation, moments.low >= 0, edges)

    @property
    def n_strata(self) -> int:
        return len(self.edges) + 1

    def encode(self, labels: Table) -> np.ndarray:
        y = self.form.read(labels)
        y[self.form.is_absurd(y)] = np.nan
        return _within_reach(y, labels)

    def left_out(self, labels: Table, y: np.ndarray) -> LeftOut:
        is_missing = np.isnan(self.form.read(labels))
        remedy = hint(" If it is right, pass {numeric}.", numeric=labels.names)
        missing = LeftOut.of(labels, is_missing, "no label")
        is_far = np.isnan(y) & ~is_missing & (labels.weights_or_ones() > 0)
        far = LeftOut.of(labels, is_far, "a label far from all others", remedy)
        return missing + far

    def has_label(self, y: np.ndarray) -> np.ndarray:
        return ~np.isnan(y)

    def with_type_of(self, values: np.ndarray) -> Self:
        return self

    def label_reader(self) -> "_NumberReader":
        return _NumberReader(self.form)

    def encode_more(self, labels: Table, note: Note) -> np.ndarray:
        y = self.form.read(labels)
        is_absurd = self.form.is_absurd(y)
        if is_absurd.sum() <= max(1, _MAX_ABSURD_SHARE * len(y)):
            y[is_absurd] = np.nan
        self.left_out(labels, y).note(note)
        if np.isnan(y).all():
            raise InputError(f"{labels.source} has only labels that are missing or absurd.")
        return _within_reach(y, labels)

    def going_on_with(self, y: np.ndarray, weights: np.ndarray | None) -> Self:
        moments = Moments.of(y, weights)
        stops_at_zero = self.stops_at_zero and moments.low >= 0
        return type(self)(self.form, moments.mean, moments.deviation, stops_at_zero)

    def strata(self, y: np.ndarray) -> np.ndarray:
        return self.edges.searchsorted(y)

    def suited(self, config: "ModelConfig") -> "ModelConfig":
        if config.class_options:
            remedy = hint(" To learn its values as classes, pass {task='classification'}.")
            raise only_for_classes(config.class_options[0], "" if config.start else remedy)
        assert config.settings
        settings = replace(config.settings, activation="identity")  # type: ignore[call-arg]
        return replace(config, settings=settings, needs_validation=config.start is None)

    def sign_of_score(self, config: "ModelConfig") -> int:
        return 1

    def tuned(
        self, config: "ModelConfig", validation: "Dataset", scores: np.ndarray, encoder: Encoder
    ) -> "ModelConfig":
        """Fit the intervals."""
        # This imports Numba, which predicting can do without.
        from rosenblatt.learning.intervals import fit_intervals

        return replace(config, intervals=fit_intervals(validation, scores[:, 0], encoder))

    def fitted_model(self, config: "ModelConfig", fit: Fit, layout: TableLayout) -> FittedModel:
        settings = config.settings
        assert settings
        earlier = config.start.quantity if config.start else None
        intervals = earlier.intervals if earlier else config.intervals
        return FittedModel(
            settings.algorithm,
            vars(settings),
            self.classes,
            fit,
            table=layout,
            quantity=Quantity(self.form, self.stops_at_zero, intervals),
        )

    def training_total(
        self, model: FittedModel, X: Matrix, y: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """The sum of the squared errors."""
        total = 0.0
        for span, _, scores in model.scores_by_span(X):
            squares = (y[span] - model.predictions(scores)) ** 2
            total += squares.sum() if weights is None else weights[span] @ squares
        return float(total)

    def training_score(self, mean: float) -> float:
        return mean**0.5

    def measurement(self, model: FittedModel) -> "QuantityMeasurement":
        return QuantityMeasurement()

    def prediction_columns(
        self, model: FittedModel, options: AnswerOptions
    ) -> Callable[[Matrix, np.ndarray], "Chunk"]:
        """The score differs from the prediction only where that stops at 0."""
        quantity = model.quantity
        assert quantity
        for name in ("probabilities", "best"):
            if name in options.given():
                raise only_for_classes(Option(name, True if name == "probabilities" else None))
        if options.interval is not None:
            quantity.check_level(options.interval, "interval")

        def columns_of(X: Matrix, scores: np.ndarray) -> "Chunk":
            columns: Chunk = {"prediction": quantity.predictions(scores)}
            if options.interval is not None:
                bounds = quantity.bounds(X, scores, options.interval)
                columns["low"] = bounds[:, 0]
                columns["high"] = bounds[:, 1]
            if options.scores:
                columns["score"] = scores[:, 0]
            return columns

        return columns_of


def _within_reach(y: np.ndarray, labels: Table) -> np.ndarray:
    """Return ``y``, unless a label is too large to be squared."""
    is_huge = np.abs(y) > _LARGEST_LABEL
    if is_huge.any():
        place = labels.place(int(is_huge.argmax()), labels.names[0])
        raise InputError(place, f": a label can be at most {_LARGEST_LABEL:g}. Use a larger unit.")
    return y


class _NumberReader:
    """The ``LabelReader`` of a quantity. It keeps absurd labels: a measure must not choose."""

    def __init__(self, form: QuantityFormat) -> None:
        self._form = form
        self._left_out = LeftOut()
        self._n_labelled = 0
        self._n_absurd = 0

    def read(self, labels: Table) -> np.ndarray:
        y = _within_reach(self._form.read(labels), labels)
        self._left_out += LeftOut.of(labels, np.isnan(y), "no label")
        self._n_labelled += int(np.count_nonzero(~np.isnan(y)))
        self._n_absurd += int(np.count_nonzero(self._form.is_absurd(y) * labels.weights_or_ones()))
        return y

    def finish(self, source: str, note: Note) -> None:
        if not self._n_labelled:
            raise InputError(f"{source} has no number in its label column.")
        self._left_out.note(note)
        if self._n_absurd:
            rows = f"In {counted(self._n_absurd, 'row')} of {source}"
            note(Caution(f"{rows}, the label is far from training's, and may swamp these figures."))


class PlottedRows(NamedTuple):
    """Some of the measured rows, drawn at random, for a plot of predicted against true."""

    true: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray

    def __add__(self, other: "PlottedRows") -> "PlottedRows":  # type: ignore[override]
        rows = PlottedRows._make(
            np.append(own, others) for own, others in zip(self, other, strict=True)
        )
        # The draw depends on the row alone, so the same rows are kept however they are chunked.
        draws = scrambled(rows.true.view(np.uint64) + 3 * rows.predicted.view(np.uint64))
        kept = np.argsort(draws, kind="stable")[:_POINTS_KEPT]
        return PlottedRows._make(values[kept] for values in rows)


class QuantityMeasurement:
    """The ``Measurement`` of a regression. Every figure but ``rows`` counts rows by weight."""

    def __init__(self) -> None:
        self.rows = 0
        #: Those of the true labels.
        self.labels = Moments()
        self.points = PlottedRows(np.empty(0), np.empty(0), np.empty(0))
        self.repeats = Repeats()
        self._squared_errors = 0.0
        self._absolute_errors = 0.0
        # The weight of the rows that have an interval, and of those that it holds.
        self._bounded = 0.0
        self._covered = 0.0

    def add_rows(
        self,
        model: FittedModel,
        X: Matrix,
        y: np.ndarray,
        scores: np.ndarray,
        known: RowHashes | None,
        weights: np.ndarray | None = None,
    ) -> None:
        if weights is None:
            weights = np.ones(len(y))
        kept = np.flatnonzero(~np.isnan(y) & (weights > 0))
        if len(kept) < len(y):
            X = X[kept]
            y = y[kept]
            scores = scores[kept]
            weights = weights[kept]
        predicted = model.predictions(scores)
        self.rows += len(y)
        self.labels += Moments.of(y, weights)
        self.points += PlottedRows(y, predicted, weights)
        self._squared_errors += float(weights @ (y - predicted) ** 2)
        self._absolute_errors += float(weights @ np.abs(y - predicted))
        if known:
            self.repeats += Repeats.of(known, X, is_right=None)
        assert model.quantity
        if model.quantity.has_intervals(REPORTED_LEVEL):
            low, high = model.quantity.bounds(X, scores, REPORTED_LEVEL).T
            self._bounded += float(weights.sum())
            self._covered += float(weights @ ((low <= y) & (y <= high)))

    def __add__(self, other: Self) -> Self:
        total = type(self)()
        for name, own in vars(self).items():
            setattr(total, name, own + getattr(other, name))
        return total

    @property
    def rmse(self) -> float:
        """The root of the mean squared error."""
        return (self._squared_errors / self.labels.count) ** 0.5

    @property
    def score(self) -> float:
        return self.rmse

    @property
    def mae(self) -> float:
        """The mean absolute error."""
        return self._absolute_errors / self.labels.count

    @property
    def r2(self) -> float | None:
        """The share of the labels' variance that the model explains. None if they do not vary."""
        deviation = self.labels.deviation
        return 1 - (self.rmse / deviation) ** 2 if deviation else None

    @property
    def coverage(self) -> float | None:
        """The share of the rows that their interval of ``REPORTED_LEVEL`` holds."""
        return self._covered / self._bounded if self._bounded else None

    def rmse_of_guessing(self, guess: float) -> float:
        """The RMSE of always predicting one number."""
        return float(np.hypot(self.labels.deviation, self.labels.mean - guess))
