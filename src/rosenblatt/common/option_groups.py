"""How an option is declared and checked. The options themselves are in ``options.py``."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from difflib import get_close_matches
from enum import Enum
from functools import cache
from keyword import iskeyword
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    NamedTuple,
    Self,
    TypeGuard,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from rosenblatt.common.messages import tr, translated
from rosenblatt.errors import SettingError

#: Options by name, as Python's keywords give them. Their values are not checked yet.
Options = dict[str, Any]


# Legal values


class Range(NamedTuple):
    """The legal values of an option, in words and as a test."""

    words: str
    holds: Callable[[object], bool]

    def check(self, name: str, value: object) -> None:
        if not self.holds(value):
            legal = translated(self.words)
            complaint = tr("must be {legal}, not {value}.", legal=legal, value=repr(value))
            raise SettingError(name, complaint)

    def or_none(self) -> "Range":
        return Range(f"{self.words}, or None", lambda value: value is None or self.holds(value))

    def or_callable(self) -> "Range":
        words = f"{self.words}, or a callable"
        return Range(words, lambda value: callable(value) or self.holds(value))


def one_of(*names: str) -> Range:
    words = "one of " + ", ".join(repr(name) for name in names)
    return Range(words, lambda value: isinstance(value, str) and value in names)


def whole_from(least: int) -> Range:
    words = f"a whole number from {least}"
    return Range(words, lambda value: _is_whole(value) and value >= least)


def numbers(words: str, test: Callable[[float], bool]) -> Range:
    """The finite numbers that pass ``test``."""
    return Range(words, lambda value: is_number(value) and test(value))


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float | int | Real) and math.isfinite(value)


def _is_whole(value: object) -> TypeGuard[int]:
    return isinstance(value, int | Integral)


def _is_boolean(value: object) -> bool:
    return type(value).__name__ == "bool"  # NumPy's boolean has this name too.


def _is_probability(value: object) -> bool:
    return is_number(value) and not _is_boolean(value) and 0 <= value <= 1


def _is_seconds(value: object) -> bool:
    """Infinity is legal here, and means no limit."""
    return isinstance(value, Real) and not _is_boolean(value) and float(value) > 0


def _is_seed(value: object) -> bool:
    return _is_whole(value) and 0 <= value < 2**32


def _is_seed_or_generator(value: object) -> bool:
    return _is_seed(value) or hasattr(value, "randint")


def _is_start(value: object) -> bool:
    if isinstance(value, str):
        return value == "random"
    return is_number(value) or hasattr(value, "__len__")


BOOLEAN = Range("True or False", _is_boolean)
COUNT = whole_from(1)
NATURAL = whole_from(0)
POSITIVE = numbers("a number above 0", lambda x: x > 0)
NOT_NEGATIVE = numbers("a number from 0", lambda x: x >= 0)
PROBABILITY = Range("a probability from 0 to 1", _is_probability)
SHARE = numbers("above 0 and below 1, such as 0.9", lambda x: 0 < x < 1)
SECONDS = Range("a number of seconds above 0", _is_seconds)
SEED = Range("a whole number from 0 to 2**32 - 1", _is_seed)
RANDOM_STATE = Range(f"{SEED.words}, a RandomState", _is_seed_or_generator).or_none()
START = Range("a number, an array or 'random'", _is_start)
JOBS = Range("a count, or -1 for all cores", lambda value: _is_whole(value) and value != 0)


# How an option is declared


class Unset(Enum):
    """The default of an option for which None is a value, and so cannot mean "not given"."""

    UNSET = "unset"


class Declaration(NamedTuple):
    """All that is known of one option. ``option`` explains the fields."""

    default: object
    metavar: str | None
    help: str
    legal: Range | None
    settings: tuple[str, ...]
    short: str | None
    opposite: str | None
    opposite_only: bool
    parse: Callable[[str], object] | None
    # The group fills in these three, from the field and from its own heading.
    name: str = ""
    types: tuple[object, ...] = ()
    heading: str | None = None

    def is_given(self, value: object) -> bool:
        """Whether a value says something. The default does not, and None stands for it."""
        if value is self.default:
            return False
        return value is not None or self.default is Unset.UNSET


def option(
    default: object,
    metavar: str | None,
    help: str,
    *,
    legal: Range | None = None,
    settings: Sequence[str] = (),
    short: str | None = None,
    opposite: str | None = None,
    opposite_only: bool = False,
    parse: Callable[[str], object] | None = None,
) -> Any:
    """Declare a field of an ``OptionGroup`` as an option. The field gives its name and its type.

    Parameters
    ----------
    default
        Its value when it is not given. With ``MISSING`` it is required.
    metavar
        What stands for its value in the help. None for a switch, and for a ``Literal`` type.
    help
        Its line in the help, which is also the key of that line's translation.
    legal
        The range that a given value is checked against.
    settings
        The estimators' names for it, where they call it otherwise.
    short
        A second flag, such as ``-o``.
    opposite
        The name of a keyword and flag that set it to False, such as ``no_header``.
    opposite_only
        Whether the opposite is its only flag, because it is on anyway.
    parse
        Reads the flag's text, where the type does not say how.
    """
    declaration = Declaration(
        default=default,
        metavar=metavar,
        help=help,
        legal=legal,
        settings=tuple(settings),
        short=short,
        opposite=opposite,
        opposite_only=opposite_only,
        parse=parse,
    )
    return field(default=default, metadata={"option": declaration})


@dataclass_transform(kw_only_default=True, frozen_default=True)
class OptionGroup:
    """Options that belong together, which are checked when the group is made.

    A subclass is a frozen dataclass that takes keywords. Its fields are options, or other groups.
    If two groups within one declare the same name, the earlier has it. The help lists the flags in
    the order of the fields.

    >>> from rosenblatt.common.options import PredictOptions
    >>> options = PredictOptions.of({"limit": 5, "no_header": True})
    >>> options.limit, options.reading.header
    (5, False)
    """

    #: The title of the group's box in the help. With None, its flags stand under "Options".
    heading: ClassVar[str | None] = None
    __dataclass_fields__: ClassVar[dict[str, Field[object]]]

    def __init_subclass__(cls) -> None:
        # ``dataclass`` only collects the fields. The five methods below stand in for those that it
        # would compile for every group, which would add 20 ms to the start of every command.
        dataclass(init=False, repr=False, eq=False, kw_only=True)(cls)

    def __init__(self, **values: object) -> None:
        for each in fields(self):
            value = values.pop(each.name, each.default)
            if value is MISSING:
                raise SettingError(each.name, "is required.")
            object.__setattr__(self, each.name, value)
        if values:
            raise SettingError(next(iter(values)), "is no option here.")
        self.__post_init__()

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.given().items())
        return f"{type(self).__name__}({given})"

    def __post_init__(self) -> None:
        """Check the ranges, and make paths of the options that are such. A group may check more."""
        for each in self._own_declarations():
            value = getattr(self, each.name)
            if not each.is_given(value):
                continue
            if each.legal:
                each.legal.check(each.name, value)
            if each.types == (Path,):
                object.__setattr__(self, each.name, Path(value))

    @classmethod
    def of(cls, keywords: Options) -> Self:
        """Make the group from Python's keywords, or from the flags. Other names are errors."""
        return cls.take(_given(keywords, cls.declarations()))

    @classmethod
    def take(cls, given: Options) -> Self:
        """Make the group from those of ``given`` that it declares, and remove them from there."""
        values = {}
        for each in cls._own_declarations():
            if each.name in given:
                values[each.name] = given.pop(each.name)
        for name, group in cls._inner_groups().items():
            values[name] = group.take(given)
        return cls(**values)

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """The group's options by name, and then those of the groups within it."""
        found = {each.name: each for each in cls._own_declarations()}
        for group in cls._inner_groups().values():
            for name, declaration in group.declarations().items():
                found.setdefault(name, declaration)
        return found

    def given(self) -> Options:
        """The options that were given, by name, with those of the groups within."""
        found = {}
        for each in self._own_declarations():
            value = getattr(self, each.name)
            if each.is_given(value):
                found[each.name] = value
        for name in self._inner_groups():
            found |= getattr(self, name).given()
        return found

    @classmethod
    @cache
    def _own_declarations(cls) -> list[Declaration]:
        found = []
        for each in fields(cls):
            if "option" in each.metadata:
                declared = each.metadata["option"]
                types = _types_in(each.type)
                found.append(declared._replace(name=each.name, types=types, heading=cls.heading))
        return found

    @classmethod
    def _inner_groups(cls) -> dict[str, type["OptionGroup"]]:
        groups = {}
        for each in fields(cls):
            if isinstance(each.default, OptionGroup):
                groups[each.name] = type(each.default)
        return groups


def _types_in(annotation: object) -> tuple[object, ...]:
    """The types that an annotation allows, apart from None."""
    if get_origin(annotation) not in (Union, UnionType):
        return (annotation,)
    return tuple(each for each in get_args(annotation) if each is not NoneType)


def _given(keywords: Options, declared: Mapping[str, Declaration]) -> Options:
    """The keywords that say something, with ``no_header=True`` turned into ``header=False``."""
    opposites = {each.opposite: name for name, each in declared.items() if each.opposite}
    given: Options = {}
    for name, value in keywords.items():
        if iskeyword(name):
            name += "_"
        if name in opposites:
            if value:
                given[opposites[name]] = False
        elif name not in declared:
            closest = get_close_matches(name, declared, 1)
            guess = f" Is it {closest[0]}?" if closest else ""
            raise SettingError(name, f"is no option here.{guess}")
        elif declared[name].is_given(value):
            given[name] = value
    return given
