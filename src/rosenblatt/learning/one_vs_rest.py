"""Fitting one of the textbook's solvers: a run for each class, and the model made of them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rosenblatt.common.messages import tr
from rosenblatt.common.notation import number
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import TextbookSettings
from rosenblatt.common.threads import on_threads
from rosenblatt.core.learner import RowOrder
from rosenblatt.core.rows import Number
from rosenblatt.errors import InputError, SettingError
from rosenblatt.learning.callbacks import Ballot, Pocket, Tracer, VoterLog
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import (
    Callback,
    Convergence,
    Run,
    can_cycle,
    draw_seed,
    generator,
    row_order,
)
from rosenblatt.learning.textbook import Solver, TextbookLearner
from rosenblatt.models.training_run import Fit, Model, Outcome
from rosenblatt.models.voted_model import VotedModel

_MAX_ROWS_LISTED = 8


class _ClassResult(NamedTuple):
    """What the run of one class gave."""

    outcome: Outcome
    weights: np.ndarray  # those to keep: w or α, then b
    ballot: Ballot | None  # only for keep="vote"


def fit_one_vs_rest(
    solver_type: type[Solver],
    dataset: Dataset,
    settings: TextbookSettings,
    progress: Progress,
    callbacks: Sequence[Callback] = (),
    voter_log_type: type[VoterLog] = VoterLog,
) -> Fit:
    """Train each class against the rest. Two classes need only one run."""
    solver = solver_type(dataset, settings, progress, is_watched=bool(callbacks))
    classes = dataset.positive_classes
    tracer = Tracer(solver) if settings.trace else None
    if tracer:
        callbacks = [*callbacks, tracer]

    # All the draws are made before any thread starts, so that threads cannot change the result.
    random = generator(settings.random_state)
    starts = solver.starts(random)
    is_random = settings.order in ("shuffle", "random_mistake")
    seeds = [draw_seed(random) if is_random else None for _ in classes]

    def train_class(k: int) -> _ClassResult:
        with np.errstate(all="ignore"):  # overflow is looked for, and reported
            learner = solver.learner(classes[k], starts[k])
            return _train_class(learner, seeds[k], callbacks, voter_log_type)

    progress.begin(solver.data.max_passes * dataset.n_rows)
    results = on_threads(train_class, range(len(classes)), solver.threads, progress)

    weights = np.array([result.weights for result in results])
    trace = tracer.trace() if tracer else None
    model: Model
    if solver.keep == "vote":
        ballots = [result.ballot for result in results if result.ballot]
        model = VotedModel([each.voters for each in ballots], [each.votes for each in ballots])
    else:
        model = solver.model(weights, classes)
    outcome = Outcome.of_classes([result.outcome for result in results])
    return Fit(model, outcome, solver.state(weights, model), trace)


def _train_class(
    learner: TextbookLearner,
    seed: int | None,
    callbacks: Sequence[Callback],
    voter_log_type: type[VoterLog],
) -> _ClassResult:
    solver = learner.solver
    callbacks = list(callbacks)
    pocket = None
    voter_log = None
    if solver.keep == "pocket":
        pocket = Pocket()
        callbacks.append(pocket)
    elif solver.keep == "vote":
        voter_log = voter_log_type(solver)
        callbacks.append(voter_log)

    run = _new_run(learner, seed, callbacks)
    outcome = run.train(solver.settings.max_iter)

    if solver.keep == "average":
        weights = learner.weights.mean(run.visits).stacked()
    else:
        weights = learner.weights.stacked()
    run.history.check_finite(weights)
    if pocket and outcome.stop_reason != "converged":
        weights = pocket.weights
    return _ClassResult(outcome, weights, voter_log.close(run) if voter_log else None)


def _new_run(learner: TextbookLearner, seed: int | None, callbacks: Sequence[Callback]) -> Run:
    """The kind of run that the setting ``order`` asks for."""
    settings = learner.solver.settings
    order = row_order(len(learner.y), seed)
    stop_rule = Convergence({} if can_cycle(settings) else None)
    if isinstance(settings.order, list):
        return _GivenOrderRun(learner, order, stop_rule, callbacks)
    if settings.order in ("batch", "random_mistake"):
        return _ScoreFirstRun(learner, order, stop_rule, callbacks)
    return Run(learner, order, stop_rule, learner.solver.progress, callbacks)


class _GivenOrderRun(Run):
    """A run whose first epoch makes the updates that the user listed. Later epochs are cyclic."""

    _stop_rule: Convergence

    def __init__(
        self,
        learner: TextbookLearner,
        order: RowOrder,
        stop_rule: Convergence,
        callbacks: Sequence[Callback],
    ) -> None:
        super().__init__(learner, order, stop_rule, learner.solver.progress, callbacks)
        # Only the plain loop is used.
        self._one_pass = learner.visit
        self._many_epochs = None
        self._given_rows = learner.solver.settings.order
        dataset = learner.solver.dataset
        if len(dataset.classes) > 2:
            raise SettingError("order", "can name rows only where there are two classes.")
        last = max(self._given_rows)
        if last >= dataset.n_rows:
            raise SettingError("order", f"names row {last}, and the last is {dataset.n_rows - 1}.")

    def _epoch(self) -> None:
        if self.history.epoch > 1:
            super()._epoch()
            return
        for step, row in enumerate(self._given_rows, 1):
            self._check_is_mistake(step, row)
            self._visit(self._order.rows[row : row + 1])
        # The start was followed by the given order, so coming back to it would prove no cycle.
        self._stop_rule.forget()

    def _check_is_mistake(self, step: int, row: int) -> None:
        scores = self.scores()
        errors, _ = self.learner.judge(scores)
        if errors[row] == 0:
            sign = int(self.learner.signs[row])
            score = self.learner.numbers.public(scores).item(row)
            raise NoMistakeError(step, row, sign, score, np.flatnonzero(errors != 0).tolist())


class _ScoreFirstRun(Run):
    """A run whose epochs score all the rows, and then make one update.

    The update comes from all the mistakes for the order "batch", and else from a random one.
    """

    def __init__(
        self,
        learner: TextbookLearner,
        order: RowOrder,
        stop_rule: Convergence,
        callbacks: Sequence[Callback],
    ) -> None:
        super().__init__(learner, order, stop_rule, learner.solver.progress, callbacks)
        self._many_epochs = None
        is_batch = learner.solver.settings.order == "batch"
        self._random = None if is_batch else generator(order.seed[0])

    @property
    def visits(self) -> int:
        """Averages and votes count each epoch as one visit."""
        return self.history.epoch

    def _epoch(self) -> None:
        errors, losses = self.learner.judge(self.scores())
        wrong_rows = np.flatnonzero(errors != 0)
        row = None
        if not len(wrong_rows):
            updates = 0
        elif self._random is None:
            updates = int(self.learner.move(errors, self.visits - 1))
        else:
            row = int(wrong_rows[self._random.randint(len(wrong_rows))])
            updates = self._update_on(row)
        loss = losses.sum() + self.learner.zero  # this turns -0.0 into 0.0
        self.history.count((len(errors), len(wrong_rows), updates, loss, False))
        if updates:
            self._notify(row)

    def _update_on(self, row: int) -> int:
        """Visit one row. Returns how many updates that made."""
        rows = self._order.rows[row : row + 1]
        state = (self.visits - 1, self.learner.zero, 1)
        while True:  # the dual may return once without visiting, to fetch the row's kernel values
            visited, _, updates, _, _ = self.learner.visit(rows, state)
            if visited:
                return updates


class NoMistakeError(InputError):
    """The given order asks for an update on a row that is no mistake when its turn comes."""

    def __init__(
        self, step: int, row: int, sign: int, score: Number, wrong: list[int], run: str = ""
    ) -> None:
        facts = {"step": step, "row": str(row), "sign": f"{sign:+}", "score": number(score)}
        fault = "Update {step} of {order} is on row {row}, which is no mistake at that point: "
        rows = ", ".join(map(str, wrong[:_MAX_ROWS_LISTED]))
        if len(wrong) > _MAX_ROWS_LISTED:
            rows += ", …"
        super().__init__(
            tr(fault, **facts),
            tr("it has y = {sign} and the score {score}. ", **facts),
            tr("Rows that are mistakes then: {rows}.", rows=rows or tr("none")),
            run,
        )
        self.args = (step, row, sign, score, wrong, run)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), self.args
