"""The problems that ``exercise`` invents, and their sheet and key."""

import re
from pathlib import Path

import pytest

import rosenblatt
from rosenblatt.errors import InputError


def points_of(text):
    found = re.findall(r"\((-?\d),(-?\d)\) ([+-]1)", text)
    assert len(found) == len(text.split("; "))
    return [tuple(map(int, point)) for point in found]


def by_hand(points):
    """The primal form from zero. Each update is its epoch, its row, w1, w2 and b."""
    updates = []
    w1 = w2 = b = 0
    for epoch in range(1, 20):
        for row, (x1, x2, y) in enumerate(points, 1):
            if y * (w1 * x1 + w2 * x2 + b) <= 0:
                w1 += y * x1
                w2 += y * x2
                b += y
                updates.append((epoch, row, w1, w2, b))
    return updates


def tables_of(markdown):
    """Each table as rows of cells, without the line that aligns it."""
    tables = []
    for block in markdown.split("\n\n"):
        if block.startswith("|"):
            header, _, *lines = block.splitlines()
            rows = [line[1:-1].split("|") for line in [header, *lines]]
            tables.append([[cell.strip() for cell in row] for row in rows])
    return tables


def test_the_problems_differ_and_can_be_worked_by_hand(cli):
    exercises = cli("exercise", "--count", 60, "--seed", 5, "--json").json["exercises"]
    problems = [points_of(exercise["points"]) for exercise in exercises]
    assert len(set(map(frozenset, problems))) == 60
    assert {len(points) for points in problems} == {3, 4, 5}
    for exercise, points in zip(exercises, problems, strict=True):
        updates = by_hand(points)
        assert 4 <= exercise["updates"] == len(updates) <= 10
        assert (*exercise["coef"], exercise["intercept"]) == updates[-1][2:]
        assert len({point[:2] for point in points}) == len(points)


def test_a_problem_that_is_drawn_again_is_left_out(monkeypatch):
    monkeypatch.setattr("rosenblatt.textbook.exercises._PLACES", [(0, 1), (1, 0), (1, 1), (2, 1)])
    monkeypatch.setattr("rosenblatt.textbook.exercises._POINT_COUNTS", [3])
    exercises = rosenblatt.exercise(count=8).exercises
    assert len({frozenset(points_of(exercise.points)) for exercise in exercises}) == 8


def test_a_seed_fixes_the_problems_and_trace_takes_their_points(cli):
    def invented(*flags):
        return cli("exercise", *flags, "--json").json["exercises"]

    exercises = invented()
    assert len(exercises) == 5
    assert exercises[:2] == invented("--count", 2, "--seed", 0, "--algorithm", "dual")
    assert exercises[:1] != invented("--count", 1, "--seed", 1)
    for exercise in exercises:
        run = cli("trace", "--points", exercise.pop("points"), "--json").json["runs"][0]
        assert exercise == {key: run[key] for key in ("updates", "coef", "intercept")}


def test_the_sheet_gives_nothing_away_and_the_key_has_every_step(cli):
    flags = ["--count", 2, "--algorithm", "dual", "-o", "s.md", "--json"]
    exercises = cli("exercise", *flags).json["exercises"]
    sheet, key = Path("s.md").read_text("utf-8").split("# Key")
    assert "sign(" not in sheet and key.count("f(x) = sign(") == 2
    for k, exercise in enumerate(exercises):
        points = points_of(exercise["points"])
        listed, empty_gram, empty_steps = tables_of(sheet)[3 * k : 3 * k + 3]
        assert [row[1:] for row in listed[1:]] == [[f"({a}, {b})", f"{y:+}"] for a, b, y in points]
        assert [row[1:] for row in empty_gram[1:]] == [[""] * len(points)] * len(points)
        assert [row[1:] for row in empty_steps[2:]] == [[""] * 4] * 10

        _, gram, steps = tables_of(key)[3 * k : 3 * k + 3]
        products = [[str(p[0] * q[0] + p[1] * q[1]) for q in points] for p in points]
        assert [row[1:] for row in gram[1:]] == products
        expected = [[str(epoch), str(row), str(b)] for epoch, row, _, _, b in by_hand(points)]
        assert [[row[1], row[2], row[4]] for row in steps[2:]] == expected

        cli("trace", "--points", exercise["points"], "--algorithm", "dual", "-o", "t.md")
        assert tables_of(Path("t.md").read_text("utf-8")) == [listed, gram, steps]


@pytest.mark.parametrize(("lang", "kind"), [("en", "article"), ("zh", "ctexart")])
def test_a_latex_sheet_is_a_whole_document_with_its_key_on_a_new_page(cli, lang, kind):
    done = cli("exercise", "--count", 2, "--algorithm", "dual", "--lang", lang, "-o", "s.tex")
    latex = re.sub("%.*", "", Path("s.tex").read_text("utf-8")).strip()
    assert done.out == ""
    assert re.match(rf"\\documentclass\[.*\]\{{{kind}\}}", latex)
    assert latex.endswith(r"\end{document}") and r"\usepackage{array}" in latex
    begun = re.findall(r"\\begin\{(\w+)", latex)
    assert sorted(begun) == sorted(re.findall(r"\\end\{(\w+)", latex))
    assert latex.count("{") == latex.count("}") and latex.isascii() == (lang == "en")
    assert all(formula.isascii() for formula in latex.split("$")[1::2])
    assert [part.count("sign") for part in latex.split(r"\clearpage")] == [0, 2]


def test_python_has_the_same_sheet(cli):
    flags = ["--count", 2, "--seed", 3, "--lang", "zh"]
    sheet = rosenblatt.exercise(count=2, seed=3, lang="zh", output="python.md")
    assert sheet.to_dict() == cli("exercise", *flags, "--json", "-o", "command.md").json
    assert f"{sheet}\n" == cli("exercise", *flags).out
    assert "参考答案" in str(sheet)
    assert Path("python.md").read_bytes() == Path("command.md").read_bytes()
    assert Path("python.md").read_text("utf-8").startswith(sheet._repr_markdown_())
    first = sheet.exercises[0]
    assert [(*x, y) for x, y in zip(first.X, first.y, strict=True)] == points_of(first.points)
    with pytest.raises(InputError, match="lang"):
        rosenblatt.exercise(lang="fr")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--count 0", "--count must be a whole number from 1 to 1,000"),
        ("--count 1001", "--count must be a whole number from 1 to 1,000"),
        ("--seed -1", "--seed must be a whole number from 0"),
        ("--algorithm delta", "--algorithm must be one of 'primal', 'dual'"),
        ("-o sheet.pdf", "End it in .tex or .md."),
        ("-o nowhere/sheet.md", "there is no folder nowhere"),
    ],
)
def test_slips_are_named(refused, flags, message):
    assert message in refused("exercise", *flags.split())


def test_only_a_sheet_that_nobody_wrote_in_is_replaced(cli, refused):
    command = ["exercise", "--count", 1, "-o", "s.md"]
    path = Path("s.md")
    cli(*command)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli(*command, "--seed", 1).code == 0
    assert "--force" in refused("trace", "textbook", "-o", "s.md")
    path.write_bytes(path.read_bytes().replace(b"| 1 |  |", b"| 1 | 1 |"))
    assert "--force" in refused(*command)
    assert b"| 1 | 1 |  |" in path.read_bytes()
    assert cli(*command, "--force").code == 0
