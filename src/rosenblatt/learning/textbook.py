"""What the textbook's algorithms share: one class against the rest, in floats or rationals."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rosenblatt.common.arrays import dense
from rosenblatt.common.progress import Progress
from rosenblatt.common.threads import thread_count
from rosenblatt.core.jit import Function, interpreted
from rosenblatt.core.learner import Learner, SharedRows, Weights
from rosenblatt.core.rows import add_rows, score_rows
from rosenblatt.errors import InputError, SettingError
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.base import Model
from rosenblatt.models.linear_model import LinearModel

MAX_INTERPRETED_CELLS = 100_000_000


class Arithmetic:
    """The numbers that some settings ask for. A callable activation has floats interpreted too."""

    def __init__(self, settings: Any) -> None:
        self._settings, self.exact = settings, bool(settings.exact)
        self.is_interpreted = self.exact or callable(getattr(settings, "activation", None))
        self.dtype: Any = object if self.exact else np.float64
        # Into these numbers, where -0.0 would hide a repeated state:
        self.number: Callable[[Any], Any] = float
        self.array: Callable[[Any], np.ndarray] = lambda values: np.asarray(values, float) + 0.0
        # Out of them, as users get an array, and as floats:
        self.public: Callable[[Any], np.ndarray] = np.asarray
        self.floats: Callable[[Any], np.ndarray] = lambda values: np.array(values, np.float64)
        if self.exact:
            from rosenblatt.common import rationals

            self.number, self.array = rationals.rational, rationals.rationals
            self.public, self.floats = rationals.fractions, rationals.nearest_floats

    def zeros(self, size: int) -> np.ndarray:
        return np.full(size, self.number(0), self.dtype)

    def loop(self, loop: Function) -> Function:
        return interpreted(loop) if self.is_interpreted else loop

    def rows(self, dataset: Dataset) -> Any:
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

    def start(self, name: str, size: int, n_learners: int, random: Any) -> np.ndarray:
        """For each learner a row: ``size`` weights from the setting ``name``, then ``b``."""
        weights = self._start(name, (n_learners, size), random)
        return np.column_stack([weights, self._start("intercept_init", (n_learners,), random)])

    def _start(self, name: str, shape: tuple[int, ...], random: Any) -> np.ndarray:
        """From a number, an array or ``"random"``: uniform from 0 to 1."""
        if isinstance(value := getattr(self._settings, name), str):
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


class Solver(ABC):
    """One algorithm on one data set. Unless it says otherwise, it learns planes."""

    def __init__(self, dataset: Dataset, settings: Any, progress: Progress) -> None:
        self.dataset, self.settings, self.progress = dataset, settings, progress
        self.numbers = numbers = Arithmetic(settings)
        self.keep: str = getattr(settings, "keep", "last")
        self.zero, self.eta = numbers.number(0), numbers.number(settings.eta0)
        self.margin = numbers.number(getattr(settings, "margin", 0))
        self.intercept_rate = numbers.number(int(getattr(settings, "fit_intercept", True)))
        #: The setting that starts the weights, and how many they are.
        self.start_setting = "coef_init", dataset.n_features
        n_learners = len(dataset.positive_classes)
        # Rationals hold the GIL, so threads would only delay Ctrl-C.
        n_jobs = None if numbers.exact else getattr(settings, "n_jobs", None)
        self.threads = thread_count(n_jobs, n_learners)
        X, max_passes = numbers.rows(dataset), n_learners * int(settings.max_iter)
        self.data = SharedRows(X, dataset.labels, max_passes, dataset.rows_a_call())

    @abstractmethod
    def learner(self, positive_class: int, start: np.ndarray) -> "TextbookLearner":
        """``start`` is one vector: ``w`` or ``α``, then ``b``."""

    def model(self, weights: np.ndarray, classes: Sequence[int]) -> Model:
        """A model with a score for each row of ``weights``, that of the class beside it."""
        return self.plane(weights)

    def state(self, weights: np.ndarray, model: Model) -> dict[str, Any]:
        """What the fit holds besides its model."""
        return {}

    def plane(self, weights: np.ndarray) -> LinearModel:
        floats = self.numbers.floats(weights)
        activation = getattr(self.settings, "activation", "step")
        exact = self.numbers.public(weights) if self.numbers.exact else None
        return LinearModel(floats[:, :-1].copy(), floats[:, -1].copy(), activation, exact)

    def signs(self, positive_class: int) -> np.ndarray:
        """For an interpreted loop they are Python's integers, which cannot overflow."""
        signs = self.dataset.signs(positive_class)
        return signs.astype(object) if self.numbers.is_interpreted else signs

    def scores(self, w: np.ndarray, b: Any) -> np.ndarray:
        """``w·x + b`` for every row."""
        return self._fill(np.empty(self.dataset.n_rows, self.numbers.dtype), score_rows, w, b)

    def weighted_sum(self, steps: np.ndarray) -> np.ndarray:
        """``Σ steps[i]·x_i``."""
        return self._fill(self.numbers.zeros(self.dataset.n_features), add_rows, steps)

    def _fill(self, result: np.ndarray, loop: Callable[..., None], *given: Any) -> np.ndarray:
        for start, stop in self.dataset.spans():
            self.numbers.loop(loop)(self.data.X, start, stop, *given, result)
            self.progress.advance(0)  # where a thread learns that it should stop
        return result


class TextbookLearner(Learner):
    """One class against the rest, which can also be judged and moved by all its rows at once."""

    def __init__(
        self, solver: Solver, loop: Any, rule: Any, positive_class: int, start: np.ndarray
    ) -> None:
        self.solver, self.numbers, self.signs = solver, solver.numbers, solver.signs(positive_class)
        weights = Weights.unstack(start, solver.keep == "average", solver.zero)
        loop = self.numbers.loop(loop)
        super().__init__(loop, solver.data, self.signs, weights, rule, positive_class, solver.zero)

    def scores(self) -> np.ndarray:
        return self.solver.scores(self.weights.w, self.weights.b[0])

    def state(self) -> np.ndarray:
        """All that decides the next epoch, given its order."""
        return self.weights.stacked()

    def judge(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every row's error, which is 0 where it is right; and the loss terms of the others."""
        margins = self.signs * scores
        wrong = margins <= self.solver.margin
        return self.signs * wrong, -margins[wrong]

    def move(self, errors: np.ndarray, visits: int) -> bool:
        """Make one update from the sum of all the rows' errors. Returns whether it was not 0."""
        solver, steps = self.solver, errors.astype(self.numbers.dtype)
        total, b = solver.weighted_sum(steps), solver.eta * steps.sum() * solver.intercept_rate
        self._shift(total * solver.eta, b, visits)
        return bool(b != 0 or (total != 0).any())

    def _shift(self, w_step: np.ndarray, b_step: Any, visits: int) -> None:
        w, b, lag = self.weights
        w += w_step
        b[0] += b_step
        if len(lag):
            lag += visits * w_step
            b[1] += visits * b_step
