"""For two classes: what each cut-off would flag, find and get wrong."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

from rosenblatt.common.messages import Message, Option, tr
from rosenblatt.tables.report.page.charts import Chart, Series, guide, share_axis
from rosenblatt.tables.report.page.parts import (
    Content,
    Figure,
    Heading,
    Listing,
    Part,
    Section,
)
from rosenblatt.tables.report.page.words import amount, outcome, percentage, rows, say, sentences
from rosenblatt.tables.targets.classes import ClassMeasurement

#: The shares of the rows at which the slider can stop. They lie closer at the top of the list.
_SLIDER_SHARES = np.union1d(np.linspace(0.005, 1, 200), np.geomspace(0.0001, 0.2, 200))
_TABLE_SHARES = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5])
_USUAL_SHARE = 0.1
#: For the sake of a short number, a cut-off may flag this share more rows than were wanted.
_SLACK = 0.01
_MAX_DECIMALS = 17


class _CutOff(NamedTuple):
    """One choice of rows to flag. All three shares are those of the test rows."""

    #: Of all rows.
    flagged: float
    #: Of the rows that have the positive class.
    found: float
    #: Of the flagged rows.
    wrong: float
    #: None for a model without probabilities.
    threshold: float | None


class _Reading(TypedDict):
    value: str
    remark: str


class _Stop(TypedDict):
    """A cut-off as the script takes it. Its texts are plain, and are shown as text."""

    #: These two are in per cent.
    flagged: float
    found: float
    rows: int
    readings: list[_Reading]
    setting: str


@dataclass(frozen=True)
class Slider(Part):
    macro = "slider"

    figure: Figure
    slider_label: str
    field_label: str
    #: What each of a stop's readings is.
    terms: list[str]
    stops: list[_Stop]
    #: The index of the stop at which it starts.
    start: int


def cut_off_section(
    test: ClassMeasurement, label: str, n_rows: float, shown: Callable[[str], str]
) -> Section:
    """Shares are measured on the test rows, and counts are scaled to the table's ``n_rows``."""
    assert test.ranking
    subject = outcome(label, test.classes[test.positive])
    own = _own_cut_off(test)
    cut_offs = _with_own(own, _cut_offs(test, _SLIDER_SHARES), gap=1e-9)
    n_positive = n_rows * test.ranking.share
    stops = []
    for cut_off in cut_offs:
        setting = _setting(cut_off, cut_off == own, shown)
        stops.append(_stop(cut_off, n_rows, n_positive, setting))
    start = own
    if own.flagged < _TABLE_SHARES[0]:
        # A model of a rare class flags next to nothing by itself, which would show nothing.
        start = min(cut_offs, key=lambda cut_off: abs(cut_off.flagged - _USUAL_SHARE))
    slider = Slider(
        figure=_gains(cut_offs, start, subject),
        slider_label=say("Slide to flag fewer or more rows"),
        field_label=say("Or type a number of rows:"),
        terms=[
            say("of all rows are flagged"),
            say("of the rows with {outcome} are found", outcome=subject),
            say("of the flagged rows are false alarms"),
        ],
        stops=stops,
        start=cut_offs.index(start),
    )
    introduction = say(
        "The model puts the rows in order, from the likeliest to have {outcome} to the least "
        "likely. You flag the rows at the top of that list, to act on them. The cut-off is where "
        "you stop. Going further finds more, but flags more rows wrongly: those are false alarms.",
        outcome=subject,
    )
    table = _table(_with_own(own, _cut_offs(test, _TABLE_SHARES), gap=0.1), own, n_rows)
    return Section("cut-off", say("How many rows to act on"), [introduction, slider, table])


def _own_cut_off(test: ClassMeasurement) -> _CutOff:
    """What the model flags as it stands."""
    flagged = float(test.counts[:, test.positive].sum())
    found = float(test.counts[test.positive, test.positive])
    threshold = None
    if test.has_probabilities:
        threshold = 0.5 if test.threshold is None else test.threshold
    return _CutOff(
        flagged=flagged / float(test.counts.sum()),
        found=found / float(test.support[test.positive]),
        wrong=1 - found / flagged if flagged else 0,
        threshold=threshold,
    )


def _cut_offs(test: ClassMeasurement, shares: np.ndarray) -> list[_CutOff]:
    """For each share of the rows, the first cut-off that flags as many."""
    ranking = test.ranking
    assert ranking
    flagged = ranking.flagged / ranking.flagged[-1]
    precisions = ranking.precisions
    recalls = ranking.recalls
    chances = ranking.probabilities
    rising = -chances
    by_last_row = {}
    for last in np.unique(flagged.searchsorted(shares - 1e-9)).tolist():
        threshold = None
        if test.has_probabilities:
            beyond = last + 1 + int(_SLACK * last)
            floor = chances[beyond] if beyond < len(chances) else -1
            threshold = _short_threshold(floor, chances[last])
            last = int(rising.searchsorted(-threshold, "right")) - 1
        wrong = float(1 - precisions[last])
        by_last_row[last] = _CutOff(float(flagged[last]), float(recalls[last]), wrong, threshold)
    return list(by_last_row.values())


