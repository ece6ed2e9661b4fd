"""train --html, in a real browser."""

from pathlib import Path

MARKUP = "<img src=x onerror=alert(1)></td>$x^2$"


def test_the_report_is_whole_offline_and_on_a_phone(cli, browser, staff):
    frame = staff().replace({"sales": MARKUP, "leaves": "<b>leaves"})
    frame.rename(columns={"fate": "</title><i>fate", "badge": "<u>badge"}).to_csv(
        "d.csv", index=False
    )
    done = cli("train", "d.csv", "--html", "report.html", "--positive", "<b>leaves", "--json")
    page, requests = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: requests.append(request.url[:5]))
    page.goto(Path("report.html").resolve().as_uri())
    words = page.inner_text("main")
    for wanted in (
        MARKUP,
        "</title><i>fate",
        "<u>badge",
        "Predicting <b>leaves from each",
        "strongest rules",
    ):
        assert wanted in words
    assert f"{done.json['test_auc']:.3f}" in words and "Ids, unused" in words
    assert page.locator("b, i, u, script").count() == 0 and requests.count("file:") == 1
    assert set(requests) <= {"file:", "data:"}
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 4 + 5 and all(widths)
    for width in (390, 1366):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.context.close()


def test_it_replaces_a_page_and_never_a_table(cli, refused, shop):
    for flags in ([], ["--algorithm", "dual", "--kernel", "rbf"]):
        assert cli("train", "xor", "--html", "report.html", *flags).code == 0
    assert "no weight for each feature" in Path("report.html").read_text("utf-8")
    assert "is not a page that rosenblatt wrote" in refused("train", "xor", "--html", shop)
