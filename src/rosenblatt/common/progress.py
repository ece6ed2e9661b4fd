"""How work tells its caller what it is doing: its progress, and its notes."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rosenblatt.common.messages import Caution
from rosenblatt.errors import DataWarning

#: Called before each compilation of a loop, so that a front end can explain the pause.
compile_listeners: list[Callable[[], None]] = []


class _Cancelled(Exception):
    """Ends a worker thread whose result is no longer wanted."""


class Progress:
    """How much of some work is done, in a unit such as rows. A display's thread may read it."""

    def __init__(self) -> None:
        self.done: float = 0
        self.total: float = 0
        self.cancelled = False

    @property
    def share(self) -> float:
        """The part of the work that is done, from 0 to 1."""
        return min(self.done / (self.total or 1), 1)

    def begin(self, total: float) -> None:
        """Start counting anew, towards ``total``."""
        self.done = 0
        self.total = total

    def advance(self, work: float) -> None:
        """Count some work as done. If the work was cancelled, this ends the caller's task."""
        if self.cancelled:
            raise _Cancelled
        self.done += work


class Reporter:
    """Collects notes, and shows nothing. The command line has one that prints."""

    def __init__(self) -> None:
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        """Keep a remark for the user. It is kept once, however many chunks give rise to it."""
        if text not in self.notes:
            self.notes.append(text)

    def spelt(self, text: str) -> str:
        """A message with its options as this front end's user writes them."""
        return str(text)

    @contextmanager
    def stage(self, name: str) -> Iterator[Progress]:
        """Mark a block as one stage of the work, which counts its progress in what is yielded."""
        yield Progress()

    def warn(self, stacklevel: int) -> None:
        """Issue the dangerous notes as warnings. ``stacklevel`` is counted from the caller."""
        for text in self.notes:
            if isinstance(text, Caution):
                warnings.warn(str(text), DataWarning, stacklevel + 1)
