"""The units' loops: growing one regression tree, and giving rows the features of trees and splines.

A tree grows on binned inputs, always by splitting the leaf that gains most. A split's gain is
``Σ G²/(H + λ)`` over its two sides, less that of the whole. ``G`` sums the rows' errors and ``H``
their curvatures, as in gradient boosting (Friedman, 2001).
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.common.limits import MAX_DEPTH
from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.rows import Csr, Rows, Vector, entries, entry

# The columns of ``Growth.targets``.
COUNT = 0
CURVATURE = 1
ERRORS = 2  # the first column of errors. With more than two classes, others follow

# The last two rows of ``Growth.histogram``, after those of the bins.
_SIDE = -2  # the sums over one side of a split
_WHOLE = -1  # the sums over the whole node

#: So many rows go down a tree together. None waits for another, so the processor overlaps them.
_ROWS_A_WALK = 64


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


# From grown trees, and from splines, to the rows' features


class FlatUnits(NamedTuple):
    """Splines and trees as flat arrays. Each feature that they read has a *slot* in scratch."""

    #: Each feature's slot. Those that are not read share the last slot, and one ends this array.
    slots: Vector
    spline_slots: Vector
    #: The knots of all the splines, and where each spline's begin and the last one's end.
    knots: Vector
    knot_starts: Vector
    roots: Vector
    #: For each node, the slot that it tests. Above the threshold a row goes to ``left + 1``.
    node_slots: Vector
    thresholds: Vector
    left: Vector
    #: The rules that hold at each node, as in CSR. ``MAX_DEPTH`` spare entries end ``rules``.
    rules: Vector
    rule_starts: Vector
    #: The value of each rule's feature.
    heights: Vector


def unit_features(X: Rows, shape: tuple[int, int], units: FlatUnits) -> Csr:
    """Return the rows of ``X``, which has that ``shape``, each followed by its units' features."""
    n_rows, width = shape
    values = np.empty((min(n_rows, _ROWS_A_WALK), units.slots[-1] + 1))
    leaves = np.empty((n_rows, len(units.roots)), np.uint32)
    n_entries = _find_leaves(X, units, values, leaves)
    n_entries += X.data.size if isinstance(X, Csr) else X.size
    n_entries += 2 * len(units.spline_slots) * n_rows

    room = n_entries + MAX_DEPTH
    out = Csr(np.empty(room), np.empty(room, np.int32), np.empty(n_rows + 1, np.int32))
    _write_features(X, width, units, values[0], leaves, out)
    end = out.indptr[-1]
    return Csr(out.data[:end], out.indices[:end], out.indptr)


@compiled
def _find_leaves(X: Rows, units: FlatUnits, values: np.ndarray, leaves: np.ndarray) -> int:
    """Write each row's leaf in each tree. Returns how many rules hold, over all the rows.

    ``values`` is scratch space, with a column for each slot, for the rows that walk together.
    """
    n_rules = 0
    for first in range(0, len(leaves), len(values)):
        nodes = leaves[first : first + len(values)]
        for row in range(len(nodes)):
            _fill_slots(X, first + row, units.slots, values[row])
        for tree in range(unsigned(len(units.roots))):
            n_rules += _walk(units, tree, values, nodes)
    return n_rules


@helper
def _fill_slots(X: Rows, i: int, slots: Vector, values: Vector) -> None:
    for slot in range(unsigned(len(values))):
        values[slot] = 0.0
    for k in entries(X, i):
        j, x = entry(X, i, k)
        if j < len(slots):
            values[slots[j]] = x


@helper
def _walk(units: FlatUnits, tree: int, values: np.ndarray, nodes: np.ndarray) -> int:
    """Take some rows down one tree, a level at a time. Returns how many rules hold for them."""
    n_rows = unsigned(len(nodes))
    for row in range(n_rows):
        nodes[row, tree] = units.roots[tree]
    # A leaf leads to itself, so there is no branch for the processor to guess wrong.
    for _ in range(MAX_DEPTH):
        for row in range(n_rows):
            node = nodes[row, tree]
            goes_right = values[row, units.node_slots[node]] > units.thresholds[node]
            nodes[row, tree] = units.left[node] + goes_right
    n_rules = 0
    for row in range(n_rows):
        leaf = nodes[row, tree]
        n_rules += units.rule_starts[unsigned(leaf + 1)] - units.rule_starts[leaf]
    return n_rules


@compiled
def _write_features(
    X: Rows, width: int, units: FlatUnits, values: Vector, leaves: np.ndarray, out: Csr
) -> None:
    """Write each row's own ``width`` features, then its hats, and then its rules.

    ``values`` is scratch space for one row. ``out`` needs room for ``MAX_DEPTH`` spare entries.
    """
    at = 0
    out.indptr[0] = 0
    for i in range(len(leaves)):
        for k in entries(X, i):
            j, x = entry(X, i, k)
            out.indices[unsigned(at)] = j
            out.data[unsigned(at)] = x
            at += 1
        _fill_slots(X, i, units.slots, values)
        at = _write_hats(units, values, width, out, at)
        at = _write_rules(units, leaves[i], width + len(units.knots), out, at)
        out.indptr[i + 1] = at


@helper
def _write_hats(units: FlatUnits, values: Vector, first_place: int, out: Csr, at: int) -> int:
    """Write two entries for each spline, from position ``at``. Returns the next position."""
    knots = units.knots
    for spline in range(unsigned(len(units.spline_slots))):
        first = units.knot_starts[spline]
        last = unsigned(units.knot_starts[unsigned(spline + 1)] - 1)
        x = min(max(values[units.spline_slots[spline]], knots[first]), knots[last])
        below = np.int64(first)
        for inner in range(unsigned(first + 1), last):
            below += knots[inner] <= x
        low = knots[unsigned(below)]
        share = (x - low) / (knots[unsigned(below + 1)] - low)
        out.indices[unsigned(at)] = first_place + below
        out.data[unsigned(at)] = 1 - share
        out.indices[unsigned(at + 1)] = first_place + below + 1
        out.data[unsigned(at + 1)] = share
        at += 2
    return at


@helper
def _write_rules(units: FlatUnits, leaves: Vector, first_place: int, out: Csr, at: int) -> int:
    """Write an entry for each rule that holds, from position ``at``. Returns the next position."""
    first = at
    for leaf in leaves:
        start = units.rule_starts[leaf]
        # Copying the most that a leaf can have is quicker than a loop whose length varies.
        for k in range(MAX_DEPTH):
            out.indices[unsigned(at + k)] = units.rules[unsigned(start + k)]
        at += units.rule_starts[unsigned(leaf + 1)] - start
    for position in range(unsigned(first), unsigned(at)):
        rule = out.indices[position]
        out.data[position] = units.heights[unsigned(rule)]
        out.indices[position] = first_place + rule
    return at
