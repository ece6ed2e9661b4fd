"""The words that a segmenter has seen in training, as features of the text's units.

In training, a word does not count as known where it stands for the only time. So the model learns
to trust these features no further than new text allows.
"""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rosenblatt.core.feature_keys import number_keys, table_of
from rosenblatt.models.tag_scheme import spans_of
from rosenblatt.sequence.corpus import Coded, Corpus, distinct

#: The columns that are added: the length of the longest known word that does so there.
VIEWS = ("starting", "ending", "covering")
LENGTHS = range(2, 6)

_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class KnownWords:
    def __init__(self, hashes: np.ndarray) -> None:
        self.hashes, self._table = hashes, table_of(hashes, 0)

    def marked(self, units: Corpus) -> Corpus:
        return self._marked(units, list(_hashes(units)))

    def learn(self, units: Corpus) -> Corpus:
        """Add the words of some tagged units, and mark those."""
        each, (firsts, stops, _, _) = list(_hashes(units)), spans_of(units.tags or [], units.starts)
        places = [firsts[stops - firsts == length] for length in LENGTHS]
        met = np.concatenate(
            [self.hashes, *(own[at] for own, at in zip(each, places, strict=True))]
        )
        self.hashes, counts = np.unique(met, return_counts=True)
        self._table = table_of(self.hashes, 0)
        for own, at in zip(each, places, strict=True):
            own[at[counts[self.hashes.searchsorted(own[at])] == 1]] = -1
        return self._marked(units, each)

    def _marked(self, units: Corpus, each: list[np.ndarray]) -> Corpus:
        starting, ending, covering = np.zeros((3, len(units.words)), np.int32)
        for length, hashes in zip(LENGTHS, each, strict=True):
            at = np.flatnonzero(number_keys(self._table, hashes, False))
            starting[at] = ending[at + length - 1] = length
            covering[at[:, None] + np.arange(1, length - 1)] = length
        names = list(map(str, range(LENGTHS.stop)))
        marks = [Coded(names, lengths) for lengths in (starting, ending, covering)]
        return replace(units, columns=[units.words, *marks])


def _hashes(units: Corpus) -> Iterator[np.ndarray]:
    """For each length, of the units from each on; −1 past a sentence. Saved models rely on this."""
    column = distinct(units.words)
    own = [zlib.crc32(text.encode(errors="replace")) + 1 for text in column.values]
    hashes = single = np.array(own, np.uint64)[column.codes]
    left = np.repeat(units.starts[1:], np.diff(units.starts)) - np.arange(len(single))
    for length in LENGTHS:
        hashes = hashes * _FACTOR + np.roll(single, 1 - length) * np.uint64(2)
        yield np.where(left >= length, (hashes >> np.uint64(1)).astype(np.int64), -1)
