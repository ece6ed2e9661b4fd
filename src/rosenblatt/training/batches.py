"""One pass of the compiled loops over some rows: a batch from disk, or a worker's part."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.arrays import Matrix
from rosenblatt.core.joint import add_squares
from rosenblatt.core.primal import UpdateRule, Weights, primal_pass
from rosenblatt.errors import SettingError
from rosenblatt.progress import Progress
from rosenblatt.settings import AveragedSettings, PrimalSettings, Settings
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.history import History
from rosenblatt.training.shuffling import permute
from rosenblatt.training.solvers.averaged import train_averaged

# What else these settings allow needs every row at hand for every update.
_PRIMAL_CHOICES: dict[str, tuple[Any, ...]] = {
    "order": ("cyclic", "shuffle"),
    "keep": ("last", "average"),
    "exact": (False,),
    "trace": (False,),
}


def check_piecewise(settings: Settings, where: str) -> None:
    """Refuse what cannot be learnt a piece at a time. ``where`` is as in "on a cluster"."""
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
        """Dask weighs a piece by this, and so brings the work to the rows."""
        X = self.X
        arrays = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
        return sum(array.nbytes for array in (*arrays, self.labels))

    def take(self, rows: Any) -> "Batch":
        return Batch(self.X[rows], self.labels[rows])

    @classmethod
    def join(cls, *pieces: "Batch") -> "Batch":
        if len(pieces) == 1:
            return pieces[0]
        blocks, labels = [p.X for p in pieces], np.concatenate([p.labels for p in pieces])
        if any(map(sparse.issparse, blocks)):
            return cls(sparse.vstack(list(map(sparse.csr_array, blocks)), "csr"), labels)
        return cls(np.concatenate(blocks), labels)

    def dataset(self, classes: int) -> Dataset:
        return Dataset(self.X, self.labels, np.arange(classes))

    def squares(self) -> float:
        """The sum of the rows' squared norms, the same to the bit on every processor."""
        dataset = self.dataset(2)
        return add_squares(dataset.rows, dataset.file_order(), 0.0) if len(self) else 0.0


@dataclass(frozen=True)
class Rules:
    """What every pass of one fit is told."""

    settings: Any
    classes: int
    mean_squared_norm: float
    steps: np.ndarray  # for the averaged form, how far a row of each class moves the weights


@dataclass(frozen=True)
class Pass:
    """What a pass did. Weights have a column a score, and the intercept in their last row.

    The tallies have an entry a *learner*: the averaged form is one, and the primal form has one
    for each class that it takes against the rest.
    """

    weights: np.ndarray
    sums: np.ndarray  # of the weights after each visit; empty where no average is kept
    mistakes: np.ndarray
    updates: np.ndarray
    loss: np.ndarray

    def then(self, later: "Pass") -> "Pass":
        """This pass, and one that started where it ended."""
        return self._plus(later, later.weights)

    def beside(self, other: "Pass") -> "Pass":
        """Two passes from one start, with their weights mixed in proportion to their updates."""
        share = other.updates / np.maximum(self.updates + other.updates, 1)
        with np.errstate(all="ignore"):
            mixed = self.weights * (1 - share)
            mixed += other.weights * share
        return self._plus(other, mixed)

    def _plus(self, other: "Pass", weights: np.ndarray) -> "Pass":
        with np.errstate(all="ignore"):  # overflow is looked for at the epoch's end
            tallies = ("sums", "mistakes", "updates", "loss")
            return Pass(weights, *(getattr(self, name) + getattr(other, name) for name in tallies))


def one_pass(
    piece: Batch, rules: Rules, weights: np.ndarray, learning: np.ndarray, seed: int
) -> Pass:
    """Visit each row once, for the learners that are still ``learning``. Nothing given changes."""
    dataset = piece.dataset(rules.classes)
    with np.errstate(all="ignore"):
        if isinstance(rules.settings, AveragedSettings):
            return _averaged_pass(dataset, rules, weights, seed)
        return _primal_pass(dataset, rules.settings, weights, learning, seed)


def _averaged_pass(dataset: Dataset, rules: Rules, weights: np.ndarray, seed: int) -> Pass:
    if (rules.steps != 1).any():
        dataset = replace(dataset, sample_weight=rules.steps[dataset.labels])
    start = weights[:, 0] if rules.classes == 2 else weights
    state = {
        "w": start[:-1],
        "b": np.stack([start[-1], np.zeros_like(start[-1])]),
        "lag": np.zeros(start[:-1].shape),
        "visits": 0,
        "mean_squared_norm": rules.mean_squared_norm,
        "shuffle_state": seed,
    }
    settings = replace(rules.settings, max_iter=1, class_weight=None)
    fit = train_averaged(dataset, settings, Progress(), state)
    model: Any = fit.model
    end = np.concatenate([fit.state["w"], fit.state["b"][:1]]).reshape(weights.shape)
    sums = np.vstack([model.coef.T, model.intercept])
    sums *= dataset.n_rows
    return Pass(end, sums, fit.outcome.mistakes, np.array([fit.outcome.updates]), fit.outcome.loss)


def _primal_pass(
    dataset: Dataset, settings: Any, weights: np.ndarray, learning: np.ndarray, seed: int
) -> Pass:
    averages, order = settings.keep == "average", dataset.file_order()
    if shuffles(settings):
        permute(order, seed)
    rate = float(settings.fit_intercept)
    rule = UpdateRule(float(settings.eta0), float(settings.margin), rate, np.empty(0))
    sums, counts = np.zeros(weights.shape if averages else 0), np.zeros(len(learning), np.int64)
    done = Pass(weights.copy(), sums, counts, counts.copy(), np.zeros(len(learning)))
    for k in np.flatnonzero(learning).tolist():
        lag = np.zeros(dataset.n_features * averages)
        line = Weights(weights[:-1, k].copy(), np.array([weights[-1, k], 0.0]), lag)
        signs, history = dataset.signs(dataset.positive_classes[k]), History(Progress())
        history.begin_epoch()
        loop = partial(primal_pass, dataset.rows, signs, line, rule)
        history.visit(order, dataset.rows_a_call(), loop)
        done.weights[:, k] = np.append(line.w, line.b[0])
        if averages:
            sums[:, k] = dataset.n_rows * done.weights[:, k] - np.append(lag, line.b[1])
        done.mistakes[k], done.loss[k] = history.mistakes[0], history.loss[0]
        done.updates[k] = history.updates
    return done
