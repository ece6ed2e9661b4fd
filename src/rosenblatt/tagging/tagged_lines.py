"""Parsing text whose words carry their tags, as in ``flies/VERB`` and ``flies_VERB``."""

import re
import sys
from collections.abc import Iterator
from itertools import chain

from rosenblatt.common.messages import Location, quoted
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import CorpusColumns
from rosenblatt.tagging.chunks import CorpusChunk, line_at
from rosenblatt.tagging.corpus import Corpus, starts_of
from rosenblatt.tagging.layout import CorpusLayout

# The People's Daily corpus puts brackets around compounds, as in "[中央/n 电台/n]nt".
_COMPOUND = re.compile(r"(?<!\S)\[(?=[^\s/])([^\[\]]+/\w+)\]/?[a-z]+(?!\S)")


def parse_tagged_lines(
    lines: list[str], layout: CorpusLayout, start: Location, needs_tags: bool
) -> CorpusChunk:
    """Parse some whole sentences, of which the first line is at ``start``."""
    sentences = list(_sentences(lines, layout))
    words = []
    tags = []
    token_lines = []
    for at, token in chain.from_iterable(sentences):
        word, tag = layout.word_and_tag(token)
        if not (word and tag):
            example = f"word{layout.tag_mark}TAG"
            fault = f": {quoted(token)} is not a word with a tag, as in {quoted(example)}."
            raise InputError(line_at(start, at), fault)
        words.append(sys.intern(word))
        tags.append(sys.intern(tag))
        token_lines.append(at)
    corpus = Corpus([words], starts_of(sentences), tags if needs_tags else None)
    return CorpusChunk(corpus, layout, CorpusColumns(layout.format), start, token_lines)


def _sentences(lines: list[str], layout: CorpusLayout) -> Iterator[list[tuple[int, str]]]:
    """Yield each sentence's tokens, each with the index of its line."""
    sentence: list[tuple[int, str]] = []
    for at, line in enumerate(lines):
        tokens = (_COMPOUND.sub(r"\1", line) if "]" in line else line).split()
        sentence += [(at, token) for token in tokens]
        if not (tokens and layout.has_a_token_a_line):
            yield sentence
            sentence = []
    if sentence:
        yield sentence
