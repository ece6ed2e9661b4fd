"""Python must get to see a signal at least once a second, whichever loop is running.

The clock is this thread's processor time, which a busy machine does not stretch.
"""

import signal
import time

import numpy as np
import pytest
from scipy import sparse
from shortcuts import count_calls
from sklearn.base import clone

from rosenblatt import AveragedPerceptron, DualPerceptron, Perceptron, PrimalPerceptron
from rosenblatt.common.progress import Progress, compile_listeners

pytestmark = [
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


def noise(rows, columns, classes=2, entries=None):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, entries or columns))
    if entries:
        indices = random.integers(columns, size=X.size, dtype=np.int32)
        indptr = np.arange(rows + 1, dtype=np.int32) * entries
        X = sparse.csr_array((X.ravel(), indices, indptr), (rows, columns))
    return X, random.integers(classes, size=rows)


#: Each fit's model, the shape of its data, and the shortcut that it must take.
FITS = {
    "margin cache": (Perceptron(tol=None, shuffle=False), (100, 20), "calls with margins"),
    "margin cache, primal": (PrimalPerceptron(), (100, 20), "calls with margins"),
    "epochs in one call": (Perceptron(tol=None), (2000, 3), "repeated_primal_pass"),
    "epochs in one call, dual": (DualPerceptron(), (200, 3), "repeated_dual_pass"),
    "quantized rows": (Perceptron(tol=None), (20_000, 128), "quantized_pass"),
    "sparse rows": (Perceptron(tol=None), (40_000, 2**18, 2, 40), "primal_pass_with_prefetch"),
    "threads": (Perceptron(tol=None, n_jobs=2), (20_000, 10, 3), "primal_pass_with_prefetch"),
    "a penalty": (Perceptron(tol=None, penalty="elasticnet"), (500, 50), "repeated_penalised_pass"),
    "a penalty that rescales at every row": (
        Perceptron(tol=None, penalty="l2", alpha=1),
        (40_000, 2**18, 2, 3),
        "penalised_pass_with_prefetch",
    ),
    "many classes": (AveragedPerceptron(), (5000, 100, 1000), "joint_pass_with_prefetch"),
    "primal": (PrimalPerceptron(), (20_000, 50), "primal_pass_with_vector_sum"),
    "batch": (PrimalPerceptron(order="batch"), (20_000, 50), None),
    "kernel": (DualPerceptron(kernel="poly", degree=2), (6000, 20), "DelayedUpdates"),
}
_MAX_SECONDS_WITHOUT_SHORTCUT = 5


@pytest.mark.parametrize(("model", "shape", "shortcut"), FITS.values(), ids=FITS)
def test_an_endless_fit_is_interrupted_within_a_second(model, shape, shortcut, monkeypatch):
    calls = count_calls(monkeypatch)
    X, y = noise(*shape)
    model = clone(model).set_params(max_iter=10**12)
    ticks = []
    advance = Progress.advance
    training = []  # when each call of a loop ended, since the last compilation

    def note_a_call(progress, visits):
        training.append(time.process_time())
        advance(progress, visits)

    def tick(*_):
        ticks.append(time.thread_time())
        seconds = 0.3 if not shortcut or calls[shortcut] else _MAX_SECONDS_WITHOUT_SHORTCUT
        if training and time.process_time() - training[0] > seconds:
            training.clear()
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "advance", note_a_call)
    compile_listeners.append(training.clear)
    before = signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        compile_listeners.remove(training.clear)
    assert not shortcut or calls[shortcut]
    assert np.diff(ticks).max() < 1
    assert not hasattr(model, "classes_")
