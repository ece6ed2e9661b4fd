"""The ``rosenblatt`` command: its verbs, and how a run ends."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from importlib import import_module
from itertools import pairwise
from typing import Annotated, Any

import typer

from rosenblatt import __version__
from rosenblatt.cli.output import guard_streams, spelt
from rosenblatt.common.messages import speak, tr, translated
from rosenblatt.errors import InputError, message_of
from rosenblatt.io.outputs import discard_unfinished

#: Each verb, and the module of this package that has a function of its name.
VERBS = {
    "train": "tables",
    "predict": "tables",
    "evaluate": "tables",
    "inspect": "tables",
    "export": "tables",
    "trace": "textbook",
    "sweep": "textbook",
    "separable": "textbook",
    "playground": "textbook",
    "train_tagger": "tagging",
    "tag": "tagging",
}

_BAD_INPUT = 2
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_HELP: dict[str, Any] = {"help_option_names": ["-h", "--help"]}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rosenblatt {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The perceptron: exact for students, one command for analysts. Try: rosenblatt train iris"""


def build(first: str = "") -> Any:
    """With only the verb that a command's ``first`` word names, which is quicker; else with all."""
    app = typer.Typer(
        callback=_overview,
        no_args_is_help=True,
        add_completion=False,
        context_settings=_HELP,
    )
    for verb in [each for each in VERBS if each.replace("_", "-") == first] or VERBS:
        module = import_module(f"rosenblatt.cli.{VERBS[verb]}")
        app.command(verb.replace("_", "-"))(getattr(module, verb))
    group: Any = typer.main.get_command(app)
    for command in [group, *group.commands.values()]:
        command.help = translated(command.help)
        for parameter in command.get_params(typer.Context(command, **_HELP)):
            for name in ("help", "rich_help_panel"):
                if text := getattr(parameter, name, None):
                    setattr(parameter, name, translated(text))
            if getattr(parameter, "is_flag", False):  # or the help asks for a <bool> after it
                parameter.metavar = ""
    return group


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    return copy_context().run(_run, arguments)


def _run(arguments: Sequence[str]) -> int:
    if "--lang=zh" in arguments or ("--lang", "zh") in pairwise(arguments):
        speak("zh")  # already, for the help, which is printed before any flag is read
    try:
        try:
            build(*arguments[:1]).main(list(arguments), "rosenblatt")
        except SystemExit:
            sys.stdout.flush()
            raise
    except SystemExit as end:
        # Typer takes a closed pipe for a failure, but the reader has had all it wanted.
        return 0 if isinstance(end.__context__, BrokenPipeError) else int(end.code or 0)
    except BrokenPipeError:
        return 0
    except (InputError, OSError, MemoryError) as error:
        print(tr("error: ") + spelt(_message(error)), file=sys.stderr)
        return _BAD_INPUT
    return 0


def _message(error: InputError | OSError | MemoryError) -> str:
    if isinstance(error, InputError):
        return message_of(error)
    if isinstance(error, MemoryError):
        return "Out of memory. 'rosenblatt train --stream' learns from data that does not fit."
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


def _end(signal_number: int, frame: Any) -> None:
    """End at once. Unwinding could wait on threads, or be swallowed by the compiler's callbacks."""
    discard_unfinished()
    with suppress(OSError):
        os.write(2, b"\nInterrupted.\n")
    os._exit(128 + signal_number)


def main() -> None:
    signal.signal(signal.SIGINT, _end)
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and nohup has asked for it to be ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _end)
    guard_streams()
    # Imports make many objects and no garbage. Searching them, as they come and again at the end,
    # took a sixth of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = run(sys.argv[1:])
    # What a closed pipe or a full disk left unwritten would fail again as Python ends.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()
    sys.exit(code)
