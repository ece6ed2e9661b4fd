"""Adapting Unicode's word boundaries to the words that a tagger met in training.

Unicode cuts "AT&T" and keeps "Oslo's" whole. A tagger whose corpus did otherwise has never met
such tokens, and would miss the names in them.
"""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise

import numpy as np
import regex

from rosenblatt.tagging.boundaries import looks_abbreviated, word_cuts
from rosenblatt.tagging.corpus import starts_of

IsKnown = Callable[[str], bool]

# A known word is looked for in at most so many of Unicode's pieces.
_MOST_PIECES = 7
# The parts that a corpus may cut off at an apostrophe, as in "do|n't", "Oslo|'s" and "l'|eau".
_ENDINGS = (
    regex.compile(r"(?<=\p{L})[nN]['’][tT]$"),
    regex.compile(r"(?<=\p{L})['’]\p{L}{1,2}$"),
)
_OPENING = regex.compile(r"\p{L}+['’](?=\p{L})")


def known_cuts(stretches: list[str], is_known: IsKnown) -> np.ndarray:
    """As ``word_cuts``, but a known word stays whole, and a known clitic is cut off.

    >>> known_cuts(["(AT&T's)"], {"AT&T", "'s"}.__contains__).tolist()
    [0, 1, 5, 7, 8]
    """
    distinct = list(dict.fromkeys(stretches))
    text = "".join(distinct)
    cuts = word_cuts(distinct)
    pieces = [text[start:end] for start, end in pairwise(cuts.tolist())]
    firsts = cuts.searchsorted(starts_of(distinct)).tolist()

    words_of = {}
    for stretch, (first, stop) in zip(distinct, pairwise(firsts), strict=True):
        words = pieces[first:stop]
        if not stretch.isalnum():
            parts = chain.from_iterable(_without_clitics(word, is_known) for word in words)
            words = list(_joined(list(parts), is_known))
        words_of[stretch] = words
    return starts_of(chain.from_iterable(map(words_of.__getitem__, stretches)))


def _without_clitics(word: str, is_known: IsKnown) -> list[str]:
    """A word and its clitic, or the word alone if training had it whole."""

    def is_known_plain(part: str) -> bool:
        # Text often has curly apostrophes where a corpus has straight ones.
        return is_known(part) or is_known(part.replace("’", "'"))

    if word.isalnum() or len(word) == 1 or is_known_plain(word):
        return [word]
    for pattern in _ENDINGS:
        ending = pattern.search(word)
        if ending and is_known_plain(ending[0].lower()):
            return [word[: ending.start()], ending[0]]
    opening = _OPENING.match(word)
    if opening and is_known_plain(opening[0].lower()):
        return [opening[0], word[opening.end() :]]
    return [word]


def _joined(pieces: list[str], is_known: IsKnown) -> Iterator[str]:
    """From left to right, the longest known word that the pieces spell, or else one piece."""
    first = 0
    while first < len(pieces):
        stop = min(first + _MOST_PIECES, len(pieces))
        while stop > first + 1 and not _is_one_word(pieces[first:stop], is_known):
            stop -= 1
        yield "".join(pieces[first:stop])
        first = stop


def _is_one_word(pieces: list[str], is_known: IsKnown) -> bool:
    """Whether the pieces spell a known word, other than one with a mark stuck to it by a slip."""
    if not is_known("".join(pieces)):
        return False
    if not any(piece[0].isalnum() for piece in pieces):
        return len(set(pieces)) == 1  # Mixed marks may hide the end of a sentence.
    if pieces[-1][0].isalnum():
        return True
    stem = "".join(pieces[:-1])
    return not is_known(stem) or (pieces[-1] == "." and len(stem) > 1 and looks_abbreviated(stem))
