"""The delta rule, one class against the rest."""

import math
from functools import partial
from numbers import Rational
from typing import Any

import numpy as np

from rosenblatt.core.delta import DeltaRule, delta_pass
from rosenblatt.errors import InputError
from rosenblatt.learning.one_vs_rest import fit_one_vs_rest
from rosenblatt.learning.textbook import Solver, TextbookLearner


class DeltaSolver(Solver):
    def learner(self, positive_class: int, start: np.ndarray) -> TextbookLearner:
        activation = self.settings.activation
        f = self._activate if callable(activation) else int(activation == "step")
        learner = DeltaLearner(self, delta_pass, DeltaRule(self.eta, f), positive_class, start)
        learner.y = self.numbers.array(learner.signs)  # so that t is exact
        return learner

    def _activate(self, score: Any) -> Any:
        """The user's activation, which sees a float or a Fraction."""
        argument = self.numbers.public(score).item()
        output = np.asarray(self.settings.activation(argument))
        value = output.item() if output.size == 1 else None
        if not (isinstance(value, Rational) or (isinstance(value, float) and math.isfinite(value))):
            raise InputError(
                f"The activation returned {output.tolist()!r} for the score {argument}. "
                "It must return one finite number."
            )
        return self.numbers.number(value)


class DeltaLearner(TextbookLearner):
    def judge(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if callable(f := self.rule.f):
            outputs = np.array([f(score) for score in scores], self.numbers.dtype)
        else:
            outputs = scores >= 0 if f else scores > 0
        errors = (self.y + 1) / 2 - outputs
        wrong = errors[errors != 0]
        return errors, wrong * wrong * self.numbers.number(0.5)


solve = partial(fit_one_vs_rest, DeltaSolver)
