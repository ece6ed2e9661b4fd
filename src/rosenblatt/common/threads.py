"""Work on several threads. Results come in the order of the tasks, whatever the threads' number."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import islice
from typing import TypeVar

from rosenblatt.common.options import JOBS
from rosenblatt.common.progress import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")

POLL_SECONDS = 0.1  # on Windows, an endless wait does not see Ctrl-C
_MAX_THREADS, _ROWS_A_THREAD = 64, 20_000
_jobs = ContextVar("jobs", default=-1)


@contextmanager
def limited_to(n_jobs: int | None) -> Iterator[None]:
    """Set how many threads are allowed within the block. None changes nothing."""
    if n_jobs is not None:
        JOBS.check("jobs", n_jobs)
    token = _jobs.set(n_jobs or _jobs.get())
    try:
        yield
    finally:
        _jobs.reset(token)


def thread_count(n_jobs: int | None, tasks: int) -> int:
    """As in joblib, -1 means every processor that this process may use, and -2 all but one."""
    threads = n_jobs or 1
    if threads < 0:
        affinity = getattr(os, "sched_getaffinity", None)  # not on macOS or Windows
        threads += 1 + (len(affinity(0)) if affinity else os.cpu_count() or 1)
    return max(1, min(threads, tasks))


def allowed_threads(most: int = _MAX_THREADS) -> int:
    return thread_count(_jobs.get(), most) if most > 1 else 1


def threads_for(rows: int) -> int:
    """The most threads that gain by a column each: on a short one, Python's share is too large."""
    return min(1 + rows // _ROWS_A_THREAD, _MAX_THREADS)


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], most: int = _MAX_THREADS
) -> Iterator[Result]:
    """Map ``work`` over ``tasks`` lazily, on at most ``most`` threads, with a task ahead for each.

    An error, of ``work`` or of ``tasks``, comes at its turn, as it would with one thread.

    >>> list(in_order(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    if (threads := allowed_threads(most)) == 1:
        yield from map(work, tasks)
        return
    calls = _calls(work, tasks)
    first = deque(islice(calls, threads))
    if len(first) < 2:  # then the threads are left to the work itself
        yield from (call() for call in first)
        return
    with thread_pool(threads) as pool:
        running = deque(pool.submit(first.popleft()) for _ in range(len(first)))
        while running:
            running.extend(map(pool.submit, islice(calls, 1)))
            while not wait([running[0]], POLL_SECONDS).done:
                pass
            yield running.popleft().result()


def _calls(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Callable[[], Result]]:
    try:
        yield from map(partial(partial, work), tasks)
    except Exception as error:
        (failed := Future[Result]()).set_exception(error)
        yield failed.result


def on_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None, progress: Progress
) -> list[Result]:
    """Map long ``work`` over ``tasks``. An error or Ctrl-C stops the other threads too."""
    threads = thread_count(n_jobs, len(tasks))
    if threads == 1:
        return [work(task) for task in tasks]
    with thread_pool(threads) as pool:
        try:
            futures = [pool.submit(work, task) for task in tasks]
            while True:
                done, pending = wait(futures, POLL_SECONDS, FIRST_EXCEPTION)
                results = [future.result() for future in futures if future in done]
                if not pending:
                    return results
        except BaseException:
            progress.cancelled = True
            raise


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Its threads start none of their own."""
    pool = ThreadPoolExecutor(threads, "rosenblatt", _jobs.set, (1,))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
