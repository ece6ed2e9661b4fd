import io
import warnings

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.lines import AxLine
from scipy import sparse
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rosenblatt import (
    AveragedPerceptron,
    DeltaRulePerceptron,
    DualPerceptron,
    Perceptron,
    PrimalPerceptron,
    plot,
)
from rosenblatt.errors import InputError

BOOK = np.array([[3, 3], [4, 3], [1, 1]]), np.array([1, 1, -1])
XOR = np.array([[1, 1], [0, 0], [1, 0], [0, 1]]), np.array([0, 0, 1, 1])
IRIS = load_iris(return_X_y=True)
IRIS2D = IRIS[0][:100, :2], IRIS[1][:100]


@pytest.fixture
def ax():
    return Figure().subplots()


def fitted(estimator, X, y):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return estimator.fit(X, y)


def line_ends(ax):
    lines = [line for line in ax.lines if isinstance(line, AxLine)]
    return [np.array(sorted([line.get_xy1(), line.get_xy2()])) for line in lines]


def contour_points(ax):
    contours = [c for c in ax.collections if isinstance(c, ContourSet) and not c.filled]
    return np.concatenate([np.vstack(contour.allsegs[0]) for contour in contours])


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def render(ax):
    ax.figure.savefig(io.BytesIO(), format="png")


def test_the_data_alone_is_drawn_by_class(ax):
    assert plot.data(*BOOK, ax=ax) is ax
    assert [c.get_offsets().tolist() for c in ax.collections] == [[[1, 1]], [[3, 3], [4, 3]]]
    assert legend(ax) == ["-1", "1"] and not ax.lines


def test_a_vertical_line_crosses_the_whole_plot(ax):
    X, y = [[1, 0], [2, 0]], [0, 1]
    plot.boundary(PrimalPerceptron().fit(X, y), X, y, ax=ax)
    bottom, top = ax.get_ylim()
    assert line_ends(ax)[0] == pytest.approx(np.array([[1.5, bottom], [1.5, top]]))


def test_zero_weights_give_no_line_and_a_caption(ax):
    plot.boundary(fitted(PrimalPerceptron(max_iter=3), *BOOK), *BOOK, ax=ax)
    assert not line_ends(ax)
    assert ax.get_title() == "No line: w is zero, so every point gets the same score, b = -2."


def test_a_line_outside_the_view_gets_a_caption_and_moves_no_limit(ax):
    model = PrimalPerceptron(coef_init=1, intercept_init=-3).fit(*BOOK)
    model.intercept_ = np.array([100.0])
    plot.boundary(model, *BOOK, ax=ax)
    assert "outside" in ax.get_title() and not line_ends(ax)
    assert ax.get_xlim() == (0.25, 4.75)


@pytest.mark.parametrize("scales", [(1, 1), (1e-9, 1e9), (1e100, 1e-100)])
def test_any_line_lies_on_its_equation_and_ends_at_the_edge(scales):
    random = np.random.default_rng(0)
    model = PrimalPerceptron().fit(*BOOK)
    for _ in range(5):
        X, w = random.normal(size=(3, 2)) * scales, random.normal(size=2) / scales
        model.coef_, model.intercept_ = w[None], -np.array([X.mean(axis=0) @ w])
        ax = plot.boundary(model, X, BOOK[1], ax=Figure().subplots())
        (ends,) = line_ends(ax)
        assert ends @ w + model.intercept_ == pytest.approx([0, 0], abs=1e-9)
        assert all(x in ax.get_xlim() or y in ax.get_ylim() for x, y in ends)


def test_several_boundaries_with_their_mistakes_ringed(ax):
    X, y = IRIS2D
    models = {"book": PrimalPerceptron(), "ours": Perceptron(), "theirs": linear_model.Perceptron()}
    plot.boundary({name: model.fit(X, y) for name, model in models.items()}, X, y, ax=ax)
    assert len(line_ends(ax)) == 3
    assert legend(ax)[2:] == ["misclassified", "book: 0 wrong", "ours: 1 wrong", "theirs: 1 wrong"]
    assert ax.collections[-1].get_offsets().tolist() == [[4.5, 2.3]]


def test_a_kernels_boundary_follows_its_zero_scores(ax):
    model = DualPerceptron(kernel="poly", degree=2, gamma=1, coef0=1).fit(*XOR)
    plot.boundary(model, *XOR, ax=ax)
    assert np.abs(model.decision_function(contour_points(ax))).max() < 1e-2


def test_a_callable_activation_is_drawn_at_its_own_threshold(ax):
    model = DeltaRulePerceptron(activation=lambda score: float(score > 2)).fit(*BOOK)
    plot.boundary(model, *BOOK, ax=ax)
    assert model.decision_function(contour_points(ax)) == pytest.approx(2, abs=0.2)


