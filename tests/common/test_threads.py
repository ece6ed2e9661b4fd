import os
import subprocess
import sys
import threading

import pytest

from rosenblatt.common.threads import in_order, limited_to, thread_count


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_results_come_in_order_and_tasks_are_taken_lazily(jobs):
    taken = []
    with limited_to(jobs):
        results = in_order(lambda n: n * n, (taken.append(n) or n for n in range(100)))
        assert next(results) == 0
        assert len(taken) <= jobs + 1
        assert list(results) == [n * n for n in range(1, 100)]


def test_tasks_run_side_by_side_and_start_no_threads_of_their_own():
    meeting = threading.Barrier(3, timeout=20)

    def work(_):
        meeting.wait()
        return {threading.get_ident(), *in_order(lambda _: threading.get_ident(), range(9))}

    with limited_to(3):
        assert list(map(len, in_order(work, range(3)))) == [1, 1, 1]


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_earliest_error_is_the_one_raised(jobs):
    def tasks(*numbers):
        yield from numbers
        raise KeyError

    with limited_to(jobs):
        results = in_order(lambda n: 1 / n, tasks(1, 0))
        assert next(results) == 1
        with pytest.raises(ZeroDivisionError):
            next(results)
        results = in_order(lambda n: 1 / n, tasks(1, 2))
        assert [next(results), next(results)] == [1, 0.5]
        with pytest.raises(KeyError):
            next(results)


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
    code = "import sys, rosenblatt.common.threads; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
