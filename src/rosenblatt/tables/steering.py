"""Checking the directions that a user asks for against the columns, and finishing a steered fit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rosenblatt.common.messages import Caution, Message, Note, Option, hint, listed, quoted
from rosenblatt.common.option_groups import Options
from rosenblatt.common.options import Columns, items
from rosenblatt.errors import InputError, SettingError
from rosenblatt.features.encoder import Encoder
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import FittedModel, TableLayout
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.explain import rare_places

#: The columns that an option gives a direction, and that direction: 1 or -1.
Direction = tuple[Option, Columns, int]


def asked_directions(given: Options) -> tuple[Direction, ...]:
    """The directions among the options of ``train``, or among an estimator's arguments."""
    asked = []
    for name, sign in (("increasing", 1), ("decreasing", -1)):
        if given.get(name) is not None:
            asked.append((Option(name), given[name], sign))
    by_column = given.get("monotonic_cst")
    if by_column is None:
        return tuple(asked)
    if not isinstance(by_column, Mapping):
        # scikit-learn also takes a sign for each column.
        by_column = dict(enumerate(items(by_column)))
    for column, sign in by_column.items():
        if sign not in (-1, 0, 1):
            raise SettingError("monotonic_cst", f"takes 1, -1 or 0 for a column, not {sign!r}.")
        if sign:
            asked.append((Option("monotonic_cst"), [column], int(sign)))
    return tuple(asked)


def directions_by_name(
    asked: tuple[Direction, ...], encoder: Encoder, source: str
) -> dict[str, int]:
    """Find the columns. One that can have no direction is an error."""
    header = Table(source, dict.fromkeys(encoder.schema.header, Column.blank(0)), np.empty(0))
    has_order = {part.column for part in encoder.narrow if part.rising_place is not None}
    directions: dict[str, int] = {}
    for option, columns, sign in asked:
        for name in header.find_all(columns):
            if name not in encoder.kinds:
                why = "is no feature: it is the label, the weight, an id, constant or dropped."
                raise InputError(option, f" names {quoted(name)}, which {why}")
            if name not in has_order:
                raise InputError(
                    option,
                    f" names {quoted(name)}, whose values have no order. Write them as numbers, or "
                    "give the column as an ordered categorical in a frame or in Parquet.",
                )
            if directions.setdefault(name, sign) != sign:
                raise InputError(f"{quoted(name)} cannot be both increasing and decreasing.")
    return directions


def shown_directions(model: FittedModel) -> dict[str, int]:
    """Each directed column, with 1 if the quantity or the positive class never falls with it."""
    directions = model.table.steering.directions if model.table else {}
    return {name: int(model.facing_positive(np.array(sign))) for name, sign in directions.items()}


def note_class_of_directions(model: FittedModel, note: Note) -> None:
    """Warn where a reader of the sorted classes would take the directions the other way round."""
    directions = shown_directions(model)
    if directions and model.faces_first_by_default:
        first, later = map(quoted, model.labels)
        fact = (
            f"The direction of {listed(list(directions), 4)} is that of {first}, not of {later}. "
        )
        note(Caution(Message(fact) + hint("To say which you mean, pass {positive}.")))


def with_rare_levels_tied(fit: Fit, layout: TableLayout) -> Fit:
    """Give each level that no report may name the weights of an unknown value.

    A model that is to be read whole can then be printed whole.
    """
    if layout.steering.max_rules is None or not isinstance(fit.model, LinearModel):
        return fit
    coef = fit.model.coef.copy()
    for part, start in zip(layout.encoder.narrow, layout.encoder.starts, strict=False):
        rare = start + np.fromiter(rare_places(part), int)
        if len(rare) and part.fallback is not None:
            coef[:, rare] = coef[:, [start + part.fallback]]
    return replace(fit, model=replace(fit.model, coef=coef))
