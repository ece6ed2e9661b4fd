"""Training the textbook's three forms, one class against the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rosenblatt.models.base import Model
from rosenblatt.models.fit import Fit, Outcome
from rosenblatt.models.voted import VotedModel, Voters
from rosenblatt.progress import Progress
from rosenblatt.settings import DualSettings, TextbookSettings
from rosenblatt.training.arithmetic import Floats, InterpretedFloats, Rationals
from rosenblatt.training.callbacks import Pocket, Tracer
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.epochs import Callback, Run
from rosenblatt.training.learners import Learner, LinearSolver, Solver
from rosenblatt.training.shuffling import draw_seed, generator
from rosenblatt.training.solvers.dual import DualSolver
from rosenblatt.training.threads import on_threads
from rosenblatt.training.voting import DualBallot, PlaneBallot


class _Result(NamedTuple):
    outcome: Outcome
    weights: np.ndarray
    ballot: tuple[Voters, np.ndarray] | None


def train_textbook(
    dataset: Dataset,
    settings: TextbookSettings,
    progress: Progress,
    callbacks: Sequence[Callback] = (),
) -> Fit:
    form = _form(dataset, settings, progress)
    tracer = Tracer(form) if settings.trace else None
    callbacks = [*callbacks, tracer] if tracer else callbacks
    random, classes = generator(settings.random_state), dataset.positive_classes
    name, size = form.start_setting
    starts = np.column_stack(
        [
            form.numbers.start(name, getattr(settings, name), (len(classes), size), random),
            form.numbers.start("intercept_init", settings.intercept_init, (len(classes),), random),
        ]
    )
    by_chance = settings.order in ("shuffle", "random_mistake")
    seeds = [draw_seed(random) if by_chance else 1 for _ in classes]

    def train_class(k: int) -> _Result:
        with np.errstate(all="ignore"):  # overflow is looked for, and reported
            return _train_class(form.learner(classes[k], starts[k]), seeds[k], callbacks)

    progress.begin(len(classes) * int(settings.max_iter) * dataset.n_rows)
    results = on_threads(train_class, range(len(classes)), form.threads, progress)

    weights = np.array([result.weights for result in results])
    ballots = [result.ballot for result in results if result.ballot]
    model: Model = (
        VotedModel([voters for voters, _ in ballots], [votes for _, votes in ballots])
        if ballots
        else form.model(weights, classes)
    )
    outcome = Outcome.of_classes([result.outcome for result in results])
    return Fit(model, outcome, form.state(weights, model), tracer.trace() if tracer else None)


def _form(dataset: Dataset, settings: TextbookSettings, progress: Progress) -> Solver:
    has_callable = callable(getattr(settings, "activation", None))
    numbers = Rationals() if settings.exact else InterpretedFloats() if has_callable else Floats()
    if isinstance(settings, DualSettings):
        return DualSolver(dataset, settings, numbers, progress)
    return LinearSolver(dataset, settings, numbers, progress)


def _train_class(learner: Learner, seed: int, callbacks: Sequence[Callback]) -> _Result:
    form = learner.form
    pocket = Pocket() if form.keep == "pocket" else None
    ballot = None
    if form.keep == "vote":
        ballot = DualBallot(form) if isinstance(form, DualSolver) else PlaneBallot(form)
    run = Run(learner, seed, [each for each in (*callbacks, pocket, ballot) if each is not None])
    reason = run.train()
    form.progress.advance((int(form.settings.max_iter) - run.history.epoch) * form.dataset.n_rows)

    weights = learner.average(run.visits) if form.keep == "average" else learner.weights()
    run.history.check_finite(weights)
    if pocket and reason != "converged":
        weights = pocket.weights
    return _Result(run.history.outcome(reason), weights, ballot.close(run) if ballot else None)
