"""The picture of the points, with the line or the regions of each model and its mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import hint, tr
from rosenblatt.common.notation import number
from rosenblatt.errors import InputError
from rosenblatt.io.pictures import MUTED, class_style, legend_below, line_style, short
from rosenblatt.textbook import plane, space

MAX_DRAWN_CLASSES = 20
_GRID = 200  # points along each side, at which a model without a line is asked for its class

#: The rows, their labels as indices, the classes, and the columns' names.
Rows = tuple[np.ndarray, np.ndarray, Sequence[Any], Sequence[str]]


@dataclass(frozen=True)
class Boundary:
    """A model, as far as a picture needs it."""

    name: str
    predict: Callable[[np.ndarray], np.ndarray]  # to indices of classes
    scores: Callable[[np.ndarray], np.ndarray] | None = None  # of two classes, which meet at 0
    line: tuple[np.ndarray, float] | None = None  # w and b


def check_plottable(X: np.ndarray, remedy: str = "") -> None:
    """Two columns; three, in space; or one, which is drawn along a line."""
    if X.shape[1] > 3:
        fault = tr(
            "A picture of the points needs two columns or three, not {count}. ", count=X.shape[1]
        )
        raise InputError(fault, remedy or hint("Choose them with {features='A,B'}."))
    plane.view_of(dense(X))


def in_plane(values: np.ndarray) -> np.ndarray:
    """Rows, or weights, with a second column of zeros where they have only one."""
    return values if values.shape[-1] > 1 else np.concatenate([values, 0 * values], axis=-1)


def draw_rows(ax: Any, points: Rows, numbers: Any, view: Any = plane.view_of) -> list[Artist]:
    """A few rows also get their ``numbers``. Returns a legend handle for each class."""
    X, labels, classes, columns = points
    if len(classes) > MAX_DRAWN_CLASSES:
        raise InputError(
            f"A picture tells at most {MAX_DRAWN_CLASSES} classes apart, and there are "
            f"{len(classes):,}. Choose some of them."
        )
    is_few = len(X) <= plane.MAX_ROWS_NUMBERED
    if X.shape[1] == 3:
        for x, row in zip(X, numbers, strict=True) if is_few else ():
            ax.text(*x, f"   {row}", size="small", va="bottom")
        return space.draw_points(ax, X, labels, classes, columns)
    handles = plane.draw_points(ax, in_plane(X), labels, classes, [*columns, ""], view)
    if X.shape[1] == 1:
        ax.set_yticks([])
    if is_few:
        plane.number_rows(ax, in_plane(X), numbers)
    return handles


def ring_rows(ax: Axes, X: np.ndarray, rows: Any, label: str) -> Artist:
    return plane.ring_points(ax, in_plane(X), rows, label)


def draw_model(
    ax: Axes, boundary: Boundary, width: int, n_classes: int, style: dict[str, Any], shade: bool
) -> bool:
    """Returns whether there is a boundary to see. In space, only a plane is drawn."""
    if boundary.line is None:
        return width < 3 and _draw_regions(ax, boundary, width, n_classes, style, shade)
    w, b = in_plane(boundary.line[0]), boundary.line[1]
    if width == 3:
        return space.draw_plane(ax, w, b, style["color"])
    if shade:
        plane.shade_sides(ax, w, b)
    return plane.draw_line(ax, w, b, **style) is not None


def draw_boundaries(
    ax: Axes, points: Rows, numbers: Any, boundaries: Sequence[Boundary], words: dict[str, str]
) -> None:
    X, labels, classes, _ = points
    handles = draw_rows(ax, points, numbers)
    if X.shape[1] == 3 and boundaries and boundaries[0].line:
        space.turn_to(ax, boundaries[0].line[0])
    alone, captions, wrong = len(boundaries) == 1, [], np.zeros(len(X), bool)
    lines: list[Artist] = []
    for index, boundary in enumerate(boundaries):
        style, name = line_style(index), short(boundary.name)
        if not (visible := draw_model(ax, boundary, X.shape[1], len(classes), style, alone)):
            b = number(boundary.line[1]) if boundary.line else ""
            text = words[why_unseen(boundary, X.shape[1])].format(b=b)
            captions.append(text if alone else words["about"].format(name=name, text=text))
        errors = boundary.predict(X) != labels
        wrong |= errors
        label = words["with_errors"].format(name=name, count=f"{errors.sum():,}")
        lines.append(Line2D([], [], label=label, alpha=1 if visible else 0, **style))

    if wrong.any():
        handles.append(ring_rows(ax, X, wrong, words["misclassified"]))
    if captions:
        ax.set_title("\n".join(captions), fontsize="small", color=MUTED)
    legend_below(ax, handles + lines, columns=2)


def why_unseen(boundary: Boundary, width: int) -> str:
    """Where ``draw_model`` has nothing to show, the key of the phrase that says why."""
    if boundary.line is None:
        return "no_surface" if width == 3 else "out_of_view"
    return "out_of_view" if boundary.line[0].any() else "no_line"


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
