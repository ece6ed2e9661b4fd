"""Finding known words and phrases in sentences: a user's lexicon, and a segmenter's own words."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import Location, listed, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.core.feature_keys import (
    LONGEST_WORD,
    NO_KEY,
    SHORTEST_WORD,
    hash_spans,
    mark_words,
    number_keys,
    table_of,
)
from rosenblatt.errors import InputError, SettingError
from rosenblatt.io.source import opened
from rosenblatt.models.tag_scheme import OUTSIDE, Scheme, roles_of_span, spans_of
from rosenblatt.tagging.corpus import CodedColumn, Corpus, coded
from rosenblatt.tagging.segments import units_of
from rosenblatt.tagging.views import KNOWN_WORD_LENGTHS, KNOWN_WORD_VIEWS

# As a feature, a longer phrase with no tag counts as being of this length.
_LONGEST_MARK = 5
# This is more than the characters that a language commonly uses.
_CHECKSUMS_KEPT = 1 << 14


class LexiconEntry(NamedTuple):
    """A line of a lexicon, as the user wrote it."""

    text: str
    tag: str | None
    place: Location


def read_entries(given: object) -> list[LexiconEntry]:
    """Read a lexicon from a file, a list of lines, or a dict of tags. None gives no entries.

    A line has a phrase, and may have a tag after a tab.
    """
    if given is None:
        return []
    if isinstance(given, str | os.PathLike):
        lines = _lines_of_file(os.fspath(given))
    else:
        lines = _lines_of_collection(given)
    entries = []
    for line, place in lines:
        if line.strip():
            cells = line.strip().split("\t")
            tag = cells[-1].strip() if len(cells) > 1 else None
            entries.append(LexiconEntry(cells[0], tag, place))
    return entries


def _lines_of_file(path: str) -> list[tuple[str, Location]]:
    lines = []
    with opened(path, path) as source:
        # A lexicon is always Unicode, since the option for an encoding is about the data.
        for block in replace(source, takes_encoding=False).filled_lines(ReadOptions()):
            lines += [(line, Location(path, number)) for number, line in block]
    return lines


def _lines_of_collection(given: object) -> list[tuple[str, Location]]:
    if isinstance(given, Mapping):
        given = [f"{text}\t{tag}" for text, tag in given.items()]
    texts = list(given) if isinstance(given, Iterable) else None
    if texts is None or not all(isinstance(text, str) for text in texts):
        raise SettingError("lexicon", "must be a path, a list of texts, or a dict of their tags.")
    return [(text, Location("lexicon", at, unit="entry")) for at, text in enumerate(texts)]


class Lexicon:
    """A user's phrases, each as a tuple of tokens with a tag, which may be empty."""

    def __init__(self, phrases: Iterable[tuple[Iterable[str], str]] = ()) -> None:
        self.tags = {tuple(tokens): tag for tokens, tag in phrases}
        lengths: dict[str, set[int]] = {}
        for tokens in self.tags:
            lengths.setdefault(tokens[0], set()).add(len(tokens))
        # For each token, the lengths of the phrases that start with it, longest first.
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    @classmethod
    def of_words(cls, entries: Iterable[LexiconEntry], keeps_runs: bool) -> "Lexicon":
        """Make a segmenter's lexicon. What follows a word on its line, like a count, is ignored."""
        words = (entry.text.split()[0] for entry in entries)
        return cls((units_of(word, keeps_runs), "") for word in words)

    @classmethod
    def of_phrases(
        cls, entries: Iterable[LexiconEntry], scheme: Scheme, is_obeyed: bool
    ) -> "Lexicon":
        """Make a tagger's lexicon. To be obeyed, every phrase needs a tag that the model has."""
        labels = _labels_by_spelling(scheme)
        phrases = []
        for text, tag, place in entries:
            tokens = text.split()
            # A tag that the model has may also follow a space, in place of a tab.
            if tag is None and len(tokens) > 1 and tokens[-1] in labels:
                tag = tokens.pop()
            if is_obeyed and tag not in labels:
                lack = "no tag" if tag is None else f"the tag {quoted(tag)}"
                remedy = f"Put a tab after it, and one of {listed(scheme.labels)}."
                raise InputError(place, f": {quoted(text)} has {lack}. {remedy}")
            spelling = tag or ""
            label = labels.get(spelling, spelling)
            phrases.append((tokens, label))
            # In languages such as Vietnamese, a single word may have spaces.
            phrases.append(([" ".join(tokens)], label))
        return cls(phrases)

    def case_folded(self, earlier: "Lexicon | None" = None) -> "Lexicon":
        """The lexicon in lower case, as features use it, added to any ``earlier`` one."""
        phrases = list(earlier.tags.items()) if earlier else []
        phrases += self.tags.items()
        return Lexicon((map(caseless, tokens), tag) for tokens, tag in phrases)

    def matches(self, words: Iterable[str], starts: np.ndarray) -> Iterator[tuple[int, int, str]]:
        """Yield the start, stop and tag of the phrases in some sentences.

        From left to right, the longest phrase that overlaps no earlier match is taken.
        """
        if not self.tags:
            return
        words = list(words)
        for start, stop in pairwise(starts.tolist()):
            first_free = start
            for at, lengths in enumerate(map(self._lengths.get, words[start:stop]), start):
                if not lengths or at < first_free:
                    continue
                for length in lengths:
                    end = at + length
                    tag = self.tags.get(tuple(words[at:end])) if end <= stop else None
                    if tag is not None:
                        yield at, end, tag
                        first_free = end
                        break

    def marks(self, corpus: Corpus) -> list[str]:
        """For each token, its role in a match, with the phrase's tag or else its length."""
        marks = ["none"] * len(corpus.words)
        for first, stop, tag in self.matches(map(caseless, corpus.words), corpus.starts):
            kind = tag or min(stop - first, _LONGEST_MARK)
            marks[first:stop] = [f"{role}-{kind}" for role in roles_of_span(stop - first)]
        return marks


