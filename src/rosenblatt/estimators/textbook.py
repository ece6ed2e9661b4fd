"""The textbook's three estimators: the primal form, the dual form and the delta rule."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from rosenblatt.common.arrays import Matrix, check_finite
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.common.settings import DeltaSettings, DualSettings, PrimalSettings
from rosenblatt.estimators.base import BasePerceptron, reordered, unchanged_on_failure
from rosenblatt.learning.solvers import train
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import STOP_REASONS, Fit, Model, Outcome
from rosenblatt.models.voted_model import VotedModel

#: From this size on, a float cannot hold every whole number.
_FLOAT_INTEGER_LIMIT = 2**53


class TextbookPerceptron(BasePerceptron):
    """The base class of the primal form, the dual form and the delta rule."""

    exact: bool

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train until an epoch meets no mistake, a cycle is found, or ``max_iter`` is used up."""
        with unchanged_on_failure(self):
            settings = self._settings()
            dataset = self._dataset(X, y)
            self._publish(train(dataset, settings), dataset.classes)
        warn_unless_converged(self._fit.outcome)
        return self

    def _rows(self, X: ArrayLike, *, reset: bool) -> Matrix:
        """The checked rows. For exact arithmetic they are Fractions, if floats would round them."""
        floats = super()._rows(X, reset=reset)
        check_finite(floats)
        # A fit follows the setting, and a prediction follows the model that was fitted.
        is_exact = self.exact if reset else _is_exact(self._model().fit.model)
        if not is_exact or sparse.issparse(X):
            return floats
        from rosenblatt.common.rationals import check_cells, fractions

        if reset:
            check_cells(floats.shape)
        given = np.asarray(X)
        may_hold_fractions = given.dtype == object
        has_long_integers = (
            given.dtype.kind in "iu" and np.abs(floats).max() >= _FLOAT_INTEGER_LIMIT
        )
        return fractions(given) if may_hold_fractions or has_long_integers else floats

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        """Also set the exact weights and the trace, where the fit has them."""
        super()._publish(fit, classes)
        exact = getattr(fit.model, "exact", None)
        if exact is not None:
            exact = reordered(exact, self._order)  # Each row has the weights, and then b.
            self.exact_intercept_ = exact[:, -1]
            if isinstance(fit.model, LinearModel):
                self.exact_coef_ = exact[:, :-1]
        if fit.trace is not None:
            self.trace_ = fit.trace
        return self


def _is_exact(model: Model) -> bool:
    """Whether a model has its weights as Fractions."""
    if isinstance(model, VotedModel):
        return model.voters[0].exact is not None
    return getattr(model, "exact", None) is not None


def warn_unless_converged(outcome: Outcome) -> None:
    """Warn at the line that called ``fit``, if training stopped with mistakes left."""
    if outcome.stop_reason != "converged":
        warnings.warn(
            f"Training stopped unconverged in epoch {outcome.epochs:,} ({outcome.stop_reason}): "
            f"{STOP_REASONS[outcome.stop_reason]}. check_separability(X, y) tells whether any "
            "plane separates the classes.",
            ConvergenceWarning,
            stacklevel=3,
        )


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
