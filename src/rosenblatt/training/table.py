"""From raw columns to features: what ``rosenblatt train`` and ``TableClassifier`` share."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.data.encoder import Encoder
from rosenblatt.data.kinds import Plan, Wishes
from rosenblatt.data.limits import MOST_WEIGHTS
from rosenblatt.data.schema import Schema
from rosenblatt.data.survey import Survey
from rosenblatt.data.table import Table
from rosenblatt.errors import InputError
from rosenblatt.training.problem import Problem


@dataclass(frozen=True)
class Examples:
    """Labelled rows of raw columns, and what each column holds."""

    table: Table
    labels: np.ndarray  # indices into classes
    classes: np.ndarray
    schema: Schema
    wishes: Wishes
    plan: Plan

    def take(self, rows: np.ndarray) -> "Examples":
        return replace(self, table=self.table.take(rows), labels=self.labels[rows])

    def encode(self) -> tuple[Encoder, Problem]:
        """An encoder that has seen these rows alone, and their features."""
        if block := self.table.block:  # before the survey, which keeps a number for each column
            _check_weights(
                block.matrix.shape[1] - block.by_index, len(self.classes), self.table.source
            )
        survey = Survey(self.plan)
        survey.add(self.table)
        encoder = survey.encoder(self.schema)
        check_width(encoder, len(self.classes), self.table.source)
        return encoder, Problem(encoder.transform(self.table), self.labels, self.classes)


def check_width(encoder: Encoder, classes: int, source: str) -> None:
    if not encoder.width:
        raise InputError(f"{source} has no features: its training rows are empty.")
    _check_weights(encoder.width, classes, source)


def _check_weights(features: int, classes: int, source: str) -> None:
    if features * classes > MOST_WEIGHTS:
        raise InputError(
            f"{source} has {features:,} features and {classes:,} classes, and the limit on "
            f"their product is {MOST_WEIGHTS:,}. Use fewer columns or classes."
        )
