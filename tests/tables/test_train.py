from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import Perceptron
from sklearn.preprocessing import StandardScaler

import rosenblatt
from rosenblatt.tables.splits import folds, held_out


def test_report_says_what_was_read_why_it_stopped_and_how_well(cli):
    done = cli("train", "iris")
    for words in ("150 rows", "setosa (50)", "max_iter", "30 held-out rows", "33.3% by always"):
        assert words in done.out
    assert "No model was saved" in done.err
    assert not list(Path().iterdir())


def test_banknotes(cli, shared):
    data = shared / "data/tabular/banknote_authentication.csv"
    result = cli("train", data, "-o", "notes.model", "--json").json
    assert (result["rows"], len(result["columns"]), result["classes"]) == (1372, 4, ["0", "1"])
    assert result["test_accuracy"] >= 0.97
    assert result["baseline_accuracy"] == pytest.approx(762 / 1372, abs=0.003)
    truth = [line[-1] for line in data.read_text().splitlines()]
    header, *predicted = cli("predict", "notes.model", data).out.splitlines()
    assert header == "prediction"
    assert np.mean(np.array(predicted) == truth) == result["train_accuracy"]


def test_adult_with_no_flags(cli, shared):
    folder = shared / "data/tabular"
    done = cli("train", folder / "adult.data.gz", "--test", folder / "adult.test.gz", "--json")
    assert done.json["test_accuracy"] >= 0.85
    assert done.json["baseline_accuracy"] == 12435 / 16281
    assert "'>50K.' as '>50K'" in done.err


def test_saved_model_is_fitted_on_all_rows_with_sklearns_weights(cli):
    X, y = load_iris(return_X_y=True)
    cli("train", "iris", "--algorithm", "sklearn", "--seed", 3, "-o", "m")
    peer = Perceptron(random_state=3, max_iter=100).fit(StandardScaler().fit_transform(X), y)
    np.testing.assert_allclose(cli("inspect", "m", "--json").json["coef"], peer.coef_, atol=1e-9)


def test_textbook_flags_give_the_books_plane(cli):
    flags = ["--algorithm", "primal", "--order", "cyclic", "--no-scale", "-o", "m", "--json"]
    done = cli("train", "textbook", *flags)
    assert (done.json["updates"], done.json["stop_reason"]) == (7, "converged")
    assert done.json["test_accuracy"] is None
    assert "too few to hold any out" in done.err
    model = cli("inspect", "m", "--json").json
    assert (model["coef"], model["intercept"]) == ([[1, 1]], [-3])


@pytest.mark.parametrize(
    "flags",
    [
        "averaged --margin 1 --no-shuffle --class-weight balanced",
        "primal --keep pocket --eta 0.5 --init random",
        "primal --keep vote",
        "primal --exact --epochs 5 --keep average",
        "dual --keep average",
        "dual --kernel rbf --gamma 0.5",
        "delta --activation strict_step",
        "sklearn --penalty l2 --alpha 0.00001 --tol none",
    ],
)
def test_each_algorithm_saves_a_model_that_python_reads_alike(cli, flags):
    result = cli("train", "iris", "--algorithm", *flags.split(), "-o", "m", "--json").json
    assert result["algorithm"] == flags.split()[0]
    assert result["epochs"] <= 100
    assert result["train_accuracy"] > 0.7
    predicted = cli("predict", "m", "iris").out.split()[1:]
    assert rosenblatt.load("m").predict(load_iris().data).tolist() == predicted


def test_a_seed_repeats_and_another_differs(cli):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("train", "iris", "--seed", seed, "-o", name)
    assert Path("a").read_bytes() == Path("b").read_bytes()
    assert (rosenblatt.load("a").estimator_.coef_ != rosenblatt.load("c").estimator_.coef_).any()


