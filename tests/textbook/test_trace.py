"""``rosenblatt trace``, against the book, the known answers and the estimators."""

import json
from pathlib import Path

import pytest

from rosenblatt.textbook import rounding
from rosenblatt.textbook import traces as runs


def table_of(out):
    """The lines of the tables of updates, with single spaces."""
    lines = [" ".join(line.split()) for line in out.splitlines() if "(" in line]
    return [line for line in lines if line.split()[0].isdigit() and "updates" not in line]


def test_every_listed_run(cli, shared):
    listed = json.loads((shared / "expected" / "textbook.json").read_text())
    assert listed
    for expected in listed:
        names = {"algorithm", "eta", "init", "activation", "order"} & expected.keys()
        flags = [f"--{name}={expected[name]}" for name in names] + ["--exact"] * expected["exact"]
        (run,) = cli("trace", expected["data"], *flags, "--json").json["runs"]
        run["rows"] = [step["row"] for step in run["steps"]]
        assert (run["stop_reason"], len(run["steps"])) == ("converged", expected["updates"])
        for key in expected.keys() - {"data", "activation", "order"}:
            assert run[key] == expected[key], (key, expected)


def test_li_hangs_table(cli):
    out = cli("trace", "textbook").out
    assert table_of(out) == [
        "0 (0, 0) 0 0 0 3",
        "1 1 1 (3, 3) 1 7 7 1",
        "2 1 3 (2, 2) 0 4 4 1",
        "3 2 3 (1, 1) -1 1 1 1",
        "4 3 3 (0, 0) -2 4 2 2",
        "5 4 1 (3, 3) -1 5 5 1",
        "6 4 3 (2, 2) -2 2 2 1",
        "7 5 3 (1, 1) -3 0 0 0",
    ]
    assert "f(x) = sign(x1 + x2 - 3)" in out
    assert "7 updates in 6 epochs (converged)" in out
    assert "7 updates, of at most 117 by Novikoff's theorem" in out


def test_li_hangs_dual(cli):
    (run,) = cli("trace", "textbook", "--algorithm", "dual", "--json").json["runs"]
    assert (run["alpha"], run["gram"]) == ([2, 0, 5], [[18, 21, 6], [21, 25, 7], [6, 7, 2]])
    assert run["steps"][3] == {
        "step": 4, "epoch": 3, "row": 3, "coef": [0, 0], "intercept": -2, "alpha": [1, 0, 3],
        "loss": 4, "worst_loss": 2, "mistakes": 2,
    }  # fmt: skip
    out = cli("trace", "textbook", "--algorithm", "primal,dual").out
    assert "   2  21  25  7\n" in out
    assert "Primal and dual agree: the same 7 updates" in out


def test_scaled_iris(cli):
    (run,) = cli("trace", "iris2d", "--scale", "--eta", 0.1, "--json").json["runs"]
    assert (run["updates"], run["epochs"]) == (11, 5)
    assert [*run["coef"], run["intercept"]] == pytest.approx([0.396096, -0.293698, 0.1], abs=1e-6)
    assert "0.396096·scaled sepal length" in cli("trace", "iris2d", "--scale", "--eta", 0.1).out


def test_scikit_learns_perceptron_has_a_line_and_no_steps(cli):
    command = ("trace", "iris2d", "--algorithm", "sklearn")
    (run,) = cli(*command, "--eta", 0.1, "--tol", "none", "--json").json["runs"]
    assert [*run["coef"], run["intercept"]] == pytest.approx([6.95, -8.73, -11.2])
    assert run["steps"] == []
    out = cli(*command).out
    assert "in 8 epochs (no_improvement)" in out
    assert "1 of 100 rows wrong" in out
    assert "--tol none" in out


def test_sonar(cli, shared):
    sonar = shared / "data" / "tabular" / "sonar.csv"
    out = cli("trace", sonar, "--epochs", 300_000).out
    assert "2,729,231 updates in 275,227 epochs (converged)" in out
    assert "b = 219\n" in out
    assert table_of(out)[-1].startswith("2729231 275226 ")
    (run,) = cli("trace", sonar, "--algorithm", "sklearn", "--json").json["runs"]
    assert (run["epochs"], round(1 - run["errors"] / 208, 2)) == (23, 0.76)


