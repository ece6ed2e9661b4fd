"""What a model keeps of its training rows: to explain itself, and to compare new rows with."""

from dataclasses import dataclass

import numpy as np

from rosenblatt.features.encoder import Encoder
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
        dimensions = [each.ndim for each in (self.cuts, self.shares, self.centres, self.effects)]
        require(fits and dimensions == [1, 1, 1, 2], "a column's bins")


@dataclass(frozen=True)
class RowHashes:
    """The lowest hashes of some rows' features, which are a fair sample of the distinct rows."""

    hashes: np.ndarray  # sorted
    counts: np.ndarray  # the rows that have each
    limit: int  # no hash up to this is left out
    checksum: int  # of all the rows, in any order

    def __post_init__(self) -> None:
        require(self.hashes.shape == self.counts.shape == (len(self.hashes),), "the rows' hashes")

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

    def check(self, encoder: Encoder, n_means: int) -> None:
        parts = {part.column: part for part in encoder.narrow}
        require(self.means.shape == (n_means,) and len(self.rows.hashes), "the description")
        for bins in self.bins:
            levels = getattr(parts.get(bins.column), "levels", None)
            is_known = levels is None or np.isin(bins.cuts, range(1, len(levels) + 1)).all()
            fits = len(bins.shares) == len(bins.cuts) + 1 + (levels is None)
            require(bins.column in parts and is_known and fits, "the columns and their bins")


@dataclass(frozen=True)
class Choice:
    """What training chose for itself."""

    rows: int  # that it validated on
    losses: dict[str, float]  # the log loss there of each level of units
    tuned: list[str]  # the settings that it chose
