"""A picture of the answer: the two hulls, and the plane with its margin or the witness."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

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
from rosenblatt.textbook import space
from rosenblatt.textbook.boundaries import draw_rows
from rosenblatt.textbook.findings import Finding
from rosenblatt.textbook.phrases import phrases_in
from rosenblatt.textbook.plane import (
    MAX_ROWS_NUMBERED,
    draw_line,
    draw_points,
    number_rows,
    ring_points,
    shade_sides,
    view_of,
)

MAX_PANELS = 12


def check_drawable(X: Matrix, n_classes: int) -> None:
    """Refuse, before any work, what cannot be drawn."""
    if n_classes > MAX_PANELS:
        raise InputError(
            tr(
                "The picture has a panel for each class, up to {most}, and there are {count}. ",
                most=MAX_PANELS,
                count=n_classes,
            ),
            hint("Choose some with {classes}, or leave out {plot}."),
        )
    view_of(np.array([[X.min()], [X.max()]]))


def save_findings(
    path: Path,
    X: Matrix,
    findings: Sequence[Finding],
    columns: Sequence[str],
    lang: str,
    note: Note,
) -> None:
    """A panel for each finding."""
    words = phrases_in(lang)
    across = len(findings) if len(findings) <= 3 else math.ceil(len(findings) ** 0.5)
    down = math.ceil(len(findings) / across)
    figure = new_figure(6.4, 5.2) if across == 1 else new_figure(5 * across, 4.6 * down)
    for place, finding in enumerate(findings, 1):
        if len(findings) > 1:
            finding = replace(finding, classes=(words["rest"], finding.classes[1]))
        ax = add_axes(figure, (down, across, place), X.shape[1])
        draw_finding(ax, X, finding, columns, words)
    save(figure, path, note)


def draw_finding(
    ax: Axes, X: Matrix, finding: Finding, columns: Sequence[str], words: dict[str, str]
) -> None:
    """On flat axes, more than two columns are projected."""
    answer, in_space = finding.answer, ax.name == "3d"
    handles = (_draw_in_space if in_space else _draw_flat)(ax, X, finding, columns, words)
    title = words["inseparable" if answer.witness else "undecided"]
    if answer.margin is not None:
        title = words["separable"].format(margin=f"{answer.margin:.4g}")
    if X.shape[1] > 2 and not in_space:
        title += "\n" + words["projected"].format(count=f"{X.shape[1]:,}")
    ax.set_title(title, fontsize="medium")
    legend_below(ax, handles, columns=3)


def _draw_in_space(
    ax: Any, X: Matrix, finding: Finding, columns: Sequence[str], words: dict[str, str]
) -> list[Artist]:
    answer, points = finding.answer, dense(X).astype(float)
    handles = draw_rows(ax, (points, finding.labels, finding.classes, columns), finding.rows)
    for side, colour in enumerate(CLASS_COLOURS[:2]):
        space.draw_hull(ax, points[finding.labels == side], colour)
    if answer.coef is not None and answer.intercept is not None:
        space.turn_to(ax, answer.coef)
        space.draw_plane(ax, answer.coef, answer.intercept, LINE_COLOURS[0])
        handles.append(_ring_nearest(ax, points, answer.coef, answer.intercept, words))
    return handles + (_mark_witness(ax, points, finding, words) if answer.witness else [])


def _draw_flat(
    ax: Axes, X: Matrix, finding: Finding, columns: Sequence[str], words: dict[str, str]
) -> list[Artist]:
    answer = finding.answer
    points, names, normal = _flatten(X, finding, columns, words)
    handles = draw_points(ax, points, finding.labels, finding.classes, names)
    if X.shape[1] == 1:
        ax.set_yticks([])
    for side, colour in enumerate(CLASS_COLOURS[:2]):
        hull = _hull(points[finding.labels == side])
        ax.add_patch(Polygon(hull, facecolor=(colour, 0.2), edgecolor=(colour, 0.7), zorder=1))
    named: Any = np.arange(len(points)) if len(points) <= MAX_ROWS_NUMBERED else []
    named = named if len(named) or not answer.witness else answer.witness.rows
    if 0 < len(named) <= MAX_ROWS_NUMBERED:
        number_rows(ax, points[named], finding.rows[named])
    if answer.margin is not None:
        handles += _draw_plane(ax, points, finding, normal, words)
    elif answer.witness:
        rows = np.array(answer.witness.rows)
        for side, colour in enumerate(CLASS_COLOURS[:2]):
            own = _hull(points[rows[finding.labels[rows] == side]])
            ax.add_patch(Polygon(own, edgecolor=colour, fill=False, linewidth=1.8, zorder=2))
        handles += _mark_witness(ax, points, finding, words)
    return handles


def _draw_plane(
    ax: Axes, points: np.ndarray, finding: Finding, normal: Any, words: dict[str, str]
) -> list[Artist]:
    answer: Any = finding.answer
    shade_sides(ax, normal, answer.intercept)
    label = words["some_plane" if answer.reason else "widest_plane"]
    plane = draw_line(ax, normal, answer.intercept, color=LINE_COLOURS[0], label=label)
    style = {"color": MUTED, "linestyle": "--", "linewidth": 1, "label": words["margin_edges"]}
    edges = [draw_line(ax, normal, answer.intercept + s * answer.margin, **style) for s in (-1, 1)]
    nearest = _ring_nearest(ax, points, normal, answer.intercept, words)
    return [handle for handle in (plane, edges[0] or edges[1], nearest) if handle]


def _ring_nearest(ax: Axes, points: np.ndarray, w: Any, b: float, words: dict[str, str]) -> Artist:
    scores = abs(points @ w + b)
    return ring_points(ax, points, scores <= scores.min() * 1.001, words["nearest"])


def _mark_witness(
    ax: Axes, points: np.ndarray, finding: Finding, words: dict[str, str]
) -> list[Artist]:
    witness: Any = finding.answer.witness
    rows = np.array(witness.rows)
    # Each class has half of the weight, so the mean of all the rows is the mean of either.
    common = np.array(witness.weights, float) @ points[rows]
    (cross,) = ax.plot(*common, "x", color=ALERT, mew=2, zorder=5, label=words["common_point"])
    return [ring_points(ax, points, rows, words["witness"]), cross]


def _hull(points: np.ndarray) -> np.ndarray:
    spread = np.ptp(points, axis=0)
    try:
        return points[ConvexHull((points - points[0]) / np.where(spread, spread, 1)).vertices]
    except QhullError:  # the points lie on one line
        along = points[:, spread.argmax()]
        return points[[along.argmin(), along.argmax()]]


def _flatten(
    X: Matrix, finding: Finding, columns: Sequence[str], words: dict[str, str]
) -> tuple[np.ndarray, Any, Any]:
    """The rows as points on paper, the names of the two axes, and the plane's normal there."""
    coef = finding.answer.coef
    if X.shape[1] == 2:
        return dense(X).astype(float), columns, coef
    if X.shape[1] == 1:
        points = np.column_stack([dense(X), np.zeros(X.shape[0])])
        return points, [columns[0], ""], None if coef is None else np.append(coef, 0)
    if coef is None:
        positive = finding.labels == 1
        first = (positive / positive.sum() - ~positive / (~positive).sum()) @ X
        name = words["between_means"]
        if not first.any():
            first, name = _widest_spread(X, first), words["most_spread"]
    else:
        # Looking along the plane shows it as a line, with every row at its true distance.
        first, name = coef, words["across_plane"]
    direction = _unit(first)
    points = np.column_stack([X @ direction, X @ _widest_spread(X, direction)])
    return points, [name, words["remaining_spread"]], np.array([first @ direction, 0])


def _widest_spread(X: Matrix, across: np.ndarray) -> np.ndarray:
    """Roughly the first principal direction at right angles to ``across``, by power iteration."""
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    for _ in range(15):
        along = X @ direction
        direction = _unit(_unit(along - along.mean()) @ X)
        direction = _unit(direction - (direction @ across) * across)
    return direction


def _unit(vector: np.ndarray) -> np.ndarray:
    if not vector.any():
        return vector
    vector = vector / abs(vector).max()
    return vector / np.linalg.norm(vector)
