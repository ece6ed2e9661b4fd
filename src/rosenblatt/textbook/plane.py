"""Drawing in the plane of two columns: the points, a line across them, and its two sides."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from rosenblatt.common.messages import tr
from rosenblatt.errors import InputError
from rosenblatt.io.pictures import ALERT, CLASS_COLOURS, Dashes, class_style, short, tidy

#: Matplotlib squares coordinates, so larger ones would overflow.
LARGEST_DRAWN = 1e150
#: More points go into SVG and PDF as an image, to keep the file small.
MAX_VECTOR_POINTS = 5_000
#: Up to this many rows get their numbers written beside them.
MAX_ROWS_NUMBERED = 12
#: The opacity of the tint on a class's side of a boundary.
SHADE = 0.1
LINE_WIDTH = 1.8
#: Up to this many rows make a small example, which gets large points and may show the origin.
_FEW_ROWS = 20
#: More rows than this are drawn as small dots.
_MANY_ROWS = 1000
#: The four directions in which a point's label may lie.
_CORNERS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])
#: The distance from a point to its label's centre, as a share of the axes' width and height.
_LABEL_REACH = np.array([0.05, 0.05])

#: A function from the points to the lower and the upper corner of what a picture shows.
ViewOf = Callable[[np.ndarray], np.ndarray]
_Point = tuple[float, float]


def in_plane(values: np.ndarray) -> np.ndarray:
    """Give rows, or weights, a second column of zeros if they have only one."""
    if values.shape[-1] > 1:
        return values
    return np.concatenate([values, 0 * values], axis=-1)


def check_range(X: np.ndarray) -> None:
    """Refuse numbers that are too large to draw."""
    if np.abs(X).max() > LARGEST_DRAWN:
        fault = "Numbers beyond ±{size} cannot be drawn. Scale the columns."
        raise InputError(tr(fault, size=LARGEST_DRAWN))


def view_of(X: np.ndarray) -> np.ndarray:
    """Return the lower and upper corner of a box around the points, with some room to spare."""
    check_range(X)
    low = X.min(axis=0).astype(float)
    high = X.max(axis=0).astype(float)
    spare_share = 0.25 if len(X) <= 10 else 0.08
    room = (high - low) * spare_share
    # A column that is all but constant gets its room from its size instead.
    is_constant = room <= np.maximum(np.abs(high) * 1e-13, 1 / LARGEST_DRAWN)
    room[is_constant] = np.maximum(np.abs(high[is_constant]) * 0.1, 1)
    return np.array([low - room, high + room])


def view_with_origin(X: np.ndarray) -> np.ndarray:
    """Do as ``view_of`` does, but let a small example show the origin too, if that is near.

    A run's first lines pass close to the origin.
    """
    is_near = (np.abs(X).min(axis=0) <= np.ptp(X, axis=0)).all()
    if len(X) <= _FEW_ROWS and is_near:
        origin = np.zeros_like(X[0])
        return view_of(np.vstack([X, origin]))
    return view_of(X)


# Points


def point_size(n_rows: int) -> float:
    """Return the area of a marker, in square points."""
    if n_rows <= _FEW_ROWS:
        return 70
    return 32 if n_rows <= _MANY_ROWS else 6


def draw_points(
    ax: Axes,
    X: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[object],
    columns: Sequence[str],
    view: ViewOf = view_of,
) -> list[Artist]:
    """Scatter dense rows, and fix the view on them. ``labels`` index ``classes``.

    Returns a legend handle for each class.
    """
    (left, bottom), (right, top) = view(X)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set(xlabel=short(columns[0], 60), ylabel=short(columns[1], 50))
    tidy(ax)
    size = point_size(len(X))
    # A point under one of another class is drawn larger, which shows that it has both labels.
    is_covered = _is_covered(X, labels)
    sizes = np.where(is_covered, 3 * size, size)

    handles: list[Artist] = []
    for index, name in enumerate(classes):
        in_class = labels == index
        handle = ax.scatter(
            X[in_class, 0],
            X[in_class, 1],
            s=sizes[in_class] if is_covered.any() else size,
            label=short(name, 30),
            edgecolors="white",
            linewidths=0.5 if len(X) <= _MANY_ROWS else 0,
            zorder=3,
            rasterized=len(X) > MAX_VECTOR_POINTS,
            **class_style(index),
        )
        handles.append(handle)
    return handles


def _is_covered(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Tell, for each row, whether a row of a later class is drawn at the very same spot."""
    # As complex numbers, the points can be told apart in one dimension.
    _, spot_of_row = np.unique(X[:, 0] + 1j * X[:, 1], return_inverse=True)
    top_label = np.zeros(len(X), int)
    np.maximum.at(top_label, spot_of_row, labels)
    return labels < top_label[spot_of_row]


