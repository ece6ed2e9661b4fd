"""What ``trace``, ``sweep`` and ``separable`` draw."""

from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.lines import AxLine
from matplotlib.text import Text

VERBS = ("trace textbook", "sweep textbook", "separable textbook", "separable xor")
HOSTILE = "<script>,$x^$,y\n3,3,$\\bad{$\n4,3,$\\bad{$\n1,1,_{a}&\n"


@pytest.fixture
def draw(cli, monkeypatch):
    """Run a command with --plot, and return the axes of what it saved."""
    figures, savefig = [], Figure.savefig

    def keep(figure, *arguments, **options):
        figures.append(figure)
        savefig(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", keep)

    def call(command, data="", file="picture.png"):
        done = cli(*command.split(), "--plot", file, stdin=data.encode())
        assert done.code == 0, done.err
        assert "font" not in done.err
        return figures[-1].axes

    return call


def texts(ax):
    return {text.get_text() for text in ax.findobj(Text)}


def lines(ax):
    return [line for line in ax.lines if isinstance(line, AxLine)]


def marked(ax, label):
    (points,) = (each for each in ax.collections if each.get_label() == label)
    return points.get_offsets().tolist()


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")]
)
def test_the_name_gives_the_format(draw, verb, suffix, start):
    draw(verb, file=f"picture.{suffix}")
    assert Path(f"picture.{suffix}").read_bytes().startswith(start)


def test_a_vertical_line_crosses_the_whole_plot(draw):
    (ax,) = draw("trace -", "1,0,0\n2,0,1\n")
    (line,) = lines(ax)
    ends = sorted([line.get_xy1(), line.get_xy2()], key=lambda end: end[1])
    assert np.ravel(ends) == pytest.approx([1.5, ax.get_ylim()[0], 1.5, ax.get_ylim()[1]])


def test_zero_weights_give_no_line_and_a_caption(draw):
    (ax,) = draw("trace textbook --epochs 3")  # which ends on update 4
    assert lines(ax) == []
    assert ax.get_title() == "No line: w is zero, so every point gets the same score, b = -2."


def test_several_boundaries_with_the_mistakes_marked(draw):
    (ax,) = draw("trace iris2d --scale --algorithm primal,delta")
    assert (len(lines(ax)), ax.get_xlabel()) == (2, "scaled sepal length (cm)")
    (ax,) = draw("trace iris2d --algorithm sklearn")
    assert marked(ax, "misclassified") == [[4.5, 2.3]]


def test_the_data_alone_and_each_loss(draw):
    data, *losses = draw("trace textbook --draw data,loss,mean-loss,max-loss,epoch-loss")
    assert (lines(data), marked(data, "+1")) == ([], [[3, 3], [4, 3]])
    total, mean, worst, by_epoch = (ax.lines[0].get_ydata() for ax in losses)
    assert total.tolist() == [0, 7, 4, 1, 4, 5, 2, 0]
    assert mean == pytest.approx(total / 3)
    assert worst.tolist() == [0, 7, 4, 1, 2, 5, 2, 0]
    assert by_epoch.tolist() == [7, 4, 1, 7, 2, 0]


def test_a_loss_needs_no_two_columns(draw):
    (ax,) = draw("trace iris --classes setosa,virginica --draw loss")
    assert ax.lines[0].get_ydata()[-1] == 0


@pytest.mark.parametrize(
    "flags", ["--kernel rbf", "--kernel poly --exact", "--kernel rbf --keep vote"]
)
def test_a_kernels_regions_hold_their_points(draw, flags):
    (ax,) = draw(f"trace xor --algorithm dual {flags}")
    regions = [each.get_paths()[0] for each in ax.collections if getattr(each, "filled", False)]
    wrong = marked(ax, "misclassified") if "misclassified" in texts(ax) else []
    for region, name in zip(regions, "01", strict=True):
        assert all(region.contains_point(x) != (x in wrong) for x in marked(ax, name))


