"""A two-class learner as the epoch loop sees it, and the two that keep a plane: primal and delta."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np

from rosenblatt.core.delta import delta_pass
from rosenblatt.core.primal import Line, Rule, primal_pass
from rosenblatt.core.whole import add_rows, score_rows
from rosenblatt.errors import InputError
from rosenblatt.models.decision import Model
from rosenblatt.models.linear import LinearModel
from rosenblatt.settings import TextbookSettings
from rosenblatt.training.arithmetic import Floats
from rosenblatt.training.history import Loop
from rosenblatt.training.problem import Problem


class Learner(ABC):
    """One class against the rest. Its *weights* are one vector: ``w`` or ``α``, then ``b``."""

    loop: Loop  # visits rows in turn, updating on mistakes

    def __init__(
        self, form: "Form", positive_class: int, start: np.ndarray, margin: Any = 0
    ) -> None:
        self.form, self.numbers = form, form.numbers
        self.signs = self.numbers.labels(form.problem.signs(positive_class))
        self.eta, self.margin = self.numbers.number(form.settings.eta0), self.numbers.number(margin)
        lag = self.numbers.zeros(len(start) - 1 if form.keep == "average" else 0)
        b = np.array([start[-1], self.numbers.number(0)], self.numbers.dtype)
        self.line = Line(start[:-1].copy(), b, lag)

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


class Form(ABC):
    """One of the textbook's algorithms on one data set: what its learners share."""

    def __init__(self, problem: Problem, settings: TextbookSettings, numbers: Floats) -> None:
        self.problem, self.numbers = problem, numbers
        self.settings: Any = settings
        self.keep: str = getattr(settings, "keep", "last")

    @property
    @abstractmethod
    def start_setting(self) -> tuple[str, int]:
        """The name of the setting that starts the weights, and how many it starts."""

    @abstractmethod
    def learner(self, positive_class: int, start: np.ndarray) -> Learner: ...

    @abstractmethod
    def model(self, weights: np.ndarray, learners: list[Learner]) -> Model:
        """A model with a score for each row of ``weights``, reached by the learner beside it."""

    def state(self, weights: np.ndarray, learners: list[Learner]) -> dict[str, Any]:
        """What the fit holds besides its model."""
        return {}

    def plane(self, weights: np.ndarray, activation: Any = "step") -> LinearModel:
        floats = self.numbers.floats(weights)
        exact = self.numbers.public(weights) if self.numbers.exact else None
        return LinearModel(floats[:, :-1].copy(), floats[:, -1].copy(), activation, exact)


class PlaneForm(Form):
    """The primal form or the delta rule."""

    def __init__(self, problem: Problem, settings: TextbookSettings, numbers: Floats) -> None:
        super().__init__(problem, settings, numbers)
        self.rows = numbers.rows(problem)

    @property
    def start_setting(self) -> tuple[str, int]:
        return "coef_init", self.problem.n_features

    def learner(self, positive_class: int, start: np.ndarray) -> Learner:
        kind = DeltaLearner if self.settings.algorithm == "delta" else PrimalLearner
        return kind(self, positive_class, start)

    def model(self, weights: np.ndarray, learners: list[Learner]) -> Model:
        return self.plane(weights, getattr(self.settings, "activation", "step"))


class _PlaneLearner(Learner):
    form: PlaneForm
    intercept_rate = 1

    def scores(self) -> np.ndarray:
        problem, loop = self.form.problem, self.numbers.loop(score_rows)
        scores = np.empty(problem.n_rows, self.numbers.dtype)
        for start, stop in problem.spans():
            loop(self.form.rows, start, stop, self.line.w, self.line.b[0], scores)
        return scores

    def move(self, errors: np.ndarray, visits: int) -> bool:
        total, steps = self.numbers.zeros(len(self.line.w)), errors.astype(self.numbers.dtype)
        for start, stop in self.form.problem.spans():
            self.numbers.loop(add_rows)(self.form.rows, start, stop, steps, total)
        b = self.eta * steps.sum() * self.intercept_rate
        self._shift(total * self.eta, b, visits)
        return bool(b != 0 or (total != 0).any())


class PrimalLearner(_PlaneLearner):
    def __init__(self, form: PlaneForm, positive_class: int, start: np.ndarray) -> None:
        super().__init__(form, positive_class, start, form.settings.margin)
        self.intercept_rate = int(form.settings.fit_intercept)
        rule = Rule(self.eta, self.margin, self.numbers.number(self.intercept_rate), np.empty(0))
        self.loop = partial(self.numbers.loop(primal_pass), form.rows, self.signs, self.line, rule)


class DeltaLearner(_PlaneLearner):
    def __init__(self, form: PlaneForm, positive_class: int, start: np.ndarray) -> None:
        super().__init__(form, positive_class, start)
        self._targets = (self.signs + 1) // 2
        self._activation = form.settings.activation
        f: Any = self._call if callable(self._activation) else int(self._activation == "step")
        loop = self.numbers.loop(delta_pass)
        self.loop = partial(loop, form.rows, self._targets, self.line, self.eta, f)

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
        if output.size != 1 or not np.isfinite(output.astype(np.float64)).all():
            raise InputError(
                f"The activation returned {output.tolist()!r} for the score {argument}. "
                "It must return one finite number."
            )
        return self.numbers.number(output.item())
