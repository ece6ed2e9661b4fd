"""What ``rosenblatt train`` has to say: what it read, why it stopped, and how good the model is."""

import statistics
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.messages import counted
from rosenblatt.models.fit import STOP_REASONS
from rosenblatt.models.fitted import FittedModel
from rosenblatt.preprocessing.column_types import ColumnTypes
from rosenblatt.preprocessing.features import NumberFeature
from rosenblatt.render.evaluation import ConfusionMatrix, baseline_line
from rosenblatt.render.text import aligned, percent, shortened

_KINDS = {
    "number": "Numbers",
    "category": "Categories",
    "date": "Dates",
    "text": "Text",
    "id": "Ids, unused",
    "constant": "Constant, unused",
}


class CurvePoint(NamedTuple):
    """A model that was fitted on so many rows."""

    rows: int
    train_accuracy: float
    test_accuracy: float


@dataclass(frozen=True)
class Trained:
    source: str
    class_counts: np.ndarray  # over all the labelled rows of DATA
    plan: ColumnTypes
    model: FittedModel  # with its table
    fitted_rows: int  # fewer than all where the model is only that of the holdout
    train_accuracy: float
    test: ConfusionMatrix | None = None
    test_rows: str = "held-out rows"  # what ``test`` was measured on
    fold_accuracies: list[float] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return int(self.class_counts.sum())

    @property
    def commonest(self) -> int:
        return int(self.class_counts.argmax())

    @property
    def baseline_accuracy(self) -> float:
        if self.test:
            return self.test.accuracy_of_guessing(self.commonest)
        return int(self.class_counts.max()) / self.rows


def training_record(trained: Trained) -> dict[str, Any]:
    model, outcome = trained.model, trained.model.fit.outcome
    return {
        "rows": trained.rows,
        "features": model.fit.model.n_features,
        "classes": model.labels,
        "columns": trained.plan.used,
        "algorithm": model.algorithm,
        "epochs": outcome.epochs,
        "updates": outcome.updates,
        "stop_reason": outcome.stop_reason,
        "train_accuracy": trained.train_accuracy,
        "test_accuracy": trained.test.accuracy if trained.test else None,
        "baseline_accuracy": trained.baseline_accuracy,
        "cv_accuracies": trained.fold_accuracies or None,
    }


def training_lines(trained: Trained) -> list[str]:
    model = trained.model
    counts = zip(model.labels, trained.class_counts.tolist(), strict=True)
    classes = some([f"{shortened(label, 30)} ({count:,})" for label, count in counts])
    features = counted(model.fit.model.n_features, "feature")
    rows = [
        ["Data", f"{trained.source}: {counted(trained.rows, 'row')}, {features}"],
        ["Label", f"{shortened(model.encoder(False).schema.label or '')}: {classes}"],
        *_column_rows(trained),
        ["Training", run_line(model)],
        ["Stopped", stop_line(model)],
        *_accuracy_rows(trained),
    ]
    return aligned(rows, "<<") + _verdict(trained)


def run_line(model: FittedModel) -> str:
    outcome = model.fit.outcome
    epochs, updates = counted(outcome.epochs, "epoch"), counted(outcome.updates, "update")
    return f"{model.algorithm} perceptron, {epochs}, {updates}"


def stop_line(model: FittedModel) -> str:
    reason = model.fit.outcome.stop_reason
    is_usual = reason == "max_iter" and model.algorithm == "averaged"
    return f"{reason}: {STOP_REASONS[reason]}" + ", as is normal when averaging" * is_usual


def some(names: list[str], room: int = 76) -> str:
    """As many of ``names`` as fit on a line."""
    lengths = np.cumsum([len(name) + 2 for name in names[:room]])
    count = max(1, int(np.searchsorted(lengths, room - 12 * (lengths[-1] > room), "right")))
    return ", ".join(names[:count]) + f" and {len(names) - count:,} more" * (count < len(names))


def _column_rows(trained: Trained) -> list[list[str]]:
    encoder = trained.model.encoder(False)
    numbers = [part for part in encoder.narrow if isinstance(part, NumberFeature)]
    groups = {title: trained.plan.of_kind(kind) for kind, title in _KINDS.items()}
    groups["Gaps filled"] = [part.column for part in numbers if part.flagged]
    rows = [
        [title, some([shortened(name, 30) for name in names])]
        for title, names in groups.items()
        if names
    ]
    if encoder.takes_block:
        rows.append(["Sparse", counted(encoder.wide[-1].n_features, "number")])
    return rows


def _accuracy_rows(trained: Trained) -> list[list[str]]:
    fitted = f"{percent(trained.train_accuracy)} on the {trained.fitted_rows:,} training rows"
    test, folds = trained.test, trained.fold_accuracies
    if not test:
        label = shortened(trained.model.labels[trained.commonest])
        baseline = f"{percent(trained.baseline_accuracy)} by always guessing {label}"
        return [["Accuracy", fitted], ["Baseline", baseline]]
    rows = [
        ["Accuracy", f"{percent(test.accuracy)} on {test.rows:,} {trained.test_rows}; {fitted}"]
    ]
    if folds:
        mean, spread = percent(statistics.mean(folds)), f"{100 * statistics.stdev(folds):.1f}"
        rows.append([f"{len(folds)} folds", f"{mean} ± {spread}: {some([*map(percent, folds)])}"])
    if trained.model.settings.get("class_weight"):
        guessing = percent(1 / np.count_nonzero(test.support))
        rows.append(["Mean recall", f"{percent(test.mean_recall)}; any one guess has {guessing}"])
    return [*rows, ["Baseline", baseline_line(test, trained.commonest)]]


def _verdict(trained: Trained) -> list[str]:
    test = trained.test
    if (test.accuracy if test else trained.train_accuracy) > trained.baseline_accuracy:
        return []
    verdict = "The model does no better than the baseline."
    if trained.model.settings.get("class_weight"):
        return [f"{verdict} Class weights give up accuracy for the recall of rare classes."]
    return [f"{verdict} Check --label, or try --algorithm dual --kernel rbf --keep average."]
