"""Applying a model to running text, and the records that give its answers with their offsets."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from rosenblatt.common.messages import Option
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import Cutting, SequenceModel
from rosenblatt.models.tag_scheme import spans_of
from rosenblatt.tagging.corpus import starts_of
from rosenblatt.tagging.decoding import Extras, Tagged
from rosenblatt.tagging.obeying import ObeyedLexicon
from rosenblatt.tagging.reasons import Explanation
from rosenblatt.tagging.running_text import LoadedModel, TextCutter
from rosenblatt.tagging.spacing import PackedTexts, PlacedTokens, cuts_between

CONFIDENCE_DIGITS = 4


class SpanRecord(TypedDict):
    """A span, with its offsets in its text."""

    start: int
    end: int
    label: str
    text: str


class Annotation(TypedDict):
    """A model's answer for one text. Offsets count code points. A segmenter gives no tags."""

    text: str
    tokens: list[str]
    tags: NotRequired[list[str] | list[int]]
    offsets: list[list[int]]
    sentences: list[list[int]]
    spans: list[SpanRecord]
    confidence: NotRequired[list[float]]
    explanations: NotRequired[list[Explanation]]


class TaggedTexts(NamedTuple):
    """Some texts with their tokens, and the model's answer for those."""

    placed: PlacedTokens
    tagged: Tagged


def tag_texts(
    loaded: LoadedModel,
    texts: Sequence[str],
    lexicon: ObeyedLexicon,
    extras: Extras,
    tokenized: bool = False,
) -> TaggedTexts:
    """Cut the texts and tag them. If they are ``tokenized``, only spaces and line ends cut them."""
    if loaded.model.task == "tagger":
        cutter = TextCutter(None) if tokenized else loaded.cutter
        placed = cutter.cut(texts, lexicon)
        return TaggedTexts(placed, loaded.decoder.tag(placed.corpus, lexicon, extras))
    if tokenized:
        raise InputError(Option("tokenized"), " does not apply to a segmenter, which cuts words.")
    tagged = loaded.decoder.segment(texts, lexicon, extras)
    words = tagged.corpus
    cuts = starts_of(words.words)
    text_starts = np.repeat(cuts[words.starts[:-1]], np.diff(words.starts))
    offsets = np.column_stack([cuts[:-1], cuts[1:]]) - text_starts[:, None]
    return TaggedTexts(PlacedTokens(list(texts), words, words.starts, offsets), tagged)


def annotations_of(model: SequenceModel, answer: TaggedTexts) -> list[Annotation]:
    """A record for each text."""
    placed, tagged = answer
    corpus = tagged.corpus
    offsets = placed.offsets.tolist()
    sentences = _sentence_offsets(placed if model.task == "tagger" else _with_sentences(placed))
    spans = _span_records(model, answer)
    tags = given_tags(model, corpus.tags or [])
    confidence = None
    if tagged.confidence is not None:
        confidence = tagged.confidence.round(CONFIDENCE_DIGITS).tolist()

    records = []
    for number, (first, stop) in enumerate(pairwise(placed.firsts.tolist())):
        record = Annotation(
            text=placed.texts[number],
            tokens=corpus.words[first:stop],
            tags=tags[first:stop],
            offsets=offsets[first:stop],
            sentences=sentences[number],
            spans=spans[number],
        )
        if corpus.tags is None:
            del record["tags"]
        if confidence is not None:
            record["confidence"] = confidence[first:stop]
        if tagged.explanations is not None:
            record["explanations"] = tagged.explanations[first:stop]
        records.append(record)
    return records


def given_tags(model: SequenceModel, tags: list[str]) -> list[str] | list[int]:
    """The tags as the user gave them in training: as text, or as numbers."""
    return list(map(int, tags)) if model.has_numeric_tags else tags


def _sentence_offsets(placed: PlacedTokens) -> list[list[list[int]]]:
    """For each text, the start and the end of each of its sentences."""
    starts = np.unique(placed.corpus.starts)
    pairs = np.column_stack([placed.offsets[starts[:-1], 0], placed.offsets[starts[1:] - 1, 1]])
    sentences = pairs.tolist()
    firsts = starts.searchsorted(placed.firsts).tolist()
    return [sentences[first:stop] for first, stop in pairwise(firsts)]


def _with_sentences(placed: PlacedTokens) -> PlacedTokens:
    """A segmenter's words without the spaces, and cut into sentences by the fixed rule."""
    packed = PackedTexts(placed.texts)
    cuts = np.unique(cuts_between(placed.corpus.words))
    sentences = TextCutter(Cutting("unicode")).sentences(packed.tokens(cuts), [])
    return packed.placed(sentences, cuts)


def _span_records(model: SequenceModel, answer: TaggedTexts) -> list[list[SpanRecord]]:
    """The spans of each text. Plain tags mark none."""
    placed = answer.placed
    corpus = answer.tagged.corpus
    records: list[list[SpanRecord]] = [[] for _ in placed.texts]
    if not (corpus.tags and model.scheme.marks_spans):
        return records
    spans = spans_of(corpus.tags, corpus.starts)
    numbers = placed.firsts.searchsorted(spans.firsts, "right") - 1
    starts = placed.offsets[spans.firsts, 0]
    ends = placed.offsets[spans.stops - 1, 1]
    for number, start, end, kind in np.column_stack([numbers, starts, ends, spans.kinds]).tolist():
        text = placed.texts[number][start:end]
        records[number].append(SpanRecord(start=start, end=end, label=spans.names[kind], text=text))
    return records
