"""Sentences, held as flat columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, pairwise
from typing import Any

import numpy as np

from rosenblatt.common.messages import counted
from rosenblatt.errors import InputError


@dataclass(frozen=True)
class Coded:
    """A column of texts, as its values and each cell's place among them."""

    values: list[str]
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return map(self.values.__getitem__, self.codes.tolist())

    def __getitem__(self, cells: slice | np.ndarray) -> "Coded":
        return Coded(self.values, self.codes[cells])


@dataclass(frozen=True)
class Corpus:
    columns: list[Any]  # lists, or Coded: the words of all sentences, then each other feature
    starts: np.ndarray  # of the sentences, and then their end
    tags: list[str] | None = None

    @classmethod
    def of(cls, sentences: Sequence[Sequence[Any]], tags: list[str] | None = None) -> "Corpus":
        return cls([list(chain.from_iterable(sentences))], starts_of(sentences), tags)

    @classmethod
    def join(cls, parts: Sequence["Corpus"]) -> "Corpus":
        columns = [
            list(chain.from_iterable(each))
            for each in zip(*(p.columns for p in parts), strict=True)
        ]
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
        tags = (
            None
            if parts[0].tags is None
            else list(chain.from_iterable(p.tags or [] for p in parts))
        )
        return cls(columns, starts, tags)

    @property
    def words(self) -> list[Any]:
        return self.columns[0]

    @property
    def n_sentences(self) -> int:
        """Those with tokens."""
        return int(np.count_nonzero(np.diff(self.starts)))

    def check_columns(self, count: int) -> None:
        if self.words and len(self.columns) != count:
            raise InputError(
                f"The model takes tokens of {counted(count, 'part')} (the word, and any other "
                f"features), and these have {len(self.columns)}."
            )

    def place(self, token: int) -> str:
        """As Python indexes a list of sentences."""
        sentence = int(self.starts.searchsorted(token, "right")) - 1
        return f"[{sentence}][{token - self.starts[sentence]}]"

    def split(self, items: list[Any]) -> list[list[Any]]:
        """One item a token, as a list for each sentence."""
        return [items[start:stop] for start, stop in pairwise(self.starts.tolist())]


def starts_of(sentences: Sequence[Sequence[Any]]) -> np.ndarray:
    return np.cumsum([0, *map(len, sentences)])


def batches(starts: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """``starts`` in pieces of whole sentences, each of about ``size`` tokens."""
    cuts = np.unique([0, *starts.searchsorted(np.arange(size, starts[-1], size)), len(starts) - 1])
    return (starts[first : last + 1] for first, last in pairwise(cuts.tolist()))


def distinct(cells: Iterable[str]) -> Coded:
    if isinstance(cells, Coded):
        return cells
    places: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(places.__getitem__, cells), np.int32)
    return Coded(list(places), codes)
