"""Small inputs on which other perceptrons go wrong, each with its right result."""

import joblib
import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_iris

from rosenblatt import AveragedPerceptron, Perceptron, PrimalPerceptron
from rosenblatt.errors import ScoreOverflowError

KINDS = [Perceptron, PrimalPerceptron, AveragedPerceptron]
A = [[1], [2]]
S = [[-1], [1]]


def line(model):
    return [*model.coef_[0].tolist(), *model.intercept_.tolist()]


def test_perceptron_admits_that_it_stopped_short():
    ours = Perceptron(shuffle=False).fit([[3], [4]], [0, 1])
    assert line(ours) == line(linear_model.Perceptron(shuffle=False).fit([[3], [4]], [0, 1]))
    assert (ours.converged_, ours.stop_reason_) == (False, "no_improvement")


@pytest.mark.parametrize("kind", KINDS)
def test_the_spelling_of_labels_changes_nothing(kind):
    expected = line(kind().fit(A, [0, 1]))
    assert any(expected)
    for labels in ([-1, 1], ["no", "yes"], [False, True], [0.0, 1.0]):
        model = kind().fit(A, labels)
        assert (line(model), model.classes_.tolist()) == (expected, labels)


@pytest.mark.parametrize("kind", KINDS)
def test_64_bit_indices(kind):
    narrow = sparse.csr_array(S)
    wide = sparse.csr_array(S)
    wide.indices = wide.indices.astype(np.int64)
    wide.indptr = wide.indptr.astype(np.int64)
    assert line(kind().fit(wide, [0, 1])) == line(kind().fit(narrow, [0, 1]))
    assert line(PrimalPerceptron().fit(wide, [0, 1])) == [2, 0]


@pytest.mark.parametrize("weights", [{"1": 1, "2": 3}, {1: 1, 2: 3}, {"2": 3}])
def test_class_weights_for_labels_that_look_like_numbers(weights):
    model = Perceptron(class_weight=weights, max_iter=1, tol=None, shuffle=False)
    assert line(model.fit(S, ["1", "2"])) == [4, 2]


def test_starting_weights_stay_the_callers():
    coef = np.array([[-5.0]])
    intercept = np.array([7.0])
    models = [
        Perceptron().fit(S, [0, 1], coef_init=coef, intercept_init=intercept),
        PrimalPerceptron(coef_init=coef, intercept_init=intercept).fit(S, [0, 1]),
    ]
    assert all(model.n_updates_ > 0 for model in models)
    assert (coef.tolist(), intercept.tolist()) == ([[-5]], [7])


@pytest.mark.parametrize("kind", [Perceptron, AveragedPerceptron])
def test_a_memory_mapped_model_learns_on_and_its_file_stays(kind, tmp_path):
    path = tmp_path / "model.joblib"
    model = kind(shuffle=False).fit(S, [0, 1])
    joblib.dump(model, path)
    stored = path.read_bytes()
    mapped = joblib.load(path, mmap_mode="r").partial_fit([[3]], [0])
    assert line(mapped) == line(model.partial_fit([[3]], [0]))
    assert kind is not Perceptron or line(mapped) == [-1, -1]
    assert path.read_bytes() == stored


@pytest.mark.parametrize("y", [[0, 1, 2], [1, 2, 0]])
def test_two_partial_fits_are_two_epochs(y):
    X = np.eye(3)
    whole = AveragedPerceptron(shuffle=False, max_iter=2).fit(X, y)
    parts = AveragedPerceptron(shuffle=False).partial_fit(X, y, classes=y).partial_fit(X, y)
    assert y == [0, 1, 2] or whole.intercept_.any()
    np.testing.assert_array_equal(parts.coef_, whole.coef_)
    np.testing.assert_array_equal(parts.intercept_, whole.intercept_)


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_index_past_the_width(kind):
    X = sparse.csr_array(np.array(S, float))
    fitted = kind().fit(X, [0, 1])
    X.indices[1] = 10**9
    for call in (lambda: kind().fit(X, [0, 1]), lambda: fitted.predict(X)):
        with pytest.raises(ValueError, match="malformed"):
            call()


@pytest.mark.parametrize("model", [*(kind() for kind in KINDS), Perceptron(penalty="l2")], ids=repr)
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_score_that_overflows(model, container):
    with pytest.raises(ScoreOverflowError, match=r"overflow.*scaling"):
        model.fit(container([[1e200, 1e200], [-1e200, 2e200]]), [0, 1])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("container", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("rows", [4, 3000])
def test_a_cell_that_is_not_finite_is_named(kind, container, value, word, rows):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    y = np.arange(rows) % 2
    fitted = kind().fit([[0, 0, 1], [0, 1, 0]], [0, 1])
    X[2, 1] = value
    for call in (lambda X: kind().fit(X, y), fitted.predict, fitted.decision_function):
        with pytest.raises(ValueError, match=f"{word} in row 2, column 1"):
            call(container(X))


def test_a_negative_weight_is_named():
    with pytest.raises(ValueError, match="negative in row 1"):
        AveragedPerceptron().fit(S, [0, 1], sample_weight=[1, -1])


@pytest.mark.parametrize("kind", KINDS)
def test_one_class(kind):
    with pytest.raises(ValueError, match="only one class, 'yes'"):
        kind().fit(S, ["yes", "yes"])


def test_perceptron_on_two_irises():
    iris = load_iris()
    X = iris.data[:100, :2]
    y = iris.target[:100]
    assert line(Perceptron(eta0=0.1, tol=None).fit(X, y)) == pytest.approx([6.95, -8.73, -11.2])
    model = Perceptron().fit(X, y)
    assert (model.n_iter_, model.score(X, y), model.converged_) == (8, 0.99, False)


def test_sonar_to_convergence(shared):
    cells = np.loadtxt(shared / "data/tabular/sonar.csv", str, delimiter=",")
    X = cells[:, :-1].astype(float)
    y = cells[:, -1]
    primal = PrimalPerceptron(max_iter=10**6).fit(X, y)
    quick = Perceptron(max_iter=275_227, tol=None, shuffle=False).fit(X, y)
    for model in (primal, quick):
        assert (model.n_iter_, model.n_updates_) == (275_227, 2_729_231)
        assert (model.stop_reason_, model.intercept_[0], model.score(X, y)) == ("converged", 219, 1)
    assert line(quick) == line(primal)
    np.testing.assert_equal(quick.history_, primal.history_)
