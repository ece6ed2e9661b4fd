"""Free text as terms: words, pairs of words, and characters where a script has no spaces.

A saved model holds terms as they are made here, so a change of these rules needs a new format.
"""

import re
from array import array
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from rosenblatt.data.cells import MISSING, folded, quoted
from rosenblatt.data.table import Column

# Thai and Lao, Myanmar, Khmer, kana, and Han.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# Python's \w leaves out combining marks, such as the vowels of Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"(?:[^\W{_UNSPACED}]+|[{_MARKS}])+|[^\s\"',.]")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_SPACE_IN_UNSPACED = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")


def word_count(text: str) -> float:
    """Roughly; two characters of a script without spaces make a word."""
    return len(text.split()) + len(_UNSPACED_CHARACTER.findall(text)) / 2


def terms(text: str) -> list[str]:
    """
    >>> terms("Win £50, now")
    ['win', '£', '50', 'now', 'win £', '£ 50', '50 now']
    """
    text = folded(text).replace("’", "'")
    tokens = [] if text in MISSING else _TOKEN.findall(text)
    return tokens + list(map(" ".join, zip(tokens, tokens[1:], strict=False)))


def term_counts(column: Column) -> tuple[list[str], Any]:
    """All the terms of a column, and a CSR matrix of how often each of its values has each."""
    from scipy import sparse

    place_of: dict[str, int] = defaultdict(count().__next__)
    places, ends = array("i"), array("q", [0])
    for text in column.texts():
        places.extend(map(place_of.__getitem__, terms(text)))
        ends.append(len(places))
    parts = (np.ones(len(places), np.float32), np.asarray(places), np.asarray(ends))
    counts = sparse.csr_array(parts, (len(ends) - 1, len(place_of)))
    counts.sum_duplicates()
    return list(place_of), counts


def in_words(term: str) -> str:
    """A term as a reader would name it."""
    shown = _SPACE_IN_UNSPACED.sub("", term)
    kind = "words" if " " in shown else "word" if any(map(str.isalnum, shown)) else "sign"
    return f'the {kind} "{quoted(shown)[1:-1]}"'
