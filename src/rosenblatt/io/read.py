"""Data of any kind as a table, whole or a chunk at a time."""

import errno
import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from rosenblatt.common.messages import Location, Message, Note, Option, hint, listed, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.builtin import BUILT_IN, built_in_table
from rosenblatt.io.column import Column, release_memory
from rosenblatt.io.detect import detect_format
from rosenblatt.io.frames import is_records, table_of, table_of_records
from rosenblatt.io.source import opened
from rosenblatt.io.table import Schema, Table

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


#: For each format: its module, with a function ``read``; and the options that only some have.
_READERS = {
    "csv": ("delimited", {"encoding", "sep", "skip", "header"}),
    "xlsx": ("sheets", {"sheet", "skip", "header"}),
    "parquet": ("parquet", set()),
    "json": ("json_records", {"encoding", "skip"}),
    "libsvm": ("libsvm", {"encoding", "skip"}),
    "arff": ("arff", {"encoding", "skip"}),
    "fasttext": ("fasttext", {"encoding", "skip"}),
}


def read_table(data: Data, options: ReadOptions, reporter: Reporter) -> Table:
    with reporter.stage("Reading") as progress:
        chunks = list(read_chunks(data, options, reporter.note, progress))
        table = Table.join(chunks, empties=True)
    release_memory()
    return table.named_as(name_of(data)) if table.files else table


def read_chunks(
    data: Data, options: ReadOptions, note: Note, progress: Progress | None = None
) -> Iterator[Table]:
    """One or more chunks, of which none is empty.

    Several files all get the first one's columns, unless a model is to match each by itself.
    """
    paths, progress = paths_of(data), progress or Progress()
    progress.begin(len(paths))
    if not paths:
        _check_format_has(options, set(), "a frame, which needs no reading")
        data = table_of_records(data, options) if is_records(data) else data
        yield _told(data if isinstance(data, Table) else table_of(data, "data"), options)
    elif len(paths) == 1:
        yield from read_file(paths[0], name_of(paths[0]), options, note, progress)
    else:
        first, rows, note = None, 0, notes_of_parts(note)
        for path in paths:
            for chunk in read_part(path, name_of(path), first or options, note, progress):
                first, rows = first if options.expected else first or FirstPart(chunk, options), 1
                yield chunk
        if not rows:
            raise NoRowsError(f"No file of {name_of(data)} has rows of data.")


def read_part(
    path: str, name: str, like: FirstPart | ReadOptions, note: Note, progress: Progress
) -> Iterator[Table]:
    """One of several files. Programs that write parts often leave some empty, which is no fault."""
    try:
        if isinstance(like, ReadOptions):
            yield from read_file(path, name, like, note, progress)
        else:
            chunks = read_file(path, name, like.options, note, progress)
            yield from (like.aligned(chunk, note) for chunk in chunks)
    except NoRowsError:
        note(Message(Location(name), " has no rows, and is left out."))


def read_file(
    path: str, name: str, options: ReadOptions, note: Note, progress: Progress
) -> Iterator[Table]:
    """Messages call it ``name``. ``progress`` advances by 1 in all."""
    if is_built_in(path):
        yield _told(built_in_table(path), options)
        return
    if path != "-" and not Path(path).exists():
        names = tr(" The built-in sets are {names}.", names=", ".join(BUILT_IN)) * (
            not re.search(r"[./\\]", path)
        )
        raise FileNotFoundError(errno.ENOENT, tr("No such file.") + names, path)
    with opened(path, name) as source:
        if options.format == "tsv":
            options = replace(options, format="csv", sep=options.sep or "\t")
        kind = options.format or detect_format(source.head(), name, source.inner_name)
        module, own = _READERS["json" if kind == "jsonl" else kind]
        _check_format_has(options, own, f"{name}, which is read as {kind} " + hint("({format})"))
        rows, before = 0, progress.done
        for chunk in import_module(f"rosenblatt.io.formats.{module}").read(source, options, note):
            rows, progress.done = rows + len(chunk), before + source.share_read()
            yield _told(chunk, options)
        if not rows:
            remedy = hint(" If its one line is data, pass {header=False}.") if kind == "csv" else ""
            raise NoRowsError(f"{name} has no rows of data.", remedy)


def _told(table: Table, options: ReadOptions) -> Table:
    decimal, skips = options.decimal or table.decimal, options.bad_cells == "missing"
    return replace(table, decimal=decimal, day_first=options.day_first, skips_bad_cells=skips)


def _check_format_has(options: ReadOptions, own: set[str], what: str) -> None:
    for name in ("encoding", "sep", "skip", "header", "sheet"):
        if getattr(options, name) is not None and name not in own and not options.expected:
            raise InputError(Option(name), " does not apply to ", what, ".")
