"""``keep="vote"``: every weight vector of a run, and how long each survived."""

from typing import Any

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.models.voted import KernelVoters, Voters
from rosenblatt.training.callbacks import max_stored_numbers
from rosenblatt.training.epochs import Run
from rosenblatt.training.textbook import TextbookLearner

MAX_VOTERS = 5_000_000


class VoterLog:
    """One class's voters, as planes. It may take an equal share of the limits."""

    def __init__(self, solver: Any) -> None:
        self._solver, self._size = solver, 0
        self._first_visits: list[int] = []
        self._weights: list[Any] = []
        n_learners = len(solver.dataset.positive_classes)
        self._max_voters = MAX_VOTERS // n_learners
        self._max_size = max_stored_numbers(solver) // n_learners

    def after_update(self, run: Run, row: int | None) -> None:
        self._size += self._record(run.learner, row)
        self._first_visits.append(max(run.visits, 1))
        if self._size > self._max_size or len(self._first_visits) > self._max_voters:
            raise InputError(
                f"keep='vote' stores at most {MAX_VOTERS:,} voters and "
                f"{max_stored_numbers(self._solver):,} numbers, which ran out in epoch "
                f"{run.history.epoch:,}. Use fewer epochs, or keep='average'."
            )

    def close(self, run: Run) -> tuple[Voters, np.ndarray]:
        """The voters, and after how many visits each stood as the current weights."""
        votes = np.diff([*self._first_visits, run.visits + 1])
        return self._voters(run.learner, votes > 0), votes[votes > 0]

    def _record(self, learner: TextbookLearner, row: int | None) -> int:
        """Note the learner's weights. Returns how many numbers that took."""
        self._weights.append(learner.weights.stacked())
        return len(self._weights[-1])

    def _voters(self, learner: TextbookLearner, chosen: np.ndarray) -> Voters:
        weights, self._weights = np.array(self._weights), []
        return self._solver.plane(weights[chosen])


class DualVoterLog(VoterLog):
    """Notes ``b`` and the rows whose ``α`` moved, since all of ``α`` each time would be rows²."""

    def __init__(self, solver: Any) -> None:
        super().__init__(solver)
        self._alpha = solver.numbers.zeros(solver.dataset.n_rows)
        self._rows: list[int] = []
        self._steps: list[Any] = []
        self._ends: list[int] = []

    def _record(self, learner: TextbookLearner, row: int | None) -> int:
        alpha = learner.weights.w
        rows = np.flatnonzero(alpha != self._alpha).tolist() if row is None else [row]
        self._rows += rows
        self._steps += [learner.rule.eta] * len(rows) if self._ends else alpha[rows].tolist()
        self._alpha[rows] = alpha[rows]
        self._ends.append(len(self._rows))
        self._weights.append(learner.weights.b[0])
        return 2 * len(rows) + 2

    def _voters(self, learner: TextbookLearner, chosen: np.ndarray) -> Voters:
        numbers, rows = self._solver.numbers, np.array(self._rows, int)
        carrying, indices = np.unique(rows, return_inverse=True)
        steps = numbers.public(numbers.array(self._steps) * learner.signs[rows])
        ends, intercepts = np.array(self._ends), numbers.public(self._weights)
        support = self._solver.support(carrying)
        return KernelVoters(support, indices, steps, ends[chosen], intercepts[chosen])
