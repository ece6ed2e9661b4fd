"""Seeded choices of rows that keep each class's share."""

import numpy as np


def _ranks(labels: np.ndarray, seed: int) -> np.ndarray:
    """Each row's place once the rows are shuffled, then sorted by class."""
    shuffled = np.random.RandomState(seed).permutation(len(labels))
    ranks = np.empty(len(labels), np.int64)
    ranks[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels))
    return ranks


def held_out(labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Whether each row is among the ``share`` held out. Every class keeps a row to train on.

    >>> held_out(np.array([0] * 8 + [1] * 4), 0.25, seed=0).sum().item()
    3
    """
    counts = np.bincount(labels)
    ends = np.cumsum(counts)
    # Rounding the running total keeps the whole share right however small the classes are.
    quotas = np.minimum(np.diff(np.round(ends * share), prepend=0), counts - 1)
    return _ranks(labels, seed) < (ends - counts + quotas)[labels]


def folds(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0."""
    return _ranks(labels, seed) % count
