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
from rosenblatt.cli.request import FEWEST_FOR_A_HOLDOUT, Request
from rosenblatt.cli.working import training
from rosenblatt.data.builtin import BUILT_IN
from rosenblatt.data.cells import counted
from rosenblatt.data.files.read import read_chunks
from rosenblatt.data.schema import Schema
from rosenblatt.data.table import Note, Table
from rosenblatt.errors import InputError, needs_extra
from rosenblatt.reports.scorecard import Scorecard
from rosenblatt.reports.trained import Trained
from rosenblatt.streaming.checkpoint import Checkpoint
from rosenblatt.streaming.intake import Recipe
from rosenblatt.streaming.job import Job, Result
from rosenblatt.streaming.parts import is_pipe, parts_of
from rosenblatt.streaming.pieces import check_piecewise
from rosenblatt.streaming.run import StreamedRun
from rosenblatt.training.holdout import quotas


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
    check_piecewise(request.settings, f"with {way}")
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
    reading, wishes = request.reading, request.wishes(first)
    label, features = label_and_features(first, reading)
    schema = Schema(first.names, features, label, first.named)
    as_text = frozenset(map(str, [label, *(wishes.text or ()), *(wishes.categorical or ())]))
    only = None if reading.classes is None else items(reading.classes)
    return Recipe(read_options(reading), schema, wishes, first.block is not None, only, as_text)


def _quotas(share: float, counts: np.ndarray, note: Note) -> np.ndarray:
    rows = int(counts.sum())
    held = quotas(counts, share if rows >= FEWEST_FOR_A_HOLDOUT else 0)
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
        from rosenblatt.cluster.connection import Cluster, connected
        from rosenblatt.cluster.files import train_on_files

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
    model = request.model(result.fit, design.classes, result.encoder, design.wishes)
    source = "standard input" if request.data == "-" else request.data
    accuracy = result.right / result.rows
    trained = Trained(source, design.counts, design.plan, model, result.rows, accuracy)
    if request.test:
        card, rows = request.measure_on_test(model)
        return replace(trained, test=card, test_rows=rows)
    if result.confusion is None:
        return trained
    card = Scorecard(model.labels)
    card.confusion = result.confusion
    return replace(trained, test=card)
