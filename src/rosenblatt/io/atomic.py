"""Writing a file so that it is either wholly new or as it was."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rosenblatt.errors import InputError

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


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before any work, a path that cannot be written or that is also read."""
    sources = [Path("/dev/stdin" if path == "-" else path) for path in inputs if path]
    targets: list[Path] = []
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Name a file in it.")
        if path.exists() and not path.is_file():  # a device or a pipe
            continue
        if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(
                f"{path} is an input, and writing would destroy it. Name another file."
            )
        if path.resolve() in targets:
            raise InputError(f"{path} is named for two outputs. Give each a file of its own.")
        targets.append(path.resolve())
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only.")
        try:
            tempfile.TemporaryFile(dir=targets[-1].parent).close()
        except FileNotFoundError:
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.") from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
