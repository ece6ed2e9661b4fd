"""Training on files larger than memory, an epoch at a time, with a checkpoint after each."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from rosenblatt import __version__
from rosenblatt.errors import InputError
from rosenblatt.messages import Note
from rosenblatt.models.base import require
from rosenblatt.models.fit import Fit
from rosenblatt.pipeline.disk.checkpoint import PROGRESS, SETUP, Checkpoint, signature_of
from rosenblatt.pipeline.disk.prepare import Prepared, prepare
from rosenblatt.pipeline.disk.store import Store
from rosenblatt.pipeline.profile import (
    HELD,
    LEARNING,
    STAGES,
    Job,
    Result,
    Show,
    confusion_of,
    count_right,
)
from rosenblatt.progress import Progress
from rosenblatt.training.batches import BatchResult, BatchRules, one_pass, shuffles
from rosenblatt.training.state import TrainingState, rules_for


class StreamedRun:
    """``flags`` is all that the model depends on besides the files, as text by the flag's name."""

    def __init__(
        self, job: Job, flags: dict[str, str], checkpoint: Checkpoint, note: Note, show: Show
    ) -> None:
        self._job, self._flags, self._checkpoint = job, flags, checkpoint
        self._note, self._show = note, show
        self._run = secrets.token_hex(8)  # ties a checkpoint's progress to its setup
        self._role = LEARNING
        self._course: TrainingState | None = None
        self._confusion: np.ndarray | None = None

    def train(self, resume: bool) -> Result:
        with self._checkpoint.in_use():
            has_setup = self._checkpoint.has(SETUP)
            prepared = self._resume() if resume and has_setup else self._start(resume, has_setup)
            stores, roles = prepared.stores, list(prepared.encoders)
            for role in roles[roles.index(self._role) :]:
                self._role = role
                fit = self._fit(prepared)
                if self._role == LEARNING and HELD in stores:
                    self._confusion = self._measure(confusion_of, fit, stores[HELD])
            store, encoder = stores[self._role], prepared.encoders[self._role]
            right = self._measure(count_right, fit, store)
            return Result(prepared.design, encoder, fit, store.index.rows, right, self._confusion)

    def _start(self, resume: bool, has_setup: bool) -> Prepared:
        checkpoint, folder = self._checkpoint, self._checkpoint.folder
        if resume:
            self._note(
                f"There is no checkpoint in {folder}, so training starts from the beginning."
            )
        elif has_setup:
            self._note(f"Starting afresh. --resume would have gone on from {folder}.")
        files = signature_of(self._job.paths) if folder else []
        checkpoint.remove()
        try:
            prepared = prepare(self._job, checkpoint, self._note, self._show)
            about = {"version": __version__, "run": self._run, "flags": self._flags, "files": files}
            checkpoint.write(SETUP, about | prepared.plain())
        except BaseException:
            checkpoint.remove()
            raise
        if folder:
            self._note(f"Each epoch is saved in {folder}. After a break, add --resume.")
        return prepared

    def _resume(self) -> Prepared:
        checkpoint = self._checkpoint
        with self._refusing():
            setup = checkpoint.read(SETUP)
            self._check_same(setup)
            with self._show("Checking the checkpoint"):
                prepared, self._run = Prepared.restore(setup, checkpoint), setup["run"]
            if checkpoint.has(PROGRESS):
                saved = checkpoint.read(PROGRESS)
                self._role, self._confusion = saved["role"], saved["confusion"]
                self._course, classes = (
                    TrainingState(**saved["course"]),
                    len(prepared.design.classes),
                )
                shape = (prepared.stores[self._role].index.n_features + 1, classes - (classes == 2))
                fits = saved["run"] == self._run and self._course.weights.shape == shape
                require(fits, "its setup and its progress")
        epochs = self._course.epochs if self._course else 0
        self._note(f"{STAGES[self._role]} goes on after epoch {epochs:,}.")
        return prepared

    def _check_same(self, setup: dict[str, Any]) -> None:
        if setup["version"] != __version__:
            raise InputError(f"rosenblatt {setup['version']} wrote it")
        for flag in self._flags | setup["flags"]:
            if self._flags.get(flag) != setup["flags"].get(flag):
                raise InputError(f"{flag} is not as it was")
        if setup["files"] != signature_of(self._job.paths):
            raise InputError(f"{self._job.source} has changed since, or is other data")

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, FileNotFoundError) as error:
            why = error if isinstance(error, InputError) else f"it is damaged ({error})"
            raise InputError(
                f"Cannot go on from {self._checkpoint.folder}: {why}. Leave out --resume to start "
                "afresh."
            ) from None

    def _fit(self, prepared: Prepared) -> Fit:
        store, settings = prepared.stores[self._role], self._job.settings
        index = store.index
        rules = rules_for(settings, prepared.design.classes, index.counts, index.squares)
        course, self._course = (
            self._course or TrainingState.start(rules, index.rows, index.n_features),
            None,
        )
        with self._show(STAGES[self._role]) as progress:
            progress.begin(settings.max_iter * index.rows)
            progress.advance(course.epochs * index.rows)
            return course.run(rules, partial(_epoch, store, rules, progress), self._save)

    def _save(self, course: TrainingState) -> None:
        saved = {"run": self._run, "role": self._role, "confusion": self._confusion}
        self._checkpoint.write(PROGRESS, saved | {"course": vars(course)})

    def _measure(self, measure: Any, fit: Fit, store: Store) -> Any:
        with self._show("Measuring") as progress:
            progress.begin(store.index.rows)
            total = 0
            for piece in store.batches():
                total += measure(fit.model, piece)
                progress.advance(len(piece))
            return total


def _epoch(
    store: Store, rules: BatchRules, progress: Progress, course: TrainingState
) -> BatchResult:
    seed = course.seed_of(0) if shuffles(rules.settings) else None
    # A pass copies the weights a few times, which should not cost more than its rows do.
    batches, done = store.batches(seed, least_bytes=course.weights.nbytes), None
    for number, piece in enumerate(batches, 1):
        weights = done.weights if done else course.weights
        latest = one_pass(piece, rules, weights, course.learning, course.seed_of(number))
        done = done.then(latest) if done else latest
        progress.advance(len(piece))
    assert done
    return done
