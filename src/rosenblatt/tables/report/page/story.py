"""What the page must be told of each kind of target. Classes and quantities have a file each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Protocol

import numpy as np

from rosenblatt.tables.examples import ExampleRows
from rosenblatt.tables.report.page.parts import Content, Section, Verdict

#: An example comes from near an end of the range. The very end may be a freak.
NEAR_THE_END = 0.02


class Strength(Enum):
    """How good a model is. Each has the tone of the page's opening, and its headline."""

    GOOD = ("good", "The model does clearly better than guessing.")
    A_LITTLE_BETTER = ("mixed", "The model beats guessing, but not by much.")
    OFTEN_WRONG = ("mixed", "The model beats guessing, but it is often wrong.")
    FAR_OFF = ("mixed", "The model beats guessing, but it is often far off.")
    TOO_GOOD = ("mixed", "The model beats guessing, but it may be too good to be true.")
    ONLY_RANKS = ("mixed", "The model is useful for ranking rows, more than for a yes or no.")
    FINDS_RARE = ("mixed", "The model finds rare answers, at the price of more mistakes.")
    UNTESTED = ("mixed", "The model has not been tested, so its worth is unknown.")
    TOO_FEW_ROWS = ("mixed", "There are too few rows to tell if the model beats guessing.")
    HARDLY_BETTER = ("bad", "The model is hardly better than guessing. Do not rely on it.")
    NO_BETTER = ("bad", "The model is no better than guessing. Do not rely on it.")


@dataclass(frozen=True)
class EffectScale:
    """How a column's effect on the scores is put to the reader."""

    #: What an effect raises or lowers, such as "chance of Churn = Yes".
    outcome: str
    #: The name of an effect, for the head of a table or an axis.
    heading: str
    #: What an effect means, in a sentence or two.
    meaning: str
    #: From effects on the scores to the changes that are shown. Both are (bins, scores).
    changes: Callable[[np.ndarray], np.ndarray]
    #: What to call the class of each score, where there are several.
    classes: Sequence[str] = ()


class Example(NamedTuple):
    """One of the ``ExampleRows``, and what there is to say of its prediction."""

    row: int
    title: str
    #: What was predicted, and what was true.
    finding: str
    #: The class that its reasons speak for or against. It is None for a quantity.
    subject: int | None


class Story(Protocol):
    def verdict(self) -> Verdict: ...

    def doubts(self) -> list[str]:
        """The reasons for doubt that only this kind of target has."""

    def effect_scale(self) -> EffectScale: ...

    def sections(self) -> list[Section]:
        """Where the model is right and wrong."""

    def examples(self, sample: ExampleRows) -> list[Example]:
        """A few rows that show the range of the predictions, and a bad one."""

    def technical_parts(self) -> list[Content]:
        """The figures and the charts that a specialist asks for."""


def row_at(values: np.ndarray, share: float) -> int:
    """The row that has this share of the others below it."""
    order = np.argsort(values, kind="stable")
    return int(order[round(share * (len(order) - 1))])
