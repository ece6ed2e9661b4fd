"""Turning texts and the offsets of their spans into tagged sentences."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.models.tag_scheme import OUTSIDE, Span
from rosenblatt.tagging.annotation_tools import TextSpan
from rosenblatt.tagging.corpus import starts_of
from rosenblatt.tagging.running_text import TextCutter
from rosenblatt.tagging.spacing import PackedTexts, PlacedTokens, without_spaces


@dataclass(frozen=True)
class SpanTags:
    """Tagged tokens, and for each span that gave trouble, the number of its text."""

    placed: PlacedTokens
    inside_words: list[int]
    left_out: list[int]


def tagged_by_spans(
    texts: list[str],
    spans_of_texts: list[list[TextSpan]],
    tokens_of_texts: list[list[str]],
    cutter: TextCutter,
) -> SpanTags:
    """Cut the texts, and tag their tokens in IOB2. A word is also cut where a span ends in it.

    A text that brings its own tokens, which cover all but its spaces, keeps them.
    """
    packed = PackedTexts(texts)
    is_cut = np.zeros(len(packed.characters) + 1, bool)
    is_cut[cutter.word_cuts(packed)] = True
    for first, tokens in zip(packed.text_starts.tolist(), tokens_of_texts, strict=False):
        if tokens:
            own_cuts = first + starts_of(map(without_spaces, tokens))
            is_cut[first : own_cuts[-1]] = False
            is_cut[own_cuts] = True
    is_cut[packed.stretch_starts] = True

    kept: list[Span] = []
    inside_words = []
    left_out = []
    for number, spans in enumerate(spans_of_texts):
        places = [
            (packed.place_of(number, span.start), packed.place_of(number, span.end), span.label)
            for span in spans
        ]
        chosen = _without_overlaps(places)
        left_out += [number] * (len(set(places)) - len(chosen))
        inside_words += [number for start, end, _ in chosen if not (is_cut[start] and is_cut[end])]
        kept += chosen
    for start, end, _ in kept:
        is_cut[[start, end]] = True

    cuts = np.flatnonzero(is_cut)
    lines = packed.tokens(cuts)
    token_at = (np.cumsum(is_cut) - 1).item
    token_spans = [(token_at(start), token_at(end), label) for start, end, label in kept]
    tags = [OUTSIDE] * len(lines.words)
    for first, stop, label in token_spans:
        tags[first:stop] = [f"I-{label}"] * (stop - first)
        tags[first] = f"B-{label}"
    corpus = replace(cutter.sentences(lines, token_spans), tags=tags)
    return SpanTags(packed.placed(corpus, cuts), inside_words, left_out)


def _without_overlaps(spans: list[Span]) -> list[Span]:
    """Of spans that overlap, the longest is kept. One that has nothing but space is dropped."""
    taken: set[int] = set()
    chosen = []
    for start, end, label in sorted(spans, key=lambda span: span[0] - span[1]):
        if start < end and taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            chosen.append((start, end, label))
    return chosen