def test_a_long_run_shows_its_start_and_end_unless_all_is_asked_for(cli):
    brief, whole = (cli("trace", "iris2d", "--eta", 0.1, *flag).out for flag in ([], ["--all"]))
    assert len(table_of(whole)) == 1 + 1518
    assert table_of(brief) == table_of(whole)[:11] + table_of(whole)[-10:]
    assert "1,498 more updates (--all shows them)" in brief


@pytest.mark.parametrize("most", [3, 15])
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--exact",
        "--order shuffle",
        "--order random_mistake",
        "--order batch",
        "--algorithm dual",
    ],
)
def test_a_run_too_long_to_record_still_shows_its_end(cli, monkeypatch, flags, most):
    command = ("trace", "iris2d", "--epochs", 45, *flags.split())
    whole, (run,) = table_of(cli(*command, "--all").out), cli(*command, "--json").json["runs"]
    monkeypatch.setattr(runs, "MAX_RECORDED_UPDATES", most)
    assert table_of(cli(*command).out) == whole[: min(most, 10) + 1] + whole[-10:]
    cut = cli(*command, "--json")
    assert cut.json["runs"] == [run | {"steps": run["steps"][:most]}]
    assert f"the first {most} of {run['updates']}" in cut.err


def test_rounding_is_named_with_its_row(cli):
    out = cli("trace", "iris2d", "--algorithm", "primal,dual").out
    assert "off the exact path at update 564" in out
    assert "row 67 scores exactly 0, but " in out
    assert "They round differently; with --exact they agree." in out
    exact = cli("trace", "iris2d", "--algorithm", "primal,dual", "--exact").out
    assert "agree: the same 1,518 updates" in exact


def test_a_run_that_was_not_checked_for_rounding_does_not_claim_to_be_exact(cli, monkeypatch):
    monkeypatch.setattr(rounding, "MAX_EXACT_OPERATIONS", 10_000)
    (run,) = cli("trace", "iris2d", "--json").json["runs"]
    assert (run["first_rounding_step"], run["rounding_checked"]) == (None, False)
    assert "later ones were not checked" in cli("trace", "iris2d").out


def test_a_tenth_is_exact(cli):
    command, data = ("trace", "-", "--eta", 0.1), b"1,0\n3,1\n"
    assert "w = (0.2), b = -0.4" in cli(*command, "--exact", stdin=data).out
    floats = cli(*command, stdin=data).out
    assert "w = (0.1), b = -0.3" in floats
    assert "off the exact path at update 8, which it never made" in floats


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("textbook --algorithm primal,dual --init 1", "--init sets α in the dual"),
        ("textbook --algorithm primal,delta", "except to the delta rule"),
        ("textbook --algorithm primal,dual --margin 5", "Only the primal form asks for a margin"),
        ("xor --algorithm primal,dual --kernel rbf", "With a kernel"),
        ("xor --algorithm primal,dual --order batch", "sums to zero moves α, but not w"),
    ],
)
def test_runs_that_differ_are_told_why(cli, flags, cause):
    assert cause in cli("trace", *flags.split()).out


def test_xor_cycles_and_a_square_kernel_solves_it(cli):
    out = cli("trace", "xor").out
    assert "in 2 epochs (cycle)" in out
    assert "Not separable: rows 1 and 2 (class 0) and rows 3 and 4 (class 1)" in out
    (run,) = cli("trace", "xor", "--order", "batch", "--json").json["runs"]
    assert (run["stop_reason"], run["updates"]) == ("cycle", 0)
    kernel = ("--algorithm", "dual", "--kernel", "poly", "--degree", 2)
    (run,) = cli("trace", "xor", *kernel, "--json").json["runs"]
    assert (run["stop_reason"], run["errors"], run["coef"]) == ("converged", 0, None)


def test_on_overlapping_classes_every_form_says_why_it_stopped(cli):
    command = ("trace", "iris2d-overlap", "--epochs", 300, "--json")
    last = cli(*command, "--algorithm", "primal,dual,delta,sklearn").json
    assert [run["stop_reason"] for run in last["runs"]] == [*["max_iter"] * 3, "no_improvement"]
    assert last["separable"] is False
    pocket = cli(*command, "--algorithm", "primal,dual", "--keep", "pocket").json
    assert all(
        kept["errors"] <= final["errors"]
        for kept, final in zip(pocket["runs"], last["runs"], strict=False)
    )


