"""Read data of any kind as a table, whole or a chunk at a time."""

import errno
import glob
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from rosenblatt.common.messages import Location, Message, Note, Option, hint, listed, tr
from rosenblatt.common.options import ReadOptions, items
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.builtin import BUILT_IN, built_in_table
from rosenblatt.io.column import Column, release_memory
from rosenblatt.io.detect import detect_format
from rosenblatt.io.formats import READERS
from rosenblatt.io.frames import is_records, table_of, table_of_records
from rosenblatt.io.source import opened
from rosenblatt.io.table import Schema, Table, is_unnamed_index

#: A path, a pattern, a list of those, ``-``, a built-in name, a frame, records, or a ``Table``.
Data = Any


def read_table(data: Data, options: ReadOptions, reporter: Reporter) -> Table:
    """Read all of the data into one table."""
    with reporter.stage("Reading") as progress:
        chunks = list(read_chunks(data, options, reporter.note, progress))
        table = Table.join(chunks, consume=True)
    release_memory()
    if table.files:
        return table.named_as(name_of(data))
    return table


def read_chunks(
    data: Data, options: ReadOptions, note: Note, progress: Progress | None = None
) -> Iterator[Table]:
    """Read the data as one or more chunks, of which none is empty."""
    paths = paths_of(data)
    progress = progress or Progress()
    progress.begin(len(paths))
    if not paths:
        yield _table_in_memory(data, options)
    elif len(paths) == 1:
        yield from read_file(paths[0], name_of(paths[0]), options, note, progress)
    else:
        yield from _read_parts(paths, name_of(data), options, note, progress)


def _table_in_memory(data: Data, options: ReadOptions) -> Table:
    _check_options_apply(options, set(), "a frame, which needs no reading")
    if isinstance(data, Table):
        table = data
    elif is_records(data):
        table = table_of_records(data, options)
    else:
        table = table_of(data, "data")
    return _with_cell_options(_without_index(table, options), options)


# One file


def read_file(
    path: str, name: str, options: ReadOptions, note: Note, progress: Progress
) -> Iterator[Table]:
    """Read one file, which messages call ``name``. ``progress`` advances by 1 in all."""
    if is_built_in(path):
        yield _with_cell_options(built_in_table(path), options)
        return
    _check_exists(path)
    if options.format == "tsv":
        options = replace(options, format="csv", sep=options.sep or "\t")

    with opened(path, name) as source:
        kind = options.format or detect_format(source.head(), name, source.inner_name)
        reader = READERS[kind]
        description = f"{name}, which is read as {kind} " + hint("({format})")
        _check_options_apply(options, reader.options, description)
        module = import_module(f"rosenblatt.io.formats.{reader.module}")

        n_rows = 0
        done_before = progress.done
        for chunk in module.read(source, options, note):
            n_rows += len(chunk)
            progress.done = done_before + source.share_read()
            yield _with_cell_options(_without_index(chunk, options), options)
        if not n_rows:
            remedy = hint(" If its one line is data, pass {header=False}.") if kind == "csv" else ""
            raise NoRowsError(f"{name} has no rows of data.", remedy)


def _check_exists(path: str) -> None:
    if path == "-" or Path(path).exists():
        return
    message = tr("No such file.")
    is_bare_word = not re.search(r"[./\\]", path)
    if is_bare_word:
        message += tr(" The built-in sets are {names}.", names=", ".join(BUILT_IN))
    raise FileNotFoundError(errno.ENOENT, message, path)


def _check_options_apply(options: ReadOptions, allowed: set[str], description: str) -> None:
    """Refuse an option that this format does not take. Data for a trained model is not checked."""
    if options.expected:
        return
    given = {
        "encoding": options.encoding,
        "sep": options.sep,
        "skip": options.skip,
        "header": options.header,
        "sheet": options.sheet,
    }
    for name, value in given.items():
        if value is not None and name not in allowed:
            raise InputError(Option(name), " does not apply to ", description, ".")


def _without_index(table: Table, options: ReadOptions) -> Table:
    """The table without the columns in which pandas or Dask saved an index that had no name.

    Such a column stays if the user names it, or if a model's training table had it.
    """
    index = set(filter(is_unnamed_index, table.columns))
    if not index or len(index) == len(table.columns):
        return table
    wanted = [options.label, options.weight, *items(options.features), *items(options.drop)]
    if options.expected:
        wanted += options.expected.header
    return table.only([name for name in table.columns if name not in index or name in wanted])


def _with_cell_options(table: Table, options: ReadOptions) -> Table:
    """The table with what the user has said about parsing its cells, which happens later."""
    return replace(
        table,
        decimal=options.decimal or table.decimal,
        day_first=options.day_first,
        skips_bad_cells=options.bad_cells == "missing",
        features_are_named=options.features is not None,
    )


# Several files, which are the parts of one table


