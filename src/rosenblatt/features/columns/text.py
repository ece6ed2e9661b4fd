"""The column type of free text, whose features are the tf-idf of its terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Note
from rosenblatt.errors import InputError
from rosenblatt.features import tf_idf
from rosenblatt.features.columns.base import (
    CellReader,
    ColumnSample,
    ColumnSetup,
    ColumnType,
    Novelties,
    StoredAs,
    WideFeature,
    text_reader,
)
from rosenblatt.features.vocabulary import Vocabulary
from rosenblatt.features.words import UNSPACED_CHARACTER, in_words
from rosenblatt.io.column import text_array
from rosenblatt.io.table import Table


@dataclass(frozen=True)
class TextFeature(WideFeature):
    """tf-idf: ``(1 + log count)·idf`` for each known term, with the row scaled to length 1."""

    column: str
    terms: list[str]
    idf: np.ndarray

    kind: ClassVar[str] = "text"
    stored: ClassVar[StoredAs] = StoredAs("text_feature", ("column", "terms", "idf"))

    def __post_init__(self) -> None:
        if self.idf.shape != (len(self.terms),):
            raise InputError("the terms and their weights do not fit together")

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def n_features(self) -> int:
        return len(self.terms)

    def matrix(self, table: Table, novelties: Novelties) -> Matrix:
        column = table.columns[self.column]
        if tf_idf.is_small(column):
            return tf_idf.few_by_name(column, self._places, self.idf)
        return tf_idf.by_name(column, self._names, self.idf)

    def name(self, place: int) -> str:
        return f"{in_words(self.terms[place])} in {self.column}"

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    @cached_property
    def _names(self) -> pa.Array:
        return text_array(self.terms)


@dataclass(frozen=True)
class HashedTextFeature(WideFeature):
    """tf-idf for a vocabulary too large to keep. The terms that hash to one place are added up."""

    column: str
    #: One for each place. It is 0 where training had no term.
    idf: np.ndarray
    #: These only serve to name places. The commonest comes first.
    common_terms: list[str]

    kind: ClassVar[str] = "text"
    stored: ClassVar[StoredAs] = StoredAs("hashed_text_feature", ("column", "idf", "common_terms"))

    def __post_init__(self) -> None:
        if self.idf.ndim != 1 or not len(self.idf):
            raise InputError("the hashed terms and their weights do not fit together")

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def n_features(self) -> int:
        return len(self.idf)

    def matrix(self, table: Table, novelties: Novelties) -> Matrix:
        column = table.columns[self.column]
        if tf_idf.is_small(column):
            return tf_idf.few_by_hash(column, self.idf)
        return tf_idf.by_hash(column, self.idf)

    def name(self, place: int) -> str:
        term = self._names.get(place)
        words = in_words(term) if term else f"the rare terms #{place}"
        return f"{words} in {self.column}"

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column)

    @cached_property
    def _names(self) -> dict[int, str]:
        """The commonest term of each place, which is entered last and so replaces the others."""
        terms = self.common_terms[::-1]
        places = tf_idf.hashed_places(text_array(terms), self.n_features)
        return dict(zip(places.tolist(), terms, strict=True))


class TextStats:
    """How many rows there are, and how many of them have each term."""

    def __init__(self, column: str, is_bounded: bool) -> None:
        self._column = column
        self._n_rows = 0
        self._vocabulary = Vocabulary(is_bounded)

    def add(self, table: Table) -> None:
        self._n_rows += len(table)
        self._vocabulary.add(table.columns[self._column])

    def absorb(self, later: Self) -> None:
        self._n_rows += later._n_rows
        self._vocabulary.absorb(later._vocabulary)

    def feature(self, n_classes: int) -> TextFeature | HashedTextFeature:
        if self._vocabulary.is_hashed:
            idf = self._vocabulary.hashed_idf(self._n_rows, n_classes)
            return HashedTextFeature(self._column, idf, self._vocabulary.common_terms())
        terms, idf = self._vocabulary.terms_and_idf(self._n_rows)
        return TextFeature(self._column, terms, idf)


class TextType(ColumnType[WideFeature]):
    """Cells of several words, which seldom repeat or are long."""

    kind = TextFeature.kind
    title = "Text"
    rank = 30
    is_wide = True
    feature_classes = (TextFeature, HashedTextFeature)

    def recognise(self, sample: ColumnSample, note: Note) -> str | None:
        n_distinct = len(sample.distinct)
        mean_words = sum(map(_word_count, sample.distinct)) / n_distinct
        seldom_repeats = n_distinct > 2 and 2 * n_distinct > len(sample.cells)
        if seldom_repeats and mean_words >= 1.5:
            return self.kind
        if (n_distinct > 8 and mean_words >= 4) or (n_distinct > 50 and mean_words >= 3):
            return self.kind
        return None

    def stats(self, setup: ColumnSetup) -> TextStats:
        return TextStats(setup.column, setup.is_bounded)


def _word_count(text: str) -> float:
    """A rough count, in which two characters of a script without spaces make a word."""
    return len(text.split()) + len(UNSPACED_CHARACTER.findall(text)) / 2
