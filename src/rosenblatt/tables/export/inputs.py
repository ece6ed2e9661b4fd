"""Each column type, explained once for all the exporters.

A column holds one kind of ``Cells``. From a cell a format takes some ``Reading``s, such as a date's
month. Each reading is an *input* of the model: a number or a level. So a format must know how to
take each reading, and needs to know nothing of the classes in ``features/columns``.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from rosenblatt.features.columns.base import NarrowFeature
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.columns.date import ClockFeature, DateFeature, DateFormat
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.features.columns.ordered import OrderedFeature

#: Scaling a number and unscaling it again spoils its last digits, and more beside a large center.
_DIGITS_TRIED = (6, 10, 14, 17)


class Cells(Enum):
    """What a column holds."""

    NUMBERS = auto()
    DATES = auto()
    TIMES = auto()
    CATEGORIES = auto()


class Reading(Enum):
    """What is taken from a cell. The value is its name in words."""

    NUMBER = "number"
    #: The days since 1970, with the time as a share of a day.
    DAYS = "days"
    #: The whole seconds since midnight.
    SECONDS = "seconds"
    #: The levels of these three start with January, Monday and the hour 0.
    MONTH = "month"
    WEEKDAY = "weekday"
    HOUR = "hour"
    CATEGORY = "category"
    #: The number of an ordered category's levels that are lower than the cell's.
    RANK = "rank"


@dataclass(frozen=True)
class NumberInput:
    """A number. It is clipped to its range, a gap is filled, and then it is scaled."""

    reading: Reading
    place: int
    #: With None, a row that has a gap gets no prediction.
    fill: float | None
    center: float
    scale: float
    #: The place of any feature after its own that is 1 for a gap.
    gap_place: int | None = None
    low: float = -np.inf
    high: float = np.inf
    #: The numbers that are gaps too.
    sentinels: tuple[float, ...] = ()

    @property
    def places(self) -> range:
        return range(self.place, self.place + 1 + (self.gap_place is not None))

    @property
    def is_clipped(self) -> bool:
        return self.low > -np.inf

    def scaled(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers - self.center) / self.scale

    def unscaled(self, scaled: float) -> float:
        """A number in its own unit that scales to this, with few digits if there is such a one."""
        nearly = float(scaled * self.scale + self.center)
        rounded = [float(f"{nearly:.{digits}g}") for digits in _DIGITS_TRIED]
        for candidate in (0.0, *rounded, self.greatest_at_most(scaled)):
            if (candidate - self.center) / self.scale == scaled:
                return candidate
        return nearly

    def greatest_at_most(self, scaled: float) -> float:
        """The greatest number that scales to at most this.

        Unscaling alone would be a few bits off, and put a number on a bound on its wrong side.
        """
        middle = float(scaled * self.scale + self.center)
        reach = 16 * math.ulp(max(abs(middle), abs(self.center), self.scale))
        low = middle - reach
        high = middle + reach
        while low < middle < high:
            if (middle - self.center) / self.scale <= scaled:
                low = middle
            else:
                high = middle
            middle = low / 2 + high / 2
        return low


@dataclass(frozen=True)
class LevelInput:
    """One of some levels, which count from 1. Its feature is 1, and the others' are 0.

    A row may also have the level 0, which has no feature.
    """

    reading: Reading
    places: range


Input = NumberInput | LevelInput


class Categories:
    """Which level a category's cell has. The feature itself is asked, so ``predict`` agrees."""

    def __init__(self, feature: CategoryFeature) -> None:
        self._feature = feature
        #: Each level as training first spelt it. The pool of rare values is not among them.
        self.names: Sequence[str] = feature.levels
        #: Every spelling that the model has kept.
        self.spellings: Sequence[str] = [*feature.levels, *(feature.spellings or ())]
        #: The names that match only in their own case.
        self.exact: Sequence[str] = feature.exact or ()
        #: The folded spellings that are levels of their own, as "0420" is beside "420".
        self.literal: Sequence[str] = feature.literal or ()
        #: The level of a cell that training had not.
        self.unseen = 0 if feature.fallback is None else feature.fallback + 1

    def key(self, cell: str) -> str:
        """What all the spellings of one level share."""
        return self._feature.key(cell)

    def knows(self, cell: str) -> bool:
        return self._feature.place(cell) >= 0

    def level(self, cell: str) -> int:
        place = self._feature.place(cell)
        return place + 1 if place >= 0 else self.unseen


