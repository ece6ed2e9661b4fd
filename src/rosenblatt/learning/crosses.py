"""Choosing crosses, for the columns whose values are codes.

A number is a code if a linear model gets the rows of one value wrong alike, and those of the next
value otherwise. A category is one if it has many levels.
"""

from itertools import combinations

import numpy as np

from rosenblatt.features.columns.base import MIN_ROWS_STORED
from rosenblatt.features.crosses import Cross, keys_of
from rosenblatt.learning.dataset import Dataset, count_scores
from rosenblatt.learning.losses import loss_on
from rosenblatt.learning.solvers.averaged import quick_scores

#: An input needs so many values that repeat, and this share of the rows must have one of them.
_MIN_VALUES = 30
_MIN_SHARE_OF_ROWS = 0.3
#: Only the codes with the most such values are tried, since every pair of them is.
_MAX_CODES = 10
#: Errors must agree within a pair's values by so many standard deviations of what chance gives.
_MIN_AGREEMENT = 5.0
#: A number needs more, since a few odd values are no reason to look up all.
_MIN_AGREEMENT_OF_A_CODE = 8.0
#: The errors of a code agree between neighbouring values by less than this share of that.
_MAX_AGREEMENT_OF_NEIGHBOURS = 0.4
#: A value with so many rows is trusted half way to its mean error.
_ROWS_OF_A_COMMON_VALUE = 30
#: Of many classes, the errors of so many are judged.
_MAX_SCORES_JUDGED = 8
#: Each cross has at most so many weights, for all classes together.
_MAX_WEIGHTS = 20_000
#: A value with so many rows has the height 1.
_USUAL_ROWS = 10
#: A value's commonness is this times the logarithm of its rows, up to those of a common value.
_COMMONNESS = 0.5

#: The values of each group of features, as ``group_values`` gives them.
Inputs = dict[range, np.ndarray]


def choose_crosses(sample: Dataset, inputs: Inputs) -> list[Cross]:
    """The crosses that the rows call for, with heights of about 1."""
    n_repeated = {group: _count_repeated_values(values) for group, values in inputs.items()}
    candidates = [group for group in inputs if n_repeated[group] >= _MIN_VALUES]
    if len(candidates) < 2 and all(len(group) > 1 for group in candidates):
        return []
    # The copies of a row agree in everything, which says nothing of other rows.
    rows = _distinct_rows(inputs, sample.n_rows)
    errors = _linear_errors(sample)[:, rows]
    ranks = {group: np.unique(inputs[group][rows], return_inverse=True)[1] for group in candidates}
    codes = [group for group in candidates if len(group) > 1 or _is_code(ranks[group], errors)]
    codes = sorted(codes, key=lambda group: -n_repeated[group])[:_MAX_CODES]
    codes.sort(key=lambda group: group.start)

    # A category's levels are features already.
    chosen: list[tuple[range, ...]] = [(group,) for group in codes if len(group) == 1]
    chosen += _pairs_to_cross(codes, ranks, errors)
    most = _MAX_WEIGHTS // count_scores(len(sample.classes))
    crosses = []
    for groups in chosen:
        values, counts = _common_values(groups, inputs, most)
        if len(values):
            places = np.array([[group.start, group.stop] for group in groups])
            # A rare value gets fewer updates, so they are larger.
            heights = (counts / _USUAL_ROWS) ** -0.2
            commonness = _COMMONNESS * np.log(np.minimum(counts, _ROWS_OF_A_COMMON_VALUE))
            crosses.append(Cross(places, values, heights, commonness))
    return crosses


def _pairs_to_cross(
    codes: list[range], ranks: Inputs, errors: np.ndarray
) -> list[tuple[range, range]]:
    """The pairs within whose values the errors agree.

    A short fit leaves some of each code's own effect, which looks the same. So there are none
    unless one pair shows it even without those effects.
    """
    chosen = []
    act_together = False
    for first, second in combinations(codes, 2):
        both = ranks[first] * errors.shape[1] + ranks[second]
        _, pairs = np.unique(both, return_inverse=True)
        is_chosen = _agreement(pairs, errors) >= _MIN_AGREEMENT
        if is_chosen:
            chosen.append((first, second))
        if is_chosen and not act_together:
            left = _less_own_effects(_less_own_effects(errors, ranks[first]), ranks[second])
            act_together = _agreement(pairs, left) >= _MIN_AGREEMENT
    return chosen if act_together else []


