"""A seeded, stratified holdout that is the same whether the rows come at once or in chunks.

A class that gives up q of its rows is cut, in file order, into q stretches of equal length, and
one row is drawn from each.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.messages import Note, counted

#: With fewer rows, a holdout would say little and cost much.
_MIN_FOR_A_HOLDOUT = 20
_ROWS_IN_CACHE = 30_000


def holdout_quotas(counts: np.ndarray, share: float, note: Note) -> np.ndarray:
    rows = int(counts.sum())
    held = quotas(counts, share if rows >= _MIN_FOR_A_HOLDOUT else 0)
    if share and not held.any():
        note(f"{counted(rows, 'row')} are too few to hold any out, so none tests the model.")
    return held


def quotas(counts: np.ndarray, share: float) -> np.ndarray:
    """How many rows each class gives up. Every class keeps a row to train on."""
    # Rounding the running total keeps the whole share right however small the classes are.
    wanted = np.diff(np.round(np.cumsum(counts) * share), prepend=0)
    return np.clip(wanted, 0, np.maximum(counts - 1, 0)).astype(np.int64)


class Holdout:
    """Picks ``quotas[c]`` of the ``counts[c]`` rows of each class.

    >>> labels = np.array([0, 0, 0, 0, 1, 1])
    >>> Holdout([4, 2], [2, 1], seed=0).pick(labels).reshape(3, 2).sum(axis=1).tolist()
    [1, 1, 1]
    """

    def __init__(
        self, counts: ArrayLike, quotas: ArrayLike, seed: int, before: ArrayLike = 0
    ) -> None:
        """``before`` counts each class's rows ahead of the first that ``pick`` will be given."""
        self._counts, self._quotas = np.array(counts, np.int64), np.array(quotas, np.int64)
        self._seen = np.zeros_like(self._counts) + np.asarray(before)
        self._keys = np.random.SeedSequence(seed).generate_state(len(self._counts), np.uint64)

    def pick(self, labels: np.ndarray) -> np.ndarray:
        """Whether each of the next rows is held out. ``labels`` are indices of classes."""
        parts = np.array_split(labels, 1 + len(labels) // _ROWS_IN_CACHE)
        return np.concatenate(list(map(self._pick, parts)))

    def _pick(self, labels: np.ndarray) -> np.ndarray:
        sizes = np.bincount(labels, minlength=len(self._counts))
        ranks = np.empty(len(labels), np.int64)
        ranks[np.argsort(labels, kind="stable")] = np.arange(len(labels))
        ranks += (self._seen - (np.cumsum(sizes) - sizes))[labels]
        self._seen += sizes

        rows, quotas = self._counts[labels], np.maximum(self._quotas, 1)[labels]
        stretch = ((ranks + 1) * quotas - 1) // rows
        start, stop = stretch * rows // quotas, (stretch + 1) * rows // quotas
        draws = scrambled(self._keys[labels] + stretch.astype(np.uint64))
        return (ranks == start + draws % (stop - start)) & (self._quotas[labels] > 0)


def held_out(labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Whether each row is held out, where all the rows are at hand."""
    counts = np.bincount(labels)
    return Holdout(counts, quotas(counts, share), seed).pick(labels)


def folds(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold for cross-validation: each class's rows are shuffled, then dealt round."""
    shuffled = np.random.RandomState(seed).permutation(len(labels))
    fold_of = np.empty(len(labels), np.int64)
    fold_of[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % count
    return fold_of


@dataclass(frozen=True)
class Grouping:
    """Rows that must stay on one side of a split. With times, the latest are held out."""

    keys: np.ndarray  # for each row, its group or its time
    is_time: bool

    def take(self, rows: Any) -> "Grouping":
        return Grouping(self.keys[rows], self.is_time)

    def held_out(self, share: float, seed: int) -> np.ndarray:
        """As near to ``share`` as whole groups come, with a group at least on each side."""
        turns, sizes = self._in_turn(seed)
        if len(sizes) < 2 or not share:
            return np.zeros(len(turns), bool)
        return turns <= np.abs(np.cumsum(sizes[:-1]) - share * len(turns)).argmin()

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Each row's fold. With fewer groups than ``count``, there are fewer folds."""
        turns, sizes = self._in_turn(seed)
        if self.is_time:
            fold_of = (np.cumsum(sizes) - sizes) * count // len(turns)
            return np.unique(fold_of, return_inverse=True)[1][turns]
        return turns % count

    def _in_turn(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's group, numbered from the latest or by chance; and the groups' sizes."""
        keys, turns = np.unique(-self.keys, return_inverse=True)
        turns = turns if self.is_time else np.random.RandomState(seed).permutation(len(keys))[turns]
        return turns, np.bincount(turns)


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """A random-looking number from 0 for each, by the mixing steps of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return (numbers >> np.uint64(31)).astype(np.int64)
