"""The dual form."""

from typing import Any, Self

import numpy as np

from rosenblatt.estimators.textbook import TextbookPerceptron
from rosenblatt.models.fit import Fit
from rosenblatt.models.kernel import KernelModel
from rosenblatt.rationals import nearest_floats
from rosenblatt.settings import DualSettings


class DualPerceptron(TextbookPerceptron):
    """Score by ``Σ_j α_j·y_j·K(x_j, x) + b``; on a mistake, ``α_i += η`` and ``b += η·y_i``.

    Parameters
    ----------
    kernel : {"linear", "poly", "rbf", "precomputed"} or callable
        ``x·z``; ``(γ·x·z + coef0)^degree``; ``exp(−γ·‖x − z‖²)``; ``X`` holds the kernel's values
        against the training rows; or a function of two matrices, as in ``SVC``.
    degree : int
    gamma : float, "scale" or "auto"
        "scale" is 1 / (features × the variance of ``X``), and "auto" is 1 / features.
    coef0 : float
    cache_size : float
        Megabytes of Gram rows to keep. It changes the speed, never the result.
    eta0 : float
        The learning rate η.
    max_iter : int
        The most epochs to run.
    order : {"cyclic", "shuffle", "random_mistake", "batch"}
        Row after row; in a new order each epoch; or find all the mistakes, then update on one drawn
        at random or on their sum.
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
    support_, support_vectors_
        The places of the training rows whose ``α`` is not 0, and those rows.
    dual_coef_ : array of shape (1 or classes, support vectors)
        Their ``α·y``.
    coef_
        ``Σ α·y·x``, for the linear kernel.
    gram_, exact_alpha_
        With ``trace``, and with ``exact``. The rest are those of ``PrimalPerceptron``.

    Examples
    --------
    Li Hang's example 2.2:

    >>> DualPerceptron().fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).alpha_
    array([2., 0., 5.])
    """

    _settings_type = DualSettings

    def __init__(
        self,
        *,
        kernel: Any = "linear",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        cache_size: float = 200,
        eta0: float = 1.0,
        max_iter: int = 10_000,
        order: str = "cyclic",
        keep: str = "last",
        alpha_init: Any = 0.0,
        intercept_init: Any = 0.0,
        exact: bool = False,
        trace: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.cache_size = cache_size
        self.eta0 = eta0
        self.max_iter = max_iter
        self.order = order
        self.keep = keep
        self.alpha_init = alpha_init
        self.intercept_init = intercept_init
        self.exact = exact
        self.trace = trace
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        super()._publish(fit, classes)
        model, state = fit.model, fit.state
        alpha = state["alpha"][0] if len(classes) == 2 else state["alpha"]
        self.alpha_ = nearest_floats(alpha)
        if alpha.dtype == object:
            self.exact_alpha_ = alpha
        if isinstance(model, KernelModel):
            self.support_, vectors = model.support.rows, model.support.vectors
            self.dual_coef_, self.intercept_ = model.dual_coef, model.intercept
        else:
            self.support_, vectors = state["support"], state["vectors"]
            self.dual_coef_ = state["dual_coef"]
        self.support_vectors_ = nearest_floats(vectors) if vectors.dtype == object else vectors
        if "gram" in state:
            self.gram_ = state["gram"]
        return self
