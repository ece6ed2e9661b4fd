"""``rosenblatt separable``: a proof that a plane separates the classes, or that none does."""

from pathlib import Path
from typing import Annotated

import typer

from rosenblatt.cli.lessons import Lang, Plot
from rosenblatt.cli.options import Data, Json, Reading
from rosenblatt.cli.output import check_outputs, check_picture, emit_json, note_picture, say
from rosenblatt.cli.progress import working


def separable(
    data: Data,
    reading: Reading,
    time_limit: Annotated[
        float, typer.Option(help="How long to look for each proof.", metavar="SECONDS")
    ] = 60.0,
    plot: Plot = None,
    lang: Lang = "en",
    json: Json = False,
) -> None:
    """Prove whether a plane separates the classes. Try: rosenblatt separable iris"""
    from rosenblatt.cli.loading import load_points
    from rosenblatt.render.certificates import findings_lines, findings_record, questions
    from rosenblatt.render.separability import Finding
    from rosenblatt.separability.check import check_separability, check_time_limit

    check_time_limit(time_limit)
    check_outputs([plot], [data])
    check_picture(plot)
    points = load_points(data, reading)
    classes = points.classes.tolist()
    if plot:
        from rosenblatt.render.separability_plot import check_drawable, save_findings

        check_drawable(points.X, len(classes))

    findings: list[Finding] = []
    with working("Proving", lambda: len(findings) / len(classes)):
        for labels, sides in questions(points.labels, classes):
            answer = check_separability(points.X, labels, time_limit=time_limit)
            findings.append(Finding(answer, labels, sides, points.rows))

    if plot:
        note_picture(plot, save_findings(plot, points.X, findings, points.columns, lang))
    if json:
        emit_json(findings_record(points.X, classes, findings))
    else:
        say(*findings_lines(Path(points.source).name, points.X, findings))
