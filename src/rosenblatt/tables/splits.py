"""Keeping test rows apart from training rows: the splits, and the rows that repeat across them.

Splits are seeded and stratified. A *stratum* is a kind of row, such as a class, that each side of
a split should have its share of. Strata are numbered from 0, and the target says which a row is in.
"""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.arrays import Matrix, csr, is_sparse, row_span
from rosenblatt.common.messages import Caution, Note, counted
from rosenblatt.common.threads import in_order
from rosenblatt.models.fitted_model import RowHashes
from rosenblatt.models.linear_model import plain_dots

if TYPE_CHECKING:
    from rosenblatt.learning.dataset import Dataset

#: With fewer rows, a holdout would say little and cost much.
_MIN_FOR_A_HOLDOUT = 20
_ROWS_IN_CACHE = 30_000


def holdout_quotas(counts: np.ndarray, share: float, note: Note) -> np.ndarray:
    """How many rows each stratum gives to the holdout. Very few rows give none, with a note."""
    rows = int(counts.sum())
    held = quotas(counts, share if rows >= _MIN_FOR_A_HOLDOUT else 0)
    if share and not held.any():
        note(f"{counted(rows, 'row')} are too few to hold any out, so none tests the model.")
    return held


def quotas(counts: np.ndarray, share: float) -> np.ndarray:
    """``share`` of each stratum's rows, in whole numbers. Each keeps a row to train on."""
    # Rounding the running total keeps the whole share right however small the strata are.
    wanted = np.diff(np.round(np.cumsum(counts) * share), prepend=0)
    return np.clip(wanted, 0, np.maximum(counts - 1, 0)).astype(np.int64)


class Holdout:
    """Picks ``quotas[s]`` of the ``counts[s]`` rows of each stratum ``s``.

    A stratum that gives up q rows is cut, in file order, into q stretches of equal length, and one
    row is drawn from each. So the pick is the same whether the rows come at once or in chunks.

    >>> strata = np.array([0, 0, 0, 0, 1, 1])
    >>> Holdout([4, 2], [2, 1], seed=0).pick(strata).reshape(3, 2).sum(axis=1).tolist()
    [1, 1, 1]
    """

    def __init__(
        self, counts: ArrayLike, quotas: ArrayLike, seed: int, before: ArrayLike = 0
    ) -> None:
        """``before`` counts each stratum's rows ahead of the first that ``pick`` will be given."""
        self._counts = np.array(counts, np.int64)
        self._quotas = np.array(quotas, np.int64)
        self._seen = np.zeros_like(self._counts) + np.asarray(before)
        self._seeds = np.random.SeedSequence(seed).generate_state(len(self._counts), np.uint64)

    def pick(self, strata: np.ndarray) -> np.ndarray:
        """Whether each of the next rows is held out."""
        parts = np.array_split(strata, 1 + len(strata) // _ROWS_IN_CACHE)
        return np.concatenate([self._pick(part) for part in parts])

    def _pick(self, strata: np.ndarray) -> np.ndarray:
        ranks = self._ranks(strata)
        n_rows = self._counts[strata]
        n_stretches = np.maximum(self._quotas, 1)[strata]
        stretch = ((ranks + 1) * n_stretches - 1) // n_rows
        start = stretch * n_rows // n_stretches
        stop = (stretch + 1) * n_rows // n_stretches
        draws = scrambled(self._seeds[strata] + stretch.astype(np.uint64))
        is_drawn = ranks == start + draws % (stop - start)
        return is_drawn & (self._quotas[strata] > 0)

    def _ranks(self, strata: np.ndarray) -> np.ndarray:
        """For each of the next rows, how many rows of its stratum come before it in the data."""
        sizes = np.bincount(strata, minlength=len(self._counts))
        starts = np.cumsum(sizes) - sizes
        ranks = np.empty(len(strata), np.int64)
        ranks[np.argsort(strata, kind="stable")] = np.arange(len(strata))
        ranks += (self._seen - starts)[strata]
        self._seen += sizes
        return ranks


def held_out(strata: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Whether each row is held out, where all the rows are at hand."""
    counts = np.bincount(strata)
    return Holdout(counts, quotas(counts, share), seed).pick(strata)


def folds(strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold for cross-validation. Each stratum is shuffled, then dealt out like cards."""
    shuffled = np.random.RandomState(seed).permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    fold_of = np.empty(len(strata), np.int64)
    fold_of[by_stratum] = np.arange(len(strata)) % count
    return fold_of


@dataclass(frozen=True)
class Grouping:
    """Groups of rows that must stay on one side of a split. Of times, the latest are held out."""

    #: For each row, the number of its group, or its time.
    keys: np.ndarray
    is_time: bool

    def take(self, rows: np.ndarray) -> "Grouping":
        return Grouping(self.keys[rows], self.is_time)

    def held_out(self, share: float, seed: int) -> np.ndarray:
        """Whether each row is held out: as near to ``share`` as whole groups come.

        Each side gets at least one group.
        """
        group_of, sizes = self._numbered(seed)
        if len(sizes) < 2 or not share:
            return np.zeros(len(group_of), bool)
        misses = np.abs(np.cumsum(sizes[:-1]) - share * len(group_of))
        return group_of <= misses.argmin()

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Each row's fold. With fewer groups than ``count``, there are fewer folds."""
        group_of, sizes = self._numbered(seed)
        if not self.is_time:
            return group_of % count
        rows_before = np.cumsum(sizes) - sizes
        # A large group may span a whole fold, so the folds are numbered again without gaps.
        _, fold_of_group = np.unique(rows_before * count // len(group_of), return_inverse=True)
        return fold_of_group[group_of]

    def _numbered(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's group, numbered from the latest time or at random; and the groups' sizes."""
        keys, group_of = np.unique(-self.keys, return_inverse=True)
        if not self.is_time:
            group_of = np.random.RandomState(seed).permutation(len(keys))[group_of]
        return group_of, np.bincount(group_of)


class Sample(NamedTuple):
    """Encoded rows that are held in memory and mirror the whole, with their groups if any."""

    dataset: "Dataset"
    grouping: Grouping | None = None

    def at_most(self, count: int, seed: int) -> "Sample":
        """A random ``count`` of the rows, in their order."""
        if self.dataset.n_rows <= count:
            return self
        shuffled = np.random.RandomState(seed).permutation(self.dataset.n_rows)
        rows = np.sort(shuffled[:count])
        grouping = self.grouping.take(rows) if self.grouping else None
        return Sample(self.dataset.take(rows), grouping)


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """A random-looking number below 2³³ for each, by the mixing steps of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return (numbers >> np.uint64(31)).astype(np.int64)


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
