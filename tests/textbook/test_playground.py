"""Experiments in the page, whose own loops must make Python's updates."""

import json
import warnings
from pathlib import Path
from random import Random

import numpy as np
import pytest
from pages import centre, current_row, drawn_sides, seek, step_of, swipe, text

from rosenblatt import (
    DeltaRulePerceptron,
    DualPerceptron,
    PrimalPerceptron,
    check_separability,
    plot,
)
from rosenblatt.textbook.page import settings_record


@pytest.fixture
def playground(cli, open_page):
    assert cli("playground", "-o", "play.html").code == 0
    return lambda **options: open_page("play.html", **options)


def problem(random):
    """Tenths make scores that are 0 but for rounding, where any other order of sums would show."""
    size, width = random.randint(2, 12), random.choice([1, 2, 2, 2])
    X = [[random.randint(-12, 12) / 10 for _ in range(width)] for _ in range(size)]
    if random.random() < 0.5:
        return X, [1, -1, *random.choices([1, -1], k=size - 2)]
    X = sorted(X, key=sum)
    return X, [-1] * (size // 2) + [1] * (size - size // 2)


def estimator(random, X, y):
    pick, kind = (
        random.choice,
        random.choice([PrimalPerceptron, DualPerceptron, DeltaRulePerceptron]),
    )
    size = len(X) if kind is DualPerceptron else len(X[0])
    start = pick([0.0, 0.0, 0.3, "random", [random.randint(0, 9) / 10 for _ in range(size)]])
    own = {
        PrimalPerceptron: {
            "coef_init": start,
            "margin": pick([0, 0, 0.5]),
            "fit_intercept": random.random() < 0.8,
            "keep": pick(["last", "last", "average"]),
        },
        DualPerceptron: {
            "alpha_init": start,
            "kernel": pick(["linear", "linear", "poly", "rbf"]),
            "degree": pick([0, 2, 3, 5]),
            "gamma": pick([0.1, 1.0]),
            "coef0": pick([0.0, 1.0]),
        },
        DeltaRulePerceptron: {"coef_init": start, "activation": pick(["step", "strict_step"])},
    }[kind]
    model = kind(eta0=pick([1.0, 0.1, 1 / 3]), max_iter=pick([1, 7, 40]), trace=True, **own)
    model.set_params(
        intercept_init=pick([0.0, 0.0, -0.7, "random"]), random_state=random.getrandbits(32)
    )
    order = pick(["cyclic", "shuffle", "random_mistake", "batch", "given"])
    if order == "given":
        order = (
            model.set_params(order="random_mistake").fit(X, y).trace_.rows[1:6].tolist() or "cyclic"
        )
    return model.set_params(order=order)


def test_the_pages_loops_make_pythons_updates_to_the_bit(playground):
    random, cases, models = Random(0), [], []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(600):
            models.append(model := estimator(random, *(points := problem(random))).fit(*points))
            kernel = None
            if getattr(model, "kernel", "linear") != "linear":
                kernel = {
                    "kind": model.kernel,
                    **{k: getattr(model, k) for k in ("degree", "gamma", "coef0")},
                }
            cases.append([*points, settings_record(model._settings(), kernel)])
    script = "(text) => JSON.stringify(JSON.parse(text).map((each) => train(...each)))"
    runs = json.loads(playground().evaluate(script, json.dumps(cases)))
    for run, model, case in zip(runs, models, cases, strict=True):
        trace = model.trace_
        ours = [run[key] for key in ("row", "epoch", "b", "mistakeCount", "w")]
        columns = (trace.rows, trace.epochs, trace.intercepts, trace.mistakes, trace.coefs)
        assert ours == [each if each is None else each.tolist() for each in columns], case
        assert (run["stopReason"], run["epochs"]) == (model.stop_reason_, model.n_iter_), case
        assert run["loss"] == pytest.approx(trace.losses, rel=1e-9, abs=1e-9)
    assert {run["stopReason"] for run in runs} == {"converged", "cycle", "max_iter"}


def test_the_pages_margin_is_the_proved_one(playground):
    random = Random(1)
    problems = [problem(random) for _ in range(150)]
    answers = playground().evaluate(
        "(all) => all.map((each) => widestPlane(...each))", list(map(list, problems))
    )
    for points, ours in zip(problems, answers, strict=True):
        proved = check_separability(*points)
        assert ours["separable"] == proved.separable, points
        assert ours.get("bound", 0) == pytest.approx(proved.mistake_bound or 0, rel=1e-5)
    assert 30 < sum(each["separable"] for each in answers) < 120


def click_point(page, index):
    page.mouse.click(*centre(page, "#plot .point", index))


def test_clicking_mistakes_does_the_books_exercise(playground):
    page = playground()
    for row in [1, 3, 3, 3, 2, 3, 3, 3, 1, 3, 3]:
        click_point(page, row - 1)
    assert (step_of(page), current_row(page)[3:5]) == (11, ["(2, 1)", "−5"])
    assert page.input_value("[name=given]") == "1,3,3,3,2,3,3,3,1,3,3"
    click_point(page, 0)
    assert (step_of(page), text(page, "#hint")) == (
        11,
        "Row 1 is no mistake now, so it makes no update.",
    )
    page.fill("[name=given]", "1,2")
    assert "row 2 is no mistake at update 2, as it scores 22" in text(page, "#verdict")


def test_edited_points_are_saved_and_give_the_same_run_in_python(playground, cli):
    page = playground()
    assert "(R/γ)² = 117." in text(page, "#verdict")
    (x, y), widest = centre(page, "#plot .point", 2), page.get_attribute("#widest", "d")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y - 35, steps=3)
    page.mouse.up()
    page.wait_for_function("() => !byId('verdict').textContent.includes('117.')")
    assert centre(page, "#plot .point", 2) == pytest.approx((x + 60, y - 35), abs=6)
    assert page.get_attribute("#widest", "d") != widest
    page.click("text=Add −1")
    page.mouse.click(x - 50, y - 150)
    page.click("text=Relabel")
    click_point(page, 1)
    page.click("#tools >> text=Delete")
    click_point(page, 0)
    assert "Not" not in text(page, "#verdict")
    page.click("text=Add +1")
    page.mouse.click(x + 150, y + 80)
    with page.expect_download() as saved:
        page.click("#download")
    saved.value.save_as("points.csv")
    traced = cli("trace", "points.csv", "--json").json
    assert [line[-2:] for line in Path("points.csv").read_text().split()[1:]] == ["-1"] * 3 + ["+1"]
    assert page.evaluate("run.finalW") == traced["runs"][0]["coef"]
    assert page.evaluate("proof.bound") == pytest.approx(traced["mistake_bound"])
    assert drawn_sides(page) == [False] * 3 + [True]
    page.click("#reset")
    assert "(R/γ)² = 117." in text(page, "#verdict")


