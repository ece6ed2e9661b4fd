"""The positive class is the one that a person would mean, and no number flips in silence."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import linear_model, metrics
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.utils import estimator_checks

import rosenblatt
from rosenblatt import (
    AveragedPerceptron,
    DeltaRulePerceptron,
    DualPerceptron,
    Perceptron,
    PrimalPerceptron,
    TableClassifier,
    check_separability,
    plot,
)
from rosenblatt.common.options import Goal
from rosenblatt.common.progress import Progress
from rosenblatt.errors import DataWarning, InputError
from rosenblatt.features.labels import default_positive
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.file import read_model
from rosenblatt.tables.config import ModelConfig
from rosenblatt.tables.targets import stored_target
from rosenblatt.tables.targets.classes import ClassTarget

BOOK = [[3, 3], [4, 3], [1, 1]]
SIGNS = [("+1", "-1"), ("+", "-"), ("正", "负"), ("＋1", "－1"), ("正类", "负类"), ("y=+1", "y=−1")]
BY_SENSE = (
    "1|0; 1|-1; 1.0|0.0; ＋|－; Yes|no; TRUE|false; Y|n; T|f; pos|neg; Positive|negative; ja|nein; "
    "是|否; 有|无; 阳性|阴性; 正例|反例; 正面|负面; 合格|不合格; 已付款|未付款; "
    "垃圾邮件|非垃圾邮件; "
    "fraud|not fraud; fraud|non-fraud; Churn|NoChurn; paid|unpaid; has_disease|no_disease; "
    "will buy|won't buy; Pneumonia|No Finding; HER2+|HER2-; class-1|class-0; y=1|y=-1"
)
WITHOUT_SENSE = "ham|spam; f|m; N|S; 1|2; 2|10; 正常|异常; 亚洲|非洲; female|male; No. 1|No. 2; a|A"


def positive_of(labels, sizes):
    return labels[default_positive(np.array(labels, object), np.array(sizes))]


def frauds(rows=400, seed=0):
    random = np.random.default_rng(seed)
    amount = random.normal(size=rows).round(3)
    is_fraud = amount + 0.5 * random.normal(size=rows) > 1.3
    label = np.where(is_fraud, "fraud", "legit")
    return pd.DataFrame({"noise": random.normal(size=rows).round(3), "amount": amount, "y": label})


@pytest.fixture(scope="module")
def fraud_model():
    return TableClassifier(units="linear").fit(frauds(), "y")


@pytest.fixture
def fraud_files(cli):
    frauds().to_csv("d.csv", index=False)
    assert cli("train", "d.csv", "--units", "linear", "-o", "m").code == 0


# The rule


@pytest.mark.parametrize("pair", BY_SENSE.split("; "))
def test_sense_comes_before_rarity_and_order(pair):
    plus, minus = pair.split("|")
    assert positive_of([plus, minus], [99, 1]) == positive_of([minus, plus], [1, 99]) == plus


@pytest.mark.parametrize("pair", WITHOUT_SENSE.split("; "))
def test_without_a_sense_a_minority_is_positive_and_else_the_later(pair):
    labels = pair.split("|")
    assert positive_of(labels, [39, 61]) == labels[0]
    assert positive_of(labels, [40, 60]) == positive_of(labels, [99, 1]) == labels[1]


# The textbook


@pytest.mark.parametrize(("plus", "minus"), [*SIGNS, ("Yes", "no")])
def test_trace_has_the_books_signs(cli, write, plus, minus):
    write("d.csv", f"x1,x2,y / 3,3,{plus} / 4,3,{plus} / 1,1,{minus}")
    for data in (["d.csv"], ["--points", f"(3,3) {plus}; (4,3) {plus}; (1,1) {minus}"]):
        done = cli("trace", *data)
        assert "w = (1, 1), b = -3" in done.out.replace("−", "-")
        assert "--positive" not in done.err


def test_trace_says_when_it_goes_by_rarity(cli):
    done = cli("trace", "--points", "(3,3) b; (4,3) b; (1,1) a")
    assert "Class a is positive" in done.out
    assert "--positive b" in done.err


@pytest.mark.parametrize("name", ["序号", "id", "No.", "#"])
def test_trace_leaves_out_the_numbers_of_the_rows(cli, write, name):
    write("d.csv", f"{name},x1,x2,y / 1,3,3,+1 / 2,4,6/2,+1 / 3,1,1,-1")
    assert "w = (1, 1), b = -3" in cli("trace", "d.csv").out.replace("−", "-")
    assert "3 columns" in cli("trace", "d.csv", "--features", f"{name},x1,x2").out


def test_trace_keeps_a_coordinate_that_counts(cli, write):
    write("d.csv", "x1,x2,y / 1,3,+1 / 2,3,+1 / 3,1,-1")
    assert "2 columns" in cli("trace", "d.csv").out


def test_the_progress_of_one_class_against_the_rest_ends_full(cli, monkeypatch):
    shares = []
    advance = Progress.advance

    def watched(progress, work):
        advance(progress, work)
        shares.append(progress.share)

    monkeypatch.setattr(Progress, "advance", watched)
    assert cli("separable", "iris", "--positive", "setosa").code == 0
    assert shares[-1] == 1


@pytest.mark.parametrize(("plus", "minus"), SIGNS)
def test_signs_as_text_are_refused_where_they_would_flip(plus, minus):
    y = [plus, plus, minus]
    kinds = [PrimalPerceptron, DualPerceptron, DeltaRulePerceptron, AveragedPerceptron]
    calls = [kind().fit for kind in kinds] + [check_separability, plot.separability]
    calls.append(lambda X, y: plot.player(PrimalPerceptron(), X, y))
    calls.append(lambda X, y: AveragedPerceptron().partial_fit(X, y, classes=y))
    for call in calls:
        with pytest.raises(InputError, match="Pass numbers"):
            call(BOOK, y)


@pytest.mark.parametrize("pair", ["yes|no", "Yes|no", "spam|ham", "1|-1", "正面|负面", "A+|A-"])
def test_ordinary_labels_keep_scikit_learns_order(pair):
    y = [pair.split("|")[place] for place in (0, 0, 1)]
    model = PrimalPerceptron().fit(BOOK, y)
    assert (model.classes_.tolist(), model.predict(BOOK).tolist()) == (sorted(set(y)), y)


def test_perceptron_stays_scikit_learns_and_a_plot_has_the_books_sides():
    y = ["+1", "+1", "-1"]
    ours = Perceptron().fit(BOOK, y)
    assert ours.coef_.tolist() == linear_model.Perceptron().fit(BOOK, y).coef_.tolist()
    ax = plot.boundary(ours, BOOK, y, ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["-1", "+1"]


def test_a_table_takes_signs_as_text():
    model = TableClassifier(PrimalPerceptron()).fit(BOOK, ["+1", "+1", "-1"])
    assert (model.positive_, model.predict(BOOK).tolist()) == ("+1", ["+1", "+1", "-1"])


# Tables


def test_predict_speaks_of_the_rare_class_and_names_it(cli, fraud_files):
    top = cli("predict", "m", "d.csv", "--limit", 5, "--probabilities", "--scores").frame
    assert list(top) == ["row", "prediction", "probability_fraud", "score_fraud"]
    assert (frauds().amount[top.row - 1] > 1.5).all()
    assert np.allclose(top.probability_fraud, 1 / (1 + np.exp(-top.score_fraud)), atol=1e-5)
    assert top.probability_fraud.min() > 0.5
    named = cli("predict", "m", "d.csv", "--probabilities", "--positive", "legit").frame
    assert named.probability.mean() == pytest.approx((frauds().y == "legit").mean(), abs=0.03)


def test_the_plain_names_stay_for_the_later_class(cli):
    frauds().replace({"fraud": "spam", "legit": "ham"}).to_csv("d.csv", index=False)
    assert "positive" not in cli("train", "d.csv", "--units", "linear", "-o", "m").err
    assert list(cli("predict", "m", "d.csv", "--probabilities").frame)[1] == "probability"


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_a_goal_is_met_for_the_rare_class(cli, flags):
    frauds(1000).to_csv("d.csv", index=False)
    cli("train", "d.csv", "--units", "linear", "--threshold", "recall=0.9", "-o", "m", *flags)
    report = cli("evaluate", "m", "d.csv", "--json").json
    assert report["positive"] == "fraud"
    assert report["per_class"]["fraud"]["recall"] > 0.85


def test_the_weights_in_json_still_speak_of_the_later_class(cli, fraud_files):
    summary = cli("inspect", "m", "--json").json
    assert summary["positive"] == "fraud"
    assert np.ravel(summary["coef"])[1] < 0 < np.ravel(summary["base_value"])[0]


def test_python_keeps_its_orders_and_its_signs(fraud_model):
    row = [{"noise": 0.0, "amount": -2.0}]
    assert (fraud_model.positive_, fraud_model.classes_.tolist()) == ("fraud", ["fraud", "legit"])
    assert fraud_model.predict_proba(row)[0, 1] > 0.99
    total = sum(reason["contribution"] for reason in fraud_model.explain(row)[0])
    assert fraud_model.base_value_ + total == pytest.approx(fraud_model.decision_function(row))


def test_a_threshold_warns_of_its_class_unless_that_is_named(fraud_model):
    X = frauds().drop(columns="y")
    expected = np.where(fraud_model.predict_proba(X)[:, 0] >= 0.1, "fraud", "legit").tolist()
    changed = pickle.loads(pickle.dumps(fraud_model)).set_params(threshold=0.1)
    with pytest.warns(DataWarning, match="probability of 'fraud', not 'legit'"):
        assert changed.predict(X).tolist() == expected
    with pytest.warns(DataWarning, match="probability of 'fraud', not 'legit'"):
        changed.fit(frauds(), "y")
    assert changed.set_params(positive="fraud").predict(X).tolist() == expected


def test_the_default_survives_loading_saving_and_going_on(cli, fraud_files):
    rosenblatt.save(rosenblatt.load("m"), "again")
    assert Path("again").read_bytes() == Path("m").read_bytes()
    swapped = frauds().replace({"fraud": "legit", "legit": "fraud"})
    assert rosenblatt.load("m").partial_fit(swapped, "y").positive_ == "fraud"


def test_weights_decide_which_class_is_rare():
    model = TableClassifier().fit([[0], [1], [5], [6]], list("aabb"), sample_weight=[1, 1, 9, 9])
    assert model.positive_ == "a"


# Spellings


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("Yes,yes,yes,no", "no,yes"),
        ("Yes,Yes,YES,No,No,no", "No,Yes"),
        ("Y,Y,y,N,N,n", "N,Y"),
        ("cat,cat,Cat.,dog,bird", "bird,cat,dog"),
        ("+1,+1,＋1,-1", "+1,-1"),
        ("a,A,b", "A,a,b"),
        ("AA,Aa,aa,b", "AA,Aa,aa,b"),
        ("mW,MW,kW", "MW,kW,mW"),
        ("Yes,yes", "Yes,yes"),
    ],
)
def test_slips_of_spelling_are_one_class(cli, labels, classes):
    y = labels.split(",") * 3
    frame = pd.DataFrame({"x": np.arange(len(y)) / 2, "y": y})
    frame.to_csv("d.csv", index=False)
    for flags in ([], ["--stream"]):
        report = cli("train", "d.csv", "--json", *flags).json
        assert (sorted(report["classes"]), report["rows"]) == (classes.split(","), len(y))
    assert TableClassifier().fit(frame[["x"]], y).classes_.tolist() == classes.split(",")


def test_classes_keeps_spellings_apart(cli, write):
    write("d.csv", "x,y / " + "0.5,Yes / 1.5,yes / 1.5,yes / 2.5,no / " * 3)
    assert "--classes" in cli("train", "d.csv").err
    assert len(cli("train", "d.csv", "--classes", "Yes,yes,no", "--json").json["classes"]) == 3
    assert cli("train", "d.csv", "--classes", "yes,no", "--json").json["rows"] == 12


# Weights


@pytest.mark.parametrize("scale", [1, 0.001])
def test_weights_count_in_the_metrics(fraud_files, scale):
    model = read_model(Path("m"))
    X = frauds()[["noise", "amount"]].to_numpy()
    y = (frauds().y == "legit").to_numpy(int)
    weights = np.random.default_rng(1).integers(0, 300, len(y)) * float(scale)
    scores = model.scores(X)
    predicted = scores[:, 0] >= 0
    target = stored_target(model)
    measured = target.measurement(model)
    measured.add_rows(model, X, y, scores, None, weights)
    weighted = {"sample_weight": weights}
    accuracy = metrics.accuracy_score(y, predicted, **weighted)
    assert measured.accuracy == pytest.approx(accuracy)
    assert target.training_total(model, X, y, weights) == pytest.approx(accuracy * weights.sum())
    assert measured.auc == pytest.approx(metrics.roc_auc_score(y, scores[:, 0], **weighted))
    chances = 1 / (1 + np.exp(-scores[:, 0]))
    assert measured.log_loss == pytest.approx(metrics.log_loss(y, chances, **weighted))
    f1 = metrics.f1_score(y, predicted, pos_label=0, **weighted)
    assert measured.per_class()["fraud"]["f1"] == pytest.approx(f1)
    assert measured.rows == np.count_nonzero(weights)


def test_weights_count_in_a_threshold():
    config = ModelConfig(None, threshold=Goal("recall", 0.9))
    scores = np.array([[2.0], [0.0], [-2.0], [-4.0]])
    y = np.array([1, 0, 1, 0])
    target = ClassTarget(np.array([0, 1]))
    plain = Dataset(scores, y, target.classes)
    weighted = Dataset(scores, y, target.classes, np.array([99.0, 1, 1, 1]))
    assert target.tuned(config, plain, scores, None).threshold < 0.119
    assert target.tuned(config, weighted, scores, None).threshold > 0.5


def test_a_negative_weight_is_refused(fraud_model):
    for call in (TableClassifier().fit, fraud_model.score, fraud_model.partial_fit):
        with pytest.raises(InputError, match="negative in row 2"):
            call(frauds(4).drop(columns="y"), ["fraud", "legit"] * 2, sample_weight=[1, 1, -1, 1])


# Other libraries' tools


@pytest.mark.parametrize("name", ["coef_", "intercept_"])
def test_the_weights_are_only_on_the_estimator(fraud_model, name):
    with pytest.raises(AttributeError, match=f"estimator_.{name}"):
        getattr(fraud_model, name)
    with pytest.raises(AttributeError, match=f"estimator_.{name}"):
        setattr(fraud_model, name, 0)


@pytest.mark.parametrize("inner", [None, linear_model.LogisticRegression()])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_selectors_find_the_column_that_matters(inner, container):
    frame = frauds(200).assign(same=0.0)
    X = container(frame[["same", "noise", "amount"]].to_numpy())
    model = TableClassifier(inner, units="linear")
    for selector in (RFE(model, n_features_to_select=1), SelectFromModel(model)):
        assert selector.fit(X, frame.y).get_support().tolist() == [False, False, True]


def test_many_levels_come_as_a_frame():
    X = pd.DataFrame({"town": [f"town {row % 30}" for row in range(300)]}, index=range(5, 305))
    model = TableClassifier(units="linear").fit(X, np.arange(300) % 2)
    plain = model.transform(X).toarray()
    frame = model.set_output(transform="pandas").transform(X)
    assert frame.to_numpy().tolist() == plain.tolist()
    assert (frame["town = town 7"].sum(), frame.index[0]) == (10, 5)


def test_input_features_name_the_columns():
    X = [[1.5, "x1"], [None, "x1"], [7.0, "blue"], [8.5, "blue"]]
    names = TableClassifier().fit(X, list("aabb")).get_feature_names_out(["size", "tint"])
    assert names.tolist() == ["size", "size is missing", "tint = blue", "tint = x1"]
    model = TableClassifier().fit(sparse.csr_array(np.eye(2)), [0, 1])
    assert model.get_feature_names_out(["a", "b"]).tolist() == ["a", "b"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_scikit_learns_checks_of_names_and_frames(name):
    getattr(estimator_checks, name)("TableClassifier", TableClassifier())


@pytest.mark.parametrize("labels", [["x²", "x2", "z"], ["1 2", "12", "z"]])
def test_labels_that_differ_in_their_digits_stay_apart(cli, write, labels):
    rows = [f"{row},{labels[row % 3]}" for row in range(9)]
    write("d.csv", " / ".join(["x,y", *rows]))
    assert cli("train", "d.csv", "--json").json["classes"] == sorted(labels)
