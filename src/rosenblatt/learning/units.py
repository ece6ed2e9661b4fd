"""Fitting association units to a sample of rows: knots for the splines, and trees for the rules.

The constants were chosen on validation rows of the tables in benchmarks/suite.py.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rosenblatt.common.arrays import squared_norms
from rosenblatt.common.limits import MAX_DEPTH
from rosenblatt.common.progress import Progress
from rosenblatt.common.threads import in_order
from rosenblatt.core.trees import COUNT, CURVATURE, ERRORS, Growth, Nodes, grow_tree
from rosenblatt.features.columns.base import least_rows_shown
from rosenblatt.features.crosses import cross_features
from rosenblatt.features.encoder import Encoder, group_values
from rosenblatt.features.units import Forest, Spline, Units, cuts_between, quantiles
from rosenblatt.learning.crosses import choose_crosses
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.few_rules import choose_rules
from rosenblatt.learning.losses import loss_on
from rosenblatt.learning.solvers.averaged import quick_scores
from rosenblatt.models.fitted_model import TableLayout

# Each number gets two splines. The coarse one learns from few rows, and the fine one adds detail.
_KNOTS = (5, 17)
# The rules' features are scaled to this many times the squared norm of the other features.
_RULES_NORM = 1.5
# A cross's feature is this many times the root of the rules' mean squared norm.
_CROSS_HEIGHT = 0.35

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

# A rule that a person is to read has at most so many conditions. It is chosen on so many rows.
_MAX_CONDITIONS = 4
_ROWS_FOR_FEW_RULES = 30_000
_TREES_FOR_FEW_RULES = 120


class _ForestShape(NamedTuple):
    n_trees: int
    n_leaves: int
    max_depth: int
    min_rows_in_leaf: int
    share_of_inputs: float = _SHARE_OF_INPUTS


def fit_units(
    level: str,
    sample: Dataset,
    layout: TableLayout,
    seed: int,
    progress: Progress,
    is_quick: bool = False,
) -> Units | None:
    """Fit the units of a level. There are none for "linear", or if no column allows one.

    With ``is_quick`` the forest has few trees, which is enough to compare settings by.
    """
    encoder = layout.encoder
    steering = layout.steering
    barred = set(steering.barred_groups(encoder))
    groups = [group for group in encoder.groups if group not in barred]
    if level == "linear" or not groups:
        return None
    inputs = dict(zip(groups, group_values(sample.X, groups), strict=True))
    splines = _fit_splines(encoder, inputs, sample.sample_weight)
    norm = _mean_squared_norm(Units(splines, None, 0.0), sample) if splines else 0.0
    curves = Units(splines, None, float(norm)) if splines else None
    if level == "curves" or steering.max_rules == 0:
        return curves

    # A rule on a column could break its direction.
    signs = steering.signs(encoder)
    inputs = {group: values for group, values in inputs.items() if group.start not in signs}
    binned = _binned_inputs(encoder, inputs, sample.sample_weight)
    if not binned:
        return curves
    if steering.max_rules is not None:
        with_curves = sample.with_units(replace(layout, units=curves))
        few = _few_rules(with_curves, binned, steering.max_rules, seed, progress)
        return Units(splines, few, float(norm + _squared_norm_of(few))) if few else curves
    forest = _Booster(sample, binned, _shape_for(sample, is_quick), seed).grow(progress)
    if not forest:
        return curves

    column_squares = squared_norms(sample.X[:, : encoder.groups[-1].stop])
    columns_norm = np.average(column_squares, weights=sample.sample_weight)
    # However the columns are scaled, they count for no more than 1 each on average.
    rules_norm = _RULES_NORM * (norm + min(columns_norm, len(groups)))
    forest = _scaled_to_norm(forest, rules_norm)
    norm += rules_norm
    crosses = choose_crosses(sample, inputs)
    if crosses:
        height = float(_CROSS_HEIGHT * np.sqrt(rules_norm))
        crosses = [replace(cross, height=height) for cross in crosses]
        norm += height**2 * cross_features(crosses, sample.X).nnz / sample.n_rows
    return Units(splines, forest, float(norm), crosses)


def _shape_for(sample: Dataset, is_quick: bool) -> _ForestShape:
    n_classes = len(sample.classes) or 1
    n_rules = min(_MAX_RULES, _MAX_WEIGHTS // n_classes)
    n_trees = _MIN_TREES
    if not is_quick:
        wanted = min(_TREES_TIMES_ROWS // sample.n_rows, n_rules // (_LEAVES_A_CLASS * n_classes))
        n_trees = int(np.clip(wanted, _MIN_TREES, _MAX_TREES))
    n_leaves = max(_MIN_LEAVES, min(sample.n_rows // _ROWS_A_LEAF, n_rules // n_trees))
    min_rows = _MIN_ROWS_IN_LEAF if sample.n_rows >= _MIN_ROWS_FOR_FULL_LEAVES else 1
    return _ForestShape(n_trees, n_leaves, MAX_DEPTH, min_rows)


def _few_rules(
    sample: Dataset, inputs: list["_BinnedInput"], count: int, seed: int, progress: Progress
) -> Forest | None:
    """Grow shallow trees on what the curves of ``sample`` leave, and keep their best nodes."""
    if sample.n_rows > _ROWS_FOR_FEW_RULES:
        rows = np.sort(np.random.RandomState(seed).permutation(sample.n_rows)[:_ROWS_FOR_FEW_RULES])
        sample = sample.take(rows)
        inputs = [each._replace(bins=each.bins[rows]) for each in inputs]
    # No rule may single out fewer rows than a report names.
    min_rows = least_rows_shown(sample.n_rows)
    shape = _ForestShape(
        _TREES_FOR_FEW_RULES, 2**_MAX_CONDITIONS, _MAX_CONDITIONS, min_rows, share_of_inputs=0.5
    )
    candidates = _Booster(sample, inputs, shape, seed, quick_scores(sample)).grow(progress)
    return choose_rules(sample, candidates, count, progress) if candidates else None


def _fit_splines(
    encoder: Encoder, inputs: dict[range, np.ndarray], weights: np.ndarray | None
) -> list[Spline]:
    """Put knots at the quantiles of each number. Two knots would only repeat the number itself."""
    splines = []
    for group, x in inputs.items():
        if not encoder.is_number(group.start):
            continue
        # A column with few distinct values gives as many knots both times, and gets one spline.
        knots_by_length = {}
        for count in _KNOTS:
            knots = quantiles(x, count, weights)
            knots_by_length[len(knots)] = knots
        for knots in knots_by_length.values():
            if len(knots) > 2:
                splines.append(Spline(group.start, knots))
    return splines


def _mean_squared_norm(curves: Units, sample: Dataset) -> float:
    """That of the splines' features, which are made a span at a time to spare memory."""
    weights = sample.sample_weight
    squares = (curves.hats(sample.X[span]).power(2) for span in curves.spans(sample.n_rows))
    if weights is None:
        return sum(each.sum() for each in squares) / sample.n_rows
    return np.average(np.concatenate([each.sum(axis=1) for each in squares]), weights=weights)


