import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import rosenblatt
from rosenblatt import AveragedPerceptron, TableClassifier

READERS = {
    "pandas": pd.read_csv,
    "pandas as text": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    "pandas with dates": lambda path: pd.read_csv(path, parse_dates=["joined"]),
    "pandas nullable": lambda path: pd.read_csv(path).convert_dtypes(),
    "pandas on Arrow": lambda path: pd.read_csv(path, dtype_backend="pyarrow"),
    "Polars": pl.read_csv,
    "Polars with dates": lambda path: pl.read_csv(path, try_parse_dates=True),
}


@pytest.fixture
def frame(shop, tmp_path):
    frame = pd.read_csv(tmp_path / shop)
    return frame.drop(columns="fate"), frame["fate"]


@pytest.mark.parametrize("reader", READERS)
def test_a_frame_gives_the_command_lines_model_and_answers(cli, shop, reader):
    cli("train", shop, "-o", "m")
    rows = [line.split(",") for line in cli("predict", "m", shop, "--scores").out.split()[1:]]
    frame, loaded = READERS[reader](shop), rosenblatt.load("m")
    backwards = frame[list(frame.columns)[::-1]]
    assert loaded.predict(backwards).tolist() == [label for label, _ in rows]
    assert np.allclose(loaded.decision_function(frame), [float(score) for _, score in rows])
    fitted = TableClassifier().fit(frame[list(frame.columns)[:-1]], frame["fate"])
    assert np.array_equal(fitted.coef_, loaded.coef_)


@pytest.mark.parametrize("name", ["penguins.csv", "penguins_raw.csv", "titanic_train.csv"])
def test_public_tables_through_pandas(cli, shared, name):
    path, label = shared / "data/tabular" / name, "Survived" if "titanic" in name else "species"
    cli("train", path, "--label", label, "-o", "m")
    expected = cli("predict", "m", path).out.splitlines()[1:]
    assert rosenblatt.load("m").predict(pd.read_csv(path)).tolist() == expected


def test_score_matches_text_labels_to_numbers(cli, write):
    cli("train", write("d.csv", "a,y / 1,0 / 2,0 / 8,1 / 9,1"), "-o", "m")
    assert rosenblatt.load("m").score(pd.DataFrame({"a": [1, 9, 9, 9]}), [0, 1, 1.0, 0]) == 0.75


def test_unseen_categories_pass_and_missing_columns_do_not(frame):
    X, y = frame
    model = TableClassifier().fit(X, y)
    assert model.score(X.assign(city="Quito"), y) == 1
    with pytest.raises(ValueError, match="lacks the column 'spend'"):
        model.predict(X.drop(columns="spend"))


def test_the_frame_is_left_as_it_was_and_guesses_are_noted(frame):
    X, y = frame
    before = X.copy()
    model = TableClassifier().fit(X, y)
    pd.testing.assert_frame_equal(X, before)
    assert model.notes_ == ["'code' is left out as an id.", "'shop' is left out as constant."]
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_bad_cell_is_named_by_row_and_column(frame):
    X, y = frame
    X = X.astype({"spend": object})
    X.loc[7, "spend"] = "lots"
    with pytest.raises(ValueError, match=r"row 7, column 'spend': 'lots'.*categorical="):
        TableClassifier().fit(X, y)


def test_search_and_calibration(frame):
    X, y = frame
    grid = {"estimator__margin": [1.0, 4.0], "scale": [True, False]}
    search = GridSearchCV(TableClassifier(AveragedPerceptron()), grid, cv=3).fit(X, y)
    assert search.best_params_["scale"]
    assert search.best_score_ > 0.95
    chances = CalibratedClassifierCV(TableClassifier(), cv=3).fit(X, y).predict_proba(X)
    assert ((chances[:, 1] > 0.5) == (y == "stays")).all()


def test_check_estimator():
    results = check_estimator(TableClassifier(), on_skip=None, on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
