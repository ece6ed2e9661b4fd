"""Curves and rules, and the choice among them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import rosenblatt
from rosenblatt import AveragedPerceptron, Perceptron, TableClassifier
from rosenblatt.core.trees import Growth, Nodes, grow_tree
from rosenblatt.errors import InputError
from rosenblatt.io.frames import table_of
from rosenblatt.tables.sources import memory

SHAPES = {
    "linear": lambda a, b: 3 * (a - b),
    "curves": lambda a, b: 5 * np.cos(2 * a) + b,
    "rules": lambda a, b: 5 * np.sign(a * b),
}


def shaped(name, rows=900, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    return X, SHAPES[name](X.a, X.b) + random.logistic(size=rows) > 0


def test_a_tree_is_that_of_least_squares():
    random = np.random.default_rng(0)
    bins = random.integers(0, 9, (3, 400), np.uint8)
    errors = random.normal(size=400)
    targets = np.column_stack([np.ones((400, 2)), errors])
    rows = np.arange(400)
    choices = np.tile(range(3), (23, 1))
    nodes = Nodes(*np.zeros((6, 23), np.int64), np.zeros(23))
    growth = Growth(
        bins.T.copy(),
        np.full(3, 9),
        np.zeros(3, bool),
        targets,
        rows,
        choices,
        4,
        12,
        0.0,
        np.empty((3, 11, 3)),
    )
    assert grow_tree(growth, nodes) == 23
    leaves = {
        frozenset(rows[nodes.start[k] : nodes.stop[k]]) for k in np.flatnonzero(nodes.left == 0)
    }
    their_tree = DecisionTreeRegressor(max_leaf_nodes=12, min_samples_leaf=4).fit(bins.T, errors)
    theirs = their_tree.apply(bins.T)
    assert leaves == {frozenset(np.flatnonzero(theirs == leaf)) for leaf in set(theirs)}


@pytest.mark.parametrize("level", SHAPES)
def test_the_simplest_level_that_fits_is_chosen(level):
    model = TableClassifier().fit(*shaped(level))
    assert model.units_ == level
    assert model.score(*shaped(level, seed=1)) > 0.85
    assert model.estimator_.coef_.shape == (1, len(set(model.get_feature_names_out())))


def test_a_rule_holds_where_its_words_say(staff):
    frame = staff(300).drop(columns=["badge", "hired"])
    model = TableClassifier(units="rules").fit(frame, "fate")
    features = model.transform(frame).tocsc()
    checked = 0
    for place, name in list(enumerate(model.get_feature_names_out()))[::9]:
        if name.startswith("rule "):
            query = re.sub(r"team (.) (\w+)", r"team \1 '\2'", name.split(": ")[1])
            for words, test in (
                ("or missing", "or age != age"),
                ("is missing", "!= age"),
                ("is not missing", "== age"),
            ):
                query = query.replace(words, test)
            query = query.replace(" = ", " == ").replace("≤", "<=").replace("≠", "!=")
            assert features[:, [place]].indices.tolist() == frame.query(query).index.tolist()
            checked += 1
    assert checked > 50


def test_a_curves_hats_sum_to_one_and_stay_level_outside_the_knots():
    model = TableClassifier(units="curves").fit(*shaped("curves"))
    rows = pd.DataFrame({"a": [-0.3, 6.0, 7.0], "b": 0.0, "c": 0.0})
    hats = model.transform(rows).toarray()[:, 3:]
    assert hats.sum(axis=1) == pytest.approx([6, 6, 6])  # two curves for each number
    assert (hats[1] == hats[2]).all() and (hats[0] != hats[1]).any()


def test_threads_change_nothing(cli, staff_files, tmp_path):
    for jobs in (1, 3):
        done = cli("train", "staff.csv", "--holdout", 0, "--jobs", jobs, "-o", jobs, "--json")
        assert done.json["units"] == "rules"
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_rows_too_many_to_hold_with_their_units_learn_as_well(monkeypatch):
    whole = TableClassifier(AveragedPerceptron(activation="logistic", shuffle=False), units="rules")
    X, y = shaped("rules", 300)
    table = X.assign(y=y)
    options = {
        "algorithm": "averaged",
        "activation": "logistic",
        "units": "rules",
        "shuffle": False,
        "holdout": 0,
    }
    monkeypatch.setattr(memory, "_MAX_ENTRIES_HELD", 0)
    monkeypatch.setattr("rosenblatt.features.units._ENTRIES_AT_ONCE", 40_000)
    monkeypatch.delattr(memory, "averaged")
    assert rosenblatt.train(table, **options).model.estimator_.coef_ == pytest.approx(
        whole.fit(X, y).estimator_.coef_, abs=1e-9
    )


def test_any_estimator_takes_units():
    model = TableClassifier(Perceptron(), units="auto").fit(*shaped("rules"))
    assert model.units_ == "rules" and not hasattr(model, "predict_proba")
    assert model.score(*shaped("rules", seed=1)) > 0.85


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("--margin 4", ("step", "linear")),
        ("--activation step", ("step", "linear")),
        ("--no-scale", ("logistic", "linear")),
        ("--scale-columns hours", ("logistic", "linear")),
        ("--algorithm averaged --activation logistic", ("logistic", "linear")),
        ("--algorithm primal --epochs 2 --units curves", ("step", "curves")),
    ],
)
def test_what_flags_imply(cli, staff_files, flags, kind):
    result = cli("train", "staff.csv", "--json", *flags.split()).json
    assert (result["activation"], result["units"]) == kind
    assert (result["test_log_loss"] is None) == (kind[0] == "step")


def test_given_epochs_and_rate_are_kept(staff):
    estimator = rosenblatt.train(staff(100), epochs=7, eta=0.3, holdout=0).model.estimator_
    assert (estimator.n_iter_, estimator.eta0) == (7, 0.3)


def test_a_stream_has_rules_and_probabilities(cli, staff_files):
    cli("train", "staff.csv", "--stream", "--holdout", 0, "-o", "streamed")
    ours, whole = (cli("evaluate", name, "new.csv", "--json").json for name in ("streamed", "m"))
    assert cli("inspect", "streamed", "--json").json["units"] == "rules"
    assert ours["log_loss"] == pytest.approx(whole["log_loss"], abs=0.03)


@pytest.mark.parametrize("level", ["curves", "rules"])
@pytest.mark.parametrize("n_levels", [2, 30], ids=["dense", "sparse"])
def test_the_compiled_loops_give_the_features_that_numpy_does(level, n_levels):
    X, y = shaped("rules", 1100)
    X["kind"] = [f"k{row % n_levels}" for row in range(len(X))]
    model = TableClassifier(AveragedPerceptron(max_iter=1), units=level).fit(X, y)._to_model()
    units = model.units
    rows = model.encoder().transform(table_of(X, "X"))
    if units.forest and n_levels == 2:  # a value on a threshold stays on the left
        roots = units.forest.roots
        rows[np.arange(len(roots)), units.forest.places[roots]] = units.forest.thresholds[roots]
    for count in (1, 15, 1030, 1100):
        ours = units._added_by_loops(rows[:count])
        assert ours.has_canonical_format
        assert (ours != units._added_by_numpy(rows[:count])).nnz == 0
    assert units.adder(1) == units.adder(10**6) == units._added_by_loops
    assert units.adder(100) == units._added_by_numpy


def test_trees_that_would_lead_the_compiled_loops_astray_are_refused():
    model = TableClassifier(AveragedPerceptron(max_iter=1), units="rules").fit(*shaped("rules", 99))
    layout = model._layout
    forest = layout.units.forest
    for changes in (
        {"left": forest.left + 1},
        {"roots": forest.roots[::-1]},
        {"roots": forest.roots[:-1]},
        {"thresholds": forest.thresholds * np.nan},
        {"places": forest.places + 3},
        {"places": forest.places - 1},
    ):
        with pytest.raises(InputError, match="do not fit together"):
            replace(layout, units=replace(layout.units, forest=replace(forest, **changes)))


def test_a_few_rows_of_a_frame_need_no_table_and_score_as_among_many(monkeypatch):
    X, y = shaped("rules", 90)
    X["count"] = np.arange(90) % 17
    X["code"] = np.arange(90) % 3 * 1.0
    X["flag"] = X.a > 0
    X["team"] = ["red", "blue", None] * 30
    X["size"] = pd.Categorical([1, 2] * 45)
    X.loc[::7, "c"] = np.nan
    model = TableClassifier(AveragedPerceptron(), units="rules", categorical=["code"]).fit(X, y)
    narrow = X.astype({"a": np.float32})
    assert (model.decision_function(narrow[:3]) == model.decision_function(narrow)[:3]).all()
    among_many = model.decision_function(X)
    monkeypatch.setattr(TableClassifier, "_map_chunks", None)
    assert (model.decision_function(X[:8]) == among_many[:8]).all()
    assert model.decision_function(X.iloc[[4], ::-1]) == among_many[4]
