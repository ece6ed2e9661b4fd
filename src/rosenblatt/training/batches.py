"""One pass of the compiled loops over some rows: a batch from disk, or a worker's part."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings, PrimalSettings, Settings
from rosenblatt.core.learner import Weights
from rosenblatt.errors import SettingError
from rosenblatt.preprocessing.units import Units
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.epochs import Run
from rosenblatt.training.shuffling import row_order
from rosenblatt.training.solvers.averaged import joint_learner
from rosenblatt.training.solvers.primal import PrimalSolver
from rosenblatt.training.stop_rules import StopRule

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
