"""Free text as terms: words, pairs of words and pieces of words.

Where a script has no spaces, each character counts as a word.

A saved model holds terms as they are made here, so a change of these rules needs a new format.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, pairwise
from typing import Any

import numpy as np

from rosenblatt.arrays import csr
from rosenblatt.io.cells import MISSING, folded
from rosenblatt.io.column import Column
from rosenblatt.messages import quoted

# Thai and Lao, Myanmar, Khmer, kana, and Han.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# Python's \w leaves out combining marks, such as the vowels of Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"(?:[^\W{_UNSPACED}]+|[{_MARKS}])+|[^\s\"',.]")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_THREE_UNSPACED = re.compile(f"(?=([{_UNSPACED}]{{3}}))")
_SPACE_IN_UNSPACED = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")

_PIECE, _EDGE = '"', "."  # what starts a piece's term, and marks a word's ends; no word has them
_PIECE_LETTERS = 4
# A word has many pieces and two pairs, which at full weight would drown the word itself.
_PAIR_WEIGHT, _PIECE_WEIGHT = 0.6, 0.35


def word_count(text: str) -> float:
    """Roughly; two characters of a script without spaces make a word."""
    return len(text.split()) + len(_UNSPACED_CHARACTER.findall(text)) / 2


def terms(text: str) -> list[str]:
    """The words, their pairs, and each run of three characters of a script without spaces.

    >>> terms("Win £50, now")
    ['win', '£', '50', 'now', 'win £', '£ 50', '50 now']
    """
    text = folded(text).replace("’", "'")
    tokens = [] if text in MISSING else _TOKEN.findall(text)
    runs = [] if text.isascii() else _THREE_UNSPACED.findall(text)
    return [*tokens, *map(" ".join, [*pairwise(tokens), *runs])]


def pieces(term: str) -> list[str]:
    """What a word shares with its other forms and its misspellings.

    >>> pieces("card")
    ['".car', '"card', '"ard.']
    """
    if len(term) < _PIECE_LETTERS - 1 or " " in term:
        return []
    word = f"{_EDGE}{term}{_EDGE}"
    starts = range(len(word) - _PIECE_LETTERS + 1)
    return [_PIECE + word[start : start + _PIECE_LETTERS] for start in starts]


def term_weight(term: str) -> float:
    """What a term's idf is multiplied by. Characters without a space are a word in full."""
    if term[0] == _PIECE:
        return _PIECE_WEIGHT
    return _PAIR_WEIGHT if " " in term and not _SPACE_IN_UNSPACED.search(term) else 1.0


def term_counts(column: Column) -> tuple[list[str], Any]:
    """All the terms of a column, and a CSR matrix of how often each of its values has each."""
    place_of: dict[str, int] = defaultdict(count().__next__)
    counts = _counts(map(terms, column.texts()), place_of)
    # Each distinct word is cut up once, and a product counts the pieces of every text.
    spread = _counts(([term, *pieces(term)] for term in list(place_of)), place_of)
    return list(place_of), counts @ spread


def _counts(rows: Iterable[list[str]], place_of: dict[str, int]) -> Any:

    places, ends = array("i"), [0]
    for row in rows:
        places.extend(map(place_of.__getitem__, row))
        ends.append(len(places))
    index = np.int32 if len(places) < 2**31 else np.int64
    parts = (np.ones(len(places), np.float32), np.asarray(places), np.array(ends, index))
    return csr(parts, (len(ends) - 1, len(place_of)))


def in_words(term: str) -> str:
    """A term as a reader would name it."""
    if term[0] == _PIECE:
        letters = term[1:].strip(_EDGE)
        where = "starting" if term[1] == _EDGE else "ending" if term[-1] == _EDGE else "with"
        return f'a word {where} "{letters}"'
    shown = _SPACE_IN_UNSPACED.sub("", term)
    kind = "words" if " " in shown else "word" if any(map(str.isalnum, shown)) else "sign"
    return f'the {kind} "{quoted(shown)[1:-1]}"'
