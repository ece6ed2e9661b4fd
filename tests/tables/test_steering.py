"""Steering a model: weights, directions, ordered categories, few rules. And columns of codes."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics

import rosenblatt
from rosenblatt import TableClassifier, TableRegressor
from rosenblatt.errors import DataWarning, InputError
from rosenblatt.learning.crosses import choose_crosses
from rosenblatt.learning.dataset import Dataset

GRADES = ["prime", "good", "fair", "poor", "junk"]


def loans(rows=400, seed=0):
    """Invented loans, whose loss goes up and down with every column, alone and together."""
    random = np.random.default_rng(seed)
    grade = random.choice(5, rows, p=[0.4, 0.3, 0.2, 0.09, 0.01])
    debt = random.uniform(0, 10, rows).round(1)
    age = random.integers(20, 70, rows)
    hours = random.integers(0, 24 * 700, rows)
    region = random.choice(["north", "south"], rows)
    loss = 2 * np.sin(debt) + debt / 4 + np.array([0, 2, 1, 4, 3])[grade] + np.sin(hours / 900)
    loss += 3 * ((age > 45) & (region == "north")) - 2 * ((debt > 5) & (age < 35))
    return pd.DataFrame(
        {
            "debt": np.where(random.random(rows) < 0.1, np.nan, debt),
            "age": age,
            "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
            "opened": np.datetime64("2022-01-01T00") + hours.astype("m8[h]"),
            "region": region,
            "loss": (loss + random.normal(0, 0.3, rows)).round(2),
        }
    )


def with_classes(frame, high="yes", low="no"):
    return frame.assign(loss=np.where(frame.loss > 4, high, low))


# Weights


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_a_weight_counts_as_that_many_rows(cli, write, flags):
    lines = ["sex,fate,count", *(["f,lived,75", "f,died,25", "m,lived,10", "m,died,90"] * 3)]
    write("counts.csv", "\n".join(lines))
    done = cli("train", "counts.csv", "--weight", "count", "-o", "m", "--json", *flags)
    assert done.json["columns"] == ["sex"]
    assert done.json["train_accuracy"] == pytest.approx((75 + 90) / 200)
    write("new.csv", "sex / f / m")
    answers = cli("predict", "m", "new.csv", "--probabilities", "--positive", "lived").frame
    assert answers.probability.tolist() == pytest.approx([0.75, 0.1], abs=0.03)
    assert cli("evaluate", "m", "counts.csv", "--json").json["confusion"] == [[270, 75], [30, 225]]
    write("plain.csv", "sex,fate / f,lived / m,lived")
    assert "lacks the weights 'count'" in cli("evaluate", "m", "plain.csv").err


@pytest.mark.parametrize("flags", ["", "--cv 3", "--stream", "--plot curve.svg"])
def test_a_table_of_counts_is_measured_as_its_rows_would_be(cli, write, flags):
    lines = ["sex,school,fate,count"]
    for school in range(20):
        lines += [f"f,s{school},in,{80 + school}", f"f,s{school},out,20"]
        lines += [f"m,s{school},in,20", f"m,s{school},out,{80 - school}"]
    write("counts.csv", "\n".join(lines))
    flags = ["--weight", "count", "--units", "linear", "--json", *flags.split()]
    assert cli("train", "counts.csv", *flags).json["test_accuracy"] == pytest.approx(0.8, abs=0.04)


def test_a_file_without_names_must_show_whether_it_has_the_weights(cli, refused, write):
    rows = [f"{1 + x % 3},{x},{x % 7},{3 * x + 0.5}" for x in np.arange(30) * 7 % 30]
    cli("train", write("t.csv", " / ".join(rows)), "--weight", 1, "-o", "m")
    assert "the weights or the label" in refused(
        "predict", "m", write("new.csv", "4,5,12.5 / 1,2,3")
    )
    predicted = cli("predict", "m", write("new.csv", "4,5 / 9,1")).frame.prediction
    assert predicted.tolist() == pytest.approx([12.5, 27.5], abs=0.5)


def test_weights_count_in_a_quantitys_training_and_measures():
    frame = loans()[["age", "region", "loss"]].assign(n=np.arange(400) % 4)
    test = loans(seed=1).assign(n=np.arange(400) % 7 / 2)
    result = rosenblatt.train(frame, weight="n", test=test, units="linear")
    predicted = result.model.predict(test.drop(columns="n"))
    rmse = metrics.root_mean_squared_error(test.loss, predicted, sample_weight=test.n)
    assert result.to_dict()["test_rmse"] == pytest.approx(rmse)
    renamed = test.rename(columns={"n": "people"})
    evaluated = rosenblatt.evaluate(result.model, renamed, weight="people").to_dict()
    assert evaluated["rmse"] == pytest.approx(rmse)
    assert result.model.score(test, "loss", "n") == pytest.approx(evaluated["r2"])

    by_name = TableRegressor(units="linear").fit(frame, "loss", sample_weight="n")
    apart = TableRegressor(units="linear").fit(frame.drop(columns="n"), "loss", frame.n)
    assert (by_name.predict(test) == predicted).all()
    assert apart.predict(test) == pytest.approx(predicted, abs=0.1)


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ("1,-2", "line 3, column 'n': '-2' is negative"),
        ("1,", "line 3, column 'n': the weight is missing"),
        ("1,few", "line 3, column 'n': 'few' is not a number"),
        ("0,0", "Every row of t.csv has a weight of 0"),
    ],
)
def test_a_bad_weight_is_refused(refused, write, cells, fault):
    first, second = cells.split(",")
    write("t.csv", f"x,n,y / 1,{first},a / 2,{second},b")
    assert fault in refused("train", "t.csv", "--weight", "n")
    assert fault in refused("train", "t.csv", "--weight", "n", "--stream")


# Directions

SWEEPS = {
    "debt": np.r_[-1e6, np.linspace(-1, 11, 60), 1e6],
    "grade": GRADES,
    "opened": np.datetime64("2021-12-01T00") + np.arange(0, 19_000, 311).astype("m8[h]"),
}


def steps_along(score, rows, column):
    """For each row, how its score changes from each value of the column to the next."""
    values = SWEEPS[column]
    swept = rows.loc[rows.index.repeat(len(values))].assign(**{column: np.tile(values, len(rows))})
    return np.diff(score(swept).reshape(len(rows), -1))


@pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_direction_holds_in_every_row(seed):
    random = np.random.default_rng(seed)
    signs = dict(zip(SWEEPS, random.choice([-1, 1], 3).tolist(), strict=True))
    signs["debt"] = 1
    frame = loans(300, seed)
    rows = loans(30, seed + 10).assign(age=random.integers(-50, 200, 30))
    arguments = {"monotonic_cst": signs, "units": "rules", "max_rules": [None, 5][seed // 2]}
    if seed % 2:
        frame = with_classes(frame)
        model = TableClassifier(**arguments).fit(frame, "loss")
        score = model.decision_function
    else:
        model = TableRegressor(**arguments).fit(frame, "loss")
        score = model.predict
    assert model.units_ == "rules"
    for _ in ("as fitted", "after more training"):
        for column, sign in signs.items():
            assert (sign * steps_along(score, rows, column)).min() > -1e-9
        assert steps_along(score, rows, "debt").sum(axis=1).min() > 0.3
        model.partial_fit(frame.assign(debt=10 - frame.debt)[:20], "loss")


@pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")
def test_directions_hold_in_a_stream_and_after_going_on(cli, tmp_path):
    loans().to_parquet(tmp_path / "t.parquet")
    cli("train", "t.parquet", "--units", "curves", "-o", "free")
    flags = ["--units", "curves", "--increasing", "debt", "--increasing", "grade", "--stream"]
    assert "Increasing   debt, grade" in cli("train", "t.parquet", *flags, "-o", "m").out
    loans(seed=1).to_parquet(tmp_path / "more.parquet")
    assert cli("train", "more.parquet", "--from", "m", "-o", "more").code == 0
    for name, holds in {"free": False, "m": True, "more": True}.items():
        predict = rosenblatt.load(tmp_path / name).predict
        for column in ("debt", "grade"):
            assert (steps_along(predict, loans(5), column).min() > -1e-9) == holds


def test_another_column_makes_up_for_one_that_is_held_level():
    random = np.random.default_rng(0)
    x = random.normal(size=500)
    frame = pd.DataFrame({"held": x, "twin": x + random.normal(0, 0.2, 500)})
    y = -3 * x + random.normal(0, 1, 500)
    model = TableRegressor(monotonic_cst=[1, 0], units="linear").fit(frame, y)
    assert model.score(frame, y) > 0.83
    # Twenty rows are too few for a constant column to be reported as drift.
    rows = frame[:20]
    assert (model.predict(rows.assign(held=1)) >= model.predict(rows.assign(held=0))).all()


def test_a_direction_speaks_of_the_positive_class():
    frame = with_classes(loans(), high="bad", low="good")[["debt", "loss"]]
    with pytest.warns(DataWarning, match="direction of 'debt' is that of 'bad'"):
        model = TableClassifier(monotonic_cst={"debt": 1}).fit(frame, "loss")
    low, high = model.predict_proba([{"debt": 1}, {"debt": 9}])[:, 0]
    assert high > low + 0.03


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"increasing": "region"}, "'region', whose values have no order"),
        ({"increasing": "loss"}, "'loss', which is no feature"),
        ({"increasing": "agee"}, "has no column 'agee'"),
        ({"increasing": "age", "decreasing": "AGE"}, "both increasing and decreasing"),
        ({"increasing": "age", "label": "grade"}, "needs two classes"),
        ({"increasing": "age", "label": "region", "algorithm": "primal"}, "needs probabilities"),
    ],
)
def test_a_direction_that_cannot_be_kept_is_refused(options, fault):
    with pytest.raises(InputError, match=fault):
        rosenblatt.train(loans(60), **options)


# Ordered categories


def test_every_source_keeps_a_declared_order(tmp_path):
    frame = loans(200)[["grade", "loss"]]
    frame.to_parquet(tmp_path / "words.parquet")
    enum = pl.Series(frame.grade.tolist(), dtype=pl.Enum(GRADES))
    numbers = frame.grade.cat.rename_categories([1, 2, 9, 10, 11])
    frame.assign(grade=numbers).to_parquet(tmp_path / "numbers.parquet")
    sources = [frame, pl.DataFrame({"grade": enum, "loss": frame.loss.to_numpy()})]
    for data in [*sources, tmp_path / "words.parquet", tmp_path / "numbers.parquet"]:
        model = TableRegressor(monotonic_cst={"grade": 1}, units="curves").fit(data, "loss")
        levels = [1, 2, 9, 10] if "numbers" in str(data) else GRADES[:4]
        first, second, third, fourth = model.predict([{"grade": level} for level in levels])
        assert first + 1 < second <= third + 1e-9 < fourth - 1


def test_a_rule_cuts_an_ordered_category_by_its_order():
    frame = loans(600)[["grade", "region"]]
    y = 5.0 * ((frame.grade >= "fair") & (frame.region == "north"))
    model = TableRegressor(max_rules=1).fit(frame, y)
    (rule,) = model.summary().to_dict()["rules"]
    assert re.match("grade (≥ fair|≤ good) and region", rule["rule"])


# Few rules


def add_up_by_hand(text, row):
    """Follow what ``inspect`` prints, as a reader would."""
    total = float(re.search(r"starts with (\S+) points", text)[1])
    scales, rules = text.split("stay as they are.\n\n")[1].split("\n\n")[:2]
    for scale in re.split(r"\n(?=\S)", scales):
        column = scale.split()[0]
        points = dict(re.findall(r"(any other|\S+): ([-+][\d.]+)", scale))
        if column == "region":
            total += float(points.get(row[column], points["any other"]))
            continue
        missing = float(points.pop("missing"))
        knots = np.array([list(points), list(points.values())], float)
        total += missing if np.isnan(row[column]) else np.interp(row[column], *knots)
    lines = rules.splitlines()[1:]
    for line in lines:
        points, rule = line.split(maxsplit=1)
        rule = re.sub(r"\(([^()]*?(\w*[a-z]+)[^()]*) or missing\)", r"(\1 or \2 != \2)", rule)
        rule = re.sub(r"(\w+) is not missing", r"\1 == \1", rule)
        rule = re.sub(r"(\w+) is missing", r"\1 != \1", rule)
        rule = rule.replace(" = ", " == ").replace("≠", "!=").replace("≤", "<=")
        names = {"north": "north", "south": "south", **row}
        total += float(points) * eval(rule, names)
    return total, lines


@pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")
@pytest.mark.parametrize("has_classes", [False, True])
def test_a_score_can_be_added_up_by_hand(cli, tmp_path, has_classes):
    frame = loans(800)[["debt", "age", "region", "loss"]]
    frame.loc[:2, "region"] = "hamlet"
    if has_classes:
        frame = with_classes(frame, high="bad", low="good")
    frame.to_csv(tmp_path / "t.csv", index=False)
    cli("train", "t.csv", "--max-rules", 6, "--holdout", 0, "-o", "m")
    text = cli("inspect", "m", "--top", 2).out
    assert "hamlet" not in text
    assert len(cli("inspect", "m", "--top", 2, "--json").json["rules"]) == 6

    new = frame[:60].assign(age=np.arange(15, 75))
    new.to_csv(tmp_path / "new.csv", index=False)
    scores = cli("predict", "m", "new.csv", "--scores").frame.iloc[:, -1]
    for row, score in zip(new.to_dict("records"), scores, strict=True):
        total, rules = add_up_by_hand(text, row)
        assert total == pytest.approx(score, abs=0.01)
    assert len(rules) == 6 and max(rule.count(" and ") for rule in rules) <= 3
    assert re.search(r"age (>|≤) 4\d.5 and region", text)


def test_no_rules_leaves_the_curves():
    model = TableRegressor(max_rules=0).fit(loans(), "loss")
    assert model.units_ == "curves" and "This is the whole model" in str(model.summary())


# Codes


def test_codes_and_their_pairs_are_looked_up(tmp_path):
    random = np.random.default_rng(0)
    shop, item = random.integers(0, 400, (2, 600))[:, random.integers(0, 600, 6000)]
    effect = random.normal(size=400)[shop] + random.normal(size=(400, 400))[shop, item]
    frame = pd.DataFrame({"shop": shop, "item": item, "size": random.normal(size=6000)})
    y = effect + random.normal(0, 0.3, 6000)
    model = TableRegressor().fit(frame[:5000], y[:5000])
    assert f"shop = {shop[0]} and item = {item[0]}" in model.get_feature_names_out()
    predicted = model.predict(frame[5000:])
    assert metrics.root_mean_squared_error(y[5000:], predicted) < 0.42
    sums = [sum(each["contribution"] for each in row) for row in model.explain(frame[5000:5020])]
    assert model.base_value_ + sums == pytest.approx(predicted[:20])
    # A few rows take the compiled loop, and many take NumPy.
    for row in range(0, 200, 5):
        few = frame[5000 + row : 5005 + row].to_dict("records")
        assert (model.predict(few) == predicted[row : row + 5]).all()
    rosenblatt.save(model, tmp_path / "m")
    assert (rosenblatt.load(tmp_path / "m").predict(frame[5000:]) == predicted).all()


def test_codes_that_only_add_up_are_not_crossed():
    random = np.random.default_rng(0)
    shop = random.integers(0, 40, 50_000)
    item = random.integers(0, 500, 50_000)
    # Large numbers make the steps short, so that a short fit leaves much of each item's effect.
    size = random.normal(0, 10, (50_000, 1))
    X = sparse.hstack(
        [sparse.eye_array(40).tocsr()[shop], sparse.eye_array(500).tocsr()[item], size], "csr"
    )
    inputs = {range(40): shop + 1.0, range(40, 540): item + 1.0, range(540, 541): size[:, 0]}
    y = random.normal(size=40)[shop] + random.normal(size=500)[item] + random.normal(0, 2, 50_000)
    assert choose_crosses(Dataset(X, y, np.empty(0)), inputs) == []
    y += random.normal(size=(40, 500))[shop, item]
    assert len(choose_crosses(Dataset(X, y, np.empty(0)), inputs)) == 1
