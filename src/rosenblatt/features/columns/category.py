"""How a column of numbers, dates or categories becomes features: plain data, as it is saved.

Each fills a fixed number of *slots* a row. A slot is a feature's place and its value.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.common.messages import quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Novelties
from rosenblatt.features.columns.date import DateFormat, read_dates
from rosenblatt.features.columns.number import NumberFormat, read_numbers
from rosenblatt.io.cells import MONTHS, POSIX_FIRST_YEAR, WEEKDAYS, folded, level_key
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table

Slot = tuple[Any, np.ndarray]  # the place is one int, or an int a row
_FAR_SPANS, _FAR_FACTOR = 3, 20
_FAR_DAYS = 3653  # new rows usually have later dates than training had


def cell_texts(feature: Any, table: Table) -> list[Any]:
    key = getattr(feature, "key", level_key)
    return [cell if key(cell) else None for cell in table.columns[feature.column].cells()]


@dataclass(frozen=True)
class NumberFeature:
    """``(x − center) / scale``, and if ``flagged`` a second feature: whether x is missing."""

    column: str
    fill: float | None = None  # stands for a missing cell; None refuses one
    center: float = 0.0
    scale: float = 1.0
    flagged: bool = False
    decimal: str | None = None  # the training file's mark, for cells that could have either
    unit: str | None = None  # that a cell may end in
    low: float | None = None  # the least in training
    high: float | None = None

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

    @property
    def groups(self) -> list[range]:
        """The features that say one thing: a number alone, or the levels of a category."""
        return [range(place, place + 1) for place in range(1 + self.flagged)]

    def denial(self, place: int) -> str:
        """The opposite of ``name``, for a feature that is 0 or 1."""
        return f"{self.column} is not missing"

    def unscaled(self, scaled: Any) -> Any:
        numbers = scaled * self.scale + self.center
        return numbers * (np.abs(numbers) > 1e-9 * abs(self.center)) + 0.0  # 0 is not to be 5e-15

    def values(self, table: Table) -> list[Any]:
        """Each row's cell, for an explanation. A missing one is None."""
        numbers = self.read(table, Novelties()).tolist()
        return [None if number != number else number for number in numbers]

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        return self._scaled(table, self.read(table, novelties), novelties)

    def read(self, table: Table, novelties: Novelties) -> np.ndarray:
        return read_numbers(table, self.column, NumberFormat(self.decimal, self.unit), novelties)

    def is_far(self, numbers: Any, low: float, high: float) -> Any:
        """As where the unit is another: per cent for a share, or thousands for ones."""
        reach = _FAR_SPANS * ((high - low) or abs(high) or 1)
        is_tiny = (numbers > 0) & (numbers < low / _FAR_FACTOR) & (high < low * _FAR_FACTOR**2)
        return (numbers < low - reach) | (numbers > high + reach) | is_tiny

    def spelt(self, number: float) -> str:
        return f"{number:.6g}"

    def _scaled(self, table: Table, numbers: np.ndarray, novelties: Novelties) -> Iterator[Slot]:
        missing, low, high = np.isnan(numbers), self.low, self.high
        if low is not None and high is not None and (far := self.is_far(numbers, low, high)).any():
            known = f"training saw {self.spelt(low)} to {self.spelt(high)}"
            novelties[f"{quoted(self.column)} lies far outside its range: {known}"] += int(
                far.sum()
            )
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

    day_first: bool | None = None  # of 01/02/2024, where training showed it
    dotted_day_first: bool = True  # of 01.02.2024
    first_year: int = POSIX_FIRST_YEAR  # of the hundred that two digits stand for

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

    @property
    def groups(self) -> list[range]:
        months = range(super().n_features, super().n_features + len(MONTHS))
        return [*super().groups, months, range(months.stop, self.n_features)]

    def denial(self, place: int) -> str:
        if place < super().n_features:
            return super().denial(place)
        return f"{self.column} not{self.name(place).removeprefix(self.column)}"

    values = cell_texts

    def read(self, table: Table, novelties: Novelties) -> np.ndarray:
        form = DateFormat(self.day_first, self.dotted_day_first, self.first_year)
        return read_dates(table, self.column, form, novelties)

    def is_far(self, numbers: Any, low: float, high: float) -> Any:
        reach = max(_FAR_SPANS * (high - low), _FAR_DAYS)
        return (numbers < low - reach) | (numbers > high + reach)

    def spelt(self, number: float) -> str:
        return str(np.datetime64(int(np.clip(number // 1, -1e9, 1e9)), "D"))

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        days = self.read(table, novelties)
        yield from self._scaled(table, days, novelties)
        known, whole = ~np.isnan(days), np.floor(np.nan_to_num(days)).astype(np.int64)
        yield from ((place, known) for place in self.calendar_places(whole))

    def calendar_places(self, days: Any) -> tuple[Any, Any]:
        """The features of the month and of the weekday. 1970 began on a Thursday."""
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        return super().n_features + months % 12, super().n_features + 12 + (days + 3) % 7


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
