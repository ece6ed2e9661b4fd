"""The dual form, one class against the rest. Its rule is in ``core/dual.py``."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import dense
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import DualSettings
from rosenblatt.core.dual import DualRule, GramRows, dual_pass
from rosenblatt.core.fast.delayed_updates import DelayedUpdates, DotKernel
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Number
from rosenblatt.errors import InputError
from rosenblatt.learning.callbacks import VoterLog
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import check_overflow
from rosenblatt.learning.one_vs_rest import fit_one_vs_rest
from rosenblatt.learning.textbook import Solver, TextbookLearner
from rosenblatt.models.kernel_model import (
    Kernel,
    KernelModel,
    Support,
    far_distances,
    far_part,
    near_part,
    row_blocks,
)
from rosenblatt.models.training_run import Model
from rosenblatt.models.voted_model import KernelVoters, Voters

MAX_EXACT_ROWS = 10_000

# An update changes one sum for every row. After this many changes Python gets to see Ctrl-C.
_SUMS_A_CALL = 30_000_000
# Where so many updates would be slow, few Gram rows are cached, and the loop returns early anyway.
_MIN_ROWS_A_CALL = 1024
_BYTES_A_FLOAT = 8
_BYTES_A_RATIONAL = 64  # besides its digits
_BYTES_A_MEGABYTE = 2**20
_CELLS_AT_ONCE = 1 << 22
# Columns lie at different offsets if all the cells vary this many times as much as a column does.
_OFFSET_VARIANCE = 1_000


class DualSolver(Solver):
    """Learns ``b`` and a weight ``α`` for each row, from the kernel's values between rows."""

    settings: DualSettings

    def __init__(
        self, dataset: Dataset, settings: DualSettings, progress: Progress, is_watched: bool = False
    ) -> None:
        super().__init__(dataset, settings, progress, is_watched)
        self.data.rows_a_call = max(_MIN_ROWS_A_CALL, _SUMS_A_CALL // dataset.n_rows)
        with np.errstate(all="ignore"):
            self.gram = Gram(self)
        self._megabytes_a_thread = float(settings.cache_size) / self.threads
        self._local = threading.local()

    @property
    def cache(self) -> "GramCache":
        """This thread's Gram rows. Classes that run one after another share them."""
        if not hasattr(self._local, "cache"):
            self._local.cache = GramCache(self.gram, self._megabytes_a_thread)
        return self._local.cache

    def learner(self, positive_class: int, start: np.ndarray) -> TextbookLearner:
        return DualLearner(self, positive_class, start)

    def starts(self, random: np.random.RandomState) -> np.ndarray:
        n_learners = len(self.dataset.positive_classes)
        return self.numbers.start("alpha_init", self.dataset.n_rows, n_learners, random)

    def model(self, weights: np.ndarray, classes: Sequence[int]) -> Model:
        signed_alpha = self._signed_alpha(weights, classes)
        intercepts = weights[:, -1]
        if self.settings.kernel == "linear":
            coef = [self.weighted_sum(row) for row in signed_alpha]  # w = Σ α_i·y_i·x_i
            return self.plane(np.column_stack([coef, intercepts]))
        support = self.support(_support_rows(weights))
        plane = self.plane(np.column_stack([signed_alpha[:, support.rows], intercepts]))
        return KernelModel(support, plane.coef, plane.intercept, plane.exact)

    def state(self, weights: np.ndarray, model: Model) -> dict[str, Any]:
        state = {"alpha": self.numbers.public(weights[:, :-1])}
        if not isinstance(model, KernelModel):  # a kernel model holds these three itself
            support = self.support(_support_rows(weights))
            signed_alpha = self._signed_alpha(weights, self.dataset.positive_classes)
            state["support"] = support.rows
            state["vectors"] = support.vectors
            state["dual_coef"] = self.numbers.floats(signed_alpha[:, support.rows])
        if self.settings.trace:
            state["gram"] = self._whole_gram_matrix()
        return state

    def support(self, rows: np.ndarray) -> Support:
        """These rows as a model's support vectors."""
        is_precomputed = self.settings.kernel == "precomputed"
        vectors = np.empty((0, 0)) if is_precomputed else self.dataset.X[rows]
        return Support(self.gram.kernel, rows, vectors, self.dataset.n_features)

    def dot_kernel(self) -> DotKernel | None:
        """The kernel as delayed updates need it, or None where they are impossible or useless."""
        settings = self.settings
        if settings.exact or settings.kernel not in ("linear", "poly", "rbf"):
            return None
        # These read every row's score after each update, so no update can wait.
        if settings.trace or self.keep == "pocket" or settings.order not in ("cyclic", "shuffle"):
            return None
        gram = self.gram
        if len(gram.far_columns):  # the kernel is then no function of dot products
            return None
        megabytes = self._megabytes_a_thread
        if _BYTES_A_FLOAT * gram.size**2 <= megabytes * _BYTES_A_MEGABYTE:  # the cache holds it all
            return None
        n_features = self.dataset.n_features
        return DotKernel(gram.kernel.of_dots, gram.norms, n_features, megabytes, gram.check)

    def _signed_alpha(self, weights: np.ndarray, classes: Sequence[int]) -> np.ndarray:
        """``α_i·y_i``, with a row for each of ``classes``."""
        return weights[:, :-1] * np.array([self.signs(k) for k in classes])

    def _whole_gram_matrix(self) -> np.ndarray:
        matrix = np.empty((self.gram.size, self.gram.size))
        with np.errstate(all="ignore"):
            for i in range(self.gram.size):
                matrix[:, i] = self.numbers.floats(self.cache.row(i))
        return matrix


def _support_rows(weights: np.ndarray) -> np.ndarray:
    """The rows whose ``α`` is not 0 in some class."""
    return np.flatnonzero((weights[:, :-1] != 0).any(axis=0))


class DualLearner(TextbookLearner):
    """One class's ``α``, with every row's running sum ``Σ α_j·y_j·K(x_j, x)``."""

    solver: DualSolver
    #: ``core/fast/selector.py`` sets this where delaying the updates is quicker.
    delayed: DelayedUpdates | None = None

    def __init__(self, solver: DualSolver, positive_class: int, start: np.ndarray) -> None:
        self._sums = solver.numbers.zeros(solver.dataset.n_rows)
        super().__init__(solver, dual_pass, DualRule(solver.eta, self._sums), positive_class, start)
        self.kernel = solver.dot_kernel()
        self._sums[:] = self._sum_gram_rows(self.weights.w * self.signs)

    @property
    def arguments(self) -> tuple[GramRows, np.ndarray, Weights, DualRule]:
        return self.solver.cache.at_hand, self.y, self.weights, self.rule

    def visit(self, rows: np.ndarray, state: LoopState) -> PassResult:
        """Call the loop. If it stopped for want of a Gram row, fetch that for the next call."""
        result = super().visit(rows, state)
        visited, _, updates, _, overflowed = result
        _, _, max_updates = state
        if visited < len(rows) and updates != max_updates and not overflowed:
            self.solver.cache.row(rows[visited])
        return result

    def scores(self) -> np.ndarray:
        self._apply_delayed_updates()
        return self._sums + self.weights.b[0]

    def state(self) -> np.ndarray:
        """The scores, since ``α`` only grows and so never repeats."""
        return self.scores()

    def move(self, errors: np.ndarray, visits: int) -> bool:
        eta = self.solver.eta
        steps: np.ndarray = errors.astype(self.numbers.dtype)
        self._sums += self._sum_gram_rows(steps) * eta
        self._shift(steps * self.signs * eta, eta * steps.sum(), visits)
        return True

    def confirm_clean(self) -> bool:
        """Check a clean epoch with the model itself, since rounding makes the sums drift.

        A row that the model gets wrong is given a score of 0, which makes it a mistake.
        """
        if self.numbers.exact:
            return True
        X = self.solver.dataset.X
        weights = self.weights.stacked()[None, :]
        model = self.solver.model(weights, [self.positive_class])
        n_vectors = len(_support_rows(weights)) if isinstance(model, KernelModel) else 1
        is_clean = True
        for block in row_blocks(X, n_vectors, exact=False):
            is_wrong = self.signs[block] * model.scores(X[block])[:, 0] <= 0
            if is_wrong.any():
                self._apply_delayed_updates()
                self._sums[block][is_wrong] = -self.weights.b[0]
                is_clean = False
            self.solver.progress.advance(0)  # where a thread learns that it should stop
        return is_clean

    def _apply_delayed_updates(self) -> None:
        if self.delayed:
            self.delayed.flush()

    def _sum_gram_rows(self, steps: np.ndarray) -> np.ndarray:
        """``Σ steps[i]·K(x_i, x)`` for every row ``x``."""
        total = self.numbers.zeros(len(steps))
        for i in np.flatnonzero(steps != 0).tolist():
            # Delayed updates may need the memory that the cache would take.
            source = self.solver.gram if self.kernel else self.solver.cache
            total += source.row(i) * steps[i]
            self.solver.progress.advance(0)
        return total


class Gram:
    """The Gram matrix of a solver's rows, which is worked out a row at a time.

    Dot products are summed left to right, so dense and sparse rows give the same values.
    """

    def __init__(self, solver: DualSolver) -> None:
        self.solver = solver
        self.size = solver.dataset.n_rows
        self._check_shape()
        settings = solver.settings
        numbers = solver.numbers
        self._X = solver.data.X if numbers.exact else solver.dataset.X
        if callable(settings.kernel):
            self._X = self._X.astype(np.float64, copy=False)
        gamma, coef0 = numbers.public([self._gamma(), numbers.number(settings.coef0)]).tolist()
        self.kernel = Kernel(settings.kernel, int(settings.degree), gamma, coef0)
        self.far_columns = self.kernel.far_columns(self._X)
        self._far_part = far_part(self._X, self.far_columns)
        self.norms = np.zeros(self.size)
        if settings.kernel == "rbf":
            near_rows = replace(solver.dataset, X=near_part(self._X, self.far_columns))
            self.norms = near_rows.squared_norms()

    def row(self, i: int) -> np.ndarray:
        """The kernel's value between row ``i`` and every row."""
        X = self._X
        if self.kernel.function == "precomputed":
            return dense(X[:, [i]])[:, 0].astype(np.float64)
        if callable(self.kernel.function):
            return self.kernel.call(X[i : i + 1], X)[0]
        x: np.ndarray = np.array(dense(X[i : i + 1])[0], self.solver.numbers.dtype)
        other_norms = self.norms
        if len(self.far_columns):
            x[self.far_columns] = 0
            other_norms = self.norms + far_distances(self._far_part[:, i], self._far_part)
        dots = self.solver.scores(x, self.solver.zero)
        return self.check(self.kernel.of_dots(dots, self.norms[i], other_norms))

    def check(self, values: np.ndarray) -> np.ndarray:
        """Return the kernel's values, unless they overflowed or the run has been cancelled."""
        check_overflow("in the kernel", values)
        self.solver.progress.advance(0)
        return values

    def _check_shape(self) -> None:
        shape = self.solver.dataset.X.shape
        if self.solver.settings.kernel == "precomputed" and shape[0] != shape[1]:
            raise InputError(
                f"A precomputed kernel must be square, rows × rows; this one is {shape}."
            )
        if self.solver.numbers.exact and self.size > MAX_EXACT_ROWS:
            raise InputError(
                f"An exact run of the dual takes at most {MAX_EXACT_ROWS:,} rows, and this data "
                f"has {self.size:,}. Use fewer rows, the primal form, or floats."
            )

    def _gamma(self) -> Number:
        """As in ``SVC``: "scale" is 1 / (features × variance), and "auto" is 1 / features."""
        settings = self.solver.settings
        number = self.solver.numbers.number
        if not isinstance(settings.gamma, str):
            return number(settings.gamma)
        one = number(1)
        n_features = self._X.shape[1]
        if settings.gamma == "auto" or settings.kernel not in ("poly", "rbf"):
            return one / n_features
        mean = self._moment(number(0), 1)
        spread = n_features * self._moment(mean, 2)
        self.check(np.array([spread]))
        if settings.kernel == "rbf":
            spread = self._spread_within_columns() or spread
        return one / spread if spread > 0 else one

    def _spread_within_columns(self) -> float | None:
        """The sum of the columns' variances, if their offsets swamp it. Some rows stand for all.

        Distances do not depend on the offsets, so the RBF kernel's width must not either.
        """
        stride = 1 + self.size * self._X.shape[1] // _CELLS_AT_ONCE
        rows = dense(self._X[::stride]).astype(np.float64, order="C")
        # Taking off the first row leaves a constant column with a variance of exactly 0.
        variances = (rows - rows[0]).var(axis=0)
        if rows.var() > _OFFSET_VARIANCE * variances.mean():
            return float(variances.sum())
        return None

    def _moment(self, centre: Number, power: int) -> Number:
        """The mean of ``(cell − centre)^power`` over all cells.

        The zeros are added last, all at once, so that dense and sparse rows round alike.
        """
        n_features = self._X.shape[1]
        n_cells = self.size * n_features
        n_zeros = n_cells
        total = 0
        rows_at_once = max(1, _CELLS_AT_ONCE // n_features)
        for start in range(0, self.size, rows_at_once):
            block = self._X[start : start + rows_at_once]
            values = block.data if sparse.issparse(block) else block
            values = values[values != 0].astype(self.solver.numbers.dtype)
            total += ((values - centre) ** power).sum()
            n_zeros -= len(values)
        return (total + n_zeros * np.power(-centre, power)) / n_cells


class GramCache:
    """Keeps up to ``megabytes`` of Gram rows, and at least one. A new row replaces the oldest."""

    def __init__(self, gram: Gram, megabytes: float) -> None:
        numbers = gram.solver.numbers
        if numbers.exact:
            row_bytes = sum(_BYTES_A_RATIONAL + x.height_bits() // 4 for x in gram.row(0))
        else:
            row_bytes = _BYTES_A_FLOAT * gram.size
        rows_that_fit = megabytes * _BYTES_A_MEGABYTE / row_bytes
        n_slots = int(max(1, min(gram.size, rows_that_fit)))
        self._gram = gram
        self._next_slot = 0
        values: np.ndarray = np.empty((n_slots, gram.size), numbers.dtype)
        self.at_hand = GramRows(values, np.full(gram.size, -1))

    def row(self, i: int) -> np.ndarray:
        values, slot_of = self.at_hand
        if slot_of[i] < 0:
            slot = self._next_slot
            self._next_slot = (slot + 1) % len(values)
            slot_of[slot_of == slot] = -1
            values[slot] = self._gram.row(i)
            slot_of[i] = slot
        return values[slot_of[i]]


class DualVoterLog(VoterLog):
    """Records only ``b`` and the steps of ``α``, since all of ``α`` each time would take rows²."""

    _solver: DualSolver

    def __init__(self, solver: DualSolver) -> None:
        super().__init__(solver)
        self._alpha = solver.numbers.zeros(solver.dataset.n_rows)
        # These two have an entry for each step: the row whose α moved, and by how much.
        self._rows: list[int] = []
        self._steps: list[Number] = []
        # These two have an entry for each voter: how many steps it includes, and its b.
        self._ends: list[int] = []
        self._intercepts: list[Number] = []

    def _record(self, learner: TextbookLearner, row: int | None) -> int:
        alpha = learner.weights.w
        moved = np.flatnonzero(alpha != self._alpha).tolist() if row is None else [row]
        self._rows += moved
        if self._ends:
            self._steps += [self._solver.eta] * len(moved)
        else:  # the first voter is the start, which may be anything
            self._steps += alpha[moved].tolist()
        self._alpha[moved] = alpha[moved]
        self._ends.append(len(self._rows))
        self._intercepts.append(learner.weights.b[0])
        return 2 * len(moved) + 2

    def _voters(self, learner: TextbookLearner, has_votes: np.ndarray) -> Voters:
        numbers = self._solver.numbers
        rows = np.array(self._rows, int)
        support_rows, indices = np.unique(rows, return_inverse=True)
        support = self._solver.support(support_rows)
        steps = numbers.public(numbers.array(self._steps) * learner.signs[rows])
        ends = np.array(self._ends)[has_votes]
        intercepts = numbers.public(self._intercepts)[has_votes]
        return KernelVoters(support, indices, steps, ends, intercepts)


solve = partial(fit_one_vs_rest, DualSolver, voter_log_type=DualVoterLog)