def _short_threshold(floor: float, chance: float) -> float:
    """The number with the fewest decimals that lies above ``floor``, and not above ``chance``.

    >>> _short_threshold(0.41, 0.4371), _short_threshold(0.4362, 0.4371)
    (0.43, 0.437)
    """
    for decimals in range(1, _MAX_DECIMALS):
        rounded = math.floor(chance * 10**decimals) / 10**decimals
        if floor < rounded <= chance:
            return rounded
    return float(chance)


def _with_own(own: _CutOff, others: list[_CutOff], gap: float) -> list[_CutOff]:
    """In order, the model's own cut-off and the others that differ from it by this share."""
    different = []
    for other in others:
        if not math.isclose(other.flagged, own.flagged, rel_tol=gap):
            different.append(other)
    return sorted([own, *different], key=lambda cut_off: cut_off.flagged)


def _stop(cut_off: _CutOff, n_rows: float, n_positive: float, setting: str) -> _Stop:
    n_flagged = cut_off.flagged * n_rows
    counts = [
        (cut_off.flagged, n_rows),
        (cut_off.found, n_positive),
        (cut_off.wrong, n_flagged),
    ]
    readings: list[_Reading] = []
    for share, whole in counts:
        remark = tr("about {count} of {total}", count=round(share * whole), total=round(whole))
        readings.append({"value": percentage(share), "remark": str(remark)})
    return {
        "flagged": round(100 * cut_off.flagged, 3),
        "found": round(100 * cut_off.found, 3),
        "rows": round(n_flagged),
        "readings": readings,
        "setting": setting,
    }


def _setting(cut_off: _CutOff, is_own: bool, shown: Callable[[str], str]) -> str:
    """How to get the model to flag these rows."""
    if cut_off.threshold is None:
        if is_own:
            return str(tr("This is what the model flags as it stands."))
        return str(tr("To flag these rows, sort them by the model's score."))
    chance = _threshold_text(cut_off.threshold)
    if is_own:
        template = "As it stands, the model flags the rows with a chance of {chance} or more."
        return str(tr(template, chance=chance))
    # On a line of its own, the option is not broken at its dashes.
    option = "\n" + shown(Message(Option("threshold", cut_off.threshold)))
    advice = tr(
        "These are the rows with a chance of {chance} or more. The setting is {option}",
        chance=chance,
        option=option,
    )
    return str(advice)


def _threshold_text(threshold: float) -> str:
    return f"{amount(100 * threshold, digits=4)}%"


def _gains(cut_offs: list[_CutOff], start: _CutOff, subject: str) -> Figure:
    caption = say("The further the curve rises above the dashed line, the more the model helps.")
    flagged = np.array([0, *(cut_off.flagged for cut_off in cut_offs)])
    found = np.array([0, *(cut_off.found for cut_off in cut_offs)])
    series = [
        Series(flagged, found, "line", say("The model")),
        guide([0, 1], [0, 1], say("Picking at random")),
        Series(np.array([start.flagged]), np.array([start.found]), "dots", say("Cut-off"), 1),
    ]
    x = share_axis(say("Share of all rows flagged"))
    y = share_axis(say("Share found of the rows with {outcome}", outcome=subject))
    return Figure(Chart(x, y, series, caption, "tall"), caption)


def _table(cut_offs: list[_CutOff], own: _CutOff, n_rows: float) -> Figure:
    headings = [
        Heading(say("Flagged"), 1),
        Heading(say("Rows"), 1, is_number=True),
        Heading(say("Found"), 1, is_number=True),
        Heading(say("False alarms"), 1, is_number=True),
    ]
    if own.threshold is not None:
        headings.append(Heading(say("Lowest chance flagged"), 1, is_number=True))
    lines = []
    for cut_off in cut_offs:
        line: list[Content] = [
            percentage(cut_off.flagged),
            amount(round(cut_off.flagged * n_rows)),
            percentage(cut_off.found),
            percentage(cut_off.wrong) if cut_off.flagged else "–",
        ]
        if cut_off.threshold is not None:
            line.append(_threshold_text(cut_off.threshold))
        lines.append(line)
    caption = sentences(
        say("Some cut-offs. The line in bold is the model's own."),
        say(
            "Shares are measured on the test rows. Counts are what they would come to in {rows}, "
            "the size of this table.",
            rows=rows(n_rows),
        ),
    )
    return Figure(Listing(headings, lines, cut_offs.index(own)), caption)
