"""What the textbook's algorithms share: one class against the rest, in floats or rationals.

A ``Solver`` holds an algorithm's data and constants. It makes a ``TextbookLearner`` for each class,
which holds that class's weights. ``one_vs_rest.py`` runs them.
"""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.arrays import dense
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import TextbookSettings
from rosenblatt.common.threads import thread_count
from rosenblatt.core.jit import Function, interpreted, without_compiler
from rosenblatt.core.learner import Learner, SharedRows, Weights
from rosenblatt.core.rows import Number, Rows, add_rows, score_rows
from rosenblatt.errors import InputError, SettingError
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import can_cycle
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Model

MAX_INTERPRETED_CELLS = 100_000_000
#: Python visits this many cells in a small part of the time that compiling a loop takes.
_MAX_TINY_RUN_CELLS = 100_000


class Arithmetic:
    """The kind of number that a run works in: floats, or rationals if it is exact.

    Python interprets the loops for rationals, and also for an activation that the user wrote.
    The bits are the same, so it also takes the floats of a run that ``is_tiny``.
    """

    #: Converts one value to this kind of number.
    number: Callable[[Number], Number]
    #: Converts an array to this kind of number.
    array: Callable[[ArrayLike], np.ndarray]
    #: Converts an array to what users see: floats, or Python's Fractions.
    public: Callable[[ArrayLike], np.ndarray]
    #: Converts an array to the nearest floats.
    floats: Callable[[ArrayLike], np.ndarray]

    def __init__(self, settings: TextbookSettings, is_tiny: bool = False) -> None:
        self._settings = settings
        self._is_tiny = is_tiny
        self.exact = bool(settings.exact)
        self.is_interpreted = self.exact or callable(getattr(settings, "activation", None))
        self.dtype: type = object if self.exact else np.float64
        if self.exact:
            from rosenblatt.common import rationals

            self.number = rationals.rational
            self.array = rationals.rationals
            self.public = rationals.fractions
            self.floats = rationals.nearest_floats
        else:
            self.number = float
            self.array = _floats_without_negative_zero
            self.public = np.asarray
            self.floats = _float_copy

    def zeros(self, size: int) -> np.ndarray:
        return np.full(size, self.number(0), self.dtype)

    def loop(self, loop: Function) -> Function:
        """The version of a compiled loop that can run on these numbers."""
        if self.is_interpreted:
            return interpreted(loop)
        return without_compiler(loop) if self._is_tiny else loop

    def rows(self, dataset: Dataset) -> Rows:
        """The rows as that loop takes them. An interpreted one needs them dense."""
        if not self.is_interpreted:
            return dataset.rows
        if self.exact:
            from rosenblatt.common.rationals import check_cells

            check_cells(dataset.X.shape)
            return self.array(dataset.X)
        if dataset.n_rows * dataset.n_features > MAX_INTERPRETED_CELLS:
            raise InputError(
                f"A callable activation takes at most {MAX_INTERPRETED_CELLS:,} cells, and this "
                f"data has {dataset.n_rows:,} × {dataset.n_features:,}. Use a step function."
            )
        return dense(dataset.X).astype(np.float64, copy=False)

    def start(
        self, name: str, size: int, n_learners: int, random: np.random.RandomState
    ) -> np.ndarray:
        """Each learner's starting row: ``size`` weights from the setting ``name``, then ``b``."""
        weights = self._starting_values(name, (n_learners, size), random)
        intercepts = self._starting_values("intercept_init", (n_learners,), random)
        return np.column_stack([weights, intercepts])

    def _starting_values(
        self, name: str, shape: tuple[int, ...], random: np.random.RandomState
    ) -> np.ndarray:
        """Read a setting that is a number, an array, or "random" for uniform from 0 to 1."""
        value = getattr(self._settings, name)
        if isinstance(value, str):
            value = random.random_sample(shape)
        try:
            given = np.asarray(dense(value))
            is_finite = given.dtype.kind in "biufO" and np.isfinite(given.astype(np.float64)).all()
        except (TypeError, ValueError, OverflowError):
            is_finite = False
        if not is_finite:
            raise SettingError(name, f"must be finite numbers, not {reprlib.repr(value)}.")
        if given.shape not in ((), shape[-1:], shape):
            raise SettingError(name, f"must be one number or of shape {shape}, not {given.shape}.")
        return np.broadcast_to(self.array(given), shape)


def _floats_without_negative_zero(values: ArrayLike) -> np.ndarray:
    """Cycles are found by comparing bytes, in which -0.0 would differ from 0.0."""
    return np.asarray(values, float) + 0.0


def _float_copy(values: ArrayLike) -> np.ndarray:
    return np.array(values, np.float64)


def _is_tiny(dataset: Dataset, settings: TextbookSettings) -> bool:
    """Whether a run has a few dense rows, in an order in which a cycle would end it early."""
    most_cells = dataset.n_rows * dataset.n_features * int(settings.max_iter)
    is_dense = isinstance(dataset.X, np.ndarray)
    return is_dense and can_cycle(settings) and most_cells <= _MAX_TINY_RUN_CELLS


