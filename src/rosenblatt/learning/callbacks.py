"""What looks at every update of a run: the pocket, the vote and the trace."""

from typing import Any

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.learning.epochs import Run
from rosenblatt.learning.textbook import Solver, TextbookLearner
from rosenblatt.models.training_run import Trace
from rosenblatt.models.voted_model import KernelVoters, Voters

MAX_TRACED_UPDATES = 1_000_000
MAX_STORED_NUMBERS = 100_000_000  # in a trace, and in the voters: 800 MB
MAX_STORED_RATIONALS = 20_000_000


class Pocket:
    """Gallant's pocket: the first weights that reached the fewest training errors."""

    def __init__(self) -> None:
        self.weights = np.empty(0)
        self._min_errors = np.inf

    def after_update(self, run: Run, row: int | None) -> None:
        errors = int(np.count_nonzero((run.scores() >= 0) != (run.learner.signs > 0)))
        if errors < self._min_errors:
            self._min_errors, self.weights = errors, run.learner.weights.stacked()


class Tracer:
    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._records: list[tuple[Any, ...]] = []
        dataset, max_numbers = solver.dataset, max_stored_numbers(solver)
        if len(dataset.classes) > 2:
            raise InputError(
                f"A trace needs two classes, and there are {len(dataset.classes)}. Choose two."
            )
        self._is_dual = solver.settings.algorithm == "dual"
        self._has_coef = not self._is_dual or solver.settings.kernel == "linear"
        gram = self._is_dual * dataset.n_rows**2
        if gram > max_numbers:
            raise InputError(
                f"A trace holds at most {max_numbers:,} numbers, and the Gram matrix of "
                f"{dataset.n_rows:,} rows alone has more. Use fewer rows, or no trace."
            )
        record_size = self._has_coef * dataset.n_features + self._is_dual * dataset.n_rows + 1
        self._max_updates = min(MAX_TRACED_UPDATES, (max_numbers - gram) // record_size)

    def after_update(self, run: Run, row: int | None) -> None:
        if len(self._records) > self._max_updates:
            raise InputError(
                f"A trace of this data holds at most {self._max_updates:,} updates, which ran "
                f"out in epoch {run.history.epoch:,}. Use fewer epochs, or no trace."
            )
        learner, zero = run.learner, self._solver.zero
        _, terms = learner.judge(run.scores())
        loss, worst = (terms.sum() + zero, terms.max() + zero) if len(terms) else (zero, zero)
        own, b = learner.weights.w.copy(), learner.weights.b[0]
        coef, alpha = (None, own) if self._is_dual else (own, None)
        if self._is_dual and self._has_coef:
            coef = self._solver.weighted_sum(own * learner.signs)
        row = -1 if row is None else row
        self._records.append((run.history.epoch, row, coef, b, alpha, loss, worst, len(terms)))

    def trace(self) -> Trace:
        epochs, rows, *numbers, mistakes = zip(*self._records, strict=True)
        columns: list[Any] = [np.array(epochs), np.array(rows)]
        public = self._solver.numbers.public
        columns += [None if each[0] is None else public(each) for each in numbers]
        return Trace(*[*columns, np.array(mistakes)])


def max_stored_numbers(solver: Solver) -> int:
    return MAX_STORED_RATIONALS if solver.numbers.exact else MAX_STORED_NUMBERS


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
