"""Association units: fixed features between a table's own and the learnt weights.

With them a plane can bend. Their features follow the encoder's: first the curves', then the rules'.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, dense, stacked
from rosenblatt.common.threads import in_order
from rosenblatt.errors import InputError
from rosenblatt.features.encoder import Encoder


def quantiles(x: np.ndarray, count: int) -> np.ndarray:
    """Up to ``count`` of the values, from the least to the greatest. A common one counts for less.

    >>> quantiles(np.array([0] * 90 + list(range(1, 11))), 5).tolist()
    [0, 5, 10]
    """
    values, counts = np.unique(x, return_counts=True)
    if len(values) <= count:
        return values
    ranks = np.cumsum(np.minimum(counts, len(x) / count / 2))
    inner = ranks.searchsorted(np.linspace(0, ranks[-1], count)[1:-1])
    return np.unique(values[[0, *inner, -1]])


def cuts_between(x: np.ndarray, count: int) -> np.ndarray:
    """Fewer than ``count`` cuts, each halfway from one of the ``quantiles`` to the next value."""
    values, below = np.unique(x), quantiles(x, count)[:-1]
    return below / 2 + values[values.searchsorted(below, "right")] / 2


MAX_DEPTH = 12
_ENTRIES_AT_ONCE = 1_500_000
_NODES_IN_CACHE = 1 << 14


@dataclass(frozen=True)
class Spline:
    """A hat function for each knot: 1 there, and 0 from its neighbours on. The ends stay at 1."""

    place: int  # of a number's feature
    knots: np.ndarray

    def __post_init__(self) -> None:
        if self.knots.ndim != 1 or len(self.knots) < 2 or not (np.diff(self.knots) > 0).all():
            raise InputError("a curve's knots are out of order")

    def hats(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each number, the knot below it, and its share of the way to the next."""
        knots = self.knots
        x = np.clip(x, knots[0], knots[-1])
        below = knots[1:-1].searchsorted(x, "right")
        return below, (x - knots[below]) / (knots[below + 1] - knots[below])


@dataclass(frozen=True)
class Forest:
    """The nodes of some trees, each after its parent. The smaller side of a split is a rule."""

    roots: np.ndarray
    places: np.ndarray  # the feature that each node tests
    thresholds: np.ndarray  # a row above it goes to left + 1. Infinite in a leaf
    left: np.ndarray  # a leaf has itself
    heights: np.ndarray  # the value of a rule's feature where it holds; 0 for other nodes
    counts: np.ndarray  # the rows that reached each node, of those that the trees grew on
    classes: np.ndarray  # the class that is most over-represented among them
    hits: np.ndarray  # and how many have it

    def __post_init__(self) -> None:
        shapes = {np.shape(each) for name, each in vars(self).items() if name != "roots"}
        if len(shapes) > 1 or (self.left < np.arange(len(self.left))).any():
            raise InputError("the trees' nodes do not fit together")

    @cached_property
    def rules(self) -> np.ndarray:
        """The nodes that are features."""
        return np.flatnonzero(self.heights)

    @cached_property
    def splits(self) -> np.ndarray:
        return np.flatnonzero(self.left != np.arange(len(self.left)))

    @cached_property
    def parents(self) -> np.ndarray:
        """-1 for a root."""
        parents = np.full(len(self.left), -1)
        parents[self.left[self.splits]] = parents[self.left[self.splits] + 1] = self.splits
        return parents

    @cached_property
    def paths(self) -> Matrix:
        """For each node, a row with a 1 for every node on the way to it, less the root."""
        nodes = steps = np.flatnonzero(self.parents >= 0)
        pairs = [(nodes, steps)]
        for _ in range(MAX_DEPTH - 1):
            goes_on = self.parents[steps := self.parents[steps]] >= 0
            pairs.append((nodes := nodes[goes_on], steps := steps[goes_on]))
        nodes, steps = np.hstack(pairs).astype(np.int32)
        return csr((np.ones(len(nodes)), (nodes, steps)), (len(self.left),) * 2)

    @cached_property
    def features(self) -> Matrix:
        """For each node, the rules' features of a row that ends there."""
        matrix = self.paths[:, self.rules]
        matrix.sort_indices()
        matrix.data *= self.heights[self.rules][matrix.indices]
        return matrix

    @cached_property
    def tested(self) -> tuple[np.ndarray, np.ndarray]:
        """The features that are tested, and each node's place among them."""
        return np.unique(self.places, return_inverse=True)

    def leaves(self, X: Matrix) -> np.ndarray:
        """Where each row ends in each tree."""
        (used, places), left = self.tested, self.left.astype(np.intp)
        X = np.ascontiguousarray(dense(X[:, used]))
        leaves, size = (
            np.empty((len(X), len(self.roots)), np.int32),
            _NODES_IN_CACHE // len(self.roots) + 1,
        )
        for start in range(0, len(X), size):
            some = X[start : start + size]
            at, rows = (
                np.tile(self.roots, (len(some), 1)),
                np.arange(0, some.size, len(used))[:, None],
            )
            for _ in range(MAX_DEPTH):
                is_above = some.take(places.take(at) + rows) > self.thresholds.take(at)
                at = left.take(at) + is_above
            leaves[start : start + size] = at
        return leaves

    def summed(self, by_node: Matrix, X: Matrix) -> Matrix:
        """For each row of ``X``, the rows of ``by_node`` at its leaves, side by side."""
        each = by_node[self.leaves(X).ravel()]
        ends = each.indptr[:: len(self.roots)]
        return csr((each.data, each.indices, ends), (X.shape[0], by_node.shape[1]))


