"""The registry of column types, and telling which of them each column of a table has."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from rosenblatt.common.messages import Caution, Note, hint, listed, no_note, quoted, tr
from rosenblatt.common.options import Columns
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import (
    CONSTANT,
    ID,
    ColumnSample,
    ColumnSetup,
    ColumnType,
    Feature,
    Format,
    NarrowFeature,
    Novelties,
    Stats,
    WideFeature,
    sample_cells,
    spelling_keys,
)
from rosenblatt.features.columns.category import CategoryType
from rosenblatt.features.columns.date import DateType, period_times
from rosenblatt.features.columns.number import NumberFeature, NumberType
from rosenblatt.features.columns.ordered import CategoryOrOrderedType
from rosenblatt.features.columns.sparse_block import BlockFeature, BlockStats
from rosenblatt.features.columns.text import TextType
from rosenblatt.io.column import Column, release_memory
from rosenblatt.io.table import Table

#: A new type takes one line here. Notes and reports follow this order.
COLUMN_TYPES: list[ColumnType[Any]] = [
    NumberType(),
    CategoryOrOrderedType(),
    DateType(),
    TextType(),
]

TYPE_OF_KIND = {column_type.kind: column_type for column_type in COLUMN_TYPES}


def feature_classes() -> list[type[Feature]]:
    """Every class that a model file may hold for a column. Its ``stored`` says how."""
    classes = [each for column_type in COLUMN_TYPES for each in column_type.feature_classes]
    return [*classes, BlockFeature]


def block_stats(is_scaled: bool) -> Stats[WideFeature]:
    """Empty statistics of a table's sparse block, which has no name and needs no recognising."""
    return BlockStats(is_scaled)


def plain_block(n_features: int, names: list[str] | None) -> WideFeature:
    """Features that are a sparse block's numbers as they are."""
    return BlockFeature(n_features, names=names)


def plain_number(column: str) -> NarrowFeature:
    """A feature that is a column's number as it is."""
    return NumberFeature(column)


#: What a source declares of a column that holds no numbers or dates, but may be of any other kind.
_WORDS = "words"
_UNUSED_TITLES = {ID: "Ids, unused", CONSTANT: "Constant, unused"}
_TYPES_BY_RANK = sorted(COLUMN_TYPES, key=lambda column_type: column_type.rank)


@dataclass(frozen=True)
class ColumnOptions:
    """What the user has said of the columns: the arguments of ``TableClassifier``."""

    scale: bool | Columns = True
    text: Columns = None
    categorical: Columns = None
    numeric: Columns = None

    def without_label(self, table: Table, label: str) -> "ColumnOptions":
        """The options less the label, which ``numeric`` may name to have it read as a quantity."""
        numeric = table.find_all(self.numeric)
        if label not in numeric:
            return self
        return replace(self, numeric=[name for name in numeric if name != label] or None)

    def by_name(self, table: Table) -> "ColumnOptions":
        """The same options, with every column under its name in ``table``."""
        scale = self.scale if isinstance(self.scale, bool) else table.find_all(self.scale)
        text = table.find_all(self.text) or None
        categorical = table.find_all(self.categorical) or None
        numeric = table.find_all(self.numeric) or None
        return ColumnOptions(scale, text, categorical, numeric)


