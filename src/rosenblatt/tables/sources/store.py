"""Encoded rows on disk, read back in batches that each draw on the whole input.

Rows are gathered into runs of a batch's size. A run is shuffled and written as many small blocks,
and a batch takes its blocks evenly from all along the file, in a new choice each epoch.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from rosenblatt.common.arrays import check_structure, csr, is_sparse
from rosenblatt.errors import InputError
from rosenblatt.learning.batches import Batch

BATCH_BYTES = 16_000_000
_BLOCKS_A_RUN = 256

#: The arrays that rows consist of, each in a file. Dense rows have only the first two.
ARRAYS = {"labels": np.int32, "values": np.float64, "lengths": np.int32, "columns": np.int32}


@dataclass
class Index:
    """What the files hold. Plain data, so that a checkpoint can hold it."""

    counts: np.ndarray  # the rows of each class
    n_features: int
    is_sparse: bool = False
    squares: float = 0.0  # the sum of the rows' squared norms
    #: For each run, the rows and the entries of each of its blocks.
    runs: list[np.ndarray] = field(default_factory=list)
    checksums: dict[str, int] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return int(self.counts.sum())


class Writer:
    def __init__(self, files: dict[str, BinaryIO], index: Index, seed: int | None) -> None:
        """Without a ``seed`` the rows stay in their order."""
        self._files, self._index = files, index
        self._random = None if seed is None else np.random.default_rng(seed)
        self._waiting: list[Batch] = []
        self._waiting_bytes = 0

    def add(self, batch: Batch) -> None:
        self._waiting.append(batch)
        self._waiting_bytes += batch.__sizeof__()
        if self._waiting_bytes >= BATCH_BYTES:
            self.flush()

    def finish(self) -> "Store":
        self.flush()
        return Store(self._files, self._index)

    def flush(self) -> None:
        if not self._waiting:
            return
        index, run = self._index, Batch.join(*self._waiting)
        blocks = -(-self._waiting_bytes * _BLOCKS_A_RUN // BATCH_BYTES)
        self._waiting, self._waiting_bytes = [], 0
        index.is_sparse, index.squares = is_sparse(run.X), index.squares + run.squares()
        index.counts += np.bincount(run.labels, minlength=len(index.counts))
        if self._random:
            run = run.take(self._random.permutation(len(run)))
        X, cuts = run.X, np.linspace(0, len(run), min(blocks, len(run)) + 1).round().astype(int)
        entries = X.indptr[cuts] if index.is_sparse else cuts * index.n_features
        index.runs.append(np.diff([cuts, entries]))
        rest = (X.data, np.diff(X.indptr), X.indices) if index.is_sparse else (X,)
        for (name, dtype), array in zip(ARRAYS.items(), (run.labels, *rest), strict=False):
            content = np.ascontiguousarray(array, dtype).ravel().data
            self._files[name].write(content)
            self._files[name].flush()
            index.checksums[name] = zlib.crc32(content, index.checksums.get(name, 0))


class Store:
    """Reads with plain calls: the pages of a mapped file would count as this process's memory."""

    def __init__(self, files: dict[str, BinaryIO], index: Index) -> None:
        self._files, self.index = files, index
        sizes = np.hstack([np.zeros((2, 1), np.int64), *index.runs])
        self._row_starts, self._entry_starts = np.cumsum(sizes, axis=1)

    def batches(self, seed: int | None = None, min_bytes: int = 0) -> Iterator[Batch]:
        """Every row once: in order, or with a ``seed`` in batches that each mirror the whole."""
        blocks, rows, entries = len(self._row_starts) - 1, self.index.rows, self._entry_starts[-1]
        size = 8 * rows + 12 * entries if self.index.is_sparse else 4 * rows + 8 * entries
        count = min(blocks, -(-size // max(BATCH_BYTES, min_bytes)))
        if seed is None:
            groups: Any = np.array_split(np.arange(blocks), count)
        else:
            grid = np.arange(-(-blocks // count) * count).reshape(-1, count)
            groups = np.random.default_rng(seed).permuted(grid, axis=1).T
        for group in groups:
            yield self._batch(group[group < blocks])

    def check(self) -> None:
        """For files that an earlier run left. The compiled loops check no bounds."""
        sums = dict.fromkeys(self.index.checksums, 0)
        for name in sums:
            self._files[name].seek(0)
            while content := self._files[name].read(BATCH_BYTES):
                sums[name] = zlib.crc32(content, sums[name])
        if sums != self.index.checksums:
            raise InputError("its rows have changed")
        for batch in self.batches():
            if self.index.is_sparse:
                check_structure(batch.X)
            if not 0 <= batch.labels.min() <= batch.labels.max() < len(self.index.counts):
                raise InputError("its labels are not those of its classes")

    def _batch(self, blocks: np.ndarray) -> Batch:
        labels = self._read("labels", self._row_starts, blocks)
        values = self._read("values", self._entry_starts, blocks)
        shape = (len(labels), self.index.n_features)
        if not self.index.is_sparse:
            return Batch(values.reshape(shape), labels)
        ends = np.zeros(len(labels) + 1, np.int32)
        np.cumsum(self._read("lengths", self._row_starts, blocks), out=ends[1:])
        columns = self._read("columns", self._entry_starts, blocks)
        return Batch(csr((values, columns, ends), shape), labels)

    def _read(self, name: str, starts: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        file: Any = self._files[name]
        sizes = starts[blocks + 1] - starts[blocks]
        array, filled = np.empty(sizes.sum(), ARRAYS[name]), 0
        for start, size in zip(starts[blocks].tolist(), sizes.tolist(), strict=True):
            file.seek(start * array.itemsize)
            if file.readinto(array[filled : filled + size].data) != size * array.itemsize:
                raise InputError(f"{file.name} was cut short while it was in use. Train again.")
            filled += size
        return array
