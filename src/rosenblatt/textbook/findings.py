"""Whether a plane separates each class from the rest, and that answer in words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rosenblatt.common.messages import counted, hint, shortened, tr
from rosenblatt.common.progress import Reporter
from rosenblatt.separability import Separability, check_separability
from rosenblatt.textbook.points import Points


@dataclass(frozen=True)
class Finding:
    """An answer, with the names of what it speaks of."""

    answer: Separability
    labels: Any  # for each row, whether it is positive
    classes: Sequence[str]  # the negative one, then the positive
    rows: Any  # each row's number in the file, from 1

    @property
    def names(self) -> list[str]:
        return [shortened(name) for name in self.classes]

    def name_of(self, row: int) -> str:
        return self.names[int(self.labels[row])]


def separate_classes(points: Points, time_limit: float, reporter: Reporter) -> list[Finding]:
    """One finding for two classes, else one a class."""
    classes, findings = points.classes.tolist(), []
    wanted = range(len(classes)) if points.positive is None else [points.positive]
    with reporter.stage("Proving") as progress:
        progress.begin(len(classes))
        for index in [1] if len(classes) == 2 else wanted:
            two = points if len(classes) == 2 else points.against_the_rest(index)
            answer = check_separability(two.cells, labels := two.labels == 1, time_limit=time_limit)
            findings.append(Finding(answer, labels, two.classes.tolist(), points.rows))
            progress.advance(1)
    return findings


_MAX_ROWS_NAMED = 8


def summary(finding: Finding) -> list[str]:
    """Which case this is, and then what follows for the perceptron.

    >>> from rosenblatt.separability import check_separability
    >>> answer = check_separability([[5], [7], [5]], [0, 1, 1])
    >>> summary(Finding(answer, [0, 1, 1], ["no", "yes"], [1, 2, 3]))[0]
    'Not separable: rows 1 (no) and 3 (yes) are the same point with different labels.'
    """
    answer, (negative, positive) = finding.answer, finding.names
    if answer.separable is None:
        return [tr("Undecided. {reason}", reason=answer.reason)]
    if answer.witness:
        return [tr("Not separable: {why}.", why=overlap(finding)), *remedies([finding])]
    sides, bound = {"plus": positive, "minus": negative}, _at_most(answer)
    return [
        tr("Separable: a plane has {plus} on one side and {minus} on the other.", **sides),
        tr("From zero, the perceptron converges after {bound} (Novikoff's bound).", bound=bound),
    ]


def remedies(findings: Sequence[Finding]) -> Iterator[str]:
    """What to do about classes that no plane separates."""
    yield tr("No number of epochs will make the perceptron converge.")
    yield hint(
        "Accept some errors with 'rosenblatt train' (the averaged perceptron) "
        "or trace {keep='pocket'},"
    )
    if any(is_contradiction(finding) for finding in findings):
        yield tr(
            "or check the labels of the repeated point, or add a column that tells them apart."
        )
    else:
        yield hint("or bend the boundary with trace {algorithm='dual'} {kernel='rbf'}.")


def beside_bound(answer: Separability, updates: int) -> str:
    """The updates of a run within the theorem's terms, next to the bound of separable data.

    >>> from rosenblatt.separability import check_separability
    >>> beside_bound(check_separability([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), 7)
    "7 updates, of at most 117 by Novikoff's theorem (radius 5.09902, margin 0.471405)."
    """
    return tr(
        "{updates}, of at most {bound} by Novikoff's theorem (radius {radius}, margin {gamma}).",
        updates=counted(updates, "update"),
        bound=whole_bound(answer),
        radius=f"{answer.radius:.6g}",
        gamma=f"{answer.margin:.6g}",
    )


def whole_bound(answer: Separability) -> str:
    bound = answer.mistake_bound or math.inf
    if bound == math.inf:
        return tr("a number beyond 1e308")
    return f"{math.floor(bound):,}" if bound < 1e15 else tr("about {size}", size=f"{bound:.3g}")


def _at_most(answer: Separability) -> str:
    if answer.mistake_bound == math.inf:
        return tr("a finite number of updates, too large to write as a float")
    bound = whole_bound(answer)
    return tr("at most 1 update") if bound == "1" else tr("at most {bound} updates", bound=bound)


def is_contradiction(finding: Finding) -> bool:
    return finding.answer.witness is not None and len(finding.answer.witness.rows) == 2


def overlap(finding: Finding) -> str:
    """The witness, as a clause."""
    assert finding.answer.witness is not None
    rows = finding.answer.witness.rows
    if is_contradiction(finding):
        first, second = (f"{finding.rows[row]} {_tag(finding.name_of(row))}" for row in rows)
        return tr(
            "rows {one} and {other} are the same point with different labels",
            one=first,
            other=second,
        )
    sides = [[finding.rows[row] for row in rows if finding.labels[row] == side] for side in (0, 1)]
    fewer, more = sorted(zip(sides, finding.names, strict=True), key=lambda side: len(side[0]))
    groups = {"one": _rows(*fewer), "other": _rows(*more)}
    if len(fewer[0]) == 1:
        return tr("{one} is a weighted mean of {other}", **groups)
    return tr("{one} and {other} have a weighted mean in common", **groups)


def _rows(numbers: list[int], name: str) -> str:
    if len(numbers) > _MAX_ROWS_NAMED:
        return f"{counted(len(numbers), 'row')} {_tag(name)}"
    *others, last = map(str, numbers)
    if not others:
        return tr("row {row} {tag}", row=last, tag=_tag(name))
    return tr("rows {rows} and {row} {tag}", rows=", ".join(others), row=last, tag=_tag(name))


def _tag(name: str) -> str:
    """A class that is a number is not to be taken for a row."""
    return f"({name})" if name[:1].isalpha() else tr("(class {name})", name=name)
