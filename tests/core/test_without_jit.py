"""With NUMBA_DISABLE_JIT=1 the plain loops run as Python, and give the compiled run's result."""

import inspect
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from rosenblatt.common.settings import DeltaSettings, DualSettings, PrimalSettings
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers import train

COMMAND = "from rosenblatt.cli.main import main; main()"
CORPUS = "the DET\ndog NOUN\nruns VERB\n\na DET\nrun NOUN\nends VERB\n\ndogs NOUN\nrun VERB\n\n" * 4
# The rows are wide enough, and the runs long enough, for the compiled fits to take shortcuts.
FITS = """
import warnings
import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from rosenblatt import AveragedPerceptron, DeltaRulePerceptron, DualPerceptron, Perceptron

warnings.simplefilter("ignore", ConvergenceWarning)
random = np.random.default_rng(0)
X = random.normal(size=(30, 17))
y = random.integers(3, size=30)
fits = [
    (Perceptron(max_iter=40, tol=None), X),
    (Perceptron(max_iter=1), X.astype(np.float32)),
    (Perceptron(max_iter=3, penalty="elasticnet"), sparse.csr_array(X.astype(np.float32))),
    (AveragedPerceptron(max_iter=3), X.astype(np.float32)),
    (DeltaRulePerceptron(max_iter=3), X),
    (DualPerceptron(max_iter=3, cache_size=0.001), X),
]
for model, rows in fits:
    model.fit(rows, y)
    print(model.coef_.tolist(), model.intercept_.tolist(), model.history_["loss"].tolist())
"""


def run(code, *arguments, folder, disables_jit):
    """Run Python with warnings as errors, and return what it printed."""
    environment = os.environ | {"NUMBA_DISABLE_JIT": str(int(disables_jit))}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "command",
    [
        "train iris --epochs 2 --eta 1 --units linear",
        # Rules come with curves. Plain Python would be slow to grow them for each fold.
        "train iris --epochs 2 --eta 1 --units rules --holdout 0",
        "train-tagger corpus.txt",
    ],
)
def test_a_command_writes_the_same_model(command, tmp_path):
    arguments = command.split()
    (tmp_path / "corpus.txt").write_text(CORPUS)
    run(COMMAND, *arguments, "-o", "compiled.model", folder=tmp_path, disables_jit=False)
    run(COMMAND, *arguments, "-o", "plain.model", folder=tmp_path, disables_jit=True)
    assert (tmp_path / "plain.model").read_bytes() == (tmp_path / "compiled.model").read_bytes()


@pytest.mark.parametrize(
    "given", [[COMMAND, "trace", "textbook", "--order", "shuffle"], [FITS]], ids=["trace", "fits"]
)
def test_the_same_numbers_are_printed(given, tmp_path):
    compiled = run(*given, folder=tmp_path, disables_jit=False)
    assert compiled
    assert run(*given, folder=tmp_path, disables_jit=True) == compiled


def test_a_trace_of_a_few_points_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert run(COMMAND, "trace", "textbook", folder=tmp_path, disables_jit=False)
    assert not list(tmp_path.rglob("*.loop"))


@pytest.mark.parametrize("settings_type", [PrimalSettings, DualSettings, DeltaSettings])
def test_a_tiny_watched_run_gets_the_weights_of_a_compiled_one(settings_type):
    X = np.random.default_rng(0).normal(size=(5, 2))
    dataset = Dataset(X, np.array([0, 1, 1, 0, 1]), np.array([0, 1]))
    settings = settings_type(max_iter=50, eta0=0.1)
    loops = []
    watcher = SimpleNamespace(after_update=lambda run, row: loops.append(run.learner.loop))
    watched = train(dataset, settings, callbacks=[watcher])
    assert inspect.isfunction(loops[0])
    compiled = train(dataset, settings)
    assert watched.outcome.loss.tolist() == compiled.outcome.loss.tolist()
    assert watched.model.coef.tolist() == compiled.model.coef.tolist()
