"""The page of ``train --html``, for a reader who knows no machine learning.

It is one file that fetches nothing. Each module here words one section, out of the ``parts``.
"""

from functools import partial
from pathlib import Path

from rosenblatt.common.messages import speaking
from rosenblatt.common.progress import Reporter
from rosenblatt.io.outputs import replacing
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.report.page.classes import ClassStory
from rosenblatt.tables.report.page.columns import Influences
from rosenblatt.tables.report.page.doubts import doubts_card
from rosenblatt.tables.report.page.examples import examples_section
from rosenblatt.tables.report.page.method import method_section
from rosenblatt.tables.report.page.parts import Gallery, templates
from rosenblatt.tables.report.page.quantity import QuantityStory
from rosenblatt.tables.report.page.rules import rules_section
from rosenblatt.tables.report.page.story import Story
from rosenblatt.tables.report.page.words import name, rows, say
from rosenblatt.tables.report.training import TrainingReport


def write_report(
    path: Path, report: TrainingReport, config: TrainConfig, reporter: Reporter
) -> None:
    """Write the page. ``reporter`` spells the options as its own user writes them."""
    with speaking(config.outputs.lang):
        page = _page(report, config, reporter)
    with replacing(path) as stream:
        stream.write(page.encode())
    reporter.note(f"Wrote {path}.")


def _page(report: TrainingReport, config: TrainConfig, reporter: Reporter) -> str:
    shown = partial(_shown, config.named_paths, reporter)
    kind = QuantityStory if report.shown_model.quantity else ClassStory
    story: Story = kind(report, config, shown)
    influences = Influences(report.shown_model, story.effect_scale())
    sections = [
        influences.section(),
        rules_section(report),
        *story.sections(),
        examples_section(report, story),
        method_section(report, config, story, shown),
    ]
    profile = report.profile
    label = name(profile.schema.label or "")
    introduction = say(
        "A model is a formula that a computer learns from examples. This one predicts {label} from "
        "the other columns of {source}, a table of {rows}. Each row is one case.",
        label=label,
        source=name(shown(profile.source)),
        rows=rows(int(profile.counts.sum())),
    )
    template = templates().get_template("page.html")
    return template.render(
        lang=config.outputs.lang,
        title=say("Predicting {label}", label=label),
        introduction=introduction,
        verdict=story.verdict(),
        briefs=Gallery([influences.brief(), doubts_card(report, story, shown)]),
        sections=[section for section in sections if section],
    )


def _shown(paths: list[str], reporter: Reporter, text: str) -> str:
    """A message for the page. That is passed on to others, so it names files without folders."""
    text = reporter.spelt(text)
    spellings = {*paths, *(str(Path(path)) for path in paths)}
    # One path may be a part of another, so the longest goes first.
    for path in sorted(spellings, key=len, reverse=True):
        text = text.replace(path, Path(path).name)
    return text
