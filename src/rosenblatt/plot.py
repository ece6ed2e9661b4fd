"""Pictures of data, boundaries, losses and learning rates, on any Matplotlib axes.

Each function but ``player`` draws on ``ax``, or on a new pyplot figure, and returns the axes.
``lang`` is ``"en"`` or ``"zh"``. Where a function takes ``estimators``, give one, a list, or a dict
whose keys name them in the legend. Names of columns and classes are drawn letter for letter.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_X_y

from rosenblatt.common.arrays import Matrix, check_unmasked, dense
from rosenblatt.common.messages import LANGUAGES, speaking
from rosenblatt.common.progress import Reporter
from rosenblatt.common.settings import TextbookSettings
from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators.textbook import TextbookPerceptron
from rosenblatt.features.labels import check_signs, has_flipped_signs
from rosenblatt.io.pictures import add_axes, keep_as_text
from rosenblatt.io.table import plain_names
from rosenblatt.separability import check_separability
from rosenblatt.textbook.boundaries import Boundary, Scatter, check_plottable, draw_boundaries
from rosenblatt.textbook.comparison import compare_runs
from rosenblatt.textbook.figures import Curve, draw_losses, draw_sweep
from rosenblatt.textbook.findings import Finding
from rosenblatt.textbook.page import Player, check_page_fits, page_of
from rosenblatt.textbook.separability_plot import check_drawable, draw_finding
from rosenblatt.textbook.traces import Lesson

__all__ = ["boundary", "data", "loss", "player", "separability", "sweep"]

#: One estimator, a list of them, or a dict whose keys name them.
_Estimators: TypeAlias = BaseEstimator | Sequence[BaseEstimator] | Mapping[str, BaseEstimator]


def data(X: Any, y: ArrayLike, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw rows of one to three columns, by class. A data frame's columns name the axes.

    >>> from matplotlib.figure import Figure
    >>> data([[3, 3], [4, 3], [1, 1]], [1, 1, -1], ax=Figure().subplots()).get_xlabel()
    'x1'
    """
    return boundary([], X, y, ax=ax, lang=lang)


def boundary(
    estimators: _Estimators, X: Any, y: ArrayLike, *, ax: Axes | None = None, lang: str = "en"
) -> Axes:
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
    _check_language(lang)
    named = _named(estimators, may_be_empty=True)
    check_unmasked(X)
    rows, y = check_X_y(X, y, accept_sparse=True, dtype=np.float64)
    check_plottable(rows, "Choose them, as in X[:, [0, 2]].")
    classes = np.unique(y).tolist()
    for _, estimator in named:
        check_is_fitted(estimator)
        classes = _all_classes(estimator, classes)
    if has_flipped_signs(np.array(classes, object)):
        # The second class gets the positive marker and the positive side.
        classes.reverse()
    labels = _class_indices(y, classes)
    scatter = Scatter(dense(rows), labels, classes, _column_names(X, rows), np.arange(len(labels)))
    boundaries = [_boundary_of(name, estimator, X, classes) for name, estimator in named]

    ax = _axes_to_draw_on(ax, scatter.in_space)
    with speaking(lang):
        draw_boundaries(ax, scatter, boundaries)
    _draw_text_literally(ax)
    return ax


def loss(
    estimators: _Estimators, *, by: str = "epoch", ax: Axes | None = None, lang: str = "en"
) -> Axes:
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
    _check_language(lang)
    curves = [_loss_curve(name, estimator, by) for name, estimator in _named(estimators)]

    ax = _axes_to_draw_on(ax)
    with speaking(lang):
        draw_losses(ax, curves, "epoch-loss" if by == "epoch" else "loss")
    _draw_text_literally(ax)
    return ax


