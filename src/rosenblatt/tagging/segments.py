"""Segmenting as tagging: text is cut into units, and a word is a span of them.

A unit is never cut. It is a character with its combining marks, a flag, or a stretch of space.
With ``keeps_runs``, a run of letters and digits, such as "iPhone" or "3.5", is one unit too.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import chain, pairwise

import numpy as np

from rosenblatt.models.tag_scheme import Scheme, roles_of_span, spans_of
from rosenblatt.tagging.corpus import CodedColumn, Corpus, coded, starts_of

# A segmenter's tags mark spans of one nameless type, which are the words.
WORD_SCHEME = Scheme("BIOES", [""])

# The letters of Latin, Greek and Cyrillic.
LETTERS = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿＡ-Ｚａ-ｚΆΈ-ώЀ-ҁҊ-ӿ"
# Unicode does not call these marks, but they too belong to the character before them. The first
# are the later parts of Hangul and of half-width kana, and the others skin tones and flags' tags.
_OTHER_NEAR_MARKS = "\u1160-\u11ff\uff9e\uff9f"
_OTHER_FAR_MARKS = "\U0001f3fb-\U0001f3ff\U000e0020-\U000e01ef"
# Letters and digits with their accents, and with any point or comma that is between two digits.
_RUN = rf"[{LETTERS}\d](?:[{LETTERS}\d\u0300-\u036f]|(?<=\d)[.,．](?=\d))*"
# The same, but letters and digits make runs of their own.
_FINE_RUN = rf"[{LETTERS}][{LETTERS}\u0300-\u036f]*|\d+(?:[.,．]\d+)*"
_FULL_WIDTH = re.compile("[！-～]")
_NARROW_FORMS = {code: ord("!") + code - ord("！") for code in range(ord("！"), ord("～") + 1)}
_TWO_OF_A_RUN = re.compile(rf"[{LETTERS}\d]{{2}}")
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
# About this many words are looked at to tell the script of a corpus.
_WORDS_SAMPLED = 10_000


def units_of(text: str, keeps_runs: bool) -> list[str]:
    """Cut a text into its units.

    >>> units_of("买iPhone 15共3.5万", True)
    ['买', 'iPhone', ' ', '15', '共', '3.5', '万']
    """
    return _unit_pattern(_RUN if keeps_runs else None).findall(text)


def fine_units_of(text: str) -> list[str]:
    """Cut a text into units that keep runs whole, but part letters from digits.

    >>> fine_units_of("at 10.30pm")
    ['at', ' ', '10.30', 'pm']
    """
    return _unit_pattern(_FINE_RUN).findall(text)


def narrow(text: str) -> str:
    """Replace the full-width letters, digits and signs by those of ASCII.

    >>> narrow("２００１年")
    '2001年'
    """
    return text.translate(_NARROW_FORMS) if _FULL_WIDTH.search(text) else text


def with_narrow_words(corpus: Corpus) -> Corpus:
    """The corpus with its words made ``narrow``."""
    words = corpus.words
    texts = words.values if isinstance(words, CodedColumn) else words
    whole = "".join(texts)
    if whole.isascii() or not _FULL_WIDTH.search(whole):
        return corpus
    column = coded(words)
    values = [value.translate(_NARROW_FORMS) for value in column.values]
    columns = [CodedColumn(values, column.codes), *corpus.columns[1:]]
    return Corpus(columns, corpus.starts, corpus.tags, corpus.gaps)


def would_run_together(word: str, next_word: str) -> bool:
    """Whether two words would make one run of letters and digits if no space parted them."""
    return bool(_TWO_OF_A_RUN.fullmatch(word[-1:] + next_word[:1]))


def join_words(words: list[str], keeps_runs: bool) -> str:
    """Join words, with a space only between two that would otherwise become one run.

    >>> join_words(["New", "York", "很", "大"], True)
    'New York很大'
    """
    pieces = []
    for before, word in pairwise(["", *words]):
        if keeps_runs and would_run_together(before, word):
            pieces.append(" ")
        pieces.append(word)
    return "".join(pieces)


def are_characters(words: Sequence[str]) -> bool:
    """Whether every word is a single character, with any marks that belong to it."""
    return all(len(units_of(word, keeps_runs=False)) <= 1 for word in set(words))


def should_keep_runs(words: Sequence[str]) -> bool:
    """Whether to keep runs of letters whole. Text that is mostly such letters must be cut there."""
    step = 1 + len(words) // _WORDS_SAMPLED
    text = "".join(words[::step])
    n_letters = len(re.findall(f"[{LETTERS}]", text))
    return 2 * n_letters < len(text)


def tagged_units(corpus: Corpus, keeps_runs: bool) -> Corpus:
    """Cut known words into units, and tag each unit with its role in its word."""
    units_of_word = {}
    for word in set(corpus.words):
        units_of_word[word] = [unit for unit in units_of(word, keeps_runs) if not unit.isspace()]
    # This has a list of units for each word of the corpus.
    words = list(map(units_of_word.__getitem__, corpus.words))
    lengths = list(map(len, words))
    roles_of_length = {length: roles_of_span(length) for length in set(lengths)}
    roles = "".join(map(roles_of_length.__getitem__, lengths))
    starts = starts_of(words)[corpus.starts]
    return Corpus([list(chain.from_iterable(words))], starts, list(roles))


def words_of_tagged(characters: Corpus) -> Corpus:
    """Join the characters of each tagged span into a word. One outside the spans is a word too."""
    roles = [tag[0] for tag in characters.tags or []]
    spans = spans_of(roles, characters.starts)
    # A gap between characters is a cut if every span that has opened before it has also closed.
    gaps = np.arange(len(roles) + 1)
    n_opened = spans.firsts.searchsorted(gaps)
    n_closed = spans.stops.searchsorted(gaps, "right")
    cuts = gaps[n_opened == n_closed]
    words = ["".join(characters.words[start:stop]) for start, stop in pairwise(cuts.tolist())]
    return Corpus([words], cuts.searchsorted(characters.starts))


class TextUnits:
    """Texts as units to tag. Spaces are not tokens, but always stand between two words."""

    def __init__(self, texts: Sequence[str], keeps_runs: bool) -> None:
        units_of_texts = [units_of(text, keeps_runs) for text in texts]
        self._first_units = starts_of(units_of_texts)
        self._units = list(chain.from_iterable(units_of_texts))
        units = coded(self._units)

        is_space = np.fromiter(map(str.isspace, units.values), bool).take(units.codes)
        # The place of each token among the units.
        self._tokens = (~is_space).nonzero()[0]
        self.corpus = Corpus([units[self._tokens]], self._tokens.searchsorted(self._first_units))

        follows_space = np.zeros(len(is_space), bool)
        follows_space[1:] = is_space[:-1]
        # The tokens that follow a space.
        self.after_spaces = follows_space[self._tokens].nonzero()[0]

    def words(self, states: np.ndarray) -> Corpus:
        """Cut the texts as the tokens' states say. Each stretch of space becomes a word."""
        units = self._units
        firsts = self._firsts(states)
        cuts = [*firsts.tolist(), len(units)]
        words = ["".join(units[start:stop]) for start, stop in pairwise(cuts)]
        return Corpus([words], firsts.searchsorted(self._first_units))

    def least_sure(self, states: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """For each of those words, its token with the lowest confidence. A space gets −1."""
        firsts = self._firsts(states)
        word_of_token = firsts.searchsorted(self._tokens, "right") - 1
        # Sorting puts the least sure token of each word at the place of the word's first token.
        order = np.lexsort((confidence, word_of_token))
        starts_word = states < WORD_SCHEME.n_starting
        tokens = np.full(len(firsts), -1)
        tokens[word_of_token[starts_word]] = order[starts_word]
        return tokens

    def _firsts(self, states: np.ndarray) -> np.ndarray:
        """The first unit of each word."""
        continues_word = np.zeros(len(self._units), bool)
        continues_word[self._tokens] = states >= WORD_SCHEME.n_starting
        return (~continues_word).nonzero()[0]


@cache
def _unit_pattern(run: str | None) -> re.Pattern[str]:
    """The pattern of any one unit, given that of the runs to keep whole."""
    near_marks = _marks_among(range(0x10000)) + _OTHER_NEAR_MARKS
    # The zero-width joiner also takes the character after it, as in emoji.
    joiner = r"\u200d\S?"
    # A set with characters beyond U+FFFF is searched one by one. So a quick test comes first.
    far_mark = rf"(?=[^\0-\uffff])[{_marks_among(range(0x10000, 0x1F000))}{_OTHER_FAR_MARKS}]"
    mark = f"(?:[{near_marks}]|{joiner}|{far_mark})"
    whole = f"{run}|{_FLAG}" if run else _FLAG
    # Most units are an ideograph with nothing after it that could be a mark. That is quick to see.
    lone_ideograph = rf"[一-鿿](?![{near_marks}\u200d\U00010000-\U0010ffff])"
    return re.compile(rf"{lone_ideograph}|\s+|(?:{whole}|.){mark}*")


@cache
def _marks_among(code_points: range) -> str:
    characters = map(chr, code_points)
    return "".join(each for each in characters if unicodedata.category(each)[0] == "M")
