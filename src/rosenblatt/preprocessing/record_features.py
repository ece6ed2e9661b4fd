"""The features of a few Python records, without the arrays that a table would cost.

This takes only cells that leave nothing to check or to say. For any other it gives None, and the
records go the usual way. Where it gives features, they are that way's to the bit.
"""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, csr
from rosenblatt.io.cells import FIXED, read_date, spell
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.features import CategoryFeature, DateFeature, NumberFeature

_MAX_RECORDS = 50  # more are quicker as a table, and may show drift
_EXACT_INTEGERS = 2**53
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,20})?")
_SIMPLE = (str, int, float, bool, type(None))

Slots = Sequence[tuple[int, float]] | None


def record_features(encoder: Encoder, records: Sequence[Any]) -> Matrix | None:
    if encoder.wide or len(records) > _MAX_RECORDS:
        return None
    places, values = [], []
    parts = [
        (_SLOTS[type(p)], p, start)
        for p, start in zip(encoder.narrow, encoder.starts, strict=False)
    ]
    for record in records:
        if not isinstance(record, Mapping):
            return None
        for slots_of, part, start in parts:
            if part.column not in record or not (slots := slots_of(part, record[part.column])):
                return None
            for place, value in slots:
                places.append(start + place)
                values.append(value)
    shape, n_slots = (len(records), encoder.n_features), encoder.n_slots
    if encoder.is_dense:
        X = np.zeros(shape)
        X[np.arange(len(places)) // n_slots, places] = values
        return X
    ends = np.arange(0, len(places) + 1, n_slots, dtype=np.int32)
    return csr((np.array(values), np.array(places, np.int32), ends), shape)


def _number(part: NumberFeature, cell: Any) -> Slots:
    if isinstance(cell, float) or (type(cell) is int and abs(cell) < _EXACT_INTEGERS):
        return _scaled(part, float(cell))
    if type(cell) is str and part.decimal != "," and _PLAIN_NUMBER.fullmatch(cell):
        return _scaled(part, float(cell))
    return _scaled(part, math.nan) if cell is None else None


def _scaled(part: NumberFeature, number: float) -> Slots:
    if is_gap := number != number:
        if not part.flagged or part.fill is None:
            return None
        number = part.fill
    elif (
        part.low is not None and part.high is not None and part.is_far(number, part.low, part.high)
    ):
        return None
    if not math.isfinite(scaled := (number - part.center) / part.scale):
        return None
    return ((0, scaled), (1, float(is_gap))) if part.flagged else ((0, scaled),)


def _date(part: DateFeature, cell: Any) -> Slots:
    if not isinstance(cell, str | date):
        return None
    days, _, order, _ = read_date(spell(cell).strip(), part.first_year)
    if order != FIXED or not math.isfinite(days) or not (slots := _scaled(part, days)):
        return None
    month, weekday = part.calendar_places(np.int64(days // 1))
    return (*slots, (month, 1.0), (weekday, 1.0))


def _category(part: CategoryFeature, cell: Any) -> Slots:
    place = part.place(spell(cell)) if isinstance(cell, _SIMPLE) else -1
    return None if place < 0 else ((place, 1.0),)


_SLOTS: dict[type, Any] = {NumberFeature: _number, DateFeature: _date, CategoryFeature: _category}
