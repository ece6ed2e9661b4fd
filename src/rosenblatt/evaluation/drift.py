"""Noticing that new rows are spread otherwise than training's. Dates always move on."""

import numpy as np

from rosenblatt.common.arrays import Matrix, stacked
from rosenblatt.common.messages import Caution, Note, listed
from rosenblatt.evaluation.columns import DESCRIBED_ROWS, bins_of, column_values
from rosenblatt.features.columns.category import CategoryFeature, DateFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.models.fitted_model import Description

_MIN_ROWS, _ROWS_SAMPLED, _LARGE_SHIFT = 100, 2_000, 0.25
_ENTRIES_AT_ONCE = 200_000


class Drift:
    """Compares new rows with training's, by each column's population stability index."""

    def __init__(self, encoder: Encoder, description: Description | None) -> None:
        self._encoder, self._met, self._rows = encoder, 0, 0  # all rows, and those looked at
        self._waiting: list[tuple[Matrix, np.ndarray]] = []
        places = {
            p.column: k for k, p in enumerate(encoder.narrow) if not isinstance(p, DateFeature)
        }
        known = description.bins if description else []
        self._bins = {places[bins.column]: bins for bins in known if bins.column in places}
        self._counts = {k: np.zeros(len(bins.shares)) for k, bins in self._bins.items()}
        self._known = min(DESCRIBED_ROWS, int(description.rows.counts.sum())) if description else 0

    def add(self, X: Matrix) -> None:
        """The more rows have come, the fewer of the next are looked at; each stands for more."""
        if self._bins and (self._rows or X.shape[0] >= _MIN_ROWS):
            self._met += X.shape[0]
            stride = 1 + self._met // _ROWS_SAMPLED
            rows = np.sort(np.random.RandomState(0).permutation(X.shape[0])[::stride])
            self._rows += len(rows)
            self._waiting.append((X[rows], np.full(len(rows), X.shape[0] / len(rows))))
            if sum(some.size for some, _ in self._waiting) > _ENTRIES_AT_ONCE:
                self._count()

    def _count(self) -> None:
        (parts, weights), self._waiting = zip(*self._waiting, strict=True), []
        values = column_values(self._encoder, list(self._bins), stacked(parts))
        for k, x in zip(self._bins, values, strict=True):
            part = self._encoder.narrow[k]
            kept = x > 0 if isinstance(part, CategoryFeature) else ...  # new levels have a note
            places, size = bins_of(part, self._bins[k].cuts, x[kept])
            self._counts[k] += np.bincount(places, np.concatenate(weights)[kept], size)

    def finish(self, source: str, note: Note) -> None:
        if self._waiting:
            self._count()
        shifts = {
            bins.column: self._shift(bins.shares, self._counts[k])
            for k, bins in self._bins.items()
            if self._counts[k].sum() >= _MIN_ROWS
        }
        if names := sorted(
            (c for c in shifts if shifts[c] > _LARGE_SHIFT), key=lambda c: -shifts[c]
        ):
            drifted = f"{source} has drifted from the training rows in {listed(names, 6)}"
            note(Caution(f"{drifted}, so the model may do worse on it than was measured."))

    def _shift(self, shares: np.ndarray, counts: np.ndarray) -> float:
        """The index, less more than chance gives two samples of these sizes."""
        then, now = shares + 0.5 / self._known, counts / counts.sum() + 0.5 / self._rows
        by_chance = np.count_nonzero(shares + counts) * (1 / self._known + 1 / self._rows)
        return float(((now - then) * np.log(now / then)).sum() - 3 * by_chance)
