"""Reading the records of a file of JSON as sentences: tokens with tags, or texts with spans."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby

import numpy as np

from rosenblatt.common.messages import (
    Caution,
    Location,
    Note,
    counted,
    hint,
)
from rosenblatt.common.options import CorpusOptions
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import Cutting, SequenceModel
from rosenblatt.tagging.annotation_tools import spans_of_record
from rosenblatt.tagging.chunks import CorpusChunk, Record
from rosenblatt.tagging.corpus import LINE_END, NOT_SHOWN, Corpus, starts_of
from rosenblatt.tagging.json_files import RECORD_REMEDY, NumberedRecord
from rosenblatt.tagging.layout import CorpusLayout
from rosenblatt.tagging.record_keys import RecordKeys, find_keys, is_list_of
from rosenblatt.tagging.running_text import TextCutter
from rosenblatt.tagging.spacing import gaps_in_texts, without_spaces
from rosenblatt.tagging.span_offsets import MarkedText, in_code_points
from rosenblatt.tagging.span_tags import tagged_by_spans

_LAYOUT = CorpusLayout("jsonl")


@dataclass
class RecordReader:
    """Reads one file's records. The first of them show which keys have the words and the tags."""

    name: str
    options: CorpusOptions
    model: SequenceModel | None
    note: Note
    needs_words: bool
    needs_tags: bool
    needs_spacing: bool

    _keys: RecordKeys = field(default_factory=RecordKeys)
    # For each thing that is to be reported at the end, the lines on which it was met.
    _inside_words: list[int] = field(default_factory=list)
    _overlapping: list[int] = field(default_factory=list)
    _recounted: list[int] = field(default_factory=list)
    _not_annotated: list[int] = field(default_factory=list)

    def chunks(self, batches: Iterator[list[NumberedRecord]]) -> Iterator[CorpusChunk]:
        trained = self.model.columns if self.model else None
        for number, batch in enumerate(batches):
            if number == 0:
                sample = [record for _, record in batch]
                self._keys = find_keys(
                    sample, self.options, trained, self.needs_tags, self.name, self.note
                )
            if self._keys.has_spans:
                yield self._chunk_of_spans(batch)
                continue
            for is_running, records in groupby(batch, lambda each: self._is_running(each[1])):
                yield self._chunk_of_tokens(list(records), is_running)
        self._note_troubles()

    def _is_running(self, record: Record) -> bool:
        has_tokens = isinstance(record.get(self._keys.word), list)
        return not (self.needs_words or has_tokens) and self._keys.text_of(record) is not None

    def _chunk_of_tokens(self, batch: list[NumberedRecord], is_running: bool) -> CorpusChunk:
        records = [record for _, record in batch]
        texts = list(map(self._keys.text_of, records))
        passages = []
        tags: list[str | int] = []
        token_lines = []
        for (line, record), text in zip(batch, texts, strict=True):
            tokens = (text or "").split() if is_running else self._checked_tokens(record, line)
            if self.needs_tags:
                tags += self._checked_tags(record, len(tokens), line)
            passages.append(tokens)
            token_lines += [line] * len(tokens)

        words = list(map(sys.intern, chain.from_iterable(passages)))
        firsts = starts_of(passages)
        corpus = Corpus([words], firsts, list(map(str, tags)) if self.needs_tags else None)
        if self.needs_spacing and not is_running:
            corpus.gaps = gaps_in_texts(corpus, texts)
        if not is_running:
            _add_sentences(corpus, records)
        return CorpusChunk(
            corpus,
            _LAYOUT,
            self._keys.columns,
            Location(self.name, 0),
            token_lines,
            records=records,
            texts=texts,
            firsts=firsts,
            is_running=is_running,
            has_numeric_tags=is_list_of(tags, {int}),
        )

    def _checked_tokens(self, record: Record, line: int) -> list[str]:
        tokens = self._keys.tokens_of(record)
        if tokens is not None:
            return tokens
        place = Location(self.name, line)
        if self.needs_tags and self._keys.text_of(record) is not None:
            raise InputError(
                place,
                ': the text has no spans, such as "label": [[0, 5, "PER"]], and no tagged tokens. '
                "To sort whole texts into classes, use 'rosenblatt train'.",
            )
        fault = f': there is no list of words under "{self._keys.word}". {RECORD_REMEDY} '
        raise InputError(place, fault, hint("{word} names another key."))

    def _checked_tags(self, record: Record, n_tokens: int, line: int) -> list[str | int]:
        place = Location(self.name, line)
        key = self._keys.label
        tags = record.get(key)
        if not (isinstance(tags, list) and is_list_of(tags, {str, int})):
            raise InputError(place, f': there is no list of tags under "{key}". {RECORD_REMEDY}')
        if len(tags) != n_tokens:
            fault = f": {counted(n_tokens, 'token')} and {counted(len(tags), 'tag')}."
            raise InputError(place, fault)
        return tags

    def _chunk_of_spans(self, batch: list[NumberedRecord]) -> CorpusChunk:
        lines = []
        marked = []
        tokens_of_texts = []
        for line, record in batch:
            place = Location(self.name, line)
            given = spans_of_record(record, self._keys.label, place)
            if given is None:
                self._not_annotated.append(line)
                continue
            text = self._keys.text_of(record)
            if text is None:
                raise InputError(place, ': there is no "text". ', hint("{word} names another key."))
            tokens = self._keys.tokens_of(record) or []
            covers_text = without_spaces("".join(tokens)) == without_spaces(text)
            lines.append(line)
            marked.append(MarkedText(text, given, place))
            tokens_of_texts.append(tokens if covers_text else [])

        spans_of_texts = in_code_points(marked)
        for line, each, spans in zip(lines, marked, spans_of_texts, strict=True):
            if spans != each.spans:
                self._recounted.append(line)
        texts = [each.text for each in marked]
        tagged = tagged_by_spans(texts, spans_of_texts, tokens_of_texts, self._cutter())
        self._inside_words += [lines[number] for number in tagged.inside_words]
        self._overlapping += [lines[number] for number in tagged.left_out]
        placed = tagged.placed
        token_lines = np.repeat(lines, np.diff(placed.firsts)).tolist()
        start = Location(self.name, 0)
        return CorpusChunk(placed.corpus, _LAYOUT, self._keys.columns, start, token_lines)

    def _cutter(self) -> TextCutter:
        """Texts are cut as the model would cut them, if there is one yet."""
        if self.model and self.model.cutting:
            return TextCutter(self.model.cutting, self.model.vocabulary)
        return TextCutter(Cutting("unicode"))

    def _note_troubles(self) -> None:
        def described(lines: list[int], noun: str) -> str:
            return f"{counted(len(lines), noun)} of {self.name} (first on line {lines[0]:,})"

        if self._not_annotated:
            records = described(self._not_annotated, "record")
            self.note(f"Left out {records}: rejected, skipped or not annotated.")
        if self._recounted:
            records = described(self._recounted, "record")
            self.note(f"Read the offsets of {records} as a browser counts emoji and line breaks.")
        if self._inside_words:
            spans = described(self._inside_words, "span")
            self.note(Caution(f"Starting or ending inside a word, which is cut there: {spans}."))
        if self._overlapping:
            spans = described(self._overlapping, "span")
            self.note(Caution(f"Left out {spans}: blank, or overlapping a longer one."))


def _add_sentences(corpus: Corpus, records: list[Record]) -> None:
    """Cut each record that has "sentences" and "offsets", as ``tag`` writes them, at those."""
    added = []
    for first, stop, record in zip(corpus.starts, corpus.starts[1:], records, strict=False):
        starts = _starts_of_pairs(record.get("offsets"))
        sentence_starts = set(_starts_of_pairs(record.get("sentences")))
        if not (sentence_starts and len(starts) == stop - first > 0):
            continue
        added += [at for at, start in enumerate(starts, first) if start in sentence_starts]
        if corpus.gaps is not None and corpus.gaps[stop - 1] != NOT_SHOWN:
            corpus.gaps[stop - 1] = LINE_END
    if added:
        corpus.starts = np.union1d(corpus.starts, added)


def _starts_of_pairs(pairs: object) -> list[int]:
    if not (isinstance(pairs, list) and all(is_list_of(pair, {int}) and pair for pair in pairs)):
        return []
    return [pair[0] for pair in pairs]
