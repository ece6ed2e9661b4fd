"""What ``train`` is asked to do: its options, checked against each other."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rosenblatt.common.messages import Message, Option, hint
from rosenblatt.common.option_groups import Options
from rosenblatt.common.options import (
    OPTION_OF,
    Goal,
    LargeDataOptions,
    OutputOptions,
    ReadOptions,
    TrainOptions,
    threshold_or_goal,
)
from rosenblatt.common.settings import (
    Settings,
    check_applicable,
    check_ranges,
    has_probabilities,
    settings_of,
)
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions
from rosenblatt.io.read import Data, name_of, paths_of
from rosenblatt.models.file import read_model
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.linear_model import no_probabilities_error
from rosenblatt.models.quantity import Intervals
from rosenblatt.tables.steering import Direction, asked_directions

#: The settings that the default model chooses on validation rows.
TUNABLE = ("eta0", "max_iter")
_DEFAULT_HOLDOUT = 0.2
#: The most epochs of every algorithm but the averaged one, which has a default of its own.
_DEFAULT_EPOCHS = 100
#: The options that a model has settled for good, so that they do not go with ``from_``.
_SETTLED_BY_A_MODEL = (
    "algorithm",
    "activation",
    "units",
    "scale",
    "scale_columns",
    "text",
    "categorical",
    "numeric",
    "features",
    "task",
    "increasing",
    "decreasing",
    "max_rules",
)
#: The options that have no meaning for a quantity, whatever their value.
_ONLY_FOR_CLASSES = ("positive", "threshold", "class_weight", "margin", "classes")


@dataclass(frozen=True)
class ModelConfig:
    """The model that is wanted, and what is left for validation rows to choose."""

    #: None for another library's estimator inside a ``TableClassifier``.
    settings: Settings | None
    #: Those of ``TUNABLE`` that are left open.
    tuned: tuple[str, ...] = ()
    #: A level of units, or "auto" to leave it open.
    units: str = "linear"
    #: The label of the positive class, if the user has named one.
    positive: object = None
    threshold: float | Goal | None = None
    #: A model to go on from, with its columns and its units.
    start: FittedModel | None = None
    #: Whether a number past its column's training range counts as the end of that range.
    levels_off: bool = False
    #: Those of the user's options that a quantity must refuse.
    class_options: tuple[Option, ...] = ()
    #: Whether the target has something to learn from validation rows, as a quantity has.
    needs_validation: bool = False
    intervals: Intervals | None = None
    directions: tuple[Direction, ...] = ()
    max_rules: int | None = None

    @classmethod
    def of(
        cls,
        settings: Settings | None,
        *,
        is_default: bool,
        is_scaled: bool,
        units: str | None,
        positive: object = None,
        threshold: object = None,
        directions: tuple[Direction, ...] = (),
        max_rules: int | None = None,
    ) -> "ModelConfig":
        """Check the user's wishes. Only the default model is tuned."""
        if max_rules is not None:
            check_ranges({"max_rules": max_rules})
            if units is None and not (is_default and is_scaled):
                units = "rules"
        if units is None:
            # Someone who turns scaling off wants weights in the columns' own units.
            units = "auto" if is_default and is_scaled else "linear"
        check_ranges({"units": units})
        if threshold is not None and not has_probabilities(settings):
            raise no_probabilities_error(Message(Option("threshold")))
        tuned = TUNABLE if is_default else ()
        levels_off = is_default and is_scaled
        goal = threshold_or_goal(threshold)
        return cls(
            settings,
            tuned,
            units,
            positive,
            goal,
            levels_off=levels_off,
            directions=directions,
            max_rules=max_rules,
        )

    @property
    def is_validated(self) -> bool:
        """Whether anything is left for validation rows to settle."""
        is_open = self.units == "auto" or bool(self.tuned) or isinstance(self.threshold, Goal)
        return is_open or self.needs_validation

    @property
    def seed(self) -> int:
        """The seed of the splits and the samples: the learner's own, if that is a number."""
        seed = self.settings.random_state if self.settings else None
        return int(seed) if isinstance(seed, int | np.integer) else 0


