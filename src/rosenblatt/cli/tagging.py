"""The language engineer's verbs: ``train-tagger`` and ``tag``."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rosenblatt.cli.options import Corpus, Json, ModelPath, data_output, flag, switch, takes
from rosenblatt.cli.output import Terminal, print_data, show
from rosenblatt.common.report import without_controls
from rosenblatt.common.settings import SequenceSettings
from rosenblatt.io.outputs import check_outputs, check_replaces_only

_DATA_HELP = "CoNLL-U, CoNLL columns, or JSON Lines with tokens and tags; - for standard input."


@takes(Corpus)
def train_tagger(
    data: Annotated[str, typer.Argument(metavar="DATA", help=_DATA_HELP)],
    output: Path = flag("MODEL", "Save the model.", "-o", "--output"),
    test: str = flag("FILE", "Measure on this file."),
    segment: bool = switch(
        "Learn to cut text into words. DATA may be text with spaces.", "--segment"
    ),
    lexicon: Path = flag("FILE", "Words, or phrases with a tab and a tag, to use as a feature."),
    from_: Path = flag("MODEL", "Go on from this model.", "--from"),
    epochs: int = flag("N", "At most this many.", default=SequenceSettings.max_iter),
    seed: int = flag("N", "For the shuffles.", default=0),
    json: Json = False,
    **options: Any,
) -> None:
    """Learn to tag words, or to cut text into them, from a corpus."""
    settings = SequenceSettings(max_iter=epochs, random_state=seed)
    from rosenblatt.tagging import verbs
    from rosenblatt.tagging.layout import CorpusOptions
    from rosenblatt.tagging.report import TaggerTrainingReport

    config = verbs.TaggerConfig(
        data, CorpusOptions(**options), settings, segment, output, test, lexicon, from_
    )
    result = verbs.train_tagger(config, terminal := Terminal())
    show(TaggerTrainingReport(result, terminal.notes), json)
    if test is None:
        terminal.note("It was not measured. For that, add --test FILE.")
    terminal.note(
        f"Saved the model to {output}."
        if output
        else "No model was saved. To keep it, add -o FILE."
    )


_TEXT_HELP = "Text with a sentence a line, or a file such as training takes; - for standard input."
_TO_HELP = "The form of the answer. Default: that of DATA, or jsonl for -o with that ending."


@takes(Corpus)
def tag(
    model: ModelPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help=_TEXT_HELP)],
    output: Path = data_output("Write here."),
    lexicon: Path = flag("FILE", "Words to keep whole, or phrases with a tab and their tag."),
    confidence: bool = switch("Add how sure each answer is, from 0.5 to 1.", "--confidence"),
    to: Annotated[Literal["conll", "jsonl", "text"] | None, typer.Option(help=_TO_HELP)] = None,
    **options: Any,
) -> None:
    """Tag the words of DATA, or cut its text into words, with a model from train-tagger."""
    check_outputs([output], [model, data, lexicon])
    check_replaces_only(output, "a table")
    from rosenblatt.models.file import read_sequence_model

    fitted, terminal = read_sequence_model(model), Terminal()
    from rosenblatt.tagging.layout import CorpusOptions
    from rosenblatt.tagging.tagged_files import tagged_text
    from rosenblatt.tagging.verbs import tag_file

    chunks = tag_file(fitted, data, CorpusOptions(**options), lexicon, confidence, terminal)
    if not to and output and ".jsonl" in output.suffixes:
        to = "jsonl"
    texts = (tagged_text(fitted, *each, to, "label" in options) for each in chunks)
    if output:
        _write(texts, output)
        terminal.note(f"Wrote {output}.")
    else:
        for text in texts:
            print_data(without_controls(text) if sys.stdout.isatty() else text)


def _write(texts: Iterable[str], path: Path) -> None:
    from rosenblatt.io.outputs import replacing
    from rosenblatt.io.source import compressor_for

    with replacing(path) as stream, ExitStack() as stack:
        stream = (
            stack.enter_context(opener(stream, "wb"))
            if (opener := compressor_for(path))
            else stream
        )
        for text in texts:
            stream.write(text.encode(errors="backslashreplace"))
