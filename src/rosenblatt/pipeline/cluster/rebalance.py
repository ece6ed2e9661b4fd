"""Spreading rows across the parts, where some parts would otherwise see too few of a class."""

import math
from collections.abc import Sequence

import numpy as np
from distributed import Future

from rosenblatt.pipeline.cluster.connection import Cluster
from rosenblatt.training.batches import Batch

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
