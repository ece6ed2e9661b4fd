"""Fitting association units to a sample of rows: knots for the curves, and trees for the rules.

The constants were chosen on validation rows of the tables in benchmarks/suite.py.
"""

from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.common.arrays import squared_norms
from rosenblatt.common.progress import Progress
from rosenblatt.common.threads import in_order
from rosenblatt.core.trees import COUNT, CURVATURE, ERRORS, Growth, Nodes, grow_tree
from rosenblatt.features.encoder import Encoder, group_values
from rosenblatt.features.units import MAX_DEPTH, Forest, Spline, Units, cuts_between, quantiles
from rosenblatt.learning.dataset import Dataset

_KNOTS = (5, 17)  # a coarse curve learns from few rows, and a fine one adds detail
_BINS = 128
_TREES, _SHRINKAGE, _RIDGE = 80, 0.12, 1.0
# On many rows some trees grow at once, on the same errors, however many threads there are.
_TREES_AT_ONCE, _MIN_ROWS_FOR_THREADS = 4, 10_000
_ROWS_A_LEAF, _MIN_LEAVES, _MAX_LEAVES, _MIN_ROWS = 20, 8, 256, 3
_MAX_WEIGHTS = 1_000_000  # of the rules, for all classes
_SHARE_OF_ROWS, _SHARE_OF_INPUTS, _MAX_INPUTS = 0.8, 0.35, 24  # for a tree, and for a split
_MAX_ERRORS = 4  # those of more classes are projected onto so many random directions
_RULES_NORM = 2.0  # their squared norm, over that of the other features


class _Input(NamedTuple):
    """A number or a category, in bins. A split at each bin tests a feature and a threshold."""

    bins: np.ndarray
    places: np.ndarray
    thresholds: np.ndarray
    is_category: bool


def fit_units(
    level: str, sample: Dataset, encoder: Encoder, seed: int, progress: Progress
) -> Units | None:
    """None for the level "linear", and where the columns allow no unit."""
    if level == "linear" or not encoder.groups:
        return None
    values = list(group_values(sample.X, encoder.groups))
    curves = []
    for group, x in zip(encoder.groups, values, strict=True):
        if encoder.is_number(group.start):
            sets = {len(knots): knots for knots in (quantiles(x, count) for count in _KNOTS)}
            curves += [Spline(group.start, knots) for knots in sets.values() if len(knots) > 2]
    norm = Units(curves, None, 0.0).hats(sample.X).power(2).sum() / sample.n_rows
    if forest := _grow(sample, encoder, values, seed, progress) if level == "rules" else None:
        own = squared_norms(sample.X[:, : encoder.groups[-1].stop]).mean()
        wanted, raw = (
            _RULES_NORM * (norm + min(own, len(values))),
            forest.heights**2 * forest.counts,
        )
        scale = np.sqrt(wanted * sample.n_rows / raw.sum())
        forest, norm = replace(forest, heights=forest.heights * scale), norm + wanted
    return Units(curves, forest, float(norm)) if curves or forest else None


def _binned(group: range, x: np.ndarray) -> _Input:
    if len(group) > 1:
        counts = np.bincount(levels := x.astype(int), minlength=len(group) + 1)[1:]
        kept = np.argsort(-counts, kind="stable")[: min(_BINS, np.count_nonzero(counts))]
        bin_of = np.full(len(group) + 1, len(kept))
        bin_of[kept + 1] = np.arange(len(kept))
        return _Input(bin_of[levels], group.start + kept, np.full(len(kept), 0.5), True)
    cuts = cuts_between(x, _BINS)
    return _Input(cuts.searchsorted(x), np.full(len(cuts), group.start), cuts, False)


