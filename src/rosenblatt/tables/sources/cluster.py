"""The row source for a Dask cluster, whose workers each read some of the files.

Each file is a *part*. Its rows stay on the workers, and the client gets only counts, notes and
statistics.
"""

import copy
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from distributed import Future

from rosenblatt.common.messages import hint, no_note
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.features.encoder import ColumnStats, Encoder
from rosenblatt.io.read import FirstPart, notes_of_parts, read_file, read_part
from rosenblatt.learning.cluster import Cluster, connected
from rosenblatt.learning.dataset import Batch, Dataset
from rosenblatt.learning.mixing import train_mixed
from rosenblatt.models.fitted_model import TableLayout
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.config import ModelConfig, TrainConfig
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.sources import Result, RowSource
from rosenblatt.tables.sources.scan import (
    ALL,
    HELD,
    TRAIN,
    ChunkEncoding,
    Scan,
    ScannedData,
    ScanOptions,
    Tally,
    add_tallies,
)
from rosenblatt.tables.splits import Sample

_SAMPLE_BYTES = 32_000_000


@contextmanager
def read_onto_cluster(config: TrainConfig, reporter: Reporter) -> Iterator["ClusterRows"]:
    """Connect, and have the workers read the files. The rows are at hand within the block."""
    if not all(Path(path).is_file() for path in config.paths):
        lack = hint("{scheduler} needs files that workers can read, and ")
        raise InputError(lack, f"{config.source} is none.")
    if len(config.paths) == 1:
        reporter.note("Each file is one part, so one worker does all. Split it to use more.")
    with connected(config.large_data.scheduler or "", max_workers=len(config.paths)) as client:
        run = _ClusterRun(Cluster(client), config, reporter)
        yield ClusterRows(run.scan(), run, ALL)


