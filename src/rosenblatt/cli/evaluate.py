"""``rosenblatt evaluate``: how a model does on labelled rows."""

from pathlib import Path
from typing import Any

from rosenblatt.cli.options import Data, Deciding, Json, ModelPath, Reading, Threads, flag, takes
from rosenblatt.cli.output import Terminal, show


@takes(Deciding, Reading, Threads)
def evaluate(
    model: ModelPath,
    data: Data,
    plot: Path = flag("FILE", "Draw a picture: .png, .svg or .pdf."),
    draw: str = flag("PANELS", "Any of confusion, roc, pr, lift, calibration. Default: confusion."),
    word: str = flag("COL", "For a tagger: the column of the words."),
    lexicon: Path = flag("FILE", "For a tagger: words or phrases to obey."),
    json: Json = False,
    **options: Any,
) -> None:
    """Measure a model on DATA: accuracy, AUC, precision, recall, confusions and thresholds."""
    from rosenblatt.api import run_evaluate

    own = {"plot": plot, "draw": draw, "word": word, "lexicon": lexicon}
    show(run_evaluate(model, data, options | own, Terminal()), json)
