"""export to SQL: in real databases, the labels and the probabilities of predict."""

import re
import sys
from dataclasses import replace
from datetime import time
from pathlib import Path

import databases
import numpy as np
import pandas as pd
import pytest
import unusual_units
from unusual_units import with_few_trees

import rosenblatt
from rosenblatt import (
    AveragedPerceptron,
    Perceptron,
    PrimalPerceptron,
    TableClassifier,
    TableRegressor,
)
from rosenblatt.errors import DataWarning, InputError

sqlglot = pytest.importorskip("sqlglot")
pytest.importorskip("duckdb")

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::rosenblatt.errors.DataWarning"
)

RUN = ["duckdb", "sqlite", "postgres"]
ONLY_PARSED = ["bigquery", "snowflake", "spark", "mysql"]


@pytest.fixture(autouse=True)
def _few_rules_listed(monkeypatch):
    """These models' few trees are written as trees, as the many of a real model are."""
    monkeypatch.setattr("rosenblatt.tables.export.sql_scores.MAX_RULES_LISTED", 20)


@pytest.fixture(params=RUN)
def run(request):
    """What scores a frame by a model's query, in each database in turn."""
    dialect = request.param
    engine = getattr(databases, f"in_{dialect}", None) or request.getfixturevalue("postgres")

    def call(model, rows, table="data"):
        query = rosenblatt.to_sql(model, dialect=dialect, table=databases.quoted(table))
        result = engine(query, rows, table)
        assert list(result)[: rows.shape[1] + 1] == [*rows, "prediction"]
        return result.iloc[:, rows.shape[1] :]

    call.dialect = dialect
    return call


def assert_as_predict(result, model, rows):
    labels = list(map(str, model.predict(rows)))
    assert result["prediction"].tolist() == labels and len(set(labels)) > 1
    if not hasattr(model, "predict_proba"):
        assert result.shape[1] == 1
        return
    wanted = pd.DataFrame(model.predict_proba(rows), columns=map(str, model.classes_))
    assert result.shape[1] == (2 if wanted.shape[1] == 2 else 1 + wanted.shape[1])
    for name in result.columns[1:]:
        label = name.removeprefix("probability_")
        if name == "probability":
            label = model.get_params().get("positive") or wanted.columns[1]
        np.testing.assert_allclose(result[name].astype(float), wanted[label], rtol=0, atol=1e-9)


def with_weights(rows, labels, categorical=()):
    """A linear model that has a random weight for everything, with no time spent on training."""
    inner = AveragedPerceptron(activation="logistic", max_iter=1)
    model = TableClassifier(inner, categorical=list(categorical)).fit(rows, labels)
    coef = model.estimator_.coef_
    model.estimator_.coef_ = np.random.default_rng(0).normal(size=coef.shape)
    return model


# Every column type


def orders(n_rows, seed, reach=1):
    """An invented table with every column type. With more ``reach`` it leaves the first's range."""
    random = np.random.default_rng(seed)

    def with_gaps(cells):
        return pd.Series(cells).mask(random.random(n_rows) < 0.1)

    seconds = random.integers(-(10**8) * reach, 10**8 * reach, n_rows) // 1800 * 1800
    moments = pd.to_datetime(seconds + (seed > 0) * random.choice([0, 0.25, 59], n_rows), unit="s")
    price = random.normal(20, 5 * reach, n_rows).round(1)
    rows = pd.DataFrame(
        {
            "price": with_gaps(price),
            "items": random.integers(0, 12 * reach, n_rows) * (2 if seed == 0 else 1),
            "age": np.where(random.random(n_rows) < 0.1, -999, random.integers(18, 80, n_rows)),
            "city": with_gaps(random.choice(["Oslo", "Lima", "São Paulo"], n_rows)).astype(object),
            "seller": [f"s{number}" for number in random.geometric(0.03, n_rows)],
            "paid": random.random(n_rows) < 0.5,
            "placed": with_gaps(moments),
            "due": (moments + pd.to_timedelta(random.integers(0, 99, n_rows), "D")).date,
            "called": with_gaps([time(*random.integers([24, 60, 60])) for _ in range(n_rows)]),
        }
    )
    odds = (price > 20) * (rows["items"] > 9) + (moments.hour > 12) + (rows["city"] == "Lima")
    fates = (odds + random.random(n_rows) * 2).astype(int) % 3
    return rows, np.array(["kept", "late", "lost"])[fates]


