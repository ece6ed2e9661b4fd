"""Growing a forest by gradient boosting. Its splits are the rules, and their weights come later.

The constants were chosen on validation rows of the tables in benchmarks/.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rosenblatt.common.limits import MAX_DEPTH
from rosenblatt.common.progress import Progress
from rosenblatt.common.threads import in_order
from rosenblatt.core.trees import COUNT, CURVATURE, ERRORS, Growth, Nodes, grow_tree
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Forest, cuts_between
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.losses import loss_on

# Many small trees are more accurate than few large ones, and slower. So a forest has a number of
# trees within these bounds, and as many as make this product with its rows.
_MIN_TREES = 80
_MAX_TREES = 240
_TREES_TIMES_ROWS = 3_000_000
# Many classes need large trees, so those come first.
_LEAVES_A_CLASS = 8
_BINS = 128
# The trees' shrinkages add up to this.
_TOTAL_SHRINKAGE = 10.0
_RIDGE = 1.0
# On many rows several trees grow from the same errors, however many threads there are.
_TREES_AT_ONCE = 4
_MIN_ROWS_FOR_THREADS = 10_000
# A tree has a leaf for every so many rows, if the forest can afford them.
_ROWS_A_LEAF = 12
_MIN_LEAVES = 8
_MIN_ROWS_IN_LEAF = 3
_MIN_ROWS_FOR_FULL_LEAVES = 20
# A forest has about this many rules at most, and this many weights for all classes.
_MAX_RULES = 20_480
_MAX_WEIGHTS = 1_000_000
# Each tree sees a share of the rows, and each split chooses among a share of the inputs.
_SHARE_OF_ROWS = 0.75
_SHARE_OF_INPUTS = 0.35
_MAX_INPUTS_A_SPLIT = 24
# The errors of more classes than this are projected onto this many random directions.
_MAX_ERRORS = 4


class ForestShape(NamedTuple):
    n_trees: int
    n_leaves: int
    max_depth: int
    min_rows_in_leaf: int
    share_of_inputs: float = _SHARE_OF_INPUTS


def shape_for(sample: Dataset, is_quick: bool) -> ForestShape:
    n_classes = len(sample.classes) or 1
    n_rules = min(_MAX_RULES, _MAX_WEIGHTS // n_classes)
    n_trees = _MIN_TREES
    if not is_quick:
        wanted = min(_TREES_TIMES_ROWS // sample.n_rows, n_rules // (_LEAVES_A_CLASS * n_classes))
        n_trees = int(np.clip(wanted, _MIN_TREES, _MAX_TREES))
    n_leaves = max(_MIN_LEAVES, min(sample.n_rows // _ROWS_A_LEAF, n_rules // n_trees))
    min_rows = _MIN_ROWS_IN_LEAF if sample.n_rows >= _MIN_ROWS_FOR_FULL_LEAVES else 1
    return ForestShape(n_trees, n_leaves, MAX_DEPTH, min_rows)


class BinnedInput(NamedTuple):
    """A number or a category, as the trees see it."""

    bins: np.ndarray  # each row's bin
    places: np.ndarray  # for each possible split, the feature that it tests
    thresholds: np.ndarray  # and the value that it compares that feature with
    is_category: bool


class _GrownTree(NamedTuple):
    """A tree, with what the sample's rows say of its nodes."""

    nodes: Nodes
    classes: np.ndarray  # for each node, the class that is most over-represented in it
    hits: np.ndarray  # and how many of its rows have that class


def binned_inputs(
    encoder: Encoder, inputs: dict[range, np.ndarray], weights: np.ndarray | None
) -> list[BinnedInput]:
    all_binned = []
    for group, x in inputs.items():
        if len(group) > 1:
            binned = _bin_category(group, x, weights)
        else:
            binned = _bin_number(group, x, weights, encoder)
        if np.ptp(binned.bins):  # a constant column allows no split
            all_binned.append(binned)
    return all_binned


def _bin_number(
    group: range, x: np.ndarray, weights: np.ndarray | None, encoder: Encoder
) -> BinnedInput:
    cuts = cuts_between(x, _BINS, weights)
    part_index, own_place = encoder.locate(group.start)
    line = encoder.narrow[part_index].number_line_at(own_place)
    if line:  # round cuts make rules that are short to print
        cuts = line.rounded_cuts(cuts, x)
    places = np.full(len(cuts), group.start)
    return BinnedInput(cuts.searchsorted(x).astype(np.uint8), places, cuts, is_category=False)


