from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from certificates import planted, verify
from flint import fmpq
from sklearn.datasets import load_digits, load_iris

from rosenblatt.separability import Separability, Witness


def answer_of(record):
    """The JSON as the function would have returned it, so that its certificate can be checked."""
    names = ("separable", "coef", "intercept", "margin", "radius", "mistake_bound")
    witness = record["witness"] and Witness(
        [row - 1 for row in record["witness"]["rows"]],
        [Fraction(weight) for weight in record["witness"]["weights"]],
    )
    return Separability(**{name: record[name] for name in names}, witness=witness)


def figures(record):
    return [record["radius"], record["margin"], record["mistake_bound"]]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("textbook", [5.099020, 0.471405, 117]),
        ("and", [1.732051, 0.242536, 51]),
        ("iris2d", [7.761443, 0.0521693, 22_133.8]),
    ],
)
def test_known_margins(cli, data, expected):
    assert figures(cli("separable", data, "--json").json) == pytest.approx(expected, rel=1e-5)


def test_sonar_and_wdbc(cli, shared):
    folder = shared / "data" / "tabular"
    sonar = cli("separable", folder / "sonar.csv", "--json").json
    assert figures(sonar) == pytest.approx([4.05347, 0.00107931, 14_104_539], rel=1e-5)
    wdbc = cli("separable", folder / "wdbc.data", "--label", 2, "--drop", 1, "--json").json
    assert (wdbc["separable"], wdbc["features"]) == (True, 30)


def test_yes_in_words(cli):
    out = cli("separable", "textbook").out
    assert "w = (0.235702, 0.235702), b = -0.942809" in out
    assert "at most 117 updates" in out


def test_no_in_words_is_still_a_job_done(cli):
    done = cli("separable", "xor")
    assert done.code == 0
    assert "  3  1      +1     1/4  (1, 0)" in done.out
    assert "--kernel rbf" in done.out
    witness = cli("separable", "xor", "--json").json["witness"]
    assert witness == {"rows": [1, 2, 3, 4], "weights": ["1/4"] * 4}


def test_a_repeated_row_is_named_by_its_place_in_the_file(cli):
    command = ("separable", "iris", "--classes", "versicolor,virginica", "--features", "1,2")
    out = cli(*command).out
    assert "rows 52 (versicolor) and 116 (virginica) are the same point with different" in out
    assert "kernel" not in out  # which could not help
    assert cli(*command, "--json").json["witness"]["rows"] == [52, 116]


def test_each_iris_is_set_against_the_rest(cli):
    X, y = load_iris(return_X_y=True)
    record = cli("separable", "iris", "--json").json
    assert record["separable"] is False
    assert [each["class"] for each in record["per_class"]] == ["setosa", "versicolor", "virginica"]
    answers = [verify(answer_of(each), X, y == k) for k, each in enumerate(record["per_class"])]
    assert [answer.separable for answer in answers] == [True, False, False]
    assert "versicolor  no" in cli("separable", "iris").out


def test_all_digits_but_8_and_9(cli):
    np.savetxt("digits.csv", np.column_stack(load_digits(return_X_y=True)), "%d", ",")
    record = cli("separable", "digits.csv", "--json").json
    assert [each["separable"] for each in record["per_class"]] == [True] * 8 + [False] * 2


def test_a_sparse_file(cli):
    Path("wide.svm").write_text("0 1:1\n1 1:2\n0 1:3\n1 2000000:1\n")
    assert "row 2 (class 1) is a weighted mean of rows 1 and 3" in cli("separable", "wide.svm").out


def test_weights_too_long_for_python_to_print(cli):
    X, y = planted(np.random.default_rng(0), 700, 260, flipped=0.5)
    np.savetxt("noise.csv", np.column_stack([X, y]), "%.17g", ",")
    weights = cli("separable", "noise.csv", "--json").json["witness"]["weights"]
    assert len(weights[0].partition("/")[2]) > 4300
    assert sum(map(fmpq, weights)) == 1


def test_a_bound_beyond_floats_is_null(cli):
    data = b"-1e-160,0\n1e-160,1\n"
    record = cli("separable", "-", "--json", stdin=data).json
    assert (record["separable"], record["mistake_bound"]) == (True, None)
    assert "too large to write" in cli("separable", "-", stdin=data).out


@pytest.mark.parametrize("data", ["textbook", "iris"])
def test_out_of_time_is_undecided(cli, data):
    command = ("separable", data, "--time-limit", 1e-9)
    assert cli(*command, "--json").json["separable"] is None
    assert all(words in cli(*command).out for words in ("time limit", "--time-limit"))


def test_a_bad_time_limit_is_named(cli):
    done = cli("separable", "xor", "--time-limit", 0)
    assert done.code == 2
    assert "--time-limit must be" in done.err
