"""One column's effect on the prediction: in a sentence, and as a curve or as bars."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rosenblatt.features.columns.base import NarrowFeature, NumberLine
from rosenblatt.models.fitted_model import ColumnBins
from rosenblatt.tables.explain import nameable_bins, rare_places
from rosenblatt.tables.report.page.charts import (
    Axis,
    Chart,
    Series,
    ends_only,
    level_axis,
    round_axis,
    tick_text,
)
from rosenblatt.tables.report.page.parts import (
    Content,
    Figure,
    Gallery,
    Heading,
    Listing,
    Noted,
    SignedBar,
)
from rosenblatt.tables.report.page.story import EffectScale
from rosenblatt.tables.report.page.words import (
    cell_number,
    name,
    percentage,
    say,
    sentences,
    signed_amount,
)

_MAX_LEVELS = 8
_MAX_CLASSES = 8
#: A bin with a smaller share of the rows is too unsure to shape a curve or to be an extreme.
_MIN_SHARE = 0.005
#: A number with fewer bins than this gets bars.
_MIN_POINTS = 3
#: A curve has one direction if it never turns back by more than this share of its height.
_SMALL_TURN = 0.15
#: One that does turn back has a trend, with exceptions, from this correlation on.
_CLEAR_TREND = 0.75
#: One that climbs and falls so many times its height, as that of a code does, has no true peak.
_ZIGZAG = 4
#: A curve that would be flat on the shared scale is drawn so many times as high.
_ENLARGEMENT = 5
#: Below this share of the column's importance, its mean effects tell little of what it does.
_SMALL_MEAN_EFFECT = 0.25


@dataclass(frozen=True)
class ColumnEffect:
    part: NarrowFeature
    bins: ColumnBins
    importance: float
    scale: EffectScale

    @cached_property
    def _changes(self) -> np.ndarray:
        return self.scale.changes(self.bins.effects)

    @cached_property
    def _line(self) -> NumberLine | None:
        return self.part.number_line_at(self.bins.place)

    @cached_property
    def _shown(self) -> np.ndarray:
        """The bins that are shown: a number's, or a category's two extremes and its commonest."""
        shares = self.bins.shares
        if self._line:
            return np.flatnonzero(shares >= _MIN_SHARE)
        # The last bin is a mixture of levels.
        nameable = np.flatnonzero(nameable_bins(self.part, self.bins)[:-1])
        commonest_first = nameable[np.argsort(-shares[nameable], kind="stable")]
        common = nameable[shares[nameable] >= _MIN_SHARE]
        by_change = common[self._changes[common].max(axis=1).argsort()]
        chosen = dict.fromkeys([*by_change[:1], *by_change[-1:], *commonest_first])
        return np.array(list(chosen)[:_MAX_LEVELS], int)

    @cached_property
    def _points(self) -> np.ndarray:
        """The bins on a number's curve. The last bin is for empty cells, and is none of them."""
        return np.flatnonzero(self.bins.shares[:-1] >= _MIN_SHARE)

    @property
    def is_curve(self) -> bool:
        return self._line is not None and len(self._points) >= _MIN_POINTS

    @property
    def _is_time(self) -> bool:
        return self._line is not None and self._line.needs_spelt_ticks

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest of the changes that are drawn, and of 0."""
        changes = self._changes[self._points if self.is_curve else self._shown]
        if self.scale.classes and not self.is_curve:
            changes = changes.max(axis=1)
        return float(changes.min(initial=0)), float(changes.max(initial=0))

    @cached_property
    def _names(self) -> list[str]:
        """A name for each bin, as HTML."""
        bins = self.bins
        if self._line:
            texts = self._line.bin_names(bins.cuts, bins.centres)
            # A cut lies halfway between two bins' means only if each holds a single value.
            means = bins.centres[:-1]
            is_halfway = np.isclose(bins.cuts, (means[:-1] + means[1:]) / 2)
            is_exact = np.append(is_halfway, False) | np.append(False, is_halfway)
            values = []
            for text, is_single in zip(texts, is_exact, strict=False):
                value = name(text if self._is_time else cell_number(text))
                if len(bins.cuts) and not is_single:
                    value = say("about {value}", value=value)
                values.append(value)
            return [*values, say("empty")]
        return [level_name(self.part, int(level) - 1) for level in bins.cuts]

    # In words

    @property
    def _title(self) -> str:
        column = name(self.bins.column)
        return say("{column} (time of day)", column=column) if self.bins.place else column

    def sentence(self) -> str:
        """Which way the column moves the prediction."""
        mean_effect = (self.bins.shares @ np.abs(self.bins.effects)).mean()
        if len(self._shown) < 2 or mean_effect <= _SMALL_MEAN_EFFECT * self.importance:
            return say("The effect of {column} has no single direction.", column=self._title)
        if self.scale.classes:
            return self._sentence_of_classes()
        changes = self._changes[:, 0]
        if self.is_curve and not self._speaks_by_gaps:
            return self._sentence_of_curve(changes[self._points])
        order = self._shown[np.argsort(changes[self._shown], kind="stable")]
        return self._extremes(order[-1], order[0])

    @property
    def _speaks_by_gaps(self) -> bool:
        """Whether a number's empty cells have more effect than all of its values."""
        sizes = self.bins.shares * np.abs(self._changes).sum(axis=1)
        return bool(sizes[-1] > sizes[:-1].sum())

    def _sentence_of_curve(self, changes: np.ndarray) -> str:
        rises = self._trend(changes) > 0
        is_steady = _is_steady(changes if rises else -changes)
        if not is_steady and abs(self._trend(changes)) < _CLEAR_TREND:
            if np.abs(np.diff(changes)).sum() > _ZIGZAG * np.ptp(changes):
                return say("The effect of {column} has no single direction.", column=self._title)
            return self._extremes(self._points[changes.argmax()], self._points[changes.argmin()])
        if self._is_time and rises:
            template = "The later {column} is, the higher the {outcome}"
        elif self._is_time:
            template = "The later {column} is, the lower the {outcome}"
        elif rises:
            template = "The higher {column} is, the higher the {outcome}"
        else:
            template = "The higher {column} is, the lower the {outcome}"
        trend = say(template, column=self._title, outcome=self.scale.outcome)
        if is_steady:
            return say("{trend}.", trend=trend)
        return say("{trend}, with some exceptions.", trend=trend)

    def _trend(self, changes: np.ndarray) -> float:
        """The correlation of a row's change with its rank in the column."""
        shares = self.bins.shares[self._points]
        ranks = np.cumsum(shares) - shares / 2
        moments = np.cov(ranks, changes, aweights=shares, bias=True)
        return float(moments[0, 1] / (np.sqrt(moments[0, 0] * moments[1, 1]) or 1))

    def _extremes(self, highest: int, lowest: int) -> str:
        return say(
            "The {outcome} is highest where {column} is {highest}, and lowest where it is "
            "{lowest}.",
            outcome=self.scale.outcome,
            column=self._title,
            highest=self._names[highest],
            lowest=self._names[lowest],
        )

    def _sentence_of_classes(self) -> str:
        classes = self.scale.classes
        if not self.is_curve or self._speaks_by_gaps:
            by_bin = self.bins.shares * self._changes.max(axis=1) ** 2
            strongest = self._shown[by_bin[self._shown].argmax()]
            return say(
                "Where {column} is {value}, that points to {answer}.",
                column=self._title,
                value=self._names[strongest],
                answer=classes[self._changes[strongest].argmax()],
            )
        # The lowest and the highest quarter of the rows each name the class that they raise most.
        shares = self.bins.shares[self._points]
        ends = np.cumsum(shares) / shares.sum()
        in_lowest = np.diff(np.minimum(ends, 0.25), prepend=0)
        in_highest = np.diff(np.maximum(ends, 0.75), prepend=0.75)
        low = classes[(in_lowest @ self._changes[self._points]).argmax()]
        high = classes[(in_highest @ self._changes[self._points]).argmax()]
        if low == high:
            template = "Both ends of the range of {column} point to {high}."
        elif self._is_time:
            template = "A late {column} points to {high}, and an early one to {low}."
        else:
            template = "A high {column} points to {high}, and a low one to {low}."
        return say(template, column=self._title, high=high, low=low)

    # As a picture

    def figure(self, low: float, high: float) -> Figure | None:
        """The picture, on a scale from ``low`` to ``high`` that all of its kind share."""
        if not len(self._shown):
            return None
        if not self.is_curve:
            return self._bars(low, high)
        if self.scale.classes:
            return self._curves_by_class(low, high)
        caption = say("The effect of each value. Orange raises, and blue lowers.")
        own_low, own_high = self.extent
        if own_high - own_low < (high - low) / _ENLARGEMENT and not self._speaks_by_gaps:
            low = min(own_low, low / _ENLARGEMENT)
            high = max(own_high, high / _ENLARGEMENT)
            caption = sentences(caption, say("This effect is small, so it is drawn enlarged."))
        y = round_axis(low, high, self.scale.heading, _signed_tick, most_steps=4)
        chart = Chart(self._x_axis(), y, self._series(0), self.sentence())
        if self.bins.shares[-1]:
            gaps = say(
                "An empty cell, as in {share} of the rows, gives {change}.",
                share=percentage(self.bins.shares[-1]),
                change=change_text(self._changes[-1, 0], high - low),
            )
            caption = sentences(caption, gaps)
        return Figure(chart, caption)

    def _centres(self) -> np.ndarray:
        assert self._line
        return self._line.unscaled(self.bins.centres[self._points])

    def _x_axis(self) -> Axis:
        assert self._line
        centres = self._centres()
        if not self._is_time:
            return level_axis(centres[0], centres[-1], self._title)
        ticks = [self._line.spelt(tick) for tick in np.linspace(centres[0], centres[-1], 3)]
        return Axis(centres[0], centres[-1], ticks, self._title)

    def _series(self, score: int) -> list[Series]:
        return [Series(self._centres(), self._changes[self._points, score], "effect")]

    def _curves_by_class(self, low: float, high: float) -> Figure:
        classes = self.scale.classes
        sizes = self.bins.shares @ np.abs(self._changes)
        drawn = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_CLASSES])
        whole_x = ends_only(self._x_axis())
        x = Axis(whole_x.low, whole_x.high, whole_x.ticks)
        charts = []
        for score in drawn.tolist():
            title = classes[score]
            y = round_axis(low, high, title, _signed_tick, most_steps=3)
            charts.append(Chart(x, y, self._series(score), title, "small"))
        caption = say(
            "{heading}: one curve for each answer, over the values of {column}. Orange raises, and "
            "blue lowers.",
            heading=self.scale.heading,
            column=self._title,
        )
        if len(drawn) < len(classes):
            left_out = say(
                "These are the {shown} answers that it moves most, out of {count}.",
                shown=len(drawn),
                count=len(classes),
            )
            caption = sentences(caption, left_out)
        return Figure(Gallery(charts, "small"), caption)

    def _bars(self, low: float, high: float) -> Figure:
        # Of many classes, a value is shown with the one that it raises most.
        changes = self._changes.max(axis=1)
        order = self._shown[np.argsort(-changes[self._shown], kind="stable")]
        if self.part.rising_place is not None:
            # Values that have an order of their own keep it.
            order = np.sort(order)
        lines: list[list[Content]] = []
        for index in order.tolist():
            change = float(changes[index])
            bar: Content = SignedBar(change, low, high, change_text(change, high - low))
            if self.scale.classes:
                answer = self.scale.classes[self._changes[index].argmax()]
                bar = Noted(bar, say("for {answer}", answer=answer))
            lines.append([self._names[index], percentage(self.bins.shares[index]), bar])
        headings = [
            Heading(say("Value"), 36),
            Heading(say("Share of rows"), 17, is_number=True),
            Heading(self.scale.heading, 47),
        ]
        caption = say("The effect of each value. Orange raises, and blue lowers.")
        if self.scale.classes:
            caption = say("Each value, with the answer that it favours most.")
        rest = 1 - self.bins.shares[self._shown].sum()
        if rest > 1e-9:
            share = percentage(rest)
            left_out = say("Other values, in {share} of the rows, are left out.", share=share)
            caption = sentences(caption, left_out)
        return Figure(Listing(headings, lines), caption)


def level_name(part: NarrowFeature, place: int) -> str:
    """A category's level, as HTML. One that few rows have is not named."""
    if part.is_pool(place) or place in rare_places(part):
        return say("a rare value")
    level = part.level_names[place]
    return name(level) if level else say("empty")


def change_text(change: float, span: float) -> str:
    """A change with its sign, to a twentieth or less of the ``span`` of all that are shown.

    >>> change_text(12.34, span=60), change_text(-0.256, span=3), change_text(0.01, span=60)
    ('+12', '−0.3', '0')
    """
    decimals = max(0, math.ceil(math.log10(20 / (span or 1))))
    return signed_amount(round(float(change), decimals))


def _signed_tick(value: float) -> str:
    return f"+{tick_text(value)}" if value > 0 else tick_text(value)


def _is_steady(changes: np.ndarray) -> bool:
    """Whether a curve goes up, with no more than small turns on its way."""
    deepest_turn = (np.maximum.accumulate(changes) - changes).max()
    return bool(deepest_turn < _SMALL_TURN * np.ptp(changes))
