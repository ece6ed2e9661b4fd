"""``rosenblatt export``: a model as an ONNX file."""

from pathlib import Path

from rosenblatt.cli.options import ModelPath, flag
from rosenblatt.cli.output import Terminal


def export(
    model: ModelPath,
    output: Path = flag("FILE.onnx", "Write the graph here.", "-o", "--output", default=...),
) -> None:
    """Write a linear model as an ONNX graph, with its scaling, filling and categories."""
    from rosenblatt.api import run_export

    run_export(model, output, terminal := Terminal())
    terminal.note(f"Wrote {output}.")
