"""Telling, before the work, that a file needs streaming."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from rosenblatt.common.messages import Caution, Note, hint, no_note
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Progress
from rosenblatt.errors import InputError
from rosenblatt.io.read import Data, name_of, paths_of, read_chunks
from rosenblatt.io.table import Table

_MAX_GROWTH = 100  # a file this many times smaller than the memory is not looked into
_MIN_BYTES_WEIGHED = 50_000
_CHUNKS_WEIGHED = 3
_USUAL_PEAK = 2.5  # times the least that training needs
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_fits_in_memory(data: Data, reading: ReadOptions, note: Note) -> None:
    paths, path = paths_of(data), name_of(data)
    if not all(Path(each).is_file() for each in paths):
        return
    if (size := sum(Path(each).stat().st_size for each in paths)) < _MIN_BYTES_WEIGHED:
        return
    if size * _MAX_GROWTH < (memory := memory_size()):
        return
    chunks = read_chunks(data, reading, no_note, progress := Progress())
    need = sum(map(_min_bytes, islice(chunks, _CHUNKS_WEIGHED))) / progress.share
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
    import psutil

    sizes = [psutil.virtual_memory().total]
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
