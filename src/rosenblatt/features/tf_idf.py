"""A text column as CSR rows of length 1, with ``(1 + log count)·idf`` for each term.

A term finds its place either by name, in a vocabulary, or by hash. Many texts are worked a block at
a time on threads, and a few are quicker in plain Python. Both ways give the same rows to the bit.
"""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rosenblatt.common.arrays import Matrix, csr
from rosenblatt.common.threads import in_order
from rosenblatt.features.tokens import (
    ROW_BITS,
    ColumnTerms,
    ends_of,
    is_first,
    packed,
    tally,
    term_weights,
)
from rosenblatt.features.words import term_counts, term_weight
from rosenblatt.io.column import Column, release_memory, text_array

#: A column within both these limits is quicker in plain Python.
_FEW_ROWS = 100
_FEW_BYTES = 10_000
#: SciPy adds up squares sooner than NumPy, but takes too long to start for fewer than so many.
_FEW_ENTRIES = 10_000


class _Rows(NamedTuple):
    """The three arrays of a CSR matrix."""

    data: np.ndarray
    places: np.ndarray
    ends: np.ndarray


def is_small(column: Column) -> bool:
    """Whether ``few_by_name`` and ``few_by_hash`` are the quicker way for a column."""
    is_short = len(column.codes) <= _FEW_ROWS and column.values.nbytes <= _FEW_BYTES
    return is_short and column.has_cells


def hashed_places(terms: pa.Array, n_features: int) -> np.ndarray:
    """CRC-32 of each term's UTF-8, modulo ``n_features``. Saved models rely on this rule."""
    encoded = terms.cast(pa.large_binary()).to_pylist()
    hashes = np.fromiter(map(zlib.crc32, encoded), np.int64)
    return (hashes % n_features).astype(np.int32)


# A few texts, in plain Python.


def few_by_name(column: Column, place_of: dict[str, int], idf: np.ndarray) -> Matrix:
    """The rows of a small column. A term that is not in ``place_of`` is left out."""
    pairs_of_values = []
    for text in column.texts():
        known = [(place_of[term], n) for term, n in term_counts(text).items() if term in place_of]
        pairs_of_values.append(sorted(known))
    pairs = []
    ends = [0]
    for code in column.codes.tolist():
        pairs += pairs_of_values[code]
        ends.append(len(pairs))
    places, counts = np.array(pairs, np.int32).reshape(-1, 2).T
    data = _term_frequency(counts) * idf[places]
    rows = _of_length_one(data, places.copy(), np.array(ends, np.int32))
    data = rows.data.astype(idf.dtype, copy=False)
    return csr((data, rows.places, rows.ends), (len(column.codes), len(idf)))


def few_by_hash(column: Column, idf: np.ndarray) -> Matrix:
    """The rows of a small column, with each term at the place that it hashes to."""
    terms: list[str] = []
    counts: list[int] = []
    sizes = []
    for text in column.cells():
        own_counts = term_counts(text)
        terms += own_counts.keys()
        counts += own_counts.values()
        sizes.append(len(own_counts))
    places = hashed_places(text_array(terms), len(idf))
    weights = idf[places] * list(map(term_weight, terms))
    data = _term_frequency(np.array(counts)) * weights
    row_of_entry = np.arange(len(sizes)).repeat(sizes)
    rows = _added_up(data, row_of_entry, places, len(sizes))
    return csr((rows.data, rows.places, rows.ends.astype(np.int32)), (len(sizes), len(idf)))


# Many texts, a block at a time.


def by_name(column: Column, names: pa.Array, idf: np.ndarray) -> Matrix:
    """The rows of a column, with each term at its place in ``names``. Others are left out."""
    terms = column.cached(ColumnTerms)
    # Sorted by their numbers in this column, the names fall into the absent, singles and phrases.
    numbers = terms.numbers(names)
    places = np.argsort(numbers, kind="stable").astype(np.int32)
    numbers = numbers[places]
    first_single, first_phrase = numbers.searchsorted([0, len(terms.singles)])

    place_of_single = np.full(len(terms.singles), -1, np.int32)
    place_of_single[numbers[first_single:first_phrase]] = places[first_single:first_phrase]
    places_of_words = terms.singles_of_words.renumbered(place_of_single)
    # The last number is beyond any phrase, so that a search never runs off the end.
    known_phrases = np.append(numbers[first_phrase:], np.iinfo(np.int64).max)
    phrase_places = places[first_phrase:]
    place_bits = len(idf).bit_length()
    key_bits = place_bits + ROW_BITS
    # The arithmetic is in float64, even where the rows are then rounded to float32.
    wide_idf = idf.astype(np.float64, copy=False)

    def rows_of(block: np.ndarray) -> _Rows:
        singles, phrases = terms.entries(block, places_of_words)
        nearest = known_phrases.searchsorted(phrases.terms)
        found = np.flatnonzero(known_phrases.take(nearest) == phrases.terms)
        found_places = phrase_places.take(nearest.take(found))
        # A key holds an entry's row in its high bits, and its place in the low ones.
        single_keys = packed(singles.rows, singles.terms, place_bits, key_bits)
        phrase_keys = packed(phrases.rows.take(found), found_places, place_bits, key_bits)
        keys, repeated, counts = _counted(np.concatenate([single_keys, phrase_keys]))

        own_places = keys & ((1 << place_bits) - 1)
        data = wide_idf.take(own_places)
        data[repeated] *= _term_frequency(counts)
        starts = keys.searchsorted(np.arange(len(block), dtype=keys.dtype) << place_bits)
        return _of_length_one(data, own_places, np.append(starts, len(keys)))

    return _stacked(rows_of, terms, column.codes, idf)


