"""Charts of lines and dots. Only those are SVG: the words around them are HTML, which can wrap."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rosenblatt.tables.report.page.parts import Part
from rosenblatt.tables.report.page.words import amount

#: The style sheet has so many colours for lines.
N_COLOURS = 8
#: About so many characters fit side by side below a chart on a phone.
_CHARACTERS_ACROSS = 30
_MAX_STEPS = 5
#: Enough digits for any tick, and too few for the error of rounding.
_TICK_DIGITS = 12


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    #: The labels, evenly spaced from ``low`` to ``high``.
    ticks: Sequence[str]
    title: str = ""

    def places(self, values: np.ndarray | float) -> np.ndarray:
        """How far along the axis the values lie, in per cent. One beyond an end lies on it."""
        # Halves cannot overflow, however far apart the ends are.
        shares = (np.asarray(values) / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        return np.round(100 * np.clip(shares, 0, 1), 2)


def tick_text(value: float) -> str:
    return amount(value, _TICK_DIGITS)


def _plain_tick(value: float) -> str:
    return tick_text(value).replace(",", "")


def tick_percentage(share: float) -> str:
    return f"{tick_text(100 * share)}%"


def round_axis(
    low: float,
    high: float,
    title: str = "",
    spell: Callable[[float], str] = tick_text,
    most_steps: int = _MAX_STEPS,
) -> Axis:
    """An axis that holds ``low`` and ``high``, with ticks at round numbers.

    >>> round_axis(0.4, 9.6, most_steps=4).ticks
    ['0', '2.5', '5', '7.5', '10']
    """
    if low == high:
        high = low + (abs(low) or 1)
    power = 10.0 ** math.floor(math.log10(high / most_steps - low / most_steps))
    for factor in (1, 2, 2.5, 5, 10, 20, 25):
        step = factor * power
        # The slack keeps a number that lies on a tick, but for rounding, from adding a step.
        first = math.floor(low / step + 1e-9)
        last = max(first + 1, math.ceil(high / step - 1e-9))
        if last - first <= most_steps:
            break
    ticks = [spell(index * step) for index in range(first, last + 1)]
    return Axis(first * step, last * step, ticks, title)


def level_axis(low: float, high: float, title: str = "") -> Axis:
    """A round axis to lie below a chart, with no more ticks than fit side by side."""
    # Numbers of four digits may be years, which take no comma.
    spell = _plain_tick if 1000 <= low <= high < 3000 else tick_text
    widest = _MAX_STEPS
    if np.allclose([low, high], np.round([low, high]), rtol=0) and high - low > 1.5:
        # A count gets no ticks between its values.
        widest = min(widest, round(high - low))
    for most_steps in range(widest, 1, -1):
        axis = round_axis(low, high, title, spell, most_steps)
        if sum(len(tick) + 2 for tick in axis.ticks) <= _CHARACTERS_ACROSS:
            return axis
    return ends_only(axis)


def ends_only(axis: Axis) -> Axis:
    return Axis(axis.low, axis.high, [axis.ticks[0], axis.ticks[-1]], axis.title)


def share_axis(title: str, high: float = 1) -> Axis:
    return round_axis(0, high, title, tick_percentage, most_steps=4)


@dataclass(frozen=True)
class Series:
    """Some points of a chart. A "guide" is a dashed line, and an "effect" is shaded to 0."""

    x: np.ndarray
    y: np.ndarray
    style: Literal["line", "guide", "effect", "dots"] = "line"
    #: Its entry in the legend, if it has one.
    label: str = ""
    colour: int = 0


def guide(x: Sequence[float], y: Sequence[float], label: str) -> Series:
    return Series(np.array(x), np.array(y), "guide", label)


@dataclass(frozen=True)
class Chart(Part):
    macro = "chart"

    x: Axis
    y: Axis
    series: Sequence[Series]
    #: What a screen reader says in place of the picture.
    description: str
    size: Literal["small", "usual", "tall"] = "usual"

    def points(self, series: Series) -> list[tuple[float, float]]:
        """A series in per cent of the chart, from its top left."""
        across = self.x.places(series.x).tolist()
        down = np.round(100 - self.y.places(series.y), 2).tolist()
        return list(zip(across, down, strict=True))

    def outline(self, series: Series) -> str:
        return _outline(self.points(series))

    def shading(self, series: Series, sign: int) -> str:
        """The outline of the area between 0 and the parts of a series that have one sign."""
        # A straight piece that crosses 0 gets a point where it does.
        before = np.flatnonzero(np.sign(series.y[:-1]) * np.sign(series.y[1:]) < 0)
        shares = series.y[before] / (series.y[before] - series.y[before + 1])
        crossings = series.x[before] + shares * np.diff(series.x)[before]
        x = np.insert(series.x, before + 1, crossings)
        y = np.insert(series.y, before + 1, 0)
        y = np.where(np.sign(y) == sign, y, 0)
        return self.outline(Series(np.r_[x[0], x, x[-1]], np.r_[0, y, 0]))

    @property
    def zero(self) -> float:
        """Where 0 lies, in per cent from the top."""
        return round(100 - float(self.y.places(0)), 2)


def _outline(points: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{across:g},{down:g}" for across, down in points)
