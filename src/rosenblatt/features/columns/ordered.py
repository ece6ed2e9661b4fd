"""Categories whose source declares an order, such as the grades of a loan."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from rosenblatt.common.messages import Note
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import (
    Bounds,
    ColumnSetup,
    Format,
    Novelties,
    NumberLine,
    RecordSlots,
    Slot,
    StoredAs,
)
from rosenblatt.features.columns.category import CategoryFeature, CategoryStats, CategoryType
from rosenblatt.io.cells import spell
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table

#: The number that a level such as ``3`` or ``(0.5, 1.0]`` starts with.
_LEADING_NUMBER = re.compile(r"[(\[]?(-?(?:inf|\d+(?:\.\d+)?(?:e[+-]?\d+)?))")


@dataclass(frozen=True)
class OrderedFeature(CategoryFeature):
    """A category's features, and then its level's rank as a number, for curves and rules.

    A value that is not in ``order``, such as a gap, has the rank of the middle.
    """

    #: All the levels that the source declared, from the lowest.
    order: list[str] = field(default_factory=list)

    stored: ClassVar[StoredAs] = StoredAs(
        "ordered_feature", (*CategoryFeature.stored.fields, "order")
    )
    needs_spelt_ticks: ClassVar[bool] = True
    is_scaled: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.order) < 2:
            raise InputError("an order needs two levels")

    @property
    def rising_place(self) -> int:
        return self.n_levels

    @property
    def n_features(self) -> int:
        return self.n_levels + 1

    @property
    def n_slots(self) -> int:
        return 2

    @property
    def groups(self) -> list[range]:
        return [range(self.n_levels), range(self.n_levels, self.n_features)]

    # From cells to features.

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        yield from super().slots(table, novelties)
        column = table.columns[self.column].distinct()
        yield self.rising_place, column.cached(self._ranks_of).take(column.codes)

    def record_slots(self, cell: object) -> RecordSlots | None:
        slots = super().record_slots(cell)
        if slots is None:
            return None
        return (*slots, (self.rising_place, self.rank(spell(cell))))

    def rank(self, cell: str) -> float:
        """A cell's scaled rank. The levels lie evenly around 0, with a deviation of 1."""
        return self._rank_by_key.get(self.key(cell), 0.0)

    def _ranks_of(self, column: Column) -> np.ndarray:
        return np.array([self.rank(cell) for cell in column.texts()])

    @cached_property
    def _ranks(self) -> np.ndarray:
        ranks = np.arange(len(self.order))
        return (ranks - ranks.mean()) / ranks.std()

    @cached_property
    def _rank_by_key(self) -> dict[str, float]:
        return dict(zip(map(self.key, self.order), self._ranks.tolist(), strict=True))

    # From features to words.

    def number_line_at(self, place: int) -> NumberLine | None:
        return self if place == self.rising_place else None

    @property
    def known_cells(self) -> Sequence[str]:
        """A declared level tells of no row, and has a rank even if no training row had it."""
        return list(dict.fromkeys([*self.order, *super().known_cells]))

    @property
    def level_ends(self) -> np.ndarray:
        return self._ranks[[0, -1]]

    def unscaled(self, scaled: np.ndarray) -> np.ndarray:
        return np.interp(scaled, self._ranks, np.arange(len(self.order)))

    def spelt(self, number: float) -> str:
        return self.order[int(np.clip(round(number), 0, len(self.order) - 1))]

    def rounded_cuts(self, cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
        return cuts

    def name(self, place: int) -> str:
        return f"rank of {self.column}" if place == self.rising_place else super().name(place)

    def conditions(self, bounds: Mapping[int, Bounds]) -> list[str]:
        of_levels = {place: bounds[place] for place in bounds if place != self.rising_place}
        words = super().conditions(of_levels)
        if self.rising_place not in bounds:
            return words
        low, high = bounds[self.rising_place]
        is_held = (self._ranks > (-np.inf if low is None else low)) & (
            self._ranks <= (np.inf if high is None else high)
        )
        held = [level for level, own in zip(self.order, is_held, strict=True) if own]
        holds_gaps = (low is None or low < 0) and (high is None or high >= 0)
        return [self._stretch(held, holds_gaps), *words]

    def _stretch(self, held: list[str], holds_gaps: bool) -> str:
        """Some neighbouring levels in words."""
        if not held:
            return f"{self.column} is missing"
        if len(held) == 1:
            text = f"{self.column} = {held[0]}"
        elif held[0] == self.order[0]:
            text = f"{self.column} ≤ {held[-1]}"
        elif held[-1] == self.order[-1]:
            text = f"{self.column} ≥ {held[0]}"
        else:
            text = f"{held[0]} ≤ {self.column} ≤ {held[-1]}"
        return f"({text} or missing)" if holds_gaps and "" in self.levels else text


class OrderedStats(CategoryStats):
    """A category's statistics, whose feature has the order that its setup gives."""

    def feature(self, n_classes: int) -> CategoryFeature:
        category = super().feature(n_classes)
        fields = {name: getattr(category, name) for name in CategoryFeature.stored.fields}
        return OrderedFeature(**fields, order=list(self._setup.form))

    def _sorted(self, levels: list[str]) -> list[str]:
        rank_of = {level: rank for rank, level in enumerate(self._setup.form)}
        return sorted(levels, key=lambda level: rank_of.get(level, len(rank_of)))


class CategoryOrOrderedType(CategoryType):
    """Any category. The format of an ordered one is its levels, from the lowest."""

    feature_classes = (CategoryFeature, OrderedFeature)

    def settle(self, table: Table, names: list[str], note: Note) -> Mapping[str, Format]:
        orders = {}
        for name in names:
            if name in table.orders:
                order = table.orders[name] or _by_leading_number(table.columns[name])
                if len(order) > 1:
                    orders[name] = order
        return orders

    def stats(self, setup: ColumnSetup) -> CategoryStats:
        return OrderedStats(setup) if setup.form else CategoryStats(setup)


def _by_leading_number(column: Column) -> Sequence[str]:
    """The levels of numbers or intervals, of which Parquet keeps only that they are ordered."""
    numbers = {}
    for level in column.distinct().compacted().texts():
        found = _LEADING_NUMBER.match(level)
        if found:
            numbers[level] = float(found[1])
        elif level:
            return []
    return sorted(numbers, key=numbers.__getitem__)
