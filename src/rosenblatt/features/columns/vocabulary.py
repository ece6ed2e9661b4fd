"""How many rows of a text column have each term: by name, or by hash once the names are many."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.limits import MAX_TERMS
from rosenblatt.common.threads import in_order
from rosenblatt.features.columns.base import least_rows_shown, least_rows_stored
from rosenblatt.features.tf_idf import hashed_places
from rosenblatt.features.tokens import (
    ROW_BITS,
    ColumnTerms,
    Ragged,
    is_first,
    packed,
    tally,
    term_weights,
)
from rosenblatt.io.column import Column, number_array, text_array, to_numpy

#: A bounded vocabulary starts to hash once it has counted more terms than this by name.
MAX_TERMS_COUNTED = 400_000
HASHED_PLACES = 2**20

#: The places are halved while places × classes exceeds this, but not below the minimum.
_MAX_HASHED_WEIGHTS = 2**22
_MIN_HASHED_PLACES = 2**16
#: So many of the commonest terms keep their names once hashing has begun.
_TERMS_NAMED = 20_000


class Vocabulary:
    """The number of rows that have each term. A ``bounded`` one stays small, and can be pickled."""

    def __init__(self, bounded: bool) -> None:
        self._bounded = bounded
        self._n_rows = 0
        self._is_large = False
        # Once hashing has begun, this holds only the commonest terms.
        self._by_name = _TermCounts.of(np.empty(0, np.int64), text_array([]))
        self._by_hash: np.ndarray | None = None

    @property
    def is_hashed(self) -> bool:
        return self._by_hash is not None

    def add(self, column: Column) -> None:
        self._n_rows += len(column.codes)
        terms = column.cached(ColumnTerms)
        # A bounded vocabulary must not depend on the size of the chunks that it is given.
        if terms.is_large and not self._bounded:
            self._is_large = True
            least_rows = least_rows_stored(len(column.codes))
            self._add_counts(_count_terms(terms, column.codes, terms.whole_words, least_rows))
        else:
            self._add_counts(_count_terms(terms, column.codes, terms.singles_of_words, 1))

    def absorb(self, other: "Vocabulary") -> None:
        self._n_rows += other._n_rows
        self._is_large |= other._is_large
        if other._by_hash is None:
            self._add_counts(other._by_name)
        else:
            self._by_hash = self._start_hashing() + other._by_hash
            self._by_name = self._by_name.plus(other._by_name).commonest(_TERMS_NAMED)

    def kept_terms(self) -> "KeptTerms":
        """The terms that enough rows have, for a vocabulary that is not hashed."""
        kept = self._by_name.commonest(MAX_TERMS, least_rows_stored(self._n_rows))
        names = kept.names()
        idf = _idf(kept.rows, self._n_rows) * term_weights(names)
        if self._is_large:
            # The rows get this type too, and then take a third less memory.
            idf = idf.astype(np.float32)
        is_rare = kept.rows < least_rows_shown(self._n_rows)
        return KeptTerms(names.to_pylist(), idf, np.flatnonzero(is_rare).astype(np.int32))

    def hashed_idf(self, n_classes: int) -> np.ndarray:
        """The idf of each place of a hashed vocabulary. It is 0 for a place of too few rows."""
        counts = self._by_hash
        assert counts is not None
        while len(counts) > _MIN_HASHED_PLACES and len(counts) * n_classes > _MAX_HASHED_WEIGHTS:
            counts = counts.reshape(2, -1).sum(axis=0)
        # One row may have several terms of a place, and so be counted more than once.
        idf = _idf(np.minimum(counts, self._n_rows), self._n_rows)
        return idf * (counts >= least_rows_stored(self._n_rows))

    def common_terms(self) -> list[str]:
        """The terms whose names are known and may be shown, with the commonest first."""
        shown = self._by_name.commonest(_TERMS_NAMED, least_rows_shown(self._n_rows))
        order = np.argsort(-shown.rows, kind="stable")
        return _take(shown.names(), order).to_pylist()

    def _add_counts(self, counts: "_TermCounts") -> None:
        if self._by_hash is not None:
            self._by_hash += counts.hashed()
        elif self._bounded or len(self._by_name.rows):
            # This spells out every term, without which the counts could not be pickled.
            self._by_name = self._by_name.plus(counts)
            if self._bounded and len(self._by_name.rows) > MAX_TERMS_COUNTED:
                self._start_hashing()
        else:
            self._by_name = counts

    def _start_hashing(self) -> np.ndarray:
        """Switch to counting by hash, unless that has been done, and give those counts."""
        if self._by_hash is None:
            self._by_hash = self._by_name.hashed()
            self._by_name = self._by_name.commonest(_TERMS_NAMED)
        return self._by_hash


class KeptTerms(NamedTuple):
    """What a model stores of a vocabulary."""

    #: In alphabetical order.
    terms: list[str]
    #: The idf of each, times the weight of its kind of term.
    idf: np.ndarray
    #: The places of the terms that have too few rows for a report to name them.
    rare: np.ndarray


class _TermCounts(NamedTuple):
    """Counts whose terms are spelt out only on demand, since most are too rare to be kept."""

    #: The number of rows that have each term.
    rows: np.ndarray
    #: Gives the names of the terms at some places, which must ascend.
    spell: Callable[[np.ndarray], pa.Array]

    @classmethod
    def of(cls, rows: np.ndarray, names: pa.Array) -> "_TermCounts":
        return cls(rows, partial(_take, names))

    def names(self) -> pa.Array:
        return self.spell(np.arange(len(self.rows)))

    def plus(self, other: "_TermCounts") -> "_TermCounts":
        coded = pa.concat_arrays([self.names(), other.names()]).dictionary_encode()
        rows = np.bincount(to_numpy(coded.indices), np.append(self.rows, other.rows))
        return _TermCounts.of(rows.astype(np.int64), coded.dictionary)

    def commonest(self, most: int, at_least: int = 0) -> "_TermCounts":
        """At most so many terms, in alphabetical order. Of equally rare ones the later are kept."""
        # Entry k is the number of terms that at least k rows have.
        with_at_least = np.bincount(self.rows)[::-1].cumsum()[::-1]
        least_rows = max(at_least, int(np.count_nonzero(with_at_least >= most)) - 1)
        places = np.flatnonzero(self.rows >= least_rows)
        names = self.spell(places)
        order = to_numpy(pc.array_sort_indices(names))
        rows = self.rows[places[order]]
        n_too_many = max(0, len(rows) - most)
        left_out = np.flatnonzero(rows == least_rows)[:n_too_many]
        kept = np.delete(np.arange(len(rows)), left_out)
        return _TermCounts.of(rows[kept], _take(names, order[kept]))

    def hashed(self) -> np.ndarray:
        """The counts, added up by the place that each term hashes to."""
        return np.bincount(hashed_places(self.names(), HASHED_PLACES), self.rows, HASHED_PLACES)


def _count_terms(
    terms: ColumnTerms, codes: np.ndarray, singles_of_words: Ragged, least_rows: int
) -> _TermCounts:
    """Count the rows that have each term. The singles come first, and then the phrases.

    A phrase of fewer than ``least_rows`` is left out, which in a large column most are.
    """
    key_bits = len(terms.singles).bit_length() + ROW_BITS

    def count_block(block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The singles with their counts of rows, and each phrase once for each row that has it."""
        single_entries, phrase_entries = terms.entries(block, singles_of_words)
        keys = packed(single_entries.terms, single_entries.rows, ROW_BITS, key_bits)
        keys.sort()
        singles, counts = tally(keys[is_first(keys)] >> ROW_BITS)
        is_first_in_row = is_first(phrase_entries.terms) | is_first(phrase_entries.rows)
        return singles, counts, phrase_entries.terms[is_first_in_row]

    single_counts = np.zeros(len(terms.singles), np.int64)
    # This is surely long enough. The part that is never written to takes no memory.
    all_phrases = np.empty(terms.most_entries[codes].sum(), np.int64)
    n_filled = 0
    for singles, counts, phrases in in_order(count_block, terms.blocks(codes)):
        single_counts[singles] += counts
        all_phrases[n_filled : n_filled + len(phrases)] = phrases
        n_filled += len(phrases)
    all_phrases[:n_filled].sort()
    phrases, phrase_counts = tally(all_phrases[:n_filled], least_rows)
    del all_phrases
    singles = np.flatnonzero(single_counts)

    def spell(places: np.ndarray) -> pa.Array:
        n_singles = places.searchsorted(len(singles))
        own_singles = singles[places[:n_singles]]
        own_phrases = phrases[places[n_singles:] - len(singles)]
        return terms.names(np.append(own_singles, own_phrases))

    return _TermCounts(np.append(single_counts[singles], phrase_counts), spell)


def _take(names: pa.Array, places: np.ndarray) -> pa.Array:
    return names.take(number_array(places))


def _idf(rows_with_term: np.ndarray, n_rows: int) -> np.ndarray:
    """The inverse document frequency, smoothed as in scikit-learn."""
    return 1 + np.log((1 + n_rows) / (1 + rows_with_term))
