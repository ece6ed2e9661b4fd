"""Arrays for vector instructions."""

import math
from typing import Any

import numpy as np

from rosenblatt.core.jit import CACHE_LINE


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Zeros that begin on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step
