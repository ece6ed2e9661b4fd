"""Telling what each column holds: numbers, dates, categories, free text, or nothing of use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rosenblatt.common.messages import Caution, Note, hint, listed, quoted
from rosenblatt.common.options import Columns
from rosenblatt.common.threads import in_order, threads_for
from rosenblatt.errors import InputError, message_of
from rosenblatt.features.columns.base import BadCellError, Novelties
from rosenblatt.features.columns.category import spelling_keys
from rosenblatt.features.columns.date import DateFeature, DateFormat, is_serial, settle_dates
from rosenblatt.features.columns.number import (
    NumberFeature,
    NumberFormat,
    settle_marks,
    strict_numbers,
)
from rosenblatt.features.words import word_count
from rosenblatt.io.cells import BLANK_MARKS, is_date, is_number, split_unit
from rosenblatt.io.column import Column, to_numpy
from rosenblatt.io.formats.grid import TOTAL
from rosenblatt.io.table import Table

_CELLS_JUDGED = 1000
_MIN_FOR_AN_ID = 20
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|index|key|no|number))$|[a-z](?:Id|ID)$|编号|序号")
_DATE_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:date|datum|fecha|day|dob|birthday|birthdate|born)(?:$|[\W_])|_(?:at|on)$)"
    r"|[a-z]Date|日期"
)


@dataclass(frozen=True)
class ColumnOptions:
    """What the user has said of the columns: the arguments of ``TableClassifier``."""

    scale: bool | Columns = True
    text: Columns = None
    categorical: Columns = None

    def by_name(self, table: Table) -> "ColumnOptions":
        scale = self.scale if isinstance(self.scale, bool) else table.find_all(self.scale)
        kinds = (table.find_all(columns) or None for columns in (self.text, self.categorical))
        return ColumnOptions(scale, *kinds)


@dataclass(frozen=True)
class ColumnTypes:
    """The kind of each column, and how its cells are spelt."""

    kinds: dict[str, str]  # "number", "date", "category", "text"; or unused: "id", "constant"
    scaled: dict[str, bool]
    scales_block: bool
    declared_categories: list[str]  # by the source
    numbers: dict[str, NumberFormat]
    dates: dict[str, DateFormat]

    @classmethod
    def of_plain(cls, plain: dict[str, Any]) -> "ColumnTypes":
        """From its fields as a checkpoint holds them, with lists for tuples."""
        numbers = {name: NumberFormat(*form) for name, form in plain["numbers"].items()}
        dates = {name: DateFormat(*form) for name, form in plain["dates"].items()}
        return replace(cls(**plain), numbers=numbers, dates=dates)

    def feature(self, name: str) -> NumberFeature:
        """What reads a column of numbers or of dates, as yet without its statistics."""
        if name in self.numbers:
            return NumberFeature(name, **self.numbers[name]._asdict())
        return DateFeature(
            name, **{k: v for k, v in self.dates[name]._asdict().items() if v is not None}
        )

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    @property
    def used(self) -> list[str]:
        return self.of_kind("number", "date", "category", "text")


def infer_column_types(
    table: Table, names: Sequence[str], options: ColumnOptions, note: Note
) -> ColumnTypes:
    """Judge the columns ``names``. A bad cell in a column of numbers or dates is an error."""
    table.check_readable(names)
    told = _told_kinds(table, names, options)
    kinds = {name: kind_of(table, name, told.get(name), note) for name in names}
    chosen = [] if isinstance(options.scale, bool) else table.find_all(options.scale)
    if strays := [name for name in chosen if kinds.get(name) not in ("number", "date")]:
        raise InputError(f"Only numbers and dates are scaled, which {listed(strays)} is not.")
    scaled = dict.fromkeys(names, options.scale is True) | dict.fromkeys(chosen, True)
    declared = [name for name in names if table.declared.get(name) == "category"]
    types = ColumnTypes(kinds, scaled, options.scale is True, declared, {}, {})
    marks = settle_marks(table, types.of_kind("number"))
    settled = in_order(partial(_settle_numbers, table, marks), marks, threads_for(len(table)))
    for name, (form, remarks) in zip(marks, settled, strict=True):
        types.numbers[name] = form
        for remark in remarks:
            note(remark)
    for name in types.of_kind("date"):
        types.dates[name] = settle_dates(table, name, note)
    _note_spellings(table, types, note)
    _note_totals(table, note)
    if not types.used and table.block is None:
        unused = [
            f"{quoted(name)} is {'an id' if kind == 'id' else kind}" for name, kind in kinds.items()
        ]
        why = "; ".join(unused[:5]) or "it has the label alone"
        remedy = hint("Are {label} and {sep} right?") if table.from_file else "Add a column."
        if ids := types.of_kind("id"):
            remedy = hint("To learn from its spelling, pass {text}.", text=ids[:1])
        raise InputError(f"{table.source} has no column to learn from: {why}. ", remedy)
    return types


def _told_kinds(table: Table, names: Sequence[str], options: ColumnOptions) -> dict[str, str]:
    text = table.find_all(options.text)
    categorical = table.find_all(options.categorical)
    if both := [name for name in text if name in categorical]:
        raise InputError(f"{listed(both)} cannot be both text and categorical. Choose one.")
    if strays := [name for name in text + categorical if name not in names]:
        raise InputError(f"{listed(strays)} cannot be given a kind: it is the label, or left out.")
    return table.declared | dict.fromkeys(text, "text") | dict.fromkeys(categorical, "category")


def kind_of(table: Table, name: str, told: str | None, note: Note) -> str:
    column = table.columns[name]
    if told not in (None, "words"):
        return str(told)
    if not (cells := _sample(column)):
        return "constant"
    if told or column.is_dates:
        return _kind_of_words(column, cells) if told else "date"
    if _DATE_NAME.search(name) and all(map(is_serial, cells)):
        return "date"
    n_numbers = sum(map(is_number, cells))
    if n_numbers == len(cells) or not column.is_text:
        return "number"  # any word that the sample missed is a bad cell
    is_mixed, n_serials = 2 * n_numbers >= len(cells), sum(map(is_serial, cells))
    n_dates = sum(map(is_date, cells)) if n_serials or not is_mixed else 0
    if n_dates and _nearly_all(n_dates + n_serials, len(cells)):
        return "date"
    words = {cell for cell in cells if not is_number(cell)}
    is_measure = is_mixed and len(words) <= 3 and len(set(cells)) > 25
    has_unit = (
        len(set(cells)) > 1
        and _unit(cells)
        and _unit(_filled(column.distinct().compacted().texts()))
    )
    if has_unit or is_measure or _nearly_all(n_numbers, len(cells)):
        return "number"

    kind, units = _kind_of_words(column, cells), {split_unit(cell)[1] for cell in words}
    if None not in units and len(units) > 1 and len(set(cells)) > 25 >= 5 * len(units):
        mixed = f"{quoted(name)} has numbers in several units, {listed(sorted(map(str, units)))}"
        note(Caution(f"{mixed}, so it is not read as numbers. Convert them to one."))
    elif is_mixed and kind == "category":
        mixed = f"{quoted(name)} mixes numbers with words such as {quoted(min(words))}"
        note(Caution(f"{mixed}, so it is read as categories."))
    return kind


def _unit(cells: list[str]) -> str | None:
    """The one unit that most of these cells have, if the others are bare numbers."""
    if not "".join(cells).strip("0123456789.,+-"):  # spares a wide table the parsing of each cell
        return None
    words = [cell for cell in cells if not is_number(cell)]
    if 2 * len(words) <= len(cells):
        return None
    unit = split_unit(words[0])[1]
    return unit if unit and all(split_unit(cell)[1] == unit for cell in words) else None


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold() not in BLANK_MARKS]


def _sample(column: Column) -> list[str]:
    """Filled cells from all along the column."""
    for step in (1 + len(column.codes) // _CELLS_JUDGED, 1):
        cells = _filled(column.cells(slice(None, None, step)))
        if step == 1 or len(cells) > _CELLS_JUDGED // 10:
            break
    return cells[:: 1 + len(cells) // _CELLS_JUDGED] or _marks(column)


def _marks(column: Column) -> list[str]:
    """A column with nothing but "-" and empty cells may still tell two things apart."""
    keys = {key for key, _ in column.distinct().cached(spelling_keys)}
    return sorted(keys) if len(keys) > 1 else []


def _nearly_all(fitting: int, cells: int) -> bool:
    return 2 * fitting >= cells and cells - fitting <= max(1, cells // 10)


def _kind_of_words(column: Column, cells: list[str]) -> str:
    distinct = set(cells)
    words = sum(map(word_count, distinct)) / len(distinct)
    if len(distinct) > 2 and words >= 1.5 and 2 * len(distinct) > len(cells):
        return "text"
    if (len(distinct) > 8 and words >= 4) or (len(distinct) > 50 and words >= 3):
        return "text"
    column = column.distinct()
    keys, counts = [key for key, _ in column.cached(spelling_keys)], column.counts().tolist()
    levels = {key for key, count in zip(keys, counts, strict=True) if count}
    filled = sum(count for key, count in zip(keys, counts, strict=True) if key)
    if len(levels) == 1:
        return "constant"
    return "id" if filled >= _MIN_FOR_AN_ID and len(levels) > 0.95 * filled else "category"


def _settle_numbers(
    table: Table, marks: dict[str, str | None], name: str
) -> tuple[NumberFormat, list[str]]:
    cells, remarks = _sample(table.columns[name]), list[str]()
    _check_numbers(
        table, name, cells, form := NumberFormat(marks[name], _unit(cells)), remarks.append
    )
    return form, remarks


def _check_numbers(
    table: Table, name: str, sample: list[str], form: NumberFormat, note: Note
) -> None:
    try:
        values = strict_numbers(table, name, form)
    except BadCellError as error:
        remedy = hint(" If the column holds categories, pass {categorical}.", categorical=[name])
        if table.from_file and not table.named and error.line == table.lines[0]:
            remedy += hint(" If that line is a header, pass {header=True}.")
        raise InputError(message_of(error), remedy) from None
    if form.unit:
        note(f"{quoted(name)} is read as numbers, without their unit {quoted(form.unit)}.")
    if padded := [cell for cell in sample if cell.isdecimal() and cell[0] == "0" and len(cell) > 2]:
        remedy = hint("If they are codes, pass {categorical}.", categorical=[name])
        note(
            Caution(
                f"{quoted(name)} is read as numbers, though {quoted(padded[0])} starts with 0. ",
                remedy,
            )
        )
    is_first = name == next(iter(table.columns))
    if len(values) >= _MIN_FOR_AN_ID and _is_id(values, name, is_first, table.named):
        which = f"The first column, {quoted(name)}," if is_first else quoted(name)
        remedy = hint("leave it out with {drop}.", drop=[name])
        note(Caution(f"{which} looks like an id. It is used as a number; ", remedy))


def _is_id(values: np.ndarray, name: str, is_first: bool, named: bool) -> bool:
    """Distinct whole numbers, which their name, their place or their order marks as no measure."""
    has_id_name = bool(_ID_NAME.search(name))
    if not (is_first or has_id_name) or (values != np.abs(np.round(values))).any():
        return False
    distinct = len(np.unique(values))
    counts_rows = (np.diff(values) > 0).all() or np.ptp(values) < 2 * distinct
    return distinct >= 0.99 * len(values) and bool(has_id_name or counts_rows or not named)


def _note_totals(table: Table, note: Note) -> None:
    """Only those below a table are left out. Elsewhere, "Total" may be a value like any other."""
    for name, column in list(table.columns.items())[: table.from_file]:
        if column.is_text:
            is_total = to_numpy(pc.match_substring_regex(column.values, TOTAL))[column.codes]
            if is_total.any():
                where = table.place(row := int(np.argmax(is_total)), name)
                remedy = "is trained on. If such rows hold totals, remove them."
                note(Caution(where, f": the row of {quoted(column.cell(row))} {remedy}"))


def _note_spellings(table: Table, types: ColumnTypes, note: Note) -> None:
    commas = [name for name, form in types.numbers.items() if form.decimal == ","]
    commas = [
        name for name in commas if any("," in cell for cell in _sample(table.columns[name]))
    ] or commas
    if commas and not table.decimal:
        note(
            f"The comma is read as the decimal mark in {listed(commas, 4)} " + hint("({decimal}).")
        )
    novelties = Novelties()
    for name in [*(types.numbers if table.skips_bad_cells else ()), *types.dates]:
        types.feature(name).read(table, novelties)
    for novelty in novelties:
        note(Caution("In some rows, ", novelty, "."))
