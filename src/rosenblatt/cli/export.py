"""``rosenblatt export``: a model as an ONNX file."""

from pathlib import Path

from rosenblatt.cli.options import ModelPath, flag, switch
from rosenblatt.cli.output import Terminal


def export(
    model: ModelPath,
    output: Path = flag("FILE.onnx", "Write the graph here.", "-o", "--output", default=...),
    probabilities: bool = switch("Add them as a third output.", "--probabilities"),
) -> None:
    """Write a model as an ONNX graph that takes the raw columns."""
    from rosenblatt.api import run_export

    run_export(model, output, probabilities, terminal := Terminal())
    terminal.note(f"Wrote {output}.")
