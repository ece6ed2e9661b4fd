"""The reasons to doubt a model, whatever it predicts."""

from collections.abc import Callable

from rosenblatt.common.messages import Caution
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.describe import LeakCaution
from rosenblatt.tables.report.page.parts import Bullets, Card, Content
from rosenblatt.tables.report.page.story import Story, Strength
from rosenblatt.tables.report.page.words import name, names, note, percentage, say
from rosenblatt.tables.report.training import TrainingReport
from rosenblatt.tables.splits import RepeatCaution
from rosenblatt.tables.steering import shown_directions

_MAX_WARNINGS = 3


def doubts_card(report: TrainingReport, story: Story, shown: Callable[[str], str]) -> Card:
    doubts = []
    if not report.test:
        doubts.append(
            say(
                "No rows were kept back for a test. A model always looks better on the rows that "
                "it learnt from, so expect worse on new ones."
            )
        )
    leaks = _leaking_columns(report)
    if leaks:
        doubts.append(
            say(
                "The answer can be read almost directly from {columns}. If that is known only "
                "afterwards, the model will fail in real use.",
                columns=names(leaks, most=4),
            )
        )
    if report.test and any(isinstance(text, RepeatCaution) for text in report.notes):
        doubts.append(
            say(
                "Of the test rows, {share} repeat rows that the model learnt from. That makes it "
                "look better than it is.",
                share=percentage(report.test.repeats.share),
            )
        )
    doubts += story.doubts()
    doubts += _warnings(report, shown)

    parts: list[Content] = [Bullets(doubts) if doubts else say("The checks found nothing amiss.")]
    parts.append(
        say(
            "As with any model, it shows what goes together, and not what causes what. It may do "
            "worse once circumstances change."
        )
    )
    return Card(say("Reasons for doubt"), parts)


def _leaking_columns(report: TrainingReport) -> list[str]:
    """The columns of which training warned that they give the label away."""
    columns = []
    for text in report.notes:
        if isinstance(text, LeakCaution):
            columns += text.columns
    return list(dict.fromkeys(columns))


def strength_of(report: TrainingReport, measured: Strength) -> Strength:
    """The strength of a model that beats guessing, unless a column gives its label away."""
    return Strength.TOO_GOOD if _leaking_columns(report) else measured


def poor_model_doubts(strength: Strength, report: TrainingReport, config: TrainConfig) -> list[str]:
    """Why a model may be no better than guessing. There are none for one that is."""
    if strength not in (Strength.NO_BETTER, Strength.HARDLY_BETTER):
        return []
    label = name(report.profile.schema.label or "")
    doubts = [
        say(
            "The model has found little in these columns that tells {label}. What matters to it "
            "may be no more than chance.",
            label=label,
        )
    ]
    directed = list(shown_directions(report.shown_model))
    if directed:
        template = "A direction was prescribed for {columns}. The data may not bear it out."
        doubts.append(say(template, columns=names(directed, most=4)))
    if config.reading.label in (None, "") and not config.model.start:
        doubt = say(
            "Nobody chose {label} as the column to predict. It was taken because it comes last. "
            "Check that it is the right one.",
            label=label,
        )
        doubts.append(doubt)
    return doubts


def _warnings(report: TrainingReport, shown: Callable[[str], str]) -> list[str]:
    """Training's other cautions, in its own words."""
    warnings: list[str] = []
    for text in report.notes:
        if isinstance(text, Caution) and not isinstance(text, LeakCaution | RepeatCaution):
            warnings.append(say("A warning about the data: {text}", text=note(shown(text))))
    if len(warnings) <= _MAX_WARNINGS:
        return warnings
    return [*warnings[:_MAX_WARNINGS], say("The notes at the end have more warnings.")]
