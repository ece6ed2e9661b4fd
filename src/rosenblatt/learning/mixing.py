"""Training on a Dask cluster, by iterative parameter mixing (McDonald, Hall and Mann, 2010).

Each epoch every part starts from the same weights and makes one pass where it lies. The next
epoch starts from the mean of their results, weighted by the updates that each made.
"""

import math
import time
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from distributed import Future

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import Settings
from rosenblatt.learning.batches import (
    BatchConstants,
    BatchResult,
    TrainingState,
    constants_for,
    one_pass,
)
from rosenblatt.learning.cluster import Cluster, folded
from rosenblatt.learning.dataset import Batch
from rosenblatt.models.fitted_model import TableLayout
from rosenblatt.models.training_run import Fit

# Passes are grouped into fewer tasks if each takes less than this, with its handing out.
_SHORT_PASS_SECONDS = 0.025
# The client then mixes the weights itself, so those of all the parts must fit in this.
_MAX_BYTES_ON_CLIENT = 1_000_000
# Parts need not exchange rows if a class's share varies among them by less than this of itself.
_HARMLESS_SPREAD = 0.1
# At most this many parts exchange rows with each other, since every pair takes a task.
_MAX_GROUP = 32

#: What each pass of an epoch starts from: the constants, the weights, and who is still learning.
EpochStart = tuple[BatchConstants, np.ndarray, np.ndarray]


class _PartSummary(NamedTuple):
    """What the client needs to know of a part."""

    class_counts: np.ndarray
    class_totals: np.ndarray  # the sums of the sample weights
    squares: float  # the weighted sum of the rows' squared norms
    n_features: int


def train_mixed(
    cluster: Cluster,
    parts: list[Future],
    classes: np.ndarray,
    settings: Settings,
    progress: Progress | None = None,
    layout: TableLayout | None = None,
    typical_label: float = 0.0,
) -> Fit:
    """Train on ``parts``, each the future of a ``Batch``.

    Rebalanced parts replace the old in the caller's list, so that workers hold the rows only once.
    """
    summaries = cluster.results(cluster.map(_summarise, [(part, len(classes)) for part in parts]))
    counts = np.array([summary.class_counts for summary in summaries])
    totals = np.sum([summary.class_totals for summary in summaries], axis=0)
    squares = sum(summary.squares for summary in summaries)
    _drop_empty(parts, counts.sum(axis=1).tolist())

    # A mean of k parts moves less far than one machine would. Steps √k times as long make up for
    # much of that, and leave the mean as noisy as one machine's weights.
    step = math.sqrt(len(parts))
    constants = constants_for(
        settings, classes, counts.sum(axis=0), squares, layout, step, totals, typical_label
    )
    state = TrainingState.start(constants, int(counts.sum()), summaries[0].n_features)
    # The counts do not show whether parts differ in a quantity, so its rows are always exchanged.
    if is_uneven(counts) or (not len(classes) and len(parts) > 1):
        parts[:] = rebalance(cluster, parts, state.seed)
        _drop_empty(parts, cluster.results(cluster.map(len, zip(parts))))

    progress = progress or Progress()
    progress.begin(settings.max_iter)
    epochs = _MixedEpochs(cluster, parts, constants)
    return state.run(constants, epochs.run_one, lambda state: progress.advance(1))


def _summarise(part: Batch, n_classes: int) -> _PartSummary:
    rows = part.as_dataset(n_classes)
    return _PartSummary(rows.class_counts(), rows.class_totals(), part.squares(), rows.n_features)


def _drop_empty(parts: list[Future], sizes: Sequence[int]) -> None:
    parts[:] = [part for part, size in zip(parts, sizes, strict=True) if size]


class _MixedEpochs:
    """Hands out each epoch's passes, and mixes their results.

    Every epoch starts from the client, so a lost worker costs its share of one epoch and no more.
    """

    def __init__(self, cluster: Cluster, parts: list[Future], constants: BatchConstants) -> None:
        self._cluster = cluster
        self._parts = parts
        self._constants = constants
        # Once passes have proved short, each of these lists the parts that share one task.
        self._groups: list[list[int]] = []

    def run_one(self, state: TrainingState) -> BatchResult:
        cluster = self._cluster
        began = time.monotonic()
        start = (self._constants, state.weights, state.learning)
        calls = [(part, state.seed_of(k)) for k, part in enumerate(self._parts)]
        if self._groups:
            return _in_groups(cluster, start, calls, self._groups)

        shared = cluster.share(start)
        passes = cluster.map(_pass, [(shared, part, seed) for part, seed in calls])
        result = cluster.result(cluster.fold(_mix, passes))
        is_small = state.weights.nbytes * len(calls) <= _MAX_BYTES_ON_CLIENT
        is_short = time.monotonic() - began < _SHORT_PASS_SECONDS * len(calls)
        if is_small and is_short:
            self._groups = cluster.by_thread(self._parts)
        return result


