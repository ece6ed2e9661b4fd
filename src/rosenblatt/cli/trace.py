"""``rosenblatt trace``: every update of a run, as a table, a picture or a page."""

from pathlib import Path
from typing import Annotated

import typer

from rosenblatt.cli.algorithms import Tuning
from rosenblatt.cli.lessons import Course, Lang, Plot, chosen, load_lesson, start_of
from rosenblatt.cli.options import Data, Json, Reading
from rosenblatt.cli.output import check_outputs, check_picture, emit_json, note, note_picture, say
from rosenblatt.cli.progress import training
from rosenblatt.errors import InputError

_OF_POINTS = ("boundary", "data")
_OF_STEPS = ("loss", "mean-loss", "max-loss")
_PANELS = (*_OF_POINTS, *_OF_STEPS, "epoch-loss")


def trace(
    data: Data,
    course: Course,
    tuning: Tuning,
    reading: Reading,
    eta: Annotated[float, typer.Option(help="The learning rate.", metavar="X")] = 1.0,
    init: Annotated[
        str, typer.Option(help="Where each entry of w, or of α, starts.", metavar="X|random")
    ] = "0",
    everything: Annotated[
        bool, typer.Option("--all", help="Print every update and every weight.")
    ] = False,
    plot: Plot = None,
    draw: Annotated[
        str | None,
        typer.Option(help=f"What --plot shows: any of {', '.join(_PANELS)}.", metavar="A,B"),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="Write a page that plays the updates.", metavar="FILE")
    ] = None,
    lang: Lang = "en",
    json: Json = False,
) -> None:
    """Show each update of the textbook's algorithms. Try: rosenblatt trace textbook"""
    starts = {name: course.starts(name, [start_of(init)])[0] for name in course.algorithms}
    plans = [(course.settings(name, tuning, eta, start), start) for name, start in starts.items()]
    if draw is not None and not plot:
        raise InputError("--draw chooses what --plot shows. Add --plot FILE.")
    panels = chosen("--draw", draw or "boundary", _PANELS) if plot else []
    if "sklearn" in starts and (html or set(panels) & set(_OF_STEPS)):
        lack = "sklearn records no steps, which --html and the loss by update need."
        if len(starts) == 1:
            raise InputError(f"{lack} Use --algorithm primal, or --draw boundary,epoch-loss.")
        note(f"{lack} It is left out of them.")
    check_outputs([plot, html], [data])
    check_picture(plot)

    from rosenblatt.render.records import trace_record
    from rosenblatt.render.steps import trace_lines
    from rosenblatt.render.verdicts import separability_of
    from rosenblatt.teaching.traces import trace_run

    lesson = load_lesson(data, reading, course.scale)
    if html or set(panels) & set(_OF_POINTS):
        from rosenblatt.render.boundaries import check_plottable
        from rosenblatt.render.page.build import check_page_fits

        (check_page_fits if html else check_plottable)(lesson.dataset.X)

    brief = not (everything or json or html or set(panels) & set(_OF_STEPS))
    with training() as progress:
        trials = [
            trace_run(lesson.dataset, *plan, progress, brief=brief, for_page=bool(html))
            for plan in plans
        ]
        answer = separability_of(lesson.dataset, trials)
    for trial in trials:
        if trial.trace and not trial.is_fully_traced and not brief:
            note(
                f"The {trial.settings.algorithm} run is too long to record: its steps are the "
                f"first {len(trial.trace):,} of {trial.fit.outcome.updates:,}. Its result is whole."
            )

    if plot:
        from rosenblatt.render.figures import save_trace_picture

        note_picture(plot, save_trace_picture(plot, lesson, trials, panels, lang))
    if html:
        from rosenblatt.render.page.build import write_page

        write_page(html, lesson, [trial for trial in trials if trial.replay], lang)
        note(f"Wrote {html}.")
    if json:
        emit_json(trace_record(lesson, trials, answer))
    else:
        say(*trace_lines(lesson, trials, answer, everything))
