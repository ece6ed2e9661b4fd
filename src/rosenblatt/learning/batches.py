"""Training on rows that come in batches, from disk or from a cluster's workers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import tr
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings, PrimalSettings, Settings, has_probabilities
from rosenblatt.core.learner import Weights
from rosenblatt.errors import ScoreOverflowError, SettingError
from rosenblatt.features.units import Units
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import (
    SEED_LIMIT,
    Convergence,
    Run,
    StopRule,
    can_cycle,
    check_overflow,
    draw_seed,
    generator,
    row_order,
    run_epochs,
)
from rosenblatt.learning.solvers.averaged import (
    class_steps,
    fit_state,
    joint_learner,
    mean_squared_norm,
)
from rosenblatt.learning.solvers.primal import PrimalSolver
from rosenblatt.learning.textbook import Arithmetic
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Fit, Outcome

# What else these settings allow needs every row at hand for every update.
_PRIMAL_CHOICES: dict[str, tuple[Any, ...]] = {
    "order": ("cyclic", "shuffle"),
    "keep": ("last", "average"),
    "exact": (False,),
    "trace": (False,),
}


def check_batchable(settings: Settings, where: str) -> None:
    """Check that these can be learnt a batch at a time. ``where`` is as in "on a cluster"."""
    if not isinstance(settings, AveragedSettings | PrimalSettings):
        raise SettingError(
            "algorithm",
            "must be 'averaged' or 'primal' " + where + f", not {settings.algorithm!r}.",
        )
    for name, choices in _PRIMAL_CHOICES.items():
        if (value := getattr(settings, name, choices[0])) not in choices:
            raise SettingError(
                name,
                f"must be {' or '.join(map(repr, choices))} "
                + where
                + f": {value!r} needs all the rows in one place.",
            )


def shuffles(settings: Any) -> bool:
    return (
        settings.shuffle if isinstance(settings, AveragedSettings) else settings.order != "cyclic"
    )


@dataclass(frozen=True)
class Batch:
    """Some rows, of which there may be none."""

    X: Matrix  # finite floats; CSR is canonical
    labels: np.ndarray  # indices into the classes

    def __len__(self) -> int:
        return len(self.labels)

    def __sizeof__(self) -> int:
        """Dask weighs a batch by this, and so brings the work to the rows."""
        X = self.X
        arrays = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
        return sum(array.nbytes for array in (*arrays, self.labels))

    def take(self, rows: Any) -> "Batch":
        return Batch(self.X[rows], self.labels[rows])

    @classmethod
    def join(cls, *batches: "Batch") -> "Batch":
        if len(batches) == 1:
            return batches[0]
        blocks, labels = [b.X for b in batches], np.concatenate([b.labels for b in batches])
        if any(map(sparse.issparse, blocks)):
            return cls(sparse.vstack(list(map(sparse.csr_array, blocks)), "csr"), labels)
        return cls(np.concatenate(blocks), labels)

    def squares(self) -> float:
        """The sum of the rows' squared norms, the same to the bit on every processor."""
        return Dataset(self.X, self.labels, np.arange(2)).sum_of_squares() if len(self) else 0.0


@dataclass(frozen=True)
class BatchRules:
    """What every pass of one fit is told."""

    settings: Any
    classes: int
    mean_squared_norm: float
    steps: np.ndarray  # for the averaged perceptron, how far a row of each class moves the weights
    units: Units | None = None  # added to the rows a few at a time, since they take much memory


@dataclass(frozen=True)
class BatchResult:
    """What a pass did. Weights have a column a score, and the intercept in their last row.

    The counts have an entry a learner: the averaged perceptron is one, and the primal form has one
    for each class that it takes against the rest.
    """

    weights: np.ndarray
    sums: np.ndarray  # of the weights after each visit; empty where no average is wanted
    mistakes: np.ndarray
    updates: np.ndarray
    loss: np.ndarray

    def then(self, later: "BatchResult") -> "BatchResult":
        """This pass, and one that started where it ended."""
        return self._plus(later, later.weights)

    def beside(self, other: "BatchResult") -> "BatchResult":
        """Two passes from one start, with their weights mixed in proportion to their updates."""
        share = other.updates / np.maximum(self.updates + other.updates, 1)
        with np.errstate(all="ignore"):
            mixed = self.weights * (1 - share)
            mixed += other.weights * share
        return self._plus(other, mixed)

    def _plus(self, other: "BatchResult", weights: np.ndarray) -> "BatchResult":
        with np.errstate(all="ignore"):  # overflow is looked for at the epoch's end
            totals = ("sums", "mistakes", "updates", "loss")
            return BatchResult(
                weights, *(getattr(self, name) + getattr(other, name) for name in totals)
            )


def one_pass(
    batch: Batch, rules: BatchRules, weights: np.ndarray, learning: np.ndarray, seed: int
) -> BatchResult:
    """Visit each row once, for the learners that are still ``learning``. Nothing given changes."""
    if rules.units is None:
        return _pass(batch, rules, weights, learning, seed)
    random, done = np.random.RandomState(seed), None
    rows = (random.permutation if shuffles(rules.settings) else np.arange)(len(batch))
    for span in rules.units.spans(len(batch)):
        some = Batch(rules.units.added_to(batch.X[rows[span]]), batch.labels[rows[span]])
        latest = _pass(some, rules, done.weights if done else weights, learning, seed)
        done = done.then(latest) if done else latest
    assert done
    return done


def _pass(
    batch: Batch, rules: BatchRules, weights: np.ndarray, learning: np.ndarray, seed: int
) -> BatchResult:
    dataset, settings = Dataset(batch.X, batch.labels, np.arange(rules.classes)), rules.settings
    is_joint, n_rows = isinstance(settings, AveragedSettings), len(batch)
    sums = np.zeros(weights.shape if is_joint or settings.keep == "average" else 0)
    done = BatchResult(
        weights.copy(), sums, *(np.zeros(len(learning), t) for t in (int, int, float))
    )
    solver: Any = None if is_joint else PrimalSolver(dataset, settings, Progress())
    for k in np.flatnonzero(learning).tolist():
        scores = slice(None) if is_joint and rules.classes > 2 else k
        if is_joint:
            start = Weights.unstack(weights[:, scores], averages=True)
            steps = rules.steps[batch.labels] if (rules.steps != 1).any() else np.empty(0)
            learner = joint_learner(dataset, settings, start, rules.mean_squared_norm, steps)
        else:
            learner = solver.learner(dataset.positive_classes[k], weights[:, k])
        learner.data.max_passes = learning.sum()
        order = row_order(n_rows, seed if shuffles(settings) else None)
        outcome = Run(learner, order, StopRule(), Progress()).train(1)
        done.weights[:, scores], (_, b, lag) = learner.weights.stacked(), learner.weights
        with np.errstate(all="ignore"):  # equal on paper, but they round differently
            if is_joint:
                sums[:, scores] = n_rows * learner.weights.mean(n_rows).stacked()
            elif sums.size:
                sums[:, k] = n_rows * done.weights[:, k] - np.append(lag, b[1])
        done.mistakes[k], done.loss[k] = outcome.mistakes[0], outcome.loss[0]
        done.updates[k] = outcome.updates
    return done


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
