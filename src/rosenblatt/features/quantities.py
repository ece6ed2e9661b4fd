"""Labels that are numbers: whether they are a quantity, how they are read, and which are absurd."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, dense
from rosenblatt.common.messages import Note, hint, no_note
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions, infer_column_types
from rosenblatt.features.columns.base import ColumnSample, Novelties, sample_cells
from rosenblatt.features.columns.number import (
    NumberFormat,
    NumberType,
    meaning_of_name,
    read_numbers,
    settle_beside,
    strict_numbers,
)
from rosenblatt.features.encoder import ColumnStats
from rosenblatt.io.table import Schema, Table

#: Up to so many different whole numbers are classes.
MAX_WHOLE_CLASSES = 20
#: So are up to so many numbers with fractions, if they repeat.
_MAX_FRACTIONAL_CLASSES = 5
_ROWS_JUDGED = 4_000
#: Numbers are codes if rows with neighbouring labels are alike by less than this share of how
#: alike the rows of one label are.
_LEAST_LIKENESS_OF_NEIGHBOURS = 0.35
#: A label with more rows than this says no more on that question.
_ENOUGH_ROWS_A_LABEL = 10
#: Scaled numbers are cut off here, so that a few far rows do not decide it.
_MAX_DEVIATIONS = 3

#: At either end, up to so many different labels may be absurd, in up to this share of the rows.
_MAX_ABSURD_VALUES = 5
_MAX_ABSURD_SHARE = 0.01
#: How long the tail is, is judged on so many of the most extreme labels, and on no fewer.
_TAIL = 20
_MIN_TAIL = 5
#: An absurd label is at least this many times as far from the median as any other.
_MIN_LEAP = 4.0
#: A tail of that length makes a leap by itself with a chance of about e to minus this power.
_SURPRISE = 7.0


@dataclass(frozen=True)
class QuantityFormat:
    """How a quantity's labels are written, and which of them training takes for slips."""

    decimal: str | None = None
    unit: str | None = None
    #: The numbers that stand for a gap, such as -999.
    sentinels: list[float] | None = None
    #: A training label beyond these is absurd. None is no limit.
    low_limit: float | None = None
    high_limit: float | None = None

    def read(self, labels: Table) -> np.ndarray:
        """The numbers in a table of one column, with NaN where they are missing."""
        (name,) = labels.names
        numbers = read_numbers(labels, name, NumberFormat(self.decimal, self.unit), Novelties())
        return np.where(np.isin(numbers, self.sentinels or []), np.nan, numbers)

    def is_absurd(self, numbers: np.ndarray) -> np.ndarray:
        low = -np.inf if self.low_limit is None else self.low_limit
        high = np.inf if self.high_limit is None else self.high_limit
        return (numbers < low) | (numbers > high)


def settle_quantity(
    table: Table, label: str, n_rows: int, as_written: bool, note: Note
) -> QuantityFormat:
    """Settle the format on a sample of ``n_rows``. With ``as_written``, no number is doubted."""
    form = settle_beside(table, label)
    remedy = hint("Correct it, or leave it empty. For classes, pass {task='classification'}.")
    numbers = strict_numbers(table, label, form, remedy)
    number_type = NumberType()
    number_type.review(table, {label: form}, Novelties(), note)
    if as_written:
        return QuantityFormat(form.decimal, form.unit)
    sentinels = number_type.with_sentinels(table, label, form, note).sentinels
    numbers = numbers[~(np.isnan(numbers) | np.isin(numbers, sentinels or []))]
    unseen = n_rows / max(1, len(table))
    low_limit = _upper_limit(-numbers, unseen)
    return QuantityFormat(
        form.decimal,
        form.unit,
        sentinels,
        low_limit=None if low_limit is None else -low_limit,
        high_limit=_upper_limit(numbers, unseen),
    )


def _upper_limit(numbers: np.ndarray, rows_a_number: float) -> float | None:
    """The limit above which a number is too far from the others to be one of them.

    How far that is depends on the tail, as Hill's estimator measures it. So the largest of many
    insurance claims stays, and a price with two zeros too many goes.

    >>> round(_upper_limit(np.array([*range(100), 5000.0]), 1))
    393
    """
    if not len(numbers):
        return None
    median = float(np.median(numbers))
    distances, counts = np.unique(numbers[numbers > median] - median, return_counts=True)
    distances = distances[::-1]
    counts = counts[::-1]
    most_rows = max(2, _MAX_ABSURD_SHARE * len(numbers))
    # One absurd label hides another, so the widest choice is tried first.
    for n_absurd in range(_MAX_ABSURD_VALUES, -1, -1):
        tail = distances[n_absurd : n_absurd + _TAIL]
        if len(tail) < _MIN_TAIL or counts[:n_absurd].sum() > most_rows:
            continue
        length = float(np.log(tail[:-1] / tail[-1]).mean())
        with np.errstate(over="ignore"):
            leap = np.exp(length * (_SURPRISE + np.log(rows_a_number)))
            reach = tail[0] * max(_MIN_LEAP, leap)
        if n_absurd == 0 or distances[n_absurd - 1] > reach:
            return float(median + reach) if np.isfinite(median + reach) else None
    # So few labels lie above the median that those below it must show the scale.
    others = np.sort(numbers)[:-1]
    if len(others) < _TAIL or not np.ptp(others):
        return None
    return float(others[-1] + _MIN_LEAP**2 * np.ptp(others))


