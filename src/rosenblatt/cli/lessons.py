"""The flags that ``trace``, ``sweep`` and ``separable`` share."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from rosenblatt.cli.options import flag, number_or_word, switch
from rosenblatt.errors import InputError

Plot = Annotated[Path | None, typer.Option(help="Draw it: .png, .svg or .pdf.", metavar="FILE")]
Lang = Annotated[Literal["en", "zh"], typer.Option(help="The language of what is drawn.")]


class Runs:
    """The algorithm"""

    algorithm: str = flag("A,B", "Any of primal (the default), dual, delta and sklearn.")
    epochs: int = flag("N", "At most this many. Default: 10,000 (sklearn: 1,000).")
    scale: bool = switch("Bring each column to mean 0 and deviation 1.", "--scale")


def start_of(text: str) -> float | str:
    start = number_or_word(text.strip())
    if not (start == "random" if isinstance(start, str) else math.isfinite(start)):
        raise InputError(f"--init must be a number or random, not {text!r}.")
    return start
