"""Training from files, a chunk at a time: the steps that one machine and a cluster share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.arrays import canonical
from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.evaluation.splits import Holdout
from rosenblatt.io.options import ReadOptions
from rosenblatt.io.schema import Schema
from rosenblatt.io.table import Column, Table
from rosenblatt.messages import Note, counted
from rosenblatt.models.base import Model
from rosenblatt.models.fit import Fit
from rosenblatt.pipeline.memory import check_width
from rosenblatt.pipeline.scan import Recipe, ScanStats, unpacked
from rosenblatt.preprocessing.column_stats import ColumnStats
from rosenblatt.preprocessing.column_types import ColumnOptions, ColumnTypes, infer_column_types
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.labels import NO_LABEL, class_indices, find_classes
from rosenblatt.progress import Progress
from rosenblatt.training.batches import Batch

#: Shows the progress of a stage, under its name.
Show = Callable[[str], AbstractContextManager[Progress]]

#: The sets of encoded rows: those of the model that is measured, those that measure it, and those
#: of the model that is then fitted on everything.
LEARNING, HELD, ALL = "learning", "held", "all"
STAGES = {LEARNING: "Training", ALL: "Training on all rows"}

_SCORES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Job:
    """What is asked. The callables are the command line's rules, and can be sent to a worker."""

    source: str  # DATA, as it was typed
    paths: list[str]
    options: ReadOptions
    settings: Any
    refits: bool  # whether a holdout is followed by a fit on all the rows
    recipe: Callable[[Table], Recipe]  # from the first chunk
    check_labels: Callable[[Counter[str], str], None]
    check_schema: Callable[[Schema], None]  # called on the user's machine
    quotas: Callable[[np.ndarray, Note], np.ndarray]  # the rows of each class to hold out

    def no_rows(self) -> InputError:
        return InputError(f"No file of {self.source} has rows of data.")


@dataclass(frozen=True)
class Design:
    """What is settled once every row has been read."""

    source: str
    classes: np.ndarray
    counts: np.ndarray
    quotas: np.ndarray
    seed: int
    plan: ColumnTypes
    schema: Schema
    column_options: ColumnOptions

    @classmethod
    def of(cls, job: Job, intake: ScanStats, note: Note) -> "Design":
        recipe = intake.recipe
        job.check_labels(intake.labels + intake.others, job.source)
        classes = find_classes(intake.labels, recipe.label_place(job.source), note)
        _note_unlabelled(intake, classes, note)
        sample = intake.sample.table(job.source)
        sample = sample.take(class_indices(sample.columns[recipe.label], classes) != NO_LABEL)
        plan = infer_column_types(sample, recipe.schema.used, recipe.column_options, note)
        schema = Schema(recipe.schema.header, plan.used, recipe.label, recipe.schema.named)
        counts, seed = class_counts(intake.labels, classes), job.settings.random_state
        quotas, labels = job.quotas(counts, note), np.array(classes, object)
        return cls(job.source, labels, counts, quotas, seed, plan, schema, recipe.column_options)

    def survey(self, chunks: Iterable[bytes], before: Any, refits: bool) -> list[ColumnStats]:
        """Of the rows to learn from; and of the held ones, if a model is to be fitted on all."""
        refits = refits and bool(self.quotas.any())
        surveys = [ColumnStats(self.plan, bounded=True) for _ in range(1 + refits)]
        for table, _, is_held in self._labelled(chunks, before):
            for survey, rows in zip(surveys, (~is_held, is_held), strict=False):
                if rows.any():
                    survey.add(table if rows.all() else table.take(np.flatnonzero(rows)))
        return surveys

    def encoders(self, surveys: list[ColumnStats]) -> dict[str, Encoder]:
        """For each model that is to be fitted. The first survey comes to hold the second."""
        encoders = {LEARNING: surveys[0].encoder(self.schema, len(self.classes))}
        if len(surveys) > 1:
            surveys[0].absorb(surveys[1])
            encoders[ALL] = surveys[0].encoder(self.schema, len(self.classes))
        for encoder in encoders.values():
            check_width(encoder, len(self.classes), self.source)
        return encoders

    def encode(
        self, chunks: Iterable[bytes], before: Any, encoders: dict[str, Encoder]
    ) -> Iterator[tuple[str, Batch]]:
        """Pieces, each with the set that it belongs to."""
        for table, labels, is_held in self._labelled(chunks, before):
            for role, encoder in encoders.items():
                piece = Batch(canonical(encoder.transform(table)), labels)
                if role == LEARNING and is_held.any():
                    yield HELD, piece.take(np.flatnonzero(is_held))
                    piece = piece.take(np.flatnonzero(~is_held))
                if len(piece):
                    yield role, piece

    def _labelled(
        self, chunks: Iterable[bytes], before: Any
    ) -> Iterator[tuple[Table, np.ndarray, np.ndarray]]:
        """``before`` counts the rows of each class that come ahead of ``chunks``."""
        holdout = Holdout(self.counts, self.quotas, self.seed, before)
        for table in map(unpacked, chunks):
            labels = class_indices(table.columns[self.schema.label or ""], self.classes.tolist())
            table, rows = table.only(self.plan.used), np.flatnonzero(labels != NO_LABEL)
            if len(rows) < len(table):
                table, labels = table.take(rows), labels[rows]
            if len(rows):
                yield table, labels, holdout.pick(labels)


@dataclass(frozen=True)
class Result:
    design: Design
    encoder: Encoder
    fit: Fit
    rows: int  # that it learnt from
    right: int  # of those
    confusion: np.ndarray | None  # on the held rows, by the model that had not seen them


def class_counts(labels: Counter[str], classes: list[str]) -> np.ndarray:
    """The rows of each class, from those of each spelling."""
    places, rows = class_indices(Column.of_text(list(labels)), classes), list(labels.values())
    return np.bincount(places - NO_LABEL, rows, len(classes) + 1)[1:].astype(np.int64)


def predictions(model: Model, piece: Batch) -> np.ndarray:
    size = max(1, _SCORES_AT_ONCE // model.n_scores)
    try:
        parts = [model.predict(piece.X[at : at + size]) for at in range(0, len(piece), size)]
    except ScoreOverflowError:  # its row is one of the piece, which would mean nothing
        raise ScoreOverflowError("in measuring the model") from None
    return np.concatenate([np.empty(0, np.intp), *parts])


def count_right(model: Model, piece: Batch) -> int:
    return int(np.count_nonzero(predictions(model, piece) == piece.labels))


def confusion_of(model: Model, piece: Batch) -> np.ndarray:
    confusion = np.zeros((max(2, model.n_scores),) * 2, np.int64)
    np.add.at(confusion, (piece.labels, predictions(model, piece)), 1)
    return confusion


def once_for_all_parts(note: Note) -> Callable[[str], Note]:
    """For each part, a note that leaves out what has been said of an earlier one."""
    said: set[str] = set()

    def for_part(path: str) -> Note:
        def say(text: str) -> None:
            if (general := text.replace(path, "")) not in said:
                said.add(general)
                note(text)

        return say

    return for_part


def _note_unlabelled(intake: ScanStats, classes: list[str], note: Note) -> None:
    spellings = list(intake.first_places)
    places = class_indices(Column.of_text(spellings), classes).tolist()
    if blanks := [cell for cell, at in zip(spellings, places, strict=True) if at == NO_LABEL]:
        rows = counted(sum(intake.labels[cell] for cell in blanks), "row")
        note(f"Left out {rows} with no label, first at {intake.first_places[blanks[0]]}.")
