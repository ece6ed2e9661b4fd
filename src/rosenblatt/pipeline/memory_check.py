"""Telling, before the work, that a file needs streaming."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.parts import is_pattern, parts_of
from rosenblatt.io.read import Data, path_of, read_chunks
from rosenblatt.io.table import Table
from rosenblatt.messages import Caution, Note, hint, no_note
from rosenblatt.options import ReadOptions
from rosenblatt.progress import Progress

_MAX_GROWTH = 100  # a file this many times smaller than the memory is not looked into
_CHUNKS_WEIGHED = 3
_USUAL_PEAK = 2.5  # times the least that training needs
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_fits_in_memory(data: Data, reading: ReadOptions, note: Note) -> None:
    if (path := path_of(data)) is None:
        return
    if is_pattern(path) and parts_of(path):
        raise InputError(
            f"{path} is a pattern. ", hint("To learn from its files, add {stream=True}.")
        )
    memory = memory_size()
    if not Path(path).is_file() or Path(path).stat().st_size * _MAX_GROWTH < memory:
        return
    chunks = read_chunks(path, reading, no_note, share_read := Progress())
    need = sum(map(_min_bytes, islice(chunks, _CHUNKS_WEIGHED))) / share_read.done
    if need > memory:
        raise InputError(
            f"{path} would take at least {need / 1e9:,.1f} GB of memory, and there are "
            f"{memory / 1e9:,.1f} GB. ",
            hint("Add {stream=True}, which learns from it a chunk at a time."),
        )
    if need * _USUAL_PEAK > memory:
        remedy = hint("If it does not, add {stream=True}.")
        note(Caution(f"{path} may not fit in {memory / 1e9:,.1f} GB of memory. ", remedy))


def memory_size() -> float:
    """The machine's memory, or a lower limit on this process or its container."""
    sizes = [np.inf]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # "max" is no limit
            sizes.append(int(Path(path).read_text()))
    with suppress(ImportError):
        import resource

        sizes.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(size for size in sizes if size > 0)


def _min_bytes(table: Table) -> int:
    """The cells as they were read, each distinct one as a float, and a feature for each."""
    size = 2 * 12 * table.block.matrix.nnz if table.block else 0
    for column in table.columns.values():
        size += column.values.nbytes + column.codes.nbytes
        size += 8 * (len(column.values) + len(table))
    return size
