"""The functions that Python's users call, such as ``rosenblatt.train``.

``evaluate`` and ``inspect`` take a model of rows or a tagger, and the packages of those two do not
know each other. So ``run_evaluate`` and ``run_inspect`` choose here, for the command line too.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rosenblatt.common.messages import LANGUAGES, Option, speaking
from rosenblatt.common.option_groups import Options, one_of
from rosenblatt.common.options import (
    CorpusOptions,
    EvaluateOptions,
    ExerciseOptions,
    ExportOptions,
    InspectOptions,
    QueryOptions,
    TrainOptions,
)
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import Report
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import MODEL, PICTURE, check_outputs, check_picture, check_replaces
from rosenblatt.io.read import Data, is_path, paths_of
from rosenblatt.models.file import assembling, read_any_model, write_model
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tables import verbs
from rosenblatt.tables.config import TrainConfig

if TYPE_CHECKING:
    from rosenblatt.tables.report.training import TrainingReport
    from rosenblatt.textbook.exercises import ExerciseSheet


def train(data: Data, **options: Any) -> "TrainingReport":
    """Learn to predict a column of ``data``, as ``rosenblatt train`` does.

    ``data`` is a path, a pattern, a list of paths, a built-in name or a data frame. ``options``
    are the command's flags with underscores, such as ``label="churned"`` or ``drop=["id"]``.

    The result prints as the command's report, and ``to_dict()`` gives its JSON. ``notes`` lists
    what was guessed, and ``model`` is a ``TableClassifier``, or for a quantity a
    ``TableRegressor``, fitted on all the rows.

    >>> result = train("iris", drop=["sepal width (cm)"])
    >>> result.to_dict()["features"], result.model.predict([[5.0, 1.4, 0.2]]).tolist()
    (3, ['setosa'])
    """
    reporter = Reporter()
    config = TrainConfig.of(data, TrainOptions.of(options), keeps_model=True)
    # This imports Numba, which the other functions here can do without.
    from rosenblatt.tables import train as pipeline

    report = pipeline.train(config, reporter)
    reporter.warn(stacklevel=2)
    return report


def evaluate(model: Any, data: Data, **options: Any) -> Report:
    """Measure a fitted estimator, or a model file, on labelled ``data``.

    ``data``, ``options`` and the result are as for ``train``, but the result has no ``model``.

    >>> evaluate(train("iris2d", algorithm="primal").model, "iris2d").to_dict()["confusion"]
    [[50, 0], [0, 50]]
    """
    reporter = Reporter()
    report = run_evaluate(model, data, options, reporter)
    reporter.warn(stacklevel=2)
    return report


def to_onnx(
    model: Any, path: str | PathLike[str], *, probabilities: bool = False, force: bool = False
) -> list[str]:
    """Write a linear estimator, or a model file, as ONNX. Returns notes on how to feed it.

    ``model`` may also be a ``Pipeline`` that ends in such an estimator. Its input is float64.
    Without ``force``, only an empty file or an earlier export is replaced.
    """
    options = ExportOptions(output=Path(path), probabilities=probabilities, force=force)
    reporter = Reporter()
    verbs.export_graph(model, options, reporter)
    reporter.warn(stacklevel=2)
    return reporter.notes


def to_sql(model: object, *, dialect: str = "duckdb", table: str = "data") -> str:
    """A linear estimator, or a model file, as one SELECT that adds predictions to a table's rows.

    ``dialect`` is duckdb, sqlite, postgres, bigquery, snowflake, spark or mysql.
    """
    reporter = Reporter()
    text = verbs.export_query(model, QueryOptions(dialect=dialect, table=table), reporter)
    reporter.warn(stacklevel=2)
    return text


def exercise(*, lang: str = "en", **options: object) -> "ExerciseSheet":
    """Invent problems that can be worked by hand, as ``rosenblatt exercise`` does.

    ``options`` are ``count``, ``seed``, ``algorithm``, ``output`` and ``force``. The result prints
    as the sheet and its key, and ``to_dict()`` gives the command's JSON.

    >>> problems = exercise(count=2, seed=7).exercises
    >>> len(problems), 4 <= problems[0].updates <= 10
    (2, True)
    """
    one_of(*LANGUAGES).check("lang", lang)
    from rosenblatt.textbook.verbs import exercise as invent

    with speaking(lang):
        return invent(ExerciseOptions.of(options), Reporter())


def save(estimator: Any, path: str | PathLike[str], *, force: bool = False) -> None:
    """Write a fitted estimator to a model file, which holds no code and no pickle.

    Without ``force``, only an empty file or a model is replaced. If anything fails, a file that was
    already at ``path`` stays as it was.
    """
    check_replaces(Path(path), MODEL, force)
    write_model(verbs.model_of_estimator(estimator), Path(path))


def load(path: str | PathLike[str]) -> Any:
    """Read a model file. One from ``rosenblatt train`` gives a table's estimator.

    >>> import tempfile, rosenblatt
    >>> model = rosenblatt.PrimalPerceptron().fit([[1], [2]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/tiny.model")
    ...     load(f"{folder}/tiny.model").predict([[5]]).tolist()
    ['yes']
    """
    from rosenblatt.estimators.base import estimator_of
    from rosenblatt.estimators.table import TableClassifier
    from rosenblatt.estimators.table_regressor import TableRegressor

    model = read_any_model(Path(path))
    with assembling(Path(path)):
        if isinstance(model, SequenceModel):
            from rosenblatt.estimators.sequence import tagger_of

            return tagger_of(model)
        if model.quantity:
            return TableRegressor._from_model(model)
        return TableClassifier._from_model(model) if model.table else estimator_of(model)


def run_evaluate(model: Any, data: Data, keywords: Options, reporter: Reporter) -> Report:
    """Measure a model of either kind.

    The options are still keywords, because their ranges depend on that kind: ``format="conll"``
    is legal only for a tagger.
    """
    fitted = verbs.model_of(model)
    model_path = Path(model) if is_path(model) else None
    if isinstance(fitted, SequenceModel):
        return _evaluate_tagger(fitted, model_path, data, keywords, reporter)
    return verbs.evaluate(fitted, model_path, data, EvaluateOptions.of(keywords), reporter)


def run_inspect(model_path: Path, options: InspectOptions, reporter: Reporter) -> Report:
    """Describe a model file of either kind."""
    check_picture(options.plot)
    check_outputs([(options.plot, PICTURE)], [model_path], options.force)
    model = read_any_model(model_path)
    if not isinstance(model, SequenceModel):
        return verbs.inspect(model, options, reporter)
    from rosenblatt.tagging.report import TaggerSummary

    _refuse_for_a_tagger({"plot": options.plot, "positive": options.positive})
    return TaggerSummary(model, options.top)


def _evaluate_tagger(
    model: SequenceModel, model_path: Path | None, data: Data, keywords: Options, reporter: Reporter
) -> Report:
    from rosenblatt.tagging.report import TaggingReport
    from rosenblatt.tagging.verbs import evaluate_tagger

    given = dict(keywords)
    given.pop("jobs", None)  # Tagging takes one thread, whatever is allowed.
    own: Options = {name: given.pop(name, None) for name in ("lexicon", "errors", "force")}
    reading = CorpusOptions.take(given)
    _refuse_for_a_tagger(given)
    paths = paths_of(data)
    if not paths:
        raise InputError("A tagger is measured on files. For lists of words, call its score.")
    scores = evaluate_tagger(model, model_path, paths, reading, EvaluateOptions.of(own), reporter)
    return TaggingReport(scores, reporter.notes)


def _refuse_for_a_tagger(options: Options) -> None:
    """These options are for a model of rows, so none of them may be given."""
    for name, value in options.items():
        if value is not None:
            raise InputError(Option(name), " does not apply to a model of sentences.")
