"""A bounded sample of rows from all along the input, by which the columns are judged."""

from dataclasses import replace

import numpy as np

from rosenblatt.io.table import Column, Table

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
        self._bar = 1.0  # a higher draw has no chance any more
        self._values: dict[str, set[str]] = {}

    def add(self, table: Table) -> None:
        self._size = min(self._size, max(_MIN_ROWS, int(_MAX_BYTES / _row_bytes(table))))
        draws = self._random.random(len(table))
        draws[self._rows_with_news(table)] *= 1e-12
        self._keep(table, draws)
        if sum(map(len, self._draws)) > 1.5 * self._size:
            self._thin()

    def absorb(self, later: "Sample") -> None:
        self._size, self._bar = min(self._size, later._size), min(self._bar, later._bar)
        self._tables, self._draws = self._tables + later._tables, self._draws + later._draws
        self._thin()

    def table(self, source: str) -> Table:
        """The rows in their order. Where there are several files, each row's line names its own."""
        self._thin()
        tables = [
            table if table.source == source else replace(table, lines=_lines_of_file(table))
            for table in self._tables
        ]
        return replace(Table.join(tables), source=source)

    def _rows_with_news(self, table: Table) -> list[int]:
        """Rows with a column's first few values, so that a rarely filled one is not constant."""
        rows = []
        for name, column in table.columns.items():
            seen = self._values.setdefault(name, set())
            if column.is_text and len(seen) < _VALUES_SOUGHT:
                for code, value in enumerate(column.values[: 2 * _VALUES_SOUGHT].tolist()):
                    if value not in seen and len(seen) < _VALUES_SOUGHT:
                        holders = np.flatnonzero(column.codes == code)[:1].tolist()
                        rows += holders
                        seen.update([value] * len(holders))
        return rows

    def _keep(self, table: Table, draws: np.ndarray) -> None:
        rows = np.flatnonzero(draws <= self._bar)
        if len(rows):
            self._tables.append(_only_rows(table, rows))
            self._draws.append(draws[rows])

    def _thin(self) -> None:
        tables, draws = self._tables, self._draws
        if sum(map(len, draws)) > self._size:
            last = self._size - 1
            self._bar = min(self._bar, np.partition(np.concatenate(draws), last)[last])
        self._tables, self._draws = [], []
        for source in dict.fromkeys(table.source for table in tables):
            own = [k for k, table in enumerate(tables) if table.source == source]
            self._keep(Table.join([tables[k] for k in own]), np.hstack([draws[k] for k in own]))


def _row_bytes(table: Table) -> float:
    texts = (column.values[:100] for column in table.columns.values() if column.is_text)
    return _BYTES_A_CELL * len(table.columns) + sum(np.strings.str_len(t).mean() for t in texts)


def _only_rows(table: Table, rows: np.ndarray) -> Table:
    """Unlike ``take``, this lets go of the other rows' cells. A sparse block is not judged."""
    columns = {}
    for name, column in table.columns.items():
        used, codes = np.unique(column.codes[rows], return_inverse=True)
        columns[name] = Column(column.values[used], codes.astype(np.min_scalar_type(len(used))))
    block = table.block and replace(table.block, matrix=table.block.matrix[:, :0][rows])
    return replace(table, columns=columns, lines=table.lines[rows], block=block)


def _lines_of_file(table: Table) -> np.ndarray:
    return np.array([f"{line} of {table.source}" for line in table.lines.tolist()], object)
