"""A two-class learner as the epoch loop sees it, and the two that keep a plane."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from numbers import Rational
from typing import Any

import numpy as np

from rosenblatt.core.delta import delta_pass
from rosenblatt.core.primal import LoopState, PassResult, UpdateRule, Weights, primal_pass
from rosenblatt.core.products import add_rows, score_rows
from rosenblatt.errors import InputError
from rosenblatt.models.base import Model
from rosenblatt.models.linear import LinearModel
from rosenblatt.progress import Progress
from rosenblatt.settings import TextbookSettings
from rosenblatt.training.arithmetic import Floats
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.threads import thread_count


class Learner(ABC):
    """One class against the rest. Its *weights* are one vector: ``w`` or ``α``, then ``b``."""

    def __init__(
        self, form: "Solver", positive_class: int, start: np.ndarray, margin: Any = 0
    ) -> None:
        self.form, self.numbers = form, form.numbers
        self.positive_class, self.signs = positive_class, form.signs(positive_class)
        self.eta, self.margin = self.numbers.number(form.settings.eta0), self.numbers.number(margin)
        lag = self.numbers.zeros(len(start) - 1 if form.keep == "average" else 0)
        b = np.array([start[-1], self.numbers.number(0)], self.numbers.dtype)
        self.line = Weights(start[:-1].copy(), b, lag)

    @abstractmethod
    def loop(self, rows: np.ndarray, place: LoopState) -> PassResult:
        """Visit rows in turn, updating on mistakes. It may stop before the last."""

    @abstractmethod
    def scores(self) -> np.ndarray:
        """Every row's score."""

    @abstractmethod
    def move(self, errors: np.ndarray, visits: int) -> bool:
        """Make one update from the sum of all the rows' errors. Returns whether it was not 0."""

    def judge(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every row's error, which is 0 where it is right; and the loss terms of the others."""
        margins = self.signs * scores
        wrong = margins <= self.margin
        return self.signs * wrong, -margins[wrong]

    def weights(self) -> np.ndarray:
        return np.concatenate((self.line.w, self.line.b[:1]))

    def average(self, visits: int) -> np.ndarray:
        return self.weights() - np.concatenate((self.line.lag, self.line.b[1:])) / visits

    def state(self) -> np.ndarray:
        """All that decides the next epoch, given its order."""
        return self.weights()

    def confirm_clean(self) -> bool:
        """Whether an epoch without mistakes can be believed."""
        return True

    def _shift(self, w: np.ndarray, b: Any, visits: int) -> None:
        self.line.w[:] += w
        self.line.b[0] += b
        if len(self.line.lag):
            self.line.lag[:] += visits * w
            self.line.b[1] += visits * b


class Solver(ABC):
    """One of the textbook's algorithms on one data set: what its learners share."""

    def __init__(
        self, dataset: Dataset, settings: TextbookSettings, numbers: Floats, progress: Progress
    ) -> None:
        self.dataset, self.numbers, self.progress = dataset, numbers, progress
        self.settings: Any = settings
        self.keep: str = getattr(settings, "keep", "last")
        # Rationals hold the GIL, so threads would only delay Ctrl-C.
        n_jobs = None if numbers.exact else getattr(settings, "n_jobs", None)
        self.threads = thread_count(n_jobs, len(dataset.positive_classes))
        self.rows = numbers.rows(dataset)

    def signs(self, positive_class: int) -> np.ndarray:
        return self.numbers.labels(self.dataset.signs(positive_class))

    def spans(self) -> Iterator[tuple[int, int]]:
        """The dataset's spans, between which a thread learns that it should stop."""
        for span in self.dataset.spans():
            yield span
            self.progress.advance(0)

    @property
    @abstractmethod
    def start_setting(self) -> tuple[str, int]:
        """The name of the setting that starts the weights, and how many it starts."""

    @abstractmethod
    def learner(self, positive_class: int, start: np.ndarray) -> Learner: ...

    @abstractmethod
    def model(self, weights: np.ndarray, classes: Sequence[int]) -> Model:
        """A model with a score for each row of ``weights``, that of the class beside it."""

    def state(self, weights: np.ndarray, model: Model) -> dict[str, Any]:
        """What the fit holds besides its model."""
        return {}

    def plane(self, weights: np.ndarray, activation: Any = "step") -> LinearModel:
        floats = self.numbers.floats(weights)
        exact = self.numbers.public(weights) if self.numbers.exact else None
        return LinearModel(floats[:, :-1].copy(), floats[:, -1].copy(), activation, exact)


class LinearSolver(Solver):
    """The primal form or the delta rule."""

    @property
    def start_setting(self) -> tuple[str, int]:
        return "coef_init", self.dataset.n_features

    def learner(self, positive_class: int, start: np.ndarray) -> Learner:
        kind = DeltaLearner if self.settings.algorithm == "delta" else PrimalLearner
        return kind(self, positive_class, start)

    def model(self, weights: np.ndarray, classes: Sequence[int]) -> Model:
        return self.plane(weights, getattr(self.settings, "activation", "step"))


class _PlaneLearner(Learner):
    form: LinearSolver
    intercept_rate = 1

    def scores(self) -> np.ndarray:
        loop, scores = self.numbers.loop(score_rows), np.empty(len(self.signs), self.numbers.dtype)
        for start, stop in self.form.spans():
            loop(self.form.rows, start, stop, self.line.w, self.line.b[0], scores)
        return scores

    def move(self, errors: np.ndarray, visits: int) -> bool:
        total, steps = self.numbers.zeros(len(self.line.w)), errors.astype(self.numbers.dtype)
        for start, stop in self.form.spans():
            self.numbers.loop(add_rows)(self.form.rows, start, stop, steps, total)
        b = self.eta * steps.sum() * self.intercept_rate
        self._shift(total * self.eta, b, visits)
        return bool(b != 0 or (total != 0).any())


class PrimalLearner(_PlaneLearner):
    def __init__(self, form: LinearSolver, positive_class: int, start: np.ndarray) -> None:
        super().__init__(form, positive_class, start, form.settings.margin)
        self.intercept_rate = int(form.settings.fit_intercept)
        rate = self.numbers.number(self.intercept_rate)
        self._rule = UpdateRule(self.eta, self.margin, rate, np.empty(0))
        self._pass = self.numbers.loop(primal_pass)

    def loop(self, rows: np.ndarray, place: LoopState) -> PassResult:
        return self._pass(self.form.rows, self.signs, self.line, self._rule, rows, place)


class DeltaLearner(_PlaneLearner):
    def __init__(self, form: LinearSolver, positive_class: int, start: np.ndarray) -> None:
        super().__init__(form, positive_class, start)
        self._targets = self.numbers.array(self.signs > 0)
        self._activation = form.settings.activation
        self._pass = self.numbers.loop(delta_pass)

    def loop(self, rows: np.ndarray, place: LoopState) -> PassResult:
        f: Any = self._call if callable(self._activation) else int(self._activation == "step")
        return self._pass(self.form.rows, self._targets, self.line, self.eta, f, rows, place)

    def judge(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if callable(self._activation):
            outputs = np.array([self._call(score) for score in scores], self.numbers.dtype)
        else:
            outputs = scores >= 0 if self._activation == "step" else scores > 0
        errors = self._targets - outputs
        wrong = errors[errors != 0]
        return errors, wrong * wrong * self.numbers.number(0.5)

    def _call(self, score: Any) -> Any:
        """The user's activation, which sees a float or a Fraction."""
        argument = self.numbers.public(score).item()
        output = np.asarray(self._activation(argument))
        value = output.item() if output.size == 1 else None
        if not (isinstance(value, Rational) or (isinstance(value, float) and math.isfinite(value))):
            raise InputError(
                f"The activation returned {output.tolist()!r} for the score {argument}. "
                "It must return one finite number."
            )
        return self.numbers.number(value)
