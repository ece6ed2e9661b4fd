from fractions import Fraction

import numpy as np
import pytest
from certificates import verify
from sklearn.datasets import load_digits, load_iris, load_svmlight_file

from rosenblatt.separability import check_separability

GATES = [[1, 1], [0, 0], [1, 0], [0, 1]]
IRIS, SPECIES = load_iris(return_X_y=True)


def proved(X, y):
    answer = verify(check_separability(X, y), X, y)
    assert answer.reason is None
    return answer


def figures(answer):
    return answer.radius, answer.margin, answer.mistake_bound


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ([[3, 3], [4, 3], [1, 1]], [1, 1, -1], (5.099020, 0.471405, 117)),
        (GATES, [1, 0, 0, 0], (1.732051, 0.242536, 51)),
        (IRIS[:100, :2], SPECIES[:100], (7.761443, 0.0521693, 22_133.8)),
    ],
    ids=["textbook", "and", "iris2d"],
)
def test_radius_margin_and_bound(X, y, expected):
    assert figures(proved(X, y)) == pytest.approx(expected, rel=5e-6)


def test_the_textbooks_widest_plane():
    answer = proved([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert [*answer.coef, answer.intercept] == pytest.approx(np.array([1, 1, -4]) / 18**0.5)


def test_sonar(shared):
    cells = np.loadtxt(shared / "data/tabular/sonar.csv", str, delimiter=",")
    answer = proved(cells[:, :-1].astype(float), cells[:, -1])
    assert figures(answer) == pytest.approx((4.05347, 0.00107931, 14_104_539), rel=5e-6)


def test_wdbc_is_separable(shared):
    cells = np.loadtxt(shared / "data/tabular/wdbc.data", str, delimiter=",")
    assert proved(cells[:, 2:].astype(float), cells[:, 1]).separable


@pytest.mark.parametrize("digit", range(10))
def test_all_digits_but_8_and_9_are_separable_from_the_rest(digit):
    X, y = load_digits(return_X_y=True)
    assert proved(X, y == digit).separable is (digit < 8)


def test_xor_meets_in_the_middle():
    witness = proved(GATES, [0, 0, 1, 1]).witness
    assert (witness.rows, witness.weights) == ([0, 1, 2, 3], [Fraction(1, 4)] * 4)


@pytest.mark.parametrize("columns", [2, 4])
def test_versicolor_and_virginica_overlap(columns):
    assert proved(IRIS[50:, :columns], SPECIES[50:]).separable is False


def test_one_hot_columns_that_depend_on_each_other(shared):
    X, y = load_svmlight_file(shared / "data/libsvm/a9a.gz")
    _, distinct = np.unique(X[:3000].toarray(), axis=0, return_index=True)
    assert len(proved(X[distinct], y[distinct]).witness.rows) > 2
