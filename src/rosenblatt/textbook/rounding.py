"""Finding the first update at which rounding took a float run off the exact path."""

from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import DualSettings, PrimalSettings, TextbookSettings
from rosenblatt.errors import InputError
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import Run
from rosenblatt.learning.solvers import train

#: Larger data is not checked.
MAX_CHECKED_CELLS = 20_000
#: The check stops after about this many multiply-adds of rationals, which take a second or two.
MAX_EXACT_OPERATIONS = 2_000_000
#: What an update costs besides its arithmetic, counted in those operations.
_OVERHEAD_OF_AN_UPDATE = 50


@dataclass(frozen=True)
class Departure:
    """The first update that differs, and a row that only one of the runs took for a mistake."""

    step: int  # from 1
    row: int  # from 0
    float_score: float
    exact_score: Fraction
    mistake_in_floats: bool


@dataclass(frozen=True)
class Rounding:
    """What came of comparing a float run with the same run in exact arithmetic."""

    #: How many updates are known to be the same.
    shared_updates: int
    #: Whether the comparison reached the end of the float run, or a departure.
    is_whole: bool
    departure: Departure | None = None


class _Twin(NamedTuple):
    """What one of the two compared runs is trained from."""

    dataset: Dataset
    settings: TextbookSettings


class _Update(NamedTuple):
    """What two runs must agree on for an update to be the same."""

    epoch: int
    #: The row, or for a batch update the rows that were mistakes, as packed bits.
    cause: int | bytes


def check_rounding(
    dataset: Dataset,
    settings: TextbookSettings,
    progress: Progress | None = None,
    cells: np.ndarray | None = None,
) -> Rounding | None:
    """Compare a float run with its exact twin. Returns None if there is none, or it is too large.

    The two runs make the same random draws only if ``settings.random_state`` is a number.
    If some of the data's floats stand for fractions, ``cells`` has the rows with those fractions.
    """
    is_rational = getattr(settings, "kernel", "linear") in ("linear", "poly")
    is_small = dataset.n_rows * dataset.n_features <= MAX_CHECKED_CELLS
    if settings.exact or not is_rational or not is_small:
        return None
    progress = progress or Progress()
    cheap = _cheap_settings(dataset, settings)
    exact_dataset = dataset if cells is None else replace(dataset, X=cells)
    float_twin = _Twin(dataset, cheap)
    exact_twin = _Twin(exact_dataset, replace(cheap, exact=True))

    most_updates = _affordable_updates(dataset, settings)
    floats = _follow(float_twin, most_updates, progress)
    try:
        exact = _follow(exact_twin, most_updates, progress, expected=floats.updates)
    except InputError:
        # The numbers grew too long for exact arithmetic. The float run is still good.
        return None

    shared = _count_shared(floats.updates, exact.updates)
    next_updates = []
    is_inconclusive = False
    for log in (floats, exact):
        if len(log.updates) > shared:
            next_updates.append(log.updates[shared])
        elif log.stop_reason in ("cycle", None):
            # This run had mistakes left when it was stopped, so its end shows no disagreement.
            is_inconclusive = True
    if next_updates and not is_inconclusive:
        departure = _find_departure(float_twin, exact_twin, shared, next_updates, progress)
        return Rounding(shared, is_whole=True, departure=departure)

    lacked_updates = floats.stop_reason is None
    lacked_epochs = floats.stop_reason == "max_iter" and cheap.max_iter < settings.max_iter
    is_whole = shared == len(floats.updates) and not lacked_updates and not lacked_epochs
    return Rounding(shared, is_whole)


