"""``rosenblatt train-tagger``: from a corpus file to a tagger or a segmenter."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rosenblatt.cli.options import Corpus, Json, flag, switch, takes
from rosenblatt.cli.output import Terminal, show
from rosenblatt.common.settings import SequenceSettings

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
