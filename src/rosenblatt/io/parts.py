"""Data as the files that it stands for, and several files as parts of one table."""

import errno
import glob
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rosenblatt.common.messages import Location, Message, Note, listed
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.builtin import BUILT_IN
from rosenblatt.io.column import Column
from rosenblatt.io.schema import Schema
from rosenblatt.io.table import Table

#: A path, a pattern, a list of those, ``-``, a built-in name, a frame, or a table made of one.
Data = Any


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def paths_of(data: Data) -> list[str]:
    """No files for a frame. Those of a pattern come with ``part-2`` before ``part-10``."""
    paths = [path for given in _given(data) for path in _expanded(given)]
    seen: set[Path] = set()
    for path in paths:
        if Path(path).resolve() in seen:
            raise InputError(f"{path} is named twice, which would count its rows twice.")
        seen.add(Path(path).resolve())
    return paths


def name_of(data: Data) -> str:
    names = ["standard input" if path == "-" else path for path in _given(data)]
    return ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1:,} more files"


def is_built_in(path: str) -> bool:
    return path in BUILT_IN and not Path(path).is_file()


def is_pipe(path: str) -> bool:
    """Whether it can be read only once."""
    return path == "-" or (Path(path).exists() and not Path(path).is_file())


def _given(data: Data) -> list[str]:
    given = data if isinstance(data, list | tuple) else [data]
    return list(map(os.fspath, given)) if all(map(is_path, given)) else []


def _expanded(path: str) -> list[str]:
    if Path(path).is_dir() and path not in BUILT_IN:
        raise InputError(f"{path} is a directory. Name its parts, in quotes: '{Path(path, '*')}'.")
    if glob.escape(path) == path or os.path.exists(path):  # noqa: PTH110 (Windows rejects a "*")
        return [path]
    found = glob.glob(str(Path(path).expanduser()), recursive=True)  # noqa: PTH207 (it may be absolute)
    if paths := sorted((each for each in found if Path(each).is_file()), key=_in_number_order):
        return paths
    raise FileNotFoundError(errno.ENOENT, "No file matches this pattern.", path)


def _in_number_order(path: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), path), path


class FirstPart:
    """The columns of the first file, which the later ones must have."""

    def __init__(self, first: Table, options: ReadOptions) -> None:
        needed = first.find_all(options.features) or first.names
        if options.features is not None:
            needed.append(first.names[-1] if options.label is None else first.find(options.label))
        needed = [name for name in needed if name not in first.find_all(options.drop)]
        self._schema = Schema(first.names, needed, None, first.named, first.separator)
        self._block = first.block and replace(first.block, matrix=None)
        # A later part may lack the header, but has none unless the first has.
        header = options.header if first.named else False
        self.options = replace(options, expected=self._schema, header=header)

    def aligned(self, chunk: Table, note: Note) -> Table:
        """With the first part's columns, in its order."""
        schema = self._schema
        if (chunk.block is None) != (self._block is None):
            forms = ["a table", "sparse rows"][:: 1 if self._block else -1]
            raise InputError(f"{chunk.source} has {forms[0]}, and the first part has {forms[1]}.")
        is_alike = not (chunk.block and self._block) or chunk.block.names == self._block.names
        with suppress(InputError):
            if is_alike and (found := schema.match(chunk, note)):
                blank = Column.blank(len(chunk))
                columns = {name: found.columns.get(name, blank) for name in schema.header}
                return replace(found, columns=columns)
        raise InputError(
            f"{chunk.source} does not have the columns of the first part, which are "
            f"{listed(schema.header)}. {chunk.describe()}"
        )


def notes_of_parts(note: Note) -> Note:
    """Leaves out what has been said of an earlier file as a whole, such as how it is read."""
    said: set[tuple[Any, ...]] = set()

    def say(text: str) -> None:
        general = tuple(p for p in Message(text).parts if not isinstance(p, Location) or p.line)
        if general not in said:
            said.add(general)
            note(text)

    return say
