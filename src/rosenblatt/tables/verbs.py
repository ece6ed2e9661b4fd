"""The verbs that use a fitted model of rows: ``predict``, ``evaluate``, ``inspect``, ``export``.

Each imports its own report or writer, so that no verb waits for another's imports.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rosenblatt.common.messages import Note, Option, hint
from rosenblatt.common.options import (
    Columns,
    EvaluateOptions,
    ExportOptions,
    InspectOptions,
    PredictOptions,
    QueryOptions,
    choices,
)
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import Report
from rosenblatt.common.threads import limited_to
from rosenblatt.errors import InputError
from rosenblatt.features.labels import only_for_classes
from rosenblatt.io.outputs import (
    GRAPH,
    MODEL,
    PAGE,
    PICTURE,
    QUALITY_PANELS,
    QUERY,
    Kind,
    check_outputs,
    check_paths,
    check_picture,
    check_replaces,
    note_misleading_name,
    replacing,
)
from rosenblatt.io.read import Data, is_path, name_of, paths_of
from rosenblatt.io.table import Schema, Table
from rosenblatt.models.file import of_rows, read_any_model, read_model
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.predict import measure_chunks, read_for, score_chunks

if TYPE_CHECKING:
    from rosenblatt.io.table_files import Chunk
    from rosenblatt.tables.report.predictions import PredictionTable

#: How many terms an explanation has, unless ``top`` says otherwise.
_TERMS_EXPLAINED = 3
#: The columns that ``predict`` writes after ``prediction``.
_ANSWER_NAME = re.compile(
    r"(?:probability|score)(?:_.*)?|(?:prediction|reason)_\d+|low|high|explanation", re.DOTALL
)
#: What a copied column's name may gain: an apostrophe that guards it, or a number if it is taken.
_ADDED_TO_A_NAME = re.compile(r"^'| \(\d+\)$")


def check_train_outputs(config: TrainConfig, note: Note) -> None:
    """Refuse, before the work, an output of ``train`` that cannot or should not be written."""
    outputs = config.outputs
    check_picture(outputs.plot)
    inputs = [*config.paths, *paths_of(outputs.test)]
    # The new model may replace the one that it goes on from, but a picture or a page may not.
    check_paths([outputs.plot, outputs.html], [config.start_path])
    kinds = [(outputs.output, MODEL), (outputs.plot, PICTURE), (outputs.html, PAGE)]
    check_outputs(kinds, inputs, outputs.force)
    note_misleading_name(outputs.output, note)


def predict(
    model_path: Path,
    data: Data,
    options: PredictOptions,
    reporter: Reporter,
    print_text: Callable[[str], None],
) -> int:
    """Write a prediction for each row of ``data``, and return how many were written.

    They go to the file ``options.output``. If there is none, ``print_text`` gets them as CSV.
    """
    from rosenblatt.io.table_files import CellGuard, delimited, is_workbook, table_file
    from rosenblatt.tables.report.predictions import PredictionTable, count_rows

    output = options.output
    check_outputs([(output, _PREDICTIONS)], [model_path, *paths_of(data)], options.force)
    model = read_model(model_path).deciding(**options.deciding.given())
    if options.deciding.threshold is not None or options.sort or options.limit:
        model.note_default_positive(reporter.note)
    n_terms = 0
    if options.explain:
        n_terms = options.top or _TERMS_EXPLAINED
    table = PredictionTable(model, options.copy, options.answers, n_terms, is_workbook(output))

    # Control characters are safe only in a plain file. A pipe may lead to a terminal.
    is_plain_file = output is not None and (output.is_file() or not output.exists())
    guard = CellGuard(formulas=not options.raw, controls=not (options.raw or is_plain_file))
    writer: AbstractContextManager[Callable[[Chunk], object]]
    writer = table_file(output, guard) if output else nullcontext(delimited(print_text, guard))
    n_rows = 0
    with limited_to(options.threads.jobs), writer as write:
        for columns in table.finished(_predictions(model, table, data, options, reporter)):
            write(columns)
            n_rows += count_rows(columns)
    guard.note_changes(reporter.note)
    return n_rows


def _predictions(
    model: FittedModel,
    table: "PredictionTable",
    data: Data,
    options: PredictOptions,
    reporter: Reporter,
) -> Iterator["Chunk"]:
    """Read and score the rows, and give the columns to write, a chunk at a time."""
    chunks = read_for(model.encoder(), data, options.reading, reporter)
    if options.output:
        chunks = _checking_copies(options.output, model, chunks, options)
    scored = score_chunks(model, chunks, options.reading, reporter.note)
    if options.sort or options.limit:
        return table.likeliest_first(scored, options.limit)
    return table.in_order(scored)


def _ends_in_predictions(path: Path) -> bool:
    """Whether a table has the column ``prediction``, and after it only what ``predict`` adds."""
    from rosenblatt.io.table_files import written_names

    names = written_names(path)
    if "prediction" not in names:
        return False
    later_names = names[names.index("prediction") + 1 :]
    return all(_ANSWER_NAME.fullmatch(name) for name in later_names)


_PREDICTIONS = Kind("a table of predictions alone", _ends_in_predictions)


def _checking_copies(
    output: Path, model: FittedModel, tables: Iterator[Table], options: PredictOptions
) -> Iterator[Table]:
    """The same chunks. The first tells which of the output's present columns are mere copies."""
    for number, table in enumerate(tables):
        if number == 0:
            has_only_copies = partial(_has_only_copies, model.encoder().schema, table, options.copy)
            check_replaces(output, Kind(_PREDICTIONS.name, has_only_copies), options.force)
        yield table


