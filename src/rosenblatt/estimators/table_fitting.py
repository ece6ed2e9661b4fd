"""The first half of the way from data to a model, for ``TableClassifier``."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from rosenblatt.common.messages import Note
from rosenblatt.common.options import Goal
from rosenblatt.common.progress import Reporter
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.errors import SettingError
from rosenblatt.estimators.base import (
    BasePerceptron,
    estimator_of,
)
from rosenblatt.estimators.inputs import check_weights
from rosenblatt.estimators.table_inputs import (
    column_options,
    labelled_table,
    reading_of,
    with_classes,
)
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.fitted_model import TableLayout
from rosenblatt.tables.config import Plan
from rosenblatt.tables.design import design_of
from rosenblatt.tables.fit import fit_model, layout_of
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.sources.memory import fit_encoder
from rosenblatt.tables.sources.rows import MemoryRows


class Fitted(NamedTuple):
    estimator: Any
    layout: TableLayout
    threshold: float | None
    rows: MemoryRows
    ids: list[str]


def fit_table(
    wanted: Any,
    method: str,
    X: Any,
    y: Any,
    classes: Any,
    sample_weight: Any,
    options: Any,
    reporter: Reporter,
) -> Fitted:
    """``wanted`` has the classifier's arguments. A given estimator is trained by its ``method``."""
    estimator = None if wanted.estimator is None else clone(wanted.estimator)
    if (
        sample_weight is not None
        and estimator is not None
        and not has_fit_parameter(estimator, "sample_weight")
    ):
        raise SettingError("sample_weight", f"does not apply to {type(estimator).__name__}.")
    columns = column_options(wanted.scale, wanted.text, wanted.categorical)
    settings = AveragedSettings(activation="logistic") if estimator is None else None
    settings = estimator._settings() if isinstance(estimator, BasePerceptron) else settings
    plan = Plan.of(
        settings,
        estimator is None,
        columns.scale is True,
        wanted.units,
        wanted.positive,
        wanted.threshold,
    )
    table = labelled_table(X, y, classes, reading_of(options), reporter)
    table = table if estimator is None else with_classes(table, np.sort(table.classes))
    counts = np.bincount(table.labels, minlength=len(table.classes))
    profile = DataProfile.of(table, counts, columns, 0, reporter.note)
    _note_unused(profile, reporter.note)
    encoder, weights = fit_encoder(table, profile), check_weights(sample_weight, table.n_read)
    weights = None if weights is None else weights[table.rows]
    rows = MemoryRows(
        encoder, Dataset(encoder.transform(table.table), table.labels, table.classes, weights)
    )
    if isinstance(plan.threshold, Goal) and plan.positive is None:
        plan = replace(plan, positive=max(table.classes.tolist()))
    design = design_of(plan, rows, table.classes, reporter)
    layout = layout_of(profile, encoder, design)
    if estimator is None:
        estimator = estimator_of(fit_model(rows, design, profile, "Training", reporter))
    else:
        feed(estimator, method, layout, rows.dataset)
    return Fitted(estimator, layout, design.threshold, rows, profile.types.of_kind("id"))


def feed(estimator: Any, method: str, layout: TableLayout, rows: Dataset) -> None:
    more = {} if rows.sample_weight is None else {"sample_weight": rows.sample_weight}
    more |= {} if method == "fit" else {"classes": rows.classes}
    getattr(estimator, method)(layout.features(rows.X), rows.classes[rows.labels], **more)


def _note_unused(profile: DataProfile, note: Note) -> None:
    for name in profile.types.of_kind("id", "constant"):
        why = "an id" if profile.types.kinds[name] == "id" else "constant"
        note(f"{name!r} is left out as {why}.")
