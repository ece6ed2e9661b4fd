"""Pictures of data, boundaries, losses and learning rates, on any Matplotlib axes.

Each function draws on ``ax``, or on a new pyplot figure, and returns the axes. ``lang`` is
``"en"`` or ``"zh"``. Where a function takes ``estimators``, give one, a list, or a dict whose
keys name them in the legend. Names of columns and classes are drawn letter for letter.
"""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_X_y

from rosenblatt.arrays import check_unmasked, dense
from rosenblatt.errors import InputError, SettingError
from rosenblatt.render.boundaries import Boundary, check_plottable, draw_boundaries
from rosenblatt.render.canvas import keep_as_text
from rosenblatt.render.curves import Curve, draw_losses, draw_sweep
from rosenblatt.render.phrases import phrases_in

__all__ = ["boundary", "data", "loss", "sweep"]


def data(X: Any, y: Any, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw rows of one or two columns, by class. A data frame's columns name the axes.

    >>> from matplotlib.figure import Figure
    >>> data([[3, 3], [4, 3], [1, 1]], [1, 1, -1], ax=Figure().subplots()).get_xlabel()
    'x1'
    """
    return boundary([], X, y, ax=ax, lang=lang)


def boundary(estimators: Any, X: Any, y: Any, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw the rows with each fitted classifier's boundary, and ring those that any gets wrong.

    A linear model of two classes gives a line. Any other classifier, such as a kernel, a vote
    or a pipeline, gives regions. Where there is no boundary to see, the title says why.

    >>> from matplotlib.figure import Figure
    >>> from rosenblatt import PrimalPerceptron
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> ax = boundary(PrimalPerceptron().fit(X, y), X, y, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['-1', '1', 'PrimalPerceptron: 0 wrong']
    """
    words, named = phrases_in(lang), _named(estimators, may_be_none=True)
    check_unmasked(X)
    rows, y = check_X_y(X, y, accept_sparse=True, dtype=np.float64)
    check_plottable(rows, "Choose two, as in X[:, [0, 2]].")
    classes = np.unique(y).tolist()
    for _, estimator in named:
        check_is_fitted(estimator)
        classes = _all_classes(estimator, classes)
    columns = getattr(X, "columns", [f"x{k + 1}" for k in range(rows.shape[1])])
    points = (dense(rows), _indices(y, classes), classes, list(columns))
    boundaries = [_boundary(name, estimator, X, classes) for name, estimator in named]
    ax = _axes(ax)
    draw_boundaries(ax, points, boundaries, words)
    return _finished(ax)


def loss(estimators: Any, *, by: str = "epoch", ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw the loss of fitted perceptrons, ``by`` ``"epoch"`` or ``"update"``.

    By epoch it is the loss of the mistakes as they were met. By update it is the loss over all
    rows after each update, which needs a fit with ``trace=True``.

    >>> from matplotlib.figure import Figure
    >>> from rosenblatt import PrimalPerceptron
    >>> model = PrimalPerceptron(trace=True).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> loss(model, by="update", ax=Figure().subplots()).lines[0].get_ydata().tolist()
    [0.0, 7.0, 4.0, 1.0, 4.0, 5.0, 2.0, 0.0]
    """
    if by not in ("epoch", "update"):
        raise SettingError("by", f"must be 'epoch' or 'update', not {by!r}.")
    words = phrases_in(lang)
    curves = [_loss_curve(name, estimator, by) for name, estimator in _named(estimators)]
    ax = _axes(ax)
    draw_losses(ax, curves, words[by], words["epoch_loss" if by == "epoch" else "sum"])
    return _finished(ax)


def sweep(
    estimators: Any,
    X: Any,
    y: Any,
    etas: Iterable[float],
    *,
    ax: Axes | None = None,
    lang: str = "en",
) -> Axes:
    """Fit a copy of each perceptron at each learning rate, and draw the updates that it took.

    A fit that did not converge is marked with a cross, in place of its warning.

    >>> from matplotlib.figure import Figure
    >>> from rosenblatt import PrimalPerceptron
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> ax = sweep(PrimalPerceptron(exact=True), X, y, [0.1, 1], ax=Figure().subplots())
    >>> ax.lines[0].get_ydata().tolist()
    [7, 7]
    """
    words, rates, curves = phrases_in(lang), list(etas), []
    if not rates:
        raise SettingError("etas", "must hold at least one learning rate.")
    for name, estimator in _named(estimators):
        updates, unconverged = [], []
        for eta in rates:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted = clone(estimator).set_params(eta0=eta).fit(X, y)
            updates.append(_attribute(fitted, "n_updates_"))
            unconverged.append(not fitted.converged_)
        curves.append(Curve(name, np.array(rates, float), np.array(updates), np.array(unconverged)))
    ax = _axes(ax)
    draw_sweep(ax, curves, words)
    return _finished(ax)


def _named(estimators: Any, may_be_none: bool = False) -> list[tuple[str, Any]]:
    if isinstance(estimators, Mapping):
        named = [(str(name), estimator) for name, estimator in estimators.items()]
    else:
        each = estimators if isinstance(estimators, list | tuple) else [estimators]
        kinds = [type(estimator).__name__ for estimator in each]
        names = [f"{k} {i + 1}" if kinds.count(k) > 1 else k for i, k in enumerate(kinds)]
        named = list(zip(names, each, strict=True))
    if not named and not may_be_none:
        raise SettingError("estimators", "must hold at least one estimator.")
    return named


def _all_classes(estimator: Any, classes: list[Any]) -> list[Any]:
    """The estimator's classes in its order, which decides the colours, and then any others."""
    known = np.asarray(estimator.classes_).tolist()
    if not set(known) & set(classes):
        raise InputError(
            f"y has the labels {classes[:5]}, and the estimator knows {known[:5]}. "
            "Spell them as they were in training."
        )
    return known + [label for label in classes if label not in known]


def _indices(labels: Any, classes: list[Any]) -> np.ndarray:
    index_of = {label: index for index, label in enumerate(classes)}
    return np.array([index_of[label] for label in np.asarray(labels).tolist()])


def _boundary(name: str, estimator: Any, X: Any, classes: list[Any]) -> Boundary:
    def ask(method: str, rows: np.ndarray) -> np.ndarray:
        if hasattr(X, "columns"):  # a pipeline may look its columns up by name
            rows = type(X)(dict(zip(X.columns, rows.T, strict=True)))
        return np.asarray(getattr(estimator, method)(rows))

    def predict(rows: np.ndarray) -> np.ndarray:
        return _indices(ask("predict", rows), classes)

    two_sided = np.asarray(estimator.classes_).tolist() == classes[:2]
    has_own_threshold = callable(getattr(estimator, "activation", None))
    if not two_sided or has_own_threshold or not hasattr(estimator, "decision_function"):
        return Boundary(name, predict)
    if not hasattr(estimator, "coef_"):
        return Boundary(name, predict, scores=lambda rows: ask("decision_function", rows))
    w, b = np.ravel(dense(estimator.coef_)), np.ravel(estimator.intercept_)[0]
    return Boundary(name, predict, line=(w, float(b)))


def _loss_curve(name: str, estimator: Any, by: str) -> Curve:
    check_is_fitted(estimator)
    if by == "epoch":
        losses = _attribute(estimator, "history_")["loss"]
        return Curve(name, np.arange(1, len(losses) + 1), losses)
    if not hasattr(estimator, "trace_"):
        raise InputError(f"{name} kept no trace. Fit it with trace=True, or draw by='epoch'.")
    losses = estimator.trace_.losses.astype(float)
    return Curve(name, np.arange(len(losses)), losses)


def _attribute(estimator: Any, name: str) -> Any:
    if not hasattr(estimator, name):
        kind = f"{type(estimator).__module__.partition('.')[0]}'s {type(estimator).__name__}"
        raise InputError(f"This picture needs {name}, which {kind} lacks. Use one of rosenblatt's.")
    return getattr(estimator, name)


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _finished(ax: Axes) -> Axes:
    legend = ax.get_legend()
    texts = [ax.title, ax.xaxis.label, ax.yaxis.label, *(legend.get_texts() if legend else [])]
    if note := keep_as_text(texts):
        warnings.warn(note, stacklevel=3)
    return ax
