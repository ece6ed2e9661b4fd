"""Labels, which stay text: finding the classes of a column, and matching another's to them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.cells import folded, number_key
from rosenblatt.io.table import Column, Table
from rosenblatt.limits import MAX_CLASSES
from rosenblatt.messages import Note, counted, listed, quoted

NO_LABEL, UNKNOWN = -1, -2  # in place of a class's index

_BLANKS = ("", "?")
_MAYBE_BLANKS = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL")


def label_key(label: str) -> str:
    """What the spellings of one class share: ``1``, ``+1``, ``1.0`` and ``1,0``."""
    as_number = number_key(label.replace(",", ".") if label.endswith((",0", ",00")) else label)
    return as_number or unicodedata.normalize("NFC", label)


def _loose_key(label: str) -> str:
    """Without case, spaces or a final full stop."""
    return label_key(folded(label).replace(" ", "").rstrip(".。"))


def label_counts(column: Column) -> Counter[str]:
    """The rows of each spelling, in order of appearance."""
    counts: Counter[str] = Counter()
    for label, count in zip(column.texts().tolist(), column.counts().tolist(), strict=True):
        if count:
            counts[label] += count
    return counts


def find_classes(counts: Counter[str], where: str, note: Note) -> list[str]:
    """The sorted classes of the column ``where``, each as it is most often spelt."""
    spellings: dict[str, str] = {}
    for label, _ in counts.most_common():
        if label not in _BLANKS:
            spellings.setdefault(label_key(label), label)
    sure = {key: label for key, label in spellings.items() if label not in _MAYBE_BLANKS}
    # Among EU and AS, NA is North America.
    if len(sure) > 1 and not all(len(key) == 2 and key.isupper() for key in sure):
        spellings = sure
    all_numbers = all(map(number_key, spellings))
    _check_classes(counts, spellings, all_numbers, where)
    alike: dict[str, str] = {}
    for label in spellings.values():
        if (other := alike.setdefault(_loose_key(label), label)) != label:
            note(
                f"The labels {quoted(other)} and {quoted(label)} differ only by case, spaces or a "
                "full stop, and are two classes. If they are one, spell them alike."
            )
    return [spellings[key] for key in sorted(spellings, key=Decimal if all_numbers else None)]


def _check_classes(
    counts: Counter[str], spellings: dict[str, str], all_numbers: bool, where: str
) -> None:
    labels, rows = list(spellings.values()), counts.total()
    if len(labels) < 2:
        found = f"only one class, {quoted(labels[0])}" if labels else "no labels"
        raise InputError(f"{where} has {found}. Training needs two or more; is --label right?")
    singles = sum(counts[label] == 1 for label in labels)
    has_fractions = all_numbers and any("." in key for key in spellings)
    is_spread = 2 * len(labels) > rows or (all_numbers and 4 * singles > len(labels))
    if (len(labels) > 20 and (has_fractions or is_spread)) or (has_fractions and singles > 5):
        raise InputError(
            f"{where} holds {'measurements or ids' if all_numbers else 'ids or free text'}, not "
            f"classes: {len(labels):,} different values in {rows:,} rows, such as "
            f"{listed(labels[:2])}. Name the label column with --label."
        )
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{where} has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Is --label right?"
        )


def class_indices(column: Column, classes: Sequence[str]) -> np.ndarray:
    """Each row's place in ``classes``, which ``find_classes`` gave; else ``NO_LABEL``."""
    places = {label_key(label): place for place, label in enumerate(classes)}
    by_value = [places.get(label_key(label), NO_LABEL) for label in column.texts().tolist()]
    return np.array(by_value, np.int32)[column.codes]


def note_unlabelled(table: Table, labels: np.ndarray, note: Note) -> None:
    rows = np.flatnonzero(labels == NO_LABEL)
    if len(rows):
        note(
            f"Left out {counted(len(rows), 'row')} with no label, first at {table.place(rows[0])}."
        )


def note_lone_rows(table: Table, labels: np.ndarray, classes: Sequence[str], note: Note) -> None:
    """Among large classes, one of a single row is likely a slip, or a row that is no data."""
    counts = np.bincount(labels)
    if len(labels) >= 10 * len(classes) and counts.min() == 1:
        lone = np.flatnonzero(counts == 1)
        place = table.place(int(np.argmax(labels == lone[0])))
        others = f", as do {counted(len(lone) - 1, 'other')}" * (len(lone) > 1)
        note(f"The class {quoted(classes[lone[0]])} has a single row ({place}){others}.")


class LabelMatcher:
    """Matches the labels of new data to a model's classes, and remembers what was not exact."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._exact = {label_key(label): place for place, label in enumerate(classes)}
        self._loose: dict[str, list[int]] = {}
        for place, label in enumerate(classes):
            self._loose.setdefault(_loose_key(label), []).append(place)
        self._respelt: dict[str, str] = {}
        self.unknown: Counter[str] = Counter()
        self.matched = self.unlabelled = 0

    def place(self, label: str) -> int:
        if (key := label_key(label)) in self._exact:
            return self._exact[key]
        if label in _BLANKS + _MAYBE_BLANKS:
            return NO_LABEL
        alike = self._loose.get(_loose_key(label), [])
        if len(alike) != 1:
            return UNKNOWN
        self._respelt[label] = self._classes[alike[0]]
        return alike[0]

    def match(self, column: Column) -> np.ndarray:
        """Each row's place among the classes, or ``NO_LABEL`` or ``UNKNOWN``."""
        counts = label_counts(column)
        places = {label: self.place(label) for label in counts}
        self.unknown.update({label: n for label, n in counts.items() if places[label] == UNKNOWN})
        by_value = [places.get(label, UNKNOWN) for label in column.texts().tolist()]
        labels = np.array(by_value, np.int32)[column.codes]
        self.matched += int(np.count_nonzero(labels >= 0))
        self.unlabelled += int(np.count_nonzero(labels == NO_LABEL))
        return labels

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
            rows = counted(self.unknown.total(), "row")
            note(f"Counted as wrong: {rows} of {source} with a label new to the model: {strays}.")
        if self.unlabelled:
            note(f"Left out {counted(self.unlabelled, 'row')} of {source} with no label.")
