"""Lists of whole numbers that differ in length, and work on many of them at once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from rosenblatt.io.column import number_array


@dataclass(frozen=True)
class Ragged:
    """Each list is one cell of bytes, since Arrow copies those whole, and without the GIL.

    >>> Ragged.of(np.arange(5), np.array([2, 0, 3])).take(np.array([2, 0])).entries
    array([2, 3, 4, 0, 1], dtype=int32)
    """

    cells: pa.Array

    @classmethod
    def of(cls, entries: np.ndarray, sizes: np.ndarray) -> "Ragged":
        parts = (4 * ends_of(sizes), np.ascontiguousarray(entries, np.int32))
        buffers = [None, *map(pa.py_buffer, parts)]
        return cls(pa.Array.from_buffers(pa.large_binary(), len(sizes), buffers))

    @property
    def entries(self) -> np.ndarray:
        """One list after the other."""
        return np.frombuffer(self.cells.buffers()[2] or b"", np.int32)

    def ends(self) -> np.ndarray:
        return offsets_of(self.cells) >> 2

    def sizes(self) -> np.ndarray:
        return np.diff(self.ends())

    def renumbered(self, numbers: np.ndarray) -> "Ragged":
        """With ``numbers[entry]`` for each entry, less the negative."""
        entries = numbers[self.entries]
        return Ragged.of(entries[entries >= 0], np.diff(ends_of(entries >= 0)[self.ends()]))

    def take(self, lists: np.ndarray) -> "Ragged":
        return Ragged(self.cells.take(number_array(lists)))


def offsets_of(cells: pa.Array) -> np.ndarray:
    """Where each cell of large text or bytes starts, and where the last ends."""
    if not len(cells):
        return np.zeros(1, np.int64)
    return np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, 8 * cells.offset)


def ends_of(sizes: np.ndarray) -> np.ndarray:
    """From 0."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def spans(sizes: np.ndarray, total: int, most: int = 1 << 62) -> list[slice]:
    """Stretches of at most ``most`` of the ``sizes``, which add up to about ``total``.

    >>> spans(np.array([3, 3, 9, 1]), 6)
    [slice(0, 2, None), slice(2, 3, None), slice(3, 4, None)]
    """
    ends, cuts = ends_of(sizes), [0]
    while (at := cuts[-1]) < len(sizes):
        cuts.append(min(int(ends.searchsorted(ends[at] + total)), at + most, len(sizes)))
    return [slice(*pair) for pair in pairwise(cuts)]


def is_first(ordered: np.ndarray) -> np.ndarray:
    """Whether each entry differs from the one before."""
    differs = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=differs[1:])
    return differs


def tally(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct entries of a sorted array, and how often each comes."""
    bounds = np.flatnonzero(np.append(is_first(ordered), True))
    return ordered.take(bounds[:-1]), bounds[1:] - bounds[:-1]
