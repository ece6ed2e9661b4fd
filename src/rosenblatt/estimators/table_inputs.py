"""Turning what callers pass to ``TableClassifier`` into tables and options."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from rosenblatt.common.arrays import is_sparse
from rosenblatt.common.messages import no_note
from rosenblatt.common.options import ReadOptions, read_options
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators.inputs import label_vector
from rosenblatt.features.column_types import ColumnOptions
from rosenblatt.features.labels import NO_LABEL, classes_of, has_label, label_indices
from rosenblatt.io.frames import is_frame, is_records, table_of
from rosenblatt.io.read import Data, is_path, read_table
from rosenblatt.tables.continuing import known_labels
from rosenblatt.tables.profile import LabelledTable, choose_columns, read_labelled


def data_of(X: Any) -> Data:
    if is_path(X) or is_records(X):
        return X
    if isinstance(X, Mapping) and not is_sparse(X):  # SciPy's DOK matrix is a dict
        raise InputError("X is one dict. Put a record in a list, or make a frame of columns.")
    if not is_frame(X):
        if isinstance(X, list | tuple):
            X = np.array(X, object)  # or NumPy would make text of the numbers in a mixed row
        elif np.ma.is_masked(X):
            X = np.where(X.mask, np.array(None), X.data.astype(object))
        X = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
    return table_of(X, "X")


def labelled_table(
    X: Any, y: Any, classes: Any, reading: ReadOptions, reporter: Reporter
) -> LabelledTable:
    """``y`` holds the labels, or names their column. ``classes`` may be more than they show."""
    classes = None if classes is None else classes_of(label_vector(classes))
    if not isinstance(y, str):
        rows = _with_labels(data_of(X), y, reading, reporter)
        return rows if classes is None else with_classes(rows, classes)
    data = X if is_frame(X) else data_of(X)
    if classes is None:
        return read_labelled(data, replace(reading, label=y), reporter)
    table = read_table(data, replace(reading, label=y), reporter)
    cells = table.columns[label := table.find(y)]
    labels = known_labels(classes, cells.texts(), cells.codes, table.source, reporter.note)
    return LabelledTable.of(table, choose_columns(table, reading, label), classes, labels)


def with_classes(rows: LabelledTable, classes: np.ndarray) -> LabelledTable:
    labels = known_labels(classes, rows.classes.tolist(), rows.labels, "y", no_note)
    return replace(rows, classes=classes, labels=labels)


def _with_labels(data: Data, y: Any, reading: ReadOptions, reporter: Reporter) -> LabelledTable:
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


def reading_of(options: dict[str, Any]) -> ReadOptions:
    for name in options.keys() & {"label", "classes"}:
        raise SettingError(name, "is an option of rosenblatt.train and evaluate, not of this.")
    return read_options({name: value for name, value in options.items() if name != "jobs"})


def column_options(scale: Any, text: Any, categorical: Any) -> ColumnOptions:
    return ColumnOptions(
        bool(scale) if isinstance(scale, bool | np.bool_) else _columns("scale", scale),
        None if text is None else _columns("text", text),
        None if categorical is None else _columns("categorical", categorical),
    )


def _columns(setting: str, value: Any) -> list[str | int]:
    columns = [value] if isinstance(value, str) or not np.iterable(value) else list(value)
    if not all(isinstance(c, str | int | np.integer) and not isinstance(c, bool) for c in columns):
        raise SettingError(setting, f"must be a list of column names or positions, not {value!r}.")
    return [column if isinstance(column, str) else int(column) for column in columns]
