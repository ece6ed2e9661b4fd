"""The units' loops: growing one regression tree, and giving rows the features of trees and splines.

A tree grows on binned inputs, always by splitting the leaf that gains most. A split's gain is
``Σ G²/(H + λ)`` over its two sides, less that of the whole. ``G`` sums the rows' errors and ``H``
their curvatures, as in gradient boosting (Friedman, 2001).
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.common.limits import MAX_DEPTH
from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.lookups import FlatCrosses, write_lookups
from rosenblatt.core.rows import Csr, Rows, Vector, entries, entry, round_up

# The columns of ``Growth.targets``.
COUNT = 0
CURVATURE = 1
ERRORS = 2  # the first column of errors. With more than two classes, others follow

# The last two rows of a choice's ``Growth.histogram``, after those of the bins.
_SIDE = -2  # the sums over one side of a split
_WHOLE = -1  # the sums over the whole node

# The columns of ``FlatTrees.splits``.
LEAF = 0  # the leaf that is split
INPUT = 1
CUT = 2  # a row in a higher bin moves
NEXT_IF_STAYS = 3  # the next split on the row's path, or 0 for none
NEXT_IF_MOVES = 4

#: Fewer rows than this each follow their own path, since they would leave a vector mostly empty.
_MIN_ROWS_FOR_VECTORS = 16
#: Rows are padded to a multiple of this, so that no loop over them ends with single bytes.
_ROWS_A_STEP = 128
#: So many splits are tried on a vector before it is stored again.
_SPLITS_AT_ONCE = 4
#: The bins of so many rows stay in the processor's cache while the splits are tried on them.
_ROWS_AT_ONCE = 1024
#: Few rows meet more rules than this in one tree.
_USUAL_RULES = 4


class Growth(NamedTuple):
    """The data that a tree is grown on, its limits, and scratch space."""

    #: ``bins[row, input]`` is the bin of that value.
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
    #: Scratch space for sums of ``targets``: for each choice, a row for each bin and two more.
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
    choices = growth.choices[node]
    _fill_histograms(growth, choices, rows)
    for choice, chosen in enumerate(choices):
        n_bins = growth.n_bins[chosen]
        is_category = growth.is_category[chosen]
        sums = growth.histogram[choice]
        _sum_bins(sums, n_bins)
        side = sums[_SIDE]
        whole = sums[_WHOLE]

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
def _fill_histograms(growth: Growth, choices: Vector, rows: Vector) -> None:
    """Sum the rows' targets by bin. One pass serves all the choices, so a row is fetched once."""
    sums = growth.histogram
    targets = growth.targets
    width = unsigned(targets.shape[1])
    n_choices = unsigned(len(choices))
    for choice in range(n_choices):
        for b in range(unsigned(growth.n_bins[choices[choice]])):
            for k in range(width):
                sums[choice, b, k] = 0.0

    for row in rows:
        i = unsigned(row)
        count = targets[i, COUNT]
        curvature = targets[i, CURVATURE]
        error = targets[i, ERRORS]
        # Two classes have only these three columns, and are quicker without a loop over them.
        for choice in range(n_choices):
            b = growth.bins[i, unsigned(choices[choice])]
            sums[choice, b, COUNT] += count
            sums[choice, b, CURVATURE] += curvature
            sums[choice, b, ERRORS] += error
        for k in range(unsigned(ERRORS + 1), width):
            for choice in range(n_choices):
                b = growth.bins[i, unsigned(choices[choice])]
                sums[choice, b, k] += targets[i, k]


@helper
def _sum_bins(sums: np.ndarray, n_bins: int) -> None:
    """Sum a histogram over the whole node. The side starts empty."""
    for k in range(unsigned(sums.shape[1])):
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
    is_category = growth.is_category[chosen]
    n_left = 0
    for at in range(unsigned(len(rows))):
        row = rows[at]
        b = growth.bins[unsigned(row), unsigned(chosen)]
        goes_left = b != cut if is_category else b <= cut
        # Every row is swapped, since the processor would often guess an ``if`` wrong.
        rows[at] = rows[unsigned(n_left)]
        rows[unsigned(n_left)] = row
        n_left += goes_left
    return n_left


# From grown trees, and from splines, to the rows' features


