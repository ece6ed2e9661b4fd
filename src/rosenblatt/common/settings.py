"""Each algorithm's settings as one frozen object, checked when it is made.

Field names and defaults are the estimators' arguments, which document them.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

from rosenblatt.common.messages import tr, translated
from rosenblatt.errors import SettingError

ORDERS = ("cyclic", "shuffle", "random_mistake", "batch")
KEEPS = ("last", "average", "pocket", "vote")
KERNELS = ("linear", "poly", "rbf", "precomputed")
ACTIVATIONS = ("step", "strict_step", "logistic")
#: The levels of association units. Each has those before it.
LEVELS = ("linear", "curves", "rules")
FORMATS = ("csv", "tsv", "xlsx", "parquet", "json", "jsonl", "libsvm", "arff", "fasttext")


class Range(NamedTuple):
    """The legal values of a setting, in words and as a test."""

    words: str
    holds: Callable[[Any], bool]

    def or_none(self) -> "Range":
        return Range(f"{self.words}, or None", lambda value: value is None or self.holds(value))

    def or_callable(self) -> "Range":
        words = f"{self.words}, or a callable"
        return Range(words, lambda value: callable(value) or self.holds(value))


def _is_number(value: Any) -> bool:
    return isinstance(value, float | int | Real) and math.isfinite(value)


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | Integral)


def _is_boolean(value: Any) -> bool:
    return type(value).__name__ == "bool"  # NumPy's too


def _is_start(value: Any) -> bool:
    if isinstance(value, str):
        return value == "random"
    return _is_number(value) or hasattr(value, "__len__")


def _is_rows(value: Any) -> bool:
    is_list = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
    return is_list and len(value) > 0 and all(_is_whole(row) and row >= 0 for row in value)


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_number, value.values()))
    return isinstance(value, str) and value == "balanced"


def _one_of(*choices: str) -> Range:
    words = "one of " + ", ".join(map(repr, choices))
    return Range(words, lambda value: isinstance(value, str) and value in choices)


_BOOLEAN = Range("True or False", _is_boolean)
_COUNT = Range("a whole number from 1", lambda value: _is_whole(value) and value >= 1)
_NATURAL = Range("a whole number from 0", lambda value: _is_whole(value) and value >= 0)
_POSITIVE = Range("a number above 0", lambda value: _is_number(value) and value > 0)
_NOT_NEGATIVE = Range("a number from 0", lambda value: _is_number(value) and value >= 0)
_START = Range("a number, an array or 'random'", _is_start)

RANGES: dict[str, Range] = {
    "activation": _one_of(*ACTIVATIONS).or_callable(),
    "alpha": _NOT_NEGATIVE,
    "alpha_init": _START,
    "cache_size": _POSITIVE,
    "class_weight": Range("'balanced' or a dict of numbers", _is_class_weight).or_none(),
    "coef0": Range("a number", _is_number),
    "coef_init": _START,
    "degree": _NATURAL,
    "early_stopping": _BOOLEAN,
    "eta0": _POSITIVE,
    "exact": _BOOLEAN,
    "fit_intercept": _BOOLEAN,
    "gamma": Range(
        "'scale', 'auto' or a number from 0",
        lambda value: _one_of("scale", "auto").holds(value) or _NOT_NEGATIVE.holds(value),
    ),
    "intercept_init": _START,
    "keep": _one_of(*KEEPS),
    "kernel": _one_of(*KERNELS).or_callable(),
    "l1_ratio": Range("between 0 and 1", lambda value: _is_number(value) and 0 <= value <= 1),
    "margin": _NOT_NEGATIVE,
    "max_iter": _COUNT,
    "n_iter_no_change": _COUNT,
    "n_jobs": Range("a count, or -1 for all cores", lambda n: _is_whole(n) and n != 0).or_none(),
    "order": Range(
        f"{_one_of(*ORDERS).words}, or a list of rows",
        lambda value: _one_of(*ORDERS).holds(value) or _is_rows(value),
    ),
    "penalty": _one_of("l2", "l1", "elasticnet").or_none(),
    "random_state": Range(
        "a whole number from 0 to 2**32 - 1, a RandomState",
        lambda value: 0 <= value < 2**32 if _is_whole(value) else hasattr(value, "randint"),
    ).or_none(),
    "shuffle": _BOOLEAN,
    "tol": _NOT_NEGATIVE.or_none(),
    "trace": _BOOLEAN,
    "validation_fraction": Range(
        "above 0 and below 1", lambda value: _is_number(value) and 0 < value < 1
    ),
    "verbose": Range(
        "a whole number from 0", lambda n: _is_boolean(n) or (_is_whole(n) and n >= 0)
    ),
    "warm_start": _BOOLEAN,
    # The verbs' own options.
    "bad_cells": _one_of("error", "missing"),
    "cv": Range("a whole number from 2", lambda value: _is_whole(value) and value >= 2),
    "day_first": _BOOLEAN,
    "decimal": _one_of(".", ","),
    "format": _one_of(*FORMATS),
    "header": _BOOLEAN,
    "holdout": Range(
        "a share from 0 to below 1, such as 0.2", lambda value: _is_number(value) and 0 <= value < 1
    ),
    "seed": Range("a whole number from 0 to 2**32 - 1", lambda n: _is_whole(n) and 0 <= n < 2**32),
    "sep": Range(
        "one character, or tab or space",
        lambda value: isinstance(value, str) and len(value) == 1 and value not in '"\r\n',
    ),
    "skip": _NATURAL,
    "time_limit": Range(
        "a number of seconds above 0",
        lambda value: isinstance(value, Real) and not _is_boolean(value) and float(value) > 0,
    ),
    "top": _COUNT,
    "limit": _COUNT,
    "threshold": Range(
        "a probability from 0 to 1", lambda p: _is_number(p) and not _is_boolean(p) and 0 <= p <= 1
    ),
    "units": _one_of("auto", *LEVELS),
}


def check_ranges(values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if not RANGES[name].holds(value):
            legal = translated(RANGES[name].words)
            raise SettingError(
                name, tr("must be {legal}, not {value}.", legal=legal, value=repr(value))
            )


def _check_activation(value: Any, legal: Range, algorithm: str) -> None:
    if not legal.holds(value):
        raise SettingError(
            "activation", f"must be {legal.words}, not {value!r}, for the {algorithm}."
        )


def has_probabilities(settings: Any) -> bool:
    return getattr(settings, "activation", None) == "logistic"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every algorithm is told."""

    algorithm: ClassVar[str]

    max_iter: int
    random_state: Any = None

    def __post_init__(self) -> None:
        check_ranges(vars(self))


