"""The page of ``train --html``: one file, with no script, that fetches nothing."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import Block, Report, html_of, plain
from rosenblatt.io.outputs import replacing
from rosenblatt.io.pictures import new_figure, rendered
from rosenblatt.tables.report.column_plots import draw_column, drawable_columns
from rosenblatt.tables.report.evaluation import detail_blocks
from rosenblatt.tables.report.quality_plots import TITLES, draw_ranking
from rosenblatt.tables.report.summary import reason_blocks
from rosenblatt.tables.train import TrainingResult

_TOP = 12


def write_report(path: Path, report: Report, result: TrainingResult, reporter: Reporter) -> None:
    model, test, note = result.trained.model, result.test, reporter.note
    notes = [plain(reporter.spelt(text)) for text in report.notes]

    def section(title: str, blocks: Iterable[Block], pictures: list[Any]) -> dict[str, Any]:
        blocks = (reporter.spelt(each) if isinstance(each, str) else each for each in blocks)
        return {"title": title, "parts": list(html_of(blocks)), "pictures": pictures}

    def picture(name: str, draw: Callable[[Any], None], height: float) -> dict[str, str]:
        draw((figure := new_figure(4.4, height)).subplots())
        return {"name": plain(name), "svg": b64encode(rendered(figure, ".svg", note)).decode()}

    sections = [section("The model", report._blocks(), [])]
    if test:
        panels = [
            p for p in TITLES if test.rankings and (p != "calibration" or test.has_probabilities)
        ]
        curves = [
            picture(TITLES[p][0], partial(draw_ranking, measured=test, panel=p), 4.0)
            for p in panels
        ]
        sections.append(
            section(f"On {test.rows:,} {result.test_rows}", detail_blocks(test), curves)
        )
    columns = [
        picture(f"The effect of {bins.column}", partial(draw_column, model=model, bins=bins), 3.4)
        for bins in drawable_columns(model, _TOP)
    ]
    sections.append(section("What it goes by", reason_blocks(model, _TOP), columns))
    loader = PackageLoader("rosenblatt.tables", "report")
    template = Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template(
        "report.html"
    )
    title = plain(f"Predicting {result.profile.schema.label} in {Path(result.profile.source).name}")
    with replacing(path) as stream:
        stream.write(template.render(title=title, notes=notes, sections=sections).encode())
    note(f"Wrote {path}.")
