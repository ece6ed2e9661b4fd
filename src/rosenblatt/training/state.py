"""A fit on batches, between its epochs. Its learners keep in step, so that they share each read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rosenblatt.common.messages import tr
from rosenblatt.common.settings import AveragedSettings, has_probabilities
from rosenblatt.core.learner import Weights
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.models.fit import Fit, Outcome
from rosenblatt.models.linear import LinearModel
from rosenblatt.preprocessing.units import Units
from rosenblatt.training.arithmetic import Arithmetic
from rosenblatt.training.batches import BatchResult, BatchRules, shuffles
from rosenblatt.training.epochs import run_epochs
from rosenblatt.training.history import check_overflow
from rosenblatt.training.shuffling import SEED_LIMIT, draw_seed, generator
from rosenblatt.training.solvers.averaged import class_steps, fit_state, mean_squared_norm
from rosenblatt.training.stop_rules import Convergence, can_cycle


def rules_for(
    settings: Any,
    classes: np.ndarray,
    counts: np.ndarray,
    squares: float,
    units: Units | None = None,
    step: float = 1.0,
) -> BatchRules:
    """``counts`` are the rows of each class. ``squares`` sums their squared norms without units."""
    is_joint = isinstance(settings, AveragedSettings)
    norm = mean_squared_norm(squares, int(counts.sum())) if is_joint else 0.0
    steps = class_steps(settings.class_weight if is_joint else None, classes, counts)
    norm += units.mean_squared_norm if units else 0.0
    return BatchRules(settings, len(classes), norm, steps * step, units)


@dataclass
class TrainingState:
    """Plain data, so that a checkpoint can hold it. Arrays are laid out as in ``BatchResult``."""

    seed: int
    rows: int
    weights: np.ndarray
    sums: np.ndarray
    visits: np.ndarray
    reasons: list[str | None]  # why each learner stopped, once it has
    seen: list[dict[str, None] | None]  # for each, the states that would close a cycle
    updates: int = 0
    mistakes: list[int] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)

    @classmethod
    def start(cls, rules: BatchRules, rows: int, features: int) -> "TrainingState":
        features += rules.units.n_features if rules.units else 0
        settings, scores = rules.settings, 1 if rules.classes == 2 else rules.classes
        random, weights = generator(settings.random_state), np.zeros((features + 1, scores))
        is_joint = isinstance(settings, AveragedSettings)
        if not is_joint:
            weights[:] = Arithmetic(settings).start("coef_init", features, scores, random).T
        sums = np.zeros(weights.shape if is_joint or settings.keep == "average" else 0)
        seed, learners = draw_seed(random) if shuffles(settings) else 1, 1 if is_joint else scores
        seen: list[Any] = [{} if can_cycle(settings) else None for _ in range(learners)]
        state = cls(seed, rows, weights, sums, np.zeros(learners, np.int64), [], seen)
        state.reasons = [state._judge(k, is_clean=False) for k in range(learners)]
        return state

    @property
    def epochs(self) -> int:
        return len(self.mistakes)

    @property
    def learning(self) -> np.ndarray:
        return np.array([reason is None for reason in self.reasons])

    def seed_of(self, batch: int) -> int:
        """A seed for one batch in the next epoch, whoever runs it and whenever."""
        bits = np.random.SeedSequence([self.seed, self.epochs, batch]).generate_state(1)[0]
        return 1 + int(bits) % (SEED_LIMIT - 1)

    def run(
        self,
        rules: BatchRules,
        epoch: Callable[["TrainingState"], BatchResult],
        after: Callable[["TrainingState"], None],
    ) -> Fit:
        """Run ``epoch`` until every learner has a reason to stop."""
        max_iter = rules.settings.max_iter

        def advance(max_epochs: int) -> int:
            try:
                self._end_epoch(epoch(self), rules.settings)
            except ScoreOverflowError:  # a pass takes itself for the first
                raise ScoreOverflowError(tr("in epoch {epoch}", epoch=self.epochs + 1)) from None
            return 1

        reason = run_epochs(advance, self._reason, max_iter - self.epochs, lambda: after(self))
        activation = getattr(rules.settings, "activation", "step")
        weights = self.sums / self.visits if self.sums.size else self.weights
        model = LinearModel(weights[:-1].T.copy(), weights[-1].copy(), activation)
        outcome = Outcome(reason, self.updates, np.array(self.mistakes), np.array(self.loss))
        is_joint = isinstance(rules.settings, AveragedSettings)
        return Fit(model, outcome, self._averaged_state(rules) if is_joint else {})

    def _end_epoch(self, done: BatchResult, settings: Any) -> None:
        learning = self.learning
        with np.errstate(all="ignore"):
            self.weights, self.sums = done.weights, self.sums + done.sums
        check_overflow("in the weights", self.weights, self.sums)
        self.visits = self.visits + self.rows * learning
        self.updates += int(done.updates.sum())
        self.mistakes.append(int(done.mistakes.sum()))
        self.loss.append(float(done.loss.sum()))
        out_of_epochs = "max_iter" if self.epochs >= settings.max_iter else None
        may_end = out_of_epochs or not has_probabilities(settings)  # which go on improving
        for k in np.flatnonzero(learning).tolist():
            self.reasons[k] = (
                self._judge(k, bool(may_end) and not done.mistakes[k]) or out_of_epochs
            )

    def _judge(self, learner: int, is_clean: bool) -> str | None:
        state = self.weights[:, learner] + 0.0  # -0.0 would hide a repeat
        return Convergence(self.seen[learner], bytes.hex).judge(is_clean, state)

    def _reason(self) -> str | None:
        """Once all have stopped, that of the first learner that did not converge."""
        failures = (reason for reason in self.reasons if reason != "converged")
        return None if self.learning.any() else next(failures, "converged")

    def _averaged_state(self, rules: BatchRules) -> dict[str, Any]:
        visits, scores = int(self.visits[0]), 0 if rules.classes == 2 else slice(None)
        last, lag = self.weights[:, scores], (visits * self.weights - self.sums)[:, scores]
        weights = Weights(last[:-1], np.stack([last[-1], lag[-1]]), lag[:-1])
        return fit_state(weights, visits, rules.mean_squared_norm, self.seed_of(0))
