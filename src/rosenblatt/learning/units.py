"""Fitting association units to a sample of rows: splines, rules and crosses, each at its scale.

The constants were chosen on validation rows of the tables in benchmarks/.
"""

from dataclasses import replace

import numpy as np

from rosenblatt.common.arrays import squared_norms
from rosenblatt.common.progress import Progress
from rosenblatt.features.crosses import cross_features, crossed_groups
from rosenblatt.features.encoder import Encoder, group_values
from rosenblatt.features.units import Forest, Spline, Units, quantiles
from rosenblatt.learning.crosses import choose_crosses
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.few_rules import choose_rules
from rosenblatt.learning.forest import Booster, binned_inputs, shape_for
from rosenblatt.models.fitted_model import TableLayout

# Each number gets two splines. The coarse one learns from few rows, and the fine one adds detail.
_KNOTS = (5, 17)
# The rules' features are scaled to this many times the squared norm of the other features.
_RULES_NORM = 1.5
# A cross's feature is about this many times the root of the rules' mean squared norm.
_CROSS_HEIGHT = 0.55
# A threshold on a code means little. If all inputs are crossed, the rules lose this much height.
_DISTRUST_OF_CODES = 0.6


def fit_units(
    level: str,
    sample: Dataset,
    layout: TableLayout,
    seed: int,
    progress: Progress,
    is_quick: bool = False,
) -> Units | None:
    """Fit the units of a level. There are none for "linear", or if no column allows one.

    With ``is_quick`` less work goes into the rules, which is enough to compare settings by.
    """
    encoder = layout.encoder
    steering = layout.steering
    barred = set(steering.barred_groups(encoder))
    groups = [group for group in encoder.groups if group not in barred]
    if level == "linear" or not groups:
        return None
    inputs = dict(zip(groups, group_values(sample.X, groups), strict=True))
    splines = _fit_splines(encoder, inputs, sample.sample_weight)
    norm = _mean_squared_norm(Units(splines, None, 0.0), sample) if splines else 0.0
    curves = Units(splines, None, float(norm)) if splines else None
    if level == "curves" or steering.max_rules == 0:
        return curves

    # A rule on a column could break its direction. One on an hour would not reach its neighbours.
    left_out = {*steering.signs(encoder), *encoder.repeating_places}
    inputs = {group: values for group, values in inputs.items() if group.start not in left_out}
    binned = binned_inputs(encoder, inputs, sample.sample_weight)
    if not binned:
        return curves
    if steering.max_rules is not None:
        with_curves = sample.with_units(replace(layout, units=curves))
        few = choose_rules(with_curves, binned, steering.max_rules, seed, progress, is_quick)
        return Units(splines, few, float(norm + _squared_norm_of(few))) if few else curves
    forest = Booster(sample, binned, shape_for(sample, is_quick), seed).grow(progress)
    if not forest:
        return curves

    column_squares = squared_norms(sample.X[:, : encoder.groups[-1].stop])
    columns_norm = np.average(column_squares, weights=sample.sample_weight)
    # However the columns are scaled, they count for no more than 1 each on average.
    rules_norm = _RULES_NORM * (norm + min(columns_norm, len(groups)))
    crosses = choose_crosses(sample, inputs)
    trust = 1 - _DISTRUST_OF_CODES * len(crossed_groups(crosses)) / len(groups)
    forest = _scaled_to_norm(forest, trust**2 * rules_norm)
    norm += trust**2 * rules_norm
    if crosses:
        scale = _CROSS_HEIGHT * np.sqrt(rules_norm)
        crosses = [replace(cross, heights=scale * cross.heights) for cross in crosses]
        norm += squared_norms(cross_features(crosses, sample.X)).mean()
    return Units(splines, forest, float(norm), crosses)


def _fit_splines(
    encoder: Encoder, inputs: dict[range, np.ndarray], weights: np.ndarray | None
) -> list[Spline]:
    """Put knots at the quantiles of each number. Two knots would only repeat the number itself."""
    splines = []
    for group, x in inputs.items():
        if not encoder.is_number(group.start):
            continue
        # A column with few distinct values gives as many knots both times, and gets one spline.
        knots_by_length = {}
        for count in _KNOTS:
            knots = quantiles(x, count, weights)
            knots_by_length[len(knots)] = knots
        for knots in knots_by_length.values():
            if len(knots) > 2:
                splines.append(Spline(group.start, knots))
    return splines


def _mean_squared_norm(curves: Units, sample: Dataset) -> float:
    """That of the splines' features, which are made a span at a time to spare memory."""
    weights = sample.sample_weight
    squares = (curves.hats(sample.X[span]).power(2) for span in curves.spans(sample.n_rows))
    if weights is None:
        return sum(each.sum() for each in squares) / sample.n_rows
    return np.average(np.concatenate([each.sum(axis=1) for each in squares]), weights=weights)


def _squared_norm_of(forest: Forest) -> float:
    """The mean squared norm of the rules' features. A root counts all the rows."""
    return float((forest.heights**2 * forest.counts).sum() / forest.counts[0])


def _scaled_to_norm(forest: Forest, mean_squared_norm: float) -> Forest:
    scale = np.sqrt(mean_squared_norm / _squared_norm_of(forest))
    return replace(forest, heights=forest.heights * scale)
