"""The groups of rows that a model's strongest rules pick out."""

import re

from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.report.page.parts import Content, Figure, Heading, Listing, Section
from rosenblatt.tables.report.page.words import (
    answers,
    name,
    percentage,
    say,
    sentences,
    signed_amount,
)
from rosenblatt.tables.report.training import TrainingReport
from rosenblatt.tables.strongest_rules import RuleSummary, strongest_rules

_MAX_RULES = 5
#: A model with no more rules than this was made to be read, so more of them are listed.
_FEW_RULES = 40
_COMPARISON = re.compile(" ([<>≤=≠]) ")


def rules_section(report: TrainingReport) -> Section | None:
    model = report.shown_model
    forest = model.units.forest if model.units else None
    if not forest or model.fit.model.linear_weights() is None:
        return None
    are_few = len(forest.rules) <= _FEW_RULES
    if model.quantity and not are_few:
        # One of thousands of rules adds so little that it would belittle its group.
        return None
    lines: list[list[Content]] = []
    most = _FEW_RULES if are_few else _MAX_RULES
    for rule in strongest_rules(model, most)[:most]:
        # A line had better break between two conditions than within one.
        conditions = _COMPARISON.sub("\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", rule["rule"])
        share = percentage(rule["rows"] / forest.counts[0])
        lines.append([name(conditions), share, _finding(model, rule)])
    if not lines:
        return None
    headings = [
        Heading(say("Rows where"), 55),
        Heading(say("Share of rows"), 15, is_number=True),
        Heading(say("Change in the prediction") if model.quantity else say("Of those"), 30),
    ]
    introduction = say(
        "The model also uses rules. A rule picks out a group of rows by a few conditions, and "
        "moves the prediction for that group."
    )
    caption = say(
        "The strongest {shown} of the model's {count} rules.",
        shown=len(lines),
        count=len(forest.rules),
    )
    if len(lines) == len(forest.rules):
        caption = say("These are all of the model's rules, with the strongest first.")
    if report.profile.weights is not None:
        caption = sentences(caption, say("Here each row counts once, whatever its weight."))
    if model.quantity:
        caveat = say("A row may meet many rules, and their changes add up.")
    else:
        caveat = say(
            "Each rule favours the answer that is named. The shares come from rows that the model "
            "learnt from, so new rows may differ."
        )
    figure = Figure(Listing(headings, lines), sentences(caption, caveat))
    return Section("rules", say("Groups that stand out"), [introduction, figure])


def _finding(model: FittedModel, rule: RuleSummary) -> str:
    if rule["class"] is None or rule["share"] is None:
        return signed_amount(rule["weight"])
    called = answers(model.encoder().schema.label or "", model.labels)
    answer = called[model.labels.index(rule["class"])]
    return say("{share} have {answer}", share=percentage(rule["share"]), answer=answer)