@pytest.fixture(scope="module")
def order_models():
    rows, fates = orders(160, seed=0)
    two = np.where(fates == "lost", "lost", "kept")
    return {
        "threshold": with_few_trees(rows, two, positive="kept", threshold=0.7),
        "three classes": with_few_trees(rows, fates),
        "linear": with_weights(rows, two),
    }


@pytest.fixture(scope="module")
def new_orders():
    rows, _ = orders(300, seed=1, reach=2)
    rows.loc[::7, "city"] = "Bonn"
    rows["items"] = rows["items"].mask(rows.index % 11 == 0)
    rows.loc[::13, "due"] = None
    return rows.assign(unused=range(len(rows)))


@pytest.mark.parametrize("name", ["threshold", "three classes", "linear"])
def test_every_column_type(run, order_models, new_orders, name):
    model = order_models[name]
    assert_as_predict(run(model, new_orders), model, new_orders)


@pytest.fixture(scope="module")
def cost_models():
    """Of a cost, which is never predicted below 0, and of a profit."""
    rows, _ = orders(100, seed=0)
    rows = rows[["price", "items", "city"]]
    costs = (rows["items"] - 12.5).clip(0) * 1000 * rows["price"].fillna(20)
    return [TableRegressor(units="curves").fit(rows, y) for y in (costs, costs - 1)]


def test_a_quantity(run, cost_models, new_orders):
    for model, sign in zip(cost_models, [0, -1], strict=True):
        wanted = model.predict(new_orders)
        result = run(model, new_orders)
        assert np.sign(wanted.min()) == sign and list(result) == ["prediction"]
        np.testing.assert_allclose(result["prediction"].astype(float), wanted, rtol=1e-10)


@pytest.mark.parametrize("name", ["grades", "codes"])
def test_ordered_categories_and_lookups(run, name):
    model, rows = getattr(unusual_units, name)()
    assert_as_predict(run(model, rows), model, rows)


@pytest.fixture(scope="module")
def small_model(staff):
    rows = staff(300).drop(columns=["badge", "hired"])
    return TableClassifier(max_rules=3).fit(rows, "fate"), rows


def test_a_small_model_has_a_commented_term_for_each_column_and_rule(run, small_model):
    model, rows = small_model
    assert_as_predict(run(model, rows), model, rows)
    query = rosenblatt.to_sql(model, dialect=run.dialect)
    comments = re.findall(r"^ +/\* (.*) \*/$", query, re.MULTILINE)
    names = [name for name in model.get_feature_names_out() if name.startswith("rule")]
    assert comments == ["hours", "mood", "age", "team", "the intercept", *names] and names


def test_a_number_on_a_rules_bound_falls_as_in_predict():
    """Such bounds are round numbers between training's, so new rows do hit them."""
    training, fates = orders(500, seed=0)
    model = with_few_trees(training, fates == "lost")
    query = rosenblatt.to_sql(model)
    bounds = np.unique(np.array(re.findall(r"rb_price, \S+ (?:<=|>) ([-\d.]+)", query), float))
    assert len(bounds) > 10
    prices = np.concatenate([bounds, bounds.round(6), np.nextafter(bounds, np.inf)])
    rows = orders(len(prices), seed=2)[0].assign(price=prices)
    assert_as_predict(databases.in_duckdb(query, rows).iloc[:, -2:], model, rows)


@pytest.mark.parametrize("dialect", ONLY_PARSED)
def test_the_other_dialects_parse(order_models, dialect):
    for model in (order_models["linear"], unusual_units.grades()[0]):
        (query,) = sqlglot.parse(rosenblatt.to_sql(model, dialect=dialect), dialect)
        names = {each.alias for each in query.find_all(sqlglot.exp.Alias)}
        assert "prediction" in names and any(name.startswith("probability") for name in names)


# Categories


def test_levels_match_in_any_case_and_with_outer_spaces(run):
    russian = "съешь же ещё этих мягких французских булок да выпей чаю"
    levels = ["New York", "Straße", "café", "İzmir", "ΟΔΟΣ", russian, "Acme Inc.", "北京", "7", ""]
    levels += ["0420", "420", "Na", "1.5"]
    cells = [" NEW YORK\t", "\xa0new york\u3000", "STRASSE", "cAFÉ", "cafe\u0301", "İZMIR", "οδος"]
    cells += [russian.upper(), russian.title().swapcase(), "acme inc", "7.0", "N/A", " ? ", None]
    cells += ["na", "NA", "Bonn", "newyork", "70", *levels]
    model = with_weights(pd.DataFrame({"kind": levels}), np.arange(len(levels)) % 3, [0])
    rows = pd.DataFrame({"kind": cells}, dtype=object)
    assert_as_predict(run(model, rows), model, rows)


