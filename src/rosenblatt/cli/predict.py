"""``rosenblatt predict``: a label for each row, as CSV."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from rosenblatt.cli.options import Data, ModelPath, Reading
from rosenblatt.cli.output import check_outputs, note
from rosenblatt.errors import InputError
from rosenblatt.io.atomic import replacing

_TERMS_EXPLAINED = 3


def predict(
    model: ModelPath,
    data: Data,
    reading: Reading,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the CSV here.", metavar="FILE")
    ] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Add the scores.")] = False,
    copy: Annotated[
        str | None, typer.Option(help="Put these columns of DATA in front.", metavar="COLS")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each row's largest contributions.")
    ] = False,
    top: Annotated[
        int | None, typer.Option(help="How many --explain gives. Default: 3.", metavar="N", min=1)
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Leave formulas and control characters as they are.")
    ] = False,
) -> None:
    """Write a model's prediction for each row of DATA, as CSV."""
    if top and not explain:
        raise InputError("--top says how much --explain gives. Add --explain.")
    check_outputs([output], [model, data])

    from rosenblatt.cli.applying import chunks_for, scored
    from rosenblatt.cli.loading import columns_named
    from rosenblatt.io.table import distinct_names
    from rosenblatt.messages import counted, quoted
    from rosenblatt.models.file import read_model
    from rosenblatt.models.weights import weights_of
    from rosenblatt.render.explain import explanations
    from rosenblatt.render.spreadsheet import CellGuard

    saved = read_model(model)
    weights = weights_of(saved.fit.model) if explain else None
    if explain and weights is None:
        raise InputError(f"--explain needs a linear model, and {model} has a kernel or a vote.")
    score_names = (
        [f"score_{label}" for label in saved.labels] if len(saved.labels) > 2 else ["score"]
    )
    own_names = ["prediction", *score_names * scores, *["explanation"] * explain]
    # Standard output may reach a terminal through any pipe.
    cell = CellGuard(formulas=not raw, controls=not raw and not (output and _is_file(output)))
    rows = 0
    with _writer(output) as write:
        for part in scored(saved, chunks_for(saved, data, reading), reading):
            copied = columns_named(part.table, copy)
            if not rows:
                names = distinct_names(own_names + copied)[len(own_names) :] + own_names
                write(",".join(map(cell, names)) + "\n")
            columns = [
                map(cell, column.texts()[column.codes].tolist())
                for column in map(part.table.columns.__getitem__, copied)
            ]
            predicted = part.predicted.tolist()
            spelt = {place: cell(str(saved.classes[place])) for place in set(predicted)}
            columns.append(map(spelt.__getitem__, predicted))
            if scores:
                columns += [map(repr, column) for column in part.scores.T.tolist()]
            if weights:
                count = top or _TERMS_EXPLAINED
                reasons = explanations(weights[0], part.X, part.predicted, part.encoder, count)
                columns.append(map(cell, reasons))
            write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
            rows += len(predicted)
    if cell.first_formula:
        note(
            f"Cells such as {quoted(cell.first_formula)} got a leading apostrophe, so that a "
            "spreadsheet does not run them as formulas. --raw turns that off."
        )
    if cell.first_control:
        note(
            f"The control characters in cells such as {quoted(cell.first_control)} are spelt "
            "out. -o FILE and --raw keep them."
        )
    if output:
        note(f"Wrote {counted(rows, 'prediction')} to {output}.")


def _is_file(path: Path) -> bool:
    return path.is_file() or not path.exists()


@contextmanager
def _writer(output: Path | None) -> Iterator[Callable[[str], object]]:
    """CSV is UTF-8 wherever it goes, but for a console, which gets what it can show."""
    if output:
        with replacing(output) as stream:
            yield lambda text: stream.write(text.encode(errors="backslashreplace"))
    elif sys.stdout.isatty():
        yield sys.stdout.write
    else:
        yield lambda text: sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