def _squared_norm_of(forest: Forest) -> float:
    """The mean squared norm of the rules' features. A root counts all the rows."""
    return float((forest.heights**2 * forest.counts).sum() / forest.counts[0])


def _scaled_to_norm(forest: Forest, mean_squared_norm: float) -> Forest:
    scale = np.sqrt(mean_squared_norm / _squared_norm_of(forest))
    return replace(forest, heights=forest.heights * scale)


class _BinnedInput(NamedTuple):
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


def _binned_inputs(
    encoder: Encoder, inputs: dict[range, np.ndarray], weights: np.ndarray | None
) -> list[_BinnedInput]:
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
) -> _BinnedInput:
    cuts = cuts_between(x, _BINS, weights)
    part_index, own_place = encoder.locate(group.start)
    line = encoder.narrow[part_index].number_line_at(own_place)
    if line:  # round cuts make rules that are short to print
        cuts = line.rounded_cuts(cuts, x)
    places = np.full(len(cuts), group.start)
    return _BinnedInput(cuts.searchsorted(x).astype(np.uint8), places, cuts, is_category=False)


def _bin_category(group: range, x: np.ndarray, weights: np.ndarray | None) -> _BinnedInput:
    """Each of the commonest levels has a bin, and all other rows share the last."""
    levels = x.astype(int)  # they count from 1, and 0 is for a row that has none
    counts = np.bincount(levels, weights, minlength=len(group) + 1)[1:]
    n_kept = min(_BINS, int(np.count_nonzero(counts)))
    kept = np.argsort(-counts, kind="stable")[:n_kept]
    bin_of_level = np.full(len(group) + 1, n_kept, np.uint8)
    bin_of_level[kept + 1] = np.arange(n_kept)
    thresholds = np.full(n_kept, 0.5)  # a level's feature is 0 or 1
    return _BinnedInput(bin_of_level[levels], group.start + kept, thresholds, is_category=True)


class _Booster:
    """The scores that the trees so far give the sample, and the errors that are left to fit."""

    def __init__(
        self,
        sample: Dataset,
        inputs: list[_BinnedInput],
        shape: _ForestShape,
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
    class_shares = counts[0] / sample.n_rows  # node 0 is the root
    expected = np.outer(nodes.stop - nodes.start, class_shares)
    classes = (counts - expected).argmax(axis=1)
    hits = counts[np.arange(n_nodes), classes]
    return _GrownTree(nodes, classes, hits), leaf_of_row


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


def _join_trees(trees: list[_GrownTree], inputs: list[_BinnedInput]) -> Forest:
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
