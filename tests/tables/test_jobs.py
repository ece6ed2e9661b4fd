"""The number of threads changes nothing but the time."""

import threading

import numpy as np
import pytest

from rosenblatt.common import threads
from rosenblatt.features import encoder
from rosenblatt.io import source
from rosenblatt.learning import forest
from rosenblatt.tables import model_selection
from rosenblatt.tables.sources import memory


@pytest.fixture
def pools(monkeypatch):
    """Small data is cut up as large data would be. Gives the list of the pools that are started."""
    monkeypatch.setattr(source, "_HEAD_BYTES", 512)
    monkeypatch.setattr(source, "_BLOCK_CHARACTERS", 30_000)
    monkeypatch.setattr(encoder, "_ROWS_AT_ONCE", 300)
    monkeypatch.setattr(threads, "_ROWS_A_THREAD", 100)
    monkeypatch.setattr(forest, "_MIN_ROWS_FOR_THREADS", 100)
    monkeypatch.setattr(model_selection, "_MIN_WORK_FOR_THREADS", 0)
    started, pool = [], threads.ThreadPoolExecutor
    monkeypatch.setattr(
        threads, "ThreadPoolExecutor", lambda *a, **k: started.append(a) or pool(*a, **k)
    )
    return started


@pytest.fixture
def rows(staff, tmp_path):
    frame = staff(1600)
    frame[list("abcd")] = np.random.default_rng(0).normal(size=(len(frame), 4))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "flags",
    [
        "--label fate --features hours,mood",
        "--label fate --algorithm averaged",
        "--label fate --algorithm averaged --units rules --epochs 2",
        "--label team --algorithm primal --epochs 3",
        "--label fate --algorithm averaged --stream --epochs 2",
    ],
)
def test_models_reports_and_predictions_are_the_same(cli, rows, pools, tmp_path, flags):
    results = []
    for jobs in (1, 3):
        assert not pools
        done = [
            cli("train", "rows.csv", *flags.split(), "-o", "m", "--json", "--jobs", jobs),
            cli("predict", "m", "rows.csv", "--scores", "--copy", "badge,a", "--jobs", jobs),
            cli("evaluate", "m", "rows.csv", "--json", "--jobs", jobs),
        ]
        assert [each.code for each in done] == [0, 0, 0]
        results.append([(tmp_path / "m").read_bytes(), *(each.out for each in done)])
    assert results[0] == results[1]
    assert max(pool[0] for pool in pools) == 3


def test_a_small_table_is_chosen_for_on_one_thread(cli, monkeypatch):
    searches, tune = [], model_selection.tune
    monkeypatch.setattr(model_selection, "tune", lambda *a: searches.append(a[0]) or tune(*a))
    assert cli("train", "iris", "--jobs", 2).code == 0
    assert [search.n_jobs for search in searches] == [1]


def test_the_refit_runs_beside_the_measured_fit(cli, rows, pools, monkeypatch):
    meeting, fit_encoder = threading.Barrier(2, timeout=30), memory.fit_encoder
    monkeypatch.setattr(memory, "fit_encoder", lambda *a: (meeting.wait(), fit_encoder(*a))[1])
    flags = "--label fate --features a,b,hours --algorithm averaged -o m --jobs 2"
    assert cli("train", "rows.csv", *flags.split()).code == 0


@pytest.mark.parametrize("jobs", [1, 3])
def test_the_first_fault_of_a_file_is_the_one_named(cli, refused, rows, pools, tmp_path, jobs):
    assert (
        cli("train", "rows.csv", "--label", "fate", "--algorithm", "averaged", "-o", "m").code == 0
    )
    lines = rows.astype({"b": object}).assign(b=lambda f: f.b.mask(f.index == 700, "oops")).to_csv()
    (tmp_path / "bad.csv").write_text(lines.replace("\n1000,", "\n1000,1,2,"))
    message = refused("predict", "m", "bad.csv", "-o", "out.csv", "--jobs", jobs)
    assert "line 702, column 'b'" in message


def test_a_quoted_cell_may_run_across_blocks_that_were_split_ahead(cli, pools, write):
    cell = "".join(f"{n},\n" for n in range(20_000))  # whose lines look like rows of two cells
    lines = [f"{n},{'ab'[n % 2]}" for n in range(9000)]
    lines[5000] = f'"{cell}",a'
    write("rows.csv", "\n".join(["x,y", *lines, ""]))
    flags = "--categorical x --algorithm averaged --epochs 1 --json --jobs 3"
    assert cli("train", "rows.csv", *flags.split()).json["rows"] == 9000


@pytest.mark.parametrize("verb", [["train"], ["predict", "m"], ["evaluate", "m"]])
def test_no_threads_at_all_is_refused(refused, staff_files, verb):
    assert "--jobs must be a count, or -1 for all cores" in refused(*verb, "new.csv", "--jobs", 0)
