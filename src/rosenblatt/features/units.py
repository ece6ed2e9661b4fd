"""Association units: fixed features, splines and rules, that let a linear model's boundary bend.

Their features follow the encoder's: those of the splines, of the rules, and of any crosses. The
docs, the messages and the model file call a spline a curve.
"""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, dense, row_span, stacked, unchecked_csr
from rosenblatt.common.limits import MAX_DEPTH
from rosenblatt.common.messages import translated
from rosenblatt.common.threads import in_order
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Bounds
from rosenblatt.features.crosses import Cross, cross_features, flat_crosses
from rosenblatt.features.encoder import Encoder

if TYPE_CHECKING:
    from rosenblatt.core.lookups import FlatCrosses
    from rosenblatt.core.trees import FlatSplines, FlatTrees

#: The units' features are made for as many rows at a time as have about so many entries.
_ENTRIES_AT_ONCE = 1_500_000
#: A whole matrix of up to so many is made in one piece, since stacking pieces doubles its memory.
_ENTRIES_IN_ONE_PIECE = 10_000_000
#: Rows × trees that are walked together, so that they stay in the processor's cache.
_NODES_IN_CACHE = 1 << 14
#: From so many entries on, the compiled loops are worth importing Numba for.
_ENTRIES_WORTH_NUMBA = 5_000_000
#: Up to so many rows, nearly all of NumPy's time is the fixed cost of its calls.
_FEW_ROWS = 8
#: The compiled loops hold a bin, a leaf and a tree's own rule in a byte each.
_MAX_BYTE = 255


