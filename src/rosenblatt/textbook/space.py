"""Drawing in the space of three columns: the points, and a plane among them."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
from matplotlib.artist import Artist
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy.spatial import ConvexHull

from rosenblatt.io.pictures import class_style, short
from rosenblatt.textbook.plane import point_size, view_of

#: Seen this many degrees from edge-on, a plane shows which side each point is on.
_TURN_FROM_EDGE = 10
#: The proportions in which Matplotlib draws the box of 3-D axes.
_BOX_ASPECT = (4, 4, 3)


def draw_points(
    ax: Axes3D, X: np.ndarray, labels: np.ndarray, classes: Sequence[object], columns: Sequence[str]
) -> list[Artist]:
    """Scatter the rows, and fix the view on them. Returns a legend handle for each class."""
    x_limits, y_limits, z_limits = view_of(X).T
    ax.set(xlim=tuple(x_limits), xlabel=short(columns[0], 30))
    ax.set(ylim=tuple(y_limits), ylabel=short(columns[1], 30))
    ax.set(zlim=tuple(z_limits), zlabel=short(columns[2], 30))
    ax.set_box_aspect(None, zoom=0.85)
    ax.locator_params(nbins=4)
    handles = []
    for index, name in enumerate(classes):
        handle = ax.scatter(
            *X[labels == index].T,
            s=0.7 * point_size(len(X)),
            label=short(name, 30),
            edgecolors="white",
            linewidths=0.5,
            depthshade=False,
            **class_style(index),
        )
        handles.append(handle)
    return handles


def number_rows(ax: Axes3D, X: np.ndarray, numbers: np.ndarray) -> None:
    """Write each row's number beside it."""
    for point, number in zip(X, numbers, strict=True):
        ax.text(*point, f"   {number}", size="small", va="bottom")


def shrink_for_a_small_frame(ax: Axes3D) -> None:
    """Make more room for the axes' labels."""
    ax.set_box_aspect(None, zoom=0.72)
    ax.tick_params(labelsize="x-small", pad=-1)


def draw_plane(ax: Axes3D, w: np.ndarray, b: float, colour: str) -> bool:
    """Draw ``w·x + b = 0``, and return whether it passes through the view."""
    limits = _limits(ax)
    cuts = _cut_edges(limits, w, b)
    if len(cuts) < 3:
        return False
    # Sorted by their angle about their centre, within the plane, the cuts are its outline.
    centred = (cuts - cuts.mean(axis=0)) / np.ptp(limits, axis=1)
    _, _, directions = np.linalg.svd(centred)
    across, up = directions[:2] @ centred.T
    outline = cuts[np.argsort(np.arctan2(up, across))]
    ax.add_collection3d(Poly3DCollection([outline], facecolor=colour, edgecolor=colour, alpha=0.18))
    return True


def _cut_edges(limits: np.ndarray, w: np.ndarray, b: float) -> np.ndarray:
    """Return the points at which the plane cuts the edges of the view's box."""
    corners = np.array(list(product(*limits)))
    size = np.abs([*w, b]).max() or 1
    scores = corners @ (w / size) + b / size
    cuts = []
    for i, j in combinations(range(len(corners)), 2):
        # A corner's index has one bit for each axis, so the ends of an edge differ in one bit.
        is_edge = (i ^ j).bit_count() == 1
        if is_edge and (scores[i] >= 0) != (scores[j] >= 0):
            share = scores[i] / (scores[i] - scores[j])
            cuts.append(corners[i] + share * (corners[j] - corners[i]))
    return np.array(cuts)


def draw_hull(ax: Axes3D, points: np.ndarray, colour: str) -> None:
    """Draw the points' convex hull, as triangles."""
    points = np.unique(points, axis=0)
    if len(points) < 3:
        ax.plot(*points.T, color=(colour, 0.7))
        return
    if len(points) == 3:
        faces = points[None]
    else:
        spread = np.ptp(points, axis=0)
        scaled = (points - points[0]) / np.where(spread, spread, 1)
        # With QJ, Qhull jiggles the points, so that they may all lie in a plane or on a line.
        faces = points[ConvexHull(scaled, qhull_options="QJ").simplices]
    ax.add_collection3d(Poly3DCollection(faces, facecolor=(colour, 0.1), edgecolor=(colour, 0.4)))


def turn_to(ax: Axes3D, w: np.ndarray) -> None:
    """Turn the view about the upright axis, to look nearly along the plane with normal ``w``."""
    # This is the normal as it is drawn, after each axis is stretched to fill the box.
    normal = w * np.ptp(_limits(ax), axis=1) / _BOX_ASPECT
    if not normal.any():
        return
    normal = normal / np.abs(normal).max()

    azimuths = np.radians(np.arange(-177, 180, 6))
    elevation = np.radians(ax.elev)
    rise = np.full(len(azimuths), np.tan(elevation))
    lines_of_sight = np.cos(elevation) * np.array([np.cos(azimuths), np.sin(azimuths), rise])
    sines = np.abs(normal @ lines_of_sight) / np.linalg.norm(normal)
    badness = np.abs(np.degrees(np.arcsin(sines)) - _TURN_FROM_EDGE)
    # Looking nearly along an axis would hide it.
    hides_an_axis = np.abs(np.sin(2 * azimuths)) < 0.6
    badness[hides_an_axis] += 90
    ax.view_init(ax.elev, np.degrees(azimuths[badness.argmin()]))


def _limits(ax: Axes3D) -> np.ndarray:
    return np.array([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()])
