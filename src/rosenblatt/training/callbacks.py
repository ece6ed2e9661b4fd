"""What looks at every update of a run: the pocket and the trace."""

from typing import Any

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.models.trace import Trace
from rosenblatt.training.epochs import Run
from rosenblatt.training.learners import Solver
from rosenblatt.training.solvers.dual import DualSolver

MAX_TRACED_UPDATES = 1_000_000
MAX_KEPT_NUMBERS = 100_000_000  # in a trace, and in the voters: 800 MB
MAX_KEPT_RATIONALS = 20_000_000


class Pocket:
    """Gallant's pocket: the first weights that reached the fewest training errors."""

    def __init__(self) -> None:
        self.weights = np.empty(0)
        self._fewest = np.inf

    def after_update(self, run: Run, row: int | None) -> None:
        errors = int(np.count_nonzero((run.scores() >= 0) != (run.learner.signs > 0)))
        if errors < self._fewest:
            self._fewest, self.weights = errors, run.learner.weights()


class Tracer:
    def __init__(self, form: Solver) -> None:
        self._form = form
        self._records: list[tuple[Any, ...]] = []
        dataset, self._most = form.dataset, most_kept_numbers(form)
        if len(dataset.classes) > 2:
            raise InputError(
                f"A trace needs two classes, and there are {len(dataset.classes)}. Choose two."
            )
        self._dual = form if isinstance(form, DualSolver) else None
        self._has_coef = not self._dual or form.settings.kernel == "linear"
        gram = dataset.n_rows**2 if self._dual else 0
        if gram > self._most:
            raise InputError(
                f"A trace holds at most {self._most:,} numbers, and the Gram matrix of "
                f"{dataset.n_rows:,} rows alone has more. Use fewer rows, or no trace."
            )
        width = self._has_coef * dataset.n_features + bool(self._dual) * dataset.n_rows + 1
        self._most_updates = min(MAX_TRACED_UPDATES, (self._most - gram) // width)

    def after_update(self, run: Run, row: int | None) -> None:
        if len(self._records) > self._most_updates:
            raise InputError(
                f"A trace of this data holds at most {self._most_updates:,} updates, which ran "
                f"out in epoch {run.history.epoch:,}. Use fewer epochs, or no trace."
            )
        learner = run.learner
        _, terms = learner.judge(run.scores())
        zero = learner.numbers.number(0)
        loss, worst = (terms.sum() + zero, terms.max() + zero) if len(terms) else (zero, zero)
        own = learner.line.w.copy()
        coef, alpha = (None, own) if self._dual else (own, None)
        if self._dual and self._has_coef:
            coef = self._dual.recover(own * learner.signs)
        place = (run.history.epoch, -1 if row is None else row)
        self._records.append((*place, coef, learner.line.b[0], alpha, loss, worst, len(terms)))

    def trace(self) -> Trace:
        epochs, rows, *numbers, mistakes = zip(*self._records, strict=True)
        columns: list[Any] = [np.array(epochs), np.array(rows)]
        public = self._form.numbers.public
        columns += [None if each[0] is None else public(each) for each in numbers]
        return Trace(*[*columns, np.array(mistakes)])


def most_kept_numbers(form: Solver) -> int:
    return MAX_KEPT_RATIONALS if form.numbers.exact else MAX_KEPT_NUMBERS