@dataclass(frozen=True)
class ColumnTypes:
    """What training has settled about each column. It is plain data, which a checkpoint holds."""

    #: For each column the kind of a registered type, or ``ID`` or ``CONSTANT`` if it is unused.
    kinds: dict[str, str]
    scaled: dict[str, bool] = field(default_factory=dict)
    scales_block: bool = False
    #: The columns whose kind the source itself stated.
    declared: list[str] = field(default_factory=list)
    formats: dict[str, Format] = field(default_factory=dict)
    #: Whether the model is to be level past the range of each number.
    levels_off: bool = False

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    @property
    def used(self) -> list[str]:
        return self.of_kind(*TYPE_OF_KIND)

    @property
    def has_wide_columns(self) -> bool:
        """Whether a column's features come as a sparse matrix."""
        return any(TYPE_OF_KIND[self.kinds[name]].is_wide for name in self.used)

    def by_title(self) -> dict[str, list[str]]:
        """The columns of each kind, under that kind's heading in a report."""
        titles = {column_type.kind: column_type.title for column_type in COLUMN_TYPES}
        return {title: self.of_kind(kind) for kind, title in (titles | _UNUSED_TITLES).items()}

    def compact(self, table: Table) -> int:
        """Replace columns by smaller ones with the same features. Returns the bytes let go of."""
        codes = np.arange(len(table))
        freed = 0
        for name, form in self.formats.items():
            values = TYPE_OF_KIND[self.kinds[name]].compacted(table, name, form)
            if values is not None:
                freed += table.columns[name].values.nbytes + table.columns[name].codes.nbytes
                table.columns[name] = Column(values, codes)
        for name in self.used:
            table.columns[name] = TYPE_OF_KIND[self.kinds[name]].without_cells(table.columns[name])
        release_memory()
        return freed

    def split_keys(self, table: Table, name: str, note: Note) -> tuple[np.ndarray, bool]:
        """Each row's key for splitting by a column, and whether the keys are times or groups.

        The column need not be a feature. A row without a time counts as the earliest.
        """
        kind = self.kinds.get(name) or kind_of(table, name, table.declared.get(name), no_note)
        if kind == "number" and name in table.declared:
            kind = _kind_of_declared_number(table, name, no_note)
        times = TYPE_OF_KIND[kind].times(table, name, note) if kind in TYPE_OF_KIND else None
        if times is None:
            times = period_times(table, name)
        if times is not None:
            return np.nan_to_num(times, nan=-np.inf), True
        column = table.columns[name].distinct()
        groups: dict[str, int] = {}
        by_value = [groups.setdefault(key, len(groups)) for key, _ in column.cached(spelling_keys)]
        return np.array(by_value)[column.codes], False


def infer_column_types(
    table: Table, names: Sequence[str], options: ColumnOptions, note: Note, levels_off: bool = False
) -> ColumnTypes:
    """Judge the columns ``names``. A bad cell in a column of numbers or dates is an error.

    ``levels_off`` is for the default model, which is level past the range of each number.
    """
    table.check_readable(names)
    told = _told_kinds(table, names, options)
    kinds = {name: kind_of(table, name, told.get(name), note) for name in names}
    as_written = set(table.find_all(options.numeric))
    if not levels_off:
        # The textbook's points are declared as numbers, and none is a date or stands for a gap.
        as_written.update(table.declared)
    for name in names:
        if told.get(name) == "number" and name not in as_written:
            kinds[name] = _kind_of_declared_number(table, name, note)
    counters = _row_counters(table, kinds, options)
    if counters:
        kinds |= dict.fromkeys(counters, ID)
        _note_counters(table, counters, note)
    scaled = _scaled_columns(table, kinds, options)
    formats = _settle_formats(table, kinds, note)
    for name, form in formats.items():
        if name not in as_written:
            formats[name] = TYPE_OF_KIND[kinds[name]].with_sentinels(table, name, form, note)
    types = ColumnTypes(
        kinds,
        scaled=scaled,
        scales_block=options.scale is True,
        declared=[name for name in names if table.declared.get(name) == kinds[name]],
        formats=formats,
        levels_off=levels_off,
    )
    if not types.used and table.block is None:
        raise _nothing_to_learn_from(table, types)
    return types


def kind_of(table: Table, name: str, told: str | None, note: Note) -> str:
    """A column's kind: as ``told``, or else as the first type that recognises it says."""
    if told is not None and told != _WORDS:
        return told
    column = table.columns[name]
    sample = ColumnSample(name, column, sample_cells(column))
    if not sample.cells:
        return "category" if _has_several_levels(table, name, told == _WORDS) else CONSTANT
    candidates = _TYPES_BY_RANK
    if told == _WORDS:
        candidates = [column_type for column_type in candidates if not column_type.is_numeric]
        note = no_note  # There is no doubt to warn of.
    for column_type in candidates:
        remarks: list[str] = []
        kind = column_type.recognise(sample, remarks.append)
        if kind == ID and table.features_are_named:
            return _kind_of_named_id(column_type, sample)
        for remark in remarks:
            note(remark)
        if kind is not None:
            return kind
    raise AssertionError("The last type takes any column.")


def _has_several_levels(table: Table, name: str, is_declared: bool) -> bool:
    """Whether a category would tell apart cells that all look like gaps, such as NA and a null."""
    setup = ColumnSetup(
        name, form=(), is_scaled=False, is_declared=is_declared, is_bounded=False, max_levels=2
    )
    stats = CategoryType().stats(setup)
    stats.add(table)
    return stats.feature(n_classes=2).n_features > 1


