"""``PrimalPerceptron``: the textbook's algorithm in its primal form, which learns ``w``."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.settings import PrimalSettings
from rosenblatt.estimators.textbook import TextbookPerceptron


@dataclass(kw_only=True, repr=False, eq=False)
class PrimalPerceptron(TextbookPerceptron):
    """Where ``y·(w·x + b) ≤ margin``, update ``w += η·y·x`` and ``b += η·y``.

    Parameters
    ----------
    eta0 : float
        The learning rate η.
    max_iter : int
        The most epochs to run.
    order : {"cyclic", "shuffle", "random_mistake", "batch"} or list of int
        Row after row; in a new order each epoch; or find all the mistakes, then update on one drawn
        at random or on their sum. A list gives the rows of the first updates, which count as epoch
        1; the order is then cyclic. Each must be a mistake at its turn.
    keep : {"last", "average", "pocket", "vote"}
        The last weights; their mean over all visits; those with the fewest training errors; or all
        of them, each voting as often as it survived.
    margin : float
        A row is a mistake until ``y·score`` exceeds this.
    fit_intercept : bool
        Whether ``b`` moves from where it starts.
    coef_init, intercept_init : float, array or "random"
        The starting point.
    exact : bool
        Compute in rationals, where a float stands for its shortest decimal.
    trace : bool
        Record every update in ``trace_``.
    random_state : int, RandomState or None
        Seeds the random orders and starting points.
    n_jobs : int or None
        Threads for the one-vs-rest classes; -1 is all processors.

    Attributes
    ----------
    coef_, intercept_
        ``w`` and ``b``: one row for two classes, else one a class. A vote has neither.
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
    Li Hang's example 2.1:

    >>> model = PrimalPerceptron(trace=True).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_, model.intercept_
    (array([[1., 1.]]), array([-3.]))
    >>> [step.row for step in model.trace_]
    [0, 2, 2, 2, 0, 2, 2]
    """

    _settings_type = PrimalSettings

    eta0: float = PrimalSettings.eta0
    max_iter: int = PrimalSettings.max_iter
    order: str | Sequence[int] = PrimalSettings.order
    keep: str = PrimalSettings.keep
    margin: float = PrimalSettings.margin
    fit_intercept: bool = PrimalSettings.fit_intercept
    coef_init: ArrayLike = PrimalSettings.coef_init
    intercept_init: ArrayLike = PrimalSettings.intercept_init
    exact: bool = PrimalSettings.exact
    trace: bool = PrimalSettings.trace
    random_state: int | np.random.RandomState | None = PrimalSettings.random_state
    n_jobs: int | None = PrimalSettings.n_jobs
