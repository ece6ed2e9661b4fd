"""Seeds and shuffles."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rosenblatt.core.shuffle import RowOrder, reorder

SEED_LIMIT = 2**31 - 1


def generator(random_state: Any) -> Any:
    """The generator that ``random_state`` stands for in scikit-learn: NumPy's own for None."""
    if random_state is None:
        return np.random
    return random_state if hasattr(random_state, "randint") else np.random.RandomState(random_state)


def draw_seed(random: Any) -> int:
    return int(random.randint(1, SEED_LIMIT))


def cached_if_seeded(draw: Callable[..., Any]) -> Callable[..., Any]:
    """For a function of ``random_state``: seeding a generator takes longer than a small fit."""
    cached = functools.lru_cache(maxsize=256)(draw)
    return lambda seed, *more: (cached if isinstance(seed, int | np.integer) else draw)(seed, *more)


def row_order(n_rows: int, seed: int | None, restarts: bool = False) -> RowOrder:
    """A new shuffle for each epoch; or without a seed, the order of the file."""
    rows = np.arange(n_rows, dtype=np.int32 if n_rows < 2**31 else np.int64)
    state = 0 if seed is None else max(seed, 1)  # zero would stay zero
    return RowOrder(rows, np.array([state], np.int64), restarts, rows[:0], seed is not None)


def repeated_order(n_rows: int, seed: int | None) -> RowOrder:
    """scikit-learn's: each epoch shuffles the last one's order again, from the same seed."""
    order = row_order(n_rows, seed)
    rows = order.rows.copy() if order.is_shuffled else order.rows
    reorder(order)
    return RowOrder(rows, order.seed, False, order.rows, order.is_shuffled)
