"""What ``separable`` prints: the answer for each class, with its certificate."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from flint import fmpz

from rosenblatt.common.arrays import Matrix, dense
from rosenblatt.common.messages import counted, hint, tr
from rosenblatt.common.notation import finite, number, vector
from rosenblatt.common.report import aligned
from rosenblatt.textbook.findings import Finding, overlap, remedies, summary, whole_bound
from rosenblatt.textbook.verdicts import signs_line, size_line

_MAX_ENTRIES = 8  # of a vector
_MAX_WITNESS_ROWS = 12


def findings_lines(name: str, X: Matrix, findings: Sequence[Finding]) -> Iterator[str]:
    columns = counted(X.shape[1], "column")
    if len(findings) > 1:
        columns += tr(", {count} classes", count=len(findings))
        yield from (size_line(name, X.shape[0], columns) + tr("Each is set against the rest."), "")
        yield from _by_class(findings)
        return
    (finding,) = findings
    yield from (size_line(name, X.shape[0], columns) + signs_line(*finding.names), "")
    verdict, *consequences = summary(finding)
    yield verdict
    if finding.answer.separable is not None:
        certificate = _plane(finding) if finding.answer.separable else _witness(X, finding)
        yield from ("", *certificate, "")
    yield from consequences
    yield from _more_time(findings)


def _plane(finding: Finding) -> Iterator[str]:
    answer: Any = finding.answer
    bound = answer.mistake_bound
    # An entry that moves no score by a billionth of the margin is the solver's noise.
    w = answer.coef * (abs(answer.coef) * answer.radius > 1e-9 * answer.margin)
    plane = f"w = {vector(w, _MAX_ENTRIES)}, b = {number(answer.intercept)}"
    rows = [
        [tr("plane") if answer.reason else tr("widest plane"), plane],
        [tr("margin γ"), number(answer.margin)],
        [tr("radius R"), number(answer.radius)],
        ["(R / γ)²", f"{bound:,.1f}" if bound < 1e15 else number(bound)],
    ]
    yield from aligned(rows, "<<")
    if answer.reason:
        yield answer.reason


def _witness(X: Matrix, finding: Finding) -> Iterator[str]:
    witness: Any = finding.answer.witness
    shown = zip(witness.rows[:_MAX_WITNESS_ROWS], witness.weights, strict=False)
    rows = [
        [
            str(finding.rows[row]),
            finding.name_of(row),
            "+1" if finding.labels[row] else "-1",
            str(weight) if weight.denominator < 10**12 else f"~{float(weight):.6g}",
            vector(dense(X[[row], : _MAX_ENTRIES + 1])[0], _MAX_ENTRIES),
        ]
        for row, weight in shown
    ]
    yield from aligned([[tr("row"), tr("class"), "y", tr("weight"), "x"], *rows], "><>><")
    if left_out := len(witness.rows) - len(rows):
        yield f"   … {counted(left_out, 'more row')} " + hint("({json=True} has them all)")
    yield tr("Σ weight·y·(x, 1) = 0 exactly, so no plane has y·(w·x + b) > 0 on all of these rows.")


def _by_class(findings: Sequence[Finding]) -> Iterator[str]:
    rows: list[list[str]] = [[tr("class"), tr("separable"), tr("margin"), tr("updates, at most")]]
    for finding in findings:
        answer = finding.answer
        verdict = {True: tr("yes"), False: tr("no"), None: tr("undecided")}[answer.separable]
        figures = ["", ""]
        if answer.margin is not None:
            figures = [number(answer.margin), whole_bound(answer)]
        rows.append([finding.names[1], verdict, *figures])
    yield from aligned(rows, "<<")
    yield ""
    for finding in findings:
        if finding.answer.witness:
            yield f"{finding.names[1]}: {overlap(finding)}" + tr(".")
        elif finding.answer.reason:
            yield f"{finding.names[1]}: {finding.answer.reason}"
    if stuck := [finding for finding in findings if finding.answer.witness]:
        yield from remedies(stuck)
    yield from _more_time(findings)
    yield hint("{json=True} has each plane and witness. {classes='A,B'} sets one against another.")


def _more_time(findings: Sequence[Finding]) -> Iterator[str]:
    if any(finding.answer.timed_out for finding in findings):
        yield hint("Allow more time with {time_limit}.")


def findings_record(
    X: Matrix, classes: Sequence[str], findings: Sequence[Finding]
) -> dict[str, Any]:
    data = {"rows": X.shape[0], "features": X.shape[1], "classes": classes}
    each = [_record(finding) for finding in findings]
    if len(each) == 1:
        return data | each[0]
    verdicts = {record["separable"] for record in each}
    whole = {"separable": False if False in verdicts else None if None in verdicts else True}
    per_class = [{"class": name, **record} for name, record in zip(classes, each, strict=True)]
    shared = whole | {"radius": each[0]["radius"], "per_class": per_class}
    return data | dict.fromkeys(each[0]) | shared


def _record(finding: Finding) -> dict[str, Any]:
    answer, witness = finding.answer, finding.answer.witness
    return {
        "separable": answer.separable,
        "coef": answer.coef,
        "intercept": answer.intercept,
        "margin": answer.margin,
        "radius": finite(answer.radius),
        "mistake_bound": finite(answer.mistake_bound),
        "witness": witness
        and {"rows": finding.rows[witness.rows], "weights": [*map(_ratio, witness.weights)]},
        "reason": answer.reason,
    }


def _ratio(weight: Fraction) -> str:
    return f"{fmpz(weight.numerator)}/{fmpz(weight.denominator)}"  # Python stops at 4,300 digits