# Telling a quantity from classes.


def count_label_numbers(table: Table, label: str) -> int:
    """How many different cells a label column has, if it holds numbers. Otherwise 0."""
    column = table.columns[label]
    if column.is_dates or table.declared.get(label) == "category":
        return 0
    sample = ColumnSample(label, column, sample_cells(column))
    if not sample.cells or NumberType().recognise(sample, no_note) is None:
        return 0
    if len(sample.distinct) > 2 * MAX_WHOLE_CLASSES:
        return len(sample.distinct)
    return int(np.count_nonzero(column.distinct().counts()))


def is_quantity(table: Table, schema: Schema, options: ColumnOptions) -> bool:
    """Whether a label of numbers measures or counts something, and does not name classes."""
    label = schema.label
    assert label
    if len(table) > _ROWS_JUDGED:
        rows = np.random.RandomState(0).permutation(len(table))[:_ROWS_JUDGED]
        table = table.take(np.sort(rows))
    # A slip in a cell is reported later, by whichever target reads it.
    table = replace(table, skips_bad_cells=True)
    try:
        form = settle_beside(table, label)
    except InputError:
        form = NumberFormat(".")
    numbers = read_numbers(table, label, form, Novelties())
    is_labelled = ~np.isnan(numbers)
    values, counts = np.unique(numbers[is_labelled], return_counts=True)
    is_spread = 2 * len(values) > counts.sum()
    meaning = meaning_of_name(label)
    if (values % 1).any():
        if is_spread:
            return len(values) > 2
        return len(values) > _MAX_FRACTIONAL_CLASSES and meaning != "code"
    if len(values) <= MAX_WHOLE_CLASSES:
        # A small table has few values whatever they are. Classes would repeat, or run 1, 2, 3.
        is_scattered = len(values) > _MAX_FRACTIONAL_CLASSES and np.ptp(values) > 2 * len(values)
        return bool(is_spread and is_scattered and meaning != "code")
    if meaning:
        return meaning == "quantity"
    if is_spread:
        return not NumberType().counts_rows(table, label)
    X = _features(table.take(np.flatnonzero(is_labelled)), schema, options)
    return X is None or not _are_codes(X, values.searchsorted(numbers[is_labelled]))


def _features(table: Table, schema: Schema, options: ColumnOptions) -> Matrix | None:
    """The rows as the default model would see them, or None if a column is at fault."""
    if table.block:
        # The highest index may be absurdly high, and that is refused later.
        matrix = table.block.matrix
        used, places = np.unique(matrix.indices, return_inverse=True)
        compact = csr((matrix.data, places, matrix.indptr), (len(table), len(used)))
        table = replace(table, block=replace(table.block, matrix=compact, names=None))
    try:
        types = infer_column_types(table, schema.used, replace(options, scale=True), no_note)
        stats = ColumnStats(types)
        stats.add(table)
        X = csr(stats.encoder(replace(schema, used=types.used)).transform(table))
    except InputError:
        return None
    X.data = X.data.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS).astype(np.float64)
    return X


def _are_codes(X: Matrix, ranks: np.ndarray) -> bool:
    """Whether rows with one label are alike, and rows with neighbouring labels are not."""
    counts = np.bincount(ranks)
    n_labels = len(counts)
    of_label = csr((np.ones(len(ranks)), (ranks, np.arange(len(ranks)))), (n_labels, len(ranks)))
    sums = of_label @ X
    products = dense(sums @ sums.T)
    # The likeness of two labels is the mean product of a row of each. No row is paired with itself.
    own_products = products.diagonal() - np.bincount(ranks, X.power(2).sum(axis=1))
    likeness = products / np.outer(counts, counts)
    np.fill_diagonal(likeness, 0)
    usual = likeness.sum(axis=1) / (n_labels - 1)
    # This is what each label adds to its likeness with any other.
    bias = usual - usual.mean() / 2

    repeats = counts > 1
    within = own_products[repeats] / (counts * (counts - 1))[repeats] - 2 * bias[repeats]
    between = likeness.diagonal(1) - bias[:-1] - bias[1:]
    weights = np.minimum(counts, _ENOUGH_ROWS_A_LABEL)
    mean_within = np.average(within, weights=weights[repeats] ** 2)
    mean_between = np.average(between, weights=weights[:-1] * weights[1:])
    is_beyond_chance = mean_within > 3 * within.std() / np.sqrt(len(within))
    return bool(is_beyond_chance and mean_between < _LEAST_LIKENESS_OF_NEIGHBOURS * mean_within)
