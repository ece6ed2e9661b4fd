"""Watching a fit from outside, and running its classes on threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


class _Cancelled(Exception):
    """Ends a worker thread whose result is no longer wanted."""


class Progress:
    """Row visits made and allowed. A display may read it from another thread."""

    def __init__(self) -> None:
        self.visits = 0
        self.most_visits = 0
        self.cancelled = False

    def begin(self, most_visits: int) -> None:
        self.visits, self.most_visits = 0, most_visits

    def advance(self, visits: int) -> None:
        """Count some work. This is also where a worker thread learns that it should stop."""
        if self.cancelled:
            raise _Cancelled
        self.visits += visits


def thread_count(n_jobs: int | None, tasks: int) -> int:
    """As in joblib, -1 means every processor, and -2 all but one."""
    threads = n_jobs or 1
    if threads < 0:
        threads += (os.cpu_count() or 1) + 1
    return max(1, min(threads, tasks))


def on_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None, progress: Progress
) -> list[Result]:
    """Map ``work`` over ``tasks``. An error or Ctrl-C stops the other threads too."""
    threads = thread_count(n_jobs, len(tasks))
    if threads == 1:
        return [work(task) for task in tasks]

    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(work, task) for task in tasks]
        while True:
            # A timeout, because on Windows an endless wait does not see Ctrl-C.
            done, pending = wait(futures, timeout=0.1, return_when=FIRST_EXCEPTION)
            results = [future.result() for future in futures if future in done]
            if not pending:
                return results
    except BaseException:
        progress.cancelled = True
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