def test_a_finger_drags_a_point(playground):
    page = playground(phone=True)
    x, y = centre(page, "#plot .point", 2)
    swipe(page, (x, y), (x + 20, y - 60))
    assert centre(page, "#plot .point", 2) == pytest.approx((x + 20, y - 60), abs=6)
    assert page.evaluate("scrollY") == 0


def test_the_settings_redo_the_run(playground):
    page = playground()
    page.fill("[name=eta]", "1/2")
    assert "w = (0.5, 0.5), b = −1.5" in text(page, "#verdict")
    page.fill("[name=start]", "1，−1")
    seek(page, 0)
    assert current_row(page)[3] == "(1, −1)"
    page.select_option("#set", label="xor")
    assert "A cycle" in text(page, "#verdict") and "a kernel can" in text(page, "#verdict")
    page.select_option("[name=algorithm]", "dual")
    page.select_option("[name=kernel]", "rbf")
    assert drawn_sides(page) == [False, False, True, True]


@pytest.mark.parametrize(
    ("field", "value", "fault"),
    [
        ("eta", "0", "above 0"),
        ("eta", "1/0", "above 0"),
        ("start", "1,2,3", "2 numbers"),
        ("maxEpochs", "", "from 1"),
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(playground, field, value, fault):
    page = playground()
    page.fill(f"[name={field}]", value)
    assert fault in text(page, "#fault")
    assert "Updates: 7." in text(page, "#verdict")


def test_typed_points_replace_the_others(playground):
    page = playground()
    page.click("summary")
    page.fill("#typed", "(1/2, 1) +1; (100,1) -1; (0.5,1) -1")
    assert "rows 1 and 3 are one point with two labels" in text(page, "#verdict")
    page.fill("#typed", "(1,1) +1; (2) -1")
    assert "Cannot read “(2) -1”" in text(page, "#typed-fault")


def test_a_run_without_end_is_given_up(playground):
    page = playground()
    page.select_option("#set", label="iris2d-overlap")
    page.select_option("[name=order]", "shuffle")
    page.fill("[name=maxEpochs]", "1e12")
    assert "the page gave up" in text(page, "#verdict")
    page.fill("[name=eta]", "1e150")
    page.fill("[name=maxEpochs]", "3")
    page.select_option("[name=algorithm]", "dual")
    page.select_option("[name=kernel]", "poly")
    page.fill("[name=degree]", "100")
    assert "too large for floating point" in text(page, "#verdict")


def test_an_exact_run_is_changed_only_once_floats_are_asked_for(show):
    page = show("iris2d --exact")
    assert page.is_disabled("[name=eta]") and "1,518" in text(page, "#verdict")
    page.click("#to-floats")
    assert page.is_enabled("[name=eta]") and "1,562" in text(page, "#verdict")


def test_the_player_works_inside_a_notebooks_page(open_page, tmp_path):
    X, y = np.array([[3, 3], [4, 3], [1, 1]]), ['"yes"', '"yes"', "</iframe>"]
    cell = plot.player(PrimalPerceptron(order=[0, 2, 2, 2, 1]), X, y)._repr_html_()
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{cell}', "utf-8")
    frame = open_page(tmp_path / "notebook.html").frame_locator("iframe")
    assert frame.locator("[name=given]").input_value() == "0,2,2,2,1"
    frame.locator("#last").click()
    assert frame.locator("tr[aria-current] td").all_text_contents()[3:5] == ["(−2, −1)", "5"]


def test_the_bound_says_where_it_does_not_hold(playground):
    page = playground()
    assert "does not cover" not in text(page, "#verdict")
    page.select_option("[name=algorithm]", "dual")
    page.select_option("[name=kernel]", "poly")
    assert "does not cover" in text(page, "#verdict")


def test_a_long_run_waits_for_the_end_of_a_drag(playground):
    page = playground()
    page.select_option("#set", label="iris2d-overlap")
    x, y = centre(page, "#plot .point", 6)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y + 20, steps=2)
    page.wait_for_function("() => run.stopReason === 'dragging'")
    page.mouse.up()
    assert "epoch 10,000" in text(page, "#verdict")


def test_rows_keep_their_numbers_and_fractions_their_form(playground):
    page = playground()
    assert page.is_visible("#caption") and page.is_visible("#hint")
    page.fill("[name=eta]", "1/3")
    page.click("#tools >> text=Delete")
    click_point(page, 0)
    assert (page.evaluate("rowNumbers"), page.input_value("[name=eta]")) == ([2, 3], "1/3")
    page.click("#more summary")
    page.fill("#typed", "(3,3) 正; (1,1) -; (0,2) +")
    assert page.evaluate("y") == [1, -1, 1]


def test_a_margin_outlasts_a_change_of_form(show):
    page = show("textbook --margin 2")
    for form in ("dual", "primal"):
        page.select_option("[name=algorithm]", form)
    assert (page.evaluate("run.updates"), page.input_value("[name=margin]")) == (18, "2")


def test_an_exact_run_shows_its_fractions(show):
    assert "w = (1/3, 1/3), b = −1" in text(show("textbook --eta 1/3 --exact"), "#verdict")


def test_saved_points_keep_their_fractions(show):
    page = show("- --exact", "a,b,y\n1/3,2/3,1\n0,1,0\n1,0.5,0\n")
    with page.expect_download() as saved:
        page.click("#download")
    assert Path(saved.value.path()).read_text().split()[1:] == ["1/3,2/3,+1", "0,1,-1", "1,0.5,-1"]


def test_a_typed_label_means_the_class_of_that_name(show):
    page = show("-", "a,b,y\n3,3,正\n1,1,负\n")
    signs = page.evaluate("y")
    page.click("summary")
    page.fill("#typed", "(4,3)^T 正; [1 2] 负")
    assert page.evaluate("[X, y]") == [[[4, 3], [1, 2]], signs]


def test_a_finger_takes_the_focus_from_a_field(playground):
    page = playground(phone=True)
    page.click("summary")
    page.focus("#typed")
    page.evaluate("scrollTo(0, 0)")
    x, y = centre(page, "#plot .point", 2)
    swipe(page, (x, y), (x + 20, y - 60))
    assert "(1, 1)" not in page.input_value("#typed")


def test_changed_points_outlast_a_choice_of_run_and_can_be_undone(show):
    page = show("textbook --algorithm primal,dual")
    assert page.is_disabled("#undo")
    x, y = centre(page, "#plot .point", 2)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y - 35, steps=3)
    page.mouse.up()
    dragged = page.evaluate("X")
    page.click("#tools >> text=Delete")
    click_point(page, 0)
    page.click("#runs >> text=dual")
    assert page.evaluate("[X, run.algorithm]") == [dragged[1:], "dual"]
    page.click("#undo")
    assert page.evaluate("[X, rowNumbers]") == [dragged, [1, 2, 3]]
    page.click("#undo")
    assert page.evaluate("X") == [[3, 3], [4, 3], [1, 1]] and page.is_disabled("#undo")


def test_the_bound_is_not_cut_to_a_whole_number(playground):
    page = playground()
    page.click("summary")
    page.fill("#typed", "(1,2) +1; (2,1) -1; (0,0) -1")
    assert "(R/γ)² = 19.333." in text(page, "#verdict")  # R² = 6 and γ² = 9/29
