"""The book's exercises, typed in; and the handouts that are made of them."""

import ast
import re
from fractions import Fraction
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import rosenblatt
from rosenblatt.cli.main import build
from rosenblatt.common.messages import catalogue

BOOK = "(3,3) +1; (4,3) +1; (1,1) -1"
OTHER_ORDER = "1,3,3,3,2,3,3,3,1,3,3"


def run_of(cli, *flags):
    return cli("trace", *flags, "--json").json["runs"][0]


@pytest.mark.parametrize("flags", [[], ["--exact"], ["--algorithm", "dual"]])
def test_the_books_other_order(cli, flags):
    assert "sign(2·x1 + x2 - 5)" in cli("trace", "textbook", "--order", OTHER_ORDER, *flags).out


def test_a_short_order_goes_on_cyclically_and_counts_the_files_rows(cli, write):
    write("p.csv", "0,0,c / 3,3,b / 4,3,b / 1,1,a")
    run = run_of(cli, "p.csv", "--classes", "a,b", "--order", "2,4,4,4,3")
    assert [step["row"] for step in run["steps"]][:8] == [2, 4, 4, 4, 3, 4, 4, 4]
    assert (run["stop_reason"], run["errors"]) == ("converged", 0)


def test_given_updates_that_return_to_the_start_are_no_cycle(cli):
    run = run_of(cli, "--points", "(1) +1; (1) -1; (5) +1", "--order", "1,2")
    assert (run["stop_reason"], run["epochs"] > 1) == ("cycle", True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "textbook --order 1,2",
            "row 2, which is no mistake at that point: it has y = +1 and the score 22",
        ),
        ("textbook --order 1,2 --eta 1/3 --exact", "score 22/3. Rows that are mistakes then: 3."),
        (f"textbook --order {OTHER_ORDER},1", "Update 12 of --order"),
        ("textbook --order 0,1", "names row 0"),
        ("textbook --order 1,x", "takes rows' numbers"),
        ("textbook --init 1,2,3", "Give one number, or 2"),
        ("textbook --init 1,2 --algorithm dual", "Give one number, or 3"),
        ("textbook --eta 1/0", "--eta takes numbers"),
        ("textbook --eta 1,2", "one number"),
        ("textbook --positive 5", "--positive names '5'"),
        ("", "Give either DATA"),
        ("textbook --points (1)a", "Give either DATA"),
        ("--points ;", "has no point"),
        ("--points (1,1)a;(2,2)", "Point 2 of --points, '(2,2)', is not"),
        ("--points ((1,1),1),((2,2))", "Point 2 of --points, '((2,2))', is not"),
        ("--points (1,1)a;(2,x)b", "Point 2 of --points"),
        ("--points (1,1)a;(2)b", "has 1 number, and the first has 2"),
        ("textbook -o t.docx", "End it in .md"),
        ("textbook --plot a.gif --draw loss", "A GIF plays the steps"),
        ("textbook --plot a.png --draw steps,loss", "fills the whole picture"),
        ("textbook --algorithm sklearn -o t.md", "records no steps"),
    ],
)
def test_slips_are_named(refused, flags, message):
    assert message in refused("trace", *flags.split())


@pytest.mark.parametrize(
    "points",
    [
        BOOK,
        "（3，3）＋1；（4，3）1；（1，1）−1；",
        "[6/2 3]: 1\n(4, 3)T, 1\n(1,1)-1",
        "((3,3),1),((4,3),1),((1,1),-1)",
        "T = {((3,3)ᵀ, +1), ((4,3)^T, +1),\n((1。0,1)T, −1)}",
        "[[[3, 3], 1], [[4, 3], 1], [[1, 1], -1]]",
    ],
)
def test_points_as_people_type_them(cli, points):
    assert run_of(cli, "--points", points) == run_of(cli, "textbook")


def test_a_start_may_be_a_vector(cli):
    run = run_of(cli, "textbook", "--init", "1,-1", "--intercept-init", "-1/2")
    assert (run["init"], run["steps"][0]["coef"], run["steps"][0]["intercept"]) == (
        [1, -1],
        [4, 2],
        0.5,
    )


