"""Telling, before the work, that DATA is for ``--stream``."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from rosenblatt.cli.loading import read_options
from rosenblatt.cli.options import Reading
from rosenblatt.cli.output import note
from rosenblatt.errors import InputError
from rosenblatt.io.parts import is_pattern, parts_of
from rosenblatt.io.read import read_chunks
from rosenblatt.io.table import Table

_MAX_GROWTH = 100  # a file this many times smaller than the memory is not looked into
_CHUNKS_WEIGHED = 3
_USUAL_PEAK = 2.5  # times the least that training needs
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_fits_in_memory(data: str, reading: Reading) -> None:
    if is_pattern(data) and parts_of(data):
        raise InputError(f"{data} is a pattern. To learn from its files, add --stream.")
    memory = memory_size()
    if not Path(data).is_file() or Path(data).stat().st_size * _MAX_GROWTH < memory:
        return
    shares: list[float] = []
    chunks = read_chunks(data, read_options(reading), lambda text: None, shares.append)
    need = sum(map(_least_bytes, islice(chunks, _CHUNKS_WEIGHED))) / shares[-1]
    if need > memory:
        raise InputError(
            f"{data} would take at least {need / 1e9:,.1f} GB of memory, and there are "
            f"{memory / 1e9:,.1f} GB. Add --stream, which learns from it a chunk at a time."
        )
    if need * _USUAL_PEAK > memory:
        note(
            f"{data} may not fit in {memory / 1e9:,.1f} GB of memory. If it does not, add --stream."
        )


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


def _least_bytes(table: Table) -> int:
    """The cells as they were read, each distinct one as a float, and a feature for each."""
    size = 2 * 12 * table.block.matrix.nnz if table.block else 0
    for column in table.columns.values():
        size += column.values.nbytes + column.codes.nbytes
        size += 8 * (len(column.values) + len(table))
        if column.is_text:  # short text lies within the array
            lengths = np.strings.str_len(column.values)
            size += int(lengths[lengths >= column.values.itemsize].sum())
    return size