def test_a_level_matches_in_every_spelling_that_training_saw(run):
    spellings = ["New York", "new  york", "ＮＥＷ ＹＯＲＫ", "New York..", "Office", "Ofﬁce"]
    rows = pd.DataFrame({"kind": [*spellings, *["Oslo"] * 5]})
    model = with_weights(rows, [0] * 6 + [1, 2] * 2 + [1], [0])
    assert len(model.get_feature_names_out()) == 3
    assert_as_predict(run(model, rows), model, rows)


def test_many_levels_are_found_whatever_the_databases_order_of_text(run):
    levels = [f"{first}{number}{first}" for first in "aZé_ж" for number in range(20)]
    rows = pd.DataFrame({"kind": levels * 3})
    model = with_weights(rows, np.arange(300) % 2, [0])
    assert_as_predict(run(model, rows), model, rows)


def test_levels_that_differ_only_in_case_stay_apart(run):
    kinds = pd.Categorical(["ab", "AB", "c", "D"] * 2)
    model = with_weights(pd.DataFrame({"kind": kinds}), [0, 1, 2, 1] * 2)
    rows = pd.DataFrame({"kind": ["ab", "AB", " AB ", "Ab", "C", "d"]})
    assert_as_predict(run(model, rows), model, rows)


def test_codes_and_answers_match_in_the_types_that_a_database_gives_them(run):
    """Loading a CSV file, a database may make floats of codes, and booleans of yes and no."""
    codes = np.arange(600) * 37
    as_text = pd.DataFrame({"code": codes.astype(str), "paid": np.where(codes % 3, "Yes", "No")})
    if run.dialect == "sqlite":
        as_text["paid"] = np.where(codes % 3, "True", "False")
    model = with_weights(pd.concat([as_text] * 3), np.tile(codes % 2, 3), ["code"])
    typed = pd.DataFrame({"code": codes.astype(float), "paid": codes % 3 > 0})
    assert_as_predict(run(model, typed), model, as_text)


HOSTILE = [
    "it's",
    'say "hi"',
    "back\\",
    "\\'); DROP TABLE data; --",
    "*/ 1 /*",
    "/* open",
    "-- dash",
    "`tick`",
    "two\nlines",
    "$$ :name ? %s {x}",
    "no\xa0break",
    "rb_score",
    "select",
]


