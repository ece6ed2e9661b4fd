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
    number_keys(table, np.array(keys, np.int64), True, np.empty(len(keys), np.int32))
    return table


@compiled
def make_keys(values: Vector, starts: Vector, templates: Vector, keys: Vector) -> None:
    """``values`` is (tokens, views). A template has its length, and then views and offsets in turn.

    The key is −1 where a value is unknown, or its number too large for its share of the bits.
    """
    for sentence in range(len(starts) - 1):
        start, stop = starts[sentence], starts[sentence + 1]
        for number in range(unsigned(len(templates))):
            length = templates[number, 0]
            bits = KEY_BITS // max(length, 1)
            for token in range(unsigned(start), unsigned(stop)):
                keys[token, number] = np.int64(number) << KEY_BITS
            for part in range(length):
                view, offset = (
                    unsigned(templates[number, 1 + 2 * part]),
                    templates[number, 2 + 2 * part],
                )
                for token in range(start, stop):
                    at = token + offset
                    value = np.int64(values[unsigned(at), view]) if start <= at < stop else BEYOND
                    fits = value != UNKNOWN and value >> bits == 0
                    keys[unsigned(token), number] |= value << (bits * part) if fits else -1


@compiled
def number_keys(table: KeyTable, keys: Vector, adds: bool, features: Vector) -> None:
    """A key that the table lacks is added if it ``adds``, and else has the number 0."""
    for k in range(unsigned(len(keys))):
        slot = _find(table, keys[k])
        if adds and keys[k] >= 0 and not table.slots[slot]:
            table.slots[slot], table.keys[table.count[0]] = table.count[0], keys[k]
            table.count[0] += 1
        features[k] = table.slots[slot]


@helper
def _find(table: KeyTable, key: int) -> int:
    """The key's slot, or the empty one where it belongs."""
    last, bits = unsigned(len(table.slots) - 1), np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    slot = (bits >> np.uint64(32)) & last
    while table.slots[slot] and table.keys[unsigned(table.slots[slot])] != key:
        slot = (slot + np.uint64(1)) & last
    return slot
