"""``rosenblatt predict``: a label for each row, as CSV."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosenblatt.cli.options import Data, ModelPath, Reading, flag, switch, takes
from rosenblatt.cli.output import Terminal
from rosenblatt.errors import InputError
from rosenblatt.io.atomic import check_outputs, replacing
from rosenblatt.messages import counted
from rosenblatt.options import read_options
from rosenblatt.settings import check_ranges

_TERMS_EXPLAINED = 3


@takes(Reading)
def predict(
    model: ModelPath,
    data: Data,
    output: Path = flag("FILE", "Write the CSV here.", "-o", "--output"),
    scores: bool = switch("Add the scores.", "--scores"),
    copy: str = flag("COLS", "Put these columns of DATA in front."),
    explain: bool = switch("Add each row's largest contributions.", "--explain"),
    top: int = flag("N", "How many --explain gives. Default: 3."),
    raw: bool = switch("Leave formulas and control characters as they are.", "--raw"),
    **options: Any,
) -> None:
    """Write a model's prediction for each row of DATA, as CSV."""
    if top and not explain:
        raise InputError("--top says how much --explain gives. Add --explain.")
    check_ranges({} if top is None else {"top": top})
    check_outputs([output], [model, data])
    from rosenblatt.models.file import read_model
    from rosenblatt.pipeline.predict import read_for, score_chunks
    from rosenblatt.render.predictions import PredictionWriter
    from rosenblatt.render.spreadsheet import CellGuard

    fitted, reading, terminal = read_model(model), read_options(options), Terminal()
    # Standard output may reach a terminal through any pipe.
    guard = CellGuard(formulas=not raw, controls=not raw and not (output and _is_file(output)))
    lines = PredictionWriter(fitted, guard, copy, scores, top or _TERMS_EXPLAINED * explain)
    with _writer(output) as write:
        chunks = read_for(fitted.encoder(), data, reading, terminal)
        for chunk, its_scores in score_chunks(fitted, chunks, reading, terminal.note):
            write(lines.text(chunk, its_scores))
    guard.note_changes(terminal.note)
    if output:
        terminal.note(f"Wrote {counted(lines.rows, 'prediction')} to {output}.")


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
