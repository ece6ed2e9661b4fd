"""Fitting one of the textbook's solvers: each class's run, and the model made of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rosenblatt.common.messages import tr
from rosenblatt.common.notation import number
from rosenblatt.common.progress import Progress
from rosenblatt.common.threads import on_threads
from rosenblatt.core.shuffle import RowOrder
from rosenblatt.errors import InputError, SettingError
from rosenblatt.learning.callbacks import DualVoterLog, Pocket, Tracer, VoterLog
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
from rosenblatt.models.training_run import Fit, Outcome
from rosenblatt.models.voted_model import VotedModel


class NoMistakeError(InputError):
    """A row that is to make an update, and is right at its turn."""

    def __init__(
        self, step: int, row: int, sign: int, score: Any, wrong: list[int], run: str = ""
    ) -> None:
        facts = {"step": step, "row": str(row), "sign": f"{sign:+}", "score": number(score)}
        fault = "Update {step} of {order} is on row {row}, which is no mistake at that point: "
        rows = ", ".join(map(str, wrong[:8])) + ", …" * (len(wrong) > 8)
        super().__init__(
            tr(fault, **facts),
            tr("it has y = {sign} and the score {score}. ", **facts),
            tr("Rows that are mistakes then: {rows}.", rows=rows or tr("none")),
            run,
        )
        self.args = step, row, sign, score, wrong, run

    def __reduce__(self) -> Any:
        return type(self), self.args


class GivenOrderRun(Run):
    """The given updates make up the first epoch. Later epochs are cyclic."""

    _stop_rule: Convergence

    def __init__(self, learner: TextbookLearner, *more: Any) -> None:
        super().__init__(learner, *more)
        self._one_pass, self._many_epochs = learner.visit, None
        dataset, self._given = learner.solver.dataset, learner.solver.settings.order
        if len(dataset.classes) > 2:
            raise SettingError("order", "can name rows only where there are two classes.")
        if (last := max(self._given)) >= dataset.n_rows:
            raise SettingError("order", f"names row {last}, and the last is {dataset.n_rows - 1}.")

    def _epoch(self) -> None:
        if self.history.epoch > 1:
            super()._epoch()
            return
        for step, row in enumerate(self._given, 1):
            is_wrong = self.learner.judge(scores := self.scores())[0] != 0
            if not is_wrong[row]:
                score, sign = self.learner.numbers.public(scores).item(row), self.learner.signs[row]
                raise NoMistakeError(step, row, int(sign), score, is_wrong.nonzero()[0].tolist())
            self._visit(self._order.rows[row : row + 1])
        self._stop_rule.forget()


def fit_one_vs_rest(
    solver_type: type[Solver],
    dataset: Dataset,
    settings: Any,
    progress: Progress,
    callbacks: Sequence[Callback] = (),
) -> Fit:
    solver, classes = solver_type(dataset, settings, progress), dataset.positive_classes
    tracer = Tracer(solver) if settings.trace else None
    callbacks = [*callbacks, tracer] if tracer else callbacks
    random = generator(settings.random_state)
    starts = solver.numbers.start(*solver.start_setting, len(classes), random)
    by_chance = settings.order in ("shuffle", "random_mistake")
    seeds = [draw_seed(random) if by_chance else None for _ in classes]

    def train_class(k: int) -> tuple[Outcome, np.ndarray, Any]:
        with np.errstate(all="ignore"):  # overflow is looked for, and reported
            return _train_class(solver.learner(classes[k], starts[k]), seeds[k], callbacks)

    progress.begin(solver.data.max_passes * dataset.n_rows)
    results = on_threads(train_class, range(len(classes)), solver.threads, progress)
    outcomes, stacked, voters = zip(*results, strict=True)
    weights, trace = np.array(stacked), tracer.trace() if tracer else None
    if solver.keep == "vote":
        model: Any = VotedModel(*map(list, zip(*voters, strict=True)))
    else:
        model = solver.model(weights, classes)
    return Fit(model, Outcome.of_classes(outcomes), solver.state(weights, model), trace)


def _train_class(
    learner: TextbookLearner, seed: int | None, callbacks: Sequence[Callback]
) -> tuple[Outcome, np.ndarray, Any]:
    """How the run went, the weights to keep, and any voters with their votes."""
    solver, settings = learner.solver, learner.solver.settings
    pocket = Pocket() if solver.keep == "pocket" else None
    log_type = DualVoterLog if settings.algorithm == "dual" else VoterLog
    voters = log_type(solver) if solver.keep == "vote" else None
    run_type: type[Run] = Run if settings.order in ("cyclic", "shuffle") else _ScoreFirstRun
    run_type = GivenOrderRun if isinstance(settings.order, list) else run_type
    stop_rule = Convergence({} if can_cycle(settings) else None)
    callbacks = [each for each in (*callbacks, pocket, voters) if each is not None]
    run = run_type(learner, row_order(len(learner.y), seed), stop_rule, solver.progress, callbacks)
    outcome = run.train(settings.max_iter)

    weights = learner.weights.mean(run.visits) if solver.keep == "average" else learner.weights
    run.history.check_finite(stacked := weights.stacked())
    if pocket and outcome.stop_reason != "converged":
        stacked = pocket.weights
    return outcome, stacked, voters.close(run) if voters else None


class _ScoreFirstRun(Run):
    """An epoch scores all the rows, then makes one update: by all its mistakes, or a random one."""

    def __init__(self, learner: TextbookLearner, order: RowOrder, *more: Any) -> None:
        super().__init__(learner, order, *more)
        self._many_epochs = None
        self._random: Any = generator(order.seed[0]) if order.seed[0] else None

    @property
    def visits(self) -> int:
        return self.history.epoch

    def _epoch(self) -> None:
        learner, solver = self.learner, self.learner.solver
        errors, losses = learner.judge(self.scores())
        wrong, row, visited, updates = np.flatnonzero(errors != 0), None, 0, 0
        if len(wrong) and solver.settings.order == "batch":
            updates = int(learner.move(errors, self.visits - 1))
        elif len(wrong):
            row = int(wrong[self._random.randint(len(wrong))])
            rows, state = self._order.rows[row : row + 1], (self.visits - 1, solver.zero, 1)
            while not visited:  # the dual may first have to fetch the row's kernel values
                visited, _, updates, _, _ = learner.visit(rows, state)
        loss = losses.sum() + solver.zero  # never -0.0
        self.history.count((len(errors), len(wrong), updates, loss, False))
        if updates:
            self._notify(row)
