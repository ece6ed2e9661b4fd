"""The delta rule, one class against the rest. Its rule is in ``core/delta.py``."""

import math
from functools import partial
from numbers import Rational

import numpy as np

from rosenblatt.common.settings import DeltaSettings
from rosenblatt.core.delta import DeltaRule, delta_pass
from rosenblatt.core.rows import Number
from rosenblatt.errors import InputError
from rosenblatt.learning.one_vs_rest import fit_one_vs_rest
from rosenblatt.learning.textbook import Solver, TextbookLearner


class DeltaSolver(Solver):
    """Learns ``w`` and ``b`` from the difference between each row's target and its output."""

    settings: DeltaSettings

    def learner(self, positive_class: int, start: np.ndarray) -> TextbookLearner:
        if callable(self.settings.activation):
            rule = DeltaRule(self.eta, self._activate)
        else:
            # The loop knows a step function by its output for a score of 0.
            output_at_zero = int(self.settings.activation == "step")
            rule = DeltaRule(self.eta, output_at_zero)
        learner = DeltaLearner(self, delta_pass, rule, positive_class, start)
        # The target is (y + 1) / 2, which stays exact only if y is a rational.
        learner.y = self.numbers.array(learner.signs)
        return learner

    def _activate(self, score: Number) -> Number:
        """Call the user's activation with a float or a Fraction, and check what it returns."""
        argument = self.numbers.public(score).item()
        output = np.asarray(self.settings.activation(argument))
        value = output.item() if output.size == 1 else None
        is_finite_float = isinstance(value, float) and math.isfinite(value)
        if not (is_finite_float or isinstance(value, Rational)):
            raise InputError(
                f"The activation returned {output.tolist()!r} for the score {argument}. "
                "It must return one finite number."
            )
        return self.numbers.number(value)


class DeltaLearner(TextbookLearner):
    """A row's error is its target less its output, and its loss is half the square of that."""

    def judge(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        targets = (self.y + 1) / 2
        errors = targets - self._outputs(scores)
        nonzero = errors[errors != 0]
        return errors, nonzero * nonzero * self.numbers.number(0.5)

    def _outputs(self, scores: np.ndarray) -> np.ndarray:
        activation = self.rule.f
        if callable(activation):
            return np.array([activation(score) for score in scores], self.numbers.dtype)
        output_at_zero = activation
        return scores >= 0 if output_at_zero else scores > 0


solve = partial(fit_one_vs_rest, DeltaSolver)
