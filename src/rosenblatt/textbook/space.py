"""Drawing in the space of three columns: the points, and a plane among them."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy.spatial import ConvexHull

from rosenblatt.io.pictures import class_style, short
from rosenblatt.textbook.plane import point_size, view_of

_TURN_FROM_EDGE = 10  # degrees. Seen nearly edge-on, a plane shows which side each point is on


def draw_points(
    ax: Any, X: np.ndarray, labels: np.ndarray, classes: Sequence[Any], columns: Sequence[str]
) -> list[Artist]:
    for axis, limits, name in zip("xyz", view_of(X).T, columns, strict=False):
        ax.set(**{f"{axis}lim": tuple(limits), f"{axis}label": short(name, 30)})
    ax.set_box_aspect(None, zoom=0.85)
    ax.locator_params(nbins=4)
    style = {"s": 0.7 * point_size(len(X)), "edgecolors": "white", "depthshade": False}
    return [
        ax.scatter(
            *X[labels == k].T, label=short(name, 30), linewidths=0.5, **style, **class_style(k)
        )
        for k, name in enumerate(classes)
    ]


def draw_plane(ax: Any, w: np.ndarray, b: float, colour: str) -> bool:
    """Returns whether ``w·x + b = 0`` passes through the view."""
    limits = np.array([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()])
    corners = np.array(list(product(*limits)))
    scores = corners @ (w / (size := np.abs([*w, b]).max() or 1)) + b / size
    cuts = np.array(
        [
            corners[i] + scores[i] / (scores[i] - scores[j]) * (corners[j] - corners[i])
            for i, j in combinations(range(8), 2)
            if (i ^ j).bit_count() == 1 and (scores[i] >= 0) != (scores[j] >= 0)
        ]
    )
    if len(cuts) < 3:
        return False
    spread = (cuts - cuts.mean(axis=0)) / np.ptp(limits, axis=1)
    across, up = np.linalg.svd(spread)[2][:2] @ spread.T
    outline = cuts[np.argsort(np.arctan2(up, across))]
    ax.add_collection3d(Poly3DCollection([outline], facecolor=colour, edgecolor=colour, alpha=0.18))
    return True


def draw_hull(ax: Any, points: np.ndarray, colour: str) -> None:
    """Its faces, as triangles. Qhull jiggles the points, so they may lie in a plane or a line."""
    spread, points = np.ptp(points, axis=0), np.unique(points, axis=0)
    if len(points) < 3:
        ax.plot(*points.T, color=(colour, 0.7))
        return
    scaled = (points - points[0]) / np.where(spread, spread, 1)
    faces = (
        points[ConvexHull(scaled, qhull_options="QJ").simplices] if len(points) > 3 else [points]
    )
    ax.add_collection3d(Poly3DCollection(faces, facecolor=(colour, 0.1), edgecolor=(colour, 0.4)))


def turn_to(ax: Any, w: np.ndarray) -> None:
    """Look nearly along the plane whose normal is ``w``."""
    normal = w * np.ptp([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()], axis=1) / [4, 4, 3]
    if normal.any():
        turns, height = np.radians(np.arange(-177, 180, 6)), np.radians(ax.elev)
        eyes = np.cos(height) * np.array([np.cos(turns), np.sin(turns), 0 * turns + np.tan(height)])
        normal = normal / np.abs(normal).max()
        slants = np.degrees(np.arcsin(np.abs(normal @ eyes) / np.linalg.norm(normal)))
        hides_an_axis = np.abs(np.sin(2 * turns)) < 0.6
        best = np.argmin(np.abs(slants - _TURN_FROM_EDGE) + 90 * hides_an_axis)
        ax.view_init(ax.elev, np.degrees(turns[best]))
