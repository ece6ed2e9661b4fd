"""The picture of ``separable``: the two hulls, and the plane with its margin or the witness."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from scipy.spatial import ConvexHull, QhullError

from rosenblatt.common.arrays import Matrix, dense
from rosenblatt.common.messages import Note, hint, tr
from rosenblatt.errors import InputError
from rosenblatt.io.pictures import (
    ALERT,
    CLASS_COLOURS,
    LINE_COLOURS,
    MUTED,
    add_axes,
    legend_below,
    new_figure,
    save,
)
from rosenblatt.separability import Separability
from rosenblatt.separability.result import Witness
from rosenblatt.textbook import plane, space
from rosenblatt.textbook.boundaries import Scatter, draw_rows
from rosenblatt.textbook.findings import Finding
from rosenblatt.textbook.points import Points

MAX_PANELS = 12
_POWER_ITERATIONS = 15


class _Flattened(NamedTuple):
    """Rows of any number of columns, as points on paper."""

    points: np.ndarray
    axis_names: Sequence[str]
    #: The separating plane's normal on the paper, if there is such a plane.
    normal: np.ndarray | None


def check_drawable(X: Matrix, n_classes: int) -> None:
    """Refuse, before any work, what cannot be drawn."""
    if n_classes > MAX_PANELS:
        fault = "The picture has a panel for each class, up to {most}, and there are {count}. "
        remedy = hint("Choose some with {classes}, or leave out {plot}.")
        raise InputError(tr(fault, most=MAX_PANELS, count=n_classes), remedy)
    extremes = np.array([[X.min()], [X.max()]])
    plane.check_range(extremes)


def save_findings(path: Path, points: Points, findings: Sequence[Finding], note: Note) -> None:
    """Draw a panel for each finding."""
    X = points.X
    # Only the first three columns are ever named, and a sparse file may have millions.
    columns = points.column_names(3)
    n_panels = len(findings)
    across = n_panels if n_panels <= 3 else math.ceil(math.sqrt(n_panels))
    down = math.ceil(n_panels / across)
    figure = new_figure(6.4, 5.2) if n_panels == 1 else new_figure(5 * across, 4.6 * down)
    for place, finding in enumerate(findings, 1):
        ax = add_axes(figure, (down, across, place), in_space=X.shape[1] == 3)
        classes = [points.display_name(name) for name in finding.classes]
        draw_finding(ax, X, replace(finding, classes=classes), columns)
    save(figure, path, note)


def draw_finding(ax: Axes, X: Matrix, finding: Finding, columns: Sequence[str]) -> None:
    """Draw one finding. On flat axes, more than two columns are projected."""
    title = _verdict(finding.answer)
    if ax.name == "3d":
        handles = _draw_in_space(ax, X, finding, columns)
    else:
        handles = _draw_flat(ax, X, finding, columns)
        if X.shape[1] > 2:
            title += "\n" + tr("({count} columns, projected onto two directions)", count=X.shape[1])
    ax.set_title(title, fontsize="medium")
    legend_below(ax, handles, columns=3)


def _verdict(answer: Separability) -> str:
    if answer.margin is not None:
        return tr("Separable, with margin {margin}", margin=f"{answer.margin:.4g}")
    return tr("Not separable: the hulls meet") if answer.witness else tr("Undecided")


def _draw_in_space(ax: Axes, X: Matrix, finding: Finding, columns: Sequence[str]) -> list[Artist]:
    answer = finding.answer
    points = dense(X).astype(float)
    handles = draw_rows(ax, Scatter(points, finding.labels, finding.classes, columns, finding.rows))
    for side, colour in enumerate(CLASS_COLOURS[:2]):
        space.draw_hull(ax, points[finding.labels == side], colour)
    if answer.coef is not None and answer.intercept is not None:
        space.turn_to(ax, answer.coef)
        space.draw_plane(ax, answer.coef, answer.intercept, LINE_COLOURS[0])
        handles.append(_ring_nearest(ax, points, answer.coef, answer.intercept))
    if answer.witness:
        handles += _mark_witness(ax, points, answer.witness)
    return handles


def _draw_flat(ax: Axes, X: Matrix, finding: Finding, columns: Sequence[str]) -> list[Artist]:
    witness = finding.answer.witness
    points, axis_names, normal = _flatten(X, finding, columns)
    handles = plane.draw_points(ax, points, finding.labels, finding.classes, axis_names)
    if X.shape[1] == 1:
        ax.set_yticks([])
    for side, colour in enumerate(CLASS_COLOURS[:2]):
        hull = _hull(points[finding.labels == side])
        ax.add_patch(Polygon(hull, facecolor=(colour, 0.2), edgecolor=(colour, 0.7), zorder=1))

    if len(points) <= plane.MAX_ROWS_NUMBERED:
        plane.number_rows(ax, points, finding.rows)
    elif witness and len(witness.rows) <= plane.MAX_ROWS_NUMBERED:
        plane.number_rows(ax, points[witness.rows], finding.rows[witness.rows])

    if normal is not None:
        handles += _draw_plane_and_margin(ax, points, normal, finding.answer)
    elif witness:
        for side, colour in enumerate(CLASS_COLOURS[:2]):
            own_rows = [row for row in witness.rows if finding.labels[row] == side]
            hull = _hull(points[own_rows])
            ax.add_patch(Polygon(hull, edgecolor=colour, fill=False, linewidth=1.8, zorder=2))
        handles += _mark_witness(ax, points, witness)
    return handles


def _draw_plane_and_margin(
    ax: Axes, points: np.ndarray, normal: np.ndarray, answer: Separability
) -> list[Artist]:
    assert answer.intercept is not None and answer.margin is not None
    b = answer.intercept
    plane.shade_sides(ax, normal, b)
    # An answer has a reason only if its plane is not proved to be the widest.
    label = tr("a separating plane") if answer.reason else tr("widest plane")
    line = plane.draw_line(ax, normal, b, LINE_COLOURS[0], label=label)
    label = tr("score = ±margin")
    one_edge = plane.draw_line(ax, normal, b - answer.margin, MUTED, "--", 1, label)
    other_edge = plane.draw_line(ax, normal, b + answer.margin, MUTED, "--", 1, label)
    nearest = _ring_nearest(ax, points, normal, b)
    # A line that misses the view is None. The legend needs only one of the two edges.
    handles = [line, one_edge or other_edge, nearest]
    return [handle for handle in handles if handle is not None]


def _ring_nearest(ax: Axes, points: np.ndarray, w: np.ndarray, b: float) -> Artist:
    distances = abs(points @ w + b)
    # Rows at the same distance may differ in their last digits.
    is_nearest = distances <= distances.min() * 1.001
    return plane.ring_points(ax, points, is_nearest, tr("nearest rows"))


def _mark_witness(ax: Axes, points: np.ndarray, witness: Witness) -> list[Artist]:
    """Ring the witness's rows, and put a cross on the point that both hulls hold."""
    rows = np.array(witness.rows)
    # Each class has half of the weight, and both halves have the same weighted mean.
    common_point = np.array(witness.weights, float) @ points[rows]
    label = tr("a point in both hulls")
    (cross,) = ax.plot(*common_point, "x", color=ALERT, markeredgewidth=2, zorder=5, label=label)
    rings = plane.ring_points(ax, points, rows, tr("witness rows"))
    return [rings, cross]


