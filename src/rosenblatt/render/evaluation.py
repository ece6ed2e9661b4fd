"""How a model's predictions compare with the labels."""

from collections import Counter
from typing import Any

import numpy as np

from rosenblatt.messages import counted
from rosenblatt.render.text import aligned, percent, shortened

_MAX_IN_A_MATRIX = 26
_CONFUSIONS_LISTED = 10


class ConfusionMatrix:
    """Counts that grow a chunk at a time. ``confusion[i, j]`` is class i predicted as j."""

    def __init__(self, classes: list[str]) -> None:
        self.classes = classes
        self.confusion = np.zeros((len(classes), len(classes)), np.int64)
        #: What was predicted for the rows whose label is none of the classes. All are wrong.
        self.strays = np.zeros(len(classes), np.int64)

    def add(self, labels: np.ndarray, predicted: np.ndarray) -> None:
        """Both are indices into the classes. A negative label is one that training had not."""
        known = labels >= 0
        np.add.at(self.confusion, (labels[known], predicted[known]), 1)
        np.add.at(self.strays, predicted[~known], 1)

    @property
    def rows(self) -> int:
        return int(self.confusion.sum() + self.strays.sum())

    @property
    def support(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.rows

    @property
    def mean_recall(self) -> float:
        present = self.support > 0
        return float((self.confusion.diagonal()[present] / self.support[present]).mean())

    def accuracy_of_guessing(self, guess: int) -> float:
        return int(self.support[guess]) / self.rows

    def per_class(self) -> dict[str, dict[str, Any]]:
        """A ratio with nothing to count is 0, as in scikit-learn."""
        chosen = self.confusion.sum(axis=0) + self.strays
        counts = (self.confusion.diagonal().tolist(), chosen.tolist(), self.support.tolist())
        return {
            label: {
                "precision": right / max(1, predicted),
                "recall": right / max(1, support),
                "f1": 2 * right / max(1, predicted + support),
                "support": support,
            }
            for label, right, predicted, support in zip(self.classes, *counts, strict=True)
        }


def baseline_line(card: ConfusionMatrix, guess: int) -> str:
    label = shortened(card.classes[guess])
    return f"{percent(card.accuracy_of_guessing(guess))} by always guessing {label}"


def evaluation_lines(card: ConfusionMatrix) -> list[str]:
    guess = int(card.support.argmax())
    rows = [
        ["Accuracy", f"{percent(card.accuracy)} on {counted(card.rows, 'row')}"],
        ["Baseline", baseline_line(card, guess)],
    ]
    lines = aligned(rows, "<<")
    if card.accuracy <= card.accuracy_of_guessing(guess):
        lines.append("The model does no better than the baseline on these rows.")
    rows = [["class", "precision", "recall", "F1", "rows"]] + [
        [
            shortened(label),
            *(percent(ratios[name]) for name in ("precision", "recall", "f1")),
            f"{ratios['support']:,}",
        ]
        for label, ratios in card.per_class().items()
    ]
    is_small = len(card.classes) <= _MAX_IN_A_MATRIX
    return [*lines, "", *aligned(rows, "<"), "", *(_matrix if is_small else _confusions)(card)]


def _matrix(card: ConfusionMatrix) -> list[str]:
    names = [shortened(label) for label in card.classes]
    heads = names
    if sum(map(len, names)) > 60:  # numbers stand for names that would not fit side by side
        heads = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [
        [name, *(f"{count:,}" for count in counts)]
        for name, counts in zip(names, card.confusion.tolist(), strict=True)
    ]
    return aligned([["true \\ predicted", *heads], *rows], "<")


def _confusions(card: ConfusionMatrix) -> list[str]:
    pairs = zip(*card.confusion.nonzero(), strict=True)
    counts = Counter({(i, j): int(card.confusion[i, j]) for i, j in pairs if i != j})
    rows = [
        [shortened(card.classes[i]), shortened(card.classes[j]), f"{count:,}"]
        for (i, j), count in counts.most_common(_CONFUSIONS_LISTED)
    ]
    if not rows:
        return ["No class is taken for another."]
    title = "The commonest confusions (--json and --plot have the whole matrix):"
    return [title, *aligned([["true", "predicted", "rows"], *rows], "<<")]
