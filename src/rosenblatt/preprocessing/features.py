"""How a column of numbers, dates or categories becomes features: plain data, as it is saved.

Each fills a fixed number of *slots* a row. A slot is a feature's place and its value.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.cells import level_key
from rosenblatt.io.dates import MONTHS, WEEKDAYS
from rosenblatt.io.table import Column, Table
from rosenblatt.messages import quoted
from rosenblatt.preprocessing.dates import dates_in
from rosenblatt.preprocessing.numbers import numbers_in

Slot = tuple[Any, np.ndarray]  # the place is one int, or an int a row

#: What a table had that training had not, and in how many rows.
Novelties = Counter[str]


def cell_texts(feature: Any, table: Table) -> list[Any]:
    return [cell if level_key(cell) else None for cell in table.columns[feature.column].cells()]


@dataclass(frozen=True)
class NumberFeature:
    """``(x − center) / scale``, and if ``flagged`` a second feature: whether x is missing."""

    column: str
    fill: float | None = None  # stands for a missing cell; None refuses one
    center: float = 0.0
    scale: float = 1.0
    flagged: bool = False
    decimal: str | None = None  # the training file's mark, for cells that could have either

    def __post_init__(self) -> None:
        if not (self.scale > 0 and self.decimal in (None, ".", ",")):
            raise InputError("a column's scale or decimal mark is out of range")

    @property
    def n_features(self) -> int:
        return 1 + self.flagged

    @property
    def n_slots(self) -> int:
        return 1 + self.flagged

    def name(self, place: int) -> str:
        return f"{self.column} is missing" if place else self.column

    def values(self, table: Table) -> list[Any]:
        """Each row's cell, for an explanation. A missing one is None."""
        numbers = numbers_in(table, self.column, self.decimal).tolist()
        return [None if number != number else number for number in numbers]

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        return self._scaled(table, numbers_in(table, self.column, self.decimal), novelties)

    def _scaled(self, table: Table, numbers: np.ndarray, novelties: Novelties) -> Iterator[Slot]:
        missing = np.isnan(numbers)
        if missing.any():
            if self.fill is None:
                raise InputError(
                    table.place(int(np.argmax(missing)), self.column),
                    ": the cell is missing, and only a model from 'rosenblatt train' or "
                    "TableClassifier can fill it in.",
                )
            numbers = np.where(missing, self.fill, numbers)
            if not self.flagged:
                filled = f"{quoted(self.column)} is missing, and filled with the training mean"
                novelties[filled] += int(missing.sum())
        with np.errstate(over="ignore"):
            scaled = (numbers - self.center) / self.scale
        if np.isinf(scaled).any():
            row = int(np.argmax(np.isinf(scaled)))
            raise InputError(table.place(row, self.column), f": scaling {numbers[row]} overflows.")
        yield 0, scaled
        if self.flagged:
            yield 1, missing


@dataclass(frozen=True)
class DateFeature(NumberFeature):
    """The date as a number of days, then its month and its weekday, one-hot."""

    day_first: bool | None = None

    @property
    def n_features(self) -> int:
        return super().n_features + len(MONTHS) + len(WEEKDAYS)

    @property
    def n_slots(self) -> int:
        return super().n_slots + 2

    def name(self, place: int) -> str:
        if place < super().n_features:
            return super().name(place)
        calendar = [f"in {name}" for name in MONTHS] + [f"on a {name}" for name in WEEKDAYS]
        return f"{self.column} {calendar[place - super().n_features]}"

    values = cell_texts

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        days = dates_in(table, self.column, self.day_first)
        yield from self._scaled(table, days, novelties)
        known, whole = ~np.isnan(days), np.floor(np.nan_to_num(days)).astype(np.int64)
        months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        yield super().n_features + months % 12, known
        yield super().n_features + 12 + (whole + 3) % 7, known  # 1970 began on a Thursday


@dataclass(frozen=True)
class CategoryFeature:
    """One feature a level. Missing is a level like any other; an unseen one is all zeros."""

    column: str
    levels: list[str]  # each as training first spelt it

    n_slots = 1
    values = cell_texts

    @property
    def n_features(self) -> int:
        return len(self.levels)

    def name(self, place: int) -> str:
        level = self.levels[place]
        return f"{self.column} = {level}" if level else f"{self.column} is missing"

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level_key(level): place for place, level in enumerate(self.levels)}

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        column = table.columns[self.column]
        places = [self._places.get(key, -1) for key in column.cached(level_keys)]
        by_row = np.array(places, np.int32)[column.codes]
        if unseen := np.count_nonzero(by_row < 0):
            novelties[f"{quoted(self.column)} has a value that training had not"] += int(unseen)
        yield np.maximum(by_row, 0), by_row >= 0


def level_keys(column: Column) -> list[str]:
    cells = column.texts()
    keys = {cell: level_key(cell) for cell in set(cells)}
    return [keys[cell] for cell in cells]