def _hull(points: np.ndarray) -> np.ndarray:
    """Return the corners of the points' convex hull, in order."""
    spread = np.ptp(points, axis=0)
    scaled = (points - points[0]) / np.where(spread, spread, 1)
    try:
        return points[ConvexHull(scaled).vertices]
    except QhullError:
        # The points lie on one line, so their hull is its two ends.
        along = points[:, spread.argmax()]
        return points[[along.argmin(), along.argmax()]]


# Projecting onto the paper


def _flatten(X: Matrix, finding: Finding, columns: Sequence[str]) -> _Flattened:
    coef = finding.answer.coef
    if X.shape[1] == 2:
        return _Flattened(dense(X).astype(float), columns, coef)
    if X.shape[1] == 1:
        points = np.column_stack([dense(X), np.zeros(X.shape[0])])
        normal = None if coef is None else np.append(coef, 0)
        return _Flattened(points, [columns[0], ""], normal)

    first, name = _first_direction(X, finding)
    across = _unit(first)
    up = _widest_spread(X, across)
    points = np.column_stack([X @ across, X @ up])
    normal = None if coef is None else np.array([coef @ across, 0])
    return _Flattened(points, [name, tr("most spread in what remains")], normal)


def _first_direction(X: Matrix, finding: Finding) -> tuple[np.ndarray, str]:
    """Choose the direction that best shows the classes apart, and name it."""
    if finding.answer.coef is not None:
        # Looking along the plane shows it as a line, with every row at its true distance.
        return finding.answer.coef, tr("across the plane")
    is_positive = finding.labels == 1
    is_negative = ~is_positive
    row_weights = is_positive / is_positive.sum() - is_negative / is_negative.sum()
    between_means = row_weights @ X
    if between_means.any():
        return between_means, tr("from one class's mean towards the other's")
    return _widest_spread(X, np.zeros(X.shape[1])), tr("direction of most spread")


def _widest_spread(X: Matrix, across: np.ndarray) -> np.ndarray:
    """Roughly find the first principal direction at right angles to ``across``.

    This is power iteration, which also works on sparse rows.
    """
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    for _ in range(_POWER_ITERATIONS):
        along = X @ direction
        centred = _unit(along - along.mean())
        direction = _unit(centred @ X)
        direction = _unit(direction - (direction @ across) * across)
    return direction


def _unit(vector: np.ndarray) -> np.ndarray:
    """Scale a vector to length 1, unless it is 0."""
    if not vector.any():
        return vector
    vector = vector / abs(vector).max()  # Otherwise the squares in the norm could overflow.
    return vector / np.linalg.norm(vector)
