import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import rosenblatt
from rosenblatt import AveragedPerceptron, PrimalPerceptron, TableClassifier
from rosenblatt.errors import DataWarning, SettingError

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
def test_a_frame_gives_the_command_lines_model_and_answers(cli, shop, shop_model, reader):
    predicted = cli("predict", shop_model, shop, "--scores").out
    rows = [line.split(",") for line in predicted.split()[1:]]
    frame = READERS[reader](shop)
    loaded = rosenblatt.load(shop_model)
    backwards = frame[list(frame.columns)[::-1]]
    assert loaded.predict(backwards).tolist() == [label for label, _ in rows]
    # The command's score is that of the rare class, which is the earlier one.
    assert np.allclose(-loaded.decision_function(frame), [float(score) for _, score in rows])
    fitted = TableClassifier().fit(frame[list(frame.columns)[:-1]], frame["fate"])
    assert np.array_equal(fitted.estimator_.coef_, loaded.estimator_.coef_)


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
    with pytest.warns(DataWarning) as caught:
        assert model.score(X.assign(city="Quito"), y) == 1
    unseen, drift = (str(warning.message) for warning in caught)
    assert unseen.startswith("In 120 rows of X, 'city' has a value that training had")
    assert drift.startswith("X has drifted from the training rows in 'city'")
    with pytest.raises(ValueError, match="lacks the column 'spend'"):
        model.predict(X.drop(columns="spend"))


def test_the_frame_is_left_as_it_was_and_guesses_are_noted(frame):
    X, y = frame
    before = X.copy()
    model = TableClassifier().fit(X, y)
    pd.testing.assert_frame_equal(X, before)
    assert model.notes_[:2] == ["'code' is left out as an id.", "'shop' is left out as constant."]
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
    # A weight scales a step, which is not the same as meeting the row again.
    excused = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    assert [r["check_name"] for r in results if r["status"] == "failed"] == excused


def test_a_path_is_data_and_a_name_is_the_label(cli, shop, frame):
    cli("train", shop, "-o", "m")
    X, y = frame
    X.to_csv("rows.csv", index=False, sep=";", encoding="cp1252")
    reading = {"sep": ";", "encoding": "cp1252"}
    models = [
        TableClassifier().fit(shop, "fate"),
        TableClassifier().fit(pd.read_csv(shop), "fate"),
        TableClassifier().fit(Path("rows.csv"), y, **reading),
    ]
    for model in models:
        assert np.array_equal(model.estimator_.coef_, rosenblatt.load("m").estimator_.coef_)
        assert model.predict("rows.csv", **reading).tolist() == y.tolist()
        assert np.array_equal(model.decision_function(shop), model.decision_function(X))
        assert model.score(shop, "fate") == model.score(shop, y) == 1
        assert model.summary().to_dict()["top_features"]["stays"][0]["feature"] == "spend"
    assert f"{rosenblatt.load('m').summary(top=3)}\n" == cli("inspect", "m", "--top", 3).out


def test_transform_gives_what_the_estimator_sees(frame):
    X, y = frame
    model = TableClassifier().fit(X, y)
    features = model.transform(X)
    assert features.shape == (120, len(model.get_feature_names_out()))
    assert np.array_equal(clone(model.estimator_).fit(features, y).coef_, model.estimator_.coef_)


@pytest.mark.parametrize("label", ["fate", "city"])
def test_a_rows_contributions_add_up_to_its_score(cli, shop, label):
    model, frame = rosenblatt.train(shop, label=label).model, pd.read_csv(shop)
    scores = model.decision_function(shop) - model.base_value_
    places = model.classes_.searchsorted(model.predict(shop))
    wanted = scores * (2 * places - 1) if scores.ndim == 1 else scores[np.arange(120), places]
    explained = model.explain(shop, top=99)
    assert explained == model.explain(frame, top=99)
    assert model.explain(shop) == [reasons[:3] for reasons in explained]
    for row, reasons in enumerate(explained):
        terms = [reason["contribution"] for reason in reasons]
        assert sum(terms) == pytest.approx(wanted[row])
        assert terms == sorted(terms, key=abs, reverse=True)
        cells = {name: None if cell != cell else cell for name, cell in frame.iloc[row].items()}
        values = {reason["column"]: reason["value"] for reason in reasons}
        assert len(values) == len(reasons) and values.items() <= cells.items()


def test_sparse_rows_are_explained_by_their_features(cli, write):
    data = write("d", "0 1:2 3:1 / 1 2:3")
    model = rosenblatt.train(data, algorithm="primal", no_shuffle=True).model
    assert model.estimator_.coef_.tolist() == [[-1, 1, -1]]
    assert [[tuple(reason.values()) for reason in row] for row in model.explain(data)] == [
        [("x1", 2, 1), ("x3", 1, 1)],
        [("x2", 3, 1)],
    ]


def test_sample_weight_reaches_the_estimator(frame):
    (X, y), weights = frame, np.arange(120) % 4
    model = TableClassifier().fit(X, y, sample_weight=weights)
    expected = clone(model.estimator_).fit(model.transform(X), y, weights).coef_
    assert np.array_equal(model.estimator_.coef_, expected)
    assert not np.array_equal(model.estimator_.coef_, TableClassifier().fit(X, y).estimator_.coef_)
    with pytest.raises(SettingError, match="does not apply to PrimalPerceptron"):
        TableClassifier(PrimalPerceptron()).fit(X, y, sample_weight=weights)


def test_another_librarys_classifier_still_fits_and_predicts(frame):
    assert TableClassifier(LogisticRegression()).fit(*frame).score(*frame) == 1
