"""How many rows of a text column have each term: by name, or by hash once the names are many."""

from collections import Counter

import numpy as np

from rosenblatt.io.column import Column
from rosenblatt.limits import MAX_TERMS
from rosenblatt.preprocessing.sparse_features import HashedTextFeature, TextFeature, hashed_places
from rosenblatt.preprocessing.words import term_counts, term_weight

MAX_TERMS_COUNTED = 400_000  # by name, in a bounded vocabulary
HASHED_PLACES = 2**20

_MIN_HASHED_PLACES = 2**16
_MAX_HASHED_WEIGHTS = 2**22  # places × classes, before the places are halved
_TERMS_NAMED = 20_000


class Vocabulary:
    def __init__(self, bounded: bool) -> None:
        self._bounded = bounded
        self._by_name: Counter[str] = Counter()  # once hashing begins, only the commonest so far
        self._by_hash: np.ndarray | None = None

    def add(self, column: Column) -> None:
        terms, matrix = column.cached(term_counts)
        repeats = np.repeat(column.counts(), np.diff(matrix.indptr))
        rows = np.bincount(matrix.indices, repeats, len(terms)).astype(np.int64).tolist()
        self._count({term: n for term, n in zip(terms, rows, strict=True) if n})

    def absorb(self, other: "Vocabulary") -> None:
        if other._by_hash is None:
            self._count(other._by_name)
        else:
            self._by_hash = self._start_hashing() + other._by_hash
            self._by_name = _most_common(self._by_name + other._by_name)

    def feature(self, column: str, rows: int, classes: int) -> TextFeature | HashedTextFeature:
        if self._by_hash is None:
            terms = commonest(self._by_name, MAX_TERMS)
            idf = _idf(np.array([self._by_name[term] for term in terms], np.float64), rows)
            return TextFeature(column, terms, idf * list(map(term_weight, terms)))
        counts = self._by_hash
        while len(counts) > _MIN_HASHED_PLACES and len(counts) * classes > _MAX_HASHED_WEIGHTS:
            counts = counts.reshape(2, -1).sum(axis=0)
        idf = _idf(np.minimum(counts, rows), rows) * (counts > 0)
        return HashedTextFeature(column, idf, [term for term, _ in self._by_name.most_common()])

    def _count(self, rows: dict[str, int]) -> None:
        if self._by_hash is None:
            self._by_name.update(rows)
            if self._bounded and len(self._by_name) > MAX_TERMS_COUNTED:
                self._start_hashing()
        else:
            self._by_hash += _hashed(rows)

    def _start_hashing(self) -> np.ndarray:
        if self._by_hash is None:
            self._by_hash, self._by_name = _hashed(self._by_name), _most_common(self._by_name)
        return self._by_hash


def commonest(counts: Counter[str], most: int) -> list[str]:
    """In alphabetical order, so that the order of the rows does not show."""
    keys = sorted(counts)
    return keys if len(keys) <= most else sorted(sorted(keys, key=counts.__getitem__)[-most:])


def _most_common(counts: Counter[str]) -> Counter[str]:
    return Counter(dict(counts.most_common(_TERMS_NAMED)))


def _hashed(rows: dict[str, int]) -> np.ndarray:
    return np.bincount(hashed_places(rows, HASHED_PLACES), list(rows.values()), HASHED_PLACES)


def _idf(rows_with_term: np.ndarray, rows: int) -> np.ndarray:
    return 1 + np.log((1 + rows) / (1 + rows_with_term))
