"""Whether a plane separates each class from the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rosenblatt.common.messages import shortened
from rosenblatt.common.progress import Reporter
from rosenblatt.separability import Separability, check_separability
from rosenblatt.teaching.points import Points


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
