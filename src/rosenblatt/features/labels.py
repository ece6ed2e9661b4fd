"""Labels: which are missing, which classes they make, and which of two is the positive one.

For a bare estimator, each distinct value is a class. In a table, several spellings may stand for
one class, as ``Yes`` and ``yes`` do. In a file, so do ``1``, ``+1`` and ``1.0``.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple, TypeVar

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
    no_note,
    quoted,
    tr,
)
from rosenblatt.common.options import items
from rosenblatt.errors import InputError
from rosenblatt.io.cells import folded, number_key, spell
from rosenblatt.io.column import Column
from rosenblatt.io.frames import column_of
from rosenblatt.io.table import Table

Label = TypeVar("Label", bound=Hashable)

#: In place of a class's index: the row has no label.
NO_LABEL = -1
#: In place of a class's index: the row's label is none of the model's classes.
UNKNOWN = -2

_BLANKS = ("", "?")
#: These mean a missing label, unless the other labels suggest that they are classes.
_MAYBE_BLANKS = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL")
#: A space between digits, or a raised or lowered digit, is no slip: "1 2" is not 12, nor x² x2.
_DIGITS_THAT_DIFFER = re.compile(r"\d\s+\d|[²³¹⁰⁴-⁹₀-₉]")
_IS_LABEL_RIGHT = " Is {label} right?"
#: In a label of up to so many letters, a capital after a small letter has a meaning, as in mW.
_LETTERS_OF_A_SYMBOL = 4


def _signed(positives: str, negatives: str) -> dict[str, int]:
    return dict.fromkeys(positives.split(), 1) | dict.fromkeys(negatives.split(), -1)


#: Words that tell the sign of their label, whatever the other label is.
_CLEAR_WORDS = _signed(
    "yes true pos positive ja oui sí sim да wahr vrai verdadero positiv positif positivo",
    "no false neg negative not non none never without cannot nein nicht kein keine não нет не "
    "falsch faux falso negativ négatif negativo",
)
#: These tell a sign only against their opposite: F is also female, and 正常 means normal.
_PAIRED_WORDS = _signed(
    "+ y t p j si on with present 正 阳 陽 是 有 真 已 对 對 は 예",
    "- n f off absent 负 負 反 阴 陰 否 不 非 无 無 没 沒 未 假 错 錯 い 아니오 아니요",
)
#: The sign that each word gives its label. The playground reads typed points by it too.
WORD_SIGNS = _CLEAR_WORDS | _PAIRED_WORDS
#: What makes the negation of a word, where it is written on to that word.
_NEGATING_PREFIXES = ("no", "not", "non", "un", "in", "im", "il", "ir", "dis")
_NEGATING_SUFFIXES = ("less", "free")
#: A label's words: a number with its sign, a run of letters, a Chinese character or a sign.
_WORD = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?|[^\W\d_\u3040-\u9fff]+|[\u3040-\u9fff+-]")
#: A label that is the textbook's y = +1, written as text.
_PLUS_SIGN = re.compile(r"(?:.*[\s=:_])?(?:\+ ?[0-9.]*|正(?:类|類|例|样本|樣本|实例|实例点)?)")
#: Where neither label has a sign, a class with less than this share of the rows is positive.
_MINORITY = 0.4


def classes_of(y: np.ndarray) -> np.ndarray:
    """The sorted classes of an array of labels. Measurements are refused."""
    classes = distinct_labels(y)
    if classes.dtype.kind in "fO":
        for label in classes.tolist():
            if isinstance(label, float) and not label.is_integer():
                raise InputError(
                    f"Unknown label type: continuous. y holds measurements such as {label}, "
                    "not classes. If they are classes, pass them as text."
                )
    return classes


def distinct_labels(y: np.ndarray, first_row: int = 0) -> np.ndarray:
    """The distinct labels, sorted. A missing label, or a mix of types, is an error.

    Messages number the rows from ``first_row``.
    """
    if y.dtype.kind in "biu" and len(y) > 1000:
        # Most long arrays have two classes, and comparing finds those sooner than sorting does.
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


def _is_no_label(label: object) -> bool:
    return label is None or (isinstance(label, float) and not np.isfinite(label))


def check_several(classes: np.ndarray) -> np.ndarray:
    """Return the classes, if there are at least two."""
    if len(classes) < 2:
        raise InputError(
            f"There is only one class, {classes.tolist()[0]!r}. It takes rows of at least two."
        )
    return classes


def label_indices(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's index in the sorted ``classes``. Any other label is an error."""
    try:
        places = (y == classes[-1]).view(np.int8) if len(classes) == 2 else classes.searchsorted(y)
        is_known = classes.take(places, mode="clip") == y
    except TypeError:
        is_known = np.zeros(len(y), bool)
        places = is_known
    if not is_known.all():
        row = int(np.argmin(is_known))
        raise InputError(
            f"Row {row} has the label {y[row : row + 1].tolist()[0]!r}, which is not among the "
            f"classes {classes.tolist()}."
        )
    return places


