"""The primal form, one class against the rest. Its rule is in ``core/primal.py``."""

from functools import partial

import numpy as np

from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.learning.one_vs_rest import fit_one_vs_rest
from rosenblatt.learning.textbook import Solver, TextbookLearner


class PrimalSolver(Solver):
    """Learns ``w`` and ``b``, by adding each row that it gets wrong."""

    def learner(self, positive_class: int, start: np.ndarray) -> TextbookLearner:
        no_row_weights = np.empty(0)
        rule = UpdateRule(self.eta, self.margin, self.intercept_rate, no_row_weights)
        return TextbookLearner(self, primal_pass, rule, positive_class, start)


solve = partial(fit_one_vs_rest, PrimalSolver)
