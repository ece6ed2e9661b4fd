"""A perceptron for a data frame of raw columns."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_array

from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators.averaged import AveragedPerceptron
from rosenblatt.estimators.base import BasePerceptron, check_fitted, unchanged_on_failure
from rosenblatt.estimators.inputs import check_labels, classes_of, label_indices
from rosenblatt.estimators.kinds import ESTIMATORS
from rosenblatt.io.frames import column_of, is_frame, table_of
from rosenblatt.io.schema import Schema
from rosenblatt.io.table import Table
from rosenblatt.models.fitted import FittedModel, TableLayout
from rosenblatt.pipeline.memory import Examples
from rosenblatt.preprocessing.column_types import ColumnOptions, infer_column_types
from rosenblatt.preprocessing.labels import NO_LABEL, LabelMatcher

_SHARED_ATTRIBUTES = "coef_ intercept_ n_iter_ n_updates_ stop_reason_ converged_ history_".split()


class TableClassifier(ClassifierMixin, BaseEstimator):
    """What ``rosenblatt train`` does, for a pandas or Polars frame or an array.

    Numbers are scaled, categories are one-hot, dates are split up, free text becomes tf-idf, and
    missing cells are filled and flagged. Prediction matches columns by name. See docs/data.md.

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
        The fitted estimator, whose ``coef_``, ``stop_reason_`` and so on are repeated here.
        ``get_feature_names_out()`` names the entries of ``coef_``.
    notes_ : list of str
        What ``fit`` guessed or left out.

    Examples
    --------
    >>> rows = [[1.5, "red"], [None, "red"], [7.0, "blue"], [8.5, "blue"]]
    >>> model = TableClassifier().fit(rows, ["small", "small", "large", "large"])
    >>> model.get_feature_names_out().tolist()
    ['x1', 'x1 is missing', 'x2 = blue', 'x2 = red']
    >>> model.predict([[9, "green"]]).tolist()
    ['large']
    """

    def __init__(
        self, estimator: Any = None, *, scale: Any = True, text: Any = None, categorical: Any = None
    ) -> None:
        self.estimator = estimator
        self.scale = scale
        self.text = text
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the columns' kinds and statistics, then train."""
        with unchanged_on_failure(self):
            y, table, notes = check_labels(y), _table(X), list[str]()
            classes, column_options = classes_of(y), self._column_options()
            plan = infer_column_types(table, table.names, column_options, notes.append)
            notes += [
                f"{name!r} is left out as {'an id' if plan.kinds[name] == 'id' else 'constant'}."
                for name in plan.of_kind("id", "constant")
            ]
            schema = Schema(table.names, plan.used, named=table.named)
            examples = Examples(
                table, label_indices(y, classes), classes, schema, column_options, plan
            )
            encoder, dataset = examples.encode()
            estimator = AveragedPerceptron() if self.estimator is None else clone(self.estimator)
            self._publish(estimator.fit(dataset.X, y), TableLayout(encoder, vars(column_options)))
            self.notes_ = notes
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: of shape (rows,) for two classes, else (rows, classes)."""
        features = self._features(X)
        return self.estimator_.decision_function(features)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label."""
        features = self._features(X)
        return self.estimator_.predict(features)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. Labels are matched by their spelling, so 1 is a file's "1"."""
        guesses = self.predict(X).tolist()
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        predicted = np.array([places[guess] for guess in guesses])
        matcher = LabelMatcher(list(map(str, places)))
        labels = matcher.match(column_of(check_labels(y)))
        if len(labels) != len(predicted):
            raise InputError(f"X has {len(predicted)} rows and y has {len(labels)} labels.")
        matcher.finish("y", lambda note: None)
        weights = (labels != NO_LABEL) * (1 if sample_weight is None else np.asarray(sample_weight))
        return float(np.average(predicted == labels, weights=weights))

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

    def _features(self, X: Any) -> Any:
        check_fitted(self)
        encoder = self._layout.encoder
        if encoder.takes_block and not encoder.schema.used:
            return encoder.transform(table_of(sparse.csr_array(check_array(X, "csr"))))
        table = _table(X.toarray() if sparse.issparse(X) else X)
        schema = encoder.schema
        if not (table.named or schema.label) and len(table.columns) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.columns)} features, but TableClassifier is expecting "
                f"{self.n_features_in_} features as input."
            )
        return encoder.transform(schema.match(table, lambda note: None))

    def _publish(self, estimator: Any, layout: TableLayout) -> Self:
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self.estimator_, self._layout, self.classes_ = estimator, layout, estimator.classes_
        for name in _SHARED_ATTRIBUTES:
            if hasattr(estimator, name):
                setattr(self, name, getattr(estimator, name))
        schema = layout.encoder.schema
        names = [name for name in schema.header if name != schema.label]
        self.n_features_in_ = len(names) or layout.encoder.n_features
        if schema.named and names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def _to_saved(self) -> FittedModel:
        check_fitted(self)
        if not isinstance(self.estimator_, BasePerceptron):
            raise InputError(f"A model file cannot hold a {type(self.estimator_).__name__}.")
        return replace(self.estimator_._to_saved(), table=self._layout)

    @classmethod
    def _from_saved(cls, saved: FittedModel) -> Self:
        assert saved.table
        estimator = ESTIMATORS[saved.algorithm]._from_saved(saved)
        return cls(clone(estimator), **saved.table.options)._publish(estimator, saved.table)


def _table(X: Any) -> Table:
    if not is_frame(X):
        if isinstance(X, list | tuple):
            X = np.array(X, object)  # or NumPy would make text of the numbers in a mixed row
        X = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
    elif 0 in X.shape:
        raise InputError(f"X is empty: its shape is {X.shape}.")
    return table_of(X)


def _columns(setting: str, value: Any) -> list[str | int]:
    columns = [value] if isinstance(value, str) or not np.iterable(value) else list(value)
    if not all(isinstance(c, str | int | np.integer) and not isinstance(c, bool) for c in columns):
        raise SettingError(setting, f"must be a list of column names or positions, not {value!r}.")
    return [column if isinstance(column, str) else int(column) for column in columns]
