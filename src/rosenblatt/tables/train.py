"""The verb ``train``: read, fit a model, measure it, fit it again on all the rows, and save it."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import Message, Note, no_note
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.common.threads import allowed_threads, in_background, limited_to
from rosenblatt.errors import needs_extra
from rosenblatt.io.read import read_chunks
from rosenblatt.io.table import Table
from rosenblatt.learning.batches import check_batchable
from rosenblatt.learning.dataset import Batch
from rosenblatt.models.file import write_model
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.examples import example_rows
from rosenblatt.tables.fit import TableFit, fit_table
from rosenblatt.tables.predict import measure_chunks
from rosenblatt.tables.ranking import UnmetGoalError
from rosenblatt.tables.report.training import CurvePoint, TrainingReport
from rosenblatt.tables.sources import REFIT_STAGE, RowSource
from rosenblatt.tables.sources.memory import read_into_memory
from rosenblatt.tables.splits import note_repeats
from rosenblatt.tables.targets import Measurement, Target
from rosenblatt.tables.verbs import check_train_outputs


class _ScoredFit(NamedTuple):
    """A fit, and how it does on the rows that it learnt from."""

    fit: TableFit
    n_rows: int
    score: float


def train(config: TrainConfig, reporter: Reporter) -> TrainingReport:
    """Do all that ``rosenblatt train`` does."""
    outputs = config.outputs
    if outputs.output or outputs.plot or outputs.html:
        check_train_outputs(config, reporter.note)
    with limited_to(config.jobs):
        report = _train_and_save(config, reporter)
        # Matplotlib takes long to import, so it comes only when it is asked for.
        if outputs.plot:
            from rosenblatt.tables.report.quality_plots import save_learning_curve

            save_learning_curve(outputs.plot, report, reporter.note)
        if outputs.html:
            from rosenblatt.tables.report.page import write_report

            write_report(outputs.html, report, config, reporter)
    return report


def _train_and_save(config: TrainConfig, reporter: Reporter) -> TrainingReport:
    with _open_source(config, reporter) as source:
        report = _train_on(source, config, reporter)
        if config.outputs.output:
            # The model is saved inside the block, because leaving it deletes a stream's checkpoint.
            write_model(report.final_model, config.outputs.output)
    return report


def _open_source(config: TrainConfig, reporter: Reporter) -> AbstractContextManager[RowSource]:
    """Read the rows into the place that the options ask for. Each row source has a case here."""
    option = config.out_of_memory_option
    if option is None:
        return nullcontext(read_into_memory(config, reporter))
    check_batchable(config.settings, Message("with ", option))
    if config.large_data.scheduler is None:
        from rosenblatt.tables.sources.disk import read_onto_disk

        return read_onto_disk(config, reporter)
    with needs_extra("dask", Message(option)):
        from rosenblatt.tables.sources.cluster import read_onto_cluster
    return read_onto_cluster(config, reporter)


def _train_on(source: RowSource, config: TrainConfig, reporter: Reporter) -> TrainingReport:
    """Fit and measure a model. If one is to be kept, fit that on the held-out rows too."""
    profile = source.profile
    profile.target.suited(config.model)  # A fault in the options should show before any work.
    if not (config.refits and profile.has_holdout):
        return _fit_and_measure(source, config, reporter)

    threads = allowed_threads()

    def refit(reporter: Reporter) -> _ScoredFit:
        # Whichever fit ends first leaves its processors to the other.
        with limited_to(threads):
            return _fit_and_score(source, config, reporter, REFIT_STAGE)

    if source.has_room_for_two_fits(config.model):
        with in_background(refit, reporter, REFIT_STAGE) as wait_for_refit:
            report = _fit_and_measure(source, config, reporter)
            final = wait_for_refit()
    else:
        report = _fit_and_measure(source, config, reporter)
        final = refit(reporter)
    report = replace(report, final_model=final.fit.model)
    if config.outputs.output:
        # The report speaks of the model that is saved.
        report = replace(
            report,
            shown_model=final.fit.model,
            training_rows=final.n_rows,
            training_score=final.score,
        )
    return report


def _fit_and_measure(source: RowSource, config: TrainConfig, reporter: Reporter) -> TrainingReport:
    """Fit a model on the rows that are not held out, and measure it as the options say."""
    profile = source.profile
    # The model matches the test rows' columns by itself.
    reading = replace(config.reading, label=None, features=None, drop=None, weight=None)
    test_chunks = _read_test_chunks(source, config, reading, reporter.note)

    def measure(fit: TableFit, note: Note = no_note) -> Measurement:
        if test_chunks is None:
            return _measure_on_holdout(source, fit)
        return measure_chunks(fit.model, fit.hashes, test_chunks, reading, note)

    folds = _cross_validate(source, config, reporter)
    # The report of a model that is fitted again and saved has the training score of that one.
    is_replaced = config.outputs.output and config.refits and profile.has_holdout
    is_scored = bool(config.outputs.plot) or not is_replaced
    # A cluster hands out each part of its rows only once, so the page's examples share them.
    rows = source.training_rows()
    trained = _fit_and_score(rows, config, reporter, "Training", is_scored=is_scored)
    if profile.has_holdout:
        rows = source.holdout_rows(trained.fit.model.encoder())
    examples = None
    if config.outputs.html:
        examples = example_rows(rows, trained.fit.model, profile.has_holdout)
    on_holdout = _measure_on(rows, trained.fit) if profile.has_holdout else None
    del rows  # The test file may need their memory.
    test = None
    test_caption = "held-out rows" if test_chunks is None else "test rows"
    curve = []
    if test_chunks is not None or profile.has_holdout:
        test = on_holdout or measure(trained.fit, reporter.note)
        if config.outputs.plot and config.out_of_memory_option is None:
            curve = _learning_curve(source, config, reporter, measure)
            curve = [point for point in curve if point.rows != trained.n_rows]
            curve.append(CurvePoint(trained.n_rows, trained.score, test.score))
    elif folds:
        test = sum(folds[1:], folds[0])
    # Where the split kept copies together, rows that still repeat only look alike once encoded.
    is_own_split = test_chunks is None and config.outputs.split_by is None
    if test and not (is_own_split and profile.copy_columns is not None):
        note_repeats(test.repeats, profile.chance_of_repeat, test_caption, reporter.note)
    if folds and test_chunks is None:
        test_caption = "rows, each held out once"
    return TrainingReport(
        notes=reporter.notes,
        profile=profile,
        shown_model=trained.fit.model,
        final_model=trained.fit.model,
        training_rows=trained.n_rows,
        training_score=trained.score,
        test=test,
        test_caption=test_caption,
        fold_scores=[fold.score for fold in folds],
        curve=curve,
        examples=examples,
    )


def _fit_and_score(
    rows: RowSource,
    config: TrainConfig,
    reporter: Reporter,
    stage: str,
    describes_columns: bool = True,
    is_scored: bool = True,
) -> _ScoredFit:
    fit = fit_table(rows, config.model, reporter, stage=stage, describes_columns=describes_columns)
    if not is_scored:
        return _ScoredFit(fit, rows.n_rows, np.nan)
    target = rows.profile.target
    total, weight = rows.total(partial(_score_batch, target, fit.model))
    return _ScoredFit(fit, rows.n_rows, target.training_score(float(total / weight)))


def _score_batch(target: Target, model: FittedModel, batch: Batch) -> np.ndarray:
    """The sum of the rows' scores, and the sum of their weights."""
    total = target.training_total(model, batch.X, batch.labels, batch.sample_weight)
    return np.array([total, batch.weights_or_ones().sum()])


