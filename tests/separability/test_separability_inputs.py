import pickle
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from certificates import verify
from scipy import sparse

from rosenblatt.errors import InputError
from rosenblatt.separability import Witness, check_separability

X, Y = [[3, 3], [4, 3], [1, 1]], [1, 1, 0]
PLANE = np.array([1, 1, -4]) / 18**0.5


def plane_of(X, y):
    answer = check_separability(X, y)
    return [*answer.coef, answer.intercept]


@pytest.mark.parametrize(
    "rows",
    [
        *(np.array(X, dtype) for dtype in ["u1", "i1", "i8", "u8", "f2", "f4", ">f8", "g", "O"]),
        *(
            sparse.csr_array(np.array(X, "u1")).asformat(f)
            for f in ["csc", "coo", "lil", "dok", "bsr"]
        ),
        np.asfortranarray(X, float),
        [[Fraction(3), Decimal("3.0")], [4, 3.0], [True, np.float32(1)]],
        pd.DataFrame({"a": [3, 4, 1], "b": [3.0, 3, 1]}, index=[7, 5, 9]),
        pd.DataFrame(X, columns=["same", "same"], dtype="Int64"),
        pl.DataFrame({"a": [3, 4, 1], "b": [3.0, 3, 1]}),
    ],
)
def test_any_table_of_numbers(rows):
    assert plane_of(rows, Y) == pytest.approx(PLANE)


@pytest.mark.parametrize(
    "labels",
    [
        [1, 1, -1],
        ["yes", "yes", "no"],
        [True, True, False],
        [2.5, 2.5, 0.5],
        [b"b", b"b", b"a"],
        [[1], [1], [0]],
        np.array(["2024", "2024", "1999"], "datetime64[Y]"),
        pd.Series(["b", "b", "a"], index=[2, 1, 0], dtype="category"),
        pl.Series(["b", "b", "a"]),
    ],
)
def test_the_later_of_any_two_labels_is_positive(labels):
    assert plane_of(X, labels) == pytest.approx(PLANE)


def test_each_column_of_a_frame_keeps_its_own_decimals():
    frame = pd.DataFrame({"a": np.float32([0.1, 0.2, 0.3]), "b": [0.3, 0.6, 0.9]})
    assert check_separability(frame, [0, 1, 0]).separable is False


def test_repeated_sparse_entries_add_up_and_the_input_is_unchanged():
    rows = sparse.csr_array(([3.0, 1, 2, 4, 3, 1, 1], [1, 0, 0, 0, 1, 0, 1], [0, 3, 5, 7]))
    before = pickle.dumps((rows.data, rows.indices, rows.indptr))
    assert plane_of(rows, Y) == pytest.approx(PLANE)
    assert pickle.dumps((rows.data, rows.indices, rows.indptr)) == before


def test_booleans():
    gates = np.array([[1, 1], [0, 0], [1, 0], [0, 1]], bool)
    for rows in (gates, sparse.csr_array(gates)):
        assert verify(check_separability(rows, [1, 0, 0, 0]), rows, [1, 0, 0, 0]).separable


def past_its_width():
    rows = sparse.csr_array(np.eye(2))
    rows.indices[1] = 9
    return rows


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X, [1, 1, 1], "only one class, 1"),
        (X, [0, 1, 2], "3 classes.*y == label"),
        (X, [0, 1], "3 rows"),
        (X, None, "one label for each"),
        (X, [0, 1, np.nan], "no label in row 2"),
        (X, ["a", None, "b"], "row 1 has None"),
        (X, pd.Series(["a", None, "b"], dtype="string"), "row 1"),
        ([[1], [np.nan]], [0, 1], "NaN in row 1, column 0"),
        (sparse.csr_array([[0, 1], [0, np.inf]]), [0, 1], "infinity in row 1, column 1"),
        ([[1], [None]], [0, 1], "None in row 1, column 0"),
        ([["1"], ["2"]], [0, 1], "real numbers"),
        ([[1j], [2]], [0, 1], "real numbers"),
        ([[10**400], [2]], [0, 1], "beyond"),
        ([[1, 2], [3]], [0, 1], "differ in length"),
        ([1, 2], [0, 1], "shape is"),
        (np.zeros((0, 2)), [], "at least one row"),
        (np.ma.masked_equal([[1], [2]], 2), [0, 1], "masked"),
        (pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), [0, 1], "'x' in row 0, column 1"),
        (pd.DataFrame({"day": pd.to_datetime(["2020", "2021"])}), [0, 1], "Column 'day'"),
        (past_its_width(), [0, 1], "malformed"),
        (sparse.csr_array((2, 2**40)), [0, 1], "the limit is"),
        (sparse.csc_array((2, 0)), [0, 1], "one column"),
    ],
)
def test_bad_input_is_named(rows, labels, message):
    with pytest.raises(InputError, match=message):
        check_separability(rows, labels)


@pytest.mark.parametrize("seconds", [0, -1, np.nan, None, "5", True])
def test_bad_time_limits(seconds):
    with pytest.raises(InputError, match="time_limit must be"):
        check_separability(X, Y, time_limit=seconds)


def test_a_witness_prints_however_long_its_weights_are():
    half = Fraction(10**5000 + 1, 2 * 10**5000)
    assert repr(Witness([0, 1], [half, 1 - half])) == "Witness(rows=[0, 1], weights=[≈0.5, ≈0.5])"


def test_neither_scikit_learn_nor_numba_is_imported():
    script = (
        "import sys; from rosenblatt.separability import check_separability as check; "
        "print(check([[0], [1]], [0, 1]).separable, {'sklearn', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True set()\n"
