"""What ``TableClassifier`` and ``TableRegressor`` share: reading raw columns, and explaining."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from rosenblatt.common.arrays import Matrix, dense, stacked
from rosenblatt.common.messages import Note
from rosenblatt.common.option_groups import Options
from rosenblatt.common.options import Columns
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import AveragedSettings, check_ranges
from rosenblatt.common.threads import limited_to
from rosenblatt.errors import InputError
from rosenblatt.estimators import PickledAsRecords
from rosenblatt.estimators.base import check_fitted
from rosenblatt.estimators.table_inputs import (
    check_row_weights,
    column_options,
    data_for_model,
    few_records,
    label_table,
    named_as,
    reading_options,
)
from rosenblatt.features.columns import ColumnOptions
from rosenblatt.features.columns.base import CONSTANT, ID
from rosenblatt.features.encoder import record_features
from rosenblatt.features.weights import weighted
from rosenblatt.io.read import Data
from rosenblatt.io.table import Table
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers import averaged
from rosenblatt.models.fitted_model import FittedModel, TableLayout
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.explain import Explainer, column_reasons
from rosenblatt.tables.fit import updated_description
from rosenblatt.tables.predict import EncodedChunk, encode_chunks, read_for
from rosenblatt.tables.profile import DataProfile, LabelledTable
from rosenblatt.tables.report.summary import ModelSummary
from rosenblatt.tables.sources.memory import MemoryRows
from rosenblatt.tables.steering import Direction, asked_directions, with_rare_levels_tied

Result = TypeVar("Result")
#: A column's part in a row's score: its ``column``, its ``value`` and its ``contribution``.
Reason = dict[str, Any]
#: For some columns or for each, 1 if the score must never fall with it, -1 if never rise, or 0.
Monotonic = Mapping[str | int, int] | Sequence[int] | None

_MAX_CELLS_OF_A_FRAME = 500_000_000


class TableEstimator(PickledAsRecords, TransformerMixin, BaseEstimator):
    """The base class of the estimators that take a table's raw columns."""

    # Each subclass has these arguments.
    scale: bool | Columns
    text: Columns
    categorical: Columns
    numeric: Columns
    monotonic_cst: Monotonic
    max_rules: int | None
    n_jobs: int | None

    _layout: TableLayout

    def _to_model(self) -> FittedModel:
        """All that a model file holds."""
        raise NotImplementedError

    def _feature_sizes(self) -> np.ndarray:
        """How much the model makes of each of its features."""
        raise NotImplementedError

    @property
    def units_(self) -> str:
        return self._layout.units.level if self._layout.units else "linear"

    @property
    def feature_importances_(self) -> np.ndarray:
        check_fitted(self)
        encoder = self._layout.encoder
        description = self._layout.description
        if description and description.importances and not encoder.takes_block:
            return np.array([description.importances.get(name, 0.0) for name in self._columns()])
        # No contributions were measured, so the sizes of the features' weights stand in.
        sizes = self._feature_sizes()
        if not self._columns():
            return sizes[: encoder.n_features]
        by_column = dict.fromkeys(self._columns(), 0.0)
        for part, start in zip(encoder.parts, encoder.starts, strict=False):
            for name in part.columns:
                by_column[name] = float(sizes[start : start + part.n_features].sum())
        return np.array(list(by_column.values()))

    def transform(self, X: Data, **options: object) -> Matrix:
        """The features that the estimator sees: an array, or a CSR matrix where most are 0."""
        chunks = self._map_chunks(lambda chunk: self._layout.features(chunk.X), X, options)
        features = stacked(chunks)
        # A frame must be dense. One that is too large is left for scikit-learn to refuse.
        fits_a_frame = math.prod(features.shape) <= _MAX_CELLS_OF_A_FRAME
        return dense(features) if self._gives_frames() and fits_a_frame else features

    def explain(self, X: Data, top: int = 3, **options: object) -> list[list[Reason]]:
        """For each row, its ``top`` reasons: records of ``column``, ``value`` and ``contribution``.

        A contribution is a column's share of the score, positive where it speaks for the class
        ``positive`` or, without one, for the class that is predicted. For a quantity it is in the
        label's own unit.
        """
        check_ranges({"top": top})
        model = self._to_model()
        explainer = Explainer(model, self._layout.encoder)

        def reasons(chunk: EncodedChunk) -> list[list[Reason]]:
            terms = explainer.terms(chunk.X, model.scores(chunk.X))
            return list(column_reasons(terms, chunk.encoder, chunk.matched, top))

        return list(chain.from_iterable(self._map_chunks(reasons, X, options)))

    def summary(self, top: int = 10) -> ModelSummary:
        """What ``rosenblatt inspect`` prints. Its ``to_dict()`` gives the JSON."""
        return ModelSummary(self._to_model(), top)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The name of each feature, in the order of ``estimator_.coef_``.

        ``input_features`` names the columns. If they had names in ``fit``, it must give those.
        """
        check_fitted(self)
        layout = self._layout
        if input_features is not None:
            given = [str(name) for name in np.asarray(input_features, object)]
            has_names = hasattr(self, "feature_names_in_")
            if has_names and given != self._columns():
                raise InputError("input_features is not equal to feature_names_in_.")
            if len(given) != self.n_features_in_:
                raise InputError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}."
                )
            if not has_names:
                encoder = named_as(layout.encoder, self._columns(), given)
                layout = TableLayout(encoder, layout.options, layout.units)
        names = [layout.feature_name(place) for place in range(layout.n_features)]
        return np.array(names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _columns(self) -> list[str]:
        """The names of the columns of ``X``. Sparse rows have none."""
        schema = self._layout.encoder.schema
        return [name for name in schema.header if name != schema.label]

    def _gives_frames(self) -> bool:
        """Whether ``set_output``, or scikit-learn's own setting, asks ``transform`` for a frame."""
        own = getattr(self, "_sklearn_output_config", {})
        return own.get("transform", get_config()["transform_output"]) != "default"

    # Fitting

    def _column_options(self) -> ColumnOptions:
        return column_options(self.scale, self.text, self.categorical, self.numeric)

    def _directions(self) -> tuple[Direction, ...]:
        return asked_directions({"monotonic_cst": self.monotonic_cst})

    def _source(self, rows: LabelledTable, levels_off: bool, note: Note) -> MemoryRows:
        """The training rows, as a row source with no holdout."""
        profile = DataProfile.of(rows, self._column_options(), 0, note, levels_off)
        _note_unused_columns(profile, note)
        return MemoryRows.of(profile, rows, note)

    def _publish_layout(self, layout: TableLayout) -> None:
        """Set the attributes that describe the columns, and drop all of an earlier fit."""
        for name in list(vars(self)):
            if name.endswith("_") and not name.startswith("_"):
                del self.__dict__[name]
        self._layout = layout
        names = self._columns()
        self.n_features_in_ = len(names) or layout.encoder.n_features
        if layout.encoder.schema.named and names:
            self.feature_names_in_ = np.array(names, object)

    def _take_in(
        self,
        chunks: list[EncodedChunk],
        labels: np.ndarray,
        is_labelled: np.ndarray,
        weights: np.ndarray | None,
        classes: np.ndarray,
    ) -> Dataset:
        """The rows that ``partial_fit`` learns from. The columns' ranges widen to hold them."""
        kept = np.flatnonzero(is_labelled if weights is None else is_labelled & (weights > 0))
        table = Table.join([chunk.matched for chunk in chunks]).take(kept)
        # A model that is level past its training range must be able to learn beyond it.
        encoder = self._layout.encoder.widened(table)
        self._layout = replace(self._layout, encoder=encoder)
        kept_weights = None if weights is None else weights[kept]
        return Dataset(encoder.transform(table), labels[kept], classes, kept_weights)

    def _one_more_epoch(self, model: FittedModel, rows: Dataset) -> Fit:
        """Go on from an averaged model, and keep to its directions."""
        settings = replace(AveragedSettings(**model.settings), max_iter=1)
        fit = averaged.solve(rows.with_units(self._layout), settings, Progress(), model.fit)
        return with_rare_levels_tied(fit, self._layout)

    def _describe_again(self, rows: Dataset) -> None:
        """Bring the description up to date, after ``partial_fit`` has learnt from ``rows``."""
        if self._layout.description:
            description = updated_description(self._to_model(), self._layout.description, rows)
            self._layout = replace(self._layout, description=description)

    # Predicting

    def _apply(self, work: Callable[[Matrix], np.ndarray], X: Data, options: Options) -> np.ndarray:
        """Encode the rows of ``X``, and give their features to ``work``."""
        records = None if options else few_records(X, self._layout.encoder)
        if records:
            # A few plain rows are encoded without the cost of making a table.
            features = record_features(self._layout.encoder, records)
            if features is not None:
                return work(features)
        return stacked(self._map_chunks(lambda chunk: work(chunk.X), X, options, stacklevel=4))

    def _encode_labelled(
        self, X: Data, y: ArrayLike, options: Options
    ) -> tuple[list[EncodedChunk], Table]:
        """The encoded rows, and their labels. ``y`` holds the labels, or names their column."""
        label = y if isinstance(y, str) else None
        chunks = self._map_chunks(lambda chunk: chunk, X, options, label)
        if label is None:
            labels = label_table(y)
        else:
            labels = Table.join([chunk.required_labels() for chunk in chunks])
        n_rows = sum(len(chunk.table) for chunk in chunks)
        if len(labels) != n_rows:
            raise InputError(f"X has {n_rows} rows and y has {len(labels)} labels.")
        return chunks, labels

    def _row_weights(
        self, chunks: list[EncodedChunk], sample_weight: ArrayLike | None
    ) -> np.ndarray | None:
        """The weights of encoded rows. ``sample_weight`` holds them, or names their column."""
        if not isinstance(sample_weight, str):
            return check_row_weights(sample_weight, sum(len(chunk.table) for chunk in chunks))
        tables = [weighted(chunk.table, chunk.table.find(sample_weight)) for chunk in chunks]
        weights = np.concatenate([table.weights_or_ones() for table in tables])
        return check_row_weights(weights, len(weights))

    def _map_chunks(
        self,
        work: Callable[[EncodedChunk], Result],
        X: Data,
        options: Options,
        label: str | None = None,
        stacklevel: int = 3,
    ) -> list[Result]:
        """Read and encode ``X``, and give each chunk to ``work``."""
        check_fitted(self)
        encoder = self._layout.encoder
        data = data_for_model(X, encoder, self.n_features_in_, type(self).__name__)
        reading = replace(reading_options(options), label=label)
        reporter = Reporter()
        tables = read_for(encoder, data, reading, reporter)
        chunks = encode_chunks(encoder, self._layout.description, tables, reading, reporter.note)
        with limited_to(options.get("jobs", self.n_jobs)):
            results = [work(chunk) for chunk in chunks]
        reporter.warn(stacklevel)
        return results


def _note_unused_columns(profile: DataProfile, note: Note) -> None:
    for name in profile.types.of_kind(ID, CONSTANT):
        why = "an id" if profile.types.kinds[name] == ID else "constant"
        note(f"{name!r} is left out as {why}.")