@pytest.fixture(scope="module")
def hostile():
    """Every name, level and class is one of ``HOSTILE``."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame({name: random.random(40) for name in HOSTILE})
    rows[HOSTILE[3]] = np.resize(HOSTILE, 40)
    return rows, with_weights(rows, random.permutation(rows[HOSTILE[3]]), [HOSTILE[3]])


def test_names_levels_and_classes_stay_data(run, hostile):
    rows, model = hostile
    assert_as_predict(run(model, rows, table="a.b'\"; --"), model, rows)


@pytest.mark.parametrize("dialect", ONLY_PARSED)
def test_names_stay_data_in_the_other_dialects(hostile, dialect):
    rows, _ = hostile
    model = with_weights(rows, np.resize(HOSTILE[2:4], len(rows)), [HOSTILE[3]])
    (query,) = sqlglot.parse(rosenblatt.to_sql(model, dialect=dialect), dialect)
    columns = {
        each.name for each in query.find_all(sqlglot.exp.Column) if each.this.args.get("quoted")
    }
    assert columns == set(HOSTILE)
    texts = {each.name for each in query.find_all(sqlglot.exp.Literal) if each.is_string}
    assert {"it's", "*/ 1 /*", "'); DROP TABLE data; --"} <= texts


# Edges


def test_a_score_of_zero_and_a_tie_fall_as_in_predict(run):
    rows = pd.DataFrame({"x1": [-1.0, 0.0, 1.0]})
    for estimator in (PrimalPerceptron(fit_intercept=False), Perceptron(fit_intercept=False)):
        estimator.fit([[-1], [1]], ["no", "yes"])
        assert_as_predict(run(estimator, rows), estimator, rows.to_numpy())
    three = AveragedPerceptron().fit([[-1], [0], [1]], list("abc"))
    three.coef_ = np.array([[-1.0], [1.0], [1.0]])
    three.intercept_ = np.zeros(3)
    assert run(three, rows)["prediction"].tolist() == ["a", "a", "b"]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_huge_scores_give_probabilities_and_bad_rows_give_nothing(run, n_classes):
    model = AveragedPerceptron(activation="logistic")
    model.fit(np.arange(n_classes)[:, None], list("abc")[:n_classes])
    rows = pd.DataFrame({"x1": [-1e6, 1e6, np.inf, np.nan]})
    result = run(model, rows)
    assert_as_predict(result[:2], model, rows[:2].to_numpy())
    assert result[2:].isna().all(axis=None)


def test_sqlite_reads_text_as_predict_does_or_gives_nothing(order_models):
    """Its own import makes text of every cell, and its casts make 0 of any word."""
    model = order_models["linear"]
    cells = {
        "price": (["", "NA", " 21.5", "2e1"], ["cheap", "12 kg", "1,5"]),
        "placed": (
            ["", "1970-03-01T23:30Z", "1970-03-01 23:30:10.5+09:00", "1971-01-01"],
            ["soon", "1971-02-30", "01/02/1971", "17"],
        ),
        "called": (["", "23:30", "00:00:01.9"], ["noon", "25:00", "1971-01-01"]),
    }
    query = rosenblatt.to_sql(model, dialect="sqlite")
    for name, (good, bad) in cells.items():
        rows = orders(30, seed=3)[0].assign(**{name: np.resize(good, 30)})
        assert_as_predict(databases.in_sqlite(query, rows).iloc[:, -2:], model, rows)
        rows = rows[: len(bad)].assign(**{name: bad})
        assert databases.in_sqlite(query, rows)["prediction"].isna().all()
    with pytest.raises(Exception, match="no such column"):
        databases.in_sqlite(query, rows.drop(columns="city"))


# The engines' limits


@pytest.fixture(scope="module")
def large_model():
    """A small model whose trees are replaced by 80 complete ones, which nest the deepest."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(100, 2)), columns=["a", "b"])
    fitted = with_few_trees(rows, rows["a"] * rows["b"] > 0)._to_model()
    nodes = np.arange(80 * 511)
    own_nodes = nodes % 511
    is_split = own_nodes < 255
    forest = replace(
        fitted.units.forest,
        roots=nodes[::511],
        places=random.integers(2, size=len(nodes)),
        thresholds=np.where(is_split, random.normal(size=len(nodes)).round(1), np.inf),
        left=np.where(is_split, nodes + own_nodes + 1, nodes),
        heights=own_nodes % 2 * 0.1,
        **dict.fromkeys(["counts", "classes", "hits"], np.ones_like(nodes)),
    )
    assert len(forest.rules) == 20_400
    table = replace(fitted.table, units=replace(fitted.units, forest=forest))
    coef = random.normal(size=(1, table.n_features))
    weights = replace(fitted.fit.model, coef=coef, intercept=np.zeros(1))
    fitted = replace(fitted, table=table, fit=replace(fitted.fit, model=weights, state=None))
    return TableClassifier._from_model(fitted), rows


def test_twenty_thousand_rules(run, large_model):
    model, rows = large_model
    assert_as_predict(run(model, rows), model, rows)


def test_postgres_does_not_think_a_query_worth_compiling(postgres, order_models, new_orders):
    """It would compile from a cost of 100,000 on, and take minutes over a large model."""
    query = rosenblatt.to_sql(order_models["threshold"], dialect="postgres")
    plan = postgres(f"EXPLAIN {query}", new_orders).iloc[0, 0]
    cost = float(re.search(r"\.\.([\d.]+) rows", plan)[1])
    assert cost / len(new_orders) < 0.2


def assigned(n_columns, n_classes):
    """An estimator with random weights, and some rows for it."""
    random = np.random.default_rng(0)
    model = AveragedPerceptron(activation="logistic")
    model.coef_ = random.normal(size=(1 if n_classes == 2 else n_classes, n_columns))
    model.intercept_ = random.normal(size=len(model.coef_))
    model.classes_ = np.arange(n_classes)
    X = random.integers(-9, 9, size=(8, n_columns))
    return model, pd.DataFrame(X, columns=[f"x{number + 1}" for number in range(n_columns)])


