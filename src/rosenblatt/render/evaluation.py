"""What ``evaluate`` has to say."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rosenblatt.evaluation.metrics import ConfusionMatrix
from rosenblatt.messages import counted, hint, shortened
from rosenblatt.render.report import Block, Report, TextTable
from rosenblatt.render.text import percent

_MAX_IN_A_MATRIX = 26
_CONFUSIONS_LISTED = 10


def baseline_line(matrix: ConfusionMatrix, guess: int) -> str:
    label = shortened(matrix.classes[guess])
    return f"{percent(matrix.accuracy_of_guessing(guess))} by always guessing {label}"


class EvaluationReport(Report):
    def __init__(self, matrix: ConfusionMatrix, notes: list[str]) -> None:
        self._matrix, self._guess, self.notes = matrix, int(matrix.support.argmax()), notes

    def to_dict(self) -> dict[str, Any]:
        matrix = self._matrix
        return {
            "rows": matrix.rows,
            "accuracy": matrix.accuracy,
            "baseline_accuracy": matrix.accuracy_of_guessing(self._guess),
            "classes": matrix.classes,
            "confusion": matrix.counts.tolist(),
            "per_class": matrix.per_class(),
        }

    def _blocks(self) -> Iterator[Block]:
        matrix, guess = self._matrix, self._guess
        accuracy = f"{percent(matrix.accuracy)} on {counted(matrix.rows, 'row')}"
        yield TextTable([["Accuracy", accuracy], ["Baseline", baseline_line(matrix, guess)]])
        if matrix.accuracy <= matrix.accuracy_of_guessing(guess):
            yield "The model does no better than the baseline on these rows."
        rows = [["class", "precision", "recall", "F1", "rows"]]
        for label, ratios in matrix.per_class().items():
            shares = (percent(ratios[name]) for name in ("precision", "recall", "f1"))
            rows.append([shortened(label), *shares, f"{ratios['support']:,}"])
        yield from ("", TextTable(rows, "<"), "")
        yield from (_matrix if len(matrix.classes) <= _MAX_IN_A_MATRIX else _confusions)(matrix)


def _matrix(matrix: ConfusionMatrix) -> list[Block]:
    names = [shortened(label) for label in matrix.classes]
    heads = names
    if sum(map(len, names)) > 60:  # numbers stand for names that would not fit side by side
        heads = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [
        [name, *(f"{count:,}" for count in counts)]
        for name, counts in zip(names, matrix.counts.tolist(), strict=True)
    ]
    return [TextTable([["true \\ predicted", *heads], *rows], "<")]


def _confusions(matrix: ConfusionMatrix) -> list[Block]:
    pairs = zip(*matrix.counts.nonzero(), strict=True)
    counts = Counter({(i, j): int(matrix.counts[i, j]) for i, j in pairs if i != j})
    rows = [
        [shortened(matrix.classes[i]), shortened(matrix.classes[j]), f"{count:,}"]
        for (i, j), count in counts.most_common(_CONFUSIONS_LISTED)
    ]
    if not rows:
        return ["No class is taken for another."]
    title = hint("The commonest confusions ({plot} and the JSON have the whole matrix):")
    return [title, TextTable([["true", "predicted", "rows"], *rows])]
