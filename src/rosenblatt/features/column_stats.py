"""The statistics of the training rows, gathered a chunk at a time, and the encoder made of them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rosenblatt.common.limits import MAX_LEVELS
from rosenblatt.common.threads import in_order, threads_for
from rosenblatt.features.column_types import ColumnTypes
from rosenblatt.features.columns.base import Novelties
from rosenblatt.features.columns.category import CategoryFeature, spelling_keys
from rosenblatt.features.columns.date import DateFeature
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.features.columns.sparse_block import BlockFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.vocabulary import Vocabulary, commonest
from rosenblatt.io.cells import level_key, number_key
from rosenblatt.io.table import Schema, SparseBlock, Table


@dataclass(frozen=True)
class Moments:
    """The mean, the standard deviation and the range of some numbers, with no large one squared."""

    count: int = 0
    mean: float = 0.0
    deviation: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Moments":
        if not len(numbers):
            return cls()
        low, high = float(numbers.min()), float(numbers.max())
        if low == high:
            return cls(len(numbers), low, 0.0, low, high)
        power = math.frexp(max(-low, high))[1]  # a power of two changes no digit
        small = np.ldexp(numbers, -power)
        mean, deviation = math.ldexp(small.mean(), power), math.ldexp(small.std(), power)
        return cls(len(numbers), mean, deviation, low, high)

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        mine, theirs = self.count / count, other.count / count
        half_gap = other.mean / 2 - self.mean / 2
        deviation = math.hypot(
            self.deviation * math.sqrt(mine),
            other.deviation * math.sqrt(theirs),
            half_gap * (2 * math.sqrt(mine * theirs)),
        )
        mean = self.mean + half_gap * theirs + half_gap * theirs
        return Moments(count, mean, deviation, min(self.low, other.low), max(self.high, other.high))


class ColumnStats:
    """A ``bounded`` one stays small however many rows it sees: it hashes a large vocabulary."""

    def __init__(self, types: ColumnTypes, bounded: bool = False) -> None:
        self.types, self.bounded = types, bounded
        self.rows = 0
        self.moments = dict.fromkeys(types.of_kind("number", "date"), Moments())
        self.vocabularies = {name: Vocabulary(bounded) for name in types.of_kind("text")}
        #: For each column, the rows that have each level.
        self.counts = {name: Counter[str]() for name in types.of_kind("category")}
        self.spellings: dict[str, dict[str, str]] = {name: {} for name in types.of_kind("category")}
        self.peaks = np.zeros(0)  # the block's largest sizes; -1 for a column with no entry
        self.block: SparseBlock | None = None

    def add(self, table: Table) -> None:
        self.rows += len(table)
        found = in_order(partial(self._moments, table), self.moments, threads_for(len(table)))
        self.moments = {
            k: v + more for (k, v), more in zip(self.moments.items(), found, strict=True)
        }
        for name in self.counts:
            self._add_levels(table, name)
        for name, vocabulary in self.vocabularies.items():
            vocabulary.add(table.columns[name])
        if table.block:
            self._widen(table.block, table.block.matrix.shape[1])
            np.maximum.at(self.peaks, table.block.matrix.indices, np.abs(table.block.matrix.data))

    def absorb(self, later: "ColumnStats") -> None:
        """Add the rows that ``later`` has seen, which is left as it was."""
        self.rows += later.rows
        for name in self.moments:
            self.moments[name] += later.moments[name]
        for name, counts in self.counts.items():
            counts.update(later.counts[name])
            self.spellings[name] = later.spellings[name] | self.spellings[name]
            self._forget_rare_levels(name)
        for name, vocabulary in self.vocabularies.items():
            vocabulary.absorb(later.vocabularies[name])
        if later.block:
            self._widen(later.block, n_features := len(later.peaks))
            self.peaks[:n_features] = np.maximum(self.peaks[:n_features], later.peaks)

    def encoder(self, schema: Schema, classes: int = 2) -> Encoder:
        """With many ``classes``, hashed text gets fewer features."""
        narrow = [
            self._category(name) if name in self.spellings else self._number(name)
            for name in self.types.of_kind("number", "date", "category")
        ]
        wide: list[Any] = [
            vocabulary.feature(name, self.rows, classes)
            for name, vocabulary in self.vocabularies.items()
        ]
        return Encoder(schema, narrow, wide + ([self._block(self.block)] if self.block else []))

    def _moments(self, table: Table, name: str) -> Moments:
        numbers = self.types.feature(name).read(table, Novelties())
        return Moments.of(numbers[~is_gap] if (is_gap := np.isnan(numbers)).any() else numbers)

    def _add_levels(self, table: Table, name: str) -> None:
        column = table.columns[name].distinct()
        counts, spellings = self.counts[name], self.spellings[name]
        cells = zip(
            column.cached(spelling_keys), column.texts(), column.counts().tolist(), strict=True
        )
        for (key, own), spelling, count in cells:
            if count:
                key = own if not key or number_key(key) else key  # which may stay apart
                counts[key] += count
                spellings.setdefault(key, spelling)
        self._forget_rare_levels(name)

    def _forget_rare_levels(self, name: str) -> None:
        counts, spellings = self.counts[name], self.spellings[name]
        if self.bounded and len(counts) > 2 * MAX_LEVELS:
            for key in counts.keys() - commonest(counts, MAX_LEVELS):
                del counts[key], spellings[key]

    def _widen(self, block: SparseBlock, n_features: int) -> None:
        self.block = SparseBlock(None, block.names, block.by_index)
        if n_features > len(self.peaks):
            self.peaks = np.pad(self.peaks, (0, n_features - len(self.peaks)), constant_values=-1)

    def _number(self, name: str) -> NumberFeature:
        moments, is_scaled = self.moments[name], self.types.scaled[name]
        center, scale = (moments.mean, moments.deviation or 1.0) if is_scaled else (0.0, 1.0)
        low, high = (moments.low, moments.high) if moments.count else (None, None)
        feature = replace(self.types.feature(name), low=low, high=high)
        if isinstance(feature, DateFeature) and not self.types.dates[name].first_year:
            # Two digits in new data then mean the year that is nearest to training's.
            feature = replace(feature, first_year=1970 + int(moments.mean // 365.25) - 50)
        is_flagged = moments.count < self.rows
        return replace(feature, fill=moments.mean, center=center, scale=scale, flagged=is_flagged)

    def _category(self, name: str) -> CategoryFeature:
        spellings, counts = self.spellings[name], self.counts[name]
        literal = _literal_spellings(spellings, name in self.types.declared_categories)
        key_of, merged, first = (
            CategoryFeature(name, [], literal).key,
            Counter[str](),
            dict[str, str](),
        )
        for own, spelling in spellings.items():
            merged[key := key_of(spelling)] += counts[own]
            first.setdefault(key, spelling)
        keys = commonest(merged, MAX_LEVELS)
        levels, rows = [first[key] for key in keys], [merged[key] for key in keys]
        return CategoryFeature(name, levels, literal or None, rows)

    def _block(self, block: SparseBlock) -> BlockFeature:
        first = int(block.by_index and self.peaks[0] < 0)
        peaks = self.peaks[first:]
        needs_scales = self.types.scales_block and ((peaks > 0) & (peaks != 1)).any()
        scales = np.where(peaks > 0, peaks, 1.0) if needs_scales else None
        return BlockFeature(len(peaks), first if block.by_index else 1, block.names, scales)


def _literal_spellings(spellings: Iterable[str], is_declared: bool) -> list[str]:
    """Of a column's folded spellings, those that would be merged though they differ in meaning.

    Two spellings of one number are two codes. Beside another mark for a gap, "none" is an answer;
    and where the source declares the levels, so is every word.
    """
    alike: dict[str, list[str]] = {}
    for spelling in spellings:
        alike.setdefault(level_key(spelling), []).append(spelling)
    marks = alike.pop("", [])
    words = [mark for mark in marks if mark not in ("", "?")]
    words = words if is_declared else [word for word in words if word == "none" and len(marks) > 1]
    return sorted(words + [each for group in alike.values() if len(group) > 1 for each in group])
