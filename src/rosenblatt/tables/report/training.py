"""What ``rosenblatt train`` has to say: what it read, why it stopped, and how good the model is."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import rosenblatt
from rosenblatt.common.messages import Message, Option, counted, hint, shortened
from rosenblatt.common.report import Block, Report, TextTable, percent
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.examples import ExampleRows
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.report.evaluation import (
    baseline_line,
    beats_baseline,
    class_table,
    ranking_rows,
    ranks_well,
    threshold_row,
)
from rosenblatt.tables.report.quantities import amount, baseline_text, error_rows
from rosenblatt.tables.report.summary import model_rows, run_line, run_record, some, stop_line
from rosenblatt.tables.targets import Measurement
from rosenblatt.tables.targets.classes import ClassMeasurement, baseline_accuracy
from rosenblatt.tables.targets.quantity import QuantityMeasurement

if TYPE_CHECKING:
    from rosenblatt.estimators.table import TableClassifier
    from rosenblatt.estimators.table_regressor import TableRegressor

#: A test on fewer rows than this is a rough one.
FEW_TEST_ROWS = 200
_MAX_CLASSES_LISTED = 12
_NO_BETTER = "The model does no better than the baseline."
_CHECK_LABEL = "Check {label}: these columns seem to say little about it."
#: A model of a quantity must cut the baseline's error by this share to count as better.
_LEAST_GAIN = 0.005
#: The keys of the JSON that hold figures. Those that have no meaning for the target are null.
_FIGURES = (
    "train_accuracy test_accuracy test_log_loss test_auc test_per_class baseline_accuracy "
    "cv_accuracies train_rmse test_rmse test_mae test_r2 test_coverage baseline_rmse cv_rmses"
).split()


class CurvePoint(NamedTuple):
    """A point of the learning curve: how a model of so many training rows does."""

    rows: int
    training_score: float
    test_score: float


@dataclass(repr=False, eq=False)
class TrainingReport(Report):
    """The result of ``train``. A *score* is the target's main metric: the accuracy, or the RMSE."""

    notes: list[str]
    profile: DataProfile
    #: The model that the report speaks of: the one that is saved, or else the measured one.
    shown_model: FittedModel
    #: The number of rows that it learnt from, and its score on them.
    training_rows: int
    training_score: float
    #: The model of all the rows, if one was to be kept.
    final_model: FittedModel
    test: Measurement | None
    #: What to call the rows that ``test`` was measured on.
    test_caption: str
    fold_scores: list[float]
    curve: list[CurvePoint]
    #: Some rows for the page to show, if one is to be written.
    examples: ExampleRows | None = None

    @cached_property
    def model(self) -> "TableClassifier | TableRegressor":
        """The final model as an estimator. It is made on first use, as it imports scikit-learn."""
        kind = (
            rosenblatt.TableRegressor if self.final_model.quantity else rosenblatt.TableClassifier
        )
        model = kind._from_model(self.final_model)
        model.notes_ = self.notes
        return model

    @property
    def shows_second_model(self) -> bool:
        """Whether the shown model was fitted again, on the held-out rows too, to be saved."""
        return self.profile.has_holdout and self.training_rows == self.profile.counts.sum()

    @property
    def class_test(self) -> ClassMeasurement | None:
        return self.test if isinstance(self.test, ClassMeasurement) else None

    @property
    def quantity_test(self) -> QuantityMeasurement | None:
        return self.test if isinstance(self.test, QuantityMeasurement) else None

    @property
    def baseline_rmse(self) -> float:
        """The error of always guessing the training mean: on the test rows, if there are any."""
        if self.quantity_test:
            return self.quantity_test.rmse_of_guessing(self.profile.target.typical_label)
        return self.profile.target.deviation

    @property
    def baseline_accuracy(self) -> float:
        return baseline_accuracy(self.profile.totals, self.class_test)

    def to_dict(self) -> dict[str, object]:
        model = self.shown_model
        figures = self._quantity_figures() if model.quantity else self._class_figures()
        return {
            "rows": int(self.profile.counts.sum()),
            "features": model.fit.model.n_features,
            "classes": None if model.quantity else model.labels,
            "columns": self.profile.types.used,
            **run_record(model),
            **dict.fromkeys(_FIGURES),
            **figures,
        }

    def _quantity_figures(self) -> dict[str, object]:
        test = self.quantity_test
        return {
            "train_rmse": self.training_score,
            "test_rmse": test.rmse if test else None,
            "test_mae": test.mae if test else None,
            "test_r2": test.r2 if test else None,
            "test_coverage": test.coverage if test else None,
            "baseline_rmse": self.baseline_rmse,
            "cv_rmses": self.fold_scores or None,
        }

    def _class_figures(self) -> dict[str, object]:
        test = self.class_test
        return {
            "train_accuracy": self.training_score,
            "test_accuracy": test.accuracy if test else None,
            "test_log_loss": test.log_loss if test else None,
            "test_auc": test.auc if test else None,
            "test_per_class": test.per_class() if test else None,
            "baseline_accuracy": self.baseline_accuracy,
            "cv_accuracies": self.fold_scores or None,
        }

    def _blocks(self) -> Iterator[Block]:
        model = self.shown_model
        test = self.class_test
        rows = [
            *_data_rows(self.profile, model),
            *_column_rows(self.profile, model),
            *model_rows(model),
            ["Training", run_line(model)],
            ["Stopped", stop_line(model)],
            *_saved_row(self),
        ]
        if model.quantity:
            yield TextTable(rows + _error_rows(self))
            rmse = self.test.score if self.test else self.training_score
            if rmse > (1 - _LEAST_GAIN) * self.baseline_rmse:
                yield f"{_NO_BETTER} " + hint(_CHECK_LABEL)
            return
        rows += _accuracy_rows(self)
        if test:
            rows += ranking_rows(test)
        rows += threshold_row(model.labels, model.positive_class, model.threshold)
        yield TextTable(rows)
        if test:
            yield from class_table(test, _MAX_CLASSES_LISTED)
        advice = _advice(self)
        if advice and test:
            yield ""
        yield from advice


