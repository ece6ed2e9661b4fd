"""Choosing a few rules, for a model that a person can read whole.

The rules are added one after the other, and the model is fitted again each time. A rule's gain is
``G²/H`` on the present errors, as a tree's split has it. The best nodes of some shallow trees are
only the start: each of their conditions is then replaced by the best that goes with the others.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import canonical, csr
from rosenblatt.common.progress import Progress
from rosenblatt.features.columns.base import least_rows_shown
from rosenblatt.features.units import Forest
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.forest import BinnedInput, Booster, ForestShape, main_classes
from rosenblatt.learning.losses import loss_on
from rosenblatt.learning.solvers.averaged import quick_scores

_MAX_CONDITIONS = 4
_MAX_ROWS = 30_000
_TREES = 120
#: With more rules than this, each fit is followed by several.
_MAX_FITS = 30
#: So many of the best nodes are improved for each rule, with conditions on so many inputs.
_STARTS = 8
_MAX_INPUTS = 24
_REPLACEMENTS = 6
# This is far above a tree's, or the rules would be small pockets that fit by chance.
_RIDGE = 10.0
#: A rule's feature where it holds. Few rules need large weights, which this lets a short fit reach.
_HEIGHT = 1.5


class _Condition(NamedTuple):
    """One side of a split, by the input's index and the bin at which it is cut."""

    input: int
    cut: int
    #: Whether it holds for the rows that are set apart: those above the cut, or of its level.
    is_apart: bool


_Rule = tuple[_Condition, ...]


