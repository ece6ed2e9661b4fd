"""What looks at every update of a run: the pocket and the trace."""

from typing import Any

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.models.trace import Trace
from rosenblatt.training.epochs import Run
from rosenblatt.training.textbook import Solver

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
