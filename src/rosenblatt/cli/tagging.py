"""The language engineer's commands: ``train-tagger`` and ``tag``."""

import sys
from typing import Annotated

import typer

from rosenblatt.cli.flags import JsonFlag, ModelArgument
from rosenblatt.cli.output import Terminal, note_saved_model, print_data, show
from rosenblatt.common.options import TagOptions, TrainTaggerOptions
from rosenblatt.common.report import without_controls

_CORPUS_HELP = (
    "One or more files of CoNLL-U, CoNLL columns, word/TAG, or JSON with tags or spans; "
    "- for standard input."
)
_TEXT_HELP = "Running text, or a file such as training takes; - for standard input."

CorpusArgument = Annotated[list[str], typer.Argument(metavar="DATA", help=_CORPUS_HELP)]
TextArgument = Annotated[str, typer.Argument(metavar="DATA", help=_TEXT_HELP)]


def train_tagger(data: CorpusArgument, *, json: JsonFlag = False, **keywords: object) -> None:
    """Learn to tag words, or to cut text into them, from a corpus."""
    options = TrainTaggerOptions.of(keywords)
    from rosenblatt.tagging import verbs
    from rosenblatt.tagging.report import TaggerTrainingReport

    terminal = Terminal()
    result = verbs.train_tagger(data, options, terminal)
    show(TaggerTrainingReport(result, terminal.notes), json)
    note_saved_model(terminal, options.output)


def tag(model: ModelArgument, data: TextArgument, **keywords: object) -> None:
    """Cut DATA into sentences and words, and tag them, with a model from train-tagger."""
    options = TagOptions.of(keywords)
    from rosenblatt.tagging import verbs

    terminal = Terminal()
    verbs.tag(model, data, options, terminal, _print_tagged)
    if options.output:
        terminal.note(f"Wrote {options.output}.")


def _print_tagged(text: str) -> None:
    """A terminal would obey the control characters in the user's text, so it gets none."""
    print_data(without_controls(text) if sys.stdout.isatty() else text)
