import numpy as np
import pytest

from rosenblatt.io.column import Column


@pytest.mark.parametrize("pad", ["", " ", "\t", "\u3000", "\xa0"])
def test_varied_numerals_are_kept_as_they_come_unless_one_is_padded(pad):
    cells = [str(n / 7) for n in range(999)]
    column = Column.of_text([*cells, cells[0], f"{pad}5"])
    assert column.cells() == [*cells, cells[0], "5"]
    assert len(column.values) == 1001 - bool(pad)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_distinct_has_each_value_once_in_the_order_of_the_rows(dtype):
    column = Column.of_numbers(np.array([2, 0.1, 2, np.nan, 0.1], dtype)).take(slice(1, None))
    assert column.distinct().texts() == ["2", "0.1", ""]
    assert column.distinct().cells() == ["0.1", "2", "", "0.1"]