def has_label(y: np.ndarray, note: Note) -> np.ndarray:
    """Whether each row of an array has a label. Text is judged as it would be in a file."""
    if y.dtype.kind in "OSTU":
        column = column_of(y).distinct()
        texts = column.texts()
        is_missing = np.isin(texts, list(_missing_labels(texts)))[column.codes]
    else:
        is_missing = y != y
    if is_missing.all():
        raise InputError("y has no labels: all are missing, or NaN.")
    first = Location("y", int(is_missing.argmax()), unit="row")
    _note_unlabelled(is_missing.sum(), first, note)
    return ~is_missing


def label_key(label: str) -> str:
    """What the spellings of one class share: ``1``, ``+1``, ``1.0`` and ``1,0``."""
    with_point = label.replace(",", ".") if label.endswith((",0", ",00")) else label
    return number_key(with_point) or unicodedata.normalize("NFC", label)


def _loose_key(label: str) -> str:
    """The key of a label without its case, its spaces and a final full stop."""
    return label_key(folded(label).replace(" ", "").rstrip(".。"))


def _class_key(label: str) -> str:
    """As ``_loose_key``, but a letter or a symbol keeps its case: a and A, AA and Aa, mW and MW."""
    if _DIGITS_THAT_DIFFER.search(label):
        return label_key(label)
    plain = "".join(unicodedata.normalize("NFKC", label).split()).rstrip(".。")
    letters = "".join(filter(str.isalpha, plain))
    is_one_letter = len(set(letters.casefold())) < 2
    has_usual_case = letters in (letters.lower(), letters.upper(), letters.capitalize())
    if is_one_letter or (len(letters) <= _LETTERS_OF_A_SYMBOL and not has_usual_case):
        return label_key(plain or label)
    return _loose_key(label)


def _key_among(labels: Iterable[str]) -> Callable[[str], str]:
    """What the spellings of one class share in a column. Where that is Y or N, y is Y too."""
    keys = sorted({_loose_key(label) for label in labels})
    is_yes_or_no = len(keys) == 2 and positive_by_sense(keys[0], keys[1]) is not None
    return _loose_key if is_yes_or_no else _class_key


def _usual_spellings(counts: Counter[str], kept_apart: Collection[str]) -> dict[str, str]:
    """For each label, the commonest of those that differ from it only by a slip in spelling."""
    key_of = _key_among(counts)
    by_key: dict[str, str] = {}
    usual = {}
    for label, _ in counts.most_common():
        commonest = by_key.setdefault(key_of(label), label)
        is_told_apart = label in kept_apart and commonest in kept_apart
        usual[label] = label if is_told_apart else commonest
    if len(by_key) < 2:
        # Nothing else tells the rows apart, so the spelling must be what is to be learnt.
        return {label: label for label in counts}
    return usual


def _note_respelt(usual: dict[str, str], remedy: str, note: Note) -> None:
    pairs = [f"{quoted(slip)} = {quoted(own)}" for slip, own in usual.items() if slip != own]
    if pairs:
        text = "Labels that differ only in spelling are one class: {pairs}. "
        note(tr(text, pairs=", ".join(pairs[:6])) + remedy)


