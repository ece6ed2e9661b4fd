"""Writing a file so that it is either wholly new or as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_unfinished: set[Path] = set()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside ``path``, and rename over it once all is on disk."""
    if path.exists() and not path.is_file():  # a device or a pipe must not be renamed over
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()  # a link stays a link
    draft = target.with_name(f".rosenblatt-{secrets.token_hex(6)}.tmp")
    _unfinished.add(draft)
    try:
        with draft.open("xb") as stream:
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
        _unfinished.discard(draft)


def discard_unfinished() -> None:
    """Remove the drafts, for a process that is about to end without unwinding."""
    for draft in list(_unfinished):
        with suppress(OSError):
            draft.unlink()