def _data_rows(profile: DataProfile, model: FittedModel) -> list[list[str]]:
    rows = counted(profile.counts.sum(), "row")
    features = counted(model.fit.model.n_features, "feature")
    if profile.weights is not None:
        rows += f" that count as {_amount(profile.weights.sum())}"
    label = f"{shortened(profile.schema.label or '')}: {_label_line(profile, model)}"
    return [["Data", f"{profile.source}: {rows}, {features}"], ["Label", label]]


def _label_line(profile: DataProfile, model: FittedModel) -> str:
    if model.quantity:
        unit = model.quantity.form.unit
        kind = f"a quantity in {shortened(unit, 30)}" if unit else "a quantity"
        return f"{kind}, with a mean of {amount(profile.target.typical_label)}"
    totals = zip(model.labels, profile.totals.tolist(), strict=True)
    line = some([f"{shortened(label, 30)} ({_amount(total)})" for label, total in totals])
    if len(model.labels) == 2 or model.positive is not None:
        line += f"; the positive class is {shortened(model.labels[model.positive_class], 30)}"
    return line


def _amount(total: float) -> str:
    """A number of rows, or a sum of weights, which need not be whole."""
    return f"{total:,.0f}" if total >= 100 else f"{total:.3g}"


def _column_rows(profile: DataProfile, model: FittedModel) -> list[list[str]]:
    """The columns of each type."""
    encoder = model.encoder()
    groups = profile.types.by_title()
    groups["Gaps filled"] = [part.column for part in encoder.narrow if part.flagged]
    rows = []
    for title, names in groups.items():
        if names:
            rows.append([title, some([shortened(name, 30) for name in names])])
    if encoder.takes_block:
        rows.append(["Sparse", counted(encoder.wide[-1].n_features, "number")])
    return rows


def _saved_row(report: TrainingReport) -> list[list[str]]:
    """The row that tells the saved model from the measured one, or no row if they are the same."""
    if not (report.test and report.shows_second_model):
        return []
    saved = f"a second model, of all {report.training_rows:,} rows"
    n_others = report.training_rows - report.test.rows
    return [["Saved", f"{saved}; the one that was measured learnt from {n_others:,}"]]


def _on_training(report: TrainingReport, score: str) -> str:
    if report.shows_second_model:
        return f"the saved model has {score} on its training rows"
    return f"{score} on the {report.training_rows:,} training rows"


