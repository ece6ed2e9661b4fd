"""How many rows of a text column have each term: by name, or by hash once the names are many."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.limits import MAX_TERMS
from rosenblatt.common.threads import in_order
from rosenblatt.features.columns.text import HashedTextFeature, TextFeature
from rosenblatt.features.tf_idf import hashed_places
from rosenblatt.features.tokens import ROW_BITS, ColumnTerms, is_first, packed, tally, term_weights
from rosenblatt.io.column import Column, number_array, text_array, to_numpy

MAX_TERMS_COUNTED = 400_000  # by name, in a bounded vocabulary
HASHED_PLACES = 2**20

_MIN_HASHED_PLACES = 2**16
_MAX_HASHED_WEIGHTS = 2**22  # places × classes, before the places are halved
_TERMS_NAMED = 20_000


class _Counts(NamedTuple):
    """Most terms of a large column are too rare to keep, and so are never spelt out."""

    rows: np.ndarray
    spell: Callable[[np.ndarray], pa.Array]  # the names at some places, which ascend

    @classmethod
    def of(cls, rows: np.ndarray, names: pa.Array) -> "_Counts":
        return cls(rows, partial(_take, names))

    def names(self) -> pa.Array:
        return self.spell(np.arange(len(self.rows)))

    def plus(self, other: "_Counts") -> "_Counts":
        coded = pa.concat_arrays([self.names(), other.names()]).dictionary_encode()
        rows = np.bincount(to_numpy(coded.indices), np.append(self.rows, other.rows))
        return _Counts.of(rows.astype(np.int64), coded.dictionary)

    def commonest(self, most: int) -> "_Counts":
        """As the function of that name."""
        with_at_least = np.bincount(self.rows)[::-1].cumsum()[::-1]  # the terms, by their rows
        least = max(0, int(np.count_nonzero(with_at_least >= most)) - 1)
        names = self.spell(places := np.flatnonzero(self.rows >= least))
        order = to_numpy(pc.array_sort_indices(names))
        rows = self.rows[places[order]]
        left_out = np.flatnonzero(rows == least)[: max(0, len(rows) - most)]
        kept = np.delete(np.arange(len(rows)), left_out)
        return _Counts.of(rows[kept], _take(names, order[kept]))

    def hashed(self) -> np.ndarray:
        return np.bincount(hashed_places(self.names(), HASHED_PLACES), self.rows, HASHED_PLACES)


class Vocabulary:
    def __init__(self, bounded: bool) -> None:
        self._bounded = bounded
        # Once hashing begins, only the commonest so far.
        self._by_name = _Counts.of(np.empty(0, np.int64), text_array([]))
        self._by_hash: np.ndarray | None = None

    def add(self, column: Column) -> None:
        self._count(_rows_with_terms(column.cached(ColumnTerms), column.codes))

    def absorb(self, other: "Vocabulary") -> None:
        if other._by_hash is None:
            self._count(other._by_name)
        else:
            self._by_hash = self._start_hashing() + other._by_hash
            self._by_name = self._by_name.plus(other._by_name).commonest(_TERMS_NAMED)

    def feature(self, column: str, rows: int, classes: int) -> TextFeature | HashedTextFeature:
        if self._by_hash is None:
            names = (kept := self._by_name.commonest(MAX_TERMS)).names()
            idf = _idf(kept.rows, rows) * term_weights(names)
            return TextFeature(column, names.to_pylist(), idf)
        counts = self._by_hash
        while len(counts) > _MIN_HASHED_PLACES and len(counts) * classes > _MAX_HASHED_WEIGHTS:
            counts = counts.reshape(2, -1).sum(axis=0)
        idf = _idf(np.minimum(counts, rows), rows) * (counts > 0)
        names = _take(self._by_name.names(), np.argsort(-self._by_name.rows, kind="stable"))
        return HashedTextFeature(column, idf, names.to_pylist())

    def _count(self, counts: _Counts) -> None:
        if self._by_hash is not None:
            self._by_hash += counts.hashed()
        elif self._bounded or len(self._by_name.rows):  # spelt out, they can travel
            self._by_name = self._by_name.plus(counts)
            if self._bounded and len(self._by_name.rows) > MAX_TERMS_COUNTED:
                self._start_hashing()
        else:
            self._by_name = counts

    def _start_hashing(self) -> np.ndarray:
        if self._by_hash is None:
            self._by_hash = self._by_name.hashed()
            self._by_name = self._by_name.commonest(_TERMS_NAMED)
        return self._by_hash


def commonest(counts: Counter[str], most: int) -> list[str]:
    """In alphabetical order, so that the order of the rows does not show."""
    keys = sorted(counts)
    return keys if len(keys) <= most else sorted(sorted(keys, key=counts.__getitem__)[-most:])


def _rows_with_terms(terms: ColumnTerms, codes: np.ndarray) -> _Counts:
    def count(block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        singles, phrases = terms.entries(block, terms.spread)
        keys = packed(singles.terms, singles.rows, ROW_BITS, bits)
        keys.sort()
        once = is_first(phrases.terms) | is_first(phrases.rows)
        return *tally(keys[is_first(keys)] >> ROW_BITS), phrases.terms[once]

    bits = len(terms.singles).bit_length() + ROW_BITS
    rows = np.zeros(len(terms.singles), np.int64)
    every, at = np.empty(terms.most_entries[codes].sum(), np.int64), 0  # most stays untouched
    for singles, counts, phrases in in_order(count, terms.blocks(codes)):
        rows[singles] += counts
        every[at : (at := at + len(phrases))] = phrases
    every[:at].sort()
    phrases, counts = tally(every[:at])
    del every
    singles = np.flatnonzero(rows)

    def spell(places: np.ndarray) -> pa.Array:
        first, later = np.split(places, [places.searchsorted(len(singles))])
        return terms.names(np.append(singles[first], phrases[later - len(singles)]))

    return _Counts(np.append(rows[singles], counts), spell)


def _take(names: pa.Array, places: np.ndarray) -> pa.Array:
    return names.take(number_array(places))


def _idf(rows_with_term: np.ndarray, rows: int) -> np.ndarray:
    return 1 + np.log((1 + rows) / (1 + rows_with_term))
