"""Segmenting as tagging: text is cut into units, and a word is a span of them.

In training, a word does not count as known where it stands for the only time. So the model learns
to trust these features no further than new text allows.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise

import numpy as np

from rosenblatt.core.feature_keys import number_keys, table_of
from rosenblatt.models.tag_scheme import Scheme, spans_of
from rosenblatt.tagging.corpus import Coded, Corpus, distinct, starts_of

WORDS = Scheme("BIOES", [""])

_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿＡ-Ｚａ-ｚΆΈ-ώЀ-ҁҊ-ӿ"  # Latin, Greek and Cyrillic
# Beside Unicode's marks: the later parts of Hangul and half-width kana; skin tones and flags' tags.
_OTHER_MARKS = "\u1160-\u11ff\uff9e\uff9f"
_FAR_MARKS = "\U0001f3fb-\U0001f3ff\U000e0020-\U000e01ef"
_RUN = rf"[{_LETTERS}\d](?:[{_LETTERS}\d\u0300-\u036f]|(?<=\d)[.,．](?=\d))*"
_TWO_OF_A_RUN = re.compile(rf"[{_LETTERS}\d]{{2}}")
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"


@cache
def _long_unit(keeps_runs: bool) -> re.Pattern[str]:
    """Any character that it passes over is a unit alone."""
    near, far = (
        "".join(c for c in map(chr, plane) if unicodedata.category(c)[0] == "M")
        for plane in (range(0x10000), range(0x10000, 0x1F000))
    )
    # A set with characters beyond U+FFFF is searched one by one, so few may reach it.
    mark = rf"(?:[{near}{_OTHER_MARKS}]|\u200d\S?|(?=[^\0-\uffff])[{far}{_FAR_MARKS}])"
    whole = f"{_RUN}|" * keeps_runs + _FLAG
    return re.compile(rf"\s+|(?:{whole}){mark}*|.{mark}+")


def units_of(text: str, keeps_runs: bool) -> list[str]:
    """Characters with their marks, stretches of space, and runs of letters and digits.

    >>> units_of("买iPhone 15共3.5万", True)
    ['买', 'iPhone', ' ', '15', '共', '3.5', '万']
    """
    return re.findall(f"{_long_unit(keeps_runs).pattern}|.", text)


def joined(words: list[str], keeps_runs: bool) -> str:
    """With a space only between two words that would else become one run.

    >>> joined(["New", "York", "很", "大"], True)
    'New York很大'
    """
    return "".join(
        " " * bool(keeps_runs and _TWO_OF_A_RUN.fullmatch(before[-1:] + word[:1])) + word
        for before, word in pairwise(["", *words])
    )


def should_keep_runs(words: Sequence[str]) -> bool:
    """Not where the text to segment is itself in such letters."""
    text = "".join(words[:: 1 + len(words) // 10_000])
    return 2 * len(re.findall(f"[{_LETTERS}]", text)) < len(text)


def tagged_units(words: Corpus, keeps_runs: bool) -> Corpus:
    """The units of sentences whose words are known, each tagged with its role in its word."""
    known = {w: [u for u in units_of(w, keeps_runs) if not u.isspace()] for w in set(words.words)}
    units = list(map(known.__getitem__, words.words))
    roles = {n: "S" if n == 1 else f"B{'I' * (n - 2)}E"[: n and None] for n in set(map(len, units))}
    tags = list("".join(map(roles.__getitem__, map(len, units))))
    starts = np.cumsum([0, *map(len, units)])[words.starts]
    return Corpus([list(chain.from_iterable(units))], starts, tags)


def words_of_tagged(characters: Corpus) -> Corpus:
    """Each span of the tags as a word, and each character outside the spans too."""
    tags = [tag[0] for tag in characters.tags or []]
    firsts, stops, *_ = spans_of(tags, characters.starts)
    ends = np.arange(len(tags) + 1)
    cuts = ends[firsts.searchsorted(ends) == stops.searchsorted(ends, "right")]
    words = ["".join(characters.words[a:b]) for a, b in pairwise(cuts.tolist())]
    return Corpus([words], cuts.searchsorted(characters.starts))


class Texts:
    """Texts as units to tag. Spaces are no tokens, but always stand between two words."""

    def __init__(self, texts: Sequence[str], keeps_runs: bool) -> None:
        self._text, starts = "".join(texts), starts_of(texts)
        units, self._offsets = _units(self._text, starts, keeps_runs)
        self._starts = self._offsets.searchsorted(starts)
        self._is_token = ~np.fromiter(map(str.isspace, units.values), bool)[units.codes]
        before = np.append(0, np.cumsum(self._is_token))
        self.corpus = Corpus([units[self._is_token]], before[self._starts])
        #: The tokens that follow a space.
        self.after_spaces = np.flatnonzero(
            np.append(False, ~self._is_token[:-1])[: len(self._is_token)][self._is_token]
        )

    def words(
        self, states: np.ndarray, confidence: np.ndarray | None
    ) -> tuple[Corpus, np.ndarray | None]:
        """With each stretch of space as a word. A word is as sure as its least sure unit."""
        starts_word = np.ones(len(self._is_token), bool)
        starts_word[self._is_token] = states < WORDS.n_starting
        firsts, text = np.flatnonzero(starts_word), self._text
        words = [text[a:b] for a, b in pairwise([*self._offsets[firsts].tolist(), len(text)])]
        if confidence is not None and len(firsts):
            (sure := np.ones(len(starts_word)))[self._is_token] = confidence
            confidence = np.minimum.reduceat(sure, firsts)
        return Corpus([words], firsts.searchsorted(self._starts)), confidence


def _units(text: str, starts: np.ndarray, keeps_runs: bool) -> tuple[Coded, np.ndarray]:
    """``units_of`` each sentence, and where each unit starts, with no text made for each."""
    find = _long_unit(keeps_runs).finditer
    found = [match for a, b in pairwise(starts.tolist()) for match in find(text, a, b)]
    firsts, stops = np.array(list(map(re.Match.span, found)), np.int64).reshape(-1, 2).T
    long = distinct(map(re.Match.group, found))
    numbers = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4").copy()
    numbers[firsts] = ~long.codes
    depth = np.zeros(len(text) + 1, np.int8)
    depth[firsts + 1] += 1
    depth[stops] -= 1
    offsets = np.flatnonzero(depth[:-1].cumsum() == 0)
    met, codes = np.unique(numbers[offsets], return_inverse=True)
    return Coded([long.values[~n] if n < 0 else chr(n) for n in met.tolist()], codes), offsets


#: The columns that are added: the length of the longest known word that does so there.
VIEWS = ("starting", "ending", "covering")
LENGTHS = range(2, 6)

_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class KnownWords:
    def __init__(self, hashes: np.ndarray) -> None:
        self.hashes, self._table = hashes, table_of(hashes, 0)

    def marked(self, units: Corpus) -> Corpus:
        return self._marked(units, list(_hashes(units)))

    def learn(self, units: Corpus) -> Corpus:
        """Add the words of some tagged units, and mark those."""
        each, (firsts, stops, _, _) = list(_hashes(units)), spans_of(units.tags or [], units.starts)
        places = [firsts[stops - firsts == length] for length in LENGTHS]
        met = np.concatenate(
            [self.hashes, *(own[at] for own, at in zip(each, places, strict=True))]
        )
        self.hashes, counts = np.unique(met, return_counts=True)
        self._table = table_of(self.hashes, 0)
        for own, at in zip(each, places, strict=True):
            own[at[counts[self.hashes.searchsorted(own[at])] == 1]] = -1
        return self._marked(units, each)

    def _marked(self, units: Corpus, each: list[np.ndarray]) -> Corpus:
        starting, ending, covering = np.zeros((3, len(units.words)), np.int32)
        for length, hashes in zip(LENGTHS, each, strict=True):
            at = np.flatnonzero(number_keys(self._table, hashes, False))
            starting[at] = ending[at + length - 1] = length
            covering[at[:, None] + np.arange(1, length - 1)] = length
        names = list(map(str, range(LENGTHS.stop)))
        marks = [Coded(names, lengths) for lengths in (starting, ending, covering)]
        return replace(units, columns=[units.words, *marks])


def _hashes(units: Corpus) -> Iterator[np.ndarray]:
    """For each length, of the units from each on; −1 past a sentence. Saved models rely on this."""
    column = distinct(units.words)
    own = [zlib.crc32(text.encode(errors="replace")) + 1 for text in column.values]
    hashes = single = np.array(own, np.uint64)[column.codes]
    left = np.repeat(units.starts[1:], np.diff(units.starts)) - np.arange(len(single))
    for length in LENGTHS:
        hashes = hashes * _FACTOR + np.roll(single, 1 - length) * np.uint64(2)
        yield np.where(left >= length, (hashes >> np.uint64(1)).astype(np.int64), -1)
