"""``rosenblatt separable``: a proof that a plane separates the classes, or that none does."""

from typing import Any

from rosenblatt.cli.lessons import AnyData, Lang, Plot, Typed, answer_in_kind, data_or_points
from rosenblatt.cli.options import Json, Reading, flag, takes
from rosenblatt.cli.output import Terminal, emit_json, say
from rosenblatt.common.options import read_options
from rosenblatt.common.settings import check_ranges
from rosenblatt.io.outputs import check_outputs, check_picture


@takes(Typed, Reading)
def separable(
    data: AnyData = None,
    time_limit: float = flag("SECONDS", "How long to look for each proof.", default=60.0),
    plot: Plot = None,
    lang: Lang = "en",
    json: Json = False,
    **options: Any,
) -> None:
    """Prove whether a plane separates the classes. Try: rosenblatt separable iris"""
    check_ranges({"time_limit": time_limit})
    from rosenblatt.io.read import paths_of

    source, positive = data_or_points(data, options), options.pop("positive", None)
    check_outputs([plot], paths_of(source))
    check_picture(plot)
    from rosenblatt.textbook.certificates import findings_lines, findings_record
    from rosenblatt.textbook.findings import separate_classes
    from rosenblatt.textbook.points import read_points

    points = read_points(source, read_options(options), terminal := Terminal(), False, positive)
    answer_in_kind(points)
    if plot:
        from rosenblatt.textbook.separability_plot import check_drawable, save_findings

        check_drawable(points.X, len(points.classes) if points.positive is None else 1)
    findings = separate_classes(points, time_limit, terminal)
    if plot:
        save_findings(plot, points.X, findings, points.columns, lang, terminal.note)
    if json:
        emit_json(findings_record(points.X, points.classes.tolist(), findings))
    else:
        say(*findings_lines(points.name, points.cells, findings))
