"""The flags that several verbs share. A verb gets those that were given as Python's options."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from rosenblatt.cli.output import ClosedOutputError, Terminal
from rosenblatt.common.settings import FORMATS, KEEPS, ORDERS

Verb = Callable[..., None]
DATA_HELP = (
    "One or more files, a pattern in quotes, - for standard input, or a built-in set: iris, "
    "iris2d, iris2d-overlap, textbook, and, or, xor."
)
Data = Annotated[list[str], typer.Argument(metavar="DATA", help=DATA_HELP)]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def flag(metavar: str, help: str, *names: str, default: Any = None) -> Any:
    return typer.Option(default, *names, metavar=metavar, help=help)


def data_output(help: str) -> Any:
    """``-o`` of a verb that otherwise prints its data, as it does for ``-o -`` too."""
    flags = "-o", "--output"
    return typer.Option(None, *flags, metavar="FILE", help=help, parser=_file_or_none)


def _file_or_none(name: str) -> Path | None:
    return None if name == "-" else Path(name)


def switch(help: str, name: str, default: bool | None = False) -> Any:
    return typer.Option(default, name, help=help)


def number_or_word(text: str) -> float | str:
    """For an option that takes either. Its range refuses a word that it does not know."""
    try:
        return float(text)
    except ValueError:
        return text


class Reading:
    """Reading DATA"""

    label: str = flag("COL", "The label column, by name or from 1. Default: the last.")
    features: str = flag("COLS", "Use only these columns.")
    drop: str = flag("COLS", "Leave these columns out.")
    classes: str = flag("A,B", "Keep only the rows of these classes.")
    sep: str = flag("CHAR", "The character between cells, or tab.")
    decimal: str = flag(".|,", "The decimal mark.")
    day_first: bool = switch("How 01/02/2024 is read.", "--day-first/--month-first", None)
    skip: int = flag("N", "Lines above the table.")
    header: bool = switch("Whether the first row holds names.", "--header/--no-header", None)
    sheet: str = flag("NAME", "A workbook's sheet, by name or from 1.")
    encoding: str = flag("NAME", "If it is not UTF-8 or UTF-16.")
    bad_cells: str = flag("error|missing", "What a cell is that is no number or date, among those.")
    format: str = flag("NAME", f"{', '.join(FORMATS)}. Default: told from the content.")


class Corpus:
    """Reading DATA"""

    word: str = flag("COL", "The words' column, from 1. Default: the first that is no number.")
    label: str = flag("COL", "The tags' column, from 1 or by its name in CoNLL-U.")
    features: str = flag("COLS", "Other columns to learn from, such as parts of speech.")
    format: str = flag("NAME", "conllu, conll, jsonl or text. Default: told from the content.")
    encoding: str = flag("NAME", "If it is not UTF-8 or UTF-16.")


class Threads:
    """Threads"""

    jobs: int = flag("N", "At most this many. Default: one for each core.")


class Deciding:
    """Of two classes"""

    positive: str = flag("LABEL", "The class that scores and probabilities speak of.")
    threshold: Any = flag(
        "X", "Predict it from this probability on. In train also f1, recall=0.8 or precision=0.5."
    )


class Tuning:
    """The algorithm"""

    seed: int = flag("N", "For shuffles, random starts and a holdout. Default: 0.")
    no_shuffle: bool = switch("Take the rows in file order.", "--no-shuffle")
    order: str = flag("NAME", f"{', '.join(ORDERS)} (primal, dual, delta).")
    exact: bool = switch("Work in fractions, with no rounding (primal, dual, delta).", "--exact")
    keep: str = flag("NAME", f"The weights to keep: {', '.join(KEEPS)} (primal, dual).")
    margin: float = flag("X", "The lead that a row needs (averaged, primal).")
    no_intercept: bool = switch("Leave b as it is (averaged, primal, sklearn).", "--no-intercept")
    intercept_init: Any = flag("X|random", "Where b starts (primal, dual, delta).")
    activation: str = flag(
        "NAME", "step; logistic (averaged); or strict_step, for which 0 is negative (delta)."
    )
    kernel: str = flag("NAME", "linear, poly or rbf (dual).")
    degree: int = flag("N", "Of the poly kernel.")
    gamma: Any = flag("X|scale|auto", "Of the poly and rbf kernels.")
    coef0: float = flag("X", "Of the poly kernel.")
    cache_size: float = flag("MB", "Megabytes of Gram rows to keep (dual).")
    tol: Any = flag("X|none", "The least gain that counts (sklearn).")


def takes(*groups: type) -> Callable[[Verb], Verb]:
    """Give a verb the groups' flags, as its ``**options``.

    A group's docstring is its heading in the help. A flag of type ``Any`` is a number or a word.
    """

    def decorate(verb: Verb) -> Verb:
        *flags, rest = inspect.signature(verb).parameters.values()
        defaults = {}
        for group in groups:
            for name, kind in group.__annotations__.items():
                if name in defaults:  # an earlier group has its own form of it
                    continue
                info = getattr(group, name)
                info.rich_help_panel, defaults[name] = group.__doc__, info.default
                info.parser, kind = (number_or_word, str) if kind is Any else (None, kind)
                flags.append(
                    inspect.Parameter(name, rest.KEYWORD_ONLY, default=info, annotation=kind)
                )

        @functools.wraps(verb)
        def call(**values: Any) -> None:
            try:
                verb(
                    **{k: v for k, v in values.items() if k not in defaults or v is not defaults[k]}
                )
                sys.stdout.flush()
            except ClosedOutputError as error:
                if not any(values.get(name) for name in ("output", "plot", "html")):
                    raise
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # for what is still unwritten
                Terminal().note(f"{error} The files that were asked for are written.")

        call.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in flags}
        return call

    return decorate
