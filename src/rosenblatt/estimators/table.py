"""A perceptron for a table of raw columns."""

import math
from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from inspect import getattr_static
from itertools import chain
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from rosenblatt.common.arrays import Matrix, dense, stacked
from rosenblatt.common.messages import Caution, Note
from rosenblatt.common.option_groups import Options
from rosenblatt.common.options import Columns
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import AveragedSettings, Settings, check_ranges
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
    within_table,
)
from rosenblatt.estimators.inputs import label_vector
from rosenblatt.estimators.table_inputs import (
    check_row_weights,
    column_options,
    data_for_model,
    few_records,
    labelled_table,
    named_as,
    reading_options,
    with_classes,
    with_default_positive,
)
from rosenblatt.features.columns.base import CONSTANT, ID
from rosenblatt.features.encoder import record_features
from rosenblatt.features.labels import NO_LABEL, LabelMatcher, known_class_indices, positive_index
from rosenblatt.io.read import Data
from rosenblatt.io.table import Table
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.fitted_model import FittedModel, TableLayout
from rosenblatt.models.linear_model import log_probabilities
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.config import ModelConfig
from rosenblatt.tables.explain import Explainer, column_reasons
from rosenblatt.tables.fit import fit_table, updated_description
from rosenblatt.tables.model_selection import select_model
from rosenblatt.tables.predict import EncodedChunk, encode_chunks, read_for
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.report.summary import ModelSummary
from rosenblatt.tables.sources.memory import MemoryRows

Result = TypeVar("Result")
#: A column's part in a row's score: its ``column``, its ``value`` and its ``contribution``.
Reason = dict[str, Any]

_MAX_CELLS_OF_A_FRAME = 500_000_000


def _estimator_has(method: str) -> Callable[["TableClassifier"], bool]:
    """A test of whether the estimator inside has a method. The default one has them all."""

    def has_method(table: "TableClassifier") -> bool:
        estimator = getattr(table, "estimator_", table.estimator)
        return estimator is None or hasattr(estimator, method)

    return has_method


def _of_estimator(name: str) -> Any:
    """An attribute that is read from, and assigned to, the fitted estimator."""
    return property(
        lambda table: getattr(table.estimator_, name),
        lambda table, value: setattr(table.estimator_, name, value),
    )


