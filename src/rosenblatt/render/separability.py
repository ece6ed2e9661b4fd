"""What ``check_separability`` found, in words."""

import math
from collections.abc import Iterator, Sequence

from rosenblatt.messages import counted, hint
from rosenblatt.teaching.findings import Finding, Separability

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
        return [f"Undecided. {answer.reason}"]
    if answer.witness:
        return [f"Not separable: {overlap(finding)}.", *remedies([finding])]
    return [
        f"Separable: a plane has {positive} on one side and {negative} on the other.",
        f"From zero, the perceptron converges after {_at_most(answer)} (Novikoff's bound).",
    ]


def remedies(findings: Sequence[Finding]) -> Iterator[str]:
    """What to do about classes that no plane separates."""
    yield "No number of epochs will make the perceptron converge."
    yield "Accept some errors with 'rosenblatt train' (the averaged perceptron) or " + hint(
        "{keep='pocket'},"
    )
    if any(is_contradiction(finding) for finding in findings):
        yield "or check the labels of the repeated point, or add a column that tells them apart."
    else:
        yield hint("or bend the boundary with {algorithm='dual'} {kernel='rbf'}.")


def beside_bound(answer: Separability, updates: int) -> str:
    """The updates of a run within the theorem's terms, next to the bound of separable data.

    >>> from rosenblatt.separability import check_separability
    >>> beside_bound(check_separability([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), 7)
    "7 updates, of at most 117 by Novikoff's theorem (radius 5.09902, margin 0.471405)."
    """
    return (
        f"{counted(updates, 'update')}, of at most {whole_bound(answer)} by Novikoff's theorem "
        f"(radius {answer.radius:.6g}, margin {answer.margin:.6g})."
    )


def whole_bound(answer: Separability) -> str:
    bound = answer.mistake_bound or math.inf
    if bound == math.inf:
        return "a number beyond 1e308"
    return f"{math.floor(bound):,}" if bound < 1e15 else f"about {bound:.3g}"


def _at_most(answer: Separability) -> str:
    if answer.mistake_bound == math.inf:
        return "a finite number of updates, too large to write as a float"
    bound = whole_bound(answer)
    return f"at most {bound} update{'' if bound == '1' else 's'}"


def is_contradiction(finding: Finding) -> bool:
    return finding.answer.witness is not None and len(finding.answer.witness.rows) == 2


def overlap(finding: Finding) -> str:
    """The witness, as a clause."""
    assert finding.answer.witness is not None
    rows = finding.answer.witness.rows
    if is_contradiction(finding):
        first, second = (f"{finding.rows[row]} {_tag(finding.name_of(row))}" for row in rows)
        return f"rows {first} and {second} are the same point with different labels"
    sides = [[finding.rows[row] for row in rows if finding.labels[row] == side] for side in (0, 1)]
    fewer, more = sorted(zip(sides, finding.names, strict=True), key=lambda side: len(side[0]))
    if len(fewer[0]) == 1:
        return f"{_rows(*fewer)} is a weighted mean of {_rows(*more)}"
    return f"{_rows(*fewer)} and {_rows(*more)} have a weighted mean in common"


def _rows(numbers: list[int], name: str) -> str:
    if len(numbers) > _MAX_ROWS_NAMED:
        return f"{len(numbers):,} rows {_tag(name)}"
    *others, last = map(str, numbers)
    return (f"rows {', '.join(others)} and " if others else "row ") + f"{last} {_tag(name)}"


def _tag(name: str) -> str:
    """A class that is a number is not to be taken for a row."""
    return f"({name})" if name[:1].isalpha() else f"(class {name})"
