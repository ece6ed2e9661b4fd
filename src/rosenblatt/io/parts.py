"""DATA as one file or a pattern of parts."""

import errno
import glob
import re
from pathlib import Path

from rosenblatt.errors import InputError


def is_pattern(data: str) -> bool:
    return glob.escape(data) != data and not Path(data).exists()


def parts_of(data: str) -> list[str]:
    """The files that DATA stands for, with ``part-2`` before ``part-10``."""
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
