"""What ``train`` is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosenblatt.errors import InputError, SettingError
from rosenblatt.io.parts import Data, name_of, paths_of
from rosenblatt.messages import Option, hint
from rosenblatt.options import (
    ALGORITHM_OPTIONS,
    Options,
    ReadOptions,
    check_applicable,
    given_options,
    option_names,
    settings_of,
    take_options,
)
from rosenblatt.preprocessing.column_types import ColumnOptions
from rosenblatt.settings import ALGORITHMS, check_ranges

_HOLDOUT = 0.2
_EPOCHS = 100  # for all but the averaged form, which has its own
_OWN_OPTIONS = "algorithm scale_columns test holdout cv output plot stream resume scheduler".split()


@dataclass(frozen=True)
class TrainConfig:
    data: Data
    paths: list[str]  # its files; none for a frame
    refits: bool  # whether a model is wanted that is fitted on all the rows
    settings: Any  # its random_state also seeds the holdout
    reading: ReadOptions
    columns: ColumnOptions
    holdout: float  # 0 where there is to be none
    test: Data = None
    cv: int | None = None
    output: Path | None = None
    plot: Path | None = None
    stream: bool = False
    resume: bool = False
    scheduler: str | None = None

    @classmethod
    def of(cls, data: Data, options: Options, keeps_model: bool) -> "TrainConfig":
        groups = option_names(ReadOptions), option_names(ColumnOptions), ALGORITHM_OPTIONS
        given = given_options(options, _OWN_OPTIONS, *groups)
        check_ranges({name: given[name] for name in ("cv", "holdout", "seed") if name in given})
        if "scale_columns" in given:
            if "scale" in given:
                raise InputError(hint("{scale=False} and {scale_columns} contradict each other."))
            given["scale"] = given.pop("scale_columns")
        own = {name: given.pop(name) for name in _OWN_OPTIONS if name in given}
        own |= {name: Path(own[name]) for name in ("output", "plot") if name in own}
        own.setdefault("holdout", 0 if own.keys() & {"test", "cv"} else _HOLDOUT)
        reading, columns = take_options(given, ReadOptions), take_options(given, ColumnOptions)
        settings, refits = (
            _settings(own.pop("algorithm", "averaged"), given),
            keeps_model or "output" in own,
        )
        config = cls(data, paths_of(data), refits, settings, reading, columns, **own)
        config._check()
        return config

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
        if way and not self.paths:
            raise InputError(way, " reads files, and a frame is in memory already.")


def _settings(algorithm: str, given: Options) -> Any:
    if algorithm not in ALGORITHMS:
        choices = ", ".join(map(repr, ALGORITHMS))
        raise SettingError("algorithm", f"must be one of {choices}, not {algorithm!r}.")
    shuffle = given.pop("shuffle", True)  # the textbook's forms take it as their order
    check_applicable([algorithm], given)
    if not shuffle and (order := given.get("order", "cyclic")) != "cyclic":
        raise InputError(hint("{shuffle=False} and {order} contradict each other.", order=order))
    usual = {"seed": 0, "shuffle": shuffle, "order": "shuffle" if shuffle else "cyclic"}
    epochs = {} if algorithm == "averaged" else {"epochs": _EPOCHS}
    return settings_of(algorithm, usual | epochs | given)
