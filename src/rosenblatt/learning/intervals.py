"""Fitting a quantity's intervals to its errors on validation rows.

First the usual size of a row's error is learnt, from the score and from the few columns that
clearly tell more. The errors over their usual sizes then give the quantiles. This is split
conformal prediction with normalised errors (Papadopoulos and others, 2008).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rosenblatt.features.encoder import Encoder, group_values
from rosenblatt.features.units import cuts_between
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.quantity import Intervals, Spread, usual_sizes

_MAX_SPREADS = 4
_MAX_INPUTS = 200
#: A number has a bin for every so many rows, within these bounds.
_ROWS_A_BIN = 100
_MIN_BINS = 2
_MAX_BINS = 12
#: A bin's factor is drawn towards 1, as if it had so many more rows of that factor.
_PRIOR_ROWS = 5
#: Each bin must raise the log-likelihood by this much, and each input by the same again.
_PRICE_OF_A_BIN = 2.5
_MAX_QUANTILES = 1_000


class _Input(NamedTuple):
    """Something that the size of the errors may vary with, cut into bins."""

    #: Its factors are still to be learnt.
    spread: Spread
    values: np.ndarray
    bins: np.ndarray


def fit_intervals(validation: Dataset, scores: np.ndarray, encoder: Encoder) -> Intervals:
    """``scores`` are those of the validation rows, from models that did not learn from them."""
    errors = validation.labels - scores
    weights = validation.weights_or_ones()
    # Rows of very uneven weights tell only as much as this many even ones (Kish's measure).
    n_rows = weights.sum() ** 2 / (weights**2).sum()
    weights = weights * (n_rows / weights.sum())
    spreads = _fit_spreads(list(_inputs(validation, scores, encoder)), np.abs(errors), weights)
    ratios = errors / usual_sizes(spreads, validation.X, scores)

    # A new row is as likely to fall in any of the n + 1 gaps that n rows leave.
    order = np.argsort(ratios, kind="stable")
    ranks = np.cumsum(weights[order]) - weights[order] / 2 + 0.5
    count = min(round(n_rows), _MAX_QUANTILES)
    shares = np.arange(1, count + 1) / (count + 1)
    return Intervals(spreads, np.interp(shares * (n_rows + 1), ranks, ratios[order]), shares)


def _inputs(validation: Dataset, scores: np.ndarray, encoder: Encoder) -> Iterator[_Input]:
    """The score, and then each number and each category."""
    yield _number_input(range(0), scores)
    groups = encoder.groups[:_MAX_INPUTS]
    for group, values in zip(groups, group_values(validation.X, groups), strict=True):
        if len(group) == 1:
            yield _number_input(group, values)
        else:
            levels = np.arange(len(group) + 1.0)
            spread = Spread(group.start, group.stop, levels, np.ones(len(levels)))
            yield _Input(spread, values, values.astype(int))


def _number_input(group: range, values: np.ndarray) -> _Input:
    n_bins = int(np.clip(len(values) // _ROWS_A_BIN, _MIN_BINS, _MAX_BINS))
    cuts = cuts_between(values, n_bins + 1)
    _, bins = np.unique(cuts.searchsorted(values), return_inverse=True)
    centres = np.bincount(bins, values) / np.bincount(bins)
    return _Input(Spread(group.start, group.stop, centres, np.ones(len(centres))), values, bins)


def _fit_spreads(inputs: list[_Input], sizes: np.ndarray, weights: np.ndarray) -> list[Spread]:
    """A constant, and then one input after the other, for as long as one explains the sizes."""
    mean_size = float(np.average(sizes, weights=weights)) or 1.0
    spreads = [Spread(0, 0, np.zeros(1), np.array([mean_size]))]
    unexplained = sizes / mean_size
    for _ in range(_MAX_SPREADS):
        best_gain = 0.0
        best = None
        for each in inputs:
            spread, gain = _fit_spread(each, unexplained, weights)
            if gain > best_gain:
                best_gain = gain
                best = each._replace(spread=spread)
        if best is None:
            break
        spreads.append(best.spread)
        unexplained = unexplained / np.interp(best.values, best.spread.knots, best.spread.factors)
    return spreads


def _fit_spread(each: _Input, sizes: np.ndarray, weights: np.ndarray) -> tuple[Spread, float]:
    """An input's factors, and what they gain beyond their price, if errors are Laplace's."""
    n_bins = len(each.spread.knots)
    totals = np.bincount(each.bins, weights * sizes, n_bins)
    counts = np.bincount(each.bins, weights, n_bins)
    factors = (totals + _PRIOR_ROWS) / (counts + _PRIOR_ROWS)
    gain = (totals - totals / factors - counts * np.log(factors)).sum()
    price = _PRICE_OF_A_BIN * (np.count_nonzero(counts) + 1)
    return replace(each.spread, factors=factors), float(gain - price)
