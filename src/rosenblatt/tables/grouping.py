"""The option ``split_by``: a column's rows as times, or as groups."""

import numpy as np

from rosenblatt.common.messages import Note, hint, no_note, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.column_types import kind_of
from rosenblatt.features.columns.base import Novelties
from rosenblatt.features.columns.category import spelling_keys
from rosenblatt.features.columns.date import read_dates, settle_dates
from rosenblatt.io.table import Table
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.splits import Grouping


def grouping_of(
    table: Table, wanted: str | int, profile: DataProfile, is_tested: bool, note: Note
) -> Grouping:
    """The column need not be a feature. A row without a date counts as the earliest."""
    table.check_readable([name := table.find(wanted)])
    if name == profile.schema.label:
        raise InputError(f"{quoted(name)} is the label, so it cannot be ", hint("{split_by}."))
    is_time = (
        profile.types.kinds.get(name) or kind_of(table, name, table.declared.get(name), no_note)
    ) == "date"
    if is_time:
        days = read_dates(table, name, settle_dates(table, name, note), Novelties())
        keys = np.nan_to_num(days, nan=-np.inf)
    else:
        column, numbers = table.columns[name].distinct(), dict[str, int]()
        by_value = [
            numbers.setdefault(key, len(numbers)) for key, _ in column.cached(spelling_keys)
        ]
        keys = np.array(by_value)[column.codes]
    if (count := len(np.unique(keys))) < 2:
        raise InputError(
            hint("{split_by} needs a column that varies, and "), f"{quoted(name)} does not."
        )
    kept = "the latest by" if is_time else f"whole groups, out of the {count:,} of"
    note(
        f"The rows that {'test' if is_tested else 'validate'} the model are {kept} {quoted(name)}."
    )
    return Grouping(keys, is_time)
