"""A whole column cut into terms by the rules of ``words.py``, with no Python loop over its cells.

Each term gets a number. The *singles*, which are the words and then their pieces, are listed and
numbered from 0. The *phrases*, which are the pairs and then the runs of three characters, are too
many to list, so a phrase's number is worked out from the numbers of its words.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.threads import in_order
from rosenblatt.features import words as rules
from rosenblatt.io.cells import MISSING
from rosenblatt.io.column import (
    TEXT,
    Column,
    number_array,
    release_memory,
    text_array,
    to_numpy,
    utf8_bytes,
)

#: A block has so few rows that a row's number fits beside a term's in one integer.
ROW_BITS = 11
#: A column of more words than this is large. Most words then have rows enough of their own, and
#: their pieces would add little but several times the time and the memory.
MAX_WORDS_WITH_PIECES = 5_000_000
#: The entries of a block, which then stay in the processor's cache.
_ENTRIES_AT_ONCE = 300_000
#: The text that one thread cuts at a time.
_BYTES_AT_ONCE = 2_000_000
_LONGEST_MISSING = max(map(len, MISSING))

# The kinds of a byte. A sign is a word by itself, and so is a character of a script without spaces.
_GAP = 1
_LETTER = 2
_SIGN = 3
_UNSPACED = 4

# These are Arrow scalars. `pyarrow.scalar` would make them too, but it imports pandas.
_SPACE = text_array([" "])[0]
_NOTHING = text_array([""])[0]
_ABSENT = number_array(np.array([-1], np.int32))[0]


def _kind(character: str) -> int:
    if rules.WORD.match(character):
        return _LETTER
    if rules.UNSPACED_CHARACTER.match(character):
        return _UNSPACED
    return _SIGN if rules.TOKEN.match(character) else _GAP


#: The kind of each byte. Those beyond ASCII are gaps until their character has been looked up.
_BYTE_KINDS = bytes([_kind(chr(byte)) for byte in range(128)] + [_GAP] * 128)
_ASCII_GAPS = "".join(chr(byte) for byte in range(128) if _BYTE_KINDS[byte] == _GAP)
#: A cache of each code point's kind, which is 0 until the code point is met.
_code_point_kinds = np.zeros(0x110000, np.uint8)


class Entries(NamedTuple):
    """One entry for each time that a row of a block has a term."""

    rows: np.ndarray
    terms: np.ndarray


class ColumnTerms:
    """The terms of each of a column's values. Get it from ``Column.cached``.

    Its methods take rows as their ``codes``, so all choices of a column's rows can share it.
    """

    def __init__(self, column: Column) -> None:
        tokens = _tokenise(column.as_text().values)
        self._words = tokens.words
        self._texts = tokens.texts
        n_words = len(self._words)
        self.is_large = len(tokens.texts.entries) > MAX_WORDS_WITH_PIECES
        #: A bound on each text's entries. A word brings itself, a pair, and fewer pieces or runs
        #: than it has bytes.
        self.most_entries = tokens.texts.sizes() + tokens.lengths

        all_pieces, piece_counts = _pieces(self._words)
        pieces = all_pieces.dictionary_encode()
        #: The names of the words, and then of the pieces.
        self.singles = pa.concat_arrays([self._words, pieces.dictionary])
        piece_numbers = n_words + to_numpy(pieces.indices)
        first_pieces = ends_of(piece_counts)[:-1]
        numbers = np.insert(piece_numbers, first_pieces, np.arange(n_words))
        #: For each word, its own number and those of its pieces.
        self.singles_of_words = Ragged.of(numbers, piece_counts + 1)
        #: For each word, its own number alone.
        self.whole_words = Ragged.of(np.arange(n_words), np.ones(n_words, np.int64))

        # A run is numbered by the ranks of its characters among the unspaced words alone.
        is_unspaced = _matches(self._words, rules.UNSPACED_CHARACTER.pattern)
        self._unspaced = np.flatnonzero(is_unspaced)
        self._ranks = np.where(is_unspaced, np.cumsum(is_unspaced) - 1, -1)
        self._first_pair = len(self.singles)
        self._first_run = self._first_pair + n_words**2
        n_numbers = self._first_run + len(self._unspaced) ** 3
        self._row_bits = min(ROW_BITS, 63 - n_numbers.bit_length())

    def blocks(self, codes: np.ndarray) -> list[np.ndarray]:
        """The rows in blocks that are small enough for ``entries``."""
        spans = _spans(self.most_entries[codes], _ENTRIES_AT_ONCE, 1 << self._row_bits)
        return [codes[span] for span in spans]

    def entries(self, block: np.ndarray, singles_of_words: "Ragged") -> tuple[Entries, Entries]:
        """A block's singles, as listed for each word, and its phrases, sorted by term and row."""
        texts = self._texts.take(block)
        tokens = texts.entries
        ends = texts.ends()
        words = (tokens >> 1).astype(np.int64)
        rows = np.arange(len(block), dtype=np.int32)

        listed = singles_of_words.take(words)
        singles_a_row = np.diff(listed.ends()[ends])
        singles = Entries(rows.repeat(singles_a_row), listed.entries)
        return singles, self._phrases(tokens, words, rows.repeat(np.diff(ends)))

    def _phrases(self, tokens: np.ndarray, words: np.ndarray, rows: np.ndarray) -> Entries:
        """The pairs and the runs. Each argument has one entry a token."""
        # A key holds the term in its high bits and the row in its low ones, to be sorted as one.
        keys = self._pair_numbers(words[:-1], words[1:]) << self._row_bits | rows[1:]
        keys = keys[rows[1:] == rows[:-1]]
        if len(self._unspaced):
            starts = np.flatnonzero(tokens & 1)
            runs = self._run_numbers(words[starts], words[starts + 1], words[starts + 2])
            keys = np.append(keys, runs << self._row_bits | rows[starts])
        keys.sort()
        row_mask = (1 << self._row_bits) - 1
        return Entries((keys & row_mask).astype(np.int32), keys >> self._row_bits)

    def names(self, terms: np.ndarray) -> pa.Array:
        """The text of some terms, whose numbers must ascend."""
        cuts = terms.searchsorted([self._first_pair, self._first_run])
        singles, pairs, runs = np.split(terms, cuts)
        single_names = self.singles.take(number_array(singles))

        first, second = np.divmod(pairs - self._first_pair, len(self._words))
        pair_names = self._joined(first, second)

        unspaced = self._unspaced
        first_two, third = np.divmod(runs - self._first_run, len(unspaced))
        first, second = np.divmod(first_two, len(unspaced))
        run_names = self._joined(unspaced[first], unspaced[second], unspaced[third])
        return pa.concat_arrays([single_names, pair_names, run_names])

    def _joined(self, *words: np.ndarray) -> pa.Array:
        """The phrases that have these first words, these second words, and so on."""
        names = [self._words.take(number_array(numbers)) for numbers in words]
        return pc.binary_join_element_wise(*names, _SPACE)

    def numbers(self, names: pa.Array) -> np.ndarray:
        """The reverse of ``names``, with -1 for a term that cannot be in the column."""
        split = pc.split_pattern(names, " ")
        found = pc.index_in(split.values, self.singles).fill_null(_ABSENT)
        singles = to_numpy(found).astype(np.int64)
        offsets = to_numpy(split.offsets)
        starts = offsets[:-1]
        sizes = np.diff(offsets)
        numbers = np.where(sizes == 1, singles[starts], -1)

        # A phrase is made of words alone, never of pieces.
        words = np.where(singles < len(self._words), singles, -1)
        pairs = np.flatnonzero(sizes == 2)
        pair_words = words[starts[pairs] + np.arange(2)[:, None]]
        is_known = pair_words.min(axis=0) >= 0
        numbers[pairs[is_known]] = self._pair_numbers(*pair_words[:, is_known])

        runs = np.flatnonzero(sizes == 3)
        run_words = words[starts[runs] + np.arange(3)[:, None]]
        ranks = np.append(self._ranks, -1)  # The last entry is for the unknown word, -1.
        is_known = ranks[run_words].min(axis=0) >= 0
        numbers[runs[is_known]] = self._run_numbers(*run_words[:, is_known])
        return numbers

    def _pair_numbers(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._first_pair + first * len(self._words) + second

    def _run_numbers(self, first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
        base = len(self._unspaced)
        ranks = self._ranks
        return self._first_run + (ranks[first] * base + ranks[second]) * base + ranks[third]


def without_texts(column: Column) -> Column:
    """A large column with its terms alone, which take less memory. Any other stays as it is."""
    # No text has more words than bytes, so a short column need not be cut to tell.
    if column.values.nbytes <= MAX_WORDS_WITH_PIECES:
        return column
    release_memory()
    terms = column.cached(ColumnTerms)
    return column.keeping_only(ColumnTerms) if terms.is_large else column


def term_weights(names: pa.Array) -> np.ndarray:
    """``words.term_weight`` of each term."""
    is_phrase = to_numpy(pc.match_substring(names, " "))
    is_pair = is_phrase & ~_matches(names, rules.UNSPACED_PAIR.pattern)
    is_piece = to_numpy(pc.starts_with(names, rules.PIECE))
    weights = np.where(is_pair, rules.PAIR_WEIGHT, 1.0)
    return np.where(is_piece, rules.PIECE_WEIGHT, weights)


# From texts to words and pieces.


class _Tokens(NamedTuple):
    """Some texts as lists of words."""

    #: Each word once.
    words: pa.Array
    #: Each text's tokens. A token is twice its word's number, plus 1 if a run of three starts here.
    texts: "Ragged"
    #: The bytes of each text once it is folded.
    lengths: np.ndarray


def _tokenise(texts: pa.Array) -> _Tokens:
    """Cut stretches of the texts on threads, and then number the words of all of them alike."""
    stretches = [texts[span] for span in _spans(np.diff(_offsets(texts)), _BYTES_AT_ONCE)]
    # This grows in place, so that the tokens are never held twice.
    content = bytearray()
    words = []
    sizes = []
    lengths = []
    for part in in_order(_cut, stretches or [texts]):
        content += part.texts.entries.data
        words.append(part.words)
        sizes.append(part.texts.sizes())
        lengths.append(part.lengths)
    tokens = np.frombuffer(content, np.int32)
    if len(tokens) > MAX_WORDS_WITH_PIECES:
        release_memory()

    encoded = pa.chunked_array(words).dictionary_encode().combine_chunks()
    new_numbers = np.split(to_numpy(encoded.indices), np.cumsum([len(own) for own in words]))
    old_tokens = np.split(tokens, np.cumsum([own.sum() for own in sizes]))
    for old, numbers in zip(old_tokens, new_numbers, strict=True):
        new_of_old = np.column_stack([2 * numbers, 2 * numbers + 1]).ravel()
        old[:] = new_of_old.take(old)
    lists = Ragged.of(tokens, np.concatenate(sizes))
    return _Tokens(encoded.dictionary, lists, np.concatenate(lengths))


def _cut(texts: pa.Array) -> _Tokens:
    """Find what ``words.TOKEN`` finds, from the kind of each byte."""
    texts = _plain_texts(texts)
    data = utf8_bytes(texts)
    offsets = _offsets(texts)
    text_ends = offsets - offsets[0]
    # NumPy's `take` would first widen each byte to eight.
    kinds = np.frombuffer(bytearray(data).translate(_BYTE_KINDS), np.uint8)
    is_ascii = data.max(initial=0) < 128
    if not is_ascii:
        _set_kinds_beyond_ascii(data, kinds)

    # A token starts at a letter that follows none in its text, and at each sign or unspaced one.
    is_letter = kinds == _LETTER
    follows_letter = np.zeros(len(data) + 1, bool)
    follows_letter[1:] = is_letter
    follows_letter[text_ends] = False
    starts_word = is_letter > follows_letter[:-1]
    starts = np.flatnonzero(starts_word | (kinds >= _SIGN))
    first_tokens = starts.searchsorted(text_ends)

    # A token is taken with the gap behind it, which needs no copy. Only distinct ones are trimmed.
    padded = _texts_between(data, np.append(starts, len(data))).dictionary_encode()
    words = pc.ascii_rtrim(padded.dictionary, _ASCII_GAPS).dictionary_encode()
    tokens = (2 * to_numpy(words.indices)).take(to_numpy(padded.indices))
    if not is_ascii:
        is_unspaced = kinds[starts] == _UNSPACED
        # Whether each token is unspaced, and directly follows another such token in its text.
        is_joined = np.zeros(len(starts) + 1, bool)
        is_joined[1:-1] = is_unspaced[:-1] & is_unspaced[1:] & (data[starts[1:] - 1] >= 128)
        is_joined[first_tokens] = False
        tokens[:-1] += is_joined[1:-1] & is_joined[2:]
    return _Tokens(words.dictionary, Ragged.of(tokens, np.diff(first_tokens)), np.diff(text_ends))


def _plain_texts(texts: pa.Array) -> pa.Array:
    """``words.plain_text`` of each text, except that an ASCII text keeps its extra spaces.

    Arrow does only the long ASCII texts, since its Unicode is not Python's.
    """
    may_be_missing = np.diff(_offsets(texts)) <= _LONGEST_MISSING
    needs_python = ~to_numpy(pc.string_is_ascii(texts)) | may_be_missing
    lower = pc.ascii_lower(texts)
    if not needs_python.any():
        return lower
    mask = number_array(needs_python.view(np.uint8)).cast(pa.bool_())
    plain = [rules.plain_text(text) for text in texts.filter(mask).to_pylist()]
    return pc.replace_with_mask(lower, mask, text_array(plain))


def _set_kinds_beyond_ascii(data: np.ndarray, kinds: np.ndarray) -> None:
    """All the bytes of a letter get its kind. Of any other character only the first byte does."""
    places = np.flatnonzero(data >= 128)
    high_bytes = data[places]
    code_points = np.frombuffer(high_bytes.tobytes().decode().encode("utf-32-le"), "<u4")
    for code_point in np.unique(code_points[_code_point_kinds[code_points] == 0]).tolist():
        _code_point_kinds[code_point] = _kind(chr(code_point))
    is_first_byte = high_bytes >= 0xC0
    own_kinds = _code_point_kinds[code_points][np.cumsum(is_first_byte) - 1]
    kinds[places] = np.where(is_first_byte | (own_kinds == _LETTER), own_kinds, _GAP)


def _pieces(words: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """``words.pieces`` of one word after the other, and how many each word has."""
    edge, piece_mark = text_array([rules.EDGE, rules.PIECE])
    edged = pc.binary_join_element_wise(edge, words, edge, _NOTHING)
    lengths = to_numpy(pc.utf8_length(edged))
    has_pieces = lengths - 2 >= rules.MIN_LETTERS_FOR_PIECES
    counts = np.where(has_pieces, lengths - rules.PIECE_LETTERS + 1, 0)

    data = utf8_bytes(edged)
    starts_character = data & 0xC0 != 0x80  # In UTF-8, only later bytes start with the bits 10.
    characters = _texts_between(data, np.append(np.flatnonzero(starts_character), len(data)))
    # A piece's first character lies ahead of its own number by those that start no piece.
    skipped = (ends_of(lengths) - ends_of(counts))[:-1]
    firsts = np.arange(counts.sum()) + skipped.repeat(counts)
    letters = [characters.take(number_array(firsts + k)) for k in range(rules.PIECE_LETTERS)]
    return pc.binary_join_element_wise(piece_mark, *letters, _NOTHING), counts


# Tools for arrays.


@dataclass(frozen=True)
class Ragged:
    """Lists of int32, of different lengths.

    Each list is one Arrow cell of bytes, since Arrow copies those whole, and without the GIL.

    >>> Ragged.of(np.arange(5), np.array([2, 0, 3])).take(np.array([2, 0])).entries
    array([2, 3, 4, 0, 1], dtype=int32)
    """

    cells: pa.Array

    @classmethod
    def of(cls, entries: np.ndarray, sizes: np.ndarray) -> "Ragged":
        byte_offsets = pa.py_buffer(4 * ends_of(sizes))
        content = pa.py_buffer(np.ascontiguousarray(entries, np.int32))
        buffers = [None, byte_offsets, content]
        return cls(pa.Array.from_buffers(pa.large_binary(), len(sizes), buffers))

    @property
    def entries(self) -> np.ndarray:
        """One list after the other."""
        return np.frombuffer(self.cells.buffers()[2] or b"", np.int32)

    def ends(self) -> np.ndarray:
        """Where each list starts in ``entries``, and where the last ends."""
        return _offsets(self.cells) >> 2

    def sizes(self) -> np.ndarray:
        return np.diff(self.ends())

    def take(self, lists: np.ndarray) -> "Ragged":
        return Ragged(self.cells.take(number_array(lists)))

    def renumbered(self, numbers: np.ndarray) -> "Ragged":
        """With ``numbers[entry]`` in place of each entry. Those that are negative are left out."""
        entries = numbers[self.entries]
        is_kept = entries >= 0
        sizes = np.diff(ends_of(is_kept)[self.ends()])
        return Ragged.of(entries[is_kept], sizes)


def ends_of(sizes: np.ndarray) -> np.ndarray:
    """0, and then the running sum of ``sizes``."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def is_first(ordered: np.ndarray) -> np.ndarray:
    """Whether each entry differs from the one before."""
    differs = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=differs[1:])
    return differs


def tally(ordered: np.ndarray, at_least: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The distinct entries of a sorted array that come ``at_least`` so often, and how often.

    >>> tally(np.array([4, 4, 4, 5, 7, 7]), at_least=2)
    (array([4, 7]), array([3, 2]))
    """
    # The window at a place holds ``at_least`` entries from there on. It is even if they are equal.
    lasts = ordered[at_least - 1 :]
    firsts = ordered[: len(lasts)]
    is_even = firsts == lasts
    starts = np.flatnonzero(is_even & is_first(firsts))
    is_final = np.roll(is_first(lasts), -1)
    n_windows = np.flatnonzero(is_even & is_final) - starts + 1
    return ordered.take(starts), n_windows + (at_least - 1)


def packed(high: np.ndarray, low: np.ndarray, low_bits: int, bits: int) -> np.ndarray:
    """Two numbers in one key of ``bits``. Keys are int32 if they can be, to sort twice as fast."""
    keys = np.left_shift(high, low_bits, dtype=np.int32 if bits < 32 else np.int64)
    return np.bitwise_or(keys, low, out=keys)


def _spans(sizes: np.ndarray, total: int, most: int = 1 << 62) -> list[slice]:
    """Cut ``sizes`` into stretches of at most ``most``, each of which adds up to about ``total``.

    >>> _spans(np.array([3, 3, 9, 1]), 6)
    [slice(0, 2, None), slice(2, 3, None), slice(3, 4, None)]
    """
    ends = ends_of(sizes)
    spans = []
    start = 0
    while start < len(sizes):
        stop = min(int(ends.searchsorted(ends[start] + total)), start + most, len(sizes))
        spans.append(slice(start, stop))
        start = stop
    return spans


def _offsets(cells: pa.Array) -> np.ndarray:
    """The byte at which each cell of large text or bytes starts, and at which the last ends."""
    if not len(cells):
        return np.zeros(1, np.int64)
    return np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, 8 * cells.offset)


def _texts_between(data: np.ndarray, bounds: np.ndarray) -> pa.Array:
    """The UTF-8 between each bound and the next, without a copy."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(bounds) - 1, buffers)


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return to_numpy(pc.match_substring_regex(texts, pattern))
