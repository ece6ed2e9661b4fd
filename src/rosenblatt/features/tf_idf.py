"""A text column as CSR rows of length 1, with ``(1 + log count)·idf`` for each term.

Many texts are worked a block at a time on threads. A few are quicker in plain Python.
"""

import zlib
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rosenblatt.common.arrays import csr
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

_FEW_ROWS, _FEW_BYTES, _FEW_ENTRIES = 100, 10_000, 10_000


class _Rows(NamedTuple):
    data: np.ndarray
    places: np.ndarray
    ends: np.ndarray


def is_small(column: Column) -> bool:
    return len(column.codes) <= _FEW_ROWS and column.values.nbytes <= _FEW_BYTES


def hashed_places(terms: pa.Array, n_features: int) -> np.ndarray:
    """CRC-32 of each term's UTF-8, modulo ``n_features``. Saved models rely on this rule."""
    hashes = np.fromiter(map(zlib.crc32, terms.cast(pa.large_binary()).to_pylist()), np.int64)
    return (hashes % n_features).astype(np.int32)


def few_by_name(column: Column, place_of: dict[str, int], idf: np.ndarray) -> Any:
    each = [
        sorted((place_of[term], n) for term, n in term_counts(text).items() if term in place_of)
        for text in column.texts()
    ]
    rows = [each[code] for code in column.codes.tolist()]
    places, counts = np.array([pair for row in rows for pair in row], np.int32).reshape(-1, 2).T
    ends = np.array([0, *accumulate(map(len, rows))], np.int32)
    data = (1 + np.log(counts)) * idf[places]
    return csr(_of_length_one(data, places.copy(), ends), (len(rows), len(idf)))


def few_by_hash(column: Column, idf: np.ndarray) -> Any:
    rows = list(map(term_counts, column.cells()))
    terms, counts = [t for row in rows for t in row], [n for row in rows for n in row.values()]
    places = hashed_places(text_array(terms), len(idf))
    data = (1 + np.log(counts)) * (idf[places] * list(map(term_weight, terms)))
    row_of = np.arange(len(rows)).repeat(list(map(len, rows)))
    data, places, ends = _added_up(data, row_of, places, len(rows))
    return csr((data, places, ends.astype(np.int32)), (len(rows), len(idf)))


def by_name(column: Column, names: pa.Array, idf: np.ndarray) -> Any:
    terms, bits = column.cached(ColumnTerms), len(idf).bit_length()
    numbers = terms.numbers(names)
    place_of = np.argsort(numbers, kind="stable").astype(np.int32)
    numbers = numbers[place_of]
    singles = slice(*numbers.searchsorted([0, len(terms.singles)]))
    single_places = np.full(len(terms.singles), -1, np.int32)
    single_places[numbers[singles]] = place_of[singles]
    spread = terms.singles_of_words.renumbered(single_places)
    known = np.append(numbers[singles.stop :], np.iinfo(np.int64).max)
    known_places = place_of[singles.stop :]

    def rows(block: np.ndarray) -> _Rows:
        own, phrases = terms.entries(block, spread)
        at = known.searchsorted(phrases.terms)
        found = np.flatnonzero(known.take(at) == phrases.terms)
        both = own, (phrases.rows.take(found), known_places.take(at.take(found)))
        keys = np.concatenate([packed(row, place, bits, bits + ROW_BITS) for row, place in both])
        keys, repeated, counts = _counted(keys)
        places = keys & ((1 << bits) - 1)
        data = idf.take(places)
        data[repeated] *= 1 + np.log(counts)
        starts = keys.searchsorted(np.arange(len(block), dtype=keys.dtype) << bits)
        return _of_length_one(data, places, np.append(starts, len(keys)))

    return _stacked(rows, terms, column.codes, len(idf))


def by_hash(column: Column, idf: np.ndarray) -> Any:
    terms = column.cached(ColumnTerms)

    def hashed(names: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        return (places := hashed_places(names, len(idf))), idf[places] * term_weights(names)

    singles = hashed(terms.singles)

    def rows(block: np.ndarray) -> _Rows:
        own, phrases = terms.entries(block, terms.singles_of_words)
        is_new = is_first(phrases.terms)
        places, weights = map(np.append, singles, hashed(terms.names(phrases.terms[is_new])))
        numbers = np.append(own.terms, len(terms.singles) - 1 + np.cumsum(is_new))
        row_of = np.append(own.rows, phrases.rows)
        keys, repeated, counts = _counted(packed(row_of, numbers, 32, 64))
        data = weights.take(numbers := keys & 0xFFFFFFFF)
        data[repeated] *= 1 + np.log(counts)
        return _added_up(data, keys >> 32, places.take(numbers), len(block))

    return _stacked(rows, terms, column.codes, len(idf))


def _counted(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys in order; which of them come more than once, and how often."""
    keys.sort()
    is_new = is_first(keys)
    copies = np.flatnonzero(~is_new)
    repeated, more = tally(copies - np.arange(1, len(copies) + 1))
    return keys[is_new], repeated, more + 1


def _added_up(data: np.ndarray, rows: np.ndarray, places: np.ndarray, n_rows: int) -> _Rows:
    """Terms that share a place are added from the least, so that no other row has a say."""
    kept = np.flatnonzero(data > 0)
    keys = packed(rows[kept], places[kept], 32, 64)
    order = keys.argsort()
    keys, data = keys[order], data[kept[order]]
    is_new = is_first(keys)
    shared = np.flatnonzero(~(is_new & np.roll(is_new, -1)))
    data[shared] = data[shared][np.lexsort((data[shared], keys[shared]))]
    data, keys = np.bincount(np.cumsum(is_new) - 1, data).astype(np.float64), keys[is_new]
    ends = keys.searchsorted(np.arange(n_rows + 1) << 32)
    return _of_length_one(data, keys.astype(np.int32), ends)


def _of_length_one(data: np.ndarray, places: np.ndarray, ends: np.ndarray) -> _Rows:
    """Each row's squares are added from left to right, which both ways here do."""
    sizes = ends[1:] - ends[:-1]
    if len(data) < _FEW_ENTRIES:  # SciPy is quicker, but slow to start
        sums = np.bincount(np.arange(len(sizes)).repeat(sizes), data * data, len(sizes))
    else:
        parts = data * data, np.zeros(len(data), np.int32), ends.astype(np.int32)
        sums = csr(parts, (len(sizes), 1)) @ np.ones(1)
    data /= np.sqrt(sums).repeat(sizes)
    return _Rows(data, places, ends)


def _stacked(
    rows: Callable[[np.ndarray], _Rows], terms: ColumnTerms, codes: np.ndarray, n_features: int
) -> Any:
    """Into arrays that are surely long enough. What is never written to takes no memory."""
    most = int(terms.most_entries[codes].sum())
    index = np.int32 if most < 2**31 else np.int64
    data, places, sizes, at = np.empty(most), np.empty(most, index), [np.empty(0, int)], 0
    for block in in_order(rows, terms.blocks(codes)):
        span = slice(at, at := at + len(block.data))
        data[span], places[span] = block.data, block.places
        sizes.append(np.diff(block.ends))
    release_memory()
    data.resize(at, refcheck=False)
    places.resize(at, refcheck=False)
    ends = ends_of(np.concatenate(sizes)).astype(index)
    return csr((data, places, ends), (len(codes), n_features))
