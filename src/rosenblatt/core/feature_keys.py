"""Features as 64-bit keys, and a hash table that numbers them.

A key holds its template's number in the top byte, and below it the numbers of the values that the
template joins. So no two features share one. Saved models rely on this rule.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.rows import Vector

#: The numbers of a value that training had not, and of a place beyond the sentence.
UNKNOWN, BEYOND = 0, 1
KEY_BITS = 56


class KeyTable(NamedTuple):
    slots: Vector  # a power of two of them, each a feature's number or 0
    keys: Vector  # of each feature. Entry 0 is unused
    count: Vector  # one entry: how many entries of ``keys`` are filled


def table_of(keys: np.ndarray, spare: int) -> KeyTable:
    """With room for ``spare`` more, and at most half full then."""
    size = 1 << int(len(keys) + spare + 1).bit_length()
    table = KeyTable(np.zeros(2 * size, np.int32), np.zeros(size, np.int64), np.ones(1, np.int64))
    number_keys(table, np.array(keys, np.int64), True)
    return table


@compiled
def make_keys(values: Vector, starts: Vector, templates: Vector, keys: Vector) -> None:
    """``values`` is (tokens, views). A template is its number, its length, and (view, offset)s.

    The key is −1 where a value is unknown, or its number too large for its share of the bits.
    """
    for sentence in range(len(starts) - 1):
        start, stop = starts[sentence], starts[sentence + 1]
        for k in range(unsigned(len(templates))):
            number, length = templates[k, 0], templates[k, 1]
            bits = KEY_BITS // max(length, 1)
            for token in range(unsigned(start), unsigned(stop)):
                keys[token, k] = number << KEY_BITS
            for part in range(length):
                view, offset = unsigned(templates[k, 2 + 2 * part]), templates[k, 3 + 2 * part]
                for token in range(start, stop):
                    at = token + offset
                    value = np.int64(values[unsigned(at), view]) if start <= at < stop else BEYOND
                    fits = value != UNKNOWN and value >> bits == 0
                    keys[unsigned(token), k] |= value << (bits * part) if fits else -1


@compiled
def copy_features(
    of_cells: Vector, cells: Vector, starts: Vector, offsets: Vector, first: int, features: Vector
) -> None:
    """Give each token, from column ``first`` on, the features of the cells at these offsets.

    The last row of ``of_cells`` is for a place beyond the sentence.
    """
    for sentence in range(len(starts) - 1):
        start, stop = starts[sentence], starts[sentence + 1]
        for token in range(start, stop):
            for k in range(unsigned(len(offsets))):
                at = token + offsets[k]
                cell = cells[unsigned(at)] if start <= at < stop else len(of_cells) - 1
                features[unsigned(token), unsigned(first) + k] = of_cells[unsigned(cell), k]


def number_keys(table: KeyTable, keys: np.ndarray, adds: bool) -> np.ndarray:
    """A key that the table lacks is added if it ``adds``, and else has the number 0."""
    features, put_off = np.empty(keys.size, np.int32), np.empty(keys.size, np.uint32)
    _number_keys(table, keys.ravel(), adds, features, put_off)
    return features.reshape(keys.shape)


@compiled
def _number_keys(
    table: KeyTable, keys: Vector, adds: bool, features: Vector, put_off: Vector
) -> None:
    """Most keys are settled by their first slot, with no branch for the processor to guess."""
    last, count = unsigned(len(table.slots) - 1), 0
    for k in range(unsigned(len(keys))):
        features[k] = table.slots[_hash(keys[k]) & last]
    for k in range(unsigned(len(keys))):
        is_other = table.keys[unsigned(features[k])] != keys[k]
        put_off[unsigned(count)] = k
        count += ((features[k] == 0) & adds) | ((features[k] != 0) & is_other)
    for k in put_off[:count]:
        slot = _hash(keys[k]) & last
        while table.slots[slot] and table.keys[unsigned(table.slots[slot])] != keys[k]:
            slot = (slot + np.uint64(1)) & last
        if adds and keys[k] >= 0 and not table.slots[slot]:
            table.slots[slot], table.keys[table.count[0]] = table.count[0], keys[k]
            table.count[0] += 1
        features[k] = table.slots[slot]


@helper
def _hash(key: int) -> np.uint64:
    bits = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    return ((bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)
