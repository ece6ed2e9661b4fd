"""Finding the first update at which rounding took a float run off the exact path."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import TextbookSettings
from rosenblatt.errors import InputError
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import Run
from rosenblatt.learning.solvers import train

MAX_CHECKED_CELLS = 20_000
MAX_EXACT_OPERATIONS = 2_000_000  # multiply-adds of rationals: a second or two


@dataclass(frozen=True)
class Departure:
    """The first update that differs, and a row that only one of the runs took for a mistake."""

    step: int  # from 1
    row: int  # from 0
    float_score: float
    exact_score: Any
    mistake_in_floats: bool


@dataclass(frozen=True)
class Rounding:
    shared_updates: int  # how many are known to be the same
    is_whole: bool  # whether the float run was compared to its end, or to a departure
    departure: Departure | None = None


def check_rounding(
    dataset: Dataset,
    settings: TextbookSettings,
    progress: Progress | None = None,
    cells: Any = None,
) -> Rounding | None:
    """Compare a float run with its exact twin. None where that is too large, or has no twin.

    The two runs draw alike only if ``settings.random_state`` is a number. The twin takes any
    ``cells`` in place of the rows, whose floats may stand for fractions.
    """
    rational = getattr(settings, "kernel", "linear") in ("linear", "poly")
    if settings.exact or not rational or dataset.n_rows * dataset.n_features > MAX_CHECKED_CELLS:
        return None
    progress = progress or Progress()
    # What is kept changes no update, except that an average or a vote runs on through a cycle.
    light: dict[str, Any] = {"trace": False}
    if hasattr(settings, "keep"):
        light["keep"] = "last" if settings.keep in ("last", "pocket") else "average"
    floats = replace(settings, **light)
    epochs = min(settings.max_iter, _affordable_epochs(dataset, settings))
    floats, exact = replace(floats, max_iter=epochs), replace(floats, max_iter=epochs, exact=True)

    twins = (dataset, floats), (dataset if cells is None else replace(dataset, X=cells), exact)
    ours = _Path(_affordable_updates(dataset, settings)).follow(*twins[0], progress)
    try:
        true = _Path(ours.most_updates, ours.updates).follow(*twins[1], progress)
    except InputError:  # past what exact arithmetic can hold; the float run stands
        return None
    pairs = enumerate(zip_longest(ours.updates, true.updates))
    shared = next((k for k, (a, b) in pairs if a != b), len(ours.updates))
    ended = [path.reason for path in (ours, true) if len(path.updates) == shared]
    if len(ended) < 2 and not {"cycle", None}.intersection(ended):
        rows = [path.updates[shared][1] for path in (ours, true) if len(path.updates) > shared]
        return Rounding(shared, True, _departure(twins, shared, rows, progress))
    cut_short = ours.reason is None or (ours.reason == "max_iter" and epochs < settings.max_iter)
    return Rounding(shared, shared == len(ours.updates) and not cut_short)


def _affordable_epochs(dataset: Dataset, settings: TextbookSettings) -> int:
    a_row = 1 if settings.algorithm == "dual" else dataset.n_features
    return max(1, MAX_EXACT_OPERATIONS // (dataset.n_rows * (a_row + 2)))


def _affordable_updates(dataset: Dataset, settings: TextbookSettings) -> int:
    """A dual update moves every row's score, and the first for a row makes its Gram row."""
    if settings.algorithm != "dual":
        return MAX_EXACT_OPERATIONS // (dataset.n_features + 50)
    rows, cells = dataset.n_rows, dataset.n_rows * dataset.n_features
    a_step = rows if rows * cells <= MAX_EXACT_OPERATIONS else cells
    return MAX_EXACT_OPERATIONS // (a_step * (rows if settings.order == "batch" else 1) + 50)


class _Enough(Exception):
    """Ends a run from within its watcher."""


class _Path:
    """Logs each update's epoch and rows, until it has enough or has left the ``other`` path."""

    run: Run

    def __init__(self, most_updates: int, other: list[Any] | None = None) -> None:
        self.most_updates, self._other = most_updates, other
        self.updates: list[tuple[int, Any]] = []
        self.reason: str | None = None  # why the run stopped, unless it was stopped from here
        self._batch = b""

    def follow(self, dataset: Dataset, settings: TextbookSettings, progress: Progress) -> "_Path":
        with suppress(_Enough):
            self.reason = train(dataset, settings, progress, [self]).outcome.stop_reason
        return self

    def after_update(self, run: Run, row: int | None) -> None:
        self.run = run
        if run.history.epoch:
            self.updates.append((run.history.epoch, self._batch if row is None else row))
        made = len(self.updates)
        strayed = self._other is not None and self._other[made - 1 : made] != self.updates[-1:]
        if made >= self.most_updates or (made and strayed):
            raise _Enough
        if run.learner.solver.settings.order == "batch":
            self._batch = np.packbits(self.mistakes()).tobytes()

    def mistakes(self) -> np.ndarray:
        return self.run.learner.judge(self.run.scores())[0] != 0


def _departure(
    twins: tuple[tuple[Dataset, TextbookSettings], ...],
    shared: int,
    chosen: list[Any],
    progress: Progress,
) -> Departure:
    """Replay the shared updates, and find a row that the two runs judge differently."""
    ours, true = (_Path(shared).follow(*twin, progress) for twin in twins)
    exact_scores = true.run.learner.numbers.public(true.run.scores())
    disputed = np.flatnonzero(ours.mistakes() != true.mistakes()).tolist()
    # The dual may find its mistake only when it scores afresh, so none need be disputed yet.
    suspects = [row for row in chosen if row in disputed] or disputed
    row = suspects[0] if suspects else int(np.argmin(np.abs(exact_scores)))
    float_score = float(ours.run.scores()[row])
    return Departure(shared + 1, row, float_score, exact_scores[row], not true.mistakes()[row])
