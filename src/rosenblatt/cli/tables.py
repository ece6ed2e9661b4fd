"""The analyst's verbs: ``train``, ``predict``, ``evaluate``, ``inspect`` and ``export``."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any, cast

from rosenblatt.cli.options import (
    Data,
    Deciding,
    Json,
    ModelPath,
    Reading,
    Threads,
    Tuning,
    data_output,
    flag,
    switch,
    takes,
)
from rosenblatt.cli.output import Terminal, print_data, show
from rosenblatt.common.messages import counted
from rosenblatt.common.options import read_options
from rosenblatt.common.settings import ALGORITHMS, LEVELS, check_ranges
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import check_outputs, check_replaces_only


class Outputs:
    """Saving and measuring"""

    output: Path = flag("MODEL", "Save a model fitted on all of DATA.", "-o", "--output")
    test: str = flag("FILE", "Measure on this file.")
    holdout: float = flag("X", "Or on this share of DATA. Default: 0.2; 0 for none.")
    cv: int = flag("K", "Cross-validate in K folds.")
    split_by: str = flag("COL", "Hold out the latest dates, or whole groups, of this column.")
    html: Path = flag("FILE", "Write a report that opens in any browser.")
    plot: Path = flag("FILE", "Draw the learning curve: .png, .svg or .pdf.")


class Columns:
    """Columns"""

    text: str = flag("COLS", "Read these as free text.")
    categorical: str = flag("COLS", "Read these as categories.")
    scale_columns: str = flag("COLS", "Scale only these.")
    no_scale: bool = switch("Scale none.", "--no-scale")


class LargeData:
    """Large data"""

    stream: bool = switch("Learn from files larger than memory.", "--stream")
    resume: bool = switch("Go on from the last epoch of a broken --stream.", "--resume")
    scheduler: str = flag("ADDRESS|local", "Learn on a Dask cluster.")


class Algorithm:
    """The algorithm"""

    algorithm: str = flag("NAME", f"auto, {', '.join(ALGORITHMS)}. Default: auto.")
    units: str = flag("NAME", f"auto, {', '.join(LEVELS)}. Default: auto for auto, else linear.")
    from_: Path = flag("MODEL", "Go on from this model, with its columns and units.", "--from")
    epochs: int = flag("N", "At most this many. Default: chosen (auto), 20 (averaged) or 100.")
    eta: float = flag("X", "The learning rate (all but averaged with a step).")
    class_weight: str = flag("balanced", "Weigh each class the same in all (averaged, sklearn).")
    init: Any = flag("X|random", "Where w or α starts (primal, dual, delta).")
    penalty: str = flag("NAME", "l2, l1 or elasticnet (sklearn).")
    alpha: float = flag("X", "Its strength (sklearn).")
    l1_ratio: float = flag("X", "Its mix (sklearn).")
    n_iter_no_change: int = flag("N", "Epochs without a gain, to stop (sklearn).")
    early_stopping: bool = switch("Judge the gain on other rows (sklearn).", "--early-stopping")
    validation_fraction: float = flag("X", "Their share (sklearn).")


@takes(Outputs, Deciding, Columns, LargeData, Reading, Algorithm, Tuning, Threads)
def train(data: Data, json: Json = False, **options: Any) -> None:
    """Learn to predict a column of DATA, and say how well. Try: rosenblatt train iris"""
    # Arrow's own allocator keeps what each thread frees, where NumPy cannot use it. The system's
    # does not, but fragments over a long stream.
    if not options.keys() & {"stream", "resume", "scheduler"}:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from rosenblatt.api import run_train

    show(run_train(data, options, terminal := Terminal()), json)
    if "output" in options:
        terminal.note(f"Saved the model to {options['output']}.")
    else:
        terminal.note("No model was saved. To keep it, add -o FILE.")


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


@takes(Deciding, Reading, Threads)
def evaluate(
    model: ModelPath,
    data: Data,
    plot: Path = flag("FILE", "Draw a picture: .png, .svg or .pdf."),
    draw: str = flag("PANELS", "Any of confusion, roc, pr, lift, calibration. Default: confusion."),
    word: str = flag("COL", "For a tagger: the column of the words."),
    lexicon: Path = flag("FILE", "For a tagger: words or phrases to obey."),
    json: Json = False,
    **options: Any,
) -> None:
    """Measure a model on DATA: accuracy, AUC, precision, recall, confusions and thresholds."""
    from rosenblatt.api import run_evaluate

    own = {"plot": plot, "draw": draw, "word": word, "lexicon": lexicon}
    show(run_evaluate(model, data, options | own, Terminal()), json)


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


def export(
    model: ModelPath,
    output: Path = flag("FILE.onnx", "Write the graph here.", "-o", "--output", default=...),
    probabilities: bool = switch("Add them as a third output.", "--probabilities"),
) -> None:
    """Write a model as an ONNX graph that takes the raw columns."""
    from rosenblatt.api import run_export

    run_export(model, output, probabilities, terminal := Terminal())
    terminal.note(f"Wrote {output}.")
