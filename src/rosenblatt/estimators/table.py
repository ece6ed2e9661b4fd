"""A perceptron for a table of raw columns."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.validation import check_array, has_fit_parameter

from rosenblatt.arrays import check_unmasked, csr, dense, stacked
from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators.averaged import AveragedPerceptron
from rosenblatt.estimators.base import (
    BasePerceptron,
    check_fitted,
    estimator_of,
    unchanged_on_failure,
)
from rosenblatt.estimators.inputs import check_weights, label_vector
from rosenblatt.evaluation.explain import coefficients, column_reasons, contributions
from rosenblatt.io.frames import is_frame, table_of
from rosenblatt.io.parts import Data, is_path
from rosenblatt.io.read import read_table
from rosenblatt.io.table import Table
from rosenblatt.messages import Note
from rosenblatt.models.fitted import FittedModel, TableLayout
from rosenblatt.options import ReadOptions, read_options
from rosenblatt.pipeline.labelled import LabelledTable, choose_columns, read_labelled
from rosenblatt.pipeline.memory import fit_encoder
from rosenblatt.pipeline.predict import EncodedChunk, encode_chunks, read_for
from rosenblatt.pipeline.profile import DataProfile
from rosenblatt.preprocessing.classes import classes_of, label_indices
from rosenblatt.preprocessing.column_types import ColumnOptions
from rosenblatt.preprocessing.labels import NO_LABEL, LabelMatcher, has_label
from rosenblatt.progress import Reporter
from rosenblatt.render.summary import ModelSummary
from rosenblatt.settings import check_ranges


def _of_estimator(name: str) -> Any:
    """An attribute that is read from, and assigned to, the fitted estimator."""
    return property(
        lambda table: getattr(table.estimator_, name),
        lambda table, value: setattr(table.estimator_, name, value),
    )


@dataclass(repr=False, eq=False)
class TableClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """What ``rosenblatt train`` does, for a pandas or Polars frame, an array or a file's path.

    Numbers are scaled, categories are one-hot, dates are split up, free text becomes tf-idf, and
    missing cells are filled and flagged. Prediction matches columns by name. See docs/data.md.

    The methods' ``options`` say how data is read, such as ``sep=";"`` or ``drop=["id"]``.

    Parameters
    ----------
    estimator : a rosenblatt estimator, or None for ``AveragedPerceptron()``
    scale : bool or list of columns
        Which numbers to bring to mean 0 and deviation 1.
    text, categorical : list of columns, or None
        Columns to read as free text, and as categories, whatever they look like. A column is a
        name, or a position from 0.

    Attributes
    ----------
    estimator_
        The fitted estimator.
    classes_, coef_, intercept_, n_iter_, n_updates_, stop_reason_, converged_, history_
        That estimator's. ``get_feature_names_out()`` names the entries of ``coef_``.
    n_features_in_, feature_names_in_
        The number and the names of the columns, less the label's.
    notes_ : list of str
        What ``fit`` guessed or left out. A note that signals danger is also a ``DataWarning``.

    Examples
    --------
    >>> rows = [[1.5, "red"], [None, "red"], [7.0, "blue"], [8.5, "blue"]]
    >>> model = TableClassifier().fit(rows, ["small", "small", "large", "large"])
    >>> model.get_feature_names_out().tolist()
    ['x1', 'x1 is missing', 'x2 = blue', 'x2 = red']
    >>> model.predict([[9, "Blue"]]).tolist()
    ['large']
    """

    classes_, coef_, intercept_ = map(_of_estimator, ("classes_", "coef_", "intercept_"))
    n_iter_, n_updates_, history_ = map(_of_estimator, ("n_iter_", "n_updates_", "history_"))
    stop_reason_, converged_ = map(_of_estimator, ("stop_reason_", "converged_"))

    estimator: Any = None
    _: KW_ONLY
    scale: Any = True
    text: Any = None
    categorical: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **options: Any) -> Self:
        """Learn the columns' kinds and statistics, then train.

        ``y`` holds the labels, or is the name of their column in ``X``. Rows without a label are
        left out. ``sample_weight`` scales each row's step, and leaves the statistics as they are.
        """
        estimator = AveragedPerceptron() if self.estimator is None else clone(self.estimator)
        if sample_weight is not None and not has_fit_parameter(estimator, "sample_weight"):
            raise SettingError("sample_weight", f"does not apply to {type(estimator).__name__}.")
        with unchanged_on_failure(self):
            reading, reporter = _reading(options), Reporter()
            if isinstance(y, str):
                data = X if is_frame(X) else _data(X)
                rows = read_labelled(data, replace(reading, label=y), reporter)
            else:
                rows = _labelled_table(_data(X), y, reading, reporter)
            counts = np.bincount(rows.labels)
            profile = DataProfile.of(rows, counts, self._column_options(), 0, reporter.note)
            _note_unused(profile, reporter.note)
            encoder, weights = fit_encoder(rows, profile), {}
            if sample_weight is not None:
                weights["sample_weight"] = check_weights(sample_weight, rows.n_read)[rows.rows]
            estimator.fit(encoder.transform(rows.table), rows.classes[rows.labels], **weights)
            self._publish(estimator, profile.layout(encoder)).notes_ = reporter.notes
            reporter.warn(stacklevel=2)
        return self

    def decision_function(self, X: Any, **options: Any) -> np.ndarray:
        """Scores: of shape (rows,) for two classes, else (rows, classes)."""
        return stacked(self._map(partial(self._ask, "decision_function"), X, options))

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """Each row's label."""
        return stacked(self._map(partial(self._ask, "predict"), X, options))

    def transform(self, X: Any, **options: Any) -> Any:
        """The features that the estimator sees: an array, or a CSR matrix where most are 0."""
        return stacked(self._map(lambda chunk: chunk.X, X, options))

    def explain(self, X: Any, top: int = 3, **options: Any) -> list[list[dict[str, Any]]]:
        """For each row, its ``top`` reasons: records of ``column``, ``value`` and ``contribution``.

        A contribution is a column's share of the score, positive where it speaks for the class
        that is predicted.
        """
        check_ranges({"top": top})
        coef = coefficients(model := self._to_model())

        def reasons(chunk: EncodedChunk) -> Any:
            terms = contributions(coef, chunk.X, model.predict_indices(chunk.X))
            return list(column_reasons(terms, chunk.encoder, chunk.matched, top))

        return list(chain.from_iterable(self._map(reasons, X, options)))

    def summary(self, top: int = 10) -> ModelSummary:
        """What ``rosenblatt inspect`` prints. Its ``to_dict()`` gives the JSON."""
        return ModelSummary(self._to_model(), top)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. A label that is none of the classes is matched by spelling: 1 is "1"."""
        check_fitted(self)
        options, reporter = {"label": y} if isinstance(y, str) else {}, Reporter()
        chunks = self._map(lambda chunk: chunk, X, {}, **options)
        guesses = stacked([self._ask("predict", chunk) for chunk in chunks])
        cells = (cell for chunk in chunks for cell in chunk.required_labels().cells())
        given = list(cells) if options else label_vector(y).tolist()
        if len(given) != len(guesses):
            raise InputError(f"X has {len(guesses)} rows and y has {len(given)} labels.")
        matcher = LabelMatcher(np.asarray(self.classes_))
        labels = matcher.match(given, np.arange(len(given)))
        matcher.finish("y", reporter.note)
        reporter.warn(stacklevel=2)
        is_right = (labels >= 0) & (np.take(self.classes_, labels, mode="clip") == guesses)
        weights = (labels != NO_LABEL) * (1 if sample_weight is None else np.asarray(sample_weight))
        return float(np.average(is_right, weights=weights))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each feature, in the order of ``coef_``."""
        check_fitted(self)
        encoder = self._layout.encoder
        return np.array(list(map(encoder.feature_name, range(encoder.n_features))), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _column_options(self) -> ColumnOptions:
        is_boolean = isinstance(self.scale, bool | np.bool_)
        return ColumnOptions(
            bool(self.scale) if is_boolean else _columns("scale", self.scale),
            None if self.text is None else _columns("text", self.text),
            None if self.categorical is None else _columns("categorical", self.categorical),
        )

    def _ask(self, method: str, chunk: EncodedChunk) -> np.ndarray:
        """Our own estimators answer as the table's model, which is what the command line asks."""
        estimator = self.estimator_
        if getattr(type(estimator), method) is not getattr(BasePerceptron, method):
            return getattr(estimator, method)(chunk.X)
        model = replace(estimator._model(), table=self._layout)
        scores = model.scores(chunk.X)
        return model.decide_labels(scores) if method == "predict" else estimator._published(scores)

    def _map(self, work: Callable[[EncodedChunk], Any], X: Any, options: Any, **own: Any) -> Any:
        """``work`` of each chunk of the data."""
        check_fitted(self)
        encoder, reporter = self._layout.encoder, Reporter()
        if not is_path(X) and encoder.takes_block and not encoder.schema.used:
            check_unmasked(X)
            data = table_of(csr(check_array(X, "csr")), "X")
        elif isinstance(data := _data(dense(X)), Table):
            by_position = not (data.named or encoder.schema.label)
            if by_position and len(data.columns) != self.n_features_in_:
                raise InputError(
                    f"X has {len(data.columns)} features, but TableClassifier is expecting "
                    f"{self.n_features_in_} features as input."
                )
        reading = replace(_reading(options), **own)
        chunks = read_for(encoder, data, reading, reporter)
        results = list(map(work, encode_chunks(encoder, chunks, reading, reporter.note)))
        reporter.warn(stacklevel=3)
        return results

    def _publish(self, estimator: Any, layout: TableLayout) -> Self:
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            del self.__dict__[name]
        self.estimator_, self._layout, schema = estimator, layout, layout.encoder.schema
        names = [name for name in schema.header if name != schema.label]
        self.n_features_in_ = len(names) or layout.encoder.n_features
        if schema.named and names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def _to_model(self) -> FittedModel:
        check_fitted(self)
        if not isinstance(self.estimator_, BasePerceptron):
            kind = type(self.estimator_).__name__
            raise InputError(f"This needs a rosenblatt estimator inside, not a {kind}.")
        return replace(self.estimator_._to_model(), table=self._layout)

    @classmethod
    def _from_model(cls, model: FittedModel) -> Self:
        assert model.table
        estimator = estimator_of(model)
        return cls(clone(estimator), **model.table.options)._publish(estimator, model.table)


def _data(X: Any) -> Data:
    if is_path(X):
        return X
    if not is_frame(X):
        if isinstance(X, list | tuple):
            X = np.array(X, object)  # or NumPy would make text of the numbers in a mixed row
        elif np.ma.is_masked(X):
            X = np.where(X.mask, np.array(None), X.data.astype(object))
        X = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
    return table_of(X, "X")


def _labelled_table(data: Data, y: Any, reading: ReadOptions, reporter: Reporter) -> LabelledTable:
    """Rows whose labels are given apart from them."""
    y, table = label_vector(y), read_table(data, reading, reporter)
    if len(y) != len(table):
        raise InputError(
            f"X has {len(table)} rows and y has {len(y)} labels: inconsistent numbers of samples."
        )
    is_known, labels = has_label(y, reporter.note), np.full(len(y), NO_LABEL)
    classes = classes_of(y[is_known])
    labels[is_known] = label_indices(y[is_known], classes)
    return LabelledTable.of(table, choose_columns(table, reading, None), classes, labels)


def _reading(options: dict[str, Any]) -> ReadOptions:
    for name in options.keys() & {"label", "classes"}:
        raise SettingError(name, "is an option of rosenblatt.train and evaluate, not of this.")
    return read_options(options)


def _note_unused(profile: DataProfile, note: Note) -> None:
    for name in profile.types.of_kind("id", "constant"):
        why = "an id" if profile.types.kinds[name] == "id" else "constant"
        note(f"{name!r} is left out as {why}.")


def _columns(setting: str, value: Any) -> list[str | int]:
    columns = [value] if isinstance(value, str) or not np.iterable(value) else list(value)
    if not all(isinstance(c, str | int | np.integer) and not isinstance(c, bool) for c in columns):
        raise SettingError(setting, f"must be a list of column names or positions, not {value!r}.")
    return [column if isinstance(column, str) else int(column) for column in columns]
