"""``rosenblatt train``: from a raw file to a model."""

import os
from pathlib import Path
from typing import Any

from rosenblatt.cli.options import (
    Data,
    Deciding,
    Json,
    Reading,
    Threads,
    Tuning,
    flag,
    switch,
    takes,
)
from rosenblatt.cli.output import Terminal, show
from rosenblatt.common.settings import ALGORITHMS, LEVELS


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
