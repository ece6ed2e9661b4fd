"""``rosenblatt inspect``: what a model file holds."""

from pathlib import Path
from typing import Any

from rosenblatt.cli.options import Json, ModelPath, flag, takes
from rosenblatt.cli.output import Terminal, show


@takes()
def inspect(
    model: ModelPath,
    top: int = flag("N", "How many columns, rules and features to list.", default=10),
    plot: Path = flag("FILE", "Draw the top columns' curves: .png, .svg or .pdf."),
    positive: str = flag("LABEL", "Of two classes, the one that effects speak of."),
    json: Json = False,
    **options: Any,
) -> None:
    """Describe a model: its most important columns, its strongest rules and its weights."""
    from rosenblatt.api import run_inspect

    show(run_inspect(model, top, plot, positive, Terminal()), json)
