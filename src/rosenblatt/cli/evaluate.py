"""``rosenblatt evaluate``: how a model does on labelled rows."""

from pathlib import Path
from typing import Annotated

import typer

from rosenblatt.cli.options import Data, Json, ModelPath, Reading
from rosenblatt.cli.output import check_outputs, check_picture, emit_json, note_picture, say


def evaluate(
    model: ModelPath,
    data: Data,
    reading: Reading,
    plot: Annotated[
        Path | None,
        typer.Option(help="Draw the confusion matrix: .png, .svg or .pdf.", metavar="FILE"),
    ] = None,
    json: Json = False,
) -> None:
    """Measure a model on DATA: accuracy, precision, recall, F1 and the confusion matrix."""
    check_outputs([plot], [model, data])
    check_picture(plot)

    from rosenblatt.cli.applying import chunks_for, scorecard
    from rosenblatt.models.file import read_model
    from rosenblatt.render.evaluation import evaluation_lines

    saved = read_model(model)
    card = scorecard(saved, chunks_for(saved, data, reading), reading)
    if plot:
        from rosenblatt.render.quality_plots import save_confusion

        note_picture(plot, save_confusion(plot, card))
    if not json:
        say(*evaluation_lines(card))
        return
    emit_json(
        {
            "rows": card.rows,
            "accuracy": card.accuracy,
            "baseline_accuracy": card.accuracy_of_guessing(int(card.support.argmax())),
            "classes": card.classes,
            "confusion": card.confusion,
            "per_class": card.per_class(),
        }
    )
