"""A pipeline that ends in one of our estimators, through ``to_onnx`` and through skl2onnx."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

import rosenblatt
from rosenblatt import AveragedPerceptron, DualPerceptron, Perceptron, PrimalPerceptron
from rosenblatt.errors import InputError

runtime = pytest.importorskip("onnxruntime")
skl2onnx = pytest.importorskip("skl2onnx")

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, SPECIES = load_iris(return_X_y=True)
NAMES = np.array(["甲", "b", "a"])[SPECIES]


def outputs(graph, **feed):
    return runtime.InferenceSession(graph.SerializeToString()).run(None, feed)


@pytest.mark.parametrize(
    "pipeline",
    [
        make_pipeline(StandardScaler(), Perceptron()),
        make_pipeline(make_pipeline(SimpleImputer(), PCA(2)), "passthrough", AveragedPerceptron()),
        Pipeline([("alone", Perceptron())]),
    ],
)
def test_to_onnx_takes_a_pipeline(pipeline, tmp_path):
    notes = rosenblatt.to_onnx(pipeline.fit(X, NAMES), tmp_path / "m.onnx")
    labels, scores = runtime.InferenceSession(tmp_path / "m.onnx").run(
        ["label", "scores"], {"X": X}
    )
    assert labels.tolist() == pipeline.predict(X).tolist() and "float64 matrix" in notes[0]
    np.testing.assert_allclose(scores, pipeline.decision_function(X), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(add_indicator=True), PolynomialFeatures(3), StandardScaler()],
        [SimpleImputer(strategy="median"), Binarizer(threshold=3.1)],
    ],
)
@pytest.mark.filterwarnings("ignore:Skipping features without any observed values")
def test_steps_that_skl2onnx_has_only_in_float32(steps, tmp_path):
    rows = np.column_stack([X[:, :2], np.full(len(X), np.nan)])
    rows[::7, 1] = np.nan
    pipeline = make_pipeline(*steps, AveragedPerceptron(activation="logistic")).fit(rows, SPECIES)
    rosenblatt.to_onnx(pipeline, tmp_path / "m.onnx", probabilities=True)
    (ours,) = runtime.InferenceSession(tmp_path / "m.onnx").run(["probabilities"], {"X": rows})
    np.testing.assert_allclose(ours, pipeline.predict_proba(rows), rtol=0, atol=1e-9)


def test_a_column_transformer_may_name_its_columns(tmp_path):
    rows = pd.DataFrame(X.round(), columns=list("abcd"))
    inner = make_column_transformer((StandardScaler(), ["d"]), remainder="passthrough")
    columns = make_column_transformer(
        (make_pipeline(inner, PCA(1)), ["b", "d"]),
        (OneHotEncoder(), slice("a", "b")),
        remainder="passthrough",
    )
    pipeline = make_pipeline(columns, Perceptron()).fit(rows, SPECIES)
    rosenblatt.to_onnx(pipeline, tmp_path / "m.onnx")
    (ours,) = runtime.InferenceSession(tmp_path / "m.onnx").run(["scores"], {"X": rows.to_numpy()})
    np.testing.assert_allclose(ours, pipeline.decision_function(rows), rtol=1e-9, atol=1e-9)
    assert columns.transformers_[0][2] == ["b", "d"]


@pytest.mark.parametrize("column", ["name", 1])
def test_a_pipeline_that_reads_text_is_refused(column, tmp_path):
    rows = pd.DataFrame({"length": X[:, 0], "name": (SPECIES + 1).astype(str)})
    columns = make_column_transformer((OneHotEncoder(), [column]), remainder="passthrough")
    pipeline = make_pipeline(columns, Perceptron()).fit(rows, SPECIES)
    with pytest.raises(InputError, match="cannot be exported"):
        rosenblatt.to_onnx(pipeline, tmp_path / "m.onnx")


def test_a_pipeline_that_cannot_be_exported_is_refused(tmp_path):
    for pipeline, message in [
        (make_pipeline(FunctionTransformer(np.log), Perceptron()), "skl2onnx does not convert"),
        (make_pipeline(StandardScaler(), DualPerceptron(kernel="rbf", max_iter=1)), "rbf kernel"),
        (make_pipeline(StandardScaler(), PCA()), "not a PCA"),
    ]:
        with pytest.raises(InputError, match=message):
            rosenblatt.to_onnx(pipeline.fit(X, SPECIES), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("y", [NAMES, SPECIES == 1, SPECIES + 5])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_skl2onnx_gives_labels_and_probabilities(y, dtype):
    pipeline = make_pipeline(StandardScaler(), AveragedPerceptron(activation="logistic")).fit(X, y)
    graph = skl2onnx.to_onnx(pipeline, X[:1].astype(dtype))
    labels, probabilities = outputs(graph, X=X.astype(dtype))
    assert labels.tolist() == pipeline.predict(X).tolist() and probabilities.dtype == dtype
    tolerance = 1e-9 if dtype is np.float64 else 1e-4
    np.testing.assert_allclose(probabilities, pipeline.predict_proba(X), atol=tolerance)


def test_skl2onnx_takes_named_columns_and_options_from_the_first_call():
    class NotYetRegistered(AveragedPerceptron):
        pass

    rows = pd.DataFrame({"length": X[:, 0], "name": NAMES})
    columns = make_column_transformer((StandardScaler(), ["length"]), (OneHotEncoder(), ["name"]))
    estimator = NotYetRegistered(activation="logistic")
    pipeline = make_pipeline(columns, estimator).fit(rows, X[:, 1] > 3)
    options = {id(estimator): {"zipmap": False, "raw_scores": True}}
    graph = skl2onnx.to_onnx(pipeline, rows[:1], options=options, target_opset=13)
    labels, scores = outputs(graph, length=X[:, :1], name=NAMES[:, None].astype(object))
    assert labels.tolist() == pipeline.predict(rows).tolist()
    np.testing.assert_allclose(scores[:, 1], pipeline.decision_function(rows), atol=1e-4)


@pytest.mark.parametrize(("kind", "label"), [(PrimalPerceptron, 1), (Perceptron, 0)])
def test_skl2onnx_decides_a_score_of_zero_as_predict_does(kind, label):
    estimator = kind(fit_intercept=False).fit([[-1], [1]], [0, 1])
    zero = np.zeros((1, 1))
    graph = skl2onnx.to_onnx(estimator, zero, options={"zipmap": False})
    assert outputs(graph, X=zero)[0].tolist() == [label] == estimator.predict(zero).tolist()
