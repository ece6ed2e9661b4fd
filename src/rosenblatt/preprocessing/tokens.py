"""A whole column cut into words, by the rules of ``words.py``, with no Python loop over words."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.threads import in_order
from rosenblatt.io.cells import MISSING
from rosenblatt.io.column import TEXT, number_array, text_array, to_numpy, utf8_bytes
from rosenblatt.preprocessing.ragged import Ragged, offsets_of, spans
from rosenblatt.preprocessing.words import TOKEN, UNSPACED_CHARACTER, WORD, plain_text

_BYTES_AT_ONCE = 2_000_000
_LONGEST_MISSING = max(map(len, MISSING))

# What a byte is. A sign is a word by itself, and so is a character of a script without spaces.
_GAP, _LETTER, _SIGN, _UNSPACED = range(1, 5)


def _kind(character: str) -> int:
    if WORD.match(character):
        return _LETTER
    if UNSPACED_CHARACTER.match(character):
        return _UNSPACED
    return _SIGN if TOKEN.match(character) else _GAP


_ASCII_KINDS = np.array([_kind(chr(byte)) for byte in range(128)] + [_GAP] * 128, np.uint8)
_GAPS = "".join(chr(byte) for byte in range(128) if _ASCII_KINDS[byte] == _GAP)
_kinds_met = np.zeros(0x110000, np.uint8)  # by code point; 0 until one is met


@dataclass(frozen=True)
class Tokens:
    words: pa.Array  # each once
    #: For each text, twice the number of each word; plus 1 if it starts three unspaced characters.
    texts: Ragged
    lengths: np.ndarray  # of the texts once they are folded, in bytes

    @classmethod
    def of(cls, texts: pa.Array) -> "Tokens":
        blocks = [texts[span] for span in spans(np.diff(offsets_of(texts)), _BYTES_AT_ONCE)]
        parts = list(in_order(_cut, blocks or [texts]))
        words = pa.concat_arrays([part.words for part in parts]).dictionary_encode()
        sizes = np.concatenate([part.texts.sizes() for part in parts])
        lengths = np.concatenate([part.lengths for part in parts])
        tokens, at = np.empty(sizes.sum(), np.int32), 0
        for start, stop in pairwise(np.cumsum([0, *(len(part.words) for part in parts)])):
            doubled = 2 * to_numpy(words.indices)[start:stop]
            own = parts.pop(0).texts.entries
            table = np.column_stack([doubled, doubled + 1]).ravel()
            table.take(own, out=tokens[at : (at := at + len(own))], mode="clip")
        return cls(words.dictionary, Ragged.of(tokens, sizes), lengths)


def _cut(texts: pa.Array) -> Tokens:
    texts = _plain(texts)
    data, ends = utf8_bytes(texts), offsets_of(texts)
    ends = ends - ends[0]
    kinds, is_ascii = _ASCII_KINDS.take(data), data.max(initial=0) < 128
    if not is_ascii:
        _set_wide_kinds(data, kinds)

    is_letter, follows_letter = kinds == _LETTER, np.zeros(len(data) + 1, bool)
    follows_letter[1:] = is_letter
    follows_letter[ends] = False
    starts = np.flatnonzero((is_letter > follows_letter[:-1]) | (kinds >= _SIGN))
    firsts = starts.searchsorted(ends)

    # Each word with the gap that follows it, which takes no copy. Only the distinct are trimmed.
    buffers = [None, pa.py_buffer(np.append(starts, len(data))), pa.py_buffer(data)]
    padded = pa.Array.from_buffers(TEXT, len(starts), buffers).dictionary_encode()
    words = pc.ascii_rtrim(padded.dictionary, _GAPS).dictionary_encode()
    tokens = (2 * to_numpy(words.indices)).take(to_numpy(padded.indices))
    if not is_ascii:
        is_unspaced = kinds[starts] == _UNSPACED
        is_joined = np.zeros(len(starts) + 1, bool)  # to the word before
        is_joined[1:-1] = is_unspaced[:-1] & is_unspaced[1:] & (data[starts[1:] - 1] >= 128)
        is_joined[firsts] = False
        tokens[:-1] += is_joined[1:-1] & is_joined[2:]
    return Tokens(words.dictionary, Ragged.of(tokens, np.diff(firsts)), np.diff(ends))


def _plain(texts: pa.Array) -> pa.Array:
    """As ``plain_text``, but for the gaps of ASCII texts. Arrow's own Unicode is not Python's."""
    is_odd = ~to_numpy(pc.string_is_ascii(texts)) | (np.diff(offsets_of(texts)) <= _LONGEST_MISSING)
    lower, odd = pc.ascii_lower(texts), number_array(is_odd.view(np.uint8)).cast(pa.bool_())
    if not is_odd.any():
        return lower
    plain = text_array(list(map(plain_text, texts.filter(odd).to_pylist())))
    return pc.replace_with_mask(lower, odd, plain)


def _set_wide_kinds(data: np.ndarray, kinds: np.ndarray) -> None:
    """Beyond ASCII, a letter's kind is in all its bytes, and another's only in the first."""
    places = np.flatnonzero(data >= 128)
    wide = data[places]
    points = np.frombuffer(wide.tobytes().decode().encode("utf-32-le"), "<u4")
    for point in np.unique(points[_kinds_met[points] == 0]).tolist():
        _kinds_met[point] = _kind(chr(point))
    is_first = wide >= 0xC0
    own = _kinds_met[points][np.cumsum(is_first) - 1]
    kinds[places] = np.where(is_first | (own == _LETTER), own, _GAP)