@pytest.mark.parametrize(
    ("data", "verdict", "is_hopeless"),
    [
        ("iris2d-overlap", "the same point with different labels", True),
        ("xor", "Not separable: rows 1 and 2", False),
        ("iris2d", "Separable: a plane", False),
    ],
)
def test_a_kernel_is_called_hopeless_only_for_a_contradiction(cli, data, verdict, is_hopeless):
    out = cli("trace", data, "--algorithm", "dual", "--kernel", "rbf", "--epochs", 1).out
    assert verdict in out
    assert ("No number of epochs" in out) == is_hopeless
    assert ("this kernel separates the classes was not checked" in out) != is_hopeless
    assert "Novikoff" not in out


def test_too_few_epochs_are_told_from_never(cli):
    out = cli("trace", "iris2d", "--epochs", 10).out
    assert "Separable: " in out
    assert "at most 22,133 updates" in out
    assert "--epochs" in out


@pytest.mark.parametrize("flags", ["--init 1", "--margin 1", "--order batch", "--intercept-init 1"])
def test_the_bound_is_shown_only_within_the_theorems_terms(cli, flags):
    out = cli("trace", "textbook", *flags.split()).out
    assert "(converged)" in out
    assert "Novikoff" not in out


def test_sparse_rows_take_scikit_learns_perceptron_outside_the_theorem(cli):
    Path("wide.svm").write_text("0 1:1 3:3\n1 1:4\n1 2:-1\n")
    assert "Novikoff" in cli("trace", "wide.svm", "--algorithm", "dual").out
    assert "Novikoff" not in cli("trace", "wide.svm", "--algorithm", "sklearn").out


def test_rows_keep_their_numbers_when_classes_are_chosen(cli):
    command = ("trace", "iris", "--classes", "versicolor,virginica", "--features", "1,2")
    (run,) = cli(*command, "--epochs", 1, "--json").json["runs"]
    assert [step["row"] for step in run["steps"]] == [51, 101, 102]
    assert "rows 52 (versicolor) and 116 (virginica)" in cli(*command, "--epochs", 1).out


def test_a_vote_has_no_line(cli):
    assert "weighted vote of 7 weight vectors" in cli("trace", "textbook", "--keep", "vote").out
    (run,) = cli("trace", "textbook", "--keep", "vote", "--json").json["runs"]
    assert (run["coef"], run["intercept"]) == (None, None)


def test_a_terminal_gets_names_as_text(cli):
    out = cli("trace", "-", stdin=b"\x1b[2J{a},b,y\n1,2,\x1b[31mno\n3,1,yes\n").out
    assert "\x1b" not in out
    assert r"\x1b[2J{a}" in out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("iris", "--classes A,B"),
        ("textbook --eta 0", "--eta must be a number above 0"),
        ("textbook --init inf", "--init takes numbers"),
        ("textbook --algorithm primal,best", "not 'best'"),
        ("textbook --kernel rbf", "--algorithm dual"),
        ("textbook --algorithm dual --degree 2", "--kernel poly"),
        ("textbook --algorithm dual --kernel rbf --exact", "--exact needs the linear or the poly"),
        ("textbook --algorithm sklearn --html page.html", "records no steps"),
        ("textbook --draw loss", "Add --plot"),
        ("textbook --plot a.bmp", ".png, .svg, .gif or .pdf"),
        ("textbook --plot a.png --html a.png", "two outputs"),
        ("textbook --html nowhere/a.html", "no folder"),
        ("textbook --eta 1e308", "overflow"),
        ("iris --classes setosa,virginica --plot a.png", "--features"),
        ("iris --classes setosa,virginica --plot a.png", "--features"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(cli, flags, message):
    done = cli("trace", *flags.split())
    assert (done.code, done.out, list(Path().iterdir())) == (2, "", [])
    assert message in done.err


@pytest.mark.parametrize(("cell", "fault"), [("", "missing"), ("red", "not a number")])
def test_a_cell_that_is_no_number_is_named(cli, cell, fault):
    done = cli("trace", "-", stdin=f"a,b,y\n1,2,0\n3,{cell},1\n4,5,1\n".encode())
    assert done.code == 2
    assert all(words in done.err for words in ("line 3", "'b'", fault, "--features"))


def test_an_exact_run_past_its_limit_is_refused(cli):
    done = cli("trace", "-", "--exact", "--format", "libsvm", stdin=b"0 1:1\n1 600000:1\n")
    assert done.code == 2
    assert "at most 1,000,000 cells" in done.err
