"""The features that are too many for slots, and come as a sparse matrix: text, and LIBSVM's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.errors import InputError
from rosenblatt.features import tf_idf
from rosenblatt.features.columns.base import Novelties, cell_texts
from rosenblatt.features.words import in_words
from rosenblatt.io.column import text_array
from rosenblatt.io.table import Table


@dataclass(frozen=True)
class TextFeature:
    """tf-idf: ``(1 + log count)·idf`` for each known term, with the row scaled to length 1."""

    column: str
    terms: list[str]
    idf: np.ndarray
    values = cell_texts

    def __post_init__(self) -> None:
        if self.idf.shape != (len(self.terms),):
            raise InputError("the terms and their weights do not fit together")

    @property
    def n_features(self) -> int:
        return len(self.terms)

    def name(self, place: int) -> str:
        return f"{in_words(self.terms[place])} in {self.column}"

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    @cached_property
    def _names(self) -> pa.Array:
        return text_array(self.terms)

    def matrix(self, table: Table, novelties: Novelties) -> Any:
        if tf_idf.is_small(column := table.columns[self.column]):
            return tf_idf.few_by_name(column, self._places, self.idf)
        return tf_idf.by_name(column, self._names, self.idf)


@dataclass(frozen=True)
class HashedTextFeature:
    """tf-idf for a vocabulary too large to keep: the terms that hash to a place are added up."""

    column: str
    idf: np.ndarray  # for each place; 0 where training had no term
    common_terms: list[str]  # only to name places by
    values = cell_texts

    def __post_init__(self) -> None:
        if self.idf.ndim != 1 or not len(self.idf):
            raise InputError("the hashed terms and their weights do not fit together")

    @property
    def n_features(self) -> int:
        return len(self.idf)

    def name(self, place: int) -> str:
        term = self._names.get(place)
        return f"{in_words(term) if term else f'the rare terms #{place}'} in {self.column}"

    @cached_property
    def _names(self) -> dict[int, str]:
        terms = self.common_terms[::-1]  # the commonest has the last word
        places = tf_idf.hashed_places(text_array(terms), self.n_features)
        return dict(zip(places.tolist(), terms, strict=True))

    def matrix(self, table: Table, novelties: Novelties) -> Any:
        if tf_idf.is_small(column := table.columns[self.column]):
            return tf_idf.few_by_hash(column, self.idf)
        return tf_idf.by_hash(column, self.idf)
