"""Showing that long work is going on: a bar on a terminal, a line now and then elsewhere."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rosenblatt.cli.output import note

if TYPE_CHECKING:
    from rosenblatt.progress import Progress

_QUIET_SECONDS = 1.0
_SECONDS_A_LINE = 5.0


@contextmanager
def working(job: str, share_done: Callable[[], float]) -> Iterator[None]:
    """Show ``share_done``, from 0 to 1, if the block takes long."""
    done = threading.Event()
    show = _show_bar if sys.stderr.isatty() else _show_lines
    watcher = threading.Thread(target=show, args=(job, share_done, done), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


@contextmanager
def training(job: str = "Training") -> Iterator["Progress"]:
    """A ``Progress`` to train with, which is shown; and a note if a loop has to be compiled."""
    from rosenblatt.progress import Progress, compile_listeners

    if _note_compiling not in compile_listeners:
        compile_listeners.append(_note_compiling)
    progress = Progress()
    with working(job, lambda: progress.done / max(1, progress.total)):
        yield progress


def _note_compiling() -> None:
    note("Compiling the training loop for this processor. Later runs start at once.")


def _show_lines(job: str, share_done: Callable[[], float], done: threading.Event) -> None:
    while not done.wait(_SECONDS_A_LINE):
        print(f"{job}: {min(share_done(), 1):.0%}", file=sys.stderr, flush=True)


def _show_bar(job: str, share_done: Callable[[], float], done: threading.Event) -> None:
    if done.wait(_QUIET_SECONDS):
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        console.show_cursor()  # Ctrl-C ends the process before it could be shown again
        task = bar.add_task(job, total=1)
        while not done.wait(0.1):
            bar.update(task, completed=share_done())
