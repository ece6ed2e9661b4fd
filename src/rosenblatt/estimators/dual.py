"""``DualPerceptron``: the textbook's algorithm in its dual form, which can take a kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from rosenblatt.common.rationals import nearest_floats
from rosenblatt.common.settings import DualSettings
from rosenblatt.estimators.base import reordered
from rosenblatt.estimators.textbook import TextbookPerceptron
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.training_run import Fit


@dataclass(kw_only=True, repr=False, eq=False)
class DualPerceptron(TextbookPerceptron):
    """Score by ``Σ_j α_j·y_j·K(x_j, x) + b``; on a mistake, ``α_i += η`` and ``b += η·y_i``.

    Parameters
    ----------
    kernel : {"linear", "poly", "rbf", "precomputed"} or callable
        ``x·z``; ``(γ·x·z + coef0)^degree``; ``exp(−γ·‖x − z‖²)``; ``X`` holds the kernel's values
        against the training rows; or a function of two matrices, as in ``SVC``.
    degree : int
        The power of the poly kernel.
    gamma : float, "scale" or "auto"
        "scale" is 1 / (features × the variance of ``X``), and "auto" is 1 / features.
    coef0 : float
        The constant term of the poly kernel.
    cache_size : float
        Megabytes of Gram rows to keep. It changes the speed, never the result.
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
    alpha_init, intercept_init : float, array or "random"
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
    alpha_ : array of shape (rows,) for two classes, else (classes, rows)
    support_, support_vectors_, dual_coef_
        The places of the training rows whose ``α`` is not 0, those rows, and their ``α·y``.
    coef_, intercept_
        ``Σ α·y·x``, for the linear kernel; and ``b``. A vote has neither.
    exact_alpha_, exact_coef_, exact_intercept_
        The same as ``Fraction``s, with ``exact``.
    trace_, gram_
        A record of each update, and the Gram matrix, with ``trace``.
    classes_, n_features_in_, feature_names_in_
        The sorted labels, and the number and the names of the columns.
    n_iter_, n_updates_, stop_reason_, converged_, history_
        The epochs and the updates made, why it stopped, and each epoch's mistakes and loss.

    Examples
    --------
    Li Hang's example 2.2:

    >>> DualPerceptron().fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).alpha_
    array([2., 0., 5.])
    """

    _settings_type = DualSettings

    kernel: str | Callable[..., ArrayLike] = DualSettings.kernel
    degree: int = DualSettings.degree
    gamma: float | str = DualSettings.gamma
    coef0: float = DualSettings.coef0
    cache_size: float = DualSettings.cache_size
    eta0: float = DualSettings.eta0
    max_iter: int = DualSettings.max_iter
    order: str | Sequence[int] = DualSettings.order
    keep: str = DualSettings.keep
    alpha_init: ArrayLike = DualSettings.alpha_init
    intercept_init: ArrayLike = DualSettings.intercept_init
    exact: bool = DualSettings.exact
    trace: bool = DualSettings.trace
    random_state: int | np.random.RandomState | None = DualSettings.random_state
    n_jobs: int | None = DualSettings.n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        """Also set ``α``, the support vectors and the Gram matrix."""
        super()._publish(fit, classes)
        state = fit.state
        if "alpha" not in state:  # The weights were assigned, not learnt.
            return self
        # With two classes there is one α a row, which has no sign to change if the classes swap.
        alpha = state["alpha"][0] if len(classes) == 2 else reordered(state["alpha"], self._order)
        self.alpha_ = nearest_floats(alpha)
        if alpha.dtype == object:
            self.exact_alpha_ = alpha
        if isinstance(fit.model, KernelModel):
            self.support_ = fit.model.support.rows
            vectors = fit.model.support.vectors
        else:
            # A linear model or a vote has no place for these, so they are in the fit's state.
            self.support_ = state["support"]
            self.dual_coef_ = reordered(state["dual_coef"], self._order)
            vectors = state["vectors"]
        self.support_vectors_ = nearest_floats(vectors) if vectors.dtype == object else vectors
        if "gram" in state:
            self.gram_ = state["gram"]
        return self
