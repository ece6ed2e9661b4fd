"""train --scheduler, on a real cluster of two processes."""

import socket
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rosenblatt.models.file import read_model

pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")


def write_parts(frame, count, header=True):
    Path("parts").mkdir()
    for part, rows in enumerate(np.array_split(np.arange(len(frame)), count)):
        frame.iloc[rows].to_csv(f"parts/{part}.csv", index=False, header=header)


def small_frame():
    random = np.random.default_rng(0)
    label = np.arange(900) // 300
    code = [f"0{n % 90}" if n < 300 else f"K{n % 7}" for n in range(900)]
    remark = [f"it is of kind{kind} number{n % 70}" for n, kind in enumerate(label)]
    size = random.normal(label).round(3)
    return pd.DataFrame({"size": size, "code": code, "remark": remark, "label": label})


def test_sorted_parts_of_adult_train_as_well_as_one_machine(cli, shared, two_workers):
    folder = shared / "data" / "tabular"
    write_parts(pd.read_csv(folder / "adult.data.gz", header=None).sort_values(14), 8, False)
    flags = ("--test", folder / "adult.test.gz", "--json")
    alone = cli("train", folder / "adult.data.gz", *flags).json
    mixed = cli("train", "parts/*", "--scheduler", two_workers.scheduler_address, *flags).json
    assert mixed["test_accuracy"] == pytest.approx(alone["test_accuracy"], abs=0.005)
    assert (mixed["rows"], mixed["units"]) == (alone["rows"], "rules")
    assert mixed["test_log_loss"] == pytest.approx(alone["test_log_loss"], abs=0.01)


def test_a_local_cluster_is_on_loopback_and_gives_the_same_file(cli, two_workers, monkeypatch):
    from rosenblatt.tables.sources import cluster as files

    write_parts(small_frame(), 3)
    Path("parts/9.csv").touch()
    flags = ("train", "parts/*.csv", "--epochs", 3, "--json")
    remote = cli(*flags, "--scheduler", two_workers.scheduler_address, "-o", "remote")
    assert remote.json["test_accuracy"] > 0.9 and "parts/9.csv has no rows" in remote.err

    def listeners():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"}

    before, during, train = listeners(), set(), files.train_mixed
    monkeypatch.setattr(files, "train_mixed", lambda *a: during.update(listeners()) or train(*a))
    assert cli(*flags, "--scheduler", "local", "-o", "local").json == remote.json
    assert {address.ip for address in during - before} == {"127.0.0.1"}
    assert listeners() == before
    assert Path("local").read_bytes() == Path("remote").read_bytes()

    cli(*flags, "--stream", "-o", "streamed")
    ours, streamed = (read_model(Path(name)).encoder() for name in ("remote", "streamed"))
    assert ours.narrow[1] == streamed.narrow[1] and "00" in ours.narrow[1].levels
    assert ours.narrow[0].scale == pytest.approx(streamed.narrow[0].scale)
    np.testing.assert_array_equal(ours.wide[0].idf, streamed.wide[0].idf)


def test_one_file_gives_the_streamed_measures(cli, two_workers):
    small_frame().sample(frac=1, random_state=0).to_csv("all.csv", index=False)
    flags = ("train", "all.csv", "--no-shuffle", "--epochs", 2, "--drop", "remark", "--json")
    remote = cli(*flags, "--scheduler", two_workers.scheduler_address, "--html", "page.html")
    assert remote.json == cli(*flags, "--stream").json and "Split it" in remote.err
    assert "real rows from the test" in Path("page.html").read_text("utf-8")


def test_a_fault_on_a_worker_is_one_message(cli, two_workers):
    frame = small_frame().astype({"size": object})
    frame.loc[700, "size"] = "tall"
    write_parts(frame, 3)
    refused = cli("train", "parts/*", "--scheduler", two_workers.scheduler_address)
    assert refused.code == 2 and "parts/2.csv, line 102, column 'size'" in refused.err


def test_a_scheduler_that_does_not_answer(cli, monkeypatch):
    monkeypatch.setattr("rosenblatt.learning.cluster.SECONDS_TO_CONNECT", 0.2)
    write_parts(small_frame(), 2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        refused = cli("train", "parts/*", "--scheduler", address)
    assert refused.code == 2 and f"No Dask scheduler answers at {address}" in refused.err


def test_other_refusals(cli, two_workers, monkeypatch):
    write_parts(small_frame(), 2)
    assert "needs files" in cli("train", "iris", "--scheduler", "local").err
    monkeypatch.setattr("rosenblatt.learning.cluster.__version__", "99")
    refused = cli("train", "parts/*", "--scheduler", two_workers.scheduler_address)
    assert refused.code == 2 and "every worker need rosenblatt 99" in refused.err
    monkeypatch.delitem(sys.modules, "rosenblatt.tables.sources.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'rosenblatt[dask]'" in cli("train", "parts/*", "--scheduler", "local").err