class FlatTrees(NamedTuple):
    """Trees as lists of splits, on features that are cut into bins. Bins and leaves are bytes.

    A tree starts as the leaf 0. Its k-th split moves some rows from one leaf to the new leaf k.
    """

    #: For each feature its *input*, which is its number among those that are tested, or else -1.
    inputs: Vector
    #: Each input's thresholds in rising order, as in CSR. A bin counts those below the value.
    cuts: Vector
    cut_starts: Vector
    #: ``splits[tree, k]`` has the columns from ``LEAF`` on. One that is not used moves no row.
    splits: np.ndarray
    n_leaves: Vector
    #: ``rules[tree, leaf]`` begins with the ``n_rules[tree, leaf]`` rules that hold there. They
    #: count from ``first_rules[tree]``, so that they are bytes too.
    rules: np.ndarray
    first_rules: Vector
    n_rules: np.ndarray
    #: The value of each rule's feature.
    heights: Vector


class FlatSplines(NamedTuple):
    """Splines, with the knots of all in one array, as in CSR."""

    places: Vector
    knots: Vector
    knot_starts: Vector


def unit_features(
    X: Rows, shape: tuple[int, int], splines: FlatSplines, trees: FlatTrees, crosses: FlatCrosses
) -> Csr:
    """Return the rows of ``X``, which has that ``shape``, each followed by its units' features."""
    n_rows, width = shape
    n_padded = round_up(n_rows, _ROWS_A_STEP)
    bins = np.empty((len(trees.cut_starts) - 1, min(n_padded, _ROWS_AT_ONCE)), np.uint8)
    leaves = np.zeros((len(trees.n_leaves), n_padded), np.uint8)
    n_entries = _find_leaves(X, n_rows, trees, bins, leaves)
    n_entries += X.data.size if isinstance(X, Csr) else X.size
    n_entries += 2 * (len(splines.places) + len(crosses.sides)) * n_rows

    room = n_entries + MAX_DEPTH
    out = Csr(np.empty(room), np.empty(room, np.int32), np.empty(n_rows + 1, np.int32))
    cross_values = np.empty(2 * len(crosses.sides))
    _write_features(X, np.zeros(width), splines, trees, leaves, crosses, cross_values, out)
    end = out.indptr[-1]
    return Csr(out.data[:end], out.indices[:end], out.indptr)


@compiled
def _find_leaves(
    X: Rows, n_rows: int, trees: FlatTrees, bins: np.ndarray, leaves: np.ndarray
) -> int:
    """Turn the zeros of ``leaves[tree, row]`` into leaves. Returns how many rules hold in all.

    ``bins`` is scratch space, with a row for each input.
    """
    n_rules = 0
    for first in range(0, n_rows, _ROWS_AT_ONCE):
        stop = min(first + _ROWS_AT_ONCE, n_rows)
        _bin_rows(X, first, stop, trees, bins)
        for tree in range(len(leaves)):
            own_leaves = leaves[tree][first:stop]
            if len(own_leaves) < _MIN_ROWS_FOR_VECTORS:
                _follow_paths(trees.splits[tree], bins, own_leaves)
            else:
                padded = leaves[tree][first : first + _ROWS_AT_ONCE]
                _try_all_splits(trees.splits[tree], trees.n_leaves[tree], bins, padded)
            for leaf in own_leaves:
                n_rules += trees.n_rules[tree, leaf]
    return n_rules


@helper
def _bin_rows(X: Rows, first: int, stop: int, trees: FlatTrees, bins: np.ndarray) -> None:
    # A sparse row is 0 wherever it has no entry.
    for tested in range(len(bins)):
        bin_of_zero = _bin_of(trees, tested, 0.0)
        for row in range(unsigned(stop - first)):
            bins[tested, row] = bin_of_zero
    for i in range(first, stop):
        for k in entries(X, i):
            j, x = entry(X, i, k)
            if j < len(trees.inputs) and trees.inputs[j] >= 0:
                bins[trees.inputs[j], i - first] = _bin_of(trees, trees.inputs[j], x)


@helper
def _bin_of(trees: FlatTrees, tested: int, x: float) -> int:
    start = trees.cut_starts[unsigned(tested)]
    stop = trees.cut_starts[unsigned(tested + 1)]
    # Counting them all takes a few vector instructions, and is quicker than a binary search.
    n_below = 0
    for cut in range(unsigned(start), unsigned(stop)):
        n_below += trees.cuts[cut] < x
    return n_below


@helper
def _follow_paths(splits: np.ndarray, bins: np.ndarray, leaves: Vector) -> None:
    for row in range(len(leaves)):
        k = 1
        while k:
            if bins[splits[k, INPUT], row] > splits[k, CUT]:
                leaves[row] = k
                k = splits[k, NEXT_IF_MOVES]
            else:
                k = splits[k, NEXT_IF_STAYS]


