"""The book's table of each run, as a file to hand out: Markdown, LaTeX or a spreadsheet.

It holds none of a user's words, so nothing in it needs escaping.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from rosenblatt.common.messages import Note, tr, translated
from rosenblatt.common.notation import Columns, Number, number, numbered
from rosenblatt.io.column import Column
from rosenblatt.io.outputs import replacing
from rosenblatt.io.table_files import CellGuard, table_file
from rosenblatt.textbook.steps import heading, kernel_formula, step_table
from rosenblatt.textbook.traces import Lesson, Trial

#: A longer LaTeX table runs over several pages.
_MAX_ROWS_ON_A_PAGE = 35
#: If a row's cells have more characters, the table may be wider than an article's text.
_MAX_CHARACTERS_ACROSS = 30
#: What takes no room when LaTeX sets a cell.
_TEX_MARKUP = re.compile(r"\\[a-z]+|[{}^]")
_TEX_COLUMN_NAMES = {"α": r"$\alpha$", "α[row]": r"$\alpha_i$", "w": "$w$", "b": "$b$"}
#: Scales a table down to the width of the text, if it is wider.
_TEX_SCALE_TO_FIT = r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
#: A table that runs over pages cannot be scaled, so it gets smaller type.
_TEX_SMALL_TYPE = r"\footnotesize\setlength{\tabcolsep}{3pt}"


def write_handout(path: Path, lesson: Lesson, trials: Sequence[Trial], note: Note) -> None:
    """Write the runs that have a trace, in the format that the file's name asks for."""
    trials = [trial for trial in trials if trial.trace is not None]
    suffix = path.suffix.lower()
    if suffix in (".md", ".tex"):
        lines_of = _markdown_lines if suffix == ".md" else _latex_lines
        tables = ["\n".join(lines_of(lesson, trial)) + "\n" for trial in trials]
        with replacing(path) as stream:
            stream.write("\n".join(tables).encode())
    else:
        with table_file(path, CellGuard(formulas=False, controls=False), "steps") as write:
            write(_spreadsheet(lesson, trials))
    note(tr("Wrote {path}.", path=path))


def _whole_table(lesson: Lesson, trial: Trial, spell: Callable[[Number], str]) -> list[list[str]]:
    assert trial.trace is not None
    return step_table([trial.trace.start, *trial.trace], trial, lesson, None, spell)


def _caption(trial: Trial) -> str:
    if trial.is_linear:
        return heading(trial)
    return heading(trial) + translated(", ") + kernel_formula(trial.support.kernel)


def _plain_number(value: Number) -> str:
    """Write a number. In a handout a Fraction always stays a fraction, however long."""
    return str(value) if isinstance(value, Fraction) else number(value)


# Markdown


def _markdown_lines(lesson: Lesson, trial: Trial) -> Iterator[str]:
    names, *rows = _whole_table(lesson, trial, _plain_number)
    header = [translated(name) for name in names]
    right_aligned = ["---:"] * len(names)
    yield f"**{_caption(trial)}**"
    yield ""
    for cells in [header, right_aligned, *rows]:
        yield "| " + " | ".join(cells) + " |"


# LaTeX


def _latex_lines(lesson: Lesson, trial: Trial) -> Iterator[str]:
    r"""Yield a table for ``\input``. Its first comments name the packages that it needs."""
    names, *rows = _whole_table(lesson, trial, _tex_number)
    header = " & ".join(_TEX_COLUMN_NAMES.get(name, translated(name)) for name in names)
    is_long = len(rows) > _MAX_ROWS_ON_A_PAGE
    is_wide = any(_printed_length(row) > _MAX_CHARACTERS_ACROSS for row in rows)

    yield f"% {_caption(trial)}"
    if is_long:
        yield r"% \usepackage{longtable}"
    if not header.isascii():
        yield r"% \usepackage{ctex}"
    fitting = ""
    if is_wide and is_long:
        fitting = _TEX_SMALL_TYPE
    elif is_wide:
        fitting = _TEX_SCALE_TO_FIT
        yield r"% \usepackage{graphicx}"

    environment = "{longtable}" if is_long else "{tabular}"
    repeat_header = r"\endhead" if is_long else ""
    yield r"{\renewcommand{\arraystretch}{1.25}" + fitting + "{%"
    yield r"\begin" + environment + "{" + "r" * len(names) + "}"
    yield r"\hline " + header + r" \\ \hline" + repeat_header
    for row in rows:
        yield " & ".join(map(_tex_cell, row)) + r" \\"
    yield r"\hline\end" + environment + r"}}\par\bigskip"


def _printed_length(cells: list[str]) -> int:
    return len(_TEX_MARKUP.sub("", "".join(cells)))


def _tex_cell(cell: str) -> str:
    """Set a cell as mathematics, unless it is empty or a word."""
    return f"${cell}$" if cell and not cell.isalpha() else cell


def _tex_number(value: Number) -> str:
    r"""Write a number as LaTeX's mathematics.

    >>> print(_tex_number(Fraction(-1, 3)), _tex_number(Fraction(2)), _tex_number(2.5e-12))
    -\frac{1}{3} 2 2.5\times10^{-12}
    """
    if isinstance(value, Fraction) and value.denominator > 1:
        sign = "-" if value < 0 else ""
        return rf"{sign}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    digits, _, power = _plain_number(value).partition("e")
    return rf"{digits}\times10^{{{int(power)}}}" if power else digits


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
