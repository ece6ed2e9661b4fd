"""What ``evaluate`` has to say. The report of ``train`` borrows its parts."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from rosenblatt.common.messages import counted, hint, shortened
from rosenblatt.common.report import Block, Report, TextTable, percent
from rosenblatt.tables.ranking import threshold_table
from rosenblatt.tables.report.quantities import error_rows
from rosenblatt.tables.targets import Measurement
from rosenblatt.tables.targets.classes import ClassMeasurement
from rosenblatt.tables.targets.quantity import QuantityMeasurement

#: With more classes than this, the commonest confusions are listed in place of the matrix.
_MAX_IN_A_MATRIX = 26
_CONFUSIONS_LISTED = 10
#: The lift is given for this share of the rows.
_TOP = 0.1
#: A model must avoid more than this share of the baseline's mistakes to count as better.
_TRIFLE = 0.1
#: The keys of the JSON. Those that have no meaning for a model's target are null.
_KEYS = (
    "rows accuracy baseline_accuracy classes positive confusion per_class log_loss auc "
    "average_precision thresholds answered answered_accuracy rmse mae r2 baseline_rmse coverage"
).split()


def of_classes(measured: Measurement) -> ClassMeasurement:
    """The measurement as that of a classifier, which is what these reports show."""
    assert isinstance(measured, ClassMeasurement)
    return measured


def evaluation_report(measured: Measurement, notes: list[str]) -> Report:
    if isinstance(measured, QuantityMeasurement):
        return QuantityEvaluation(measured, notes)
    return ClassEvaluation(measured, notes)


class QuantityEvaluation(Report):
    def __init__(self, measured: QuantityMeasurement, notes: list[str]) -> None:
        self._measured = measured
        self.notes = notes

    def to_dict(self) -> dict[str, object]:
        measured = self._measured
        return dict.fromkeys(_KEYS) | {
            "rows": measured.rows,
            "rmse": measured.rmse,
            "mae": measured.mae,
            "r2": measured.r2,
            "baseline_rmse": measured.labels.deviation,
            "coverage": measured.coverage,
        }

    def _blocks(self) -> Iterator[Block]:
        measured = self._measured
        yield TextTable(error_rows(measured, counted(measured.rows, "row"), measured.labels.mean))
        if measured.rmse >= measured.labels.deviation > 0:
            yield "The model does no better than the baseline on these rows."


class ClassEvaluation(Report):
    def __init__(self, measured: Measurement, notes: list[str]) -> None:
        self._measured = of_classes(measured)
        self._commonest = int(self._measured.support.argmax())
        self.notes = notes

    def to_dict(self) -> dict[str, object]:
        measured = self._measured
        return dict.fromkeys(_KEYS) | {
            "rows": measured.rows,
            "accuracy": measured.accuracy,
            "baseline_accuracy": measured.accuracy_of_guessing(self._commonest),
            "classes": measured.classes,
            "positive": measured.classes[measured.positive] if len(measured.classes) == 2 else None,
            "confusion": measured.counts.tolist(),
            "per_class": measured.per_class(),
            "log_loss": measured.log_loss,
            "auc": measured.auc,
            "average_precision": measured.average_precision,
            "thresholds": _thresholds(measured),
            "answered": measured.answered,
            "answered_accuracy": measured.answered_accuracy,
        }

    def _blocks(self) -> Iterator[Block]:
        measured = self._measured
        yield TextTable(
            [
                ["Accuracy", f"{percent(measured.accuracy)} on {counted(measured.rows, 'row')}"],
                ["Baseline", baseline_line(measured, self._commonest)],
                *ranking_rows(measured),
                *threshold_row(measured.classes, measured.positive, measured.threshold),
                *_answered_row(measured),
            ]
        )
        if measured.accuracy <= measured.accuracy_of_guessing(self._commonest):
            though = ", though it ranks them" if ranks_well(measured) else ""
            yield f"The model does no better than the baseline on these rows{though}."
        yield from class_table(measured)
        yield from detail_blocks(measured)


def _answered_row(measured: ClassMeasurement) -> list[list[str]]:
    """The row on the predictions that are sure enough, or no row if all count."""
    if measured.answered is None:
        return []
    least = f"a probability of {measured.min_probability:g}"
    text = f"{percent(measured.answered)} of the rows reach {least}"
    if measured.answered_accuracy is not None:
        text += f", and {percent(measured.answered_accuracy)} of those are right"
    return [["Answered", text]]


def baseline_line(measured: ClassMeasurement, guess: int) -> str:
    label = shortened(measured.classes[guess])
    return f"{percent(measured.accuracy_of_guessing(guess))} by always guessing {label}"


def ranking_rows(measured: ClassMeasurement) -> list[list[str]]:
    """The rows for the AUC, the log loss and the lift, where each has a meaning."""
    rows = []
    if measured.auc is not None:
        mean = ", in the mean over the classes" if len(measured.classes) > 2 else ""
        rows.append(["AUC", f"{measured.auc:.3f}{mean}; chance has 0.5"])
    if measured.log_loss is not None:
        shares = measured.support[measured.support > 0] / measured.support.sum()
        entropy = 0 - (shares * np.log(shares)).sum()
        text = f"{measured.log_loss:.3f}; the classes' shares alone have {entropy:.3f}"
        rows.append(["Log loss", text])
    if measured.rare:
        rare, ranking = measured.rare
        label = shortened(measured.classes[rare], 30)
        lift = float(ranking.lift(_TOP))
        found = f"the likeliest tenth has {lift * _TOP:.0%} of the rows of class {label}"
        rows.append(["Lift", f"{lift:.1f} times: {found}"])
    return rows


def threshold_row(labels: list[str], positive: int, threshold: float | None) -> list[list[str]]:
    """The row that states the threshold, or no row if there is none."""
    if threshold is None:
        return []
    label = shortened(labels[positive], 30)
    return [["Threshold", f"{label} is predicted from a probability of {threshold:.3g}"]]


def beats_baseline(measured: ClassMeasurement, guess: int) -> bool:
    """Whether the model is right more often than one guess, by more than luck and a trifle."""
    only_model = measured.counts.trace() - measured.counts[guess, guess]
    only_guess = measured.support[guess] - measured.counts[guess, guess]
    total = measured.counts.sum() + measured.unknown.sum()
    # This is McNemar's test: luck shows only in the rows that one of the two gets right.
    luck = 2 * np.sqrt((only_model + only_guess) * total / measured.rows)
    trifle = _TRIFLE * (total - measured.support[guess])
    return bool(only_model - only_guess > max(luck, trifle))


def ranks_well(measured: ClassMeasurement) -> bool:
    """Whether the AUC of two classes is beyond chance."""
    ranking = measured.ranking
    if not ranking:
        return False
    # This is the standard deviation of the AUC of random scores.
    spread = np.sqrt((1 / ranking.positives.sum() + 1 / ranking.negatives.sum()) / 12)
    # However little the rows weigh, each of them is evidence.
    spread *= np.sqrt(min(1, ranking.flagged[-1] / measured.rows))
    return bool(ranking.auc > 0.5 + max(2 * spread, 0.05))


def class_table(measured: ClassMeasurement, most: int | None = None) -> Iterator[Block]:
    """Each class's figures. Of more than ``most`` classes, only those that do worst are listed."""
    figures = measured.per_class()
    labels = list(figures)
    yield ""
    if most and len(labels) > most:
        present = [label for label in labels if figures[label]["support"]]
        labels = sorted(present, key=lambda label: figures[label]["f1"])[: most // 2]
        yield f"Of {len(measured.classes):,} classes, the {len(labels)} with the lowest F1:"
    rows = [["class", "precision", "recall", "F1", "rows"]]
    for label in labels:
        rows.append(
            [shortened(label), *_percents(figures[label]), count_text(figures[label]["support"])]
        )
    yield TextTable(rows, "<", has_header=True)


def detail_blocks(measured: ClassMeasurement) -> Iterator[Block]:
    """The confusions, and what other thresholds would give."""
    yield ""
    if len(measured.classes) <= _MAX_IN_A_MATRIX:
        yield _confusion_matrix(measured)
    else:
        yield from _commonest_confusions(measured)
    records = _thresholds(measured)
    if records:
        yield ""
        label = shortened(measured.classes[measured.positive])
        yield f"Predicting {label} from each probability on:"
        rows = [["threshold", "rows", "precision", "recall", "F1"]]
        for record in records:
            rows.append([f"{record['threshold']:g}", f"{record['rows']:,}", *_percents(record)])
        yield TextTable(rows, "", has_header=True)


def count_text(count: float) -> str:
    """A number of rows. With weights it may be a fraction."""
    return f"{count:,.0f}" if count % 1 == 0 or count >= 100 else f"{count:.3g}"


def _percents(figures: dict[str, float]) -> list[str]:
    return [percent(figures[name]) for name in ("precision", "recall", "f1")]


def _thresholds(measured: ClassMeasurement) -> list[dict[str, float]] | None:
    if measured.ranking and measured.has_probabilities:
        return threshold_table(measured.ranking)
    return None


def _confusion_matrix(measured: ClassMeasurement) -> TextTable:
    names = [shortened(label) for label in measured.classes]
    heads = names
    if sum(len(name) for name in names) > 60:
        # Numbers stand for names that would not fit side by side.
        heads = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [["true \\ predicted", *heads]]
    for name, counts in zip(names, measured.counts.tolist(), strict=True):
        rows.append([name, *map(count_text, counts)])
    return TextTable(rows, "<", has_header=True)


def _commonest_confusions(measured: ClassMeasurement) -> list[Block]:
    confusions: Counter[tuple[str, str]] = Counter()
    for true, predicted in np.argwhere(measured.counts).tolist():
        if true != predicted:
            pair = (measured.classes[true], measured.classes[predicted])
            confusions[pair] = measured.counts[true, predicted]
    if not confusions:
        return ["No class is taken for another."]
    rows = [["true", "predicted", "rows"]]
    for (true_class, predicted_class), count in confusions.most_common(_CONFUSIONS_LISTED):
        rows.append([shortened(true_class), shortened(predicted_class), count_text(count)])
    title = hint("The commonest confusions ({plot} and the JSON have the whole matrix):")
    return [title, TextTable(rows, has_header=True)]
