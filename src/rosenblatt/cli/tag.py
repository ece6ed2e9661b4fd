"""``rosenblatt tag``: tags for each word, or the words of each text."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rosenblatt.cli.options import Corpus, ModelPath, data_output, flag, switch, takes
from rosenblatt.cli.output import Terminal, print_data
from rosenblatt.common.report import without_controls
from rosenblatt.io.outputs import check_outputs, check_replaces_only

_DATA_HELP = "Text with a sentence a line, or a file such as training takes; - for standard input."
_TO_HELP = "The form of the answer. Default: that of DATA, or jsonl for -o with that ending."


@takes(Corpus)
def tag(
    model: ModelPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help=_DATA_HELP)],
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
