"""``rosenblatt train``: from a raw file to a model."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rosenblatt.cli.algorithms import (
    Tuning,
    check_applicable,
    number_or_word,
    settings_of,
    takes,
    tuning_flag,
)
from rosenblatt.cli.options import Data, Json, Reading
from rosenblatt.cli.output import check_outputs, check_picture, emit_json, note, note_picture, say
from rosenblatt.errors import InputError
from rosenblatt.settings import Settings

_HOLDOUT = 0.2
_EPOCHS = 100  # for all but the averaged form, which has its own


def _flag(panel: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


@dataclass(frozen=True)
class Method:
    """The algorithm, and those of its flags that only ``train`` has. None is "not given"."""

    algorithm: Annotated[
        Literal["averaged", "primal", "dual", "delta", "sklearn"],
        tuning_flag("averaged, primal, dual, delta or sklearn.", metavar="NAME"),
    ] = "averaged"
    epochs: Annotated[
        int | None, tuning_flag("At most this many. Default: 20 (averaged) or 100.", metavar="N")
    ] = None
    eta: Annotated[
        float | None, tuning_flag("The learning rate (all but averaged).", metavar="X")
    ] = None
    seed: Annotated[int, tuning_flag("For the shuffles and the holdout.", metavar="N")] = 0
    class_weight: Annotated[
        Literal["balanced"] | None,
        tuning_flag("Weigh each class the same in all (averaged, sklearn).", metavar="balanced"),
    ] = None
    no_shuffle: Annotated[bool, tuning_flag("Take the rows in file order.", "--no-shuffle")] = False
    init: Annotated[
        str | None, tuning_flag("Where w or α starts (primal, dual, delta).", metavar="X|random")
    ] = None
    exact: Annotated[bool, tuning_flag("Work in fractions (primal, dual, delta).", "--exact")] = (
        False
    )
    jobs: Annotated[
        int | None, tuning_flag("Threads for the classes (primal, dual, sklearn).", metavar="N")
    ] = None
    penalty: Annotated[
        Literal["l2", "l1", "elasticnet"] | None,
        tuning_flag("l2, l1 or elasticnet (sklearn).", metavar="NAME"),
    ] = None
    alpha: Annotated[float | None, tuning_flag("Its strength (sklearn).", metavar="X")] = None
    l1_ratio: Annotated[float | None, tuning_flag("Its mix (sklearn).", metavar="X")] = None
    tol: Annotated[
        str | None, tuning_flag("The least gain that counts (sklearn).", metavar="X|none")
    ] = None
    n_iter_no_change: Annotated[
        int | None, tuning_flag("Epochs without one, to stop (sklearn).", metavar="N")
    ] = None
    early_stopping: Annotated[
        bool, tuning_flag("Judge the gain on other rows (sklearn).", "--early-stopping")
    ] = False
    validation_fraction: Annotated[
        float | None, tuning_flag("Their share (sklearn).", metavar="X")
    ] = None

    def settings(self, tuning: Tuning) -> Settings:
        names = ("class_weight", "penalty", "alpha", "l1_ratio", "n_iter_no_change")
        flags = {name: getattr(self, name) for name in (*names, "validation_fraction")} | {
            "max_iter": self.epochs,
            "eta0": self.eta,
            "n_jobs": self.jobs,
            "exact": self.exact or None,
            "early_stopping": self.early_stopping or None,
        }
        given = tuning.given() | {name: value for name, value in flags.items() if value is not None}
        if self.init is not None:
            given["alpha_init" if self.algorithm == "dual" else "coef_init"] = number_or_word(
                self.init
            )
        if self.tol is not None:
            given["tol"] = None if self.tol.lower() == "none" else number_or_word(self.tol)
        check_applicable([self.algorithm], given)
        if self.no_shuffle and given.get("order", "cyclic") != "cyclic":
            raise InputError(f"--no-shuffle and --order {given['order']} contradict each other.")
        usual: dict[str, Any] = {"random_state": self.seed, "shuffle": not self.no_shuffle}
        if takes(self.algorithm, "order"):
            usual["order"] = "cyclic" if self.no_shuffle else "shuffle"
        if self.algorithm != "averaged":
            usual["max_iter"] = _EPOCHS
        return settings_of(self.algorithm, usual | given)


def train(
    data: Data,
    reading: Reading,
    method: Method,
    tuning: Tuning,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Save a model fitted on all of DATA.", metavar="MODEL"),
    ] = None,
    test: Annotated[str | None, typer.Option(help="Measure on this file.", metavar="FILE")] = None,
    holdout: Annotated[
        float | None,
        typer.Option(help="Or on this share of DATA. Default: 0.2; 0 for none.", metavar="X"),
    ] = None,
    cv: Annotated[
        int | None, typer.Option(help="Cross-validate in K folds.", metavar="K", min=2)
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(help="Draw the learning curve: .png, .svg or .pdf.", metavar="FILE"),
    ] = None,
    json: Json = False,
    text: Annotated[
        str | None, _flag("Columns", "Read these as free text.", metavar="COLS")
    ] = None,
    categorical: Annotated[
        str | None, _flag("Columns", "Read these as categories.", metavar="COLS")
    ] = None,
    scale_columns: Annotated[
        str | None, _flag("Columns", "Scale only these.", metavar="COLS")
    ] = None,
    no_scale: Annotated[bool, _flag("Columns", "Scale none.", "--no-scale")] = False,
    stream: Annotated[
        bool, _flag("Large data", "Learn from files larger than memory.", "--stream")
    ] = False,
    resume: Annotated[
        bool, _flag("Large data", "Go on from the last epoch of a broken --stream.", "--resume")
    ] = False,
    scheduler: Annotated[
        str | None, _flag("Large data", "Learn on a Dask cluster.", metavar="ADDRESS|local")
    ] = None,
) -> None:
    """Learn to predict a column of DATA, and say how well. Try: rosenblatt train iris"""
    settings = method.settings(tuning)
    if no_scale and scale_columns:
        raise InputError("--no-scale and --scale-columns contradict each other. Give one.")
    if data == test == "-":
        raise InputError("Standard input cannot be both DATA and --test.")
    share = _holdout(holdout, test, cv)
    check_outputs([output, plot], [data, test])
    check_picture(plot)

    from rosenblatt.cli.request import Request
    from rosenblatt.models.file import write_model
    from rosenblatt.render.training import training_lines, training_record

    scale = scale_columns or not no_scale
    request = Request(data, reading, settings, scale, text, categorical, test, share, cv, output)
    work: AbstractContextManager[Any]
    if stream or resume or scheduler is not None:
        from rosenblatt.cli.large import train_large

        work = train_large(request, stream=stream, resume=resume, scheduler=scheduler, plot=plot)
    else:
        from rosenblatt.cli.fitting import train_in_memory
        from rosenblatt.cli.memory_check import check_fits_in_memory

        check_fits_in_memory(data, reading)
        work = nullcontext(train_in_memory(request, with_curve=bool(plot)))
    with work as trained:
        if output:
            write_model(trained.model, output)
    if plot:
        from rosenblatt.render.quality_plots import save_learning_curve

        note_picture(plot, save_learning_curve(plot, trained))
    if json:
        emit_json(training_record(trained))
    else:
        say(*training_lines(trained))
    note(
        f"Saved the model to {output}."
        if output
        else "No model was saved. To keep it, add -o FILE."
    )


def _holdout(share: float | None, test: str | None, cv: int | None) -> float:
    if share is None:
        return 0 if test or cv else _HOLDOUT
    if share and (test or cv):
        raise InputError(f"--holdout and --{'test' if test else 'cv'} both say what to measure on.")
    if not 0 <= share < 1:
        raise InputError(f"--holdout is a share from 0 to below 1, such as 0.2, not {share:g}.")
    return share