def _grow(
    sample: Dataset, encoder: Encoder, values: list[np.ndarray], seed: int, progress: Progress
) -> Forest | None:
    """Each tree is grown on the errors of those before it. Only their shapes are kept."""
    inputs = [each for each in map(_binned, encoder.groups, values) if np.ptp(each.bins)]
    if not inputs:
        return None
    n_rows, n_classes, random = sample.n_rows, len(sample.classes), np.random.RandomState(seed)
    leaves = min(n_rows // _ROWS_A_LEAF, _MAX_LEAVES, _MAX_WEIGHTS // (_TREES * n_classes))
    n_nodes = 2 * max(leaves, _MIN_LEAVES) - 1
    n_chosen = min(len(inputs), _MAX_INPUTS, max(2, round(_SHARE_OF_INPUTS * len(inputs))))
    width = ERRORS + (1 if n_classes == 2 else min(n_classes, _MAX_ERRORS))
    bins, n_bins = (
        np.array([each.bins for each in inputs], np.uint8),
        [len(e.places) + 1 for e in inputs],
    )
    is_category = np.array([each.is_category for each in inputs])
    min_rows = _MIN_ROWS if n_rows >= _ROWS_A_LEAF else 1
    # These have a row a class, along which NumPy is quicker.
    truth = np.arange(n_classes)[:, None] == sample.labels
    scores, trees = np.log(sample.class_counts() + 0.5)[:, None] + np.zeros(n_rows), []
    weights = (
        1.0
        if sample.sample_weight is None
        else sample.sample_weight / (sample.sample_weight.mean() or 1)
    )

    def gradients() -> tuple[np.ndarray, np.ndarray]:
        p = np.exp(scores - scores.max(axis=0))
        p /= p.sum(axis=0)
        return (truth - p) * weights, p * (1 - p) * weights

    def growth_of(errors: np.ndarray, curvatures: np.ndarray) -> Growth:
        is_seen, targets = random.random(n_rows) < _SHARE_OF_ROWS, np.empty((n_rows, width))
        targets[:, COUNT], targets[:, CURVATURE] = is_seen, curvatures.sum(axis=0) * is_seen / 2
        targets[:, ERRORS:] = (_projected(errors, random) * is_seen).T
        # Each node takes its inputs from another place in one shuffled list.
        first = random.randint(len(inputs), size=(n_nodes, 1))
        choices = random.permutation(len(inputs)).take(first + range(n_chosen), mode="wrap")
        arrays = bins, np.array(n_bins), is_category, targets, np.arange(n_rows), choices
        return Growth(*arrays, min_rows, MAX_DEPTH, _RIDGE, np.empty((_BINS + 3, width)))

    at_once = _TREES_AT_ONCE if n_rows >= _MIN_ROWS_FOR_THREADS else 1
    errors, curvatures = gradients()
    for _ in range(_TREES // at_once):
        progress.advance(0)
        growths = starmap(growth_of, [(errors, curvatures)] * at_once)
        for nodes, leaf_of, *leading in in_order(partial(_tree, sample), growths, at_once):
            for own, error, curvature in zip(scores, errors, curvatures, strict=True):
                step = np.bincount(leaf_of, error) / (np.bincount(leaf_of, curvature) + _RIDGE)
                own += (_SHRINKAGE * (n_classes - 1) / n_classes * step)[leaf_of]  # Newton's step
            errors, curvatures = gradients()
            if len(nodes.left) > 1:
                trees.append((nodes, *leading))
    return _forest(trees, inputs) if trees else None


def _tree(sample: Dataset, growth: Growth) -> tuple[Any, ...]:
    """Its nodes, each row's leaf, and the nodes' leading classes."""
    n_nodes = len(growth.choices)
    blank = Nodes._make([*np.zeros((len(Nodes._fields) - 1, n_nodes), np.int64), np.zeros(n_nodes)])
    count = grow_tree(growth, blank)
    nodes = Nodes._make(column[:count] for column in blank)
    return (
        nodes,
        (leaf_of := _leaves(nodes, growth.rows)),
        *_leading_classes(nodes, leaf_of, sample),
    )


def _projected(errors: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    if len(errors) <= _MAX_ERRORS:
        return errors[1:] if len(errors) == 2 else errors
    # Not by BLAS, whose sums may depend on its threads.
    return np.einsum("dc,cr->dr", random.normal(size=(_MAX_ERRORS, len(errors))), errors)


def _leaves(nodes: Nodes, rows: np.ndarray) -> np.ndarray:
    """Each row's leaf, counted from the left."""
    starts, leaf_of = np.sort(nodes.start[nodes.left == 0]), np.empty_like(rows)
    leaf_of[rows] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows)))
    return leaf_of


def _leading_classes(
    nodes: Nodes, leaf_of: np.ndarray, sample: Dataset
) -> tuple[np.ndarray, np.ndarray]:
    """For each node, ``Forest.classes`` and ``Forest.hits``."""
    starts, n_classes = np.sort(nodes.start[nodes.left == 0]), len(sample.classes)
    tally = np.bincount(
        (leaf_of + 1) * n_classes + sample.labels, minlength=(len(starts) + 1) * n_classes
    )
    before = tally.reshape(-1, n_classes).cumsum(axis=0)
    counts = before[starts.searchsorted(nodes.stop)] - before[starts.searchsorted(nodes.start)]
    classes = (counts - np.outer(nodes.stop - nodes.start, before[-1] / len(leaf_of))).argmax(
        axis=1
    )
    return classes, counts[np.arange(len(counts)), classes]


def _forest(trees: list[tuple[Nodes, np.ndarray, np.ndarray]], inputs: list[_Input]) -> Forest:
    each, classes, hits = zip(*trees, strict=True)
    nodes, sizes = Nodes._make(map(np.concatenate, zip(*each, strict=True))), list(map(len, hits))
    roots, is_split, counts = np.cumsum(sizes) - sizes, nodes.left > 0, nodes.stop - nodes.start
    left = np.where(is_split, nodes.left + np.repeat(roots, sizes), np.arange(len(counts)))
    tests = np.cumsum([0, *(len(each.places) for each in inputs)])[nodes.input] + nodes.cut
    places = np.concatenate([each.places for each in inputs])[tests]
    thresholds = np.where(
        is_split, np.concatenate([each.thresholds for each in inputs])[tests], np.inf
    )
    # The larger side is its parent less the smaller, so it would add nothing.
    rules = left[is_split] + (counts[left[is_split] + 1] <= counts[left[is_split]])
    heights = np.zeros(len(counts))
    heights[rules] = counts[rules] ** -0.25  # a rare rule has fewer turns to learn in
    whole = (places, left, counts, np.concatenate(classes), np.concatenate(hits))
    places, left, counts, leading, their_rows = (array.astype(np.int32) for array in whole)
    return Forest(roots, places, thresholds, left, heights, counts, leading, their_rows)
