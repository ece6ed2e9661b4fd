"""LIBSVM's sparse rows: a label, then ``index:value`` for each value that is not 0."""

import math
import re
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from rosenblatt.common.limits import MAX_FEATURE_INDEX
from rosenblatt.common.messages import Location, Note, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.column import Column
from rosenblatt.io.source import Source
from rosenblatt.io.table import SparseBlock, Table

_PAIRS = re.compile(r"(?:[0-9]{1,9}:[-+.0-9eE]++(?:\s++|$))*+")
_QUERY = re.compile(r"^qid:\S+\s*")


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    for block in source.filled_lines(options):
        labels, rests, lines = [], [], []
        for number, line in block:
            if line := line.partition("#")[0].strip():
                label, *rest = line.split(maxsplit=1)
                label, rest = ("", [line]) if ":" in label else (label, rest)
                labels.append(label)
                rests.append(_QUERY.sub("", "".join(rest)))
                lines.append(number)
        if lines:
            matrix = _matrix(rests)
            if matrix is None:
                faults = ((line, _fault(rest)) for line, rest in zip(lines, rests, strict=True))
                at, fault = next(pair for pair in faults if pair[1])
                raise InputError(Location(source.name, at), f": {fault}.")
            columns = {"label": Column.of_text(labels)}
            yield Table(
                source.name, columns, np.array(lines), block=SparseBlock(matrix, by_index=True)
            )


def _matrix(rests: list[str]) -> sparse.csr_array | None:
    """The rows, or None if any has a fault."""
    text = " ".join(filter(None, rests))
    if not _PAIRS.fullmatch(text):
        return None
    try:
        numbers = np.array(text.replace(":", " ").split(), np.float64)
    except ValueError:
        return None
    indices, values = numbers[::2].astype(np.int32), numbers[1::2].copy()
    width = int(indices.max(initial=0)) + 1
    if width > MAX_FEATURE_INDEX + 1 or not np.isfinite(values).all():
        return None
    ends = np.cumsum([0, *(rest.count(":") for rest in rests)], dtype=np.int32)
    matrix = sparse.csr_array((values, indices, ends), (len(rests), width))
    matrix.sum_duplicates()
    return matrix if matrix.nnz == len(numbers) // 2 else None


def _fault(rest: str) -> str | None:
    seen = set()
    for pair in rest.split():
        index, colon, value = pair.partition(":")
        if not (colon and index.isascii() and index.isdecimal()):
            return f"{quoted(pair)} is not index:value, with a whole index from 0"
        if len(index) > 9 or int(index) > MAX_FEATURE_INDEX:
            return f"the index of {quoted(pair)} is past the limit of {MAX_FEATURE_INDEX:,}"
        if not (_PAIRS.fullmatch(pair) and _is_finite(value)):
            return f"the value of {quoted(pair)} is not a finite number"
        if int(index) in seen:
            return f"the index {index} comes twice"
        seen.add(int(index))
    return None


def _is_finite(value: str) -> bool:
    try:
        return math.isfinite(float(value))
    except ValueError:
        return False
