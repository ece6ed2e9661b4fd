"""Keeping test rows apart from training rows: the splits, and the rows that repeat across them.

Splits are seeded and stratified. A *stratum* is a kind of row, such as a class, that each side of
a split should have its share of. Strata are numbered from 0, and the target says which a row is in.
A row's *key* is a hash of its cells. *Copies* are rows that share a key, and not by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from rosenblatt.common.arrays import Matrix, csr, is_sparse, row_span
from rosenblatt.common.messages import Caution, Note, counted
from rosenblatt.common.threads import in_order
from rosenblatt.io.column import Column, integers, to_numpy, utf8_bytes
from rosenblatt.io.table import Table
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
    #: Each row's stratum, if the rows of a group share one, as copies do.
    strata: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Grouping":
        strata = None if self.strata is None else self.strata[rows]
        return Grouping(self.keys[rows], self.is_time, strata)

    def joined_by(self, copy_keys: np.ndarray) -> "Grouping":
        """Groups that have copies of one row become one, unless that would take most rows."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        groups, group_of = np.unique(self.keys, return_inverse=True)
        _, firsts, copy_of = np.unique(copy_keys, return_index=True, return_inverse=True)
        ends = (group_of, group_of[firsts][copy_of])
        links = coo_array((np.ones(len(group_of)), ends), shape=(len(groups), len(groups)))
        _, joined = connected_components(links, directed=False)
        keys = joined[group_of]
        if 2 * np.bincount(keys).max() > len(keys):
            return self
        return Grouping(keys, is_time=False)

    def held_out(self, share: float, seed: int) -> np.ndarray:
        """Whether each row is held out: as near to ``share`` as whole groups come.

        Each side gets at least one group.
        """
        if self.strata is not None:
            _, firsts, group_of = np.unique(self.keys, return_index=True, return_inverse=True)
            return held_out(self.strata[firsts], share, seed)[group_of]
        group_of, sizes = self._numbered(seed)
        if len(sizes) < 2 or not share:
            return np.zeros(len(group_of), bool)
        misses = np.abs(np.cumsum(sizes[:-1]) - share * len(group_of))
        return group_of <= misses.argmin()

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Each row's fold. With fewer groups than ``count``, there are fewer folds."""
        if self.strata is not None:
            _, firsts, group_of = np.unique(self.keys, return_index=True, return_inverse=True)
            return folds(self.strata[firsts], count, seed)[group_of]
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

    def without_copies(self) -> "Sample":
        """The first of each row's copies, in their order."""
        if not self.grouping or self.grouping.strata is None:
            return self
        _, firsts = np.unique(self.grouping.keys, return_index=True)
        return Sample(self.dataset.take(np.sort(firsts)))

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
    return (_mixed(numbers) >> np.uint64(31)).astype(np.int64)


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """64 random-looking bits for each number. No two numbers get the same."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers


# Copies.

#: 2⁶⁴ over the golden ratio. Its multiples make equal values differ by their places.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_WORD_BYTES = 8
_VALUES_AT_ONCE = 20_000
#: For each length up to a word's, the bits that so many bytes fill.
_MASKS = np.array([256**length - 1 for length in range(_WORD_BYTES + 1)], np.uint64)
_MAX_KEYS = 200_000


def cell_hashes(column: Column) -> np.ndarray:
    """A hash of each row's cell, which is the same in any chunk and in any process."""
    values = column.values
    if column.is_text:
        starts = range(0, len(values), _VALUES_AT_ONCE)
        parts = [_text_hashes(values[start : start + _VALUES_AT_ONCE]) for start in starts]
        by_value = np.concatenate([np.empty(0, np.uint64), *parts])
    elif column.is_dates:
        by_value = integers(values).view(np.uint64)
    else:
        # Adding 0 turns -0.0, whose bits differ, into 0.0.
        by_value = (to_numpy(values).astype(np.float64) + 0.0).view(np.uint64)
    return by_value[column.codes]


def _text_hashes(texts: pa.Array) -> np.ndarray:
    """Hash each text, whatever its case, eight bytes at a time."""
    texts = pc.utf8_lower(texts)
    lengths = to_numpy(pc.binary_length(texts))
    content = np.append(utf8_bytes(texts), np.zeros(_WORD_BYTES, np.uint8))
    # This view has the word that starts at each byte.
    word_at = np.ndarray(len(content) - _WORD_BYTES + 1, "<u8", content.data, strides=(1,))
    n_words = (lengths + _WORD_BYTES - 1) // _WORD_BYTES
    ends = np.append(0, np.cumsum(n_words))
    places = np.arange(ends[-1]) - np.repeat(ends[:-1], n_words)
    starts = np.repeat(np.cumsum(lengths) - lengths, n_words) + _WORD_BYTES * places
    bytes_left = np.repeat(lengths, n_words) - _WORD_BYTES * places
    words = word_at[starts] & _MASKS[np.minimum(bytes_left, _WORD_BYTES)]
    return _sums(_placed(words, places), ends)


