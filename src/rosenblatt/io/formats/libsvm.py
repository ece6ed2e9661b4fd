"""Read LIBSVM's sparse rows: a label, then ``index:value`` for each value that is not 0."""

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

#: Any number of ``index:value``, with spaces between them.
_PAIRS = re.compile(r"(?:[0-9]{1,9}:[-+.0-9eE]++(?:\s++|$))*+")
#: The query id that a file for ranking has after the label. It is ignored.
_QUERY_ID = re.compile(r"^qid:\S+\s*")


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    """Read the file in chunks, each with a column "label" and a sparse block."""
    for block in source.filled_lines(options):
        labels = []
        rows = []
        lines = []
        for number, line in block:
            text = line.partition("#")[0].strip()
            if not text:
                continue
            label, *rest = text.split(maxsplit=1)
            pairs = "".join(rest)
            if ":" in label:  # The row has no label, and starts with a pair.
                label = ""
                pairs = text
            labels.append(label)
            rows.append(_QUERY_ID.sub("", pairs))
            lines.append(number)
        if not lines:
            continue
        matrix = _matrix(rows)
        if matrix is None:
            raise _first_error(source.name, lines, rows)
        columns = {"label": Column.of_text(labels)}
        yield Table(source.name, columns, np.array(lines), block=SparseBlock(matrix, by_index=True))


def _matrix(rows: list[str]) -> sparse.csr_array | None:
    """Parse the pairs of all rows at once. This gives None if any row has a fault."""
    text = " ".join(filter(None, rows))
    if not _PAIRS.fullmatch(text):
        return None
    try:
        numbers = np.array(text.replace(":", " ").split(), np.float64)
    except ValueError:
        return None
    indices = numbers[::2].astype(np.int32)
    values = numbers[1::2].copy()
    n_pairs = len(values)
    width = int(indices.max(initial=0)) + 1
    if width > MAX_FEATURE_INDEX + 1 or not np.isfinite(values).all():
        return None
    row_sizes = [row.count(":") for row in rows]
    indptr = np.cumsum([0, *row_sizes], dtype=np.int32)
    matrix = sparse.csr_array((values, indices, indptr), (len(rows), width))
    # This sorts each row. If it also merges entries, a row had an index twice.
    matrix.sum_duplicates()
    return matrix if matrix.nnz == n_pairs else None


def _first_error(source: str, lines: list[int], rows: list[str]) -> InputError:
    """Go through rows that ``_matrix`` has refused, to name the line and its fault."""
    for line, row in zip(lines, rows, strict=True):
        fault = _fault_of(row)
        if fault:
            return InputError(Location(source, line), f": {fault}.")
    raise AssertionError("The rows were refused, but none has a fault.")


def _fault_of(row: str) -> str | None:
    seen = set()
    for pair in row.split():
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
