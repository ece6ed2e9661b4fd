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

from rosenblatt.common.option_groups import JOBS
from rosenblatt.common.progress import Progress, Reporter

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Waits are cut into pieces of this length, because on Windows an endless one misses Ctrl-C.
POLL_SECONDS = 0.1
_MAX_THREADS = 64
_ROWS_A_THREAD = 20_000

#: How many threads the current work may use, counted as ``thread_count`` counts ``n_jobs``.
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
    """How many threads to start for so many tasks.

    As in joblib, None is one, -1 is every processor that this process may use, and -2 all but one.
    """
    threads = n_jobs or 1
    if threads < 0:
        threads += 1 + _usable_processors()
    return max(1, min(threads, tasks))


def _usable_processors() -> int:
    if hasattr(os, "sched_getaffinity"):  # macOS and Windows lack it.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def allowed_threads(most: int = _MAX_THREADS) -> int:
    """How many threads ``limited_to`` allows here, up to ``most``."""
    return thread_count(_jobs.get(), most) if most > 1 else 1


def threads_for(rows: int) -> int:
    """The most threads that are worth starting for work on columns of so many rows.

    On a short column most of the time is spent in Python, where threads only wait for each other.
    """
    return min(1 + rows // _ROWS_A_THREAD, _MAX_THREADS)


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], most: int = _MAX_THREADS
) -> Iterator[Result]:
    """Map ``work`` over ``tasks`` lazily, on at most ``most`` threads.

    Only one task for each thread is taken in advance. An error, whether from ``work`` or from
    ``tasks``, is raised at its turn among the results, as it would be with one thread.

    >>> list(in_order(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    threads = allowed_threads(most)
    if threads == 1:
        yield from map(work, tasks)
        return
    calls = _calls(work, tasks)
    first = deque(islice(calls, threads))
    if len(first) < 2:
        # A single task runs on this thread, and so may start threads of its own.
        for call in first:
            yield call()
        return
    with thread_pool(threads) as pool:
        # No variable keeps a call once it is submitted, so a task's memory is freed as it ends.
        running: deque[Future[Result]] = deque()
        while first:
            running.append(pool.submit(first.popleft()))
        while running:
            running.extend(pool.submit(call) for call in islice(calls, 1))
            while not wait([running[0]], POLL_SECONDS).done:
                pass
            yield running.popleft().result()


def _calls(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Callable[[], Result]]:
    """A call of ``work`` for each task. If ``tasks`` fails, a last call raises its error."""

    def call_for(task: Task) -> Callable[[], Result]:
        return partial(work, task)

    try:
        yield from map(call_for, tasks)  # A loop's variable would keep the last task in memory.
    except Exception as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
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
                # Asking for the results raises the error of any task that has failed.
                results = [future.result() for future in futures if future in done]
                if not pending:
                    return results
        except BaseException:
            progress.cancelled = True
            raise


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose threads start none of their own. Leaving it does not wait for them."""
    pool = ThreadPoolExecutor(threads, "rosenblatt", initializer=_jobs.set, initargs=(1,))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def in_background(
    work: Callable[[Reporter], Result], reporter: Reporter, stage: str
) -> Iterator[Callable[[], Result]]:
    """Start ``work``, and give a function that waits for its result.

    Its progress, its notes and any error show only then. Leaving the block stops it.
    """
    quiet = _QuietReporter()

    def wait_for_result() -> Result:
        with reporter.stage(stage) as shown:
            while not wait([future], POLL_SECONDS).done:
                shown.done = quiet.progress.done
                shown.total = quiet.progress.total
        for note in quiet.notes:
            reporter.note(note)
        return future.result()

    with thread_pool(1) as pool:
        try:
            future = pool.submit(work, quiet)
            yield wait_for_result
        finally:
            quiet.progress.cancelled = True


class _QuietReporter(Reporter):
    """A reporter whose stages all share one progress, so that one flag stops any of them."""

    def __init__(self) -> None:
        super().__init__()
        self.progress = Progress()

    @contextmanager
    def stage(self, name: str) -> Iterator[Progress]:
        yield self.progress
