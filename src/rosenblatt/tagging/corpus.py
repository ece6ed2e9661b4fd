"""Sentences, held as flat columns with a cell for each token."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import accumulate, chain, count, pairwise
from typing import Any, TypeVar

import numpy as np

from rosenblatt.common.messages import counted
from rosenblatt.errors import InputError

_Item = TypeVar("_Item")


@dataclass(slots=True)
class Corpus:
    """The tokens of some sentences, one sentence after the other."""

    # The words, and then each other feature. A column is a list or a `CodedColumn`. In place of
    # words, a `SequencePerceptron` has the user's own dicts of features.
    columns: list[Any]
    # The first token of each sentence, and then the number of tokens.
    starts: np.ndarray
    tags: list[str] | None = None

    @classmethod
    def of(cls, sentences: Sequence[Sequence[object]], tags: list[str] | None = None) -> "Corpus":
        """Make a corpus of one column from a list of tokens for each sentence."""
        tokens = list(chain.from_iterable(sentences))
        return cls([tokens], starts_of(sentences), tags)

    @classmethod
    def join(cls, parts: Sequence["Corpus"]) -> "Corpus":
        """Put the sentences of several corpora into one."""
        columns = []
        for pieces in zip(*(part.columns for part in parts), strict=True):
            columns.append(list(chain.from_iterable(pieces)))
        lengths = [np.diff(part.starts) for part in parts]
        starts = np.cumsum(np.concatenate([[0], *lengths]))
        tags = None
        if parts[0].tags is not None:
            tags = list(chain.from_iterable(part.tags or [] for part in parts))
        return cls(columns, starts, tags)

    @property
    def words(self) -> list[Any]:
        return self.columns[0]

    @property
    def n_sentences(self) -> int:
        """The number of sentences that are not empty."""
        return int(np.count_nonzero(np.diff(self.starts)))

    def check_columns(self, n_columns: int) -> None:
        """Refuse tokens with another number of parts than a model takes."""
        if self.words and len(self.columns) != n_columns:
            raise InputError(
                f"The model takes tokens of {counted(n_columns, 'part')} (the word, and any other "
                f"features), and these have {len(self.columns)}."
            )

    def place(self, token: int) -> str:
        """Say where a token is, as Python indexes a list of sentences: ``[2][0]``."""
        sentence = int(self.starts.searchsorted(token, "right")) - 1
        return f"[{sentence}][{token - self.starts[sentence]}]"

    def split(self, items: list[_Item]) -> list[list[_Item]]:
        """Cut a list with an item for each token into a list for each sentence."""
        return [items[start:stop] for start, stop in pairwise(self.starts.tolist())]


@dataclass(slots=True)
class CodedColumn:
    """A column of texts, held as its distinct values and each cell's index among them."""

    values: list[str]
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return map(self.values.__getitem__, self.codes.tolist())

    def __getitem__(self, cells: slice | np.ndarray) -> "CodedColumn":
        return CodedColumn(self.values, self.codes[cells])


def coded(cells: Iterable[str]) -> CodedColumn:
    """Number the distinct texts in the order of their first appearance."""
    if isinstance(cells, CodedColumn):
        return cells
    # A text that is looked up for the first time gets the next number.
    code_of: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, cells), np.int32)
    return CodedColumn(list(code_of), codes)


def starts_of(parts: Iterable[Sized]) -> np.ndarray:
    """Where each part starts when all are joined, and then where the last one ends."""
    return np.fromiter(accumulate(map(len, parts), initial=0), np.int64)


def batches(starts: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Cut ``starts`` into batches of whole sentences, each of about ``size`` tokens."""
    if starts[-1] <= size:
        yield starts
        return
    inner_cuts = starts.searchsorted(np.arange(size, starts[-1], size))
    cuts = np.unique([0, *inner_cuts, len(starts) - 1])
    for first, last in pairwise(cuts.tolist()):
        yield starts[first : last + 1]
