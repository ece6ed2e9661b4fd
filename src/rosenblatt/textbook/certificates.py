"""What ``separable`` prints: the answer for each class with its certificate, as text and JSON."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from flint import fmpz

from rosenblatt.common.arrays import Matrix, dense
from rosenblatt.common.messages import counted, hint, tr
from rosenblatt.common.notation import finite, number, vector
from rosenblatt.common.report import aligned
from rosenblatt.separability import Separability
from rosenblatt.textbook.findings import Finding, bound_text, remedies, summary, witness_clause
from rosenblatt.textbook.points import signs_sentence, size_sentence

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
