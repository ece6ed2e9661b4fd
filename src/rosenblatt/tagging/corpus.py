"""Sentences, held as flat columns with a cell for each token."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import accumulate, chain, compress, count, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rosenblatt.common.messages import counted
from rosenblatt.errors import InputError

_Item = TypeVar("_Item")

# The gaps that may follow a token. The last is for a sentence that does not show its spacing.
JOINED = 0
SPACE = 1
LINE_END = 2
NOT_SHOWN = 3


class FusedWords(NamedTuple):
    """Words that are written as one token with other letters, as "de" and "el" are in "del"."""

    first: int
    stop: int
    form: str


@dataclass(slots=True)
class Corpus:
    """The tokens of some sentences, one sentence after the other."""

    # The words, and then each other feature. A column is a list or a `CodedColumn`. In place of
    # words, a `SequencePerceptron` has the user's own dicts of features.
    columns: list[Any]
    # The first token of each sentence, and then the number of tokens.
    starts: np.ndarray
    tags: list[str] | None = None
    # The gap after each token, where the text is known.
    gaps: np.ndarray | None = None
    fused: list[FusedWords] = field(default_factory=list)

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

        gaps = []
        fused = []
        n_before = 0
        for part in parts:
            n_tokens = len(part.words)
            gaps.append(np.full(n_tokens, NOT_SHOWN, np.int8) if part.gaps is None else part.gaps)
            for first, stop, form in part.fused:
                fused.append(FusedWords(n_before + first, n_before + stop, form))
            n_before += n_tokens
        return cls(columns, starts, tags, np.concatenate(gaps), fused)

    def take(self, sentences: np.ndarray) -> "Corpus":
        """The sentences with these numbers, which are in order."""
        lengths = np.diff(self.starts)
        if len(sentences) == len(lengths):
            return self
        is_taken = np.zeros(len(lengths), bool)
        is_taken[sentences] = True
        return self._with_tokens(np.repeat(is_taken, lengths), self.starts[sentences])

    def as_written(self) -> "Corpus":
        """The corpus with one token for each group of fused words. It has its first word's tag."""
        if not self.fused:
            return self
        words = list(self.words)
        gaps = None if self.gaps is None else self.gaps.copy()
        is_kept = np.ones(len(words), bool)
        for first, stop, form in self.fused:
            words[first] = form
            is_kept[first + 1 : stop] = False
            if gaps is not None:
                gaps[first] = gaps[stop - 1]
        renamed = Corpus([words, *self.columns[1:]], self.starts, self.tags, gaps)
        return renamed._with_tokens(is_kept, self.starts[:-1])

    def _with_tokens(self, is_kept: np.ndarray, starts: np.ndarray) -> "Corpus":
        """Keep only some tokens, and the sentences that have these ``starts``."""
        keeps = is_kept.tolist()
        n_before = np.append(0, np.cumsum(is_kept))
        columns = [list(compress(column, keeps)) for column in self.columns]
        tags = None if self.tags is None else list(compress(self.tags, keeps))
        gaps = None if self.gaps is None else self.gaps[is_kept]
        fused = []
        for first, stop, form in self.fused:
            if keeps[first]:
                fused.append(FusedWords(n_before.item(first), n_before.item(stop), form))
        return Corpus(columns, np.append(n_before[starts], n_before[-1]), tags, gaps, fused)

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
