"""``rosenblatt trace``: every update of a run, as a table, a picture or a page."""

from pathlib import Path
from typing import Any

from rosenblatt.cli.lessons import (
    AnyData,
    Lang,
    Runs,
    Typed,
    answer_in_kind,
    data_or_points,
    number_in,
    numbers_of,
    run_options,
)
from rosenblatt.cli.options import Json, Reading, Tuning, flag, switch, takes
from rosenblatt.cli.output import Terminal, emit_json, say
from rosenblatt.common.messages import tr
from rosenblatt.common.options import choices
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import check_handout, check_outputs, check_picture, check_replaces_only

_OF_POINTS = {"boundary", "data", "steps"}
_OF_STEPS = {"steps", "loss", "mean-loss", "max-loss"}
_PANELS = ("boundary", "data", "steps", "loss", "mean-loss", "max-loss", "epoch-loss")


@takes(Typed, Reading, Runs, Tuning)
def trace(
    data: AnyData = None,
    eta: str = flag("X", "The learning rate, such as 0.1 or 1/3.", default="1"),
    init: str = flag("X|X,Y|random", "Where w, or α, starts: each entry, or all.", default="0"),
    everything: bool = switch("Print every update and every weight.", "--all"),
    output: Path = flag("FILE", "Write the table: .md, .tex, .csv or .xlsx.", "-o", "--output"),
    plot: Path = flag("FILE", "Draw it: .png, .svg or .pdf. A .gif plays the updates."),
    draw: str = flag("A,B", f"What --plot shows: any of {', '.join(_PANELS)}."),
    html: Path = flag("FILE", "Write a page that plays the updates, and lets you change them."),
    lang: Lang = "en",
    json: Json = False,
    **options: Any,
) -> None:
    """Show each update of the textbook's algorithms. Try: rosenblatt trace textbook"""
    from rosenblatt.io.read import paths_of
    from rosenblatt.textbook.comparison import compare_runs
    from rosenblatt.textbook.steps import trace_lines, trace_record
    from rosenblatt.textbook.sweeps import LessonConfig

    source, start, terminal = data_or_points(data, options), numbers_of("init", init), Terminal()
    inits = start if len(start) == 1 else [tuple(start)]
    config = LessonConfig.of(run_options(options), inits, [number_in("eta", eta)])
    panels = _panels(plot, draw)
    needs_steps = bool(html or output or _OF_STEPS.intersection(panels))
    if needs_steps and any(each[0].algorithm == "sklearn" for each in config.series):
        lack = tr("sklearn records no steps, which a page, a table and a picture of steps need. ")
        if len(config.series) == 1:
            raise InputError(lack, tr("Use --algorithm primal, or --draw boundary,epoch-loss."))
        terminal.note(lack + tr("It is left out of them."))
    check_outputs([output, plot, html], paths_of(source))
    check_handout(output)
    check_replaces_only(output, "a table")
    lesson, series = config.read(source, terminal)
    answer_in_kind(lesson, eta, init, options.get("intercept_init"))
    if html:
        from rosenblatt.textbook.page import check_page_fits, write_page

        check_page_fits(lesson.dataset.X)
    if _OF_POINTS.intersection(panels):
        from rosenblatt.textbook.boundaries import check_plottable

        check_plottable(lesson.dataset.X)
    settings, brief = [each[0] for each in series], not (everything or json or needs_steps)
    result = compare_runs(lesson, settings, terminal, brief=brief, for_page=bool(html))
    if output:
        from rosenblatt.textbook.handouts import write_handout

        write_handout(output, lesson, result.trials, terminal.note)
    if plot:
        from rosenblatt.textbook.figures import save_trace_picture

        save_trace_picture(plot, lesson, result.trials, panels, lang, terminal.note)
    if html:
        write_page(html, [result], lang, terminal.note)
    if json:
        emit_json(trace_record(result))
    else:
        say(*trace_lines(result, everything))


def _panels(plot: Path | None, draw: str | None) -> list[str]:
    if not plot:
        if draw is not None:
            raise InputError(tr("--draw chooses what --plot shows. Add --plot FILE."))
        return []
    is_animated = plot.suffix.lower() == ".gif"
    check_picture(plot, may_move=True)
    panels = choices("draw", draw or ("steps" if is_animated else "boundary"), _PANELS)
    if is_animated and panels not in (["steps"], ["boundary"]):
        raise InputError(
            tr("A GIF plays the steps. Draw the other panels in a .png, .svg or .pdf.")
        )
    if "steps" in panels and len(panels) > 1:
        raise InputError(tr("--draw steps fills the whole picture. Draw the other panels apart."))
    return ["steps"] if is_animated else panels
