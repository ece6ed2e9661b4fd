"""One column of a table, kept as an Arrow array in the type that its source gave it.

The functions at the end convert to and from Arrow by hand. ``pyarrow.array``, ``pyarrow.scalar``
and ``Array.to_numpy`` each import pandas where it is installed, which would double the time of a
small command.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, SupportsFloat, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.io.cells import spell

#: The one Arrow type in which text is kept.
TEXT = pa.large_string()
#: A choice of rows, as NumPy takes it.
RowIndex = slice | list[int] | np.ndarray
Result = TypeVar("Result")

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
#: A float64 holds every integer below this exactly.
_MAX_EXACT_INTEGER = 2**53
#: How many cells show whether a column of text has mostly distinct numerals.
_CELLS_JUDGED = 256
#: Not every version of Arrow can hash a float16, so its bits are hashed as an integer.
_HASHED_AS = {pa.float16(): pa.uint16()}


@dataclass(frozen=True)
class Column:
    """Row ``i`` holds ``values[codes[i]]``, so that a repeated cell is stored and parsed once."""

    #: Numbers, timestamps, or text without outer spaces or nulls. A value may occur twice.
    values: pa.Array
    codes: np.ndarray
    #: For text whose source typed some cells as numbers: each value's number, or else NaN.
    numbers: np.ndarray | None = None
    _cache: dict[object, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, cells: pa.Array) -> "Column":
        """A column from any Arrow type that ``is_readable``. A duration becomes its seconds."""
        kind = cells.type
        if is_string(kind):
            return _text_column(cells.cast(TEXT))
        if pa.types.is_dictionary(kind):
            return cls.of(decoded(cells))
        if pa.types.is_duration(kind):
            return cls.of_numbers(_seconds_of_durations(cells))
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            zone = kind.tz if pa.types.is_timestamp(kind) else None
            return _one_value_a_row(cells.cast(pa.timestamp("us", zone), safe=False))
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return _one_value_a_row(cells)
        return cls.of_cells(cells.to_pylist())

    @classmethod
    def of_text(cls, cells: Sequence[str]) -> "Column":
        return cls.of(text_array(cells))

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Column":
        return cls.of(number_array(numbers))

    @classmethod
    def of_cells(cls, cells: Sequence[Any]) -> "Column":
        """A column from Python's values, which may be of several types. None is missing."""
        kinds = set(map(type, cells)) - {type(None)}
        if kinds and kinds <= {int, float}:
            largest = max(map(abs, filter(None, cells)), default=0)
            if largest < _MAX_EXACT_INTEGER:
                return cls.of_numbers(np.array(cells, np.float64))

        if any(issubclass(kind, timedelta) for kind in kinds):
            cells = [_seconds(cell) if isinstance(cell, timedelta) else cell for cell in cells]
            kinds = set(map(type, cells))
        texts = list(map(spell, cells))
        number_kinds = {kind for kind in kinds if issubclass(kind, Real | Decimal)} - {bool}
        if not number_kinds:
            return cls.of_text(texts)

        # The numbers are kept beside the text, so that they are not parsed by a decimal mark.
        numbers = [_float(cell) if type(cell) in number_kinds else np.nan for cell in cells]
        values = pc.utf8_trim_whitespace(text_array(texts))
        return cls(values, np.arange(len(cells)), np.array(numbers))

    @classmethod
    def blank(cls, rows: int) -> "Column":
        """A column of empty cells."""
        return cls(text_array([""]), np.zeros(rows, np.uint8))

    @classmethod
    def join(cls, parts: Sequence["Column"]) -> "Column":
        """The parts one below the other. If their types differ, all become text."""
        if len({part.values.type for part in parts}) > 1:
            parts = [part.as_text() for part in parts]
        values = [part.values for part in parts]

        numbers = None
        if any(part.numbers is not None for part in parts):
            numbers = np.concatenate([part._numbers_or_nan() for part in parts])

        # Each part's codes are shifted past the values of the parts before it.
        code_type = np.min_scalar_type(sum(map(len, values)))
        codes = []
        start = 0
        for part in parts:
            codes.append(part.codes.astype(code_type) + code_type.type(start))
            start += len(part.values)
        return cls(pa.concat_arrays(values), np.concatenate(codes), numbers)

    def _numbers_or_nan(self) -> np.ndarray:
        if self.numbers is None:
            return np.full(len(self.values), np.nan)
        return self.numbers

    @property
    def is_text(self) -> bool:
        return self.values.type == TEXT

    @property
    def is_dates(self) -> bool:
        return pa.types.is_timestamp(self.values.type)

    def as_text(self) -> "Column":
        """The same column with text as its values. Numbers are kept beside the text."""
        if self.is_text:
            return self
        numbers = None if self.is_dates else to_numpy(self.values).astype(np.float64)
        return Column(text_array(self.texts()), self.codes, numbers)

    def texts(self, places: np.ndarray | None = None) -> list[str]:
        """``values`` as text: all of them, or those at ``places``."""
        values = self.values if places is None else self.values.take(number_array(places))
        if self.is_text:
            return values.to_pylist()
        if self.is_dates:
            stamps = (stamp or "" for stamp in values.cast(TEXT).to_pylist())
            return [stamp.replace(".000000", "").removesuffix(" 00:00:00") for stamp in stamps]
        if pa.types.is_floating(values.type):
            # NumPy keeps a float32, which has a shorter spelling than Python's float of it.
            return list(map(spell, to_numpy(values)))
        return list(map(spell, values.to_pylist()))

    def cells(self, rows: RowIndex = slice(None)) -> list[str]:
        """The cells of some rows, or of all, as text."""
        return self.texts(self.codes[rows])

    def cell(self, row: int) -> str:
        """The cell of one row, as text."""
        return self.cells([row])[0]

    def holds(self, cell: str) -> np.ndarray:
        """Whether each row is spelt as ``cell``."""
        is_equal = pc.equal(self.as_text().values, text_array([cell])[0])
        return to_numpy(is_equal)[self.codes]

    def counts(self) -> np.ndarray:
        """How many rows hold each of ``values``."""
        return np.bincount(self.codes, minlength=len(self.values))

    def take(self, rows: RowIndex) -> "Column":
        """Some of the rows. They share ``values`` and the cache with this column."""
        return replace(self, codes=self.codes[rows])

    def compacted(self) -> "Column":
        """The column without the values that no row holds, which ``take`` leaves in."""
        used, codes = np.unique(self.codes, return_inverse=True)
        values = self.values.take(number_array(used))
        codes = codes.astype(np.min_scalar_type(len(used)))
        numbers = None if self.numbers is None else self.numbers[used]
        return Column(values, codes, numbers)

    def distinct(self) -> "Column":
        """The column as text with no value twice, for work that Python does a value at a time."""
        once, places = self.cached(_distinct_values)
        return replace(once, codes=places.take(self.codes))

    def cached(self, work: Callable[..., Result], *arguments: object) -> Result:
        """Compute ``work(self, *arguments)`` once.

        Every column that ``take`` gives shares the result, so ``work`` may depend on ``values``
        but not on ``codes``.
        """
        key = (work, *arguments)
        if key not in self._cache:
            self._cache[key] = work(self, *arguments)
        return self._cache[key]

    def keeping_only(self, work: Callable[..., object]) -> "Column":
        """The column with what ``cached`` gives for ``work``, but with no cell left to read."""
        return Column(pa.nulls(len(self.values)), self.codes, _cache={(work,): self.cached(work)})

    @property
    def has_cells(self) -> bool:
        """Whether the cells can be read, as they can unless ``keeping_only`` has dropped them."""
        return not pa.types.is_null(self.values.type)

    def discard_kept(self) -> None:
        """Free what ``keeping_only`` has kept, for all that share it. It cannot be made again."""
        if not self.has_cells:
            self._cache.clear()
            release_memory()