def _placed(hashes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Mix each hash with its place, so that a sum of them depends on what stands where."""
    return _mixed(hashes + (places.astype(np.uint64) + np.uint64(1)) * _GOLDEN)


def _sums(hashes: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The sum of the hashes between each of ``ends`` and the next."""
    running = np.append(np.uint64(0), np.cumsum(hashes))
    return np.diff(running[ends])


def row_keys(table: Table, names: Sequence[str]) -> np.ndarray:
    """Each row's key, from its cells in the columns ``names`` and in any sparse block."""
    keys = np.zeros(len(table), np.uint64)
    if table.block:
        matrix = table.block.matrix
        values = matrix.data.astype(np.float64)
        entries = _placed(values.view(np.uint64), matrix.indices)
        entries[values == 0] = 0
        keys = _sums(entries, matrix.indptr)
    for name in names:
        keys = _mixed(keys + _GOLDEN + cell_hashes(table.columns[name]))
    return keys


@dataclass(frozen=True)
class KeyCounts:
    """How many rows of each stratum have each of the lowest keys. Those of chunks add up.

    The lowest keys are a fair sample of the distinct rows, and each comes with all of its copies.
    """

    #: In rising order. A key is listed once for each stratum that has it.
    keys: np.ndarray
    strata: np.ndarray
    counts: np.ndarray
    #: Every key up to this one is listed.
    limit: int = 2**64 - 1

    @classmethod
    def of(cls, keys: np.ndarray, strata: np.ndarray) -> "KeyCounts":
        return cls(keys, strata, np.ones(len(keys), np.int64))._tidied()

    def __add__(self, other: "KeyCounts") -> "KeyCounts":
        keys = np.append(self.keys, other.keys)
        strata = np.append(self.strata, other.strata)
        counts = np.append(self.counts, other.counts)
        return KeyCounts(keys, strata, counts, min(self.limit, other.limit))._tidied()

    def _tidied(self) -> "KeyCounts":
        """Sort the keys, add up the entries that are alike, and halve the limit until they fit."""
        limit = self.limit
        rising = np.sort(self.keys)
        distinct = rising[_starts_of_runs(rising)]
        while distinct.searchsorted(np.uint64(limit), "right") > _MAX_KEYS:
            limit //= 2
        kept = np.flatnonzero(self.keys <= np.uint64(limit))
        kept = kept[np.lexsort((self.strata[kept], self.keys[kept]))]
        keys = self.keys[kept]
        strata = self.strata[kept]
        firsts = np.flatnonzero(_starts_of_runs(keys) | _starts_of_runs(strata))
        counts = np.add.reduceat(self.counts[kept], firsts)
        return KeyCounts(keys[firsts], strata[firsts], counts, limit)

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows with each distinct key."""
        return np.add.reduceat(self.counts, np.flatnonzero(_starts_of_runs(self.keys)))

    @property
    def n_distinct(self) -> float:
        """About how many distinct rows the whole data has."""
        return len(self.sizes) * 2**64 / (self.limit + 1)

    @property
    def conflict(self) -> float:
        """How often two rows of one key differ in stratum, as a share of how often any two do."""
        sizes = self.sizes
        firsts = np.flatnonzero(_starts_of_runs(self.keys))
        agreeing_pairs = np.add.reduceat(self.counts * (self.counts - 1), firsts)
        repeats = sizes > 1
        agreement = agreeing_pairs[repeats] / (sizes * (sizes - 1))[repeats]
        shares = np.bincount(self.strata, self.counts) / self.counts.sum()
        by_chance = 1 - (shares**2).sum()
        return float((1 - agreement.mean()) / by_chance) if by_chance else 0.0

    @property
    def are_cells(self) -> bool:
        """Whether most keys come with several strata, and once with each, as counted cells do."""
        n_strata = np.diff(np.flatnonzero(_starts_of_runs(self.keys)), append=len(self.keys))
        is_summed_up = 2 * len(self.keys) > self.counts.sum()
        return bool(is_summed_up and 2 * n_strata[n_strata > 1].sum() > len(self.keys))

    def holdout_limits(self, shares: np.ndarray, seed: int) -> np.ndarray:
        """For each stratum, the draw below which its share of the rows lies. Each keeps a key."""
        draws = draws_of(self.keys, seed)
        order = np.lexsort((draws, self.strata))
        ends = self.strata[order].searchsorted(np.arange(1, len(shares)))
        limits = np.zeros(len(shares), np.int64)
        for stratum, own in enumerate(np.split(order, ends)):
            counts = self.counts[own]
            rows_before = np.cumsum(counts) - counts
            misses = np.abs(rows_before - shares[stratum] * counts.sum())
            if len(own) and misses.argmin() > 0:
                limits[stratum] = draws[own[misses.argmin()]]
        return limits


def _starts_of_runs(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it."""
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start


def draws_of(keys: np.ndarray, seed: int) -> np.ndarray:
    """A random number for each key. Copies get the same, wherever in the data they are."""
    return scrambled(keys + np.random.SeedSequence(seed).generate_state(1, np.uint64))


# Rows that a model has seen.

_MAX_HASHES = 200_000
_ROWS_AT_ONCE = 10_000
_ABOVE_EVERY_HASH = 2**62
_BELOW_EVERY_HASH = -1
#: Wider rows use the factors again, from the first.
_MAX_FACTORS = 1_000_003

# Fewer repeats among the measured rows than these are not worth a note.
_MIN_REPEATS = 5
_MIN_SHARE = 0.02
#: Repeats are not put down to chance once there are this many times as many as it explains.
BEYOND_CHANCE = 1.5
#: An accuracy on fewer rows than this says too little to be quoted.
_MIN_ROWS_QUOTED = 50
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


def digest(n_rows: int, checksum: int) -> RowHashes:
    """What a model stores of its rows: their number, and one sum over them all.

    A row's own hash would tell whether that row was trained on. So all the rows are counted under
    a hash that none has.
    """
    hashes = np.array([_BELOW_EVERY_HASH], np.int64)
    return RowHashes(hashes, np.array([n_rows], np.int64), _BELOW_EVERY_HASH, checksum % 2**64)


def is_digest(rows: RowHashes) -> bool:
    """Whether no row has a hash of its own here. Models before format 3 stored up to 1,000."""
    return rows.limit == _BELOW_EVERY_HASH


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
    #: Whether a prediction is either right or wrong, which one of a quantity is not.
    has_accuracy: bool = True

    @classmethod
    def of(cls, known: RowHashes, X: Matrix, is_right: np.ndarray | None) -> "Repeats":
        has_accuracy = is_right is not None
        if is_right is None:
            is_right = np.zeros(X.shape[0], bool)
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
            has_accuracy=has_accuracy,
        )

    def __add__(self, other: "Repeats") -> "Repeats":
        return Repeats(
            seen=self.seen + other.seen,
            seen_right=self.seen_right + other.seen_right,
            new=self.new + other.new,
            new_right=self.new_right + other.new_right,
            checksum=self.checksum + other.checksum,
            has_accuracy=self.has_accuracy and other.has_accuracy,
        )

    @property
    def share(self) -> float:
        """The share of the rows that were seen in training."""
        return self.seen / max(1, self.seen + self.new)


