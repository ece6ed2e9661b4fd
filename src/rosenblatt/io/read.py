"""Data as a table: the choice of reader."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.builtin import BUILT_IN, built_in_table
from rosenblatt.io.frames import table_of
from rosenblatt.io.source import Source, opened
from rosenblatt.io.table import Table
from rosenblatt.messages import Note, Option, hint
from rosenblatt.options import ReadOptions
from rosenblatt.progress import Progress, Reporter

#: For each format: its module, its function, and the options that only some formats have.
_READERS = {
    "csv": ("delimited", "read_delimited", {"encoding", "sep", "skip", "header"}),
    "xlsx": ("sheets", "read_sheet", {"sheet", "skip", "header"}),
    "parquet": ("parquet", "read_parquet", set()),
    "libsvm": ("libsvm", "read_libsvm", {"encoding", "skip"}),
    "arff": ("arff", "read_arff", {"encoding", "skip"}),
}
_LIBSVM_LINE = re.compile(r"(?:[^\s:]+[ \t]+)?(?:qid:\S+[ \t]+)?\d+:[^\s:,;|]+(?:[ \t]|$)")

#: A path, ``-``, a built-in name, a frame, or a table that was made of one.
Data = Any


def path_of(data: Data) -> str | None:
    return os.fspath(data) if isinstance(data, str | os.PathLike) else None


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def is_built_in(path: str) -> bool:
    return path in BUILT_IN and not Path(path).is_file()


def read_table(data: Data, options: ReadOptions, reporter: Reporter) -> Table:
    with reporter.stage("Reading") as progress:
        progress.begin(1)
        return Table.join(list(read_chunks(data, options, reporter.note, progress)))


def read_chunks(
    data: Data, options: ReadOptions, note: Note, progress: Progress | None = None, name: str = ""
) -> Iterator[Table]:
    """One or more chunks, of which none is empty. ``progress`` advances by 1 in all.

    Messages call a file by ``name``, if that is given.
    """
    chunks: Iterable[Table]
    if (path := path_of(data)) is None:
        _check_format_has(options, set(), "a frame, which needs no reading")
        chunks = [data if isinstance(data, Table) else table_of(data, "data")]
    elif is_built_in(path):
        chunks = [built_in_table(path)]
    else:
        chunks = _read_file(path, name or name_of(path), options, note, progress or Progress())
    for chunk in chunks:
        yield replace(chunk, decimal=options.decimal, day_first=options.day_first)


def _read_file(
    path: str, name: str, options: ReadOptions, note: Note, progress: Progress
) -> Iterator[Table]:
    if path != "-" and not Path(path).exists():
        names = f" The built-in sets are {', '.join(BUILT_IN)}." * (not re.search(r"[./\\]", path))
        raise FileNotFoundError(errno.ENOENT, f"No such file.{names}", path)
    with opened(path, name) as source:
        if options.format == "tsv":
            options = replace(options, format="csv", sep=options.sep or "\t")
        kind = options.format or _format(source)
        module, function, own = _READERS[kind]
        _check_format_has(options, own, f"{name}, which is read as {kind} " + hint("({format})"))
        reader = getattr(import_module(f"rosenblatt.io.formats.{module}"), function)
        rows, before = 0, progress.done
        for chunk in reader(source, options, note):
            rows, progress.done = rows + len(chunk), before + source.share_read()
            yield chunk
        if not rows:
            remedy = hint(" If its one line is data, pass {header=False}.") if kind == "csv" else ""
            raise NoRowsError(f"{name} has no rows of data.", remedy)


def _check_format_has(options: ReadOptions, own: set[str], what: str) -> None:
    for name in ("encoding", "sep", "skip", "header", "sheet"):
        if getattr(options, name) is not None and name not in own and not options.expected:
            raise InputError(Option(name), " does not apply to ", what, ".")


def _format(source: Source) -> str:
    """By content, since names such as ``a9a.t`` and ``adult.data`` say nothing."""
    head = source.head()
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "xlsx"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    # Both formats below start in ASCII, which is what is left of UTF-16 without its zeros.
    text = head.replace(b"\0", b"").decode("ascii", "ignore")
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "%#"]
    is_arff_by_name = source.name.lower().removesuffix(".gz").endswith(".arff")
    if is_arff_by_name or (lines and lines[0].lower().startswith(("@relation", "@attribute"))):
        return "arff"
    with_pairs = [line for line in lines if ":" in line or len(line.split()) > 1]
    sparse_rows = sum(bool(_LIBSVM_LINE.match(line)) for line in with_pairs)
    has_commas = any("," in line or ";" in line for line in lines[:1])
    is_libsvm = 2 * sparse_rows >= len(with_pairs) > 0 and _LIBSVM_LINE.match(with_pairs[0])
    return "libsvm" if is_libsvm and not has_commas else "csv"
