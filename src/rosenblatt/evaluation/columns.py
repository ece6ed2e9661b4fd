"""Each column by itself: its effect on the scores, and whether it gives the label away."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.evaluation.explain import Explainer
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.encoder import Encoder, group_values
from rosenblatt.features.units import cuts_between
from rosenblatt.models.fitted_model import ColumnBins, FittedModel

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
