"""Packed chunks into encoded batches: the steps that the disk and the cluster share."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.common.arrays import canonical
from rosenblatt.features.column_stats import ColumnStats
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import class_indices
from rosenblatt.learning.batches import Batch
from rosenblatt.pipeline.backend import ALL, HELD, TRAIN
from rosenblatt.pipeline.labelled import LabelledTable
from rosenblatt.pipeline.profile import DataProfile


@dataclass(frozen=True)
class ChunkEncoding:
    """``before`` counts the rows of each class that come ahead of the chunks that are given."""

    profile: DataProfile
    seed: int
    refits: bool

    def stats(self, chunks: Iterable[bytes], before: Any = 0) -> list[ColumnStats]:
        """Of the rows to learn from; and of the held ones, if a model is to be fitted on all."""
        count = 2 if self.refits and self.profile.has_holdout else 1
        stats = [ColumnStats(self.profile.types, bounded=True) for _ in range(count)]
        for rows, is_held in self._split(chunks, before):
            for each, is_own in zip(stats, (~is_held, is_held), strict=False):
                if is_own.any():
                    each.add(rows.table if is_own.all() else rows.take(is_own).table)
        return stats

    def encoders(self, stats: list[ColumnStats]) -> dict[str, Encoder]:
        """For each model that is to be fitted. The first of ``stats`` comes to hold the second."""
        encoders = {TRAIN: self.profile.encoder(stats[0])}
        if len(stats) > 1:
            stats[0].absorb(stats[1])
            encoders[ALL] = self.profile.encoder(stats[0])
        return encoders

    def batches(
        self, encoders: dict[str, Encoder], chunks: Iterable[bytes], before: Any = 0
    ) -> Iterator[tuple[str, Batch]]:
        """Each with the subset that it belongs to."""
        for rows, is_held in self._split(chunks, before):
            for subset, encoder in encoders.items():
                batch = Batch(canonical(encoder.transform(rows.table)), rows.labels)
                if subset == TRAIN and is_held.any():
                    yield HELD, batch.take(np.flatnonzero(is_held))
                    batch = batch.take(np.flatnonzero(~is_held))
                if len(batch):
                    yield subset, batch

    def _split(
        self, chunks: Iterable[bytes], before: Any
    ) -> Iterator[tuple[LabelledTable, np.ndarray]]:
        schema, classes = self.profile.schema, self.profile.classes
        holdout = self.profile.holdout(self.seed, before)
        # Only what `ScanStats.pack` gave in this run is unpickled, never a file that a user names.
        for table in map(pickle.loads, chunks):
            labels = class_indices(table.columns[schema.label], classes)
            rows = LabelledTable.of(table.only(schema.used), schema, classes, labels)
            if len(rows.labels):
                yield rows, holdout.pick(rows.labels)