def test_thirds_stay_thirds(cli, write):
    """(1/3, 2/3) lies on the line between the others, and its floats do not."""
    write("p.csv", "a,b,y / 0,1,1 / 1,0,1 / 1/3,2/3,0")
    assert cli("separable", "p.csv", "--json").json["witness"]["weights"] == ["1/3", "1/6", "1/2"]
    assert "(-1/9, 1/9)" in cli("trace", "p.csv", "--exact", "--eta", "1/3", "--all").out
    rates = cli("sweep", "--points", BOOK, "--eta", "1/3:1:3", "--exact").out
    assert "(2/3, 2/3)" in rates


@pytest.mark.parametrize(("plus", "minus"), ["+-", "正负", ("y=+1", "y=-1")])
@pytest.mark.parametrize("verb", ["trace", "sweep", "separable"])
def test_labels_that_sort_against_their_signs(cli, verb, plus, minus):
    points = f"(3,3) {plus}; (4,3) {plus}; (1,1) {minus}"
    usual, told = (
        cli(verb, "--points", points, "--json", *more) for more in ([], ["--positive", plus])
    )
    assert usual.json == told.json and "--positive" not in usual.err
    book = cli(verb, "textbook", "--json")
    assert (
        told.json == book.json | {"classes": [minus, plus]}
        and "--positive" not in told.err + book.err
    )


def test_one_of_many_classes_is_set_against_the_rest(cli):
    assert cli("separable", "iris", "--positive", "setosa", "--json").json["separable"] is True
    three = "(3,3) b; (4,3) b; (1,1) a; (0,0) c"
    told = cli("trace", "--points", three, "--positive", "b", "--json").json
    two = cli("trace", "--points", three.replace("c", "a"), "--json").json
    assert told == two | {"classes": ["the rest", "b"]}


@pytest.mark.parametrize("verb", ["trace", "sweep", "separable", "playground", "exercise"])
def test_the_help_is_in_chinese_too(cli, verb):
    command = build().commands[verb]
    texts = {command.help, *(each.help for each in command.params)}
    assert texts - set(catalogue("zh")) == set()
    assert "输出所用的语言" in cli(verb, "--help", "--lang", "zh").out
    assert "输出" not in cli(verb, "--help").out


def test_the_table_as_markdown_and_latex_has_fractions(cli):
    for name in ("t.md", "t.tex"):
        cli(
            "trace", "textbook", "--algorithm", "primal,dual", "--eta", "1/3", "--exact", "-o", name
        )
    assert "| 7 | 5 | 3 | (1/3, 1/3) | -1 | 0 | 0 | 0 |" in Path("t.md").read_text("utf-8")
    assert "| 7 | 5 | 3 | (2/3, 0, 5/3) | -1 | 0 | 0 | 0 |" in Path("t.md").read_text("utf-8")
    latex = Path("t.tex").read_text("utf-8")
    assert r"$3$ & $2$ & $3$ & $(\frac{1}{3}, \frac{1}{3})$ & $-\frac{1}{3}$ &" in latex
    assert re.sub("%.*", "", latex).isascii() and latex.count("{") == latex.count("}")


def test_a_handout_has_the_points_the_gram_matrix_and_the_classifier(cli, write):
    write("p.csv", "cost_$,b&c,kind / 3,3,good_% / 4,3,good_% / 1,1/2,bad#")
    for name in ("t.md", "t.tex"):
        cli("trace", *"p.csv --positive good_% --algorithm dual --eta 1/2 --exact -o".split(), name)
    markdown = Path("t.md").read_text("utf-8").splitlines()
    latex = Path("t.tex").read_text("utf-8")
    # By hand: the updates are on rows 1, 3, 3, 3, and each has half a step.
    assert {"| 3 | (1, 1/2) | -1 |", "| 3 | 9/2 | 11/2 | 5/4 |"} <= set(markdown)
    assert "f(x) = sign(3/4·x2 - 1)" in markdown
    assert r"$3$ & $(1, \frac{1}{2})$ & $-1$ \\" in latex
    assert r"$3$ & $\frac{9}{2}$ & $\frac{11}{2}$ & $\frac{5}{4}$ \\" in latex
    assert r"$f(x) = \mathrm{sign}(\frac{3}{4}\cdot x^{(2)} - 1)$" in latex
    assert not re.search("cost|good|bad", latex)


