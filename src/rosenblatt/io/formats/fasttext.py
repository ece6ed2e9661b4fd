"""Read fastText's lines: a text, with its label among the words as ``__label__good``."""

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
from rosenblatt.io.source import Source, count_lines, numbered_lines, split_lines
from rosenblatt.io.table import Table

_PREFIX = "__label__"
#: A label anywhere in a line, with the spaces after it. The group is the label without its prefix.
_LABEL_IN_LINE = re.compile(rf"(?<!\S){_PREFIX}(\S*)\s*")
_LABEL_WORD = re.compile(rf"{_PREFIX}\S*")
#: One thread decodes the text, and it cannot keep more threads than these busy.
_MAX_THREADS = 4


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    """Read the file in chunks with the columns "text" and "label"."""
    blocks = _with_line_numbers(source.blocks(options.encoding))
    table_of_block = partial(_table, source.name, options.skip or 0)
    for table in in_order(table_of_block, blocks, _MAX_THREADS):
        if len(table):
            yield table


def _with_line_numbers(blocks: Iterator[str]) -> Iterator[tuple[str, np.ndarray]]:
    start = 1
    for block in blocks:
        stop = start + count_lines(block)
        yield block, np.arange(start, stop)
        start = stop


def _table(name: str, skip: int, numbered_block: tuple[str, np.ndarray]) -> Table:
    block, lines = numbered_block
    first_line = int(lines[0])
    cells = _with_labels_first(block, len(lines)) if first_line > skip else None
    if cells is None:
        filled = numbered_lines(split_lines(block), first_line, skip)
        lines = np.array([number for number, _ in filled])
        cells = _line_by_line(name, filled)
    texts, labels = cells
    columns = {"text": Column.of(texts), "label": Column.of(labels)}
    # The table has no header and no separator, so its model also takes plain lines as its text.
    return Table(name, columns, lines, named=False, declared={"text": "text"}, separator="")


def _with_labels_first(block: str, n_lines: int) -> tuple[pa.Array, pa.Array] | None:
    """The texts and the labels, split all at once by Arrow.

    This gives None unless each line is one label, a space and its text.
    """
    data = np.frombuffer(block.encode(), np.uint8)
    starts = np.append(0, np.flatnonzero(data[:-1] == ord("\n")) + 1)
    if len(starts) != n_lines:  # Some lines end in a lone CR.
        return None
    spaces = to_numpy(pc.find_substring(_cut_at(data, starts), " "))
    if spaces.min() < 0:
        return None

    # Cutting each line at its first space gives first words and texts in turn.
    halves = _cut_at(data, np.column_stack([starts, starts + spaces]).ravel())
    first_words = halves.take(number_array(np.arange(0, 2 * n_lines, 2)))
    texts = halves.take(number_array(np.arange(1, 2 * n_lines, 2)))
    if not all(map(_LABEL_WORD.fullmatch, first_words.unique().to_pylist())):
        return None
    if pc.any(pc.match_substring_regex(texts, _PREFIX)).as_py():
        return None
    return texts, pc.utf8_slice_codeunits(first_words, len(_PREFIX))


def _cut_at(data: np.ndarray, starts: np.ndarray) -> pa.Array:
    """The pieces of some UTF-8 that begin at ``starts``, without a copy of the bytes."""
    offsets = np.append(starts, len(data))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(starts), buffers)


def _line_by_line(name: str, lines: list[tuple[int, str]]) -> tuple[pa.Array, pa.Array]:
    """The texts and the labels of lines that may have their label anywhere, or have none."""
    texts = []
    labels = []
    for number, line in lines:
        # Splitting gives pieces of text and labels in turn.
        pieces = _LABEL_IN_LINE.split(line)
        distinct = list(dict.fromkeys(pieces[1::2]))
        if len(distinct) > 1:
            why = f": the line has several labels, {listed(distinct, 4)}. A row takes only one."
            raise InputError(Location(name, number), why)
        texts.append("".join(pieces[::2]))
        labels.append(distinct[0] if distinct else "")
    return text_array(texts), text_array(labels)
