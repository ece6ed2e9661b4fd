"""Training on files that the workers read: each is a part, and its rows stay on the cluster."""

import copy
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Future

from rosenblatt.errors import InputError
from rosenblatt.io.read import read_chunks
from rosenblatt.messages import Note
from rosenblatt.models.fit import Fit
from rosenblatt.pipeline.cluster.connection import Cluster
from rosenblatt.pipeline.cluster.mixing import train_mixed
from rosenblatt.pipeline.profile import (
    HELD,
    LEARNING,
    STAGES,
    Design,
    Job,
    Result,
    Show,
    class_counts,
    confusion_of,
    count_right,
    once_for_all_parts,
)
from rosenblatt.pipeline.scan import Recipe, ScanStats, chunks_of_part
from rosenblatt.preprocessing.column_stats import ColumnStats
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.training.batches import Batch


def train_on_files(cluster: Cluster, job: Job, note: Note, show: Show) -> Result:
    design, encoders, sets = _Preparation(cluster, job, note, show).run()
    confusion = None
    for role in encoders:
        parts = sets.pop(role)
        with show(STAGES[role]) as progress:
            fit = train_mixed(cluster, parts, design.classes, job.settings, progress)
        if role == LEARNING and HELD in sets:
            confusion = _measure(cluster, confusion_of, fit, sets.pop(HELD))
    rows = int(design.counts.sum() - design.quotas.sum() * (role == LEARNING))
    right = _measure(cluster, count_right, fit, parts)
    return Result(design, encoders[role], fit, rows, right, confusion)


def _measure(cluster: Cluster, measure: Callable[..., Any], fit: Fit, parts: list[Future]) -> Any:
    model = cluster.share(fit.model)
    return cluster.result(cluster.fold(_total, cluster.map(measure, ((model, p) for p in parts))))


def _total(*counts: Any) -> Any:
    return sum(counts)


class _Preparation:
    """The client's side. What it gets back is counts, notes and statistics."""

    def __init__(self, cluster: Cluster, job: Job, note: Note, show: Show) -> None:
        self._cluster, self._note, self._show = cluster, note, show
        self._job, self._shared_job, self._folder = job, cluster.share(job), str(Path.cwd())

    def run(self) -> tuple[Design, dict[str, Encoder], dict[str, list[Future]]]:
        cluster, submit = self._cluster, self._cluster.submit
        design, chunks, labels = self._read()
        counts = np.array([class_counts(each, design.classes.tolist()) for each in labels])
        files = list(zip(chunks, np.cumsum(counts, axis=0) - counts, strict=True))
        shared = cluster.share(design)
        surveys = cluster.map(Design.survey, ((shared, *f, self._job.refits) for f in files))
        encoders = submit(_encoders, shared, cluster.fold(_merged_surveys, surveys))
        self._wait("Surveying the columns", surveys)
        del surveys
        encoded = cluster.map(_encode, ((shared, *file, encoders) for file in files))
        known = cluster.result(encoders)
        sets: dict[str, list[Future]] = {}
        self._wait("Encoding", roles := cluster.map(list, zip(encoded)))
        for each, own_roles in zip(encoded, cluster.results(roles), strict=True):
            for role in own_roles:
                sets.setdefault(role, []).append(submit(operator.getitem, each, role))
        return design, known, sets

    def _read(self) -> tuple[Design, list[Future], list[Counter[str]]]:
        cluster, submit = self._cluster, self._cluster.submit
        recipe = cluster.result(submit(_recipe, self._shared_job, self._folder))
        files = self._read_files(recipe, "Reading")
        labels, notes = zip(*cluster.results(cluster.map(_news, zip(files))), strict=True)
        note_for = once_for_all_parts(self._note)
        for path, texts in zip(self._job.paths, notes, strict=True):
            for text in texts:
                note_for(path)(text)
        intake = cluster.fold(_merged_intakes, cluster.map(operator.itemgetter(0), zip(files)))
        design, misread, texts = cluster.result(submit(_design, self._shared_job, intake))
        for text in texts:
            self._note(text)
        self._job.check_schema(design.schema)
        if misread:
            recipe = replace(recipe, as_text=recipe.as_text | misread)
            files = self._read_files(recipe, "Reading again")
        return design, cluster.map(operator.itemgetter(1), zip(files)), list(labels)

    def _read_files(self, recipe: Recipe, stage: str) -> list[Future]:
        shared, paths = self._cluster.share(recipe), enumerate(self._job.paths)
        files = self._cluster.map(_read, ((shared, self._folder, path, k) for k, path in paths))
        self._wait(stage, files)
        return files

    def _wait(self, stage: str, futures: list[Future]) -> None:
        with self._show(stage) as progress:
            progress.begin(len(futures))
            for future in futures:
                self._cluster.wait(future)
                progress.advance(1)


# The rest runs on the workers. A task may run again, so it changes nothing that it is given.


def _found(path: str, folder: str) -> str:
    """The client's path, from a worker that may have started in another folder."""
    path = path if folder == str(Path.cwd()) else str(Path(folder, path))
    if not Path(path).is_file():
        raise InputError(
            f"A worker finds no file {path}. Every worker must see the files at the same path as "
            "this machine does."
        )
    return path


def _recipe(job: Job, folder: str) -> Recipe:
    read = read_chunks if len(job.paths) == 1 else chunks_of_part
    for path in job.paths:
        for chunk in read(_found(path, folder), job.options, lambda text: None):
            return job.recipe(chunk)
    raise job.no_rows()


def _read(recipe: Recipe, folder: str, path: str, part: int) -> tuple[ScanStats, list[bytes], Any]:
    intake, notes, found = ScanStats(recipe, part), list[str](), _found(path, folder)
    chunks = chunks_of_part(found, recipe.options_for_parts(), notes.append)
    packed = list(intake.pack((replace(chunk, source=path) for chunk in chunks), notes.append))
    return intake, packed, [text.replace(found, path) for text in dict.fromkeys(notes)]


def _news(file: tuple[ScanStats, list[bytes], list[str]]) -> tuple[Counter[str], list[str]]:
    return file[0].labels, file[2]


def _merged_intakes(*intakes: ScanStats) -> ScanStats:
    merged = ScanStats(intakes[0].recipe)
    for intake in intakes:
        merged.absorb(intake)
    return merged


def _design(job: Job, intake: ScanStats) -> tuple[Design, frozenset[str], list[str]]:
    notes: list[str] = []
    design = Design.of(job, _merged_intakes(intake), notes.append)
    return design, intake.misread(design.plan), notes


def _merged_surveys(*groups: list[ColumnStats]) -> list[ColumnStats]:
    merged = copy.deepcopy(groups[0])
    for surveys in groups[1:]:
        for total, survey in zip(merged, surveys, strict=True):
            total.absorb(survey)
    return merged


def _encoders(design: Design, surveys: list[ColumnStats]) -> dict[str, Encoder]:
    return design.encoders(copy.deepcopy(surveys))


def _encode(
    design: Design, chunks: list[bytes], before: np.ndarray, encoders: dict[str, Encoder]
) -> dict[str, Batch]:
    pieces: dict[str, list[Batch]] = {}
    for role, piece in design.encode(chunks, before, encoders):
        pieces.setdefault(role, []).append(piece)
    return {role: Batch.join(*pieces.pop(role)) for role in list(pieces)}
