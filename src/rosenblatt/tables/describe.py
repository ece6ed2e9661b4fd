"""Each column by itself: its effect on the scores, whether it leaks the target, and its drift."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rosenblatt.common.arrays import Matrix, stacked
from rosenblatt.common.messages import Caution, Note, listed
from rosenblatt.features.columns.base import NarrowFeature
from rosenblatt.features.encoder import Encoder, group_values
from rosenblatt.features.units import cuts_between
from rosenblatt.models.fitted_model import ColumnBins, Description, FittedModel
from rosenblatt.tables.explain import Explainer

#: The most training rows that a description is made from.
DESCRIBED_ROWS = 5_000

#: With rules, the paths of one row take tens of kilobytes.
_ROWS_AT_ONCE = 1_000
_MAX_BINNED_COLUMNS = 200
_BINS_OF_A_NUMBER = 20
_MAX_BINNED_LEVELS = 30
#: With more scores than this, importance is judged on the first ones, and no effects are kept.
_MAX_SCORES = 30

_MIN_ROWS_FOR_A_LEAK = 50
_MAX_GROUPS_FOR_A_LEAK = 2_000
#: A column leaks if, sorted by it, the label changes at most this share of the times by chance.
_LEAK_CHANGES = 0.04
#: So does one that repeats the label in this share of all rows, and in this of each class's rows.
_LEAK_AGREEMENT = 0.96
_LEAK_RECALL = 0.85
#: So does a number that ranks two classes with this area under the ROC curve.
_LEAK_AUC = 0.999
#: So does a column that leaves less than this share of the variance of a quantity's ranks.
_LEAK_VARIANCE = 0.003
#: Where even chance would change the class less often, no leak can be told from luck.
_MIN_CHANGES_BY_CHANCE = 10

_MIN_ROWS_FOR_DRIFT = 100
#: Up to so many new rows are all looked at for drift. After that, ever fewer are.
_ROWS_SAMPLED = 2_000
#: The usual limit on the population stability index.
_LARGE_SHIFT = 0.25
#: Sampled rows are held back until they have so many entries, since binning has a fixed cost.
_ENTRIES_AT_ONCE = 200_000


class LeakCaution(Caution):
    """The caution that some columns give the label away. A report words it for its own reader."""

    columns: list[str]


def feature_means(model: FittedModel, X: Matrix) -> np.ndarray:
    """The mean of each narrow feature, and then of each of the splines' features."""
    blocks = [X[:, : model.encoder().n_narrow]]
    if model.units:
        blocks.append(model.units.hats(X))
    return np.concatenate([(block / X.shape[0]).sum(axis=0) for block in blocks])


def column_effects(model: FittedModel, X: Matrix) -> tuple[list[ColumnBins], dict[str, float]]:
    """The bins of the most important narrow columns, and the importance of every column.

    A kernel or a vote has no contributions, so it gets no importances, and bins without effects.
    """
    encoder = model.encoder()
    names = list(encoder.kinds)
    no_contributions = np.empty((X.shape[0], len(names), 0))
    contributions = no_contributions
    importances = {}
    order = np.arange(len(names))
    if names and model.fit.model.linear_weights():
        contributions = _centred_contributions(Explainer(model, encoder), encoder, X)
        sizes = np.abs(contributions).mean(axis=(0, 2))
        order = np.argsort(-sizes, kind="stable")
        importances = {names[index]: float(sizes[index]) for index in order}
    if model.fit.model.n_scores > _MAX_SCORES:
        contributions = no_contributions

    binned = order[order < len(encoder.narrow)][:_MAX_BINNED_COLUMNS].tolist()
    bins = []
    for index, values in zip(binned, _column_values(encoder, binned, X), strict=True):
        bins.append(_most_telling_bins(encoder, index, X, values, contributions[:, index]))
    return bins, importances


def _most_telling_bins(
    encoder: Encoder, index: int, X: Matrix, values: np.ndarray, contributions: np.ndarray
) -> ColumnBins:
    """A part's bins by its value, or by a second number, such as a time of day, that tells more."""
    part = encoder.narrow[index]
    choices = [_column_bins(part, values, contributions)]
    for own, group in zip(part.groups[1:], encoder.groups_of(index)[1:], strict=True):
        if part.number_line and encoder.is_number(group.start):
            numbers = np.where(np.isnan(values), np.nan, next(group_values(X, [group])))
            bins = _column_bins(part, numbers, contributions)
            choices.append(replace(bins, place=own.start))
    return max(choices, key=lambda each: (each.shares @ each.effects**2).sum())


