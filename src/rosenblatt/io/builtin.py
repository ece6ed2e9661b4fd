"""The built-in data sets. The irises were measured by Edgar Anderson (Fisher, 1936)."""

from importlib.resources import files

import numpy as np

from rosenblatt.io.column import Column
from rosenblatt.io.table import Table

#: Points in the plane, each as "x1,x2,y".
_POINTS = {
    "textbook": ["3,3,+1", "4,3,+1", "1,1,-1"],  # Li Hang's example 2.1
    "and": ["1,1,1", "0,0,0", "1,0,0", "0,1,0"],
    "or": ["1,1,1", "0,0,0", "1,0,1", "0,1,1"],
    "xor": ["1,1,0", "0,0,0", "1,0,1", "0,1,1"],
}
#: The rows and the columns of iris.csv that each set takes.
_IRISES = {
    "iris": (slice(150), [0, 1, 2, 3, 4]),
    "iris2d": (slice(100), [0, 1, 4]),
    "iris2d-overlap": (slice(50, 150), [0, 1, 4]),
}
BUILT_IN = (*_IRISES, *_POINTS)


def built_in_table(name: str) -> Table:
    """The data set that has one of the names in ``BUILT_IN``."""
    if name in _POINTS:
        return _table_of_lines(name, "x1,x2,y", _POINTS[name], [0, 1, 2])
    header, *lines = (files(__package__) / "iris.csv").read_text("utf-8").splitlines()
    rows, places = _IRISES[name]
    return _table_of_lines(name, header, lines[rows], places)


def _table_of_lines(name: str, header: str, lines: list[str], places: list[int]) -> Table:
    """The columns at ``places`` of some comma-separated lines."""
    names = header.split(",")
    rows = [line.split(",") for line in lines]
    columns = {}
    for place in places:
        columns[names[place]] = Column.of_text([row[place] for row in rows])
    return Table(name, columns, np.arange(1, len(rows) + 1), "row")
