"""A user's own words and phrases, and where sentences have them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from rosenblatt.common.messages import Location, listed, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError, SettingError
from rosenblatt.io.source import opened
from rosenblatt.models.tag_scheme import OUTSIDE, Scheme
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.segments import units_of

_LONGEST_MARK = 5


class Entry(NamedTuple):
    text: str
    tag: str | None
    place: Location


class Lexicon:
    def __init__(self, entries: Iterable[Sequence[Any]] = ()) -> None:
        """Each entry is its tokens and its tag, which may be empty."""
        self.tags = {tuple(tokens): tag for tokens, tag in entries}
        lengths: dict[str, set[int]] = {}
        for tokens in self.tags:
            lengths.setdefault(tokens[0], set()).add(len(tokens))
        self._lengths = {first: sorted(own, reverse=True) for first, own in lengths.items()}

    @classmethod
    def of_words(cls, entries: Iterable[Entry], keeps_runs: bool) -> "Lexicon":
        """For a segmenter. What follows a word on its line, such as a count, is passed over."""
        return cls((units_of(entry.text.split()[0], keeps_runs), "") for entry in entries)

    @classmethod
    def of_phrases(cls, entries: Iterable[Entry], scheme: Scheme, is_obeyed: bool) -> "Lexicon":
        """For a tagger. To be obeyed, every phrase needs a tag that the model has."""
        labels = {label: label for label in [*scheme.labels, *[OUTSIDE] * scheme.has_outside]}
        labels = {f"{r}-{k}": k for k in scheme.labels for r in "BI" if scheme.marks_spans} | labels
        phrases = []
        for text, tag, place in entries:
            tokens = text.split()
            if tag is None and len(tokens) > 1 and tokens[-1] in labels:
                tag = tokens.pop()
            if is_obeyed and tag not in labels:
                lack = "no tag" if tag is None else f"the tag {quoted(tag)}"
                remedy = f"Put a tab after it, and one of {listed(scheme.labels)}."
                raise InputError(place, f": {quoted(text)} has {lack}. {remedy}")
            label = labels.get(tag or "", tag or "")
            phrases += [(tokens, label), ([" ".join(tokens)], label)]  # a word may have spaces
        return cls(phrases)

    def folded(self, *others: "Lexicon") -> "Lexicon":
        """In lower case, as a feature is, and with the entries of some others."""
        entries = (entry for each in (*others, self) for entry in each.tags.items())
        return Lexicon((map(caseless, tokens), tag) for tokens, tag in entries)

    def matches(self, words: Iterable[str], starts: Any) -> Iterator[tuple[int, int, str]]:
        """From the left, the longest that start at each place and overlap no earlier one."""
        if not self.tags:
            return
        words = list(words)
        for start, stop in pairwise(starts.tolist()):
            free = start
            for at, lengths in enumerate(map(self._lengths.get, words[start:stop]), start):
                for end in (
                    (at + n for n in lengths if at + n <= stop) if lengths and at >= free else ()
                ):
                    if (tag := self.tags.get(tuple(words[at:end]))) is not None:
                        yield at, (free := end), tag
                        break

    def marks(self, corpus: Corpus) -> list[str]:
        """For each token, its role in a match, with the entry's tag or else its length."""
        marks = ["none"] * len(corpus.words)
        for first, stop, tag in self.matches(map(caseless, corpus.words), corpus.starts):
            roles = "S" if stop == first + 1 else "B" + "I" * (stop - first - 2) + "E"
            marks[first:stop] = [
                f"{role}-{tag or min(len(roles), _LONGEST_MARK)}" for role in roles
            ]
        return marks


def caseless(word: str) -> str:
    """Turkish pairs I with ı and İ with i, so all four are one letter here."""
    return (
        word.lower() if word.isascii() else word.lower().replace("i\u0307", "i").replace("ı", "i")
    )


def read_entries(given: Any) -> list[Entry]:
    """From a file of a phrase a line, with any tag after a tab; a list of such lines; or a dict."""
    if isinstance(given, str | os.PathLike):
        with opened(path := os.fspath(given), path) as source:
            blocks = replace(source, takes_encoding=False).filled_lines(ReadOptions())
            lines = [(line, Location(path, at)) for block in blocks for at, line in block]
    else:
        texts = [f"{k}\t{v}" for k, v in given.items()] if isinstance(given, Mapping) else given
        texts = list(texts) if isinstance(texts, Iterable) else [None] * (given is not None)
        if not all(isinstance(text, str) for text in texts):
            raise SettingError(
                "lexicon", "must be a path, a list of texts, or a dict of their tags."
            )
        lines = [(text, Location("lexicon", at, unit="entry")) for at, text in enumerate(texts)]
    cells = ((line.strip().split("\t"), place) for line, place in lines if line.strip())
    return [Entry(own[0], own[-1].strip() if len(own) > 1 else None, place) for own, place in cells]