def _bin_category(group: range, x: np.ndarray, weights: np.ndarray | None) -> BinnedInput:
    """Each of the commonest levels has a bin, and all other rows share the last."""
    levels = x.astype(int)  # they count from 1, and 0 is for a row that has none
    counts = np.bincount(levels, weights, minlength=len(group) + 1)[1:]
    n_kept = min(_BINS, int(np.count_nonzero(counts)))
    kept = np.argsort(-counts, kind="stable")[:n_kept]
    bin_of_level = np.full(len(group) + 1, n_kept, np.uint8)
    bin_of_level[kept + 1] = np.arange(n_kept)
    thresholds = np.full(n_kept, 0.5)  # a level's feature is 0 or 1
    return BinnedInput(bin_of_level[levels], group.start + kept, thresholds, is_category=True)


class Booster:
    """The scores that the trees so far give the sample, and the errors that are left to fit."""

    def __init__(
        self,
        sample: Dataset,
        inputs: list[BinnedInput],
        shape: ForestShape,
        seed: int,
        first_scores: np.ndarray | None = None,
    ) -> None:
        self._sample = sample
        self._inputs = inputs
        self._shape = shape
        self._n_rows = sample.n_rows
        self._random = np.random.RandomState(seed)
        self._bins = np.column_stack([each.bins for each in inputs])
        self._n_bins = np.array([len(each.places) + 1 for each in inputs])
        self._is_category = np.array([each.is_category for each in inputs])

        self._loss = loss_on(sample.labels, sample.weights_or_ones(), sample)
        if first_scores is None:
            self._scores = self._loss.constant_scores()
        else:
            self._scores = self._loss.by_output(first_scores)
        self._n_outputs = len(self._scores)
        self._errors, self._curvatures = self._loss.derivatives(self._scores)

    def grow(self, progress: Progress) -> Forest | None:
        """Grow trees by gradient boosting. Only their splits are kept, not their leaves' values."""
        at_once = _TREES_AT_ONCE if self._n_rows >= _MIN_ROWS_FOR_THREADS else 1
        trees = []
        for _ in range(self._shape.n_trees // at_once):
            progress.advance(0)  # where a thread learns that it should stop
            growths = self._growths(at_once)
            for tree, leaf_of_row in in_order(partial(_grow_tree, self._sample), growths, at_once):
                self._step(leaf_of_row)
                if len(tree.nodes.left) > 1:
                    trees.append(tree)
        return _join_trees(trees, self._inputs) if trees else None

    def _growths(self, count: int) -> Iterator[Growth]:
        """The tasks of growing ``count`` trees, all from the errors as they are now."""
        errors = self._errors
        curvatures = self._curvatures
        return (self._growth(errors, curvatures) for _ in range(count))

    def _step(self, leaf_of_row: np.ndarray) -> None:
        """Add a tree to the scores, with Newton's step in each of its leaves."""
        rate = _TOTAL_SHRINKAGE / self._shape.n_trees * self._loss.step_share
        for k in range(self._n_outputs):
            error = np.bincount(leaf_of_row, self._errors[k])
            curvature = np.bincount(leaf_of_row, self._curvatures[k])
            step = error / (curvature + _RIDGE)
            self._scores[k] += (rate * step)[leaf_of_row]
        self._errors, self._curvatures = self._loss.derivatives(self._scores)

    def _growth(self, errors: np.ndarray, curvatures: np.ndarray) -> Growth:
        """Draw the rows and the inputs of one tree."""
        is_seen = self._random.random(self._n_rows) < _SHARE_OF_ROWS
        errors = self._few_errors(errors)
        width = ERRORS + len(errors)
        targets = np.empty((self._n_rows, width))
        targets[:, COUNT] = is_seen
        targets[:, CURVATURE] = curvatures.sum(axis=0) * is_seen / min(2, self._n_outputs)
        targets[:, ERRORS:] = (errors * is_seen).T
        choices = self._draw_inputs()
        return Growth(
            bins=self._bins,
            n_bins=self._n_bins,
            is_category=self._is_category,
            targets=targets,
            rows=np.arange(self._n_rows),
            choices=choices,
            min_rows=self._shape.min_rows_in_leaf,
            max_depth=self._shape.max_depth,
            ridge=_RIDGE,
            # There are up to _BINS + 1 bins, and two spare rows.
            histogram=np.empty((choices.shape[1], _BINS + 3, width)),
        )

    def _few_errors(self, errors: np.ndarray) -> np.ndarray:
        """At most ``_MAX_ERRORS`` errors for each row of the sample."""
        if self._n_outputs == 2:  # each class's error is the negative of the other's
            return errors[1:]
        if self._n_outputs <= _MAX_ERRORS:
            return errors
        directions = self._random.normal(size=(_MAX_ERRORS, self._n_outputs))
        # A matrix product would use BLAS, whose sums may depend on its threads.
        return np.einsum("dc,cr->dr", directions, errors)

    def _draw_inputs(self) -> np.ndarray:
        """For each node that a tree may have, the inputs that it may split on."""
        n_nodes = 2 * self._shape.n_leaves - 1
        n_inputs = len(self._n_bins)
        n_wanted = max(2, round(self._shape.share_of_inputs * n_inputs))
        n_chosen = min(n_wanted, n_inputs, _MAX_INPUTS_A_SPLIT)
        # Each node takes a run of inputs, from a random place in one shuffled list.
        first = self._random.randint(n_inputs, size=(n_nodes, 1))
        shuffled = self._random.permutation(n_inputs)
        return shuffled.take(first + np.arange(n_chosen), mode="wrap")


def _grow_tree(sample: Dataset, growth: Growth) -> tuple[_GrownTree, np.ndarray]:
    """Grow one tree. Returns it, and each row's leaf, counted from the left."""
    max_nodes = len(growth.choices)
    # The last column is the gain, and all the others hold whole numbers.
    whole_columns = np.zeros((len(Nodes._fields) - 1, max_nodes), np.int64)
    blank = Nodes._make([*whole_columns, np.zeros(max_nodes)])
    n_nodes = grow_tree(growth, blank)
    nodes = Nodes._make(column[:n_nodes] for column in blank)

    # Growing has reordered ``growth.rows``, so that the rows of each node are contiguous.
    leaf_starts = np.sort(nodes.start[nodes.left == 0])
    leaf_sizes = np.diff(leaf_starts, append=sample.n_rows)
    leaf_of_row = np.empty_like(growth.rows)
    leaf_of_row[growth.rows] = np.repeat(np.arange(len(leaf_starts)), leaf_sizes)

    counts = _class_counts_by_node(nodes, leaf_starts, leaf_of_row, sample)
    return _GrownTree(nodes, *main_classes(counts)), leaf_of_row


def main_classes(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each node's rows by class: its most over-represented class, and the rows of that."""
    class_shares = counts[0] / counts[0].sum()  # node 0 is a root
    expected = np.outer(counts.sum(axis=1), class_shares)
    classes = (counts - expected).argmax(axis=1)
    return classes, counts[np.arange(len(counts)), classes]


def _class_counts_by_node(
    nodes: Nodes, leaf_starts: np.ndarray, leaf_of_row: np.ndarray, sample: Dataset
) -> np.ndarray:
    """How many rows of each class each node has. A node covers a run of neighbouring leaves."""
    n_classes = len(sample.classes) or 1
    cells = (leaf_of_row + 1) * n_classes + sample.row_classes
    by_leaf = np.bincount(cells, minlength=(len(leaf_starts) + 1) * n_classes)
    # Row k of this holds the counts of the first k leaves together.
    running = by_leaf.reshape(-1, n_classes).cumsum(axis=0)
    first_leaves = leaf_starts.searchsorted(nodes.start)
    end_leaves = leaf_starts.searchsorted(nodes.stop)
    return running[end_leaves] - running[first_leaves]


def _join_trees(trees: list[_GrownTree], inputs: list[BinnedInput]) -> Forest:
    """Number the nodes of all the trees in one run, and turn their bins back into thresholds."""
    columns = zip(*(tree.nodes for tree in trees), strict=True)
    nodes = Nodes._make(np.concatenate(column) for column in columns)
    sizes = [len(tree.nodes.left) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    is_split = nodes.left > 0
    counts = nodes.stop - nodes.start
    left = np.where(is_split, nodes.left + np.repeat(roots, sizes), np.arange(len(counts)))

    # The possible splits of all the inputs are numbered in one run too.
    first_splits = np.cumsum([0] + [len(each.places) for each in inputs])
    splits = first_splits[nodes.input] + nodes.cut
    places = np.concatenate([each.places for each in inputs])[splits]
    thresholds = np.concatenate([each.thresholds for each in inputs])[splits]

    # The smaller side of a split is a rule. The larger is its parent less that, so it adds nothing.
    left_sides = left[is_split]
    right_sides = left_sides + 1
    rules = np.where(counts[right_sides] <= counts[left_sides], right_sides, left_sides)
    heights = np.zeros(len(counts))
    # A rare rule gets fewer updates, so they are larger. One with many conditions is trusted less.
    heights[rules] = counts[rules] ** -0.25 * nodes.depth[rules] ** -0.3

    return Forest(
        roots=roots,
        places=places.astype(np.int32),
        thresholds=np.where(is_split, thresholds, np.inf),
        left=left.astype(np.int32),
        heights=heights,
        counts=counts.astype(np.int32),
        classes=np.concatenate([tree.classes for tree in trees]).astype(np.int32),
        hits=np.concatenate([tree.hits for tree in trees]).astype(np.int32),
    )
