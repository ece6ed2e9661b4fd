"""fastText's lines: a text, with its label among the words as ``__label__good``."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import Location, Note, listed
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.threads import in_order
from rosenblatt.errors import InputError
from rosenblatt.io.column import TEXT, Column, number_array, text_array, to_numpy
from rosenblatt.io.source import Source, count_lines, split_lines
from rosenblatt.io.table import Table

_MARK = "__label__"
_LABEL = re.compile(rf"(?<!\S){_MARK}(\S*)\s*")
_HEAD = re.compile(rf"{_MARK}\S*")
_MAX_THREADS = 4  # one thread decodes the text, and feeds no more


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    blocks = _numbered(source.blocks(options.encoding))
    table_of = partial(_table, source.name, options.skip or 0)
    return (table for table in in_order(table_of, blocks, _MAX_THREADS) if len(table))


def _numbered(blocks: Iterator[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Each with the numbers of its lines."""
    first = 1
    for block in blocks:
        yield block, np.arange(first, first := first + count_lines(block))


def _table(name: str, skip: int, numbered: tuple[str, np.ndarray]) -> Table:
    block, lines = numbered
    if lines[0] <= skip or not (cells := _with_labels_first(block, len(lines))):
        each = zip(lines.tolist(), split_lines(block), strict=False)
        filled = [(number, line) for number, line in each if number > skip and not line.isspace()]
        lines, cells = np.array([number for number, _ in filled]), _line_by_line(name, filled)
    columns = {"text": Column.of(cells[0]), "label": Column.of(cells[1])}
    # With no header and no separator, so that a model takes plain lines as its text too.
    return Table(name, columns, lines, named=False, declared={"text": "text"}, separator="")


def _with_labels_first(block: str, n_lines: int) -> tuple[pa.Array, pa.Array] | None:
    """The texts and the labels, if each line is one label, a space and its text."""
    data = np.frombuffer(block.encode(), np.uint8)
    ends = np.append(0, np.flatnonzero(data[:-1] == ord("\n")) + 1)
    if len(ends) != n_lines:  # some end in a lone CR
        return None
    buffers = [None, pa.py_buffer(np.append(ends, len(data))), pa.py_buffer(data)]
    lines = pa.Array.from_buffers(TEXT, n_lines, buffers)
    spaces = to_numpy(pc.find_substring(lines, " "))
    if spaces.min() < 0:
        return None
    buffers[1] = pa.py_buffer(np.append(np.column_stack([ends, ends + spaces]), len(data)))
    halves = pa.Array.from_buffers(TEXT, 2 * n_lines, buffers)
    heads, texts = (halves.take(number_array(np.arange(k, 2 * n_lines, 2))) for k in (0, 1))
    is_regular = all(map(_HEAD.fullmatch, heads.unique().to_pylist()))
    if not is_regular or pc.any(pc.match_substring_regex(texts, _MARK)).as_py():
        return None
    return texts, pc.utf8_slice_codeunits(heads, len(_MARK))


def _line_by_line(name: str, lines: list[tuple[int, str]]) -> tuple[pa.Array, pa.Array]:
    texts, labels = [], []
    for number, line in lines:
        pieces = _LABEL.split(line)
        if len(found := list(dict.fromkeys(pieces[1::2]))) > 1:
            why = f": the line has several labels, {listed(found, 4)}. A row takes only one."
            raise InputError(Location(name, number), why)
        texts.append("".join(pieces[::2]))
        labels.append("".join(found))
    return text_array(texts), text_array(labels)
