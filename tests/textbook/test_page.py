"""The step-through page, in Chromium."""

import re
from pathlib import Path

import pytest
from pages import box, centre, current_row, drawn_sides, resize, seek, step_of, swipe, text

from rosenblatt.textbook import traces as replay

playwright = pytest.importorskip("playwright.sync_api")


def test_an_update_is_spelt_out_and_its_row_marked(show):
    page = show("textbook")
    seek(page, 2)
    arithmetic = text(page, "#arithmetic")
    assert "(−1) × (3×1 + 3×1 + 1) = −7 ≤ 0" in arithmetic
    assert "(3, 3) + 1×(−1)×(1, 1) = (2, 2)" in arithmetic
    assert current_row(page) == ["2", "1", "3", "(2, 2)", "0", "4", "1"]
    assert centre(page, "#culprit") == pytest.approx(centre(page, "#plot .point", 2), abs=1)


def test_the_line_moves_and_at_zero_weights_a_caption_stands_in(show):
    page, sides = show("textbook"), {}
    for step in (1, 4, 7):
        seek(page, step)
        sides[step] = drawn_sides(page)
        assert bool(page.get_attribute("#boundary", "d")) == (step != 4)
        assert ("w is zero" in text(page, "#caption")) == (step == 4)
    assert sides == {1: [True] * 3, 4: [False] * 3, 7: [True, True, False]}
    assert "Converged: epoch 6" in text(page, "#verdict")


def test_a_vertical_line_crosses_the_whole_plot(show):
    page = show("-", "1,0,0\n2,0,1\n")
    page.keyboard.press("End")
    line, region = (
        page.eval_on_selector(f"#{name}", "(path) => path.getBBox().height")
        for name in ("boundary", "above")
    )
    left, right = (centre(page, "#plot .point", index)[0] for index in (0, 1))
    assert line == region > 300
    assert centre(page, "#boundary")[0] == pytest.approx((left + right) / 2, abs=1)


def test_a_point_with_both_labels_shows_both(show):
    points = show("-", "1,1,1\n2,3,1\n1,1,0\n").locator("#plot .point")
    under, alone, over = (points.nth(index).bounding_box()["width"] for index in range(3))
    assert under > 1.3 * max(alone, over)


def test_keys_buttons_table_and_curve_all_move_one_step(show):
    page, cursors = show("iris2d --scale"), {}

    def arrives_at(step):
        cursors[step] = centre(page, "#cursor")[0]
        return step_of(page) == int(current_row(page)[0]) == step

    keys = {"ArrowLeft": 0, "ArrowRight": 1, "End": 11, "Shift+ArrowLeft": 1, "Home": 0}
    for key, step in keys.items():
        page.keyboard.press(key)
        assert arrives_at(step), key
    for control, step in {"#last": 11, "#previous": 10, "#first": 0, "[data-step='3']": 3}.items():
        page.click(control)
        assert arrives_at(step), control
    page.mouse.click(cursors[10], centre(page, "#chart")[1])
    assert arrives_at(10)
    page.focus("#slider")
    page.keyboard.press("ArrowLeft")  # the slider's own key must not count twice
    assert arrives_at(9)
    assert sorted(set(cursors.values())) == [cursors[step] for step in sorted(cursors)]


def test_it_plays_and_pauses_a_run_of_1518_updates_without_growing(show):
    page = show("iris2d --eta 0.1")
    seek(page, 20)
    nodes = page.locator("*").count()
    page.click("#play")
    playwright.expect(page.locator("#slider")).not_to_have_value("20")
    page.keyboard.press("Space")
    paused_at = step_of(page)
    page.wait_for_timeout(300)
    assert 20 < paused_at == step_of(page) < 1518
    page.select_option("#speed", "500")
    seek(page, 1218)
    page.click("#play")
    playwright.expect(page.locator("#slider")).to_have_value("1518", timeout=60_000)
    assert text(page, "#play") == "Play"
    assert current_row(page) == ["1,518", "700", "42", "(7.9, −10.07)", "−12.4", "0", "0"]
    assert drawn_sides(page) == [False] * 50 + [True] * 50
    assert page.locator("*").count() < nodes + 20


