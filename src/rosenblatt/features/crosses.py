"""Crosses: units for columns of codes, which have too many values for trees to set apart.

A cross has a feature for each common value of one number, or for each common pair of values of
two columns. It is a rule of the form ``manager = 85475 and role = 117908``, found by looking up.
One more feature says how common that value is, since rare values are often alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rosenblatt.common.arrays import Matrix, csr
from rosenblatt.common.messages import translated
from rosenblatt.errors import InputError
from rosenblatt.features.encoder import Encoder, group_values

if TYPE_CHECKING:
    from rosenblatt.core.lookups import FlatCrosses


@dataclass(frozen=True)
class Cross:
    """The features of one input or of two. An input is one of ``Encoder.groups``."""

    #: For each input, the start and the stop of its places.
    places: np.ndarray
    #: For each feature, each input's value as ``group_values`` gives it. They are sorted.
    values: np.ndarray
    #: Each feature's value in a row that has its values. In any other row it is 0.
    heights: np.ndarray
    #: What the last feature is in a row that has each of those values. In any other row it is 0.
    commonness: np.ndarray

    def __post_init__(self) -> None:
        fits = (
            self.places.shape in ((1, 2), (2, 2)) and self.values.shape[1:] == self.places.shape[:1]
        )
        fits = fits and all(0 <= group.start < group.stop for group in self.groups)
        fits = fits and self.heights.shape == self.commonness.shape == (len(self.values),)
        if not (fits and len(self.values) and (self.keys[:-1] < self.keys[1:]).all()):
            raise InputError("a cross's values are out of order")

    @property
    def n_features(self) -> int:
        return len(self.values) + 1

    def effects(self, weights: np.ndarray) -> np.ndarray:
        """What each value adds to the scores, given the weights of this cross's features."""
        return self.heights[:, None] * weights[:-1] + self.commonness[:, None] * weights[-1]

    @cached_property
    def groups(self) -> list[range]:
        return [range(start, stop) for start, stop in self.places.tolist()]

    @cached_property
    def keys(self) -> np.ndarray:
        return keys_of(list(self.values.T))

    def name(self, place: int, encoder: Encoder) -> str:
        """One feature in words."""
        if place == len(self.values):
            indices = [encoder.locate(group.start)[0] for group in self.groups]
            return "commonness of " + " with ".join(encoder.narrow[each].column for each in indices)
        conditions = []
        for group, value in zip(self.groups, self.values[place], strict=True):
            index, own_place = encoder.locate(group.start)
            part = encoder.narrow[index]
            line = part.number_line_at(own_place)
            if line:
                number = float(line.unscaled(value))
                conditions.append(f"{part.name(own_place)} = {line.spelt(number)}")
            else:
                conditions.append(part.name(own_place + int(value) - 1))
        return translated(" and ").join(conditions)


def keys_of(inputs: Sequence[np.ndarray]) -> np.ndarray:
    """One key a row. Complex numbers sort by their real part first, so one holds two values."""
    keys = inputs[0].astype(complex)
    if len(inputs) > 1:
        keys.imag = inputs[1]
    return keys


def crossed_groups(crosses: Sequence[Cross]) -> list[range]:
    """Every input, once."""
    return list({group: None for cross in crosses for group in cross.groups})


def flat_crosses(crosses: Sequence[Cross]) -> "FlatCrosses":
    """The crosses for the compiled loop, which gives the same features as ``cross_features``."""
    from rosenblatt.core.lookups import FlatCrosses

    groups = crossed_groups(crosses)
    inputs = np.full(max((group.stop for group in groups), default=0), -1)
    factors = np.zeros(len(inputs))
    for number, group in enumerate(groups):
        inputs[group.start : group.stop] = number
        factors[group.start : group.stop] = np.arange(1, len(group) + 1)
    sides = np.zeros((len(crosses), 2), np.int64)
    tables = [np.empty((0, 4))]
    for index, cross in enumerate(crosses):
        sides[index] = [groups.index(cross.groups[0]), groups.index(cross.groups[-1])]
        columns = [cross.values[:, 0], cross.values[:, -1], cross.heights, cross.commonness]
        tables.append(np.column_stack(columns))
    starts = np.cumsum([len(table) for table in tables])
    return FlatCrosses(inputs, factors, sides, np.vstack(tables), starts)


def cross_features(crosses: Sequence[Cross], X: Matrix) -> Matrix:
    """The features of one cross after the other, as CSR."""
    groups = crossed_groups(crosses)
    values_of = dict(zip(groups, group_values(X, groups), strict=True))
    # A row has two slots for each cross: that of its value, and that of the commonness.
    places = np.empty((X.shape[0], 2 * len(crosses)), np.int32)
    values = np.empty(places.shape)
    start = 0
    for index, cross in enumerate(crosses):
        keys = keys_of([values_of[group] for group in cross.groups])
        nearest = cross.keys.searchsorted(keys).clip(max=len(cross.keys) - 1)
        is_found = cross.keys[nearest] == keys
        places[:, 2 * index] = start + nearest
        values[:, 2 * index] = cross.heights[nearest] * is_found
        places[:, 2 * index + 1] = start + len(cross.keys)
        values[:, 2 * index + 1] = cross.commonness[nearest] * is_found
        start += cross.n_features
    is_filled = values != 0
    ends = np.append(0, np.cumsum(is_filled.sum(axis=1))).astype(np.int32)
    return csr((values[is_filled], places[is_filled], ends), (X.shape[0], start))
