"""What matters to a model: one list of its columns, of which the opening has the first three."""

from typing import NamedTuple

from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.report.page.effects import ColumnEffect
from rosenblatt.tables.report.page.parts import (
    Bullets,
    Card,
    Content,
    Gallery,
    Meter,
    Section,
)
from rosenblatt.tables.report.page.story import EffectScale
from rosenblatt.tables.report.page.terms import TermEffect
from rosenblatt.tables.report.page.words import listing, name, percentage, say, sentences
from rosenblatt.tables.steering import shown_directions

_IN_THE_OPENING = 3
#: Beside the first column, one with less influence than this is not worth a place there.
_MIN_PART_OF_FIRST = 0.05
#: So many columns get a picture. With many classes each picture is larger, so fewer do.
_MAX_DRAWN = 8
_MAX_DRAWN_BY_CLASS = 5
#: So many of the others are named.
_MAX_NAMED = 12
#: A column with less than this share of the influence gets none.
_MIN_SHARE_DRAWN = 0.005


class _Influence(NamedTuple):
    title: str
    #: Its share of the importance of all columns. None if that is not known.
    share: float | None
    #: None where the model has kept no effects, as with very many classes.
    effect: ColumnEffect | TermEffect | None
    #: Whether the user has given the column its direction.
    is_directed: bool = False

    def sentence(self) -> str:
        if not self.effect:
            return self.title
        if not self.is_directed:
            return self.effect.sentence()
        origin = say("That direction was prescribed by whoever trained the model.")
        return sentences(self.effect.sentence(), origin)


class Influences:
    def __init__(self, model: FittedModel, scale: EffectScale) -> None:
        self._model = model
        self._scale = scale
        self._drawn: list[_Influence] = []
        self._others: list[_Influence] = []
        if model.fit.model.linear_weights() is None:
            return
        most = _MAX_DRAWN_BY_CLASS if scale.classes else _MAX_DRAWN
        importances = model.description.importances if model.description else {}
        total = sum(importances.values())
        for column, importance in importances.items():
            share = importance / (total or 1)
            if len(self._drawn) < most and share >= min(_MIN_SHARE_DRAWN, 1 / len(importances)):
                is_directed = column in shown_directions(model)
                self._drawn.append(
                    _Influence(name(column), share, self._effect(column), is_directed)
                )
            else:
                self._others.append(_Influence(name(column), share, None))
        encoder = model.encoder()
        if encoder.takes_block:
            effect = TermEffect(model, len(encoder.parts) - 1, scale)
            self._drawn.append(_Influence(say("Sparse columns"), None, effect))

    def _effect(self, column: str) -> ColumnEffect | TermEffect | None:
        description = self._model.description
        assert description
        encoder = self._model.encoder()
        index = [part.columns for part in encoder.parts].index([column])
        if index >= len(encoder.narrow):
            return TermEffect(self._model, index, self._scale)
        for bins in description.bins:
            if bins.column == column and bins.effects.size:
                importance = description.importances[column]
                return ColumnEffect(encoder.narrow[index], bins, importance, self._scale)
        return None

    def brief(self) -> Card:
        """The card of the opening."""
        title = say("What matters most")
        if self._model.fit.model.linear_weights() is None:
            return Card(title, [say("This kind of model cannot say which columns it goes by.")])
        if not self._drawn:
            return Card(title, [say("No column moves the model's predictions.")])
        items = []
        least = _MIN_PART_OF_FIRST * (self._drawn[0].share or 0)
        for influence in self._drawn[:_IN_THE_OPENING]:
            if influence.share is not None and influence.share < least:
                break
            items.append(influence.sentence())
        return Card(title, [Bullets(items)])

    def section(self) -> Section | None:
        if not self._drawn:
            return None
        effects = [influence.effect for influence in self._drawn if influence.effect]
        introduction = say(
            "The columns come in order of influence, which is each one's share in moving the "
            "predictions."
        )
        if any(isinstance(effect, ColumnEffect) for effect in effects):
            introduction = sentences(introduction, self._scale.meaning)
        if len(effects) < len(self._drawn):
            lack = say("With so many answers, the effect of each value is not drawn.")
            introduction = sentences(introduction, lack)

        cards = []
        for rank, influence in enumerate(self._drawn, 1):
            cards.append(self._card(rank, influence))
        parts: list[Content] = [
            introduction,
            Gallery(cards, "whole" if self._scale.classes else "half"),
        ]
        if self._others:
            others = [
                say("{column} ({share})", column=other.title, share=percentage(other.share or 0))
                for other in self._others
            ]
            parts.append(
                say(
                    "Not drawn, with less influence: {columns}.",
                    columns=listing(others, _MAX_NAMED),
                )
            )
        return Section("columns", say("What matters, and in which direction"), parts)

    def _card(self, rank: int, influence: _Influence) -> Card:
        parts: list[Content] = []
        if influence.effect:
            parts.append(influence.sentence())
            parts.append(influence.effect.figure(*self._extent(influence.effect.is_curve)) or "")
        aside: Content = ""
        if influence.share is not None:
            text = say("{share} of the influence", share=percentage(influence.share))
            aside = Meter(influence.share, text)
        return Card(say("{rank}. {column}", rank=rank, column=influence.title), parts, aside)

    def _extent(self, of_curves: bool) -> tuple[float, float]:
        """All curves share one scale, and all bars another, so that their sizes can be compared."""
        ends: list[float] = []
        for influence in self._drawn:
            if influence.effect and influence.effect.is_curve == of_curves:
                ends += influence.effect.extent
        return min(ends), max(ends)
