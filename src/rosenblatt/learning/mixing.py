"""Training on a Dask cluster, by iterative parameter mixing (McDonald, Hall and Mann, 2010).

Each epoch every part starts from the same weights and makes one pass where it lies. The next
epoch starts from the mean of their results, weighted by the updates that each made.
"""

import math
import time
from collections.abc import Sequence
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np
from distributed import Future

from rosenblatt.common.progress import Progress
from rosenblatt.features.units import Units
from rosenblatt.learning.batches import (
    Batch,
    BatchResult,
    BatchRules,
    TrainingState,
    one_pass,
    rules_for,
)
from rosenblatt.learning.cluster import Cluster, folded
from rosenblatt.models.training_run import Fit

_MAX_GROUP = 32  # in one round, which takes a task for every pair of them
_HARMLESS_SPREAD = 0.1


def is_uneven(counts: np.ndarray) -> bool:
    """Whether a class's share differs between parts by over a tenth, and by more than chance.

    ``counts`` has a row a part and a column a class.

    >>> is_uneven(np.array([[480, 520], [510, 490]])), is_uneven(np.array([[990, 10], [910, 90]]))
    (False, True)
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    chi_squared, freedom = ((counts - expected) ** 2 / expected).sum(axis=0), len(counts) - 1
    by_chance = freedom + 5 * math.sqrt(2 * freedom)
    harmless = _HARMLESS_SPREAD**2 * counts.sum(axis=0)
    return bool((chi_squared > np.maximum(by_chance, harmless)).any())


def rebalance(cluster: Cluster, parts: Sequence[Future], seed: int) -> list[Future]:
    """As many parts again, each with an even share of every old one. Workers do the sending.

    Many parts exchange rows in two rounds: among every so-manyth part, then among neighbours.
    """
    balanced, places = list(parts), np.arange(len(parts))
    stride = math.ceil(len(parts) / _MAX_GROUP)
    rounds = [[places[first::stride] for first in range(stride)]]
    if stride > 1:
        rounds.append(np.array_split(places, len(parts) // stride))
    for number, groups in enumerate(rounds):
        for group in (each.tolist() for each in groups):
            size, shares = len(group), []
            for turn, sender in enumerate(group):
                # The odd rows left over go to other parts each turn.
                positions, key = np.roll(range(size), turn).tolist(), (seed, number, sender)
                shares.append(
                    cluster.map(_share, ((balanced[sender], key, s, size) for s in positions))
                )
            for receiver, received in zip(group, zip(*shares, strict=True), strict=True):
                balanced[receiver] = cluster.submit(_join, (seed, number, receiver), *received)
    return balanced


def _share(part: Batch, seed: tuple[int, ...], position: int, size: int) -> Batch:
    """One receiver's share of a part, with the part's own mix of classes."""
    order = np.random.default_rng(seed).permutation(len(part))
    order = order[np.argsort(part.labels[order], kind="stable")]
    return part.take(np.sort(order[position::size]))


def _join(seed: tuple[int, ...], *shares: Batch) -> Batch:
    part = Batch.join(*shares)
    return part.take(np.random.default_rng(seed).permutation(len(part)))


Start = tuple[BatchRules, np.ndarray, np.ndarray]  # with the weights, and who is still learning

_SHORT_PASS_SECONDS = 0.025
_FEW_BYTES = 1_000_000  # of all the parts' weights, for the client to mix them


def train_mixed(
    cluster: Cluster,
    parts: list[Future],
    classes: np.ndarray,
    settings: Any,
    progress: Progress | None = None,
    units: Units | None = None,
) -> Fit:
    """Train on ``parts``, each the future of a ``Batch``.

    Rebalanced parts replace the old in the list, so that workers hold the rows once.
    """
    measures = cluster.results(cluster.map(_measure, ((p, len(classes)) for p in parts)))
    counts, squares, widths = map(np.array, zip(*measures, strict=True))
    parts[:] = [part for part, rows in zip(parts, counts.sum(axis=1), strict=True) if rows]
    # A mean of k parts moves less far than one machine would. Steps √k times as long make up for
    # much of that, and leave the mean as noisy as one machine's weights.
    step = math.sqrt(len(parts))
    rules = rules_for(settings, classes, counts.sum(axis=0), sum(squares.tolist()), units, step)
    state = TrainingState.start(rules, int(counts.sum()), int(widths[0]))
    if is_uneven(counts):
        parts[:] = rebalance(cluster, parts, state.seed)
        sizes = cluster.results(cluster.map(len, zip(parts)))
        parts[:] = [part for part, rows in zip(parts, sizes, strict=True) if rows]

    groups: list[list[int]] = []

    def epoch(state: TrainingState) -> BatchResult:
        # From the client, so that a lost worker costs its share of one epoch and no more.
        start, began = (rules, state.weights, state.learning), time.monotonic()
        calls = [(part, state.seed_of(k)) for k, part in enumerate(parts)]
        if groups:
            return _in_groups(cluster, start, calls, groups)
        shared = cluster.share(start)
        passes = cluster.map(_pass, ((shared, *call) for call in calls))
        done = cluster.result(cluster.fold(_mix, passes))
        is_small = state.weights.nbytes * len(parts) <= _FEW_BYTES
        if is_small and time.monotonic() - began < _SHORT_PASS_SECONDS * len(parts):
            groups[:] = cluster.by_thread(parts)
        return done

    progress = progress or Progress()
    progress.begin(settings.max_iter)
    return state.run(rules, epoch, lambda state: progress.advance(1))


def _measure(part: Batch, classes: int) -> tuple[np.ndarray, float, int]:
    return np.bincount(part.labels, minlength=classes), part.squares(), part.X.shape[1]


def _in_groups(
    cluster: Cluster, start: Start, calls: list[tuple[Future, int]], groups: list[list[int]]
) -> BatchResult:
    """The same epoch in one task a group, for passes that take less than handing them out does."""
    tasks = cluster.map(partial(_passes, start), ([[calls[k] for k in own]] for own in groups))
    passes = dict(zip(chain(*groups), chain(*cluster.results(tasks)), strict=True))
    return folded(_mix, [passes[k] for k in range(len(calls))])


def _passes(start: Start, calls: list[tuple[Batch, int]]) -> list[BatchResult]:
    return [_pass(start, *call) for call in calls]


def _pass(start: Start, part: Batch, seed: int) -> BatchResult:
    return one_pass(part, *start, seed)


def _mix(*passes: BatchResult) -> BatchResult:
    return reduce(BatchResult.beside, passes)
