"""Seeds and shuffles."""

from typing import Any

import numpy as np

from rosenblatt.core.shuffle import permute_again, shuffle

SEED_LIMIT = 2**31 - 1
_SWAPS_A_CALL = 1 << 21


def generator(random_state: Any) -> Any:
    """The generator that ``random_state`` stands for in scikit-learn: NumPy's own for None."""
    if random_state is None:
        return np.random
    return random_state if hasattr(random_state, "randint") else np.random.RandomState(random_state)


def draw_seed(random: Any) -> int:
    return int(random.randint(1, SEED_LIMIT))


def permute(order: np.ndarray, state: int) -> int:
    """Shuffle ``order`` in place. Returns the generator's next state."""
    for start in range(0, len(order), _SWAPS_A_CALL):
        state = shuffle(order, state, start, start + _SWAPS_A_CALL)
    return state


class RepeatedShuffle:
    """scikit-learn's orders: each epoch shuffles the last one's order again, from the same seed."""

    def __init__(self, order: np.ndarray, seed: int | None) -> None:
        """``order`` is 0, 1, 2 and so on, and is changed in place. Without a seed it stays so."""
        self.order, self.permutation = order, order[:0]
        if seed is not None:
            self.permutation = order.copy()
            permute(self.permutation, seed)

    def next_order(self) -> np.ndarray:
        for start in range(0, len(self.permutation), _SWAPS_A_CALL):
            permute_again(self.order[start : start + _SWAPS_A_CALL], self.permutation)
        return self.order