def _only_on_estimator(name: str) -> property:
    """Weights that a table's model lacks. Tools such as SHAP would apply them to raw columns."""

    def refuse(*arguments: object) -> NoReturn:
        raise AttributeError(
            f"TableClassifier has no {name}, since the weights apply to the features that "
            f"transform gives, not to the columns of X. Use estimator_.{name}, or "
            "feature_importances_ for the columns."
        )

    return property(refuse, refuse)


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
    text, categorical, numeric : list of columns, or None
        Columns to read as free text, as categories and as numbers, whatever they look like. A
        column is a name, or a position from 0.
    units : "auto", "linear", "curves", "rules" or None
        The association units. None is "auto" for the default estimator, and else "linear".
    positive : a label, or None
        Of two classes, the one that ``threshold`` and ``explain`` speak of. None leaves the
        threshold to ``positive_``, and has ``explain`` speak of the class that is predicted.
        ``decision_function`` and ``predict_proba`` keep the order of ``classes_``.
    threshold : float, str or None
        The probability from which the positive class is predicted; or "f1", "recall=0.8" or
        "precision=0.5", to have it found on validation rows.

    Attributes
    ----------
    estimator_
        The fitted estimator. ``get_feature_names_out()`` names the entries of its ``coef_``.
    classes_, n_iter_, n_updates_, stop_reason_, converged_, history_
        That estimator's.
    feature_importances_ : array of shape (n_features_in_,)
        The mean size of each column's contribution to the score, and 0 for one that is not used.
    n_features_in_, feature_names_in_
        The number and the names of the columns, less the label's.
    units_ : str
        "linear", "curves" or "rules".
    positive_ : a label, or None
        Of two classes, ``positive``, or else the one that is positive by its sign or sense, or
        else one with under 40% of the rows, or else the later.
    threshold_ : float or None
        The threshold in use.
    base_value_ : array of the shape of ``estimator_.intercept_``
        What ``explain``'s contributions are added to, to give the score of ``positive``. Without
        that it goes with ``decision_function``.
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

    estimator: BaseEstimator | None = None
    _: KW_ONLY
    scale: bool | Columns = True
    text: Columns = None
    categorical: Columns = None
    numeric: Columns = None
    units: str | None = None
    positive: object = None
    threshold: float | str | None = None

    # These are declared for type checkers only. At run time they would become arguments.
    if TYPE_CHECKING:
        estimator_: BaseEstimator = field(init=False)
        _layout: TableLayout = field(init=False)
        #: The arguments ``threshold`` and ``positive`` at the fit, and the threshold they gave.
        _found: tuple[tuple[object, object], object] = field(init=False)

    #: The index of the default positive class, in the model's own order. Older pickles have none.
    _default_positive = cast(int | None, None)

    classes_ = _of_estimator("classes_")
    coef_ = _only_on_estimator("coef_")
    intercept_ = _only_on_estimator("intercept_")
    n_iter_ = _of_estimator("n_iter_")
    n_updates_ = _of_estimator("n_updates_")
    history_ = _of_estimator("history_")
    stop_reason_ = _of_estimator("stop_reason_")
    converged_ = _of_estimator("converged_")

    @property
    def units_(self) -> str:
        return self._layout.units.level if self._layout.units else "linear"

    @property
    def positive_(self) -> object:
        check_fitted(self)
        if len(self.classes_) != 2:
            return None
        classes = self._model_classes()
        if self.positive is not None:
            return classes.tolist()[positive_index(classes, self.positive)]
        if self._default_positive is None:
            return np.asarray(self.classes_).tolist()[1]
        return classes.tolist()[self._default_positive]

    @property
    def threshold_(self) -> float | None:
        """The threshold in use. A number as ``threshold`` counts at once, with no new fit."""
        check_fitted(self)
        if not isinstance(self.threshold, str):
            return self.threshold
        asked, found = getattr(self, "_found", (None, None))
        if asked != (self.threshold, self.positive):
            raise SettingError("threshold", "is a goal, and it or positive has changed. Fit again.")
        return found

    @property
    def base_value_(self) -> np.ndarray:
        if not (isinstance(self.estimator_, BasePerceptron) and hasattr(self.estimator_, "coef_")):
            raise AttributeError("Only a linear rosenblatt estimator has a base value.")
        model = self._to_model()
        base = Explainer(model, self._layout.encoder).base
        if model.positive is None:
            return reordered(base, self.estimator_._order)
        return model.facing_positive(base)

    @property
    def feature_importances_(self) -> np.ndarray:
        check_fitted(self)
        encoder = self._layout.encoder
        description = self._layout.description
        if description and description.importances and not encoder.takes_block:
            return np.array([description.importances.get(name, 0.0) for name in self._columns()])
        # No contributions were measured, so the sizes of the features' weights stand in.
        sizes = _feature_sizes(self.estimator_)
        if not self._columns():
            return sizes[: encoder.n_features]
        by_column = dict.fromkeys(self._columns(), 0.0)
        for part, start in zip(encoder.parts, encoder.starts, strict=False):
            for name in part.columns:
                by_column[name] = float(sizes[start : start + part.n_features].sum())
        return np.array(list(by_column.values()))

    def fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **options: object
    ) -> Self:
        """Learn the columns' kinds and statistics, then train.

        ``y`` holds the labels, or is the name of their column in ``X``. Rows without a label are
        left out. ``sample_weight`` says how many rows each row stands for.
        """
        return self._fit(X, y, sample_weight, options)

    @available_if(_estimator_has("partial_fit"))
    def partial_fit(
        self,
        X: Data,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **options: object,
    ) -> Self:
        """Go on from the model for one epoch over these rows, with its columns and its units.

        A first call settles those, as ``fit`` does. Give it ``classes`` if it lacks some labels.
        """
        if not hasattr(self, "estimator_"):
            return self._fit(X, y, sample_weight, options, classes, is_partial=True)
        chunks, cells = self._encode_labelled(X, y, options)
        reporter = Reporter()
        known = np.asarray(self.classes_)
        if classes is not None:
            # This only checks that the model has them all.
            given = label_vector(classes).tolist()
            known_class_indices(known, given, np.arange(len(given)), "classes")
        labels = known_class_indices(known, cells, np.arange(len(cells)), "y", reporter.note)
        weights = check_row_weights(sample_weight, len(labels))
        is_kept = labels != NO_LABEL
        if weights is not None:
            is_kept &= weights > 0
        kept = np.flatnonzero(is_kept)
        table = Table.join([chunk.matched for chunk in chunks]).take(kept)
        # A model that is level past its training range must be able to learn beyond it.
        encoder = self._layout.encoder.widened(table)
        kept_weights = None if weights is None else weights[kept]
        rows = Dataset(encoder.transform(table), labels[kept], known, kept_weights)
        with unchanged_on_failure(self):
            self._layout = replace(self._layout, encoder=encoder)
            _train_estimator(self.estimator_, self._layout, rows, is_partial=True)
            if self._layout.description and isinstance(self.estimator_, BasePerceptron):
                description = updated_description(self._to_model(), self._layout.description, rows)
                self._layout = replace(self._layout, description=description)
            reporter.warn(stacklevel=2)
        return self

    def predict(self, X: Data, **options: object) -> np.ndarray:
        """Each row's label."""
        asked, _ = getattr(self, "_found", (None, None))
        if self.threshold is not None and asked != (self.threshold, self.positive):
            reporter = Reporter()
            self._note_class_of_threshold(reporter.note)
            reporter.warn(stacklevel=2)
        return self._apply(self._predictor(), X, options)

    def decision_function(self, X: Data, **options: object) -> np.ndarray:
        """Scores: of shape (rows,) for two classes, else (rows, classes)."""
        if self._needs_estimator_for("decision_function"):
            return self._apply(partial(self._ask_estimator, "decision_function"), X, options)
        return self._apply(self._scores, X, options)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Data, **options: object) -> np.ndarray:
        """Probabilities, of shape (rows, classes), in the order of ``classes_``."""
        if self._needs_estimator_for("predict_proba"):
            return self._apply(partial(self._ask_estimator, "predict_proba"), X, options)
        return np.exp(self._apply(self._log_probabilities, X, options))

    @available_if(_estimator_has("predict_log_proba"))
    def predict_log_proba(self, X: Data, **options: object) -> np.ndarray:
        """The logarithms of ``predict_proba``."""
        if self._needs_estimator_for("predict_log_proba"):
            return self._apply(partial(self._ask_estimator, "predict_log_proba"), X, options)
        return self._apply(self._log_probabilities, X, options)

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
        ``positive`` or, without one, for the class that is predicted.
        """
        check_ranges({"top": top})
        model = self._to_model()
        explainer = Explainer(model, self._layout.encoder)

        def reasons(chunk: EncodedChunk) -> list[list[Reason]]:
            terms = explainer.terms(chunk.X, model.predict_indices(chunk.X))
            return list(column_reasons(terms, chunk.encoder, chunk.matched, top))

        return list(chain.from_iterable(self._map_chunks(reasons, X, options)))

    def summary(self, top: int = 10) -> ModelSummary:
        """What ``rosenblatt inspect`` prints. Its ``to_dict()`` gives the JSON."""
        return ModelSummary(self._to_model(), top)

    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy. A label that is none of the classes is matched by spelling: 1 is "1"."""
        chunks, cells = self._encode_labelled(X, y, {})
        predict = self._predictor()
        predicted = stacked([predict(chunk.X) for chunk in chunks])

        reporter = Reporter()
        matcher = LabelMatcher(np.asarray(self.classes_))
        labels = matcher.match(cells, np.arange(len(cells)))
        matcher.finish("y", reporter.note)
        reporter.warn(stacklevel=2)
        is_right = (labels >= 0) & (np.take(self.classes_, labels, mode="clip") == predicted)
        weights = check_row_weights(sample_weight, len(labels))
        counted = (labels != NO_LABEL) * (1 if weights is None else weights)
        return float(np.average(is_right, weights=counted))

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

    def _fit(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        options: Options,
        classes: ArrayLike | None = None,
        is_partial: bool = False,
    ) -> Self:
        reporter = Reporter()
        with limited_to(options.get("jobs")), unchanged_on_failure(self):
            estimator = None if self.estimator is None else clone(self.estimator)
            config = self._model_config(estimator, has_weights=sample_weight is not None)
            # A first small batch must not fix the columns' ranges for good.
            levels_off = config.levels_off and not is_partial
            source = self._read_rows(X, y, classes, sample_weight, levels_off, options, reporter)
            estimator, layout, threshold = _fit_estimator(
                estimator, source, config, is_partial, reporter
            )
            self._publish(estimator, layout, source.profile.target.default_positive)
            self._note_class_of_threshold(reporter.note)
            self.notes_ = reporter.notes
            self._found = ((self.threshold, self.positive), threshold)
            reporter.warn(stacklevel=3)
        return self

    def _note_class_of_threshold(self, note: Note) -> None:
        """Warn of a number that a reader of ``classes_`` would take to speak of the later class."""
        if self.positive is not None or self.threshold is None or isinstance(self.threshold, str):
            return
        positive = self.positive_
        later = np.asarray(self.classes_).tolist()[-1]
        if positive not in (None, later):
            fact = f"threshold={self.threshold} is the probability of {positive!r}, not {later!r}."
            note(Caution(f"{fact} To say which you mean, pass positive=."))

    def _model_config(self, estimator: BaseEstimator | None, has_weights: bool) -> ModelConfig:
        settings: Settings | None = None
        if estimator is None:
            settings = AveragedSettings(activation="logistic")
        elif has_weights and not has_fit_parameter(estimator, "sample_weight"):
            raise SettingError("sample_weight", f"does not apply to {type(estimator).__name__}.")
        elif isinstance(estimator, BasePerceptron):
            settings = estimator._settings()
        columns = column_options(self.scale, self.text, self.categorical, self.numeric)
        return ModelConfig.of(
            settings,
            is_default=estimator is None,
            is_scaled=columns.scale is True,
            units=self.units,
            positive=self.positive,
            threshold=self.threshold,
        )

    def _read_rows(
        self,
        X: Data,
        y: ArrayLike,
        classes: ArrayLike | None,
        sample_weight: ArrayLike | None,
        levels_off: bool,
        options: Options,
        reporter: Reporter,
    ) -> MemoryRows:
        """The training rows, as a row source with no holdout."""
        rows = labelled_table(X, y, classes, reading_options(options), reporter)
        weights = check_row_weights(sample_weight, rows.n_read)
        if weights is not None:
            rows = rows.with_weights(weights)
        if self.estimator is not None:
            # An estimator's own fit sorts the classes as NumPy does.
            rows = with_classes(rows, np.sort(rows.target.classes))
        rows = with_default_positive(rows)
        columns = column_options(self.scale, self.text, self.categorical, self.numeric)
        profile = DataProfile.of(rows, rows.count_strata(), columns, 0, reporter.note, levels_off)
        _note_unused_columns(profile, reporter.note)
        return MemoryRows.of(profile, rows, reporter.note)

    def _publish(
        self, estimator: BaseEstimator, layout: TableLayout, default_positive: int | None
    ) -> Self:
        """Set the fitted attributes, and drop those of an earlier fit."""
        for name in list(vars(self)):
            if name.endswith("_") and not name.startswith("_"):
                del self.__dict__[name]
        self.estimator_ = estimator
        self._layout = layout
        self._default_positive = default_positive
        names = self._columns()
        self.n_features_in_ = len(names) or layout.encoder.n_features
        if layout.encoder.schema.named and names:
            self.feature_names_in_ = np.array(names, object)
        return self

    # Predicting

    def _scorer(self) -> FittedModel:
        """The model that predicts, with the weights that the estimator's attributes hold now."""
        return self._with_table(self.estimator_._model())

    def _predictor(self) -> Callable[[Matrix], np.ndarray]:
        """What gives the labels of encoded rows."""
        if self._needs_estimator_for("predict"):
            return partial(self._ask_estimator, "predict")
        return self._scorer().predict

    def _model_classes(self) -> np.ndarray:
        """The classes in the model's own order. A file's labels may have another than NumPy's."""
        if isinstance(self.estimator_, BasePerceptron):
            return self.estimator_._borrowed_model().classes
        return np.asarray(self.classes_)

    def _scores(self, X: Matrix) -> np.ndarray:
        """The scores of encoded rows, in the order and the shape of scikit-learn's."""
        return self.estimator_._published(self._scorer().scores(X))

    def _log_probabilities(self, X: Matrix) -> np.ndarray:
        scores = self._scores(X)
        return log_probabilities(scores.reshape(len(scores), -1))

    def _needs_estimator_for(self, method: str) -> bool:
        """Whether the estimator has its own ``method``, as a subclass or another library's may."""
        check_fitted(self)
        own = getattr_static(type(self.estimator_), method, None)
        return own is not getattr_static(AveragedPerceptron, method)

    def _ask_estimator(self, method: str, X: Matrix) -> np.ndarray:
        return getattr(self.estimator_, method)(self._layout.features(X))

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
    ) -> tuple[list[EncodedChunk], list[Hashable]]:
        """The encoded rows and their labels. ``y`` holds the labels, or names their column."""
        label = y if isinstance(y, str) else None
        chunks = self._map_chunks(lambda chunk: chunk, X, options, label)
        labels: list[Hashable] = []
        if label is None:
            labels = label_vector(y).tolist()
        else:
            for chunk in chunks:
                labels += chunk.required_labels().cells()
        n_rows = sum(len(chunk.table) for chunk in chunks)
        if len(labels) != n_rows:
            raise InputError(f"X has {n_rows} rows and y has {len(labels)} labels.")
        return chunks, labels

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
        data = data_for_model(X, encoder, self.n_features_in_)
        reading = replace(reading_options(options), label=label)
        reporter = Reporter()
        tables = read_for(encoder, data, reading, reporter)
        chunks = encode_chunks(encoder, self._layout.description, tables, reading, reporter.note)
        with limited_to(options.get("jobs")):
            results = [work(chunk) for chunk in chunks]
        reporter.warn(stacklevel)
        return results

    # To and from the model file

    def _to_model(self) -> FittedModel:
        check_fitted(self)
        if not isinstance(self.estimator_, BasePerceptron):
            kind = type(self.estimator_).__name__
            raise InputError(f"This needs a rosenblatt estimator inside, not a {kind}.")
        return self._with_table(self.estimator_._to_model())

    def _with_table(self, model: FittedModel) -> FittedModel:
        """The estimator's ``model`` with the columns, the positive class and the threshold."""
        threshold = self.threshold_
        positive = self.positive
        is_in_doubt = self.estimator_._order is not None and self._default_positive is None
        if positive is None and threshold is not None and is_in_doubt:
            # The threshold speaks of the later of ``classes_``, which here is not the model's.
            positive = self.classes_[1]
        model = replace(model, table=self._layout, default_positive=self._default_positive)
        return model.deciding(positive, threshold)

    @classmethod
    def _from_model(cls, model: FittedModel) -> Self:
        assert model.table
        estimator = estimator_of(model)
        # Where ``classes_`` has another order than the model, a threshold must name its class.
        is_in_doubt = estimator._order is not None and model.default_positive is None
        positive = None
        if model.positive is not None or (model.threshold is not None and is_in_doubt):
            positive = model.classes.tolist()[model.positive_class]
        table = cls(
            clone(estimator),
            units=model.units.level if model.units else None,
            positive=positive,
            threshold=model.threshold,
            **model.table.options,
        )
        table._found = ((model.threshold, positive), model.threshold)
        return table._publish(estimator, model.table, model.default_positive)