@pytest.mark.parametrize(
    "flags",
    [
        "xor --algorithm dual --kernel rbf --keep pocket",
        "xor --algorithm dual --kernel poly --degree 12 --gamma 0.3 --exact --epochs 1",
        "and --algorithm delta --activation strict_step --eta 1e-7 --epochs 2",
    ],
)
def test_latex_gets_no_sign_that_it_cannot_set(cli, flags):
    cli("trace", *flags.split(), "-o", "t.tex")
    latex = re.sub("%.*", "", Path("t.tex").read_text("utf-8"))
    assert latex.isascii() and "$f(x) = " in latex
    assert not re.search(r"(?<!\\)_|\^", re.sub(r"\$.*?\$", "", latex))
    assert not re.search(r"\de[+-]\d|[_^]\d\d|~", latex)


def test_a_handout_says_what_it_lacks_and_where_rounding_decides(cli):
    done = cli("trace", "iris2d", "--algorithm", "dual", "--epochs", 1, "-o", "t.md")
    assert "no Gram matrix" in done.err and "Gram" not in Path("t.md").read_text("utf-8")
    rows = "".join(f"{row},{row % 2}\n" for row in range(201))
    done = cli("trace", "-", "--epochs", 1, "-o", "t.md", stdin=rows.encode())
    assert "lists no points" in done.err and "| x |" not in Path("t.md").read_text("utf-8")
    cli("trace", "and", "--eta", "0.1", "-o", "t.md")
    assert "Rounding decides update 11, so by hand" in Path("t.md").read_text("utf-8")


def test_mistakes_that_are_no_wrong_rows_are_explained(cli):
    word = "A score of 0 is a mistake in the table, but it predicts +1"
    assert word in cli("trace", "xor").out
    assert word not in cli("trace", "xor", "--algorithm", "delta").out + cli("trace", "and").out
    assert "within the margin" in cli("trace", "and", "--margin", 9, "--epochs", 9).out


@pytest.mark.parametrize(
    ("flags", "setting"),
    [
        ("--intercept-init 1/2", "with b from 1/2"),
        ("--no-intercept", "with b fixed"),
        ("--algorithm dual --kernel poly --degree 2 --gamma 3", "K(x, z) = (3·x·z)^2"),
    ],
)
def test_a_handout_has_what_it_takes_to_redo_the_run(cli, flags, setting):
    cli("trace", "textbook", *flags.split(), "--epochs", 3, "-o", "t.md")
    assert setting in Path("t.md").read_text("utf-8").splitlines()[0]


def test_a_chinese_spreadsheet_names_the_forms_in_chinese(cli):
    cli("trace", "textbook", "--algorithm", "primal,dual", "--lang", "zh", "-o", "t.csv")
    assert re.findall("[a-z]{2,}", Path("t.csv").read_text("utf-8")) == []


@pytest.mark.parametrize(
    ("run", "fitting"),
    [
        ("textbook --eta 1/3 --exact", []),
        ("textbook --eta 1/3", ["graphicx", "resizebox"]),
        ("iris2d --eta 0.1 --epochs 20", ["footnotesize"]),
    ],
)
def test_only_a_wide_latex_table_is_made_to_fit(cli, run, fitting):
    cli("trace", *run.split(), "-o", "t.tex")
    latex = Path("t.tex").read_text("utf-8")
    assert re.findall("graphicx|resizebox|footnotesize", latex) == fitting
    assert latex.count("{") == latex.count("}")


@pytest.mark.parametrize(
    ("name", "read"),
    [("t.csv", pd.read_csv), ("t.xlsx", partial(pd.read_excel, engine="openpyxl"))],
)
def test_the_table_for_a_spreadsheet_has_every_step(cli, name, read):
    steps = run_of(cli, "iris2d", "--eta", "0.1", "-o", name)["steps"]
    assert read(name)[["w1", "w2"]][1:].to_numpy() == pytest.approx(
        pd.DataFrame([s["coef"] for s in steps])
    )
    cli("trace", "textbook", "--algorithm", "dual", "--eta", "1/3", "--exact", "-o", name)
    last = read(name, dtype=str).iloc[-1]
    assert [Fraction(last[k]) * 3 for k in ("row", "alpha1", "alpha3", "w1", "b")] == [
        9,
        2,
        5,
        1,
        -3,
    ]


