"""What the three estimators promise as estimators: input, threads, starts and files."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from plain_loops import DATA, KEEPS, ORDERS, decimals, quietly
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import rosenblatt
from rosenblatt import DeltaRulePerceptron, DualPerceptron, PrimalPerceptron
from rosenblatt.errors import InputError, SettingError

FORMS = [PrimalPerceptron, DualPerceptron, DeltaRulePerceptron]
VARIANTS = [
    *(PrimalPerceptron(keep=keep, margin=0.1) for keep in KEEPS),
    *(DualPerceptron(keep=keep, kernel=kernel) for keep in KEEPS for kernel in ("linear", "poly")),
    DeltaRulePerceptron(activation="strict_step"),
]
FLOAT_VARIANTS = [DualPerceptron(kernel="rbf"), DualPerceptron(kernel="rbf", keep="vote")]


def fitted_attributes(model):
    """Everything that a fit published, in a form that ``==`` compares."""

    def plain(value):
        if isinstance(value, dict):
            return {name: plain(part) for name, part in value.items()}
        if hasattr(value, "start"):
            return [plain(vars(step)) for step in (value.start, *value)]
        value = value.toarray() if sparse.issparse(value) else value
        return (value.dtype.kind, value.tolist()) if isinstance(value, np.ndarray) else value

    return {name: plain(value) for name, value in vars(model).items() if name.endswith("_")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        DualPerceptron(max_iter=50),
        DualPerceptron(max_iter=20, kernel="rbf", keep="vote"),
        DeltaRulePerceptron(max_iter=50),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("variant", VARIANTS + FLOAT_VARIANTS, ids=repr)
def test_sparse_input_and_threads_change_no_bit(variant, order):
    X, y = decimals(2, rows=40, columns=9, classes=3)
    model = clone(variant).set_params(order=order, eta0=0.1, max_iter=8, random_state=1)
    expected = fitted_attributes(quietly(model, X, y))
    labels = model.predict(X)
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=3)
    for rows in (sparse.csr_array(X), np.asfortranarray(X)):
        assert fitted_attributes(quietly(model, rows, y)) == expected
        assert np.array_equal(model.predict(X), labels)


@pytest.mark.parametrize("variant", VARIANTS + FLOAT_VARIANTS, ids=repr)
def test_each_class_is_trained_against_the_rest(variant):
    X = np.random.default_rng(0).normal(size=(30, 4))
    y = np.arange(30) % 3
    model = clone(variant).set_params(max_iter=5)
    parts = [quietly(clone(model), X, y == k) for k in range(3)]
    scores = np.column_stack([part.decision_function(X) for part in parts])
    assert quietly(model, X, y).decision_function(X) == pytest.approx(scores)
    assert model.n_updates_ == sum(part.n_updates_ for part in parts)


def test_float32_rows_are_summed_in_float64():
    X, y = decimals(0, rows=30)
    X = X.astype(np.float32)
    for variant in [*VARIANTS, *FLOAT_VARIANTS, DeltaRulePerceptron(activation=np.tanh)]:
        model = clone(variant).set_params(eta0=0.1, max_iter=4)
        expected = fitted_attributes(quietly(model, X.astype(np.float64), y))
        assert fitted_attributes(quietly(model, X, y)) == expected


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "variant",
    [*VARIANTS, *FLOAT_VARIANTS, *(clone(each).set_params(exact=True) for each in VARIANTS)],
    ids=repr,
)
def test_saved_models_come_back_whole(variant, classes, tmp_path):
    X, y = decimals(0, classes=classes)
    X = sparse.csr_array(X) if classes == 3 else pd.DataFrame(X, columns=["a", "b", "c"])
    model = clone(variant).set_params(max_iter=3, eta0=Fraction(1, 3), trace=classes == 2)
    rosenblatt.save(quietly(model, X, np.array(list("xyz"))[y]), tmp_path / "m")
    for copy in (rosenblatt.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), copy.get_params()) == (type(model), model.get_params())
        assert fitted_attributes(copy) == fitted_attributes(model)
        assert np.array_equal(copy.decision_function(X), model.decision_function(X))
        assert np.array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize("keep", KEEPS)
def test_a_precomputed_kernel_is_saved_and_cross_validated(keep, tmp_path):
    X, y = DATA["iris2d"]
    model = DualPerceptron(kernel="precomputed", keep=keep)
    gram = rbf_kernel(X)
    rosenblatt.save(model.fit(gram, y), tmp_path / "m")
    scores = rosenblatt.load(tmp_path / "m").decision_function(sparse.csr_array(gram))
    assert scores == pytest.approx(model.decision_function(gram))
    assert cross_val_score(model, gram, y, cv=2).min() > 0.9


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (DualPerceptron(kernel=rbf_kernel), r"kernel \(rbf_kernel\)"),
        (DeltaRulePerceptron(activation=np.tanh, max_iter=2), r"activation \(tanh\)"),
    ],
)
def test_save_refuses_a_callable_by_name(model, name, tmp_path):
    with pytest.raises(InputError, match=name):
        rosenblatt.save(quietly(model, *DATA["and"]), tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("exact", [False, True])
def test_starting_points(form, exact):
    X, y = DATA["textbook"]
    own, size = ("alpha", 3) if form is DualPerceptron else ("coef", 2)

    def start(value, **more):
        model = form(trace=True, exact=exact, **{f"{own}_init": value}, **more).fit(X, y)
        return [float(each) for each in getattr(model.trace_.start, own)]

    given = np.arange(size) / 2
    assert start(given) == start([given]) == given.tolist() == [0, 0.5, 1][:size]
    drawn = start("random", random_state=1)
    assert drawn == start("random", random_state=1) != start("random", random_state=2)
    assert all(0 < each < 1 for each in drawn)
    for bad in ([1], [1] * 5, [np.nan] * size, ["a"] * size, [None] * size, [[1], [1, 2]], "zero"):
        with pytest.raises(SettingError, match=f"{own}_init"):
            start(bad)


def test_a_refit_drops_what_the_new_fit_lacks():
    model = DualPerceptron(exact=True, trace=True).fit(*DATA["textbook"])
    model.set_params(exact=False, trace=False, kernel="rbf").fit(*DATA["textbook"])
    assert not {"coef_", "exact_coef_", "exact_alpha_", "trace_", "gram_"} & set(vars(model))
