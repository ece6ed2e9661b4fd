"""One step of the work on a thread of its own, while the caller does another."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager

from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.threads import POLL_SECONDS, Result, thread_pool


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
