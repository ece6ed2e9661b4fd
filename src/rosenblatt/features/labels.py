"""Labels: which are missing, which classes they make, and how others are matched to those."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from rosenblatt.common.limits import MAX_CLASSES
from rosenblatt.common.messages import (
    Caution,
    Location,
    Note,
    Option,
    counted,
    hint,
    listed,
    quoted,
    tr,
)
from rosenblatt.common.options import items
from rosenblatt.errors import InputError
from rosenblatt.io.cells import folded, number_key, spell
from rosenblatt.io.column import Column
from rosenblatt.io.frames import column_of
from rosenblatt.io.table import Table


def distinct_labels(y: np.ndarray, first_row: int = 0) -> np.ndarray:
    """Sorted. A label that is missing, or of another type than the rest, is an error."""
    if y.dtype.kind in "biu" and len(y) > 1000:  # quicker than hashing, for the commonest labels
        ends = np.array([y.min(), y.max()], y.dtype)
        if ends[0] != ends[1] and ((y == ends[0]) | (y == ends[1])).all():
            return ends
    try:
        labels = np.array(sorted(set(y.tolist())), object) if y.dtype == object else np.unique(y)
    except TypeError:
        odd = next((row for row, label in enumerate(y) if type(label) is not type(y[0])), 0)
        raise InputError(
            f"The labels cannot be sorted: row {first_row} has {y[0]!r} and row {first_row + odd} "
            f"has {y[odd]!r}. Give every row a label, all of one type."
        ) from None
    if y.dtype.kind in "fO" and any(map(_is_no_label, labels.tolist())):
        row = next(row for row, label in enumerate(y.tolist()) if _is_no_label(label))
        raise InputError(f"y has no label in row {first_row + row}: None, NaN or infinity.")
    return labels


def _is_no_label(label: Any) -> bool:
    return label is None or (isinstance(label, float) and not np.isfinite(label))


def classes_of(y: np.ndarray) -> np.ndarray:
    classes = distinct_labels(y)
    for label in classes.tolist() if classes.dtype.kind in "fO" else ():
        if isinstance(label, float) and not label.is_integer():
            raise InputError(
                f"Unknown label type: continuous. y holds measurements such as {label}, "
                "not classes. If they are classes, pass them as text."
            )
    return classes


def check_several(classes: np.ndarray) -> np.ndarray:
    if len(classes) < 2:
        raise InputError(
            f"There is only one class, {classes.tolist()[0]!r}. It takes rows of at least two."
        )
    return classes


def label_indices(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's place in ``classes``."""
    try:
        places = (y == classes[-1]).view(np.int8) if len(classes) == 2 else classes.searchsorted(y)
        known = classes.take(places, mode="clip") == y
    except TypeError:
        places = known = np.zeros(len(y), bool)
    if not known.all():
        row = int(np.argmin(known))
        raise InputError(
            f"Row {row} has the label {y[row : row + 1].tolist()[0]!r}, which is not among the "
            f"classes {classes.tolist()}."
        )
    return places


NO_LABEL, UNKNOWN = -1, -2  # in place of a class's index

_BLANKS = ("", "?")
_MAYBE_BLANKS = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL")
_IS_LABEL_RIGHT = " Is {label} right?"


def label_key(label: str) -> str:
    """What the spellings of one class share: ``1``, ``+1``, ``1.0`` and ``1,0``."""
    as_number = number_key(label.replace(",", ".") if label.endswith((",0", ",00")) else label)
    return as_number or unicodedata.normalize("NFC", label)


def _loose_key(label: str) -> str:
    """Without case, spaces or a final full stop."""
    return label_key(folded(label).replace(" ", "").rstrip(".。"))


def label_counts(labels: Sequence[Any], codes: np.ndarray) -> Counter[Any]:
    """The rows of each label, in order of appearance. Row ``i`` has ``labels[codes[i]]``."""
    counts: Counter[Any] = Counter()
    for label, count in zip(labels, np.bincount(codes).tolist(), strict=False):
        if count:
            counts[label] += count
    return counts


def _missing_labels(labels: Collection[str]) -> Collection[str]:
    """The spellings that stand for no label, in a column that has ``labels``."""
    sure = {label_key(label) for label in labels if label not in _BLANKS + _MAYBE_BLANKS}
    # Among EU and AS, NA is North America.
    are_codes = all(len(key) == 2 and key.isupper() for key in sure)
    return _BLANKS if len(sure) < 2 or are_codes else _BLANKS + _MAYBE_BLANKS


def has_label(y: np.ndarray, note: Note) -> np.ndarray:
    """Whether each of Python's labels is one, by the rule for a file's."""
    if y.dtype.kind not in "OSTU":
        is_missing = y != y
    else:
        texts = (column := column_of(y).distinct()).texts()
        is_missing = np.isin(texts, list(_missing_labels(texts)))[column.codes]
    if is_missing.all():
        raise InputError("y has no labels: all are missing, or NaN.")
    _note_unlabelled(is_missing.sum(), Location("y", int(is_missing.argmax()), unit="row"), note)
    return ~is_missing


