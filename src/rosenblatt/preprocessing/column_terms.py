"""The terms of a text column as whole numbers, so that sorting counts them.

*Singles*, the words and their pieces, are numbered from 0. *Phrases*, the pairs and the runs of
three characters, are too many to list. The number of one is worked out from those of its words.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.io.column import TEXT, Column, number_array, text_array, to_numpy, utf8_bytes
from rosenblatt.preprocessing import words as rules
from rosenblatt.preprocessing.ragged import Ragged, ends_of, spans
from rosenblatt.preprocessing.tokens import Tokens

#: A block has so few rows that a row's number fits beside a term's in one integer.
ROW_BITS = 11
_ENTRIES_AT_ONCE = 300_000  # so that they stay in the processor's cache
_SPACE, _NOTHING = text_array([" ", ""])
_ABSENT = number_array(np.array([-1], np.int32))[0]


class Entries(NamedTuple):
    """Each time that a row of a block has a term."""

    rows: np.ndarray
    terms: np.ndarray


def packed(high: np.ndarray, low: np.ndarray, low_bits: int, bits: int) -> np.ndarray:
    """Two numbers in one of ``bits``. Narrow integers sort twice as fast."""
    both = np.left_shift(high, low_bits, dtype=np.int32 if bits < 32 else np.int64)
    return np.bitwise_or(both, low, out=both)


class ColumnTerms:
    """For ``Column.cached``. The rows are given by their ``codes``."""

    def __init__(self, column: Column) -> None:
        tokens = Tokens.of(column.as_text().values)
        self._words, self._texts = tokens.words, tokens.texts
        #: For each text. A word brings itself, a pair, and fewer pieces or runs than it has bytes.
        self.most_entries = tokens.texts.sizes() + tokens.lengths
        pieces, counts = _pieces(self._words)
        coded, n_words = pieces.dictionary_encode(), len(self._words)
        self.singles = pa.concat_arrays([self._words, coded.dictionary])
        firsts = ends_of(counts)[:-1]
        singles = np.insert(n_words + to_numpy(coded.indices), firsts, np.arange(n_words))
        #: For each word, itself and its pieces.
        self.spread = Ragged.of(singles, counts + 1)

        is_unspaced = to_numpy(pc.match_substring_regex(self._words, f"[{rules.UNSPACED}]"))
        self._unspaced = np.flatnonzero(is_unspaced)
        self._ranks = np.where(is_unspaced, np.cumsum(is_unspaced) - 1, -1)
        self._first_pair, self._first_run = len(self.singles), len(self.singles) + n_words**2
        numbers = self._first_run + len(self._unspaced) ** 3
        self._row_bits = min(ROW_BITS, 63 - numbers.bit_length())

    def blocks(self, codes: np.ndarray) -> list[np.ndarray]:
        each = spans(self.most_entries[codes], _ENTRIES_AT_ONCE, 1 << self._row_bits)
        return [codes[span] for span in each]

    def entries(self, block: np.ndarray, spread: Ragged) -> tuple[Entries, Entries]:
        """What ``spread`` lists for the words of some rows; and their phrases, in order."""
        texts, numbers = self._texts.take(block), np.arange(len(block), dtype=np.int32)
        tokens, ends = texts.entries, texts.ends()
        words, rows = (tokens >> 1).astype(np.int64), numbers.repeat(np.diff(ends))
        listed = spread.take(words)
        singles = Entries(numbers.repeat(np.diff(listed.ends()[ends])), listed.entries)

        keys = self._pairs(words[:-1], words[1:]) << self._row_bits | rows[1:]
        keys = keys[rows[1:] == rows[:-1]]
        if len(self._unspaced):
            at = np.flatnonzero(tokens & 1)
            runs = self._runs(words[at], words[at + 1], words[at + 2])
            keys = np.append(keys, runs << self._row_bits | rows[at])
        keys.sort()
        rows = (keys & ((1 << self._row_bits) - 1)).astype(np.int32)
        return singles, Entries(rows, keys >> self._row_bits)

    def names(self, terms: np.ndarray) -> pa.Array:
        """Of terms in ascending order."""
        cuts = terms.searchsorted([self._first_pair, self._first_run])
        singles, pairs, runs = np.split(terms, cuts)
        two = np.divmod(pairs - self._first_pair, len(self._words))
        head, third = np.divmod(runs - self._first_run, len(self._unspaced))
        three = self._unspaced[np.array([*np.divmod(head, len(self._unspaced)), third])]
        phrases = (
            pc.binary_join_element_wise(*(self._words.take(number_array(w)) for w in words), _SPACE)
            for words in (two, three)
        )
        return pa.concat_arrays([self.singles.take(number_array(singles)), *phrases])

    def numbers(self, names: pa.Array) -> np.ndarray:
        """The reverse of ``names``, with -1 for a term that cannot be in the column."""
        split = pc.split_pattern(names, " ")
        found = pc.index_in(split.values, self.singles).fill_null(_ABSENT)
        found, starts = to_numpy(found).astype(np.int64), to_numpy(split.offsets)
        numbers = np.where(np.diff(starts) == 1, found[starts[:-1]], -1)
        found[found >= len(self._words)] = -1
        for size, number in ((2, self._pairs), (3, self._runs)):
            phrases = np.flatnonzero(np.diff(starts) == size)
            words = found[starts[phrases] + np.arange(size)[:, None]]
            fits = (words if size == 2 else np.append(self._ranks, -1)[words]).min(axis=0) >= 0
            numbers[phrases[fits]] = number(*words[:, fits])
        return numbers

    def _pairs(self, *words: np.ndarray) -> np.ndarray:
        return self._first_pair + words[0] * len(self._words) + words[1]

    def _runs(self, *words: np.ndarray) -> np.ndarray:
        first, second, third = (self._ranks[each] for each in words)
        base = len(self._unspaced)
        return self._first_run + (first * base + second) * base + third


def _pieces(words: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """As ``words.pieces``: all of them, and how many each word has."""
    edge, mark = text_array([rules.EDGE, rules.PIECE])
    edged = pc.binary_join_element_wise(edge, words, edge, _NOTHING)
    data = utf8_bytes(edged)
    bounds = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))  # of the characters
    lengths = to_numpy(pc.utf8_length(edged))
    counts = np.maximum(lengths - rules.PIECE_LETTERS + 1, 0) * (lengths > rules.PIECE_LETTERS)
    firsts = np.arange(counts.sum()) + (ends_of(lengths) - ends_of(counts))[:-1].repeat(counts)
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    characters = pa.Array.from_buffers(TEXT, len(bounds) - 1, buffers)
    letters = (characters.take(number_array(firsts + k)) for k in range(rules.PIECE_LETTERS))
    return pc.binary_join_element_wise(mark, *letters, _NOTHING), counts


def term_weights(names: pa.Array) -> np.ndarray:
    """As ``words.term_weight``."""
    is_spaced = to_numpy(pc.match_substring(names, " "))
    is_joined = to_numpy(pc.match_substring_regex(names, f"[{rules.UNSPACED}] [{rules.UNSPACED}]"))
    weights = np.where(is_spaced & ~is_joined, rules.PAIR_WEIGHT, 1.0)
    return np.where(to_numpy(pc.starts_with(names, rules.PIECE)), rules.PIECE_WEIGHT, weights)