def sweep(
    estimators: _Estimators,
    X: Any,
    y: ArrayLike,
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
    _check_language(lang)
    rates = list(etas)
    if not rates:
        raise SettingError("etas", "must hold at least one learning rate.")
    curves = [_sweep_curve(name, estimator, X, y, rates) for name, estimator in _named(estimators)]

    ax = _axes_to_draw_on(ax)
    with speaking(lang):
        draw_sweep(ax, curves)
    _draw_text_literally(ax)
    return ax


def separability(X: Any, y: ArrayLike, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw what ``check_separability`` proves: both hulls, and the widest plane or the witness.

    >>> from matplotlib.figure import Figure
    >>> separability([[0], [1], [3]], [0, 1, 0], ax=Figure().subplots()).get_title()
    'Not separable: the hulls meet'
    """
    _check_language(lang)
    answer = check_separability(X, y)
    lesson = _lesson_of(X, y)
    check_drawable(lesson.X, 2)
    finding = Finding(answer, lesson.labels, lesson.classes.tolist(), lesson.rows)

    # On the user's own flat axes, three columns are projected.
    is_flat = ax is not None and ax.name != "3d"
    ax = _axes_to_draw_on(ax, in_space=lesson.X.shape[1] == 3 and not is_flat)
    with speaking(lang):
        draw_finding(ax, lesson.X, finding, lesson.columns)
    _draw_text_literally(ax)
    return ax


def player(estimators: _Estimators, X: Any, y: ArrayLike, *, lang: str = "en") -> Player:
    """The page of ``trace --html``, for a notebook's cell. Its ``html`` is the whole file.

    Each estimator, fitted or not, is a primal, dual or delta-rule perceptron. It is left as it is,
    and its run is made anew, with a seed of 0 where it has none. Rows count from 0.

    >>> from rosenblatt import PrimalPerceptron
    >>> player(PrimalPerceptron(), [[3, 3], [4, 3], [1, 1]], [1, 1, -1]).html[:15]
    '<!doctype html>'
    """
    _check_language(lang)
    settings = [_settings_to_play(estimator) for _, estimator in _named(estimators)]
    lesson = _lesson_of(X, y)
    check_page_fits(lesson.X)
    runs = compare_runs(lesson, settings, Reporter(), brief=False, for_page=True)
    return Player(page_of([runs], lang))


# The arguments


def _check_language(lang: str) -> None:
    if lang not in LANGUAGES:
        raise SettingError("lang", f"must be 'en' or 'zh', not {lang!r}.")


def _named(estimators: _Estimators, may_be_empty: bool = False) -> list[tuple[str, BaseEstimator]]:
    """Pair each estimator with its name: its key, or its class, numbered if two share it."""
    if isinstance(estimators, Mapping):
        named = [(str(name), estimator) for name, estimator in estimators.items()]
    else:
        if not isinstance(estimators, list | tuple):
            estimators = [estimators]
        kinds = [type(estimator).__name__ for estimator in estimators]
        named = []
        for place, (kind, estimator) in enumerate(zip(kinds, estimators, strict=True), 1):
            name = f"{kind} {place}" if kinds.count(kind) > 1 else kind
            named.append((name, estimator))
    if not named and not may_be_empty:
        raise SettingError("estimators", "must hold at least one estimator.")
    return named


def _lesson_of(X: Any, y: ArrayLike) -> Lesson:
    check_unmasked(X)
    rows, y = check_X_y(X, y, accept_sparse="csr", dtype=np.float64)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) != 2:
        raise InputError(f"This needs two classes, and y has {len(classes):,}.")
    check_signs(classes)
    cells = np.asarray(X)
    may_hold_fractions = cells.dtype == object and cells.ndim == 2
    return Lesson(
        name="X, y",
        X=rows,
        labels=labels,
        classes=classes.astype(str).astype(object),
        columns=_column_names(X, rows),
        rows=np.arange(len(labels)),
        is_scaled=False,
        exact=cells if may_hold_fractions else None,
    )


def _column_names(X: Any, rows: Matrix) -> list[str]:
    """Return a data frame's names, or else x1, x2 and so on. ``rows`` is ``X`` as an array."""
    names = getattr(X, "columns", plain_names(rows.shape[1]))
    return [str(name) for name in names]


def _all_classes(estimator: BaseEstimator, classes: list[object]) -> list[object]:
    """List the estimator's classes in its order, which decides the colours, and then any others."""
    known = np.asarray(estimator.classes_).tolist()
    if not set(known) & set(classes):
        raise InputError(
            f"y has the labels {classes[:5]}, and the estimator knows {known[:5]}. "
            "Spell them as they were in training."
        )
    return known + [label for label in classes if label not in known]


def _class_indices(labels: ArrayLike, classes: list[object]) -> np.ndarray:
    index_of = {label: index for index, label in enumerate(classes)}
    return np.array([index_of[label] for label in np.asarray(labels).tolist()])


# From an estimator to what is drawn of it


def _boundary_of(name: str, estimator: BaseEstimator, X: Any, classes: list[object]) -> Boundary:
    def in_form_of_X(rows: np.ndarray) -> object:
        if not hasattr(X, "columns"):
            return rows
        # A pipeline may look its columns up by name, so it gets a frame like the user's.
        frame_class = type(X)
        return frame_class(dict(zip(X.columns, rows.T, strict=True)))

    def predict(rows: np.ndarray) -> np.ndarray:
        return _class_indices(estimator.predict(in_form_of_X(rows)), classes)

    own_classes = np.asarray(estimator.classes_).tolist()
    sign = 1 if own_classes == classes[:2] else -1

    def scores(rows: np.ndarray) -> np.ndarray:
        return sign * np.asarray(estimator.decision_function(in_form_of_X(rows)))

    is_two_sided = set(own_classes) == set(classes[:2])
    has_own_threshold = callable(getattr(estimator, "activation", None))
    if not is_two_sided or has_own_threshold or not hasattr(estimator, "decision_function"):
        return Boundary(name, predict)
    if not hasattr(estimator, "coef_"):
        return Boundary(name, predict, scores=scores)
    w = sign * np.ravel(dense(estimator.coef_))
    b = sign * float(np.ravel(estimator.intercept_)[0])
    return Boundary(name, predict, line=(w, b))


def _loss_curve(name: str, estimator: BaseEstimator, by: str) -> Curve:
    check_is_fitted(estimator)
    if by == "epoch":
        _check_has(estimator, "history_")
        losses = estimator.history_["loss"]
        return Curve(name, np.arange(1, len(losses) + 1), losses)
    if not hasattr(estimator, "trace_"):
        raise InputError(f"{name} kept no trace. Fit it with trace=True, or draw by='epoch'.")
    losses = estimator.trace_.losses.astype(float)
    return Curve(name, np.arange(len(losses)), losses)


def _sweep_curve(
    name: str, estimator: BaseEstimator, X: Any, y: ArrayLike, rates: list[float]
) -> Curve:
    updates = []
    unconverged = []
    for eta in rates:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = clone(estimator).set_params(eta0=eta).fit(X, y)
        _check_has(fitted, "n_updates_")
        updates.append(fitted.n_updates_)
        unconverged.append(not fitted.converged_)
    return Curve(name, np.array(rates, float), np.array(updates), np.array(unconverged))


def _check_has(estimator: BaseEstimator, attribute: str) -> None:
    if not hasattr(estimator, attribute):
        package = type(estimator).__module__.partition(".")[0]
        kind = f"{package}'s {type(estimator).__name__}"
        raise InputError(
            f"This picture needs {attribute}, which {kind} lacks. Use one of rosenblatt's."
        )


def _settings_to_play(estimator: BaseEstimator) -> TextbookSettings:
    """Return an estimator's settings, if the page's script can redo its run."""
    if not isinstance(estimator, TextbookPerceptron):
        kinds = "PrimalPerceptron, DualPerceptron or DeltaRulePerceptron"
        raise InputError(f"The player needs a {kinds}, not a {type(estimator).__name__}.")
    settings = estimator._settings()
    assert isinstance(settings, TextbookSettings)
    for name in ("kernel", "activation"):
        value = getattr(settings, name, "")
        if callable(value) or value == "precomputed":
            raise SettingError(name, "must be one of the named ones, which the page can work out.")
    has_seed = isinstance(settings.random_state, Integral)
    return replace(settings, trace=False, random_state=settings.random_state if has_seed else 0)


# The axes


def _axes_to_draw_on(ax: Axes | None, in_space: bool = False) -> Axes:
    """Check the user's axes, or else make some on a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        return add_axes(pyplot.figure(layout="constrained"), (1, 1, 1), in_space)
    if in_space and ax.name != "3d":
        raise SettingError("ax", "must be made with projection='3d', to draw three columns.")
    return ax


def _draw_text_literally(ax: Axes) -> None:
    """Keep Matplotlib from reading names as mathematics, and warn if no font has their letters."""
    texts = [*ax.texts, ax.title, ax.xaxis.label, ax.yaxis.label]
    legend = ax.get_legend()
    if legend:
        texts += legend.get_texts()
    if hasattr(ax, "zaxis"):
        texts.append(ax.zaxis.label)
    missing_font = keep_as_text(texts)
    if missing_font:
        warnings.warn(missing_font, stacklevel=3)
