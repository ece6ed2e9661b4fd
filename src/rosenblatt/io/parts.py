"""Data as one file or a pattern of parts."""

import errno
import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.read import read_chunks
from rosenblatt.io.table import Table
from rosenblatt.messages import Location, Message, Note
from rosenblatt.options import ReadOptions
from rosenblatt.progress import Progress


def is_pattern(data: str) -> bool:
    return glob.escape(data) != data and not Path(data).exists()


def parts_of(data: str) -> list[str]:
    """The files that ``data`` stands for, with ``part-2`` before ``part-10``."""
    if Path(data).is_dir():
        raise InputError(f"{data} is a folder. Name its parts, in quotes: '{Path(data, '*')}'.")
    if not is_pattern(data):
        return [data]
    found = glob.glob(str(Path(data).expanduser()), recursive=True)  # noqa: PTH207 (it may be absolute)
    if paths := sorted((path for path in found if Path(path).is_file()), key=_in_number_order):
        return paths
    raise FileNotFoundError(errno.ENOENT, "No file matches this pattern.", data)


def _in_number_order(path: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), path), path


def is_pipe(path: str) -> bool:
    """Whether it can be read only once."""
    return path == "-" or (Path(path).exists() and not Path(path).is_file())


def read_part(
    path: str,
    is_alone: bool,
    options: ReadOptions,
    note: Note,
    progress: Progress | None = None,
    name: str = "",
) -> Iterator[Table]:
    """Programs that write several parts often leave some empty, which is no fault."""
    try:
        yield from read_chunks(path, options, note, progress, name)
    except NoRowsError:
        if is_alone:
            raise
        note(Message(Location(name or path), " has no rows, and is left out."))


def no_rows_in(pattern: str) -> NoRowsError:
    return NoRowsError(f"No file of {pattern} has rows of data.")


def notes_of_parts(note: Note) -> Note:
    """Leaves out what has been said of an earlier file as a whole, such as how it is read."""
    said: set[tuple[Any, ...]] = set()

    def say(text: str) -> None:
        general = tuple(p for p in Message(text).parts if not isinstance(p, Location) or p.line)
        if general not in said:
            said.add(general)
            note(text)

    return say