def _has_only_copies(schema: Schema, data: Table, copy: Columns, path: Path) -> bool:
    """Whether the columns before a file's predictions are from ``data``, and no training table."""
    from rosenblatt.io.table_files import written_names

    def stems(names: Iterable[str]) -> set[str]:
        return {_ADDED_TO_A_NAME.sub("", name) for name in names}

    present = stems(takewhile(lambda name: name != "prediction", written_names(path)))
    if not present <= stems(["row", *data.columns]):
        return False
    features = stems(schema.used)
    if not features or not features <= present:
        return True
    # With all the features it looks like a training table, unless this run copies them too.
    return schema.label != "prediction" and features <= stems(data.find_all(copy))


def evaluate(
    model: FittedModel,
    model_path: Path | None,
    data: Data,
    options: EvaluateOptions,
    reporter: Reporter,
) -> Report:
    """Measure a model on labelled ``data``. Its file, if it has one, is kept from being a plot."""
    from rosenblatt.tables.report.evaluation import evaluation_report
    from rosenblatt.tables.splits import note_training_rows

    for name in ("word", "lexicon", "errors"):
        if name in options.given():
            fault = " applies only to a model from 'rosenblatt train-tagger'."
            raise InputError(Option(name), fault)
    check_picture(options.plot)
    check_outputs([(options.plot, PICTURE)], [model_path, *paths_of(data)], options.force)
    panels = _quality_panels(options)
    model = model.deciding(**options.deciding.given())
    if model.quantity and options.draw:
        raise only_for_classes(Option("draw"))
    if "calibration" in panels:
        model.require_probabilities(hint("{draw='calibration'}"))

    training_rows = model.description.rows if model.description else None
    reading = replace(options.reading, weight=options.weight)
    chunks = read_for(model.encoder(), data, reading, reporter)
    with limited_to(options.threads.jobs):
        measured = measure_chunks(model, training_rows, chunks, reading, reporter.note)
    if training_rows:
        note_training_rows(measured.repeats, training_rows, name_of(data), reporter.note)
    if options.plot:
        from rosenblatt.tables.report.quality_plots import save_quality

        save_quality(options.plot, measured, panels, reporter.note)
    return evaluation_report(measured, reporter.notes)


def _quality_panels(options: EvaluateOptions) -> Sequence[str]:
    """The panels that the plot of ``evaluate`` is to have."""
    draw = options.draw
    if draw and not options.plot:
        raise InputError(hint("{draw} says what {plot} shows. Add that."))
    if not isinstance(draw, str):
        draw = ",".join(draw or ["confusion"])
    return choices("draw", draw, QUALITY_PANELS)


def inspect(model: FittedModel, options: InspectOptions, reporter: Reporter) -> Report:
    """Describe a model, and draw its most important columns if a plot is wanted."""
    from rosenblatt.tables.report.summary import ModelSummary

    summary = ModelSummary(model.deciding(options.positive), options.top)
    if options.plot:
        summary._plot(options.plot, reporter.note)
    return summary


def export(model_path: Path, options: ExportOptions, reporter: Reporter) -> None:
    """Write a model file in the format that the output's name says."""
    from rosenblatt.tables.export.formats import wants_query

    check_paths([options.output], [model_path])
    if not wants_query(options):
        export_graph(model_path, options, reporter)
        return
    check_replaces(options.output, QUERY, options.force)
    text = export_query(model_path, options.query, reporter, options.probabilities)
    with replacing(options.output) as stream:
        stream.write(text.encode())


def export_graph(model: object, options: ExportOptions, reporter: Reporter) -> None:
    """Write a fitted estimator or pipeline, or a model file, as an ONNX graph."""
    from rosenblatt.tables.export.formats import graph_of, split_pipeline

    model_path = str(model) if is_path(model) else None
    check_outputs([(options.output, GRAPH)], [model_path], options.force)
    transformers, last_step = split_pipeline(model)
    fitted = _model_of_rows(last_step)
    content = graph_of(fitted, transformers, options.probabilities, reporter.note)
    with replacing(options.output) as stream:
        stream.write(content)


def export_query(
    model: object, options: QueryOptions, reporter: Reporter, needs_probabilities: bool = False
) -> str:
    """The SQL of a fitted estimator, or of a model file."""
    from rosenblatt.tables.export.formats import query_of

    fitted = _model_of_rows(model)
    if needs_probabilities:
        fitted.require_probabilities(hint("{probabilities=True}"))
    return query_of(fitted, options, reporter.note)


def _model_of_rows(model: object) -> FittedModel:
    return of_rows(model_of(model), str(model) if is_path(model) else "This")


def model_of(estimator_or_path: Any) -> FittedModel | SequenceModel:
    """The model that a file holds, or that an estimator has fitted."""
    if is_path(estimator_or_path):
        return read_any_model(Path(estimator_or_path))
    return model_of_estimator(estimator_or_path)


def model_of_estimator(estimator: object) -> FittedModel | SequenceModel:
    if not hasattr(estimator, "_to_model"):
        raise InputError(f"This takes a rosenblatt estimator, not a {type(estimator).__name__}.")
    return estimator._to_model()