def test_three_classes_get_three_regions(ax):
    X, y = IRIS[0][:, 2:], IRIS[1]
    plot.boundary(AveragedPerceptron().fit(X, y), X, y, ax=ax)
    assert sum(isinstance(c, ContourSet) and c.filled for c in ax.collections) == 3


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_gets_its_columns_by_name(ax, frame):
    X, y = frame({"length": IRIS2D[0][:, 0], "width": IRIS2D[0][:, 1]}), IRIS2D[1]
    scaler = make_column_transformer((StandardScaler(), ["width", "length"]))
    plot.boundary(make_pipeline(scaler, PrimalPerceptron()).fit(X, y), X, y, ax=ax)
    assert (ax.get_xlabel(), legend(ax)[-1]) == ("length", "Pipeline: 0 wrong")


def test_one_sparse_column_is_drawn_along_a_line(ax):
    X, y = sparse.csr_array([[1.0], [2.0]]), ["no", "yes"]
    plot.boundary(PrimalPerceptron().fit(X, y), X, y, ax=ax)
    assert line_ends(ax)[0][:, 0] == pytest.approx(1.5)


def test_names_stay_text_even_where_tex_is_the_default():
    X = pd.DataFrame(BOOK[0], columns=["$x^$", "<script>\n\x00"])
    ax = Figure().subplots()
    with matplotlib.rc_context({"text.usetex": True}):
        plot.data(X, ["$\\bad{$", "$\\bad{$", "_hidden"], ax=ax)
    render(ax)
    assert (ax.get_xlabel(), legend(ax)) == ("$x^$", ["$\\bad{$", "_hidden"])


@pytest.mark.usefixtures("cjk_font")
def test_chinese_needs_no_boxes(ax):
    X = pd.DataFrame(BOOK[0], columns=["花萼长度", "花萼宽度"])
    plot.boundary(PrimalPerceptron().fit(X, BOOK[1]), X, BOOK[1], ax=ax, lang="zh")
    render(ax)  # a missing glyph warns, which fails the test
    assert legend(ax)[-1] == "PrimalPerceptron：误分类 0 个"


@pytest.mark.usefixtures("no_cjk_font")
def test_without_a_font_a_warning_says_what_to_install(ax):
    with pytest.warns(UserWarning, match="fonts-noto-cjk"):
        plot.data(BOOK[0], ["甲", "甲", "乙"], ax=ax)


def test_the_loss_by_epoch(ax):
    plot.loss([PrimalPerceptron().fit(*BOOK), PrimalPerceptron(eta0=2).fit(*BOOK)], ax=ax)
    assert ax.lines[0].get_xydata().T.tolist() == [[1, 2, 3, 4, 5, 6], [7, 4, 1, 7, 2, 0]]
    assert legend(ax) == ["PrimalPerceptron 1", "PrimalPerceptron 2"]


def test_a_sweep_marks_what_did_not_converge_and_leaves_the_estimator_alone(ax):
    model = PrimalPerceptron(max_iter=705)
    plot.sweep(model, *IRIS2D, [1, 0.1], ax=ax)
    assert ax.lines[0].get_xydata()[0].tolist() == [0.1, 1518]
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [1]
    assert model.eta0 == 1 and not hasattr(model, "coef_")


def test_without_axes_pyplot_makes_them():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    assert plot.data(*BOOK).figure is pyplot.gcf()
    pyplot.close()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plot.data(*IRIS, ax=ax), "two columns or three, not 4"),
        (lambda ax: plot.data(*BOOK, ax=ax, lang="fr"), "lang must be"),
        (lambda ax: plot.data([[1e200, 0]], [0], ax=ax), "Scale the columns"),
        (lambda ax: plot.data(np.eye(30, 2), range(30), ax=ax), "at most 20 classes"),
        (lambda ax: plot.loss([], ax=ax), "at least one estimator"),
        (lambda ax: plot.loss(Perceptron().fit(*BOOK), by="row", ax=ax), "by must be"),
        (lambda ax: plot.loss(Perceptron().fit(*BOOK), by="update", ax=ax), "trace=True"),
        (lambda ax: plot.loss(linear_model.Perceptron().fit(*BOOK), ax=ax), "needs history_"),
        (lambda ax: plot.sweep(Perceptron(), *BOOK, [], ax=ax), "at least one learning rate"),
        (lambda ax: plot.boundary(Perceptron().fit(*BOOK), BOOK[0], [*"aab"], ax=ax), "Spell"),
    ],
)
def test_bad_input_is_named(ax, draw, message):
    with pytest.raises(InputError, match=message):
        draw(ax)


def test_an_unfitted_estimator_is_named(ax):
    with pytest.raises(NotFittedError, match="PrimalPerceptron"):
        plot.boundary(PrimalPerceptron(), *BOOK, ax=ax)
