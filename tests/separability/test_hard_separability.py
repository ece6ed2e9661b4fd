"""Data on which a solver's tolerance would decide the answer."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from certificates import planted, verify
from scipy import sparse

from rosenblatt.separability import check_separability

FORMS = pytest.mark.parametrize("form", [np.array, sparse.csr_array], ids=["dense", "sparse"])


def proved(X, y):
    return verify(check_separability(X, y), X, y)


@FORMS
@pytest.mark.parametrize("powers", [(0, 9), (-9, 0), (-4, 5), (-9, 9)], ids=str)
@pytest.mark.parametrize("flipped", [0, 0.1])
def test_columns_of_very_different_scales(form, powers, flipped):
    X, y = planted(np.random.default_rng(0), 300, 8, flipped)
    answer = proved(form(X * np.logspace(*powers, 8)), y)
    assert (answer.separable, answer.reason) == (not flipped, None)


@FORMS
@pytest.mark.parametrize("flipped", [0, 0.1])
def test_timestamps_far_from_the_origin(form, flipped):
    X, y = planted(np.random.default_rng(1), 200, 4, flipped)
    assert proved(form(X * 100 + [1.7e9, 0, 1.7e9, 0]), y).separable is (not flipped)


@FORMS
@pytest.mark.parametrize("columns", [2, 5, 20])
@pytest.mark.parametrize("gap", ["1e-9", "0", "-1e-9", "1e-13", "-1e-13"])
def test_classes_that_miss_touch_or_cross(form, columns, gap):
    """One class lies on or under the plane Σx = 0; one row of the other is `gap` above a face."""
    rng = np.random.default_rng(columns)
    tenths = rng.integers(-9, 10, (120, columns))
    tenths[:, 0] -= tenths.sum(axis=1)
    tenths[:40] = np.vstack([tenths[:20], -tenths[:20]])  # their mean is the origin
    tenths[40:80, 0] -= rng.integers(1, 9, 40)
    tenths[80:, 0] += rng.integers(1, 9, 40)
    near = np.zeros(columns)
    near[0] = float(gap)
    X, y = np.vstack([tenths / 10, near]), np.arange(121) >= 80
    answer = proved(form(X), y)
    assert answer.separable is (float(gap) > 0)
    if gap == "1e-9":
        assert answer.margin == pytest.approx(0.5e-9 / columns**0.5, rel=1e-4)


def test_a_float_stands_for_its_shortest_decimal():
    # In binary the middle point is off the line through the others.
    X = [[0.1, 0.3], [0.2, 0.6], [0.3, 0.9]]
    assert Fraction(0.1) + Fraction(0.3) != 2 * Fraction(0.2)
    for dtype in (np.float64, np.float32, np.float16):
        witness = proved(np.array(X, dtype), [0, 1, 0]).witness
        assert witness.weights == [Fraction(1, 4), Fraction(1, 2), Fraction(1, 4)]
    assert proved(np.array(X, np.float32).astype(float), [0, 1, 0]).separable


def test_neighbouring_floats():
    assert proved([[1.0], [np.nextafter(1, 2)]], [0, 1]).separable


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e170, 1e300])
def test_scales_whose_squares_leave_the_range_of_floats(scale):
    X = np.array([[1, 1], [-1, 2], [2, -1], [-2, -2]]) * scale
    assert proved(X, [1, 0, 1, 0]).separable
    assert proved(X, [1, 0, 0, 1]).separable is False


def test_a_gap_that_no_plane_of_floats_fits_is_left_undecided():
    third, hair = Fraction(1, 3), Fraction(1, 10**60)
    near = Fraction(314159265358979323846264338327950288, 10**35) + third
    answer = check_separability([[near], [near + hair]], [0, 1])
    assert (answer.separable, answer.coef, answer.witness) == (None, None, None)
    assert "rounding the widest plane" in answer.reason


def test_integers_that_floats_cannot_tell_apart():
    big = 2**60
    X = np.array([[big], [big + 1], [big + 3]])
    assert proved(X, [0, 1, 0]).witness.weights == [Fraction(1, 3), Fraction(1, 2), Fraction(1, 6)]
    assert proved([[big, 0.5], [big + 1, 0.5], [big + 3, 0.5]], [0, 1, 0]).witness.rows == [0, 1, 2]


@FORMS
def test_more_columns_than_rows(form):
    rng = np.random.default_rng(2)
    X, y = rng.integers(-9, 10, (20, 500)), np.arange(20) % 2
    assert proved(form(X), y).separable
    X[1] = X[0] + X[2] - X[3]
    assert proved(form(X), y).witness.rows == [0, 1, 2, 3]


@FORMS
def test_a_row_with_both_labels_is_the_whole_witness(form):
    X, y = planted(np.random.default_rng(3), 500, 7, flipped=0.2)
    X[17, 0] = 0.0
    X[401], y[401] = X[17], not y[17]
    X[401, 0] = -0.0
    assert proved(form(X), y).witness.rows == [17, 401]


@FORMS
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_thousands_of_repeated_rows(form, dtype):
    X, y = planted(np.random.default_rng(4), 12, 9)
    once = proved(X.astype(dtype), y)
    often = proved(form(np.tile(X, (400, 1)).astype(dtype)), np.tile(y, 400))
    assert often.margin == pytest.approx(once.margin, rel=1e-5)


@FORMS
def test_rows_and_columns_of_zeros(form):
    assert proved(form(np.zeros((3, 2))), [0, 0, 1]).witness.rows == [0, 2]
    answer = proved(form(np.array([[0, 0, 0], [0, 0, 0], [0, 2.0, 0]])), [0, 0, 1])
    assert answer.coef == pytest.approx([0, 0.5**0.5, 0])


def words(rows, columns):
    rng = np.random.default_rng(5)
    indices = (columns * rng.random(rows * 8) ** 3).astype(int)
    counts = rng.integers(1, 4, rows * 8).astype(float)
    X = sparse.csr_array((counts, indices, np.arange(rows + 1) * 8), (rows, columns))
    return X, rng.random(rows) < 0.5


def test_large_sparse_data_stay_sparse():
    X, y = words(4000, 2**17)
    tracemalloc.start()
    answer = check_separability(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6  # dense, the columns in use alone would take 700 MB
    assert (verify(answer, X, y).separable, answer.reason) == (True, None)


def test_a_small_witness_in_large_sparse_data():
    X, y = words(4000, 2**17)
    y[:2] = True
    X, y = sparse.vstack([X, (X[[0]] + X[[1]]) / 2]), np.append(y, False)
    assert proved(X, y).witness.rows == [0, 1, 4000]
