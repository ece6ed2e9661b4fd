"""How a model's predictions compare with the labels."""

from typing import Any, Self

import numpy as np

from rosenblatt.features.labels import UNKNOWN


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
