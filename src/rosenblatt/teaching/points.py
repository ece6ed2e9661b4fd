"""Data as raw numbers, for the verbs that follow the textbook."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.arrays import Matrix
from rosenblatt.errors import InputError
from rosenblatt.io.parts import Data
from rosenblatt.messages import hint
from rosenblatt.options import ReadOptions
from rosenblatt.pipeline.labelled import read_labelled
from rosenblatt.preprocessing.column_stats import ColumnStats
from rosenblatt.preprocessing.column_types import ColumnOptions, infer_column_types
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.numbers import NumberFormat, settle_marks, strict_numbers
from rosenblatt.progress import Reporter

_REMEDY = hint("This verb needs numbers; choose columns with {features}.")


@dataclass(frozen=True)
class Points:
    name: str
    X: Matrix  # float64; CSR from a sparse file
    labels: np.ndarray  # indices into classes
    classes: np.ndarray
    columns: Sequence[str]
    rows: np.ndarray  # each point's number among the rows of the data, from 1
    is_scaled: bool


def read_points(data: Data, reading: ReadOptions, reporter: Reporter, scale: bool) -> Points:
    """With ``scale``, at mean 0 and deviation 1. All cells must be numbers."""
    rows = read_labelled(data, reading, reporter)
    table, names = rows.table, rows.schema.used
    table.check_readable(names)
    for name, mark in settle_marks(table, names).items():
        if (missing := np.isnan(strict_numbers(table, name, NumberFormat(mark), _REMEDY))).any():
            place = table.place(int(np.argmax(missing)), name)
            raise InputError(place, ": the cell is missing. ", _REMEDY)
    table = replace(table, declared=dict.fromkeys(names, "number") | table.declared)
    stats = ColumnStats(infer_column_types(table, names, ColumnOptions(scale), reporter.note))
    stats.add(table)
    encoder = stats.encoder(rows.schema)
    if not encoder.n_features:
        raise InputError(f"{table.source} has no features.")
    name, X, columns = Path(table.source).name, encoder.transform(table), _FeatureNames(encoder)
    return Points(name, X, rows.labels, rows.classes, columns, rows.rows + 1, scale)


class _FeatureNames(Sequence[str]):
    """Made when asked for, since a sparse file may have millions."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def __len__(self) -> int:
        return self._encoder.n_features

    def __getitem__(self, index: Any) -> Any:
        places, name = range(len(self))[index], self._encoder.feature_name
        return name(places) if isinstance(places, int) else list(map(name, places))
