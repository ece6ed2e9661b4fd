"""The one pass over files too large to hold: chunks packed for later, and what they all show."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from rosenblatt.errors import InputError
from rosenblatt.io.schema import Schema
from rosenblatt.io.table import Table
from rosenblatt.messages import Note, listed
from rosenblatt.options import ReadOptions
from rosenblatt.pipeline.config import TrainConfig
from rosenblatt.pipeline.labelled import LabelledTable, choose_columns, label_column
from rosenblatt.pipeline.profile import DataProfile
from rosenblatt.pipeline.sample import Sample
from rosenblatt.preprocessing.column_types import ColumnOptions
from rosenblatt.preprocessing.labels import LabelStats, class_indices


@dataclass(frozen=True)
class ScanOptions:
    """How to read every part, as the user's options and the first chunk have settled it."""

    reading: ReadOptions  # for the parts after the first
    schema: Schema  # it uses every column that is offered as a feature
    label: str
    columns: ColumnOptions
    is_sparse: bool

    @classmethod
    def of(cls, config: TrainConfig, first: Table) -> "ScanOptions":
        label, columns = label_column(first, config.reading), config.columns.by_name(first)
        schema = choose_columns(first, config.reading, label)
        # A later part may lack the header, but has none unless the first has.
        header = config.reading.header if schema.named else False
        reading = replace(config.reading, expected=schema, header=header)
        return cls(reading, schema, label, columns, first.block is not None)


class ScanStats:
    """What reading has found so far. Those of several parts add up."""

    def __init__(self, options: ScanOptions, seed: int = 0) -> None:
        self.options = options
        self.sample = Sample(seed)
        self.labels = LabelStats(options.label, options.reading.classes)

    def pack(self, chunks: Iterable[Table], note: Note) -> Iterator[bytes]:
        for chunk in chunks:
            table = self.labels.add(self._matched(chunk, note))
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

    def _matched(self, chunk: Table, note: Note) -> Table:
        if (chunk.block is not None) != self.options.is_sparse:
            forms = ["a table", "sparse rows"][:: 1 if self.options.is_sparse else -1]
            raise InputError(f"{chunk.source} has {forms[0]}, and the first part has {forms[1]}.")
        with suppress(InputError):
            if self.options.label in (table := self.options.schema.match(chunk, note)).columns:
                return table
        raise InputError(
            f"{chunk.source} does not have the columns of the first part, which are "
            f"{listed(self.options.schema.header)}. {chunk.describe()}"
        )
