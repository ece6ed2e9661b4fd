import math
import os
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
from certificates import planted, verify

from rosenblatt.separability import (
    active_set,
    check_separability,
    integer_systems,
    linear_program,
    search,
)
from rosenblatt.separability.deadline import Deadline, GaveUp, OutOfTime
from rosenblatt.separability.proofs import Proposal


@pytest.fixture
def children(monkeypatch):
    """The processes started during the test."""
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return started


def test_with_no_time_there_is_no_answer_but_a_reason():
    answer = check_separability([[3, 4], [0, 0]], [0, 1], time_limit=1e-9)
    assert (answer.separable, answer.coef, answer.witness) == (None, None, None)
    assert answer.reason == "Neither answer was proved: the time limit of 1e-09 s was reached."
    assert answer.radius == pytest.approx(26**0.5)


def test_a_proof_that_would_take_minutes_is_cut_short(children):
    X, y = planted(np.random.default_rng(0), 2500, 900, flipped=0.5)
    answer = check_separability(X, y, time_limit=1.5)
    assert answer.separable is None
    assert "time limit" in answer.reason
    assert all(child.poll() is not None for child in children)


def test_the_deadline_kills_a_solver(children):
    with pytest.raises(OutOfTime):
        Deadline(0.3).run_in_child(time.sleep, 600)
    assert children[0].poll() is not None


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_kills_a_solver(children):
    threading.Timer(0.5, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        Deadline(600).run_in_child(time.sleep, 600)
    assert children[0].wait(30) == -signal.SIGKILL


def test_a_solver_that_fails_gives_a_reason():
    with pytest.raises(GaveUp, match=r"a solver failed \(ValueError"):
        Deadline(60).run_in_child(math.sqrt, -1)


@pytest.mark.parametrize("flipped", [0, 0.2])
def test_child_processes_give_the_same_answers(monkeypatch, children, flipped):
    X, y = planted(np.random.default_rng(1), 60, 3, flipped)
    expected = check_separability(X, y)
    monkeypatch.setattr(search, "search_in_floats", lambda *_: Proposal())
    monkeypatch.setattr(integer_systems, "_BRIEF_WORK", 0)
    monkeypatch.setattr(linear_program, "_BRIEF_CELLS", 0)
    monkeypatch.setattr(active_set, "_BRIEF_WIDTH", 0)
    answer = verify(check_separability(X, y, time_limit=math.inf), X, y)
    assert (answer.margin, answer.reason) == (pytest.approx(expected.margin), None)
    assert len(children) == 2


def test_a_witness_too_large_to_prove_gives_a_reason(monkeypatch):
    monkeypatch.setattr(integer_systems, "MAX_EXACT_CELLS", 100)
    answer = check_separability(*planted(np.random.default_rng(2), 200, 20, flipped=0.5))
    assert answer.separable is None
    assert "462 numbers at once, and the limit is 100" in answer.reason
