"""train --html: what the page says, and in a real browser how it is laid out."""

import ast
import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.common.messages import catalogue
from rosenblatt.tables.report.page.charts import level_axis
from rosenblatt.tables.report.page.story import Strength

MARKUP = "<img src=x onerror=alert(1)></td>$x^2${rows}"
LONG = "amount_that_the_customer_paid_in_the_last_twelve_months_before_any_tax_or_discount"
CHINESE = "客户在过去十二个月里通过门店和网上商城购买的全部商品的类别"
LAYOUT_FAULTS = (Path(__file__).parents[1] / "support" / "layout.js").read_text()
#: A4 less the page's margins, in CSS pixels.
PRINTED_WIDTH = 680
#: These spare a test the search for the best model.
QUICK = {"units": "linear", "eta": 1, "epochs": 5}

pytestmark = pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")


def text_of(page, section=None):
    """The words of a page or of one section, with a bar between the cells of a table."""
    source = page.read_text("utf-8")
    start = source.index(f'<section id="{section}">' if section else "<main>")
    source = source[start : source.index("</section>" if section else "</main>", start)]
    source = re.sub("<[^>]*>", "", source.replace("</td>", " |"))
    return " ".join(html.unescape(source).split())


@pytest.fixture
def page_of(tmp_path):
    def make(data, **options):
        rosenblatt.train(data, html=tmp_path / "page.html", **(QUICK | options))
        return tmp_path / "page.html"

    return make


def customers(n_rows=1000, seed=0):
    """Those leave who are new, pay much, or pay by the month. All joined late in a year."""
    random = np.random.default_rng(seed)
    years = random.uniform(0, 10, n_rows).round(1)
    bill = random.uniform(20, 120, n_rows).round(2)
    plan = random.choice(["monthly", "yearly", "for life"], n_rows, p=[0.5, 0.3, 0.2])
    by_plan = np.select([plan == "monthly", plan == "for life"], [0.8, -1.5])
    odds = -1.5 - 0.6 * (years - 5) + 0.04 * (bill - 70) + by_plan
    leaves = random.logistic(size=n_rows) < odds
    joined = np.datetime64("2020-11-01") + random.integers(0, 60, n_rows)
    columns = {"years": years, "bill": bill, "plan": plan, "joined": joined.astype(str)}
    return pd.DataFrame(columns | {"left": np.where(leaves, "yes", "no")})


def houses(n_rows=600):
    """Each square metre costs 3,000, and a house on the coast costs 80,000 more."""
    random = np.random.default_rng(0)
    area = random.uniform(40, 200, n_rows).round()
    place = random.choice(["coast", "inland"], n_rows)
    price = 3000 * area + 80_000 * (place == "coast") + random.normal(0, 10_000, n_rows)
    return pd.DataFrame({"area": area, "place": place, "price": price.round()})


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    """The page of a model that was tested on a second table, and its predictions for that."""
    page = tmp_path_factory.mktemp("churn") / "page.html"
    test = customers(500, seed=1)
    result = rosenblatt.train(customers(), test=test, html=page, threshold=0.37, **QUICK)
    chances = result.model.predict_proba(test.drop(columns="left"))[:, 1]
    return page, chances, (test["left"] == "yes").to_numpy()


# What it says


def test_it_opens_with_the_answer(churn):
    page, chances, left = churn
    flagged = chances >= 0.37
    answer = text_of(page, "answer")
    assert answer.startswith("The model does clearly better than guessing.")
    assert f"right in {100 * np.mean(flagged == left):.0f} of every 100 rows" in answer
    assert f"answer, no, is right in {100 * np.mean(~left):.0f} of every 100." in answer
    assert f"with left = yes, it finds {100 * flagged[left].mean():.0f} and misses" in answer
    assert f"it is right {100 * left[flagged].mean():.0f} times in 100" in answer
    top_tenth = left[np.argsort(-chances)[:50]]
    assert f"{top_tenth.mean():.0%} of the top tenth have left = yes" in answer
    assert f"That tenth holds {top_tenth.sum() / left.sum():.0%} of all" in answer
    assert (
        "The higher years is, the lower the chance of left = yes. "
        "The higher bill is, the higher the chance of left = yes. "
        "The chance of left = yes is highest where plan is monthly, "
        "and lowest where it is for life."
    ) in answer
    assert not re.search("AUC|epoch|loss|max_iter|--", answer)


