"""What a model keeps of its training rows: to explain itself, and to compare new rows with."""

from dataclasses import dataclass

import numpy as np

from rosenblatt.models.base import require


@dataclass(frozen=True)
class ColumnBins:
    """A column's rows in bins. The last holds a number's gaps, or a category's other levels."""

    column: str
    cuts: (
        np.ndarray
    )  # between a scaled number's bins; or the level, from 1, of each of a category's
    shares: np.ndarray  # of the rows
    centres: np.ndarray  # a number's mean in each bin
    effects: np.ndarray  # (bins, scores): the column's mean contribution, less that of all rows

    def __post_init__(self) -> None:
        fits = len(self.cuts) < len(self.shares) == len(self.centres) == len(self.effects)
        require(fits, "a column's bins")


@dataclass(frozen=True)
class RowHashes:
    """The lowest hashes of some rows' features, which are a fair sample of the distinct rows."""

    hashes: np.ndarray  # sorted
    counts: np.ndarray  # the rows that have each
    limit: int  # no hash up to this is left out
    checksum: int  # of all the rows, in any order

    def lowest(self, count: int) -> "RowHashes":
        if len(self.hashes) <= count:
            return self
        hashes, counts = self.hashes[:count].copy(), self.counts[:count].copy()
        return RowHashes(hashes, counts, int(hashes[-1]), self.checksum)


@dataclass(frozen=True)
class Description:
    bins: list[ColumnBins]
    means: np.ndarray  # of the features of numbers, dates and categories, and then of the curves'
    importances: dict[str, float]  # the mean size of each column's contribution, the largest first
    rows: RowHashes
    ids: list[str]  # the columns that were left out as such
