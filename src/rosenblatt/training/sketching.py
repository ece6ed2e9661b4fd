"""When a compact copy of the rows is worth making, and worth using."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.core import packed, sketch
from rosenblatt.core.jit.lanes import CACHE_LINE, LANES
from rosenblatt.core.primal import Line, Place, Rule, Tally, primal_pass
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.memory import aligned_zeros, blank_ledger, round_up
from rosenblatt.training.problem import Problem
from rosenblatt.training.progress import Progress, on_threads

_FEWEST_ROW_BYTES = 256  # a shorter row arrives from memory about as soon as its copy
_FEWEST_BYTES = 16 << 20  # less stays in the processor's cache
_FEWEST_PASSES = 4  # making the copy costs one or two
_MOST_CLASSES = 2**24  # a record's label is a float32
_MOST_DOUBTS = 0.45  # of the rows; beyond it, reading the copy is only extra work
_DOUBTS_BY_CHANCE = 20  # an epoch's last call may have only a few rows


class CompactRows(ABC):
    """A copy that all the classes share."""

    #: Takes the rows, a line, a rule, a ``view``, the rows to visit, and a place.
    loop: Callable[..., Tally]

    def __init__(self, problem: Problem) -> None:
        self._problem, self._rows = problem, problem.rows

    @abstractmethod
    def fill(self, span: tuple[int, int]) -> None: ...

    @abstractmethod
    def view(self, positive_class: int) -> Any:
        """The copy, with one class's room to work in."""

    def _labels(self, span: tuple[int, int]) -> np.ndarray:
        return self._problem.labels[slice(*span)].astype(np.float32)


class SketchedRows(CompactRows):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.loop = sketch.sketched_pass
        self._width = round_up(problem.n_features + sketch.NOTE_BYTES, CACHE_LINE)
        records = aligned_zeros((problem.n_rows, self._width), np.int8)
        self._records = records, records.view(np.float32)

    def fill(self, span: tuple[int, int]) -> None:
        sketch.sketch_rows(self._rows, self._labels(span), span[0], *self._records)

    def view(self, positive_class: int) -> sketch.Sketch:
        v, ledger = aligned_zeros((self._width,), np.int16), blank_ledger(self._problem.n_features)
        tallies = np.zeros(1), np.zeros(1, np.int64)
        return sketch.Sketch(*self._records, float(positive_class), v, ledger, *tallies)


class PackedRows(CompactRows):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.loop = packed.packed_pass
        indptr, starts = problem.X.indptr, np.zeros((problem.n_rows + 1, 2), np.int32)
        starts[1:, 0] = np.cumsum(round_up(np.diff(indptr) + packed.NOTES, LANES) // LANES)
        starts[:, 1] = indptr
        words = aligned_zeros((int(starts[-1, 0]) * LANES,), np.int32)
        bits = max(1, (problem.n_features - 1).bit_length())
        self._records: Any = words, words.view(np.float32), starts, bits

    def fill(self, span: tuple[int, int]) -> None:
        packed.pack_rows(self._rows, self._labels(span), span[0], *self._records)

    def view(self, positive_class: int) -> packed.Packed:
        v, doubts = np.zeros(self._problem.n_features, np.int16), np.zeros(1, np.int64)
        return packed.Packed._make((*self._records, float(positive_class), v, doubts))


def _kind_for(problem: Problem, settings: SklearnSettings) -> type[CompactRows] | None:
    X, passes = problem.X, settings.max_iter * len(problem.positive_classes)
    if sparse.issparse(X):
        size = X.nnz * (X.data.itemsize + X.indices.itemsize)
        # In file order, sparse rows wait on the weights more than on memory.
        fits = settings.shuffle and problem.n_features <= packed.MOST_COLUMNS and X.nnz < 2**30
    else:
        size, fits = X.nbytes, problem.n_features <= sketch.MOST_COLUMNS
    pays = passes >= _FEWEST_PASSES and size >= max(_FEWEST_BYTES, _FEWEST_ROW_BYTES * X.shape[0])
    if settings.penalty or not (pays and fits and len(problem.classes) <= _MOST_CLASSES):
        return None
    return PackedRows if sparse.issparse(X) else SketchedRows


def compact_rows(
    problem: Problem, settings: SklearnSettings, progress: Progress
) -> CompactRows | None:
    """A compact copy, if the data's shape and the epochs allowed make it pay."""
    kind = _kind_for(problem, settings)
    if kind is None:
        return None
    compact = kind(problem)

    def fill(span: tuple[int, int]) -> None:
        compact.fill(span)
        progress.advance(0)

    on_threads(fill, [*problem.spans()], settings.n_jobs, progress)
    return compact


class CompactLoop:
    """A compact copy's loop. Where the copy proves too little it rests, each time for longer."""

    def __init__(
        self,
        problem: Problem,
        learner: tuple[np.ndarray, Line, Rule],
        positive_class: int,
        compact: CompactRows,
    ) -> None:
        view = compact.view(positive_class)
        self._quick = partial(compact.loop, problem.rows, *learner[1:], view)
        self._plain = partial(primal_pass, problem.rows, *learner)
        self._doubts = view.doubts
        self._rest, self._next_rest = 0, 1  # in calls

    def __call__(self, rows: np.ndarray, place: Place) -> Tally:
        if self._rest:
            self._rest -= 1
            return self._plain(rows, place)
        self._doubts[0] = 0
        tally = self._quick(rows, place)
        if self._doubts[0] > _MOST_DOUBTS * len(rows) + _DOUBTS_BY_CHANCE:
            self._rest, self._next_rest = self._next_rest, 2 * self._next_rest
        return tally
