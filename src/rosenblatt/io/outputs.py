"""Write safely: an output is checked before the work, and ends up wholly new or unchanged."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rosenblatt.common.messages import Caution, Note, tr
from rosenblatt.errors import InputError
from rosenblatt.io.detect import MODEL_SIGNATURE

#: The formats of a picture, with the metadata to leave out so that it always gives the same file.
FORMATS: dict[str, dict[str, None]] = {
    ".png": {},
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
}
#: The panels that a picture of a model's quality may have.
QUALITY_PANELS = ("confusion", "roc", "pr", "lift", "calibration")

_HANDOUT_ENDINGS = (".md", ".tex", ".csv", ".tsv", ".xlsx")
_TABLE_NAME = re.compile(
    r"(?i).*\.(?:csv|tsv|xlsx?|ods|parquet|jsonl?|ndjson|arff|libsvm|zip)(?:\.(?:gz|bz2|xz))?"
)
#: The start of a compressed file, a workbook, Parquet, UTF-16, or two lines of text.
_TABLE_START = re.compile(
    rb"\x1f\x8b|BZh|\xfd7zXZ|PK\x03\x04|PAR1|\xd0\xcf\x11\xe0|\xff\xfe|[\t -\xff]+[\r\n]+[\t -\xff]"
)
#: How much of a file is read to tell what it holds.
_BYTES_JUDGED = 1 << 20

#: The drafts that are being written, each with its stream once that is open.
_unfinished: dict[Path, BinaryIO | None] = {}


# Writing


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a draft beside ``path``, and rename it to ``path`` once all of it is on disk."""
    if _is_device_or_pipe(path):
        # A rename would replace the device or the pipe itself, so this is written directly.
        try:
            with path.open("wb") as stream:
                yield stream
        except BrokenPipeError:
            # This is a failure. Only on standard output may the reader leave early.
            raise InputError(f"Cannot write {path}: its reader has left.") from None
        return

    # Replacing the file that a link points to keeps the link.
    target = path.resolve()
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
        is_about_another_file = error.filename not in (None, draft, str(draft))
        if is_about_another_file:
            raise
        # The message names the user's file, not the draft.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
        del _unfinished[draft]


def discard_unfinished() -> None:
    """Remove the drafts, for a process that is about to end without unwinding."""
    for draft, stream in list(_unfinished.items()):
        if stream is not None:
            # Windows does not remove a file that is open.
            with suppress(OSError, ValueError):
                os.close(stream.fileno())
        with suppress(OSError):
            draft.unlink()


def _draft_in(folder: Path) -> Path:
    return folder / f".rosenblatt-{secrets.token_hex(6)}.tmp"


def _is_device_or_pipe(path: Path) -> bool:
    return path.exists() and not path.is_file()


# Checks before the work


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output that cannot be written, that is also an input, or that is named twice."""
    sources = [Path("/dev/stdin" if path == "-" else path) for path in inputs if path]
    targets: set[str] = set()
    for path in outputs:
        if not path:
            continue
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Name a file in it.")
        if _is_device_or_pipe(path):
            continue
        if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(
                f"{path} is an input, and writing would destroy it. Name another file."
            )
        # Case is ignored, since on Windows and macOS two names that differ only in it are one file.
        target = str(path.resolve()).casefold()
        if target in targets:
            raise InputError(
                tr("{path} is named for two outputs. Give each a file of its own.", path=path)
            )
        targets.add(target)
        _check_can_write(path)


def _check_can_write(path: Path) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(tr("Cannot write {path}: the file is read-only.", path=path))
    try:
        check_writable(path.resolve().parent)
    except FileNotFoundError:
        fault = "Cannot write {path}: there is no folder {folder}."
        raise InputError(tr(fault, path=path, folder=path.parent)) from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def check_writable(folder: Path) -> None:
    """Raise an ``OSError`` unless a file can be made in ``folder``.

    This tries once. On Windows, ``tempfile`` would try name after name in a folder that denies it.
    """
    draft = _draft_in(folder)
    draft.touch(exist_ok=False)
    draft.unlink()


def check_model_output(path: Path | None, note: Note) -> None:
    """Refuse to write a model over a table, which is surely a slip. Warn of a misleading name."""
    if not path:
        return
    if _kind_of_content(path) == "a table":
        raise _would_destroy(path)
    if _TABLE_NAME.fullmatch(path.name) or path.suffix.lower() == ".onnx":
        note(Caution(f"{path} will hold a rosenblatt model, not the format that its name says."))


def check_replaces_only(path: Path | None, *kinds: str) -> None:
    """Refuse to write over "a table", "a model" or "a page", unless that is among ``kinds``."""
    if not path:
        return
    kind = _kind_of_content(path)
    if kind is not None and kind not in kinds:
        raise _would_destroy(path)


def _kind_of_content(path: Path) -> str | None:
    """What a file holds: "a model", "a page", "a table", or None for anything else."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        head = stream.read(_BYTES_JUDGED)
    if head[8:].startswith(MODEL_SIGNATURE):
        return "a model"
    if head[:15].lower() == b"<!doctype html>":
        return "a page"
    if head and (_TABLE_NAME.fullmatch(path.name) or _TABLE_START.match(head)):
        return "a table"
    return None


def _would_destroy(path: Path) -> InputError:
    kind = _kind_of_content(path)
    return InputError(f"{path} holds {kind}, which writing would destroy. Name another file.")


def check_picture(path: Path | None, may_move: bool = False) -> None:
    """Refuse a name that says no format of a picture. One that ``may_move`` may also be a GIF."""
    if not path:
        return
    ending = path.suffix.lower()
    if ending in FORMATS or (may_move and ending == ".gif"):
        return
    fault = "A picture's format comes from its name, and {name} names none that is supported. "
    endings = ".png, .svg, .gif" if may_move else ".png, .svg"
    remedy = tr("End it in {endings} or .pdf.", endings=endings)
    raise InputError(tr(fault, name=repr(str(path))), remedy)


def check_handout(path: Path | None) -> None:
    """Refuse a name that says no format in which the table of a trace is written."""
    if path and path.suffix.lower() not in _HANDOUT_ENDINGS:
        fault = "A table's format comes from its name, and {name} names none that is supported. "
        raise InputError(tr(fault, name=repr(str(path))), tr("End it in .md, .tex, .csv or .xlsx."))