def respelt(y: np.ndarray, note: Note) -> np.ndarray:
    """An array of labels in which each class of text has one spelling, its commonest."""
    if y.dtype.kind not in "OTU" or not isinstance(y[0], str):
        return y
    counts = Counter(y.tolist())
    if not all(isinstance(label, str) for label in counts):
        return y
    # Whoever passes numbers as text may mean 1.1 and 1.10 to differ.
    usual = _usual_spellings(counts, set(filter(number_key, counts)))
    if len(set(usual.values())) == len(usual):
        return y
    _note_respelt(usual, "To keep them apart, pass numbers.", note)
    return np.array([usual[label] for label in y.tolist()], y.dtype)


def label_counts(labels: Sequence[Label], codes: np.ndarray) -> Counter[Label]:
    """The rows of each label, in order of appearance. Row ``i`` has ``labels[codes[i]]``."""
    counts: Counter[Label] = Counter()
    for label, count in zip(labels, np.bincount(codes).tolist(), strict=False):
        if count:
            counts[label] += count
    return counts


def _missing_labels(labels: Collection[str]) -> Collection[str]:
    """The spellings that stand for no label, in a column that has ``labels``."""
    sure = {label_key(label) for label in labels if label not in _BLANKS + _MAYBE_BLANKS}
    # Among EU and AS, NA is North America.
    are_codes = all(len(key) == 2 and key.isupper() for key in sure)
    if len(sure) < 2 or are_codes:
        return _BLANKS
    return _BLANKS + _MAYBE_BLANKS


def _note_unlabelled(rows: int, first: Location, note: Note) -> None:
    if rows:
        text = "Left out {rows} with no label, first at {place}."
        note(Caution(tr(text, rows=counted(rows, "row"), place=first)))


class _LeftOutRows(NamedTuple):
    n_rows: int
    first: Location
    remedy: str


@dataclass(frozen=True)
class LeftOut:
    """The rows that are left out for their label, by the reason. Those of chunks add up."""

    by_reason: dict[str, _LeftOutRows] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, is_left_out: np.ndarray, reason: str, remedy: str = "") -> "LeftOut":
        """``reason`` says what the rows have, as in "no label"."""
        if not is_left_out.any():
            return cls()
        first = table.place(int(is_left_out.argmax()))
        return cls({reason: _LeftOutRows(int(is_left_out.sum()), first, remedy)})

    def __add__(self, later: "LeftOut") -> "LeftOut":
        by_reason = later.by_reason | self.by_reason
        for reason in self.by_reason.keys() & later.by_reason.keys():
            n_rows = self.by_reason[reason].n_rows + later.by_reason[reason].n_rows
            by_reason[reason] = self.by_reason[reason]._replace(n_rows=n_rows)
        return LeftOut(by_reason)

    def note(self, note: Note) -> None:
        for reason, (n_rows, first, remedy) in self.by_reason.items():
            fact = f"Left out {counted(n_rows, 'row')} with {reason}, first at "
            note(Caution(fact, first, ".", remedy))


class ClassFilter:
    """The option ``classes``: the rows that it keeps, and whether all that it names were met."""

    def __init__(self, option: object) -> None:
        self.wanted = None if option is None else [spell(name) for name in items(option)]
        self.met: Counter[str] = Counter()

    def rows(self, column: Column) -> np.ndarray:
        """The numbers of the rows whose label is wanted."""
        column = column.distinct()
        self.met.update(label_counts(column.texts(), column.codes))
        return np.flatnonzero(class_indices(column, self.wanted or []) != NO_LABEL)

    def check(self, source: str) -> None:
        """Once all rows are read, a wanted class that no row had is an error."""
        wanted = self.wanted
        if not wanted:
            return
        found = class_indices(Column.of_text(list(self.met)), wanted)
        known = {label_key(wanted[place]) for place in found if place != NO_LABEL}
        absent = [name for name in wanted if label_key(name) not in known]
        if absent:
            fault = "{classes} names {given}, but {source} has {known}."
            met = listed(list(self.met))
            raise InputError(tr(fault, given=listed(absent), source=source, known=met))


