"""Data as a table, whole or a chunk at a time."""

import errno
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from rosenblatt.common.messages import Location, Message, Note, Option, hint, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.arrow import release_memory
from rosenblatt.io.builtin import BUILT_IN, built_in_table
from rosenblatt.io.detect import detect_format
from rosenblatt.io.frames import table_of
from rosenblatt.io.parts import Data, FirstPart, is_built_in, name_of, notes_of_parts, paths_of
from rosenblatt.io.records import is_records, table_of_records
from rosenblatt.io.source import opened
from rosenblatt.io.table import Table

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
