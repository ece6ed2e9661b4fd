"""DATA under the reading flags: which column is the label, and which columns and rows count."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.cli.options import Reading
from rosenblatt.cli.output import note
from rosenblatt.cli.progress import working
from rosenblatt.errors import InputError
from rosenblatt.io.numbers import numbers_in
from rosenblatt.io.options import ReadOptions
from rosenblatt.io.read import read_chunks
from rosenblatt.io.schema import Schema
from rosenblatt.io.table import Column, Table
from rosenblatt.messages import listed, quoted
from rosenblatt.preprocessing.column_stats import ColumnStats
from rosenblatt.preprocessing.column_types import ColumnOptions, infer_column_types
from rosenblatt.preprocessing.labels import (
    NO_LABEL,
    class_indices,
    find_classes,
    label_counts,
    label_key,
    note_lone_rows,
    note_unlabelled,
)


@dataclass(frozen=True)
class Labelled:
    """The rows of DATA that have a label."""

    table: Table
    label: str
    features: list[str]
    labels: np.ndarray  # indices into classes
    classes: np.ndarray  # of text, sorted


@dataclass(frozen=True)
class Points:
    """DATA as numbers, for the verbs that follow the textbook."""

    source: str
    X: Any  # a float64 array, or CSR from a sparse file
    labels: np.ndarray  # indices into classes
    classes: np.ndarray  # of text, sorted
    columns: Sequence[str]
    rows: np.ndarray  # each point's number among the rows of DATA, from 1


def read_options(reading: Reading, expected: Schema | None = None) -> ReadOptions:
    names = ["format", "encoding", "decimal", "day_first", "skip", "header", "sheet", "label"]
    same = {name: getattr(reading, name) for name in names}
    return ReadOptions(**same, sep=reading.separator, expected=expected)


def chunks_of(data: str, reading: Reading, expected: Schema | None = None) -> Iterator[Table]:
    """DATA a chunk at a time, with progress shown."""
    shares = [0.0]
    with working("Reading", lambda: shares[-1]):
        yield from read_chunks(data, read_options(reading, expected), note, shares.append)


def items(text: str, is_one: Callable[[str], bool] = lambda text: False) -> list[str]:
    """A flag's list. An item with a comma stands alone, or in double quotes."""
    if is_one(text):
        return [text]
    return [item.strip() for row in csv.reader(text.splitlines()) for item in row if item.strip()]


def columns_named(table: Table, text: str | None) -> list[str]:
    return [table.find(item) for item in items(text or "", table.columns.__contains__)]


def label_and_features(table: Table, reading: Reading) -> tuple[str, list[str]]:
    if table.block and not table.columns:
        raise InputError(f"{table.source} has no column of labels.")
    if table.block and reading.features:
        raise InputError(f"--features does not apply to {table.source}. {table.describe()}")
    dropped, chosen = columns_named(table, reading.drop), columns_named(table, reading.features)
    kept = [name for name in table.columns if name not in dropped]
    if not kept:
        raise InputError(f"--drop leaves no column of {table.source}.")
    label = table.find(reading.label) if reading.label else kept[-1]
    if label in chosen + dropped:
        flag = "--features" if label in chosen else "--drop"
        raise InputError(f"{quoted(label)} is the label (--label), so it cannot be in {flag}.")
    features = dict.fromkeys(chosen or kept)
    return label, [name for name in features if name != label and name not in dropped]


def rows_of_classes(labels: Column, reading: Reading) -> np.ndarray:
    """Whether ``--classes`` keeps each row."""
    if reading.classes is None:
        return np.ones(len(labels.codes), bool)
    return class_indices(labels, items(reading.classes)) != NO_LABEL


def check_classes_exist(counts: Counter[str], source: str, reading: Reading) -> None:
    known = set(map(label_key, counts))
    if strays := [name for name in items(reading.classes or "") if label_key(name) not in known]:
        raise InputError(
            f"--classes names {listed(strays)}, but {source} has {listed(list(counts))}."
        )


def label_place(table: Table, label: str) -> str:
    return f"The label column of {table.source}, {quoted(label)},"


def load_labelled(data: str, reading: Reading) -> tuple[Labelled, np.ndarray]:
    """The labelled rows, and their places among all the rows."""
    table = Table.join(list(chunks_of(data, reading)))
    label, features = label_and_features(table, reading)
    column = table.columns[label]
    check_classes_exist(label_counts(column), table.source, reading)
    rows = np.flatnonzero(rows_of_classes(column, reading))
    classes = find_classes(label_counts(column.take(rows)), label_place(table, label), note)
    labels = class_indices(column, classes)
    if reading.classes is None:
        note_unlabelled(table, labels, note)
    rows = np.flatnonzero(labels != NO_LABEL)
    if len(rows) < len(table):
        table, labels = table.take(rows), labels[rows]
    note_lone_rows(table, labels, classes, note)
    return Labelled(table, label, features, labels, np.array(classes, object)), rows


def load_points(data: str, reading: Reading, scale: bool = False) -> Points:
    """DATA as raw numbers; with ``scale``, at mean 0 and deviation 1. All cells must be numbers."""
    labelled, rows = load_labelled(data, reading)
    table, names = labelled.table, labelled.features
    for name in names:
        try:
            missing = np.isnan(numbers_in(table, name))
            if missing.any():
                raise InputError(
                    f"{table.place(int(np.argmax(missing)), name)}: the cell is missing."
                )
        except InputError as error:
            fault = str(error).removesuffix(" Correct it, or leave it empty.")  # no cell is filled
            raise InputError(
                f"{fault} This verb needs numbers; choose columns with --features."
            ) from None
    plan = infer_column_types(table, names, ColumnOptions(scale), note)
    survey = ColumnStats(plan)
    survey.add(table)
    encoder = survey.encoder(Schema(table.names, names, labelled.label, table.named))
    if not encoder.n_features:
        raise InputError(f"{table.source} has no features.")
    columns = _FeatureNames(encoder) if encoder.n_features > 1000 else list(_FeatureNames(encoder))
    X = encoder.transform(table)
    return Points(table.source, X, labelled.labels, labelled.classes, columns, rows + 1)


class _FeatureNames(Sequence[str]):
    """Made when asked for, since a sparse file may have millions."""

    def __init__(self, encoder: Any) -> None:
        self._encoder = encoder

    def __len__(self) -> int:
        return self._encoder.n_features

    def __getitem__(self, index: Any) -> Any:
        places, name = range(len(self))[index], self._encoder.feature_name
        return name(places) if isinstance(places, int) else list(map(name, places))
