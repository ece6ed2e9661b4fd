"""DATA as a table: the choice of reader."""

import errno
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from rosenblatt.errors import InputError
from rosenblatt.io.builtin import BUILT_IN, built_in_table
from rosenblatt.io.options import ReadOptions
from rosenblatt.io.source import Source, opened
from rosenblatt.io.table import Table
from rosenblatt.messages import Note

#: For each format: its module, its function, and the options that only some formats have.
_READERS = {
    "csv": ("delimited", "read_delimited", {"encoding", "sep", "skip", "header"}),
    "xlsx": ("sheets", "read_sheet", {"sheet", "skip", "header"}),
    "parquet": ("parquet", "read_parquet", set()),
    "libsvm": ("libsvm", "read_libsvm", {"encoding", "skip"}),
    "arff": ("arff", "read_arff", {"encoding", "skip"}),
}
_LIBSVM_LINE = re.compile(r"(?:[^\s:]+[ \t]+)?(?:qid:\S+[ \t]+)?\d+:[^\s:,;|]+(?:[ \t]|$)")


def read_table(data: str, options: ReadOptions, note: Note) -> Table:
    return Table.join(list(read_chunks(data, options, note)))


def read_chunks(
    data: str, options: ReadOptions, note: Note, on_progress: Callable[[float], None] | None = None
) -> Iterator[Table]:
    """A path, ``-`` or a built-in name as one or more chunks, of which none is empty."""
    if data in BUILT_IN and not Path(data).is_file():
        yield built_in_table(data)
        return
    if data != "-" and not Path(data).exists():
        names = f" The built-in sets are {', '.join(BUILT_IN)}." * (not re.search(r"[./\\]", data))
        raise FileNotFoundError(errno.ENOENT, f"No such file.{names}", data)
    with opened(data) as source:
        if options.format == "tsv":
            options = replace(options, format="csv", sep=options.sep or "\t")
        kind = options.format or _format(source)
        module, function, own = _READERS[kind]
        for flag in ("encoding", "sep", "skip", "header", "sheet"):
            if getattr(options, flag) is not None and flag not in own and not options.expected:
                raise InputError(
                    f"--{flag} does not apply to {source.name}, which is read as {kind} (--format)."
                )
        reader = getattr(import_module(f"rosenblatt.io.formats.{module}"), function)
        rows = 0
        for chunk in reader(source, options, note):
            rows += len(chunk)
            if on_progress:
                on_progress(source.share_read())
            yield replace(chunk, decimal=options.decimal, day_first=options.day_first)
        if not rows:
            hint = " If its one line is data, pass --no-header." * (kind == "csv")
            raise InputError(f"{source.name} has no rows of data.{hint}")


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
