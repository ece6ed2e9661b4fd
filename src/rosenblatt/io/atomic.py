"""Writing a file so that it is either wholly new or as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rosenblatt.errors import InputError

_unfinished: dict[Path, BinaryIO | None] = {}


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside ``path``, and rename over it once all is on disk."""
    if path.exists() and not path.is_file():  # a device or a pipe must not be renamed over
        try:
            with path.open("wb") as stream:
                yield stream
        except BrokenPipeError:  # no success, unlike that of a reader of standard output who leaves
            raise InputError(f"Cannot write {path}: its reader has left.") from None
        return
    target = path.resolve()  # a link stays a link
    draft = _draft_in(target.parent)
    _unfinished[draft] = None
    try:
        with draft.open("xb") as stream:
            _unfinished[draft] = stream
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, draft, str(draft)):  # the fault of another file
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
        del _unfinished[draft]


def check_writable(folder: Path) -> None:
    """One try. On Windows, ``tempfile`` tries name after name in a folder that denies them."""
    (draft := _draft_in(folder)).touch(exist_ok=False)
    draft.unlink()


def _draft_in(folder: Path) -> Path:
    return folder / f".rosenblatt-{secrets.token_hex(6)}.tmp"


def discard_unfinished() -> None:
    """Remove the drafts, for a process that is about to end without unwinding."""
    for draft, stream in list(_unfinished.items()):
        with suppress(OSError, ValueError):
            os.close(stream.fileno() if stream else -1)  # Windows removes no file that is open
        with suppress(OSError):
            draft.unlink()
