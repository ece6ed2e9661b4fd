"""Regression: telling a quantity from classes, its figures, its intervals, and its estimator."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.utils.estimator_checks import check_estimator

import rosenblatt
from rosenblatt import TableRegressor
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.errors import DataWarning, InputError
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers.averaged import solve


def flats(rows=600, seed=0):
    """Invented rents. Their noise has a deviation of 10, or of 60 where the flat is old."""
    random = np.random.default_rng(seed)
    area = random.integers(20, 140, rows)
    town = random.choice(["Ely", "Rye", "Looe"], rows)
    is_old = random.random(rows) < 0.3
    rent = 600 + 8 * area + np.where((town == "Rye") & (area > 80), 400, 0)
    rent = rent + random.normal(0, np.where(is_old, 60, 10))
    state = np.where(is_old, "old", "new")
    return pd.DataFrame({"area": area, "town": town, "state": state, "rent": rent.round()})


@pytest.fixture(scope="module")
def trained():
    return rosenblatt.train(flats(1200), test=flats(1500, seed=1))


@pytest.fixture
def files(trained, tmp_path):
    """The model ``m``, its rows in flats.csv, and others in new.csv, which are returned."""
    rosenblatt.save(trained.model, tmp_path / "m")
    flats(1200).to_csv(tmp_path / "flats.csv", index=False)
    new = flats(1500, seed=1)
    new.to_csv(tmp_path / "new.csv", index=False)
    return new


def task_of(frame, **options):
    return rosenblatt.train(frame, units="linear", holdout=0, **options).to_dict()["task"]


def test_the_rule_is_widrow_and_hoffs_with_a_cap_on_the_step():
    rows = [[1, 2], [3, 1], [0, 1], [9, 8]]
    labels = [3, 5, 1, 20]
    step = Fraction(1, 2) / (Fraction(sum(a * a + b * b for a, b in rows), 4) + 1)
    weights = np.array([Fraction(0), Fraction(0), Fraction(sum(labels), 4)])
    visited = []
    for row, label in zip(rows * 3, labels * 3, strict=True):
        x = np.array([*row, 1])
        weights = weights + min(step, Fraction(1, int(x @ x))) * (label - weights @ x) * x
        visited.append(weights)
    settings = AveragedSettings(activation="identity", eta0=0.5, max_iter=3, shuffle=False)
    dataset = Dataset(np.array(rows, float), np.array(labels, float), np.empty(0))
    model = solve(dataset, settings, Progress()).model
    assert [*model.coef[0], *model.intercept] == pytest.approx(np.mean(visited, 0).astype(float))


def test_the_figures_are_scikit_learns(trained, cli, files):
    predicted = cli("predict", "m", "new.csv").frame["prediction"]
    expected = {
        "rmse": metrics.root_mean_squared_error(files.rent, predicted),
        "mae": metrics.mean_absolute_error(files.rent, predicted),
        "r2": metrics.r2_score(files.rent, predicted),
    }
    record = trained.to_dict()
    evaluated = cli("evaluate", "m", "new.csv", "--json").json
    for name, value in expected.items():
        assert record[f"test_{name}"] == pytest.approx(value)
        assert evaluated[name] == pytest.approx(value)
    guesses = np.full(len(files), flats(1200).rent.mean())
    baseline = metrics.root_mean_squared_error(files.rent, guesses)
    assert record["baseline_rmse"] == pytest.approx(baseline)
    # The noise alone has 34, and no sum of curves gets under 90.
    assert (record["task"], record["units"]) == ("regression", "rules")
    assert expected["rmse"] < 45
    assert record["test_accuracy"] is record["classes"] is evaluated["accuracy"] is None
    assert trained.model.score(files, "rent") == pytest.approx(expected["r2"])


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_hold_their_share_and_are_wider_where_errors_are(trained, cli, files, level):
    answers = cli("predict", "m", "new.csv", "--interval", level).frame
    assert list(answers) == ["prediction", "low", "high"]
    is_held = files.rent.between(answers.low, answers.high)
    assert is_held.mean() == pytest.approx(level, abs=0.05)
    widths = (answers.high - answers.low).groupby(files.state).mean()
    assert widths["old"] > 2 * widths["new"]
    bounds = trained.model.predict_interval(files, level)
    assert bounds == pytest.approx(answers[["low", "high"]].to_numpy())
    assert (trained.model.predict_interval(files[7:8], level) == bounds[7]).all()


def test_an_interval_that_too_few_rows_vouch_for_is_refused(refused, files):
    assert "at most 0.998" in refused("predict", "m", "new.csv", "--interval", 0.9999)
    assert "such as 0.9" in refused("predict", "m", "new.csv", "--interval", 90)
    with pytest.raises(InputError, match="too few training rows"):
        TableRegressor().fit(flats(20), "rent").predict_interval(files)


def test_a_few_heavy_rows_vouch_for_no_interval():
    weights = np.where(np.arange(200) < 4, 9999, 1)
    model = TableRegressor(units="linear").fit(flats(200), "rent", weights)
    with pytest.raises(InputError, match="too few validation rows"):
        model.predict_interval(flats(5))


def test_contributions_add_up_to_the_prediction(trained, cli, files):
    model = trained.model
    sums = [sum(each["contribution"] for each in row) for row in model.explain(files[:50])]
    assert model.base_value_ + sums == pytest.approx(model.predict(files[:50]))
    assert model.base_value_ == pytest.approx(files.rent.mean(), rel=0.03)
    assert "For more rent:" in cli("inspect", "m").out
    lowering = TableRegressor(units="linear").fit(files, "rent").summary().to_dict()["top_features"]
    assert lowering["less"][0]["feature"].startswith("town") and lowering["less"][0]["weight"] < 0
    dearest = cli("predict", "m", "new.csv", "--limit", 3, "--explain").frame
    assert dearest.prediction.tolist() == pytest.approx(np.sort(model.predict(files))[:-4:-1])
    assert dearest.explanation[0].startswith("area = 1")


def test_files_and_pickles_give_the_same_answers(trained, files, tmp_path):
    for model in (rosenblatt.load(tmp_path / "m"), pickle.loads(pickle.dumps(trained.model))):
        assert isinstance(model, TableRegressor)
        assert (model.predict_interval(files) == trained.model.predict_interval(files)).all()


@pytest.mark.parametrize(
    ("spell", "sep"),
    [("${:,.0f}".format, ","), ("{:.0f} kWh".format, ","), (lambda x: f"{x:.0f},00 €", ";")],
)
def test_a_label_is_read_as_any_number_is(cli, tmp_path, spell, sep):
    frame = flats(100)
    frame.to_csv(tmp_path / "plain.csv", index=False)
    frame.assign(rent=frame.rent.map(spell)).to_csv(tmp_path / "spelt.csv", index=False, sep=sep)
    done = cli("train", "spelt.csv", "--json", "--units", "linear")
    assert "read as a quantity. For classes, pass --task classification" in done.err
    assert done.json == cli("train", "plain.csv", "--json", "--units", "linear").json


@pytest.mark.parametrize("absurd", [150_000, -1e9, 1e300])
def test_an_absurd_label_is_left_out(absurd):
    frame = flats(200)
    clean = TableRegressor(units="linear").fit(frame.drop(17), "rent")
    frame.loc[17, "rent"] = absurd
    with pytest.warns(DataWarning, match="1 row with .* first at X, row 17"):
        model = TableRegressor(units="linear").fit(frame, "rent")
    assert (model.predict(frame) == clean.predict(frame)).all()


def test_an_absurd_rating_is_left_out():
    ratings = np.r_[np.tile([3, 4, 5, 5], 25), 555]
    with pytest.warns(DataWarning, match="1 row with a label far from all others"):
        model = TableRegressor(units="linear").fit(flats(101).drop(columns="rent"), ratings)
    assert model.base_value_ == pytest.approx(4.25, abs=0.1)


def test_a_long_tail_stays_and_so_does_a_label_that_the_user_vouches_for():
    frame = flats(500)
    for seed in range(5):
        claims = np.random.default_rng(seed).lognormal(0, 2, 500)
        assert rosenblatt.train(frame.assign(rent=claims), units="linear").to_dict()["rows"] == 500
    frame.loc[17, "rent"] = 150_000
    assert rosenblatt.train(frame, units="linear", numeric="rent").to_dict()["rows"] == 500


def test_a_count_is_never_predicted_below_zero():
    x = np.arange(100.0)[:, None]
    counts = np.maximum(x[:, 0] - 50, 0)
    assert TableRegressor(units="linear").fit(x, counts).predict([[0]]) == [0]
    assert TableRegressor(units="linear").fit(x, counts - 1).predict([[0]]) < -5


def test_the_task_is_told_from_the_label():
    random = np.random.default_rng(0)
    kinds = random.integers(0, 30, 900)
    rows = pd.DataFrame(random.normal(size=(30, 4))[kinds] + random.normal(0, 0.3, (900, 4)))
    rows = rows.add_prefix("f")
    counts = (10 * rows.f0 + 30 + random.normal(0, 5, 900)).round()
    assert task_of(rows.assign(y=kinds)) == "classification"
    assert task_of(rows.assign(y=kinds), task="regression") == "regression"
    assert task_of(rows.assign(price=kinds)) == "regression"
    assert task_of(rows.assign(y=counts)) == "regression"
    assert task_of(rows.assign(y=counts.clip(21, 40))) == "classification"
    assert task_of(rows.assign(y=counts.clip(21, 41))) == "regression"
    assert task_of(rows.assign(y=counts.clip(21, 41).astype("category"))) == "classification"
    assert task_of(rows.assign(y=(counts > 30) + 0.5)) == "classification"
    assert task_of(rows.assign(y=counts.clip(21, 30) / 2)) == "regression"
    assert task_of(rows.assign(diagnosis_code=counts.clip(21, 30) / 2)) == "classification"
    assert task_of(flats(15)) == "regression"
    assert task_of(rows[:10].assign(digit=range(10))) == "classification"


@pytest.mark.parametrize(
    "words",
    [
        "train flats.csv --threshold 0.3",
        "train flats.csv --positive 900",
        "train flats.csv --class-weight balanced",
        "train flats.csv --algorithm primal",
        "train flats.csv --activation logistic",
        "train flats.csv --task regression --classes 900,1000",
        "predict m new.csv --probabilities",
        "predict m new.csv --best 2",
        "predict m new.csv --min-probability 0.5",
        "predict m new.csv --threshold 0.5",
        "evaluate m new.csv --classes 900",
        "evaluate m new.csv --plot p.png --draw roc",
        "inspect m --positive 900",
    ],
)
def test_a_flag_of_classes_is_refused(refused, files, words):
    flag = [word for word in words.split() if word.startswith("--")][-1]
    message = refused(*words.split())
    assert flag in message and "is for classes, and the label is a quantity" in message


def test_a_word_among_the_labels_is_an_error_with_its_line(refused, tmp_path):
    frame = flats(100).astype({"rent": object})
    frame.loc[40, "rent"] = "ask"
    frame.to_csv(tmp_path / "flats.csv", index=False)
    assert "line 42, column 'rent': 'ask' is not a number" in refused("train", "flats.csv")


@pytest.mark.parametrize("words", ["--cv 3", "--split-by area", "--stream", "--stream -o out"])
def test_other_ways_to_measure_and_train(cli, files, words):
    record = cli("train", "flats.csv", "--json", "--units", "curves", *words.split()).json
    assert record["rows"] == 1200 and 85 < record["test_rmse"] < 135
    assert 0.8 < record["test_coverage"] < 0.97


def test_a_cluster_learns_from_files_that_are_sorted_by_the_label(cli, client, tmp_path):
    frame = flats(1200).sort_values("rent")
    frame.iloc[5, -1] = np.nan
    frame[:600].to_csv(tmp_path / "part-1.csv", index=False)
    frame[600:].to_csv(tmp_path / "part-2.csv", index=False)
    address = client.scheduler.address
    done = cli("train", "part-*.csv", "--scheduler", address, "--units", "curves", "--json")
    assert done.json["rows"] == 1199 and done.json["test_rmse"] < 125
    assert "Left out 1 row with no label, first at part-1.csv, line 7" in done.err


def test_a_model_goes_on_from_new_rows(cli, files, tmp_path):
    dearer = files.assign(rent=files.rent + 300)
    dearer.to_csv(tmp_path / "dearer.csv", index=False)
    assert cli("evaluate", "m", "dearer.csv", "--json").json["rmse"] > 280
    assert cli("train", "dearer.csv", "--from", "m", "--json").json["test_rmse"] < 80
    model = rosenblatt.load(tmp_path / "m")
    before = model.score(dearer, "rent")
    assert model.partial_fit(dearer, "rent").score(dearer, "rent") > before + 0.3


@pytest.mark.parametrize("way", ["--from", "partial_fit"])
def test_intervals_follow_prices_that_have_moved(cli, files, tmp_path, way):
    dearer = flats(3000, seed=2)
    dearer["rent"] = (1.3 * dearer.rent).round()
    if way == "partial_fit":
        model = rosenblatt.load(tmp_path / "m").partial_fit(dearer[:1000], "rent")
    else:
        dearer[:1000].to_csv(tmp_path / "dearer.csv", index=False)
        cli("train", "dearer.csv", "--from", "m", "-o", "later")
        model = rosenblatt.load(tmp_path / "later")
    new = dearer[1000:]
    low, high = model.predict_interval(new.drop(columns="rent")).T
    assert 0.87 < np.mean((low <= new.rent) & (new.rent <= high)) < 0.93


def test_intervals_that_still_hold_are_kept(files, tmp_path):
    model = rosenblatt.load(tmp_path / "m")
    ratios = model._to_model().quantity.intervals.ratios
    model.partial_fit(flats(60, seed=2), "rent")
    assert (model._to_model().quantity.intervals.ratios == ratios).all()


def test_a_column_that_gives_the_quantity_away_is_named():
    frame = flats(200)
    frame.insert(0, "deposit", np.log(frame.rent))
    with pytest.warns(DataWarning, match="^'deposit' alone gives the label away"):
        rosenblatt.train(frame, units="linear")


def test_scikit_learns_checks():
    results = check_estimator(TableRegressor(units="linear"), on_skip=None, on_fail=None)
    assert len(results) > 40
    # A weight scales a step, which is not the same as meeting the row again. So SGDRegressor
    # fails these two as well.
    excused = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    assert [each["check_name"] for each in results if each["status"] == "failed"] == excused
