"""Each column by itself: its effect on the scores, whether it leaks the target, and its drift."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, stacked
from rosenblatt.common.messages import Caution, Note, listed
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.columns.date import DateFeature
from rosenblatt.features.encoder import Encoder, group_values
from rosenblatt.features.units import cuts_between
from rosenblatt.models.fitted_model import ColumnBins, Description, FittedModel
from rosenblatt.tables.explain import Explainer

DESCRIBED_ROWS = 5_000
_ROWS_AT_ONCE = 1_000  # with rules, a row's paths take tens of kilobytes
_MAX_BINNED_COLUMNS, _BINS, _LEVELS = 200, 20, 30
_MAX_SCORES = 30  # with more, importance is judged on these, and no effects are kept
_MIN_ROWS_FOR_A_LEAK, _LEAK_CHANGES = 50, 0.04


def feature_means(model: FittedModel, X: Matrix) -> np.ndarray:
    encoder = model.encoder()
    parts = [
        X[:, : encoder.n_narrow],
        *([model.units.hats(X)] if model.units else []),
    ]
    return np.concatenate([(part / X.shape[0]).sum(axis=0) for part in parts])


def column_effects(model: FittedModel, X: Matrix) -> tuple[list[ColumnBins], dict[str, float]]:
    """``Description.bins`` and ``importances``. A kernel or a vote has only the bins' shares."""
    encoder, n_rows = model.encoder(), X.shape[0]
    parts = [part for part in encoder.parts if hasattr(part, "column")]
    terms, importances, order = np.empty((n_rows, len(parts), 0)), {}, np.arange(len(parts))
    if parts and model.fit.model.linear_weights():
        terms = _centred_terms(Explainer(model, encoder), encoder, X)
        sizes = np.abs(terms).mean(axis=(0, 2))
        order = np.argsort(-sizes, kind="stable")
        importances = {parts[k].column: float(sizes[k]) for k in order}
    terms = terms if model.fit.model.n_scores <= _MAX_SCORES else terms[:, :, :0]
    narrow, bins = order[order < len(encoder.narrow)][:_MAX_BINNED_COLUMNS].tolist(), []
    for k, x in zip(narrow, column_values(encoder, narrow, X), strict=True):
        places, size = bins_of(parts[k], cuts := _cuts(parts[k], x), x)
        rows = np.bincount(places, minlength=size)
        sums = np.zeros((size, 1 + terms.shape[2]))
        np.add.at(
            sums, places, np.column_stack([np.nan_to_num(x), terms[:, k]]) / rows[places, None]
        )
        bins.append(ColumnBins(parts[k].column, cuts, rows / n_rows, sums[:, 0], sums[:, 1:]))
    return bins, importances


def _centred_terms(explainer: Explainer, encoder: Encoder, X: Matrix) -> np.ndarray:
    """Of the shape (rows, columns, scores)."""
    coef, n_narrow = explainer.coef[:_MAX_SCORES], len(encoder.narrow)
    narrow = np.empty((X.shape[0], n_narrow, len(coef)))
    for first in range(0, X.shape[0], _ROWS_AT_ONCE):
        spread = explainer.spread(X[(span := slice(first, first + _ROWS_AT_ONCE))])
        for k in range(len(coef)):
            narrow[span, :, k] = explainer.of_narrow(spread, np.full(spread.shape[0], k))
    starts = encoder.starts[n_narrow : len(encoder.starts) - encoder.takes_block]
    texts = [(X[:, a:b] @ coef[:, a:b].T)[:, None] for a, b in pairwise(starts)]
    terms = np.concatenate([narrow, *texts], axis=1)
    return terms - terms.mean(axis=0)


def column_values(encoder: Encoder, columns: Sequence[int], X: Matrix) -> Iterator[np.ndarray]:
    """For some narrow columns, the rows' levels from 1, or their numbers with NaN for a gap."""
    groups = [
        [range(at + g.start, at + g.stop) for g in part.groups[: 1 + getattr(part, "flagged", 0)]]
        for part, at in ((encoder.narrow[k], encoder.starts[k]) for k in columns)
    ]
    values = group_values(X, [group for own in groups for group in own])
    for own in groups:
        x = next(values)
        yield np.where(next(values), np.nan, x) if len(own) > 1 else x


def _cuts(part: Any, x: np.ndarray) -> np.ndarray:
    if not isinstance(part, CategoryFeature):
        return cuts_between(x[x == x], _BINS)
    levels, counts = np.unique(x[x > 0], return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:_LEVELS]])


def bins_of(part: Any, cuts: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, int]:
    """Each value's bin, and how many bins there are."""
    if isinstance(part, CategoryFeature):
        return np.where(np.isin(x, cuts), cuts.searchsorted(x), len(cuts)), len(cuts) + 1
    return np.where(x == x, cuts.searchsorted(x), len(cuts) + 1), len(cuts) + 2


def giveaways(encoder: Encoder, X: Matrix, labels: np.ndarray) -> list[str]:
    """The columns by which alone the rows sort into their classes, with hardly an exception."""
    shares, groups = np.bincount(labels) / len(labels), encoder.groups[: 10 * _MAX_BINNED_COLUMNS]
    changes_by_chance = (1 - (shares**2).sum()) * len(labels)
    if len(labels) < _MIN_ROWS_FOR_A_LEAK or changes_by_chance < 10 or len(encoder.parts) < 2:
        return []
    shuffled, found = np.random.RandomState(0).permutation(len(labels)), dict[str, None]()
    for group, x in zip(groups, group_values(X, groups), strict=True):
        order = shuffled[np.argsort(x[shuffled], kind="stable")]  # the file may be sorted by label
        is_change, is_tie = np.diff(labels[order]) != 0, np.diff(x[order]) == 0
        if len(group) > 1:  # levels have no order, so only rows of one level are neighbours
            changes = is_change[is_tie].mean() * len(labels) if is_tie.mean() > 0.5 else np.inf
        else:
            changes = is_change.sum() - (np.count_nonzero(shares) - 1) * (not is_tie.all())
        if changes <= _LEAK_CHANGES * changes_by_chance:
            found[encoder.locate(group.start)[0].column] = None
    return list(found)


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
