"""The words that a model met in training, held as checksums and not as text."""

import zlib
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from rosenblatt.core.feature_keys import (
    LONGEST_WORD,
    NO_KEY,
    SHORTEST_WORD,
    hash_spans,
    mark_words,
    number_keys,
    table_of,
)
from rosenblatt.models.tag_scheme import spans_of
from rosenblatt.tagging.corpus import CodedColumn, Corpus, coded
from rosenblatt.tagging.segments import narrow
from rosenblatt.tagging.views import KNOWN_WORD_LENGTHS, KNOWN_WORD_VIEWS

# This is more than the characters that a language commonly uses.
_CHECKSUMS_KEPT = 1 << 14


def vocabulary_of(words: Iterable[str]) -> np.ndarray:
    """The sorted checksums of the distinct words."""
    return np.unique(_word_checksums(set(words)))


def are_in(vocabulary: np.ndarray, words: Iterable[str]) -> np.ndarray:
    """Whether each word is in a vocabulary, which is not empty."""
    column = coded(words)
    checksums = _word_checksums(column.values)
    nearest = vocabulary.take(vocabulary.searchsorted(checksums), mode="clip")
    return (nearest == checksums).take(column.codes)


def word_checksum(word: str) -> int:
    """What stands for a word in a vocabulary."""
    return zlib.crc32(narrow(word).encode(errors="replace"))


def _word_checksums(words: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(word_checksum, words), np.uint32)


class KnownWords:
    """The words that a segmenter met in training, held as hashes of their units."""

    def __init__(self, hashes: np.ndarray | None) -> None:
        self.hashes = np.empty(0, np.int64) if hashes is None else hashes
        self._table = table_of(self.hashes, 0)

    def marked(self, units: Corpus) -> Corpus:
        """Add three columns after the first, in the order of ``views.KNOWN_WORD_VIEWS``.

        They have the length of the longest known word that starts at each unit, that ends at it,
        and that has it inside.
        """
        return self._marked(units, _span_hashes(units))

    def tester(self, units: Corpus) -> Callable[[int, int], bool]:
        """A function that tells whether the units from a first to a stop are a known word.

        Very short and very long words are not remembered. They count as known: a single unit is
        no news, and a model seldom makes up a long word.
        """
        found = number_keys(self._table, _span_hashes(units), adds=False)

        def is_known(first: int, stop: int) -> bool:
            length = stop - first
            if not SHORTEST_WORD <= length <= LONGEST_WORD:
                return True
            return found.item(first, length - SHORTEST_WORD) != 0

        return is_known

    def learn(self, units: Corpus) -> Corpus:
        """Add the words of some tagged units, and return the units ``marked``.

        A word that occurs only once is not marked at that place, since it would be unknown in new
        text. So the model learns to trust these features no further than new text allows.
        """
        hashes = _span_hashes(units)
        words = spans_of(units.tags or [], units.starts)
        lengths = words.stops - words.firsts
        is_remembered = (lengths >= SHORTEST_WORD) & (lengths <= LONGEST_WORD)
        firsts = words.firsts[is_remembered]
        columns = lengths[is_remembered] - SHORTEST_WORD

        met = hashes[firsts, columns]
        self.hashes, counts = np.unique(np.append(self.hashes, met), return_counts=True)
        self._table = table_of(self.hashes, 0)

        occurs_once = counts[self.hashes.searchsorted(met)] == 1
        hashes[firsts[occurs_once], columns[occurs_once]] = NO_KEY
        return self._marked(units, hashes)

    def _marked(self, units: Corpus, hashes: np.ndarray) -> Corpus:
        lengths = [np.zeros(len(hashes), np.int32) for _ in KNOWN_WORD_VIEWS]
        mark_words(number_keys(self._table, hashes, adds=False), *lengths)
        marks = [CodedColumn(KNOWN_WORD_LENGTHS, codes) for codes in lengths]
        return Corpus([units.words, *marks, *units.columns[1:]], units.starts, units.tags)


def _span_hashes(units: Corpus) -> np.ndarray:
    """For each unit, the hash of the span from it on, for each length of word."""
    column = coded(units.words)
    checksums = np.fromiter(map(_checksum, column.values), np.uint64)
    hashes = np.empty((len(column.codes), LONGEST_WORD - SHORTEST_WORD + 1), np.int64)
    hash_spans(checksums.take(column.codes), units.starts, hashes)
    return hashes


@lru_cache(maxsize=_CHECKSUMS_KEPT)
def _checksum(unit: str) -> int:
    return zlib.crc32(unit.encode(errors="replace")) + 1
