"""Routing among many classes: the best few, leaving the unsure, and ranking by one."""

import numpy as np
import pytest

import rosenblatt
from rosenblatt import AveragedPerceptron, TableClassifier
from rosenblatt.errors import SettingError

SPECIES = np.array(["setosa", "versicolor", "virginica"])


@pytest.fixture
def chances(cli):
    """The model ``m`` of the irises' sepals, which is often unsure. Gives its probabilities."""
    cli("train", "iris", "--features", "1,2", "--units", "linear", "-o", "m")
    return cli("predict", "m", "iris", "--probabilities").frame.iloc[:, 1:].to_numpy()


def test_the_best_classes_come_in_order(cli, chances):
    best = cli("predict", "m", "iris", "--best", 2, "-o", "best.csv")
    assert best.code == cli("predict", "m", "iris", "--best", 2, "-o", "best.csv").code == 0
    best = cli("predict", "m", "iris", "--best", 2).frame
    assert list(best) == ["prediction", "probability", "prediction_2", "probability_2"]
    order = np.argsort(-chances)[:, :2]
    assert (best[["prediction", "prediction_2"]] == SPECIES[order]).all(axis=None)
    assert (best[["probability", "probability_2"]] == np.take_along_axis(chances, order, 1)).all(
        axis=None
    )
    assert len(cli("predict", "m", "iris", "--best", 9).frame.columns) == 6


def test_unsure_rows_are_left_to_a_person(cli, chances):
    is_sure = chances.max(axis=1) >= 0.7
    answers = cli("predict", "m", "iris", "--min-probability", 0.7, "--best", 1).frame
    assert (answers.prediction.notna() == is_sure).all() and 0.3 < is_sure.mean() < 0.9
    # A row with no answer must not become a blank line, which readers skip.
    assert len(cli("predict", "m", "iris", "--min-probability", 0.7).frame) == 150
    record = cli("evaluate", "m", "iris", "--min-probability", 0.7, "--json").json
    is_right = chances.argmax(axis=1) == np.arange(150) // 50
    assert record["answered"] == pytest.approx(is_sure.mean())
    assert record["answered_accuracy"] == pytest.approx(is_right[is_sure].mean())
    assert record["accuracy"] == pytest.approx(is_right.mean())
    assert "0.0% of the rows reach" in cli("evaluate", "m", "iris", "--min-probability", 1).out


@pytest.mark.parametrize("place", range(3))
def test_rows_are_ranked_and_explained_by_one_class(cli, chances, place):
    flags = ["--positive", SPECIES[place], "--probabilities"]
    top = cli("predict", "m", "iris", "--limit", 20, *flags).frame
    assert top[f"probability_{SPECIES[place]}"].tolist() == sorted(chances[:, place])[:-21:-1]
    model = rosenblatt.load("m").set_params(positive=SPECIES[place])
    sums = [sum(each["contribution"] for each in row) for row in model.explain("iris")]
    assert model.base_value_[place] + sums == pytest.approx(
        model.decision_function("iris")[:, place]
    )


def test_the_estimators_arguments_are_the_flags(staff):
    frame = staff(200)
    arguments = {"class_weight": "balanced", "units": "linear"}
    by_flags = rosenblatt.train(frame, holdout=0, seed=3, **arguments).model
    model = TableClassifier(random_state=3, n_jobs=1, **arguments).fit(frame, "fate")
    assert (model.predict_proba(frame) == by_flags.predict_proba(frame)).all()
    inner = TableClassifier(AveragedPerceptron(), class_weight="balanced").fit(frame, "fate")
    assert inner.estimator_.class_weight == "balanced"
    with pytest.raises(SettingError, match="class_weight does not apply to PrimalPerceptron"):
        TableClassifier(rosenblatt.PrimalPerceptron(), class_weight="balanced").fit(frame, "fate")