def choose_rules(
    sample: Dataset,
    inputs: list[BinnedInput],
    count: int,
    seed: int,
    progress: Progress,
    is_quick: bool,
) -> Forest | None:
    """Up to ``count`` rules, each as a tree. ``sample`` has the curves' features already."""
    if sample.n_rows > _MAX_ROWS:
        rows = np.sort(np.random.RandomState(seed).permutation(sample.n_rows)[:_MAX_ROWS])
        sample = sample.take(rows)
        inputs = [each._replace(bins=each.bins[rows]) for each in inputs]
    # No rule may single out fewer rows than a report names.
    min_rows = least_rows_shown(sample.n_rows)
    shape = ForestShape(_TREES, 2**_MAX_CONDITIONS, _MAX_CONDITIONS, min_rows, share_of_inputs=0.5)
    trees = Booster(sample, inputs, shape, seed, quick_scores(sample)).grow(progress)
    if trees is None:
        return None

    search = _RuleSearch(sample, inputs, trees, min_rows)
    batch_size = (count + _MAX_FITS - 1) // _MAX_FITS
    for n_chosen in range(0, count, batch_size):
        progress.advance(0)  # where a thread learns that it should stop
        search.refit()
        for _ in range(min(batch_size, count - n_chosen)):
            search.add_best_rule()
    # An early rule was chosen without knowing the later ones, so each must earn its place again.
    for _ in range(0 if is_quick else len(search.rules) // batch_size):
        progress.advance(0)
        oldest = search.rules[:batch_size]
        del search.rules[:batch_size]
        search.refit()
        for rule in oldest:
            search.add_best_rule(rule)
    return _forest_of(search.rules, inputs, sample) if search.rules else None


def _holds(rule: _Rule, inputs: list[BinnedInput]) -> np.ndarray:
    """Whether the rule holds in each row."""
    holds = np.ones(len(inputs[0].bins), bool)
    for index, cut, is_apart in rule:
        bins = inputs[index].bins
        holds &= (bins == cut if inputs[index].is_category else bins > cut) == is_apart
    return holds


class _RuleSearch:
    """The rules so far, and the search for the one that gains most on their errors."""

    def __init__(
        self, sample: Dataset, inputs: list[BinnedInput], trees: Forest, min_rows: int
    ) -> None:
        self.rules: list[_Rule] = []
        self._sample = sample
        self._loss = loss_on(sample.labels, sample.weights_or_ones(), sample)
        self._inputs = inputs
        self._min_rows = min_rows
        self._nodes = _rules_of_nodes(trees, inputs)
        self._rows_of_nodes = csr(trees.summed(trees.paths, sample.X).T)
        uses = np.bincount([rule[-1].input for rule in self._nodes if rule])
        self._searched = np.argsort(-uses, kind="stable")[:_MAX_INPUTS].tolist()

    def refit(self) -> None:
        """Fit the curves and the present rules, and take the errors of that fit."""
        sample = self._sample
        rows_of_rules = [_holds(rule, self._inputs) for rule in self.rules]
        if self.rules:
            of_rules = csr(np.column_stack(rows_of_rules)) * _HEIGHT
            sample = replace(sample, X=canonical(sparse.hstack([csr(sample.X), of_rules], "csr")))
        scores = self._loss.by_output(quick_scores(sample))
        # These have a row for each output.
        self._errors, self._curvatures = self._loss.derivatives(scores)
        self._whole = self._curvatures.sum(axis=1) + _RIDGE
        self._of_nodes = self._rows_of_nodes @ self._curvatures.T
        for rows in rows_of_rules:
            self._take_step(rows)

    def add_best_rule(self, earlier: _Rule = ()) -> None:
        """Add a rule, unless no new one gains. The search starts from an ``earlier`` one too."""
        self._take_step(np.ones(self._sample.n_rows, bool))
        gains = _gains(self._rows_of_nodes @ self._errors.T, self._of_nodes, self._whole)
        best_nodes = np.argsort(-gains.sum(axis=1), kind="stable")[:_STARTS].tolist()
        starts = {earlier, *(self._nodes[node] for node in best_nodes)} - {()}
        taken = [_holds(rule, self._inputs) for rule in self.rules]
        for gain, rule in sorted(map(self._improved, starts), reverse=True):
            rows = _holds(rule, self._inputs)
            if gain > 0 and not any(np.array_equal(rows, each) for each in taken):
                self.rules.append(rule)
                self._take_step(rows)
                return

    def _take_step(self, rows: np.ndarray) -> None:
        """Give some rows Newton's step, so that no rule gains by repeating them."""
        steps = (self._errors * rows).sum(axis=1) / ((self._curvatures * rows).sum(axis=1) + _RIDGE)
        self._errors -= self._curvatures * np.outer(steps, rows)

    def _improved(self, rule: _Rule) -> tuple[float, _Rule]:
        """Replace each condition in turn by the best. Gives the gain and the rule."""
        rows = _holds(rule, self._inputs)
        sums = self._errors[:, rows].sum(axis=1)
        output = int(_gains(sums, self._curvatures[:, rows].sum(axis=1), self._whole).argmax())
        gain = 0.0
        for _ in range(_REPLACEMENTS):
            # The oldest condition goes, if there is no room for another.
            others = rule[-(_MAX_CONDITIONS - 1) :]
            gain, condition = self._best_condition(others, output)
            rule = others if condition is None else (*others, condition)
        return gain, rule

    def _best_condition(self, others: _Rule, output: int) -> tuple[float, _Condition | None]:
        """What to add to some conditions, if anything, and the gain of them all."""
        rows = np.flatnonzero(_holds(others, self._inputs))
        errors = self._errors[output, rows]
        curvatures = self._curvatures[output, rows]
        whole = self._whole[output]
        best_gain = float(_gains(errors.sum(), curvatures.sum(), whole))
        best = None
        for index in self._searched:
            each = self._inputs[index]
            bins = each.bins[rows]
            n_cuts = len(each.places)
            by_bin = np.array(
                [np.bincount(bins, own, n_cuts + 1) for own in (None, errors, curvatures)]
            )
            totals = by_bin.sum(axis=1, keepdims=True)
            apart = by_bin[:, :-1] if each.is_category else totals - by_bin.cumsum(axis=1)[:, :-1]
            counts, sums, inside = np.hstack([apart, totals - apart])
            gains = _gains(sums, inside, whole) * (
                np.minimum(counts, len(rows) - counts) >= self._min_rows
            )
            place = int(gains.argmax())
            if gains[place] > best_gain:
                best_gain = float(gains[place])
                best = _Condition(index, place % n_cuts, place < n_cuts)
        return best_gain, best


def _gains(errors: np.ndarray, curvatures: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The gains of rules with these sums. The intercept moves too, so a rule is a contrast."""
    return errors**2 / (curvatures * (1 - curvatures / whole) + _RIDGE)


def _rules_of_nodes(trees: Forest, inputs: list[BinnedInput]) -> list[_Rule]:
    """The conditions on the way to each node."""
    cut_of = {}
    for index, each in enumerate(inputs):
        for cut, test in enumerate(
            zip(each.places.tolist(), each.thresholds.tolist(), strict=True)
        ):
            cut_of[test] = (index, cut)
    rules: list[_Rule] = []
    for node, parent in enumerate(trees.parents.tolist()):
        if parent < 0:
            rules.append(())
            continue
        index, cut = cut_of[int(trees.places[parent]), float(trees.thresholds[parent])]
        rules.append((*rules[parent], _Condition(index, cut, node != trees.left[parent])))
    return rules


def _without_idle_conditions(rule: _Rule, inputs: list[BinnedInput]) -> _Rule:
    """The rule less any condition that the others imply, so that every split parts some rows."""
    rows = _holds(rule, inputs)
    for condition in rule:
        others = list(rule)
        others.remove(condition)
        if np.array_equal(_holds(tuple(others), inputs), rows):
            rule = tuple(others)
    return rule


def _forest_of(rules: list[_Rule], inputs: list[BinnedInput], sample: Dataset) -> Forest:
    """A tree for each rule, with a split for each of its conditions."""
    roots = []
    # For each node, the conditions that lead to it. For each split, its node, test and left child.
    paths: list[_Rule] = []
    splits = []
    ends = []
    for rule in rules:
        node = len(paths)
        roots.append(node)
        paths.append(())
        for condition in _without_idle_conditions(rule, inputs):
            left_child = len(paths)
            splits.append((node, condition, left_child))
            paths += [(*paths[node], condition._replace(is_apart=side)) for side in (False, True)]
            node = left_child + condition.is_apart
        ends.append(node)

    n_nodes = len(paths)
    places = np.full(n_nodes, inputs[0].places[0], np.int32)
    thresholds = np.full(n_nodes, np.inf)
    left = np.arange(n_nodes, dtype=np.int32)
    for node, (index, cut, _), left_child in splits:
        places[node] = inputs[index].places[cut]
        thresholds[node] = inputs[index].thresholds[cut]
        left[node] = left_child
    heights = np.zeros(n_nodes)
    heights[ends] = _HEIGHT
    n_classes = len(sample.classes) or 1
    by_class = [
        np.bincount(sample.row_classes[_holds(path, inputs)], minlength=n_classes) for path in paths
    ]
    classes, hits = main_classes(np.array(by_class))
    counts = np.sum(by_class, axis=1)
    return Forest(
        roots=np.array(roots),
        places=places,
        thresholds=thresholds,
        left=left,
        heights=heights,
        counts=counts.astype(np.int32),
        classes=classes.astype(np.int32),
        hits=hits.astype(np.int32),
    )
