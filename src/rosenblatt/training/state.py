"""A fit between its epochs: the weights, the tallies, and the reasons to stop."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.models.fit import Fit, Outcome
from rosenblatt.models.linear import LinearModel
from rosenblatt.settings import AveragedSettings
from rosenblatt.training.arithmetic import Floats
from rosenblatt.training.batches import Pass, Rules, shuffles
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.shuffling import SEED_LIMIT, draw_seed, generator


def rules_for(
    settings: Any, classes: np.ndarray, counts: np.ndarray, squares: float, step: float = 1.0
) -> Rules:
    """``counts`` are the rows of each class, and ``squares`` the sum of their squared norms."""
    steps = np.ones(len(classes))
    if isinstance(settings, AveragedSettings):
        if not np.isfinite(squares):
            raise ScoreOverflowError("in the rows' squared norms")
        if settings.class_weight == "balanced":
            steps = counts.sum() / (len(classes) * np.maximum(counts, 1))
        else:
            no_rows = Dataset(np.empty((0, 1)), np.empty(0, int), classes)
            steps = no_rows.class_weights(settings.class_weight)
        if (steps < 0).any():
            label = classes.tolist()[np.argmin(steps)]
            raise InputError(f"class_weight is negative for {label!r}. Weights must be 0 or more.")
    return Rules(settings, len(classes), squares / int(counts.sum()), steps * step)


@dataclass
class TrainingState:
    """Plain data, so that a checkpoint can hold it. The arrays are laid out as in a ``Pass``."""

    seed: int
    rows: int
    weights: np.ndarray
    sums: np.ndarray
    visits: np.ndarray
    reasons: list[str | None]  # why each learner stopped, once it has
    updates: int = 0
    mistakes: list[int] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)
    seen: dict[str, None] = field(default_factory=dict)  # the states that would close a cycle

    @classmethod
    def start(cls, rules: Rules, rows: int, features: int) -> "TrainingState":
        settings, scores = rules.settings, 1 if rules.classes == 2 else rules.classes
        random, weights = generator(settings.random_state), np.zeros((features + 1, scores))
        is_joint = isinstance(settings, AveragedSettings)
        if not is_joint:
            start = Floats().start
            weights[:-1] = start("coef_init", settings.coef_init, (scores, features), random).T
            weights[-1] = start("intercept_init", settings.intercept_init, (scores,), random)
        sums = np.zeros(weights.shape if is_joint or settings.keep == "average" else 0)
        seed, learners = draw_seed(random) if shuffles(settings) else 1, 1 if is_joint else scores
        course = cls(seed, rows, weights, sums, np.zeros(learners, np.int64), [None] * learners)
        if course._finds_cycles(settings):
            course.seen = dict.fromkeys(map(course._fingerprint, range(learners)))
        return course

    @property
    def epochs(self) -> int:
        return len(self.mistakes)

    @property
    def learning(self) -> np.ndarray:
        return np.array([reason is None for reason in self.reasons])

    def seed_of(self, piece: int) -> int:
        """A seed for one piece in the next epoch, whoever runs it and whenever."""
        bits = np.random.SeedSequence([self.seed, self.epochs, piece]).generate_state(1)[0]
        return 1 + int(bits) % (SEED_LIMIT - 1)

    def run(
        self,
        rules: Rules,
        epoch: Callable[["TrainingState"], Pass],
        after: Callable[["TrainingState"], None],
    ) -> Fit:
        """Run ``epoch`` until every learner has a reason to stop."""
        while self.learning.any():
            try:
                self._end_epoch(epoch(self), rules.settings)
            except ScoreOverflowError:  # a pass takes itself for the first
                raise ScoreOverflowError(f"in epoch {self.epochs + 1}") from None
            after(self)
        return self._fit(rules)

    def _end_epoch(self, done: Pass, settings: Any) -> None:
        learning = self.learning
        with np.errstate(all="ignore"):
            self.weights, self.sums = done.weights, self.sums + done.sums
        if not (np.isfinite(self.weights).all() and np.isfinite(self.sums).all()):
            raise ScoreOverflowError("in the weights")
        self.visits = self.visits + self.rows * learning
        self.updates += int(done.updates.sum())
        self.mistakes.append(int(done.mistakes.sum()))
        self.loss.append(float(done.loss.sum()))
        for k in np.flatnonzero(learning).tolist():
            if not done.mistakes[k]:
                self.reasons[k] = "converged"
            elif self._finds_cycles(settings) and self._was_seen(k):
                self.reasons[k] = "cycle"
            elif self.epochs >= settings.max_iter:
                self.reasons[k] = "max_iter"

    def _finds_cycles(self, settings: Any) -> bool:
        """In a fixed order the same weights have the same future. An average still moves."""
        return not (shuffles(settings) or self.sums.size)

    def _was_seen(self, learner: int) -> bool:
        states = len(self.seen)
        self.seen[self._fingerprint(learner)] = None
        return len(self.seen) == states

    def _fingerprint(self, learner: int) -> str:
        state = self.weights[:, learner] + 0.0  # -0.0 would hide a repeat
        return f"{learner} {hashlib.blake2b(state.data, digest_size=16).hexdigest()}"

    def _fit(self, rules: Rules) -> Fit:
        kept = self.sums / self.visits if self.sums.size else self.weights
        model = LinearModel(kept[:-1].T.copy(), kept[-1].copy())
        reason = next((each for each in self.reasons if each != "converged"), None) or "converged"
        outcome = Outcome(reason, self.updates, np.array(self.mistakes), np.array(self.loss))
        is_joint = isinstance(rules.settings, AveragedSettings)
        return Fit(model, outcome, self._averaged_state(rules) if is_joint else {})

    def _averaged_state(self, rules: Rules) -> dict[str, Any]:
        """What ``partial_fit`` needs to go on from here."""
        visits, scores = int(self.visits[0]), 0 if rules.classes == 2 else slice(None)
        weights, lag = self.weights[:, scores], (visits * self.weights - self.sums)[:, scores]
        return {
            "w": weights[:-1],
            "b": np.stack([weights[-1], lag[-1]]),
            "lag": lag[:-1],
            "visits": visits,
            "mean_squared_norm": rules.mean_squared_norm,
            "shuffle_state": self.seed_of(0),
        }
