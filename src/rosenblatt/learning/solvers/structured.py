"""The structured perceptron on the epoch driver, with weights that grow as features are met."""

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

# After about this many multiply-adds the compiled loop returns, so that Python can see Ctrl-C.
_WORK_A_CALL = 30_000_000


class StructuredSolver:
    """Weights and their running average, over any number of calls to ``train``."""

    def __init__(self, start: np.ndarray, settings: SequenceSettings) -> None:
        """``start`` has the rows of Viterbi's steps, and then those of features 1, 2 and so on."""
        self._settings = settings
        self._random = np.random.RandomState(settings.random_state)
        self._n_step_rows = start.shape[1] + 2
        self._visits = 0
        # Feature 0 stands for none, and has no row.
        row_of = np.append(0, np.arange(self._n_step_rows, len(start))).astype(np.int32)
        lag = np.zeros_like(start)
        self.weights = SparseWeights(start.copy(), lag, row_of, np.array([len(start)]))
        # A token's mean squared norm in the last call to `train`, which is the unit of the margin.
        self.scale = 1.0

    def train(
        self,
        X: Sentences,
        y: np.ndarray,
        costs: np.ndarray,
        rates: np.ndarray,
        epochs: int,
        progress: Progress,
    ) -> Outcome:
        """Train for at most so many epochs. ``costs[true, found]`` weighs each kind of mistake.

        ``rates`` are as in ``StructuredRule``.
        """
        n_states = len(costs)
        n_sentences = len(X.starts) - 1
        self._add_features(int(X.features.max(initial=0)))
        self.scale = _mean_squared_norm(X, len(y)) or 1.0
        head_starts = (costs * (self._settings.margin * self.scale)).astype(np.float32)
        rule = StructuredRule(head_starts, rates, workspace_for(X, n_states))

        # Scoring takes a step for each feature and state, and Viterbi for each pair of states.
        work_a_sentence = n_states * (len(X.features) + n_states * len(y)) // n_sentences
        sentences_a_call = 1 + _WORK_A_CALL // (work_a_sentence + 1)
        data = SharedRows(X, y, epochs, sentences_a_call)
        # The loop gets this solver in place of the weights, since growing replaces their arrays.
        learner = Learner(_growing_pass, data, y, self, rule)  # type: ignore[arg-type]
        order = row_order(n_sentences, draw_seed(self._random))
        run = Run(learner, order, Convergence(), progress)

        # The average goes on from the visits of earlier calls.
        run.history.visits = self._visits
        progress.begin(epochs * n_sentences)
        outcome = run.train(epochs)
        self._visits = run.visits
        return outcome

    def mean(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the places of the updated weights, their averages, and the feature of each row.

        A place is an index in the flattened matrix. The first rows are Viterbi's steps, which have
        no feature, so the last array starts after them.
        """
        w = self.weights.w
        lag = self.weights.lag
        n_rows = self.weights.n_rows[0]
        n_steps = self._n_step_rows
        is_updated = np.logical_or(w[:n_rows], lag[:n_rows])
        # The steps that are barred have the weight −∞, which is never stored.
        is_updated[:n_steps] &= np.isfinite(w[:n_steps])
        places = np.flatnonzero(is_updated)
        means = w.take(places) - lag.take(places) / np.float32(self._visits)

        row_of = self.weights.row_of
        feature_of_row = np.zeros(n_rows, np.int64)
        feature_of_row[row_of] = np.arange(len(row_of))
        return places, means, feature_of_row[n_steps:]

    def make_room(self, n_new_rows: int) -> None:
        """Enlarge the weights, so that at least this many more features can get a row."""
        n_used = self.weights.n_rows[0]
        n_states = self.weights.w.shape[1]
        n_needed = n_used + n_new_rows
        if n_needed * n_states > MAX_WEIGHTS:
            raise InputError(
                f"The model has {n_used:,} features with weights and {n_states:,} states, and the "
                f"limit on their product is {MAX_WEIGHTS:,}. Use fewer tags, or shorter sentences."
            )
        # Zeros take no memory until they are written to, so room is made for every feature at once.
        n_for_all = len(self.weights.row_of) + self._n_step_rows + n_new_rows
        n_rows = max(n_needed, min(n_for_all, MAX_WEIGHTS // n_states))
        w = np.zeros((n_rows, n_states), np.float32)
        lag = np.zeros((n_rows, n_states), np.float32)
        w[:n_used] = self.weights.w[:n_used]
        lag[:n_used] = self.weights.lag[:n_used]
        self.weights = self.weights._replace(w=w, lag=lag)

    def _add_features(self, last_feature: int) -> None:
        """Make the features up to this one known. Each gets its row only at its first update."""
        row_of = self.weights.row_of
        n_new = max(0, last_feature + 1 - len(row_of))
        self.weights = self.weights._replace(row_of=np.pad(row_of, (0, n_new)))


def _mean_squared_norm(X: Sentences, n_tokens: int) -> float:
    if len(X.values):
        return float(np.square(X.values, dtype=float).sum() / n_tokens)
    return len(X.features) / n_tokens  # Every feature has the size 1.


def _growing_pass(
    X: Sentences,
    y: np.ndarray,
    solver: StructuredSolver,
    rule: StructuredRule,
    order: np.ndarray,
    state: LoopState,
) -> PassResult:
    """Run the compiled loop. If it stops for lack of rows, make room for its next sentence."""
    result = structured_pass(X, y, solver.weights, rule, order, state)
    n_visited = result[0]
    if n_visited < len(order):
        sentence = order[n_visited]
        first = X.token_starts[X.starts[sentence]]
        stop = X.token_starts[X.starts[sentence + 1]]
        solver.make_room(stop - first)
    return result
