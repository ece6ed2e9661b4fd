"""Parsing CoNLL-U and other files that have a token a line."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import Location, counted, quoted
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import CorpusColumns
from rosenblatt.tagging.attributes import attribute_tags
from rosenblatt.tagging.chunks import CorpusChunk, line_at
from rosenblatt.tagging.corpus import JOINED, LINE_END, SPACE, Corpus, FusedWords, starts_of
from rosenblatt.tagging.layout import DOCUMENT_START, TOKEN_ID, CorpusLayout
from rosenblatt.tagging.segments import words_of_tagged
from rosenblatt.tagging.spacing import gaps_in_texts

_NO_SPACE = "SpaceAfter=No"
_TEXT = re.compile(r"# ?text ?= ?(.*)")
_PARAGRAPH_START = re.compile(rf"# ?new(?:par|doc)\b|{DOCUMENT_START}")
_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})\t([^\t]+)")


class _Cells(NamedTuple):
    """Some lines, taken apart."""

    # The cells of all tokens in one list, since a list a line keeps the garbage collector busy.
    cells: list[str]
    # Each token's index among the lines.
    token_lines: list[int]
    starts: np.ndarray
    # The other lines that are not blank, each with the number of tokens before it.
    remarks: list[tuple[int, str]]


def parse_columns(
    lines: list[str],
    layout: CorpusLayout,
    columns: CorpusColumns,
    start: Location,
    needs_tags: bool,
    needs_spacing: bool,
) -> CorpusChunk:
    """Parse some whole sentences, of which the first line is at ``start``."""
    parsed = _split_cells(lines, layout, start)
    token_lines = parsed.token_lines

    def column(place: int) -> list[str]:
        # Interning lets all the tokens with one text share one string.
        stripped = map(str.strip, parsed.cells[place :: layout.width], repeat(" "))
        return list(map(sys.intern, stripped))

    def check_filled(values: list[str], what: str) -> None:
        if "" in values:
            line = line_at(start, token_lines[values.index("")])
            raise InputError(line, f": the {what} is empty.")

    words = column(columns.word)
    check_filled(words, "word")
    features = [column(place) for place in columns.features or []]
    tags = None
    if needs_tags or layout.marks_words:
        tags = column(columns.label or 0)
        if columns.label_key is not None:
            tags = attribute_tags(tags, columns.label_key, layout.blank_tag)
        check_filled(tags, "tag")
    corpus = Corpus([words, *features], parsed.starts, tags)

    if layout.marks_words:
        corpus = words_of_tagged(corpus)
        first_tokens = starts_of(words).searchsorted(starts_of(corpus.words)[:-1])
        token_lines = [token_lines[token] for token in first_tokens.tolist()]
    chunk = CorpusChunk(corpus, layout, columns, start, token_lines, lines)
    return _with_spacing(chunk, parsed.remarks) if needs_spacing else chunk


def _split_cells(lines: list[str], layout: CorpusLayout, start: Location) -> _Cells:
    all_cells: list[str] = []
    token_lines: list[int] = []
    remarks = []
    starts = [0]
    width = layout.width
    separator = "\t" if layout.has_tabs else " "
    for at, line in enumerate(lines):
        # This quick cut is right for most lines. The others are looked at more closely.
        cells = line.rstrip("\r\n").split(separator)
        if len(cells) != width or "" in cells or line[0] in "#- ":
            if not line.strip(" \t\r\n"):
                starts.append(len(token_lines))
                continue
            cells = layout.cells(line)
            if layout.is_remark(line, cells):
                if line[0] == "-":  # -DOCSTART- also ends a sentence.
                    starts.append(len(token_lines))
                remarks.append((len(token_lines), line))
                continue
            # Extra cells are forgiven if they are empty.
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    line_at(start, at),
                    f": {counted(len(cells), 'column')}, where the others have {width}. "
                    f"Complete or remove the line, which starts {quoted(line.strip(), 30)}.",
                )
            del cells[width:]
        # CoNLL-U's ranges and empty nodes are not tokens.
        if not layout.is_numbered or cells[0].isdecimal():
            all_cells += cells
            token_lines.append(at)
        elif TOKEN_ID.fullmatch(cells[0]):
            remarks.append((len(token_lines), line))
        else:
            fault = f": {quoted(cells[0])} stands where the other lines have a word's number."
            raise InputError(line_at(start, at), fault)
    starts.append(len(token_lines))
    # Several blank lines in a row make no empty sentences.
    return _Cells(all_cells, token_lines, np.unique(starts), remarks)


def _with_spacing(chunk: CorpusChunk, remarks: list[tuple[int, str]]) -> CorpusChunk:
    """Add what the file shows of its text, by ``SpaceAfter`` or else by ``# text``."""
    corpus = chunk.corpus
    texts = _texts_of_sentences(corpus, remarks)
    is_joined = [_NO_SPACE in chunk.lines[at] for at in chunk.token_lines]
    fused = []
    if any(is_joined) or any(_NO_SPACE in line for _, line in remarks):
        gaps = np.where(is_joined, JOINED, SPACE).astype(np.int8)
    else:
        gaps = gaps_in_texts(corpus, texts)

    for token, line in remarks:
        if token and _PARAGRAPH_START.match(line) and gaps[token - 1] < LINE_END:
            gaps[token - 1] = LINE_END
        token_range = _RANGE.match(line)
        if not token_range:
            continue
        sentence = corpus.starts.searchsorted(token, "right") - 1
        stop = token + int(token_range[2]) - int(token_range[1]) + 1
        if not token < stop <= corpus.starts.take(sentence + 1, mode="clip"):
            continue
        if _NO_SPACE in line:
            gaps[stop - 1] = JOINED
        if "".join(corpus.words[token:stop]) != token_range[3]:
            fused.append(FusedWords(token, stop, token_range[3]))
            texts[sentence] = None
        elif gaps[token] < LINE_END:
            gaps[token : stop - 1] = JOINED
    return replace(chunk, corpus=replace(corpus, gaps=gaps, fused=fused), texts=texts)


def _texts_of_sentences(corpus: Corpus, remarks: list[tuple[int, str]]) -> list[str | None]:
    text_before = {}
    for token, line in remarks:
        text = _TEXT.match(line)
        if text:
            text_before[token] = text[1].strip()
    return [text_before.get(first) for first in corpus.starts[:-1].tolist()]


def ending_with_sentences(blocks: Iterable[list[str]]) -> Iterator[list[str]]:
    """Regroup blocks of lines so that each ends at a blank line, and no sentence is split."""
    waiting: list[str] = []
    for lines in blocks:
        end = len(lines)
        while end and lines[end - 1].strip(" \t\r\n"):
            end -= 1
        if end:
            yield waiting + lines[:end]
            waiting = []
        waiting += lines[end:]
    if waiting:
        yield waiting
