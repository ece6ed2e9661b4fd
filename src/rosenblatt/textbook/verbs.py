"""The student's verbs: ``trace``, ``sweep``, ``separable``, ``playground`` and ``exercise``.

Each checks its outputs, does the work, writes the files, and returns what there is to print.
Pictures and pages are imported only when they are wanted, since Matplotlib is slow to load.
"""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rosenblatt.common.messages import LANGUAGES, language, quoted, speaking, tr, translated
from rosenblatt.common.notation import Number, in_fractions
from rosenblatt.common.options import (
    TRACE_PANELS,
    ExerciseOptions,
    LessonOptions,
    PlaygroundOptions,
    SeparableOptions,
    SweepOptions,
    TraceOptions,
    choices,
)
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import (
    PAGE,
    PICTURE,
    Kind,
    check_handout,
    check_outputs,
    check_picture,
)
from rosenblatt.io.read import Data, paths_of
from rosenblatt.textbook.markup import is_sealed, markup_of, write_sealed
from rosenblatt.textbook.points import (
    Points,
    items_of,
    normal,
    number_of,
    read_points,
    table_of_points,
)

# These import the training loops or the proofs, and each verb needs only some of them.
if TYPE_CHECKING:
    from rosenblatt.textbook.comparison import Comparison
    from rosenblatt.textbook.exercises import ExerciseSheet
    from rosenblatt.textbook.findings import Finding
    from rosenblatt.textbook.sweeps import LessonConfig
    from rosenblatt.textbook.traces import Lesson, Trial

#: Where weights start: the same number for all, the word "random", or a vector.
TypedStart = Number | str | tuple[Number | str, ...]

_PANELS_OF_POINTS = {"boundary", "data", "steps"}
_PANELS_OF_STEPS = {"steps", "loss", "mean-loss", "max-loss"}
_VECTORS_IN_BRACKETS = re.compile(r"(?:\([^()]*\)[\s,;]*)+")
_MAX_DIGITS_OF_A_ROW = 9

#: The columns of a handout that is a spreadsheet, without the numbers of ``w1`` and ``alpha1``.
_HANDOUT_COLUMNS = "algorithm step epoch row alpha w b loss worst_loss mistakes".split()


def trace(data: Data, options: TraceOptions, reporter: Reporter, *, in_full: bool) -> "Comparison":
    """Run each of the chosen algorithms once, and record its updates.

    With ``in_full`` all the updates are recorded, even if no option needs more than the two ends.
    """
    from rosenblatt.textbook.comparison import compare_runs

    source = _data_or_points(data, options.lesson.typed.points)
    entries = _numbers("init", options.init)
    start = entries[0] if len(entries) == 1 else tuple(entries)
    config = _lesson_config(options.lesson, [start], [_one_number("eta", options.eta)])
    panels = _panels(options.plot, options.draw)
    needs_steps = bool(options.html or options.output or _PANELS_OF_STEPS.intersection(panels))
    if needs_steps:
        _check_records_steps(config, reporter)
    check_handout(options.output)
    kinds = [(options.output, _HANDOUT), (options.plot, PICTURE), (options.html, PAGE)]
    check_outputs(kinds, paths_of(source), options.force)

    lesson, series = config.read(source, reporter)
    _choose_notation(lesson, options.eta, options.init, options.lesson.runs.intercept_init)
    _check_can_be_shown(lesson, options, panels)
    runs = [settings_at_rates[0] for settings_at_rates in series]
    is_brief = not (options.all or in_full or needs_steps)
    comparison = compare_runs(lesson, runs, reporter, brief=is_brief, for_page=bool(options.html))
    _write_trace(comparison, options, panels, reporter)
    return comparison


def sweep(
    data: Data, options: SweepOptions, reporter: Reporter
) -> tuple["Lesson", list[list["Trial"]]]:
    """Run each algorithm from each start at every rate. Returns the points, and those series."""
    source = _data_or_points(data, options.lesson.typed.points)
    check_picture(options.plot)
    check_outputs([(options.plot, PICTURE)], paths_of(source), options.force)
    from rosenblatt.textbook.sweeps import run_sweep

    starts = list(dict.fromkeys(_starts(options.init)))
    config = _lesson_config(options.lesson, starts, _rates(options.eta))
    lesson, settings = config.read(source, reporter)
    _choose_notation(lesson, options.eta, options.init, options.lesson.runs.intercept_init)
    series = run_sweep(lesson, settings, reporter)
    if options.plot:
        from rosenblatt.textbook.figures import save_sweep_picture

        save_sweep_picture(options.plot, series, reporter.note)
    return lesson, series