@helper
def _try_all_splits(splits: np.ndarray, n_leaves: int, bins: np.ndarray, leaves: Vector) -> None:
    """Try every split on every row. On vectors of bytes that is quicker than following paths."""
    for k in range(0, n_leaves, _SPLITS_AT_ONCE):
        first = _split_at(splits, k, bins)
        second = _split_at(splits, k + 1, bins)
        third = _split_at(splits, k + 2, bins)
        fourth = _split_at(splits, k + 3, bins)
        for row in range(unsigned(len(leaves))):
            leaf = _leaf_after(first, row, leaves[row])
            leaf = _leaf_after(second, row, leaf)
            leaf = _leaf_after(third, row, leaf)
            leaves[row] = _leaf_after(fourth, row, leaf)


#: A split's old leaf, its new leaf, its cut, and the rows' bins.
_Split = tuple[np.uint8, np.uint8, np.uint8, Vector]


@helper
def _split_at(splits: np.ndarray, k: int, bins: np.ndarray) -> _Split:
    return np.uint8(splits[k, LEAF]), np.uint8(k), np.uint8(splits[k, CUT]), bins[splits[k, INPUT]]


@helper
def _leaf_after(split: _Split, row: int, leaf: np.uint8) -> np.uint8:
    old_leaf, new_leaf, cut, bins = split
    moves = (leaf == old_leaf) & (bins[row] > cut)
    return new_leaf if moves else leaf


@compiled
def _write_features(
    X: Rows,
    values: Vector,
    splines: FlatSplines,
    trees: FlatTrees,
    leaves: np.ndarray,
    crosses: FlatCrosses,
    cross_values: Vector,
    out: Csr,
) -> None:
    """Write each row's own features, then its hats, its rules and its crosses.

    ``values`` has a 0 for each column of ``X``. ``out`` has room for ``MAX_DEPTH`` spare entries.
    """
    first_rule = len(values) + len(splines.knots)
    first_cross = first_rule + len(trees.heights)
    at = 0
    out.indptr[0] = 0
    for i in range(len(out.indptr) - 1):
        for k in entries(X, i):
            j, x = entry(X, i, k)
            values[j] = x
            out.indices[unsigned(at)] = j
            out.data[unsigned(at)] = x
            at += 1
        at = _write_hats(splines, values, out, at)
        for place in splines.places:
            values[place] = 0.0
        at = _write_rules(trees, leaves, unsigned(i), first_rule, out, at)
        at = write_lookups(X, i, crosses, cross_values, first_cross, out, at)
        out.indptr[i + 1] = at


@helper
def _write_hats(splines: FlatSplines, values: Vector, out: Csr, at: int) -> int:
    """Write two entries for each spline, from position ``at``. Returns the next position."""
    knots = splines.knots
    for spline in range(unsigned(len(splines.places))):
        first = splines.knot_starts[spline]
        last = unsigned(splines.knot_starts[unsigned(spline + 1)] - 1)
        x = min(max(values[splines.places[spline]], knots[first]), knots[last])
        below = np.int64(first)
        for inner in range(unsigned(first + 1), last):
            below += knots[inner] <= x
        low = knots[unsigned(below)]
        share = (x - low) / (knots[unsigned(below + 1)] - low)
        out.indices[unsigned(at)] = len(values) + below
        out.data[unsigned(at)] = 1 - share
        out.indices[unsigned(at + 1)] = len(values) + below + 1
        out.data[unsigned(at + 1)] = share
        at += 2
    return at


@helper
def _write_rules(
    trees: FlatTrees, leaves: np.ndarray, i: int, first_place: int, out: Csr, at: int
) -> int:
    """Write the rules that hold in row ``i``, from position ``at``. Returns the next position."""
    first = at
    for tree in range(unsigned(len(leaves))):
        leaf = leaves[tree, i]
        first_rule = trees.first_rules[tree]
        # A loop of fixed length has no branch to guess. The next tree overwrites what is spare.
        for k in range(_USUAL_RULES):
            out.indices[unsigned(at + k)] = first_rule + trees.rules[tree, leaf, k]
        n_rules = trees.n_rules[tree, leaf]
        if n_rules > _USUAL_RULES:
            for k in range(_USUAL_RULES, MAX_DEPTH):
                out.indices[unsigned(at + k)] = first_rule + trees.rules[tree, leaf, k]
        at += n_rules
    for position in range(unsigned(first), unsigned(at)):
        rule = out.indices[position]
        out.data[position] = trees.heights[unsigned(rule)]
        out.indices[position] = first_place + rule
    return at
