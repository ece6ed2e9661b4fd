"""The picture of the points, with the line or the regions of each model and its mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rosenblatt.common.arrays import Matrix, dense
from rosenblatt.common.messages import hint, tr
from rosenblatt.common.notation import number
from rosenblatt.errors import InputError
from rosenblatt.io.pictures import MUTED, LineStyle, class_style, legend_below, line_style, short
from rosenblatt.textbook import plane, space

MAX_DRAWN_CLASSES = 20
#: A model without a line is asked for its class on a grid with this many points a side.
_GRID_SIZE = 200


@dataclass(frozen=True)
class Scatter:
    """Labelled rows of one to three columns, as far as a picture needs them."""

    X: np.ndarray
    #: Each row's index into ``classes``.
    labels: np.ndarray
    classes: Sequence[object]
    columns: Sequence[str]
    #: Each row's number as the user knows it.
    numbers: np.ndarray

    @property
    def n_columns(self) -> int:
        return self.X.shape[1]

    @property
    def in_space(self) -> bool:
        return self.n_columns == 3


@dataclass(frozen=True)
class Boundary:
    """A model, as far as a picture needs it.

    It is drawn from ``line`` if it has one, else from ``scores``, and else from ``predict``.
    """

    name: str
    #: Gives the index of each row's class.
    predict: Callable[[np.ndarray], np.ndarray]
    #: Gives each row's score, for two classes that meet at 0.
    scores: Callable[[np.ndarray], np.ndarray] | None = None
    #: ``w`` and ``b``.
    line: tuple[np.ndarray, float] | None = None

    @property
    def has_zero_weights(self) -> bool:
        return self.line is not None and not self.line[0].any()


def check_plottable(X: Matrix, remedy: str = "") -> None:
    """Refuse rows of more than three columns, or with numbers too large to draw."""
    n_columns = X.shape[1]
    if n_columns > 3:
        fault = "A picture of the points needs two columns or three, not {count}. "
        remedy = remedy or hint("Choose them with {features='A,B'}.")
        raise InputError(tr(fault, count=n_columns), remedy)
    plane.check_range(dense(X))


def draw_boundaries(ax: Axes, scatter: Scatter, boundaries: Sequence[Boundary]) -> None:
    """Draw the rows and each boundary, and ring the rows that any of the models gets wrong."""
    handles = draw_rows(ax, scatter)
    if scatter.in_space and boundaries and boundaries[0].line:
        w, _ = boundaries[0].line
        space.turn_to(ax, w)

    is_alone = len(boundaries) == 1
    is_ever_wrong = np.zeros(len(scatter.X), bool)
    captions = []
    legend_lines = []
    for index, boundary in enumerate(boundaries):
        name = short(boundary.name)
        style = line_style(index)
        is_visible = draw_model(ax, scatter, boundary, style, shade=is_alone)
        if not is_visible:
            reason = why_unseen(boundary, scatter)
            captions.append(reason if is_alone else tr("{name}: {text}", name=name, text=reason))
        is_wrong = boundary.predict(scatter.X) != scatter.labels
        is_ever_wrong |= is_wrong
        label = tr("{name}: {count} wrong", name=name, count=int(is_wrong.sum()))
        legend_lines.append(Line2D([], [], label=label, alpha=1 if is_visible else 0, **style))

    if is_ever_wrong.any():
        handles.append(ring_rows(ax, scatter, is_ever_wrong, tr("misclassified")))
    if captions:
        ax.set_title("\n".join(captions), fontsize="small", color=MUTED)
    legend_below(ax, [*handles, *legend_lines], columns=2)


def draw_rows(ax: Axes, scatter: Scatter, view: plane.ViewOf = plane.view_of) -> list[Artist]:
    """Draw the rows, with their numbers if they are few. Returns a legend handle for each class."""
    if len(scatter.classes) > MAX_DRAWN_CLASSES:
        raise InputError(
            f"A picture tells at most {MAX_DRAWN_CLASSES} classes apart, and there are "
            f"{len(scatter.classes):,}. Choose some of them."
        )
    is_few = len(scatter.X) <= plane.MAX_ROWS_NUMBERED
    if scatter.in_space:
        if is_few:
            space.number_rows(ax, scatter.X, scatter.numbers)
        return space.draw_points(ax, scatter.X, scatter.labels, scatter.classes, scatter.columns)

    # One column is drawn along a line, with an upright axis that has no name and no ticks.
    points = plane.in_plane(scatter.X)
    axis_names = [*scatter.columns, ""]
    handles = plane.draw_points(ax, points, scatter.labels, scatter.classes, axis_names, view)
    if scatter.n_columns == 1:
        ax.set_yticks([])
    if is_few:
        plane.number_rows(ax, points, scatter.numbers)
    return handles


def ring_rows(ax: Axes, scatter: Scatter, rows: np.ndarray, label: str) -> Artist:
    return plane.ring_points(ax, plane.in_plane(scatter.X), rows, label)


def draw_model(
    ax: Axes, scatter: Scatter, boundary: Boundary, style: LineStyle, shade: bool
) -> bool:
    """Draw one boundary, and return whether it can be seen. In space, only a plane is drawn."""
    if boundary.line is None:
        if scatter.in_space:
            return False
        return _draw_regions(ax, scatter, boundary, style, shade)
    w, b = boundary.line
    if scatter.in_space:
        return space.draw_plane(ax, w, b, style["color"])
    w = plane.in_plane(w)
    if shade:
        plane.shade_sides(ax, w, b)
    return plane.draw_line(ax, w, b, **style) is not None


def why_unseen(boundary: Boundary, scatter: Scatter) -> str:
    """Say why ``draw_model`` had nothing to show."""
    if boundary.line is None and scatter.in_space:
        return tr("In three columns, only a plane is drawn.")
    if boundary.line is not None and boundary.has_zero_weights:
        _, b = boundary.line
        return tr("No line: w is zero, so every point gets the same score, b = {b}.", b=number(b))
    return tr("The boundary lies outside the picture.")


def _draw_regions(
    ax: Axes, scatter: Scatter, boundary: Boundary, style: LineStyle, shade: bool
) -> bool:
    """Draw where a model chooses each class, and return whether two regions meet in the view."""
    xs = np.linspace(*ax.get_xlim(), _GRID_SIZE)
    ys = np.linspace(*ax.get_ylim(), _GRID_SIZE)
    across, up = np.meshgrid(xs, ys)
    grid = np.column_stack([across.ravel(), up.ravel()])[:, : scatter.n_columns]
    # Each class gets a height that is above 0 where it is chosen. Scores give smooth edges.
    if boundary.scores is not None:
        scores = boundary.scores(grid).reshape(across.shape)
        heights = [-scores, scores]
    else:
        chosen = boundary.predict(grid).reshape(across.shape)
        heights = [np.where(chosen == index, 0.5, -0.5) for index in range(len(scatter.classes))]

    is_visible = False
    for index, height in enumerate(heights):
        if shade and height.max() > 0:
            colour = class_style(index)["color"]
            ax.contourf(across, up, height, [0, height.max()], colors=[colour], alpha=plane.SHADE)
        # The first class needs no outline, since all of its edges are those of other classes.
        if index > 0 and height.min() < 0 < height.max():
            ax.contour(
                across,
                up,
                height,
                [0],
                colors=[style["color"]],
                linestyles=[style["linestyle"]],
                linewidths=plane.LINE_WIDTH,
            )
            is_visible = True
    return is_visible