def separable(
    data: Data, options: SeparableOptions, reporter: Reporter
) -> tuple[Points, list["Finding"]]:
    """Prove whether a plane separates the classes. Returns the points, and what was found."""
    source = _data_or_points(data, options.typed.points)
    check_picture(options.plot)
    check_outputs([(options.plot, PICTURE)], paths_of(source), options.force)
    from rosenblatt.textbook.findings import separate_classes

    points = read_points(
        source, options.reading, reporter, scale=False, positive=options.typed.positive
    )
    _choose_notation(points)
    if options.plot:
        from rosenblatt.textbook.separability_plot import check_drawable, save_findings

        check_drawable(points.X, len(points.classes) if points.positive is None else 1)
    findings = separate_classes(points, options.time_limit, reporter)
    if options.plot:
        save_findings(options.plot, points, findings, reporter.note)
    return points, findings


def playground(options: PlaygroundOptions, reporter: Reporter) -> None:
    """Write a page that has the built-in sets of points, and no run as yet."""
    check_outputs([(options.output, PAGE)], [], options.force)
    from rosenblatt.textbook.comparison import built_in_lessons
    from rosenblatt.textbook.page import write_page

    write_page(options.output, built_in_lessons(), language.get(), reporter.note)


def exercise(options: ExerciseOptions, reporter: Reporter) -> "ExerciseSheet":
    """Invent problems, and write their sheet and key if a file is named."""
    path = options.output
    markup = markup_of(path) if path else None
    if path and markup is None:
        fault = "A sheet's format comes from its name, and {name} names none that is supported. "
        raise InputError(tr(fault, name=repr(str(path))), tr("End it in .tex or .md."))
    check_outputs([(path, _EXERCISE_SHEET)], [], options.force)
    from rosenblatt.textbook.exercises import ExerciseSheet

    sheet = ExerciseSheet.invent(options, language.get())
    if path and markup:
        write_sealed(path, sheet.text(markup), "exercise", reporter.note)
    return sheet


# The steps of ``trace``


def _panels(plot: Path | None, draw: str | None) -> list[str]:
    """The panels that the plot is to have. Without a plot there are none."""
    if not plot:
        if draw is not None:
            raise InputError(tr("--draw chooses what --plot shows. Add --plot FILE."))
        return []
    check_picture(plot, may_move=True)
    if plot.suffix.lower() == ".gif":
        if choices("draw", draw or "steps", TRACE_PANELS) not in (["steps"], ["boundary"]):
            raise InputError(
                tr("A GIF plays the steps. Draw the other panels in a .png, .svg or .pdf.")
            )
        return ["steps"]
    panels = choices("draw", draw or "boundary", TRACE_PANELS)
    if "steps" in panels and len(panels) > 1:
        raise InputError(tr("--draw steps fills the whole picture. Draw the other panels apart."))
    return panels


def _check_records_steps(config: "LessonConfig", reporter: Reporter) -> None:
    """The algorithm sklearn records no steps. Alone it is an error, and among others a note."""
    algorithms = [settings_at_rates[0].algorithm for settings_at_rates in config.series]
    if "sklearn" not in algorithms:
        return
    lack = tr("sklearn records no steps, which a page, a table and a picture of steps need. ")
    if len(algorithms) == 1:
        raise InputError(lack, tr("Use --algorithm primal, or --draw boundary,epoch-loss."))
    reporter.note(lack + tr("It is left out of them."))


def _check_can_be_shown(lesson: "Lesson", options: TraceOptions, panels: Sequence[str]) -> None:
    """Refuse points that the page or the plot cannot show, before any training."""
    if options.html:
        from rosenblatt.textbook.page import check_page_fits

        check_page_fits(lesson.dataset.X)
    if _PANELS_OF_POINTS.intersection(panels):
        from rosenblatt.textbook.boundaries import check_plottable

        check_plottable(lesson.dataset.X)


def _write_trace(
    comparison: "Comparison", options: TraceOptions, panels: list[str], reporter: Reporter
) -> None:
    """Write the table, the plot and the page, as far as they are wanted."""
    lesson = comparison.lesson
    if options.output:
        from rosenblatt.textbook.handouts import write_handout

        write_handout(options.output, lesson, comparison.trials, reporter.note)
    if options.plot:
        from rosenblatt.textbook.figures import save_trace_picture

        save_trace_picture(options.plot, lesson, comparison.trials, panels, reporter.note)
    if options.html:
        from rosenblatt.textbook.page import write_page

        write_page(options.html, [comparison], language.get(), reporter.note)


def _is_handout(path: Path) -> bool:
    """Whether a file holds the tables of a trace, in any language, and nothing else."""
    if markup_of(path) is None:
        return _is_sheet_of_steps(path)
    return is_sealed(path, "trace")


