"""``rosenblatt inspect``: what a model file holds."""

from typing import Annotated

import typer

from rosenblatt.cli.options import Json, ModelPath
from rosenblatt.cli.output import emit_json, say


def inspect(
    model: ModelPath,
    top: Annotated[
        int, typer.Option(help="How many features to list for each class.", metavar="N", min=1)
    ] = 10,
    json: Json = False,
) -> None:
    """Describe a model, and list the strongest features of each class."""
    from rosenblatt.models.file import read_model
    from rosenblatt.render.summary import inspection_lines, inspection_record

    saved = read_model(model)
    if json:
        emit_json(inspection_record(saved, top))
    else:
        say(*inspection_lines(saved, top))