def test_holdout_and_folds_keep_each_classs_share():
    labels = np.repeat([0, 1, 2], [100, 50, 1])
    assert np.bincount(labels[held_out(labels, 0.2, 0)], minlength=3).tolist() == [20, 10, 0]
    fold_of = folds(labels, 5, 0)
    for fold in range(5):
        assert np.bincount(labels[fold_of == fold])[:2].tolist() == [20, 10]


def test_held_out_rows_do_not_reach_the_encoder(cli, write):
    # Each row has a level of its own, so only a leak could give 50 features.
    write("d.csv", "a,y / " + " / ".join(f"v{row},{row % 2}" for row in range(50)))
    assert cli("train", "d.csv", "--categorical", "a", "--json").json["features"] == 40


def test_cross_validation(cli):
    result = cli("train", "iris", "--cv", 5, "--json").json
    assert len(result["cv_accuracies"]) == 5
    assert result["test_accuracy"] == pytest.approx(np.mean(result["cv_accuracies"]))
    assert result["test_accuracy"] > 0.9
    assert "5 folds" in cli("train", "iris", "--cv", 5, "--units", "linear").out


def test_balanced_weights_raise_the_rare_classs_recall(cli, shared):
    data, recalls = shared / "data/tabular/bank.csv", []
    for flags in ([], ["--class-weight", "balanced"]):
        cli("train", data, "-o", "m", "--units", "linear", *flags)
        recalls.append(cli("evaluate", "m", data, "--json").json["per_class"]["yes"]["recall"])
    assert recalls[0] < 0.4 < 0.75 < recalls[1]


def test_a_useless_model_is_called_that(cli, write):
    write("d.csv", "a,y / " + " / ".join(f"1,{int(row % 4 == 0)}" for row in range(100)))
    assert "no better than the baseline" in cli("train", "d.csv").out
    assert "no better" not in cli("train", "iris").out


def test_choosing_columns_and_classes(cli):
    flags = ["--classes", "setosa,virginica", "--features", "1,petal width (cm)", "--json"]
    result = cli("train", "iris", *flags).json
    assert (result["rows"], result["classes"]) == (100, ["setosa", "virginica"])
    assert result["columns"] == ["sepal length (cm)", "petal width (cm)"]


def test_rows_without_a_label_are_named(cli, write):
    done = cli("train", write("d.csv", "a,y / 1,no / 2, / 3,yes"), "--json")
    assert done.json["rows"] == 2
    assert "1 row with no label, first at d.csv, line 3" in done.err


@pytest.mark.parametrize(
    ("name", "start"), [("c.png", b"\x89PNG"), ("c.svg", b"<?xml"), ("c.pdf", b"%PDF")]
)
def test_learning_curve_changes_no_result(cli, name, start):
    # The format has no bearing on the model, so one of them is enough for the default one.
    units = "auto" if name == "c.png" else "linear"
    command = ("train", "iris", "--units", units, "--json")
    assert cli(*command, "--plot", name).json == cli(*command).json
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--algorithm averaged --eta 0.1", "--eta does not apply to the algorithm averaged"),
        ("--algorithm primal --kernel rbf", "--kernel does not apply"),
        ("--algorithm primal --class-weight balanced", "--class-weight does not apply"),
        ("--algorithm dual --degree 2", "--degree needs --kernel poly"),
        ("--epochs 0", "--epochs must be a whole number from 1"),
        ("--seed -1", "--seed must be"),
        ("--holdout 20", "such as 0.2"),
        ("--holdout nan", "such as 0.2"),
        ("--holdout 0.3 --test iris", "--holdout and --test"),
        ("--cv 151", "there are 150"),
        ("--no-scale --scale-columns 1", "contradict"),
        ("--label colour", "no column 'colour'"),
        ("--classes setosa,rose", "'rose'"),
        ("--plot curve.jpg", ".png, .svg or .pdf"),
    ],
)
def test_flags_that_cannot_be_met(refused, flags, words):
    assert words in refused("train", "iris", *flags.split())