def _note_unlabelled(rows: int, first: Location, note: Note) -> None:
    if rows:
        text = "Left out {rows} with no label, first at {place}."
        note(Caution(tr(text, rows=counted(rows, "row"), place=first)))


class ClassFilter:
    """The option ``classes``: the rows that it keeps, and whether all that it names were met."""

    def __init__(self, option: Any) -> None:
        self.wanted = None if option is None else list(map(spell, items(option)))
        self.met: Counter[str] = Counter()

    def rows(self, column: Column) -> np.ndarray:
        column = column.distinct()
        self.met.update(label_counts(column.texts(), column.codes))
        return np.flatnonzero(class_indices(column, self.wanted or []) != NO_LABEL)

    def check(self, source: str) -> None:
        known = set(map(label_key, self.met))
        if strays := [name for name in self.wanted or [] if label_key(name) not in known]:
            facts = {"given": listed(strays), "source": source, "known": listed(list(self.met))}
            raise InputError(tr("{classes} names {given}, but {source} has {known}.", **facts))


class LabelStats:
    """The labels that a column has, gathered a chunk at a time. Those of several parts add up."""

    def __init__(self, name: str, classes_option: Any) -> None:
        self._name, self._filter = name, ClassFilter(classes_option)
        self._counts: Counter[str] = Counter()
        self._first_places: dict[str, Location] = {}

    def add(self, table: Table) -> Table:
        """Returns the rows that the option ``classes`` keeps."""
        if self._filter.wanted is not None:
            table = table.take(self._filter.rows(table.columns[self._name]))
        column = table.columns[self._name].distinct()
        self._counts.update(label_counts(texts := column.texts(), column.codes))
        if len(self._counts) > 10 * MAX_CLASSES:  # refuse now, before they fill the memory
            self._spellings(table.source)
        for row in sorted(np.unique(column.codes, return_index=True)[1].tolist()):
            if (label := texts[column.codes[row]]) not in self._first_places:
                self._first_places[label] = table.place(row)
        return table

    def absorb(self, later: "LabelStats") -> None:
        self._counts.update(later._counts)
        self._filter.met.update(later._filter.met)
        self._first_places = later._first_places | self._first_places

    def classes(self, source: str, note: Note) -> np.ndarray:
        """Sorted, as numbers if all are, and each as it is most often spelt."""
        self._filter.check(source)
        spellings, alike = self._spellings(source), dict[str, str]()
        for label in spellings.values():
            if (other := alike.setdefault(_loose_key(label), label)) != label:
                pair = (
                    f"The labels {quoted(other)} and {quoted(label)} differ only by case, spaces "
                )
                advice = "or a full stop, and are two classes. If they are one, spell them alike."
                note(Caution(pair, advice))
        order = Decimal if all(map(number_key, spellings)) else None
        classes = np.array([spellings[key] for key in sorted(spellings, key=order)], object)
        if blanks := [label for label in self._counts if label_key(label) not in spellings]:
            rows = sum(self._counts[label] for label in blanks)
            _note_unlabelled(rows, self._first_places[blanks[0]], note)
        self._note_lone_rows(classes, note)
        return classes

    def class_counts(self, classes: np.ndarray) -> np.ndarray:
        places = class_indices(Column.of_text(list(self._counts)), classes) - NO_LABEL
        counts = np.bincount(places, list(self._counts.values()), len(classes) + 1)
        return counts[1:].astype(np.int64)

    def _spellings(self, source: str) -> dict[str, str]:
        spellings, missing = dict[str, str](), _missing_labels(self._counts)
        for label, _ in self._counts.most_common():
            if label not in missing:
                spellings.setdefault(label_key(label), label)
        where = tr("The label column of {source}, {name},", source=source, name=quoted(self._name))
        _check_classes(self._counts, spellings, where)
        return spellings

    def _note_lone_rows(self, classes: np.ndarray, note: Note) -> None:
        """Among large classes, one of a single row is likely a slip, or a row that is no data."""
        counts = self.class_counts(classes)
        if counts.sum() >= 10 * len(classes) and len(lone := classes[counts == 1]):
            others = f", as do {counted(len(lone) - 1, 'other')}" * (len(lone) > 1)
            place = self._first_places[lone[0]]
            note(Caution(f"The class {quoted(lone[0])} has a single row (", place, f"){others}."))


