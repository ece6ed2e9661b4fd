"""``rosenblatt predict``: a label for each row."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any, cast

from rosenblatt.cli.options import (
    Data,
    Deciding,
    ModelPath,
    Reading,
    Threads,
    data_output,
    flag,
    switch,
    takes,
)
from rosenblatt.cli.output import Terminal, print_data
from rosenblatt.common.messages import counted
from rosenblatt.common.options import read_options
from rosenblatt.common.settings import check_ranges
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import check_outputs, check_replaces_only

_TERMS_EXPLAINED = 3


@takes(Deciding, Reading, Threads)
def predict(
    model: ModelPath,
    data: Data,
    output: Path = data_output("Write here: .csv, .tsv, .xlsx, .parquet, .json or .jsonl."),
    probabilities: bool = switch("Add the probabilities.", "--probabilities"),
    sort: bool = switch("Put the likeliest positives first, with their rows' numbers.", "--sort"),
    limit: int = flag("N", "Write only the N likeliest."),
    scores: bool = switch("Add the scores.", "--scores"),
    copy: str = flag("COLS", "Put these columns of DATA in front."),
    explain: bool = switch("Add each row's largest contributions.", "--explain"),
    top: int = flag("N", "How many --explain gives. Default: 3."),
    raw: bool = switch("Leave formulas and control characters as they are.", "--raw"),
    **options: Any,
) -> None:
    """Write a model's prediction for each row of DATA."""
    if top and not explain:
        raise InputError("--top says how much --explain gives. Add --explain.")
    check_ranges({name: n for name, n in {"top": top, "limit": limit}.items() if n is not None})
    from rosenblatt.common.threads import limited_to
    from rosenblatt.io.column import Column
    from rosenblatt.io.read import paths_of
    from rosenblatt.io.table_files import CellGuard, delimited, table_file
    from rosenblatt.models.file import read_model
    from rosenblatt.tables.predict import offering_ids, read_for, score_chunks
    from rosenblatt.tables.report.predictions import PredictionTable

    check_outputs([output], [model, *paths_of(data)])
    check_replaces_only(output, "a table")
    fitted = read_model(model).deciding(
        options.pop("positive", None), options.pop("threshold", None)
    )
    threads = limited_to(options.pop("jobs", None))
    reading, terminal, rows = read_options(options), Terminal(), 0
    # Standard output may reach a terminal through any pipe.
    guard = CellGuard(formulas=not raw, controls=not raw and not (output and _is_file(output)))
    table = PredictionTable(fitted, copy, scores, probabilities, top or _TERMS_EXPLAINED * explain)
    writer = table_file(output, guard) if output else nullcontext(delimited(print_data, guard))
    with threads, writer as write:
        chunks = read_for(fitted.encoder(), data, reading, terminal)
        scored = score_chunks(
            fitted,
            chunks if copy else offering_ids(fitted, chunks, terminal.note),
            reading,
            terminal.note,
        )
        for columns in (
            table.likeliest_first(scored, limit) if sort or limit else table.in_order(scored)
        ):
            write(columns)
            rows += len(cast(Column, columns["prediction"]).codes)
    guard.note_changes(terminal.note)
    if output:
        terminal.note(f"Wrote {counted(rows, 'prediction')} to {output}.")


def _is_file(path: Path) -> bool:
    return path.is_file() or not path.exists()
