"""Arrays for vector instructions."""

import math
from typing import Any

import numpy as np

from rosenblatt.core.fast.deferred_loss import LEDGER_ROWS
from rosenblatt.core.jit.lanes import CACHE_LINE, LANES


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Zeros that begin on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def round_up(count: Any, step: int) -> Any:
    return -(-count // step) * step


def blank_ledger(columns: int) -> np.ndarray:
    return aligned_zeros((LEDGER_ROWS, round_up(columns, LANES) + LANES))
