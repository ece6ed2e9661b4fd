"""One column of a table, in the type that its source gave it, as an Arrow array.

``pyarrow.array``, ``pyarrow.scalar`` and ``to_numpy`` would do this, but each imports pandas where
it is installed, which doubles the time of a small command.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.io.cells import spell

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


Result = TypeVar("Result")
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_WHOLE_FLOATS = 2**53
_CELLS_JUDGED = 256
_BITS = {pa.float16(): pa.uint16()}  # for a type that not every Arrow can hash


@dataclass(frozen=True)
class Column:
    """Row ``i`` holds ``values[codes[i]]``, so that a repeated cell is stored and parsed once."""

    values: pa.Array  # text without outer spaces or nulls, numbers, or timestamps; they may repeat
    codes: np.ndarray
    #: Beside text: the number that each value is, where the source says so; else NaN.
    numbers: np.ndarray | None = None
    _cache: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, cells: pa.Array) -> "Column":
        """From any Arrow type that ``is_readable``. A duration becomes its seconds."""
        kind, types = cells.type, pa.types
        if types.is_string(kind) or kind in (TEXT, pa.string_view()):
            if _are_varied_numerals(cells := cells.cast(TEXT)):
                return cls._each_once(cells)
            coded = cells.dictionary_encode(null_encoding="encode")
            values = pc.utf8_trim_whitespace(coded.dictionary)
            values = values.fill_null(text_array([""])[0]) if values.null_count else values
            return cls(values, to_numpy(coded.indices).astype(np.min_scalar_type(len(values))))
        if types.is_dictionary(kind):
            return cls.of(cells.dictionary_decode())
        if types.is_duration(kind):
            whole, part = np.divmod(integers(cells), _TICKS_A_SECOND[kind.unit])
            seconds = whole + part / _TICKS_A_SECOND[kind.unit]
            return cls.of_numbers(np.where(to_numpy(cells.is_null()), np.nan, seconds))
        if types.is_date(kind) or types.is_timestamp(kind):
            cells = cells.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
        elif not (types.is_integer(kind) or types.is_floating(kind)):
            return cls.of_cells(cells.to_pylist())
        return cls._each_once(cells)

    @classmethod
    def _each_once(cls, cells: pa.Array) -> "Column":
        return cls(cells, np.arange(len(cells), dtype=np.min_scalar_type(len(cells))))

    @classmethod
    def of_text(cls, cells: Sequence[str]) -> "Column":
        return cls.of(text_array(cells))

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Column":
        return cls.of(number_array(numbers))

    @classmethod
    def of_cells(cls, cells: Sequence[Any]) -> "Column":
        """From Python's values, which may be of several types. None is missing."""
        kinds = set(map(type, cells)) - {type(None)}
        if (
            kinds
            and kinds <= {int, float}
            and max(map(abs, filter(None, cells)), default=0) < _WHOLE_FLOATS
        ):
            return cls.of_numbers(np.array(cells, np.float64))
        cells = (
            list(map(_seconds, cells)) if any(issubclass(k, timedelta) for k in kinds) else cells
        )
        texts = list(map(spell, cells))
        typed = tuple(
            k for k in set(map(type, cells)) if issubclass(k, Real | Decimal) and k is not bool
        )
        if not typed:
            return cls.of_text(texts)
        numbers = np.array([_float(cell) if type(cell) in typed else np.nan for cell in cells])
        return cls(pc.utf8_trim_whitespace(text_array(texts)), np.arange(len(cells)), numbers)

    @classmethod
    def blank(cls, rows: int) -> "Column":
        return cls(text_array([""]), np.zeros(rows, np.uint8))

    @classmethod
    def join(cls, parts: Sequence["Column"]) -> "Column":
        if len({part.values.type for part in parts}) > 1:
            parts = [part.as_text() for part in parts]
        values, numbers = [part.values for part in parts], None
        if any(part.numbers is not None for part in parts):
            each = (
                np.full(len(p.values), np.nan) if p.numbers is None else p.numbers for p in parts
            )
            numbers = np.concatenate(list(each))
        starts = np.cumsum([0, *map(len, values)])
        dtype = np.min_scalar_type(starts[-1])
        shifted = zip(parts, starts.astype(dtype), strict=False)
        codes = [part.codes.astype(dtype) + start for part, start in shifted]
        return cls(pa.concat_arrays(values), np.concatenate(codes), numbers)

    @property
    def is_text(self) -> bool:
        return self.values.type == TEXT

    @property
    def is_dates(self) -> bool:
        return pa.types.is_timestamp(self.values.type)

    def as_text(self) -> "Column":
        if self.is_text:
            return self
        numbers = None if self.is_dates else to_numpy(self.values).astype(np.float64)
        return Column(text_array(self.texts()), self.codes, numbers)

    def texts(self, places: np.ndarray | None = None) -> list[str]:
        """``values`` as text: all, or those at ``places``."""
        values = self.values if places is None else self.values.take(number_array(places))
        if self.is_dates:
            cells = (cell or "" for cell in values.cast(TEXT).to_pylist())
            return [cell.replace(".000000", "").removesuffix(" 00:00:00") for cell in cells]
        if pa.types.is_floating(values.type):  # a float32 has a shorter spelling than its float64
            return list(map(spell, to_numpy(values)))
        return values.to_pylist() if self.is_text else list(map(spell, values.to_pylist()))

    def cells(self, rows: Any = slice(None)) -> list[str]:
        return self.texts(self.codes[rows])

    def cell(self, row: int) -> str:
        return self.cells([row])[0]

    def holds(self, cell: str) -> np.ndarray:
        """Whether each row is spelt as ``cell``."""
        return to_numpy(pc.equal(self.as_text().values, text_array([cell])[0]))[self.codes]

    def counts(self) -> np.ndarray:
        """How many rows hold each of ``values``."""
        return np.bincount(self.codes, minlength=len(self.values))

    def take(self, rows: Any) -> "Column":
        return replace(self, codes=self.codes[rows])

    def compacted(self) -> "Column":
        """Without the values that no row holds, which ``take`` keeps."""
        used, codes = np.unique(self.codes, return_inverse=True)
        values, numbers = self.values.take(number_array(used)), self.numbers
        codes = codes.astype(np.min_scalar_type(len(used)))
        return Column(values, codes, None if numbers is None else numbers[used])

    def distinct(self) -> "Column":
        """With each value once, for work that Python does a value at a time. It is only text."""
        values, places = self.cached(_distinct)
        return replace(values, codes=places.take(self.codes))

    def cached(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """``work(self, *arguments)``, a function of ``values``: all choices of rows share it."""
        key = (work, *arguments)
        if key not in self._cache:
            self._cache[key] = work(self, *arguments)
        return self._cache[key]


def _distinct(column: Column) -> tuple[Column, np.ndarray]:
    values = column.values
    coded = values.view(_BITS.get(values.type, values.type)).dictionary_encode("encode")
    once = Column._each_once(coded.dictionary.view(values.type)).as_text()
    places = to_numpy(coded.indices).astype(once.codes.dtype)
    return Column(once.values, once.codes), places


def _are_varied_numerals(cells: pa.Array) -> bool:
    """Such as measurements, which are parsed in less time than it takes to find their repeats."""
    if len(cells) < _CELLS_JUDGED or cells.null_count:
        return False
    first = utf8_bytes(some := cells[:_CELLS_JUDGED])
    are_numerals = np.count_nonzero(first <= ord("9")) > 0.9 * len(first)
    if not (are_numerals and len(some.unique()) > 0.9 * len(some)):
        return False
    return utf8_bytes(cells).view(np.int8).min() > ord(" ")  # no space to trim, in ASCII or beyond


def is_readable(kind: pa.DataType) -> bool:
    """Whether cells of this type are single values, not lists or records."""
    return not pa.types.is_nested(getattr(kind, "storage_type", kind))


def _seconds(cell: Any) -> Any:
    """As ``Column.of`` rounds them."""
    if not isinstance(cell, timedelta):
        return cell
    return 86_400 * cell.days + cell.seconds + cell.microseconds / 10**6


def _float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return np.inf
