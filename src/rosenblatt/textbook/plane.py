"""Drawing in the plane of two columns: the points, a line across them, and its two sides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from rosenblatt.common.messages import tr
from rosenblatt.errors import InputError
from rosenblatt.io.pictures import ALERT, CLASS_COLOURS, class_style, short, tidy

LARGEST_DRAWN = 1e150  # Matplotlib squares coordinates
MAX_VECTOR_POINTS = 5_000  # more go into SVG and PDF as an image, to keep the file small
MAX_ROWS_NUMBERED = 12
SHADE = 0.1
_MAX_ROWS_WITH_ORIGIN = 20
_CORNERS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])
_LABEL_REACH = np.array([0.05, 0.05])  # from a point to its label's centre, as a share of the axes


def view_of(X: np.ndarray) -> np.ndarray:
    """The lower and upper corner of a box around the points, with some room to spare."""
    if np.abs(X).max() > LARGEST_DRAWN:
        raise InputError(
            tr("Numbers beyond ±{size} cannot be drawn. Scale the columns.", size=LARGEST_DRAWN)
        )
    low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
    room = (high - low) * (0.25 if len(X) <= 10 else 0.08)
    flat = room <= np.maximum(np.abs(high) * 1e-13, 1 / LARGEST_DRAWN)
    room[flat] = np.maximum(np.abs(high[flat]) * 0.1, 1)
    return np.array([low - room, high + room])


def view_with_origin(X: np.ndarray) -> np.ndarray:
    """The first lines pass near the origin, so a small example shows that too where it is near."""
    is_near = (np.abs(X).min(axis=0) <= np.ptp(X, axis=0)).all()
    return view_of(np.vstack([X, 0 * X[0]]) if len(X) <= _MAX_ROWS_WITH_ORIGIN and is_near else X)


def draw_points(
    ax: Axes,
    X: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[Any],
    columns: Sequence[str],
    view: Any = view_of,
) -> list[Artist]:
    """Scatter dense rows, and fix the view on them. ``labels`` index ``classes``.

    Returns a legend handle for each class.
    """
    (left, bottom), (right, top) = view(X)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set(xlabel=short(columns[0], 60), ylabel=short(columns[1], 50))
    tidy(ax)
    size, covered = point_size(len(X)), _covered(X, labels)
    return [
        ax.scatter(
            X[labels == index, 0],
            X[labels == index, 1],
            s=np.where(covered[labels == index], 3 * size, size) if covered.any() else size,
            label=short(name, 30),
            edgecolors="white",
            linewidths=0.5 if len(X) <= 1000 else 0,
            zorder=3,
            rasterized=len(X) > MAX_VECTOR_POINTS,
            **class_style(index),
        )
        for index, name in enumerate(classes)
    ]


def ring_points(ax: Any, X: np.ndarray, rows: Any, label: str, scale: float = 1) -> Artist:
    """Draw a red ring around those rows of ``X``."""
    return ax.scatter(
        *X[rows].T,
        s=point_size(len(X)) * 4 * scale,
        label=label,
        facecolors="none",
        edgecolors=ALERT,
        linewidths=1.2 if len(X) <= 1000 else 0.4,
        zorder=4,
        rasterized=len(X) > MAX_VECTOR_POINTS,
        **({"depthshade": False} if X.shape[1] == 3 else {}),
    )


def number_rows(ax: Axes, points: np.ndarray, numbers: Any) -> None:
    """Put each point's row numbers at whichever of its corners has the most room."""
    names: dict[tuple[float, float], list[str]] = {}
    for point, number in zip(points, numbers, strict=True):
        names.setdefault(tuple(point), []).append(str(number))
    spots = ax.transLimits.transform(list(names))
    taken, box = list(spots), {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    for (point, rows), spot in zip(names.items(), spots, strict=True):
        centres = spot + _CORNERS * _LABEL_REACH
        gaps = abs((centres[:, None] - taken) / _LABEL_REACH).max(axis=2)
        is_inside = (abs(centres - 0.5) + _LABEL_REACH < 0.5).all(axis=1)
        room = np.minimum(gaps, 2).sum(axis=1) * is_inside
        corner = _CORNERS[room.argmax()]
        taken.append(centres[room.argmax()])
        ax.annotate(
            ", ".join(rows),
            point,
            tuple(7 * corner),
            textcoords="offset points",
            ha="left" if corner[0] > 0 else "right",
            va="bottom" if corner[1] > 0 else "top",
            size="small",
            bbox=box,
            zorder=6,
        )


def draw_line(ax: Axes, w: Any, b: Any, **style: Any) -> Line2D | None:
    """Draw ``w·x + b = 0`` across the view. Returns None where w is 0 or the line misses it."""
    _, ends = _cut_view(ax, w, b)
    if len(ends) < 2:
        return None
    return ax.axline(ends[0], ends[1], **{"linewidth": 1.8, "zorder": 2, **style})


def shade_sides(ax: Axes, w: Any, b: Any) -> None:
    """Tint each side of ``w·x + b = 0`` with its class's colour."""
    for sign, colour in zip((-1, 1), CLASS_COLOURS, strict=False):
        corners, _ = _cut_view(ax, sign * np.asarray(w, float), sign * float(b))
        if len(corners) > 2:
            ax.add_patch(Polygon(corners, facecolor=colour, alpha=SHADE, linewidth=0, zorder=0))


def _cut_view(ax: Axes, w: Any, b: Any) -> tuple[list[Any], list[Any]]:
    """The corners of the view's positive side, and the points where the line meets its edge.

    Walking round the edge needs no slope, so a vertical line is like any other.
    """
    plane = np.append(np.asarray(w, float), float(b))
    if not plane.any():
        return [], []
    plane /= np.abs(plane).max()
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    box = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
    scores = box @ plane[:2] + plane[2]
    side, ends = [], []
    for here, there in ((0, 1), (1, 2), (2, 3), (3, 0)):
        if scores[here] >= 0:
            side.append(tuple(box[here]))
        if scores[here] == 0:
            ends.append(tuple(box[here]))
        elif np.sign(scores[here]) == -np.sign(scores[there]):
            share = scores[here] / (scores[here] - scores[there])
            ends.append(tuple(box[here] + share * (box[there] - box[here])))
            side.append(ends[-1])
    return side, list(dict.fromkeys(ends))


def _covered(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows under a later class's. Drawn larger, they show that the point has both labels."""
    _, place = np.unique(X[:, 0] + 1j * X[:, 1], return_inverse=True)
    on_top = np.zeros(len(X), int)
    np.maximum.at(on_top, place, labels)
    return labels < on_top[place]


def point_size(rows: int) -> float:
    return 70 if rows <= 20 else 32 if rows <= 1000 else 6
