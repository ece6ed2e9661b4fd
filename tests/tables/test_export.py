"""export: in ONNX Runtime, the labels of predict."""

import csv
import gzip
import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import unusual_units
from sklearn.datasets import load_iris, load_svmlight_file

import rosenblatt
from rosenblatt import (
    AveragedPerceptron,
    DeltaRulePerceptron,
    DualPerceptron,
    Perceptron,
    PrimalPerceptron,
    TableClassifier,
    TableRegressor,
)
from rosenblatt.errors import InputError
from rosenblatt.io.cells import level_key

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::rosenblatt.errors.DataWarning"
)

A = [[1], [2]], [0, 1]


class Exported:
    def __init__(self, done):
        assert done.code == 0 and not done.out, done.err
        onnx.checker.check_model("model.onnx", full_check=True)
        self.notes = done.err
        self.session = runtime.InferenceSession("model.onnx")
        self.inputs = {each.name: each.type for each in self.session.get_inputs()}

    def __call__(self, rows):
        """The labels and the scores, of a matrix or of a frame's columns."""
        if list(self.inputs) == ["X"]:
            feed = {"X": np.array(rows, np.float64)}
        else:
            kinds = {"tensor(string)": object, "tensor(double)": np.float64}
            feed = {name: rows[[name]].to_numpy(kinds[kind]) for name, kind in self.inputs.items()}
        labels, scores = self.session.run(None, feed)
        return labels.tolist(), scores


@pytest.fixture
def export(cli):
    """Export an estimator, or else the file ``model``."""

    def call(estimator=None):
        if estimator is not None:
            rosenblatt.save(estimator, "model")
        return Exported(cli("export", "model", "-o", "model.onnx"))

    return call


def predicted(cli, data):
    header, *rows = csv.reader(io.StringIO(cli("predict", "model", data, "--scores").out))
    scores = np.array([row[1:] for row in rows], float)
    # A lone score that names its class is the earlier class's, and the graph gives the later's.
    is_of_earlier = len(header) == 2 and header[1].startswith("score_")
    return [row[0] for row in rows], -scores if is_of_earlier else scores


def assert_same(ours, theirs):
    assert ours[0] == theirs[0] and len(set(ours[0])) > 1
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-9, atol=1e-9)


def answers(estimator, X):
    scores = estimator.decision_function(X)
    return list(map(str, estimator.predict(X))), scores.reshape(len(scores), -1)


def test_every_row_of_adult(cli, export, shared):
    train, test = (shared / "data" / "tabular" / f"adult.{part}.gz" for part in ("data", "test"))
    first_lines = gzip.decompress(train.read_bytes()).splitlines(keepends=True)[:1500]
    Path("train.data").write_bytes(b"".join(first_lines))
    cli("train", "train.data", "--units", "rules", "--holdout", 0, "-o", "model")
    # Its cells keep the space after each comma, and "?" for a missing one.
    rows = pd.read_csv(test, skiprows=1, names=[f"x{n}" for n in range(1, 16)])
    assert len(rows) == 16_281
    assert_same(export()(rows), predicted(cli, test))


def test_every_row_of_penguins(cli, export, shared):
    data = shared / "data" / "tabular" / "penguins.csv"
    cli("train", data, "--label", "species", "--holdout", 0, "-o", "model")
    rows = pd.read_csv(data, dtype={"sex": object}).fillna({"sex": ""})
    graph = export()
    assert rows["body_mass_g"].isna().any()
    assert_same(graph(rows), predicted(cli, data))
    assert list(graph.inputs) == [name for name in rows if name != "species"]
    assert graph.inputs["island"] == "tensor(string)" and graph.inputs["year"] == "tensor(double)"
    assert [output.name for output in graph.session.get_outputs()] == ["label", "scores"]
    about = graph.session.get_modelmeta().custom_metadata_map
    assert json.loads(about["classes"]) == ["Adelie", "Chinstrap", "Gentoo"]
    assert graph(rows[:0])[0] == []


def test_sparse_rows_become_a_matrix(cli, export, shared):
    data = shared / "data" / "libsvm" / "heart_scale"
    X, y = load_svmlight_file(str(data))
    X = X.toarray() * np.arange(1, 14)
    lines = (
        f"{c:+.0f} " + " ".join(f"{j}:{v}" for j, v in enumerate(x, 1))
        for x, c in zip(X, y, strict=True)
    )
    Path("rows").write_text("\n".join(lines))
    cli("train", "rows", "-o", "model")
    graph = export()
    assert_same(graph(X), predicted(cli, "rows"))
    assert "matrix of 'x1' to 'x13'" in graph.notes