def test_bars_have_a_sign_and_shares_a_name(churn):
    page, _, _ = churn
    shares = customers()["plan"].value_counts(normalize=True)
    table = (
        r"Share of rows Change in chance, in points "
        rf"monthly \| {shares['monthly']:.0%} \| \+\d+ \| .* "
        rf"for life \| {shares['for life']:.0%} \| −\d+ \|"
    )
    assert re.search(table, text_of(page, "columns"))
    source = page.read_text("utf-8")
    bars = re.findall(r'--zero: ([\d.]+)%.*?left: ([\d.]+)%.*\s.*"figure">([+−])', source)
    assert {(float(start) < float(zero), sign) for zero, start, sign in bars} == {
        (True, "−"),
        (False, "+"),
    }


def test_the_first_class_may_be_the_positive_one(page_of):
    answer = text_of(page_of(customers(), positive="no"), "answer")
    assert "The higher years is, the higher the chance of left = no." in answer


def test_each_cut_off_is_what_its_threshold_gives(churn):
    page, chances, left = churn
    stops = json.loads(re.search("data-stops='(.*?)'", page.read_text("utf-8"))[1])
    assert len(stops) > 100
    for stop in stops:
        given = re.search(r"threshold=(.*)", stop["setting"])
        flagged = chances >= (float(given[1]) if given else 0.37)
        assert stop["flagged"] == pytest.approx(100 * flagged.mean(), abs=0.001)
        assert stop["found"] == pytest.approx(100 * flagged[left].mean(), abs=0.001)
        wrong = float(stop["readings"][2]["value"].removesuffix("%"))
        assert wrong == pytest.approx(100 * np.mean(~left[flagged]), abs=0.51)
    # The given threshold has a line, with its rows scaled to the 1,000 of the training table.
    assert re.search(rf"\| {2 * np.sum(chances >= 0.37)} \|[^|]*\|[^|]*\| 37% \|", text_of(page))


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_examples_are_rows_of_the_table_and_both_models_are_named(cli, flags):
    table = customers()
    table.to_csv("d.csv", index=False)
    done = cli("train", "d.csv", "--html", "p.html", "-o", "m", "--units", "linear", *flags)
    assert "of all 1,000 rows; the one that was measured learnt from 800" in done.out
    method = text_of(Path("p.html"), "method")
    assert "measured learnt from 800 rows, and was tested on the other 200 rows" in method
    assert "saved as m is a second one. It learnt in the same way from all 1,000 rows" in method

    pattern = r"(?:said \w+, but the truth was|said) (\w+)[,.](.*?)A longer bar"
    examples = re.findall(pattern, text_of(Path("p.html"), "examples"))
    assert len(examples) == 4
    for truth, reasons in examples:
        cells = dict(re.findall(r"(\w+): ([^|]+?) \|", reasons))
        is_match = table["left"] == truth
        for column in ("years", "bill"):
            is_match &= np.isclose(table[column], float(cells[column].split()[0]))
        assert table[is_match]["plan"].tolist() == [cells["plan"]]


def test_the_command_gives_a_cut_off_as_its_flag(cli):
    customers().to_csv("d.csv", index=False)
    cli("train", "d.csv", "--html", "p.html", "--units", "linear")
    stops = json.loads(re.search("data-stops='(.*?)'", Path("p.html").read_text("utf-8"))[1])
    assert re.search(r"The setting is\s+--threshold 0\.\d+$", stops[10]["setting"])


def test_the_pool_of_rare_levels_is_not_passed_off_as_a_level(page_of):
    table = houses()
    table.loc[:59, "place"] = [f"island {number}" for number in range(60)]
    table.loc[:59, "price"] += 200_000
    assert "highest where place is a rare value" in text_of(page_of(table))


def test_a_date_past_the_training_rows_is_not_shown_as_their_last(page_of):
    table = customers(300)
    table["left"] = np.where((table["joined"] > "2020-12-01") ^ (table["years"] < 1), "yes", "no")
    dates = re.findall(r"joined: (.*?) \|", text_of(page_of(table, split_by="joined"), "examples"))
    assert dates and all(date.endswith(" or later") for date in dates)


def test_no_reason_is_a_month_that_no_row_has(cli):
    customers(200).to_csv("d.csv", index=False)
    cli("train", "d.csv", "-o", "m", "--units", "linear")
    months = re.findall(r"joined in (\w+)", cli("inspect", "m", "--top", 99).out)
    assert set(months) == {"November", "December"}


