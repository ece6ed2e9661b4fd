"""rosenblatt.distributed.fit, on a real cluster of two processes."""

import os
import signal
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

import rosenblatt
from rosenblatt import AveragedPerceptron, Perceptron, PrimalPerceptron
from rosenblatt.distributed import fit
from rosenblatt.errors import InputError

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore:Sending large graph")


def cut(X, y, parts=8):
    rows = -(-len(y) // parts)
    return da.from_array(X, (rows, -1), asarray=False, name=False), da.from_array(y, rows)


def by_label(X, y):
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def same_weights(one, other):
    assert one.coef_.any()
    same_coef = np.array_equal(one.coef_, other.coef_)
    return same_coef and np.array_equal(one.intercept_, other.intercept_)


@pytest.fixture(scope="module")
def digits():
    return load_digits(return_X_y=True)


@pytest.fixture(scope="module")
def adult(shared):
    folder = shared / "data" / "tabular"
    train = pd.read_csv(folder / "adult.data.gz", header=None)
    both = pd.concat([train, pd.read_csv(folder / "adult.test.gz", header=None, skiprows=1)])
    y = both.pop(14).str.contains(">").to_numpy()
    numbers = both.select_dtypes("number")
    both[numbers.columns] = (numbers - numbers.mean()) / numbers.std()
    X = pd.get_dummies(both).to_numpy(float)
    n = len(train)
    return X[:n], y[:n], X[n:], y[n:]


@pytest.fixture(scope="module")
def mnist(shared):
    with np.load(shared / "data" / "digits" / "mnist.npz") as arrays:
        X, X_test = (
            sparse.csr_array(arrays[name].reshape(-1, 784)) / 255 for name in ("x_train", "x_test")
        )
        return X, arrays["y_train"], X_test, arrays["y_test"]


@pytest.mark.parametrize(("data", "points"), [("adult", 0.5), ("mnist", 1)])
def test_eight_parts_are_as_accurate_as_one_machine(client, request, data, points):
    X, y, X_test, y_test = request.getfixturevalue(data)
    alone = AveragedPerceptron().fit(X, y).score(X_test, y_test)
    for rows in ((X, y), by_label(X, y)):
        mixed = fit(AveragedPerceptron(), *cut(*rows)).score(X_test, y_test)
        assert abs(mixed - alone) <= points / 100


def test_the_number_of_workers_does_not_show(client, two_workers, digits):
    arrays = cut(*by_label(*digits), parts=11)
    models = [AveragedPerceptron(max_iter=3), AveragedPerceptron(max_iter=3, random_state=1)]
    with_two, other_seed = (fit(model, *arrays) for model in models)
    two_workers.scale(1)
    two_workers.sync(two_workers._correct_state)
    try:
        assert len(client.nthreads()) == 1
        with_one = fit(clone(with_two), *arrays)
    finally:
        two_workers.scale(2)
        # The worker must not still be starting while this test's client is closed.
        two_workers.sync(two_workers._correct_state)
    assert same_weights(with_one, with_two)
    assert not same_weights(other_seed, with_two)


def test_short_passes_go_in_groups_and_give_the_same_weights(client, digits, monkeypatch):
    from rosenblatt.learning import mixing

    arrays = cut(*digits, parts=11)
    in_groups = mixing._in_groups
    seen = []
    models = []
    monkeypatch.setattr(mixing, "_in_groups", lambda *a: seen.append(a[-1]) or in_groups(*a))
    for seconds in (0, np.inf):
        monkeypatch.setattr(mixing, "_SHORT_PASS_SECONDS", seconds)
        models.append(fit(AveragedPerceptron(max_iter=3), *arrays))
    assert len(seen) == 2 and len(seen[0]) < 11
    assert same_weights(*models)


@pytest.mark.parametrize("short_pass", [0, np.inf])
def test_a_killed_worker_changes_nothing(client, digits, monkeypatch, short_pass):
    from rosenblatt.learning.cluster import Cluster

    monkeypatch.setattr("rosenblatt.learning.mixing._SHORT_PASS_SECONDS", short_pass)
    arrays = cut(*by_label(*digits))
    unbroken = fit(AveragedPerceptron(max_iter=6), *arrays)
    pids = client.run(os.getpid)
    hand_out = Cluster.map
    epochs = []

    def map_and_kill(self, work, calls):
        tasks = hand_out(self, work, calls)
        is_epoch = "_pass" in repr(work)
        if is_epoch:
            epochs.append(tasks)
        if is_epoch and len(epochs) == 3:  # its passes have just been handed out
            holders = [key for key, held in client.has_what().items() if "_join" in str(held)]
            os.kill(pids[holders[0]], getattr(signal, "SIGKILL", signal.SIGTERM))
        return tasks

    monkeypatch.setattr(Cluster, "map", map_and_kill)
    broken = fit(AveragedPerceptron(max_iter=6), *arrays)
    assert set(client.run(os.getpid).values()) != set(pids.values())
    assert same_weights(broken, unbroken)
    assert broken.n_updates_ == unbroken.n_updates_


def test_rows_never_come_to_the_client(client, monkeypatch):
    import pickle

    X = da.random.default_rng(0).normal(size=(40_000, 10), chunks=(5000, -1))
    y = da.arange(40_000, chunks=5000) // 20_000  # sorted, so that rows are dealt
    received = []
    gather = distributed.Client._gather

    async def weighed(self, *arguments, **options):
        values = await gather(self, *arguments, **options)
        received.append(len(pickle.dumps(values)))
        return values

    monkeypatch.setattr(distributed.Client, "_gather", weighed)
    fit(AveragedPerceptron(max_iter=2), X, y)
    assert 0 < sum(received) < X.nbytes / 200


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize(
    "model",
    [
        AveragedPerceptron(shuffle=False, max_iter=4, class_weight="balanced"),
        AveragedPerceptron(shuffle=False, max_iter=2, class_weight={1: 3}, fit_intercept=False),
        PrimalPerceptron(max_iter=12, eta0=0.5, margin=3, coef_init="random", random_state=2),
        PrimalPerceptron(max_iter=12, keep="average", intercept_init=2),
    ],
)
def test_one_part_is_one_machine(client, digits, model, classes):
    X = digits[0]
    y = digits[1] % classes
    alone = clone(model).fit(X, y)
    mixed = fit(clone(model), *cut(X, y, 1))
    np.testing.assert_allclose(mixed.coef_, alone.coef_, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(mixed.intercept_, alone.intercept_, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(mixed.history_["loss"], alone.history_["loss"])
    for name in ("n_iter_", "n_updates_", "stop_reason_", "n_features_in_"):
        assert getattr(mixed, name) == getattr(alone, name)


def test_two_parts_mix_by_their_updates(client):
    # The first part updates twice, to w = 2 and b = 0; the second once, to w = 4 and b = 1.
    X = np.array([[1.0], [-1], [4], [-4]])
    y = np.array([1, 0, 1, 0])
    with pytest.warns(ConvergenceWarning):
        model = fit(PrimalPerceptron(max_iter=1), *cut(X, y, 2))
    assert (model.coef_.item(), model.intercept_.item()) == pytest.approx((8 / 3, 1 / 3))


def test_the_primal_form_says_why_it_stopped(client, digits):
    X = digits[0]
    y = np.where(digits[1] == 0, "zero", "other")
    model = fit(PrimalPerceptron(), *cut(X, y, 4))
    assert model.converged_ and model.score(X, y) == 1
    xor = np.array([[1.0, 1], [0, 0], [1, 0], [0, 1]] * 2), np.array([0, 0, 1, 1] * 2)
    with pytest.warns(ConvergenceWarning, match="cycle"):
        assert fit(PrimalPerceptron(), *cut(*xor, 2)).stop_reason_ == "cycle"


def test_the_form_of_the_arrays_does_not_show(client, digits):
    X, y = by_label(*digits)
    model = AveragedPerceptron(max_iter=2)
    dense, labels = cut(X, y, 4)
    expected = fit(clone(model), dense, labels)
    everything = labels >= 0
    forms = [
        (dense.map_blocks(sparse.csr_array), labels),
        (dense.rechunk({1: 20}).map_blocks(sparse.coo_matrix), labels.rechunk(100)),
        (dense.rechunk({1: 20}).astype(np.uint8), y),
        (dense[everything], labels[everything]),  # of unknown length
        (dense.rechunk({0: (0, *dense.chunks[0])}), labels[:, None]),
    ]
    for arrays in forms:
        assert same_weights(fit(clone(model), *arrays), expected)


def test_many_sorted_parts_are_dealt_evenly(client, monkeypatch):
    from rosenblatt.learning import mixing
    from rosenblatt.learning.cluster import Cluster
    from rosenblatt.learning.dataset import Batch

    monkeypatch.setattr(mixing, "_MAX_GROUP", 4)
    cluster = Cluster(client)
    rows = np.arange(1100)
    parts = [cluster.share(Batch(ids[:, None], ids // 100)) for ids in np.split(rows, 11)]
    dealt = cluster.results(mixing.rebalance(cluster, parts, seed=0))
    whole = Batch.join(*dealt)
    assert sorted(whole.X.ravel()) == rows.tolist()
    assert (whole.labels == whole.X.ravel() // 100).all()
    assert all(np.bincount(part.labels, minlength=11).min() >= 4 for part in dealt)


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "Float64", "boolean", "category", "string"])
def test_labels_of_pandas_own_types_can_be_scored(client, dtype):
    dd = pytest.importorskip("dask.dataframe")
    X = pd.DataFrame({"x": [-2, 2, -1, 1] * 10}, dtype="Int64")
    y = pd.Series([0, 1] * 20).astype(dtype)
    model = fit(AveragedPerceptron(max_iter=2), dd.from_pandas(X, 2), dd.from_pandas(y, 2))
    assert model.score(X, y) == 1


def test_the_model_saves_and_goes_on_learning(client, digits, tmp_path):
    X, y = digits
    model = fit(AveragedPerceptron(max_iter=5), *cut(X, y))
    rosenblatt.save(model, tmp_path / "digits.model")
    loaded = rosenblatt.load(tmp_path / "digits.model")
    assert same_weights(loaded, model)
    loaded.partial_fit(X[:1], y[:1])  # one more visit barely moves a mean over thousands
    assert 0 < np.abs(loaded.coef_ - model.coef_).max() < 1e-3 * np.abs(model.coef_).max()


def spoilt(array, place, value):
    array = array.astype(type(value) if isinstance(value, float) else object)
    array[place] = value
    return array


ROWS = np.arange(24.0).reshape(12, 2)
LABELS = np.arange(12) % 2


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (AveragedPerceptron(), spoilt(ROWS, (7, 1), np.nan), LABELS, "NaN in row 7, column 1"),
        (AveragedPerceptron(), spoilt(ROWS, (7, 1), "a"), LABELS, "real numbers"),
        (AveragedPerceptron(), ROWS, spoilt(LABELS, 9, np.nan), "no label in row 9"),
        (AveragedPerceptron(), ROWS, spoilt(LABELS, 9, None), "row 9 has None"),
        (AveragedPerceptron(), ROWS, spoilt(LABELS, 9, "a"), "row 9 has 'a'"),
        (AveragedPerceptron(), ROWS, spoilt(LABELS, slice(8, 12), "a"), "mixes text"),
        (AveragedPerceptron(), ROWS, LABELS * 0, "only one class"),
        (AveragedPerceptron(), ROWS, LABELS + 0.5, "continuous"),
        (AveragedPerceptron(), ROWS, LABELS[:11], "12 rows and y has 11"),
        (AveragedPerceptron(), ROWS * 1e200, LABELS, "overflow"),
        (PrimalPerceptron(), ROWS * 1e200, LABELS, "overflow in epoch 1"),
        (AveragedPerceptron(class_weight={1: -1}), ROWS, LABELS, "negative for 1"),
        (PrimalPerceptron(keep="vote"), ROWS, LABELS, "keep must be 'last' or 'average'"),
        (PrimalPerceptron(order="batch"), ROWS, LABELS, "order must be"),
        (PrimalPerceptron(exact=True), ROWS, LABELS, "exact must be False"),
        (Perceptron(), ROWS, LABELS, "not a Perceptron"),
    ],
)
def test_bad_input_is_named(client, model, X, y, message):
    with pytest.raises(InputError, match=message):
        fit(model, *cut(X, y, 3))
    assert not hasattr(model, "classes_")


def test_what_is_missing_is_named(monkeypatch):
    with pytest.raises(InputError, match="must be a Dask array"):
        fit(AveragedPerceptron(), ROWS, LABELS)
    with pytest.raises(InputError, match="no Dask client"):
        fit(AveragedPerceptron(), *cut(ROWS, LABELS))
    for name in [name for name in sys.modules if name.startswith("rosenblatt.learning.cluster")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r"pip install 'rosenblatt\[dask\]'"):
        fit(AveragedPerceptron(), ROWS, LABELS)


def test_a_cluster_without_workers_is_not_awaited_for_ever(monkeypatch):
    monkeypatch.setattr("rosenblatt.learning.cluster.SECONDS_WITHOUT_WORKERS", 0)
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=options
        ) as cluster,
        cluster.get_client(),
        pytest.raises(InputError, match=r"no worker .* dask worker tcp://127"),
    ):
        fit(AveragedPerceptron(), *cut(ROWS, LABELS))
