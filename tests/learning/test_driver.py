"""The epoch driver: adding an algorithm to it, and resuming a fit on batches from any epoch."""

import copy
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from plain_loops import DATA, decimals
from shortcuts import count_calls, no_shortcuts

from rosenblatt.common.settings import ALGORITHMS, Algorithm, PrimalSettings, TextbookSettings
from rosenblatt.core.jit import compiled
from rosenblatt.core.rows import add, score_of
from rosenblatt.learning.batches import TrainingState, constants_for, one_pass
from rosenblatt.learning.dataset import Batch, Dataset
from rosenblatt.learning.one_vs_rest import fit_one_vs_rest
from rosenblatt.learning.solvers import train
from rosenblatt.learning.textbook import Solver, TextbookLearner


@compiled
def no_intercept_pass(X, y, weights, rule, rows, state):
    updates = 0
    loss = state[1]
    for i in rows:
        if y[i] * score_of(X, i, weights.w, 0.0) <= 0:
            add(X, i, rule[0] * y[i], weights.w)
            updates += 1
            loss += 1
    return len(rows), updates, updates, loss, False


class NoInterceptSolver(Solver):
    def learner(self, positive_class, start):
        return TextbookLearner(self, no_intercept_pass, (self.eta,), positive_class, start)


@dataclass(frozen=True, kw_only=True)
class NoInterceptSettings(TextbookSettings):
    algorithm = "new"

    coef_init: float = 0.0


def test_a_new_algorithm_takes_a_loop_a_solver_and_an_entry(monkeypatch):
    module = SimpleNamespace(solve=partial(fit_one_vs_rest, NoInterceptSolver))
    monkeypatch.setitem(sys.modules, "rosenblatt.learning.solvers.new", module)
    monkeypatch.setitem(ALGORITHMS, "new", Algorithm(NoInterceptSettings, "new", ""))
    dataset = Dataset(*decimals(0, rows=1100, columns=32), np.arange(2))
    calls = count_calls(monkeypatch)
    ours = train(dataset, NoInterceptSettings(max_iter=40))
    assert calls["repeated_no_intercept_pass_with_prefetch"]
    with no_shortcuts():
        primal = train(dataset, PrimalSettings(max_iter=40, fit_intercept=False))
    assert ours.model.coef.tobytes() == primal.model.coef.tobytes()
    assert ours.outcome.mistakes.tolist() == primal.outcome.mistakes.tolist()


def test_the_plain_loops_import_no_shortcut():
    code = (
        "import sys, pkgutil, importlib, rosenblatt.core as core\n"
        "for module in pkgutil.iter_modules(core.__path__):\n"
        "    module.ispkg or importlib.import_module(f'rosenblatt.core.{module.name}')\n"
        "assert 'rosenblatt.core.primal' in sys.modules\n"
        "assert 'rosenblatt.core.fast' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("data", "max_iter", "reason"),
    [("and", 99, "converged"), ("xor", 99, "cycle"), ("iris2d", 3, "max_iter")],
)
def test_a_fit_on_batches_ends_alike_from_any_epoch(data, max_iter, reason):
    batch = Batch(np.array(DATA[data][0], float), np.array(DATA[data][1]))
    settings = PrimalSettings(max_iter=max_iter)
    saved = []
    rules = constants_for(settings, np.arange(2), np.bincount(batch.labels), batch.squares())

    def run(state):
        def epoch(state):
            return one_pass(batch, rules, state.weights, state.learning, 1)

        return state.run(rules, epoch, lambda state: saved.append(copy.deepcopy(vars(state))))

    run(TrainingState.start(rules, *batch.X.shape))
    in_memory = train(Dataset(batch.X, batch.labels, np.arange(2)), settings)
    assert in_memory.outcome.stop_reason == reason and in_memory.outcome.epochs == len(saved)
    for done, fields in enumerate(saved.copy(), 1):
        saved.clear()
        fit = run(TrainingState(**fields))
        assert len(saved) == in_memory.outcome.epochs - done
        np.testing.assert_equal(vars(fit.outcome), vars(in_memory.outcome))
        assert fit.model.coef.tolist() == in_memory.model.coef.tolist()