def test_a_rare_class_is_ranked_though_it_is_never_predicted(page_of):
    table = customers(3000)
    table.loc[np.arange(3000) % 6 > 0, "left"] = "no"
    # The rare class is told of, whichever class is positive.
    for positive in ("yes", "no"):
        answer = text_of(page_of(table, positive=positive), "answer")
        assert answer.startswith("The model is useful for ranking rows")
        assert "finds none of the rows with left = yes" in answer and "top tenth" in answer


def test_a_trifling_gain_gets_a_warning(cli):
    table = customers(1500).drop(columns="left")
    # A fiftieth of the rows can be told by their bill, and the others are a toss of a coin.
    tosses = np.random.default_rng(7).choice(["a", "b", "c"], 1500, p=[0.5, 0.4, 0.1])
    table["team"] = np.where(table.index % 50, tosses, "c")
    table["bill"] = table["bill"].where(table.index % 50 > 0, 500)
    table.to_csv("d.csv", index=False)
    flags = ["d.csv", "--html", "p.html", "--units", "linear"]
    figures = cli("train", *flags, "--json").json
    assert figures["test_accuracy"] > figures["baseline_accuracy"]
    answer = text_of(Path("p.html"), "answer")
    assert answer.startswith("The model is hardly better than guessing. Do not rely on it.")
    assert "Nobody chose team" in answer
    assert "hardly better than the baseline" in cli("train", *flags, "--label", "team").out
    assert "Nobody chose" not in text_of(Path("p.html"))


def test_a_leak_a_repeat_and_no_test_are_reasons_for_doubt(page_of):
    table = customers(300)
    leaking = table.assign(refund=table["left"].map({"yes": "paid", "no": "none due"}))
    answer = text_of(page_of(leaking, label="left", eta=None), "answer")
    assert "too good to be true" in answer and "read almost directly from refund" in answer
    answer = text_of(page_of(table, test=table[:100]), "answer")
    assert "Of the test rows, 100% repeat rows" in answer and "only 100 rows" in answer
    answer = text_of(page_of(table, holdout=0), "answer")
    assert answer.startswith("The model has not been tested") and "not seen before" not in answer


def test_rows_count_by_their_weights_however_small(tmp_path):
    table = customers(500)
    table["share"] = np.where(table["left"] == "no", 0.002, 0.001)
    test = table[300:]
    page = tmp_path / "page.html"
    options = {"label": "left", "weight": "share", "test": test, "html": page}
    model = rosenblatt.train(table[:300], **options, **QUICK).model
    is_right = model.predict(test[["years", "bill", "plan", "joined"]]) == test["left"]
    answer = text_of(page, "answer")
    assert f"in {100 * np.average(is_right, weights=test['share']):.0f} of every 100" in answer
    assert "Rows count by their weights." in answer and "top tenth" in answer
    assert " of 300 " in text_of(page, "cut-off")


def test_a_prescribed_direction_is_not_passed_off_as_a_finding(page_of):
    table = customers(400)
    table["plan"] = pd.Categorical(table["plan"], ["for life", "yearly", "monthly"], ordered=True)
    page = page_of(table, units="rules", decreasing=["years"], max_rules=3)
    words = text_of(page)
    assert "years is, the lower the chance of left = yes. That direction was prescribed" in words
    assert words.count("was prescribed") == 2 and "Prescribed to lower onlyyears" in words
    assert re.search(r"for life \|.* yearly \|.* monthly \|", text_of(page, "columns"))
    assert "all of the model's rules" in words and text_of(page, "rules").count(" have ") == 3
    assert "plan: monthly" in words and "a rare value" not in words


def test_a_quantity_is_told_in_its_own_unit(tmp_path):
    table = houses()
    test = table[400:]
    page = tmp_path / "page.html"
    model = rosenblatt.train(table[:400], test=test, html=page, units="linear").model
    errors = np.abs(model.predict(test.drop(columns="price")) - test["price"])
    guess = table["price"][:400].mean()
    answer = text_of(page, "answer")
    assert f"off by {errors.mean():,.0f} on average" in answer
    assert f"{guess:,.0f}, is off by about {np.abs(test['price'] - guess).mean():,.0f}." in answer
    assert f"9 in 10 are within {np.sort(errors)[179]:,.0f}." in answer
    assert "The higher area is, the higher the predicted price." in answer
    changes = re.search(r"\| \+([\d,]+) \| inland \| \d+% \| −([\d,]+)", text_of(page, "columns"))
    difference = sum(int(change.replace(",", "")) for change in changes.groups())
    assert difference == pytest.approx(80_000, rel=0.05)
    assert page.read_text("utf-8").count("<circle") == 200


