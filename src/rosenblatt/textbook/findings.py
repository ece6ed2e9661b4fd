"""Whether a plane separates each class from the rest, and that answer in words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rosenblatt.common.messages import counted, hint, shortened, tr
from rosenblatt.common.progress import Reporter
from rosenblatt.separability import Separability, check_separability
from rosenblatt.textbook.points import Points

#: A sentence names this many rows of one class, and only counts more.
_MAX_ROWS_NAMED = 8


@dataclass(frozen=True)
class Finding:
    """Whether two classes are separable, with the user's names for the classes and the rows."""

    answer: Separability
    #: For each row, whether it is positive.
    labels: np.ndarray
    #: The negative class, and then the positive one.
    classes: Sequence[str]
    #: Each row's number as the user knows it.
    rows: np.ndarray

    @property
    def names(self) -> list[str]:
        """The classes, short enough for a sentence."""
        return [shortened(name) for name in self.classes]

    def class_of(self, row: int) -> str:
        return self.names[int(self.labels[row])]


def separate_classes(points: Points, time_limit: float, reporter: Reporter) -> list[Finding]:
    """Return one finding for two classes or for a named positive class, and else one a class."""
    n_classes = len(points.classes)
    indices = range(n_classes) if points.positive is None else [points.positive]
    if n_classes == 2:
        indices = [1]
    findings = []
    with reporter.stage("Proving") as progress:
        progress.begin(n_classes)
        for index in indices:
            pair = points if n_classes == 2 else points.against_the_rest(index)
            is_positive = pair.labels == 1
            answer = check_separability(pair.cells, is_positive, time_limit=time_limit)
            findings.append(Finding(answer, is_positive, pair.classes.tolist(), points.rows))
            progress.advance(1)
    return findings


def summary(finding: Finding) -> list[str]:
    """Give the verdict in one line, and then what follows from it for the perceptron.

    >>> labels, rows = np.array([0, 1, 1]), np.array([1, 2, 3])
    >>> answer = check_separability([[5], [7], [5]], labels)
    >>> summary(Finding(answer, labels, ["no", "yes"], rows))[0]
    'Not separable: rows 1 (no) and 3 (yes) are the same point with different labels.'
    """
    answer = finding.answer
    if answer.separable is None:
        return [tr("Undecided. {reason}", reason=answer.reason)]
    if answer.witness:
        verdict = tr("Not separable: {why}.", why=witness_clause(finding))
        return [verdict, *remedies([finding])]
    negative, positive = finding.names
    sides = "Separable: a plane has {plus} on one side and {minus} on the other."
    convergence = "From zero, the perceptron converges after {bound} (Novikoff's bound)."
    return [tr(sides, plus=positive, minus=negative), tr(convergence, bound=_at_most(answer))]


# Separable classes: Novikoff's bound


def updates_beside_bound(answer: Separability, updates: int) -> str:
    """Set a run's updates beside the bound. The run must meet the theorem's terms.

    >>> updates_beside_bound(check_separability([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), 7)
    "7 updates, of at most 117 by Novikoff's theorem (radius 5.09902, margin 0.471405)."
    """
    return tr(
        "{updates}, of at most {bound} by Novikoff's theorem (radius {radius}, margin {gamma}).",
        updates=counted(updates, "update"),
        bound=bound_text(answer),
        radius=f"{answer.radius:.6g}",
        gamma=f"{answer.margin:.6g}",
    )


def bound_text(answer: Separability) -> str:
    """Write the bound as a whole number of updates, or roughly if it is huge."""
    bound = answer.mistake_bound or math.inf
    if bound == math.inf:
        return tr("a number beyond 1e308")
    if bound < 1e15:
        return f"{math.floor(bound):,}"
    return tr("about {size}", size=f"{bound:.3g}")


def _at_most(answer: Separability) -> str:
    if answer.mistake_bound == math.inf:
        return tr("a finite number of updates, too large to write as a float")
    bound = bound_text(answer)
    return tr("at most 1 update") if bound == "1" else tr("at most {bound} updates", bound=bound)


# Inseparable classes: the witness


def is_contradiction(finding: Finding) -> bool:
    """Whether the witness is one point that has both labels."""
    witness = finding.answer.witness
    return witness is not None and len(witness.rows) == 2


def remedies(findings: Sequence[Finding]) -> Iterator[str]:
    """Say what to do about classes that no plane separates."""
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


def witness_clause(finding: Finding) -> str:
    """Say which rows prove that no plane separates the classes, as part of a sentence."""
    assert finding.answer.witness is not None
    rows = finding.answer.witness.rows
    if is_contradiction(finding):
        one, other = [f"{finding.rows[row]} {_class_tag(finding.class_of(row))}" for row in rows]
        text = "rows {one} and {other} are the same point with different labels"
        return tr(text, one=one, other=other)

    negatives = [row for row in rows if not finding.labels[row]]
    positives = [row for row in rows if finding.labels[row]]
    fewer, more = sorted([negatives, positives], key=len)
    one = _rows_of_a_class(finding, fewer)
    other = _rows_of_a_class(finding, more)
    if len(fewer) == 1:
        return tr("{one} is a weighted mean of {other}", one=one, other=other)
    return tr("{one} and {other} have a weighted mean in common", one=one, other=other)


def _rows_of_a_class(finding: Finding, rows: list[int]) -> str:
    tag = _class_tag(finding.class_of(rows[0]))
    if len(rows) > _MAX_ROWS_NAMED:
        return f"{counted(len(rows), 'row')} {tag}"
    *others, last = [str(finding.rows[row]) for row in rows]
    if not others:
        return tr("row {row} {tag}", row=last, tag=tag)
    return tr("rows {rows} and {row} {tag}", rows=", ".join(others), row=last, tag=tag)


def _class_tag(name: str) -> str:
    """Put a class in brackets. A number also gets the word "class", or it would look like a row."""
    return f"({name})" if name[:1].isalpha() else tr("(class {name})", name=name)
