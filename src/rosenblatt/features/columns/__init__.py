"""The registry of column types. Each type has a file here, and ``base.py`` says what it must do."""

from typing import Any

from rosenblatt.features.columns.base import ColumnType, Feature, NarrowFeature, Stats, WideFeature
from rosenblatt.features.columns.category import CategoryType
from rosenblatt.features.columns.date import DateType
from rosenblatt.features.columns.number import NumberFeature, NumberType
from rosenblatt.features.columns.sparse_block import BlockFeature, BlockStats
from rosenblatt.features.columns.text import TextType

#: A new type takes one line here. Notes and reports follow this order.
COLUMN_TYPES: list[ColumnType[Any]] = [
    NumberType(),
    CategoryType(),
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
