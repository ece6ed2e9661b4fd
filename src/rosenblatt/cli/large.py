"""``train`` on data that one machine's memory does not hold: ``--stream`` and ``--scheduler``."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rosenblatt.cli.algorithms import flag_of
from rosenblatt.cli.applying import reading_of_test
from rosenblatt.cli.loading import check_classes_exist, items, label_and_features, read_options
from rosenblatt.cli.output import check_outputs, note
from rosenblatt.cli.progress import training
from rosenblatt.cli.request import MIN_FOR_A_HOLDOUT, Request
from rosenblatt.errors import InputError, needs_extra
from rosenblatt.evaluation.splits import quotas
from rosenblatt.io.builtin import BUILT_IN
from rosenblatt.io.parts import is_pipe, parts_of
from rosenblatt.io.read import read_chunks
from rosenblatt.io.schema import Schema
from rosenblatt.io.table import Table
from rosenblatt.messages import Note, counted
from rosenblatt.pipeline.disk.backend import StreamedRun
from rosenblatt.pipeline.disk.checkpoint import Checkpoint
from rosenblatt.pipeline.profile import Job, Result
from rosenblatt.pipeline.scan import Recipe
from rosenblatt.render.evaluation import ConfusionMatrix
from rosenblatt.render.training import Trained
from rosenblatt.training.batches import check_batchable


@contextmanager
def train_large(
    request: Request, *, stream: bool, resume: bool, scheduler: str | None, plot: Path | None
) -> Iterator[Trained]:
    """Save the model within this: the checkpoint goes only once that has worked."""
    if scheduler is not None and (stream or resume):
        flag = "--stream" if stream else "--resume"
        raise InputError(f"{flag} and --scheduler are two ways to train. Give one.")
    way = "--stream" if scheduler is None else "--scheduler"
    if request.folds:
        raise InputError(f"--cv does not go with {way}. Measure with --holdout or --test.")
    check_batchable(request.settings, f"with {way}")
    job = _job(request)
    check_outputs([request.output, plot], job.paths)
    if scheduler is not None:
        yield _trained(request, _on_cluster(job, scheduler))
        return
    checkpoint = Checkpoint(_checkpoint_folder(request, job, resume))
    run = StreamedRun(job, _flags(request), checkpoint, note, training)
    yield _trained(request, run.train(resume))
    checkpoint.remove()


def _job(request: Request) -> Job:
    return Job(
        request.data,
        parts_of(request.data),
        read_options(request.reading),
        request.settings,
        refits=request.output is not None,
        recipe=partial(_recipe, request),
        check_labels=partial(check_classes_exist, reading=request.reading),
        check_schema=partial(_try_test_file, request),
        quotas=partial(_quotas, request.holdout),
    )


def _recipe(request: Request, first: Table) -> Recipe:
    reading, column_options = request.reading, request.column_options(first)
    label, features = label_and_features(first, reading)
    schema = Schema(first.names, features, label, first.named)
    as_text = frozenset(
        map(str, [label, *(column_options.text or ()), *(column_options.categorical or ())])
    )
    only = None if reading.classes is None else items(reading.classes)
    return Recipe(
        read_options(reading), schema, column_options, first.block is not None, only, as_text
    )


def _quotas(share: float, counts: np.ndarray, note: Note) -> np.ndarray:
    rows = int(counts.sum())
    held = quotas(counts, share if rows >= MIN_FOR_A_HOLDOUT else 0)
    if share and not held.any():
        note(f"{counted(rows, 'row')} are too few to hold any out, so none tests the model.")
    return held


def _try_test_file(request: Request, schema: Schema) -> None:
    """So that a fault in it shows before the epochs, not after them."""
    if request.test and (Path(request.test).is_dir() or not is_pipe(request.test)):
        options = read_options(reading_of_test(request.reading), schema)
        schema.match(next(read_chunks(request.test, options, note)), note)


def _checkpoint_folder(request: Request, job: Job, resume: bool) -> Path | None:
    output = request.output
    if not output or is_pipe(str(output)):
        lack = "the -o MODEL of the broken run, beside which its checkpoint lies"
    elif any(is_pipe(path) or (path in BUILT_IN and not Path(path).exists()) for path in job.paths):
        lack = "DATA in files, which it can tell to be unchanged"
    else:
        return output.with_name(f"{output.name}.checkpoint")
    if resume:
        raise InputError(f"--resume needs {lack}.")
    return None


def _flags(request: Request) -> dict[str, str]:
    """All that the model depends on besides DATA."""
    names = ("scale", "text", "categorical", "holdout")
    values = {"algorithm": request.settings.algorithm, **vars(request.settings)}
    values |= vars(request.reading) | {name: getattr(request, name) for name in names}
    values["no_scale or --scale-columns"] = values.pop("scale")
    return {flag_of(name): repr(value) for name, value in values.items()}


def _on_cluster(job: Job, scheduler: str) -> Result:
    with needs_extra("dask", "--scheduler"):
        from rosenblatt.pipeline.cluster.backend import train_on_files
        from rosenblatt.pipeline.cluster.connection import Cluster, connected

    if not all(Path(path).is_file() for path in job.paths):
        raise InputError(
            f"--scheduler needs files that workers can read, and {job.source} is none."
        )
    if len(job.paths) == 1:
        note("Each file is one part, so one worker does all this. Split DATA to use more.")
    with connected(scheduler, most_workers=len(job.paths)) as client:
        return train_on_files(Cluster(client), job, note, training)


def _trained(request: Request, result: Result) -> Trained:
    design = result.design
    model = request.model(result.fit, design.classes, result.encoder, design.column_options)
    source = "standard input" if request.data == "-" else request.data
    accuracy = result.right / result.rows
    trained = Trained(source, design.counts, design.plan, model, result.rows, accuracy)
    if request.test:
        card, rows = request.measure_on_test(model)
        return replace(trained, test=card, test_rows=rows)
    if result.confusion is None:
        return trained
    card = ConfusionMatrix(model.labels)
    card.confusion = result.confusion
    return replace(trained, test=card)