def by_hash(column: Column, idf: np.ndarray) -> Matrix:
    """The rows of a column, with each term at the place that it hashes to."""
    terms = column.cached(ColumnTerms)

    def places_and_weights(names: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        places = hashed_places(names, len(idf))
        return places, idf[places] * term_weights(names)

    single_places, single_weights = places_and_weights(terms.singles)

    def rows_of(block: np.ndarray) -> _Rows:
        singles, phrases = terms.entries(block, terms.singles_of_words)
        is_new = is_first(phrases.terms)
        phrase_places, phrase_weights = places_and_weights(terms.names(phrases.terms[is_new]))
        places = np.append(single_places, phrase_places)
        weights = np.append(single_weights, phrase_weights)
        # The block's distinct phrases are numbered on from the singles, as indices into those two.
        phrase_indices = len(terms.singles) - 1 + np.cumsum(is_new)
        rows = np.append(singles.rows, phrases.rows)
        keys = packed(rows, np.append(singles.terms, phrase_indices), 32, 64)
        keys, repeated, counts = _counted(keys)

        indices = keys & 0xFFFFFFFF
        data = weights.take(indices)
        data[repeated] *= _term_frequency(counts)
        return _added_up(data, keys >> 32, places.take(indices), len(block))

    return _stacked(rows_of, terms, column.codes, idf)


def _counted(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys in order, the indices of those that come more than once, and how often."""
    keys.sort()
    is_new = is_first(keys)
    copies = np.flatnonzero(~is_new)
    # A copy's index, less the copies up to it, is its key's index among the distinct keys.
    repeated, n_copies = tally(copies - np.arange(1, len(copies) + 1))
    return keys[is_new], repeated, n_copies + 1


def _stacked(
    rows_of: Callable[[np.ndarray], _Rows], terms: ColumnTerms, codes: np.ndarray, idf: np.ndarray
) -> Matrix:
    """One matrix of the rows of all the blocks."""
    # These arrays are surely long enough. The part that is never written to takes no memory.
    most_entries = int(terms.most_entries[codes].sum())
    index_type = np.int32 if most_entries < 2**31 else np.int64
    data = np.empty(most_entries, idf.dtype)
    places = np.empty(most_entries, index_type)
    sizes = [np.empty(0, int)]
    n_entries = 0
    for rows in in_order(rows_of, terms.blocks(codes)):
        span = slice(n_entries, n_entries + len(rows.data))
        data[span] = rows.data
        places[span] = rows.places
        sizes.append(np.diff(rows.ends))
        n_entries = span.stop
    release_memory()
    data.resize(n_entries, refcheck=False)
    places.resize(n_entries, refcheck=False)
    ends = ends_of(np.concatenate(sizes)).astype(index_type)
    return csr((data, places, ends), (len(codes), len(idf)))


# The arithmetic that both ways share.


def _term_frequency(counts: np.ndarray) -> np.ndarray:
    return 1 + np.log(counts)


def _added_up(data: np.ndarray, rows: np.ndarray, places: np.ndarray, n_rows: int) -> _Rows:
    """Rows of length 1 from entries in any order. Those of one row that share a place are added.

    They are added from the least up. Their given order depends on the other rows of the block,
    which must not change a row's rounding.
    """
    kept = np.flatnonzero(data > 0)
    keys = packed(rows[kept], places[kept], 32, 64)
    order = keys.argsort()
    keys = keys[order]
    data = data[kept[order]]

    is_new = is_first(keys)
    is_alone = is_new & np.roll(is_new, -1)
    shared = np.flatnonzero(~is_alone)
    data[shared] = data[shared][np.lexsort((data[shared], keys[shared]))]
    sums = np.bincount(np.cumsum(is_new) - 1, data).astype(np.float64)
    keys = keys[is_new]
    ends = keys.searchsorted(np.arange(n_rows + 1) << 32)
    return _of_length_one(sums, keys.astype(np.int32), ends)


def _of_length_one(data: np.ndarray, places: np.ndarray, ends: np.ndarray) -> _Rows:
    """Scale each row in place. NumPy and SciPy both add a row's squares from left to right."""
    sizes = ends[1:] - ends[:-1]
    n_rows = len(sizes)
    squares = data * data
    if len(data) < _FEW_ENTRIES:
        sums = np.bincount(np.arange(n_rows).repeat(sizes), squares, n_rows)
    else:
        in_one_column = (squares, np.zeros(len(data), np.int32), ends.astype(np.int32))
        sums = csr(in_one_column, (n_rows, 1)) @ np.ones(1)
    data /= np.sqrt(sums).repeat(sizes)
    return _Rows(data, places, ends)
