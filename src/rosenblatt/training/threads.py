"""Running a fit's classes on threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

from rosenblatt.progress import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None, tasks: int) -> int:
    """As in joblib, -1 means every processor that this process may use, and -2 all but one."""
    threads = n_jobs or 1
    if threads < 0:
        affinity = getattr(os, "sched_getaffinity", None)  # not on macOS or Windows
        threads += 1 + (len(affinity(0)) if affinity else os.cpu_count() or 1)
    return max(1, min(threads, tasks))


def on_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None, progress: Progress
) -> list[Result]:
    """Map ``work`` over ``tasks``. An error or Ctrl-C stops the other threads too."""
    threads = thread_count(n_jobs, len(tasks))
    if threads == 1:
        return [work(task) for task in tasks]

    pool = ThreadPoolExecutor(threads, thread_name_prefix="rosenblatt")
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
