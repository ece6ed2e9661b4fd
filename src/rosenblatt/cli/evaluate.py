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
    json: Json = False,
    **options: Any,
) -> None:
    """Measure a model on DATA: accuracy, AUC, precision, recall, confusions and thresholds."""
    from rosenblatt.api import run_evaluate

    show(run_evaluate(model, data, options | {"plot": plot, "draw": draw}, Terminal()), json)