def is_readable(kind: pa.DataType) -> bool:
    """Whether cells of this type are single values, not lists or records."""
    return not pa.types.is_nested(getattr(kind, "storage_type", kind))


def is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), TEXT, pa.string_view())


def decoded(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The cells as one array without a dictionary, and with any strings as ``TEXT``.

    Arrow's other strings hold at most 2 GB in one array, or cannot be picked by their codes.
    """
    if isinstance(cells, pa.ChunkedArray):
        parts = [decoded(chunk) for chunk in cells.chunks]
        return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
    if pa.types.is_dictionary(cells.type):
        return decoded(cells.dictionary).take(cells.indices)
    return cells.cast(TEXT) if is_string(cells.type) else cells


def _one_value_a_row(cells: pa.Array) -> Column:
    """A column that stores every cell, without looking for repeats."""
    return Column(cells, np.arange(len(cells), dtype=np.min_scalar_type(len(cells))))


def _text_column(cells: pa.Array) -> Column:
    if _are_varied_numerals(cells):
        return _one_value_a_row(cells)
    encoded = cells.dictionary_encode(null_encoding="encode")
    values = pc.utf8_trim_whitespace(encoded.dictionary)
    if values.null_count:
        values = values.fill_null(text_array([""])[0])
    codes = to_numpy(encoded.indices).astype(np.min_scalar_type(len(values)))
    return Column(values, codes)


def _are_varied_numerals(cells: pa.Array) -> bool:
    """Whether the cells are mostly distinct numerals, such as measurements, and need no trimming.

    Parsing all of those takes less time than finding their repeats.
    """
    if len(cells) < _CELLS_JUDGED or cells.null_count:
        return False
    sample = cells[:_CELLS_JUDGED]
    sample_bytes = utf8_bytes(sample)
    are_numerals = np.count_nonzero(sample_bytes <= ord("9")) > 0.9 * len(sample_bytes)
    if not are_numerals or len(sample.unique()) <= 0.9 * len(sample):
        return False
    # As signed bytes, everything beyond ASCII is negative. So this rules out any kind of space.
    return utf8_bytes(cells).view(np.int8).min() > ord(" ")


def _distinct_values(column: Column) -> tuple[Column, np.ndarray]:
    """A column of text with each value once, and the place in it of each of ``column.values``."""
    kind = column.values.type
    encoded = column.values.view(_HASHED_AS.get(kind, kind)).dictionary_encode("encode")
    once = _one_value_a_row(encoded.dictionary.view(kind)).as_text()
    places = to_numpy(encoded.indices).astype(once.codes.dtype)
    return Column(once.values, once.codes), places


def _seconds_of_durations(cells: pa.Array) -> np.ndarray:
    ticks_a_second = _TICKS_A_SECOND[cells.type.unit]
    whole_seconds, ticks = np.divmod(integers(cells), ticks_a_second)
    seconds = whole_seconds + ticks / ticks_a_second
    return np.where(to_numpy(cells.is_null()), np.nan, seconds)


def _seconds(span: timedelta) -> float:
    """The seconds, rounded as ``_seconds_of_durations`` rounds them."""
    return 86_400 * span.days + span.seconds + span.microseconds / 10**6


def _float(number: SupportsFloat) -> float:
    """The number as a float, or infinity if it is too large for one."""
    try:
        return float(number)
    except OverflowError:
        return np.inf


# Conversions to and from Arrow


def text_array(cells: Sequence[str]) -> pa.Array:
    """Strings as ``TEXT``. A lone surrogate, which UTF-8 cannot hold, becomes a question mark."""
    joined = "".join(cells)
    if joined.isascii():
        sizes = map(len, cells)
    else:
        sizes = map(len, (cell.encode(errors="replace") for cell in cells))
    offsets = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(np.fromiter(sizes, np.int64, len(cells)), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined.encode(errors="replace"))]
    return pa.Array.from_buffers(TEXT, len(cells), buffers)


def number_array(numbers: np.ndarray) -> pa.Array:
    """NumPy's numbers as Arrow's, which have the native byte order and at most 64 bits."""
    native = numbers.dtype.newbyteorder("=") if numbers.itemsize <= 8 else np.dtype(np.float64)
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers, native))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(native), len(numbers), buffers)


def to_numpy(array: pa.Array) -> np.ndarray:
    """Arrow's numbers or booleans as an array that must not be written to. Nulls become NaN."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    if array.null_count:
        if not pa.types.is_floating(array.type):
            array = array.cast(pa.float64(), safe=False)
        nan = number_array(np.array([np.nan])).cast(array.type)[0]
        array = array.fill_null(nan)
    return np.from_dlpack(array)


def integers(array: pa.Array) -> np.ndarray:
    """The ticks of timestamps or durations. Nulls become 0."""
    zero = number_array(np.zeros(1, np.int64))[0]
    return to_numpy(array.cast(pa.int64()).fill_null(zero))


def utf8_bytes(cells: pa.Array) -> np.ndarray:
    """The bytes of some ``TEXT``, one cell after the other."""
    _, offsets, content = cells.buffers()
    starts = np.frombuffer(offsets, np.int64)[cells.offset :]
    return np.frombuffer(content or b"", np.uint8)[starts[0] : starts[len(cells)]]


def release_memory() -> None:
    """Return freed memory. Arrow's allocator and the system's each keep it from the other."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
