"""Reading the records of a file of JSON as sentences: tokens with tags, or texts with spans."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby

import numpy as np

from rosenblatt.common.messages import (
    Caution,
    Location,
    Message,
    Note,
    Option,
    counted,
    hint,
    listed,
    quoted,
)
from rosenblatt.common.options import CorpusOptions
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import CorpusColumns, Cutting, SequenceModel
from rosenblatt.tagging.annotation_tools import (
    SPAN_KEYS,
    holds_spans,
    in_code_points,
    spans_of_record,
)
from rosenblatt.tagging.chunks import CorpusChunk, Record
from rosenblatt.tagging.corpus import LINE_END, NOT_SHOWN, Corpus, starts_of
from rosenblatt.tagging.json_files import RECORD_REMEDY, NumberedRecord
from rosenblatt.tagging.layout import CorpusLayout
from rosenblatt.tagging.running_text import TextCutter
from rosenblatt.tagging.spacing import gaps_in_texts, without_spaces
from rosenblatt.tagging.span_tags import tagged_by_spans

_LAYOUT = CorpusLayout("jsonl")
# Of several lists with an entry for each token, the first of these has the tags.
_TAG_KEYS = ("tags", "ner_tags")
# These lists have an entry for each token too, but are not tags.
_NO_TAG_KEYS = ("confidence", "id", "ids", "input_ids", "attention_mask")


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

    _columns: CorpusColumns | None = None
    _has_spans: bool = False
    # For each thing that is to be reported at the end, the lines on which it was met.
    _inside_words: list[int] = field(default_factory=list)
    _overlapping: list[int] = field(default_factory=list)
    _recounted: list[int] = field(default_factory=list)
    _not_annotated: list[int] = field(default_factory=list)

    def chunks(self, batches: Iterator[list[NumberedRecord]]) -> Iterator[CorpusChunk]:
        for batch in batches:
            if not self._columns:
                self._find_keys([record for _, record in batch])
            if self._has_spans:
                yield self._chunk_of_spans(batch)
                continue
            for is_running, records in groupby(batch, lambda each: self._is_running(each[1])):
                yield self._chunk_of_tokens(list(records), is_running)
        self._note_troubles()

    # The keys

    def _find_keys(self, sample: list[Record]) -> None:
        keys = list(dict.fromkeys(chain.from_iterable(map(_with_data, sample))))
        trained = self.model.columns if self.model else None
        word_key = self._given_key("word", keys) or (trained and trained.word_key)
        if word_key not in keys:
            word_key = None
            has_only_words = "words" in keys and "tokens" not in keys and len(keys) > 1
            if has_only_words and _is_list_of(sample[0].get("words"), {str}):
                word_key = "words"
        self._columns = CorpusColumns("jsonl", word_key=word_key)
        if not self.needs_tags:
            return

        label_key = self._given_key("label", keys) or (trained and trained.label_key)
        if label_key not in keys:
            label_key = self._guess_label_key(sample, keys)
        self._columns = CorpusColumns("jsonl", word_key=word_key, label_key=label_key)
        values = [record.get(label_key) for record in sample]
        may_be_spans = label_key in SPAN_KEYS and not any(values)
        self._has_spans = may_be_spans or any(map(holds_spans, values))

    def _given_key(self, option: str, keys: list[str]) -> str | None:
        given = getattr(self.options, option)
        if given is not None and given not in keys:
            fault = f" names {quoted(str(given))}, and {self.name} has the keys {listed(keys)}."
            raise InputError(Option(option), fault)
        return given

    def _guess_label_key(self, sample: list[Record], keys: list[str]) -> str:
        tokens = self._tokens_of(sample[0])
        if tokens is not None and _is_list_of(sample[0].get("tags"), {str, int}):
            return "tags"
        of_spans = [key for key in keys if any(holds_spans(each.get(key)) for each in sample)]
        if self._word_key() in of_spans:
            of_spans.remove(self._word_key())  # Prodigy's tokens have offsets too.
        of_tokens = [key for key in keys if self._has_a_tag_a_token(sample, key)]
        candidates = of_tokens + [key for key in of_spans if key != "predictions"]
        if not candidates:
            candidates = [key for key in SPAN_KEYS if any(each.get(key) == [] for each in sample)]
        usual = [key for key in (*_TAG_KEYS, *SPAN_KEYS) if key in candidates]
        if not usual and len(candidates) > 1:
            fault = f"{self.name} has several keys that may hold the tags: {listed(candidates)}. "
            raise InputError(fault, hint("Name one with {label}."))
        if not candidates:
            return "tags"  # The first record is then refused, with its line.
        key = (usual or candidates)[0]
        guess = f" is read as JSON, with its tags under {quoted(key)} "
        self.note(Message(Location(self.name), guess, hint("({label}).")))
        return key

    def _has_a_tag_a_token(self, sample: list[Record], key: str) -> bool:
        if key == self._word_key() or key in _NO_TAG_KEYS:
            return False
        n_fitting = 0
        for record in sample:
            tokens = self._tokens_of(record)
            tags = record.get(key)
            if tokens is not None and isinstance(tags, list) and _is_list_of(tags, {str, int}):
                n_fitting += len(tags) == len(tokens)
        return 2 * n_fitting >= len(sample)

    def _word_key(self) -> str:
        return (self._columns and self._columns.word_key) or "tokens"

    def _tokens_of(self, record: Record) -> list[str] | None:
        """A record's tokens, which in Prodigy's files are records with a text."""
        tokens = record.get(self._word_key())
        if not isinstance(tokens, list):
            return None
        if _is_list_of(tokens, {dict}):
            tokens = [token.get("text") for token in tokens]
        return tokens if _is_list_of(tokens, {str}) else None

    def _text_of(self, record: Record) -> str | None:
        """A record's text. Label Studio has it within "data", and an older doccano as "data"."""
        fields = _with_data(record)
        for key in (self._word_key(), "text", "data"):
            text = fields.get(key)
            if isinstance(text, str) and key != "tokens":
                return text
        data = record.get("data")
        texts = (
            [each for each in data.values() if isinstance(each, str)]
            if isinstance(data, dict)
            else []
        )
        return texts[0] if len(texts) == 1 else None

    def _is_running(self, record: Record) -> bool:
        has_tokens = isinstance(record.get(self._word_key()), list)
        return not (self.needs_words or has_tokens) and self._text_of(record) is not None

    # The records

    def _chunk_of_tokens(self, batch: list[NumberedRecord], is_running: bool) -> CorpusChunk:
        assert self._columns
        records = [record for _, record in batch]
        texts = list(map(self._text_of, records))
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
            self._columns,
            Location(self.name, 0),
            token_lines,
            records=records,
            texts=texts,
            firsts=firsts,
            is_running=is_running,
            has_numeric_tags=_is_list_of(tags, {int}),
        )

    def _checked_tokens(self, record: Record, line: int) -> list[str]:
        tokens = self._tokens_of(record)
        if tokens is not None:
            return tokens
        place = Location(self.name, line)
        if self.needs_tags and self._text_of(record) is not None:
            raise InputError(
                place,
                ': the text has no spans, such as "label": [[0, 5, "PER"]], and no tagged tokens. '
                "To sort whole texts into classes, use 'rosenblatt train'.",
            )
        fault = f': there is no list of words under "{self._word_key()}". {RECORD_REMEDY} '
        raise InputError(place, fault, hint("{word} names another key."))

    def _checked_tags(self, record: Record, n_tokens: int, line: int) -> list[str | int]:
        assert self._columns and self._columns.label_key
        place = Location(self.name, line)
        key = self._columns.label_key
        tags = record.get(key)
        if not (isinstance(tags, list) and _is_list_of(tags, {str, int})):
            raise InputError(place, f': there is no list of tags under "{key}". {RECORD_REMEDY}')
        if len(tags) != n_tokens:
            fault = f": {counted(n_tokens, 'token')} and {counted(len(tags), 'tag')}."
            raise InputError(place, fault)
        return tags

    def _chunk_of_spans(self, batch: list[NumberedRecord]) -> CorpusChunk:
        assert self._columns and self._columns.label_key
        lines = []
        texts = []
        spans_of_texts = []
        tokens_of_texts = []
        for line, record in batch:
            place = Location(self.name, line)
            given = spans_of_record(record, self._columns.label_key, place)
            if given is None:
                self._not_annotated.append(line)
                continue
            text = self._text_of(record)
            if text is None:
                raise InputError(place, ': there is no "text". ', hint("{word} names another key."))
            spans = in_code_points(given, text, place)
            if spans != given:
                self._recounted.append(line)
            tokens = self._tokens_of(record) or []
            covers_text = without_spaces("".join(tokens)) == without_spaces(text)
            lines.append(line)
            texts.append(text)
            spans_of_texts.append(spans)
            tokens_of_texts.append(tokens if covers_text else [])

        tagged = tagged_by_spans(texts, spans_of_texts, tokens_of_texts, self._cutter())
        self._inside_words += [lines[number] for number in tagged.inside_words]
        self._overlapping += [lines[number] for number in tagged.left_out]
        placed = tagged.placed
        token_lines = np.repeat(lines, np.diff(placed.firsts)).tolist()
        start = Location(self.name, 0)
        return CorpusChunk(placed.corpus, _LAYOUT, self._columns, start, token_lines)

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
    if not (isinstance(pairs, list) and all(_is_list_of(pair, {int}) and pair for pair in pairs)):
        return []
    return [pair[0] for pair in pairs]


def _with_data(record: Record) -> Record:
    """A record's fields, with those that Label Studio keeps under "data"."""
    data = record.get("data")
    return data | record if isinstance(data, dict) else record


def _is_list_of(value: object, types: set[type]) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= types