class LabelStats:
    """The labels that a column has, gathered a chunk at a time. Those of several parts add up."""

    def __init__(self, name: str, classes_option: object) -> None:
        self._name = name
        self._filter = ClassFilter(classes_option)
        self._counts: Counter[str] = Counter()
        self._weights: Counter[str] = Counter()
        self._first_places: dict[str, Location] = {}

    def add(self, table: Table) -> Table:
        """Count a chunk's labels. Returns its rows that have weight, and that ``classes`` keeps."""
        table = table.with_weight()
        if self._filter.wanted is not None:
            table = table.take(self._filter.rows(table.columns[self._name]))
        column = table.columns[self._name].distinct()
        texts = column.texts()
        self._counts.update(label_counts(texts, column.codes))
        weights = np.bincount(column.codes, table.weights).tolist()
        for label, weight in zip(texts, weights, strict=False):
            if weight:
                self._weights[label] += weight
        if self.is_overfull:
            # Such a column is no set of classes, so no message will need the places.
            return table
        _, first_rows = np.unique(column.codes, return_index=True)
        for row in sorted(first_rows.tolist()):
            label = texts[column.codes[row]]
            if label not in self._first_places:
                self._first_places[label] = table.place(row)
        return table

    @property
    def is_overfull(self) -> bool:
        """Whether there are too many labels to go on counting them."""
        return len(self._counts) > 10 * MAX_CLASSES

    def absorb(self, later: "LabelStats") -> None:
        """Add the counts of a later part of the data."""
        self._counts.update(later._counts)
        self._weights.update(later._weights)
        self._filter.met.update(later._filter.met)
        self._first_places = later._first_places | self._first_places

    def classes(self, source: str, note: Note) -> np.ndarray:
        """The classes, each as it is most often spelt. If all are numbers, they sort as numbers."""
        self._filter.check(source)
        spellings = self._spellings(source)
        usual = self._usual(spellings)
        _note_respelt(usual, tr("To keep them apart, name them all in {classes}."), note)
        keys = [key for key, label in spellings.items() if usual[label] == label]
        are_numbers = all(map(number_key, keys))
        keys = sorted(keys, key=Decimal) if are_numbers else sorted(keys)
        classes = np.array([spellings[key] for key in keys], object)
        blanks = [label for label in self._counts if label_key(label) not in spellings]
        if blanks:
            rows = sum(self._counts[label] for label in blanks)
            _note_unlabelled(rows, self._first_places[blanks[0]], note)
        self._note_lone_rows(classes, note)
        return classes

    def class_counts(self, classes: np.ndarray) -> np.ndarray:
        """The number of rows of each of ``classes``."""
        return _sums_by_class(self._counts, classes).astype(np.int64)

    def class_weights(self, classes: np.ndarray) -> np.ndarray:
        """The number of rows that those of each of ``classes`` stand for."""
        return _sums_by_class(self._weights, classes)

    def _usual(self, spellings: dict[str, str]) -> dict[str, str]:
        """The ``_usual_spellings`` of the labels. Those that ``classes`` names stay apart."""
        counts: Counter[str] = Counter()
        for label, count in self._counts.items():
            if label_key(label) in spellings:
                counts[spellings[label_key(label)]] += count
        named = [spellings.get(label_key(name), name) for name in self._filter.wanted or []]
        return _usual_spellings(counts, named)

    def _spellings(self, source: str) -> dict[str, str]:
        """Each class's commonest spelling, by its key. Labels that are no classes are an error."""
        missing = _missing_labels(self._counts)
        spellings: dict[str, str] = {}
        for label, _ in self._counts.most_common():
            if label not in missing:
                spellings.setdefault(label_key(label), label)
        where = tr("The label column of {source}, {name},", source=source, name=quoted(self._name))
        _check_classes(self._counts, spellings, where)
        return spellings

    def _note_lone_rows(self, classes: np.ndarray, note: Note) -> None:
        """Among large classes, one of a single row is likely a slip, or a row that is no data."""
        counts = self.class_counts(classes)
        lone = classes[counts == 1]
        if counts.sum() < 10 * len(classes) or not len(lone):
            return
        others = f", as do {counted(len(lone) - 1, 'other')}" if len(lone) > 1 else ""
        place = self._first_places[lone[0]]
        note(Caution(f"The class {quoted(lone[0])} has a single row (", place, f"){others}."))


