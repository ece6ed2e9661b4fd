"""Probabilities, rankings and thresholds, against scikit-learn's metrics."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import rosenblatt
from rosenblatt import AveragedPerceptron, TableClassifier


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("rosenblatt.tables.predict._SCORES_AT_ONCE", 260)


def test_scores_and_probabilities_speak_of_the_positive_class(cli, staff_files):
    flags = ("predict", "m", "new.csv", "--probabilities", "--scores")
    usual, turned = (cli(*flags, "--positive", name).frame for name in ("stays", "leaves"))
    named = {"probability": "probability_leaves", "score": "score_leaves"}
    assert cli(*flags).frame.equals(turned.rename(columns=named))
    assert list(usual) == ["prediction", "probability", "score"]
    assert usual.probability.to_numpy() == pytest.approx(expit(usual.score))
    assert turned.probability.to_numpy() == pytest.approx(1 - usual.probability)
    assert turned.score.equals(-usual.score) and turned.prediction.equals(usual.prediction)
    model = rosenblatt.load("m").set_params(positive="leaves")
    assert (
        pytest.approx(np.array([turned.probability, usual.probability]))
        == model.predict_proba("new.csv").T
    )
    assert list(cli("predict", "m", "new.csv").frame) == ["prediction"]


@pytest.mark.parametrize("positive", ["leaves", "stays"])
def test_measures_of_two_classes(cli, staff_files, small_chunks, positive):
    flags = ("m", "new.csv", "--positive", positive)
    p, truth = (
        cli("predict", *flags, "--probabilities").frame.probability,
        staff_files.fate == positive,
    )
    result = cli("evaluate", *flags, "--json").json
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(truth, p))
    assert result["log_loss"] == pytest.approx(metrics.log_loss(truth, p))
    assert result["average_precision"] == pytest.approx(metrics.average_precision_score(truth, p))
    assert len(result["thresholds"]) > 5
    for row in result["thresholds"]:
        ratios = metrics.precision_recall_fscore_support(
            truth, p >= row["threshold"], average="binary"
        )
        assert (row["precision"], row["recall"], row["f1"]) == pytest.approx(ratios[:3])
    decided = cli("evaluate", *flags, "--threshold", row["threshold"], "--json").json
    assert decided["per_class"][positive]["recall"] == row["recall"]


def test_measures_of_more_classes(cli, refused, staff_files):
    cli("train", "staff.csv", "--label", "team", "--units", "linear", "--holdout", 0, "-o", "teams")
    p = cli("predict", "teams", "new.csv", "--probabilities").frame.iloc[:, 1:]
    assert list(p) == ["probability_legal", "probability_research", "probability_sales"]
    result = cli("evaluate", "teams", "new.csv", "--json").json
    assert result["auc"] == pytest.approx(
        metrics.roc_auc_score(staff_files.team, p, multi_class="ovr")
    )
    assert result["log_loss"] == pytest.approx(metrics.log_loss(staff_files.team, p))
    assert result["thresholds"] is None
    assert "needs two classes" in refused("predict", "teams", "new.csv", "--threshold", 0.3)
    for flags in ("--sort", "--limit 3"):
        assert "Name it with --positive" in refused("predict", "teams", "new.csv", *flags.split())


def test_very_many_scores_are_rounded_and_keep_their_auc(
    cli, staff_files, small_chunks, monkeypatch
):
    exact = cli("evaluate", "m", "new.csv", "--json").json["auc"]
    monkeypatch.setattr("rosenblatt.tables.targets.classes._MAX_SCORES", 60)
    assert 0 < abs(cli("evaluate", "m", "new.csv", "--json").json["auc"] - exact) < 0.01


def test_sort_and_limit(cli, staff_files, small_chunks):
    flags = (
        "predict",
        "m",
        "new.csv",
        "--positive",
        "leaves",
        "--scores",
        "--copy",
        "badge",
        "--explain",
    )
    rows = cli(*flags).frame
    rows.insert(0, "row", rows.index + 1)
    wanted = rows.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(cli(*flags, "--sort").frame, wanted)
    pd.testing.assert_frame_equal(cli(*flags, "--sort", "--limit", 7).frame, wanted[:7])
    some = cli(*flags, "--limit", 5, "--classes", "stays").frame
    assert some.badge.tolist() == staff_files.badge[some.row - 1].tolist()


@pytest.mark.parametrize(
    ("goal", "low", "high"), [("recall=0.6", 0.5, 0.7), ("precision=0.45", 0.37, 0.55)]
)
def test_a_goal_holds_on_new_rows(cli, staff, goal, low, high):
    for name, seed in (("a.csv", 0), ("b.csv", 1)):
        staff(3000, seed).to_csv(name, index=False)
    cli(
        "train",
        "a.csv",
        "--units",
        "curves",
        "--positive",
        "leaves",
        "--threshold",
        goal,
        "--holdout",
        0,
        "-o",
        "m",
    )
    assert (
        low
        < cli("evaluate", "m", "b.csv", "--json").json["per_class"]["leaves"][goal.split("=")[0]]
        < high
    )
    rows, model = cli("predict", "m", "b.csv", "--probabilities").frame, rosenblatt.load("m")
    assert (rows.prediction == "leaves").equals(rows.probability >= model.threshold_)
    assert model.predict("b.csv").tolist() == rows.prediction.tolist()
    assert cli("predict", "m", "b.csv", "--positive", "stays").frame.prediction.equals(
        rows.prediction
    )


def test_python_finds_the_commands_threshold(cli, staff_files):
    found = cli(
        "train",
        "staff.csv",
        "--units",
        "linear",
        "--positive",
        "leaves",
        "--threshold",
        "f1",
        "-o",
        "f",
        "--json",
    ).json
    model = TableClassifier(units="linear", positive="leaves", threshold="f1").fit(
        "staff.csv", "fate"
    )
    assert model.threshold_ == found["threshold"] < 0.4
    assert set(model.set_params(threshold=0).predict("new.csv")) == {"leaves"}


def test_a_rare_class_is_told_to_have_a_threshold(cli):
    random = np.random.default_rng(0)
    risk = random.normal(size=3000)
    kind = np.where(risk + random.logistic(size=3000) > 3.8, "fraud", "ok")
    pd.DataFrame({"risk": risk.round(3), "kind": kind}).to_csv("d.csv", index=False)
    report = cli("train", "d.csv").out
    assert "its threshold: --threshold f1" in report and "kernel" not in report
    assert "of the rows of class fraud" in report


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            "train staff.csv --positive quits",
            "--positive names 'quits', but the classes are 'leaves', 'stays'",
        ),
        ("train staff.csv --threshold 30", "--threshold must be a probability"),
        ("train staff.csv --threshold recall=80", "--threshold must be a probability"),
        ("train staff.csv --threshold 0.3 --algorithm primal", "--threshold needs probabilities"),
        (
            "train staff.csv --features age --positive leaves --threshold precision=0.99",
            "the best precision is",
        ),
        ("train xor --threshold f1", "needs 40 rows or more"),
        ("train staff.csv --units trees", "--units must be one of"),
        ("train staff.csv --activation logistic --margin 1", "--margin does not apply"),
        ("predict m new.csv --threshold f1", "--threshold must be a probability"),
        ("predict m new.csv --limit 0", "--limit must be"),
        ("predict step new.csv --probabilities", "--probabilities needs probabilities"),
        ("evaluate step new.csv --plot a.png --draw calibration", "needs probabilities"),
        ("evaluate m new.csv --draw roc", "--draw says what --plot shows"),
    ],
)
def test_refusals(refused, staff_files, command, words):
    rosenblatt.save(TableClassifier(AveragedPerceptron()).fit("staff.csv", "fate"), "step")
    assert words in refused(*command.split())


def test_a_low_threshold_is_not_blamed_on_the_label(cli, staff_files):
    flags = ("--units", "curves", "--positive", "leaves", "--threshold", 0.02)
    report = cli("train", "staff.csv", *flags).out
    assert "The threshold gives up accuracy" in report and "--label" not in report


@pytest.mark.filterwarnings("ignore:threshold=0.3 is the probability of")
@pytest.mark.parametrize("threshold", [0.3, "f1"])
def test_labels_that_sort_in_two_ways_have_one_positive_class(staff, threshold):
    frame = staff().replace({"leaves": "+1", "stays": "-1"}).drop(columns="badge")
    model = TableClassifier(units="curves", threshold=threshold)
    command = rosenblatt.train(frame, units="curves", threshold=threshold).model
    assert command.positive_ == "+1"
    for labels in ("fate", frame.fate):
        model.fit(frame if isinstance(labels, str) else frame.drop(columns="fate"), labels)
        assert model.classes_[0] == model.positive_ == "+1"
        is_over = model.predict_proba(frame)[:, 0] >= model.threshold_
        assert ((model.predict(frame) == "+1") == is_over).all()


def test_a_goal_that_has_changed_needs_a_new_fit(staff):
    model = TableClassifier(units="linear", threshold="f1").fit(staff(), "fate")
    with pytest.raises(ValueError, match="Fit again"):
        model.set_params(positive="leaves").predict(staff())


@pytest.mark.parametrize("scales", [(1, 1 / 4096), (4096, 4096**2)])
def test_the_scale_of_small_or_of_large_weights_does_not_matter(staff, scales):
    """Between the two it does, since a row is visited as often as it weighs, up to a limit."""
    frame = staff(200)
    fits = (TableClassifier(units="curves").fit(frame, "fate", np.full(200, w)) for w in scales)
    assert next(fits).predict_proba(frame) == pytest.approx(next(fits).predict_proba(frame))