def _is_sheet_of_steps(path: Path) -> bool:
    from rosenblatt.io.table_files import written_names

    names = {name.rstrip("0123456789") for name in written_names(path, "steps")}
    for lang in LANGUAGES:
        with speaking(lang):
            possible = {translated(name) for name in _HANDOUT_COLUMNS}
            required = {translated("step"), translated("worst_loss")}
        if required <= names <= possible:
            return True
    return False


_HANDOUT = Kind("a table as trace writes it", _is_handout)
_EXERCISE_SHEET = Kind("a sheet as exercise writes it", partial(is_sealed, verb="exercise"))


# Reading what the student typed


def _data_or_points(data: Data, points: str | None) -> Data:
    """What is to be read: the data, or a table of the points that were typed in its place."""
    if points is None and data:
        return data
    if points is not None and not data:
        return table_of_points(points)
    raise InputError(tr("Give either DATA, such as textbook, or {points}."))


def _lesson_config(
    options: LessonOptions, starts: Sequence[TypedStart], rates: Sequence[Number | str]
) -> "LessonConfig":
    """The settings of every run, with the numbers in the options' text read."""
    from rosenblatt.textbook.sweeps import LessonConfig

    given = options.runs.given() | options.solver.given()
    if options.runs.intercept_init is not None:
        given["intercept_init"] = _one_number("intercept-init", options.runs.intercept_init)
    if options.runs.order is not None:
        given["order"] = _order(options.runs.order)
    return LessonConfig.of(options, given, starts, rates)


def _choose_notation(points: Points, *typed: str | None) -> None:
    """Print fractions from now on if a coordinate, or any of the typed options, has one."""
    has_fraction = any("/" in text for text in typed if text)
    in_fractions.set(has_fraction or points.exact is not None)


def _order(text: str) -> str | list[int]:
    """The name of an order, or rows. Rows keep their numbers, which are checked with the data."""
    rows = items_of(text)
    if not any(row.isdecimal() for row in rows):
        return text
    if not all(row.isdecimal() and len(row) <= _MAX_DIGITS_OF_A_ROW for row in rows):
        raise InputError(
            tr("--order takes rows' numbers, as in 1,3,3, not {text}.", text=quoted(text))
        )
    return [int(row) for row in rows]


def _numbers(flag: str, text: str) -> list[Number | str]:
    """The numbers and fractions in a flag's list. A start may also be the word random."""
    is_start = flag.endswith("init")
    values: list[Number | str] = []
    for item in items_of(text):
        value = item if is_start and item == "random" else number_of(item)
        if value is None:
            legal = tr("numbers such as 1, 0.5 or 1/3")
            if is_start:
                legal += tr(", or random")
            raise InputError(
                tr("--{name} takes {legal}, not {text}.", name=flag, legal=legal, text=quoted(text))
            )
        values.append(value)
    return values


def _one_number(flag: str, text: str) -> Number | str:
    values = _numbers(flag, text)
    if len(values) > 1:
        raise InputError(
            tr("--{name} takes one number here, not {text}.", name=flag, text=quoted(text))
        )
    return values[0]


def _starts(text: str) -> Sequence[TypedStart]:
    """The starts of a sweep: numbers, or vectors that are each in brackets."""
    text = normal(text)
    if not _VECTORS_IN_BRACKETS.fullmatch(text):
        return _numbers("init", text)
    return [tuple(_numbers("init", vector)) for vector in re.findall(r"\(.*?\)", text)]


def _rates(text: str) -> Sequence[Number]:
    """The rates of a sweep: a list, or FROM:TO:COUNT for evenly spaced ones."""
    parts = normal(text).split(":")
    is_list = len(parts) == 1
    typed = [number_of(item) for item in (items_of(text) if is_list else parts)]
    numbers = [number for number in typed if number is not None]
    are_all_numbers = len(numbers) == len(typed)
    if are_all_numbers and is_list:
        return numbers
    if are_all_numbers and len(numbers) == 3:
        low, high, count = numbers
        if math.isfinite(high - low) and count >= 1 and count % 1 == 0:
            return _evenly_spaced(low, high, count)
    legal = tr("numbers, as in 0.1,1/2,1, or FROM:TO:COUNT, as in 0.01:1:100")
    raise InputError(tr("--eta must be {legal}, not {text}.", legal=legal, text=quoted(text)))


def _evenly_spaced(low: Number, high: Number, count: Number) -> Sequence[Number]:
    """Rates from ``low`` to ``high``. They are exact if any of the three is a fraction."""
    from rosenblatt.textbook.sweeps import check_run_count

    n_rates = int(count)
    check_run_count(n_rates)
    if not any(isinstance(number, Fraction) for number in (low, high, count)):
        return np.linspace(float(low), float(high), n_rates).tolist()
    # A float stands for the decimal that was typed, so it is converted through its text.
    first = Fraction(str(low))
    step = (Fraction(str(high)) - first) / max(1, n_rates - 1)
    return [first + step * k for k in range(n_rates)]
