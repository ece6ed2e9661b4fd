"""A tagger's features as 64-bit keys, and the hash table that numbers them.

A *view* is one property of a token, such as its suffix. A *template* joins some views of nearby
tokens, such as this word and the one before. A key holds its template's number in the top byte,
and below that the numbers of the values that the template joins. So no two features share a key.
Saved models rely on this layout.
"""

from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.rows import Vector

#: The number of any value that was not seen in training.
UNKNOWN = 0
#: The number of the value at a place before or after the sentence.
BEYOND = 1
#: The bits of a key below its template's number. The template's values share them equally.
KEY_BITS = 56
#: The key that stands for no feature. All its bits are set, so OR-ing more into it changes nothing.
NO_KEY = -1

#: A segmenter remembers its training words of so many units.
SHORTEST_WORD = 2
LONGEST_WORD = 5


class KeyTable(NamedTuple):
    """A hash table with linear probing, from keys to feature numbers. Feature 0 stands for none."""

    slots: Vector  # each holds a feature's number, or 0 if free. Their count is a power of two
    keys: Vector  # the key of each feature. Entry 0 is unused
    count: Any  # an array whose one entry says how many entries of ``keys`` are filled


def table_of(keys: np.ndarray, spare: int) -> KeyTable:
    """Make a table of ``keys`` that is at most half full even after ``spare`` more."""
    capacity = 1 << int(len(keys) + spare + 1).bit_length()
    table = KeyTable(
        slots=np.zeros(2 * capacity, np.int32),
        keys=np.zeros(capacity, np.int64),
        count=np.ones(1, np.int64),
    )
    number_keys(table, np.array(keys, np.int64), adds=True)
    return table


def number_keys(table: KeyTable, keys: np.ndarray, adds: bool) -> np.ndarray:
    """Return each key's feature number. A new key is added if ``adds``, and otherwise gets 0."""
    features = np.empty(keys.size, np.int32)
    unsettled = np.empty(keys.size, np.uint32)
    _number_keys(table, keys.ravel(), adds, features, unsettled)
    return features.reshape(keys.shape)


@compiled
def _number_keys(
    table: KeyTable, keys: Vector, adds: bool, features: Vector, unsettled: Vector
) -> None:
    """Fill ``features``. ``unsettled`` is scratch space, with an entry a key."""
    slots, stored_keys, count = table
    mask = unsigned(len(slots) - 1)

    # Most keys are settled by their first slot. These two loops list the others, and are written
    # without an ``if``, which the processor would often guess wrong.
    for k in range(unsigned(len(keys))):
        features[k] = slots[_hash(keys[k]) & mask]
    n_unsettled = 0
    for k in range(unsigned(len(keys))):
        is_other_key = stored_keys[unsigned(features[k])] != keys[k]
        collides = (features[k] != 0) & is_other_key
        must_be_added = (features[k] == 0) & adds
        unsettled[unsigned(n_unsettled)] = k
        n_unsettled += must_be_added | collides

    for k in unsettled[:n_unsettled]:
        key = keys[k]
        slot = _hash(key) & mask
        while slots[slot] != 0 and stored_keys[unsigned(slots[slot])] != key:
            slot = (slot + np.uint64(1)) & mask
        if adds and key >= 0 and slots[slot] == 0:
            slots[slot] = count[0]
            stored_keys[count[0]] = key
            count[0] += 1
        features[k] = slots[slot]


@helper
def _hash(key: int) -> np.uint64:
    """Mix a key's bits into 32, by two multiplications that wrap round."""
    bits = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    return bits >> np.uint64(32)


@compiled
def make_keys(values: np.ndarray, starts: Vector, templates: np.ndarray, keys: np.ndarray) -> None:
    """Fill ``keys[token, template]`` from ``values[token, view]``.

    ``starts`` says where each sentence begins. A row of ``templates`` holds the template's number,
    how many parts it has, and then a view and an offset for each part.

    The key is −1 where a value is unknown, or has a number too large for its share of the bits.
    """
    for sentence in range(len(starts) - 1):
        start = starts[sentence]
        stop = starts[sentence + 1]
        for k in range(unsigned(len(templates))):
            number = templates[k, 0]
            n_parts = templates[k, 1]
            bits_per_part = KEY_BITS // max(n_parts, 1)
            for token in range(unsigned(start), unsigned(stop)):
                keys[token, k] = number << KEY_BITS

            for part in range(n_parts):
                view = unsigned(templates[k, 2 + 2 * part])
                offset = templates[k, 3 + 2 * part]
                for token in range(start, stop):
                    at = token + offset
                    value = np.int64(values[unsigned(at), view]) if start <= at < stop else BEYOND
                    fits = value != UNKNOWN and value >> bits_per_part == 0
                    part_bits = value << (bits_per_part * part) if fits else NO_KEY
                    keys[unsigned(token), k] |= part_bits


@compiled
def copy_features(
    of_cells: np.ndarray,
    cells: Vector,
    starts: Vector,
    offsets: Vector,
    first: int,
    features: np.ndarray,
) -> None:
    """Give each token the features that depend on just one token, itself or a neighbour.

    Those are worked out once for each distinct *cell*, the text of a token in one column::

        features[token, first + k] = of_cells[cells[token + offsets[k]], k]

    The last row of ``of_cells`` is for a place beyond the sentence.
    """
    beyond = len(of_cells) - 1
    for sentence in range(len(starts) - 1):
        start = starts[sentence]
        stop = starts[sentence + 1]
        for token in range(start, stop):
            for k in range(unsigned(len(offsets))):
                at = token + offsets[k]
                cell = cells[unsigned(at)] if start <= at < stop else beyond
                features[unsigned(token), unsigned(first) + k] = of_cells[unsigned(cell), k]


@compiled
def hash_spans(checksums: Vector, starts: Vector, hashes: np.ndarray) -> None:
    """Make ``hashes[first, length − SHORTEST_WORD]`` the key of so many units from ``first`` on.

    ``checksums`` has a number for each unit. A span that leaves its sentence gets ``NO_KEY``.
    Saved models hold these keys, so the formula must never change.
    """
    for sentence in range(len(starts) - 1):
        stop = starts[sentence + 1]
        for first in range(starts[sentence], stop):
            running = checksums[first]
            for length in range(SHORTEST_WORD, LONGEST_WORD + 1):
                last = first + length - 1
                key = np.int64(NO_KEY)
                if last < stop:
                    running *= np.uint64(0x9E3779B97F4A7C15)
                    running += checksums[last] * np.uint64(2)
                    # The table takes only keys that are not negative.
                    key = np.int64(running >> np.uint64(1))
                hashes[first, length - SHORTEST_WORD] = key


@compiled
def mark_words(found: np.ndarray, starting: Vector, ending: Vector, covering: Vector) -> None:
    """Note the length of the longest word that starts at each unit, ends at it, and has it inside.

    ``found`` is laid out as in ``hash_spans``, and is not 0 where a span is a word.
    """
    # Longer words come later, and overwrite the marks of shorter ones.
    for length in range(SHORTEST_WORD, LONGEST_WORD + 1):
        for first in range(len(found)):
            if found[first, length - SHORTEST_WORD] != 0:
                last = first + length - 1
                starting[first] = length
                ending[last] = length
                for inside in range(first + 1, last):
                    covering[inside] = length
