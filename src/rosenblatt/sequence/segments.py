"""Segmenting as tagging: text is cut into units, and a word is a span of them."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain, compress, pairwise

import numpy as np

from rosenblatt.models.scheme import Scheme
from rosenblatt.sequence.corpus import Corpus

WORDS = Scheme("BIOES", [""])

_LATIN = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿＡ-Ｚａ-ｚ"
_DIGITS = "0-9０-９"
# Accents, the marks of kana and Thai, variation selectors, keycaps, skin tones and flags' tags.
_MARKS = "\u0300-\u036f\u3099\u309a\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\ufe00-\ufe0f\u20e3"
_MARKS += "\U0001f3fb-\U0001f3ff\U000e0020-\U000e01ef"
_RUN = (
    f"[{_LATIN}{_DIGITS}](?:[{_LATIN}{_DIGITS}\u0300-\u036f]|(?<=[{_DIGITS}])[.,](?=[{_DIGITS}]))*"
)
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"


@cache
def _unit(keeps_runs: bool) -> re.Pattern[str]:
    return re.compile(rf"\s+|(?:{f'{_RUN}|' * keeps_runs}{_FLAG}|.)(?:[{_MARKS}]|\u200d\S?)*")


def units_of(text: str, keeps_runs: bool) -> list[str]:
    """Characters with their marks, stretches of space, and runs of Latin letters and digits.

    >>> units_of("买iPhone 15共3.5万", True)
    ['买', 'iPhone', ' ', '15', '共', '3.5', '万']
    """
    return _unit(keeps_runs).findall(text)


def should_keep_runs(words: Sequence[str]) -> bool:
    """Not where the text to segment is itself in Latin letters."""
    text = "".join(words[:: 1 + len(words) // 10_000])
    return 2 * len(re.findall(f"[{_LATIN}]", text)) < len(text)


def tagged_units(words: Corpus, keeps_runs: bool) -> Corpus:
    """The units of sentences whose words are known, each tagged with its role in its word."""
    known = {w: [u for u in units_of(w, keeps_runs) if not u.isspace()] for w in set(words.words)}
    units = list(map(known.__getitem__, words.words))
    roles = {n: "S" if n == 1 else f"B{'I' * (n - 2)}E"[: n and None] for n in set(map(len, units))}
    tags = list("".join(map(roles.__getitem__, map(len, units))))
    starts = np.cumsum([0, *map(len, units)])[words.starts]
    return Corpus([list(chain.from_iterable(units))], starts, tags)


class Texts:
    """Texts as units to tag. Spaces are no tokens, but always stand between two words."""

    def __init__(self, texts: Sequence[str], keeps_runs: bool) -> None:
        self._all = Corpus.of(list(map(_unit(keeps_runs).findall, texts)))
        self._is_token = ~np.fromiter(map(str.isspace, self._all.words), bool, len(self._all.words))
        before = np.append(0, np.cumsum(self._is_token))
        self.corpus = Corpus(
            [list(compress(self._all.words, self._is_token.tolist()))], before[self._all.starts]
        )
        #: The tokens that follow a space.
        self.after_spaces = np.flatnonzero(
            np.append(False, ~self._is_token[:-1])[: len(self._is_token)][self._is_token]
        )

    def words(
        self, states: np.ndarray, confidence: np.ndarray | None
    ) -> tuple[Corpus, np.ndarray | None]:
        """With each stretch of space as a word. A word is as sure as its least sure unit."""
        units, starts_word = self._all.words, np.ones(len(self._is_token), bool)
        starts_word[self._is_token] = states < WORDS.n_starting
        firsts, text = np.flatnonzero(starts_word), "".join(units)
        offsets = np.append(0, np.cumsum(np.fromiter(map(len, units), np.int64, len(units))))
        words = [text[a:b] for a, b in pairwise([*offsets[firsts].tolist(), len(text)])]
        if confidence is not None and len(firsts):
            (sure := np.ones(len(units)))[self._is_token] = confidence
            confidence = np.minimum.reduceat(sure, firsts)
        return Corpus([words], firsts.searchsorted(self._all.starts)), confidence