class Solver(ABC):
    """One algorithm on one data set. Unless a subclass says otherwise, it learns planes."""

    def __init__(
        self,
        dataset: Dataset,
        settings: TextbookSettings,
        progress: Progress,
        is_watched: bool = False,
    ) -> None:
        self.dataset = dataset
        self.settings = settings
        self.progress = progress
        # A watched run returns to Python at every update, so a tiny one gains little by compiling.
        self.numbers = Arithmetic(settings, is_watched and _is_tiny(dataset, settings))
        self.zero = self.numbers.number(0)
        self.eta = self.numbers.number(settings.eta0)

        # Not every algorithm has these settings.
        self.keep: str = getattr(settings, "keep", "last")
        self.margin = self.numbers.number(getattr(settings, "margin", 0))
        self.intercept_rate = self.numbers.number(int(getattr(settings, "fit_intercept", True)))
        # Rationals hold the GIL, so threads would only delay Ctrl-C.
        n_jobs = None if self.numbers.exact else getattr(settings, "n_jobs", None)

        n_learners = len(dataset.positive_classes)
        self.threads = thread_count(n_jobs, n_learners)
        max_passes = n_learners * int(settings.max_iter)
        X = self.numbers.rows(dataset)
        self.data = SharedRows(X, dataset.labels, max_passes, dataset.rows_a_call())

    @abstractmethod
    def learner(self, positive_class: int, start: np.ndarray) -> "TextbookLearner":
        """A learner for one class. ``start`` is one vector: ``w`` or ``α``, then ``b``."""

    def starts(self, random: np.random.RandomState) -> np.ndarray:
        """The ``start`` of each learner, as the settings ask."""
        n_learners = len(self.dataset.positive_classes)
        return self.numbers.start("coef_init", self.dataset.n_features, n_learners, random)

    def model(self, weights: np.ndarray, classes: Sequence[int]) -> Model:
        """The model of some learners. Row k of ``weights`` was learnt for ``classes[k]``."""
        return self.plane(weights)

    def state(self, weights: np.ndarray, model: Model) -> dict[str, Any]:
        """What the fit holds besides its model."""
        return {}

    def plane(self, weights: np.ndarray) -> LinearModel:
        """The linear model in which each row of ``weights`` is ``w``, then ``b``."""
        floats = self.numbers.floats(weights)
        activation = getattr(self.settings, "activation", "step")
        exact = self.numbers.public(weights) if self.numbers.exact else None
        return LinearModel(floats[:, :-1].copy(), floats[:, -1].copy(), activation, exact)

    def signs(self, positive_class: int) -> np.ndarray:
        """Each row's ±1. An interpreted loop gets Python's integers, which cannot overflow."""
        signs = self.dataset.signs(positive_class)
        return signs.astype(object) if self.numbers.is_interpreted else signs

    def scores(self, w: np.ndarray, b: Number) -> np.ndarray:
        """``w·x + b`` for every row."""
        scores: np.ndarray = np.empty(self.dataset.n_rows, self.numbers.dtype)
        self._run_on_all_rows(score_rows, w, b, scores)
        return scores

    def weighted_sum(self, steps: np.ndarray) -> np.ndarray:
        """``Σ steps[i]·x_i``."""
        total = self.numbers.zeros(self.dataset.n_features)
        self._run_on_all_rows(add_rows, steps, total)
        return total

    def _run_on_all_rows(self, loop: Function, *arguments: object) -> None:
        for start, stop in self.dataset.spans():
            self.numbers.loop(loop)(self.data.X, start, stop, *arguments)
            self.progress.advance(0)  # where a thread learns that it should stop


class TextbookLearner(Learner):
    """One class against the rest, which can also be judged and moved by all its rows at once."""

    def __init__(
        self,
        solver: Solver,
        loop: Function,
        rule: tuple[object, ...],
        positive_class: int,
        start: np.ndarray,
    ) -> None:
        self.solver = solver
        self.numbers = solver.numbers
        self.signs = solver.signs(positive_class)
        weights = Weights.unstack(start, solver.keep == "average", solver.zero)
        loop = self.numbers.loop(loop)
        super().__init__(loop, solver.data, self.signs, weights, rule, positive_class, solver.zero)

    def scores(self) -> np.ndarray:
        return self.solver.scores(self.weights.w, self.weights.b[0])

    def state(self) -> np.ndarray:
        """All that decides the next epoch, given its order. If it repeats, the run cycles."""
        return self.weights.stacked()

    def judge(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every row's error, which is 0 where it is right, and the loss term of each wrong row."""
        margins = self.signs * scores
        is_wrong = margins <= self.solver.margin
        return self.signs * is_wrong, -margins[is_wrong]

    def move(self, errors: np.ndarray, visits: int) -> bool:
        """Make one update from the sum of all the rows' errors. Returns whether anything moved."""
        solver = self.solver
        steps: np.ndarray = errors.astype(self.numbers.dtype)
        direction = solver.weighted_sum(steps)
        b_step = solver.eta * steps.sum() * solver.intercept_rate
        self._shift(direction * solver.eta, b_step, visits)
        return bool(b_step != 0 or (direction != 0).any())

    def _shift(self, w_step: np.ndarray, b_step: Number, visits: int) -> None:
        """Add steps to the weights, and keep the lag up to date if they are averaged."""
        w, b, lag = self.weights
        w += w_step
        b[0] += b_step
        if len(lag):
            lag += visits * w_step
            b[1] += visits * b_step
