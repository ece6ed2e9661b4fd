"""``rosenblatt export``: a model as an ONNX file."""

from pathlib import Path
from typing import Annotated

import typer

from rosenblatt.cli.options import ModelPath
from rosenblatt.cli.output import check_outputs, note
from rosenblatt.errors import needs_extra
from rosenblatt.io.atomic import replacing


def export(
    model: ModelPath,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="Write the graph here.", metavar="FILE.onnx")
    ],
) -> None:
    """Write a linear model as an ONNX graph, with its scaling, filling and categories."""
    check_outputs([output], [model])
    with needs_extra("onnx", "export"):
        from rosenblatt.onnx.export import exported
    from rosenblatt.models.file import read_model

    content = exported(read_model(model), note)
    with replacing(output) as stream:
        stream.write(content)
    note(f"Wrote {output}.")
