"""A perceptron for a table of raw columns."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from inspect import getattr_static
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from rosenblatt.common.arrays import Matrix, dense, stacked
from rosenblatt.common.messages import Caution, Note
from rosenblatt.common.option_groups import Options
from rosenblatt.common.options import Columns
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import AveragedSettings, Settings
from rosenblatt.common.threads import limited_to
from rosenblatt.errors import InputError, SettingError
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
from rosenblatt.estimators.table_base import Monotonic, TableEstimator
from rosenblatt.estimators.table_inputs import (
    check_row_weights,
    label_cells,
    labelled_table,
    reading_options,
    steering_arguments,
    with_classes,
    with_default_positive,
)
from rosenblatt.features.labels import NO_LABEL, LabelMatcher, class_index, known_class_indices
from rosenblatt.io.read import Data
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.fitted_model import FittedModel, TableLayout
from rosenblatt.models.linear_model import log_probabilities
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.config import ModelConfig
from rosenblatt.tables.explain import Explainer
from rosenblatt.tables.fit import fit_table
from rosenblatt.tables.model_selection import select_model
from rosenblatt.tables.profile import LabelledTable
from rosenblatt.tables.sources.memory import MemoryRows

#: The arguments that ``TableClassifier`` passes on to the estimator inside.
_PASSED_ON = ("class_weight", "random_state")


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
class TableClassifier(ClassifierMixin, TableEstimator):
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
        The class that ``explain``, and of two classes ``threshold``, speak of. None leaves the
        threshold to ``positive_``, and has ``explain`` speak of the class that is predicted.
        ``decision_function`` and ``predict_proba`` keep the order of ``classes_``.
    threshold : float, str or None
        The probability from which the positive class is predicted; or "f1", "recall=0.8" or
        "precision=0.5", to have it found on validation rows.
    monotonic_cst : dict, list or None
        For a column, 1 if the probability of ``positive_`` must never fall as it rises, and -1 if
        it must never rise. A list has an entry for each column, with 0 for no direction.
    max_rules : int or None
        At most this many rules, of at most 4 conditions. ``summary`` then prints the whole model.
    class_weight : dict, "balanced" or None
        Scales each class's steps. None leaves that to ``estimator``.
    random_state : int or None
        Seeds the folds, the trees and the shuffles. None is 0, or leaves it to ``estimator``.
    n_jobs : int or None
        The most threads to use. None is one for each core.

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
    monotonic_cst: Monotonic = None
    max_rules: int | None = None
    class_weight: dict | str | None = None
    random_state: int | None = None
    n_jobs: int | None = None

    # These are declared for type checkers only. At run time they would become arguments.
    if TYPE_CHECKING:
        estimator_: BaseEstimator = field(init=False)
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
    def positive_(self) -> object:
        check_fitted(self)
        if len(self.classes_) != 2 and self.positive is None:
            return None
        classes = self._model_classes()
        if self.positive is not None:
            return classes.tolist()[class_index(classes, self.positive)]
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
        if model.positive is None or len(base) > 1:
            return reordered(base, self.estimator_._order)
        return model.facing_positive(base)

    def fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **options: object
    ) -> Self:
        """Learn the columns' kinds and statistics, then train.

        ``y`` holds the labels, or is the name of their column in ``X``. Rows without a label are
        left out. ``sample_weight`` says how many rows each row stands for, or names that column.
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
        chunks, label_column = self._encode_labelled(X, y, options)
        cells = label_cells(y, label_column)
        reporter = Reporter()
        known = np.asarray(self.classes_)
        if classes is not None:
            # This only checks that the model has them all.
            given = label_vector(classes).tolist()
            known_class_indices(known, given, np.arange(len(given)), "classes")
        labels = known_class_indices(known, cells, np.arange(len(cells)), "y", reporter.note)
        weights = self._row_weights(chunks, sample_weight)
        with unchanged_on_failure(self):
            rows = self._take_in(chunks, labels, labels != NO_LABEL, weights, known)
            if self._layout.steering.directions:
                # The estimator's own method knows nothing of directions.
                model = self._to_model()
                own_rows = replace(
                    rows,
                    labels=known_class_indices(model.classes, known.tolist(), rows.labels, "y"),
                )
                fit = self._one_more_epoch(model, replace(own_rows, classes=model.classes))
                self.estimator_ = estimator_of(replace(model, fit=fit))
            else:
                _train_estimator(self.estimator_, self._layout, rows, is_partial=True)
            if isinstance(self.estimator_, BasePerceptron):
                self._describe_again(rows)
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

    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy. A label that is none of the classes is matched by spelling: 1 is "1"."""
        chunks, label_column = self._encode_labelled(X, y, {})
        cells = label_cells(y, label_column)
        predict = self._predictor()
        predicted = stacked([predict(chunk.X) for chunk in chunks])

        reporter = Reporter()
        matcher = LabelMatcher(np.asarray(self.classes_))
        labels = matcher.match(cells, np.arange(len(cells)))
        matcher.finish("y", reporter.note)
        reporter.warn(stacklevel=2)
        is_right = (labels >= 0) & (np.take(self.classes_, labels, mode="clip") == predicted)
        weights = self._row_weights(chunks, sample_weight)
        counted = (labels != NO_LABEL) * (1 if weights is None else weights)
        return float(np.average(is_right, weights=counted))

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
        with limited_to(options.get("jobs", self.n_jobs)), unchanged_on_failure(self):
            estimator = self._own_estimator()
            config = self._model_config(estimator, has_weights=sample_weight is not None)
            # A first small batch must not fix the columns' ranges for good.
            levels_off = config.levels_off and not is_partial
            rows = self._read_rows(X, y, classes, sample_weight, options, reporter)
            source = self._source(rows, levels_off, reporter.note)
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

    def _passed_on(self) -> Options:
        """The arguments that are given for the estimator inside."""
        return {name: getattr(self, name) for name in _PASSED_ON if getattr(self, name) is not None}

    def _own_estimator(self) -> BaseEstimator | None:
        """A copy of ``estimator`` to fit, with the arguments that are passed on to it."""
        if self.estimator is None:
            return None
        estimator = clone(self.estimator)
        for name, value in self._passed_on().items():
            if name not in estimator.get_params():
                raise SettingError(name, f"does not apply to {type(estimator).__name__}.")
            estimator.set_params(**{name: value})
        return estimator

    def _model_config(self, estimator: BaseEstimator | None, has_weights: bool) -> ModelConfig:
        settings: Settings | None = None
        if estimator is None:
            settings = AveragedSettings(activation="logistic", **self._passed_on())
        elif has_weights and not has_fit_parameter(estimator, "sample_weight"):
            raise SettingError("sample_weight", f"does not apply to {type(estimator).__name__}.")
        elif isinstance(estimator, BasePerceptron):
            settings = estimator._settings()
        return ModelConfig.of(
            settings,
            is_default=estimator is None,
            is_scaled=self._column_options().scale is True,
            units=self.units,
            positive=self.positive,
            threshold=self.threshold,
            directions=self._directions(),
            max_rules=self.max_rules,
        )

    def _read_rows(
        self,
        X: Data,
        y: ArrayLike,
        classes: ArrayLike | None,
        sample_weight: ArrayLike | None,
        options: Options,
        reporter: Reporter,
    ) -> LabelledTable:
        rows = labelled_table(X, y, classes, reading_options(options, sample_weight), reporter)
        weights = check_row_weights(sample_weight, rows.n_read)
        if weights is not None:
            rows = rows.with_weights(weights)
        if self.estimator is not None:
            # An estimator's own fit sorts the classes as NumPy does.
            rows = with_classes(rows, np.sort(rows.target.classes))
        return with_default_positive(rows)

    def _publish(
        self, estimator: BaseEstimator, layout: TableLayout, default_positive: int | None
    ) -> Self:
        """Set the fitted attributes, and drop those of an earlier fit."""
        self._publish_layout(layout)
        self.estimator_ = estimator
        self._default_positive = default_positive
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

    def _feature_sizes(self) -> np.ndarray:
        estimator = self.estimator_
        if hasattr(estimator, "feature_importances_"):
            return estimator.feature_importances_
        if not hasattr(estimator, "coef_"):
            raise AttributeError("A model with a kernel or a vote has no feature_importances_.")
        return np.abs(dense(estimator.coef_)).mean(axis=0)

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
            **steering_arguments(model),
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
    # An estimator's own method knows nothing of directions, so only its settings count then.
    if estimator is None or config.directions:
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
