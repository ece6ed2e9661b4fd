"""Callbacks that look at every update of a run: the pocket, the trace and the vote."""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.rows import Number
from rosenblatt.errors import InputError
from rosenblatt.learning.epochs import Run
from rosenblatt.learning.textbook import Solver, TextbookLearner
from rosenblatt.models.training_run import Trace
from rosenblatt.models.voted_model import Voters

MAX_TRACED_UPDATES = 1_000_000
MAX_VOTERS = 5_000_000
# A trace may store this many numbers, and so may the voters. As floats they take 800 MB.
MAX_STORED_NUMBERS = 100_000_000
MAX_STORED_RATIONALS = 20_000_000


def max_stored_numbers(solver: Solver) -> int:
    return MAX_STORED_RATIONALS if solver.numbers.exact else MAX_STORED_NUMBERS


class Pocket:
    """Gallant's pocket: the first weights that reached the fewest training errors."""

    def __init__(self) -> None:
        self.weights = np.empty(0)
        self._min_errors = np.inf

    def after_update(self, run: Run, row: int | None) -> None:
        says_positive = run.scores() >= 0
        is_positive = run.learner.signs > 0
        errors = int(np.count_nonzero(says_positive != is_positive))
        if errors < self._min_errors:
            self._min_errors = errors
            self.weights = run.learner.weights.stacked()


class _TraceEntry(NamedTuple):
    """The state after one update, in the run's own kind of number."""

    epoch: int
    row: int  # -1 for the start and for a batch update
    coef: np.ndarray | None
    intercept: Number
    alpha: np.ndarray | None
    loss: Number
    worst_loss: Number
    mistakes: int


class Tracer:
    """Records the weights and the loss at the start and after every update."""

    def __init__(self, solver: Solver) -> None:
        dataset = solver.dataset
        if len(dataset.classes) > 2:
            raise InputError(
                f"A trace needs two classes, and there are {len(dataset.classes)}. Choose two."
            )
        self._solver = solver
        self._entries: list[_TraceEntry] = []
        self._has_alpha = solver.settings.algorithm == "dual"
        self._has_coef = getattr(solver.settings, "kernel", "linear") == "linear"
        self._max_updates = min(MAX_TRACED_UPDATES, self._entries_that_fit())

    def _entries_that_fit(self) -> int:
        dataset = self._solver.dataset
        max_numbers = max_stored_numbers(self._solver)
        gram_size = dataset.n_rows**2 if self._has_alpha else 0
        if gram_size > max_numbers:
            raise InputError(
                f"A trace holds at most {max_numbers:,} numbers, and the Gram matrix of "
                f"{dataset.n_rows:,} rows alone has more. Use fewer rows, or no trace."
            )
        entry_size = 1
        if self._has_coef:
            entry_size += dataset.n_features
        if self._has_alpha:
            entry_size += dataset.n_rows
        return (max_numbers - gram_size) // entry_size

    def after_update(self, run: Run, row: int | None) -> None:
        if len(self._entries) > self._max_updates:
            raise InputError(
                f"A trace of this data holds at most {self._max_updates:,} updates, which ran "
                f"out in epoch {run.history.epoch:,}. Use fewer epochs, or no trace."
            )
        learner = run.learner
        zero = self._solver.zero  # adding it turns -0.0 into 0.0
        _, losses = learner.judge(run.scores())
        entry = _TraceEntry(
            epoch=run.history.epoch,
            row=-1 if row is None else row,
            coef=self._coef_of(learner),
            intercept=learner.weights.b[0],
            alpha=learner.weights.w.copy() if self._has_alpha else None,
            loss=losses.sum() + zero if len(losses) else zero,
            worst_loss=losses.max() + zero if len(losses) else zero,
            mistakes=len(losses),
        )
        self._entries.append(entry)

    def _coef_of(self, learner: TextbookLearner) -> np.ndarray | None:
        if not self._has_coef:
            return None
        if self._has_alpha:
            return self._solver.weighted_sum(learner.weights.w * learner.signs)
        return learner.weights.w.copy()

    def trace(self) -> Trace:
        """What has been recorded, in the numbers that users see."""
        columns = zip(*self._entries, strict=True)
        epochs, rows, coefs, intercepts, alphas, losses, worst_losses, mistakes = columns
        public = self._solver.numbers.public
        return Trace(
            epochs=np.array(epochs),
            rows=np.array(rows),
            coefs=public(coefs) if self._has_coef else None,
            intercepts=public(intercepts),
            alphas=public(alphas) if self._has_alpha else None,
            losses=public(losses),
            worst_losses=public(worst_losses),
            mistakes=np.array(mistakes),
        )


class Ballot(NamedTuple):
    """One class's voters. Each has a vote for every visit after which it was the current one."""

    voters: Voters
    votes: np.ndarray


class VoterLog:
    """Records one class's weights after every update, as the voters of a voted perceptron."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._n_stored = 0
        self._first_visits: list[int] = []
        self._planes: list[np.ndarray] = []
        # Each class may take an equal share of the limits.
        n_learners = len(solver.dataset.positive_classes)
        self._max_voters = MAX_VOTERS // n_learners
        self._max_stored = max_stored_numbers(solver) // n_learners

    def after_update(self, run: Run, row: int | None) -> None:
        self._n_stored += self._record(run.learner, row)
        self._first_visits.append(max(run.visits, 1))
        if self._n_stored > self._max_stored or len(self._first_visits) > self._max_voters:
            raise InputError(
                f"keep='vote' stores at most {MAX_VOTERS:,} voters and "
                f"{max_stored_numbers(self._solver):,} numbers, which ran out in epoch "
                f"{run.history.epoch:,}. Use fewer epochs, or keep='average'."
            )

    def close(self, run: Run) -> Ballot:
        """Count the votes at the run's end, and drop the voters that have none."""
        votes = np.diff([*self._first_visits, run.visits + 1])
        has_votes = votes > 0
        return Ballot(self._voters(run.learner, has_votes), votes[has_votes])

    def _record(self, learner: TextbookLearner, row: int | None) -> int:
        """Note the learner's weights. Returns how many numbers that took."""
        plane = learner.weights.stacked()
        self._planes.append(plane)
        return len(plane)

    def _voters(self, learner: TextbookLearner, has_votes: np.ndarray) -> Voters:
        planes = np.array(self._planes)
        self._planes = []  # this frees them before the next copy is made
        return self._solver.plane(planes[has_votes])