def test_a_billionth_from_the_line(export):
    rows = [[1.5 - 1e-9], [1.5], [1.5 + 1e-9]]
    assert export(PrimalPerceptron().fit(*A))(rows)[0] == ["0", "1", "1"]


def test_a_score_of_zero_falls_as_in_predict(export):
    X = [[1, 1], [0, 0], [1, 0], [0, 1]]
    y = [1, 0, 0, 0]
    labels, scores = export(DeltaRulePerceptron(activation="strict_step", eta0=0.1).fit(X, y))(X)
    assert labels == ["1", "0", "0", "0"] and scores[3] == 0
    for estimator, label in ((DeltaRulePerceptron(), "1"), (Perceptron(fit_intercept=False), "0")):
        estimator.fit([[-1], [1]], [0, 1])
        on_the_line = -estimator.intercept_[None] / estimator.coef_
        assert export(estimator)(on_the_line)[0] == [label] == answers(estimator, on_the_line)[0]


@pytest.mark.parametrize(
    "estimator",
    [
        AveragedPerceptron(),
        PrimalPerceptron(max_iter=20, keep="pocket"),
        DeltaRulePerceptron(max_iter=20, order="shuffle", random_state=0),
        DualPerceptron(max_iter=20, keep="average"),
        Perceptron(),
        TableClassifier(scale=[1]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_three_classes(export, estimator, dtype):
    X, y = load_iris(return_X_y=True)
    estimator.fit(X.astype(dtype), np.array(["甲", "b c", "=1"])[y])
    assert_same(export(estimator)(X), answers(estimator, X))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("mixed", [False, True])
def test_close_calls_are_summed_in_order(export, classes, mixed):
    """Tenths times tenths make many ties, which rounding breaks."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(-1, 2, (4000, 40)) / 10).add_prefix("n")
    if mixed:
        rows.insert(7, "kind", random.choice(["p", "q"], len(rows)))
    inner = PrimalPerceptron(max_iter=1, eta0=0.1, fit_intercept=False)
    model = TableClassifier(inner, scale=False).fit(rows[:60], np.arange(60) % classes)
    labels, scores = answers(model, rows)
    lead = np.abs(scores[:, 0]) if classes == 2 else np.diff(np.sort(scores))[:, -1]
    assert ((lead > 0) & (lead < 1e-15)).sum() > 10
    assert export(model)(rows)[0] == labels


@pytest.mark.parametrize("mixed", [False, True])
def test_constants_near_one_and_zero_are_kept(export, mixed):
    rows = pd.DataFrame({"x": np.array([-1, 1] * 2) * (1 + 1e-9), "kind": list("ppqq")})
    rows = rows if mixed else rows[["x"]]
    inner = PrimalPerceptron(eta0=1e-60, coef_init=1 + 1e-9, intercept_init=1e-60)
    model = TableClassifier(inner).fit(rows, [0, 1] * 2)
    rows.loc[0, "x"] = 0
    assert np.array_equal(export(model)(rows)[1], answers(model, rows)[1])


@pytest.mark.parametrize("least", [0, -1])
def test_a_quantity(cli, export, staff, least):
    """It is never predicted below 0 unless training had such a label."""
    rows = staff(100)[["hours", "age", "team"]]
    model = TableRegressor(units="curves").fit(rows, (rows["hours"] - 220.5).clip(0) + least)
    graph = export(model)
    feed = {name: rows[[name]].to_numpy(object if name == "team" else float) for name in rows}
    wanted = model.predict(rows)
    feed["hours"] = np.vstack([[-np.inf], feed["hours"][1:]])
    wanted[0] = np.nan
    (found,) = graph.session.run(["prediction"], feed)
    assert np.sign(np.nanmin(wanted)) == least
    np.testing.assert_allclose(found, wanted, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("name", ["grades", "codes"])
def test_ordered_categories_and_lookups(export, name):
    model, rows = getattr(unusual_units, name)()
    assert_same(export(model)(rows), answers(model, rows))


def test_missing_numbers_are_filled_and_flagged(export):
    X, y = load_iris(return_X_y=True)
    X[::7, 1] = np.nan
    model = TableClassifier().fit(X, y)
    X[::5, 2] = np.nan
    assert_same(export(model)(X), answers(model, X))


def test_a_row_that_predict_refuses_gets_no_label(export):
    rows = [[np.nan], [np.inf], [1e308], [2]]
    assert export(PrimalPerceptron().fit(*A))(rows)[0] == ["", "", "", "1"]
    three = AveragedPerceptron().fit(np.eye(3), list("abc"))
    assert export(three)([[0, np.nan, 0], [0, 1, 0]])[0] == ["", "b"]


LEVELS = [
    "New York",
    "Straße",
    "café",
    "北京",
    "a.b",
    "(x|y)*",
    "\\d",
    "7",
    "-0.50",
    "0",
    "1e2",
    "?",
]


def kinds_model(levels):
    """Each level is a class of its own, and an unseen one is of the class "other"."""
    rows = pd.DataFrame({"Gather_0": levels})
    inner = PrimalPerceptron(coef_init=np.eye(len(levels)), fit_intercept=False, max_iter=1)
    return TableClassifier(inner, categorical=[0]).fit(rows, range(len(levels)))


def test_categories_match_in_any_spelling(export):
    known = [
        " new\t york\xa0",
        "NEW YORK",
        "STRASSE",
        "CAFÉ",
        "cafe\u0301",
        "北京 ",
        "+07.0",
        "−.5",
    ]
    known += ["-0", "0.00", "100", "", "NaN", " n/a", *LEVELS]
    unseen = ["newyork", "axb", "x", "5", "70", "-7", "0.5", ".", "-", "New York City", "\\D+"]
    keys = set(map(level_key, LEVELS))
    assert keys >= set(map(level_key, known)) and not keys & set(map(level_key, unseen))
    model = kinds_model(LEVELS)
    rows = pd.DataFrame({"Gather_0": known + unseen})
    assert_same(export(model)(rows), answers(model, rows))


def test_spaces_dots_and_codes_match_as_in_predict(export):
    levels = ["New York", "Acme Inc.", "Strasse", "Ofﬁce", "0420", "420", "2.1", "2.10", "NA.", ""]
    cells = [
        "New\xa0York",
        "new\u3000york.",
        "Acme Inc",
        "ACME INC..",
        "Straße",
        "STRAẞE",
        "office",
    ]
    cells += ["00420", "420.0", "2.100", "４２０", "ｎｅｗ ｙｏｒｋ", "na", "na.", "Acme", *levels]
    model = kinds_model(levels)
    rows = pd.DataFrame({"Gather_0": cells})
    assert len(model.get_feature_names_out()) == len(levels)
    assert_same(export(model)(rows), answers(model, rows))


@pytest.mark.parametrize("letters", ["0123456789", "ksKS", "한글곬닭", "ǅᾷΐθЖ"])
def test_the_largest_patterns_fit_in_the_runtime(capfd, letters):
    """Where they do not, RE2 crawls, and complains on standard error of every row."""
    from rosenblatt.tables.export.onnx import exported

    random = np.random.default_rng(0)
    levels = [(" " * letters.isalpha()).join(random.choice(list(letters), 6)) for _ in range(90)]
    rows = pd.DataFrame({"kind": levels})
    model = TableClassifier(AveragedPerceptron(), categorical=[0])
    model.fit(rows, np.arange(len(rows)) % 2)
    session = runtime.InferenceSession(exported(model._to_model(), print))
    rows["kind"] += " "  # Only the patterns know this spelling.
    labels, scores = session.run(None, {"kind": rows.to_numpy(object)})
    assert_same((labels.tolist(), scores), answers(model, rows))
    assert "DFA" not in capfd.readouterr().err


def test_very_many_levels_match_in_all_but_ornaments(export, monkeypatch):
    monkeypatch.setattr("rosenblatt.tables.export.onnx_columns.MAX_ORNAMENTED_CHARACTERS", 10)
    model = kinds_model(LEVELS)
    rows = pd.DataFrame({"Gather_0": [*LEVELS, " New York", "nEw  ｙork", "", "NA", "Oslo"]})
    graph = export(model)
    assert_same(graph(rows), answers(model, rows))
    assert graph(pd.DataFrame({"Gather_0": ["⑦"]}))[0] == [""]
    assert "'Gather_0', a new spelling with ornaments" in graph.notes


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--features n --algorithm dual --kernel rbf", "with the rbf kernel cannot be exported"),
        ("--features n --algorithm primal --keep vote", "votes (--keep vote) cannot be exported"),
        ("--features n --algorithm primal --exact", "An exact model cannot be exported"),
        ("--features n,day,remark", "the free text in 'remark' as"),
        ("--features n,scores", "The column 'scores' cannot be an input"),
    ],
)
def test_refusals_name_the_cause_and_leave_the_old_file(cli, flags, message):
    lines = [f"{n},2024-01-0{n},it is word{n} now,{'pq'[n % 2]},{n // 3}" for n in range(1, 6)]
    Path("rows.csv").write_text("\n".join(["n,day,remark,scores,class", *lines]))
    assert cli("train", "rows.csv", "--epochs", 2, "-o", "model", *flags.split()).code == 0
    Path("old.onnx").write_text("an older graph")
    refused = cli("export", "model", "-o", "old.onnx", "--force")
    assert refused.code == 2 and message in refused.err and "note:" not in refused.err
    assert Path("old.onnx").read_text() == "an older graph"


def test_other_refusals(cli, monkeypatch):
    rosenblatt.save(PrimalPerceptron().fit(*A), "model")
    before = Path("model").read_bytes()
    Path("link").symlink_to("model")
    Path("old.onnx").write_text("an older graph")

    def refusal(*arguments):
        refused = cli("export", *arguments)
        assert refused.code == 2
        return refused.err

    assert "is an input" in refusal("model", "-o", "link")
    assert "there is no folder" in refusal("model", "-o", "nowhere/model.onnx")
    assert "not a rosenblatt model file" in refusal("old.onnx", "-o", "new.onnx")

    def fill(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill)
    assert "old.onnx: No space left" in refusal("model", "-o", "old.onnx", "--force")
    monkeypatch.setattr("rosenblatt.tables.export.onnx.MAX_CONSTANTS", 1)
    assert "it has 2 weights and scales" in refusal("model", "-o", "old.onnx", "--force")
    monkeypatch.delitem(sys.modules, "rosenblatt.tables.export.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install 'rosenblatt[onnx]'" in refusal("model", "-o", "old.onnx", "--force")
    assert (Path("model").read_bytes(), Path("old.onnx").read_text()) == (before, "an older graph")
    assert sorted(path.name for path in Path().iterdir()) == ["link", "model", "old.onnx"]


@pytest.mark.parametrize(
    ("columns", "label", "options"),
    [
        ("hours mood age team hired", "fate", {"positive": "leaves", "threshold": 0.2}),
        ("hours mood age", "team", {}),
        ("team", "fate", {}),
    ],
)
def test_curves_rules_and_probabilities(cli, export, staff, columns, label, options):
    rows, new = (staff(300, seed)[[*columns.split(), label]] for seed in (0, 1))
    new = new.replace("legal", "unheard of")
    new.to_csv("new.csv", index=False)
    model = unusual_units.with_few_trees(rows, label, **options)
    graph = export(model)
    labels, scores = graph(new.drop(columns=label))
    wanted = predicted(cli, "new.csv")
    assert labels == wanted[0] and scores == pytest.approx(wanted[1], abs=1e-10)
    graph = Exported(cli("export", "model", "-o", "model.onnx", "--probabilities"))
    feed = {
        name: new[[name]].to_numpy(object if "string" in kind else float)
        for name, kind in graph.inputs.items()
        if name != "X"
    }
    chances = graph.session.run(
        ["probabilities"], feed or {"X": new[columns.split()].to_numpy(float)}
    )[0]
    assert chances == pytest.approx(model.predict_proba(new), abs=1e-10)


@pytest.mark.parametrize("trained_on", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M"])
def test_dates_are_read_as_predict_reads_them(export, trained_on):
    random = np.random.default_rng(0)
    times = pd.Series(np.datetime64("1995-01-01") + random.integers(0, 10**9, 120).astype("m8[s]"))
    rows = pd.DataFrame({"when": times.dt.strftime(trained_on).mask(times.index % 9 == 0, "")})
    model = TableClassifier(units="curves").fit(rows, times.dt.month > 6)
    forms = "%Y-%m-%d|%Y/%m/%dT%H:%M:%SZ|%Y年%m月%d日|%d.%m.%y|%d %b %Y"
    forms += "|%a, %B %d, %Y %I:%M %p|%d-%m-%Y|%m/%d/%Y"
    cells = [time.strftime(form) for time in times[:12] for form in forms.split("|")]
    cells += [
        "",
        "N/A",
        " 2024-2-29 ",
        "1900-02-29",
        "2023-13-01",
        "31/04/2020",
        "soon",
        "1/1/2000",
        "9999-12-31",
    ]
    graph = export(model)
    refusals = 0
    for cell, label, score in zip(cells, *graph(pd.DataFrame({"when": cells})), strict=True):
        try:
            wanted = model.decision_function(pd.DataFrame({"when": [cell]}))
        except InputError:
            refusals += 1
            assert label == "", cell
        else:
            assert label and score == pytest.approx(wanted, rel=1e-12, abs=1e-10), cell
    assert 4 <= refusals < 20
