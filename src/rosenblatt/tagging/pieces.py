"""Cutting long sequences for training, since the perceptron makes only one update a sequence."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from rosenblatt.tagging.corpus import CodedColumn

# Hardly a sentence has more tokens than this.
_LONGEST_SENTENCE = 250
# If most tokens stand in sequences that are longer than this, those are not sentences either.
_LONG_SENTENCE = 80
# A piece has about this many tokens, where no stop shows a better place to cut.
_PIECE = 30
# A shorter piece might hold one sentence alone, and never show what follows a stop.
_SHORTEST_PIECE = 12
_STOPS = frozenset(".!?。！？．؟।")


def starts_of_pieces(
    words: Iterable[object], starts: np.ndarray, may_start: np.ndarray
) -> np.ndarray:
    """Add starts within the sequences that are too long to be sentences.

    A piece starts after a stop where one is near, and only at a token that ``may_start`` one.
    """
    lengths = np.diff(starts)
    is_usually_long = 2 * lengths[lengths > _LONG_SENTENCE].sum() > starts[-1]
    longest = 2 * _PIECE if is_usually_long else _LONGEST_SENTENCE
    if lengths.max() <= longest:
        return starts

    after_stops = np.flatnonzero(np.roll(_are_stops(words), 1) & may_start)
    anywhere = np.flatnonzero(may_start)
    cuts = []
    for start, stop in pairwise(starts.tolist()):
        if stop - start <= longest:
            continue
        while stop - start > _PIECE + _SHORTEST_PIECE:
            cut = _first_from(after_stops, start + _SHORTEST_PIECE, stop)
            if cut > start + 2 * _PIECE or cut == stop:
                cut = _first_from(anywhere, start + _PIECE, stop)
            cuts.append(cut)
            start = cut
    return np.union1d(starts, np.array(cuts, np.int64))


def _are_stops(words: Iterable[object]) -> np.ndarray:
    if isinstance(words, CodedColumn):
        return _are_stops(words.values).take(words.codes)
    # A user's own features are no texts.
    return np.array([isinstance(word, str) and word in _STOPS for word in words])


def _first_from(places: np.ndarray, earliest: int, stop: int) -> int:
    """The first of the sorted places from ``earliest`` on, or ``stop`` if that comes before it."""
    at = places.searchsorted(earliest)
    return min(places.item(at), stop) if at < len(places) else stop