def _read_test_chunks(
    source: RowSource, config: TrainConfig, reading: ReadOptions, note: Note
) -> Iterable[Table] | None:
    """Read the test file's first chunk now, so that a fault in its columns shows at once."""
    if config.outputs.test is None:
        return None
    schema = source.profile.schema
    chunks = read_chunks(
        config.outputs.test, replace(reading, expected=schema, levels=frozenset()), note
    )
    first = next(chunks)
    schema.match(first, note)
    if config.out_of_memory_option:
        return chain([first], chunks)
    # A learning curve measures on them several times.
    return [first, *chunks]


def _measure_on_holdout(source: RowSource, fit: TableFit) -> Measurement:
    return _measure_on(source.holdout_rows(fit.model.encoder()), fit)


def _measure_on(rows: RowSource, fit: TableFit) -> Measurement:
    return rows.total(partial(_measure_batch, rows.profile.target, fit))


def _measure_batch(target: Target, fit: TableFit, batch: Batch) -> Measurement:
    measurement = target.measurement(fit.model)
    for span, X, scores in fit.model.scores_by_span(batch.X):
        weights = None if batch.sample_weight is None else batch.sample_weight[span]
        measurement.add_rows(fit.model, X, batch.labels[span], scores, fit.hashes, weights)
    return measurement


def _cross_validate(
    source: RowSource, config: TrainConfig, reporter: Reporter
) -> list[Measurement]:
    """A measurement for each fold, or none without the option ``cv``."""
    if not config.outputs.cv:
        return []
    measurements = []
    for number, fold in enumerate(source.folds(config.outputs.cv), 1):
        stage = f"Fold {number} of {config.outputs.cv}"
        fit = fit_table(
            fold.training_rows(), config.model, reporter, stage=stage, describes_columns=False
        )
        measurements.append(_measure_on_holdout(fold, fit))
    return measurements


def _learning_curve(
    source: RowSource,
    config: TrainConfig,
    reporter: Reporter,
    measure: Callable[[TableFit], Measurement],
) -> list[CurvePoint]:
    """How models of fewer training rows do, on those rows and by ``measure``."""
    by_size = {}
    for rows in source.smaller_training_sets():
        try:
            stage = "Drawing the learning curve"
            trained = _fit_and_score(rows, config, reporter, stage, describes_columns=False)
        except UnmetGoalError:
            # So few rows may hold no threshold that meets the goal.
            continue
        test = measure(trained.fit)
        by_size[trained.n_rows] = CurvePoint(trained.n_rows, trained.score, test.score)
    return list(by_size.values())
