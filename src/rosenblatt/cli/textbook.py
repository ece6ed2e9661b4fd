"""The student's verbs: ``trace``, ``sweep``, ``separable`` and ``playground``."""

import math
import re
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rosenblatt.cli.options import DATA_HELP, Json, Reading, Tuning, flag, switch, takes
from rosenblatt.cli.output import Terminal, emit_json, say
from rosenblatt.common.messages import quoted, speak, tr
from rosenblatt.common.options import choices, read_options
from rosenblatt.common.settings import check_ranges
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import check_handout, check_outputs, check_picture, check_replaces_only

Plot = Annotated[Path | None, typer.Option(help="Draw it: .png, .svg or .pdf.", metavar="FILE")]
Lang = Annotated[
    Literal["en", "zh"], typer.Option(help="The language of what is written.", callback=speak)
]
AnyData = Annotated[list[str] | None, typer.Argument(metavar="[DATA]", help=DATA_HELP)]


class Typed:
    """The points"""

    points: str = flag("TEXT", 'In place of DATA, as in "(3,3) +1; (4,3) +1; (1,1) -1".')
    positive: str = flag(
        "LABEL", "The class that is y = +1, against all others. Default: the later."
    )


class Runs:
    """The algorithm"""

    algorithm: str = flag("A,B", "Any of primal (the default), dual, delta and sklearn.")
    epochs: int = flag("N", "At most this many. Default: 10,000 (sklearn: 1,000).")
    scale: bool = switch("Bring each column to mean 0 and deviation 1.", "--scale")
    order: str = flag("NAME|ROWS", "cyclic, shuffle, random_mistake, batch, or rows, as in 1,3,3.")
    intercept_init: str = flag("X|random", "Where b starts (primal, dual, delta).")


def data_or_points(data: list[str] | None, options: dict[str, Any]) -> Any:
    """What is to be read. ``--points`` is taken out of ``options``."""
    from rosenblatt.textbook.points import table_of_points

    if bool(data) == ("points" in options):
        raise InputError(tr("Give either DATA, such as textbook, or {points}."))
    return data or table_of_points(options.pop("points"))


def answer_in_kind(points: Any, *typed: Any) -> None:
    """Where a coordinate or one of these flags was a fraction, print fractions."""
    from rosenblatt.common.notation import in_fractions

    in_fractions.set(points.exact is not None or "/" in "".join(map(str, typed)))


def numbers_of(name: str, text: str) -> list[Any]:
    """The numbers and fractions of a flag's list. A start may also be the word random."""
    from rosenblatt.textbook.points import items_of, number_of

    words = ["random"] if name.endswith("init") else []
    values = [item if item in words else number_of(item) for item in items_of(text)]
    if None in values:
        legal = tr("numbers such as 1, 0.5 or 1/3") + (tr(", or random") if words else "")
        raise InputError(
            tr("--{name} takes {legal}, not {text}.", name=name, legal=legal, text=quoted(text))
        )
    return values


def number_in(name: str, text: str) -> Any:
    first, *others = numbers_of(name, text)
    if others:
        raise InputError(
            tr("--{name} takes one number here, not {text}.", name=name, text=quoted(text))
        )
    return first


def run_options(options: dict[str, Any]) -> dict[str, Any]:
    """With the text of ``Runs`` read. Rows keep their numbers, which are settled with the data."""
    from rosenblatt.textbook.points import items_of

    if "intercept_init" in options:
        options["intercept_init"] = number_in("intercept-init", options["intercept_init"])
    if any(map(str.isdecimal, rows := items_of(options.get("order", "")))):
        if not all(row.isdecimal() and len(row) < 10 for row in rows):
            text = quoted(options["order"])
            raise InputError(tr("--order takes rows' numbers, as in 1,3,3, not {text}.", text=text))
        options["order"] = list(map(int, rows))
    return options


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


@takes(Typed, Reading, Runs, Tuning)
def sweep(
    data: AnyData = None,
    eta: str = flag("X,Y|FROM:TO:COUNT", "Rates: a list, or evenly spaced.", default="0.1,0.5,1"),
    init: str = flag("X,Y", "Starts of w or α: numbers, or vectors in brackets.", default="0"),
    plot: Plot = None,
    lang: Lang = "en",
    json: Json = False,
    **options: Any,
) -> None:
    """Compare learning rates. Try: rosenblatt sweep iris2d --algorithm primal,dual --init 0,1"""
    from rosenblatt.io.read import paths_of

    source = data_or_points(data, options)
    check_outputs([plot], paths_of(source))
    check_picture(plot)
    from rosenblatt.textbook.steps import sweep_record
    from rosenblatt.textbook.sweeps import LessonConfig, run_sweep, sweep_lines

    inits = list(dict.fromkeys(_starts(init)))
    config, terminal = LessonConfig.of(run_options(options), inits, _rates(eta)), Terminal()
    lesson, settings = config.read(source, terminal)
    answer_in_kind(lesson, eta, init, options.get("intercept_init"))
    series = run_sweep(lesson, settings, terminal)
    if plot:
        from rosenblatt.textbook.figures import save_sweep_picture

        save_sweep_picture(plot, series, lang, terminal.note)
    if json:
        emit_json(sweep_record(lesson, series))
    else:
        say(*sweep_lines(lesson, series))


def _starts(text: str) -> list[Any]:
    """Numbers; or vectors, each in brackets."""
    from rosenblatt.textbook.points import normal

    if not re.fullmatch(r"(?:\([^()]*\)[\s,;]*)+", text := normal(text)):
        return numbers_of("init", text)
    return [tuple(numbers_of("init", each)) for each in re.findall(r"\(.*?\)", text)]


def _rates(text: str) -> list[Any]:
    import numpy as np

    from rosenblatt.textbook.points import items_of, normal, number_of
    from rosenblatt.textbook.sweeps import check_run_count

    parts: list[Any] = list(map(number_of, normal(text).split(":")))
    if len(parts) == 1 and None not in (rates := list(map(number_of, items_of(text)))):
        return rates
    is_range = len(parts) == 3 and None not in parts and math.isfinite(parts[1] - parts[0])
    if not (is_range and parts[2] >= 1 and parts[2] % 1 == 0):
        legal = "numbers, as in 0.1,1/2,1, or FROM:TO:COUNT, as in 0.01:1:100"
        raise InputError(
            tr("--eta must be {legal}, not {text}.", legal=tr(legal), text=quoted(text))
        )
    check_run_count(runs := int(parts[2]))
    if Fraction not in map(type, parts):
        return np.linspace(parts[0], parts[1], runs).tolist()
    low, high = (Fraction(str(end)) for end in parts[:2])
    return [low + (high - low) * k / max(1, runs - 1) for k in range(runs)]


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


def playground(
    output: Path = flag("FILE", "Where to write it.", "-o", "--output", default="playground.html"),
    lang: Lang = "en",
) -> None:
    """Write a page in which to move points and watch the perceptron learn."""
    check_outputs([output], [])
    check_replaces_only(output, "a page")
    from rosenblatt.textbook.comparison import built_in_lessons
    from rosenblatt.textbook.page import write_page

    write_page(output, built_in_lessons(), lang, Terminal().note)
