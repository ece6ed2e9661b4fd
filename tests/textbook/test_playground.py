"""Experiments in the page: changing the points and the settings, and taking that back."""

from pathlib import Path

import numpy as np
import pytest
from pages import (
    box,
    centre,
    click_point,
    current_row,
    drag_point,
    drawn_sides,
    resize,
    row_labels,
    seek,
    step_of,
    swipe,
    text,
    typed_points,
)

from rosenblatt import PrimalPerceptron, plot

BOOK = "(3, 3) +1; (4, 3) +1; (1, 1) -1"

on_both_screens = pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])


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
    traced = cli("trace", "points.csv", "--exact", "--json").json
    assert [line[-2:] for line in Path("points.csv").read_text().split()[1:]] == ["-1"] * 3 + ["+1"]
    assert page.evaluate("run.record.final.w.map(EXACT.toFloat)") == traced["runs"][0]["coef"]
    assert page.evaluate("state.points.proof.bound") == pytest.approx(traced["mistake_bound"])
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
    assert "w = (1/2, 1/2), b = −3/2" in text(page, "#verdict")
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
    page.evaluate("Object.assign(MAX_WORK, {floats: 1e5, exact: 1e4})")
    page.select_option("#set", label="iris2d-overlap")
    page.select_option("[name=order]", "shuffle")
    page.fill("[name=maxEpochs]", "1e12")
    assert "the page gave up" in text(page, "#verdict")
    assert "too large to be exact, so it is in floating point" in text(page, "#verdict")
    page.fill("[name=eta]", "1e150")
    page.fill("[name=maxEpochs]", "3")
    page.select_option("[name=algorithm]", "dual")
    page.select_option("[name=kernel]", "poly")
    page.fill("[name=degree]", "100")
    assert "too large for floating point" in text(page, "#verdict")


def test_a_recorded_exact_run_can_be_changed(show):
    page = show("and --eta 0.1 --exact")
    page.fill("[name=eta]", "1/3")
    assert "Updates: 20. It ends at w = (2/3, 1), b = −4/3." in text(page, "#verdict")
    page.select_option("[name=arithmetic]", "floats")
    assert "0.333333" in text(page, "#verdict") + text(page, "#arithmetic")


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
    page.fill("[name=maxEpochs]", "200")
    x, y = centre(page, "#plot .point", 6)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y + 20, steps=2)
    page.wait_for_function("() => run.record.stopReason === 'dragging'")
    page.mouse.up()
    assert "its limit, epoch 200" in text(page, "#verdict")


def test_rows_keep_their_numbers_until_new_points_are_typed(playground):
    page = playground()
    assert page.is_visible("#caption") and page.is_visible("#hint")
    page.fill("[name=eta]", "1/3")
    page.click("#tools >> text=Delete")
    click_point(page, 0)
    assert (row_labels(page), page.input_value("[name=eta]")) == (["2", "3"], "1/3")
    page.click("#more summary")
    page.fill("#typed", "(3,3) 正; (1,1) -; (0,2) +; (5,5) 1")
    assert page.evaluate("state.points.y") == [1, -1, 1, 1]
    assert row_labels(page) == ["1", "2", "3", "4"]


def test_a_margin_outlasts_a_change_of_form(show):
    page = show("textbook --margin 2")
    for form in ("dual", "primal"):
        page.select_option("[name=algorithm]", form)
    assert (page.evaluate("run.record.updates"), page.input_value("[name=margin]")) == (18, "2")


def test_an_exact_run_shows_its_fractions(show):
    assert "w = (1/3, 1/3), b = −1" in text(show("textbook --eta 1/3 --exact"), "#verdict")


def test_saved_points_keep_their_fractions(show):
    page = show("- --exact", "a,b,y\n1/3,2/3,1\n0,1,0\n1,0.5,0\n")
    with page.expect_download() as saved:
        page.click("#download")
    assert Path(saved.value.path()).read_text().split()[1:] == ["1/3,2/3,+1", "0,1,-1", "1,0.5,-1"]


def test_a_typed_label_means_the_class_of_that_name(show):
    page = show("-", "a,b,y\n3,3,正\n1,1,负\n")
    signs = page.evaluate("state.points.y")
    page.click("summary")
    page.fill("#typed", "(4,3)^T 正; [1 2] 负")
    assert page.evaluate("[state.points.cells, state.points.y]") == [[[4, 3], [1, 2]], signs]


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
    drag_point(page, 2, 60, -35)
    dragged = typed_points(page)
    page.click("#runs >> text=dual")
    assert (typed_points(page), page.input_value("[name=algorithm]")) == (dragged, "dual")
    page.click("#undo")
    assert (typed_points(page), page.input_value("[name=algorithm]")) == (dragged, "primal")
    page.click("#undo")
    assert typed_points(page) == BOOK != dragged and page.is_disabled("#undo")
    assert text(page, "#runs [aria-pressed=true]") == "primal form"


