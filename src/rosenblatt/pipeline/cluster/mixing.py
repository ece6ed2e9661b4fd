"""Iterative parameter mixing (McDonald, Hall and Mann, 2010).

Each epoch every part starts from the same weights and makes one pass where it lies. The next
epoch starts from the mean of their results, weighted by the updates that each made.
"""

import math
import time
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np
from distributed import Future

from rosenblatt.common.progress import Progress
from rosenblatt.models.fit import Fit
from rosenblatt.pipeline.cluster.connection import Cluster, folded
from rosenblatt.pipeline.cluster.rebalance import is_uneven, rebalance
from rosenblatt.preprocessing.units import Units
from rosenblatt.training.batches import Batch, BatchResult, BatchRules, one_pass
from rosenblatt.training.state import TrainingState, rules_for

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
