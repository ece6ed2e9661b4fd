"""How the model was tested and saved. Its settings and training's notes follow, folded away."""

from collections.abc import Callable
from pathlib import Path

import rosenblatt
from rosenblatt.common.messages import counted, translated
from rosenblatt.features.columns.base import CONSTANT, ID
from rosenblatt.io.read import name_of
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.training_run import STOP_REASONS
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.report.page.parts import Bullets, Content, Facts, Fold, Section
from rosenblatt.tables.report.page.story import Story
from rosenblatt.tables.report.page.words import code, name, names, note, rows, say, sentences
from rosenblatt.tables.report.summary import changed_settings
from rosenblatt.tables.report.training import TrainingReport
from rosenblatt.tables.steering import shown_directions

_MAX_NOTES = 30


def how_tested(report: TrainingReport, config: TrainConfig, shown: Callable[[str], str]) -> str:
    """On which rows the model was measured, for a caption."""
    by_weight = "" if report.profile.weights is None else say("Rows count by their weights.")
    return sentences(_test_rows(report, config, shown), by_weight)


def _test_rows(report: TrainingReport, config: TrainConfig, shown: Callable[[str], str]) -> str:
    if not report.test:
        return say("Measured on the {rows} that it learnt from.", rows=rows(report.training_rows))
    n_rows = rows(report.test.rows)
    if config.outputs.test is not None:
        return say(
            "Measured on the {rows} of {source}, the “test rows”, which it did not learn from.",
            rows=n_rows,
            source=name(shown(name_of(config.outputs.test))),
        )
    if report.fold_scores:
        return say(
            "Measured on all {rows}, in {count} rounds. In each round some were hidden while the "
            "model learnt: the “test rows”.",
            rows=n_rows,
            count=len(report.fold_scores),
        )
    return say(
        "Measured on {rows}, the “test rows”, which were hidden while the model learnt.",
        rows=n_rows,
    )


def method_section(
    report: TrainingReport, config: TrainConfig, story: Story, shown: Callable[[str], str]
) -> Section:
    parts: list[Content] = [
        _measured_model(report, config),
        _saved_model(report, config),
        Fold(say("Figures for specialists"), story.technical_parts()),
        Fold(
            say("Columns and settings"), [Facts(_columns(report) + _settings(report.shown_model))]
        ),
    ]
    if report.notes:
        notes = [note(shown(text)) for text in report.notes[:_MAX_NOTES]]
        if len(report.notes) > _MAX_NOTES:
            notes.append(say("Further notes: {count}.", count=len(report.notes) - _MAX_NOTES))
        parts.append(Fold(say("The program's notes"), [Bullets(notes)]))
    return Section("method", say("How the model was made"), parts)


def _measured_model(report: TrainingReport, config: TrainConfig) -> str:
    n_rows = int(report.profile.counts.sum())
    if not report.test:
        text = say("The model learnt from all {rows}, and was not tested.", rows=rows(n_rows))
    elif config.outputs.test is not None:
        text = say(
            "The model learnt from all {rows}, and was tested on {test_rows} of another table.",
            rows=rows(n_rows),
            test_rows=rows(report.test.rows),
        )
    elif report.fold_scores:
        text = say(
            "The rows were split into {count} parts. Each part tested a model that had learnt "
            "from the others, and the figures are those of all these tests together. The reasons "
            "come from a model that learnt in the same way from all {rows}.",
            count=len(report.fold_scores),
            rows=rows(n_rows),
        )
    else:
        text = say(
            "The model that was measured learnt from {rows}, and was tested on the other "
            "{test_rows}.",
            rows=rows(n_rows - report.test.rows),
            test_rows=rows(report.test.rows),
        )
    if report.test and config.outputs.split_by is not None and config.outputs.test is None:
        column = name(str(config.outputs.split_by))
        text = sentences(text, say("The column {column} decided the split.", column=column))
    if config.start_path:
        earlier = say(
            "It went on from an earlier model, {file}.", file=name(config.start_path.name)
        )
        text = sentences(text, earlier)
    if report.profile.weights is not None:
        weighted = say(
            "Each row counts by its weight, in learning and in the test. Together they stand for "
            "{rows}.",
            rows=rows(float(report.profile.weights.sum())),
        )
        text = sentences(text, weighted)
    return text


def _saved_model(report: TrainingReport, config: TrainConfig) -> str:
    if config.outputs.output is None:
        return ""
    file = name(Path(config.outputs.output).name)
    if not report.shows_second_model:
        return say("That model is saved as {file}.", file=file)
    return say(
        "The model that is saved as {file} is a second one. It learnt in the same way from all "
        "{rows}, so no rows were left to test it on, but it should do about as well. The effects "
        "of the columns on this page are the saved model's. The test results and the examples are "
        "the first one's.",
        file=file,
        rows=rows(report.training_rows),
    )


def _columns(report: TrainingReport) -> list[tuple[str, str]]:
    types = report.profile.types
    with_gaps = [part.column for part in report.shown_model.encoder().narrow if part.flagged]
    directions = shown_directions(report.shown_model)
    weight = report.profile.schema.weight
    groups = [
        (say("Read as numbers"), types.of_kind("number")),
        (say("Read as categories"), types.of_kind("category")),
        (say("Read as dates or times"), types.of_kind("date")),
        (say("Read as free text"), types.of_kind("text")),
        (say("Empty cells filled in"), with_gaps),
        (say("Prescribed to raise only"), [each for each in directions if directions[each] > 0]),
        (say("Prescribed to lower only"), [each for each in directions if directions[each] < 0]),
        (say("The rows' weights"), [weight] if weight else []),
        (say("Unused: they only name the rows"), types.of_kind(ID)),
        (say("Unused: they never change"), types.of_kind(CONSTANT)),
    ]
    return [(title, names(columns, most=60)) for title, columns in groups if columns]


def _settings(model: FittedModel) -> list[tuple[str, str]]:
    outcome = model.fit.outcome
    run = say(
        "It took {epochs} (passes over the rows), and stopped because {reason}.",
        epochs=counted(outcome.epochs, "epoch"),
        reason=translated(STOP_REASONS[outcome.stop_reason]),
    )
    if model.units and model.units.forest:
        shape = say("A weight for each value, curves for numbers, and rules for groups of rows.")
    elif model.units:
        shape = say("A weight for each value, and curves for numbers.")
    elif model.fit.model.linear_weights():
        shape = say("A weight for each number, value or word.")
    else:
        shape = say("A kernel or a vote, which has no weight for each column.")
    if model.units and model.units.crosses:
        shape = sentences(shape, say("Codes and pairs of values have weights too."))
    settings = changed_settings(model)
    return [
        (say("Algorithm"), say("Perceptron, in the form {name}.", name=code(model.algorithm))),
        (say("What the formula holds"), shape),
        (say("Training"), run),
        (say("Settings"), code(settings) if settings else say("The defaults.")),
        (say("Program"), f"rosenblatt {rosenblatt.__version__}"),
    ]
