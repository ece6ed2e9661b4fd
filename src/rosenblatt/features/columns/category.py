"""How a column of numbers, dates or categories becomes features: plain data, as it is saved.

Each fills a fixed number of *slots* a row. A slot is a feature's place and its value.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rosenblatt.common.messages import quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Novelties, Slot, cell_texts
from rosenblatt.io.cells import folded, level_key
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table


@dataclass(frozen=True)
class CategoryFeature:
    """One feature a level. Missing is a level like any other; an unseen one is all zeros."""

    column: str
    levels: list[str]  # each as training first spelt it
    #: Folded spellings that are levels of their own: "0420" beside "420", or a declared "none".
    literal: list[str] | None = None
    counts: list[int] | None = None  # the training rows of each level

    n_slots = 1
    values = cell_texts

    def __post_init__(self) -> None:
        if self.counts is not None and len(self.counts) != len(self.levels):
            raise InputError("the levels and their counts do not fit together")

    @property
    def n_features(self) -> int:
        return len(self.levels)

    def name(self, place: int) -> str:
        level = self.levels[place]
        return f"{self.column} = {level}" if level else f"{self.column} is missing"

    @property
    def groups(self) -> list[range]:
        return [range(len(self.levels))]

    def denial(self, place: int) -> str:
        level = self.levels[place]
        return f"{self.column} ≠ {level}" if level else f"{self.column} is not missing"

    @cached_property
    def _places(self) -> dict[str, int]:
        return {self.key(level): place for place, level in enumerate(self.levels)}

    @cached_property
    def _literal(self) -> frozenset[str]:
        return frozenset(self.literal or ())

    def key(self, cell: str) -> str:
        """What the spellings of one level share."""
        return folded(cell) if folded(cell) in self._literal else level_key(cell)

    @cached_property
    def _spelt_places(self) -> dict[str, int]:
        return {level: self._places[self.key(level)] for level in self.levels}

    def place(self, cell: str) -> int:
        """-1 for a value that training had not."""
        place = self._spelt_places.get(cell)
        return self._places.get(self.key(cell), -1) if place is None else place

    def _places_of(self, column: Column) -> np.ndarray:
        return np.array(list(map(self.place, column.texts())), np.int32)

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        column = table.columns[self.column].distinct()
        by_row = column.cached(self._places_of).take(column.codes)
        if unseen := np.count_nonzero(by_row < 0):
            novelties[f"{quoted(self.column)} has a value that training had not"] += int(unseen)
        yield np.maximum(by_row, 0), by_row >= 0


def spelling_keys(column: Column) -> list[tuple[str, str]]:
    """For each value of a ``distinct`` column its ``level_key``, and the folded spelling."""
    return [(level_key(cell), folded(cell)) for cell in column.texts()]