@dataclass(frozen=True)
class Units:
    curves: list[Spline]
    forest: Forest | None
    mean_squared_norm: float  # of their features, in training

    @property
    def level(self) -> str:
        return "rules" if self.forest else "curves"

    @cached_property
    def starts(self) -> list[int]:
        """The place of each curve's first feature, and then of the first rule."""
        return [0, *accumulate(len(curve.knots) for curve in self.curves)]

    @property
    def n_features(self) -> int:
        return self.starts[-1] + (len(self.forest.rules) if self.forest else 0)

    @property
    def entries_a_row(self) -> int:
        """Roughly, and with the numbers' own."""
        return 3 * len(self.curves) + (4 * len(self.forest.roots) if self.forest else 0)

    def spans(self, rows: int) -> Iterator[slice]:
        """As many rows at a time as have features of a bounded size."""
        size = max(1, _ENTRIES_AT_ONCE // self.entries_a_row)
        return (slice(at, at + size) for at in range(0, rows, size))

    def added_to(self, X: Matrix) -> Matrix:
        """The encoder's features and then the units', as CSR."""
        return stacked(list(in_order(self._added_to, (X[span] for span in self.spans(X.shape[0])))))

    def _added_to(self, X: Matrix) -> Matrix:
        from scipy import sparse

        rules = [self.forest.summed(self.forest.features, X)] if self.forest else []
        return sparse.hstack([csr(X), self.hats(X), *rules], "csr")

    def hats(self, X: Matrix) -> Matrix:
        """The curves' features, as CSR."""
        rows, slots = X.shape[0], 2 * len(self.curves)
        numbers = dense(X[:, np.array([curve.place for curve in self.curves], int)]).T
        data, places = np.empty((slots, rows)), np.empty((slots, rows), np.int32)
        for k, (curve, x) in enumerate(zip(self.curves, numbers, strict=True)):
            below, share = curve.hats(np.ascontiguousarray(x))
            data[2 * k : 2 * k + 2] = 1 - share, share
            places[2 * k : 2 * k + 2] = below + self.starts[k], below + self.starts[k] + 1
        ends = np.arange(rows + 1, dtype=np.int32) * slots
        return csr((data.T.ravel(), places.T.ravel(), ends), (rows, self.starts[-1]))

    def name(self, place: int, encoder: Encoder) -> str:
        if self.forest and (rule := place - self.starts[-1]) >= 0:
            words = " and ".join(conditions(self.forest, self.forest.rules[rule], encoder))
            return f"rule {rule + 1}: {words}"
        curve = self.curves[k := bisect_right(self.starts, place) - 1]
        part, knot = encoder.locate(curve.place)[0], place - self.starts[k]
        near = part.spelt(part.unscaled(curve.knots[knot]))
        return f"{part.column} near {near} (knot {knot + 1} of {len(curve.knots)})"


def conditions(forest: Forest, node: int, encoder: Encoder) -> list[str]:
    """What a row must meet to reach a node, in words, by column and with nothing said twice."""
    bounds: dict[int, list[Any]] = {}
    while (parent := forest.parents[node]) >= 0:
        sides = bounds.setdefault(int(forest.places[parent]), [None, None])
        if sides[side := int(node == forest.left[parent])] is None:  # the deepest is the tightest
            sides[side] = forest.thresholds[parent]
        node = parent
    met = [place for place, (low, _) in bounds.items() if low is not None]
    words = []
    for place, (low, high) in sorted(bounds.items()):
        part, own = encoder.locate(place)
        if encoder.is_number(place):
            if part.flagged and place + 1 in met:  # it is missing, so its bounds say nothing
                continue
            filled = ((part.fill or 0) - part.center) / part.scale
            has_gaps = part.flagged and place + 1 not in bounds
            has_gaps = (
                has_gaps and (low is None or filled > low) and (high is None or filled <= high)
            )
            low, high = (None if x is None else part.spelt(part.unscaled(x)) for x in (low, high))
            below = f"{low} < " * bool(low and high)
            span = f"{below}{part.column} ≤ {high}" if high else f"{part.column} > {low}"
            words.append(f"({span} or missing)" if has_gaps else span)
        elif low is not None:
            words.append(part.name(own))
        else:
            group = next(group for group in part.groups if own in group)
            if not any(other - place + own in group for other in met):
                words.append(part.denial(own))
    return words