@pytest.mark.parametrize(("n_columns", "n_classes"), [(1010, 2), (1, 130)])
def test_more_columns_or_classes_than_one_expression_holds(n_columns, n_classes):
    """SQLite has the tightest limits: 1,000 levels in a sum, and 127 arguments of a function."""
    model, rows = assigned(n_columns, n_classes)
    result = databases.in_sqlite(rosenblatt.to_sql(model, dialect="sqlite"), rows)
    assert_as_predict(result.iloc[:, n_columns:], model, rows.to_numpy())


# The command


def test_the_command_writes_what_python_returns_and_names_columns_as_predict(cli, staff):
    rows = staff(100)
    rows.to_csv("new.csv", index=False)
    cli("train", "new.csv", "--units", "linear", "--holdout", 0, "-o", "m")
    done = cli("export", "m", "-o", "m.SQL", "--dialect", "sqlite", "--table", "main.staff")
    query = Path("m.SQL").read_text()
    assert query == rosenblatt.to_sql("m", dialect="sqlite", table="main.staff")
    assert "for SQLite. It reads 'hours'" in done.err and "only parsed" not in done.err
    wanted = cli("predict", "m", "new.csv", "--probabilities").frame
    result = databases.in_sqlite(query, rows, "staff")
    pd.testing.assert_frame_equal(result.iloc[:, -2:], wanted, rtol=0, atol=1e-9)
    assert "only parsed" in cli("export", "m", "-o", "m.SQL", "--dialect", "spark").err


def test_refusals_name_the_cause(cli, refused, write, monkeypatch):
    lines = [f"{n},{-n},it is word{n} now,{n // 3}" for n in range(1, 6)]
    write("rows.csv", "\n".join(["n,N,remark,class", *lines]))
    write("sparse", "1 1:2 / 0 2:1")

    def refusal(training, *flags):
        assert cli("train", *training.split(), "--epochs", 2, "-o", "m").code == 0
        return refused("export", "m", *(flags or ["-o", "m.sql"]))

    assert "SQL cannot read the free text in 'remark'" in refusal("rows.csv")
    assert "rbf kernel" in refusal("and --algorithm dual --kernel rbf")
    assert "sparse rows" in refusal("sparse")
    assert "cannot tell the columns 'n', 'N' apart" in refusal("rows.csv --drop remark")
    assert cli("export", "m", "-o", "m.sql", "--dialect", "postgresql").code == 0
    flags = ["-o", "m.sql", "--probabilities"]
    assert "this model has none" in refusal("and --algorithm primal", *flags)
    for flags, message in [
        ("-o m.pmml", "End it in .onnx or .sql"),
        ("-o m.onnx --table t", "--table applies only to SQL"),
        ("-o m.sql --dialect oracle", "--dialect must be one of 'duckdb'"),
        ("-o m.sql --table a..b", "--table must be a name such as"),
        ("-o " + write("mine.sql", "SELECT 1"), "is not a query that rosenblatt exported"),
    ]:
        assert message in refused("export", "m", *flags.split())
    monkeypatch.delitem(sys.modules, "rosenblatt.tables.export.sql")
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert "pip install 'rosenblatt[sql]'" in refused("export", "m", "-o", "m.sql")


def test_what_a_database_cannot_hold_is_refused_or_warned_of():
    rows = pd.DataFrame({"kind": ["a\0b", "c"], "Prediction": [1, 2]})
    with pytest.raises(InputError, match="a character that SQL cannot hold"):
        rosenblatt.to_sql(with_weights(rows, [0, 1], ["kind"]))
    with pytest.warns(DataWarning, match="has 'prediction' too"):
        rosenblatt.to_sql(with_weights(rows[["Prediction"]], [0, 1]))
    model, _ = assigned(n_columns=1, n_classes=3)
    model.classes_ = np.array(["x" * 60 + ending for ending in "abc"])
    with pytest.raises(InputError, match="PostgreSQL cannot tell the columns"):
        rosenblatt.to_sql(model, dialect="postgres")
    with pytest.raises(InputError, match="PostgreSQL allows 1,664"):
        rosenblatt.to_sql(assigned(n_columns=1, n_classes=1700)[0], dialect="postgres")
