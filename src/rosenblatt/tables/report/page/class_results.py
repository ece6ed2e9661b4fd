"""Where a model of classes is right and wrong: for every reader, and then for a specialist."""

import numpy as np

from rosenblatt.tables.report.page.charts import (
    N_COLOURS,
    Chart,
    Series,
    guide,
    round_axis,
    share_axis,
)
from rosenblatt.tables.report.page.parts import (
    Content,
    Facts,
    Figure,
    Fold,
    Gallery,
    Heading,
    Listing,
    Meter,
    Noted,
    Section,
)
from rosenblatt.tables.report.page.words import (
    amount,
    listing,
    name,
    percentage,
    rows,
    say,
    sentences,
)
from rosenblatt.tables.report.ranking_curves import commonest_ranked, ranking_curve
from rosenblatt.tables.report.training import TrainingReport
from rosenblatt.tables.targets.classes import ClassMeasurement

#: So many classes are in plain view, and up to so many more are folded away.
_MAX_SHOWN = 12
_MAX_FOLDED = 88
_MAX_POINTS = 150


def results_section(test: ClassMeasurement, label: str) -> Section:
    tested = np.flatnonzero(test.support)
    recalls = test.counts.diagonal()[tested] / test.support[tested]
    hardest_first = tested[np.argsort(recalls, kind="stable")].tolist()
    introduction = say(
        "Each line is one true answer for {label}. “Found” is the share of its rows to which the "
        "model gave that answer. “Right when given” is how often the model was right when it gave "
        "that answer.",
        label=name(label),
    )
    caption = say("The answers on the test rows, with the hardest to find first.")
    if len(tested) > _MAX_SHOWN:
        caption = say(
            "The {shown} answers that are hardest to find, out of {count}.",
            shown=_MAX_SHOWN,
            count=len(tested),
        )
    if len(tested) < len(test.classes):
        n_untested = len(test.classes) - len(tested)
        untested = say("Left out, for lack of test rows: {count}.", count=n_untested)
        caption = sentences(caption, untested)
    table = _class_table(test, hardest_first[:_MAX_SHOWN])
    parts: list[Content] = [introduction, Figure(table, caption)]

    others = hardest_first[_MAX_SHOWN:]
    if others:
        caption = say("The other answers, again with the hardest first.")
        if len(others) > _MAX_FOLDED:
            left_out = say("The {count} easiest are left out.", count=len(others) - _MAX_FOLDED)
            caption = sentences(caption, left_out)
        table = _class_table(test, others[:_MAX_FOLDED])
        parts.append(Fold(say("The other answers"), [Figure(table, caption)]))
    return Section("results", say("What it finds, and what it misses"), parts)


def _class_table(test: ClassMeasurement, indices: list[int]) -> Listing:
    headings = [
        Heading(say("True answer"), 42),
        Heading(say("Test rows"), 14, is_number=True),
        Heading(say("Found"), 28),
        Heading(say("Right when given"), 16, is_number=True),
    ]
    by_label = test.per_class()
    lines: list[list[Content]] = []
    for index in indices:
        label = test.classes[index]
        figures = by_label[label]
        is_given = test.counts[:, index].any() or test.unknown[index]
        lines.append(
            [
                Noted(name(label), _commonest_mistake(test, index)),
                amount(figures["support"]),
                Meter(figures["recall"], percentage(figures["recall"])),
                percentage(figures["precision"]) if is_given else say("never given"),
            ]
        )
    return Listing(headings, lines)


def _commonest_mistake(test: ClassMeasurement, index: int) -> str:
    mistakes = test.counts[index].copy()
    mistakes[index] = 0
    if not mistakes.any():
        return ""
    other = int(mistakes.argmax())
    mistake = say(
        "{rows} mistaken for {answer}",
        rows=rows(float(mistakes[other])),
        answer=name(test.classes[other]),
    )
    if mistakes.sum() == mistakes[other]:
        return mistake
    rest = amount(float(mistakes.sum() - mistakes[other]))
    return say("{mistake}, and {count} for others", mistake=mistake, count=rest)


