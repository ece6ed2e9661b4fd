"""The picture of the points, with the line or the regions of each model and its mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rosenblatt.arrays import dense
from rosenblatt.errors import InputError
from rosenblatt.messages import hint
from rosenblatt.render import plane
from rosenblatt.render.canvas import MUTED, class_style, legend_below, line_style, short
from rosenblatt.render.notation import number

MAX_DRAWN_CLASSES = 20
_CHOOSE_TWO = hint("Choose two with {features='A,B'}.")
_GRID = 200  # points along each side, at which a model without a line is asked for its class


@dataclass(frozen=True)
class Boundary:
    """A model, as far as a picture needs it."""

    name: str
    predict: Callable[[np.ndarray], np.ndarray]  # to indices of classes
    scores: Callable[[np.ndarray], np.ndarray] | None = None  # of two classes, which meet at 0
    line: tuple[np.ndarray, float] | None = None  # w and b


def check_plottable(X: np.ndarray, remedy: str = _CHOOSE_TWO) -> None:
    """Two columns, or one, which is drawn along a line."""
    if X.shape[1] > 2:
        raise InputError(f"A picture of the points needs two columns, not {X.shape[1]:,}. ", remedy)
    plane.view_of(dense(X))


def in_plane(values: np.ndarray) -> np.ndarray:
    """Rows, or weights, with a second column of zeros where they have only one."""
    return values if values.shape[-1] == 2 else np.concatenate([values, 0 * values], axis=-1)


def draw_boundaries(
    ax: Axes,
    points: tuple[np.ndarray, np.ndarray, Sequence[Any], Sequence[str]],
    boundaries: Sequence[Boundary],
    words: dict[str, str],
) -> None:
    """``points`` is the rows, their labels as indices, the classes and the columns' names."""
    X, labels, classes, columns = points
    if len(classes) > MAX_DRAWN_CLASSES:
        raise InputError(
            f"A picture tells at most {MAX_DRAWN_CLASSES} classes apart, and there are "
            f"{len(classes):,}. Choose some of them."
        )
    handles = plane.draw_points(ax, in_plane(X), labels, classes, [*columns, ""])
    if X.shape[1] == 1:
        ax.set_yticks([])

    alone, captions, wrong = len(boundaries) == 1, [], np.zeros(len(X), bool)
    lines: list[Artist] = []
    for index, boundary in enumerate(boundaries):
        style, name = line_style(index), short(boundary.name)
        if boundary.line is None:
            visible = _draw_regions(ax, boundary, X.shape[1], len(classes), style, alone)
        else:
            w, b = in_plane(boundary.line[0]), boundary.line[1]
            visible = plane.draw_line(ax, w, b, **style) is not None
            if alone:
                plane.shade_sides(ax, w, b)
        if not visible:
            text = _why_unseen(boundary, words)
            captions.append(text if alone else words["about"].format(name=name, text=text))
        errors = boundary.predict(X) != labels
        wrong |= errors
        label = words["with_errors"].format(name=name, count=f"{errors.sum():,}")
        lines.append(Line2D([], [], label=label, alpha=1 if visible else 0, **style))

    if wrong.any():
        handles.append(plane.ring_points(ax, in_plane(X), wrong, words["misclassified"]))
    if captions:
        ax.set_title("\n".join(captions), fontsize="small", color=MUTED)
    legend_below(ax, handles + lines, columns=2)


def _why_unseen(boundary: Boundary, words: dict[str, str]) -> str:
    if boundary.line is not None and not boundary.line[0].any():
        return words["no_line"].format(b=number(boundary.line[1]))
    return words["out_of_view"]


def _draw_regions(
    ax: Axes, boundary: Boundary, width: int, n_classes: int, style: dict[str, Any], shade: bool
) -> bool:
    """Returns whether two regions meet within the view."""
    across, up = np.meshgrid(np.linspace(*ax.get_xlim(), _GRID), np.linspace(*ax.get_ylim(), _GRID))
    grid = np.column_stack([across.ravel(), up.ravel()])[:, :width]
    # For each class, a height that is above 0 where it is chosen. Scores give smooth edges.
    if boundary.scores is not None:
        scores = boundary.scores(grid).reshape(across.shape)
        heights = [-scores, scores]
    else:
        chosen = boundary.predict(grid).reshape(across.shape)
        heights = [(chosen == index) - 0.5 for index in range(n_classes)]

    visible = False
    for index, height in enumerate(heights):
        if shade and height.max() > 0:
            colour = class_style(index)["color"]
            ax.contourf(across, up, height, [0, height.max()], colors=[colour], alpha=plane.SHADE)
        if index > 0 and height.min() < 0 < height.max():
            pen: Any = {f"{name}s": [value] for name, value in style.items()}
            ax.contour(across, up, height, [0], linewidths=1.8, **pen)
            visible = True
    return visible
