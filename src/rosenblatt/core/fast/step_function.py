"""With a step function the delta rule is the primal form, but for a tie and for its loss."""

from typing import Any

import numpy as np

from rosenblatt.core.fast.vector_sum import vector_sum
from rosenblatt.core.jit import helper
from rosenblatt.core.primal import UpdateRule


def as_primal(rule: Any) -> tuple[UpdateRule, float]:
    """The primal form's rule, and the ``y`` that is right at a score of 0.

    That is 0 for the primal form, where neither is. Otherwise each mistake's loss is ½.
    """
    if isinstance(rule, UpdateRule):
        return rule, 0.0
    return UpdateRule(rule.eta, 0.0, 1.0, np.empty(0)), 2.0 * rule.f - 1


@helper
def vector_sign(X: Any, y: Any, weights: Any, rule: Any, rows: Any, at: int) -> int:
    """``vector_sum`` with a margin of 0."""
    return vector_sum(X, y, weights, UpdateRule(rule.eta, 0.0, 1.0, y[:0]), rows, at)
