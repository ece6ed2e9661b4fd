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
    """Work done and allowed, such as row visits. A display may read it from another thread."""

    def __init__(self) -> None:
        self.done: float = 0
        self.total: float = 0
        self.cancelled = False

    @property
    def share(self) -> float:
        return min(self.done / (self.total or 1), 1)

    def begin(self, total: float) -> None:
        self.done, self.total = 0, total

    def advance(self, work: float) -> None:
        """Count some work. This is also where a worker thread learns that it should stop."""
        if self.cancelled:
            raise _Cancelled
        self.done += work


class Reporter:
    """Collects notes, and shows nothing. The command line has one that prints."""

    def __init__(self) -> None:
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        """Keep a remark, once however many chunks or parts give rise to it."""
        if text not in self.notes:
            self.notes.append(text)

    def spelt(self, text: str) -> str:
        """A message with its options as this front end's user writes them."""
        return str(text)

    @contextmanager
    def stage(self, name: str) -> Iterator[Progress]:
        yield Progress()

    def warn(self, stacklevel: int) -> None:
        """Issue the notes that signal danger. ``stacklevel`` counts as the caller would."""
        for text in self.notes:
            if isinstance(text, Caution):
                warnings.warn(str(text), DataWarning, stacklevel + 1)
