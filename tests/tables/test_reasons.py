"""What a model says of itself, and of each row."""

import re

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import AveragedPerceptron, TableClassifier


def test_contributions_and_the_base_value_sum_to_the_score(cli, staff_files):
    model = rosenblatt.load("m").set_params(positive="stays")
    sums = [sum(each["contribution"] for each in row) for row in model.explain("new.csv", top=99)]
    assert model.units_ == "rules"
    assert sums + model.base_value_ == pytest.approx(model.decision_function("new.csv"))
    assert cli("inspect", "m", "--json").json["base_value"] == model.base_value_.tolist()
    turned = rosenblatt.load("m").set_params(positive="leaves")
    first = sum(each["contribution"] for each in turned.explain("new.csv", top=99)[0])
    assert first + turned.base_value_[0] == pytest.approx(-model.decision_function("new.csv")[0])
    assert model.base_value_[0] == pytest.approx(model.decision_function("staff.csv").mean())


def test_they_do_so_for_more_classes(staff):
    model = TableClassifier(units="rules").fit(staff(200), "team")
    rows = staff(50, seed=1)
    sums = [sum(each["contribution"] for each in row) for row in model.explain(rows, top=99)]
    scores = model.decision_function(rows)
    assert sums + model.base_value_[scores.argmax(axis=1)] == pytest.approx(scores.max(axis=1))


def test_an_explanation_has_values_and_speaks_of_the_positive_class(cli, staff_files, write):
    write(
        "two.csv",
        "hours,mood,age,team,hired / 280,0.1,,legal,2021-01-01 / 200,0.9,30,legal,2021-01-01",
    )
    flags = ("predict", "m", "two.csv", "--explain", "--top", 9)
    named = cli(*flags, "--positive", "leaves").frame
    unnamed = cli(*flags).frame
    assert named.prediction.tolist() == ["leaves", "stays"]
    assert "hours = 280 (+" in named.explanation[0] and "mood = 0.1 (+" in named.explanation[0]
    assert "age is missing (" in named.explanation[0]
    assert "hired = 2021-01-01 (" in named.explanation[0]
    assert "hours = 200 (-" in named.explanation[1] and "hours = 200 (+" in unnamed.explanation[1]


def test_inspect_finds_what_the_table_was_made_of(cli, staff_files, staff):
    result = cli("inspect", "m", "--json", "--top", 30).json
    frame = staff()
    assert [each["column"] for each in result["importance"][:2]] == ["hours", "mood"]
    plain = [r for r in result["rules"] if not re.search("age|team|hired", r["rule"])]
    assert any(
        r["class"] == "leaves" and "mood ≤" in r["rule"] and "hours" in r["rule"]
        for r in result["rules"]
    )
    assert plain
    for rule in plain:
        covered = frame.query(rule["rule"].replace("≤", "<="))
        assert len(covered) == rule["rows"]
        assert (covered.fate == rule["class"]).mean() == rule["share"]


def test_the_strongest_rules_pick_out_rows_that_differ_from_the_rest():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(size=(2000, 10)).round(3), columns=list("abcdefghij"))
    is_odd = ((frame.a > 0.7) & (frame.b > 0.7)) | (random.uniform(size=2000) < 0.08)
    frame["kind"] = np.where(is_odd, "odd", "usual")
    model = rosenblatt.train(frame, units="rules", eta=1, epochs=5, holdout=0).model
    rules = model.summary(top=5).to_dict()["rules"]
    assert len(rules) == 5
    for rule in rules:
        assert rule["share"] > (frame.kind == rule["class"]).mean() + 0.05


def test_twin_columns_do_not_give_one_rule_twice(staff):
    frame = staff()[["hours", "mood", "fate"]]
    frame.insert(0, "minutes", 60 * frame.hours)
    model = rosenblatt.train(frame, units="rules", eta=1, epochs=5, holdout=0).model
    rules = model.summary(top=10).to_dict()["rules"]
    covered = [tuple(frame.query(rule["rule"].replace("≤", "<=")).index) for rule in rules]
    assert len(set(covered)) == len(covered) > 2


def test_a_categorys_weights_are_centred_on_screen_and_as_they_are_in_json(cli, staff):
    frame = staff()[["team", "fate"]]
    model = TableClassifier(AveragedPerceptron()).fit(frame, "fate")
    rosenblatt.save(model, "m")
    counts = frame.team.value_counts().sort_index()
    screen = cli("inspect", "m").out
    mean = np.average(model.estimator_.coef_[0], weights=counts)
    for (team, count), weight in zip(counts.items(), model.estimator_.coef_[0], strict=True):
        shown = re.search(rf"team = {team} +(\S+) .* {count} rows", screen)[1]
        assert float(shown) == pytest.approx(abs(weight - mean), rel=0.01)
    shown = re.search(r"The intercept is (\S+) for leaves", screen)[1]
    assert float(shown) == pytest.approx(-(model.estimator_.intercept_[0] + mean), rel=0.01)
    assert cli("inspect", "m", "--json").json["coef"] == model.estimator_.coef_.tolist()


def test_an_id_in_new_rows_calls_for_no_note(cli, staff_files):
    assert cli("predict", "m", "new.csv").err == ""


def test_pictures(cli, refused, staff_files, tmp_path):
    assert cli("inspect", "m", "--plot", "columns.svg").code == 0
    flags = ("--plot", "all.svg", "--draw", "roc,pr,lift,calibration")
    assert cli("evaluate", "m", "new.csv", *flags).code == 0
    columns = (tmp_path / "columns.svg").read_text("utf-8")
    curves = (tmp_path / "all.svg").read_text("utf-8")
    assert all(f"<!-- {name} -->" in columns for name in ("hours", "mood", "age", "team", "hired"))
    assert all(f"<!-- {name} -->" in curves for name in ("ROC", "Lift", "Calibration", "precision"))
    cli("train", "xor", "--algorithm", "dual", "--kernel", "rbf", "-o", "kernel")
    assert "no curves to draw" in refused("inspect", "kernel", "--plot", "none.png")