def test_a_gif_has_a_frame_for_each_step(cli):
    assert (
        cli("trace", "xor", "--algorithm", "dual", "--kernel", "rbf", "--plot", "a.gif").code == 0
    )
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 7


def test_a_grid_of_a_long_run_has_its_start_and_its_end(cli, monkeypatch):
    monkeypatch.setattr("rosenblatt.textbook.figures.MAX_FRAMES_IN_A_GRID", 3)
    done = cli("trace", "iris2d", "--eta", "0.1", "--draw", "steps", "--plot", "a.svg")
    assert "3 of the 1,519 steps" in done.err
    drawn = Path("a.svg").read_text("utf-8")
    assert all(
        text in drawn
        for text in ("at the start", "after update 759", "w = (7.9, -10.07), b = -12.4")
    )


NAMES = "textbook iris iris2d overlap xor setosa versicolor virginica sepal petal length width cm"
CODE = "rosenblatt train trace sign step exp Gram Novikoff delta sklearn "
CODE += "Perceptron scikit learn rbf dual pocket tex doc csv none Delta primal missing"


@pytest.mark.parametrize(
    "command",
    [
        "trace iris2d --algorithm primal,dual,delta,sklearn",
        "trace iris2d --epochs 9 --keep pocket --scale --init random --order shuffle",
        "trace iris2d-overlap --epochs 9 --keep vote --order random_mistake",
        "trace xor --algorithm dual,primal --kernel rbf --epochs 1 --keep average",
        "trace xor --order batch --algorithm primal,dual -o p.csv",
        "trace textbook --no-intercept --order 1,3",
        "trace textbook --order 1,2",
        "trace textbook --eta 0",
        "trace textbook --degree 2",
        "trace iris",
        "trace 甲.csv",
        "trace 乙.csv",
        "trace 丙",
        "sweep textbook --init 0,1 --algorithm primal,dual",
        "sweep iris2d --epochs 9",
        "exercise --count 1 --algorithm dual",
        "exercise --count 0",
        "exercise -o p.doc",
        "separable iris",
        "separable xor",
        "separable textbook",
        "separable iris2d --time-limit 1e-9",
    ],
)
def test_chinese_leaves_no_english_but_names_and_flags(cli, write, command):
    write("甲.csv", "长,宽,类 / 3,3,正 / 1,1,负 / 2,2,")
    write("乙.csv", "长,宽,类 / 3,3,正 / 1,一,负")
    done = cli(*command.split(), "--lang", "zh")
    words = set(re.findall(r"[A-Za-z]{3,}", re.sub(r"--[\w-]+|and, or", "", done.out + done.err)))
    assert words - {*NAMES.split(), *CODE.split()} == set()
    assert re.search("[\u4e00-\u9fff]", done.out + done.err)
    assert "Converged" not in done.out and "rows" in cli("trace", "and").out


def test_numbers_come_back_in_the_form_that_was_typed(cli):
    assert "w = (1/2, 1/2), b = -3/2" in cli("trace", "textbook", "--eta", "1/2", "--exact").out
    assert "w = (0.5, 0.5), b = -1.5" in cli("trace", "textbook", "--eta", "0.5", "--exact").out
    assert "(1/3, 2/3)" in cli("separable", "--points", "(1/3,2/3) a; (0,1) b; (1,0) b").out


def test_a_sweep_takes_vectors_in_brackets(cli):
    runs = cli("sweep", "textbook", "--init", "(1,-1),(0,2)", "--eta", 1, "--json").json["runs"]
    assert [run["init"] for run in runs] == [[1, -1], [0, 2]]


@pytest.mark.parametrize("others", ["(2,2,2) b", "(1,0,0) b; (0,1,0) b; (1,1,0) b; (-2,-2,0) b"])
def test_three_columns_are_separated_in_space(others):
    points = [point.split() for point in f"(0,0,0) a; (0,0,1) a; {others}".split("; ")]
    X, y = [ast.literal_eval(x) for x, _ in points], [label for _, label in points]
    ax = rosenblatt.plot.separability(X, y, ax=Figure().add_subplot(projection="3d"))
    assert ax.get_title().startswith("Separable" if len(X) == 3 else "Not separable")
    assert ax.get_zlabel() == "x3"
