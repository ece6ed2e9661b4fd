"""The rules that cut free text into terms: words, pairs of words and pieces of words.

Where a script has no spaces, each character counts as a word.

A saved model holds terms as they are made here, so a change of these rules needs a new format.
The functions here take one text at a time. ``tokens.py`` does the same for a whole column, several
times sooner, and takes every pattern and constant from here. A test holds the two to the bit.
"""

import re
from collections import Counter
from itertools import chain, pairwise

from rosenblatt.common.messages import quoted
from rosenblatt.io.cells import MISSING, folded

#: The scripts without spaces: Thai and Lao, Myanmar, Khmer, kana, and Han.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
#: Python's \w leaves out combining marks, such as the vowels of Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"

WORD = re.compile(rf"(?:[^\W{_UNSPACED}]+|[{_MARKS}])+")
#: A word, or any single character but a space, a quote, a comma or a dot.
TOKEN = re.compile(rf"{WORD.pattern}|[^\s\"',.]")
UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
#: Part of a term whose characters had no space between them in the text.
UNSPACED_PAIR = re.compile(f"[{_UNSPACED}] [{_UNSPACED}]")
_THREE_UNSPACED = re.compile(f"(?=([{_UNSPACED}]{{3}}))")
_SPACE_IN_UNSPACED = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")

#: A piece's term starts with ``PIECE``, and ``EDGE`` marks the ends of a word. No token has either.
PIECE = '"'
EDGE = "."
PIECE_LETTERS = 4
#: A shorter word has no pieces.
MIN_LETTERS_FOR_PIECES = 3

#: A word has two pairs and many pieces, which at full weight would drown the word itself.
PAIR_WEIGHT = 0.6
PIECE_WEIGHT = 0.35


def term_counts(text: str) -> Counter[str]:
    """How often a text has each of its terms and each of their pieces."""
    whole_terms = terms(text)
    return Counter(chain(whole_terms, *map(pieces, whole_terms)))


def terms(text: str) -> list[str]:
    """The words, their pairs, and each run of three characters of a script without spaces.

    >>> terms("Win £50, now")
    ['win', '£', '50', 'now', 'win £', '£ 50', '50 now']
    """
    text = plain_text(text)
    tokens = TOKEN.findall(text)
    runs = [] if text.isascii() else _THREE_UNSPACED.findall(text)
    phrases = map(" ".join, [*pairwise(tokens), *runs])
    return [*tokens, *phrases]


def plain_text(text: str) -> str:
    """The text folded, or empty if it is a mark for a missing cell."""
    text = folded(text).replace("’", "'")
    return "" if text in MISSING else text


def pieces(term: str) -> list[str]:
    """The runs of letters that a word shares with its other forms and its misspellings.

    >>> pieces("card")
    ['".car', '"card', '"ard.']
    """
    if len(term) < MIN_LETTERS_FOR_PIECES or " " in term:
        return []
    word = f"{EDGE}{term}{EDGE}"
    starts = range(len(word) - PIECE_LETTERS + 1)
    return [PIECE + word[start : start + PIECE_LETTERS] for start in starts]


def term_weight(term: str) -> float:
    """What a term's idf is multiplied by. Characters without a space count as a whole word."""
    if term[0] == PIECE:
        return PIECE_WEIGHT
    if " " in term and not UNSPACED_PAIR.search(term):
        return PAIR_WEIGHT
    return 1.0


def in_words(term: str) -> str:
    """A term as a reader would name it."""
    if term[0] == PIECE:
        letters = term[1:].strip(EDGE)
        if term[1] == EDGE:
            return f'a word starting "{letters}"'
        if term[-1] == EDGE:
            return f'a word ending "{letters}"'
        return f'a word with "{letters}"'
    shown = _SPACE_IN_UNSPACED.sub("", term)
    escaped = quoted(shown)[1:-1]
    if " " in shown:
        return f'the words "{escaped}"'
    if any(map(str.isalnum, shown)):
        return f'the word "{escaped}"'
    return f'the sign "{escaped}"'
