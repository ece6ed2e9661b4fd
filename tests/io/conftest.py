import pytest

from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.io.read import read_table


@pytest.fixture
def cells():
    """Read a file, and give its rows as dictionaries of text."""

    def call(path, **options):
        table = read_table(str(path), ReadOptions(**options), Reporter())
        rows = range(len(table))
        return [{name: column.cell(row) for name, column in table.columns.items()} for row in rows]

    return call
