"""The loop that gives a row the features of the crosses, by looking up its values."""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import helper, unsigned
from rosenblatt.core.rows import Csr, Rows, Vector, entries, entry


class FlatCrosses(NamedTuple):
    """Crosses, with the values of all in one array, as in CSR."""

    #: For each feature the number of its input, or else -1.
    inputs: Vector
    #: What each feature is multiplied by, to give its input's value: 1, or its level's number.
    factors: Vector
    #: For each cross, its first input and its last, which may be the same.
    sides: np.ndarray
    #: Each row has the two values of a feature, its height and its commonness.
    table: np.ndarray
    table_starts: Vector


@helper
def write_lookups(
    X: Rows, i: int, crosses: FlatCrosses, values: Vector, first_place: int, out: Csr, at: int
) -> int:
    """Write two entries for each cross that has the values of row ``i``, from position ``at``.

    ``values`` is scratch space, with an entry an input. Returns the next position.
    """
    if not len(crosses.sides):
        return at
    for index in range(len(values)):
        values[index] = 0.0
    for k in entries(X, i):
        j, x = entry(X, i, k)
        if j < len(crosses.inputs) and crosses.inputs[j] >= 0:
            values[crosses.inputs[j]] += x * crosses.factors[j]

    table = crosses.table
    for cross in range(len(crosses.sides)):
        first = values[crosses.sides[cross, 0]]
        second = values[crosses.sides[cross, 1]]
        stop = crosses.table_starts[cross + 1]
        row = _bisect(table, crosses.table_starts[cross], stop, first, second)
        if row < stop and table[row, 0] == first and table[row, 1] == second:
            # Each earlier cross has one feature more than it has values.
            out.indices[unsigned(at)] = first_place + cross + row
            out.data[unsigned(at)] = table[row, 2]
            out.indices[unsigned(at + 1)] = first_place + cross + stop
            out.data[unsigned(at + 1)] = table[row, 3]
            at += 2
    return at


@helper
def _bisect(table: np.ndarray, low: int, high: int, first: float, second: float) -> int:
    """The first row from ``low`` on, before ``high``, whose values are not below these."""
    while low < high:
        middle = (low + high) // 2
        is_tie = table[middle, 0] == first
        if table[middle, 0] < first or (is_tie and table[middle, 1] < second):
            low = middle + 1
        else:
            high = middle
    return low
