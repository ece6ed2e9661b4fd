"""What ``evaluate`` has to say."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from rosenblatt.common.messages import counted, hint, shortened
from rosenblatt.common.report import Block, Report, TextTable, percent
from rosenblatt.tables.measurement import ConfusionMatrix, Measurement
from rosenblatt.tables.ranking import threshold_table

_MAX_IN_A_MATRIX = 26
_CONFUSIONS_LISTED = 10
_TOP = 0.1


def baseline_line(matrix: ConfusionMatrix, guess: int) -> str:
    label = shortened(matrix.classes[guess])
    return f"{percent(matrix.accuracy_of_guessing(guess))} by always guessing {label}"


def ranking_rows(measured: Measurement) -> list[list[str]]:
    rows, rare = [], measured.rare
    if measured.auc is not None:
        each = ", in the mean over the classes" * (len(measured.classes) > 2)
        rows.append(["AUC", f"{measured.auc:.3f}{each}; chance has 0.5"])
    if measured.log_loss is not None:
        shares = measured.support[measured.support > 0] / measured.support.sum()
        blind = 0 - (shares * np.log(shares)).sum()
        rows.append(
            ["Log loss", f"{measured.log_loss:.3f}; the classes' shares alone have {blind:.3f}"]
        )
    if rare:
        label, lift = shortened(measured.classes[rare[0]], 30), float(rare[1].lift(_TOP))
        found = f"the likeliest tenth has {lift * _TOP:.0%} of the rows of class {label}"
        rows.append(["Lift", f"{lift:.1f} times: {found}"])
    return rows


def class_table(matrix: ConfusionMatrix, most: int | None = None) -> list[Block]:
    """Of more than ``most`` classes, those that do worst."""
    ratios, title = matrix.per_class(), []
    if most and len(ratios) > most:
        labels = sorted((k for k in ratios if ratios[k]["support"]), key=lambda k: ratios[k]["f1"])
        ratios = {label: ratios[label] for label in labels[: most // 2]}
        title = [f"Of {len(matrix.classes):,} classes, the {len(ratios)} with the lowest F1:"]
    rows = [
        [shortened(label), *_percents(own), f"{own['support']:,}"] for label, own in ratios.items()
    ]
    return [
        "",
        *title,
        TextTable([["class", "precision", "recall", "F1", "rows"], *rows], "<", True),
    ]


def _percents(ratios: dict[str, Any]) -> list[str]:
    return [percent(ratios[name]) for name in ("precision", "recall", "f1")]


def threshold_row(labels: list[str], positive: int, threshold: float | None) -> list[list[str]]:
    if threshold is None:
        return []
    label = shortened(labels[positive], 30)
    return [["Threshold", f"{label} is predicted from a probability of {threshold:.3g}"]]


class EvaluationReport(Report):
    def __init__(self, measured: Measurement, notes: list[str]) -> None:
        self._measured, self._guess, self.notes = measured, int(measured.support.argmax()), notes

    def to_dict(self) -> dict[str, Any]:
        measured = self._measured
        return {
            "rows": measured.rows,
            "accuracy": measured.accuracy,
            "baseline_accuracy": measured.accuracy_of_guessing(self._guess),
            "classes": measured.classes,
            "confusion": measured.counts.tolist(),
            "per_class": measured.per_class(),
            "log_loss": measured.log_loss,
            "auc": measured.auc,
            "average_precision": measured.average_precision,
            "thresholds": _thresholds(measured),
        }

    def _blocks(self) -> Iterator[Block]:
        measured, guess = self._measured, self._guess
        accuracy = f"{percent(measured.accuracy)} on {counted(measured.rows, 'row')}"
        rows = [["Accuracy", accuracy], ["Baseline", baseline_line(measured, guess)]]
        rows += ranking_rows(measured)
        yield TextTable(
            rows + threshold_row(measured.classes, measured.positive, measured.threshold)
        )
        if measured.accuracy <= measured.accuracy_of_guessing(guess):
            ranks = ", though it ranks them" * ranks_well(measured)
            yield f"The model does no better than the baseline on these rows{ranks}."
        yield from class_table(measured)
        yield from detail_blocks(measured)


def ranks_well(measured: Measurement) -> bool:
    """Whether the AUC of two classes is beyond chance."""
    if not (ranking := measured.ranking):
        return False
    spread = np.sqrt((1 / ranking.positives.sum() + 1 / ranking.negatives.sum()) / 12)
    return bool(ranking.auc > 0.5 + max(2 * spread, 0.05))


def detail_blocks(measured: Measurement) -> Iterator[Block]:
    """The confusions, and what other thresholds would give."""
    yield ""
    yield from (_matrix if len(measured.classes) <= _MAX_IN_A_MATRIX else _confusions)(measured)
    if records := _thresholds(measured):
        rows = [[f"{r['threshold']:g}", f"{r['rows']:,}", *_percents(r)] for r in records]
        label = shortened(measured.classes[measured.positive])
        yield from ("", f"Predicting {label} from each probability on:")
        yield TextTable([["threshold", "rows", "precision", "recall", "F1"], *rows], "", True)


def _thresholds(measured: Measurement) -> list[dict[str, Any]] | None:
    ranking = measured.ranking
    return threshold_table(ranking) if ranking and measured.has_probabilities else None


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
    return [TextTable([["true \\ predicted", *heads], *rows], "<", True)]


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
    return [title, TextTable([["true", "predicted", "rows"], *rows], has_header=True)]
