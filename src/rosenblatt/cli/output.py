"""Where a verb's words go: results to standard output, all else to standard error."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosenblatt.errors import InputError
from rosenblatt.render.text import plain

_noted: set[str] = set()
_quiet: list[bool] = []


def say(*lines: str) -> None:
    """Print lines of the result. Control characters in them, line breaks too, are spelt out."""
    sys.stdout.write("".join(f"{plain(line)}\n" for line in lines or [""]))


def note(text: str) -> None:
    """Print a remark, once however many chunks or parts give rise to it."""
    if text not in _noted and not _quiet:
        _noted.add(text)
        print(f"note: {plain(text)}", file=sys.stderr, flush=True)


@contextmanager
def quietly() -> Iterator[None]:
    """No notes, for side work whose remarks would be taken for the result's."""
    _quiet.append(True)
    try:
        yield
    finally:
        _quiet.pop()


def forget_notes() -> None:
    _noted.clear()


def emit_json(result: dict[str, Any]) -> None:
    """Print one object. Arrays become lists, and Fractions the nearest float."""

    def convert(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else float(value)

    print(json.dumps(result, default=convert, allow_nan=False))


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


def check_picture(path: Path | None) -> None:
    """Refuse, before any work, a name that gives no picture format."""
    if path:
        from rosenblatt.render.canvas import check_format

        check_format(path)


def note_picture(path: Path, missing_font: str | None) -> None:
    if missing_font:
        note(missing_font)
    note(f"Wrote {path}.")
