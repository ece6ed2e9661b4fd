"""What ``trace``, ``sweep`` and ``separable`` share: flags, settings and data."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from rosenblatt.cli.algorithms import (
    Tuning,
    check_applicable,
    number_or_word,
    settings_of,
    tuning_flag,
)
from rosenblatt.cli.options import Reading
from rosenblatt.errors import InputError
from rosenblatt.settings import Settings

if TYPE_CHECKING:
    from rosenblatt.teaching.traces import Lesson

ALGORITHMS = ("primal", "dual", "delta", "sklearn")

Plot = Annotated[
    Path | None, typer.Option(help="Draw a picture: .png, .svg or .pdf.", metavar="FILE")
]
Lang = Annotated[Literal["en", "zh"], typer.Option(help="The language of what is drawn.")]


@dataclass(frozen=True)
class Course:
    """Which algorithms run, and how."""

    algorithm: Annotated[
        str, typer.Option(help="Any of primal, dual, delta and sklearn.", metavar="A,B")
    ] = "primal"
    epochs: Annotated[
        int | None,
        typer.Option(help="At most this many. Default: 10,000 (sklearn: 1,000).", metavar="N"),
    ] = None
    exact: Annotated[bool, typer.Option("--exact", help="Work in fractions, with no rounding.")] = (
        False
    )
    scale: Annotated[
        bool, typer.Option("--scale", help="Bring each column to mean 0 and deviation 1.")
    ] = False
    seed: Annotated[
        int, typer.Option(help="For a random order or start.", metavar="N", min=0, max=2**32 - 1)
    ] = 0
    tol: Annotated[
        str | None, tuning_flag("The least gain that counts (sklearn).", metavar="X|none")
    ] = None
    no_shuffle: Annotated[
        bool, tuning_flag("Take the rows in file order (sklearn).", "--no-shuffle")
    ] = False

    @property
    def algorithms(self) -> list[str]:
        return chosen("--algorithm", self.algorithm, ALGORITHMS)

    def starts(self, algorithm: str, inits: list[float | str]) -> list[float | str]:
        """Those of ``inits`` that the algorithm runs from."""
        if algorithm != "sklearn":
            return inits
        if self.algorithms == ["sklearn"] and inits != [0]:
            raise InputError("--init does not apply to the algorithm sklearn, which starts at 0.")
        return [0.0]

    def settings(self, algorithm: str, tuning: Tuning, eta: float, init: float | str) -> Settings:
        given = tuning.given() | self._given()
        check_applicable(self.algorithms, given)
        always = {"eta0": eta, "coef_init": init, "alpha_init": init, "random_state": self.seed}
        return settings_of(algorithm, given | always)

    def _given(self) -> dict[str, Any]:
        given: dict[str, Any] = {} if self.epochs is None else {"max_iter": self.epochs}
        if self.exact:
            given["exact"] = True
        if self.no_shuffle:
            given["shuffle"] = False
        if self.tol is not None:
            given["tol"] = None if self.tol.lower() == "none" else number_or_word(self.tol)
        return given


def chosen(flag: str, text: str, choices: tuple[str, ...]) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in text.split(",")))
    if strays := [name for name in names if name not in choices]:
        raise InputError(f"{flag} takes any of {', '.join(choices)}, not {strays[0]!r}.")
    return names


def start_of(text: str) -> float | str:
    start = number_or_word(text.strip())
    if not (start == "random" if isinstance(start, str) else math.isfinite(start)):
        raise InputError(f"--init must be a number or random, not {text!r}.")
    return start


def load_lesson(data: str, reading: Reading, scale: bool) -> "Lesson":
    from rosenblatt.arrays import dense
    from rosenblatt.cli.loading import load_points
    from rosenblatt.messages import listed
    from rosenblatt.teaching.traces import Lesson
    from rosenblatt.training.dataset import Dataset

    points = load_points(data, reading, scale)
    if len(points.classes) > 2:
        raise InputError(
            f"This verb needs two classes, and {points.source} has {len(points.classes):,}: "
            f"{listed(points.classes.tolist())}. Choose two with --classes A,B."
        )
    X = dense(points.X) if points.X.shape[1] <= 2 else points.X
    dataset = Dataset(X, points.labels, points.classes)
    return Lesson(Path(points.source).name, dataset, points.columns, points.rows, scale)
