"""A few rows, each with its prediction and the reasons for it.

The page is passed on, so a row shows only the values that are its reasons, and none that is rare.
Those are read back from its features, which every source of rows has.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rosenblatt.common.arrays import Matrix, dense
from rosenblatt.features.columns.base import MIN_ROWS_FOR_PRIVACY, NarrowFeature, NumberLine
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.examples import ExampleRows
from rosenblatt.tables.explain import Explainer, largest, unnamed_features
from rosenblatt.tables.report.page.effects import change_text, level_name
from rosenblatt.tables.report.page.parts import (
    Card,
    Content,
    Figure,
    Gallery,
    Heading,
    Listing,
    Section,
    SignedBar,
)
from rosenblatt.tables.report.page.story import Example, Story
from rosenblatt.tables.report.page.terms import term_at
from rosenblatt.tables.report.page.words import cell_number, name, outcome, say, sentences
from rosenblatt.tables.report.training import TrainingReport

_MAX_REASONS = 4
#: Most terms of a text are pieces of words, so the reasons are sought among so many.
_TERMS_JUDGED = 100
#: This is a share of the training rows.
_MANY_ROWS = 0.01


class _Reason(NamedTuple):
    text: str
    contribution: float


def examples_section(report: TrainingReport, story: Story) -> Section | None:
    sample = report.examples
    if sample is None or sample.model.fit.model.linear_weights() is None:
        return None
    examples = story.examples(sample)
    X = sample.rows.X[[example.row for example in examples]]
    model = sample.model
    # Reasons speak of the positive one of two classes, and of the predicted one of many.
    positive = model.positive_class if len(model.labels) == 2 else None
    explainer = Explainer(replace(model, positive=positive), model.encoder())
    withheld = _withheld(model, report.shown_model)
    all_reasons = []
    for row, terms in enumerate(largest(explainer.terms(X, model.scores(X)), _TERMS_JUDGED)):
        all_reasons.append(_reasons(sample, X[[row]], terms, withheld))
    sizes = [abs(reason.contribution) for reasons in all_reasons for reason in reasons]
    reach = max(sizes, default=0)

    cards = []
    for example, reasons in zip(examples, all_reasons, strict=True):
        parts: list[Content] = [example.finding]
        if reasons:
            parts.append(_figure(sample.model, example, reasons, reach))
        cards.append(Card(example.title, parts))
    if sample.are_held_out:
        origin = say("These are real rows from the test.")
    else:
        origin = say("These are real rows, which the model has learnt from.")
    meaning = say("Each shows the values of its own that pushed the prediction most.")
    parts = [sentences(origin, meaning), Gallery(cards)]
    return Section("examples", say("A few rows, and the reasons"), parts)


def _figure(model: FittedModel, example: Example, reasons: list[_Reason], reach: float) -> Figure:
    lines: list[list[Content]] = []
    for text, contribution in reasons:
        if example.subject is None:
            size = change_text(contribution, reach / 2)
        else:
            size = say("for") if contribution > 0 else say("against")
        lines.append([text, SignedBar(contribution, -reach, reach, size)])
    if example.subject is None:
        push = say("Change in the prediction")
    elif len(model.labels) > 2:
        push = say("For or against its answer")
    else:
        subject = outcome(model.encoder().schema.label or "", model.labels[example.subject])
        push = say("For or against {outcome}", outcome=subject)
    headings = [Heading(say("Reason"), 1), Heading(push, 1)]
    caption = say("A longer bar is a stronger reason.")
    return Figure(Listing(headings, lines), caption)


def _withheld(measured: FittedModel, saved: FittedModel) -> set[int]:
    """The features that the measured model would name only because it had so few rows."""
    if measured is saved or not measured.description:
        return set()
    if measured.description.rows.counts.sum() >= MIN_ROWS_FOR_PRIVACY:
        return set()
    own = measured.encoder()
    other = saved.encoder()
    nameable = np.flatnonzero(~unnamed_features(saved)[: other.n_features]).tolist()
    names = {other.feature_name(place) for place in nameable}
    return {place for place in range(own.n_features) if own.feature_name(place) not in names}


def _reasons(
    sample: ExampleRows, X: Matrix, terms: list[tuple[int, float]], withheld: set[int]
) -> list[_Reason]:
    """The largest of the ``terms`` of the one row in ``X`` that can be put in words."""
    encoder = sample.model.encoder()
    reasons: list[_Reason] = []
    for place, contribution in terms:
        if len(reasons) == _MAX_REASONS:
            break
        index, own_place = encoder.locate(place)
        part = encoder.parts[index]
        if index < len(encoder.narrow):
            features = dense(X[:, encoder.starts[index] : encoder.starts[index + 1]])[0]
            narrow = encoder.narrow[index]
            if narrow.number_line:
                value = _number(sample, narrow, features)
            else:
                levels = np.flatnonzero(features[narrow.groups[0]]).tolist()
                is_named = levels and place + levels[0] not in withheld
                value = level_name(narrow, levels[0]) if is_named else say("a rare value")
        else:
            term = term_at(part, own_place)
            if term is None or place in withheld:
                continue
            value = say("“{word}”", word=name(term)) if part.columns else name(term)
        if part.columns:
            value = say("{column}: {value}", column=name(part.columns[0]), value=value)
        reasons.append(_Reason(value, contribution))
    return reasons


def _number(sample: ExampleRows, part: NarrowFeature, features: np.ndarray) -> str:
    """A row's number, date or time in a column, from its features there."""
    if part.flagged and features[1]:
        return say("empty")
    texts = []
    for group in part.groups:
        line = part.number_line_at(group.start)
        if line:
            texts.append(_number_text(line, float(line.unscaled(features[group.start]))))
    text = name(" ".join(texts))
    if not sample.are_held_out:
        return text
    return _with_open_end(text, sample.model, part, features[0])


def _number_text(line: NumberLine, number: float) -> str:
    text = line.spelt(number)
    return text if line.needs_spelt_ticks else cell_number(text)


def _with_open_end(text: str, model: FittedModel, part: NarrowFeature, scaled: float) -> str:
    """A number at an end of training's range may stand for one beyond it, and is worded so."""
    line = part.number_line
    if not line or line.level_ends is None or not model.description:
        return text
    is_least, is_greatest = np.isclose(line.level_ends, scaled)
    if line.needs_spelt_ticks:
        if is_greatest:
            return say("{value} or later", value=text)
        return say("{value} or earlier", value=text) if is_least else text
    for bins in model.description.bins:
        # An end that many rows sit on, such as 0, is the column's natural limit.
        common = bins.centres[:-1][bins.shares[:-1] >= _MANY_ROWS]
        if bins.column == part.column and np.isclose(common, scaled).any():
            return text
    if is_greatest:
        return say("{value} or more", value=text)
    return say("{value} or less", value=text) if is_least else text