def _count_repeated_values(values: np.ndarray) -> int:
    """How many values have enough rows to be stored. It is 0 if those are few of the rows."""
    _, counts = np.unique(values, return_counts=True)
    counts = counts[counts >= MIN_ROWS_STORED]
    return len(counts) if counts.sum() >= _MIN_SHARE_OF_ROWS * len(values) else 0


def _distinct_rows(inputs: Inputs, n_rows: int) -> np.ndarray:
    random = np.random.RandomState(0)
    sums = np.zeros(n_rows)
    for values in inputs.values():
        sums += values * random.random()
    return np.unique(sums, return_index=True)[1]


def _linear_errors(sample: Dataset) -> np.ndarray:
    """The errors of a model without units, with a row for each score."""
    loss = loss_on(sample.labels, sample.weights_or_ones(), sample)
    errors, _ = loss.derivatives(loss.by_output(quick_scores(sample)))
    errors = errors[-min(count_scores(len(sample.classes)), _MAX_SCORES_JUDGED) :]
    # They are brought to one scale, since their fourth powers are summed.
    return (errors - errors.mean(axis=1, keepdims=True)) / (np.abs(errors).max() or 1.0)


def _less_own_effects(errors: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The errors less what one input's common values explain alone, which needs no pair."""
    counts = np.bincount(ranks) + _ROWS_OF_A_COMMON_VALUE
    return np.array([own - (np.bincount(ranks, own) / counts)[ranks] for own in errors])


def _is_code(ranks: np.ndarray, errors: np.ndarray) -> bool:
    if _agreement(ranks, errors) < _MIN_AGREEMENT_OF_A_CODE:
        return False
    # Both are mean products of two rows' errors, in which no value outvotes the others.
    counts = np.bincount(ranks)
    weights = np.minimum(counts, _MIN_VALUES) / counts
    within = 0.0
    between = 0.0
    for own in errors:
        sums = np.bincount(ranks, own)
        within += (weights**2 * (sums**2 - np.bincount(ranks, own**2))).sum()
        between += (weights[:-1] * sums[:-1] * weights[1:] * sums[1:]).sum()
    within /= (weights**2 * counts * (counts - 1)).sum()
    between /= (weights[:-1] * counts[:-1] * weights[1:] * counts[1:]).sum()
    return bool(between < _MAX_AGREEMENT_OF_NEIGHBOURS * within)


def _agreement(keys: np.ndarray, errors: np.ndarray) -> float:
    """How far the errors of rows with one key agree, in standard deviations of chance."""
    # A key has as many pairs as its rows squared, and the largest must not outvote all others.
    weights = 1 / np.bincount(keys)
    total = 0.0
    variance = 0.0
    for own in errors:
        squares = np.bincount(keys, own**2)
        products_of_pairs = np.bincount(keys, own) ** 2 - squares
        total += (weights * products_of_pairs).sum()
        variance += 2 * (weights**2 * (squares**2 - np.bincount(keys, own**4))).sum()
    return total / np.sqrt(variance) if variance > 0 else 0.0


def _common_values(
    groups: tuple[range, ...], inputs: Inputs, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The commonest values of some inputs, and their rows. A rare one is never stored."""
    keys, counts = np.unique(keys_of([inputs[group] for group in groups]), return_counts=True)
    values = np.column_stack([keys.real, keys.imag])[:, : len(groups)]
    for column, group in enumerate(groups):
        if len(group) > 1:
            counts[values[:, column] == 0] = 0  # These rows have no level.
    commonest = np.argsort(-counts, kind="stable")[:most]
    kept = np.sort(commonest[counts[commonest] >= MIN_ROWS_STORED])
    return values[kept], counts[kept]