def test_each_verb_draws_a_quantity(cli):
    houses(100).to_csv("d.csv", index=False)
    trained = cli("train", "d.csv", "-o", "m", "--units", "linear", "--plot", "t.svg", "--json")
    measured = cli("evaluate", "m", "d.csv", "--plot", "e.svg", "--json")
    assert cli("inspect", "m", "--plot", "i.svg").code == 0
    assert f"RMSE {trained.json['test_rmse']:,.0f} on 20 rows" in Path("t.svg").read_text("utf-8")
    assert f"RMSE {measured.json['rmse']:,.0f} on 100 rows" in Path("e.svg").read_text("utf-8")
    assert "effect on price" in Path("i.svg").read_text("utf-8")


def test_chinese_is_for_the_page_alone(cli, staff):
    staff().to_csv("d.csv", index=False)
    done = cli("train", "d.csv", "--html", "p.html", "--units", "rules", "--lang", "zh")
    assert done.code == 0 and not re.search("[一-鿿]", done.out + done.err)
    words = text_of(Path("p.html")).partition("专业指标")[0]
    assert "模型明显优于猜测" in words and " 且 " in words
    of_the_table = {*staff().columns, *staff()["team"], "leaves", "stays", "d", "csv", "threshold"}
    assert set(re.findall("[A-Za-z]+", words)) <= of_the_table


def test_every_sentence_has_its_chinese():
    sentences = {strength.value[1] for strength in Strength}
    for path in (Path(rosenblatt.__file__).parent / "tables/report/page").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "say":
                sentences.add(getattr(node.args[0], "value", None))
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "template":
                sentences.add(getattr(node.value, "value", None))
    assert len(sentences) > 200 and sentences - set(catalogue("zh")) == {None}


def test_it_replaces_a_page_and_never_a_table(cli, refused, shop):
    for flags in (["--algorithm", "primal"], ["--algorithm", "dual", "--kernel", "rbf"]):
        assert cli("train", "xor", "--html", "report.html", *flags).code == 0
    assert "cannot say which columns it goes by" in text_of(Path("report.html"))
    assert "is not a page that rosenblatt wrote" in refused("train", "xor", "--html", shop)


def test_every_tick_reads_as_its_place():
    as_python = str.maketrans({",": "", "−": "-", "M": "e6", "B": "e9"})
    random = np.random.default_rng(0)
    for _ in range(300):
        scale = 10 ** random.uniform(-4, 7)
        low = scale * random.uniform(-3, 3)
        high = low + scale * 10 ** random.uniform(-2, 1)
        axis = level_axis(low, high)
        ticks = [float(tick.translate(as_python)) for tick in axis.ticks]
        assert ticks == pytest.approx(np.linspace(axis.low, axis.high, len(ticks)), rel=1e-9)
        assert axis.low <= low < high <= axis.high


# In a browser


def many_classes():
    random = np.random.default_rng(0)
    kinds = np.arange(77 * 10) % 77
    topics = np.where(random.random(len(kinds)) < 0.8, kinds, 0)
    return pd.DataFrame(
        {
            "message": [
                f"please help with topic{t} of order {row}" for row, t in enumerate(topics)
            ],
            "size": kinds + random.normal(0, 9, len(kinds)),
            "queue": [f"{LONG[:45]}_{kind}" for kind in kinds],
        }
    )


def long_names(label):
    """The customers, with awkward names, huge and tiny numbers, and gaps."""
    table = customers(400)
    table["bill"] = (table["bill"] * 1e8).where(table.index % 9 > 0)
    table["years"] *= 1e-5
    table["plan"] = table["plan"].replace(
        {"monthly": CHINESE, "yearly": "W" * 70, "for life": MARKUP}
    )
    table["left"] = label
    names = {
        "years": LONG,
        "bill": "</title><u>bill",
        "plan": CHINESE,
        "left": f"{CHINESE}<i>{LONG}",
    }
    return table.rename(columns=names)


