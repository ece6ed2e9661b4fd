"""One step of the work on a thread of its own, while the caller does another."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager

from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.threads import POLL_SECONDS, Result, thread_pool


class _QuietReporter(Reporter):
    """All its stages share one progress, so that one flag stops any of them."""

    def __init__(self) -> None:
        super().__init__()
        self.progress = Progress()

    @contextmanager
    def stage(self, name: str) -> Iterator[Progress]:
        yield self.progress


@contextmanager
def in_background(
    work: Callable[[Reporter], Result], reporter: Reporter, stage: str
) -> Iterator[Callable[[], Result]]:
    """Gives what waits for the result. Only then do its progress, notes and error show."""
    quiet = _QuietReporter()

    def finish() -> Result:
        with reporter.stage(stage) as shown:
            while not wait([future], POLL_SECONDS).done:
                shown.done, shown.total = quiet.progress.done, quiet.progress.total
        for note in quiet.notes:
            reporter.note(note)
        return future.result()

    with thread_pool(1) as pool:
        try:
            future = pool.submit(work, quiet)
            yield finish
        finally:
            quiet.progress.cancelled = True
