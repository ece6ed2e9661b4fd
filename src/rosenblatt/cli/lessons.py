"""The flags that ``trace``, ``sweep`` and ``separable`` share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rosenblatt.cli.options import DATA_HELP, flag, switch
from rosenblatt.common.messages import quoted, speak, tr
from rosenblatt.errors import InputError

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
