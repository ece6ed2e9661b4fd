"""The book's table of each run, as a file to hand out: Markdown, LaTeX or a spreadsheet.

The sheets of ``exercise`` are made of the same tables. They hold none of a user's words: the
columns are x1, x2 and so on, and the classes are +1 and -1.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import Note, language, tr, translated
from rosenblatt.common.notation import Columns, Number, in_fractions, number, numbered, vector
from rosenblatt.io.column import Column
from rosenblatt.io.table import plain_names
from rosenblatt.io.table_files import CellGuard, table_file
from rosenblatt.textbook.markup import Cells, Latex, Markdown, PlainText, markup_of, write_sealed
from rosenblatt.textbook.steps import (
    MAX_GRAM_ROWS_SHOWN,
    MAX_TERMS,
    TermNames,
    gram_table,
    heading,
    kept_sentences,
    kernel_formula,
    result_formulas,
    step_table,
    stop_sentence,
)
from rosenblatt.textbook.traces import Lesson, Trial

#: A handout lists the points only if there are at most this many, of at most ``MAX_TERMS`` columns.
MAX_LISTED_POINTS = 200


def write_handout(path: Path, lesson: Lesson, trials: Sequence[Trial], note: Note) -> None:
    """Write the runs that have a trace, in the format that the file's name asks for."""
    trials = [trial for trial in trials if trial.trace is not None]
    markup = markup_of(path)
    if markup is not None:
        _note_omissions(lesson, trials, note)
        write_sealed(path, _handout_text(markup, lesson, trials), "trace", note)
        return
    with table_file(path, CellGuard(formulas=False, controls=False), "steps") as write:
        write(_spreadsheet(lesson, trials))
    note(tr("Wrote {path}.", path=path))


# Markdown and LaTeX


def _handout_text(markup: Markdown | Latex, lesson: Lesson, trials: Sequence[Trial]) -> str:
    """Set each run under its caption. The points stand once, with the first."""
    blocks = []
    for trial in trials:
        blocks.append(markup.caption(_caption(trial)))
        if trial is trials[0] and _lists_points(lesson):
            blocks.append(markup.table(points_table(lesson)))
        blocks += gram_blocks(markup, lesson, trial)
        blocks += solution_blocks(markup, lesson, trial)
    if isinstance(markup, Latex):
        # The file is for \input, so it can only name the packages that it needs.
        packages = sorted(markup.packages)
        if language.get() == "zh":
            packages.append("ctex")
        blocks[0] += "".join(f"\n% \\usepackage{{{package}}}" for package in packages)
    return "\n\n".join(blocks)


def _caption(trial: Trial) -> str:
    if trial.is_linear:
        return heading(trial)
    return heading(trial) + translated(", ") + kernel_formula(trial.support.kernel)


def _lists_points(lesson: Lesson) -> bool:
    n_rows, n_columns = lesson.X.shape
    return n_rows <= MAX_LISTED_POINTS and n_columns <= MAX_TERMS


def _note_omissions(lesson: Lesson, trials: Sequence[Trial], note: Note) -> None:
    if not _lists_points(lesson):
        text = "The handout lists no points, as there are over {rows} rows or {columns} columns."
        note(tr(text, rows=MAX_LISTED_POINTS, columns=MAX_TERMS))
    has_dual = any(trial.settings.algorithm == "dual" for trial in trials)
    if has_dual and lesson.dataset.n_rows > MAX_GRAM_ROWS_SHOWN:
        text = "The handout has no Gram matrix, as there are over {rows} rows."
        note(tr(text, rows=MAX_GRAM_ROWS_SHOWN))


def gram_blocks(markup: PlainText, lesson: Lesson, trial: Trial) -> Iterator[str]:
    """Yield the Gram matrix, if this is a dual run on a few rows."""
    gram = gram_table(trial, lesson, _plain_number)
    if gram:
        yield markup.table(gram)


