"""What ``train`` is asked to do."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.common.messages import Message, Option, hint
from rosenblatt.common.options import (
    ALGORITHM_OPTIONS,
    OPTION_OF,
    Goal,
    Options,
    ReadOptions,
    check_applicable,
    given_options,
    option_names,
    settings_of,
    take_options,
    threshold_or_goal,
)
from rosenblatt.common.settings import ALGORITHMS, check_ranges, has_probabilities
from rosenblatt.errors import InputError, SettingError
from rosenblatt.features.column_types import ColumnOptions
from rosenblatt.features.labels import check_two_classes, positive_index
from rosenblatt.io.read import Data, name_of, paths_of
from rosenblatt.models.file import read_model
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.linear_model import no_probabilities

TUNABLE = ("eta0", "max_iter")


@dataclass(frozen=True)
class Plan:
    settings: Any  # None for an estimator that is not ours
    tuned: tuple[str, ...]  # those of ``TUNABLE`` that are left open
    units: str
    positive: Any
    threshold: float | Goal | None

    @classmethod
    def of(
        cls,
        settings: Any,
        is_default: bool,
        is_scaled: bool,
        units: Any,
        positive: Any,
        threshold: Any,
    ) -> "Plan":
        """Unless all numbers are scaled, a user wants weights in their own units."""
        units = ("auto" if is_default and is_scaled else "linear") if units is None else units
        check_ranges({"units": units})
        if threshold is not None and not has_probabilities(settings):
            raise no_probabilities(Message(Option("threshold")))
        return cls(settings, TUNABLE * is_default, units, positive, threshold_or_goal(threshold))

    @property
    def seed(self) -> int:
        seed = getattr(self.settings, "random_state", None)
        return int(seed) if isinstance(seed, int | np.integer) else 0

    def positive_index(self, classes: np.ndarray) -> int | None:
        """This also checks that the classes suit a threshold."""
        if self.threshold is not None:
            check_two_classes(classes, "threshold")
        return None if self.positive is None else positive_index(classes, self.positive)


_HOLDOUT = 0.2
_EPOCHS = 100  # for all but the averaged form, which has its own
_OWN_OPTIONS = "test holdout cv split_by from_ output plot html stream resume scheduler".split()
_PLAN_OPTIONS = "algorithm scale_columns units positive threshold".split()
_SETTLED_BY_A_MODEL = "algorithm activation units scale text categorical features".split()


@dataclass(frozen=True)
class TrainConfig:
    data: Data
    paths: list[str]  # its files; none for a frame
    refits: bool  # whether a model is wanted that is fitted on all the rows
    plan: Plan
    reading: ReadOptions
    columns: ColumnOptions
    holdout: float  # 0 where there is to be none
    test: Data = None
    cv: int | None = None
    split_by: str | int | None = None
    from_: Path | None = None
    start: FittedModel | None = None  # the model in that file
    output: Path | None = None
    plot: Path | None = None
    html: Path | None = None
    stream: bool = False
    resume: bool = False
    scheduler: str | None = None

    @classmethod
    def of(cls, data: Data, options: Options, keeps_model: bool) -> "TrainConfig":
        groups = option_names(ReadOptions), option_names(ColumnOptions), ALGORITHM_OPTIONS
        given = given_options(options, _OWN_OPTIONS, _PLAN_OPTIONS, *groups)
        check_ranges({name: given[name] for name in ("cv", "holdout", "seed") if name in given})
        if "scale_columns" in given:
            if "scale" in given:
                raise InputError(hint("{scale=False} and {scale_columns} contradict each other."))
            given["scale"] = given.pop("scale_columns")
        own = {name: given.pop(name) for name in _OWN_OPTIONS if name in given}
        own |= {name: Path(own[name]) for name in own.keys() & {"output", "plot", "html", "from_"}}
        if "from_" in own:
            own["start"] = _start(own["from_"], given)
        own.setdefault("holdout", 0 if own.keys() & {"test", "cv"} else _HOLDOUT)
        reading, columns = take_options(given, ReadOptions), take_options(given, ColumnOptions)
        plan, refits = _plan(given, columns, own.get("start")), keeps_model or "output" in own
        config = cls(data, paths_of(data), refits, plan, reading, columns, **own)
        config._check()
        return config

    @property
    def settings(self) -> Any:
        """Its ``random_state`` also seeds the holdout."""
        return self.plan.settings

    @property
    def source(self) -> str:
        return name_of(self.data)

    @property
    def backend_option(self) -> Option | None:
        """The option that takes training out of memory, if any does."""
        if self.scheduler is not None:
            return Option("scheduler")
        return Option("stream", True) if self.stream or self.resume else None

    def _check(self) -> None:
        if "-" in self.paths and "-" in paths_of(self.test):
            raise InputError(hint("Standard input cannot be both the data and {test}."))
        if self.holdout and (self.test is not None or self.cv):
            other = Option("cv" if self.test is None else "test")
            raise InputError(hint("{holdout} and "), other, " both say what to measure on.")
        if self.scheduler is not None and (self.stream or self.resume):
            one = Option("stream" if self.stream else "resume", True)
            raise InputError(one, hint(" and {scheduler} are two ways to train. Give one."))
        if (way := self.backend_option) and self.cv:
            remedy = hint(". Measure with {holdout} or {test}.")
            raise InputError(hint("{cv} does not go with "), way, remedy)
        for name in ("split_by", "from_"):
            if way and getattr(self, name) is not None:
                raise InputError(
                    Option(name), " needs the rows in memory, so it does not go with ", way, "."
                )
        if self.start and isinstance(self.plan.threshold, Goal):
            raise InputError(hint("With {from_}, give {threshold} as a number."))
        if way and not self.paths:
            raise InputError(way, " reads files, and a frame is in memory already.")


def _start(path: Path, given: Options) -> FittedModel:
    for name in [name for name in _SETTLED_BY_A_MODEL if name in given]:
        raise InputError(Option(name), hint(" does not go with {from_}: the model has settled it."))
    model = read_model(path)
    if model.algorithm != "averaged" or not model.table:
        which = hint(
            "{from_} goes on from an averaged perceptron that was trained on a table, and "
        )
        raise InputError(which, f"{path} holds another kind of model.")
    return model


def _plan(given: Options, columns: ColumnOptions, start: FittedModel | None) -> Plan:
    """With no algorithm named, a margin or a step asks for the averaged perceptron."""
    wishes = [given.pop(name, None) for name in ("units", "positive", "threshold")]
    is_step = "margin" in given or given.get("activation") == "step"
    algorithm = given.pop("algorithm", "averaged" if is_step or start else "auto")
    given.pop("jobs", None)  # which bounds the whole run, and leaves no mark on the model
    if algorithm != "auto":
        own = {OPTION_OF.get(k, k): v for k, v in start.settings.items()} if start else {}
        activation = (own | given).get("activation", "step")
        if algorithm == "averaged":
            _check_activation(activation, given)
        return Plan.of(_settings(algorithm, own | given), False, True, *wishes)
    if is_step:
        raise InputError(hint("{algorithm='auto'} has the logistic activation, and no {margin}."))
    settings = _settings("averaged", {"activation": "logistic"} | given)
    plan = Plan.of(settings, True, columns.scale is True, *wishes)
    return replace(plan, tuned=tuple(n for n in TUNABLE if OPTION_OF[n] not in given))


def _check_activation(activation: Any, given: Options) -> None:
    stray, other = ("margin", "step") if activation == "logistic" else ("eta", "logistic")
    if stray in given:
        fault = f" does not apply to the algorithm averaged with its {activation} activation. "
        raise InputError(Option(stray), fault, "It goes with ", Option("activation", other), ".")


def _settings(algorithm: str, given: Options) -> Any:
    if algorithm not in ALGORITHMS:
        choices = ", ".join(map(repr, ["auto", *ALGORITHMS]))
        raise SettingError("algorithm", f"must be one of {choices}, not {algorithm!r}.")
    shuffle = given.pop("shuffle", True)  # the textbook's forms take it as their order
    check_applicable([algorithm], given)
    if not shuffle and (order := given.get("order", "cyclic")) != "cyclic":
        raise InputError(hint("{shuffle=False} and {order} contradict each other.", order=order))
    usual = {"seed": 0, "shuffle": shuffle, "order": "shuffle" if shuffle else "cyclic"}
    epochs = {} if algorithm == "averaged" else {"epochs": _EPOCHS}
    return settings_of(algorithm, usual | epochs | given)
