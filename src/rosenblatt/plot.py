"""Pictures of data, boundaries, losses and learning rates, on any Matplotlib axes.

Each function but ``player`` draws on ``ax``, or on a new pyplot figure, and returns the axes.
``lang`` is ``"en"`` or ``"zh"``. Where a function takes ``estimators``, give one, a list, or a dict
whose keys name them in the legend. Names of columns and classes are drawn letter for letter.
"""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_X_y

from rosenblatt.common.arrays import check_unmasked, dense
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators.textbook import TextbookPerceptron
from rosenblatt.io.pictures import add_axes, keep_as_text
from rosenblatt.io.table import plain_names
from rosenblatt.separability import check_separability
from rosenblatt.textbook.boundaries import Boundary, check_plottable, draw_boundaries
from rosenblatt.textbook.comparison import compare_runs
from rosenblatt.textbook.figures import Curve, draw_losses, draw_sweep
from rosenblatt.textbook.findings import Finding
from rosenblatt.textbook.page import Player, check_page_fits, page_of
from rosenblatt.textbook.phrases import phrases_in
from rosenblatt.textbook.separability_plot import check_drawable, draw_finding
from rosenblatt.textbook.traces import Lesson

__all__ = ["boundary", "data", "loss", "player", "separability", "sweep"]


def data(X: Any, y: Any, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw rows of one to three columns, by class. A data frame's columns name the axes.

    >>> from matplotlib.figure import Figure
    >>> data([[3, 3], [4, 3], [1, 1]], [1, 1, -1], ax=Figure().subplots()).get_xlabel()
    'x1'
    """
    return boundary([], X, y, ax=ax, lang=lang)


def boundary(estimators: Any, X: Any, y: Any, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw the rows with each fitted classifier's boundary, and ring those that any gets wrong.

    A linear model of two classes gives a line. Any other classifier, such as a kernel, a vote
    or a pipeline, gives regions. Where there is no boundary to see, the title says why. Three
    columns are drawn in space. A few rows are numbered, from 0.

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
    check_plottable(rows, "Choose them, as in X[:, [0, 2]].")
    classes = np.unique(y).tolist()
    for _, estimator in named:
        check_is_fitted(estimator)
        classes = _all_classes(estimator, classes)
    points = (dense(rows), _indices(y, classes), classes, _columns(X, rows))
    boundaries = [_boundary(name, estimator, X, classes) for name, estimator in named]
    ax = _axes(ax, in_space=rows.shape[1] == 3)
    draw_boundaries(ax, points, range(len(y)), boundaries, words)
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


def separability(X: Any, y: Any, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw what ``check_separability`` proves: both hulls, and the widest plane or the witness.

    >>> from matplotlib.figure import Figure
    >>> separability([[0], [1], [3]], [0, 1, 0], ax=Figure().subplots()).get_title()
    'Not separable: the hulls meet'
    """
    words, answer, lesson = phrases_in(lang), check_separability(X, y), _lesson(X, y)
    check_drawable(lesson.X, 2)
    finding = Finding(answer, lesson.labels, lesson.classes.tolist(), lesson.rows)
    ax = _axes(ax, lesson.X.shape[1] == 3 and (ax is None or ax.name == "3d"))
    draw_finding(ax, lesson.X, finding, lesson.columns, words)
    return _finished(ax)


def player(estimators: Any, X: Any, y: Any, *, lang: str = "en") -> Player:
    """The page of ``trace --html``, for a notebook's cell. Its ``html`` is the whole file.

    Each estimator, fitted or not, is a primal, dual or delta-rule perceptron. It is left as it is,
    and its run is made anew, with a seed of 0 where it has none. Rows count from 0.

    >>> from rosenblatt import PrimalPerceptron
    >>> player(PrimalPerceptron(), [[3, 3], [4, 3], [1, 1]], [1, 1, -1]).html[:15]
    '<!doctype html>'
    """
    phrases_in(lang)
    settings, lesson = [_played(each) for _, each in _named(estimators)], _lesson(X, y)
    check_page_fits(lesson.X)
    runs = compare_runs(lesson, settings, Reporter(), brief=False, for_page=True)
    return Player(page_of([runs], lang))


def _played(estimator: Any) -> Any:
    if not isinstance(estimator, TextbookPerceptron):
        kinds = "PrimalPerceptron, DualPerceptron or DeltaRulePerceptron"
        raise InputError(f"The player needs a {kinds}, not a {type(estimator).__name__}.")
    settings = estimator._settings()
    for name in ("kernel", "activation"):
        if callable(value := getattr(settings, name, "")) or value == "precomputed":
            raise SettingError(name, "must be one of the named ones, which the page can work out.")
    seed = settings.random_state
    return replace(settings, trace=False, random_state=seed if isinstance(seed, Integral) else 0)


def _lesson(X: Any, y: Any) -> Lesson:
    check_unmasked(X)
    rows, y = check_X_y(X, y, accept_sparse="csr", dtype=np.float64)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) != 2:
        raise InputError(f"This needs two classes, and y has {len(classes):,}.")
    exact = cells if (cells := np.asarray(X)).dtype == object and cells.ndim == 2 else None
    names, numbers = classes.astype(str).astype(object), np.arange(len(y))
    return Lesson("X, y", rows, labels, names, _columns(X, rows), numbers, False, exact)


def _columns(X: Any, rows: Any) -> list[str]:
    return list(map(str, getattr(X, "columns", plain_names(rows.shape[1]))))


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


def _axes(ax: Axes | None, in_space: bool = False) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return add_axes(pyplot.figure(layout="constrained"), (1, 1, 1), 2 + in_space)
    if in_space and ax.name != "3d":
        raise SettingError("ax", "must be made with projection='3d', to draw three columns.")
    return ax


def _finished(ax: Axes) -> Axes:
    legend = ax.get_legend()
    texts = [
        *ax.texts,
        ax.title,
        ax.xaxis.label,
        ax.yaxis.label,
        *(legend.get_texts() if legend else []),
    ]
    if note := keep_as_text(texts + ([ax.zaxis.label] if hasattr(ax, "zaxis") else [])):
        warnings.warn(note, stacklevel=3)
    return ax
