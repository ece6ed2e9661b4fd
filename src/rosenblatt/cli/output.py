"""Where a verb's words go: results to standard output, and all else to standard error."""

import errno
import io
import json
import os
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from rosenblatt.common.messages import Message, Option, quoted, tr, translated
from rosenblatt.common.options import OPTION_OF, TrainOptions
from rosenblatt.common.progress import Progress, Reporter, compile_listeners
from rosenblatt.common.report import Report, lines_of, plain
from rosenblatt.errors import InputError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

#: Work that ends sooner than this gets no bar.
_QUIET_SECONDS = 1.0
_SECONDS_A_REDRAW = 0.1
#: How often progress is printed where standard error is no terminal.
_SECONDS_A_LINE = 5.0
#: A value that a shell takes without quotes.
_PLAIN_VALUE = re.compile(r"[\w.,=+-]+")


# Results


def show(report: Report, as_json: bool) -> None:
    """Print a report, as text or as JSON."""
    if as_json:
        emit_json(report.to_dict())
    else:
        say(*lines_of(report))


def say(*lines: str) -> None:
    """Print lines for a person to read."""
    sys.stdout.write("".join(f"{spelt(line)}\n" for line in lines))


def emit_json(result: Mapping[str, object]) -> None:
    """Print one JSON object."""
    print(json.dumps(result, default=_for_json, allow_nan=False))


def _for_json(value: Any) -> object:
    """An array becomes a list, and a Fraction the nearest float."""
    return value.tolist() if hasattr(value, "tolist") else float(value)


def print_data(text: str) -> None:
    """Print data for a program to read. It is UTF-8, except that a console gets its own code."""
    if sys.stdout.isatty():
        sys.stdout.write(text)
    else:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))


# Options as flags


def spelt(text: str) -> str:
    """A message with its options as flags, and its control characters and line breaks spelt out."""
    return plain(Message(text).spelt(flag_of))


def flag_named(keyword: str) -> str:
    """The flag for a Python keyword.

    >>> flag_named("split_by"), flag_named("from_")
    ('--split-by', '--from')
    """
    return "--" + keyword.removesuffix("_").replace("_", "-")


def flag_of(option: Option) -> str:
    """An option that a message names, as it is typed on the command line.

    >>> [flag_of(each) for each in (Option("header", False), Option("drop", ["row id"]))]
    ['--no-header', "--drop 'row id'"]
    """
    name = OPTION_OF.get(option.name, option.name)
    declared = TrainOptions.declarations().get(name)
    if option.value is False:
        opposite = declared.opposite if declared else None
        return flag_named(opposite or f"no_{name}")
    flag = declared.short if declared and declared.short else flag_named(name)
    if option.value is None or option.value is True:
        return flag
    return f"{flag} {_as_typed(option.value)}"


def _as_typed(value: object) -> str:
    """An option's value, with quotes where a shell needs them."""
    if isinstance(value, list):
        return ",".join(item if item.isidentifier() else quoted(item) for item in value)
    if isinstance(value, str) and not _PLAIN_VALUE.fullmatch(value):
        return quoted(value)
    return str(value)


# Notes and progress


class Terminal(Reporter):
    """Prints notes, and long work's progress: as a bar on a terminal, else a line now and then."""

    _has_compiled = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            _print_note(spelt(text))
        super().note(text)

    def spelt(self, text: str) -> str:
        return spelt(text)

    @contextmanager
    def stage(self, name: str) -> Iterator[Progress]:
        progress = Progress()
        done = threading.Event()
        display = _show_bar if sys.stderr.isatty() else _show_lines
        title = translated(name)
        thread = threading.Thread(target=display, args=(title, progress, done), daemon=True)
        thread.start()
        compile_listeners.append(self._note_compiling)
        try:
            yield progress
        finally:
            compile_listeners.remove(self._note_compiling)
            done.set()
            thread.join()

    def _note_compiling(self) -> None:
        """Explain the pause, once. This says nothing of the model, so no report keeps it."""
        if not self._has_compiled:
            self._has_compiled = True
            text = tr("Compiling the training loop for this processor. Later runs start at once.")
            _print_note(text)


def note_saved_model(terminal: Terminal, path: Path | None) -> None:
    """End a training by saying where its model is, or how to keep it."""
    if path:
        terminal.note(f"Saved the model to {path}.")
    else:
        terminal.note("No model was saved. To keep it, add -o FILE.")


def _print_note(text: str) -> None:
    print(tr("note: ") + text, file=sys.stderr, flush=True)


def _show_lines(title: str, progress: Progress, done: threading.Event) -> None:
    while not done.wait(_SECONDS_A_LINE):
        print(f"{title}: {progress.share:.0%}", file=sys.stderr, flush=True)


def _show_bar(title: str, progress: Progress, done: threading.Event) -> None:
    if done.wait(_QUIET_SECONDS):
        return
    from rich import progress as rich
    from rich.console import Console

    columns = [
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeElapsedColumn(),
    ]
    console = Console(stderr=True)
    with rich.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        # Rich hides the cursor, and Ctrl-C would end the process before it was shown again.
        console.show_cursor()
        task = bar.add_task(title, total=1)
        while not done.wait(_SECONDS_A_REDRAW):
            bar.update(task, completed=progress.share)


# Streams that are closed or full


class ClosedOutputError(InputError):
    """A result that has nowhere to be printed."""


class _StandardOutput(io.FileIO):
    """Standard output, which tells a reader that has left from a stream that is closed."""

    def write(self, content: "ReadableBuffer") -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno == errno.EINVAL:  # Windows says so when a pipe's reader has left.
                raise BrokenPipeError(errno.EPIPE, error.strerror) from None
            if error.errno == errno.EBADF:
                fault = "Standard output is closed, so nothing was printed."
                raise ClosedOutputError(fault) from None
            raise


class _StandardError(io.FileIO):
    """Standard error. What cannot be written is dropped, since it is no part of the result."""

    def write(self, content: "ReadableBuffer") -> int:
        size = memoryview(content).nbytes
        try:
            return super().write(content) or size
        except OSError:
            return size


def guard_streams() -> None:
    """Make the standard streams safe to use, even if they are closed, full or not UTF-8."""
    # The number of a closed stream would go to the next file that is opened, and stray writes
    # would then damage that file. So the number is taken here.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDONLY)
    sys.stdout = _guarded(sys.stdout, _StandardOutput, number=1)
    sys.stderr = _guarded(sys.stderr, _StandardError, number=2)


def _guarded(stream: TextIO | None, kind: type[io.FileIO], number: int) -> TextIO:
    """A stream that writes through ``kind``, unless it is a terminal's."""
    if stream is None or not stream.isatty():
        encoding = stream.encoding if stream else "utf-8"
        buffer = io.BufferedWriter(kind(number, "w", closefd=False))
        stream = io.TextIOWrapper(buffer, encoding, line_buffering=kind is _StandardError)
    if isinstance(stream, io.TextIOWrapper):
        # A character that the encoding lacks is written as an escape.
        stream.reconfigure(errors="backslashreplace")
    return stream
