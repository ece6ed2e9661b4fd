"""The column type of a table's sparse block: numbers that came as a matrix, as in a LIBSVM file."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from rosenblatt.common.arrays import Matrix, csr
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import CellReader, Novelties, StoredAs
from rosenblatt.io.table import SparseBlock, Table


@dataclass(frozen=True)
class BlockFeature:
    """Each column divided by its scale. None is centred, since that would fill in the zeros.

    It is a ``WideFeature``, but cannot inherit from that, as its ``n_features`` is a field.
    """

    n_features: int
    #: The index from which the training file counted.
    first_index: int = 1
    names: list[str] | None = None
    scales: np.ndarray | None = None

    kind: ClassVar[str] = "sparse_block"
    stored: ClassVar[StoredAs] = StoredAs(
        "block_feature", ("width", "first_index", "names", "scales"), {"width": "n_features"}
    )

    def __post_init__(self) -> None:
        for each in (self.names, self.scales):
            if each is not None and len(each) != self.n_features:
                raise InputError("the sparse features and their scales do not fit together")

    @property
    def columns(self) -> list[str]:
        return []

    def matrix(self, table: Table, novelties: Novelties) -> Matrix:
        matrix = self._unscaled(table, novelties)
        if self.scales is not None:
            with np.errstate(over="ignore"):  # An overflow is reported when it reaches the score.
                matrix.data /= self.scales[matrix.indices]
        return matrix

    def name(self, place: int) -> str:
        return self.names[place] if self.names else f"x{place + self.first_index}"

    def cell_reader(self, table: Table) -> CellReader:
        matrix = self._unscaled(table, Novelties())
        return lambda row, place: (self.name(place), float(matrix[row, place]))

    def _unscaled(self, table: Table, novelties: Novelties) -> Matrix:
        """A copy of the table's block, with the columns of training."""
        block = table.block
        if block is None:
            raise InputError(
                f"This model was trained on sparse rows, as in a LIBSVM file, and {table.source} "
                "is a table. Give it data in the form that it was trained on."
            )
        places = block.matrix.indices
        if block.by_index:
            places = places - self.first_index
            self._count_extra_features(block.matrix, places, novelties)
        elif block.matrix.shape[1] != self.n_features:
            raise InputError(
                f"{table.source} has {block.matrix.shape[1]:,} features, but the model is "
                f"expecting {self.n_features:,} features."
            )
        elif block.names and self.names and block.names != self.names:
            raise InputError(f"The attributes of {table.source} are not those of training.")
        return _moved(block.matrix, places, self.n_features)

    def _count_extra_features(
        self, matrix: Matrix, places: np.ndarray, novelties: Novelties
    ) -> None:
        last_index = self.first_index + self.n_features - 1
        known = f"training had the indices {self.first_index} to {last_index}"
        extras = {"index 0": places < 0, f"past {last_index}": places >= self.n_features}
        for which, is_extra in extras.items():
            rows = matrix.indptr.searchsorted(np.flatnonzero(is_extra), "right")
            n_rows = len(np.unique(rows))
            if n_rows:
                novelties[f"extra features ({which}) are ignored, as {known}"] += n_rows


class BlockStats:
    """The largest absolute value in each column of the block."""

    def __init__(self, is_scaled: bool) -> None:
        self._is_scaled = is_scaled
        # The block's names and how it counts, without its rows.
        self._layout = SparseBlock(None)
        # A column with no entry has -1.
        self._peaks = np.zeros(0)

    def add(self, table: Table) -> None:
        assert table.block
        matrix = table.block.matrix
        self._widen(table.block, matrix.shape[1])
        np.maximum.at(self._peaks, matrix.indices, np.abs(matrix.data))

    def absorb(self, later: Self) -> None:
        n_features = len(later._peaks)
        self._widen(later._layout, n_features)
        self._peaks[:n_features] = np.maximum(self._peaks[:n_features], later._peaks)

    def _widen(self, block: SparseBlock, n_features: int) -> None:
        self._layout = SparseBlock(None, block.names, block.by_index)
        n_new = n_features - len(self._peaks)
        if n_new > 0:
            self._peaks = np.pad(self._peaks, (0, n_new), constant_values=-1)

    def feature(self, n_classes: int) -> BlockFeature:
        peaks = self._peaks
        first_index = 1
        if self._layout.by_index:
            # A file that never uses the index 0 counts from 1.
            first_index = 1 if peaks[0] < 0 else 0
            peaks = peaks[first_index:]
        scales = None
        if self._is_scaled and ((peaks > 0) & (peaks != 1)).any():
            scales = np.where(peaks > 0, peaks, 1.0)
        return BlockFeature(len(peaks), first_index, self._layout.names, scales)


def _moved(matrix: Matrix, places: np.ndarray, n_features: int) -> Matrix:
    """A float64 copy with each entry in the column ``places``, less those that fall outside."""
    is_kept = (places >= 0) & (places < n_features)
    n_dropped_before = np.flatnonzero(~is_kept).searchsorted(matrix.indptr)
    ends = (matrix.indptr - n_dropped_before).astype(matrix.indptr.dtype)
    data = matrix.data[is_kept].astype(np.float64)
    return csr((data, places[is_kept], ends), (matrix.shape[0], n_features))