@dataclass(frozen=True, kw_only=True)
class TextbookSettings(Settings):
    """What the primal form, the dual form and the delta rule share."""

    eta0: float = 1.0
    max_iter: int = 10_000
    order: Any = "cyclic"
    intercept_init: Any = 0.0
    exact: bool = False
    trace: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.order, str):  # an array would compare entry by entry
            object.__setattr__(self, "order", list(map(int, self.order)))


@dataclass(frozen=True, kw_only=True)
class PrimalSettings(TextbookSettings):
    algorithm = "primal"

    keep: str = "last"
    margin: float = 0.0
    fit_intercept: bool = True
    coef_init: Any = 0.0
    n_jobs: int | None = None


@dataclass(frozen=True, kw_only=True)
class DualSettings(TextbookSettings):
    algorithm = "dual"

    kernel: Any = "linear"
    degree: int = 3
    gamma: Any = "scale"
    coef0: float = 0.0
    cache_size: float = 200
    keep: str = "last"
    alpha_init: Any = 0.0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exact and self.kernel not in ("linear", "poly"):
            raise SettingError(
                "exact", tr("needs the linear or the poly kernel, whose values are rational.")
            )


@dataclass(frozen=True, kw_only=True)
class DeltaSettings(TextbookSettings):
    algorithm = "delta"

    activation: Any = "step"
    coef_init: Any = 0.0

    def __post_init__(self) -> None:
        legal = _one_of("step", "strict_step").or_callable()
        _check_activation(self.activation, legal, "delta rule")
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class AveragedSettings(Settings):
    algorithm = "averaged"

    max_iter: int = 20
    margin: float = 4.0
    shuffle: bool = True
    fit_intercept: bool = True
    class_weight: Any = None
    random_state: Any = 0
    activation: str = "step"
    eta0: float = 1.0

    def __post_init__(self) -> None:
        _check_activation(self.activation, _one_of("step", "logistic"), "averaged perceptron")
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class SklearnSettings(Settings):
    algorithm = "sklearn"

    penalty: str | None = None
    alpha: float = 0.0001
    l1_ratio: float = 0.15
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 0.001
    shuffle: bool = True
    verbose: int = 0
    eta0: float = 1.0
    n_jobs: int | None = None
    random_state: Any = 0
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    class_weight: Any = None
    warm_start: bool = False


@dataclass(frozen=True, kw_only=True)
class SequenceSettings(Settings):
    """For tagging, which has verbs of its own and so no line in ``ALGORITHMS``."""

    algorithm = "structured"

    max_iter: int = 8
    margin: float = 1.0
    random_state: Any = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not RANGES["seed"].holds(self.random_state or 0):  # a model file holds no generator
            raise SettingError("random_state", f"must be None or {RANGES['seed'].words}.")


class Algorithm(NamedTuple):
    """The solver and the estimator are named, not imported, since that takes a second."""

    settings: type[Settings]
    solver_module: str  # in training/solvers, with a function ``solve``
    estimator_name: str  # in the package's own namespace


ALGORITHMS = {
    "averaged": Algorithm(AveragedSettings, "averaged", "AveragedPerceptron"),
    "primal": Algorithm(PrimalSettings, "primal", "PrimalPerceptron"),
    "dual": Algorithm(DualSettings, "dual", "DualPerceptron"),
    "delta": Algorithm(DeltaSettings, "delta", "DeltaRulePerceptron"),
    "sklearn": Algorithm(SklearnSettings, "sklearn", "Perceptron"),
}