def solution_blocks(markup: PlainText, lesson: Lesson, trial: Trial) -> Iterator[str]:
    """Yield every step, the result, and why the run stopped."""
    yield markup.table(whole_table(lesson, trial))
    for sentence in kept_sentences(trial):
        yield markup.sentences(sentence)
    names = TermNames(plain_names(min(lesson.dataset.n_features, MAX_TERMS)), "K(x_{row}, x)")
    with _writing_fractions():
        formulas = result_formulas(trial, lesson, MAX_TERMS, names)
    if trial.alpha is not None and len(trial.alpha) <= MAX_TERMS:
        formulas.insert(0, f"α = {vector(trial.alpha, None, _plain_number)}")
    yield from map(markup.formula, formulas)
    yield markup.sentences(stop_sentence(trial))
    if trial.departure is not None:
        text = "Rounding decides update {step}, so by hand this run goes another way."
        yield markup.sentences(tr(text, step=trial.departure.step))


def points_table(lesson: Lesson) -> Cells:
    """Make the table of the points, with any fractions as they were written."""
    table = [["row", "x", "y"]]
    signs = lesson.dataset.signs(1).tolist()
    for row, x, sign in zip(lesson.rows, dense(lesson.cells).tolist(), signs, strict=True):
        table.append([str(row), vector(x, None, _coordinate), "+1" if sign > 0 else "-1"])
    return table


def whole_table(lesson: Lesson, trial: Trial) -> Cells:
    """Make the book's table, with every recorded step and every weight."""
    assert trial.trace is not None
    return step_table([trial.trace.start, *trial.trace], trial, lesson, None, _plain_number)


def _plain_number(value: Number) -> str:
    """Write a number. In a handout a Fraction always stays a fraction, however long."""
    return str(value) if isinstance(value, Fraction) else number(value)


def _coordinate(value: Number) -> str:
    """Write a coordinate with more digits than a result gets, since the run starts from it."""
    return str(value) if isinstance(value, Fraction) else f"{value + 0.0:.12g}"


@contextmanager
def _writing_fractions() -> Iterator[None]:
    """Have formulas say 1/2 and not 0.5, as the tables do."""
    token = in_fractions.set(True)
    try:
        yield
    finally:
        in_fractions.reset(token)


# Spreadsheets


def _spreadsheet(lesson: Lesson, trials: Sequence[Trial]) -> dict[str, Column | np.ndarray]:
    """Stack the runs, one number a cell. A run's cells are empty in the columns that it lacks."""
    tables = [_run_columns(lesson, trial) for trial in trials]
    stacked: Columns = {}
    for table in tables:
        for name in table:
            stacked.setdefault(name, [])
    for table in tables:
        empty = [None] * len(table["step"])
        for name, cells in stacked.items():
            cells.extend(table.get(name, empty))
    if len(trials) == 1:
        del stacked["algorithm"]

    columns: dict[str, Column | np.ndarray] = {}
    for name, cells in stacked.items():
        columns[translated(name)] = Column.of_cells([_whole_as_int(cell) for cell in cells])
    return columns


def _run_columns(lesson: Lesson, trial: Trial) -> Columns:
    trace = trial.trace
    assert trace is not None
    columns: Columns = {"algorithm": [translated(trial.settings.algorithm)] * (len(trace) + 1)}
    columns |= trace.columns()
    # The trace counts rows from 0. The handout uses the user's numbers, also in the names of α.
    columns["row"] = [None if row is None else lesson.rows.item(row) for row in columns["row"]]
    if trace.alphas is not None:
        for name in numbered("alpha", trace.alphas, 0):
            del columns[name]
        for row, cells in zip(lesson.rows, trace.alphas.T.tolist(), strict=True):
            columns[translated("alpha") + str(row)] = cells
    return columns


def _whole_as_int(cell: object) -> object:
    """Make a whole Fraction an int, since a Fraction turns its whole column into text."""
    if isinstance(cell, Fraction) and cell.denominator == 1:
        return int(cell)
    return cell
