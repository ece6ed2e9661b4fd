"""The primal form, one class against the rest."""

from functools import partial

import numpy as np

from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.learning.one_vs_rest import fit_one_vs_rest
from rosenblatt.learning.textbook import Solver, TextbookLearner


class PrimalSolver(Solver):
    def learner(self, positive_class: int, start: np.ndarray) -> TextbookLearner:
        rule = UpdateRule(self.eta, self.margin, self.intercept_rate, np.empty(0))
        return TextbookLearner(self, primal_pass, rule, positive_class, start)


solve = partial(fit_one_vs_rest, PrimalSolver)