@dataclass(frozen=True)
class Spline:
    """A linear spline of one number, with a hat function for each knot.

    A hat is 1 at its knot, and falls to 0 at the next knots. The outer hats stay at 1 beyond them.
    """

    #: The place of the number among the encoder's features.
    place: int
    knots: np.ndarray

    def __post_init__(self) -> None:
        if self.knots.ndim != 1 or len(self.knots) < 2 or not (np.diff(self.knots) > 0).all():
            raise InputError("a curve's knots are out of order")

    def hats(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each number, the knot below it, and its share of the way to the next knot."""
        knots = self.knots
        x = np.clip(x, knots[0], knots[-1])
        below = knots[1:-1].searchsorted(x, "right")
        share = (x - knots[below]) / (knots[below + 1] - knots[below])
        return below, share


@dataclass(frozen=True)
class Forest:
    """The nodes of some decision trees. The smaller side of each split is a rule.

    Every array but ``roots`` has one entry a node, and each node comes after its parent.
    """

    roots: np.ndarray
    #: The feature that the node tests.
    places: np.ndarray
    #: A row above the threshold goes to the node ``left + 1``. In a leaf it is infinite.
    thresholds: np.ndarray
    #: The left child. A leaf has itself.
    left: np.ndarray
    #: The value of a rule's feature where the rule holds. It is 0 for a node that is no rule.
    heights: np.ndarray
    #: How many of the rows that the trees grew on reached the node.
    counts: np.ndarray
    #: The class that is most over-represented among those rows. It is 0 for a quantity.
    classes: np.ndarray
    #: How many of those rows have that class.
    hits: np.ndarray

    def __post_init__(self) -> None:
        shapes = {np.shape(each) for name, each in vars(self).items() if name != "roots"}
        if len(shapes) > 1 or (self.left < np.arange(len(self.left))).any():
            raise InputError("the trees' nodes do not fit together")
        if len(self.left) and not self._is_as_grown():
            raise InputError("the trees' nodes do not fit together")

    def _is_as_grown(self) -> bool:
        """Whether each tree is its root and then pairs of children, as the compiled loops need."""
        nodes = np.arange(len(self.left))
        left = self.left[self.splits]
        children = np.concatenate([left, left + 1])
        if not np.array_equal(np.sort(np.concatenate([self.roots, children])), nodes):
            return False
        sizes = np.diff(self.roots, append=len(nodes))
        if sizes.min() < 3 or sizes.max() > 2 * _MAX_BYTE + 1:
            return False
        if not np.isfinite(self.thresholds[self.splits]).all():
            return False
        root_of = np.repeat(self.roots, sizes)
        stays_in_tree = (root_of[left] == root_of[self.splits]).all()
        return bool(stays_in_tree and np.bincount(root_of[self.rules]).max(initial=0) <= _MAX_BYTE)

    @cached_property
    def rules(self) -> np.ndarray:
        """The nodes that are features."""
        return np.flatnonzero(self.heights)

    @cached_property
    def splits(self) -> np.ndarray:
        """The nodes that are no leaves."""
        return np.flatnonzero(self.left != np.arange(len(self.left)))

    @cached_property
    def parents(self) -> np.ndarray:
        """Each node's parent, or -1 for a root."""
        parents = np.full(len(self.left), -1)
        left_children = self.left[self.splits]
        parents[left_children] = self.splits
        parents[left_children + 1] = self.splits
        return parents

    @cached_property
    def paths(self) -> Matrix:
        """For each node, a row with a 1 for itself and for each of its ancestors but the root."""
        nodes = np.flatnonzero(self.parents >= 0)
        ancestors = nodes
        pairs = [(nodes, ancestors)]
        for _ in range(MAX_DEPTH - 1):
            ancestors = self.parents[ancestors]
            is_below_root = self.parents[ancestors] >= 0
            nodes = nodes[is_below_root]
            ancestors = ancestors[is_below_root]
            pairs.append((nodes, ancestors))
        rows, columns = np.hstack(pairs).astype(np.int32)
        n_nodes = len(self.left)
        return csr((np.ones(len(rows)), (rows, columns)), (n_nodes, n_nodes))

    @cached_property
    def features(self) -> Matrix:
        """For each node, the rules' features of a row that ends there."""
        matrix = self.paths[:, self.rules]
        matrix.sort_indices()
        matrix.data *= self.heights[self.rules][matrix.indices]
        return matrix

    @cached_property
    def tested(self) -> tuple[np.ndarray, np.ndarray]:
        """The features that are tested, and for each node the index of its feature among them."""
        return np.unique(self.places, return_inverse=True)

    def leaves(self, X: Matrix) -> np.ndarray:
        """The leaf in which each row ends in each tree, of the shape (rows, trees)."""
        tested, index_of_node = self.tested
        left = self.left.astype(np.intp)
        X = np.ascontiguousarray(dense(X[:, tested]))
        leaves = np.empty((len(X), len(self.roots)), np.int32)
        rows_at_once = _NODES_IN_CACHE // len(self.roots) + 1
        for start in range(0, len(X), rows_at_once):
            rows = X[start : start + rows_at_once]
            row_offsets = np.arange(0, rows.size, len(tested))[:, None]
            nodes = np.tile(self.roots, (len(rows), 1))
            for _ in range(MAX_DEPTH):
                values = rows.take(index_of_node.take(nodes) + row_offsets)
                nodes = left.take(nodes) + (values > self.thresholds.take(nodes))
            leaves[start : start + rows_at_once] = nodes
        return leaves

    def summed(self, by_node: Matrix, X: Matrix) -> Matrix:
        """For each row of ``X``, the sum of the rows of ``by_node`` at its leaves.

        No two trees share a column, so their entries are simply set one after the other.
        """
        by_leaf = by_node[self.leaves(X).ravel()]
        ends = by_leaf.indptr[:: len(self.roots)]
        return csr((by_leaf.data, by_leaf.indices, ends), (X.shape[0], by_node.shape[1]))

    def rule_text(self, node: int, encoder: Encoder) -> str:
        """What a row must meet to reach a node, in words, column by column."""
        by_part: dict[int, dict[int, Bounds]] = {}
        for place, bounds in sorted(self._bounds(node).items()):
            index, own_place = encoder.locate(place)
            by_part.setdefault(index, {})[own_place] = bounds
        conditions = []
        for index, own_bounds in by_part.items():
            conditions += encoder.narrow[index].conditions(own_bounds)
        return translated(" and ").join(conditions)

    def _bounds(self, node: int) -> dict[int, Bounds]:
        """The bounds on each feature that is tested on the way to a node."""
        lows: dict[int, float] = {}
        highs: dict[int, float] = {}
        while self.parents[node] >= 0:
            parent = self.parents[node]
            side = highs if node == self.left[parent] else lows
            # The deepest test is met first, and it is the tightest.
            side.setdefault(int(self.places[parent]), self.thresholds[parent])
            node = parent
        return {place: Bounds(lows.get(place), highs.get(place)) for place in lows | highs}


@dataclass(frozen=True)
class Units:
    """A model's splines, which are stored under the name ``curves``, its rules and its crosses."""

    curves: list[Spline]
    forest: Forest | None
    #: The mean squared length of a training row's features from these units.
    mean_squared_norm: float
    crosses: list[Cross] = field(default_factory=list)

    @property
    def level(self) -> str:
        """The value of the option ``units`` that stands for these."""
        return "rules" if self.forest else "curves"

    @cached_property
    def starts(self) -> list[int]:
        """The place of each spline's first feature, and then of the first rule."""
        return [0, *accumulate(len(spline.knots) for spline in self.curves)]

    @cached_property
    def rule_places(self) -> slice:
        """The places of the trees' rules among the units' features."""
        n_rules = len(self.forest.rules) if self.forest else 0
        return slice(self.starts[-1], self.starts[-1] + n_rules)

    @cached_property
    def cross_starts(self) -> list[int]:
        """The place of each cross's first feature, and then the number of features."""
        sizes = (cross.n_features for cross in self.crosses)
        return list(accumulate(sizes, initial=self.rule_places.stop))

    @property
    def n_features(self) -> int:
        return self.cross_starts[-1]

    @cached_property
    def places(self) -> np.ndarray:
        """The encoder's features that the units are made from, in rising order."""
        of_splines = np.array([spline.place for spline in self.curves], int)
        of_trees = self.forest.places if self.forest else of_splines
        of_crosses = [(cross.places - [0, 1]).ravel() for cross in self.crosses]
        return np.unique(np.concatenate([of_splines, of_trees, *of_crosses]))

    @cached_property
    def entries_a_row(self) -> int:
        """Roughly how many features of a row are not 0, counting the splines' own numbers too."""
        n_trees = len(self.forest.roots) if self.forest else 0
        return 3 * len(self.curves) + 4 * n_trees + 2 * len(self.crosses)

    def spans(self, rows: int) -> Iterator[slice]:
        """Cut so many rows into stretches whose features take a bounded amount of memory."""
        size = max(1, _ENTRIES_AT_ONCE // self.entries_a_row)
        return (slice(start, start + size) for start in range(0, rows, size))

    def added_to(self, X: Matrix) -> Matrix:
        """The encoder's features and then the units', as CSR."""
        n_rows = X.shape[0]
        add_units = self.adder(n_rows)
        if n_rows * self.entries_a_row <= _ENTRIES_IN_ONE_PIECE:
            return add_units(X)
        stretches = (row_span(X, span.start, span.stop) for span in self.spans(n_rows))
        return stacked(list(in_order(add_units, stretches)))

    def adder(self, n_rows: int) -> Callable[[Matrix], Matrix]:
        """What does the work of ``added_to`` for each span of so many rows.

        Both ways give the same bits. NumPy's spares a small job the wait for the compiler.
        """
        n_entries = n_rows * self.entries_a_row
        if "numba" in sys.modules:
            is_worth_it = n_rows <= _FEW_ROWS or n_entries > 2 * _ENTRIES_AT_ONCE
        else:
            is_worth_it = n_entries > _ENTRIES_WORTH_NUMBA
        return self._added_by_loops if is_worth_it else self._added_by_numpy

    def _added_by_loops(self, X: Matrix) -> Matrix:
        from rosenblatt.core.rows import rows_of
        from rosenblatt.core.trees import unit_features

        n_rows, width = X.shape
        features = unit_features(rows_of(X), X.shape, *self._flat)
        return unchecked_csr(*features, (n_rows, width + self.n_features))

    @cached_property
    def _flat(self) -> "tuple[FlatSplines, FlatTrees, FlatCrosses]":
        """The units for the compiled loops."""
        from rosenblatt.core.trees import FlatSplines

        places = np.array([spline.place for spline in self.curves], np.uint32)
        knots = np.concatenate([np.empty(0), *(spline.knots for spline in self.curves)])
        forest = self.forest or Forest(*np.zeros((len(fields(Forest)), 0), int))
        splines = FlatSplines(places, knots, np.array(self.starts, np.uint32))
        return splines, _flat_trees(forest), flat_crosses(self.crosses)

    def _added_by_numpy(self, X: Matrix) -> Matrix:
        from scipy import sparse

        blocks = [csr(X), self.hats(X)]
        if self.forest:
            blocks.append(self.forest.summed(self.forest.features, X))
        if self.crosses:
            blocks.append(cross_features(self.crosses, X))
        return sparse.hstack(blocks, "csr")

    def hats(self, X: Matrix) -> Matrix:
        """The splines' features, as CSR. A row has two entries for each spline."""
        n_rows = X.shape[0]
        n_slots = 2 * len(self.curves)
        number_places = np.array([spline.place for spline in self.curves], int)
        numbers = dense(X[:, number_places]).T
        values = np.empty((n_slots, n_rows))
        places = np.empty((n_slots, n_rows), np.int32)
        for index, spline in enumerate(self.curves):
            below, share = spline.hats(np.ascontiguousarray(numbers[index]))
            values[2 * index] = 1 - share
            values[2 * index + 1] = share
            places[2 * index] = below + self.starts[index]
            places[2 * index + 1] = places[2 * index] + 1
        ends = np.arange(n_rows + 1, dtype=np.int32) * n_slots
        return csr((values.T.ravel(), places.T.ravel(), ends), (n_rows, self.starts[-1]))

    def name(self, place: int, encoder: Encoder) -> str:
        """One of the units' features in words."""
        if place >= self.rule_places.stop:
            index = bisect_right(self.cross_starts, place) - 1
            return self.crosses[index].name(place - self.cross_starts[index], encoder)
        rule = place - self.starts[-1]
        if self.forest and rule >= 0:
            return f"rule {rule + 1}: {self.forest.rule_text(self.forest.rules[rule], encoder)}"
        index = bisect_right(self.starts, place) - 1
        spline = self.curves[index]
        knot = place - self.starts[index]
        part_index, own_place = encoder.locate(spline.place)
        part = encoder.narrow[part_index]
        line = part.number_line_at(own_place)
        assert line is not None
        near = line.spelt(line.unscaled(spline.knots)[knot])
        return f"{part.name(own_place)} near {near} (knot {knot + 1} of {len(spline.knots)})"


def _flat_trees(forest: Forest) -> "FlatTrees":
    """The trees for the compiled loops, which check no bounds."""
    from rosenblatt.core import trees

    nodes = np.arange(len(forest.left))
    tree_of = forest.roots.searchsorted(nodes, "right") - 1
    splits = forest.splits
    left = forest.left[splits]
    # A tree's splits are numbered from 1 in the order of their children. A leaf has 0.
    number_of = np.zeros_like(nodes)
    number_of[splits] = (left + 1 - forest.roots[tree_of[splits]]) // 2
    # The right child is the leaf that its split makes, and the left keeps its parent's leaf.
    leaf_of = np.zeros_like(nodes)
    leaf_of[left + 1] = number_of[splits]
    for _ in range(MAX_DEPTH):
        leaf_of[left] = leaf_of[splits]

    # Complex numbers sort by their real part first, so these sort by feature and then threshold.
    tests = forest.places[splits].astype(complex)
    tests.imag = forest.thresholds[splits]
    cuts, cut_of_split = np.unique(tests, return_inverse=True)
    tested, cut_starts = np.unique(cuts.real.astype(int), return_index=True)
    inputs = np.full(tested.max(initial=0) + 1, -1)
    inputs[tested] = np.arange(len(tested))
    input_of_split = inputs[forest.places[splits]]
    bins = cut_of_split - cut_starts[input_of_split]
    if bins.max(initial=0) >= _MAX_BYTE:
        raise InputError("the trees have too many thresholds for one feature")

    shape = (len(forest.roots), _MAX_BYTE + 1)
    table = np.zeros((*shape, 5), np.uint32)
    table[:, :, trees.CUT] = _MAX_BYTE
    used = (tree_of[splits], number_of[splits])
    table[*used, trees.LEAF] = leaf_of[splits]
    table[*used, trees.INPUT] = input_of_split
    table[*used, trees.CUT] = bins
    table[*used, trees.NEXT_IF_STAYS] = number_of[left]
    table[*used, trees.NEXT_IF_MOVES] = number_of[left + 1]

    leaves = np.flatnonzero(forest.left == nodes)
    by_leaf = forest.features[leaves]
    n_rules = np.zeros(shape, np.uint8)
    n_rules[tree_of[leaves], leaf_of[leaves]] = np.diff(by_leaf.indptr)
    first_rules = forest.rules.searchsorted(forest.roots)
    own_rules = by_leaf.indices - first_rules[tree_of[forest.rules[by_leaf.indices]]]
    positions = by_leaf.indptr[:-1, None] + np.arange(MAX_DEPTH)
    rules = np.zeros((*shape, MAX_DEPTH), np.uint8)
    rules[tree_of[leaves], leaf_of[leaves]] = np.pad(own_rules, (0, MAX_DEPTH))[positions]
    return trees.FlatTrees(
        inputs=inputs,
        cuts=cuts.imag.copy(),
        cut_starts=np.append(cut_starts, len(cuts)),
        splits=table,
        n_leaves=np.bincount(tree_of[splits], minlength=len(forest.roots)) + 1,
        rules=rules,
        first_rules=first_rules,
        n_rules=n_rules,
        heights=forest.heights[forest.rules].astype(np.float64),
    )


def quantiles(x: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Up to ``count`` of the values, evenly spread by rank from the least to the greatest.

    A very common value counts for fewer rows than it has, which leaves room for the others.
    Each row counts as much as its weight, if there are any.

    >>> quantiles(np.array([0] * 90 + list(range(1, 11))), 5).tolist()
    [0, 5, 10]
    """
    values, counts = np.unique(x, return_counts=True)
    if len(values) <= count:
        return values
    if weights is not None:
        counts = np.bincount(values.searchsorted(x), weights)
    ranks = np.cumsum(np.minimum(counts, counts.sum() / count / 2))
    inner = ranks.searchsorted(np.linspace(0, ranks[-1], count)[1:-1])
    return np.unique(values[[0, *inner, -1]])


def cuts_between(x: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Fewer than ``count`` cuts, each halfway from one of the ``quantiles`` to the next value."""
    values = np.unique(x)
    below = quantiles(x, count, weights)[:-1]
    above = values[values.searchsorted(below, "right")]
    return below / 2 + above / 2