def _in_groups(
    cluster: Cluster, start: EpochStart, calls: list[tuple[Future, int]], groups: list[list[int]]
) -> BatchResult:
    """The same epoch with one task for each group, since handing out a task takes time too."""
    calls_by_group = [[calls[k] for k in group] for group in groups]
    tasks = cluster.map(partial(_passes, start), zip(calls_by_group))
    by_part: dict[int, BatchResult] = {}
    for group, results in zip(groups, cluster.results(tasks), strict=True):
        by_part.update(zip(group, results, strict=True))
    # They are mixed in the same tree as on the workers, so that the weights are the same.
    return folded(_mix, [by_part[k] for k in range(len(calls))])


def _passes(start: EpochStart, calls: list[tuple[Batch, int]]) -> list[BatchResult]:
    return [_pass(start, part, seed) for part, seed in calls]


def _pass(start: EpochStart, part: Batch, seed: int) -> BatchResult:
    constants, weights, learning = start
    return one_pass(part, constants, weights, learning, seed)


def _mix(*passes: BatchResult) -> BatchResult:
    return reduce(BatchResult.beside, passes)


def is_uneven(counts: np.ndarray) -> bool:
    """Whether a class's share differs between parts by over a tenth, and by more than chance.

    ``counts`` has a row for each part and a column for each class.

    >>> is_uneven(np.array([[480, 520], [510, 490]])), is_uneven(np.array([[990, 10], [910, 90]]))
    (False, True)
    """
    counts = counts[counts.any(axis=1)]
    counts = counts[:, counts.any(axis=0)]
    class_totals = counts.sum(axis=0)
    expected = np.outer(counts.sum(axis=1), class_totals / counts.sum())
    chi_squared = ((counts - expected) ** 2 / expected).sum(axis=0)
    # Chance seldom takes χ² five standard deviations above its mean.
    degrees_of_freedom = len(counts) - 1
    by_chance = degrees_of_freedom + 5 * math.sqrt(2 * degrees_of_freedom)
    harmless = _HARMLESS_SPREAD**2 * class_totals
    return bool((chi_squared > np.maximum(by_chance, harmless)).any())


def rebalance(cluster: Cluster, parts: Sequence[Future], seed: int) -> list[Future]:
    """The same number of new parts, each with an even share of every old one.

    Workers send the rows to each other. Where the parts are too many for one group, they exchange
    rows in two rounds: first among parts that are a stride apart, and then among neighbours.
    """
    balanced = list(parts)
    places = np.arange(len(parts))
    stride = math.ceil(len(parts) / _MAX_GROUP)
    rounds = [[places[first::stride] for first in range(stride)]]
    if stride > 1:
        rounds.append(np.array_split(places, len(parts) // stride))
    for round_number, groups in enumerate(rounds):
        for group in groups:
            _exchange_rows(cluster, balanced, group.tolist(), (seed, round_number))
    return balanced


def _exchange_rows(
    cluster: Cluster, parts: list[Future], group: list[int], seed: tuple[int, ...]
) -> None:
    """Replace each part of the group by one with an even share of all the group's parts."""
    size = len(group)
    shares_by_sender = []
    for turn, sender in enumerate(group):
        # The first positions get the rows that are left over, so they go to the parts in turn.
        positions = np.roll(range(size), turn).tolist()
        calls = [(parts[sender], (*seed, sender), position, size) for position in positions]
        shares_by_sender.append(cluster.map(_share, calls))
    for k, receiver in enumerate(group):
        received = [shares[k] for shares in shares_by_sender]
        parts[receiver] = cluster.submit(_join, (*seed, receiver), *received)


def _share(part: Batch, seed: tuple[int, ...], position: int, size: int) -> Batch:
    """One of ``size`` shares of a part, with the part's own mix of classes."""
    shuffled = np.random.default_rng(seed).permutation(len(part))
    by_class = shuffled[np.argsort(part.labels[shuffled], kind="stable")]
    return part.take(np.sort(by_class[position::size]))


def _join(seed: tuple[int, ...], *shares: Batch) -> Batch:
    """One part of these shares, with its rows shuffled."""
    part = Batch.join(*shares)
    return part.take(np.random.default_rng(seed).permutation(len(part)))