def technical_parts(report: TrainingReport) -> list[Content]:
    test = report.class_test
    on_training = say(
        "{figure}, for the model that learnt from {rows}, on those rows.",
        figure=percentage(report.training_score, 1),
        rows=rows(report.training_rows),
    )
    entries: list[tuple[str, str]] = [(say("Accuracy in training"), on_training)]
    if not test:
        return [Facts(entries)]

    on_test = say("{share} of the test rows are right.", share=percentage(test.accuracy, 1))
    entries.insert(0, (say("Accuracy"), on_test))
    if report.fold_scores:
        folds = listing([percentage(score, 1) for score in report.fold_scores])
        entries.append((say("Accuracy in each round"), folds))
    if test.auc is not None:
        auc = say(
            "{auc}. This is how often a row that has an answer is ranked above one that has not. "
            "Chance gets 0.5, and a perfect model 1.",
            auc=f"{test.auc:.3f}",
        )
        entries.append(("AUC", auc))
    if test.log_loss is not None:
        loss = say(
            "{loss}. This is a penalty for giving the true answer a low chance. A perfect model "
            "gets 0.",
            loss=f"{test.log_loss:.3f}",
        )
        entries.append((say("Log loss"), loss))
    return [Facts(entries), *_ranking_figures(test)]


def _ranking_figures(test: ClassMeasurement) -> list[Content]:
    drawn = commonest_ranked(test, N_COLOURS)
    if not drawn:
        return []
    figures = [_roc(test, drawn), _precision(test, drawn), _lift(test, drawn)]
    if test.has_probabilities:
        figures.append(_calibration(test, drawn))
    introduction = say("In these charts the test rows are flagged in turn, from the likeliest on.")
    if len(drawn) < len(test.rankings):
        left_out = say(
            "They show the {shown} commonest of the {count} answers.",
            shown=len(drawn),
            count=len(test.classes),
        )
        introduction = sentences(introduction, left_out)
    return [introduction, Gallery(figures)]


def _curves(test: ClassMeasurement, drawn: list[int], panel: str) -> list[Series]:
    curves = []
    for colour, index in enumerate(drawn):
        x, y = ranking_curve(test.rankings[index], panel, _MAX_POINTS)
        curves.append(Series(x, y, "line", name(test.classes[index]), colour))
    return curves


def _roc(test: ClassMeasurement, drawn: list[int]) -> Figure:
    caption = say("ROC curve: finds against false alarms. Nearer the top left is better.")
    series = [*_curves(test, drawn, "roc"), guide([0, 1], [0, 1], say("Picking at random"))]
    x = share_axis(say("Share of the other rows that are flagged"))
    return Figure(Chart(x, share_axis(say("Found (recall)")), series, caption), caption)


def _precision(test: ClassMeasurement, drawn: list[int]) -> Figure:
    caption = say("Precision and recall: what finding more costs. Nearer the top right is better.")
    x = share_axis(say("Found (recall)"))
    y = share_axis(say("Right when given (precision)"))
    return Figure(Chart(x, y, _curves(test, drawn, "pr"), caption), caption)


def _lift(test: ClassMeasurement, drawn: list[int]) -> Figure:
    caption = say("Lift: how many times as common an answer is among flagged rows as among all.")
    series = [*_curves(test, drawn, "lift"), guide([0, 1], [1, 1], say("Picking at random"))]
    y = round_axis(0, max(each.y.max() for each in series), say("Times as common"))
    return Figure(Chart(share_axis(say("Share of all rows flagged")), y, series, caption), caption)


def _calibration(test: ClassMeasurement, drawn: list[int]) -> Figure:
    caption = say("Calibration: near the dashed line, a chance can be taken at its word.")
    curves = _curves(test, drawn, "calibration")
    dots = [Series(curve.x, curve.y, "dots", colour=curve.colour) for curve in curves]
    # The chances of a rare class are all small, so they are drawn closer up.
    reach = max(max(curve.x.max(), curve.y.max()) for curve in curves)
    x = share_axis(say("Chance that the model gives"), reach)
    y = share_axis(say("Share that truly has the answer"), reach)
    perfect = guide([0, x.high], [0, x.high], say("Perfect"))
    return Figure(Chart(x, y, [*curves, *dots, perfect], caption), caption)
