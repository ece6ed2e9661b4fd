"""Each algorithm's settings, as one frozen object that is checked when it is made.

A class here says which options an algorithm takes, and what their defaults are for it. The fields
have the names of the estimator's arguments. Their ranges and flags are declared in options.py.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

from rosenblatt.common.messages import Option, tr
from rosenblatt.common.option_groups import (
    BOOLEAN,
    JOBS,
    NATURAL,
    PROBABILITY,
    SEED,
    Options,
    Range,
    one_of,
)
from rosenblatt.common.options import (
    OPTION_OF,
    InspectOptions,
    SeparableOptions,
    TrainOptions,
    TrainTaggerOptions,
)
from rosenblatt.errors import InputError, SettingError

#: The kernels that use each of these options.
_KERNELS_WITH = {"degree": ("poly",), "coef0": ("poly",), "gamma": ("poly", "rbf")}


def _declared_ranges() -> dict[str, Range]:
    """The options' ranges, under the estimators' names for them where they have such."""
    ranges: dict[str, Range] = {}
    for group in (TrainOptions, InspectOptions, SeparableOptions):
        for name, declaration in group.declarations().items():
            if declaration.legal:
                ranges |= dict.fromkeys(declaration.settings or [name], declaration.legal)
    return ranges


#: The legal values of each argument of the estimators and their methods.
RANGES = _declared_ranges() | {
    # These are no options of any verb.
    "trace": BOOLEAN,
    "verbose": Range(NATURAL.words, lambda value: BOOLEAN.holds(value) or NATURAL.holds(value)),
    "warm_start": BOOLEAN,
    # For these, the range depends on who takes the value.
    "n_jobs": JOBS.or_none(),
    "seed": SEED,
    "threshold": PROBABILITY,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every algorithm is told. The estimator's docstring explains each field."""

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
        if not isinstance(self.order, str):
            # The rows become a list, because comparing an array with a name gives an array.
            object.__setattr__(self, "order", [int(row) for row in self.order])


@dataclass(frozen=True, kw_only=True)
class PrimalSettings(TextbookSettings):
    """The settings of ``PrimalPerceptron``."""

    algorithm = "primal"

    keep: str = "last"
    margin: float = 0.0
    fit_intercept: bool = True
    coef_init: Any = 0.0
    n_jobs: int | None = None


@dataclass(frozen=True, kw_only=True)
class DualSettings(TextbookSettings):
    """The settings of ``DualPerceptron``."""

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
            complaint = tr("needs the linear or the poly kernel, whose values are rational.")
            raise SettingError("exact", complaint)


@dataclass(frozen=True, kw_only=True)
class DeltaSettings(TextbookSettings):
    """The settings of ``DeltaRulePerceptron``."""

    algorithm = "delta"

    activation: Any = "step"
    coef_init: Any = 0.0

    def __post_init__(self) -> None:
        legal = one_of("step", "strict_step").or_callable()
        _check_activation(self.activation, legal, "delta rule")
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class AveragedSettings(Settings):
    """The settings of ``AveragedPerceptron``."""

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
        # The identity is for a quantity. Training sets it, so a message does not offer it.
        if self.activation != "identity":
            _check_activation(self.activation, one_of("step", "logistic"), "averaged perceptron")
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class SklearnSettings(Settings):
    """The settings of ``Perceptron``, which are scikit-learn's."""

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
    """The settings of the taggers, which have verbs of their own and are not in ``ALGORITHMS``."""

    algorithm = "structured"

    max_iter: int = TrainTaggerOptions.epochs
    margin: float = 1.0
    random_state: Any = TrainTaggerOptions.seed

    def __post_init__(self) -> None:
        super().__post_init__()
        # A model file can hold a seed, but not a generator.
        if not SEED.holds(self.random_state or 0):
            raise SettingError("random_state", f"must be None or {SEED.words}.")


class Algorithm(NamedTuple):
    """The parts of one algorithm. Two are only named, since importing them takes a second."""

    settings: type[Settings]
    #: A module of ``learning.solvers``, which has a function ``solve``.
    solver_module: str
    #: A class in the namespace ``rosenblatt``.
    estimator_name: str

    def takes(self, option: str) -> bool:
        """Whether this algorithm has a setting for the option."""
        return any(OPTION_OF.get(each.name, each.name) == option for each in fields(self.settings))


ALGORITHMS = {
    "averaged": Algorithm(AveragedSettings, "averaged", "AveragedPerceptron"),
    "primal": Algorithm(PrimalSettings, "primal", "PrimalPerceptron"),
    "dual": Algorithm(DualSettings, "dual", "DualPerceptron"),
    "delta": Algorithm(DeltaSettings, "delta", "DeltaRulePerceptron"),
    "sklearn": Algorithm(SklearnSettings, "sklearn", "Perceptron"),
}


def settings_of(algorithm: str, given: Options) -> Settings:
    """Make an algorithm's settings from those of the given options that it takes."""
    kind = ALGORITHMS[algorithm].settings
    values = {}
    for setting in fields(kind):
        option = OPTION_OF.get(setting.name, setting.name)
        if option in given:
            values[setting.name] = given[option]
    try:
        return kind(**values)
    except SettingError as error:
        option = OPTION_OF.get(error.setting, error.setting)
        raise SettingError(option, error.complaint) from None


def check_applicable(algorithms: Sequence[str], given: Options) -> None:
    """Refuse an option that none of ``algorithms`` takes, or that the kernel does not use."""
    kernel = given.get("kernel")
    if kernel == "precomputed":  # A verb's columns are features, never a kernel's values.
        raise SettingError("kernel", "must be 'linear', 'poly' or 'rbf', not 'precomputed'.")
    for name, value in given.items():
        owners = [owner for owner, algorithm in ALGORITHMS.items() if algorithm.takes(name)]
        if not set(owners) & set(algorithms):
            stray = Option(name, False) if value is False else Option(name)
            chosen = tr(" or ").join(algorithms)
            fault = tr(" does not apply to the algorithm {name}. It goes with ", name=chosen)
            raise InputError(stray, fault, *_either("algorithm", owners), tr("."))
        if name in _KERNELS_WITH and kernel not in _KERNELS_WITH[name]:
            kernels = _either("kernel", _KERNELS_WITH[name])
            raise InputError(Option(name), tr(" needs "), *kernels, tr("."))


def check_ranges(values: Mapping[str, object]) -> None:
    """Check each value against the range that ``RANGES`` has for its name."""
    for name, value in values.items():
        RANGES[name].check(name, value)


def has_probabilities(settings: object) -> bool:
    """Whether settings, or an estimator, have the logistic activation."""
    return getattr(settings, "activation", None) == "logistic"


def has_delta_rule(settings: object) -> bool:
    """Whether settings move the weights by each error: with probabilities, or for a quantity."""
    return getattr(settings, "activation", None) in ("logistic", "identity")


def _either(option: str, values: Sequence[str]) -> list[Option | str]:
    """The parts of a message that offers values, as in "--kernel poly or rbf"."""
    others = [tr(" or ") + value for value in values[1:]]
    return [Option(option, values[0]), *others]


def _check_activation(value: object, legal: Range, algorithm: str) -> None:
    """Check the activation against the narrower range of one algorithm."""
    if not legal.holds(value):
        complaint = f"must be {legal.words}, not {value!r}, for the {algorithm}."
        raise SettingError("activation", complaint)
