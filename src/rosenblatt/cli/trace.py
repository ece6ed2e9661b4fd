"""``rosenblatt trace``: every update of a run, as a table, a picture or a page."""

from pathlib import Path
from typing import Any

from rosenblatt.cli.lessons import Lang, Plot, Runs, start_of
from rosenblatt.cli.options import Data, Json, Reading, Tuning, flag, switch, takes
from rosenblatt.cli.output import Terminal, emit_json, say
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import check_outputs
from rosenblatt.options import choices
from rosenblatt.render.formats import check_picture

_OF_POINTS = ("boundary", "data")
_OF_STEPS = ("loss", "mean-loss", "max-loss")
_PANELS = (*_OF_POINTS, *_OF_STEPS, "epoch-loss")


@takes(Reading, Runs, Tuning)
def trace(
    data: Data,
    eta: float = flag("X", "The learning rate.", default=1.0),
    init: str = flag("X|random", "Where each entry of w, or of α, starts.", default="0"),
    everything: bool = switch("Print every update and every weight.", "--all"),
    plot: Plot = None,
    draw: str = flag("A,B", f"What --plot shows: any of {', '.join(_PANELS)}."),
    html: Path = flag("FILE", "Write a page that plays the updates."),
    lang: Lang = "en",
    json: Json = False,
    **options: Any,
) -> None:
    """Show each update of the textbook's algorithms. Try: rosenblatt trace textbook"""
    from rosenblatt.render.records import trace_record
    from rosenblatt.render.steps import trace_lines
    from rosenblatt.teaching.comparison import compare_runs
    from rosenblatt.teaching.sweeps import LessonConfig

    config, terminal = LessonConfig.of(options, [start_of(init)], [eta]), Terminal()
    settings = [each[0] for each in config.series]
    if draw is not None and not plot:
        raise InputError("--draw chooses what --plot shows. Add --plot FILE.")
    panels = choices("draw", draw or "boundary", _PANELS) if plot else []
    if any(each.algorithm == "sklearn" for each in settings) and (
        html or set(panels) & set(_OF_STEPS)
    ):
        lack = "sklearn records no steps, which --html and the loss by update need."
        if len(settings) == 1:
            raise InputError(f"{lack} Use --algorithm primal, or --draw boundary,epoch-loss.")
        terminal.note(f"{lack} It is left out of them.")
    from rosenblatt.io.parts import paths_of

    check_outputs([plot, html], paths_of(data))
    check_picture(plot)
    lesson = config.read(data, terminal)
    if html or set(panels) & set(_OF_POINTS):
        from rosenblatt.render.boundaries import check_plottable
        from rosenblatt.render.page.build import check_page_fits, write_page

        (check_page_fits if html else check_plottable)(lesson.dataset.X)
    brief = not (everything or json or html or set(panels) & set(_OF_STEPS))
    result = compare_runs(lesson, settings, terminal, brief=brief, for_page=bool(html))
    if plot:
        from rosenblatt.render.figures import save_trace_picture

        save_trace_picture(plot, lesson, result.trials, panels, lang, terminal.note)
    if html:
        write_page(html, lesson, [trial for trial in result.trials if trial.replay], lang)
        terminal.note(f"Wrote {html}.")
    if json:
        emit_json(trace_record(result))
    else:
        say(*trace_lines(result, everything))
