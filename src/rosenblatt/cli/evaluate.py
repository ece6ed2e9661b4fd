"""``rosenblatt evaluate``: how a model does on labelled rows."""

from pathlib import Path
from typing import Any

from rosenblatt.cli.options import Data, Json, ModelPath, Reading, flag, takes
from rosenblatt.cli.output import Terminal, show


@takes(Reading)
def evaluate(
    model: ModelPath,
    data: Data,
    plot: Path = flag("FILE", "Draw the confusion matrix: .png, .svg or .pdf."),
    json: Json = False,
    **options: Any,
) -> None:
    """Measure a model on DATA: accuracy, precision, recall, F1 and the confusion matrix."""
    from rosenblatt.api import run_evaluate

    show(run_evaluate(model, data, options | {"plot": plot}, Terminal()), json)
