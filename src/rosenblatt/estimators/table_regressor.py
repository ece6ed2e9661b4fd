"""A perceptron that predicts a quantity from a table of raw columns."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.option_groups import SHARE, Options
from rosenblatt.common.options import Columns
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.common.threads import limited_to
from rosenblatt.estimators.base import check_fitted, unchanged_on_failure
from rosenblatt.estimators.table_base import Monotonic, TableEstimator
from rosenblatt.estimators.table_inputs import (
    check_row_weights,
    quantity_table,
    reading_options,
    steering_arguments,
)
from rosenblatt.io.read import Data
from rosenblatt.models.fitted_model import FittedModel, TableLayout
from rosenblatt.tables.config import ModelConfig
from rosenblatt.tables.explain import Explainer, linear_weights
from rosenblatt.tables.fit import fit_table
from rosenblatt.tables.later_intervals import with_current_intervals
from rosenblatt.tables.splits import Sample
from rosenblatt.tables.targets import stored_target
from rosenblatt.tables.targets.quantity import QuantityMeasurement
from rosenblatt.tables.targets.telling import Task


@dataclass(kw_only=True, repr=False, eq=False)
class TableRegressor(RegressorMixin, TableEstimator):
    """What ``rosenblatt train`` does for a quantity, such as a price or a count.

    It reads frames, arrays, lists of dicts and files as ``TableClassifier`` does, and learns by the
    delta rule, ``w += step·(y − score)·x``, over the same curves and rules. See docs/quantities.md.

    Parameters
    ----------
    scale, text, categorical, numeric, units, monotonic_cst, max_rules, random_state, n_jobs
        As for ``TableClassifier``.

    Attributes
    ----------
    base_value_ : array of shape (1,)
        What ``explain``'s contributions are added to, to give the prediction. If no training label
        was negative, a negative sum is predicted as 0.
    feature_importances_ : array of shape (n_features_in_,)
        The mean size of each column's contribution, in the label's own unit.
    n_iter_, n_updates_, stop_reason_
        The epochs and the updates that were made, and why training stopped.
    n_features_in_, feature_names_in_, units_, notes_
        As for ``TableClassifier``.

    Examples
    --------
    >>> rows = [[area, town] for area in (40, 60, 80, 100) for town in ("Ely", "Rye")]
    >>> rents = [10 * area + (200 if town == "Rye" else 0) for area, town in rows]
    >>> TableRegressor().fit(rows, rents).predict([[70, "Rye"]]).round(-1).tolist()
    [900.0]
    """

    scale: bool | Columns = True
    text: Columns = None
    categorical: Columns = None
    numeric: Columns = None
    units: str | None = None
    monotonic_cst: Monotonic = None
    max_rules: int | None = None
    random_state: int | None = None
    n_jobs: int | None = None

    # This is declared for type checkers only. At run time it would become an argument.
    if TYPE_CHECKING:
        _fitted: FittedModel = field(init=False)

    @property
    def _layout(self) -> TableLayout:
        assert self._fitted.table
        return self._fitted.table

    @_layout.setter
    def _layout(self, layout: TableLayout) -> None:
        self._fitted = replace(self._fitted, table=layout)

    @property
    def base_value_(self) -> np.ndarray:
        return Explainer(self._to_model(), self._layout.encoder).base

    def fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **options: object
    ) -> Self:
        """Learn the columns' kinds and statistics, then train.

        ``y`` holds the numbers, or is the name of their column in ``X``. Rows without one are left
        out. ``sample_weight`` says how many rows each row stands for, or names that column.
        """
        return self._fit(X, y, sample_weight, options, is_partial=False)

    def partial_fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **options: object
    ) -> Self:
        """Go on from the model for one epoch over these rows, with its columns and its units.

        A first call settles those, and the intervals, as ``fit`` does.
        """
        if not hasattr(self, "_fitted"):
            return self._fit(X, y, sample_weight, options, is_partial=True)
        chunks, labels = self._encode_labelled(X, y, options)
        reporter = Reporter()
        target = stored_target(self._fitted)
        numbers = target.encode_more(labels, reporter.note)
        weights = self._row_weights(chunks, sample_weight)
        with unchanged_on_failure(self):
            rows = self._take_in(
                chunks, numbers, target.has_label(numbers), weights, target.classes
            )
            model = self._fitted
            fit = self._one_more_epoch(model, rows)
            target = target.going_on_with(rows.labels, rows.sample_weight)
            config = ModelConfig(AveragedSettings(**model.settings), start=model)
            later = target.fitted_model(config, fit, self._layout)
            self._fitted = with_current_intervals(later, model, 1, Sample(rows), Progress())
            self._describe_again(rows)
            self._publish_outcome()
            reporter.warn(stacklevel=2)
        return self

    def predict(self, X: Data, **options: object) -> np.ndarray:
        """Each row's quantity."""
        return self._apply(self._to_model().predict, X, options)

    def predict_interval(self, X: Data, level: float = 0.9, **options: object) -> np.ndarray:
        """Each row's low and high bound, of shape (rows, 2).

        They hold the share ``level`` of new rows that are like those of training.
        """
        SHARE.check("level", level)
        model = self._to_model()
        assert model.quantity
        model.quantity.check_level(level, "level")
        return self._apply(partial(_bounds, model, level), X, options)

    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², the share of the variance of ``y`` that the model explains."""
        chunks, labels = self._encode_labelled(X, y, {})
        model = self._to_model()
        reporter = Reporter()
        reader = stored_target(model).label_reader()
        numbers = reader.read(labels)
        reader.finish("y", reporter.note)
        reporter.warn(stacklevel=2)
        weights = self._row_weights(chunks, sample_weight)
        measured = QuantityMeasurement()
        start = 0
        for chunk in chunks:
            rows = slice(start, start + len(chunk.table))
            own_weights = None if weights is None else weights[rows]
            measured.add_rows(
                model, chunk.X, numbers[rows], model.scores(chunk.X), None, own_weights
            )
            start = rows.stop
        # Where y does not vary, scikit-learn gives 1 for no error at all, and else 0.
        return float(measured.rmse == 0) if measured.r2 is None else measured.r2

    def _fit(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        options: Options,
        is_partial: bool,
    ) -> Self:
        reporter = Reporter()
        with limited_to(options.get("jobs", self.n_jobs)), unchanged_on_failure(self):
            columns = self._column_options()
            config = ModelConfig.of(
                AveragedSettings(activation="identity", random_state=self.random_state or 0),
                is_default=True,
                is_scaled=columns.scale is True,
                units=self.units,
                directions=self._directions(),
                max_rules=self.max_rules,
            )
            task = Task("regression", columns)
            rows = quantity_table(X, y, task, reading_options(options, sample_weight), reporter)
            weights = check_row_weights(sample_weight, rows.n_read)
            if weights is not None:
                rows = rows.with_weights(weights)
            # A first small batch must not fix the columns' ranges for good.
            source = self._source(rows, config.levels_off and not is_partial, reporter.note)
            self._publish(fit_table(source, config, reporter).model)
            self.notes_ = reporter.notes
            reporter.warn(stacklevel=3)
        return self

    def _publish(self, model: FittedModel) -> Self:
        assert model.table
        self._fitted = model
        self._publish_layout(model.table)
        self._publish_outcome()
        return self

    def _publish_outcome(self) -> None:
        outcome = self._fitted.fit.outcome
        self.n_iter_ = outcome.epochs
        self.n_updates_ = outcome.updates
        self.stop_reason_ = outcome.stop_reason

    def _feature_sizes(self) -> np.ndarray:
        coef, _ = linear_weights(self._fitted)
        return np.abs(coef[0])

    def _to_model(self) -> FittedModel:
        check_fitted(self)
        return self._fitted

    @classmethod
    def _from_model(cls, model: FittedModel) -> Self:
        assert model.table
        units = model.units.level if model.units else None
        regressor = cls(units=units, **steering_arguments(model), **model.table.options)
        return regressor._publish(model)


def _bounds(model: FittedModel, level: float, X: Matrix) -> np.ndarray:
    assert model.quantity
    return model.quantity.bounds(X, model.scores(X), level)
