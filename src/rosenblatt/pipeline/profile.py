"""What is settled once every row has been read, on any backend."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rosenblatt.common.limits import MAX_WEIGHTS
from rosenblatt.common.messages import Note
from rosenblatt.errors import InputError
from rosenblatt.evaluation.splits import Holdout, holdout_quotas
from rosenblatt.features.column_stats import ColumnStats
from rosenblatt.features.column_types import ColumnOptions, ColumnTypes, infer_column_types
from rosenblatt.features.encoder import Encoder
from rosenblatt.io.table import Schema
from rosenblatt.pipeline.labelled import LabelledTable


@dataclass(frozen=True)
class DataProfile:
    source: str
    schema: Schema
    types: ColumnTypes
    options: ColumnOptions
    classes: np.ndarray
    counts: np.ndarray  # the rows of each class
    held_counts: np.ndarray  # how many of them are held out

    @classmethod
    def of(
        cls,
        sample: LabelledTable,
        counts: np.ndarray,
        options: ColumnOptions,
        holdout: float,
        note: Note,
    ) -> "DataProfile":
        """``sample`` is all the rows, or enough to judge the columns by."""
        types = infer_column_types(sample.table, sample.schema.used, options, note)
        schema, held = (
            replace(sample.schema, used=types.used),
            holdout_quotas(counts, holdout, note),
        )
        return cls(sample.table.source, schema, types, options, sample.classes, counts, held)

    @property
    def has_holdout(self) -> bool:
        return bool(self.held_counts.any())

    def holdout(self, seed: int, before: Any = 0) -> Holdout:
        return Holdout(self.counts, self.held_counts, seed, before)

    def encoder(self, stats: ColumnStats) -> Encoder:
        encoder = stats.encoder(self.schema, len(self.classes))
        if not encoder.n_features:
            raise InputError(f"{self.source} has no features: its training rows are empty.")
        self.check_size(encoder.n_features)
        return encoder

    def check_size(self, n_features: int) -> None:
        if n_features * len(self.classes) > MAX_WEIGHTS:
            raise InputError(
                f"{self.source} has {n_features:,} features and {len(self.classes):,} classes, and "
                f"the limit on their product is {MAX_WEIGHTS:,}. Use fewer columns or classes."
            )
