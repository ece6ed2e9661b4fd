"""The verbs' options, which are their flags with underscores, as checked and frozen objects."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from keyword import iskeyword
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from rosenblatt.common.messages import Option, tr
from rosenblatt.common.settings import ALGORITHMS, RANGES, Settings, check_ranges
from rosenblatt.errors import InputError, SettingError

if TYPE_CHECKING:
    from rosenblatt.io.table import Schema

Options = dict[str, Any]
#: A list of names or positions from 0; or text as a flag takes it, with commas and numbers from 1.
Columns = str | int | Sequence[str | int] | None
Group = TypeVar("Group")

#: The options that are named otherwise than the estimators' arguments.
OPTION_OF = {
    "max_iter": "epochs",
    "eta0": "eta",
    "random_state": "seed",
    "coef_init": "init",
    "alpha_init": "init",
    "n_jobs": "jobs",
    "fit_intercept": "intercept",
}
_NOT_OPTIONS = ("expected", "levels", "trace", "verbose", "warm_start")
_OPPOSITES = {f"no_{name}": name for name in ("header", "intercept", "scale", "shuffle")}
_OPPOSITES["month_first"] = "day_first"
_KERNELS_WITH = {"degree": ("poly",), "coef0": ("poly",), "gamma": ("poly", "rbf")}


@dataclass(frozen=True)
class ReadOptions:
    """How data is read. None stands for "tell from the data"."""

    label: str | int | None = None
    features: Columns = None
    drop: Columns = None
    classes: Any = None
    format: str | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    skip: int | None = None
    header: bool | None = None
    sheet: str | int | None = None
    bad_cells: str | None = None
    #: A model's columns, which settle what a short file alone cannot.
    expected: "Schema | None" = None
    #: Its categories' levels, folded: a row that starts with one is no footer. None in training.
    levels: frozenset[str] | None = None

    def __post_init__(self) -> None:
        sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.sep or "", self.sep)
        object.__setattr__(self, "sep", sep)
        check_ranges({k: v for k, v in vars(self).items() if k in RANGES and v is not None})


def given_options(options: Options, *known: Iterable[str]) -> Options:
    """The options that say something, with ``no_header=True`` as ``header=False``."""
    names, given = [name for group in known for name in group], Options()
    for name, value in options.items():
        name += "_" * iskeyword(name)
        if _OPPOSITES.get(name, name) not in names:
            close = "".join(f" Is it {each}?" for each in get_close_matches(name, names, 1))
            raise SettingError(name, f"is no option here.{close}")
        if name in _OPPOSITES:
            given |= {_OPPOSITES[name]: False} if value else {}
        elif name == "tol":  # whose None is a value, as in scikit-learn
            given[name] = None if str(value).lower() == "none" else value
        elif value is not None and (value is not False or name not in ("exact", "early_stopping")):
            given[name] = value
    return given


def option_names(kind: Any) -> list[str]:
    """The options that set the fields of a dataclass."""
    return [OPTION_OF.get(f.name, f.name) for f in fields(kind) if f.name not in _NOT_OPTIONS]


ALGORITHM_OPTIONS = {name for each in ALGORITHMS.values() for name in option_names(each.settings)}


def take_options(given: Options, kind: type[Group]) -> Group:
    """A dataclass made of the options that it has, which are taken out of ``given``."""
    return kind(**{name: given.pop(name) for name in option_names(kind) if name in given})


def read_options(options: Options) -> ReadOptions:
    return ReadOptions(**given_options(options, option_names(ReadOptions)))


def choices(option: str, text: str, known: Sequence[str]) -> list[str]:
    """The names in a list with commas, each once."""
    names = list(dict.fromkeys(name.strip() for name in text.split(",")))
    if strays := [name for name in names if name not in known]:
        raise SettingError(
            option,
            tr("takes any of {known}, not {given}.", known=", ".join(known), given=repr(strays[0])),
        )
    return names


def check_applicable(algorithms: Sequence[str], given: Options) -> None:
    """It is an error to give an option that none of ``algorithms`` has."""
    if given.get("kernel") == "precomputed":  # columns are features here
        raise SettingError("kernel", "must be 'linear', 'poly' or 'rbf', not 'precomputed'.")
    for name, value in given.items():
        owners = [
            owner for owner, each in ALGORITHMS.items() if name in option_names(each.settings)
        ]
        if not set(owners) & set(algorithms):
            raise InputError(
                Option(name, False if value is False else None),
                tr(
                    " does not apply to the algorithm {name}. It goes with ",
                    name=tr(" or ").join(algorithms),
                ),
                Option("algorithm", owners[0]),
                "".join(tr(" or ") + owner for owner in owners[1:]) + tr("."),
            )
        if name in _KERNELS_WITH and given.get("kernel") not in _KERNELS_WITH[name]:
            first, *others = _KERNELS_WITH[name]
            rest = "".join(tr(" or ") + other for other in others)
            raise InputError(Option(name), tr(" needs "), Option("kernel", first), rest, tr("."))


def settings_of(algorithm: str, given: Options) -> Settings:
    """The algorithm's settings, from those of the options that it has."""
    kind = ALGORITHMS[algorithm].settings
    pairs = ((field.name, OPTION_OF.get(field.name, field.name)) for field in fields(kind))
    try:
        return kind(**{setting: given[name] for setting, name in pairs if name in given})
    except SettingError as error:
        raise SettingError(OPTION_OF.get(error.setting, error.setting), error.complaint) from None


class Goal(NamedTuple):
    """What a threshold is to be found for: the best "f1", or a "recall" or "precision"."""

    measure: str
    least: float = 0.0

    def __str__(self) -> str:
        return self.measure + f"={self.least:g}" * (self.measure != "f1")


def threshold_or_goal(value: Any) -> float | Goal | None:
    """
    >>> threshold_or_goal(0.3), threshold_or_goal("recall=0.8")
    (0.3, Goal(measure='recall', least=0.8))
    """
    if value is None or RANGES["threshold"].holds(value):
        return None if value is None else float(value)
    text = str(value).lower().replace(" ", "")
    if text == "f1":
        return Goal(text)
    found = re.fullmatch(r"(recall|precision)=(0?\.\d+|1(?:\.0*)?)", text)
    if not found or not float(found[2]):
        legal = "a probability from 0 to 1, f1, or a goal such as recall=0.8 or precision=0.5"
        raise SettingError("threshold", f"must be {legal}, not {value!r}.")
    return Goal(found[1], float(found[2]))


def items(given: Any) -> list[Any]:
    """An option's list. In text it has commas, and an item with a comma stands in double quotes."""
    if isinstance(given, str):
        rows = csv.reader(given.splitlines())
        return [item.strip() for row in rows for item in row if item.strip()]
    try:
        return [] if given is None else list(given)
    except TypeError:
        return [given]
