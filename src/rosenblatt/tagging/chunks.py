"""A part of a corpus file, as every reader gives it."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from rosenblatt.common.messages import Location
from rosenblatt.models.sequence_model import CorpusColumns
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.layout import CorpusLayout
from rosenblatt.tagging.segments import join_words
from rosenblatt.tagging.spacing import PlacedTokens, offsets_in, spaced_text

Record = dict[str, object]


@dataclass(frozen=True)
class CorpusChunk:
    """Some whole sentences of a file, with what is needed to write them back in the same form.

    A *passage* is a line of text, a record of JSON, or a sentence of a file of columns.
    """

    corpus: Corpus
    layout: CorpusLayout
    columns: CorpusColumns
    # The place of the chunk's first line, and how many lines after that each token stands.
    start: Location
    token_lines: list[int]
    # For a file of columns, the lines as they stand in it.
    lines: list[str] = field(default_factory=list)
    # For JSON, each passage's record.
    records: list[Record] = field(default_factory=list)
    # Each passage's text, where the file has it.
    texts: list[str | None] = field(default_factory=list)
    # Each passage's first token and then the number of tokens, if passages are not sentences.
    firsts: np.ndarray | None = None
    # Whether the texts have yet to be cut. The corpus then has the words between their spaces.
    is_running: bool = False
    has_numeric_tags: bool = False

    def place(self, token: int) -> Location:
        return line_at(self.start, self.token_lines[token])

    def running_texts(self, keeps_runs: bool = True) -> list[str]:
        """Each passage as it was before it was cut into words."""
        texts = []
        for text, (first, stop) in self._passages():
            if text is None:
                text = join_words(self.corpus.words[first:stop], keeps_runs)
            texts.append(text)
        return texts

    def placed(self) -> PlacedTokens:
        """The tokens with their offsets. A passage that has no text with them in it gets one."""
        corpus = self.corpus
        texts = []
        all_offsets: list[tuple[int, int]] = []
        for text, (first, stop) in self._passages():
            words = corpus.words[first:stop]
            offsets = None if text is None else offsets_in(text, words)
            if text is None or offsets is None:
                text = " ".join(words)
                if corpus.gaps is not None:
                    text = spaced_text(words[:-1], corpus.gaps[first:stop][:-1]) + "".join(
                        words[-1:]
                    )
                offsets = offsets_in(text, words) or []
            texts.append(text)
            all_offsets += offsets
        table = np.array(all_offsets, np.int64).reshape(-1, 2)
        return PlacedTokens(texts, corpus, self.passage_firsts(), table)

    def passage_firsts(self) -> np.ndarray:
        return self.corpus.starts if self.firsts is None else self.firsts

    def _passages(self) -> list[tuple[str | None, tuple[int, int]]]:
        """Each passage's text, and its first token and its stop."""
        bounds = list(pairwise(self.passage_firsts().tolist()))
        return list(zip(self.texts or [None] * len(bounds), bounds, strict=True))


def line_at(start: Location, offset: int) -> Location:
    return Location(start.source, (start.line or 0) + offset)
