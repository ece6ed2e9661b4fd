"""Writing safely: an output is checked before the work, and is then wholly new or as it was."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from rosenblatt.common.messages import Caution, Note, tr
from rosenblatt.errors import InputError
from rosenblatt.io.detect import MODEL_SIGNATURE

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


_TABLE_NAME = re.compile(
    r"(?i).*\.(?:csv|tsv|xlsx?|ods|parquet|jsonl?|ndjson|arff|libsvm|zip)(?:\.(?:gz|bz2|xz))?"
)
#: A compressed file, a workbook, Parquet, or two lines of text.
_TABLE_START = re.compile(
    rb"\x1f\x8b|BZh|\xfd7zXZ|PK\x03\x04|PAR1|\xd0\xcf\x11\xe0|\xff\xfe|[\t -\xff]+[\r\n]+[\t -\xff]"
)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    sources = [Path("/dev/stdin" if path == "-" else path) for path in inputs if path]
    targets: list[str] = []
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Name a file in it.")
        if path.exists() and not path.is_file():  # a device or a pipe
            continue
        if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(
                f"{path} is an input, and writing would destroy it. Name another file."
            )
        # Whatever their case, since on Windows and macOS two such names are one file.
        if (target := str(path.resolve()).casefold()) in targets:
            raise InputError(
                tr("{path} is named for two outputs. Give each a file of its own.", path=path)
            )
        targets.append(target)
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(tr("Cannot write {path}: the file is read-only.", path=path))
        try:
            check_writable(path.resolve().parent)
        except FileNotFoundError:
            raise InputError(
                tr(
                    "Cannot write {path}: there is no folder {folder}.",
                    path=path,
                    folder=path.parent,
                )
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def check_model_output(path: Path | None, note: Note) -> None:
    """A model replaces a model, and never a table: that is a slip of the hand."""
    if path and _holds(path) == "a table":
        raise _would_destroy(path)
    if path and (_TABLE_NAME.fullmatch(path.name) or path.suffix.lower() == ".onnx"):
        note(Caution(f"{path} will hold a rosenblatt model, not the format that its name says."))


def check_replaces_only(path: Path | None, *kinds: str) -> None:
    """``kinds`` may have "a table", "a model" and "a page", which are otherwise kept safe."""
    if path and _holds(path) not in (None, *kinds):
        raise _would_destroy(path)


def _holds(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        head = stream.read(1 << 20)
    if head[8:].startswith(MODEL_SIGNATURE):
        return "a model"
    if head[:15].lower() == b"<!doctype html>":
        return "a page"
    return (
        "a table"
        if head and (_TABLE_NAME.fullmatch(path.name) or _TABLE_START.match(head))
        else None
    )


def _would_destroy(path: Path) -> InputError:
    return InputError(
        f"{path} holds {_holds(path)}, which writing would destroy. Name another file."
    )


#: Each format, with the metadata to leave out so that the same picture is the same file.
FORMATS: dict[str, Any] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
QUALITY_PANELS = ("confusion", "roc", "pr", "lift", "calibration")


def check_picture(path: Path | None, may_move: bool = False) -> None:
    if path and path.suffix.lower() not in [*FORMATS, *[".gif"] * may_move]:
        fault = "A picture's format comes from its name, and {name} names none that is supported. "
        endings = ".png, .svg" + ", .gif" * may_move
        remedy = tr("End it in {endings} or .pdf.", endings=endings)
        raise InputError(tr(fault, name=repr(str(path))), remedy)


def check_handout(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".md", ".tex", ".csv", ".tsv", ".xlsx"):
        fault = "A table's format comes from its name, and {name} names none that is supported. "
        raise InputError(tr(fault, name=repr(str(path))), tr("End it in .md, .tex, .csv or .xlsx."))
