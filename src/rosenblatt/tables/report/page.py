"""The page of ``train --html``: one file, with no script, that fetches nothing."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes

from rosenblatt.common.messages import Note
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import Bar, Block, html_of, plain
from rosenblatt.io.outputs import replacing
from rosenblatt.io.pictures import new_figure, rendered
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.report.column_plots import draw_column, drawable_columns
from rosenblatt.tables.report.evaluation import detail_blocks
from rosenblatt.tables.report.quality_plots import PANEL_TITLES, draw_ranking
from rosenblatt.tables.report.summary import reason_blocks
from rosenblatt.tables.report.training import TrainingReport
from rosenblatt.tables.targets.classes import ClassMeasurement

#: The page shows this many columns, rules and features.
_TOP = 12
#: In inches, as Matplotlib counts.
_PICTURE_WIDTH = 4.4


class _Picture(NamedTuple):
    name: str
    #: In Base64, for an address that holds the picture itself.
    svg: str


class _Section(NamedTuple):
    title: str
    #: Pieces of HTML, in which users' text is escaped already.
    parts: list[str]
    pictures: list[_Picture]


def write_report(
    path: Path, report: TrainingReport, named_paths: list[str], reporter: Reporter
) -> None:
    """Write the page. ``reporter`` spells the options as its own user writes them.

    A page is passed on to others, so of ``named_paths`` it shows only the files' names.
    """

    def shown(text: str) -> str:
        return _without_folders(reporter.spelt(text), named_paths)

    model = report.shown_model
    test = report.class_test
    notes = [plain(shown(text)) for text in report.notes]

    sections = [_Section("The model", _html(report._blocks(), shown), [])]
    if test:
        title = f"On {test.rows:,} {report.test_caption}"
        pictures = _ranking_pictures(test, reporter.note)
        sections.append(_Section(title, _html(detail_blocks(test), shown), pictures))
    pictures = _column_pictures(model, reporter.note)
    reasons = _html(reason_blocks(model, _TOP), shown)
    sections.append(_Section("What it goes by", reasons, pictures))

    loader = PackageLoader("rosenblatt.tables", "report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    profile = report.profile
    title = plain(f"Predicting {profile.schema.label} in {shown(profile.source)}")
    page = environment.get_template("report.html").render(
        title=title, notes=notes, sections=sections
    )
    with replacing(path) as stream:
        stream.write(page.encode())
    reporter.note(f"Wrote {path}.")


def _without_folders(text: str, paths: list[str]) -> str:
    spellings = {*paths, *(str(Path(path)) for path in paths)}
    # One path may be a part of another, so the longest goes first.
    for path in sorted(spellings, key=len, reverse=True):
        text = text.replace(path, Path(path).name)
    return text


def _html(blocks: Iterable[Block], shown: Callable[[str], str]) -> list[str]:
    return list(html_of(_shown_block(block, shown) for block in blocks))


def _shown_block(block: Block, shown: Callable[[str], str]) -> Block:
    if isinstance(block, str):
        return shown(block)
    rows = []
    for row in block.rows:
        rows.append([cell if isinstance(cell, Bar) else shown(cell) for cell in row])
    return block._replace(rows=rows)


def _ranking_pictures(test: ClassMeasurement, note: Note) -> list[_Picture]:
    if not test.rankings:
        return []
    pictures = []
    for panel, titles in PANEL_TITLES.items():
        if panel != "calibration" or test.has_probabilities:
            draw = partial(draw_ranking, measured=test, panel=panel)
            pictures.append(_picture(titles.title, draw, 4.0, note))
    return pictures


def _column_pictures(model: FittedModel, note: Note) -> list[_Picture]:
    pictures = []
    for bins in drawable_columns(model, _TOP):
        draw = partial(draw_column, model=model, bins=bins)
        pictures.append(_picture(f"The effect of {bins.column}", draw, 3.4, note))
    return pictures


def _picture(name: str, draw: Callable[[Axes], None], height: float, note: Note) -> _Picture:
    figure = new_figure(_PICTURE_WIDTH, height)
    draw(figure.subplots())
    svg = rendered(figure, ".svg", note)
    return _Picture(plain(name), b64encode(svg).decode())