class FirstPart:
    """The columns of the first file, which the later ones must have."""

    def __init__(self, first: Table, options: ReadOptions) -> None:
        needed = first.find_all(options.features) or first.names
        if options.features is not None:
            others = [name for name in first.names if name not in first.find_all(options.weight)]
            label = others[-1] if options.label is None else first.find(options.label)
            needed.append(label)
        if options.weight is not None:
            needed.append(first.find(options.weight))
        dropped = set(first.find_all(options.drop)) - set(first.find_all(options.weight))
        needed = [name for name in needed if name not in dropped]
        self._schema = Schema(first.names, needed, None, first.named, first.separator)
        self._is_sparse = first.block is not None
        self._sparse_names = first.block.names if first.block else None
        # A later part may lack the header. But if the first has none, no later one has.
        header = options.header if first.named else False
        #: The options with which to read the later parts.
        self.options = replace(options, expected=self._schema, header=header)

    def aligned(self, chunk: Table, note: Note) -> Table:
        """A chunk of a later part, with the first part's columns in their order."""
        if self._is_sparse and chunk.block is None:
            raise InputError(f"{chunk.source} has a table, and the first part has sparse rows.")
        if not self._is_sparse and chunk.block is not None:
            raise InputError(f"{chunk.source} has sparse rows, and the first part has a table.")
        if chunk.block is not None and chunk.block.names != self._sparse_names:
            raise self._other_columns_error(chunk)
        try:
            matched = self._schema.match(chunk, note)
        except InputError:
            raise self._other_columns_error(chunk) from None
        blank = Column.blank(len(chunk))
        columns = {name: matched.columns.get(name, blank) for name in self._schema.header}
        return replace(matched, columns=columns)

    def _other_columns_error(self, chunk: Table) -> InputError:
        return InputError(
            f"{chunk.source} does not have the columns of the first part, which are "
            f"{listed(self._schema.header)}. {chunk.describe()}"
        )


def _read_parts(
    paths: list[str], name: str, options: ReadOptions, note: Note, progress: Progress
) -> Iterator[Table]:
    """Give every file the first one's columns, unless a model is to match each by itself."""
    note = notes_of_parts(note)
    first: FirstPart | None = None
    has_rows = False
    for path in paths:
        for chunk in read_part(path, name_of(path), first or options, note, progress):
            if first is None and not options.expected:
                first = FirstPart(chunk, options)
            has_rows = True
            yield chunk
    if not has_rows:
        raise NoRowsError(f"No file of {name} has rows of data.")


def read_part(
    path: str, name: str, like: FirstPart | ReadOptions, note: Note, progress: Progress
) -> Iterator[Table]:
    """Read one of several files, either like the first part or with some options.

    An empty part is no error, since programs that write parts often leave some empty.
    """
    try:
        if isinstance(like, ReadOptions):
            yield from read_file(path, name, like, note, progress)
        else:
            for chunk in read_file(path, name, like.options, note, progress):
                yield like.aligned(chunk, note)
    except NoRowsError:
        note(Message(Location(name), " has no rows, and is left out."))


def notes_of_parts(note: Note) -> Note:
    """Wrap ``note`` so that a remark on a whole file, such as how it is read, is made only once."""
    said = set()

    def note_once(text: str) -> None:
        without_file = tuple(part for part in Message(text).parts if not _is_whole_file(part))
        if without_file not in said:
            said.add(without_file)
            note(text)

    return note_once


def _is_whole_file(part: object) -> bool:
    """Whether a part of a message names a file, but no line in it."""
    return isinstance(part, Location) and not part.line


# Paths


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def is_built_in(path: str) -> bool:
    """Whether a path names a built-in data set. A file of the same name comes first."""
    return path in BUILT_IN and not Path(path).is_file()


def is_pipe(path: str) -> bool:
    """Whether a path can be read only once."""
    return path == "-" or (Path(path).exists() and not Path(path).is_file())


def name_of(data: Data) -> str:
    """What messages call the files. It is empty for data in memory."""
    names = ["standard input" if path == "-" else path for path in _given_paths(data)]
    if len(names) < 4:
        return ", ".join(names)
    return f"{names[0]} and {len(names) - 1:,} more files"


def paths_of(data: Data) -> list[str]:
    """The files that the data names, with patterns expanded. Data in memory has none."""
    paths = []
    for given in _given_paths(data):
        paths += _matching_files(given)
    seen: set[Path] = set()
    for path in paths:
        resolved = Path(path).resolve()
        if resolved in seen:
            raise InputError(f"{path} is named twice, which would count its rows twice.")
        seen.add(resolved)
    return paths


def _given_paths(data: Data) -> list[str]:
    """The paths and patterns as the user wrote them."""
    given = data if isinstance(data, list | tuple) else [data]
    if not all(map(is_path, given)):
        return []
    return [os.fspath(path) for path in given]


def _matching_files(path: str) -> list[str]:
    """The files that a pattern matches. Any other path stands for itself."""
    if Path(path).is_dir() and path not in BUILT_IN:
        raise InputError(f"{path} is a directory. Name its parts, in quotes: '{Path(path, '*')}'.")
    is_pattern = glob.escape(path) != path
    # On Windows, ``Path.exists`` rejects a "*".
    if not is_pattern or os.path.exists(path):  # noqa: PTH110
        return [path]
    # ``Path.glob`` takes no absolute pattern.
    matches = glob.glob(str(Path(path).expanduser()), recursive=True)  # noqa: PTH207
    files = [match for match in matches if Path(match).is_file()]
    if not files:
        raise FileNotFoundError(errno.ENOENT, "No file matches this pattern.", path)
    return sorted(files, key=_natural_order)


def _natural_order(path: str) -> tuple[str, str]:
    """A key that sorts ``part-2`` before ``part-10``."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(30), path)
    return padded, path
