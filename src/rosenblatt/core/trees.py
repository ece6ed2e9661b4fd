"""Growing one regression tree on binned inputs, always splitting the leaf that gains most.

A split's gain is ``Σ G²/(H + λ)`` over its two sides, less that of the whole. ``G`` sums the rows'
errors and ``H`` their curvatures, as in gradient boosting (Friedman, 2001).
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.rows import Vector

# The columns of ``Growth.targets``.
COUNT = 0
CURVATURE = 1
ERRORS = 2  # the first column of errors. With more than two classes, others follow

# The last two rows of ``Growth.histogram``, after those of the bins.
_SIDE = -2  # the sums over one side of a split
_WHOLE = -1  # the sums over the whole node


class Growth(NamedTuple):
    """The data that a tree is grown on, its limits, and scratch space."""

    #: ``bins[input, row]`` is the bin of that value.
    bins: np.ndarray
    #: How many bins each input has.
    n_bins: Vector
    #: For each input, whether a split sets one bin apart. Otherwise it sets apart all higher bins.
    is_category: Vector
    #: For each row its count, curvature and errors. A row of zeros gets a leaf, but has no say.
    targets: np.ndarray
    #: Row numbers, which are reordered so that the rows of a node are contiguous.
    rows: Vector
    #: ``choices[node]`` are the inputs that this node may split on.
    choices: np.ndarray
    #: The fewest rows that a leaf may have.
    min_rows: int
    max_depth: int
    #: The λ of the gain.
    ridge: float
    #: Scratch space for sums of ``targets``, with a row for each bin and two more.
    histogram: np.ndarray


class Nodes(NamedTuple):
    """A tree, as arrays with an entry a node. Node 0 is the root."""

    input: Vector  # the input that the node splits on
    cut: Vector  # the bin at which it splits
    left: Vector  # its first child, or 0 for a leaf. The rows set apart go to ``left + 1``
    depth: Vector
    start: Vector  # its rows are ``Growth.rows[start:stop]``
    stop: Vector
    gain: Vector  # what a leaf's best split would gain


@compiled
def grow_tree(growth: Growth, nodes: Nodes) -> int:
    """Split leaves until ``nodes`` is full or no split gains. Returns the number of nodes.

    The arrays of ``nodes`` must start as zeros.
    """
    nodes.stop[0] = len(growth.rows)
    n_nodes = 1
    n_searched = 0
    while n_nodes + 2 <= len(nodes.left):
        for node in range(n_searched, n_nodes):
            _find_split(growth, nodes, node)
        n_searched = n_nodes

        best = 0
        for node in range(n_nodes):
            if nodes.gain[node] > nodes.gain[best]:
                best = node
        if nodes.gain[best] <= 0:
            break
        _split(growth, nodes, best, n_nodes)
        n_nodes += 2
    return n_nodes


@helper
def _find_split(growth: Growth, nodes: Nodes, node: int) -> None:
    """Note a leaf's best split in ``nodes``. Its gain stays 0 if it has none."""
    rows = growth.rows[nodes.start[node] : nodes.stop[node]]
    if len(rows) < 2 * growth.min_rows or nodes.depth[node] >= growth.max_depth:
        return
    sums = growth.histogram
    side = sums[_SIDE]
    whole = sums[_WHOLE]
    for chosen in growth.choices[node]:
        n_bins = growth.n_bins[chosen]
        is_category = growth.is_category[chosen]
        _fill_histogram(sums, n_bins, growth.bins[chosen], growth.targets, rows)

        # A category's last bin pools all its other levels, and is never set apart.
        n_cuts = n_bins - 1 if is_category else n_bins
        for cut in range(n_cuts):
            if sums[cut, COUNT] == 0:
                continue
            # For a category the side is this bin alone. For a number it has the lower bins too.
            for k in range(unsigned(len(side))):
                lower_bins = 0.0 if is_category else side[k]
                side[k] = sums[cut, k] + lower_bins
            if min(side[COUNT], whole[COUNT] - side[COUNT]) >= growth.min_rows:
                gain = _gain(side, whole, growth.ridge)
                if gain > nodes.gain[node]:
                    nodes.input[node] = chosen
                    nodes.cut[node] = cut
                    nodes.gain[node] = gain


@helper
def _fill_histogram(
    sums: np.ndarray, n_bins: int, bins: Vector, targets: np.ndarray, rows: Vector
) -> None:
    """Sum the rows' targets by bin, and over the whole node. The side starts empty."""
    width = unsigned(targets.shape[1])
    for b in range(unsigned(n_bins)):
        for k in range(width):
            sums[b, k] = 0.0

    for row in rows:
        i = unsigned(row)
        b = bins[i]
        # Two classes have only these three columns, and are quicker without a loop.
        sums[b, COUNT] += targets[i, COUNT]
        sums[b, CURVATURE] += targets[i, CURVATURE]
        sums[b, ERRORS] += targets[i, ERRORS]
        for k in range(unsigned(ERRORS + 1), width):
            sums[b, k] += targets[i, k]

    for k in range(width):
        total = 0.0
        for b in range(unsigned(n_bins)):
            total += sums[b, k]
        sums[_SIDE, k] = 0.0
        sums[_WHOLE, k] = total


@helper
def _gain(side: Vector, whole: Vector, ridge: float) -> float:
    """Return the gain of splitting a node into ``side`` and the rest."""
    side_squares = 0.0
    rest_squares = 0.0
    whole_squares = 0.0
    for k in range(ERRORS, len(side)):
        side_squares += side[k] ** 2
        rest_squares += (whole[k] - side[k]) ** 2
        whole_squares += whole[k] ** 2
    side_value = side_squares / (side[CURVATURE] + ridge)
    rest_value = rest_squares / (whole[CURVATURE] - side[CURVATURE] + ridge)
    whole_value = whole_squares / (whole[CURVATURE] + ridge)
    return side_value - whole_value + rest_value


@helper
def _split(growth: Growth, nodes: Nodes, parent: int, left: int) -> None:
    """Carry out a leaf's best split. Its children are the nodes ``left`` and ``left + 1``."""
    start = nodes.start[parent]
    stop = nodes.stop[parent]
    n_left = _partition(growth, growth.rows[start:stop], nodes.input[parent], nodes.cut[parent])
    nodes.left[parent] = left
    nodes.gain[parent] = 0

    right = left + 1
    nodes.start[left] = start
    nodes.stop[left] = start + n_left
    nodes.start[right] = start + n_left
    nodes.stop[right] = stop
    nodes.depth[left] = nodes.depth[parent] + 1
    nodes.depth[right] = nodes.depth[parent] + 1


@helper
def _partition(growth: Growth, rows: Vector, chosen: int, cut: int) -> int:
    """Move the rows that go to the left child to the front. Returns how many they are."""
    bins = growth.bins[chosen]
    is_category = growth.is_category[chosen]
    n_left = 0
    for at in range(unsigned(len(rows))):
        row = rows[at]
        b = bins[unsigned(row)]
        goes_left = b != cut if is_category else b <= cut
        # Every row is swapped, since the processor would often guess an ``if`` wrong.
        rows[at] = rows[unsigned(n_left)]
        rows[unsigned(n_left)] = row
        n_left += goes_left
    return n_left
