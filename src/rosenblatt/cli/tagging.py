"""The language engineer's commands: ``train-tagger`` and ``tag``."""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from rosenblatt.cli.flags import JsonFlag, ModelArgument
from rosenblatt.cli.output import Terminal, note_saved_model, print_data, show
from rosenblatt.common.options import TagOptions, TrainTaggerOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import without_controls
from rosenblatt.io.outputs import check_outputs, check_replaces_only, replacing

_CORPUS_HELP = "CoNLL-U, CoNLL columns, or JSON Lines with tokens and tags; - for standard input."
_TEXT_HELP = "Text with a sentence a line, or a file such as training takes; - for standard input."

CorpusArgument = Annotated[str, typer.Argument(metavar="DATA", help=_CORPUS_HELP)]
TextArgument = Annotated[str, typer.Argument(metavar="DATA", help=_TEXT_HELP)]


def train_tagger(data: CorpusArgument, *, json: JsonFlag = False, **keywords: object) -> None:
    """Learn to tag words, or to cut text into them, from a corpus."""
    options = TrainTaggerOptions.of(keywords)
    from rosenblatt.common.settings import SequenceSettings
    from rosenblatt.tagging import layout, verbs
    from rosenblatt.tagging.report import TaggerTrainingReport

    config = verbs.TaggerConfig(
        data=data,
        reading=layout.CorpusOptions(**options.reading.given()),
        settings=SequenceSettings(max_iter=options.epochs, random_state=options.seed),
        segment=options.segment,
        output=options.output,
        test=options.test,
        lexicon=options.lexicon,
        from_=options.from_,
    )
    terminal = Terminal()
    result = verbs.train_tagger(config, terminal)
    show(TaggerTrainingReport(result, terminal.notes), json)
    if options.test is None:
        terminal.note("It was not measured. For that, add --test FILE.")
    note_saved_model(terminal, options.output)


def tag(model: ModelArgument, data: TextArgument, **keywords: object) -> None:
    """Tag the words of DATA, or cut its text into words, with a model from train-tagger."""
    options = TagOptions.of(keywords)
    terminal = Terminal()
    write_tags(model, data, options, terminal, _print_tagged)
    if options.output:
        terminal.note(f"Wrote {options.output}.")


def _print_tagged(text: str) -> None:
    """A terminal would obey the control characters in the user's text, so it gets none."""
    print_data(without_controls(text) if sys.stdout.isatty() else text)


def write_tags(
    model_path: Path,
    data: str,
    options: TagOptions,
    reporter: Reporter,
    print_text: Callable[[str], None],
) -> None:
    """Tag a file. The answer goes to the file ``options.output``, or else to ``print_text``."""
    output = options.output
    check_outputs([output], [model_path, data, options.lexicon])
    check_replaces_only(output, "a table")
    from rosenblatt.models.file import read_sequence_model

    model = read_sequence_model(model_path)
    from rosenblatt.tagging import layout
    from rosenblatt.tagging.tagged_files import tagged_text
    from rosenblatt.tagging.verbs import tag_file

    form = options.to
    if not form and output and ".jsonl" in output.suffixes:
        form = "jsonl"
    reading = layout.CorpusOptions(**options.reading.given())
    names_tag_column = reading.label is not None
    chunks = tag_file(model, data, reading, options.lexicon, options.confidence, reporter)
    texts = (tagged_text(model, chunk, tagged, form, names_tag_column) for chunk, tagged in chunks)
    if output:
        _write_texts(texts, output)
    else:
        for text in texts:
            print_text(text)


def _write_texts(texts: Iterable[str], path: Path) -> None:
    """Write a file of UTF-8, which is compressed if its name says so."""
    from rosenblatt.io.source import compressor_for

    open_compressed = compressor_for(path)
    with ExitStack() as stack:
        stream = stack.enter_context(replacing(path))
        if open_compressed:
            stream = stack.enter_context(open_compressed(stream, "wb"))
        for text in texts:
            stream.write(text.encode(errors="backslashreplace"))
