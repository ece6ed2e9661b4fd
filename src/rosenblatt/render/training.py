"""What ``rosenblatt train`` has to say: what it read, why it stopped, and how good the model is."""

import statistics
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

import rosenblatt
from rosenblatt.messages import counted, hint, shortened
from rosenblatt.pipeline.train import TrainingResult
from rosenblatt.preprocessing.features import NumberFeature
from rosenblatt.render.evaluation import baseline_line
from rosenblatt.render.report import Block, Report, TextTable
from rosenblatt.render.summary import run_line, run_record, some, stop_line
from rosenblatt.render.text import percent

_KINDS = {
    "number": "Numbers",
    "category": "Categories",
    "date": "Dates",
    "text": "Text",
    "id": "Ids, unused",
    "constant": "Constant, unused",
}


class TrainingReport(Report):
    def __init__(self, result: TrainingResult, notes: list[str]) -> None:
        self._result, self.notes = result, notes

    @cached_property
    def model(self) -> Any:
        """A ``TableClassifier``, made when first asked for since it imports scikit-learn."""
        model = rosenblatt.TableClassifier._from_model(self._result.model)
        model.notes_ = self.notes
        return model

    def to_dict(self) -> dict[str, Any]:
        result, model = self._result, self._result.trained.model
        return {
            "rows": int(result.profile.counts.sum()),
            "features": model.fit.model.n_features,
            "classes": model.labels,
            "columns": result.profile.types.used,
            **run_record(model),
            "train_accuracy": result.trained.accuracy,
            "test_accuracy": result.test.accuracy if result.test else None,
            "baseline_accuracy": result.baseline_accuracy,
            "cv_accuracies": result.fold_accuracies or None,
        }

    def _blocks(self) -> Iterator[Block]:
        result, model = self._result, self._result.trained.model
        profile, features = result.profile, counted(model.fit.model.n_features, "feature")
        counts = zip(model.labels, profile.counts.tolist(), strict=True)
        classes = some([f"{shortened(label, 30)} ({count:,})" for label, count in counts])
        rows = [
            ["Data", f"{profile.source}: {counted(profile.counts.sum(), 'row')}, {features}"],
            ["Label", f"{shortened(profile.schema.label or '')}: {classes}"],
            *_column_rows(result),
            ["Training", run_line(model)],
            ["Stopped", stop_line(model)],
            *_accuracy_rows(result),
        ]
        yield TextTable(rows)
        yield from _verdict(result)


def _column_rows(result: TrainingResult) -> list[list[str]]:
    encoder = result.trained.model.encoder()
    numbers = [part for part in encoder.narrow if isinstance(part, NumberFeature)]
    groups = {title: result.profile.types.of_kind(kind) for kind, title in _KINDS.items()}
    groups["Gaps filled"] = [part.column for part in numbers if part.flagged]
    rows = [
        [title, some([shortened(name, 30) for name in names])]
        for title, names in groups.items()
        if names
    ]
    if encoder.takes_block:
        rows.append(["Sparse", counted(encoder.wide[-1].n_features, "number")])
    return rows


def _accuracy_rows(result: TrainingResult) -> list[list[str]]:
    fitted = f"{percent(result.trained.accuracy)} on the {result.trained.rows:,} training rows"
    test, folds = result.test, result.fold_accuracies
    if not test:
        label = shortened(result.model.labels[result.commonest])
        baseline = f"{percent(result.baseline_accuracy)} by always guessing {label}"
        return [["Accuracy", fitted], ["Baseline", baseline]]
    rows = [["Accuracy", f"{percent(test.accuracy)} on {test.rows:,} {result.test_rows}; {fitted}"]]
    if folds:
        mean, spread = percent(statistics.mean(folds)), f"{100 * statistics.stdev(folds):.1f}"
        rows.append([f"{len(folds)} folds", f"{mean} ± {spread}: {some([*map(percent, folds)])}"])
    if result.model.settings.get("class_weight"):
        guessing = percent(1 / np.count_nonzero(test.support))
        rows.append(["Mean recall", f"{percent(test.mean_recall)}; any one guess has {guessing}"])
    return [*rows, ["Baseline", baseline_line(test, result.commonest)]]


def _verdict(result: TrainingResult) -> list[str]:
    test = result.test
    if (test.accuracy if test else result.trained.accuracy) > result.baseline_accuracy:
        return []
    verdict = "The model does no better than the baseline."
    if result.model.settings.get("class_weight"):
        return [f"{verdict} Class weights give up accuracy for the recall of rare classes."]
    return [
        verdict + hint(" Check {label}, or try {algorithm='dual'} {kernel='rbf'} {keep='average'}.")
    ]
