"""Rows on a Dask cluster, whose workers each read some of the files."""

import copy
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Future

from rosenblatt.common.messages import hint, no_note
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.features.column_stats import ColumnStats
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import LabelStats
from rosenblatt.features.units import Units
from rosenblatt.io.read import FirstPart, notes_of_parts, read_file, read_part
from rosenblatt.learning.batches import Batch
from rosenblatt.learning.cluster import Cluster, connected
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.mixing import train_mixed
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.fit import Trained
from rosenblatt.tables.measurement import Measurement
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.sources.backend import HELD, Backend, measure_batch
from rosenblatt.tables.sources.rows import EncodedRows, Result, SampledRows
from rosenblatt.tables.sources.scan import ChunkEncoding, ScanOptions, ScanStats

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


#: What reading a part gives: its statistics, its packed chunks and its notes.
ScannedPart = tuple[ScanStats, list[bytes], list[str]]


class ClusterBackend(Backend):
    """The client's side. What it gets back is counts, notes and statistics."""

    @contextmanager
    def reading(self) -> Iterator[None]:
        config = replace(self.config, test=None)  # which stays here
        if not all(Path(path).is_file() for path in config.paths):
            lack = hint("{scheduler} needs files that workers can read, and ")
            raise InputError(lack, f"{config.source} is none.")
        if len(config.paths) == 1:
            self.reporter.note(
                "Each file is one part, so one worker does all. Split it to use more."
            )
        with connected(config.scheduler or "", max_workers=len(config.paths)) as client:
            self._cluster = Cluster(client)
            self._read(self._cluster.share(config), str(Path.cwd()))
            yield

    def _read(self, config: Future, folder: str) -> None:
        cluster, note = self._cluster, notes_of_parts(self.reporter.note)
        options, paths = cluster.submit(_scan_options, config, folder), self.config.paths
        parts = cluster.map(_scan, ((options, folder, path, k) for k, path in enumerate(paths)))
        # All is handed out before any is awaited, so that no worker waits for the client.
        findings = cluster.map(_findings, zip(parts))
        stats = cluster.fold(_merged_scans, cluster.map(operator.itemgetter(0), zip(parts)))
        profile = cluster.submit(_profile, stats, config)
        chunks = cluster.map(operator.itemgetter(1), zip(parts))
        self._wait("Reading", parts)
        labels, notes = zip(*cluster.results(findings), strict=True)
        for text in chain(*notes):
            note(text)
        self.profile, texts = cluster.result(profile)
        for text in texts:
            note(text)
        counts = np.array([each.class_counts(self.profile.classes) for each in labels])
        self._files = list(zip(chunks, np.cumsum(counts, axis=0) - counts, strict=True))

    def rows(self, subset: str) -> EncodedRows:
        encoders, subsets = self._encoded
        return ClusterRows(
            encoders[subset], self._cluster, subsets.pop(subset), self.profile.classes
        )

    def measure_on_holdout(self, trained: Trained) -> Measurement:
        work = partial(measure_batch, trained.model, trained.hashes)
        return total(work, self._cluster, self._encoded[1].pop(HELD))

    @cached_property
    def _encoded(self) -> tuple[dict[str, Encoder], dict[str, list[Future]]]:
        """The encoders, and for each subset its batch from every file."""
        cluster, files, self._files = self._cluster, self._files, []
        seed = self.config.settings.random_state
        encoding = cluster.share(ChunkEncoding(self.profile, seed, self.config.refits))
        stats = cluster.map(ChunkEncoding.stats, ((encoding, *file) for file in files))
        encoders = cluster.submit(_encoders, encoding, cluster.fold(_merged_columns, stats))
        encoded = cluster.map(_encode, ((encoding, encoders, *file) for file in files))
        names = cluster.map(list, zip(encoded))
        self._wait("Gathering statistics", stats)
        del stats
        known, subsets = cluster.result(encoders), dict[str, list[Future]]()
        self._wait("Encoding", names)
        for each, own in zip(encoded, cluster.results(names), strict=True):
            for name in own:
                subsets.setdefault(name, []).append(cluster.submit(operator.getitem, each, name))
        return known, subsets

    def _wait(self, stage: str, futures: list[Future]) -> None:
        with self.reporter.stage(stage) as progress:
            progress.begin(len(futures))
            for future in futures:
                self._cluster.wait(future)
                progress.advance(1)


# The rest runs on the workers. A task may run again, so it changes nothing that it is given.


def _found(path: str, folder: str) -> str:
    """The client's path, from a worker that may have started in another folder."""
    if not Path(folder, path).is_file():
        raise InputError(
            f"A worker finds no file {Path(folder, path)}. Every worker must see the files at the "
            "same path as this machine does."
        )
    return str(Path(folder, path))


def _scan_options(config: TrainConfig, folder: str) -> tuple[ScanOptions, FirstPart]:
    read = read_file if len(config.paths) == 1 else read_part
    for path in config.paths:
        for chunk in read(_found(path, folder), path, config.reading, no_note, Progress()):
            return ScanOptions.of(config, chunk), FirstPart(chunk, config.reading)
    raise NoRowsError(f"No file of {config.source} has rows of data.")


def _scan(first: tuple[ScanOptions, FirstPart], folder: str, path: str, number: int) -> ScannedPart:
    stats, reporter = ScanStats(first[0], number), Reporter()
    chunks = read_part(_found(path, folder), path, first[1], reporter.note, Progress())
    return stats, list(stats.pack(chunks)), reporter.notes


def _findings(part: ScannedPart) -> tuple[LabelStats, list[str]]:
    return part[0].labels, part[2]


def _merged_scans(*parts: ScanStats) -> ScanStats:
    merged = ScanStats(parts[0].options)
    for stats in parts:
        merged.absorb(stats)
    return merged


def _profile(stats: ScanStats, config: TrainConfig) -> tuple[DataProfile, list[str]]:
    reporter = Reporter()
    return _merged_scans(stats).profile(
        config.source, config.holdout, reporter.note
    ), reporter.notes


def _merged_columns(*groups: list[ColumnStats]) -> list[ColumnStats]:
    merged = copy.deepcopy(groups[0])
    for group in groups[1:]:
        for own, stats in zip(merged, group, strict=True):
            own.absorb(stats)
    return merged


def _encoders(encoding: ChunkEncoding, stats: list[ColumnStats]) -> dict[str, Encoder]:
    return encoding.encoders(copy.deepcopy(stats))


def _encode(encoding: ChunkEncoding, *task: Any) -> dict[str, Batch]:
    batches: dict[str, list[Batch]] = {}
    for subset, batch in encoding.batches(*task):
        batches.setdefault(subset, []).append(batch)
    return {subset: Batch.join(*batches.pop(subset)) for subset in list(batches)}
