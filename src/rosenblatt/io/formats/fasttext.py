"""fastText's lines: a text, with its label among the words as ``__label__good``."""

import re
from collections.abc import Iterator

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.column import Column
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table
from rosenblatt.messages import Location, Note, listed
from rosenblatt.options import ReadOptions

_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    for block in source.filled_lines(options):
        texts, labels = [], []
        for number, line in block:
            pieces = _LABEL.split(line)
            if len(found := list(dict.fromkeys(pieces[1::2]))) > 1:
                why = f": the line has several labels, {listed(found, 4)}. A row takes only one."
                raise InputError(Location(source.name, number), why)
            texts.append("".join(pieces[::2]))
            labels.append("".join(found))
        columns = {"text": Column.of_text(texts), "label": Column.of_text(labels)}
        lines = np.array([number for number, _ in block])
        # With no header and no separator, so that a model takes plain lines as its text too.
        yield Table(
            source.name, columns, lines, named=False, declared={"text": "text"}, separator=""
        )
