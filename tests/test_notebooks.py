"""What a notebook shows, and the notebooks in examples/."""

import io
import pickle
from fractions import Fraction
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient
from sklearn.datasets import load_iris

import rosenblatt
from rosenblatt import (
    DualPerceptron,
    Perceptron,
    PrimalPerceptron,
    check_separability,
    datasets,
    plot,
)
from rosenblatt.errors import InputError

X, Y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]


@pytest.mark.parametrize("name", ["student", "analyst", "engineer"])
def test_a_notebook_runs_without_error_or_warning(name, tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / f"examples/{name}.ipynb", 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    assert len(outputs) > 3
    assert [each.text for each in outputs if each.get("name") == "stderr"] == []


def test_the_built_in_sets():
    flowers, species = datasets.load("iris")
    assert flowers.tolist() == load_iris().data.tolist()
    assert species[[0, 50, 100]].tolist() == ["setosa", "versicolor", "virginica"]
    assert datasets.load("xor")[1].tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="must be one of 'iris'"):
        datasets.load("mnist")


def test_a_trace_is_a_table():
    trace = DualPerceptron(eta0=Fraction(1, 3), exact=True, trace=True).fit(X, Y).trace_
    last = trace.to_frame().loc[7]
    assert [3 * last[k] for k in ("row", "alpha0", "alpha2", "w1", "b")] == [6, 2, 5, 1, -3]
    assert pd.isna(trace.to_frame().row[0])
    assert "<td>7</td><td>5</td><td>2</td><td>2/3</td><td>0</td><td>5/3</td>" in trace._repr_html_()


def test_a_long_and_wide_trace_shows_its_ends():
    html = DualPerceptron(trace=True).fit(*datasets.load("iris2d")).trace_._repr_html_()
    assert (html.count("<tr>"), html.count("<th>"), html.count("<td>")) == (32, 17, 31 * 17)


def test_a_proof_is_a_table():
    assert check_separability(X, Y).to_frame().mistake_bound[0] == pytest.approx(117)
    witness = check_separability([[0], [1], [3]], [0, 1, 0])
    assert witness.to_frame().to_numpy().tolist() == [
        [k, Fraction(1, n)] for k, n in enumerate((3, 2, 6))
    ]
    assert "Not separable" in witness._repr_html_() and "<td>1/6</td>" in witness._repr_html_()


def test_the_proofs_picture_has_both_hulls_and_numbers_its_rows():
    ax = plot.separability([*X, [4, 4], [0, 1], [1, 0]], [*Y, 1, -1, -1], ax=Figure().subplots())
    outlines = [set(map(tuple, patch.get_xy().tolist())) for patch in ax.patches]
    assert {(3, 3), (4, 3), (4, 4)} in outlines and {(1, 1), (0, 1), (1, 0)} in outlines
    assert [text.get_text() for text in ax.texts] == list("012345")


def test_three_columns_are_drawn_with_their_plane(monkeypatch):
    flowers, species = (each[:100] for each in datasets.load("iris"))
    model, ax = (
        PrimalPerceptron().fit(flowers[:, :3], species),
        Figure().add_subplot(projection="3d"),
    )
    outlines, drawn = [], rosenblatt.textbook.space.Poly3DCollection
    monkeypatch.setattr(
        rosenblatt.textbook.space,
        "Poly3DCollection",
        lambda o, **k: outlines.extend(o) or drawn(o, **k),
    )
    plot.boundary(model, flowers[:, :3], species, ax=ax).figure.savefig(io.BytesIO())
    assert model.decision_function(outlines[0]) == pytest.approx(
        np.zeros(len(outlines[0])), abs=1e-9
    )
    with pytest.raises(ValueError, match="projection='3d'"):
        plot.boundary(model, flowers[:, :3], species, ax=Figure().subplots())


@pytest.mark.parametrize("estimator", [Perceptron(), DualPerceptron(kernel=np.dot)])
def test_the_player_refuses_what_the_page_cannot_work_out(estimator):
    with pytest.raises(InputError, match=r"The player needs|named ones"):
        plot.player(estimator, X, Y)


def test_an_order_of_rows_in_python(tmp_path):
    model = PrimalPerceptron(order=np.array([0, 2, 2, 2, 1])).fit(X, Y)
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[2, 1]], [-5])
    rosenblatt.save(model, tmp_path / "m")
    assert rosenblatt.load(tmp_path / "m").order == [0, 2, 2, 2, 1]
    with pytest.raises(InputError, match=r"row 1, which is no mistake.*score 22") as error:
        PrimalPerceptron(order=[0, 1]).fit(X, Y)
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)
    for order, labels in ([[3], Y], [[], Y], [[-1], Y], [[0.5], Y], [[0], [0, 1, 2]]):
        with pytest.raises(ValueError, match=r"^order "):
            PrimalPerceptron(order=order).fit(X, labels)
