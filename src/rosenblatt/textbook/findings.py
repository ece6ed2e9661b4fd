"""The verb ``separable``: whether a plane separates each class, with the certificate in words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpz

from rosenblatt.common.arrays import Matrix, dense
from rosenblatt.common.messages import counted, hint, shortened, tr
from rosenblatt.common.notation import finite, number, vector
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import aligned
from rosenblatt.separability import Separability, check_separability
from rosenblatt.textbook.points import Points, signs_sentence, size_sentence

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
        progress.begin(len(indices))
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


#: The text shows this many entries of a vector, and this many rows of a witness.
_MAX_ENTRIES = 8
_MAX_WITNESS_ROWS = 12


def findings_lines(name: str, X: Matrix, findings: Sequence[Finding]) -> Iterator[str]:
    """Yield one finding with its certificate, or a table of several."""
    n_rows, n_columns = X.shape
    columns = counted(n_columns, "column")
    if len(findings) == 1:
        yield size_sentence(name, n_rows, columns) + signs_sentence(*findings[0].names)
        yield ""
        yield from _two_class_lines(X, findings[0])
    else:
        columns += tr(", {count} classes", count=len(findings))
        yield size_sentence(name, n_rows, columns) + tr("Each is set against the rest.")
        yield ""
        yield from _many_class_lines(findings)

    if any(finding.answer.timed_out for finding in findings):
        yield hint("Allow more time with {time_limit}.")
    if len(findings) > 1:
        yield hint(
            "{json=True} has each plane and witness. {classes='A,B'} sets one against another."
        )


def _two_class_lines(X: Matrix, finding: Finding) -> Iterator[str]:
    verdict, *consequences = summary(finding)
    yield verdict
    if finding.answer.separable is not None:
        yield ""
        if finding.answer.separable:
            yield from _plane_lines(finding.answer)
        else:
            yield from _witness_lines(X, finding)
        yield ""
    yield from consequences


def _plane_lines(answer: Separability) -> Iterator[str]:
    assert answer.coef is not None and answer.intercept is not None
    assert answer.margin is not None and answer.mistake_bound is not None
    # An entry that moves no score by a billionth of the margin is the solver's noise.
    w = answer.coef.copy()
    w[abs(w) * answer.radius <= 1e-9 * answer.margin] = 0
    plane = f"w = {vector(w, _MAX_ENTRIES)}, b = {number(answer.intercept)}"
    bound = answer.mistake_bound
    rows = [
        [tr("plane") if answer.reason else tr("widest plane"), plane],
        [tr("margin γ"), number(answer.margin)],
        [tr("radius R"), number(answer.radius)],
        ["(R / γ)²", f"{bound:,.1f}" if bound < 1e15 else number(bound)],
    ]
    yield from aligned(rows, "<<")
    if answer.reason:
        yield answer.reason


def _witness_lines(X: Matrix, finding: Finding) -> Iterator[str]:
    witness = finding.answer.witness
    assert witness is not None
    shown = witness.rows[:_MAX_WITNESS_ROWS]
    table: list[list[str]] = [[tr("row"), tr("class"), "y", tr("weight"), "x"]]
    for row, weight in zip(shown, witness.weights, strict=False):
        sign = "+1" if finding.labels[row] else "-1"
        weight_text = str(weight) if weight.denominator < 10**12 else f"~{float(weight):.6g}"
        # One entry too many makes `vector` show that there are more.
        entries = dense(X[[row], : _MAX_ENTRIES + 1])[0]
        point = vector(entries, _MAX_ENTRIES)
        table.append([str(finding.rows[row]), finding.class_of(row), sign, weight_text, point])
    yield from aligned(table, "><>><")
    n_left_out = len(witness.rows) - len(shown)
    if n_left_out:
        yield f"   … {counted(n_left_out, 'more row')} " + hint("({json=True} has them all)")
    yield tr("Σ weight·y·(x, 1) = 0 exactly, so no plane has y·(w·x + b) > 0 on all of these rows.")


def _many_class_lines(findings: Sequence[Finding]) -> Iterator[str]:
    verdicts = {True: tr("yes"), False: tr("no"), None: tr("undecided")}
    table: list[list[str]] = [[tr("class"), tr("separable"), tr("margin"), tr("updates, at most")]]
    for finding in findings:
        answer = finding.answer
        figures = ["", ""]
        if answer.margin is not None:
            figures = [number(answer.margin), bound_text(answer)]
        table.append([finding.names[1], verdicts[answer.separable], *figures])
    yield from aligned(table, "<<")
    yield ""

    for finding in findings:
        if finding.answer.witness:
            yield f"{finding.names[1]}: {witness_clause(finding)}" + tr(".")
        elif finding.answer.reason:
            yield f"{finding.names[1]}: {finding.answer.reason}"
    inseparable = [finding for finding in findings if finding.answer.witness]
    if inseparable:
        yield from remedies(inseparable)


def findings_record(
    X: Matrix, classes: Sequence[str], findings: Sequence[Finding]
) -> dict[str, object]:
    """Return what ``separable --json`` prints."""
    data: dict[str, object] = {"rows": X.shape[0], "features": X.shape[1], "classes": classes}
    records = [_finding_record(finding) for finding in findings]
    if len(records) == 1:
        return data | records[0]

    # Many classes have the same keys as two. Those that have no one value for all classes are null.
    data |= dict.fromkeys(records[0])
    verdicts = {finding.answer.separable for finding in findings}
    if False in verdicts:
        data["separable"] = False
    elif None not in verdicts:
        data["separable"] = True
    data["radius"] = records[0]["radius"]
    data["per_class"] = [
        {"class": name, **record} for name, record in zip(classes, records, strict=True)
    ]
    return data


def _finding_record(finding: Finding) -> dict[str, object]:
    answer = finding.answer
    witness = None
    if answer.witness:
        weights = [_ratio_text(weight) for weight in answer.witness.weights]
        witness = {"rows": finding.rows[answer.witness.rows], "weights": weights}
    return {
        "separable": answer.separable,
        "coef": answer.coef,
        "intercept": answer.intercept,
        "margin": answer.margin,
        "radius": finite(answer.radius),
        "mistake_bound": finite(answer.mistake_bound),
        "witness": witness,
        "reason": answer.reason,
    }


def _ratio_text(weight: Fraction) -> str:
    # FLINT writes a number of any length, where Python stops at 4,300 digits.
    return f"{fmpz(weight.numerator)}/{fmpz(weight.denominator)}"
