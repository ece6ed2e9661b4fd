"""The student's commands: ``trace``, ``sweep``, ``separable``, ``playground`` and ``exercise``."""

from typing import Annotated, Literal

import typer

from rosenblatt.cli.flags import DATA_HELP, JsonFlag
from rosenblatt.cli.output import Terminal, emit_json, say
from rosenblatt.common.messages import speak
from rosenblatt.common.options import (
    ExerciseOptions,
    PlaygroundOptions,
    SeparableOptions,
    SweepOptions,
    TraceOptions,
)

#: DATA may be left out here, since ``--points`` can stand in its place.
OptionalData = Annotated[list[str] | None, typer.Argument(metavar="[DATA]", help=DATA_HELP)]
#: The callback sets the language for the rest of the command, so a verb need not pass it on.
LangFlag = Annotated[
    Literal["en", "zh"], typer.Option(help="The language of what is written.", callback=speak)
]


def trace(
    data: OptionalData = None, *, lang: LangFlag = "en", json: JsonFlag = False, **keywords: object
) -> None:
    """Show each update of the textbook's algorithms. Try: rosenblatt trace textbook"""
    options = TraceOptions.of(keywords)
    from rosenblatt.textbook import verbs
    from rosenblatt.textbook.steps import trace_lines, trace_record

    comparison = verbs.trace(data, options, Terminal(), in_full=json)
    if json:
        emit_json(trace_record(comparison))
    else:
        say(*trace_lines(comparison, options.all))


def sweep(
    data: OptionalData = None, *, lang: LangFlag = "en", json: JsonFlag = False, **keywords: object
) -> None:
    """Compare learning rates. Try: rosenblatt sweep iris2d --algorithm primal,dual --init 0,1"""
    options = SweepOptions.of(keywords)
    from rosenblatt.textbook import verbs

    lesson, series = verbs.sweep(data, options, Terminal())
    from rosenblatt.textbook.steps import sweep_record
    from rosenblatt.textbook.sweeps import sweep_lines

    if json:
        emit_json(sweep_record(lesson, series))
    else:
        say(*sweep_lines(lesson, series))


def separable(
    data: OptionalData = None, *, lang: LangFlag = "en", json: JsonFlag = False, **keywords: object
) -> None:
    """Prove whether a plane separates the classes. Try: rosenblatt separable iris"""
    options = SeparableOptions.of(keywords)
    from rosenblatt.textbook import verbs

    points, findings = verbs.separable(data, options, Terminal())
    from rosenblatt.textbook.findings import findings_lines, findings_record

    if json:
        emit_json(findings_record(points.X, points.classes.tolist(), findings))
    else:
        say(*findings_lines(points.name, points.cells, findings))


def playground(*, lang: LangFlag = "en", **keywords: object) -> None:
    """Write a page in which to move points and watch the perceptron learn."""
    options = PlaygroundOptions.of(keywords)
    from rosenblatt.textbook import verbs

    verbs.playground(options, Terminal())


def exercise(*, lang: LangFlag = "en", json: JsonFlag = False, **keywords: object) -> None:
    """Invent problems to work by hand, with their key. Try: rosenblatt exercise -o sheet.tex"""
    options = ExerciseOptions.of(keywords)
    from rosenblatt.textbook import verbs

    sheet = verbs.exercise(options, Terminal())
    if json:
        emit_json(sheet.to_dict())
    elif not options.output:
        say(*str(sheet).splitlines())
