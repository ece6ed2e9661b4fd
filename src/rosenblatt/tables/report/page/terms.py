"""The words of a text, or the features of sparse rows, that weigh most in a model."""

from typing import Protocol, runtime_checkable

import numpy as np

from rosenblatt.features.columns.base import Feature
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.explain import linear_weights, rare_places
from rosenblatt.tables.report.page.parts import Content, Figure, Heading, Listing
from rosenblatt.tables.report.page.story import EffectScale
from rosenblatt.tables.report.page.words import listing, name, say, sentences

_TERMS_A_SIDE = 12
_TERMS_A_CLASS = 6
_TERMS_IN_A_SENTENCE = 3
_MAX_CLASSES = 10
#: Most of a text's features are pieces of words, so its whole words are sought among so many.
_PLACES_JUDGED = 1_000


@runtime_checkable
class _HasWords(Protocol):
    """The features of a text."""

    def word(self, place: int) -> str | None: ...


def term_at(part: Feature, place: int) -> str | None:
    """What to call a wide feature. None for one that is too rare to name, or is no whole word."""
    if place in rare_places(part):
        return None
    if not part.columns:
        return part.name(place)
    return part.word(place) if isinstance(part, _HasWords) else None


class TermEffect:
    """The effect of one of an encoder's wide parts. It answers as a ``ColumnEffect`` does."""

    is_curve = False
    extent = (0.0, 0.0)

    def __init__(self, model: FittedModel, index: int, scale: EffectScale) -> None:
        encoder = model.encoder()
        coef, _ = linear_weights(model)
        self._part = encoder.parts[index]
        self._scale = scale
        #: Of the shape (places, scores).
        self._weights = coef[:, encoder.starts[index] : encoder.starts[index + 1]].T
        if not scale.classes:
            self._weights = model.facing_positive(self._weights)

    def _strongest(self, weights: np.ndarray, count: int) -> list[str]:
        """The terms with the largest positive weights, as HTML."""
        terms: list[str] = []
        for place in np.argsort(-weights, kind="stable")[:_PLACES_JUDGED].tolist():
            if len(terms) == count or weights[place] <= 0:
                break
            term = term_at(self._part, place)
            if term:
                terms.append(say("“{word}”", word=name(term)) if self._part.columns else name(term))
        return terms

    def _clearest_classes(self) -> list[int]:
        """The classes whose strongest terms weigh most."""
        return np.argsort(-self._weights.max(axis=0), kind="stable")[:_MAX_CLASSES].tolist()

    @property
    def title(self) -> str:
        return name(self._part.columns[0]) if self._part.columns else say("the sparse columns")

    def sentence(self) -> str:
        if self._scale.classes:
            score = self._clearest_classes()[0]
            terms = self._strongest(self._weights[:, score], _TERMS_IN_A_SENTENCE)
            if terms:
                return say(
                    "Each answer has its own signs in {column}, such as {terms} for {answer}.",
                    column=self.title,
                    terms=listing(terms),
                    answer=self._scale.classes[score],
                )
        else:
            raising = self._strongest(self._weights[:, 0], _TERMS_IN_A_SENTENCE)
            lowering = self._strongest(-self._weights[:, 0], _TERMS_IN_A_SENTENCE)
            if raising and lowering:
                return say(
                    "In {column}, the {outcome} is raised most by {raising}, and lowered most by "
                    "{lowering}.",
                    column=self.title,
                    outcome=self._scale.outcome,
                    raising=listing(raising),
                    lowering=listing(lowering),
                )
        return say("The effect of {column} has no single direction.", column=self.title)

    def figure(self, low: float, high: float) -> Figure | None:
        caption = say("The strongest signs come first.")
        classes = self._scale.classes
        if classes:
            heading = say("Answer")
            groups = []
            for score in self._clearest_classes():
                terms = self._strongest(self._weights[:, score], _TERMS_A_CLASS)
                groups.append((classes[score], terms))
            if len(groups) < len(classes):
                left_out = say(
                    "These are the {shown} answers that it moves most, out of {count}.",
                    shown=len(groups),
                    count=len(classes),
                )
                caption = sentences(caption, left_out)
        else:
            heading = say("Effect")
            groups = [
                (say("Raises"), self._strongest(self._weights[:, 0], _TERMS_A_SIDE)),
                (say("Lowers"), self._strongest(-self._weights[:, 0], _TERMS_A_SIDE)),
            ]
        lines: list[list[Content]] = [[title, listing(terms)] for title, terms in groups if terms]
        if not lines:
            return None
        headings = [Heading(heading, 2 if classes else 1), Heading(say("Signs"), 3)]
        return Figure(Listing(headings, lines), caption)
