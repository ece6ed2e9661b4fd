"""Encoded rows on disk, read back in batches that each draw on the whole input.

Rows are gathered into runs of a batch's size. A run is shuffled and written as many small blocks,
and a batch takes its blocks evenly from all along the file, in a new choice each epoch.
"""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from io import BufferedRandom, BufferedReader

import numpy as np

from rosenblatt.common.arrays import check_structure, csr, is_sparse
from rosenblatt.errors import InputError
from rosenblatt.io.column import release_memory
from rosenblatt.learning.dataset import Batch

BATCH_BYTES = 16_000_000
_BLOCKS_A_RUN = 256
#: The arrays that rows consist of, each in a file. Only sparse rows have lengths and columns.
#: A quantity's rows have quantities in place of labels.
ARRAYS = {
    "labels": np.int32,
    "quantities": np.float64,
    "values": np.float64,
    "lengths": np.int32,
    "columns": np.int32,
    "weights": np.float64,
}

#: An open file for each of ``ARRAYS``.
StoreFiles = Mapping[str, BufferedRandom | BufferedReader]


@dataclass
class StoreIndex:
    """What a store's files hold. It is plain data, so that a checkpoint can hold it."""

    #: The number of rows of each class. Those of a quantity count as one class.
    counts: np.ndarray
    #: The total weight of each class.
    totals: np.ndarray
    n_features: int
    is_sparse: bool = False
    is_weighted: bool = False
    #: The weighted sum of the rows' squared norms.
    squares: float = 0.0
    #: For each run, the number of rows and of entries in each of its blocks: (2, blocks).
    runs: list[np.ndarray] = field(default_factory=list)
    #: The CRC-32 of each file.
    checksums: dict[str, int] = field(default_factory=dict)

    @property
    def is_quantity(self) -> bool:
        return len(self.counts) == 1

    @property
    def label_array(self) -> str:
        return "quantities" if self.is_quantity else "labels"

    @property
    def rows(self) -> int:
        return int(self.counts.sum())


class StoreWriter:
    """Fills a store's files. Without a ``seed`` the rows stay in their order."""

    def __init__(
        self, files: Mapping[str, BufferedRandom], index: StoreIndex, seed: int | None
    ) -> None:
        self._files = files
        self._index = index
        self._random = None if seed is None else np.random.default_rng(seed)
        self._waiting: list[Batch] = []
        self._waiting_bytes = 0

    def add(self, batch: Batch) -> None:
        self._waiting.append(batch)
        self._waiting_bytes += batch.__sizeof__()
        if self._waiting_bytes >= BATCH_BYTES:
            self.flush()
            release_memory()

    def finish(self) -> "Store":
        self.flush()
        return Store(self._files, self._index)

    def flush(self) -> None:
        """Write the rows that are waiting as one run."""
        if not self._waiting:
            return
        run = Batch.join(*self._waiting)
        n_blocks = min(_divide_up(self._waiting_bytes * _BLOCKS_A_RUN, BATCH_BYTES), len(run))
        self._waiting = []
        self._waiting_bytes = 0

        index = self._index
        index.is_sparse = is_sparse(run.X)
        index.squares += run.squares()
        rows = run.as_dataset(0 if index.is_quantity else len(index.counts))
        index.counts += rows.class_counts()
        index.totals += rows.class_totals()
        if self._random:
            run = run.take(self._random.permutation(len(run)))
        row_cuts = np.linspace(0, len(run), n_blocks + 1).round().astype(int)
        entry_cuts = run.X.indptr[row_cuts] if index.is_sparse else row_cuts * index.n_features
        index.runs.append(np.diff([row_cuts, entry_cuts]))

        self._write(index.label_array, run.labels)
        if index.is_weighted:
            self._write("weights", run.weights_or_ones())
        if index.is_sparse:
            self._write("values", run.X.data)
            self._write("lengths", np.diff(run.X.indptr))
            self._write("columns", run.X.indices)
        else:
            self._write("values", run.X)

    def _write(self, name: str, array: np.ndarray) -> None:
        content = np.ascontiguousarray(array, ARRAYS[name]).ravel().data
        self._files[name].write(content)
        self._files[name].flush()
        checksums = self._index.checksums
        checksums[name] = zlib.crc32(content, checksums.get(name, 0))


