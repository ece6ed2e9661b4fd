"""Reading a user's lexicon, and finding its phrases in sentences."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import Location, listed, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError, SettingError
from rosenblatt.io.source import opened
from rosenblatt.models.tag_scheme import OUTSIDE, Scheme, roles_of_span
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.segments import narrow, units_of

# As a feature, a longer phrase with no tag counts as being of this length.
_LONGEST_MARK = 5
# What the dictionaries of other segmenters put after a word: a count, a part of speech, or both.
_COUNT_AND_TAG = re.compile(r"\s+\d+(?:\.\d+)?(?:\s+[a-zA-Z]+)?$")
_TAGS_AND_COUNTS = re.compile(r"(?<=[^\0-\u2e7f])(?:\s+[a-z]{1,4}(?:\s+\d+)?)+$")


class LexiconEntry(NamedTuple):
    """A line of a lexicon, as the user wrote it."""

    text: str
    # What follows the last tab, or None if there is no tab.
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
            if tag is None and line.rstrip("\r\n").endswith("\t"):
                tag = ""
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
        """Make a segmenter's lexicon, to be used as a feature."""
        phrases = []
        for entry in entries:
            units = units_of(word_of(entry), keeps_runs)
            phrases.append(([unit for unit in units if not unit.isspace()], ""))
        return cls(phrases)

    @classmethod
    def of_phrases(
        cls, entries: Iterable[LexiconEntry], scheme: Scheme, of_characters: bool
    ) -> "Lexicon":
        """Make a tagger's lexicon, to be used as a feature."""
        phrases = []
        for words, label in tagged_phrases(entries, scheme, is_obeyed=False):
            if of_characters:
                phrases.append((units_of("".join(words), keeps_runs=False), label))
                continue
            phrases.append((words, label))
            # In languages such as Vietnamese, a single word may have spaces.
            phrases.append(([" ".join(words)], label))
        return cls(phrases)

    def narrowed(self) -> "Lexicon":
        """The lexicon with ASCII in place of its full-width forms."""
        return Lexicon((map(narrow, tokens), tag) for tokens, tag in self.tags.items())

    def case_folded(self, earlier: "Lexicon | None" = None) -> "Lexicon":
        """The lexicon in lower case, as features use it, added to any ``earlier`` one."""
        phrases = list(earlier.tags.items()) if earlier else []
        phrases += self.tags.items()
        return Lexicon((map(caseless, tokens), tag) for tokens, tag in phrases)

    def matches(
        self,
        words: Iterable[str],
        starts: np.ndarray,
        is_allowed: Callable[[int, int, str], bool] | None = None,
    ) -> Iterator[tuple[int, int, str]]:
        """Yield the start, stop and tag of the phrases in some sentences.

        From left to right, the longest phrase that ``is_allowed`` and overlaps no earlier match is
        taken.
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
                    if tag is not None and (is_allowed is None or is_allowed(at, end, tag)):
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


def word_of(entry: LexiconEntry) -> str:
    """A segmenter's word, without any count or part of speech after it.

    >>> lines = ["机器 学习", "云计算 5 n", "凯特琳 nz", "New York"]
    >>> [word_of(entry) for entry in read_entries(lines)]
    ['机器 学习', '云计算', '凯特琳', 'New York']
    """
    if entry.tag is not None:
        return entry.text  # A tab has shown where the word ends.
    return _COUNT_AND_TAG.sub("", _TAGS_AND_COUNTS.sub("", entry.text))


def tagged_phrases(
    entries: Iterable[LexiconEntry], scheme: Scheme, is_obeyed: bool
) -> Iterator[tuple[list[str], str]]:
    """Yield each phrase's words and its label. To be obeyed, it needs one that the model has."""
    labels = _labels_by_spelling(scheme)
    for text, tag, place in entries:
        words = text.split()
        # A tag that the model has may also follow a space, in place of a tab.
        if not tag and len(words) > 1 and words[-1] in labels:
            tag = words.pop()
        if is_obeyed and tag not in labels:
            lack = "no tag" if not tag else f"the tag {quoted(tag)}"
            remedy = f"Put a tab after it, and one of {listed(scheme.labels)}."
            raise InputError(place, f": {quoted(text)} has {lack}. {remedy}")
        spelling = tag or ""
        yield words, labels.get(spelling, spelling)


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
