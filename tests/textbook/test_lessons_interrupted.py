"""Ctrl-C in the middle of work that would go on for minutes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

ENDLESS = ("noise.csv", "--epochs", "1000000000", "--order", "shuffle")


def children_of(process):
    tasks = Path(f"/proc/{process.pid}/task")
    return [pid for file in tasks.glob("*/children") for pid in file.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def wait_until(condition, seconds):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


@pytest.fixture
def start(tmp_path):
    started = []

    def call(shape, *arguments):
        rng = np.random.default_rng(0)
        table = np.column_stack([rng.normal(size=shape), rng.integers(2, size=shape[0])])
        np.savetxt(tmp_path / "noise.csv", table, "%.17g", ",")
        command = [sys.executable, "-m", "rosenblatt", *arguments]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        assert "is read with" in started[-1].stderr.readline()
        return started[-1]

    yield call
    for process in started:
        process.kill()
        process.communicate()


def interrupt(process):
    assert process.poll() is None
    os.kill(process.pid, signal.SIGINT)
    assert process.wait(20) == 130
    assert process.stderr.read().endswith("Interrupted.\n")


@pytest.mark.parametrize("command", [("trace", *ENDLESS, "--exact"), ("sweep", *ENDLESS)])
def test_an_endless_run(start, command, tmp_path):
    process = start((50, 2), *command, "--plot", "unfinished.png")
    time.sleep(2)
    interrupt(process)
    assert [file.name for file in tmp_path.iterdir()] == ["noise.csv"]


def test_a_proof_takes_its_solver_with_it(start):
    process = start((1200, 400), "separable", "noise.csv", "--time-limit", "600")
    wait_until(lambda: children_of(process), 120)
    (solver,) = children_of(process)
    time.sleep(1)
    interrupt(process)
    wait_until(lambda: not is_running(solver), 2)
