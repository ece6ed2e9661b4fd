"""Dealing rows across the parts, where some parts would otherwise see too few of a class."""

import math
from collections.abc import Sequence

import numpy as np
from distributed import Future

from rosenblatt.pipeline.cluster.connection import Cluster
from rosenblatt.training.batches import Batch

_MAX_PLAYERS = 32  # in one round, which takes a task for every pair of them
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


def deal(cluster: Cluster, parts: Sequence[Future], seed: int) -> list[Future]:
    """As many parts again, each with an even share of every old one. Workers do the sending.

    Many parts deal in two rounds: among every so-manyth part, then among neighbours.
    """
    dealt, places = list(parts), np.arange(len(parts))
    stride = math.ceil(len(parts) / _MAX_PLAYERS)
    rounds = [[places[first::stride] for first in range(stride)]]
    if stride > 1:
        rounds.append(np.array_split(places, len(parts) // stride))
    for number, tables in enumerate(rounds):
        for players in (table.tolist() for table in tables):
            size, hands = len(players), []
            for turn, giver in enumerate(players):
                # The odd rows left over go to other players each turn.
                seats, key = np.roll(range(size), turn).tolist(), (seed, number, giver)
                hands.append(cluster.map(_hand, ((dealt[giver], key, s, size) for s in seats)))
            for taker, hand in zip(players, zip(*hands, strict=True), strict=True):
                dealt[taker] = cluster.submit(_pick_up, (seed, number, taker), *hand)
    return dealt


def _hand(part: Batch, seed: tuple[int, ...], seat: int, players: int) -> Batch:
    """One player's share of a part, with the part's own mix of classes."""
    order = np.random.default_rng(seed).permutation(len(part))
    order = order[np.argsort(part.labels[order], kind="stable")]
    return part.take(np.sort(order[seat::players]))


def _pick_up(seed: tuple[int, ...], *hands: Batch) -> Batch:
    part = Batch.join(*hands)
    return part.take(np.random.default_rng(seed).permutation(len(part)))
