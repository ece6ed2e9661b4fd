"""Free text as terms: words, pairs of words and pieces of words.

Where a script has no spaces, each character counts as a word.

A saved model holds terms as they are made here, so a change of these rules needs a new format.
``tokens.py`` and ``column_terms.py`` follow the same rules for a whole column at once.
"""

import re
from collections import Counter
from itertools import chain, pairwise

from rosenblatt.common.messages import quoted
from rosenblatt.io.cells import MISSING, folded

# Thai and Lao, Myanmar, Khmer, kana, and Han.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# Python's \w leaves out combining marks, such as the vowels of Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
WORD = re.compile(rf"(?:[^\W{UNSPACED}]+|[{_MARKS}])+")
TOKEN = re.compile(rf"{WORD.pattern}|[^\s\"',.]")
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_THREE_UNSPACED = re.compile(f"(?=([{UNSPACED}]{{3}}))")
_SPACE_IN_UNSPACED = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")

PIECE, EDGE = '"', "."  # what starts a piece's term, and marks a word's ends; no word has them
PIECE_LETTERS = 4
# A word has many pieces and two pairs, which at full weight would drown the word itself.
PAIR_WEIGHT, PIECE_WEIGHT = 0.6, 0.35


def plain_text(text: str) -> str:
    """Folded, and empty if it is a mark for a missing cell."""
    text = folded(text).replace("’", "'")
    return "" if text in MISSING else text


def terms(text: str) -> list[str]:
    """The words, their pairs, and each run of three characters of a script without spaces.

    >>> terms("Win £50, now")
    ['win', '£', '50', 'now', 'win £', '£ 50', '50 now']
    """
    tokens = TOKEN.findall(text := plain_text(text))
    runs = [] if text.isascii() else _THREE_UNSPACED.findall(text)
    return [*tokens, *map(" ".join, [*pairwise(tokens), *runs])]


def pieces(term: str) -> list[str]:
    """What a word shares with its other forms and its misspellings.

    >>> pieces("card")
    ['".car', '"card', '"ard.']
    """
    if len(term) < PIECE_LETTERS - 1 or " " in term:
        return []
    word = f"{EDGE}{term}{EDGE}"
    starts = range(len(word) - PIECE_LETTERS + 1)
    return [PIECE + word[start : start + PIECE_LETTERS] for start in starts]


def term_weight(term: str) -> float:
    """What a term's idf is multiplied by. Characters without a space are a word in full."""
    if term[0] == PIECE:
        return PIECE_WEIGHT
    return PAIR_WEIGHT if " " in term and not _SPACE_IN_UNSPACED.search(term) else 1.0


def term_counts(text: str) -> Counter[str]:
    """How often a text has each of its terms and of their pieces."""
    own = terms(text)
    return Counter(chain(own, *map(pieces, own)))


def in_words(term: str) -> str:
    """A term as a reader would name it."""
    if term[0] == PIECE:
        letters = term[1:].strip(EDGE)
        where = "starting" if term[1] == EDGE else "ending" if term[-1] == EDGE else "with"
        return f'a word {where} "{letters}"'
    shown = _SPACE_IN_UNSPACED.sub("", term)
    kind = "words" if " " in shown else "word" if any(map(str.isalnum, shown)) else "sign"
    return f'the {kind} "{quoted(shown)[1:-1]}"'
