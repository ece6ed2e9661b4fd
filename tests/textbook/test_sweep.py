import json

import numpy as np
import pytest


def test_the_listed_runs(cli, shared):
    listed = json.loads((shared / "expected" / "textbook.json").read_text())
    command = ("sweep", "iris2d", "--init", "0,1", "--json")
    exact = ("--exact", "--algorithm", "primal,dual", "--eta", 0.5)
    runs = cli(*command).json["runs"] + cli(*command, *exact).json["runs"]
    keys = ("algorithm", "exact", "eta", "init", "updates", "epochs", "coef", "intercept")
    expected = [[run[key] for key in keys] for run in listed if run["data"] == "iris2d"]
    assert len(runs) == 10
    assert [run for run in runs if [run[key] for key in keys] not in expected] == []


def test_rounding_alone_spreads_the_counts_over_a_hundred_rates(cli):
    runs = cli("sweep", "iris2d", "--eta", "0.01:1.01:100", "--json").json["runs"]
    assert [run["eta"] for run in runs] == np.linspace(0.01, 1.01, 100).tolist()
    assert {run["updates"] for run in runs} == {1486, 1488, 1501, 1518, 1562, 1577}


def test_the_table_says_what_the_rate_did(cli):
    floats, exact = (
        cli("sweep", "iris2d").out,
        cli("sweep", "iris2d", "--exact", "--eta", "0.1,1").out,
    )
    assert "primal from 0: 1,518 to 1,562 updates." in floats
    assert "the spread is rounding" in floats
    assert "primal from 0: 1,518 updates at every η." in exact
    assert "rounding" not in exact + cli("sweep", "iris2d", "--init", 1).out


@pytest.mark.parametrize(
    "flags",
    [
        "xor --algorithm primal,dual,delta,sklearn",
        "iris2d-overlap --epochs 400 --eta 0.5",
        "iris2d --epochs 721",
        "iris2d --epochs 720",
        "iris2d --init random --order shuffle --seed 3",
        "iris2d --margin 2 --intercept-init -3",
        "iris2d --keep average",
    ],
)
def test_a_run_is_the_one_that_trace_shows(cli, flags):
    swept, traced = (
        cli(verb, "--eta", 1, *flags.split(), "--json").json["runs"] for verb in ("sweep", "trace")
    )
    assert swept == [{key: run[key] for key in swept[0]} for run in traced]


def test_runs_that_did_not_converge_are_counted(cli):
    assert "3 of 3 runs did not converge" in cli("sweep", "xor").out


@pytest.mark.parametrize(
    ("eta", "message"),
    [
        ("fast", "FROM:TO:COUNT"),
        ("1:2", "FROM:TO:COUNT"),
        ("1:2:0", "FROM:TO:COUNT"),
        ("1:inf:3", "FROM:TO:COUNT"),
        ("0:1:3", "above 0"),
        ("1:2:1000000000000", "at most 10,000 runs"),
    ],
)
def test_bad_rates_are_named(cli, eta, message):
    done = cli("sweep", "textbook", "--eta", eta)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