def ring_points(ax: Axes, X: np.ndarray, rows: np.ndarray, label: str) -> Artist:
    """Draw a red ring around those rows of ``X``, in the plane or in space."""
    style: dict[str, Any] = {
        "s": point_size(len(X)) * 4,
        "label": label,
        "facecolors": "none",
        "edgecolors": ALERT,
        "linewidths": 1.2 if len(X) <= _MANY_ROWS else 0.4,
        "zorder": 4,
        "rasterized": len(X) > MAX_VECTOR_POINTS,
    }
    if X.shape[1] == 3:
        style["depthshade"] = False
    return ax.scatter(*X[rows].T, **style)


def number_rows(ax: Axes, points: np.ndarray, numbers: Iterable[int]) -> None:
    """Put each point's row numbers at whichever of its corners has the most room."""
    numbers_at: dict[tuple[float, float], list[str]] = {}
    for point, number in zip(points, numbers, strict=True):
        numbers_at.setdefault(tuple(point), []).append(str(number))
    # A spot is a position as a share of the axes, from 0 to 1.
    spots = ax.transLimits.transform(list(numbers_at))
    taken = list(spots)
    for (point, texts), spot in zip(numbers_at.items(), spots, strict=True):
        corner = _roomiest_corner(spot, taken)
        taken.append(spot + corner * _LABEL_REACH)
        ax.annotate(
            ", ".join(texts),
            point,
            tuple(7 * corner),
            textcoords="offset points",
            ha="left" if corner[0] > 0 else "right",
            va="bottom" if corner[1] > 0 else "top",
            size="small",
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
            zorder=6,
        )


def _roomiest_corner(spot: np.ndarray, taken: list[np.ndarray]) -> np.ndarray:
    """Choose the corner at which a label is inside the axes and furthest from the taken spots."""
    centres = spot + _CORNERS * _LABEL_REACH
    gaps = abs((centres[:, None] - taken) / _LABEL_REACH).max(axis=2)
    # At a gap of 2 two labels no longer touch, so a wider gap is no better.
    room = np.minimum(gaps, 2).sum(axis=1)
    is_inside = (abs(centres - 0.5) + _LABEL_REACH < 0.5).all(axis=1)
    room[~is_inside] = 0
    return _CORNERS[room.argmax()]


# A line and its sides


def draw_line(
    ax: Axes,
    w: np.ndarray,
    b: float,
    color: str,
    linestyle: Dashes = "-",
    linewidth: float = LINE_WIDTH,
    label: str = "",
) -> Line2D | None:
    """Draw ``w·x + b = 0`` across the view. Returns None where w is 0 or the line misses it."""
    _, ends = _cut_view(ax, w, b)
    if len(ends) < 2:
        return None
    start, end, *_ = ends
    return ax.axline(
        start, end, color=color, linestyle=linestyle, linewidth=linewidth, label=label, zorder=2
    )


def shade_sides(ax: Axes, w: np.ndarray, b: float) -> None:
    """Tint each side of ``w·x + b = 0`` with its class's colour."""
    for sign, colour in zip((-1, 1), CLASS_COLOURS, strict=False):
        corners, _ = _cut_view(ax, sign * np.asarray(w, float), sign * float(b))
        if len(corners) > 2:
            ax.add_patch(Polygon(corners, facecolor=colour, alpha=SHADE, linewidth=0, zorder=0))


def _cut_view(ax: Axes, w: np.ndarray, b: float) -> tuple[list[_Point], list[_Point]]:
    """Return the corners of the view's positive side, and the points where the line meets its edge.

    Walking round the edge needs no slope, so a vertical line is like any other.
    """
    plane = np.append(np.asarray(w, float), float(b))
    if not plane.any():
        return [], []
    plane /= np.abs(plane).max()
    left, right = ax.get_xlim()
    bottom, top = ax.get_ylim()
    box = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
    scores = box @ plane[:2] + plane[2]

    side = []
    ends = []
    for here, there in ((0, 1), (1, 2), (2, 3), (3, 0)):
        if scores[here] >= 0:
            side.append(tuple(box[here]))
        if scores[here] == 0:
            ends.append(tuple(box[here]))
        elif np.sign(scores[here]) == -np.sign(scores[there]):
            share = scores[here] / (scores[here] - scores[there])
            crossing = tuple(box[here] + share * (box[there] - box[here]))
            ends.append(crossing)
            side.append(crossing)
    distinct_ends = list(dict.fromkeys(ends))
    return side, distinct_ends
