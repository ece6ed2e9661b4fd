"""The one pass over files too large to hold: chunks packed for later, and what they all show."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rosenblatt.common.messages import Note
from rosenblatt.features.column_types import ColumnOptions
from rosenblatt.features.labels import LabelStats, class_indices
from rosenblatt.io.table import Schema, Table
from rosenblatt.pipeline.config import TrainConfig
from rosenblatt.pipeline.labelled import LabelledTable, choose_columns, label_column
from rosenblatt.pipeline.profile import DataProfile
from rosenblatt.pipeline.sample import Sample


@dataclass(frozen=True)
class ScanOptions:
    """What the user's options and the first chunk have settled."""

    schema: Schema  # it uses every column that is offered as a feature
    label: str
    classes: Any
    columns: ColumnOptions

    @classmethod
    def of(cls, config: TrainConfig, first: Table) -> "ScanOptions":
        label, columns = label_column(first, config.reading), config.columns.by_name(first)
        return cls(
            choose_columns(first, config.reading, label), label, config.reading.classes, columns
        )


class ScanStats:
    """What reading has found so far. Those of several parts add up."""

    def __init__(self, options: ScanOptions, seed: int = 0) -> None:
        self.options = options
        self.sample = Sample(seed)
        self.labels = LabelStats(options.label, options.classes)

    def pack(self, chunks: Iterable[Table]) -> Iterator[bytes]:
        for chunk in chunks:
            chunk.check_readable(names := [*self.options.schema.used, self.options.label])
            table = self.labels.add(chunk.only(names))
            if len(table):
                self.sample.add(table)
            yield pickle.dumps(table, pickle.HIGHEST_PROTOCOL)

    def absorb(self, later: "ScanStats") -> None:
        self.sample.absorb(later.sample)
        self.labels.absorb(later.labels)

    def profile(self, source: str, holdout: float, note: Note) -> DataProfile:
        classes, table = self.labels.classes(source, note), self.sample.table(source)
        labels = class_indices(table.columns[self.options.label], classes)
        sample = LabelledTable.of(table, self.options.schema, classes, labels)
        counts = self.labels.class_counts(classes)
        return DataProfile.of(sample, counts, self.options.columns, holdout, note)
