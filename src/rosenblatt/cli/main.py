"""The ``rosenblatt`` command: its verbs, and how a run starts and ends."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from itertools import pairwise
from types import FrameType
from typing import Annotated, Any

import typer

from rosenblatt import __version__
from rosenblatt.cli import tables, tagging, textbook
from rosenblatt.cli.flags import Verb, with_flags
from rosenblatt.cli.output import guard_streams, spelt
from rosenblatt.common import options
from rosenblatt.common.messages import speak, tr, translated
from rosenblatt.errors import InputError, message_of
from rosenblatt.io.outputs import discard_unfinished

#: Each verb's function and options, in the order of the help.
VERBS: dict[str, tuple[Verb, type[options.OptionGroup]]] = {
    "train": (tables.train, options.TrainOptions),
    "predict": (tables.predict, options.PredictOptions),
    "evaluate": (tables.evaluate, options.EvaluateOptions),
    "inspect": (tables.inspect, options.InspectOptions),
    "export": (tables.export, options.ExportOptions),
    "trace": (textbook.trace, options.TraceOptions),
    "sweep": (textbook.sweep, options.SweepOptions),
    "separable": (textbook.separable, options.SeparableOptions),
    "playground": (textbook.playground, options.PlaygroundOptions),
    "exercise": (textbook.exercise, options.ExerciseOptions),
    "train-tagger": (tagging.train_tagger, options.TrainTaggerOptions),
    "tag": (tagging.tag, options.TagOptions),
}

_EXIT_BAD_INPUT = 2
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_HELP_FLAGS = ["-h", "--help"]
#: The number of glibc's setting for the most heaps.
_M_ARENA_MAX = -8


def main() -> None:
    """The entry point of the process."""
    _end_on_signals()
    guard_streams()
    # Imports make many objects and no garbage. Searching those for garbage, as they come and again
    # at the end, would take a sixth of a short run. Hence this threshold, and the freeze below.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if "--stream" in sys.argv:
        _share_one_heap()
    code = run(sys.argv[1:])
    # What a closed pipe or a full disk left unwritten would fail again as Python ends.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()
    sys.exit(code)


def _share_one_heap() -> None:
    """Stop glibc from giving each thread a heap, in which it would keep tens of freed megabytes."""
    import ctypes

    if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "mallopt"):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code. Its language does not outlast it."""
    return copy_context().run(_run, arguments)


def _run(arguments: Sequence[str]) -> int:
    # The help is printed before any flag is read, so its language must be set by now.
    if "--lang=zh" in arguments or ("--lang", "zh") in pairwise(arguments):
        speak("zh")
    try:
        return _invoke(arguments)
    except BrokenPipeError:
        return 0
    except (InputError, OSError, MemoryError) as error:
        print(tr("error: ") + spelt(_message(error, arguments)), file=sys.stderr)
        return _EXIT_BAD_INPUT


def _invoke(arguments: Sequence[str]) -> int:
    """Let Typer run the command, and return the code that it would exit with."""
    first_word = arguments[0] if arguments else ""
    try:
        build(first_word).main(list(arguments), "rosenblatt")
    except SystemExit as end:
        sys.stdout.flush()
        # Typer takes a closed pipe for a failure, but its reader has had all that it wanted.
        if isinstance(end.__context__, BrokenPipeError):
            return 0
        return int(end.code or 0)
    return 0


def _message(error: InputError | OSError | MemoryError, arguments: Sequence[str]) -> str:
    if isinstance(error, InputError):
        return message_of(error)
    if isinstance(error, MemoryError):
        could_stream = arguments[0] == "train" and "--stream" not in arguments
        remedy = " --stream learns from data that does not fit." if could_stream else ""
        return f"Out of memory.{remedy}"
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


def build(first_word: str = "") -> Any:
    """Make the parser. If the command's first word is a verb, it has only that, which is faster."""
    app = typer.Typer(
        callback=_overview,
        no_args_is_help=True,
        add_completion=False,
        context_settings={"help_option_names": _HELP_FLAGS},
    )
    names = [first_word] if first_word in VERBS else list(VERBS)
    for name in names:
        verb, group = VERBS[name]
        app.command(name)(with_flags(verb, group))
    parser: Any = typer.main.get_command(app)
    for command in [parser, *parser.commands.values()]:
        _prepare_help(command)
    return parser


def _prepare_help(command: Any) -> None:
    """Put a command's help in the user's language, and show no value after a switch."""
    command.help = translated(command.help)
    context = typer.Context(command, help_option_names=_HELP_FLAGS)
    for parameter in command.get_params(context):
        if getattr(parameter, "help", None):
            parameter.help = translated(parameter.help)
        if getattr(parameter, "rich_help_panel", None):
            parameter.rich_help_panel = translated(parameter.rich_help_panel)
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""  # Otherwise the help asks for a <bool>.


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


def _end_on_signals() -> None:
    """Let Ctrl-C, a request to terminate and a hang-up each end the process cleanly."""
    signal.signal(signal.SIGINT, _end)
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP.
        # A signal that is ignored stays so, as nohup asks.
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _end)


def _end(signal_number: int, frame: FrameType | None) -> None:
    """End at once. An exception could wait on threads, or be lost in the compiler's callbacks."""
    discard_unfinished()
    with suppress(OSError):
        os.write(2, b"\nInterrupted.\n")
    os._exit(128 + signal_number)
