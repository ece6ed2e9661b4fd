"""The estimators' arguments as flags, and the settings that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

import typer

from rosenblatt.errors import InputError
from rosenblatt.settings import ALGORITHMS, Settings

_FLAG_NAMES = {
    "max_iter": "--epochs",
    "eta0": "--eta",
    "random_state": "--seed",
    "coef_init": "--init",
    "alpha_init": "--init",
    "n_jobs": "--jobs",
    "fit_intercept": "--no-intercept",
    "shuffle": "--no-shuffle",
}
_KERNELS_WITH = {"degree": ("poly",), "coef0": ("poly",), "gamma": ("poly", "rbf")}


def flag_of(setting: str) -> str:
    return _FLAG_NAMES.get(setting, "--" + setting.replace("_", "-"))


def tuning_flag(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="The algorithm")


@dataclass(frozen=True)
class Tuning:
    """The flags that ``train``, ``trace`` and ``sweep`` share. None is "not given"."""

    order: Annotated[
        Literal["cyclic", "shuffle", "random_mistake", "batch"] | None,
        tuning_flag("The order of the rows (primal, dual, delta)."),
    ] = None
    keep: Annotated[
        Literal["last", "average", "pocket", "vote"] | None,
        tuning_flag("Which weights make the model (primal, dual)."),
    ] = None
    margin: Annotated[
        float | None, tuning_flag("The lead that a row needs (averaged, primal).", metavar="X")
    ] = None
    no_intercept: Annotated[
        bool, tuning_flag("Keep b where it starts (averaged, primal, sklearn).", "--no-intercept")
    ] = False
    intercept_init: Annotated[
        str | None, tuning_flag("Where b starts (primal, dual, delta).", metavar="X|random")
    ] = None
    activation: Annotated[
        Literal["step", "strict_step"] | None, tuning_flag("Whether a score of 0 is 1 (delta).")
    ] = None
    kernel: Annotated[
        Literal["linear", "poly", "rbf"] | None, tuning_flag("The kernel (dual).")
    ] = None
    degree: Annotated[int | None, tuning_flag("Of the poly kernel.", metavar="N")] = None
    gamma: Annotated[
        str | None, tuning_flag("Of the poly and rbf kernels.", metavar="X|scale|auto")
    ] = None
    coef0: Annotated[float | None, tuning_flag("Of the poly kernel.", metavar="X")] = None
    cache_size: Annotated[
        float | None, tuning_flag("Megabytes of Gram rows to keep (dual).", metavar="MB")
    ] = None

    def given(self) -> dict[str, Any]:
        """What was given, under the names of the settings."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        for name in given.keys() & {"intercept_init", "gamma"}:
            given[name] = number_or_word(given[name])
        return given | ({"fit_intercept": False} if given.pop("no_intercept") else {})


def number_or_word(text: str) -> float | str:
    """For a setting that takes either. The settings refuse a word that they do not know."""
    try:
        return float(text)
    except ValueError:
        return text


def takes(algorithm: str, setting: str) -> bool:
    return any(field.name == setting for field in fields(ALGORITHMS[algorithm].settings))


def check_applicable(algorithms: Sequence[str], given: dict[str, Any]) -> None:
    """It is an error to give a setting that none of ``algorithms`` has."""
    for setting in given:
        if not any(takes(algorithm, setting) for algorithm in algorithms):
            owners = [algorithm for algorithm in ALGORITHMS if takes(algorithm, setting)]
            raise InputError(
                f"{flag_of(setting)} does not apply to the algorithm {' or '.join(algorithms)}. "
                f"It goes with --algorithm {' or '.join(owners)}."
            )
    for setting, kernels in _KERNELS_WITH.items():
        if setting in given and given.get("kernel") not in kernels:
            raise InputError(f"{flag_of(setting)} needs --kernel {' or '.join(kernels)}.")


def settings_of(algorithm: str, values: dict[str, Any]) -> Settings:
    """The algorithm's settings, from those of ``values`` that it has."""
    return ALGORITHMS[algorithm].settings(
        **{name: v for name, v in values.items() if takes(algorithm, name)}
    )
