"""What ``rosenblatt train`` has to say: what it read, why it stopped, and how good the model is."""

import statistics
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

import rosenblatt
from rosenblatt.common.messages import Message, Option, counted, hint, shortened
from rosenblatt.common.report import Block, Report, TextTable, percent
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.measurement import Measurement
from rosenblatt.tables.report.evaluation import (
    baseline_line,
    class_table,
    ranking_rows,
    ranks_well,
    threshold_row,
)
from rosenblatt.tables.report.summary import model_rows, run_line, run_record, some, stop_line
from rosenblatt.tables.train import TrainingResult

_KINDS = {
    "number": "Numbers",
    "category": "Categories",
    "date": "Dates",
    "text": "Text",
    "id": "Ids, unused",
    "constant": "Constant, unused",
}
_MAX_CLASSES_LISTED = 12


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
            "test_log_loss": result.test.log_loss if result.test else None,
            "test_auc": result.test.auc if result.test else None,
            "test_per_class": result.test.per_class() if result.test else None,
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
            *model_rows(model),
            ["Training", run_line(model)],
            ["Stopped", stop_line(model)],
            *_accuracy_rows(result),
        ]
        rows += ranking_rows(result.test) if result.test else []
        yield TextTable(rows + threshold_row(model.labels, model.positive_class, model.threshold))
        yield from class_table(result.test, _MAX_CLASSES_LISTED) if result.test else ()
        if advice := _advice(result):
            yield from ("", *advice) if result.test else advice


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


def _advice(result: TrainingResult) -> list[str]:
    test, model = result.test, result.model
    is_poor = (test.accuracy if test else result.trained.accuracy) <= result.baseline_accuracy
    verdict = ["The model does no better than the baseline."] * is_poor
    if model.settings.get("class_weight"):
        inflated = " They also raise its probabilities." * model.has_probabilities
        return (
            [f"{verdict[0]} Class weights give up accuracy for a rare class's recall.{inflated}"]
            if is_poor
            else []
        )
    if test and model.threshold is not None and ranks_well(test):
        return [
            "The threshold gives up accuracy, which is no better than the baseline's."
        ] * is_poor
    if test and (ranks_well(test) or (test.rare and not model.has_probabilities)):
        return _advice_for_a_rare_class(test, model, is_poor) if test.rare or is_poor else []
    if not is_poor:
        return []
    remedy = hint("Check {label}: these columns seem to say little about it.")
    if not model.has_probabilities:
        remedy = hint("Check {label}, or try {algorithm='auto'}, which can bend the boundary.")
    elif not (test or model.units):  # as with too few rows to choose on
        remedy = hint("Check {label}, or try {units='rules'}, which can bend the boundary.")
    return [verdict[0] + " " + remedy]


def _advice_for_a_rare_class(test: Measurement, model: FittedModel, is_poor: bool) -> list[str]:
    rare = int(test.support.argmin())
    label, recall = model.labels[rare], test.per_class()[model.labels[rare]]["recall"]
    if model.threshold is not None or (recall >= 0.5 and not is_poor):
        return []
    flags = Message(Option("positive", label), " ") if rare != model.positive_class else Message()
    flags += "" if model.has_probabilities else hint("{algorithm='auto'} ")
    verdict = "Accuracy is no better than the baseline. " * is_poor
    return [
        f"{verdict}The class {shortened(label, 30)} is rare, and {recall:.0%} of it is found.",
        "To find more, lower its threshold: "
        + flags
        + hint("{threshold='f1'} or {threshold='recall=0.8'}."),
    ]