def _kind_of_declared_number(table: Table, name: str, note: Note) -> str:
    """A source that declares numbers cannot say that those such as 20150101 are dates."""
    column = table.columns[name]
    sample = ColumnSample(name, column, sample_cells(column))
    if not sample.cells:
        return "number"
    return TYPE_OF_KIND["date"].recognise(sample, note) or "number"


def _kind_of_named_id(column_type: ColumnType[Feature], sample: ColumnSample) -> str:
    """Text can teach by its words, but a level must occur twice."""
    has_repeats = len(sample.distinct) < len(sample.cells)
    return column_type.kind if column_type.is_wide or has_repeats else ID


def _told_kinds(table: Table, names: Sequence[str], options: ColumnOptions) -> dict[str, str]:
    """The kinds that the source or the user has stated. The user has the last word."""
    text = table.find_all(options.text)
    categorical = table.find_all(options.categorical)
    numeric = table.find_all(options.numeric)
    lists = {"text": text, "categorical": categorical, "numeric": numeric}
    for one, other in combinations(lists, 2):
        both = [name for name in lists[one] if name in lists[other]]
        if both:
            raise InputError(f"{listed(both)} cannot be both {one} and {other}. Choose one.")
    strays = [name for name in text + categorical + numeric if name not in names]
    if strays:
        raise InputError(f"{listed(strays)} cannot be given a kind: it is the label, or left out.")
    told = table.declared | dict.fromkeys(text, "text")
    return told | dict.fromkeys(categorical, "category") | dict.fromkeys(numeric, "number")


def _row_counters(table: Table, kinds: dict[str, str], options: ColumnOptions) -> list[str]:
    """The columns that only name or count the rows, unless they are asked for or all there is."""
    if table.features_are_named:
        return []
    asked_for = table.find_all(options.numeric)
    if not isinstance(options.scale, bool):
        asked_for += table.find_all(options.scale)
    used = [name for name, kind in kinds.items() if kind in TYPE_OF_KIND]
    counters = []
    for name in used:
        if name not in asked_for and TYPE_OF_KIND[kinds[name]].counts_rows(table, name):
            counters.append(name)
    if counters == used and table.block is None:
        return []
    return counters


def _note_counters(table: Table, names: list[str], note: Note) -> None:
    if len(names) == 1:
        text = tr("{name} only numbers the rows, so it is left out ", name=quoted(names[0]))
    else:
        text = tr("{names} only number the rows, so they are left out ", names=listed(names, 4))
    # The textbook's verbs, which declare their columns, have no option `numeric`.
    if names[0] in table.declared:
        note(text + hint("({features})."))
    else:
        note(text + hint("({numeric}).", numeric=names[:4]))


def _scaled_columns(table: Table, kinds: dict[str, str], options: ColumnOptions) -> dict[str, bool]:
    if isinstance(options.scale, bool):
        return dict.fromkeys(kinds, options.scale)
    chosen = table.find_all(options.scale)
    numeric_kinds = [column_type.kind for column_type in COLUMN_TYPES if column_type.is_numeric]
    strays = [name for name in chosen if kinds.get(name) not in numeric_kinds]
    if strays:
        raise InputError(f"Only numbers and dates are scaled, which {listed(strays)} is not.")
    return dict.fromkeys(kinds, False) | dict.fromkeys(chosen, True)


def _settle_formats(table: Table, kinds: dict[str, str], note: Note) -> dict[str, Format]:
    settled = []
    for column_type in COLUMN_TYPES:
        names = [name for name, kind in kinds.items() if kind == column_type.kind]
        settled.append(column_type.settle(table, names, note))
    formats: dict[str, Format] = {}
    novelties = Novelties()
    for column_type, own_formats in zip(COLUMN_TYPES, settled, strict=True):
        column_type.review(table, own_formats, novelties, note)
        formats.update(own_formats)
    for novelty in novelties:
        # The table may be only a sample, so the number of rows is left out.
        note(Caution("In some rows, ", novelty, "."))
    return formats


def _nothing_to_learn_from(table: Table, types: ColumnTypes) -> InputError:
    reasons = []
    for name, kind in types.kinds.items():
        what = "an id" if kind == ID else kind
        reasons.append(f"{quoted(name)} is {what}")
    why = "; ".join(reasons[:5]) or "it has the label alone"
    ids = types.of_kind(ID)
    remedy: str = "Add a column."
    if ids:
        remedy = hint("To learn from its spelling, pass {text}.", text=ids[:1])
    elif table.from_file:
        remedy = hint("Are {label} and {sep} right?")
    return InputError(f"{table.source} has no column to learn from: {why}. ", remedy)
