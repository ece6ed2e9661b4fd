"""The time limit, and a way to hold compiled solvers to it."""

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
from typing import Any

# The longest wait that every platform's timers accept is about 24 days.
_LONGEST_WAIT = 2e6
_is_child = False


class GaveUp(Exception):
    """A search that cannot go on. The message says why, as a clause."""


class OutOfTime(GaveUp):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return min(max(self._end - time.monotonic(), 0.0), _LONGEST_WAIT)

    def share(self, part: float) -> "Deadline":
        """An earlier deadline, which leaves time for what comes after."""
        return Deadline(self.remaining * part)

    def check(self) -> None:
        if not self.remaining:
            raise OutOfTime

    def run_apart(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call ``function`` in a child process, which is killed at the deadline or on Ctrl-C.

        HiGHS and FLINT see no signal until they return, and FLINT has no time limit. This is
        not ``multiprocessing``, which would either fork threads or run the caller's script again.
        """
        self.check()
        if _is_child:
            return function(*arguments)
        try:
            with _child() as child:
                task = pickle.dumps((function, arguments, self.remaining))
                output, errors = child.communicate(task, timeout=self.remaining)
        except subprocess.TimeoutExpired:
            raise OutOfTime from None
        if child.returncode:
            last_words = errors.decode(errors="replace").strip().rpartition("\n")[2]
            raise GaveUp(f"a solver failed ({last_words or f'exit code {child.returncode}'})")
        answer = pickle.loads(output)
        if isinstance(answer, GaveUp):
            raise answer
        return answer


@contextmanager
def _child() -> Iterator[subprocess.Popen[bytes]]:
    """A process that serves one call, and does not outlive the block."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    handler: Any = signal.getsignal(signal.SIGINT)
    # A program's own handler may end the process without unwinding, as the command line's does.
    may_exit = callable(handler) and handler is not signal.default_int_handler
    wraps_handler = may_exit and threading.current_thread() is threading.main_thread()
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment) as child:

        def kill_first(*details: Any) -> None:
            child.kill()
            handler(*details)

        try:
            if wraps_handler:
                signal.signal(signal.SIGINT, kill_first)
            yield child
        finally:
            child.kill()
            if wraps_handler:
                signal.signal(signal.SIGINT, handler)


def serve() -> None:
    """The child's side of ``run_apart``."""
    global _is_child
    _is_child = True
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a solver prints stays out of the answer
    function, arguments, seconds = pickle.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(seconds + 1, exit=True)  # in case the parent is killed
    try:
        answer = function(*arguments)
    except GaveUp as obstacle:
        answer = obstacle
    with answers:
        pickle.dump(answer, answers)
