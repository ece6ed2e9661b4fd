"""A perceptron for a table of raw columns."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from inspect import getattr_static
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array

from rosenblatt.common.arrays import check_unmasked, csr, dense, stacked
from rosenblatt.common.messages import Note, no_note
from rosenblatt.common.progress import Reporter
from rosenblatt.common.settings import check_ranges
from rosenblatt.common.threads import limited_to
from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators import PickledAsRecords
from rosenblatt.estimators.averaged import AveragedPerceptron
from rosenblatt.estimators.base import (
    BasePerceptron,
    check_fitted,
    estimator_of,
    reordered,
    unchanged_on_failure,
)
from rosenblatt.estimators.inputs import check_weights, label_vector
from rosenblatt.estimators.table_fitting import feed, fit_table
from rosenblatt.estimators.table_inputs import (
    data_of,
    reading_of,
)
from rosenblatt.features.encoder import record_features
from rosenblatt.features.labels import NO_LABEL, LabelMatcher
from rosenblatt.io.frames import is_records, table_of
from rosenblatt.io.read import is_path
from rosenblatt.io.table import Table
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.fitted_model import FittedModel, TableLayout
from rosenblatt.models.linear_model import log_probabilities
from rosenblatt.tables.continuing import known_labels
from rosenblatt.tables.explain import Explainer, column_reasons
from rosenblatt.tables.fit import described
from rosenblatt.tables.predict import EncodedChunk, encode_chunks, read_for
from rosenblatt.tables.repeats import lowest_of, merged, row_hashes
from rosenblatt.tables.report.summary import ModelSummary
from rosenblatt.tables.sources.rows import MemoryRows


def _estimator_has(method: str) -> Callable[["TableClassifier"], bool]:
    def has(table: "TableClassifier") -> bool:
        estimator = getattr(table, "estimator_", table.estimator)
        return estimator is None or hasattr(estimator, method)

    return has


def _of_estimator(name: str) -> Any:
    """An attribute that is read from, and assigned to, the fitted estimator."""
    return property(
        lambda table: getattr(table.estimator_, name),
        lambda table, value: setattr(table.estimator_, name, value),
    )


@dataclass(repr=False, eq=False)
class TableClassifier(PickledAsRecords, ClassifierMixin, TransformerMixin, BaseEstimator):
    """What ``rosenblatt train`` does, for a frame, an array, a list of dicts or a file's path.

    Numbers are scaled, categories are one-hot, dates are split up, free text becomes tf-idf, and
    missing cells are filled and flagged. Prediction matches columns by name. See docs/data.md.

    The methods' ``options`` say how data is read, such as ``sep=";"`` or ``drop=["id"]``.
    ``jobs=1`` keeps to one thread.

    Parameters
    ----------
    estimator : a rosenblatt estimator, or None
        None is ``AveragedPerceptron(activation="logistic")``, tuned on validation rows.
    scale : bool or list of columns
        Which numbers to bring to mean 0 and deviation 1.
    text, categorical : list of columns, or None
        Columns to read as free text, and as categories, whatever they look like. A column is a
        name, or a position from 0.
    units : "auto", "linear", "curves", "rules" or None
        The association units. None is "auto" for the default estimator, and else "linear".
    positive : a label, or None
        Of two classes, the one that ``threshold`` and ``explain`` speak of. None is the later.
        ``decision_function`` and ``predict_proba`` keep the order of ``classes_``.
    threshold : float, str or None
        The probability from which the positive class is predicted; or "f1", "recall=0.8" or
        "precision=0.5", to have it found on validation rows.

    Attributes
    ----------
    estimator_
        The fitted estimator.
    classes_, coef_, intercept_, n_iter_, n_updates_, stop_reason_, converged_, history_
        That estimator's. ``get_feature_names_out()`` names the entries of ``coef_``.
    n_features_in_, feature_names_in_
        The number and the names of the columns, less the label's.
    units_ : str
        "linear", "curves" or "rules".
    threshold_ : float or None
        The threshold in use.
    base_value_ : array of the shape of ``intercept_``
        What ``explain``'s contributions are added to, to give the score of ``positive``.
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

    if TYPE_CHECKING:  # at run time these would be arguments
        estimator_: Any = field(init=False)
        _layout: TableLayout = field(init=False)

    estimator: Any = None
    _: KW_ONLY
    scale: Any = True
    text: Any = None
    categorical: Any = None
    units: str | None = None
    positive: Any = None
    threshold: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **options: Any) -> Self:
        """Learn the columns' kinds and statistics, then train.

        ``y`` holds the labels, or is the name of their column in ``X``. Rows without a label are
        left out. ``sample_weight`` scales each row's step, and leaves the statistics as they are.
        """
        return self._fit("fit", X, y, sample_weight, options)

    @available_if(_estimator_has("partial_fit"))
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, **options: Any
    ) -> Self:
        """Go on from the model for one epoch over these rows, with its columns and its units.

        A first call settles those, as ``fit`` does. Give it ``classes`` if it lacks some labels.
        """
        if not hasattr(self, "estimator_"):
            return self._fit("partial_fit", X, y, sample_weight, options, classes)
        chunks, cells = self._with_labels(X, y, options)
        reporter, known = Reporter(), np.asarray(self.classes_)
        if classes is not None:
            known_labels(known, list(classes), np.arange(len(classes)), "classes", no_note)
        labels = known_labels(known, cells, np.arange(len(cells)), "y", reporter.note)
        X, weights = (
            stacked([chunk.X for chunk in chunks]),
            check_weights(sample_weight, len(labels)),
        )
        rows = Dataset(X, labels, known, weights).take(np.flatnonzero(labels != NO_LABEL))
        with unchanged_on_failure(self):
            feed(self.estimator_, "partial_fit", self._layout, rows)
            if self._layout.description:
                self._describe(
                    MemoryRows(self._layout.encoder, rows), self._layout.description.ids, no_note
                )
            reporter.warn(stacklevel=2)
        return self

    @property
    def units_(self) -> str:
        return self._layout.units.level if self._layout.units else "linear"

    @property
    def threshold_(self) -> float | None:
        """A number as ``threshold`` counts at once, with no new fit."""
        check_fitted(self)
        if not isinstance(self.threshold, str):
            return self.threshold
        asked, found = getattr(self, "_found", (None, None))
        if asked != (self.threshold, self.positive):
            raise SettingError("threshold", "is a goal, and it or positive has changed. Fit again.")
        return found

    @property
    def base_value_(self) -> np.ndarray:
        if not (isinstance(self.estimator_, BasePerceptron) and hasattr(self, "coef_")):
            raise AttributeError("Only a linear rosenblatt estimator has a base value.")
        model = self._to_model()
        base = Explainer(model, self._layout.encoder).base
        return (
            reordered(base, self.estimator_._order)
            if model.positive is None
            else model.facing_positive(base)
        )

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any, **options: Any) -> np.ndarray:
        """Of shape (rows, classes), in the order of ``classes_``."""
        return self._answers("predict_proba", X, options)

    @available_if(_estimator_has("predict_log_proba"))
    def predict_log_proba(self, X: Any, **options: Any) -> np.ndarray:
        """The logarithms of ``predict_proba``."""
        return self._answers("predict_log_proba", X, options)

    def decision_function(self, X: Any, **options: Any) -> np.ndarray:
        """Scores: of shape (rows,) for two classes, else (rows, classes)."""
        return self._answers("decision_function", X, options)

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """Each row's label."""
        return self._answers("predict", X, options)

    def transform(self, X: Any, **options: Any) -> Any:
        """The features that the estimator sees: an array, or a CSR matrix where most are 0."""
        return stacked(self._map(lambda chunk: self._layout.features(chunk.X), X, options))

    def explain(self, X: Any, top: int = 3, **options: Any) -> list[list[dict[str, Any]]]:
        """For each row, its ``top`` reasons: records of ``column``, ``value`` and ``contribution``.

        A contribution is a column's share of the score, positive where it speaks for the class
        ``positive`` or, without one, for the class that is predicted.
        """
        check_ranges({"top": top})
        explainer = Explainer(model := self._to_model(), self._layout.encoder)

        def reasons(chunk: EncodedChunk) -> Any:
            terms = explainer.terms(chunk.X, model.predict_indices(chunk.X))
            return list(column_reasons(terms, chunk.encoder, chunk.matched, top))

        return list(chain.from_iterable(self._map(reasons, X, options)))

    def summary(self, top: int = 10) -> ModelSummary:
        """What ``rosenblatt inspect`` prints. Its ``to_dict()`` gives the JSON."""
        return ModelSummary(self._to_model(), top)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. A label that is none of the classes is matched by spelling: 1 is "1"."""
        (chunks, given), reporter = self._with_labels(X, y, {}), Reporter()
        guesses = stacked([self._ask("predict", chunk.X) for chunk in chunks])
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
        return np.array(
            list(map(self._layout.feature_name, range(self._layout.n_features))), object
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(
        self, method: str, X: Any, y: Any, sample_weight: Any, options: Any, classes: Any = None
    ) -> Self:
        reporter = Reporter()
        with limited_to(options.get("jobs")), unchanged_on_failure(self):
            fitted = fit_table(self, method, X, y, classes, sample_weight, options, reporter)
            self._publish(fitted.estimator, fitted.layout).notes_ = reporter.notes
            self._found = (self.threshold, self.positive), fitted.threshold
            self._describe(fitted.rows, fitted.ids, reporter.note)
            reporter.warn(stacklevel=3)
        return self

    def _with_labels(self, X: Any, y: Any, options: Any) -> tuple[list[EncodedChunk], list[Any]]:
        own: dict[str, Any] = {"label": y} if isinstance(y, str) else {}
        chunks = self._map(lambda chunk: chunk, X, options, **own)
        cells = (cell for chunk in chunks for cell in chunk.required_labels().cells())
        labels = list(cells) if own else label_vector(y).tolist()
        if len(labels) != (rows := sum(len(chunk.table) for chunk in chunks)):
            raise InputError(f"X has {rows} rows and y has {len(labels)} labels.")
        return chunks, labels

    def _answers(self, method: str, X: Any, options: Any) -> np.ndarray:
        check_fitted(self)
        is_plain = is_records(X) and not options
        if is_plain and (features := record_features(self._layout.encoder, X)) is not None:
            return self._ask(method, features)
        return stacked(self._map(lambda chunk: self._ask(method, chunk.X), X, options, 4))

    def _ask(self, method: str, X: Any) -> np.ndarray:
        """Our own estimators answer as the table's model, which is what the command line asks."""
        estimator = self.estimator_
        if getattr_static(type(estimator), method, None) is not getattr_static(
            AveragedPerceptron, method
        ):
            return getattr(estimator, method)(self._layout.features(X))
        scores = (model := self._with_table(estimator._model())).scores(X)
        if method == "predict":
            return model.decide_labels(scores)
        scores = estimator._published(scores)
        if method == "decision_function":
            return scores
        logs = log_probabilities(scores.reshape(len(scores), -1))
        return logs if method == "predict_log_proba" else np.exp(logs)

    def _map(
        self,
        work: Callable[[EncodedChunk], Any],
        X: Any,
        options: Any,
        stacklevel: int = 3,
        **own: Any,
    ) -> Any:
        """``work`` of each chunk of the data."""
        check_fitted(self)
        encoder, reporter = self._layout.encoder, Reporter()
        if not is_path(X) and encoder.takes_block and not encoder.schema.used:
            check_unmasked(X)
            data = table_of(csr(check_array(X, "csr")), "X")
        elif isinstance(data := data_of(dense(X)), Table):
            by_position = not (data.named or encoder.schema.label)
            if by_position and len(data.columns) != self.n_features_in_:
                raise InputError(
                    f"X has {len(data.columns)} features, but TableClassifier is expecting "
                    f"{self.n_features_in_} features as input."
                )
        reading = replace(reading_of(options), **own)
        tables = read_for(encoder, data, reading, reporter)
        chunks = encode_chunks(encoder, self._layout.description, tables, reading, reporter.note)
        with limited_to(options.get("jobs")):
            results = list(map(work, chunks))
        reporter.warn(stacklevel)
        return results

    def _describe(self, rows: MemoryRows, ids: list[str], note: Note) -> None:
        if isinstance(self.estimator_, BasePerceptron):
            model, earlier = self._to_model(), self._layout.description
            hashes = lowest_of(row_hashes(rows.dataset.X))
            hashes = merged(earlier.rows, hashes) if earlier else hashes
            self._layout = described(model, rows, hashes, ids, note, earlier).table or self._layout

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
        return self._with_table(self.estimator_._to_model())

    def _with_table(self, model: FittedModel) -> FittedModel:
        threshold, positive = self.threshold_, self.positive
        if positive is None and threshold is not None and self.estimator_._order is not None:
            positive = self.classes_[1]  # and not the model's own later class
        return replace(model, table=self._layout).deciding(positive, threshold)

    @classmethod
    def _from_model(cls, model: FittedModel) -> Self:
        assert model.table
        estimator = estimator_of(model)
        is_named = model.positive is not None or (
            model.threshold is not None and estimator._order is not None
        )
        positive = model.classes.tolist()[model.positive_class] if is_named else None
        units = model.units.level if model.units else None
        own: dict[str, Any] = {"units": units, "positive": positive, "threshold": model.threshold}
        return cls(clone(estimator), **model.table.options, **own)._publish(estimator, model.table)