def _centred_contributions(explainer: Explainer, encoder: Encoder, X: Matrix) -> np.ndarray:
    """Each named column's contribution less its mean, of the shape (rows, columns, scores)."""
    coef = explainer.coef[:_MAX_SCORES]
    narrow = np.empty((X.shape[0], len(encoder.narrow), len(coef)))
    for first in range(0, X.shape[0], _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        expanded = explainer.expand(X[rows])
        for score in range(len(coef)):
            scores = np.full(expanded.shape[0], score)
            narrow[rows, :, score] = explainer.narrow_contributions(expanded, scores)
    blocks = [narrow]
    for index, part in enumerate(encoder.wide, len(encoder.narrow)):
        if part.columns:
            places = slice(encoder.starts[index], encoder.starts[index + 1])
            blocks.append((X[:, places] @ coef[:, places].T)[:, None])
    contributions = np.concatenate(blocks, axis=1)
    return contributions - contributions.mean(axis=0)


def _column_values(encoder: Encoder, indices: Sequence[int], X: Matrix) -> Iterator[np.ndarray]:
    """For some narrow parts, the rows' levels from 1, or their numbers with NaN where missing."""
    groups = []
    for index in indices:
        n_groups = 2 if encoder.narrow[index].flagged else 1
        groups += encoder.groups_of(index)[:n_groups]
    by_group = group_values(X, groups)
    for index in indices:
        values = next(by_group)
        if encoder.narrow[index].flagged:
            is_missing = next(by_group)
            values = np.where(is_missing, np.nan, values)
        yield values


def _column_bins(part: NarrowFeature, values: np.ndarray, contributions: np.ndarray) -> ColumnBins:
    cuts = _cuts(part, values)
    bin_of_row, n_bins = _bins_of(part, cuts, values)
    counts = np.bincount(bin_of_row, minlength=n_bins)
    # The first column is for the values, and the others are for the contribution to each score.
    by_row = np.column_stack([np.nan_to_num(values), contributions])
    means = np.zeros((n_bins, by_row.shape[1]))
    np.add.at(means, bin_of_row, by_row / counts[bin_of_row, None])
    return ColumnBins(part.column, cuts, counts / len(values), means[:, 0], means[:, 1:])


def _cuts(part: NarrowFeature, values: np.ndarray) -> np.ndarray:
    """The edges between a number's bins, or the commonest levels, which get a bin each."""
    if part.number_line:
        return cuts_between(values[~np.isnan(values)], _BINS_OF_A_NUMBER)
    levels, counts = np.unique(values[values > 0], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MAX_BINNED_LEVELS]
    return np.sort(levels[commonest])


def _bins_of(part: NarrowFeature, cuts: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, int]:
    """Each value's bin, and the number of bins. The last is for gaps, or for the other levels."""
    if part.number_line:
        last = len(cuts) + 1
        is_in_last = np.isnan(values)
    else:
        last = len(cuts)
        is_in_last = ~np.isin(values, cuts)
    return np.where(is_in_last, last, cuts.searchsorted(values)), last + 1


def giveaways(encoder: Encoder, X: Matrix, labels: np.ndarray, is_quantity: bool) -> list[str]:
    """The columns that leak the target: each alone gives nearly all the rows their labels."""
    if len(labels) < _MIN_ROWS_FOR_A_LEAK or len(encoder.parts) < 2:
        return []
    gives_away = _gives_quantity_away if is_quantity else _gives_classes_away
    # The file may be sorted by its label, and tied rows must not keep that order.
    shuffled = np.random.RandomState(0).permutation(len(labels))
    groups = encoder.groups[:_MAX_GROUPS_FOR_A_LEAK]
    leaks = []
    for group, values in zip(groups, group_values(X, groups), strict=True):
        order = shuffled[np.argsort(values[shuffled], kind="stable")]
        if gives_away(values[order], labels[order], are_levels=len(group) > 1):
            index, _ = encoder.locate(group.start)
            leaks.append(encoder.narrow[index].column)
    return list(dict.fromkeys(leaks))


def _gives_quantity_away(values: np.ndarray, labels: np.ndarray, are_levels: bool) -> bool:
    """Whether neighbours among the rows, which are sorted by value, have nearly one label."""
    # Ranks are compared, since a long tail has wide gaps even between neighbours.
    in_order = np.sort(labels)
    ranks = (in_order.searchsorted(labels) + in_order.searchsorted(labels, "right")) / 2
    steps = np.diff(ranks)
    if are_levels:
        # Levels have no order, so only rows of one level count as neighbours.
        steps = steps[np.diff(values) == 0]
    if 2 * len(steps) < len(labels):
        return False
    return bool((steps**2).mean() < 2 * _LEAK_VARIANCE * ranks.var())


def _gives_classes_away(values: np.ndarray, labels: np.ndarray, are_levels: bool) -> bool:
    """Whether sorting the rows by value has sorted them into their classes."""
    shares = np.bincount(labels) / len(labels)
    changes_by_chance = (1 - (shares**2).sum()) * len(labels)
    if changes_by_chance < _MIN_CHANGES_BY_CHANCE:
        return False
    n_classes = int(np.count_nonzero(shares))
    if _label_changes(values, labels, are_levels, n_classes) <= _LEAK_CHANGES * changes_by_chance:
        return True
    if _repeats_labels(values, labels):
        return True
    return n_classes == 2 and not are_levels and _ranks_labels(values, labels)


def _label_changes(
    values: np.ndarray, labels: np.ndarray, are_levels: bool, n_classes: int
) -> float:
    """How often the label changes needlessly from row to row, when the rows are sorted by value."""
    is_change = np.diff(labels) != 0
    is_tie = np.diff(values) == 0
    if are_levels:
        # Levels have no order, so only rows of one level count as neighbours.
        if is_tie.mean() <= 0.5:
            return np.inf
        return is_change[is_tie].mean() * len(labels)
    if is_tie.all():
        return is_change.sum()
    # Even a perfect sorting changes once between each class and the next.
    return is_change.sum() - (n_classes - 1)


def _repeats_labels(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each class has a value of its own, which nearly all of its rows hold."""
    own_values = set()
    n_agreeing = 0
    for label in np.flatnonzero(np.bincount(labels)):
        of_class = values[labels == label]
        # The values are sorted, so one that most rows hold stands in the middle.
        middle = of_class[len(of_class) // 2]
        n_holding = np.count_nonzero(of_class == middle)
        if n_holding < _LEAK_RECALL * len(of_class) or middle in own_values:
            return False
        own_values.add(middle)
        n_agreeing += int(n_holding)
    return n_agreeing >= _LEAK_AGREEMENT * len(labels)


def _ranks_labels(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether sorted values put one of two classes above the other, in nearly every pair."""
    is_later = labels == labels.max()
    earlier = values[~is_later]
    later = values[is_later]
    # A tie counts as half a pair.
    n_pairs_in_order = (earlier.searchsorted(later) + earlier.searchsorted(later, "right")) / 2
    auc = n_pairs_in_order.mean() / len(earlier)
    return bool(max(auc, 1 - auc) >= _LEAK_AUC)


class Drift:
    """Compares new rows with training's, by each column's population stability index."""

    def __init__(self, encoder: Encoder, description: Description | None) -> None:
        self._encoder = encoder
        self._n_rows = 0
        self._n_sampled = 0
        self._n_described = 0
        # Sampled rows that are not counted yet, and how many rows each of them stands for.
        self._waiting: list[Matrix] = []
        self._weights: list[np.ndarray] = []
        # Training's bins and the new rows' counts in them, by the index of the part.
        self._bins: dict[int, ColumnBins] = {}
        self._counts: dict[int, np.ndarray] = {}
        if description:
            self._n_described = min(DESCRIBED_ROWS, int(description.rows.counts.sum()))
            index_of = {part.column: index for index, part in enumerate(encoder.narrow)}
            for bins in description.bins:
                index = index_of[bins.column]
                if not encoder.narrow[index].drift_is_expected:
                    self._bins[index] = bins
                    self._counts[index] = np.zeros(len(bins.shares))

    def add(self, X: Matrix) -> None:
        """Sample a chunk. The more rows have come, the fewer are taken; each stands for more."""
        n_rows = X.shape[0]
        if not self._bins or (not self._n_sampled and n_rows < _MIN_ROWS_FOR_DRIFT):
            return
        self._n_rows += n_rows
        stride = 1 + self._n_rows // _ROWS_SAMPLED
        rows = np.sort(np.random.RandomState(0).permutation(n_rows)[::stride])
        self._n_sampled += len(rows)
        self._waiting.append(X[rows])
        self._weights.append(np.full(len(rows), n_rows / len(rows)))
        if sum(sample.size for sample in self._waiting) > _ENTRIES_AT_ONCE:
            self._count_waiting()

    def finish(self, source: str, note: Note) -> None:
        """Warn of the columns that have drifted, with the worst first."""
        if self._waiting:
            self._count_waiting()
        shifts = {}
        for index, bins in self._bins.items():
            if self._counts[index].sum() >= _MIN_ROWS_FOR_DRIFT:
                shifts[bins.column] = self._shift(bins.shares, self._counts[index])
        names = [name for name, shift in shifts.items() if shift > _LARGE_SHIFT]
        names.sort(key=lambda name: -shifts[name])
        if names:
            drifted = f"{source} has drifted from the training rows in {listed(names, 6)}"
            note(Caution(f"{drifted}, so the model may do worse on it than was measured."))

    def _count_waiting(self) -> None:
        X = stacked(self._waiting)
        all_weights = np.concatenate(self._weights)
        self._waiting = []
        self._weights = []
        indices = list(self._bins)
        for index, values in zip(indices, _column_values(self._encoder, indices, X), strict=True):
            part = self._encoder.narrow[index]
            weights = all_weights
            if not part.number_line:
                # A level that training had not gets a note of its own.
                is_known = values > 0
                values = values[is_known]
                weights = weights[is_known]
            bin_of_row, n_bins = _bins_of(part, self._bins[index].cuts, values)
            self._counts[index] += np.bincount(bin_of_row, weights, n_bins)

    def _shift(self, shares: np.ndarray, counts: np.ndarray) -> float:
        """The index, less three times what chance alone gives two samples of these sizes."""
        # Half a row is added to each bin, so that an empty one has a logarithm.
        then = shares + 0.5 / self._n_described
        now = counts / counts.sum() + 0.5 / self._n_sampled
        index = ((now - then) * np.log(now / then)).sum()
        n_bins = np.count_nonzero(shares + counts)
        by_chance = n_bins * (1 / self._n_described + 1 / self._n_sampled)
        return float(index - 3 * by_chance)
