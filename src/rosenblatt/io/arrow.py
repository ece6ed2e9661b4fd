"""Arrow arrays to and from Python and NumPy.

``pyarrow.array``, ``pyarrow.scalar`` and ``to_numpy`` would do this, but each imports pandas where
it is installed, which doubles the time of a small command.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

TEXT = pa.large_string()


def release_memory() -> None:
    """Arrow's allocator and the system's each keep what was freed, though the other needs it."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def text_array(cells: Sequence[str]) -> pa.Array:
    """A lone surrogate, which no UTF-8 holds, becomes a question mark."""
    joined = "".join(cells)
    sizes = map(len, cells if joined.isascii() else (c.encode(errors="replace") for c in cells))
    offsets = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(np.fromiter(sizes, np.int64, len(cells)), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined.encode(errors="replace"))]
    return pa.Array.from_buffers(TEXT, len(cells), buffers)


def utf8_bytes(cells: pa.Array) -> np.ndarray:
    """The bytes of some ``TEXT``, one cell after the other."""
    _, offsets, content = cells.buffers()
    ends = np.frombuffer(offsets, np.int64)[cells.offset :]
    return np.frombuffer(content or b"", np.uint8)[ends[0] : ends[len(cells)]]


def number_array(numbers: np.ndarray) -> pa.Array:
    native = numbers.dtype.newbyteorder("=") if numbers.itemsize <= 8 else np.dtype(np.float64)
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers, native))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(native), len(numbers), buffers)


def integers(array: pa.Array) -> np.ndarray:
    """The ticks of timestamps or durations. Nulls become 0."""
    return to_numpy(array.cast(pa.int64()).fill_null(number_array(np.zeros(1, np.int64))[0]))


def to_numpy(array: pa.Array) -> np.ndarray:
    """Numbers or booleans, which are not to be written to. Nulls become NaN."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    if array.null_count:
        floats = array if pa.types.is_floating(array.type) else array.cast(pa.float64(), safe=False)
        array = floats.fill_null(number_array(np.array([np.nan])).cast(floats.type)[0])
    return np.from_dlpack(array)