def _cheap_settings(dataset: Dataset, settings: TextbookSettings) -> TextbookSettings:
    """Return settings that make the same updates with less work, for an affordable time."""
    if isinstance(settings, PrimalSettings | DualSettings):
        # What is kept changes no update, except that an average or a vote runs on through a cycle.
        keep = "last" if settings.keep in ("last", "pocket") else "average"
        settings = replace(settings, keep=keep)
    # The dual form keeps every row's score, so a visit only looks one up.
    operations_a_score = 1 if settings.algorithm == "dual" else dataset.n_features
    operations_an_epoch = dataset.n_rows * (operations_a_score + 2)
    affordable_epochs = max(1, MAX_EXACT_OPERATIONS // operations_an_epoch)
    return replace(settings, trace=False, max_iter=min(settings.max_iter, affordable_epochs))


def _affordable_updates(dataset: Dataset, settings: TextbookSettings) -> int:
    operations = dataset.n_features
    if settings.algorithm == "dual":
        # A dual update moves every row's score. The first update on a row also makes its row of
        # the Gram matrix, which counts only if the whole matrix is not affordable.
        operations_a_gram_row = dataset.n_rows * dataset.n_features
        is_gram_cheap = dataset.n_rows * operations_a_gram_row <= MAX_EXACT_OPERATIONS
        operations = dataset.n_rows if is_gram_cheap else operations_a_gram_row
        if settings.order == "batch":
            operations *= dataset.n_rows
    return MAX_EXACT_OPERATIONS // (operations + _OVERHEAD_OF_AN_UPDATE)


def _count_shared(one: list[_Update], other: list[_Update]) -> int:
    for index, (ours, theirs) in enumerate(zip(one, other, strict=False)):
        if ours != theirs:
            return index
    return min(len(one), len(other))


class _Enough(Exception):
    """Ends a run from within its watcher."""


class _UpdateLog:
    """Watches a run and logs its updates, until it has enough or one is not as ``expected``."""

    run: Run

    def __init__(self, most_updates: int, expected: list[_Update] | None) -> None:
        self.updates: list[_Update] = []
        #: Why the run stopped. It stays None if this log stopped it.
        self.stop_reason: str | None = None
        self._most_updates = most_updates
        self._expected = expected
        self._next_batch = b""

    def after_update(self, run: Run, row: int | None) -> None:
        self.run = run
        is_start = run.history.epoch == 0
        if not is_start:
            cause = self._next_batch if row is None else row
            self.updates.append(_Update(run.history.epoch, cause))
        if len(self.updates) >= self._most_updates or self._has_strayed():
            raise _Enough
        if run.learner.solver.settings.order == "batch":
            self._next_batch = np.packbits(self.mistakes()).tobytes()

    def mistakes(self) -> np.ndarray:
        """Tell, for each row, whether the run now takes it for a mistake."""
        return self.run.learner.judge(self.run.scores())[0] != 0

    def _has_strayed(self) -> bool:
        if self._expected is None or not self.updates:
            return False
        last = len(self.updates) - 1
        return last >= len(self._expected) or self.updates[last] != self._expected[last]


def _follow(
    twin: _Twin, most_updates: int, progress: Progress, expected: list[_Update] | None = None
) -> _UpdateLog:
    log = _UpdateLog(most_updates, expected)
    with suppress(_Enough):
        fit = train(twin.dataset, twin.settings, progress, [log])
        log.stop_reason = fit.outcome.stop_reason
    return log


def _find_departure(
    float_twin: _Twin,
    exact_twin: _Twin,
    shared: int,
    next_updates: list[_Update],
    progress: Progress,
) -> Departure:
    """Replay the shared updates, and find a row that the two runs then judge differently."""
    floats = _follow(float_twin, shared, progress)
    exact = _follow(exact_twin, shared, progress)
    exact_scores = exact.run.learner.numbers.public(exact.run.scores())
    disputed = np.flatnonzero(floats.mistakes() != exact.mistakes()).tolist()
    updated_on = [update.cause for update in next_updates if update.cause in disputed]
    if updated_on:
        row = int(updated_on[0])
    elif disputed:
        row = disputed[0]
    else:
        # The dual may find its mistake only when it scores afresh, so no row need be disputed yet.
        row = int(np.argmin(np.abs(exact_scores)))
    return Departure(
        step=shared + 1,
        row=row,
        float_score=float(floats.run.scores()[row]),
        exact_score=exact_scores[row],
        mistake_in_floats=not exact.mistakes()[row],
    )
