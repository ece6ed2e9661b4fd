"""The time limit, and a child process that holds compiled solvers to it."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from subprocess import PIPE
from types import FrameType
from typing import TypeVar

_Answer = TypeVar("_Answer")

# In seconds. The longest wait that every platform's timers accept is about 24 days.
_LONGEST_WAIT = 2e6

# A child process can itself be killed, so it starts no children of its own.
_is_child = False


class GaveUp(Exception):
    """A search cannot go on. The message says why, as a clause to put in a sentence."""


class OutOfTime(GaveUp):
    """The deadline has passed."""


class Deadline:
    """A moment, so many seconds from now, by which some work must end."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        """The seconds that are left, which are 0 once the deadline has passed."""
        seconds = max(self._end - time.monotonic(), 0.0)
        return min(seconds, _LONGEST_WAIT)

    def share(self, part: float) -> "Deadline":
        """An earlier deadline with this part of the time, which leaves the rest for later work."""
        return Deadline(self.remaining * part)

    def check(self) -> None:
        """Raise ``OutOfTime`` if the deadline has passed."""
        if not self.remaining:
            raise OutOfTime

    def run_in_child(self, function: Callable[..., _Answer], *arguments: object) -> _Answer:
        """Call ``function`` in a child process, which is killed at the deadline or on Ctrl-C.

        HiGHS and FLINT see no signal until they return, and FLINT has no time limit.
        ``multiprocessing`` will not do: it would fork threads, or run the caller's script again.
        """
        self.check()
        if _is_child:
            return function(*arguments)
        try:
            with _child_process() as child:
                task = pickle.dumps((function, arguments, self.remaining))
                output, errors = child.communicate(task, timeout=self.remaining)
        except subprocess.TimeoutExpired:
            raise OutOfTime from None
        if child.returncode:
            last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
            cause = last_line or f"exit code {child.returncode}"
            raise GaveUp(f"a solver failed ({cause})")
        answer = pickle.loads(output)
        if isinstance(answer, GaveUp):
            raise answer
        return answer


@contextmanager
def _child_process() -> Iterator[subprocess.Popen[bytes]]:
    """Start a process that serves one call, and does not outlive the ``with`` block."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    handler = _own_interrupt_handler()
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment) as child:

        def kill_child_first(number: int, frame: FrameType | None) -> None:
            child.kill()
            if handler:
                handler(number, frame)

        try:
            # A program's own handler may exit without running `finally`, as the command's does.
            if handler:
                signal.signal(signal.SIGINT, kill_child_first)
            yield child
        finally:
            child.kill()
            if handler:
                signal.signal(signal.SIGINT, handler)


def _own_interrupt_handler() -> Callable[[int, FrameType | None], object] | None:
    """The program's own handler of Ctrl-C, if it has one and this thread may replace it."""
    if threading.current_thread() is not threading.main_thread():
        return None
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler) and handler is not signal.default_int_handler:
        return handler
    return None


def serve() -> None:
    """Be the child of ``run_in_child``: read a call from standard input, and write its answer."""
    global _is_child
    _is_child = True
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Whatever a solver prints goes to standard error, so that it stays out of the answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    function, arguments, seconds = pickle.load(sys.stdin.buffer)
    # The child also ends by itself, in case its parent is killed.
    faulthandler.dump_traceback_later(seconds + 1, exit=True)
    try:
        answer = function(*arguments)
    except GaveUp as obstacle:
        answer = obstacle
    with answers:
        pickle.dump(answer, answers)
