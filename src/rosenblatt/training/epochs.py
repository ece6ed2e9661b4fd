"""The textbook's epoch loop: the four orders, and the three reasons to stop."""

import hashlib
from collections.abc import Hashable, Sequence
from typing import Any, Protocol

import numpy as np

from rosenblatt.training.history import History
from rosenblatt.training.learners import Learner
from rosenblatt.training.shuffling import permute


class Callback(Protocol):
    """One with an attribute ``skipped`` need not be shown that many first updates."""

    def after_update(self, run: "Run", row: int | None) -> None:
        """Look at the learner. ``row`` is None for a batch update, and for the start."""


class Run:
    """One learner, taken through its epochs."""

    def __init__(self, learner: Learner, seed: int, callbacks: Sequence[Callback]) -> None:
        self.learner = learner
        self.history = History(learner.form.progress, zero=learner.numbers.number(0))
        self._problem, self._settings = learner.form.dataset, learner.form.settings
        self._watchers = callbacks
        self._unwatched = min((getattr(each, "skipped", 0) for each in callbacks), default=np.inf)
        self._seed = seed
        self._order = self._problem.file_order()
        self._rows_a_call = self._problem.rows_a_call()
        self._looks_first = self._settings.order in ("random_mistake", "batch")
        self._random: Any = np.random.RandomState(seed) if self._looks_first else None

    @property
    def visits(self) -> int:
        """The clock of averages and votes. An epoch that looks first counts as one visit."""
        return self.history.epoch if self._looks_first else self.history.visits

    def scores(self) -> np.ndarray:
        scores = self.learner.scores()
        self.history.check_finite(scores)
        return scores

    def train(self) -> str:
        """Returns why it stopped."""
        settings, history = self._settings, self.history
        # In a fixed order the same state has the same future. An average or a vote still moves.
        finds_cycles = settings.order in ("cyclic", "batch")
        finds_cycles &= self.learner.form.keep in ("last", "pocket")
        seen = {_fingerprint(self.learner.state())} if finds_cycles else set()
        self._tell(None)
        while history.epoch < settings.max_iter:
            history.begin_epoch()
            self._epoch()
            if history.is_clean and not self.learner.confirm_clean():
                self._epoch()
            if history.is_clean:
                return "converged"
            if finds_cycles:
                state = _fingerprint(self.learner.state())
                if state in seen:
                    return "cycle"
                seen.add(state)
        return "max_iter"

    def _epoch(self) -> None:
        if self._looks_first:
            self._look_then_update()
            return
        if self._settings.order == "shuffle":
            self._seed = permute(self._order, self._seed)
        is_watched = self.history.updates + len(self._order) > self._unwatched
        after_update = self._tell if is_watched else None
        self.history.visit(self._order, self._rows_a_call, self.learner.loop, after_update)

    def _look_then_update(self) -> None:
        errors, losses = self.learner.judge(self.scores())
        wrong, row = np.flatnonzero(errors != 0), None
        if not len(wrong):
            moved = False
        elif self._settings.order == "batch":
            moved = self.learner.move(errors, self.visits - 1)
        else:
            row = int(wrong[self._random.randint(len(wrong))])
            moved = self._visit_one(row)
        loss = losses.sum() + self.learner.numbers.number(0)  # never -0.0
        self.history.count((len(errors), len(wrong), int(moved), loss, False))
        if moved:
            self._tell(row)

    def _visit_one(self, row: int) -> bool:
        """Returns whether the row moved the weights."""
        visited, place = 0, (self.visits - 1, self.learner.numbers.number(0), 1)
        while not visited:  # the dual may first have to fetch the row's kernel values
            visited, _, updates, _, _ = self.learner.loop(self._order[row : row + 1], place)
        return updates > 0

    def _tell(self, row: int | None) -> None:
        for watcher in self._watchers:
            watcher.after_update(self, row)


def _fingerprint(state: np.ndarray) -> Hashable:
    """128 bits, so that a long run's memory is small and a false match is out of reach."""
    data = repr(state.tolist()).encode() if state.dtype == object else state.data
    return hashlib.blake2b(data, digest_size=16).digest()
