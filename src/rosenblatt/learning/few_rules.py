"""Choosing a few rules, for a model that a person can read whole.

The rules are added one after the other. Each time the model so far is fitted again, and the
candidate is taken that would most lower its loss: by ``G²/H``, as a tree takes a split.
"""

from dataclasses import fields, replace

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix, canonical, csr
from rosenblatt.common.progress import Progress
from rosenblatt.features.units import Forest
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.losses import loss_on
from rosenblatt.learning.solvers.averaged import quick_scores

#: With more rules than this, each round adds several.
_MAX_ROUNDS = 30
_RIDGE = 1.0
#: A rule's feature where it holds. Few rules need large weights, which this lets a short fit reach.
_HEIGHT = 1.5


def choose_rules(
    sample: Dataset, candidates: Forest, count: int, progress: Progress
) -> Forest | None:
    """Up to ``count`` nodes of the ``candidates``. ``sample`` has the curves' features already."""
    holds = sparse.csc_array(candidates.summed(candidates.paths, sample.X))
    own_features = csr(sample.X)
    loss = loss_on(sample.labels, sample.weights_or_ones(), sample)
    rules_a_round = -(-count // _MAX_ROUNDS)
    chosen: list[int] = []
    while len(chosen) < count:
        progress.advance(0)  # where a thread learns that it should stop
        X = canonical(sparse.hstack([own_features, _HEIGHT * holds[:, chosen].tocsr()], "csr"))
        scores = loss.by_output(quick_scores(replace(sample, X=X)))
        errors, curvatures = loss.derivatives(scores)
        best = _best_nodes(
            holds, errors, curvatures, chosen, min(rules_a_round, count - len(chosen))
        )
        if not best:
            break
        chosen += best
    return _as_chains(candidates, chosen) if chosen else None


def _best_nodes(
    holds: Matrix, errors: np.ndarray, curvatures: np.ndarray, chosen: list[int], count: int
) -> list[int]:
    """The best further nodes. Each takes its Newton step, so that the next is no near copy."""
    all_curvatures = curvatures.sum(axis=1) + _RIDGE
    inside = holds.T @ curvatures.T
    # The intercept moves with a rule, so what counts is the contrast with the other rows.
    contrasts = inside * (1 - inside / all_curvatures) + _RIDGE
    taken = holds[:, chosen]
    sizes = holds.sum(axis=0)
    best: list[int] = []
    while len(best) < count:
        errors = errors - curvatures * (errors.sum(axis=1) / all_curvatures)[:, None]
        sums = holds.T @ errors.T
        gains = (sums**2 / contrasts).sum(axis=1)
        for node in np.argsort(-gains, kind="stable").tolist():
            if gains[node] <= 0:
                return best
            rows = holds[:, [node]].toarray()[:, 0]
            # Other trees often have the same rule, which would be no new one.
            overlaps = taken.T @ rows
            if not ((overlaps == sizes[node]) & (taken.sum(axis=0) == sizes[node])).any():
                break
        else:
            return best
        best.append(node)
        taken = holds[:, chosen + best]
        errors = errors - curvatures * np.outer(sums[node] / contrasts[node], rows)
    return best


def _as_chains(forest: Forest, rules: list[int]) -> Forest:
    """A forest with a tree for each of these nodes, which has only the splits on the way to it."""
    roots = []
    # For each new node: the old one that it copies, and its left child, or itself for a leaf.
    old_nodes: list[int] = []
    left: list[int] = []
    heights: list[float] = []
    for rule in rules:
        path = [rule]
        while forest.parents[path[0]] >= 0:
            path.insert(0, int(forest.parents[path[0]]))
        here = len(old_nodes)
        roots.append(here)
        old_nodes.append(path[0])
        left.append(here)
        for node in path[1:]:
            old_left = int(forest.left[forest.parents[node]])
            new_left = len(old_nodes)
            left[here] = new_left
            old_nodes += [old_left, old_left + 1]
            left += [new_left, new_left + 1]
            here = new_left + node - old_left
        heights += [0.0] * (len(old_nodes) - len(heights))
        heights[here] = _HEIGHT

    copied = {each.name: getattr(forest, each.name) for each in fields(Forest)[1:]}
    copied = {name: values[old_nodes] for name, values in copied.items()}
    is_split = np.array(left) != np.arange(len(left))
    copied["thresholds"] = np.where(is_split, copied["thresholds"], np.inf)
    copied["left"] = np.array(left, np.int32)
    copied["heights"] = np.array(heights)
    return Forest(roots=np.array(roots, int), **copied)
