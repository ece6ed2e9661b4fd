"""Encoded rows that lie on a cluster's workers. Even a sample of them stays there."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from distributed import Future

from rosenblatt.common.progress import Progress
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Units
from rosenblatt.learning.batches import Batch
from rosenblatt.learning.cluster import Cluster
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.mixing import train_mixed
from rosenblatt.models.training_run import Fit
from rosenblatt.pipeline.rows import EncodedRows, Result, SampledRows

_SAMPLE_BYTES = 32_000_000


@dataclass
class ClusterRows(EncodedRows):
    encoder: Encoder
    cluster: Cluster
    parts: list[Future]  # each of a ``Batch``
    classes: np.ndarray

    def __post_init__(self) -> None:
        rows, sizes = zip(
            *self.cluster.results(self.cluster.map(_size, zip(self.parts))), strict=True
        )
        self.n_rows, self._share = sum(rows), min(1.0, _SAMPLE_BYTES / sum(sizes))

    def on_sample(
        self, work: Callable[[SampledRows, Progress], Result], progress: Progress
    ) -> Result:
        cluster = self.cluster
        pieces = cluster.map(_some, ((part, self._share) for part in self.parts))
        shared = cluster.share((work, self.classes))
        return cluster.result(cluster.submit(_on_sample, shared, cluster.fold(Batch.join, pieces)))

    def train(self, settings: Any, units: Units | None, progress: Progress) -> Fit:
        return train_mixed(self.cluster, self.parts, self.classes, settings, progress, units)

    def total(self, work: Callable[[Batch], Result]) -> Result:
        return total(work, self.cluster, self.parts)


def total(work: Callable[[Batch], Result], cluster: Cluster, parts: list[Future]) -> Result:
    shared = cluster.share(work)
    return cluster.result(
        cluster.fold(_sum, cluster.map(operator.call, ((shared, p) for p in parts)))
    )


def _size(part: Batch) -> tuple[int, int]:
    return len(part), part.__sizeof__()


def _some(part: Batch, share: float) -> Batch:
    rows = np.random.RandomState(0).permutation(len(part))[: int(np.ceil(share * len(part)))]
    return part.take(np.sort(rows))


def _on_sample(task: tuple[Any, np.ndarray], sample: Batch) -> Any:
    work, classes = task
    return work(SampledRows(Dataset(sample.X, sample.labels, classes)), Progress())


def _sum(*values: Any) -> Any:
    return reduce(operator.add, values)
