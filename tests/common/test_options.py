"""An option is declared once, and its flag, its keyword and its check follow from that."""

import inspect
from contextvars import copy_context
from dataclasses import FrozenInstanceError, fields, replace
from pathlib import Path

import pytest

import rosenblatt
from rosenblatt.cli import main
from rosenblatt.common import options
from rosenblatt.common.option_groups import COUNT, OptionGroup, option
from rosenblatt.common.options import (
    OPTION_OF,
    PredictOptions,
    ReadOptions,
    TraceOptions,
    TrainOptions,
)
from rosenblatt.common.progress import Reporter
from rosenblatt.common.settings import ALGORITHMS, RANGES, settings_of
from rosenblatt.errors import SettingError


class NewOptions(OptionGroup):
    heading = "New things"

    max_rules: int | None = option(None, "N", "Keep this many rules.", legal=COUNT)
    force: bool = option(False, None, "Write over it.")
    pruned: bool | None = option(None, None, "Whether to prune.", opposite="whole")
    into: Path | None = option(None, "FILE", "Write here.", short="-i")
    share: float | str | None = option(None, "X|auto", "A number or a word.")


class NewVerbOptions(OptionGroup):
    new: NewOptions = NewOptions()
    reading: ReadOptions = ReadOptions()


@pytest.fixture
def calls(monkeypatch):
    """Adds the verb ``new``, and lists the options that it is called with."""
    seen = []

    def new(**keywords):
        """A verb that only uses its options."""
        seen.append(NewVerbOptions.of(keywords))

    monkeypatch.setitem(main.VERBS, "new", (new, NewVerbOptions))
    return seen


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {"max_rules": None, "force": False, "whole": False}),
        ("--max-rules 3 --force", {"max_rules": 3, "force": True}),
        ("--pruned --share 0.5", {"pruned": True, "share": 0.5}),
        ("--whole --share auto", {"whole": True, "share": "auto"}),
        ("-i a.txt --no-header", {"into": "a.txt", "header": False}),
    ],
)
def test_one_declaration_gives_a_flag_and_a_keyword(cli, calls, flags, keywords):
    assert cli("new", *flags.split()).code == 0
    assert calls == [NewVerbOptions.of(keywords)]
    assert bool(calls[0].given()) == bool(flags)


def test_one_declaration_gives_the_check_and_the_help(cli, refused, calls):
    fault = "must be a whole number from 1, not 0."
    assert refused("new", "--max-rules", 0) == f"error: --max-rules {fault}"
    with pytest.raises(SettingError, match=f"max_rules {fault}"):
        NewVerbOptions.of({"max_rules": 0})
    with pytest.raises(SettingError, match=r"Is it max_rules\?"):
        NewVerbOptions.of({"max_rule": 1})
    box = cli("new", "--help").out.partition("New things")[2].partition("Reading DATA")[0]
    assert "--max-rules" in box
    assert "Keep this many rules." in box


def test_a_group_is_a_frozen_value():
    reading = ReadOptions(sep="tab", skip=2)
    assert {reading} == {replace(ReadOptions(skip=2), sep="\t")}
    assert reading != ReadOptions()
    assert repr(reading) == r"ReadOptions(sep='\t', skip=2)"
    with pytest.raises(FrozenInstanceError):
        reading.skip = 3
    with pytest.raises(SettingError, match="skp is no option"):
        ReadOptions(skp=2)
    with pytest.raises(SettingError, match="output is required"):
        options.ExportOptions()


def test_none_is_a_value_only_for_tol():
    assert TrainOptions.of({"cv": None}).given() == {}
    for tol in (None, "none"):
        assert TrainOptions.of({"tol": tol}).given() == {"tol": None}


def test_the_earlier_of_two_declarations_has_the_name():
    lesson = TraceOptions.of({"order": "1,3"}).lesson
    assert (lesson.runs.order, lesson.solver.order) == ("1,3", None)


def test_the_options_and_the_algorithms_know_each_other():
    assert tuple(ALGORITHMS) == options.ALGORITHM_NAMES
    for name in options.FitOptions.declarations() | options.SolverOptions.declarations():
        assert any(algorithm.takes(name) for algorithm in ALGORITHMS.values()), name
    assert settings_of("dual", {OPTION_OF["alpha_init"]: 2}).alpha_init == 2


@pytest.mark.parametrize("algorithm", ALGORITHMS.values(), ids=list(ALGORITHMS))
def test_an_estimators_arguments_are_its_settings(algorithm):
    estimator = getattr(rosenblatt, algorithm.estimator_name)
    arguments = inspect.signature(estimator).parameters.values()
    defaults = {each.name: each.default for each in fields(algorithm.settings)}
    assert {each.name: each.default for each in arguments} == defaults
    assert defaults.keys() <= RANGES.keys()


def test_python_can_call_what_the_commands_call(cli):
    from rosenblatt.tables.verbs import predict
    from rosenblatt.textbook.verbs import trace

    cli("train", "iris2d", "--algorithm", "averaged", "-o", "m")
    printed = []
    n_rows = predict(Path("m"), "iris2d", PredictOptions(limit=3), Reporter(), printed.append)
    assert (n_rows, "".join(printed)) == (3, cli("predict", "m", "iris2d", "--limit", 3).out)
    # A typed fraction sets the notation, which must not reach other tests.
    halves = TraceOptions(eta="1/2")
    comparison = copy_context().run(trace, "textbook", halves, Reporter(), in_full=True)
    assert comparison.trials[0].model.fit.outcome.updates == 7
