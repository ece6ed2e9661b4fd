"""The compiled loops where they really run: odd caches, other processors, threads, odd arrays."""

import json
import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from rosenblatt import (
    AveragedPerceptron,
    DeltaRulePerceptron,
    DualPerceptron,
    Perceptron,
    PrimalPerceptron,
)

MODELS = [
    Perceptron(max_iter=5, tol=None),
    Perceptron(max_iter=5, tol=None, penalty="elasticnet"),
    PrimalPerceptron(max_iter=5),
    AveragedPerceptron(max_iter=5),
    DualPerceptron(max_iter=5),
    DeltaRulePerceptron(max_iter=5),
]
TRAIN = """
from rosenblatt.cli.main import main
main()
"""
ARGUMENTS = ["train", "textbook", "--algorithm", "primal", "--json"]


def start(cache, before=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", before + TRAIN, *ARGUMENTS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, text=True, **pipes)


def compiles(process):
    """Wait for a run, which must get every row right. Returns whether it had to compile."""
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert json.loads(out)["train_accuracy"] == 1
    return "ompiling" in err


def test_first_runs_at_once_and_then_a_damaged_cache(tmp_path):
    first_runs = [start(tmp_path) for _ in range(3)]
    assert sum(map(compiles, first_runs)) > 0
    assert not compiles(start(tmp_path))
    loops = sorted(tmp_path.rglob("*.loop"))
    assert [loop.name.split(".")[0] for loop in loops] == ["primal_pass", "shuffle"]
    code = bytearray(loops[0].read_bytes())
    code[len(code) // 2] ^= 1
    loops[0].write_bytes(code)
    assert compiles(start(tmp_path))
    assert not compiles(start(tmp_path))


def test_nowhere_to_write_a_cache(tmp_path):
    # File modes do not bind root, so every attempt to make a file or a folder is denied instead.
    before = (
        "import os, sys\n"
        "def deny(event, given):\n"
        "    is_path = event == 'open' and not isinstance(given[0], int)\n"
        "    if event == 'os.mkdir' or is_path and given[2] & os.O_CREAT:\n"
        "        raise PermissionError(30, 'Read-only file system')\n"
        "sys.addaudithook(deny)"
    )
    assert compiles(start(tmp_path / "cache", before))
    assert not list(tmp_path.iterdir())


def test_the_shortcuts_on_a_processor_without_wide_vectors():
    tests = Path(__file__).with_name("test_shortcuts.py")
    command = [sys.executable, "-m", "pytest", "-q", "-n0", tests, "-k", "near_ties or the_plane"]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_threads_fit_side_by_side():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 20))
    y = random.integers(3, size=600)

    def weights(model):
        return clone(model).fit(X, y).coef_.tobytes()

    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(weights, MODELS * 4))
    assert together == [weights(model) for model in MODELS] * 4


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def odd_rows(random):
    """An array or a sparse matrix that may be strided, swapped, empty, extreme or malformed."""
    X = random.normal(size=(random.choice([0, 1, 2, 9, 9, 9]), random.choice([0, 1, 5, 17, 17])))
    if X.size and random.random() < 0.3:
        X.flat[random.integers(X.size)] = random.choice([np.nan, np.inf, 1e308, -1e200, 5e-324])
    if random.random() < 0.5:
        forms = [unaligned, np.asfortranarray, np.flip, np.ravel, lambda X: X[None]]
        forms += [lambda X, kind=kind: X.astype(kind) for kind in (">f8", "f2", "?", "c16", "O")]
        return forms[random.integers(len(forms))](X)
    X = [sparse.csr_array, sparse.csc_array, sparse.coo_array][random.integers(3)](X)
    part = random.choice(["row", "col"] if X.format == "coo" else ["indices", "indptr", "data"])
    values = getattr(X, part).copy()
    damage = random.integers(5)
    if damage == 0 and len(values):
        values[random.integers(len(values))] = random.choice([-1, 17, 40, 2**31 - 1])
    others = {1: values[:-1], 2: values[::-1], 3: np.repeat(values, 2)[::2]}
    setattr(X, part, others.get(damage, values))
    return X


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_odd_arrays_get_a_result_or_a_value_error(model):
    random = np.random.default_rng(0)
    outcomes = set()
    for _ in range(int(os.environ.get("ROSENBLATT_CASES", 360))):
        with warnings.catch_warnings(action="ignore"):
            X = odd_rows(random)
            y = np.arange(X.shape[0] + (random.random() < 0.05)) % random.choice([2, 3])
            try:
                fitted = clone(model).fit(X, y)
                assert np.isfinite(fitted.coef_).all()
                assert set(fitted.predict(X)) <= set(y)
                outcomes.add("fitted")
                fitted.predict(odd_rows(random))
            except ValueError:
                outcomes.add("refused")
    assert outcomes == {"fitted", "refused"}
