"""The column type of sparse rows, as in a LIBSVM file."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rosenblatt.common.arrays import csr
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Novelties
from rosenblatt.io.table import Table


@dataclass(frozen=True)
class BlockFeature:
    """A table's sparse block, each column divided by its scale. Centring would fill it in."""

    n_features: int
    first_index: int = 1  # where the training file counted from
    names: list[str] | None = None
    scales: np.ndarray | None = None

    def __post_init__(self) -> None:
        if any(
            part is not None and len(part) != self.n_features for part in (self.names, self.scales)
        ):
            raise InputError("the sparse features and their scales do not fit together")

    def name(self, place: int) -> str:
        return self.names[place] if self.names else f"x{place + self.first_index}"

    def values(self, table: Table) -> Any:
        return replace(self, scales=None).matrix(table, Novelties())

    def matrix(self, table: Table, novelties: Novelties) -> Any:
        block = table.block
        if block is None:
            raise InputError(
                f"This model was trained on sparse rows, as in a LIBSVM file, and {table.source} "
                "is a table. Give it data in the form that it was trained on."
            )
        places = block.matrix.indices
        if block.by_index:
            places = places - self.first_index
            last = self.first_index + self.n_features - 1
            for strays, what in (
                (places < 0, "index 0"),
                (places >= self.n_features, f"past {last}"),
            ):
                if rows := np.unique(
                    block.matrix.indptr.searchsorted(strays.nonzero()[0], "right")
                ).size:
                    known = f"training had the indices {self.first_index} to {last}"
                    novelties[f"extra features ({what}) are ignored, as {known}"] += rows
        elif block.matrix.shape[1] != self.n_features:
            raise InputError(
                f"{table.source} has {block.matrix.shape[1]:,} features, but the model is "
                f"expecting {self.n_features:,} features."
            )
        elif block.names and self.names and block.names != self.names:
            raise InputError(f"The attributes of {table.source} are not those of training.")
        matrix = _moved(block.matrix, places, self.n_features)
        if self.scales is not None:
            with np.errstate(over="ignore"):  # it shows in the score
                matrix.data /= self.scales[matrix.indices]
        return matrix


def _moved(matrix: Any, places: np.ndarray, n_features: int) -> Any:
    """A float64 copy with each entry in the column ``places``, less those that fall outside."""

    kept = (places >= 0) & (places < n_features)
    ends = matrix.indptr - np.flatnonzero(~kept).searchsorted(matrix.indptr)
    parts = (matrix.data[kept].astype(np.float64), places[kept], ends.astype(matrix.indptr.dtype))
    return csr(parts, (matrix.shape[0], n_features))
