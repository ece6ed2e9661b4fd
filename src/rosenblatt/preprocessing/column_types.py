"""Telling what each column holds: numbers, dates, categories, free text, or nothing of use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rosenblatt.errors import InputError, message_of
from rosenblatt.io.cells import BLANK_MARKS
from rosenblatt.io.dates import is_date
from rosenblatt.io.numbers import is_number
from rosenblatt.io.table import Column, Table
from rosenblatt.messages import Caution, Note, hint, listed, quoted
from rosenblatt.options import Columns
from rosenblatt.preprocessing.dates import date_order, dates_in
from rosenblatt.preprocessing.features import level_keys
from rosenblatt.preprocessing.numbers import NotANumberError, decimal_mark, numbers_in
from rosenblatt.preprocessing.words import word_count

_CELLS_JUDGED = 1000
_MIN_FOR_AN_ID = 20
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|index|key|no|number))$|[a-z](?:Id|ID)$|编号|序号")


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
    decimals: dict[str, str | None] = field(default_factory=dict)
    day_first: dict[str, bool | None] = field(default_factory=dict)

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    @property
    def used(self) -> list[str]:
        return self.of_kind("number", "date", "category", "text")


def infer_column_types(
    table: Table, names: Sequence[str], options: ColumnOptions, note: Note
) -> ColumnTypes:
    """Judge the columns ``names``. A bad cell in a column of numbers or dates is an error."""
    told = _told_kinds(table, names, options)
    kinds = {name: told.get(name) or _kind(table, name, note) for name in names}
    chosen = [] if isinstance(options.scale, bool) else table.find_all(options.scale)
    if strays := [name for name in chosen if kinds.get(name) not in ("number", "date")]:
        raise InputError(f"Only numbers and dates are scaled, which {listed(strays)} is not.")
    scaled = dict.fromkeys(names, options.scale is True) | dict.fromkeys(chosen, True)
    types = ColumnTypes(kinds, scaled, options.scale is True)
    for name in types.of_kind("number"):
        types.decimals[name] = decimal_mark(table, name)
        _check_numbers(table, name, note)
    for name in types.of_kind("date"):
        types.day_first[name] = date_order(table, name)
        dates_in(table, name)
    _note_spellings(table, types, note)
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


def _kind(table: Table, name: str, note: Note) -> str:
    column = table.columns[name]
    if not column.is_text:
        return "number"
    cells = _sample(column)
    if not cells:
        return "constant"
    n_numbers = sum(map(is_number, cells))
    if n_numbers == len(cells):
        return "number"  # any word that the sample missed is a bad cell
    if 2 * n_numbers >= len(cells):
        words = {cell for cell in cells if not is_number(cell)}
        is_measure = len(words) <= 3 and len(set(cells)) > 25
        if is_measure or _nearly_all(n_numbers, len(cells)):
            return "number"
    elif _nearly_all(sum(map(is_date, cells)), len(cells)):
        return "date"

    kind = _kind_of_words(column, cells)
    if 2 * n_numbers >= len(cells) and kind == "category":
        mixed = f"{quoted(name)} mixes numbers with words such as {quoted(min(words))}"
        note(Caution(f"{mixed}, so it is read as categories."))
    return kind


def _sample(column: Column) -> list[str]:
    """Filled cells from all along the column."""
    for step in (1 + len(column.codes) // _CELLS_JUDGED, 1):
        cells = column.cells(slice(None, None, step))
        cells = [cell for cell in cells if cell.casefold() not in BLANK_MARKS]
        if step == 1 or len(cells) > _CELLS_JUDGED // 10:
            break
    return cells[:: 1 + len(cells) // _CELLS_JUDGED] or _marks(column)


def _marks(column: Column) -> list[str]:
    """A column with nothing but "-" and empty cells may still tell two things apart."""
    keys = set(column.cached(level_keys))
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
    keys, counts = column.cached(level_keys), column.counts().tolist()
    levels = {key for key, count in zip(keys, counts, strict=True) if count}
    filled = sum(count for key, count in zip(keys, counts, strict=True) if key)
    if len(levels) == 1:
        return "constant"
    return "id" if filled >= _MIN_FOR_AN_ID and len(levels) > 0.95 * filled else "category"


def _check_numbers(table: Table, name: str, note: Note) -> None:
    try:
        values = numbers_in(table, name)
    except NotANumberError as error:
        remedy = hint(" If the column holds categories, pass {categorical}.", categorical=[name])
        if table.from_file and not table.named and error.line == table.lines[0]:
            remedy += hint(" If that line is a header, pass {header=True}.")
        raise InputError(message_of(error), remedy) from None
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


def _note_spellings(table: Table, types: ColumnTypes, note: Note) -> None:
    commas = [name for name, mark in types.decimals.items() if mark == ","]
    if commas and not table.decimal:
        note(
            f"The comma is read as the decimal mark in {listed(commas, 4)} " + hint("({decimal}).")
        )
    for name, day_first in types.day_first.items():
        if day_first is not None and table.day_first is None:
            first = "day" if day_first else "month"
            option = hint("({day_first}).", day_first=day_first)
            note(f"The dates of {quoted(name)} start with the {first} " + option)
