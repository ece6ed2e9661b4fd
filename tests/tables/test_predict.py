import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris

import rosenblatt


def table(done):
    assert done.code == 0, done.err
    return list(csv.DictReader(io.StringIO(done.out, newline="")))


@pytest.fixture
def model(cli, shop, shop_model):
    return shop_model


def test_columns_match_by_name_in_any_order_with_or_without_the_label(cli, model, shop):
    frame, expected = pd.read_csv(shop), cli("predict", model, shop, "--scores").out
    others = [
        frame[frame.columns[::-1]],
        frame.drop(columns=["fate", "code", "shop"]),
        frame.rename(columns=str.upper).assign(extra=1),
    ]
    for other in others:
        other.to_csv("other.csv", index=False)
        assert cli("predict", model, "other.csv", "--scores").out == expected


def test_one_row_from_standard_input(cli, model):
    row = b"review,joined,city,age,spend\nlovely,2024-01-01,Kyiv,,90\n"
    done = cli("predict", model, "-", stdin=row)
    assert done.out == "prediction\nstays\n"
    assert "'city' has a value that training had not" in done.err
    assert cli("predict", model, "-", "-o", "-", stdin=row) == done


def test_a_missing_column_is_named(refused, model, shop):
    pd.read_csv(shop).drop(columns="spend").to_csv("other.csv", index=False)
    assert "lacks the column 'spend'" in refused("predict", model, "other.csv")


def test_files_without_a_header_match_by_position(cli, write, refused):
    cli("train", write("d.csv", "7,no,1,1 / 8,yes,5,6"), "--label", 2, "--drop", 1, "-o", "m")
    for content in ("9,no,5,6", "9,5,6", "5,6"):
        assert cli("predict", "m", write("new.csv", content)).out == "prediction\nyes\n"
    assert cli("evaluate", "m", "d.csv", "--label", 2, "--drop", 1, "--json").json["accuracy"] == 1
    assert "has 5 columns, but the model expects 3" in refused(
        "predict", "m", write("w", "1,2,3,4,5")
    )


def test_labels_are_spelt_as_in_training(cli, write):
    cli("train", write("d.csv", 'a,y / 1,007 / 5,"x, ""y"""'), "-o", "m")
    assert [row["prediction"] for row in table(cli("predict", "m", "d.csv"))] == ["007", 'x, "y"']


def test_copied_columns_scores_and_an_output_file(cli, model, shop):
    done = cli("predict", model, shop, "--copy", "code,3", "--scores", "-o", "out.csv")
    assert done.out == ""
    written, frame = pd.read_csv("out.csv"), pd.read_csv(shop)
    assert list(written) == ["code", "age", "prediction", "score_leaves"]
    assert written[["code", "age"]].equals(frame[["code", "age"]])
    np.testing.assert_allclose(
        written["score_leaves"], -rosenblatt.load(model).decision_function(frame)
    )


@pytest.mark.parametrize("data", ["iris", "iris2d"])
def test_contributions_add_up_to_the_score(cli, data):
    cli("train", data, "-o", "m")
    model = cli("inspect", "m", "--json").json
    for row in table(cli("predict", "m", data, "--explain", "--top", 4, "--scores")):
        terms = [float(term) for term in re.findall(r"\(([+-][\d.e-]+)\)", row["explanation"])]
        assert terms == sorted(terms, key=abs, reverse=True)
        place = model["classes"].index(row["prediction"])
        if "score" in row:
            rest = (float(row["score"]) - model["intercept"][0]) * (1 if place else -1)
        else:
            rest = float(row[f"score_{row['prediction']}"]) - model["intercept"][place]
        assert sum(terms) == pytest.approx(rest, abs=0.01 * abs(terms[0]))


def test_a_kernel_has_no_weights_to_explain(cli, refused):
    cli("train", "xor", "--algorithm", "dual", "--kernel", "rbf", "-o", "m")
    assert "needs a linear model" in refused("predict", "m", "xor", "--explain")
    assert "coef" not in cli("inspect", "m", "--json").json
    assert "no weight for each feature" in cli("inspect", "m").out


def test_the_linear_dual_shows_the_primals_weights(cli):
    cli("train", "textbook", "--algorithm", "dual", "--no-shuffle", "--no-scale", "-o", "m")
    assert cli("inspect", "m", "--json").json["coef"] == [[1, 1]]


def test_inspect_names_features_as_a_reader_would(cli, shop):
    cli("train", shop, "--features", "review,city", "-o", "m")
    strongest = cli("inspect", "m", "--top", 1000, "--json").json["top_features"]
    assert strongest["stays"][0]["feature"] == 'the word "lovely" in review'
    assert strongest["leaves"][0]["feature"] == 'the word "broken" in review'
    assert "city = São Paulo" in [f["feature"] for each in strongest.values() for f in each]


def test_evaluation_agrees_with_sklearns_metrics(cli):
    cli("train", "iris", "--features", "1,2", "-o", "m")
    result = cli("evaluate", "m", "iris", "--json", "--plot", "matrix.svg").json
    iris, predicted = load_iris(), cli("predict", "m", "iris").out.split()[1:]
    truth = iris.target_names[iris.target]
    assert result["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
    assert result["accuracy"] == metrics.accuracy_score(truth, predicted) < 0.9
    report = metrics.classification_report(truth, predicted, output_dict=True)
    for label, ours in result["per_class"].items():
        assert list(ours.values()) == pytest.approx(list(report[label].values()))
    assert "versicolor" in Path("matrix.svg").read_text()


def test_labels_that_training_had_not(cli, write, refused):
    cli("train", write("d.csv", "a,y / 1,no / 5,yes"), "-o", "m")
    done = cli("evaluate", "m", write("t.csv", "a,y / 1,No. / 5,yes / 5,maybe / 1,"), "--json")
    assert (done.json["rows"], done.json["accuracy"]) == (3, 2 / 3)
    assert done.json["per_class"]["yes"]["precision"] == 1 / 2
    for words in ("'No.' as 'no'", "'maybe'", "1 row of t.csv with no label"):
        assert words in done.err
    assert "No label of t.csv matches" in refused("evaluate", "m", write("t.csv", "a,y / 1,0"))
    assert "lacks the label column 'y'" in refused("evaluate", "m", write("t.csv", "a / 1"))
    assert cli("evaluate", "m", write("t.csv", "z,a / no,1"), "--label", "z").code == 0


def test_models_saved_from_python_work_with_every_verb(cli, shop):
    frame = pd.read_csv(shop)
    models = [
        rosenblatt.TableClassifier().fit(frame.drop(columns="fate"), frame["fate"]),
        rosenblatt.AveragedPerceptron().fit(frame[["spend"]], frame["fate"]),
        rosenblatt.Perceptron().fit(frame[["spend"]], frame["fate"]).sparsify(),
    ]
    for model in models:
        rosenblatt.save(model, "m")
        expected = model.predict(frame[model.feature_names_in_])
        assert cli("predict", "m", shop).out.split()[1:] == expected.tolist()
        result = cli("evaluate", "m", shop, "--label", "fate", "--json").json
        assert result["accuracy"] == np.mean(expected == frame["fate"])
        assert "spend" in cli("inspect", "m").out
    rosenblatt.save(models[0], "m")
    assert cli("evaluate", "m", shop, "--json").json["rows"] == 120
