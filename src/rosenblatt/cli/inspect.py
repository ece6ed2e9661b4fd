"""``rosenblatt inspect``: what a model file holds."""

from rosenblatt.cli.options import Json, ModelPath, flag
from rosenblatt.cli.output import show


def inspect(
    model: ModelPath,
    top: int = flag("N", "How many features to list for each class.", default=10),
    json: Json = False,
) -> None:
    """Describe a model, and list the strongest features of each class."""
    from rosenblatt.models.file import read_model
    from rosenblatt.render.summary import ModelSummary

    show(ModelSummary(read_model(model), top), json)
