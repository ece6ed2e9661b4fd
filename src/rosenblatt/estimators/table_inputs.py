"""Turning what callers pass to the table estimators into tables and options."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from rosenblatt.common.arrays import check_unmasked, csr, dense, is_sparse
from rosenblatt.common.option_groups import Options
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators.inputs import check_weights, label_vector
from rosenblatt.features.columns import ColumnOptions
from rosenblatt.features.encoder import MAX_RECORDS, Encoder
from rosenblatt.features.labels import (
    NO_LABEL,
    classes_of,
    default_positive,
    has_label,
    known_class_indices,
    label_indices,
    respelt,
)
from rosenblatt.io.frames import column_of, is_frame, is_records, table_of
from rosenblatt.io.read import Data, is_path, read_table
from rosenblatt.io.table import Table
from rosenblatt.models.codec import from_plain, to_plain
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.profile import LabelledTable, choose_columns, read_labelled, with_weights
from rosenblatt.tables.steering import shown_directions
from rosenblatt.tables.targets.classes import ClassTarget
from rosenblatt.tables.targets.quantity import QuantityTarget
from rosenblatt.tables.targets.telling import Task

_PLAIN_TYPES = ("float64", "int64", "bool", "object", "str", "string", "category")


def labelled_table(
    X: Data, y: ArrayLike, classes: ArrayLike | None, reading: ReadOptions, reporter: Reporter
) -> LabelledTable:
    """The rows to learn from.

    ``y`` holds the labels, or names their column. ``classes`` may list more than the rows have.
    """
    all_classes = None if classes is None else classes_of(label_vector(classes))
    if not isinstance(y, str):
        rows = _read_with_labels_apart(_readable(X), y, all_classes is None, reading, reporter)
        return rows if all_classes is None else with_classes(rows, all_classes)

    # A frame goes on as it is, so that its labels keep their type.
    data = X if is_frame(X) else _readable(X)
    if all_classes is None:
        return read_labelled(data, replace(reading, label=y), reporter)
    table = read_table(data, replace(reading, label=y), reporter)
    label = table.find(y)
    target = ClassTarget(all_classes)
    labels = target.encode_more(table.only([label]), reporter.note)
    schema = choose_columns(table, reading, label)
    return LabelledTable.of(with_weights(table, schema), schema, target, labels)


def quantity_table(
    X: Data, y: ArrayLike, task: Task, reading: ReadOptions, reporter: Reporter
) -> LabelledTable:
    """The rows to learn a quantity from. ``y`` holds the numbers, or names their column."""
    if isinstance(y, str):
        return read_labelled(_readable(X), replace(reading, label=y), reporter, task)
    labels = label_table(y)
    table = read_table(_readable(X), reading, reporter)
    _check_lengths(table, len(labels))
    labels = replace(labels, decimal=table.decimal, skips_bad_cells=table.skips_bad_cells)
    target = QuantityTarget.of(labels, "y", len(labels), False, reporter.note)
    numbers = target.encode(labels)
    target.left_out(labels, numbers).note(reporter.note)
    schema = choose_columns(table, reading, None)
    return LabelledTable.of(with_weights(table, schema), schema, target, numbers)


def label_table(y: ArrayLike) -> Table:
    """Labels that are given apart from the rows, as a table of one column."""
    labels = label_vector(y)
    rows = np.arange(len(labels))
    return Table("y", {"y": column_of(labels)}, rows, "row", from_file=False)


def label_cells(y: ArrayLike, labels: Table) -> list[Hashable]:
    """Each row's class: as ``y`` has it, or else as text from the column that ``y`` names."""
    if not isinstance(y, str):
        return label_vector(y).tolist()
    (column,) = labels.columns.values()
    return list(column.cells())


def _check_lengths(table: Table, n_labels: int) -> None:
    if n_labels != len(table):
        raise InputError(
            f"X has {len(table)} rows and y has {n_labels} labels: inconsistent numbers of samples."
        )


def with_classes(rows: LabelledTable, classes: np.ndarray) -> LabelledTable:
    """The same rows, with their labels as indices into other ``classes``."""
    y = known_class_indices(classes, rows.target.classes.tolist(), rows.y, "y")
    return replace(rows, target=ClassTarget(classes), y=y)


def with_default_positive(rows: LabelledTable) -> LabelledTable:
    """The same rows, with the positive class that their labels and their weights suggest."""
    classes = rows.target.classes
    sizes = np.bincount(rows.y, rows.table.weights, len(classes))
    return replace(rows, target=ClassTarget(classes, default_positive(classes, sizes)))


def _read_with_labels_apart(
    data: Data, y: ArrayLike, may_respell: bool, reading: ReadOptions, reporter: Reporter
) -> LabelledTable:
    labels = label_vector(y)
    table = read_table(data, reading, reporter)
    _check_lengths(table, len(labels))
    is_labelled = has_label(labels, reporter.note)
    given = labels[is_labelled]
    if may_respell:
        given = respelt(given, reporter.note)
    classes = classes_of(given)
    indices = np.full(len(labels), NO_LABEL)
    indices[is_labelled] = label_indices(given, classes)
    schema = choose_columns(table, reading, None)
    return LabelledTable.of(with_weights(table, schema), schema, ClassTarget(classes), indices)


