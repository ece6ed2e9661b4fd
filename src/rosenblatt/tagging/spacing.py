"""How tokens stand in their text: the gaps between them, and their offsets.

A text is *packed* by taking out its spaces. Tokens that cover all but the spaces are then stretches
of the packed text, and a way of cutting it is just a sorted array of places in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from rosenblatt.tagging.corpus import JOINED, LINE_END, NOT_SHOWN, SPACE, Corpus, starts_of

_TEXT_OF_GAP = ("", " ", "\n", " ")

_LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"
# No character after this one, the ideographic space, is a space.
_LAST_SPACE = 0x3000
# For each code point, the gap that it makes. The last entry stands for all higher ones.
_GAP_OF_CODE = np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)], np.int8)
_GAP_OF_CODE[list(map(ord, _LINE_BREAKS))] = LINE_END


class PackedTexts:
    """Some texts, one after the other and without their spaces."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = list(texts)
        whole = "\n".join(self.texts) + "\n"
        # The runs of characters between spaces.
        self.stretches = whole.split()
        self.characters = "".join(self.stretches)
        self.stretch_starts = starts_of(self.stretches)

        codes = np.frombuffer(whole.encode("utf-32-le", "surrogatepass"), np.uint32)
        kinds = _GAP_OF_CODE.take(codes, mode="clip")
        # Where each character, and each text, starts in the whole.
        self._places = np.flatnonzero(kinds == JOINED)
        self._text_places = starts_of(self.texts) + np.arange(len(self.texts) + 1)
        self.text_starts = self._places.searchsorted(self._text_places)

        # This has the gap before each character, and then that after the last.
        self._gaps = np.zeros(len(self.characters) + 1, np.int8)
        self._gaps[self.stretch_starts] = SPACE
        self._gaps[self._places.searchsorted(np.flatnonzero(kinds == LINE_END))] = LINE_END

    def place_of(self, text: int, offset: int) -> int:
        """The place in the packed text of an offset in one of the texts."""
        return int(self._places.searchsorted(self._text_places[text] + offset))

    def gaps_after(self, cuts: np.ndarray) -> np.ndarray:
        """The gap after each of the tokens that lie between these cuts."""
        return self._gaps[cuts[1:]]

    def tokens(self, cuts: np.ndarray) -> Corpus:
        """The tokens between these cuts, with each line as a sentence."""
        characters = self.characters
        words = [characters[start:stop] for start, stop in pairwise(cuts.tolist())]
        gaps = self.gaps_after(cuts)
        starts = np.append(0, np.flatnonzero(gaps == LINE_END) + 1)
        return Corpus([words], starts, gaps=gaps)

    def placed(self, corpus: Corpus, cuts: np.ndarray) -> "PlacedTokens":
        """Find the offsets of the corpus's tokens, which lie between these cuts."""
        firsts = cuts.searchsorted(self.text_starts)
        text_places = np.repeat(self._text_places[:-1], np.diff(firsts))
        starts = self._places[cuts[:-1]] - text_places
        ends = self._places[cuts[1:] - 1] + 1 - text_places
        return PlacedTokens(self.texts, corpus, firsts, np.column_stack([starts, ends]))


@dataclass(frozen=True)
class PlacedTokens:
    """Texts and their tokens. A text may have any number of the corpus's sentences."""

    texts: list[str]
    corpus: Corpus
    # The first token of each text, and then the number of tokens.
    firsts: np.ndarray
    # Each token's start and end in its text, in code points.
    offsets: np.ndarray


def without_spaces(text: str) -> str:
    return "".join(text.split())


def cuts_between(words: Sequence[str]) -> np.ndarray:
    """Where each word starts in the packed text of them all, and then where the last one ends."""
    whole = "".join(words)
    if len(without_spaces(whole)) == len(whole):
        return starts_of(words)
    return starts_of(map(without_spaces, words))


def spaced_text(words: Sequence[str], gaps: np.ndarray) -> str:
    """The words, each followed by its gap."""
    separators = map(_TEXT_OF_GAP.__getitem__, gaps.tolist())
    return "".join(chain.from_iterable(zip(words, separators, strict=True)))


def offsets_in(text: str, words: Sequence[str]) -> list[tuple[int, int]] | None:
    """Find the words in a text, one after the other. None says that one of them is not there."""
    offsets = []
    end = 0
    for word in words:
        start = text.find(word, end)
        if start < 0:
            return None
        end = start + len(word)
        offsets.append((start, end))
    return offsets


def gaps_in_texts(corpus: Corpus, texts: Sequence[str | None]) -> np.ndarray:
    """The gap after each token, as far as each sentence's text has just its tokens and spaces.

    A sentence's own text cannot show what follows it, so that is taken for a space.
    """
    gaps = np.full(len(corpus.words), NOT_SHOWN, np.int8)
    if not any(texts):
        return gaps
    is_shown = []
    shown_texts = []
    for text, words in zip(texts, corpus.split(corpus.words), strict=True):
        matches = text is not None and without_spaces(text) == without_spaces("".join(words))
        is_shown.append(matches)
        if text and matches:
            shown_texts.append(text)
    shown_tokens = np.repeat(is_shown, np.diff(corpus.starts))
    lengths = np.diff(cuts_between(corpus.words))[shown_tokens]
    cuts = np.append(0, np.cumsum(lengths))
    gaps[shown_tokens] = np.minimum(PackedTexts(shown_texts).gaps_after(cuts), SPACE)
    return gaps
