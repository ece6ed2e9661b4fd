"""The data sets that have a name. The irises were measured by Edgar Anderson (Fisher, 1936)."""

from importlib.resources import files

import numpy as np

from rosenblatt.io.column import Column
from rosenblatt.io.table import Table

_TYPED = {
    "textbook": "3,3,+1 4,3,+1 1,1,-1",  # Li Hang's example 2.1
    "and": "1,1,1 0,0,0 1,0,0 0,1,0",
    "or": "1,1,1 0,0,0 1,0,1 0,1,1",
    "xor": "1,1,0 0,0,0 1,0,1 0,1,1",
}
_IRISES = {
    "iris": (slice(150), [0, 1, 2, 3, 4]),
    "iris2d": (slice(100), [0, 1, 4]),
    "iris2d-overlap": (slice(50, 150), [0, 1, 4]),
}
BUILT_IN = (*_IRISES, *_TYPED)


def built_in_table(name: str) -> Table:
    if name in _TYPED:
        header, lines, rows, places = "x1,x2,y", _TYPED[name].split(), slice(None), [0, 1, 2]
    else:
        header, *lines = (files(__package__) / "iris.csv").read_text("utf-8").splitlines()
        rows, places = _IRISES[name]
    names, cells = header.split(","), [line.split(",") for line in lines[rows]]
    columns = {names[place]: Column.of_text([row[place] for row in cells]) for place in places}
    return Table(name, columns, np.arange(1, len(cells) + 1), "row")
