"""When Numba's private parts change or vanish, a fit loses speed and nothing else."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from plain_loops import quietly
from shortcuts import count_calls

from rosenblatt import PrimalPerceptron
from rosenblatt.core import jit
from rosenblatt.core.fast import margin_cache, quantized, selector

# Numba first loads its own parts, which need what is then taken away.
START = """
import json, sys, numba, numpy as np
from numba.core import boxing, caching, cpu
from numba.core.registry import cpu_target
cpu_target.target_context.refresh()
"""
FIT = """
from rosenblatt.core.jit import failed_shortcuts
from rosenblatt.common.settings import PrimalSettings
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers import train
X, y = map(np.array, json.load(sys.stdin))
fit = train(Dataset(X, y, np.arange(2)), PrimalSettings(max_iter=9))
print(json.dumps([fit.model.coef.tolist(), fit.outcome.loss.tolist(), failed_shortcuts]))
"""
#: What breaks, whether a disk cache is left, and whether the shortcuts are.
BREAKS = {
    "the cache's base class, and options": (
        "del caching.NullCache, cpu._options_mixin._nrt, cpu._options_mixin.forceinline",
        False,
        True,
    ),
    "what reads and writes the cache, and what the lanes import": (
        "del caching.CompileResultCacheImpl, numba.extending.lower_builtin",
        False,
        False,
    ),
    "what the lanes call": (
        "from rosenblatt.core.jit import lanes\nlanes.cgutils = object()",
        True,
        False,
    ),
}
X = np.random.default_rng(0).normal(size=(40, 32))
X[-1], Y = X[-2], np.arange(40) % 2


@pytest.mark.parametrize(("code", "has_cache", "has_shortcuts"), BREAKS.values(), ids=BREAKS)
def test_a_fit_survives(code, has_cache, has_shortcuts, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", START + code + FIT],
        input=json.dumps([X.tolist(), Y.tolist()]),
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    model = quietly(PrimalPerceptron(max_iter=9), X, Y)
    failed = [] if has_shortcuts else ["primal_pass_with_vector_sum"]
    assert json.loads(done.stdout) == [
        model.coef_.tolist(),
        model.history_["loss"].tolist(),
        failed,
    ]
    assert done.stderr.count("slower loops") == len(failed)
    assert bool(list(tmp_path.rglob("*.loop"))) == has_cache


@pytest.fixture
def failed(monkeypatch):
    names = []
    for module in (jit, selector):
        monkeypatch.setattr(module, "failed_shortcuts", names)
    return names


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (quantized, "quantize"),
        (quantized, "quantized_pass"),
        (margin_cache, "cached_margin_epochs"),
    ],
)
def test_a_shortcut_may_fail_in_the_middle_of_a_fit(module, name, failed, monkeypatch):
    model = PrimalPerceptron(max_iter=50_000, order="shuffle", random_state=0)
    expected = quietly(model, X, Y).history_
    monkeypatch.setattr(selector, "_gains_from_quantizing", lambda *_: module is quantized)
    monkeypatch.setattr(module, name, jit.compiled(lambda *_: object(), "broken"))
    np.testing.assert_equal(quietly(model, X, Y).history_, expected)
    calls = count_calls(monkeypatch)
    quietly(model.set_params(max_iter=2), X, Y)
    assert failed == ["broken"] and not calls


def test_an_error_after_a_loop_has_run_is_not_taken_for_a_failure_to_compile(failed):
    @jit.compiled
    def count(calls):
        calls[0] += 1
        raise TimeoutError

    with pytest.raises(TimeoutError):
        jit.call_shortcut(count, calls := np.zeros(1))
    assert calls[0] == 1 and not failed