@dataclass
class ClusterRows(RowSource):
    """One subset of the rows on a cluster. Even a sample of them stays there."""

    profile: DataProfile
    run: "_ClusterRun"
    subset: str

    @property
    def encoder(self) -> Encoder:
        return self.run.encoders[self.subset]

    @property
    def n_rows(self) -> int:
        return self._size.rows

    @cached_property
    def _parts(self) -> list[Future]:
        """The future of each file's ``Batch``. The workers drop them when this object goes."""
        return self.run.parts.pop(self.subset)

    @cached_property
    def _size(self) -> "_Size":
        cluster = self.run.cluster
        sizes = cluster.results(cluster.map(_size_of, zip(self._parts)))
        return _Size(sum(size.rows for size in sizes), sum(size.n_bytes for size in sizes))

    def training_rows(self) -> "ClusterRows":
        # Encoding waits until now, so that a fault in the options shows before that work.
        if not self.run.encoders:
            self.run.encode(self.profile)
        return replace(self, subset=TRAIN)

    def holdout_rows(self, encoder: Encoder) -> "ClusterRows":
        return replace(self, subset=HELD)

    def on_sample(self, work: Callable[[Sample, Progress], Result], progress: Progress) -> Result:
        cluster = self.run.cluster
        share = min(1.0, _SAMPLE_BYTES / self._size.n_bytes)
        pieces = cluster.map(_random_share, [(part, share) for part in self._parts])
        task = cluster.share(partial(_on_sample, work, self.profile, self.encoder))
        sample = cluster.fold(Batch.join, pieces)
        return cluster.result(cluster.submit(operator.call, task, sample))

    def train(self, config: ModelConfig, layout: TableLayout, progress: Progress) -> Fit:
        assert config.settings
        target = self.profile.target
        return train_mixed(
            self.run.cluster,
            self._parts,
            target.classes,
            config.settings,
            progress,
            layout,
            target.typical_label,
        )

    def total(
        self,
        work: Callable[[Batch], Result],
        add: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        cluster = self.run.cluster
        task = cluster.share(work)
        results = cluster.map(operator.call, [(task, part) for part in self._parts])
        return cluster.result(cluster.fold(partial(_add_up, add), results))


class _ClusterRun:
    """The client's side of reading and encoding the files, which all the subsets share."""

    def __init__(self, cluster: Cluster, config: TrainConfig, reporter: Reporter) -> None:
        self.cluster = cluster
        self._config = config
        self._reporter = reporter
        #: For each file, the future of its packed chunks, and each stratum's rows ahead of it.
        self._files: list[tuple[Future, np.ndarray]] = []
        # Each of these is by subset.
        self.encoders: dict[str, Encoder] = {}
        self.parts: dict[str, list[Future]] = {}

    def scan(self) -> DataProfile:
        """Have each file read once, into packed chunks on a worker."""
        cluster = self.cluster
        # The test rows may be a large frame, and are measured here.
        outputs = replace(self._config.outputs, test=None)
        config = cluster.share(replace(self._config, outputs=outputs))
        folder = str(Path.cwd())

        # All is handed out before any is awaited, so that no worker waits for the client.
        first = cluster.submit(_read_first_chunk, config, folder)
        calls = [(first, folder, path, number) for number, path in enumerate(self._config.paths)]
        files = cluster.map(_scan_file, calls)
        notes_by_file = cluster.map(operator.attrgetter("notes"), zip(files))
        scans = cluster.map(operator.attrgetter("scan"), zip(files))
        settled = cluster.submit(_settle_profile, cluster.fold(_merge_scans, scans), config)
        chunks = cluster.map(operator.attrgetter("chunks"), zip(files))
        self._wait("Reading", files)

        note = notes_of_parts(self._reporter.note)
        for notes in cluster.results(notes_by_file):
            for text in notes:
                note(text)
        scanned, notes = cluster.result(settled)
        for text in notes:
            note(text)
        shared = cluster.share(scanned)
        tallies = cluster.map(ScannedData.tally, [(shared, own) for own in chunks])
        counts_by_file = cluster.map(_count_strata, [(shared, own) for own in tallies])
        tally = cluster.result(cluster.fold(add_tallies, tallies))
        profile: DataProfile = scanned.settled(tally, self._config, note)
        counts = np.array(cluster.results(counts_by_file))
        before = np.cumsum(counts, axis=0) - counts
        self._files = list(zip(chunks, before, strict=True))
        return profile

    def encode(self, profile: DataProfile) -> None:
        """Have the packed chunks turned into a batch for each file and subset."""
        cluster = self.cluster
        files = self._files
        # The workers may drop the packed chunks once this is done.
        self._files = []
        config = self._config
        encoding = cluster.share(ChunkEncoding(profile, config.model.seed, config.refits))
        stats = cluster.map(ChunkEncoding.stats, [(encoding, *file) for file in files])
        encoders = cluster.submit(_make_encoders, encoding, cluster.fold(_merge_stats, stats))
        encoded = cluster.map(_encode_file, [(encoding, encoders, *file) for file in files])
        subset_names = cluster.map(list, zip(encoded))
        self._wait("Gathering statistics", stats)
        del stats
        self.encoders = cluster.result(encoders)
        self._wait("Encoding", subset_names)
        for batches, subsets in zip(encoded, cluster.results(subset_names), strict=True):
            for subset in subsets:
                part = cluster.submit(operator.getitem, batches, subset)
                self.parts.setdefault(subset, []).append(part)

    def _wait(self, stage: str, futures: list[Future]) -> None:
        with self._reporter.stage(stage) as progress:
            progress.begin(len(futures))
            for future in futures:
                self.cluster.wait(future)
                progress.advance(1)


# The rest runs on the workers. A task may run again, so it changes nothing that it is given.


class _Size(NamedTuple):
    rows: int
    n_bytes: int


class _ScannedFile(NamedTuple):
    scan: Scan
    chunks: list[bytes]
    notes: list[str]


def _worker_path(path: str, folder: str) -> str:
    """The client's ``path``, for a worker that may have started in another folder."""
    whole = Path(folder, path)
    if not whole.is_file():
        raise InputError(
            f"A worker finds no file {whole}. Every worker must see the files at the same path as "
            "this machine does."
        )
    return str(whole)


def _read_first_chunk(config: TrainConfig, folder: str) -> tuple[ScanOptions, FirstPart]:
    """Settle by the first chunk of rows what every file must agree with."""
    read = read_file if len(config.paths) == 1 else read_part
    for path in config.paths:
        for chunk in read(_worker_path(path, folder), path, config.reading, no_note, Progress()):
            return ScanOptions.of(config, chunk), FirstPart(chunk, config.reading)
    raise NoRowsError(f"No file of {config.source} has rows of data.")


def _scan_file(
    first: tuple[ScanOptions, FirstPart], folder: str, path: str, number: int
) -> _ScannedFile:
    options, first_part = first
    scan = Scan(options, seed=number)
    reporter = Reporter()
    chunks = read_part(_worker_path(path, folder), path, first_part, reporter.note, Progress())
    return _ScannedFile(scan, list(scan.pack(chunks)), reporter.notes)


def _count_strata(scanned: ScannedData, tally: Tally) -> np.ndarray:
    """The number of a file's rows in each stratum."""
    return tally.census.counts if tally.census else np.zeros_like(scanned.profile.counts)


def _merge_scans(*scans: Scan) -> Scan:
    merged = Scan(scans[0].options)
    for scan in scans:
        merged.absorb(scan)
    return merged


def _settle_profile(scan: Scan, config: TrainConfig) -> tuple[ScannedData, list[str]]:
    reporter = Reporter()
    own_copy = _merge_scans(scan)
    scanned = own_copy.settle(config.source, reporter.note)
    return scanned, reporter.notes


def _merge_stats(*files: list[ColumnStats]) -> list[ColumnStats]:
    merged = copy.deepcopy(files[0])
    for file in files[1:]:
        for total, stats in zip(merged, file, strict=True):
            total.absorb(stats)
    return merged


def _make_encoders(encoding: ChunkEncoding, stats: list[ColumnStats]) -> dict[str, Encoder]:
    return encoding.encoders(copy.deepcopy(stats))


def _encode_file(
    encoding: ChunkEncoding, encoders: dict[str, Encoder], chunks: list[bytes], before: np.ndarray
) -> dict[str, Batch]:
    """A file's rows, in one batch for each subset."""
    batches: dict[str, list[Batch]] = {}
    for subset, batch in encoding.batches(encoders, chunks, before):
        batches.setdefault(subset, []).append(batch)
    # Popping frees each subset's pieces before the next is joined.
    return {subset: Batch.join(*batches.pop(subset)) for subset in list(batches)}


def _size_of(part: Batch) -> _Size:
    return _Size(len(part), part.__sizeof__())


def _random_share(part: Batch, share: float) -> Batch:
    count = int(np.ceil(share * len(part)))
    rows = np.random.RandomState(0).permutation(len(part))[:count]
    return part.take(np.sort(rows))


def _on_sample(
    work: Callable[[Sample, Progress], Result], profile: DataProfile, encoder: Encoder, rows: Batch
) -> Result:
    dataset = Dataset(rows.X, rows.labels, profile.target.classes, rows.sample_weight)
    return work(profile.sample(dataset, encoder), Progress())


def _add_up(add: Callable[[Result, Result], Result], *results: Result) -> Result:
    return reduce(add, results)
