"""What ``check_separability`` found, in words.

``labels`` holds each row's class as 0 or 1, and ``classes`` names those two. Rows count from 1.
"""

import math
from collections.abc import Sequence
from typing import Any

from rosenblatt.separability import Separability, Witness

_MOST_ROWS_NAMED = 8
_INSTEAD = (
    "Instead, accept some errors with `rosenblatt train` (the averaged perceptron) or "
    "`--keep pocket`"
)


def summary(answer: Separability, labels: Any, classes: Sequence[str]) -> list[str]:
    """Which case this is, and what follows for the perceptron: a sentence or two a line.

    >>> from rosenblatt.separability import check_separability
    >>> answer = check_separability([[5], [7], [5]], [0, 1, 1])
    >>> summary(answer, [0, 1, 1], ["no", "yes"])[0]
    'Not separable: rows 1 (no) and 3 (yes) are the same point with different labels.'
    """
    if answer.separable is None:
        return [f"Undecided. {answer.reason}"]
    if answer.witness is None:
        return [
            f"Separable: a plane has {classes[1]} on one side and {classes[0]} on the other.",
            f"From zero, the perceptron converges after {_at_most(answer)} (Novikoff's bound).",
        ]
    remedy = (
        "check those labels, or add a column that tells the rows apart"
        if len(answer.witness.rows) == 2
        else "bend the boundary with `--algorithm dual --kernel rbf`"
    )
    return [
        f"Not separable: {_overlap(answer.witness, labels, classes)}.",
        "No number of epochs will make the perceptron converge.",
        f"{_INSTEAD}; or {remedy}.",
    ]


def beside_bound(answer: Separability, updates: int) -> str:
    """The updates of a run within the theorem's terms, next to the bound of separable data.

    >>> from rosenblatt.separability import check_separability
    >>> beside_bound(check_separability([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), 7)
    "7 updates, of at most 117 by Novikoff's theorem (radius 5.09902, margin 0.471405)."
    """
    return (
        f"{_updates(updates)}, of at most {_whole_bound(answer)} by Novikoff's theorem "
        f"(radius {answer.radius:.6g}, margin {answer.margin:.6g})."
    )


def _at_most(answer: Separability) -> str:
    if answer.mistake_bound == math.inf:
        return "a finite number of updates, too large to write as a float"
    bound = _whole_bound(answer)
    return f"at most {bound} update{'' if bound == '1' else 's'}"


def _whole_bound(answer: Separability) -> str:
    bound = answer.mistake_bound or math.inf
    return f"{math.floor(bound):,}" if bound < 1e15 else f"about {bound:.3g}"


def _updates(count: int) -> str:
    return f"{count:,} update{'' if count == 1 else 's'}"


def _overlap(witness: Witness, labels: Any, classes: Sequence[str]) -> str:
    if len(witness.rows) == 2:
        first, second = (f"{row + 1} ({classes[int(labels[row])]})" for row in witness.rows)
        return f"rows {first} and {second} are the same point with different labels"
    sides = [[row for row in witness.rows if labels[row] == side] for side in (0, 1)]
    fewer, more = sorted(zip(sides, classes, strict=True), key=lambda side: len(side[0]))
    if len(fewer[0]) == 1:
        return f"{_rows(*fewer)} is a weighted mean of {_rows(*more)}"
    return f"{_rows(*fewer)} and {_rows(*more)} have a weighted mean in common"


def _rows(rows: list[int], name: str) -> str:
    if len(rows) > _MOST_ROWS_NAMED:
        return f"{len(rows):,} rows ({name})"
    *others, last = (str(row + 1) for row in rows)
    return f"rows {', '.join(others)} and {last} ({name})" if others else f"row {last} ({name})"
