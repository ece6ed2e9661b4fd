"""The verbs that Python and the command line share, and the model file's two."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rosenblatt.common.messages import Option, hint
from rosenblatt.common.options import Options, choices, read_options, take_options
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import Report
from rosenblatt.common.settings import check_ranges
from rosenblatt.common.threads import limited_to
from rosenblatt.errors import InputError, needs_extra
from rosenblatt.io.outputs import (
    QUALITY_PANELS,
    check_outputs,
    check_picture,
    check_replaces_only,
    replacing,
)
from rosenblatt.io.read import Data, is_path, name_of, paths_of
from rosenblatt.models.file import assembling, of_rows, read_any_model, write_model
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.predict import measure_chunks, read_for
from rosenblatt.tables.repeats import note_training_rows
from rosenblatt.tables.report.evaluation import EvaluationReport
from rosenblatt.tables.report.summary import ModelSummary

if TYPE_CHECKING:
    from rosenblatt.tables.report.training import TrainingReport


def train(data: Data, **options: Any) -> "TrainingReport":
    """Learn to predict a column of ``data``, as ``rosenblatt train`` does.

    ``data`` is a path, a pattern, a list of paths, a built-in name or a data frame. ``options``
    are the command's flags with underscores, such as ``label="churned"`` or ``drop=["id"]``.

    The result prints as the command's report, and ``to_dict()`` gives its JSON. ``notes`` lists
    what was guessed, and ``model`` is a ``TableClassifier`` fitted on all the rows.

    >>> result = train("iris", drop=["sepal width (cm)"])
    >>> result.to_dict()["features"], result.model.predict([[5.0, 1.4, 0.2]]).tolist()
    (3, ['setosa'])
    """
    report = run_train(data, options, reporter := Reporter(), keeps_model=True)
    reporter.warn(stacklevel=2)
    return report


def evaluate(model: Any, data: Data, **options: Any) -> Report:
    """Measure a fitted estimator, or a model file, on labelled ``data``.

    ``data``, ``options`` and the result are as for ``train``, but the result has no ``model``.

    >>> evaluate(train("iris2d", algorithm="primal").model, "iris2d").to_dict()["confusion"]
    [[50, 0], [0, 50]]
    """
    report = run_evaluate(model, data, options, reporter := Reporter())
    reporter.warn(stacklevel=2)
    return report


def to_onnx(model: Any, path: str | PathLike[str], *, probabilities: bool = False) -> list[str]:
    """Write a linear estimator, or a model file, as ONNX. Returns notes on how to feed it."""
    run_export(model, Path(path), probabilities, reporter := Reporter())
    reporter.warn(stacklevel=2)
    return reporter.notes


def save(estimator: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to a model file, which holds no code and no pickle.

    If anything fails, a file that was already at ``path`` stays as it was.
    """
    check_replaces_only(Path(path), "a model")
    write_model(_of_estimator(estimator), Path(path))


def load(path: str | PathLike[str]) -> Any:
    """Read a model file. One from ``rosenblatt train`` gives a ``TableClassifier``.

    >>> import tempfile, rosenblatt
    >>> model = rosenblatt.PrimalPerceptron().fit([[1], [2]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/tiny.model")
    ...     load(f"{folder}/tiny.model").predict([[5]]).tolist()
    ['yes']
    """
    from rosenblatt.estimators.base import estimator_of
    from rosenblatt.estimators.table import TableClassifier

    model = read_any_model(Path(path))
    with assembling(Path(path)):
        if isinstance(model, SequenceModel):
            from rosenblatt.estimators.sequence import tagger_of

            return tagger_of(model)
        return TableClassifier._from_model(model) if model.table else estimator_of(model)


def run_train(
    data: Data, options: Options, reporter: Reporter, keeps_model: bool = False
) -> "TrainingReport":
    with limited_to(options.get("jobs")):
        return _train(TrainConfig.of(data, options, keeps_model), reporter)


def _train(config: TrainConfig, reporter: Reporter) -> "TrainingReport":
    check_picture(config.plot)
    from rosenblatt.tables.report.training import TrainingReport
    from rosenblatt.tables.train import train_model

    result = train_model(config, reporter)
    if config.plot:
        from rosenblatt.tables.report.quality_plots import save_learning_curve

        save_learning_curve(config.plot, result, reporter.note)
    report = TrainingReport(result, reporter.notes)
    if config.html:
        from rosenblatt.tables.report.page import write_report

        write_report(config.html, report, result, reporter)
    return report


