"""The analyst's commands: ``train``, ``predict``, ``evaluate``, ``inspect`` and ``export``."""

import os

from rosenblatt.cli.flags import DataArgument, JsonFlag, ModelArgument
from rosenblatt.cli.output import Terminal, note_saved_model, print_data, show
from rosenblatt.common.messages import counted, speak
from rosenblatt.common.options import (
    ExportOptions,
    InspectOptions,
    LargeDataOptions,
    PredictOptions,
    TrainOptions,
)


def train(data: DataArgument, *, json: JsonFlag = False, **keywords: object) -> None:
    """Learn to predict a column of DATA, and say how well. Try: rosenblatt train iris"""
    # Here the option lang is that of the page alone. The terminal's text has no translation.
    speak("en")
    options = TrainOptions.of(keywords)
    # Arrow's own allocator keeps the memory that each thread frees, where NumPy cannot use it. The
    # system's gives it back, but fragments over a long stream. Arrow chooses when it is imported.
    if options.large_data == LargeDataOptions():
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from rosenblatt.tables.config import TrainConfig

    config = TrainConfig.of(data, options)
    # This imports Numba, for which a slip in the options should not have to wait.
    from rosenblatt.tables import train as pipeline

    terminal = Terminal()
    show(pipeline.train(config, terminal), json)
    note_saved_model(terminal, options.outputs.output)


def predict(model: ModelArgument, data: DataArgument, **keywords: object) -> None:
    """Write a model's prediction for each row of DATA."""
    options = PredictOptions.of(keywords)
    from rosenblatt.tables import verbs

    terminal = Terminal()
    n_rows = verbs.predict(model, data, options, terminal, print_data)
    if options.output:
        terminal.note(f"Wrote {counted(n_rows, 'prediction')} to {options.output}.")


def evaluate(
    model: ModelArgument, data: DataArgument, *, json: JsonFlag = False, **keywords: object
) -> None:
    """Measure a model on DATA: accuracy, AUC, precision, recall, confusions and thresholds."""
    from rosenblatt.api import run_evaluate

    show(run_evaluate(model, data, keywords, Terminal()), json)


def inspect(model: ModelArgument, *, json: JsonFlag = False, **keywords: object) -> None:
    """Describe a model: its most important columns, its strongest rules and its weights."""
    options = InspectOptions.of(keywords)
    from rosenblatt.api import run_inspect

    show(run_inspect(model, options, Terminal()), json)


def export(model: ModelArgument, **keywords: object) -> None:
    """Write a model as an ONNX graph or an SQL query that takes the raw columns."""
    options = ExportOptions.of(keywords)
    from rosenblatt.tables import verbs

    terminal = Terminal()
    verbs.export(model, options, terminal)
    terminal.note(f"Wrote {options.output}.")