def test_the_bound_is_not_cut_to_a_whole_number(playground):
    page = playground()
    page.click("summary")
    page.fill("#typed", "(1,2) +1; (2,1) -1; (0,0) -1")
    assert "(R/γ)² = 19.333." in text(page, "#verdict")  # R² = 6 and γ² = 9/29


# Pencil and paper


def test_a_small_run_is_exact_and_floats_say_where_rounding_decides(playground):
    page = playground(phone=True)
    page.select_option("#set", label="and")
    page.fill("[name=eta]", "0.1")
    assert "Updates: 20. It ends at w = (0.2, 0.3), b = −0.4." in text(page, "#verdict")
    assert "hand" not in text(page, "#verdict")
    page.select_option("[name=arithmetic]", "floats")
    assert "w = (0.1, 0.2), b = −0.2." in text(page, "#verdict")
    assert "By hand, this run goes another way." in text(page, "#verdict")
    page.click("#to-rounding")
    assert "row 4 scores exactly 0, but −2.77556e−17 in floating" in text(page, "#arithmetic")


def test_what_rounding_left_of_a_zero_is_explained(playground):
    page = playground()
    page.click("summary")
    page.fill("#typed", "(0.1,1) +1; (0.2,-2) +1; (0.3,1) -1")
    seek(page, 3)
    assert current_row(page)[3] == "(0, −2)" and "rounding" not in text(page, "#arithmetic")
    page.select_option("[name=arithmetic]", "floats")
    seek(page, 3)
    assert "5.55112e−17 is most likely a 0 that rounding has missed" in text(page, "#arithmetic")


def test_a_traced_run_opens_exactly_unless_rounding_has_changed_it(show):
    page = show("and")
    page.fill("[name=eta]", "0.1")
    assert "Updates: 20." in text(page, "#verdict")
    page = show("and --eta 0.1")
    assert page.input_value("[name=arithmetic]") == "floats"
    assert "Updates: 10." in text(page, "#verdict") and "at update 11" in text(page, "#verdict")


# Undo


def sight(page):
    """All that an action may change."""
    return page.evaluate("""() => [
      [...document.querySelectorAll("input, textarea, select:not(#speed)")].map((c) => c.value),
      ["verdict", "working", "plot"].map((id) => document.getElementById(id).textContent),
    ]""")


def test_undo_takes_back_every_action_one_at_a_time(playground):
    page = playground(phone=True)

    def use(tool, index):
        page.click(f"#tools [value={tool}]")
        click_point(page, index)

    def add_point():
        page.click("#tools [value=add_negative]")
        page.click("#plot", position={"x": 120, "y": 60})

    def pick_mistake():
        use("move", 0)

    def type_in(selector, keys):
        page.fill(selector, "")
        page.type(selector, keys)

    actions = [
        lambda: use("delete", 1),
        pick_mistake,
        lambda: drag_point(page, 1, 30, -20),
        lambda: page.select_option("#set", label="or"),
        lambda: use("relabel", 0),
        add_point,
        lambda: type_in("[name=eta]", "0.25"),
        lambda: page.select_option("[name=algorithm]", "dual"),
        lambda: page.select_option("[name=arithmetic]", "floats"),
        lambda: type_in("#typed", "(1, 2) +1; (2, 1) -1"),
        lambda: page.click("#reset"),
    ]
    page.click("summary")
    sights = []
    for action in actions:
        if action is pick_mistake:
            seek(page, 0)
        sights.append(sight(page))
        action()
        assert sight(page) != sights[-1]
    # An action that changes nothing leaves nothing to undo.
    page.click("#reset")
    for expected in reversed(sights):
        page.keyboard.press("Control+z")
        assert sight(page) == expected
    assert page.is_disabled("#undo")


# The rest of the page


