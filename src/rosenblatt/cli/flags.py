"""Turning the declared options into a verb's flags, and the given flags into Python's keywords."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, cast

import typer

from rosenblatt.cli.output import ClosedOutputError, Terminal, flag_named
from rosenblatt.common.option_groups import Declaration, OptionGroup, Unset
from rosenblatt.common.options import items

Verb = Callable[..., None]

DATA_HELP = (
    "One or more files, a pattern in quotes, - for standard input, or a built-in set: iris, "
    "iris2d, iris2d-overlap, textbook, and, or, xor."
)
DataArgument = Annotated[list[str], typer.Argument(metavar="DATA", help=DATA_HELP)]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

#: The options that name a file to write.
_FILE_OUTPUTS = ("output", "plot", "html")


def with_flags(verb: Verb, group: type[OptionGroup]) -> Verb:
    """Give a verb a flag for each option of ``group``. It gets the given ones as ``**keywords``.

    Typer reads a verb's flags from its signature, so the verb is wrapped in a function that has
    the signature that Typer needs. The verb's keyword-only parameters, such as ``json``, come last.
    """
    own = inspect.signature(verb).parameters.values()
    arguments = [each for each in own if each.kind is each.POSITIONAL_OR_KEYWORD]
    flags = [_parameter(declaration) for declaration in group.declarations().values()]
    last_flags = [each for each in own if each.kind is each.KEYWORD_ONLY]
    parameters = [*arguments, *flags, *last_flags]

    @functools.wraps(verb)
    def command(**values: object) -> None:
        for flag in flags:
            typer_option = flag.default
            if values[flag.name] is typer_option.default:
                del values[flag.name]
            elif flag.annotation == list[str]:
                values[flag.name] = _joined_columns(cast(list[str], values[flag.name]))
        _run(verb, values)

    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _joined_columns(texts: list[str]) -> str | list[str]:
    """All the columns of a flag that was given several times. A second must not undo the first."""
    if len(texts) == 1:
        return texts[0]
    return [column for text in texts for column in items(text)]


def _run(verb: Verb, values: dict[str, object]) -> None:
    """Call a verb. A closed standard output is no failure if the verb has written files."""
    try:
        verb(**values)
        sys.stdout.flush()
    except ClosedOutputError as error:
        if not any(values.get(name) for name in _FILE_OUTPUTS):
            raise
        # What is still in the buffer goes nowhere, so that it does not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        Terminal().note(f"{error} The files that were asked for are written.")


def _parameter(option: Declaration) -> inspect.Parameter:
    """The parameter from which Typer makes an option's flag."""
    name = option.name
    flag = flag_named(name)
    default = _typer_default(option)
    kind = _flag_type(option)
    if option.opposite and option.opposite_only:
        name = option.opposite
        flag = flag_named(name)
        default = False
    elif option.opposite:
        flag += "/" + flag_named(option.opposite)
    parser = option.parse
    if float in option.types and str in option.types:
        parser = _number_or_word
    flags = [option.short, flag] if option.short else [flag]
    info = typer.Option(
        default,
        *flags,
        metavar=option.metavar,
        help=option.help,
        rich_help_panel=option.heading,
        parser=parser,
    )
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=info, annotation=kind)


def _typer_default(option: Declaration) -> object:
    if option.default is MISSING:
        return ...  # This is how Typer is told that a flag is required.
    if option.default is Unset.UNSET:
        return None
    return option.default


def _flag_type(option: Declaration) -> object:
    """The type that a flag's text is read as: the first that the option allows.

    An option that takes text, or anything at all, gets the text as it was typed.
    """
    if option.metavar == "COLS":
        return list[str]
    if option.metavar is not None and (str in option.types or object in option.types):
        return str
    return option.types[0]


def _number_or_word(text: str) -> float | str:
    """Read a flag that takes either. The option's range refuses a word that it does not know."""
    try:
        return float(text)
    except ValueError:
        return text
