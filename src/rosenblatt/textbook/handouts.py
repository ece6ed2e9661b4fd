"""The book's table of each run as a file to hand out. It holds none of a user's words."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from rosenblatt.common.messages import Note, tr, translated
from rosenblatt.common.notation import number, numbered
from rosenblatt.io.column import Column
from rosenblatt.io.outputs import replacing
from rosenblatt.io.table_files import CellGuard, table_file
from rosenblatt.textbook.steps import heading, kernel_formula, step_cells
from rosenblatt.textbook.traces import Lesson, Trial

_MAX_ROWS_ON_A_PAGE = 35
_MAX_CHARACTERS_ACROSS = 30  # in a row's cells. With the headings, more may not fit an article
_TEX_MARKUP = re.compile(r"\\[a-z]+|[{}^]")
_TEX_NAMES = {"α": r"$\alpha$", "α[row]": r"$\alpha_i$", "w": "$w$", "b": "$b$"}
#: For a table that may be wider than the text. One that runs over pages cannot be scaled.
_TEX_FITTING = {
    "tabular": r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}",
    "longtable": r"\footnotesize\setlength{\tabcolsep}{3pt}",
}


def write_handout(path: Path, lesson: Lesson, trials: Sequence[Trial], note: Note) -> None:
    trials = [trial for trial in trials if trial.trace is not None]
    if text_of := {".md": _markdown, ".tex": _latex}.get(path.suffix.lower()):
        with replacing(path) as stream:
            stream.write("\n".join("\n".join(text_of(lesson, t)) + "\n" for t in trials).encode())
    else:
        with table_file(path, CellGuard(formulas=False, controls=False), "steps") as write:
            write(_columns(lesson, trials))
    note(tr("Wrote {path}.", path=path))


def _cells(lesson: Lesson, trial: Trial, spell: Any) -> list[list[str]]:
    assert trial.trace is not None
    rows = [step_cells(s, trial, lesson, None, spell) for s in [trial.trace.start, *trial.trace]]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _caption(trial: Trial) -> str:
    kernel = "" if trial.is_linear else translated(", ") + kernel_formula(trial.support.kernel)
    return heading(trial) + kernel


def _plain(value: Any) -> str:
    return str(value) if isinstance(value, Fraction) else number(value)


def _markdown(lesson: Lesson, trial: Trial) -> Iterator[str]:
    names, *rows = _cells(lesson, trial, _plain)
    yield from (f"**{_caption(trial)}**", "")
    for row in [map(translated, names), ["---:"] * len(names), *rows]:
        yield f"| {' | '.join(row)} |"


def _tex(value: Any) -> str:
    r"""
    >>> print(_tex(Fraction(-1, 3)), _tex(Fraction(2)), _tex(2.5e-12))
    -\frac{1}{3} 2 2.5\times10^{-12}
    """
    if isinstance(value, Fraction) and value.denominator > 1:
        return "-" * (value < 0) + rf"\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    digits, _, power = _plain(value).partition("e")
    return digits + (rf"\times10^{{{int(power)}}}" if power else "")


def _latex(lesson: Lesson, trial: Trial) -> Iterator[str]:
    """A piece for ``\\input``."""
    names, *rows = _cells(lesson, trial, _tex)
    kind = "tabular" if len(rows) <= _MAX_ROWS_ON_A_PAGE else "longtable"
    head = " & ".join(_TEX_NAMES.get(name) or translated(name) for name in names)
    yield f"% {_caption(trial)}"
    yield from [r"% \usepackage{longtable}"] * (kind == "longtable")
    yield from [r"% \usepackage{ctex}"] * (not head.isascii())
    fitting = ""
    if max(len(_TEX_MARKUP.sub("", "".join(row))) for row in rows) > _MAX_CHARACTERS_ACROSS:
        yield from [r"% \usepackage{graphicx}"] * (kind == "tabular")
        fitting = _TEX_FITTING[kind]
    yield rf"{{\renewcommand{{\arraystretch}}{{1.25}}{fitting}{{%"
    yield rf"\begin{{{kind}}}{{{'r' * len(names)}}}"
    yield rf"\hline {head} \\ \hline" + r"\endhead" * (kind == "longtable")
    for row in rows:
        yield " & ".join(f"${c}$" if c and not c.isalpha() else c for c in row) + r" \\"
    yield rf"\hline\end{{{kind}}}}}}}\par\bigskip"


def _columns(lesson: Lesson, trials: Sequence[Trial]) -> Any:
    """A number a cell, with the runs one below the other."""
    tables = []
    for trial in trials:
        assert trial.trace is not None
        own, alphas = trial.trace._columns(), trial.trace.alphas
        for name in numbered("alpha", alphas, 0):
            del own[name]
        own["row"] = [None if row is None else lesson.rows.item(row) for row in own["row"]]
        if alphas is not None:
            by_row = zip(lesson.rows, alphas.T.tolist(), strict=True)
            own |= {f"{translated('alpha')}{row}": column for row, column in by_row}
        algorithm = translated(trial.settings.algorithm)
        tables.append({"algorithm": [algorithm] * len(own["step"])} | own)
    names = list(dict.fromkeys(name for table in tables for name in table))[len(trials) == 1 :]
    return {
        translated(name): _column([c for t in tables for c in t.get(name, [None] * len(t["step"]))])
        for name in names
    }


def _column(cells: list[Any]) -> Column:
    """Numbers, unless one is a fraction that only text can hold."""
    is_whole = [isinstance(cell, Fraction) and cell.denominator == 1 for cell in cells]
    return Column.of_cells(
        [int(c) if whole else c for c, whole in zip(cells, is_whole, strict=True)]
    )
