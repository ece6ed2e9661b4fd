"""Training the textbook's three forms, one class against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.models.fit import Fit, Outcome
from rosenblatt.models.voted import VotedModel
from rosenblatt.settings import DualSettings, TextbookSettings
from rosenblatt.training.arithmetic import Floats, InterpretedFloats, Rationals
from rosenblatt.training.chance import draw_seed, generator
from rosenblatt.training.dual import DualForm
from rosenblatt.training.epochs import Run, Watcher
from rosenblatt.training.learners import Form, Learner, PlaneForm
from rosenblatt.training.problem import Problem
from rosenblatt.training.progress import Progress, on_threads
from rosenblatt.training.watchers import Ballot, Pocket, Tracer


@dataclass(frozen=True)
class _Result:
    learner: Learner
    outcome: Outcome
    weights: np.ndarray
    ballot: tuple[np.ndarray, np.ndarray] | None


def train_textbook(
    problem: Problem,
    settings: TextbookSettings,
    progress: Progress,
    watchers: Sequence[Watcher] = (),
) -> Fit:
    form = _form(problem, settings, progress)
    tracer = Tracer(form) if settings.trace else None
    watchers = [*watchers, tracer] if tracer else watchers
    random, classes = generator(settings.random_state), problem.positive_classes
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
            return _train_class(form.learner(classes[k], starts[k]), seeds[k], progress, watchers)

    progress.begin(len(classes) * settings.max_iter * problem.n_rows)
    n_jobs = getattr(settings, "n_jobs", None)
    results = on_threads(train_class, range(len(classes)), n_jobs, progress)

    weights = np.array([result.weights for result in results])
    learners = [result.learner for result in results]
    return Fit(
        _voted_model(form, results) if form.keep == "vote" else form.model(weights, learners),
        Outcome.of_classes([result.outcome for result in results]),
        form.state(weights, learners),
        tracer.trace() if tracer else None,
    )


def _form(problem: Problem, settings: TextbookSettings, progress: Progress) -> Form:
    has_callable = callable(getattr(settings, "activation", None))
    numbers = Rationals() if settings.exact else InterpretedFloats() if has_callable else Floats()
    if isinstance(settings, DualSettings):
        return DualForm(problem, settings, numbers, progress)
    return PlaneForm(problem, settings, numbers)


def _train_class(
    learner: Learner, seed: int, progress: Progress, watchers: Sequence[Watcher]
) -> _Result:
    form, pocket, ballot = learner.form, Pocket(), Ballot()
    keepers: dict[str, list[Watcher]] = {"pocket": [pocket], "vote": [ballot]}
    run = Run(learner, seed, progress, [*watchers, *keepers.get(form.keep, [])])
    reason = run.train()
    progress.advance((form.settings.max_iter - run.history.epoch) * form.problem.n_rows)

    weights = learner.average(run.visits) if form.keep == "average" else learner.weights()
    run.history.check_finite(weights)
    if form.keep == "pocket" and reason != "converged":
        weights = pocket.weights
    votes = ballot.close(run.visits) if form.keep == "vote" else None
    return _Result(learner, run.history.outcome(reason), weights, votes)


def _voted_model(form: Form, results: list[_Result]) -> VotedModel:
    ballots = [result.ballot for result in results if result.ballot]
    owners = np.repeat(np.arange(len(results)), [len(votes) for _, votes in ballots])
    votes = np.zeros((len(owners), len(results)), np.int64)
    votes[np.arange(len(owners)), owners] = np.concatenate([votes for _, votes in ballots])
    weights = np.concatenate([weights for weights, _ in ballots])
    voters: Any = form.model(weights, [results[owner].learner for owner in owners])
    return VotedModel(voters, votes)