def _sums_by_class(by_label: Counter[str], classes: np.ndarray) -> np.ndarray:
    places = class_indices(Column.of_text(list(by_label)), classes)
    amounts = np.array(list(by_label.values()))
    is_class = places != NO_LABEL
    return np.bincount(places[is_class], amounts[is_class], len(classes))


def _check_classes(counts: Counter[str], spellings: dict[str, str], where: str) -> None:
    """Refuse a label column with too few classes or too many, or that holds no classes at all."""
    labels = list(spellings.values())
    if len(labels) < 2:
        found = tr("only one class, {name}", name=quoted(labels[0])) if labels else tr("no labels")
        fault = tr("{where} has {found}. Training needs two or more.", where=where, found=found)
        raise InputError(fault, hint(_IS_LABEL_RIGHT))

    rows = counts.total()
    are_numbers = all(map(number_key, spellings))
    n_singles = sum(counts[label] == 1 for label in labels)
    has_fractions = are_numbers and any("." in key for key in spellings)
    is_spread = 2 * len(labels) > rows or (are_numbers and 4 * n_singles > len(labels))
    if (len(labels) > 20 and (has_fractions or is_spread)) or (has_fractions and n_singles > 5):
        kind = "measurements or ids" if are_numbers else "ids or free text"
        raise InputError(
            f"{where} holds {kind}, not classes: {len(labels):,} different values in {rows:,} "
            f"rows, such as {listed(labels[:2])}. ",
            hint("Name the label column with {label}."),
        )
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{where} has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}.",
            hint(_IS_LABEL_RIGHT),
        )


def class_indices(column: Column, classes: Collection[str]) -> np.ndarray:
    """Each row's index in the ``classes`` that ``LabelStats`` gave, or else ``NO_LABEL``."""
    column = column.distinct()
    labels = column.texts()
    places = {label_key(label): place for place, label in enumerate(classes)}
    by_value = [places.get(label_key(label), NO_LABEL) for label in labels]
    if NO_LABEL in by_value:
        key_of = _key_among(classes)
        alike = {key_of(label): place for place, label in enumerate(classes)}
        for code, label in enumerate(labels):
            if by_value[code] == NO_LABEL and label not in _BLANKS + _MAYBE_BLANKS:
                by_value[code] = alike.get(key_of(label), NO_LABEL)
    return np.array(by_value, np.int32)[column.codes]