def test_a_sweep_has_a_curve_for_each_form_and_start(draw):
    (ax,) = draw("sweep textbook --algorithm primal,dual --init 0,1 --exact")
    curves = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert len(curves) == 4
    assert curves["dual form, from 0"] == [[0.1, 7], [0.5, 7], [1, 7]]


def test_the_widest_plane_with_its_margin(draw):
    (ax,) = draw("separable textbook")
    assert sorted(sum(line.get_xy1()) for line in lines(ax)) == pytest.approx([2, 4, 6])
    assert marked(ax, "nearest rows") == [[3, 3], [1, 1]]


def test_the_hulls_with_the_witness(draw):
    (ax,) = draw("separable xor")
    assert ax.lines[0].get_xydata().tolist() == [[0.5, 0.5]]
    assert {"1", "4", "Not separable: the hulls meet"} <= texts(ax)


@pytest.mark.parametrize("verb", ["trace - --epochs 1", "separable -"])
def test_a_point_with_both_labels_shows_both(draw, verb):
    (ax,) = draw(verb, "1,1,a\n2,3,a\n1,1,b\n")
    (under, alone), (over,) = (points.get_sizes() for points in ax.collections[:2])
    assert under > 2 * over == 2 * alone


def test_the_witnesss_row_numbers_hide_neither_each_other_nor_the_frame(draw):
    for ax in draw("separable iris")[1:]:
        ax.figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in ax.texts]
        assert len(boxes) == 6
        assert [box.count_overlaps(boxes) for box in boxes] == [1] * 6
        assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_many_columns_are_projected_and_each_class_has_a_panel(draw):
    setosa, *others = draw("separable iris")
    plane = next(line for line in lines(setosa) if line.get_label() == "widest plane").get_xy1()[0]
    assert max(marked(setosa, "the rest"))[0] < plane < min(marked(setosa, "setosa"))[0]
    assert ["Not separable" in ax.get_title() for ax in others] == [True, True]


def test_too_many_panels_are_refused(cli):
    data = "".join(f"{row},c{row // 2}\n" for row in range(26))
    done = cli("separable", "-", "--plot", "a.png", stdin=data.encode())
    assert done.code == 2
    assert "up to 12" in done.err


@pytest.mark.parametrize("verb", ["trace", "separable"])
def test_names_stay_text(draw, verb):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        draw(f"{verb} - --header", HOSTILE, "picture.svg")
    elements = list(ElementTree.parse("picture.svg").iter())
    assert {"<script>", "$x^$", "$\\bad{$", "_{a}&"} <= {element.text for element in elements}
    assert not any(element.tag.endswith("script") for element in elements)


@pytest.mark.usefixtures("cjk_font")
@pytest.mark.parametrize("verb", ["trace -", "sweep -", "separable -", "separable iris"])
def test_chinese_is_drawn_without_boxes(draw, verb):
    ax, *_ = draw(f"{verb} --lang zh", "长度,宽度,种类\n3,3,甲\n4,3,甲\n1,1,乙\n")
    assert not any(text.isascii() for text in (ax.get_xlabel(), ax.get_ylabel()))
    ax.figure.draw_without_rendering()  # a missing glyph warns, and a warning fails the test


@pytest.mark.usefixtures("no_cjk_font")
@pytest.mark.parametrize("verb", VERBS[:3])
def test_without_a_font_a_note_says_what_to_install(cli, verb):
    done = cli(*verb.split(), "--lang", "zh", "--plot", "picture.png")
    assert (done.code, Path("picture.png").exists()) == (0, True)
    assert "fonts-noto-cjk" in done.err


def test_frames_give_alpha_and_say_why_a_line_is_missing(draw):
    axes = draw("trace textbook --algorithm dual --draw steps")
    assert "α = (2, 0, 5)" in axes[7].get_title()
    assert ["No line: w is zero." in texts(ax) for ax in axes] == [k == 4 for k in range(8)]


def test_the_nearest_rows_are_ringed_in_space_too(draw):
    (ax,) = draw("separable iris --classes setosa,versicolor --features 1,2,3")
    assert "nearest rows" in texts(ax)