def _fit_estimator(
    estimator: BaseEstimator | None,
    source: MemoryRows,
    config: ModelConfig,
    is_partial: bool,
    reporter: Reporter,
) -> tuple[BaseEstimator, TableLayout, object]:
    """Fit the given estimator, or else the default. Returns it with its layout and threshold."""
    if estimator is None:
        model = fit_table(source, config, reporter).model
        assert model.table
        return estimator_of(model), model.table, model.threshold
    if not isinstance(estimator, BasePerceptron):
        # Another library's estimator has no weights that a model of ours could hold or describe.
        config, layout = select_model(source, config, reporter)
        _train_estimator(estimator, layout, source.dataset, is_partial)
        return estimator, layout, config.threshold

    def train_weights(config: ModelConfig, layout: TableLayout, progress: Progress) -> Fit:
        _train_estimator(estimator, layout, source.dataset, is_partial)
        return estimator._model().fit

    model = fit_table(source, config, reporter, train_weights=train_weights).model
    assert model.table
    return estimator, model.table, model.threshold


def _train_estimator(
    estimator: BaseEstimator, layout: TableLayout, rows: Dataset, is_partial: bool
) -> None:
    """Train an estimator by its own method, on the features of ``layout``."""
    X = layout.features(rows.X)
    y = rows.classes[rows.labels]
    # Not every estimator takes weights, so they are passed only if there are any.
    weights = {} if rows.sample_weight is None else {"sample_weight": rows.sample_weight}
    with within_table():
        if is_partial:
            estimator.partial_fit(X, y, classes=rows.classes, **weights)
        else:
            estimator.fit(X, y, **weights)


def _feature_sizes(estimator: BaseEstimator) -> np.ndarray:
    """How much an estimator makes of each of its features."""
    if hasattr(estimator, "feature_importances_"):
        return estimator.feature_importances_
    if not hasattr(estimator, "coef_"):
        raise AttributeError("A model with a kernel or a vote has no feature_importances_.")
    return np.abs(dense(estimator.coef_)).mean(axis=0)


def _note_unused_columns(profile: DataProfile, note: Note) -> None:
    for name in profile.types.of_kind(ID, CONSTANT):
        why = "an id" if profile.types.kinds[name] == ID else "constant"
        note(f"{name!r} is left out as {why}.")
