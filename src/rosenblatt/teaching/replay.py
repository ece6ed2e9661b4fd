"""What the page needs beyond a trace: how the run itself judged each row at each step.

The browser could score the rows again, but would round ties otherwise than the run did.
"""

import base64
from typing import Any

import numpy as np

from rosenblatt.learning.epochs import Run

MAX_PAGE_UPDATES = 20_000
MAX_PAGE_VERDICTS = 10_000_000  # updates × rows, at one bit each
MAX_PAGE_WEIGHTS = 200_000  # updates × columns


class Replay:
    """A watcher. Entry 0 of each list is the starting point."""

    def __init__(self, rows: int, columns: int) -> None:
        self._most = min(MAX_PAGE_UPDATES, MAX_PAGE_VERDICTS // rows, MAX_PAGE_WEIGHTS // columns)
        self._scores: Any = None
        #: The score of the row that caused each update, just before it.
        self.causes: list[float | None] = []
        #: The rows that are mistakes after each update, as bits in base 64.
        self.mistakes: list[str] = []

    def after_update(self, run: Run, row: int | None) -> None:
        if len(self.causes) > self._most:
            return
        self.causes.append(
            None if row is None else run.learner.numbers.floats(self._scores[[row]])[0]
        )
        self._scores = run.scores()
        wrong = run.learner.judge(self._scores)[0] != 0
        self.mistakes.append(base64.b64encode(np.packbits(wrong).tobytes()).decode())