@dataclass(frozen=True)
class TrainConfig:
    """The data and the options of one run of ``train``, with the defaults filled in."""

    data: Data
    #: The files of the data. A frame has none.
    paths: list[str]
    #: "classification", "regression", or None to have it told from the label.
    task: str | None
    model: ModelConfig
    columns: ColumnOptions
    reading: ReadOptions
    outputs: OutputOptions
    large_data: LargeDataOptions
    #: The file of ``model.start``.
    start_path: Path | None
    #: The share of the rows to hold out, which may be 0.
    holdout: float
    #: Whether a model is wanted that is fitted on the held-out rows too.
    refits: bool
    jobs: int | None

    @classmethod
    def of(cls, data: Data, options: TrainOptions, keeps_model: bool = False) -> "TrainConfig":
        """With ``keeps_model``, a model is fitted on all the rows even if none is saved."""
        outputs = options.outputs
        holdout = outputs.holdout
        if holdout is None:
            is_measured_otherwise = outputs.test is not None or outputs.cv is not None
            holdout = 0 if is_measured_otherwise else _DEFAULT_HOLDOUT
        columns = options.columns
        task = options.model.task
        if task is None and options.reading.classes is not None:
            task = "classification"
        config = cls(
            data=data,
            task=task,
            model=_model_config(options),
            paths=paths_of(data),
            columns=ColumnOptions(
                columns.scaled, columns.text, columns.categorical, columns.numeric
            ),
            reading=replace(options.reading, weight=options.steering.weight),
            outputs=outputs,
            large_data=options.large_data,
            start_path=options.model.from_,
            holdout=holdout,
            refits=keeps_model or outputs.output is not None,
            jobs=options.threads.jobs,
        )
        config._check_measuring()
        config._check_out_of_memory()
        return config

    @property
    def settings(self) -> Settings:
        assert self.model.settings
        return self.model.settings

    @property
    def source(self) -> str:
        """The data's name, for messages."""
        return name_of(self.data)

    @property
    def named_paths(self) -> list[str]:
        """Every path and pattern that a message of this run may name."""
        outputs = self.outputs
        paths = [*self.paths, *paths_of(outputs.test)]
        for given in (self.data, outputs.test, outputs.output, outputs.plot, self.start_path):
            items = given if isinstance(given, list | tuple) else [given]
            paths += [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
        return paths

    @property
    def out_of_memory_option(self) -> Option | None:
        """The option that takes training out of memory, if any does."""
        if self.large_data.scheduler is not None:
            return Option("scheduler")
        if self.large_data.stream or self.large_data.resume:
            return Option("stream", True)
        return None

    def _check_measuring(self) -> None:
        test = self.outputs.test
        if "-" in self.paths and "-" in paths_of(test):
            raise InputError(hint("Standard input cannot be both the data and {test}."))
        if self.holdout and (test is not None or self.outputs.cv):
            other = Option("cv" if test is None else "test")
            raise InputError(hint("{holdout} and "), other, " both say what to measure on.")
        if self.model.start and isinstance(self.model.threshold, Goal):
            raise InputError(hint("With {from_}, give {threshold} as a number."))

    def _check_out_of_memory(self) -> None:
        """Refuse what a stream or a cluster cannot do."""
        option = self.out_of_memory_option
        if option is None:
            return
        large = self.large_data
        if large.scheduler is not None and (large.stream or large.resume):
            one = Option("stream" if large.stream else "resume", True)
            raise InputError(one, hint(" and {scheduler} are two ways to train. Give one."))
        if self.outputs.cv:
            remedy = hint(". Measure with {holdout} or {test}.")
            raise InputError(hint("{cv} does not go with "), option, remedy)
        needs_memory = " needs the rows in memory, so it does not go with "
        if self.outputs.split_by is not None:
            raise InputError(Option("split_by"), needs_memory, option, ".")
        if self.start_path is not None:
            raise InputError(Option("from_"), needs_memory, option, ".")
        if not self.paths:
            raise InputError(option, " reads files, and a frame is in memory already.")


def _model_config(options: TrainOptions) -> ModelConfig:
    """The model that the options ask for."""
    start = _read_start(options)
    given = options.fit.given() | options.solver.given()
    asks_for_step = "margin" in given or given.get("activation") == "step"
    algorithm = options.model.algorithm
    if algorithm is None:
        algorithm = "averaged" if asks_for_step or start else "auto"

    if algorithm == "auto":
        if asks_for_step:
            fault = "{algorithm='auto'} has the logistic activation, and no {margin}."
            raise InputError(hint(fault))
        settings = _settings("averaged", {"activation": "logistic"} | given)
    else:
        inherited = {}
        if start:
            inherited = {OPTION_OF.get(name, name): value for name, value in start.settings.items()}
        if algorithm == "averaged" and options.model.task != "regression":
            _check_activation((inherited | given).get("activation", "step"), given)
        settings = _settings(algorithm, inherited | given)

    config = ModelConfig.of(
        settings,
        is_default=algorithm == "auto",
        is_scaled=options.columns.scaled is True,
        units=options.model.units,
        positive=options.deciding.positive,
        threshold=options.deciding.threshold,
        directions=asked_directions(options.steering.given()),
        max_rules=options.steering.max_rules,
    )
    left_open = tuple(name for name in config.tuned if OPTION_OF[name] not in given)
    return replace(config, tuned=left_open, start=start, class_options=_class_options(options))


def _class_options(options: TrainOptions) -> tuple[Option, ...]:
    """Those of the given options that only classes have."""
    given = options.given()
    found = [Option(name) for name in _ONLY_FOR_CLASSES if name in given]
    if given.get("algorithm", "auto") not in ("auto", "averaged"):
        found.append(Option("algorithm", given["algorithm"]))
    if given.get("activation", "identity") != "identity":
        found.append(Option("activation", given["activation"]))
    return tuple(found)


def _read_start(options: TrainOptions) -> FittedModel | None:
    """The model that the option ``from_`` names, if it is given."""
    path = options.model.from_
    if path is None:
        return None
    given = options.given()
    for name in _SETTLED_BY_A_MODEL:
        if name in given:
            fault = hint(" does not go with {from_}: the model has settled it.")
            raise InputError(Option(name), fault)
    model = read_model(path)
    if model.algorithm != "averaged" or not model.table:
        raise InputError(
            hint("{from_} goes on from an averaged perceptron that was trained on a table, and "),
            f"{path} holds another kind of model.",
        )
    return model


def _check_activation(activation: object, given: Options) -> None:
    """The averaged perceptron has a margin with its step, and a rate with its logistic."""
    if activation == "identity":
        return
    is_logistic = activation == "logistic"
    stray = "margin" if is_logistic else "eta"
    if stray in given:
        fault = f" does not apply to the algorithm averaged with its {activation} activation. "
        other = Option("activation", "step" if is_logistic else "logistic")
        raise InputError(Option(stray), fault, "It goes with ", other, ".")


def _settings(algorithm: str, given: Options) -> Settings:
    """An algorithm's settings, with the defaults of ``train`` where none is given."""
    given = dict(given)
    # The textbook's algorithms have no such setting, and take it as their order.
    shuffle = given.pop("shuffle", True)
    check_applicable([algorithm], given)
    order = given.get("order", "cyclic")
    if not shuffle and order != "cyclic":
        raise InputError(hint("{shuffle=False} and {order} contradict each other.", order=order))
    defaults = {"seed": 0, "shuffle": shuffle, "order": "shuffle" if shuffle else "cyclic"}
    if algorithm != "averaged":
        defaults["epochs"] = _DEFAULT_EPOCHS
    return settings_of(algorithm, defaults | given)