def _error_rows(report: TrainingReport) -> list[list[str]]:
    test = report.quantity_test
    guess = report.profile.target.typical_label
    on_training = _on_training(report, amount(report.training_score))
    if not test:
        return [["RMSE", on_training], ["Baseline", baseline_text(report.baseline_rmse, guess)]]
    rows = error_rows(test, f"{test.rows:,} {report.test_caption}; {on_training}", guess)
    folds = report.fold_scores
    if folds:
        spread = f"{amount(statistics.mean(folds))} ± {amount(statistics.stdev(folds))}"
        each = some([amount(rmse) for rmse in folds])
        rows.insert(1, [f"{len(folds)} folds", f"{spread}: {each}"])
    return rows


def _accuracy_rows(report: TrainingReport) -> list[list[str]]:
    model = report.final_model
    test = report.class_test
    commonest = int(report.profile.totals.argmax())
    on_training = _on_training(report, percent(report.training_score))
    if not test:
        label = shortened(model.labels[commonest])
        baseline = f"{percent(report.baseline_accuracy)} by always guessing {label}"
        return [["Accuracy", on_training], ["Baseline", baseline]]

    on_test = f"{percent(test.accuracy)} on {test.rows:,} {report.test_caption}"
    rows = [["Accuracy", f"{on_test}; {on_training}"]]
    folds = report.fold_scores
    if folds:
        mean = percent(statistics.mean(folds))
        spread = 100 * statistics.stdev(folds)
        each = some([percent(accuracy) for accuracy in folds])
        rows.append([f"{len(folds)} folds", f"{mean} ± {spread:.1f}: {each}"])
    if model.settings.get("class_weight"):
        guessing = percent(1 / np.count_nonzero(test.support))
        rows.append(["Mean recall", f"{percent(test.mean_recall)}; any one guess has {guessing}"])
    rows.append(["Baseline", baseline_line(test, commonest)])
    return rows


def _advice(report: TrainingReport) -> list[str]:
    """What to try, if the model is no better than guessing or misses a rare class."""
    model = report.final_model
    test = report.class_test
    accuracy = test.accuracy if test else report.training_score
    is_poor = accuracy <= report.baseline_accuracy

    if model.settings.get("class_weight"):
        text = f"{_NO_BETTER} Class weights give up accuracy for a rare class's recall."
        if model.has_probabilities:
            text += " They also raise its probabilities."
        return [text] if is_poor else []
    if test and model.threshold is not None and ranks_well(test):
        text = "The threshold gives up accuracy, which is no better than the baseline's."
        return [text] if is_poor else []
    if test and (ranks_well(test) or (test.rare and not model.has_probabilities)):
        return _advice_for_a_rare_class(test, model, is_poor) if test.rare or is_poor else []
    if test and not is_poor and _is_hardly_better(test, report.profile):
        return ["The model does hardly better than the baseline. " + hint(_CHECK_LABEL)]
    if not is_poor:
        return []

    if not model.has_probabilities:
        remedy = hint("Check {label}, or try {algorithm='auto'}, which can bend the boundary.")
    elif not (test or model.units):
        # So few rows were too few to choose the units on.
        remedy = hint("Check {label}, or try {units='rules'}, which can bend the boundary.")
    else:
        remedy = hint(_CHECK_LABEL)
    return [f"{_NO_BETTER} " + remedy]


def _is_hardly_better(test: ClassMeasurement, profile: DataProfile) -> bool:
    """Whether a test that is large enough to tell shows no clear gain on the baseline."""
    return test.rows >= FEW_TEST_ROWS and not beats_baseline(test, int(profile.totals.argmax()))


def _advice_for_a_rare_class(
    test: ClassMeasurement, model: FittedModel, is_poor: bool
) -> list[str]:
    rare = int(test.support.argmin())
    label = model.labels[rare]
    recall = test.per_class()[label]["recall"]
    if model.threshold is not None or (recall >= 0.5 and not is_poor):
        return []
    finding = f"The class {shortened(label, 30)} is rare, and {recall:.0%} of it is found."
    if is_poor:
        finding = "Accuracy is no better than the baseline. " + finding
    remedy = Message("To find more, lower its threshold: ")
    if rare != model.positive_class:
        remedy += Message(Option("positive", label), " ")
    if not model.has_probabilities:
        remedy += hint("{algorithm='auto'} ")
    remedy += hint("{threshold='f1'} or {threshold='recall=0.8'}.")
    return [finding, remedy]
