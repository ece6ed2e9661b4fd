"""How far off a model of a quantity is: for every reader, and then for a specialist."""

from dataclasses import replace

import numpy as np

from rosenblatt.tables.report.page.charts import Chart, Series, guide, level_axis
from rosenblatt.tables.report.page.parts import (
    Content,
    Facts,
    Figure,
    Gallery,
    Heading,
    Listing,
    Section,
)
from rosenblatt.tables.report.page.words import amount, listing, percentage, rows, say, sentences
from rosenblatt.tables.report.quantities import plotted_range
from rosenblatt.tables.report.training import TrainingReport
from rosenblatt.tables.targets.quantity import REPORTED_LEVEL, PlottedRows, QuantityMeasurement

_N_BANDS = 5
_MIN_ROWS_A_BAND = 5


def error_within(points: PlottedRows, share: float) -> float:
    """The least error that this share of the rows stay within."""
    errors = np.abs(points.true - points.predicted)
    order = np.argsort(errors)
    running = np.cumsum(points.weights[order])
    return float(errors[order[running.searchsorted(share * running[-1])]])


def errors_section(test: QuantityMeasurement, label: str) -> Section:
    introduction = say("Here the model's predictions for the test rows stand beside the truth.")
    figures = [_scatter(test, label)]
    if len(test.points.true) >= _N_BANDS * _MIN_ROWS_A_BAND:
        figures.append(_bands(test.points))
    if len(test.points.true) < test.rows:
        sample = say(
            "They are those of {rows}, picked at random.", rows=rows(len(test.points.true))
        )
        introduction = sentences(introduction, sample)
    return Section("results", say("How close it comes"), [introduction, Gallery(figures)])


def _scatter(test: QuantityMeasurement, label: str) -> Figure:
    true, predicted, _ = test.points
    x = level_axis(*plotted_range(test.points), say("True {label}", label=label))
    y = replace(x, title=say("Predicted {label}", label=label))
    caption = say(
        "Each dot is a row. Above the dashed line the model said too much, and below it too little."
    )
    is_beyond = (np.minimum(true, predicted) < x.low) | (np.maximum(true, predicted) > x.high)
    if is_beyond.any():
        beyond = say("Drawn on the edge, but lying beyond it: {rows}.", rows=rows(is_beyond.sum()))
        caption = sentences(caption, beyond)
    ends = [x.low, x.high]
    series = [Series(true, predicted, "dots"), guide(ends, ends, say("Perfect"))]
    return Figure(Chart(x, y, series, caption, "tall"), caption)


def _bands(points: PlottedRows) -> Figure:
    """The rows in groups, by what was predicted. That is all that a reader knows of a new row."""
    running = np.cumsum(points.weights[np.argsort(points.predicted)])
    places = running.searchsorted(running[-1] * np.arange(1, _N_BANDS) / _N_BANDS)
    band_of_row = np.sort(points.predicted)[places].searchsorted(points.predicted)
    lines = []
    for band in np.unique(band_of_row):
        true, predicted, weights = (values[band_of_row == band] for values in points)
        lines.append(
            [
                say("{low} to {high}", low=amount(predicted.min()), high=amount(predicted.max())),
                amount(np.average(predicted, weights=weights)),
                amount(np.average(true, weights=weights)),
                amount(np.average(np.abs(true - predicted), weights=weights)),
            ]
        )
    headings = [
        Heading(say("Where it predicts"), 5),
        Heading(say("Average prediction"), 4, is_number=True),
        Heading(say("Average truth"), 4, is_number=True),
        Heading(say("Average error"), 4, is_number=True),
    ]
    caption = say(
        "The rows in groups, from the lowest predictions to the highest. The error is the distance "
        "from the truth, up or down."
    )
    return Figure(Listing(headings, lines), caption)


def technical_errors(report: TrainingReport) -> list[Content]:
    test = report.quantity_test
    entries = []
    if test:
        rmse = say(
            "{error}, against {baseline} by guessing. This is the root of the mean squared error, "
            "in which large errors count for more.",
            error=amount(test.rmse, 4),
            baseline=amount(report.baseline_rmse, 4),
        )
        entries.append(("RMSE", rmse))
        entries.append(
            ("MAE", say("{error}. This is the average error.", error=amount(test.mae, 4)))
        )
    if test and test.r2 is not None:
        r2 = say("{r2}. Guessing gets 0, and a perfect model 1.", r2=f"{test.r2:.3f}")
        entries.append(("R²", r2))
    if test and test.coverage is not None:
        coverage = say(
            "The model can give a range that should hold the truth in {level} of the rows. In the "
            "test it did so in {share}.",
            level=percentage(REPORTED_LEVEL),
            share=percentage(test.coverage, 1),
        )
        entries.append((say("Intervals"), coverage))
    if report.fold_scores:
        folds = listing([amount(score, 4) for score in report.fold_scores])
        entries.append((say("RMSE in each round"), folds))
    on_training = say(
        "{figure}, for the model that learnt from {rows}, on those rows.",
        figure=amount(report.training_score, 4),
        rows=rows(report.training_rows),
    )
    entries.append((say("RMSE in training"), on_training))
    return [Facts(entries)]
