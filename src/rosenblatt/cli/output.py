"""Where a verb's words go: results to standard output, and all else to standard error."""

import errno
import io
import json
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rosenblatt.common.messages import Message, Option, quoted, tr, translated
from rosenblatt.common.options import OPTION_OF
from rosenblatt.common.progress import Progress, Reporter, compile_listeners
from rosenblatt.common.report import Report, lines_of, plain
from rosenblatt.errors import InputError


class ClosedOutputError(InputError):
    """A result that has nowhere to be printed."""


class _Remarks(io.FileIO):
    """Standard error. What cannot be written is dropped, since it is no part of the result."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content) or len(content)
        except OSError:
            return len(content)


class _Results(io.FileIO):
    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno == errno.EINVAL:  # how Windows says that a pipe's reader has left
                raise BrokenPipeError(errno.EPIPE, error.strerror) from None
            if error.errno == errno.EBADF:
                raise ClosedOutputError(
                    "Standard output is closed, so nothing was printed."
                ) from None
            raise


def guard_streams() -> None:
    # A closed stream's number would go to the next file that is opened, and with it stray writes.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDONLY)
    for name, number, kind in (("stdout", 1, _Results), ("stderr", 2, _Remarks)):
        stream = getattr(sys, name)
        if stream is None or not stream.isatty():
            raw, encoding = kind(number, "w", closefd=False), stream.encoding if stream else "utf-8"
            stream = io.TextIOWrapper(io.BufferedWriter(raw), encoding, line_buffering=number == 2)
            setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")  # a console that is not UTF-8 gets escapes


_QUIET_SECONDS = 1.0
_SECONDS_A_LINE = 5.0
_IRREGULAR_FLAGS = {"--output": "-o", "--no-day-first": "--month-first", "--from-": "--from"}


def flag_of(option: Option) -> str:
    """
    >>> [flag_of(each) for each in (Option("header", False), Option("drop", ["row id"]))]
    ['--no-header', "--drop 'row id'"]
    """
    name, value = OPTION_OF.get(option.name, option.name).replace("_", "-"), option.value
    flag = f"--no-{name}" if value is False else f"--{name}"
    if isinstance(value, list):
        value = ",".join(item if item.isidentifier() else quoted(item) for item in value)
    elif isinstance(value, str) and not re.fullmatch(r"[\w.,=+-]+", value):
        value = quoted(value)
    is_bare = value is None or isinstance(value, bool)
    return _IRREGULAR_FLAGS.get(flag, flag) + ("" if is_bare else f" {value}")


def spelt(text: str) -> str:
    """With options as flags. Control characters, line breaks too, are spelt out."""
    return plain(Message(text).spelt(flag_of))


def say(*lines: str) -> None:
    sys.stdout.write("".join(f"{spelt(line)}\n" for line in lines))


def print_data(text: str) -> None:
    """Data is UTF-8 wherever it goes, but for a console, which gets what it can show."""
    if sys.stdout.isatty():
        sys.stdout.write(text)
    else:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))


def emit_json(result: dict[str, Any]) -> None:
    """Print one object. Arrays become lists, and Fractions the nearest float."""

    def convert(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else float(value)

    print(json.dumps(result, default=convert, allow_nan=False))


def show(report: Report, as_json: bool) -> None:
    if as_json:
        emit_json(report.to_dict())
    else:
        say(*lines_of(report))


class Terminal(Reporter):
    """Prints notes, and long work's progress: as a bar on a terminal, else a line now and then."""

    _has_compiled = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            print(tr("note: ") + spelt(text), file=sys.stderr, flush=True)
        super().note(text)

    def spelt(self, text: str) -> str:
        return spelt(text)

    @contextmanager
    def stage(self, name: str) -> Iterator[Progress]:
        progress, done = Progress(), threading.Event()
        display = _show_bar if sys.stderr.isatty() else _show_lines
        thread = threading.Thread(
            target=display, args=(translated(name), progress, done), daemon=True
        )
        thread.start()
        compile_listeners.append(self._note_compiling)
        try:
            yield progress
        finally:
            compile_listeners.remove(self._note_compiling)
            done.set()
            thread.join()

    def _note_compiling(self) -> None:
        """It says nothing of the model, so it is not kept for a report."""
        if not self._has_compiled:
            self._has_compiled = True
            text = tr("Compiling the training loop for this processor. Later runs start at once.")
            print(tr("note: ") + text, file=sys.stderr, flush=True)


def _show_lines(name: str, progress: Progress, done: threading.Event) -> None:
    while not done.wait(_SECONDS_A_LINE):
        print(f"{name}: {progress.share:.0%}", file=sys.stderr, flush=True)


def _show_bar(name: str, progress: Progress, done: threading.Event) -> None:
    if done.wait(_QUIET_SECONDS):
        return
    from rich import progress as rich
    from rich.console import Console

    title = rich.TextColumn("{task.description}", markup=False)
    columns = title, rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeElapsedColumn()
    console = Console(stderr=True)
    with rich.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        console.show_cursor()  # Ctrl-C ends the process before it could be shown again
        task = bar.add_task(name, total=1)
        while not done.wait(0.1):
            bar.update(task, completed=progress.share)