def _labels_by_spelling(scheme: Scheme) -> dict[str, str]:
    """The ways in which a lexicon may write the model's labels: "LOC", "B-LOC" or "I-LOC"."""
    labels = {}
    if scheme.marks_spans:
        for label in scheme.labels:
            labels[f"B-{label}"] = label
            labels[f"I-{label}"] = label
    for label in scheme.labels:
        labels[label] = label
    if scheme.has_outside:
        labels[OUTSIDE] = OUTSIDE
    return labels


def caseless(word: str) -> str:
    """The word in lower case. Turkish pairs I with ı and İ with i, so all four become i."""
    if word.isascii():
        return word.lower()
    return word.lower().replace("i\u0307", "i").replace("ı", "i")


class KnownWords:
    """The words that a segmenter met in training, held as hashes of their units."""

    def __init__(self, hashes: np.ndarray | None) -> None:
        self.hashes = np.empty(0, np.int64) if hashes is None else hashes
        self._table = table_of(self.hashes, 0)

    def marked(self, units: Corpus) -> Corpus:
        """Add three columns, in the order of ``views.KNOWN_WORD_VIEWS``.

        They have the length of the longest known word that starts at each unit, that ends at it,
        and that has it inside.
        """
        return self._marked(units, _span_hashes(units))

    def learn(self, units: Corpus) -> Corpus:
        """Add the words of some tagged units, and return the units ``marked``.

        A word that occurs only once is not marked at that place, since it would be unknown in new
        text. So the model learns to trust these features no further than new text allows.
        """
        hashes = _span_hashes(units)
        words = spans_of(units.tags or [], units.starts)
        lengths = words.stops - words.firsts
        is_remembered = (lengths >= SHORTEST_WORD) & (lengths <= LONGEST_WORD)
        firsts = words.firsts[is_remembered]
        columns = lengths[is_remembered] - SHORTEST_WORD

        met = hashes[firsts, columns]
        self.hashes, counts = np.unique(np.append(self.hashes, met), return_counts=True)
        self._table = table_of(self.hashes, 0)

        occurs_once = counts[self.hashes.searchsorted(met)] == 1
        hashes[firsts[occurs_once], columns[occurs_once]] = NO_KEY
        return self._marked(units, hashes)

    def _marked(self, units: Corpus, hashes: np.ndarray) -> Corpus:
        lengths = [np.zeros(len(hashes), np.int32) for _ in KNOWN_WORD_VIEWS]
        mark_words(number_keys(self._table, hashes, adds=False), *lengths)
        marks = [CodedColumn(KNOWN_WORD_LENGTHS, codes) for codes in lengths]
        return Corpus([units.words, *marks], units.starts, units.tags)


def _span_hashes(units: Corpus) -> np.ndarray:
    """For each unit, the hash of the span from it on, for each length of word."""
    column = coded(units.words)
    checksums = np.fromiter(map(_checksum, column.values), np.uint64)
    hashes = np.empty((len(column.codes), LONGEST_WORD - SHORTEST_WORD + 1), np.int64)
    hash_spans(checksums.take(column.codes), units.starts, hashes)
    return hashes


@lru_cache(maxsize=_CHECKSUMS_KEPT)
def _checksum(unit: str) -> int:
    return zlib.crc32(unit.encode(errors="replace")) + 1
