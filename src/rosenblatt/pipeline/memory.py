"""From raw columns to features: what ``rosenblatt train`` and ``TableClassifier`` share."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.schema import Schema
from rosenblatt.io.table import Table
from rosenblatt.limits import MAX_WEIGHTS
from rosenblatt.preprocessing.column_stats import ColumnStats
from rosenblatt.preprocessing.column_types import ColumnOptions, ColumnTypes
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.training.dataset import Dataset


@dataclass(frozen=True)
class Examples:
    """Labelled rows of raw columns, and what each column holds."""

    table: Table
    labels: np.ndarray  # indices into classes
    classes: np.ndarray
    schema: Schema
    column_options: ColumnOptions
    plan: ColumnTypes

    def take(self, rows: np.ndarray) -> "Examples":
        return replace(self, table=self.table.take(rows), labels=self.labels[rows])

    def encode(self) -> tuple[Encoder, Dataset]:
        """An encoder that has seen these rows alone, and their features."""
        if block := self.table.block:  # before the survey, which keeps a number for each column
            _check_weights(
                block.matrix.shape[1] - block.by_index, len(self.classes), self.table.source
            )
        survey = ColumnStats(self.plan)
        survey.add(self.table)
        encoder = survey.encoder(self.schema)
        check_width(encoder, len(self.classes), self.table.source)
        return encoder, Dataset(encoder.transform(self.table), self.labels, self.classes)


def check_width(encoder: Encoder, classes: int, source: str) -> None:
    if not encoder.n_features:
        raise InputError(f"{source} has no features: its training rows are empty.")
    _check_weights(encoder.n_features, classes, source)


def _check_weights(features: int, classes: int, source: str) -> None:
    if features * classes > MAX_WEIGHTS:
        raise InputError(
            f"{source} has {features:,} features and {classes:,} classes, and the limit on "
            f"their product is {MAX_WEIGHTS:,}. Use fewer columns or classes."
        )