@dataclass(frozen=True)
class InputColumn:
    """A raw column, with the inputs that are read from it in the order of their features."""

    name: str
    cells: Cells
    inputs: list[Input]
    #: How training's numbers and dates were written.
    decimal: str | None = None
    date_format: DateFormat | None = None
    categories: Categories | None = None
    #: For an ordered category, its declared levels from the lowest. Any other cell has no rank.
    order: Categories | None = None

    @property
    def numbers(self) -> list[NumberInput]:
        return [each for each in self.inputs if isinstance(each, NumberInput)]

    @property
    def levels(self) -> list[LevelInput]:
        return [each for each in self.inputs if isinstance(each, LevelInput)]


def input_column(feature: NarrowFeature, start: int) -> InputColumn:
    """The column whose features begin at the place ``start``."""
    return _COLUMN_TYPES[type(feature)](feature, start)


def _number_column(feature: NumberFeature, start: int) -> InputColumn:
    number = _number(Reading.NUMBER, feature, start)
    return InputColumn(feature.column, Cells.NUMBERS, [number], decimal=feature.decimal)


def _date_column(feature: DateFeature, start: int) -> InputColumn:
    months, weekdays, *of_the_time = [group for group in feature.groups if len(group) > 1]
    inputs: list[Input] = [
        _number(Reading.DAYS, feature, start),
        _level(Reading.MONTH, months, start),
        _level(Reading.WEEKDAY, weekdays, start),
    ]
    if feature.has_time:
        inputs.append(_number(Reading.SECONDS, feature.clock, start + feature.time_place))
        inputs.append(_level(Reading.HOUR, of_the_time[0], start))
    form = DateFormat(feature.day_first, feature.dotted_day_first, feature.first_year)
    return InputColumn(feature.column, Cells.DATES, inputs, date_format=form)


def _time_column(feature: ClockFeature, start: int) -> InputColumn:
    seconds = _number(Reading.SECONDS, feature, start)
    hour = _level(Reading.HOUR, feature.groups[-1], start)
    return InputColumn(feature.column, Cells.TIMES, [seconds, hour])


def _category_column(feature: CategoryFeature, start: int) -> InputColumn:
    level = _level(Reading.CATEGORY, feature.groups[0], start)
    return InputColumn(feature.column, Cells.CATEGORIES, [level], categories=Categories(feature))


def _ordered_column(feature: OrderedFeature, start: int) -> InputColumn:
    column = _category_column(feature, start)
    ranks = np.arange(len(feature.order))
    middle = float(ranks.mean())
    rank = NumberInput(Reading.RANK, start + feature.rising_place, middle, middle, ranks.std())
    # A declared level has a rank even if training had too few rows of it to keep it.
    spellings = [*feature.levels, *(feature.spellings or ())]
    order = CategoryFeature(
        feature.column, feature.order, feature.literal, exact=feature.exact, spellings=spellings
    )
    return replace(column, inputs=[*column.inputs, rank], order=Categories(order))


def _number(reading: Reading, feature: NumberFeature, place: int) -> NumberInput:
    low = -np.inf
    high = np.inf
    if feature.levels_off and feature.low is not None and feature.high is not None:
        low = feature.low
        high = feature.high
    return NumberInput(
        reading=reading,
        place=place,
        gap_place=place + 1 if feature.flagged else None,
        fill=feature.fill,
        center=feature.center,
        scale=feature.scale,
        low=low,
        high=high,
        sentinels=tuple(feature.sentinels or ()),
    )


def _level(reading: Reading, group: range, start: int) -> LevelInput:
    return LevelInput(reading, range(start + group.start, start + group.stop))


#: The case of each column type, by the exact class of its feature. Free text has none.
_COLUMN_TYPES: dict[type, Callable[..., InputColumn]] = {
    NumberFeature: _number_column,
    DateFeature: _date_column,
    ClockFeature: _time_column,
    CategoryFeature: _category_column,
    OrderedFeature: _ordered_column,
}