@pytest.fixture(scope="module")
def awkward_pages(tmp_path_factory):
    table = customers(400)
    two = table["left"].replace({"yes": f"<b>{LONG}", "no": CHINESE})
    nine = [f"{LONG[:30]} {CHINESE[:9]} {int(years * 0.89)}" for years in table["years"]]
    runs = {
        "77 classes": (many_classes(), {"text": ["message"]}),
        "long names": (long_names(two), {"units": "rules"}),
        "Chinese": (long_names(nine), {"lang": "zh"}),
        "quantity": (long_names(-1e7 * table["bill"] + 1e8 * table["years"]), {"units": "rules"}),
    }
    pages = {}
    for name, (data, options) in runs.items():
        pages[name] = tmp_path_factory.mktemp("pages") / "page.html"
        rosenblatt.train(data, html=pages[name], **(QUICK | options))
    return pages


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for all the tests, since each new one starts a process."""
    tab = browser.new_context(offline=True).new_page()
    errors = []
    tab.on("pageerror", lambda error: errors.append(error))
    yield tab
    tab.context.close()
    assert errors == []


@pytest.mark.parametrize("name", ["77 classes", "long names", "Chinese", "quantity"])
def test_nothing_leaves_its_box_or_lies_on_another(tab, awkward_pages, name):
    tab.goto(awkward_pages[name].as_uri())
    # This opens every fold.
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert tab.locator("details").count() > 1 and not tab.locator("details:not([open])").count()
    for medium, width in [("print", PRINTED_WIDTH), ("screen", 390), ("screen", 1920)]:
        tab.emulate_media(media=medium)
        tab.set_viewport_size({"width": width, "height": 300})
        assert tab.evaluate(LAYOUT_FAULTS) == [], (medium, width)
    # Only the quoted notes of the terminal may shorten a name.
    assert tab.inner_text("main").count("…") == tab.locator("span[lang]", has_text="…").count()
    without_words = "figure:not(:has(figcaption)), .chart:not(figure *), table:not(:has(thead))"
    assert tab.locator(without_words).count() == 0


def test_a_page_of_many_classes_is_short_and_says_what_it_leaves_out(tab, awkward_pages):
    tab.set_viewport_size({"width": 1920, "height": 300})
    tab.goto(awkward_pages["77 classes"].as_uri())
    assert tab.evaluate("document.documentElement.scrollHeight") < 5000
    words = text_of(awkward_pages["77 classes"])
    assert "The 12 answers that are hardest to find, out of 77." in words
    assert "the 8 commonest of the 77 answers" in words and "“topic" in words
    assert all(f"{LONG[:45]}_{kind} " in words for kind in range(77))
    assert "9 个类别中受它影响最大的 8 个" in text_of(awkward_pages["Chinese"])


def test_it_fetches_nothing_and_text_stays_text(tab, awkward_pages):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    address = awkward_pages["long names"].as_uri()
    tab.goto(address)
    words = tab.inner_text("main")
    assert all(text in words for text in (MARKUP, "</title><u>bill", f"<b>{LONG}", "W" * 70))
    assert tab.title() == f"Predicting {CHINESE}<i>{LONG}"
    assert tab.locator("b, i, u, img").count() == 0 and requests == [address]
    # Our own tags are not shown as text either.
    assert "<bdi>" not in tab.text_content("main") and "&lt;" not in words


def test_the_slider_and_the_field_choose_a_cut_off(tab, churn):
    page, chances, left = churn
    in_order = left[np.argsort(-chances)]
    tab.goto(page.as_uri())
    assert "a chance of 37% or more" in tab.inner_text(".setting")

    def expected(n_flagged):
        top = in_order[:n_flagged]
        return [
            f"{share:.0%}" for share in (n_flagged / 500, top.sum() / left.sum(), 1 - top.mean())
        ]

    # 300 of the table's 1,000 rows are 150 of the 500 test rows.
    tab.fill("input[type=number]", "300")
    assert tab.locator(".value").all_inner_texts() == expected(150)
    assert tab.input_value("input[type=range]") == "30"
    tab.fill("input[type=range]", "15")
    assert tab.locator(".value").all_inner_texts() == expected(75)
    assert tab.input_value("input[type=number]") == "150"
    assert tab.get_attribute(".slider circle", "cx") == "15%"