class RepeatCaution(Caution):
    """The caution that test rows repeat training rows. A report words it for its own reader."""


def note_repeats(repeats: Repeats, by_chance: float, rows: str, note: Note) -> None:
    """Say how many of the rows that ``train`` measures on are copies of its training rows.

    The share ``by_chance`` of any new rows would repeat one. ``rows`` is what to call them.
    """
    if repeats.seen < _MIN_REPEATS or repeats.share < max(_MIN_SHARE, BEYOND_CHANCE * by_chance):
        return
    if not repeats.new:
        text = f"All the {rows} repeat training rows, so none tells how the model does on new ones."
        note(RepeatCaution(text))
        return
    finding = f"{repeats.share:.1%} of the {rows} repeat training rows"
    if not repeats.has_accuracy:
        note(Caution(f"{finding}, so the error on new rows may be larger than it is here."))
        return
    if repeats.new < _MIN_ROWS_QUOTED:
        note(f"{finding}, and too few are left to tell how the model does on new ones.")
        return
    on_new = repeats.new_right / repeats.new
    on_all = (repeats.seen_right + repeats.new_right) / (repeats.seen + repeats.new)
    text = f"{finding}. Without those duplicates, accuracy is {on_new:.1%}."
    noise = repeats.new**-0.5
    note(RepeatCaution(text) if on_all - on_new > max(_LARGE_GAP, noise) else text)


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