def test_each_form_has_its_own_arithmetic(show):
    page = show("textbook --algorithm primal,dual,delta")
    seek(page, 4)
    page.click("#runs >> text=dual form")
    assert "(1×1×6 + 2×(−1)×2 + (−1)) = −1 ≤ 0" in text(page, "#arithmetic")
    assert "(1, 0, 3)" in current_row(page)
    page.click("#runs >> text=delta rule")
    assert "f(1×1 + 1×1 + (−1)) = f(1) = 1 ≠ t" in text(page, "#arithmetic")


@pytest.mark.parametrize("kernel", ["poly --degree 2 --exact", "rbf"])
def test_a_kernels_regions_solve_xor(show, kernel):
    page = show(f"xor --algorithm dual --kernel {kernel}")
    page.keyboard.press("End")
    assert drawn_sides(page) == [False, False, True, True]


def test_it_leads_to_where_rounding_decides(show):
    page = show("iris2d")
    page.click("#to-rounding")
    assert step_of(page) == 564
    assert "row 67 scores exactly 0" in text(page, "#arithmetic")


@pytest.mark.parametrize(
    ("flags", "data", "ending"),
    [
        ("xor --order batch", "", "A cycle"),
        ("and --order batch --algorithm dual", "", "Converged"),
        ("and --order batch --algorithm delta --activation strict_step", "", "Converged"),
        ("textbook --init 1 --intercept-init -3", "", "Converged: epoch 1"),
        ("textbook --no-intercept --margin 1 --keep pocket", "", "keep = pocket"),
        ("textbook --eta 1e-320", "", "Converged"),
        ("xor --algorithm dual --kernel rbf --keep vote --init random", "", "keep = vote"),
        ("or --order shuffle --epochs 1 --lang zh", "", "未收敛"),
        ("-", "1,0\n3,1\n", "Converged"),
        ("iris --classes setosa,virginica", "", "Converged"),
        ("iris --classes setosa,virginica --algorithm dual --kernel rbf", "", "Converged"),
        ("xor", "", "not linearly separable. No number of epochs helps, but a kernel can"),
        ("iris2d --epochs 2", "", "Allow more epochs"),
        ("-", "1,1,0\n1,1,1\n", "A cycle"),
        ("- --epochs 3", "1e15,1e-9,0\n1000000000000300,2e-9,1\n", "Not converged"),
    ],
)
def test_every_step_of_an_unusual_run_is_shown(show, flags, data, ending):
    page = show(flags, data)
    shown = page.evaluate("""() => {
      const slider = document.getElementById("slider");
      let shown = "";
      for (let step = 0; step <= Math.min(slider.max, 12); step++) {
        slider.value = step;
        slider.dispatchEvent(new Event("input"));
        shown += document.querySelector("main").innerHTML;
      }
      return shown;
    }""")
    assert re.findall("NaN|undefined|Infinity|null|object", shown) == []
    page.keyboard.press("End")
    assert ending in text(page, "#verdict")


def test_names_stay_text(show):
    names = ["</script><script>console.log(1)</script>", "$x^$ {row} *b* <!--"]
    Path("<b>.csv").write_text(f"{','.join(names)},y\n3,3,<img src=x>\n1,1,&amp;\n")
    page = show("<b>.csv")
    assert page.locator("#plot .name").all_text_contents()[:2] == names
    assert all(name in text(page, "#legend") for name in ("<img src=x>", "&amp;"))
    assert "<b>.csv" in text(page, "h1")
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_nothing_is_cut_off(show):
    page = show("iris2d --algorithm dual --epochs 60")
    page.keyboard.press("End")
    is_cut = (
        "(nodes) => nodes.filter((n) => n.scrollWidth > n.clientWidth).map((n) => n.textContent)"
    )
    for size in [(360, 640), (390, 844), (1024, 768), (1920, 1080)]:
        resize(page, *size)
        assert page.eval_on_selector_all("html, th, td, #working, #record", is_cut) == [], size


def test_a_page_past_its_limit_says_what_it_lacks(show, monkeypatch):
    monkeypatch.setattr(replay, "MAX_PAGE_UPDATES", 5)
    page = show("textbook --exact")
    page.keyboard.press("End")
    assert "Updates: 7. It ends at w = (1, 1), b = −3. The page holds only the first 5" in text(
        page, "#verdict"
    )


def test_too_many_rows_are_refused(cli):
    data = "".join(f"{row},0,{row % 2}\n" for row in range(2001))
    done = cli("trace", "-", "--html", "page.html", stdin=data.encode())
    assert done.code == 2
    assert "at most 2,000 rows" in done.err


