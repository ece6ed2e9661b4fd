"""A lexicon that a model must obey, and the places where it does."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import regex

from rosenblatt.models.tag_scheme import Scheme, Span
from rosenblatt.tagging.corpus import Corpus, starts_of
from rosenblatt.tagging.known_words import KnownWords
from rosenblatt.tagging.lexicon import Lexicon, LexiconEntry, read_entries, tagged_phrases, word_of
from rosenblatt.tagging.segments import narrow

# A phrase and the tokens are compared in *atoms*, so it does not matter how either is cut. An atom
# is a run of letters and digits in a script that has spaces, or any other single character.
_UNSPACED = r"\p{Ideographic}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}"
_ATOM = regex.compile(rf"(?V1)[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\S")
_ATOMS_KEPT = 1 << 16
_LEXICONS_KEPT = 4
# The tag of an entry that has a space in it. Only such an entry matches across a space.
_SPACED = "spaced"


class ObeyedPhrases:
    """A tagger's phrases, each of which gets its tag wherever whole tokens spell it."""

    def __init__(self, entries: list[LexiconEntry], scheme: Scheme, of_characters: bool) -> None:
        phrases = []
        for words, label in tagged_phrases(entries, scheme, is_obeyed=True):
            if of_characters:
                phrases.append((tuple(narrow("".join(words))), label))
            phrases.append((_atoms_of(" ".join(words)), label))
        self._lexicon = Lexicon(phrases)

    def matches(self, corpus: Corpus) -> list[Span]:
        """The first token of each match, the token after its last, and its tag."""
        atoms_of_tokens = list(map(_atoms_of, corpus.words))
        firsts = starts_of(atoms_of_tokens)
        token_at = {first: token for token, first in enumerate(firsts.tolist())}

        def has_whole_tokens(first: int, stop: int, tag: str) -> bool:
            return first in token_at and stop in token_at

        atoms = chain.from_iterable(atoms_of_tokens)
        found = self._lexicon.matches(atoms, firsts[corpus.starts], has_whole_tokens)
        return [(token_at[first], token_at[stop], tag) for first, stop, tag in found]


@lru_cache(maxsize=_ATOMS_KEPT)
def _atoms_of(text: str) -> tuple[str, ...]:
    # A token of nothing but space is an atom too, so that every token has a place of its own.
    return tuple(_ATOM.findall(narrow(text))) or (" ",)


class ObeyedWords:
    """A segmenter's words, each of which is kept whole unless that would cut a better word."""

    def __init__(self, words: Iterable[str], units_of: Callable[[str], list[str]]) -> None:
        tags: dict[tuple[str, ...], str] = {}
        for word in words:
            parts = narrow(word).split()
            units = tuple(chain.from_iterable(map(units_of, parts)))
            tags[units] = _SPACED if len(parts) > 1 else tags.get(units, "")
        self._lexicon = Lexicon(tags.items())

    @classmethod
    def of_entries(
        cls, entries: list[LexiconEntry], units_of: Callable[[str], list[str]]
    ) -> "ObeyedWords":
        return cls(map(word_of, entries), units_of)

    def matches(
        self, units: Corpus, after_spaces: np.ndarray, cuts: np.ndarray, known: KnownWords
    ) -> list[tuple[int, int]]:
        """The first unit and the stop of each word to keep whole.

        ``cuts`` are those that the model makes by itself. An entry cuts no word between them
        that is an entry too, or that is longer and ``known``. An entry that is known itself is no
        news to the model, so it also yields to a word that has all of it, and to other entries.
        """
        texts = list(map(narrow, units.words))
        is_known = known.tester(units)
        spaces = set(after_spaces.tolist())
        word_of_unit = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts)).tolist()
        found_cuts = cuts.tolist()

        def is_safe(first: int, stop: int, tag: str) -> bool:
            if tag != _SPACED and not spaces.isdisjoint(range(first + 1, stop)):
                return False
            # These are the model's words that the entry overlaps.
            words = list(pairwise(found_cuts[word_of_unit[first] : word_of_unit[stop - 1] + 2]))
            if words == [(first, stop)]:
                return True
            are_entries = [tuple(texts[start:end]) in self._lexicon.tags for start, end in words]
            if is_known(first, stop) and (len(words) == 1 or all(are_entries)):
                return False
            for (start, end), is_entry in zip(words, are_entries, strict=True):
                is_cut = start < first or stop < end
                is_longer = end - start > stop - first
                if is_cut and (is_entry or (is_longer and is_known(start, end))):
                    return False
            return True

        words: list[tuple[int, int]] = []
        for first, stop, _ in self._lexicon.matches(texts, units.starts, is_safe):
            # A space always ends a word, even within an entry.
            inner = sorted(spaces.intersection(range(first + 1, stop)))
            words += zip([first, *inner], [*inner, stop], strict=True)
        return words


class ObeyedLexicon:
    """A user's lexicon, prepared for one model. A part that the model has no use for is None."""

    def __init__(self, phrases: ObeyedPhrases | None, words: ObeyedWords | None) -> None:
        self.phrases = phrases
        self.words = words


NO_LEXICON = ObeyedLexicon(None, None)


class PreparedLexicons:
    """Prepares a lexicon only if it differs from the last few, since a large one takes long."""

    def __init__(self, prepare: Callable[[list[LexiconEntry]], ObeyedLexicon]) -> None:
        self._prepare = prepare
        self._kept: deque[tuple[object, ObeyedLexicon]] = deque(maxlen=_LEXICONS_KEPT)

    def get(self, given: object) -> ObeyedLexicon:
        """The lexicon for a path, a list of lines or a dict of tags, as it is at this moment."""
        if given is None:
            return NO_LEXICON
        content = given
        if isinstance(given, str | os.PathLike):
            # A pipe can be read only once, so it is never taken for an earlier lexicon.
            content = Path(given).read_bytes() if Path(given).is_file() else object()
        elif isinstance(given, Mapping):
            content = given = dict(given)
        elif isinstance(given, Iterable) and not isinstance(given, bytes):
            content = given = list(given)

        for kept_content, lexicon in list(self._kept):
            if kept_content == content:
                return lexicon
        entries = read_entries(given)
        lexicon = self._prepare(entries) if entries else NO_LEXICON
        self._kept.append((content, lexicon))
        return lexicon