def _check_classes(counts: Counter[str], spellings: dict[str, str], where: str) -> None:
    labels, rows = list(spellings.values()), counts.total()
    if len(labels) < 2:
        found = tr("only one class, {name}", name=quoted(labels[0])) if labels else tr("no labels")
        fault = tr("{where} has {found}. Training needs two or more.", where=where, found=found)
        raise InputError(fault, hint(_IS_LABEL_RIGHT))
    all_numbers = all(map(number_key, spellings))
    singles = sum(counts[label] == 1 for label in labels)
    has_fractions = all_numbers and any("." in key for key in spellings)
    is_spread = 2 * len(labels) > rows or (all_numbers and 4 * singles > len(labels))
    if (len(labels) > 20 and (has_fractions or is_spread)) or (has_fractions and singles > 5):
        raise InputError(
            f"{where} holds {'measurements or ids' if all_numbers else 'ids or free text'}, not "
            f"classes: {len(labels):,} different values in {rows:,} rows, such as "
            f"{listed(labels[:2])}. " + hint("Name the label column with {label}.")
        )
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{where} has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}.",
            hint(_IS_LABEL_RIGHT),
        )


def class_indices(column: Column, classes: Iterable[str]) -> np.ndarray:
    """Each row's place in ``classes``, which ``LabelStats`` gave; else ``NO_LABEL``."""
    places = {label_key(label): place for place, label in enumerate(classes)}
    column = column.distinct()
    by_value = [places.get(label_key(label), NO_LABEL) for label in column.texts()]
    return np.array(by_value, np.int32)[column.codes]


def typed_classes(classes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The classes of a frame's column, as booleans or whole numbers where ``values`` are those."""
    if values.dtype == bool:
        return classes == "True"
    is_whole = values.dtype.kind in "iuf" and all(c.lstrip("-").isdecimal() for c in classes)
    return np.array(list(map(int, classes))) if is_whole else classes


class LabelMatcher:
    """Matches the labels of new data to a model's classes, and remembers what was not exact."""

    def __init__(self, classes: np.ndarray) -> None:
        self._classes = list(map(str, classes.tolist()))
        self._equal = {label: place for place, label in enumerate(classes.tolist())}
        self._by_key = {label_key(label): place for place, label in enumerate(self._classes)}
        self._loose: dict[str, list[int]] = {}
        for place, label in enumerate(self._classes):
            self._loose.setdefault(_loose_key(label), []).append(place)
        self._respelt: dict[str, str] = {}
        self.unknown: Counter[str] = Counter()
        self.matched = self.unlabelled = 0

    def match(self, labels: Sequence[Any], codes: np.ndarray) -> np.ndarray:
        """For each of ``labels[codes]``, its class's place, ``NO_LABEL`` or ``UNKNOWN``."""
        counts = label_counts(labels, codes)
        places = {label: self._place(label) for label in counts}
        self.unknown.update({spell(k): n for k, n in counts.items() if places[k] == UNKNOWN})
        by_row = np.array([places.get(label, UNKNOWN) for label in labels], np.int32)[codes]
        self.matched += int(np.count_nonzero(by_row >= 0))
        self.unlabelled += int(np.count_nonzero(by_row == NO_LABEL))
        return by_row

    def _place(self, value: Any) -> int:
        label = spell(value).strip()
        if label and value in self._equal:
            return self._equal[value]
        if (key := label_key(label)) in self._by_key:
            return self._by_key[key]
        if label in _BLANKS + _MAYBE_BLANKS:
            return NO_LABEL
        alike = self._loose.get(_loose_key(label), [])
        if len(alike) != 1:
            return UNKNOWN
        self._respelt[label] = self._classes[alike[0]]
        return alike[0]

    def finish(self, source: str, note: Note) -> None:
        """Say what was met. It is an error if no label matched."""
        strays = listed(list(self.unknown), 6)
        if not self.matched:
            raise InputError(
                f"No label of {source} matches a class of the model: it has {strays or 'none'}, "
                f"and the classes are {listed(self._classes, 6)}."
            )
        if self._respelt:
            pairs = [
                f"{quoted(theirs)} as {quoted(ours)}" for theirs, ours in self._respelt.items()
            ]
            note(f"In {source}, labels are matched despite their spelling: {', '.join(pairs[:6])}.")
        if self.unknown:
            rows = f"{counted(self.unknown.total(), 'row')} of {source}"
            note(Caution(f"Counted as wrong: {rows} with a label new to the model: {strays}."))
        if self.unlabelled:
            note(Caution(f"Left out {counted(self.unlabelled, 'row')} of {source} with no label."))


def check_two_classes(classes: np.ndarray, option: str) -> None:
    if len(classes) > 2:
        raise InputError(Option(option), f" needs two classes, and there are {len(classes):,}.")


def positive_index(classes: np.ndarray, label: Any) -> int:
    """The place of the class that the option ``positive`` names."""
    check_two_classes(classes, "positive")
    return class_index(classes, label)


def class_index(classes: np.ndarray, label: Any) -> int:
    place = LabelMatcher(classes).match([label], np.zeros(1, int))[0] if np.isscalar(label) else -1
    if place < 0:
        known = listed(list(map(str, classes.tolist())))
        fault = "{positive} names {given}, but the classes are {known}."
        raise InputError(tr(fault, given=quoted(str(label)), known=known))
    return int(place)
