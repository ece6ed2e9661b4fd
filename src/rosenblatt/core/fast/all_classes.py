"""One epoch for every class in one call, for so few rows that Python costs more than they do.

It runs the plain loop on each class in turn, and adds up the results in that order, as
``Outcome.of_classes`` does. So no bit changes.
"""

import numpy as np

from rosenblatt.core.jit import call_shortcut, compiled, helper, interpreted
from rosenblatt.core.learner import PassResult, SharedRows, Weights
from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.core.rows import Rows, Vector
from rosenblatt.core.shuffle import shuffle

_primal_pass = helper(interpreted(primal_pass))


def all_classes(
    data: SharedRows, coef: Vector, b: Vector, rule: UpdateRule, seeds: list[int]
) -> PassResult:
    """``coef`` and ``b`` have a row a class. Without ``seeds`` the rows keep their order."""
    labels = data.labels.astype(np.int32)
    scratch = np.empty((2, len(labels)), np.int32)
    arguments = data.X, labels, coef, b, rule, np.array(seeds, np.int64), scratch
    return call_shortcut(all_classes_pass, *arguments)


@compiled
def all_classes_pass(
    X: Rows,
    labels: Vector,
    coef: Vector,
    b: Vector,
    rule: UpdateRule,
    seeds: Vector,
    scratch: Vector,
) -> PassResult:
    y, rows = scratch[0], scratch[1]
    mistakes, updates, loss = 0, 0, 0.0
    for k in range(len(coef)):
        for i in range(len(rows)):
            y[i], rows[i] = 1 if labels[i] == k else -1, i
        if len(seeds):
            seeds[k] = max(seeds[k], 1)  # zero would stay zero
            shuffle(rows, seeds[k:], False, 0)
        weights = Weights(coef[k], b[k], b[k][:0])
        _, wrong, moved, own_loss, overflowed = _primal_pass(
            X, y, weights, rule, rows, (0, 0.0, -1)
        )
        if overflowed:
            return 0, mistakes, updates, loss, True
        mistakes, updates, loss = mistakes + wrong, updates + moved, loss + own_loss
    return len(rows), mistakes, updates, loss, False
