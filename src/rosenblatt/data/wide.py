"""The features that are too many for slots, and come as a sparse matrix: text, and LIBSVM's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.data.features import Surprises
from rosenblatt.data.table import Table
from rosenblatt.data.words import in_words, term_counts
from rosenblatt.errors import InputError


@dataclass(frozen=True)
class TextFeature:
    """tf-idf: ``(1 + log count)·idf`` for each known term, with the row scaled to length 1."""

    column: str
    terms: list[str]
    idf: np.ndarray

    def __post_init__(self) -> None:
        if self.idf.shape != (len(self.terms),):
            raise InputError("the terms and their weights do not fit together")

    @property
    def width(self) -> int:
        return len(self.terms)

    def name(self, place: int) -> str:
        return f"{in_words(self.terms[place])} in {self.column}"

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def matrix(self, table: Table, surprises: Surprises) -> Any:
        column = table.columns[self.column]
        terms, counts = column.once(term_counts)
        places = np.array([self._places.get(term, -1) for term in terms], np.int32)
        counts = counts[column.codes]
        matrix = _moved(counts, places[counts.indices], self.width)
        matrix.sort_indices()
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        row_of = np.repeat(np.arange(len(table), dtype=np.int32), np.diff(matrix.indptr))
        matrix.data /= np.sqrt(np.bincount(row_of, matrix.data**2, len(table)))[row_of]
        return matrix


@dataclass(frozen=True)
class BlockFeature:
    """A table's sparse block, each column divided by its scale. Centring would fill it in."""

    width: int
    first_index: int = 1  # where the training file counted from
    names: list[str] | None = None
    scales: np.ndarray | None = None

    def __post_init__(self) -> None:
        if any(part is not None and len(part) != self.width for part in (self.names, self.scales)):
            raise InputError("the sparse features and their scales do not fit together")

    def name(self, place: int) -> str:
        return self.names[place] if self.names else f"x{place + self.first_index}"

    def matrix(self, table: Table, surprises: Surprises) -> Any:
        block = table.block
        if block is None:
            raise InputError(
                f"This model was trained on sparse rows, as in a LIBSVM file, and {table.source} "
                "is a table. Give it data in the form that it was trained on."
            )
        places = block.matrix.indices
        if block.by_index:
            places = places - self.first_index
            last = self.first_index + self.width - 1
            for strays, what in ((places < 0, "index 0"), (places >= self.width, f"past {last}")):
                if rows := np.unique(
                    block.matrix.indptr.searchsorted(strays.nonzero()[0], "right")
                ).size:
                    known = f"training had the indices {self.first_index} to {last}"
                    surprises[f"extra features ({what}) are ignored, as {known}"] += rows
        elif block.matrix.shape[1] != self.width:
            raise InputError(
                f"{table.source} has {block.matrix.shape[1]:,} features, but the model is "
                f"expecting {self.width:,} features."
            )
        elif block.names and self.names and block.names != self.names:
            raise InputError(f"The attributes of {table.source} are not those of training.")
        matrix = _moved(block.matrix, places, self.width)
        if self.scales is not None:
            with np.errstate(over="ignore"):  # it shows in the score
                matrix.data /= self.scales[matrix.indices]
        return matrix


def _moved(matrix: Any, places: np.ndarray, width: int) -> Any:
    """A float64 copy with each entry in the column ``places``, less those that fall outside."""
    from scipy import sparse

    kept = (places >= 0) & (places < width)
    ends = matrix.indptr - np.flatnonzero(~kept).searchsorted(matrix.indptr)
    parts = (matrix.data[kept].astype(np.float64), places[kept], ends.astype(matrix.indptr.dtype))
    return sparse.csr_array(parts, (matrix.shape[0], width))
