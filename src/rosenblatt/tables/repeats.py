"""Telling, by their hashes, which rows a model has been trained on."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, is_sparse, row_span
from rosenblatt.common.messages import Caution, Note
from rosenblatt.common.threads import in_order
from rosenblatt.models.fitted_model import RowHashes
from rosenblatt.models.linear_model import plain_dots
from rosenblatt.tables.splits import scrambled

_MAX_HASHES = 200_000
_ROWS_AT_ONCE = 50_000
_ABOVE_EVERY_HASH = 2**62
#: Wider rows use the factors again, from the first.
_MAX_FACTORS = 1_000_003

# Fewer repeats among the held-out rows than these are not worth a note.
_MIN_REPEATS = 5
_MIN_SHARE = 0.02
#: Repeats that raise the accuracy by more than this are a danger.
_LARGE_GAP = 0.03

# To say that data was trained on takes this many known rows, and this share above chance.
_MIN_ROWS_JUDGED = 10
_MIN_EXCESS = 0.15


def row_hashes(X: Matrix) -> np.ndarray:
    """Hash a weighted sum of each row, taken left to right. Saved models rely on this rule."""
    factors = _factors(min(X.shape[1], _MAX_FACTORS))
    if is_sparse(X):
        places = X.indices if X.shape[1] <= _MAX_FACTORS else X.indices % _MAX_FACTORS
        sums = csr((X.data, places, X.indptr), (X.shape[0], len(factors))) @ factors
    else:
        sums = plain_dots(X, np.resize(factors, X.shape[1]))
    # Adding 0 turns -0.0, whose bits differ, into 0.0.
    bits = (sums + 0.0).view(np.uint64)
    return (scrambled(bits) << 29) ^ scrambled(~bits)


@cache
def _factors(count: int) -> np.ndarray:
    """A random-looking factor for each feature, so small that no sum overflows."""
    return (scrambled(np.arange(1, count + 1, dtype=np.uint64)) + 2**33) * 2.0**-64


def lowest_hashes(X: Matrix) -> RowHashes:
    """A bounded sample of the hashes of the rows of ``X``."""

    def hash_span(start: int) -> np.ndarray:
        return row_hashes(row_span(X, start, start + _ROWS_AT_ONCE))

    spans = in_order(hash_span, range(0, X.shape[0], _ROWS_AT_ONCE))
    hashes = np.concatenate([np.empty(0, np.int64), *spans])
    distinct, counts = np.unique(hashes, return_counts=True)
    return RowHashes(distinct, counts, _ABOVE_EVERY_HASH, _checksum(hashes)).lowest(_MAX_HASHES)


def merge_hashes(one: RowHashes, other: RowHashes) -> RowHashes:
    """The sample of two sets of rows together."""
    hashes, places = np.unique(np.append(one.hashes, other.hashes), return_inverse=True)
    counts = np.bincount(places, np.append(one.counts, other.counts)).astype(np.int64)
    limit = min(one.limit, other.limit)
    kept = hashes <= limit
    checksum = (one.checksum + other.checksum) % 2**64
    return RowHashes(hashes[kept], counts[kept], limit, checksum).lowest(_MAX_HASHES)


def _checksum(hashes: np.ndarray) -> int:
    return int(hashes.view(np.uint64).sum())


@dataclass(frozen=True)
class Repeats:
    """How many measured rows were seen in training, how many are new, and how many are right.

    Only the rows count whose hashes are low enough to be in the model's sample.
    """

    seen: int = 0
    seen_right: int = 0
    new: int = 0
    new_right: int = 0
    #: This one is taken over all the measured rows.
    checksum: int = 0

    @classmethod
    def of(cls, known: RowHashes, X: Matrix, is_right: np.ndarray) -> "Repeats":
        hashes = row_hashes(X)
        nearest = known.hashes.take(known.hashes.searchsorted(hashes), mode="clip")
        is_seen = nearest == hashes
        is_new = ~is_seen & (hashes <= known.limit)
        return cls(
            seen=int(is_seen.sum()),
            seen_right=int((is_seen & is_right).sum()),
            new=int(is_new.sum()),
            new_right=int((is_new & is_right).sum()),
            checksum=_checksum(hashes),
        )

    def __add__(self, other: "Repeats") -> "Repeats":
        return Repeats(
            seen=self.seen + other.seen,
            seen_right=self.seen_right + other.seen_right,
            new=self.new + other.new,
            new_right=self.new_right + other.new_right,
            checksum=self.checksum + other.checksum,
        )

    @property
    def share(self) -> float:
        """The share of the rows that were seen in training."""
        return self.seen / max(1, self.seen + self.new)


def note_repeats(repeats: Repeats, rows: str, note: Note) -> None:
    """Say how many of the rows that ``train`` measures on repeat its training rows.

    ``rows`` is what to call them, such as "test rows".
    """
    if repeats.seen < _MIN_REPEATS or repeats.share < _MIN_SHARE:
        return
    if not repeats.new:
        note(f"All the {rows} repeat training rows, so none tells how the model does on new ones.")
        return
    on_new = repeats.new_right / repeats.new
    on_all = (repeats.seen_right + repeats.new_right) / (repeats.seen + repeats.new)
    text = (
        f"{repeats.share:.1%} of the {rows} repeat training rows. "
        f"Without those duplicates, accuracy is {on_new:.1%}."
    )
    noise = repeats.new**-0.5
    note(Caution(text) if on_all - on_new > max(_LARGE_GAP, noise) else text)


def note_training_rows(repeats: Repeats, known: RowHashes, source: str, note: Note) -> None:
    """Say if ``evaluate`` was given the rows that the model was trained on."""
    # Where training rows repeat each other, new ones will repeat them too.
    by_chance = known.counts[known.counts > 1].sum() / known.counts.sum()
    remedy = "so these figures flatter it. Measure on rows that it has not seen."
    if repeats.checksum % 2**64 == known.checksum:
        note(f"{source} holds the rows that the model was trained on, {remedy}")
    elif repeats.seen >= _MIN_ROWS_JUDGED and repeats.share > by_chance + _MIN_EXCESS:
        share = f"{repeats.share:.0%}"
        note(f"The model was trained on about {share} of the rows of {source}, {remedy}")