def test_a_cycle_gets_one_piece_of_advice(playground):
    page = playground()
    page.select_option("#set", label="xor")
    assert "widest plane" not in text(page, "#legend") and not page.get_attribute("#widest", "d")
    page.select_option("[name=algorithm]", "dual")
    page.select_option("[name=kernel]", "poly")
    page.fill("[name=degree]", "1")
    verdict = text(page, "#verdict")
    assert verdict.count("more epochs") == 1 and "Try another kernel" in verdict
    page.fill("[name=maxEpochs]", "1")
    assert "Try more epochs" in text(page, "#verdict")
    page.click("#reset")
    page.select_option("#set", label="and")
    assert "widest plane" in text(page, "#legend")


def test_a_new_point_stays_in_view_in_a_narrower_window(playground):
    page = playground()
    resize(page, 1900, 700)
    first = centre(page, "#plot .point", 0)
    frame = box(page, "#frame")
    page.click("text=Add +1")
    page.mouse.click(frame["right"] - 15, frame["top"] + 100)
    assert centre(page, "#plot .point", 0) == pytest.approx(first, abs=0.5)
    for width in (900, 390):
        resize(page, width, 844)
        frame = box(page, "#frame")
        assert frame["left"] < centre(page, "#plot .point", 3)[0] < frame["right"] - 8


@on_both_screens
def test_a_pick_moves_nothing_so_a_second_tap_updates_again(playground, phone):
    page = playground(phone)
    page.select_option("[name=order]", "shuffle")
    page.click("#first")
    page.evaluate("scrollTo(0, 0)")
    tap = page.touchscreen.tap if phone else page.mouse.click
    frame = box(page, "#frame")
    tap(*centre(page, "#plot .point", 0))
    spot = centre(page, "#plot .point", 2)
    tap(*spot)
    tap(*spot)
    assert (page.input_value("[name=given]"), box(page, "#frame")) == ("1,3,3", frame)


def test_on_a_phone_every_control_fits_a_finger_and_the_screen(playground):
    page = playground(phone=True, lang="zh")
    page.select_option("#set", "1")
    page.fill("[name=eta]", "0.1")
    page.select_option("[name=arithmetic]", "floats")
    boxes = page.eval_on_selector_all(
        "button, select, input, summary",
        "(all) => all.filter((c) => c.checkVisibility()).map((c) => c.getBoundingClientRect())",
    )
    assert len(boxes) > 25
    assert min(min(each["width"], each["height"]) for each in boxes) >= 44
    assert max(each["right"] for each in boxes) <= 390
    assert box(page, "#slider")["width"] > 200


def test_in_chinese_the_built_in_names_are_chinese_and_a_users_are_not(playground, show, write):
    page = playground(lang="zh")
    assert not any(name.isascii() for name in page.locator("#set option").all_text_contents())
    page.fill("[name=start]", "随机")
    page.press("[name=start]", "Enter")
    assert page.input_value("[name=start]") == "随机" and page.is_visible("[name=seed]")
    page.select_option("#set", label="鸢尾花（不可分）")
    assert "花萼长度" in text(page, "#plot") and "变色鸢尾" in text(page, "#legend")
    write("xor", "sepal length (cm),b,y / 1,2,setosa / 3,1,versicolor")
    page = show("xor --lang zh")
    assert all(name in text(page, "body") for name in ("xor", "sepal length (cm)", "setosa"))


def test_numbers_and_points_as_people_type_them(playground):
    page = playground(phone=True)
    for rate in ("0,5", "0。5", "０．５", "0，5"):
        page.fill("[name=eta]", "1")
        page.fill("[name=eta]", rate)
        assert "w = (0.5, 0.5), b = −1.5" in text(page, "#verdict"), rate
    page.fill("[name=maxEpochs]", "1,000")
    page.press("[name=maxEpochs]", "Enter")
    assert (page.input_value("[name=maxEpochs]"), page.input_value("[name=eta]")) == ("1000", "0.5")
    page.click("summary")
    page.fill("#typed", "T = {((3,3)^T,1), ((4, 3), +1), ((1,1/2),-1)}")
    page.click("#first")
    page.select_option("[name=order]", "batch")
    assert typed_points(page) == "(3, 3) +1; (4, 3) +1; (1, 1/2) -1"


@on_both_screens
def test_a_double_click_stays_on_its_line_and_enter_frees_the_keys(playground, phone):
    page = playground(phone)
    page.select_option("#set", label="iris2d")
    seek(page, 1311)
    page.locator("#table").scroll_into_view_if_needed()
    spot = centre(page, "[data-step='1310']")
    tap = page.touchscreen.tap if phone else page.mouse.click
    tap(*spot)
    tap(*spot)
    assert step_of(page) == 1310
    page.press("[name=eta]", "Enter")
    page.keyboard.press("ArrowRight")
    assert step_of(page) == 1311
