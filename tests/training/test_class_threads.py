"""How many threads ``n_jobs`` stands for."""

import os
import subprocess
import sys

import pytest

from rosenblatt.threads import thread_count


@pytest.mark.parametrize(("n_jobs", "threads"), [(-1, 3), (-2, 2), (-9, 1), (None, 1), (8, 8)])
def test_only_the_processors_that_this_process_may_use_count(n_jobs, threads, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 5, 9}, raising=False)
    assert thread_count(n_jobs, tasks=100) == threads


def test_a_system_without_affinity_counts_every_processor(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    assert (thread_count(-1, tasks=100), thread_count(-1, tasks=10)) == (64, 10)


def test_counting_threads_loads_no_numeric_library():
    code = "import sys, rosenblatt.threads; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