def check_row_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray | None:
    """``sample_weight`` as the number of rows that each row stands for. A name gives None."""
    if isinstance(sample_weight, str):
        return None
    weights = check_weights(sample_weight, n_rows)
    if weights is not None and weights.min() < 0:
        raise InputError(
            f"sample_weight is negative in row {np.argmax(weights < 0)}. A weight is the number of "
            "rows that a row stands for, so it must be 0 or more."
        )
    return weights


def named_as(encoder: Encoder, columns: list[str], names: list[str]) -> Encoder:
    """The encoder with other ``names`` for its ``columns``, or for those of its sparse rows."""
    name_of = dict(zip(columns, names, strict=False))
    parts = []
    for part in encoder.parts:
        record = to_plain(part)
        assert isinstance(record, dict)
        if part.columns:
            record["column"] = name_of[part.columns[0]]
        elif not columns:
            record["names"] = names
        parts.append(from_plain(record))
    schema = replace(
        encoder.schema, header=names, used=[name_of[name] for name in encoder.schema.used]
    )
    n_narrow = len(encoder.narrow)
    return replace(encoder, schema=schema, narrow=parts[:n_narrow], wide=parts[n_narrow:])


def data_for_model(X: Data, encoder: Encoder, n_columns: int, estimator: str) -> Data:
    """``X`` in the form that a model was trained on: as sparse rows, or as columns."""
    if not is_path(X) and encoder.takes_block and not encoder.schema.used:
        check_unmasked(X)
        return table_of(csr(check_array(X, "csr")), "X")
    data = _readable(dense(X))
    if isinstance(data, Table):
        is_matched_by_position = not (data.named or encoder.schema.label)
        if is_matched_by_position and len(data.columns) != n_columns:
            raise InputError(
                f"X has {len(data.columns)} features, but {estimator} is expecting "
                f"{n_columns} features as input."
            )
    return data


def few_records(X: Data, encoder: Encoder) -> Sequence[object] | None:
    """Records as they are, or a few rows of a plain pandas frame as records. Otherwise None."""
    if isinstance(X, list | tuple):
        return X if is_records(X) else None
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(X, pandas.DataFrame)) or len(X) > MAX_RECORDS or encoder.wide:
        return None
    names = X.columns.tolist()
    if len(set(names)) < len(names) or not set(names) <= set(encoder.schema.header):
        return None
    # Other types, such as float32, are not read as Python's values of them would be.
    if not all(dtype.name in _PLAIN_TYPES for dtype in set(X.dtypes.tolist())):
        return None
    return [dict(zip(names, row, strict=True)) for row in X.to_numpy(object).tolist()]


def _readable(X: Data) -> Data:
    """Paths and records as they are, and anything else as a table."""
    if is_path(X) or is_records(X):
        return X
    # SciPy's DOK matrix is a dict too.
    if isinstance(X, Mapping) and not is_sparse(X):
        raise InputError("X is one dict. Put a record in a list, or make a frame of columns.")
    if is_frame(X):
        return table_of(X, "X")
    if isinstance(X, list | tuple):
        # Without the type, NumPy would make text of the numbers in a mixed row.
        X = np.array(X, object)
    elif np.ma.is_masked(X):
        X = np.where(X.mask, np.array(None), X.data.astype(object))
    return table_of(check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False), "X")


def reading_options(options: Options, sample_weight: ArrayLike | None = None) -> ReadOptions:
    """The reading options among a method's keywords, and the column of weights if one is named."""
    for name in ("label", "classes", "weight"):
        if name in options:
            raise SettingError(name, "is an option of rosenblatt.train and evaluate, not of this.")
    reading = ReadOptions.of({name: value for name, value in options.items() if name != "jobs"})
    return replace(reading, weight=sample_weight) if isinstance(sample_weight, str) else reading


def steering_arguments(model: FittedModel) -> Options:
    """The arguments of an estimator that would steer a model as this one was."""
    assert model.table
    directions = shown_directions(model)
    return {"monotonic_cst": directions or None, "max_rules": model.table.steering.max_rules}


def column_options(
    scale: object, text: object, categorical: object, numeric: object
) -> ColumnOptions:
    """The estimator's arguments on columns, checked."""
    return ColumnOptions(
        bool(scale) if isinstance(scale, bool | np.bool_) else _column_list("scale", scale),
        None if text is None else _column_list("text", text),
        None if categorical is None else _column_list("categorical", categorical),
        None if numeric is None else _column_list("numeric", numeric),
    )


def _column_list(argument: str, value: object) -> list[str | int]:
    """One column or several, as a list of names and positions."""
    given: list[object] = [value]
    if isinstance(value, Iterable) and not isinstance(value, str):
        given = list(value)
    columns: list[str | int] = []
    for column in given:
        if isinstance(column, str):
            columns.append(column)
        elif isinstance(column, int | np.integer) and not isinstance(column, bool):
            columns.append(int(column))
        else:
            fault = f"must be a list of column names or positions, not {value!r}."
            raise SettingError(argument, fault)
    return columns
