"""Telling, by their hashes, which rows a model has been trained on."""

from dataclasses import astuple, dataclass
from functools import cache

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, is_sparse
from rosenblatt.common.messages import Caution, Note
from rosenblatt.models.fitted_model import RowHashes
from rosenblatt.models.linear_model import plain_dots
from rosenblatt.tables.splits import scrambled

_MAX_HASHES = 200_000
_ALL = 2**33  # above every hash that `scrambled` gives
_FACTORS = 1_000_003
_MIN_REPEATS, _MIN_SHARE, _LARGE_GAP = 5, 0.02, 0.03
_MIN_ROWS_JUDGED, _MIN_EXCESS = 10, 0.15


@cache
def _factors(count: int) -> np.ndarray:
    """So small that no sum overflows."""
    return (scrambled(np.arange(1, count + 1, dtype=np.uint64)) + _ALL) * 2.0**-64


def row_hashes(X: Matrix) -> np.ndarray:
    """From a weighted sum of each row, taken left to right. Saved models rely on this rule."""
    factors = _factors(min(X.shape[1], _FACTORS))
    if is_sparse(X):
        places = X.indices if X.shape[1] <= _FACTORS else X.indices % _FACTORS
        sums = csr((X.data, places, X.indptr), (X.shape[0], len(factors))) @ factors
    else:
        sums = plain_dots(X, np.resize(factors, X.shape[1]))
    bits = (sums + 0.0).view(np.uint64)  # not -0.0
    return scrambled(bits) << 29 ^ scrambled(~bits)


def lowest_of(hashes: np.ndarray) -> RowHashes:
    whole = RowHashes(*np.unique(hashes, return_counts=True), 2**62, _checksum(hashes))
    return whole.lowest(_MAX_HASHES)


def merged(one: RowHashes, other: RowHashes) -> RowHashes:
    limit = min(one.limit, other.limit)
    hashes, places = np.unique(np.append(one.hashes, other.hashes), return_inverse=True)
    counts = np.bincount(places, np.append(one.counts, other.counts)).astype(np.int64)
    kept, checksum = hashes <= limit, (one.checksum + other.checksum) % 2**64
    return RowHashes(hashes[kept], counts[kept], limit, checksum).lowest(_MAX_HASHES)


def _checksum(hashes: np.ndarray) -> int:
    return int(hashes.view(np.uint64).sum())


@dataclass(frozen=True)
class Repeats:
    """Counts of the measured rows whose hashes are low enough to be judged."""

    seen: int = 0
    seen_right: int = 0
    new: int = 0
    new_right: int = 0
    checksum: int = 0  # of all the measured rows

    @classmethod
    def of(cls, known: RowHashes, X: Matrix, is_right: np.ndarray) -> "Repeats":
        hashes = row_hashes(X)
        is_seen = known.hashes.take(known.hashes.searchsorted(hashes), mode="clip") == hashes
        is_new = ~is_seen & (hashes <= known.limit)
        masks = (is_seen, is_seen & is_right, is_new, is_new & is_right)
        return cls(*(int(mask.sum()) for mask in masks), checksum=_checksum(hashes))  # type: ignore[misc]

    def __add__(self, other: "Repeats") -> "Repeats":
        return Repeats(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def share(self) -> float:
        return self.seen / max(1, self.seen + self.new)


def note_repeats(repeats: Repeats, rows: str, note: Note) -> None:
    """For the ``rows`` that ``train`` measures on."""
    if repeats.seen < _MIN_REPEATS or repeats.share < _MIN_SHARE:
        return
    if not repeats.new:
        note(f"All the {rows} repeat training rows, so none tells how the model does on new ones.")
        return
    new = repeats.new_right / repeats.new
    gap = (repeats.seen_right + repeats.new_right) / (repeats.seen + repeats.new) - new
    text = f"{repeats.share:.1%} of the {rows} repeat training rows. "
    text += f"Without those duplicates, accuracy is {new:.1%}."
    note(Caution(text) if gap > max(_LARGE_GAP, repeats.new**-0.5) else text)


def note_training_rows(repeats: Repeats, known: RowHashes, source: str, note: Note) -> None:
    """For ``evaluate``. Where training rows repeat each other, new ones do so too, by chance."""
    by_chance = known.counts[known.counts > 1].sum() / known.counts.sum()
    remedy = "so these figures flatter it. Measure on rows that it has not seen."
    if repeats.checksum % 2**64 == known.checksum:
        note(f"{source} holds the rows that the model was trained on, {remedy}")
    elif repeats.seen >= _MIN_ROWS_JUDGED and repeats.share > by_chance + _MIN_EXCESS:
        note(
            f"The model was trained on about {repeats.share:.0%} of the rows of {source}, {remedy}"
        )
