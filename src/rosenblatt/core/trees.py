"""Growing one regression tree on binned inputs, best leaf first.

A split's gain is ``Σ G²/(H + λ)`` over its two sides, less that of the whole. ``G`` sums the rows'
errors and ``H`` their curvatures, as in gradient boosting (Friedman, 2001).
"""

from typing import NamedTuple

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.rows import Vector

#: The columns of ``Growth.targets`` that come before the errors.
COUNT, CURVATURE, ERRORS = 0, 1, 2


class Growth(NamedTuple):
    bins: Vector  # (inputs, rows): the bin of each value
    n_bins: Vector  # for each input
    is_category: Vector  # for each input: whether a split sets one bin apart, and not those above
    targets: Vector  # (rows, ERRORS + errors)
    rows: Vector  # each node's come to stand together. One whose targets are 0 only goes along
    choices: Vector  # (nodes, some): the inputs that each node may split on
    min_rows: int  # of a leaf
    max_depth: int
    ridge: float  # λ
    histogram: Vector  # scratch: (bins + 2, ERRORS + errors)


class Nodes(NamedTuple):
    """An entry a node, from the root. The rows that ``cut`` sets apart go to ``left + 1``."""

    input: Vector
    cut: Vector
    left: Vector  # 0 for a leaf
    depth: Vector
    start: Vector  # of its rows in ``Growth.rows``
    stop: Vector
    gain: Vector  # of a leaf's best split


@compiled
def grow_tree(growth: Growth, nodes: Nodes) -> int:
    """Fill ``nodes``, which start as zeros, as far as splits gain. Returns how many it has used."""
    nodes.stop[0], count, judged = len(growth.rows), 1, 0
    while count + 2 <= len(nodes.left):
        for node in range(judged, count):
            _find_split(growth, nodes, node)
        best, judged = 0, count
        for node in range(count):
            if nodes.gain[node] > nodes.gain[best]:
                best = node
        if nodes.gain[best] <= 0:
            break
        start, stop = nodes.start[best], nodes.stop[best]
        middle = start + _partition(
            growth, growth.rows[start:stop], nodes.input[best], nodes.cut[best]
        )
        nodes.left[best], nodes.gain[best] = count, 0
        for first, last in ((start, middle), (middle, stop)):
            nodes.start[count], nodes.stop[count] = first, last
            nodes.depth[count] = nodes.depth[best] + 1
            count += 1
    return count


@helper
def _find_split(growth: Growth, nodes: Nodes, node: int) -> None:
    rows, sums = growth.rows[nodes.start[node] : nodes.stop[node]], growth.histogram
    if len(rows) < 2 * growth.min_rows or nodes.depth[node] >= growth.max_depth:
        return
    side, whole = sums[-2], sums[-1]
    for chosen in growth.choices[node]:
        n_bins, is_category = growth.n_bins[chosen], growth.is_category[chosen]
        _fill(sums, n_bins, growth.bins[chosen], growth.targets, rows)
        for cut in range(n_bins - is_category):  # a category's last bin has all its other levels
            if sums[cut, COUNT] == 0:
                continue
            for k in range(unsigned(len(side))):
                side[k] = sums[cut, k] + (0.0 if is_category else side[k])
            if min(side[COUNT], whole[COUNT] - side[COUNT]) >= growth.min_rows:
                gain = _gain(side, whole, growth.ridge)
                if gain > nodes.gain[node]:
                    nodes.input[node], nodes.cut[node], nodes.gain[node] = chosen, cut, gain


@helper
def _fill(sums: Vector, n_bins: int, bins: Vector, targets: Vector, rows: Vector) -> None:
    """Sum the rows' targets by bin. The last row of ``sums`` gets all, and the one before, 0."""
    width = unsigned(targets.shape[1])
    for b in range(unsigned(n_bins)):
        for k in range(width):
            sums[b, k] = 0.0
    for row in rows:
        i = unsigned(row)
        b = bins[i]
        sums[b, COUNT] += targets[i, COUNT]  # spelt out, since two classes have no more
        sums[b, CURVATURE] += targets[i, CURVATURE]
        sums[b, ERRORS] += targets[i, ERRORS]
        for k in range(unsigned(ERRORS + 1), width):
            sums[b, k] += targets[i, k]
    for k in range(width):
        total = 0.0
        for b in range(unsigned(n_bins)):
            total += sums[b, k]
        sums[-2, k], sums[-1, k] = 0.0, total


@helper
def _gain(low: Vector, whole: Vector, ridge: float) -> float:
    below = above = both = 0.0
    for k in range(ERRORS, len(low)):
        below += low[k] ** 2
        above += (whole[k] - low[k]) ** 2
        both += whole[k] ** 2
    gain = below / (low[CURVATURE] + ridge) - both / (whole[CURVATURE] + ridge)
    return gain + above / (whole[CURVATURE] - low[CURVATURE] + ridge)


@helper
def _partition(growth: Growth, rows: Vector, chosen: int, cut: int) -> int:
    """Move the rows that the cut does not set apart to the front. Returns how many they are."""
    bins, is_category, front = growth.bins[chosen], growth.is_category[chosen], 0
    for at in range(unsigned(len(rows))):
        row = rows[at]
        b = bins[unsigned(row)]
        rows[at], rows[unsigned(front)] = rows[unsigned(front)], row  # with no branch to mispredict
        front += b != cut if is_category else b <= cut
    return front
