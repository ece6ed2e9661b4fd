"""All that labelled rows show of a model, gathered a chunk at a time."""

from copy import copy
from functools import cached_property
from statistics import fmean
from typing import Any, Self

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.features.labels import UNKNOWN
from rosenblatt.models.fitted_model import FittedModel, RowHashes
from rosenblatt.models.linear_model import log_odds, log_probabilities
from rosenblatt.tables.ranking import Ranking
from rosenblatt.tables.repeats import Repeats


class ConfusionMatrix:
    """Counts that grow a chunk at a time. ``counts[i, j]`` is class i predicted as j."""

    def __init__(self, classes: list[str]) -> None:
        self.classes = classes
        self.counts = np.zeros((len(classes), len(classes)), np.int64)
        #: What was predicted for the rows whose label is none of the classes. All are wrong.
        self.unknown = np.zeros(len(classes), np.int64)

    def add(self, labels: np.ndarray, predicted: np.ndarray) -> Self:
        """Both are indices into the classes. A label may also be ``UNKNOWN`` or ``NO_LABEL``."""
        np.add.at(self.counts, (labels[labels >= 0], predicted[labels >= 0]), 1)
        np.add.at(self.unknown, predicted[labels == UNKNOWN], 1)
        return self

    @property
    def rows(self) -> int:
        return int(self.counts.sum() + self.unknown.sum())

    @property
    def support(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return int(self.counts.trace()) / self.rows

    @property
    def mean_recall(self) -> float:
        present = self.support > 0
        return float((self.counts.diagonal()[present] / self.support[present]).mean())

    def accuracy_of_guessing(self, guess: int) -> float:
        return int(self.support[guess]) / self.rows

    def per_class(self) -> dict[str, dict[str, Any]]:
        """A ratio with nothing to count is 0, as in scikit-learn."""
        chosen = self.counts.sum(axis=0) + self.unknown
        counts = (self.counts.diagonal().tolist(), chosen.tolist(), self.support.tolist())
        return {
            label: {
                "precision": right / max(1, predicted),
                "recall": right / max(1, support),
                "f1": 2 * right / max(1, predicted + support),
                "support": support,
            }
            for label, right, predicted, support in zip(self.classes, *counts, strict=True)
        }


_MAX_RANKED_CLASSES = 1_000
_MAX_SCORES = 500_000  # kept apart, for all classes
_RARE = 0.2


class Measurement(ConfusionMatrix):
    def __init__(self, model: FittedModel) -> None:
        super().__init__(model.labels)
        self.positive, self.threshold = model.positive_class, model.threshold
        self.has_probabilities, self.repeats = model.has_probabilities, Repeats()
        self._loss, count = 0.0, len(model.labels)
        ranked = [self.positive] if count == 2 else range(count * (count <= _MAX_RANKED_CLASSES))
        self._parts: dict[int, list[Ranking]] = {place: [] for place in ranked}

    def add_rows(
        self,
        model: FittedModel,
        X: Matrix,
        labels: np.ndarray,
        scores: np.ndarray,
        known: RowHashes | None,
    ) -> Self:
        """``known`` are the rows that the model was trained on."""
        self.add(labels, predicted := model.decide(scores))
        if len(rows := np.flatnonzero(labels >= 0)) < len(labels):
            X, labels, scores, predicted = X[rows], labels[rows], scores[rows], predicted[rows]
        if known:
            self.repeats += Repeats.of(known, X, predicted == labels)
        if self.has_probabilities:
            logs = log_probabilities(scores)
            self._loss -= float(logs[np.arange(len(labels)), labels].sum())
            scores = scores if scores.shape[1] == 1 else log_odds(logs)
        for own, (place, parts) in zip(
            model.facing_positive(scores).T, self._parts.items(), strict=False
        ):
            parts.append(Ranking(own, labels == place, labels != place))
        return self._bounded()

    def __add__(self, other: Self) -> Self:
        total = copy(self)
        total.counts, total.unknown = self.counts + other.counts, self.unknown + other.unknown
        total._loss, total.repeats = self._loss + other._loss, self.repeats + other.repeats
        total._parts = {place: own + other._parts[place] for place, own in self._parts.items()}
        return total._bounded()

    def _bounded(self) -> Self:
        most = _MAX_SCORES // max(1, len(self._parts))
        for parts in self._parts.values():
            if sum(len(part.scores) for part in parts) > 2 * most:
                parts[:] = [Ranking.joined(parts, most)]
        return self

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """Once all rows are in: of the positive class, or of each that has rows and rivals."""
        each = {
            place: Ranking.joined(parts, 2 * _MAX_SCORES)
            for place, parts in self._parts.items()
            if parts
        }
        return {place: ranking for place, ranking in each.items() if ranking.has_both}

    @property
    def ranking(self) -> Ranking | None:
        """Of two classes, the positive one's."""
        return self.rankings.get(self.positive) if len(self.classes) == 2 else None

    @property
    def rare(self) -> tuple[int, Ranking] | None:
        """Of two classes, one that is rare, with its ranking."""
        if not self.ranking or _RARE < self.ranking.share < 1 - _RARE:
            return None
        if self.ranking.share < 0.5:
            return self.positive, self.ranking
        return 1 - self.positive, self.ranking.reversed()

    @property
    def log_loss(self) -> float | None:
        rows = int(self.counts.sum())
        return self._loss / rows if self.has_probabilities and rows else None

    @property
    def auc(self) -> float | None:
        return fmean(each.auc for each in self.rankings.values()) if self.rankings else None

    @property
    def average_precision(self) -> float | None:
        each = [ranking.average_precision for ranking in self.rankings.values()]
        return fmean(each) if each else None
