"""``train`` on data that fits in memory: fit, measure, and fit on everything."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rosenblatt.cli.applying import reading_of_test, scorecard
from rosenblatt.cli.loading import chunks_of, load_labelled
from rosenblatt.cli.output import note, quietly
from rosenblatt.cli.progress import training
from rosenblatt.cli.request import MIN_FOR_A_HOLDOUT, Request
from rosenblatt.errors import InputError
from rosenblatt.evaluation.splits import folds, held_out
from rosenblatt.io.schema import Schema
from rosenblatt.messages import counted
from rosenblatt.models.fitted import FittedModel
from rosenblatt.pipeline.memory import Examples
from rosenblatt.preprocessing.column_types import infer_column_types
from rosenblatt.render.evaluation import ConfusionMatrix
from rosenblatt.render.training import CurvePoint, Trained
from rosenblatt.training.train import train

_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
_SCORES_AT_ONCE = 1_000_000

Judge = Callable[[FittedModel], ConfusionMatrix]


def train_in_memory(request: Request, with_curve: bool) -> Trained:
    everything = _examples(request)
    learning, judge = _split(everything, request)
    fold_accuracies: list[float] = []
    if request.folds:
        pooled, fold_accuracies = _cross_validate(everything, request)

    model, accuracy = _fit(learning, request)
    counts = np.bincount(everything.labels)
    trained = Trained(
        everything.table.source, counts, everything.plan, model, len(learning.labels), accuracy
    )
    if judge:
        rows = "test rows" if request.test else "held-out rows"
        trained = replace(trained, test=judge(model), test_rows=rows)
        if with_curve:
            trained = replace(trained, curve=_curve(learning, judge, trained, request))
    elif request.folds:
        trained = replace(trained, test=pooled, test_rows="rows, each held out once")
    if request.output and learning is not everything:
        model, accuracy = _fit(everything, request, "Training on all rows")
        trained = replace(trained, model=model, fitted_rows=trained.rows, train_accuracy=accuracy)
    return replace(trained, fold_accuracies=fold_accuracies)


def _examples(request: Request) -> Examples:
    labelled, _ = load_labelled(request.data, request.reading)
    table, column_options = labelled.table, request.column_options(labelled.table)
    plan = infer_column_types(table, labelled.features, column_options, note)
    schema = Schema(table.names, plan.used, labelled.label, table.named)
    return Examples(
        table.only(plan.used), labelled.labels, labelled.classes, schema, column_options, plan
    )


def _split(examples: Examples, request: Request) -> tuple[Examples, Judge | None]:
    """The rows to learn from, and how to measure a model on others."""
    if request.test:  # read now, so that a fault in it shows before the work
        reading = reading_of_test(request.reading)
        chunks = list(chunks_of(request.test, reading, examples.schema))
        examples.schema.match(chunks[0], note)
        return examples, lambda model: scorecard(model, chunks, reading)
    if not request.holdout:
        return examples, None
    is_held = held_out(examples.labels, request.holdout, request.settings.random_state)
    if len(is_held) < MIN_FOR_A_HOLDOUT or not is_held.any():
        note(
            f"{counted(len(is_held), 'row')} are too few to hold any out, so none tests the model."
        )
        return examples, None
    held = examples.take(np.flatnonzero(is_held))
    return examples.take(np.flatnonzero(~is_held)), lambda model: _measure(model, held)


def _fit(examples: Examples, request: Request, job: str = "Training") -> tuple[FittedModel, float]:
    """A model, and its accuracy on the rows that it learnt from."""
    with training(job) as progress:
        encoder, dataset = examples.encode()
        fit = train(dataset, request.settings, progress)
        right = sum(
            np.count_nonzero(fit.model.predict(dataset.X[rows]) == dataset.labels[rows])
            for rows in _spans(examples)
        )
    return request.model(
        fit, examples.classes, encoder, examples.column_options
    ), right / dataset.n_rows


def _measure(model: FittedModel, examples: Examples) -> ConfusionMatrix:
    card = ConfusionMatrix(model.labels)
    X = model.encoder(False).transform(examples.table)
    for rows in _spans(examples):
        scores = model.scores(X[rows], examples.table.only([]).take(rows))
        card.add(examples.labels[rows], model.fit.model.decide(scores))
    return card


def _spans(examples: Examples) -> list[slice]:
    size = min(50_000, max(1, _SCORES_AT_ONCE // len(examples.classes)))
    return [slice(start, start + size) for start in range(0, len(examples.labels), size)]


def _cross_validate(examples: Examples, request: Request) -> tuple[ConfusionMatrix, list[float]]:
    count, rows = request.folds or 0, len(examples.labels)
    if count > rows:
        raise InputError(f"--cv {count} needs a row for each fold, and there are {rows:,}.")
    fold_of = folds(examples.labels, count, request.settings.random_state)
    pooled, accuracies = ConfusionMatrix(examples.classes.tolist()), []
    for fold in range(count):
        learning = examples.take(np.flatnonzero(fold_of != fold))
        model, _ = _fit(learning, request, f"Fold {fold + 1} of {count}")
        card = _measure(model, examples.take(np.flatnonzero(fold_of == fold)))
        pooled.confusion += card.confusion
        accuracies.append(card.accuracy)
    return pooled, accuracies


def _curve(
    learning: Examples, judge: Judge, trained: Trained, request: Request
) -> list[CurvePoint]:
    """Models of growing shares of the rows, up to the one that is already there."""
    assert trained.test
    points = {}
    with quietly():
        for share in _CURVE_SHARES:
            is_left = held_out(learning.labels, 1 - share, request.settings.random_state)
            rows = np.flatnonzero(~is_left)
            model, accuracy = _fit(learning.take(rows), request, "Drawing the learning curve")
            points[len(rows)] = CurvePoint(len(rows), accuracy, judge(model).accuracy)
    most = trained.fitted_rows
    points[most] = CurvePoint(most, trained.train_accuracy, trained.test.accuracy)
    return list(points.values())
