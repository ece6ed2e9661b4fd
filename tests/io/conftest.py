import pytest

from rosenblatt.io.read import read_table
from rosenblatt.options import ReadOptions
from rosenblatt.progress import Reporter


@pytest.fixture
def cells():
    """Read a file, and give its rows as dictionaries of text."""

    def call(path, **options):
        table = read_table(str(path), ReadOptions(**options), Reporter())
        rows = range(len(table))
        return [{name: column.cell(row) for name, column in table.columns.items()} for row in rows]

    return call
