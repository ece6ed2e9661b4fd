"""A bounded sample of rows from all along the input, by which the columns are judged."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from rosenblatt.io.table import Table

_MAX_ROWS, _MIN_ROWS = 50_000, 200
_MAX_BYTES = 16_000_000
_BYTES_A_CELL = 20  # besides its text
_VALUES_SOUGHT = 8


class Sample:
    """Each row draws a number, and the lowest are kept: so samples of parts add up to one."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._tables: list[Table] = []
        self._draws: list[np.ndarray] = []
        self._size = _MAX_ROWS
        self._threshold = 1.0  # a higher draw has no chance any more
        self._values: dict[str, set[str]] = {}

    def add(self, table: Table) -> None:
        self._size = min(self._size, max(_MIN_ROWS, int(_MAX_BYTES / _row_bytes(table))))
        draws = self._random.random(len(table))
        draws[self._rows_with_new_values(table)] *= 1e-12
        self._keep(table, draws)
        if sum(map(len, self._draws)) > 1.5 * self._size:
            self._thin()

    def absorb(self, later: "Sample") -> None:
        self._size, self._threshold = (
            min(self._size, later._size),
            min(self._threshold, later._threshold),
        )
        self._tables, self._draws = self._tables + later._tables, self._draws + later._draws
        self._thin()

    def table(self, source: str) -> Table:
        """The rows in their order, under the name of the whole."""
        self._thin()
        return Table.join(self._tables).named_as(source)

    def _rows_with_new_values(self, table: Table) -> list[int]:
        """Rows with a column's first few values, so that a rarely filled one is not constant."""
        rows = []
        for name, column in table.columns.items():
            seen = self._values.setdefault(name, set())
            if column.is_text and len(seen) < _VALUES_SOUGHT:
                for code, value in enumerate(column.values[: 2 * _VALUES_SOUGHT].to_pylist()):
                    if value not in seen and len(seen) < _VALUES_SOUGHT:
                        holders = np.flatnonzero(column.codes == code)[:1].tolist()
                        rows += holders
                        seen.update([value] * len(holders))
        return rows

    def _keep(self, table: Table, draws: np.ndarray) -> None:
        rows = np.flatnonzero(draws <= self._threshold)
        if len(rows):
            self._tables.append(_only_rows(table, rows))
            self._draws.append(draws[rows])

    def _thin(self) -> None:
        tables, draws = self._tables, self._draws
        if sum(map(len, draws)) > self._size:
            last = self._size - 1
            self._threshold = min(self._threshold, np.partition(np.concatenate(draws), last)[last])
        self._tables, self._draws = [], []
        if tables:
            self._keep(Table.join(tables), np.concatenate(draws))


def _row_bytes(table: Table) -> float:
    texts = (column.values[:100].to_pylist() for column in table.columns.values() if column.is_text)
    return _BYTES_A_CELL * len(table.columns) + sum(fmean(map(len, cells)) for cells in texts)


def _only_rows(table: Table, rows: np.ndarray) -> Table:
    """Unlike ``take``, this lets go of the other rows' cells. A sparse block is not judged."""
    block = table.block and replace(table.block, matrix=table.block.matrix[:, :0])
    table = replace(table, block=block).take(rows)
    return replace(table, columns={name: c.compacted() for name, c in table.columns.items()})
