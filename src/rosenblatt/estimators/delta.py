"""``DeltaRulePerceptron``: the textbook's algorithm as the delta rule, with labels 0 and 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.settings import DeltaSettings
from rosenblatt.estimators.textbook import TextbookPerceptron


@dataclass(kw_only=True, repr=False, eq=False)
class DeltaRulePerceptron(TextbookPerceptron):
    """With labels ``t`` as 0 and 1, update ``w += η·(t − f(score))·x``, and ``b`` likewise.

    It predicts the later class where ``f(score)`` is at least ½.

    Parameters
    ----------
    activation : {"step", "strict_step"} or callable
        ``f``: 1 where the score is at least 0, or above 0. A callable takes one score, and is
        interpreted, so it is slow.
    eta0 : float
        The learning rate η.
    max_iter : int
        The most epochs to run.
    order : {"cyclic", "shuffle", "random_mistake", "batch"} or list of int
        Row after row; in a new order each epoch; or find all the mistakes, then update on one drawn
        at random or on their sum. A list gives the rows of the first updates, which count as epoch
        1; the order is then cyclic. Each must be a mistake at its turn.
    coef_init, intercept_init : float, array or "random"
        The starting point.
    exact : bool
        Compute in rationals, where a float stands for its shortest decimal.
    trace : bool
        Record every update in ``trace_``.
    random_state : int, RandomState or None
        Seeds the random orders and starting points.

    Attributes
    ----------
    coef_, intercept_
        ``w`` and ``b``: one row for two classes, else one a class.
    exact_coef_, exact_intercept_
        The same as ``Fraction``s, with ``exact``.
    trace_
        A record of each update, with ``trace``.
    classes_, n_features_in_, feature_names_in_
        The sorted labels, and the number and the names of the columns.
    n_iter_, n_updates_, stop_reason_, converged_, history_
        The epochs and the updates made, why it stopped, and each epoch's mistakes and loss.

    Examples
    --------
    >>> X, y = [[1, 1], [0, 0], [1, 0], [0, 1]], [1, 0, 0, 0]
    >>> model = DeltaRulePerceptron(eta0=0.1, exact=True).fit(X, y)
    >>> print(*model.exact_coef_[0], *model.exact_intercept_)
    1/10 1/5 -3/10
    """

    _settings_type = DeltaSettings

    activation: str | Callable[[float], float] = DeltaSettings.activation
    eta0: float = DeltaSettings.eta0
    max_iter: int = DeltaSettings.max_iter
    order: str | Sequence[int] = DeltaSettings.order
    coef_init: ArrayLike = DeltaSettings.coef_init
    intercept_init: ArrayLike = DeltaSettings.intercept_init
    exact: bool = DeltaSettings.exact
    trace: bool = DeltaSettings.trace
    random_state: int | np.random.RandomState | None = DeltaSettings.random_state
