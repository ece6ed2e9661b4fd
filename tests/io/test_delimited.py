"""CSV is written a column at a time, and must come out as a cell at a time would."""

from random import Random

import numpy as np

from rosenblatt.io.column import Column
from rosenblatt.io.table_files import CellGuard, delimited


def lines_of(column):
    written = []
    delimited(written.append, CellGuard(formulas=True, controls=True))({"x": column})
    return "".join(written)


def test_floats_are_spelt_as_python_spells_them():
    random = np.random.default_rng(0)
    floats = random.normal(size=5000) * 10.0 ** random.integers(-8, 20, 5000)
    floats = np.concatenate([floats, floats.round(2), [0.0, -0.0, 1e-4, 1e9, 5e-324, 1e22]])
    assert lines_of(floats).split() == ["x", *map(repr, floats.tolist())]


def test_every_cell_that_needs_the_guard_gets_it():
    random = Random(0)
    guard = CellGuard(formulas=True, controls=True)
    marks = 'a1 -+.=@,;"\n\t\x1bé'
    cells = ["".join(random.choices(marks, k=random.randint(0, 4))).strip() for _ in range(5000)]
    # A lone empty cell is quoted, or its line would be blank.
    expected = [guard(cell) or '""' for cell in cells]
    assert lines_of(Column.of_text(cells)) == "\n".join(["x", *expected, ""])
