"""``keep="vote"``: every weight vector of a run, and how long each survived."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.models.voted import KernelVoters, Voters
from rosenblatt.training.callbacks import most_kept_numbers
from rosenblatt.training.epochs import Run
from rosenblatt.training.learners import Learner, Solver
from rosenblatt.training.solvers.dual import DualSolver

MAX_VOTERS = 5_000_000


class Ballot(ABC):
    """One class's voters. It may take an equal share of the limits."""

    def __init__(self, form: Solver) -> None:
        self._form, self._births, self._numbers = form, list[int](), 0
        classes = len(form.dataset.positive_classes)
        self._most_voters = MAX_VOTERS // classes
        self._most_numbers = most_kept_numbers(form) // classes

    def after_update(self, run: Run, row: int | None) -> None:
        self._numbers += self._record(run.learner, row)
        self._births.append(max(run.visits, 1))
        if self._numbers > self._most_numbers or len(self._births) > self._most_voters:
            raise InputError(
                f"keep='vote' stores at most {MAX_VOTERS:,} voters and "
                f"{most_kept_numbers(self._form):,} numbers, which ran out in epoch "
                f"{run.history.epoch:,}. Use fewer epochs, or keep='average'."
            )

    def close(self, run: Run) -> tuple[Voters, np.ndarray]:
        """The voters, and after how many visits each stood as the current weights."""
        votes = np.diff([*self._births, run.visits + 1])
        return self._voters(run.learner, votes > 0), votes[votes > 0]

    @abstractmethod
    def _record(self, learner: Learner, row: int | None) -> int:
        """Note the learner's weights. Returns how many numbers that took."""

    @abstractmethod
    def _voters(self, learner: Learner, chosen: np.ndarray) -> Voters: ...


class PlaneBallot(Ballot):
    def __init__(self, form: Solver) -> None:
        super().__init__(form)
        self._weights: list[np.ndarray] = []

    def _record(self, learner: Learner, row: int | None) -> int:
        self._weights.append(learner.weights())
        return len(self._weights[-1])

    def _voters(self, learner: Learner, chosen: np.ndarray) -> Voters:
        weights, self._weights = np.array(self._weights), []
        return self._form.plane(weights[chosen])


class DualBallot(Ballot):
    """Notes only the rows whose ``α`` moved, since all of it at each update would be rows²."""

    _form: DualSolver

    def __init__(self, form: DualSolver) -> None:
        super().__init__(form)
        self._alpha = form.numbers.zeros(form.dataset.n_rows)
        self._rows: list[int] = []
        self._steps: list[Any] = []
        self._ends: list[int] = []
        self._intercepts: list[Any] = []

    def _record(self, learner: Learner, row: int | None) -> int:
        alpha = learner.line.w
        rows = np.flatnonzero(alpha != self._alpha).tolist() if row is None else [row]
        self._rows += rows
        self._steps += [learner.eta] * len(rows) if self._ends else alpha[rows].tolist()
        self._alpha[rows] = alpha[rows]
        self._ends.append(len(self._rows))
        self._intercepts.append(learner.line.b[0])
        return 2 * len(rows) + 2

    def _voters(self, learner: Learner, chosen: np.ndarray) -> Voters:
        numbers, rows = self._form.numbers, np.array(self._rows, int)
        carrying, places = np.unique(rows, return_inverse=True)
        steps = numbers.public(numbers.array(self._steps) * learner.signs[rows])
        ends, intercepts = np.array(self._ends), numbers.public(self._intercepts)
        support = self._form.support(carrying)
        return KernelVoters(support, places, steps, ends[chosen], intercepts[chosen])
