"""A whole column cut into terms, with no Python loop over its cells.

*Singles*, the words and their pieces, are numbered from 0. *Phrases*, the pairs and the runs of
three characters, are too many to list. The number of one is worked out from those of its words.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.threads import in_order
from rosenblatt.features import words as rules
from rosenblatt.features.words import TOKEN, UNSPACED_CHARACTER, WORD, plain_text
from rosenblatt.io.cells import MISSING
from rosenblatt.io.column import TEXT, Column, number_array, text_array, to_numpy, utf8_bytes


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


_BYTES_AT_ONCE = 2_000_000
_LONGEST_MISSING = max(map(len, MISSING))

# What a byte is. A sign is a word by itself, and so is a character of a script without spaces.
_GAP, _LETTER, _SIGN, _UNSPACED = range(1, 5)


def _kind(character: str) -> int:
    if WORD.match(character):
        return _LETTER
    if UNSPACED_CHARACTER.match(character):
        return _UNSPACED
    return _SIGN if TOKEN.match(character) else _GAP


_ASCII_KINDS = np.array([_kind(chr(byte)) for byte in range(128)] + [_GAP] * 128, np.uint8)
_GAPS = "".join(chr(byte) for byte in range(128) if _ASCII_KINDS[byte] == _GAP)
_kinds_met = np.zeros(0x110000, np.uint8)  # by code point; 0 until one is met


@dataclass(frozen=True)
class Tokens:
    words: pa.Array  # each once
    #: For each text, twice the number of each word; plus 1 if it starts three unspaced characters.
    texts: Ragged
    lengths: np.ndarray  # of the texts once they are folded, in bytes

    @classmethod
    def of(cls, texts: pa.Array) -> "Tokens":
        blocks = [texts[span] for span in spans(np.diff(offsets_of(texts)), _BYTES_AT_ONCE)]
        parts = list(in_order(_cut, blocks or [texts]))
        words = pa.concat_arrays([part.words for part in parts]).dictionary_encode()
        sizes = np.concatenate([part.texts.sizes() for part in parts])
        lengths = np.concatenate([part.lengths for part in parts])
        tokens, at = np.empty(sizes.sum(), np.int32), 0
        for start, stop in pairwise(np.cumsum([0, *(len(part.words) for part in parts)])):
            doubled = 2 * to_numpy(words.indices)[start:stop]
            own = parts.pop(0).texts.entries
            table = np.column_stack([doubled, doubled + 1]).ravel()
            table.take(own, out=tokens[at : (at := at + len(own))], mode="clip")
        return cls(words.dictionary, Ragged.of(tokens, sizes), lengths)


def _cut(texts: pa.Array) -> Tokens:
    texts = _plain(texts)
    data, ends = utf8_bytes(texts), offsets_of(texts)
    ends = ends - ends[0]
    kinds, is_ascii = _ASCII_KINDS.take(data), data.max(initial=0) < 128
    if not is_ascii:
        _set_wide_kinds(data, kinds)

    is_letter, follows_letter = kinds == _LETTER, np.zeros(len(data) + 1, bool)
    follows_letter[1:] = is_letter
    follows_letter[ends] = False
    starts = np.flatnonzero((is_letter > follows_letter[:-1]) | (kinds >= _SIGN))
    firsts = starts.searchsorted(ends)

    # Each word with the gap that follows it, which takes no copy. Only the distinct are trimmed.
    buffers = [None, pa.py_buffer(np.append(starts, len(data))), pa.py_buffer(data)]
    padded = pa.Array.from_buffers(TEXT, len(starts), buffers).dictionary_encode()
    words = pc.ascii_rtrim(padded.dictionary, _GAPS).dictionary_encode()
    tokens = (2 * to_numpy(words.indices)).take(to_numpy(padded.indices))
    if not is_ascii:
        is_unspaced = kinds[starts] == _UNSPACED
        is_joined = np.zeros(len(starts) + 1, bool)  # to the word before
        is_joined[1:-1] = is_unspaced[:-1] & is_unspaced[1:] & (data[starts[1:] - 1] >= 128)
        is_joined[firsts] = False
        tokens[:-1] += is_joined[1:-1] & is_joined[2:]
    return Tokens(words.dictionary, Ragged.of(tokens, np.diff(firsts)), np.diff(ends))


def _plain(texts: pa.Array) -> pa.Array:
    """As ``plain_text``, but for the gaps of ASCII texts. Arrow's own Unicode is not Python's."""
    is_odd = ~to_numpy(pc.string_is_ascii(texts)) | (np.diff(offsets_of(texts)) <= _LONGEST_MISSING)
    lower, odd = pc.ascii_lower(texts), number_array(is_odd.view(np.uint8)).cast(pa.bool_())
    if not is_odd.any():
        return lower
    plain = text_array(list(map(plain_text, texts.filter(odd).to_pylist())))
    return pc.replace_with_mask(lower, odd, plain)


def _set_wide_kinds(data: np.ndarray, kinds: np.ndarray) -> None:
    """Beyond ASCII, a letter's kind is in all its bytes, and another's only in the first."""
    places = np.flatnonzero(data >= 128)
    wide = data[places]
    points = np.frombuffer(wide.tobytes().decode().encode("utf-32-le"), "<u4")
    for point in np.unique(points[_kinds_met[points] == 0]).tolist():
        _kinds_met[point] = _kind(chr(point))
    is_first = wide >= 0xC0
    own = _kinds_met[points][np.cumsum(is_first) - 1]
    kinds[places] = np.where(is_first | (own == _LETTER), own, _GAP)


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
        self.singles_of_words = Ragged.of(singles, counts + 1)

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
