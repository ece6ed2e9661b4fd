"""Write safely: an output is checked before the work, and ends up wholly new or unchanged.

An output replaces only an empty file or one of its own kind, unless the user forces it. It never
replaces an input.
"""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rosenblatt.common.messages import Caution, Note, tr, translated
from rosenblatt.errors import InputError
from rosenblatt.io.detect import MODEL_SIGNATURE

#: What every picture holds in its metadata, so that a later run knows it.
PICTURE_MARK = "Drawn by rosenblatt, with Matplotlib"
#: What Matplotlib mixes into the ids in an SVG. It would otherwise take a random text.
SVG_SALT = "rosenblatt"
#: The formats of a picture, with their metadata. Without a date, a picture is the same each time.
FORMATS: dict[str, dict[str, str | None]] = {
    ".png": {"Software": PICTURE_MARK},
    ".svg": {"Creator": PICTURE_MARK, "Date": None},
    ".pdf": {"Creator": PICTURE_MARK, "CreationDate": None},
}
#: The panels that a picture of a model's quality may have.
QUALITY_PANELS = ("confusion", "roc", "pr", "lift", "calibration")

_HANDOUT_ENDINGS = (".md", ".tex", ".csv", ".tsv", ".xlsx")
_TABLE_NAME = re.compile(
    r"(?i).*\.(?:csv|tsv|xlsx?|ods|parquet|jsonl?|ndjson|arff|libsvm|zip)(?:\.(?:gz|bz2|xz))?"
)
#: Matplotlib starts a picture in one of these ways, and Pillow a GIF.
_PICTURE_STARTS = (b"\x89PNG", b"%PDF-", b"GIF89a", b'<?xml version="1.0" encoding="utf-8" ')
#: A marker in an SVG: its id, its outline and any style.
_SVG_MARKER = re.compile(rb'<path id="m(\w{10})" d="([^"]*)"(?: style="([^"]*)")?/>')
#: The templates of the report and of the playground both start so.
_PAGE_START = re.compile(
    rb'<!doctype html>\s<html lang="[\w-]+">\s<head>\s<meta charset="utf-8">\s'
    rb'<meta name="viewport" content="width=device-width, initial-scale=1">\s'
    rb'<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; '
    rb"style-src 'unsafe-inline'; (?:img-src data:|script-src 'unsafe-inline')\">\s<title>"
)
#: An ONNX file starts with its version, and then the name of the program that produced it.
_GRAPH_START = re.compile(rb"\x08.\x12\x0arosenblatt", re.DOTALL)
#: A query starts with a comment that says who wrote it.
QUERY_START = "/* A model that rosenblatt exported "
#: How much of a file is read to tell what it holds.
BYTES_JUDGED = 1 << 22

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


# The kinds of output


class Kind(NamedTuple):
    """A kind of output, which may replace a file of the same kind."""

    #: What a message says that another file is not.
    name: str
    #: Tells whether a file, which is not empty, is of this kind.
    recognises: Callable[[Path], bool]


def head_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(BYTES_JUDGED)


def _tail_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - BYTES_JUDGED))
        return stream.read()


def _is_model(path: Path) -> bool:
    return head_of(path)[8:].startswith(MODEL_SIGNATURE)


def _is_graph(path: Path) -> bool:
    return _GRAPH_START.match(head_of(path)) is not None


def _is_query(path: Path) -> bool:
    return head_of(path).startswith(QUERY_START.encode())


def _is_page(path: Path) -> bool:
    return _PAGE_START.match(head_of(path)) is not None


def _is_picture(path: Path) -> bool:
    head = head_of(path)
    if not head.startswith(_PICTURE_STARTS):
        return False
    # A PDF has its metadata at the end.
    metadata = _tail_of(path) if head.startswith(b"%PDF-") else head
    return PICTURE_MARK.encode() in metadata or _has_salted_id(head)


def _has_salted_id(svg: bytes) -> bool:
    """Whether an SVG's first marker has an id made with our salt, as in those without the mark."""
    marker = _SVG_MARKER.search(svg)
    if not marker:
        return False
    marker_id, outline, style = (part.decode("latin-1") for part in marker.groups(b""))
    salted = SVG_SALT + str((outline, style))
    return hashlib.sha256(salted.encode()).hexdigest().startswith(marker_id)


MODEL = Kind("a rosenblatt model", _is_model)
GRAPH = Kind("a graph that rosenblatt exported", _is_graph)
QUERY = Kind("a query that rosenblatt exported", _is_query)
PAGE = Kind("a page that rosenblatt wrote", _is_page)
PICTURE = Kind("a picture that rosenblatt has marked as its own", _is_picture)
#: Tagged text looks like any corpus, so it replaces no file that holds something.
TAGGED_TEXT = Kind("empty", lambda path: False)


# Checks before the work


def check_outputs(
    outputs: Iterable[tuple[Path | None, Kind]], inputs: Iterable[str | Path | None], force: bool
) -> None:
    """Refuse an output that cannot be written, is named twice, or would destroy another file."""
    wanted = [(path, kind) for path, kind in outputs if path]
    # The faults that force does not mend come first, so that it is never advised in vain.
    check_paths([path for path, _ in wanted], inputs)
    for path, kind in wanted:
        check_replaces(path, kind, force)


def check_replaces(path: Path, kind: Kind, force: bool) -> None:
    """Refuse to write over a file that is neither empty nor of this kind, unless forced."""
    if force or not path.is_file() or path.stat().st_size == 0:
        return
    with suppress(PermissionError):
        if kind.recognises(path):
            return
    fault = "{path} is not {kind}, and writing would destroy it. "
    remedy = tr("Name another file, or pass {force=True}.")
    raise InputError(tr(fault, path=path, kind=translated(kind.name)), remedy)


def check_paths(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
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
            fault = "{path} is an input, and writing would destroy it. Name another file."
            raise InputError(tr(fault, path=path))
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


def note_misleading_name(model_path: Path | None, note: Note) -> None:
    """Warn if a model is to be saved under the name of a table, a graph or a query."""
    if not model_path:
        return
    if _TABLE_NAME.fullmatch(model_path.name) or model_path.suffix.lower() in (".onnx", ".sql"):
        doubt = f"{model_path} will hold a rosenblatt model, not the format that its name says."
        note(Caution(doubt))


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