class Store:
    """Reads the rows back. It maps no file, since mapped pages count as the process's memory."""

    def __init__(self, files: StoreFiles, index: StoreIndex) -> None:
        self._files = files
        self.index = index
        sizes = np.hstack([np.zeros((2, 1), np.int64), *index.runs])
        # Each has an item for each block, and then the total.
        self._row_starts = np.cumsum(sizes[0])
        self._entry_starts = np.cumsum(sizes[1])

    def batches(self, seed: int | None = None, min_bytes: int = 0) -> Iterator[Batch]:
        """Every row once: in order, or with a ``seed`` in batches that each mirror the whole."""
        n_blocks = len(self._row_starts) - 1
        n_batches = min(n_blocks, _divide_up(self._n_bytes(), max(BATCH_BYTES, min_bytes)))
        if seed is None:
            groups = np.array_split(np.arange(n_blocks), n_batches)
        else:
            # Each row of the grid has neighbouring blocks, and gives one of them to each batch.
            n_places = _divide_up(n_blocks, n_batches) * n_batches
            grid = np.arange(n_places).reshape(-1, n_batches)
            groups = list(np.random.default_rng(seed).permuted(grid, axis=1).T)
        for blocks in groups:
            yield self._batch(blocks[blocks < n_blocks])

    def check(self) -> None:
        """Check the files that an earlier run left, since the compiled loops check no bounds."""
        for name, checksum in self.index.checksums.items():
            if self._checksum(name) != checksum:
                raise InputError("its rows have changed")
        for batch in self.batches():
            if self.index.is_sparse:
                check_structure(batch.X)
            if self.index.is_quantity:
                continue
            if not 0 <= batch.labels.min() <= batch.labels.max() < len(self.index.counts):
                raise InputError("its labels are not those of its classes")

    def _n_bytes(self) -> int:
        n_entries = self._entry_starts[-1]
        if self.index.is_sparse:
            return 8 * self.index.rows + 12 * n_entries
        return 4 * self.index.rows + 8 * n_entries

    def _checksum(self, name: str) -> int:
        file = self._files[name]
        file.seek(0)
        checksum = 0
        while content := file.read(BATCH_BYTES):
            checksum = zlib.crc32(content, checksum)
        return checksum

    def _batch(self, blocks: np.ndarray) -> Batch:
        labels = self._read(self.index.label_array, self._row_starts, blocks)
        values = self._read("values", self._entry_starts, blocks)
        weights = None
        if self.index.is_weighted:
            weights = self._read("weights", self._row_starts, blocks)
        shape = (len(labels), self.index.n_features)
        if not self.index.is_sparse:
            return Batch(values.reshape(shape), labels, weights)
        ends = np.zeros(len(labels) + 1, np.int32)
        np.cumsum(self._read("lengths", self._row_starts, blocks), out=ends[1:])
        columns = self._read("columns", self._entry_starts, blocks)
        return Batch(csr((values, columns, ends), shape), labels, weights)

    def _read(self, name: str, starts: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        """Some blocks of one file, as one array."""
        file = self._files[name]
        sizes = starts[blocks + 1] - starts[blocks]
        array = np.empty(sizes.sum(), ARRAYS[name])
        filled = 0
        for start, size in zip(starts[blocks].tolist(), sizes.tolist(), strict=True):
            file.seek(start * array.itemsize)
            if file.readinto(array[filled : filled + size].data) != size * array.itemsize:
                raise InputError(f"{file.name} was cut short while it was in use. Train again.")
            filled += size
        return array


def _divide_up(number: int, divisor: int) -> int:
    """Divide whole numbers, and round up."""
    return (number + divisor - 1) // divisor