def typed_classes(classes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The classes of a frame's column, as booleans or whole numbers where ``values`` are those."""
    if values.dtype == bool:
        return classes == "True"
    if values.dtype.kind in "iuf" and all(name.lstrip("-").isdecimal() for name in classes):
        return np.array([int(name) for name in classes])
    return classes


class LabelMatcher:
    """Matches the labels of new data to a model's classes, and remembers what was not exact."""

    def __init__(self, classes: np.ndarray) -> None:
        self._names = [str(label) for label in classes.tolist()]
        self._by_value = {label: place for place, label in enumerate(classes.tolist())}
        self._by_key = {label_key(name): place for place, name in enumerate(self._names)}
        self._by_loose_key: dict[str, list[int]] = {}
        for place, name in enumerate(self._names):
            self._by_loose_key.setdefault(_loose_key(name), []).append(place)
        self._respelt: dict[str, str] = {}
        self._n_matched = 0
        self._n_unlabelled = 0
        #: The rows of each label that is none of the classes.
        self.unknown: Counter[str] = Counter()

    def match(self, labels: Sequence[Hashable], codes: np.ndarray) -> np.ndarray:
        """For each of ``labels[codes]``, its class's index, ``NO_LABEL`` or ``UNKNOWN``."""
        places = {}
        for label, count in label_counts(labels, codes).items():
            places[label] = self._place(label)
            if places[label] == UNKNOWN:
                self.unknown[spell(label)] += count
        by_value = [places.get(label, UNKNOWN) for label in labels]
        by_row = np.array(by_value, np.int32)[codes]
        self._n_matched += int(np.count_nonzero(by_row >= 0))
        self._n_unlabelled += int(np.count_nonzero(by_row == NO_LABEL))
        return by_row

    def finish(self, source: str, note: Note) -> None:
        """Say what was not exact. It is an error if no label matched."""
        unknown = listed(list(self.unknown), 6)
        if not self._n_matched:
            raise InputError(
                f"No label of {source} matches a class of the model: it has {unknown or 'none'}, "
                f"and the classes are {listed(self._names, 6)}."
            )
        if self._respelt:
            pairs = [f"{quoted(new)} as {quoted(own)}" for new, own in self._respelt.items()]
            note(f"In {source}, labels are matched despite their spelling: {', '.join(pairs[:6])}.")
        if self.unknown:
            rows = f"{counted(self.unknown.total(), 'row')} of {source}"
            note(Caution(f"Counted as wrong: {rows} with a label new to the model: {unknown}."))
        if self._n_unlabelled:
            rows = counted(self._n_unlabelled, "row")
            note(Caution(f"Left out {rows} of {source} with no label."))

    def _place(self, value: Hashable) -> int:
        """Try the value itself, then its other spellings, then those that differ in case."""
        label = spell(value).strip()
        if label and value in self._by_value:
            return self._by_value[value]
        key = label_key(label)
        if key in self._by_key:
            return self._by_key[key]
        if label in _BLANKS + _MAYBE_BLANKS:
            return NO_LABEL
        alike = self._by_loose_key.get(_loose_key(label), [])
        if len(alike) != 1:
            return UNKNOWN
        self._respelt[label] = self._names[alike[0]]
        return alike[0]


def known_class_indices(
    classes: np.ndarray,
    labels: Sequence[Hashable],
    codes: np.ndarray,
    source: str,
    note: Note = no_note,
) -> np.ndarray:
    """Each row's index in ``classes``, or ``NO_LABEL``, for a model that goes on learning.

    Such a model cannot gain a class, so any other label is an error.
    """
    matcher = LabelMatcher(classes)
    places = matcher.match(labels, codes)
    if matcher.unknown:
        known = listed([str(label) for label in classes.tolist()], 6)
        raise InputError(
            f"{source} has labels that the model lacks: {listed(list(matcher.unknown), 6)}. Its "
            f"classes are {known}. To add one, train afresh."
        )
    matcher.finish(source, note)
    return places


# Which class is positive


def default_positive(classes: np.ndarray, sizes: np.ndarray) -> int | None:
    """Of two classes, the index of the one that a person would mean. Of more, None.

    That goes by sign or sense, or else it is a minority by ``sizes``, or else it is the later.

    >>> default_positive(np.array(["fraud", "legit"]), np.array([3, 97]))
    0
    >>> default_positive(np.array(["no", "yes"]), np.array([3, 97]))
    1
    """
    if len(classes) != 2:
        return None
    first, later = classes.tolist()
    by_sense = positive_by_sense(str(first), str(later))
    if by_sense is not None:
        return by_sense
    return 0 if sizes[0] < _MINORITY * sizes.sum() else 1


def positive_by_sense(first: str, second: str) -> int | None:
    """The index of the label that is positive by its sign or its sense, if either is.

    >>> positive_by_sense("正类", "负类"), positive_by_sense("Not spam", "spam")
    (0, 1)
    """
    first = folded(first).replace("−", "-").replace("–", "-")
    second = folded(second).replace("−", "-").replace("–", "-")
    is_first_positive = _outranks(first, second)
    if is_first_positive == _outranks(second, first):
        return None
    return 0 if is_first_positive else 1


def _outranks(label: str, other: str) -> bool:
    """Whether what tells two labels apart makes ``label`` the more positive."""
    if "+" in label and label.replace("+", "-") == other:
        return True
    if _is_negated_by(label, other):
        return True
    if number_key(label_key(label)) and number_key(label_key(other)):
        return _has_higher_sign(label_key(label), label_key(other))

    words = _words(label)
    other_words = _words(other)
    own = list(words - other_words)
    others = list(other_words - words)
    if len(own) == len(others) == 1 and number_key(own[0]) and number_key(others[0]):
        return _has_higher_sign(own[0], others[0])
    if _clear_sign(own) != _clear_sign(others):
        return _clear_sign(own) > _clear_sign(others)
    is_plus = not own or WORD_SIGNS.get(own[0]) == 1
    is_minus = not others or WORD_SIGNS.get(others[0]) == -1
    return is_plus and is_minus


def _has_higher_sign(number: str, other: str) -> bool:
    return Decimal(number).compare(0) > Decimal(other).compare(0)


def _is_negated_by(label: str, other: str) -> bool:
    """Whether ``other`` negates ``label`` within one word, as unpaid and NotSpam do."""
    word = "".join(filter(str.isalnum, label))
    negations = [prefix + word for prefix in _NEGATING_PREFIXES]
    negations += [word + suffix for suffix in _NEGATING_SUFFIXES]
    return len(word) > 2 and "".join(filter(str.isalnum, other)) in negations


def _words(label: str) -> Counter[str]:
    """A label's words, in their order. A hyphen within it is no minus."""
    spelt_out = re.sub(r"n['’]t\b", " not", label)
    without_hyphens = re.sub(r"(?<=\w)-(?=\w)", " ", spelt_out)
    return Counter(_WORD.findall(without_hyphens))


def _clear_sign(words: list[str]) -> int:
    signs = [_CLEAR_WORDS[word] for word in words if word in _CLEAR_WORDS]
    return min(signs, default=0)


def has_flipped_signs(classes: np.ndarray) -> bool:
    """Whether two sorted classes are signs written as text, with the plus first."""
    if len(classes) != 2 or not isinstance(classes[0], str):
        return False
    first, later = classes.tolist()
    return bool(_PLUS_SIGN.fullmatch(folded(first))) and positive_by_sense(first, later) == 0


def check_signs(classes: np.ndarray) -> np.ndarray:
    """Return the sorted classes, unless taking the later for +1 would flip every sign."""
    if has_flipped_signs(classes):
        plus, minus = map(quoted, classes.tolist())
        raise InputError(
            f"The labels {plus} and {minus} are text, and as text {minus} sorts last, so it would "
            f"be the class +1. Pass numbers, as in [1 if label == {plus} else -1 for label in y]."
        )
    return classes


def only_for_classes(option: Option | str, remedy: str = "") -> InputError:
    """The error for an option that has no meaning for a quantity."""
    return InputError(option, " is for classes, and the label is a quantity.", remedy)


def check_two_classes(classes: np.ndarray, option: str) -> None:
    """Refuse an option that only has a meaning for two classes."""
    if not len(classes):
        raise only_for_classes(Option(option))
    if len(classes) > 2:
        raise InputError(Option(option), f" needs two classes, and there are {len(classes):,}.")


def positive_index(classes: np.ndarray, label: object) -> int:
    """Of two classes, the index of the one that the option ``positive`` names."""
    check_two_classes(classes, "positive")
    return class_index(classes, label)


def class_index(classes: np.ndarray, label: object) -> int:
    """The index of the class that the option ``positive`` names, among any number."""
    if not len(classes):
        raise only_for_classes(Option("positive"))
    place = UNKNOWN
    if np.isscalar(label):
        place = int(LabelMatcher(classes).match([label], np.zeros(1, int))[0])
    if place < 0:
        known = listed([str(name) for name in classes.tolist()])
        fault = "{positive} names {given}, but the classes are {known}."
        raise InputError(tr(fault, given=quoted(str(label)), known=known))
    return place
