"""Where words and sentences end by Unicode's rules (UAX #29), which need no training."""

from collections.abc import Callable

import numpy as np
import regex

from rosenblatt.tagging.corpus import JOINED, LINE_END, Corpus, coded, starts_of

# With the flag w, \b is a word boundary as Unicode defines it.
_WORD_BOUNDARY = regex.compile(r"(?wV1)\b")
# The library counts back over a whole row of flags at each of them, so a long row is broken up.
_MANY_FLAGS = regex.compile(r"\p{Regional_Indicator}{64}(?=\p{Regional_Indicator})")

# The kinds of token that matter at the end of a sentence. The first pattern that fits counts.
_FULL_STOP, _OTHER_STOP, _CLOSING, _QUOTE, _CONTINUING, _SMALL, _OTHER = range(7)
_KIND_PATTERNS = (
    r"\p{SB=ATerm}+",
    r"[\p{SB=ATerm}\p{SB=STerm}]+",
    r"[\p{Pe}\p{Pf}]+",
    r"[\"']+",
    r"\p{SB=SContinue}+",
    r"\p{SB=Lower}.*",
    r".*",
)
_KIND = regex.compile("|".join(f"({pattern})" for pattern in _KIND_PATTERNS), regex.DOTALL)
# Initials, as in "J" or "U.S", and titles with no vowel, as in "Mr" or "St".
_ABBREVIATION = regex.compile(r"\p{Lu}|(?:\p{L}{1,2}\.)+\p{L}|[A-Z][b-df-hj-np-tv-xz]{1,3}")
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
_LETTER = regex.compile(r"\p{L}")
# About this many words are looked at to tell the script of a corpus.
_WORDS_SAMPLED = 10_000


def word_cuts(stretches: list[str]) -> np.ndarray:
    """The word boundaries in some stretches without spaces, as places in their packed text.

    >>> word_cuts(["(don't", "3.5%"]).tolist()
    [0, 1, 6, 9, 10]
    """
    # No rule looks across a line break, so each stretch is cut as if it stood alone. The first
    # gets one before it too, since the library treats a mark at the very start in another way.
    text = _MANY_FLAGS.sub("\\g<0>\n", "\n".join(["", *stretches]))
    pieces = _WORD_BOUNDARY.split(text)
    stretches = text.split("\n")
    stretch_starts = starts_of(stretches)
    places = starts_of(pieces)
    line_breaks = stretch_starts[1:] + np.arange(len(stretches))
    return np.union1d(places - line_breaks.searchsorted(places), stretch_starts)


def sentence_ends(lines: Corpus, is_known: Callable[[str], bool] | None = None) -> np.ndarray:
    """For each token of some lines, whether it is the last of a sentence.

    A sentence ends with a stop and any closing marks, unless a comma or the like follows. After a
    full stop, the next must also start after a space, and not with a small letter. Beyond Unicode's
    rules, an abbreviation ends none: an initial, a title, or a word that ``is_known`` with its
    stop.
    """
    assert lines.gaps is not None
    column = coded(lines.words)
    all_kinds = np.fromiter(map(_kind_of, column.values), np.int8).take(column.codes)
    stops = np.flatnonzero((all_kinds <= _OTHER_STOP) & (lines.gaps != LINE_END))
    kinds = all_kinds.tolist()
    is_joined = (lines.gaps == JOINED).tolist()
    ends = lines.gaps == LINE_END
    words = list(column)

    for stop in stops.tolist():
        last = stop
        while is_joined[last] and kinds[last + 1] in (_CLOSING, _QUOTE):
            last += 1
        if ends[last] or kinds[last + 1] in (_FULL_STOP, _OTHER_STOP, _CONTINUING):
            continue
        if kinds[stop] == _OTHER_STOP:
            # Within a stretch, an ASCII stop is more likely part of an address than an end.
            is_inside = is_joined[last] and (words[stop] + words[last + 1][:1]).isascii()
            is_quoted_speech = last > stop and kinds[last + 1] == _SMALL
            ends[last] = not (is_inside or is_quoted_speech)
        elif not is_joined[last] and kinds[last + 1] != _SMALL:
            has_word = stop > 0 and is_joined[stop - 1] and last == stop
            ends[last] = not (has_word and _is_abbreviation(words[stop - 1], is_known))
    return ends


def is_unspaced(words: list[str]) -> bool:
    """Whether most letters are of a script with no spaces between words, such as Chinese."""
    step = 1 + len(words) // _WORDS_SAMPLED
    letters = "".join(_LETTER.findall("".join(words[::step])))
    return 2 * len(_UNSPACED.findall(letters)) > len(letters)


def looks_abbreviated(word: str) -> bool:
    """Whether a word is initials or a title, if a full stop follows it."""
    return bool(_ABBREVIATION.fullmatch(word))


def _kind_of(token: str) -> int:
    if token.isascii() and token[:1].isalnum():  # This is most tokens, and is quick to see.
        return _SMALL if token[0].islower() else _OTHER
    return _KIND.fullmatch(token).lastindex - 1


def _is_abbreviation(word: str, is_known: Callable[[str], bool] | None) -> bool:
    if looks_abbreviated(word):
        return True
    return is_known is not None and word.isalpha() and is_known(word + ".")