def run_evaluate(model: Any, data: Data, options: Options, reporter: Reporter) -> Report:
    if isinstance(fitted := _fitted(model), SequenceModel):
        return _evaluate_tagger(fitted, data, options, reporter)
    options = dict(options)
    for name in [name for name in ("word", "lexicon") if options.pop(name, None) is not None]:
        raise InputError(Option(name), " applies only to a model from 'rosenblatt train-tagger'.")
    plot, draw, jobs, *decision = (
        options.pop(k, None) for k in ("plot", "draw", "jobs", "positive", "threshold")
    )
    reading, plot = read_options(options), Path(plot) if plot else None
    check_outputs([plot], [model if is_path(model) else None, *paths_of(data)])
    check_picture(plot)
    if draw and not plot:
        raise InputError(hint("{draw} says what {plot} shows. Add that."))
    panels = choices(
        "draw", draw if isinstance(draw, str) else ",".join(draw or ["confusion"]), QUALITY_PANELS
    )
    fitted = fitted.deciding(*decision)
    if "calibration" in panels:
        fitted.require_probabilities(hint("{draw='calibration'}"))
    known = fitted.description.rows if fitted.description else None
    chunks = read_for(fitted.encoder(), data, reading, reporter)
    with limited_to(jobs):
        measured = measure_chunks(fitted, known, chunks, reading, reporter.note)
    if known:
        note_training_rows(measured.repeats, known, name_of(data), reporter.note)
    if plot:
        from rosenblatt.tables.report.quality_plots import save_quality

        save_quality(plot, measured, panels, reporter.note)
    return EvaluationReport(measured, reporter.notes)


def _evaluate_tagger(
    model: SequenceModel, data: Data, options: Options, reporter: Reporter
) -> Report:
    from rosenblatt.tagging.layout import CorpusOptions
    from rosenblatt.tagging.report import TaggingReport
    from rosenblatt.tagging.verbs import evaluate_tagger

    given = {name: value for name, value in options.items() if value is not None}
    given.pop("jobs", None)  # tagging takes one thread
    lexicon, reading = given.pop("lexicon", None), take_options(given, CorpusOptions)
    _check_of_tables(given)
    if len(paths := paths_of(data)) != 1:
        raise InputError("A tagger is measured on one file. For lists of words, call its score.")
    return TaggingReport(
        evaluate_tagger(model, paths[0], reading, lexicon, reporter), reporter.notes
    )


def _check_of_tables(options: Options) -> None:
    for name in [name for name, value in options.items() if value is not None]:
        raise InputError(Option(name), " does not apply to a model of sentences.")


def run_inspect(
    model: Path, top: int, plot: Path | None, positive: Any, reporter: Reporter
) -> Report:
    check_outputs([plot], [model])
    if isinstance(fitted := read_any_model(model), SequenceModel):
        from rosenblatt.tagging.report import TaggerSummary

        _check_of_tables({"plot": plot, "positive": positive})
        check_ranges({"top": top})
        return TaggerSummary(fitted, top)
    summary = ModelSummary(fitted.deciding(positive), top)
    if plot:
        summary._plot(plot, reporter.note)
    return summary


def run_export(model: Any, path: Path, probabilities: bool, reporter: Reporter) -> None:
    check_outputs([path], [model if is_path(model) else None])
    check_replaces_only(path)
    with needs_extra("onnx", "Export to ONNX"):
        from rosenblatt.tables.export.onnx import exported
    content = exported(
        of_rows(_fitted(model), str(model) if is_path(model) else "This"),
        reporter.note,
        probabilities,
    )
    with replacing(path) as stream:
        stream.write(content)


def _fitted(model: Any) -> FittedModel | SequenceModel:
    return read_any_model(Path(model)) if is_path(model) else _of_estimator(model)


def _of_estimator(estimator: Any) -> FittedModel | SequenceModel:
    if not hasattr(estimator, "_to_model"):
        raise InputError(f"This takes a rosenblatt estimator, not a {type(estimator).__name__}.")
    return estimator._to_model()
