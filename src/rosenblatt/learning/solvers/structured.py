"""The structured perceptron on the epoch driver, with weights that grow as features are met."""

from typing import Any

import numpy as np

from rosenblatt.common.limits import MAX_WEIGHTS
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import SequenceSettings
from rosenblatt.core.learner import Learner, LoopState, PassResult, SharedRows
from rosenblatt.core.structured import (
    Sentences,
    SparseWeights,
    StructuredRule,
    structured_pass,
    workspace_for,
)
from rosenblatt.errors import InputError
from rosenblatt.learning.epochs import Convergence, Run, draw_seed, row_order
from rosenblatt.models.training_run import Outcome

_WORK_A_CALL = 30_000_000  # multiply-adds, after which Python gets to see Ctrl-C


class StructuredSolver:
    """Weights and their running average, over any number of calls to ``train``."""

    def __init__(self, start: np.ndarray, settings: SequenceSettings) -> None:
        """``start`` has Viterbi's steps, and then a row for each of the features 1, 2 and so on."""
        self._n_steps, self._settings, self.visits = start.shape[1] + 2, settings, 0
        self._random = np.random.RandomState(settings.random_state)
        row_of = np.arange(self._n_steps - 1, len(start), dtype=np.int32)
        row_of[0] = 0
        self.weights = SparseWeights(
            start.copy(), np.zeros_like(start), row_of, np.array([len(start)])
        )

    def train(
        self, X: Sentences, y: np.ndarray, costs: np.ndarray, epochs: int, progress: Progress
    ) -> Outcome:
        """``costs`` says, for each true state, how bad each other one is."""
        settings, n_sentences, row_of = self._settings, len(X.starts) - 1, self.weights.row_of
        new = max(0, int(X.features.max(initial=0)) + 1 - len(row_of))
        self.weights = self.weights._replace(row_of=np.pad(row_of, (0, new)))
        squares = np.square(X.values, dtype=float).sum() if len(X.values) else len(X.features)
        self.scale = float(squares / len(y)) or 1.0  # a token's mean squared norm
        head_starts = (costs * (settings.margin * self.scale)).astype(np.float32)
        rule = StructuredRule(head_starts, workspace_for(X, len(costs)))
        work = len(costs) * (len(X.features) + len(costs) * len(y)) // n_sentences
        data = SharedRows(X, y, epochs, 1 + _WORK_A_CALL // (work + 1))
        learner = Learner(_growing_pass, data, y, self, rule)  # type: ignore[arg-type]
        order = row_order(n_sentences, draw_seed(self._random))
        run = Run(learner, order, Convergence(), progress)
        run.history.visits = self.visits
        progress.begin(epochs * n_sentences)
        outcome, self.visits = run.train(epochs), run.visits
        return outcome

    def mean(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The places of the updated weights, their averages, and the feature of each row.

        Places count through the rows, of which the first are Viterbi's steps, and have no feature.
        """
        w, lag, row_of, (n_rows,) = self.weights
        features = np.zeros(n_rows, np.int64)
        features[row_of] = np.arange(len(row_of))
        is_updated = np.logical_or(w[:n_rows], lag[:n_rows])
        is_updated[: self._n_steps] &= np.isfinite(w[: self._n_steps])  # or the step is barred
        places = np.flatnonzero(is_updated)
        means = w.take(places) - lag.take(places) / np.float32(self.visits)
        return places, means, features[self._n_steps :]

    def make_room(self, rows: int) -> None:
        w, lag, _, (used,) = self.weights
        if (used + rows) * w.shape[1] > MAX_WEIGHTS:
            raise InputError(
                f"The model has {used:,} features with weights and {w.shape[1]:,} states, and the "
                f"limit on their product is {MAX_WEIGHTS:,}. Use fewer tags, or shorter sentences."
            )
        # Zeros take no memory until they are written to, so there may be many to spare.
        size = max(
            used + rows,
            min(len(self.weights.row_of) + self._n_steps + rows, MAX_WEIGHTS // w.shape[1]),
        )
        larger = [np.zeros((size, w.shape[1]), np.float32) for _ in range(2)]
        larger[0][:used], larger[1][:used] = w[:used], lag[:used]
        self.weights = self.weights._replace(w=larger[0], lag=larger[1])


def _growing_pass(
    X: Sentences,
    y: np.ndarray,
    solver: Any,
    rule: StructuredRule,
    order: np.ndarray,
    state: LoopState,
) -> PassResult:
    result = structured_pass(X, y, solver.weights, rule, order, state)
    if (visited := result[0]) < len(order):
        first, last = X.token_starts[X.starts[order[visited] : order[visited] + 2]]
        solver.make_room(last - first)
    return result