@pytest.mark.parametrize(("width", "height"), [(1920, 940), (1366, 650)])
def test_the_reason_for_stopping_and_the_arithmetic_are_in_sight(show, width, height):
    page = show("iris2d-overlap --algorithm dual --kernel rbf --epochs 5")
    resize(page, width, height)
    page.keyboard.press("End")
    assert "Not converged" in text(page, "#verdict")
    assert max(box(page, part)["bottom"] for part in ("#verdict", "#controls", "#losses")) <= height
    assert box(page, "#arithmetic")["bottom"] <= box(page, "#working")["bottom"]
    assert "K(x, z) = exp(" in text(page, "#arithmetic")
    assert "−Σmistakes" in text(page, "#arithmetic")


def test_on_a_phone_the_caption_covers_nothing_and_a_finger_scrolls_over_the_curve(show):
    page = show("textbook", phone=True)
    seek(page, 4)
    assert box(page, "#frame")["bottom"] <= box(page, "#caption")["top"]
    assert box(page, "#caption")["bottom"] <= box(page, "#legend")["top"]
    page.locator("#chart").scroll_into_view_if_needed()
    (x, y), before = centre(page, "#chart"), page.evaluate("scrollY")
    swipe(page, (x + 100, y - 30), (x + 100, y + 40))
    assert (step_of(page), page.evaluate("scrollY") < before) == (4, True)


def test_a_converged_run_ends_with_no_ring(show):
    page = show("textbook")
    page.keyboard.press("End")
    assert page.get_attribute("#culprit", "d") == page.get_attribute("#rings", "d") == ""


def test_large_numbers_on_the_axes_are_whole(show):
    page = show("- --epochs 3", "123456,2000000,0\n654321,9000000,1\n")
    for name in ("#curve", "#plot"):
        lefts = page.eval_on_selector_all(
            f"{name} text[text-anchor=end]", "(all) => all.map((each) => each.getBBox().x)"
        )
        assert len(lefts) > 1 and min(lefts) >= 0


def test_every_control_has_a_name(show):
    page = show("textbook")
    assert page.get_by_role("slider", name="update", exact=True).count() == 1
    controls = page.locator("body").aria_snapshot()
    assert not re.search(r"- (button|combobox|textbox|slider)\b(?! \")", controls)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(show, scheme):
    page = show("textbook --exact")
    page.emulate_media(color_scheme=scheme)
    seek(page, 2)
    ratios = page.evaluate("""() => [...document.querySelectorAll("body *")].filter((node) =>
        node.checkVisibility() && [...node.childNodes].some((c) => c.data?.trim())).map((node) => {
      const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).reduce((sum, c, k) =>
        sum + [0.2126, 0.7152, 0.0722][k] * ((c / 255 + 0.055) / 1.055) ** 2.4, 0.05);
      let behind = node, opacity = 1;
      for (let at = node; at; at = at.parentElement) opacity *= getComputedStyle(at).opacity;
      while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)")
        behind = behind.parentElement;
      const ink = light(getComputedStyle(node)[node instanceof SVGElement ? "fill" : "color"]);
      const paper = light(getComputedStyle(behind).backgroundColor);
      return [opacity < 1 ? 0 : Math.max(ink / paper, paper / ink), node.textContent];
    })""")
    assert len(ratios) > 80
    assert min(ratios)[0] >= 4.5, min(ratios)


def test_space_plays_after_the_speed_menu_was_used(show):
    page = show("textbook")
    page.focus("#speed")
    page.select_option("#speed", "500")
    page.keyboard.press("Space")
    playwright.expect(page.locator("#slider")).to_have_value("7")


def test_after_back_the_controls_show_what_the_page_does(show):
    page = show("textbook")
    page.fill("[name=eta]", "2")
    page.select_option("#measure", "max")
    seek(page, 3)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(200)
    assert step_of(page) == int(current_row(page)[0])
    assert f"w = ({page.input_value('[name=eta]')}, " in text(page, "#verdict")
    assert page.evaluate("String(curve.losses) === String(run.losses(byId('measure').value))")


def test_over_two_columns_each_row_is_drawn_at_its_score(show):
    page = show("iris --classes setosa,versicolor")
    page.keyboard.press("End")
    assert drawn_sides(page) == [False] * 50 + [True] * 50
    assert page.is_disabled("[name=eta]")
