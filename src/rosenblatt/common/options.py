"""Every option of every verb, each declared once.

An option is a field of a frozen group. Its flag, its Python keyword and its check all follow from
that field::

    cv: int | None = option(None, "K", "Cross-validate in K folds.", legal=whole_from(2))

So to add an option, add such a line to a group, and read it where it is needed. The groups that
verbs share come first, and then each verb's own. ``option_groups.py`` has the machinery.
"""

import csv
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    NamedTuple,
)

from rosenblatt.common.messages import LANGUAGES, hint, tr
from rosenblatt.common.option_groups import (
    BOOLEAN,
    COUNT,
    JOBS,
    NATURAL,
    NOT_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    RANDOM_STATE,
    SECONDS,
    SEED,
    SHARE,
    START,
    OptionGroup,
    Range,
    Unset,
    is_number,
    numbers,
    one_of,
    option,
    whole_from,
)
from rosenblatt.errors import InputError, SettingError

if TYPE_CHECKING:
    from rosenblatt.io.table import Schema

#: A list of names or of positions from 0; or text as a flag takes it, with numbers from 1.
Columns = str | int | Sequence[str | int] | None

ALGORITHM_NAMES = ("averaged", "primal", "dual", "delta", "sklearn")
ORDERS = ("cyclic", "shuffle", "random_mistake", "batch")
KEEPS = ("last", "average", "pocket", "vote")
KERNELS = ("linear", "poly", "rbf", "precomputed")
ACTIVATIONS = ("step", "strict_step", "logistic", "identity")
TASKS = ("classification", "regression")
#: The values of ``units``. Each level has the features of those before it, and adds its own.
LEVELS = ("linear", "curves", "rules")
FORMATS = ("csv", "tsv", "xlsx", "parquet", "json", "jsonl", "libsvm", "arff", "fasttext")
CORPUS_FORMATS = ("conllu", "conll", "jsonl", "tagged", "text")
TRACE_PANELS = ("boundary", "data", "steps", "loss", "mean-loss", "max-loss", "epoch-loss")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_GOAL = re.compile(r"(recall|precision)=(0?\.\d+|1(?:\.0*)?)")


def _is_order(value: Any) -> bool:
    if isinstance(value, str):
        return value in ORDERS
    is_list = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
    return is_list and len(value) > 0 and all(NATURAL.holds(row) for row in value)


def _is_gamma(value: object) -> bool:
    if isinstance(value, str):
        return value in ("scale", "auto")
    return NOT_NEGATIVE.holds(value)


def _is_class_weight(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(is_number(weight) for weight in value.values())
    return isinstance(value, str) and value == "balanced"


def _is_exercise_count(value: object) -> bool:
    return COUNT.holds(value) and value in range(1, 1_001)


def _is_separator(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in '"\r\n'


def _file_or_none(name: str) -> Path | None:
    """Read the ``-o`` of a verb that prints its data if no file is named, as it does for ``-``."""
    return None if name == "-" else Path(name)


def _force_option() -> bool:
    """Declare ``force``, which every verb that writes a file has."""
    help = "Replace a file even if it is no earlier output of this kind."
    return option(False, None, help, legal=BOOLEAN)


# The groups that verbs share


class ReadOptions(OptionGroup):
    """How a table is read. None stands for "tell from the data"."""

    heading = "Reading DATA"

    label: str | int | None = option(
        None, "COL", "The label column, by name or from 1. Default: the last."
    )
    features: Columns = option(None, "COLS", "Use only these columns.")
    drop: Columns = option(None, "COLS", "Leave these columns out.")
    classes: object = option(None, "A,B", "Keep only the rows of these classes.")
    sep: str | None = option(
        None,
        "CHAR",
        "The character between cells, or tab.",
        legal=Range("one character, or tab or space", _is_separator),
    )
    decimal: str | None = option(None, ".|,", "The decimal mark.", legal=one_of(".", ","))
    day_first: bool | None = option(
        None, None, "How 01/02/2024 is read.", legal=BOOLEAN, opposite="month_first"
    )
    skip: int | None = option(
        None,
        "N",
        "Lines above the table. 0 also keeps rows of units, questions and subtotals.",
        legal=NATURAL,
    )
    header: bool | None = option(
        None, None, "Whether the first row holds names.", legal=BOOLEAN, opposite="no_header"
    )
    sheet: str | int | None = option(None, "NAME", "A workbook's sheet, by name or from 1.")
    encoding: str | None = option(None, "NAME", "If it is not UTF-8 or UTF-16.")
    bad_cells: str | None = option(
        None,
        "error|missing",
        "What a cell is that is no number or date, among those.",
        legal=one_of("error", "missing"),
    )
    format: str | None = option(
        None,
        "NAME",
        f"{', '.join(FORMATS)}. Default: told from the content.",
        legal=one_of(*FORMATS),
    )

    #: The column of the rows' weights. Only the verbs that train or measure have it as an option.
    weight: str | int | None = None

    # The last two are no options. They are set when data is read for a fitted model.
    #: The model's columns, which settle what a short file alone cannot.
    expected: "Schema | None" = None
    #: The levels of the model's categories, folded. A row that starts with one is no footer.
    levels: frozenset[str] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.sep, str) and self.sep in _SEPARATOR_NAMES:
            object.__setattr__(self, "sep", _SEPARATOR_NAMES[self.sep])
        super().__post_init__()


class CorpusOptions(OptionGroup):
    """How a corpus is read. A column is a name or a number from 1, as text; or an int from 0."""

    heading = "Reading DATA"

    word: str | int | None = option(None, "COL", "The words' column, from 1, or their key in JSON.")
    label: str | int | None = option(
        None, "COL", "The tags' column, from 1 or as in upos or misc:name; or their key in JSON."
    )
    features: Columns = option(
        None, "COLS", "Other columns to learn from, such as parts of speech."
    )
    format: str | None = option(
        None,
        "NAME",
        "conllu, conll, jsonl, tagged or text. Default: told from the content.",
        legal=Range(f"one of {', '.join(CORPUS_FORMATS)}", one_of(*CORPUS_FORMATS).holds),
    )
    encoding: str | None = option(None, "NAME", "If it is not UTF-8 or UTF-16.")


class DecidingOptions(OptionGroup):
    """How a model of classes turns its scores into a prediction."""

    heading = "Of classes"

    positive: object = option(
        None, "LABEL", "The class that scores and probabilities speak of. Default: the model's."
    )
    # The model checks its range.
    threshold: float | str | None = option(None, "X", "Predict it from this probability on.")
    min_probability: float | None = option(
        None, "X", "Give no answer where the model is less sure.", legal=PROBABILITY
    )


class TrainDecidingOptions(OptionGroup):
    """The same in training, which chooses the class, and can find a threshold for a goal."""

    heading = "Of classes"

    positive: object = option(
        None,
        "LABEL",
        "The class that scores and probabilities speak of. Default: one such as yes, true, + or 1; "
        "else one with under 40% of the rows; else the later.",
    )
    # ``threshold_or_goal`` checks its range.
    threshold: float | str | None = option(
        None,
        "X",
        "Predict it from this probability on. Or a goal: f1, recall=0.8 or precision=0.5.",
    )


class ThreadOptions(OptionGroup):
    """How many threads a whole run may use."""

    heading = "Threads"

    jobs: int | None = option(
        None,
        "N",
        "At most this many. Default: one for each core.",
        legal=JOBS,
        settings=["n_jobs"],
    )


class SettingOptions(OptionGroup):
    """Options that become an algorithm's settings, as ``settings.settings_of`` does it.

    They have no defaults here, because each algorithm's settings have their own. Their ranges are
    checked there too, because an algorithm may lack an option, or allow less.
    """

    heading = "The algorithm"

    def __post_init__(self) -> None:
        """Leave the checks to the settings."""


class FitOptions(SettingOptions):
    """The settings that ``trace`` and ``sweep`` lack, or declare in a form of their own."""

    epochs: int | None = option(
        None,
        "N",
        "At most this many. Default: chosen (auto), 20 (averaged) or 100.",
        legal=COUNT,
        settings=["max_iter"],
    )
    eta: float | None = option(
        None,
        "X",
        "The learning rate (all but averaged with a step).",
        legal=POSITIVE,
        settings=["eta0"],
    )
    class_weight: str | Mapping[object, float] | None = option(
        None,
        "balanced",
        "Weigh each class the same in all (averaged, sklearn).",
        legal=Range("'balanced' or a dict of numbers", _is_class_weight).or_none(),
    )
    init: float | str | Sequence[float] | None = option(
        None,
        "X|random",
        "Where w or α starts (primal, dual, delta).",
        legal=START,
        settings=["coef_init", "alpha_init"],
    )
    penalty: str | None = option(
        None,
        "NAME",
        "l2, l1 or elasticnet (sklearn).",
        legal=one_of("l2", "l1", "elasticnet").or_none(),
    )
    alpha: float | None = option(None, "X", "Its strength (sklearn).", legal=NOT_NEGATIVE)
    l1_ratio: float | None = option(
        None, "X", "Its mix (sklearn).", legal=numbers("between 0 and 1", lambda x: 0 <= x <= 1)
    )
    n_iter_no_change: int | None = option(
        None, "N", "Epochs without a gain, to stop (sklearn).", legal=COUNT
    )
    early_stopping: bool = option(
        False, None, "Judge the gain on other rows (sklearn).", legal=BOOLEAN
    )
    validation_fraction: float | None = option(
        None,
        "X",
        "Their share (sklearn).",
        legal=numbers("above 0 and below 1", lambda x: 0 < x < 1),
    )


class SolverOptions(SettingOptions):
    """The settings that ``train``, ``trace`` and ``sweep`` share."""

    seed: int | None = option(
        None,
        "N",
        "For shuffles, random starts and a holdout. Default: 0.",
        legal=RANDOM_STATE,
        settings=["random_state"],
    )
    shuffle: bool | None = option(
        None,
        None,
        "Take the rows in file order.",
        legal=BOOLEAN,
        opposite="no_shuffle",
        opposite_only=True,
    )
    order: str | Sequence[int] | None = option(
        None,
        "NAME",
        f"{', '.join(ORDERS)} (primal, dual, delta).",
        legal=Range(f"{one_of(*ORDERS).words}, or a list of rows", _is_order),
    )
    exact: bool = option(
        False, None, "Work in fractions, with no rounding (primal, dual, delta).", legal=BOOLEAN
    )
    keep: str | None = option(
        None,
        "NAME",
        f"The weights to keep: {', '.join(KEEPS)} (primal, dual).",
        legal=one_of(*KEEPS),
    )
    margin: float | None = option(
        None, "X", "The lead that a row needs (averaged, primal).", legal=NOT_NEGATIVE
    )
    intercept: bool | None = option(
        None,
        None,
        "Leave b as it is (averaged, primal, sklearn).",
        legal=BOOLEAN,
        settings=["fit_intercept"],
        opposite="no_intercept",
        opposite_only=True,
    )
    intercept_init: float | str | Sequence[float] | None = option(
        None, "X|random", "Where b starts (primal, dual, delta).", legal=START
    )
    activation: str | Callable[[float], float] | None = option(
        None,
        "NAME",
        "step; logistic (averaged); or strict_step, for which 0 is negative (delta).",
        legal=one_of(*ACTIVATIONS).or_callable(),
    )
    kernel: str | Callable[..., object] | None = option(
        None, "NAME", "linear, poly or rbf (dual).", legal=one_of(*KERNELS).or_callable()
    )
    degree: int | None = option(None, "N", "Of the poly kernel.", legal=NATURAL)
    gamma: float | str | None = option(
        None,
        "X|scale|auto",
        "Of the poly and rbf kernels.",
        legal=Range("'scale', 'auto' or a number from 0", _is_gamma),
    )
    coef0: float | None = option(
        None, "X", "Of the poly kernel.", legal=Range("a number", is_number)
    )
    cache_size: float | None = option(
        None, "MB", "Megabytes of Gram rows to keep (dual).", legal=POSITIVE
    )
    # As in scikit-learn, None means that training never stops for want of a gain.
    tol: float | str | Unset | None = option(
        Unset.UNSET, "X|none", "The least gain that counts (sklearn).", legal=NOT_NEGATIVE.or_none()
    )

    def __post_init__(self) -> None:
        """Read the word none, as the flag ``--tol`` takes it."""
        if str(self.tol).lower() == "none":
            object.__setattr__(self, "tol", None)


# The analyst's verbs


class OutputOptions(OptionGroup):
    """What ``train`` writes, and what it measures the model on."""

    heading = "Saving and measuring"

    output: Path | None = option(None, "MODEL", "Save a model fitted on all of DATA.", short="-o")
    test: object = option(None, "FILE", "Measure on this file.")
    holdout: float | None = option(
        None,
        "X",
        "Or on this share of DATA. Default: 0.2; 0 for none.",
        legal=numbers("a share from 0 to below 1, such as 0.2", lambda x: 0 <= x < 1),
    )
    cv: int | None = option(None, "K", "Cross-validate in K folds.", legal=whole_from(2))
    split_by: str | int | None = option(
        None, "COL", "Hold out the latest dates, or whole groups, of this column."
    )
    split_copies: bool = option(
        False, None, "Let copies of a row fall on both sides of a split.", legal=BOOLEAN
    )
    html: Path | None = option(None, "FILE", "Write a report that opens in any browser.")
    lang: str = option("en", "en|zh", "The language of that report.", legal=one_of(*LANGUAGES))
    plot: Path | None = option(None, "FILE", "Draw the learning curve: .png, .svg or .pdf.")
    force: bool = _force_option()


class EncodingOptions(OptionGroup):
    """How columns become features, where that is not to be told from the data."""

    heading = "Columns"

    text: Columns = option(None, "COLS", "Read these as free text.")
    categorical: Columns = option(None, "COLS", "Read these as categories.")
    numeric: Columns = option(None, "COLS", "Read these as numbers, not as codes or ids.")
    scale_columns: Columns = option(None, "COLS", "Scale only these.")
    scale: bool | Columns = option(
        None, None, "Scale none.", opposite="no_scale", opposite_only=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale is not None and self.scale_columns is not None:
            raise InputError(hint("{scale=False} and {scale_columns} contradict each other."))

    @property
    def scaled(self) -> bool | Columns:
        """The columns to scale: True for all, and False for none."""
        if self.scale_columns is not None:
            return self.scale_columns
        return True if self.scale is None else self.scale


class LargeDataOptions(OptionGroup):
    """How to train on rows that do not fit in memory."""

    heading = "Large data"

    stream: bool = option(False, None, "Learn from files larger than memory.")
    resume: bool = option(False, None, "Go on from the last epoch of a broken --stream.")
    scheduler: str | None = option(None, "ADDRESS|local", "Learn on a Dask cluster.")


class ModelOptions(OptionGroup):
    """Which kind of model ``train`` fits."""

    heading = "The algorithm"

    task: str | None = option(
        None,
        "NAME",
        "classification or regression. Default: told from the label.",
        legal=one_of(*TASKS),
    )
    algorithm: str | None = option(
        None,
        "NAME",
        f"auto, {', '.join(ALGORITHM_NAMES)}. Default: auto.",
        legal=one_of("auto", *ALGORITHM_NAMES),
    )
    units: str | None = option(
        None,
        "NAME",
        f"auto, {', '.join(LEVELS)}. Default: auto for auto, else linear.",
        legal=one_of("auto", *LEVELS),
    )
    from_: Path | None = option(None, "MODEL", "Go on from this model, with its columns and units.")


class SteeringOptions(OptionGroup):
    """What the analyst knows or demands, beyond the rows."""

    heading = "Steering"

    weight: str | int | None = option(None, "COL", "How many rows each row stands for.")
    increasing: Columns = option(None, "COLS", "The score must never fall as these rise.")
    decreasing: Columns = option(None, "COLS", "The score must never rise as these do.")
    max_rules: int | None = option(
        None, "N", "At most this many short rules, for a model that fits on a page.", legal=NATURAL
    )


class TrainOptions(OptionGroup):
    """The options of ``train``."""

    outputs: OutputOptions = OutputOptions()
    deciding: TrainDecidingOptions = TrainDecidingOptions()
    steering: SteeringOptions = SteeringOptions()
    columns: EncodingOptions = EncodingOptions()
    large_data: LargeDataOptions = LargeDataOptions()
    reading: ReadOptions = ReadOptions()
    model: ModelOptions = ModelOptions()
    fit: FitOptions = FitOptions()
    solver: SolverOptions = SolverOptions()
    threads: ThreadOptions = ThreadOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        # The seed also draws the holdout, so a generator will not do, as it does for an estimator.
        if self.solver.seed is not None:
            SEED.check("seed", self.solver.seed)


class AnswerOptions(OptionGroup):
    """What ``predict`` writes beside each prediction, apart from its reasons."""

    probabilities: bool = option(False, None, "Add the probabilities.")
    best: int | None = option(
        None, "K", "Give the K likeliest classes, with their probabilities.", legal=COUNT
    )
    interval: float | None = option(
        None, "X", "Add bounds that hold this share of a quantity's rows.", legal=SHARE
    )
    scores: bool = option(False, None, "Add the scores.")


class PredictOptions(OptionGroup):
    """The options of ``predict``."""

    output: Path | None = option(
        None,
        "FILE",
        "Write here: .csv, .tsv, .xlsx, .parquet, .json or .jsonl.",
        short="-o",
        parse=_file_or_none,
    )
    force: bool = _force_option()
    sort: bool = option(
        False, None, "Put the likeliest positives, or the highest, first, with their rows' numbers."
    )
    limit: int | None = option(None, "N", "Write only the first N of those.", legal=COUNT)
    copy: Columns = option(None, "COLS", "Put these columns of DATA in front.")
    explain: bool = option(False, None, "Add each row's largest contributions.")
    top: int | None = option(None, "N", "How many --explain gives. Default: 3.", legal=COUNT)
    raw: bool = option(False, None, "Leave formulas and control characters as they are.")
    answers: AnswerOptions = AnswerOptions()
    deciding: DecidingOptions = DecidingOptions()
    reading: ReadOptions = ReadOptions()
    threads: ThreadOptions = ThreadOptions()

    def __post_init__(self) -> None:
        if self.top and not self.explain:
            raise InputError(hint("{top} says how much {explain=True} gives. Add {explain=True}."))
        super().__post_init__()


class EvaluateOptions(OptionGroup):
    """The options of ``evaluate``. For a tagger, ``CorpusOptions`` stand in for ``reading``."""

    plot: Path | None = option(None, "FILE", "Draw a picture: .png, .svg or .pdf.")
    draw: str | Sequence[str] | None = option(
        None, "PANELS", "Any of confusion, roc, pr, lift, calibration. Default: confusion."
    )
    force: bool = _force_option()
    weight: str | int | None = option(
        None, "COL", "How many rows each row stands for. Default: training's column."
    )
    word: str | int | None = option(None, "COL", "For a tagger: the column of the words.")
    lexicon: Path | Iterable[str] | None = option(
        None, "FILE", "For a tagger: words or phrases to obey."
    )
    errors: Path | None = option(None, "FILE", "For a tagger: list each error in its sentence.")
    deciding: DecidingOptions = DecidingOptions()
    reading: ReadOptions = ReadOptions()
    threads: ThreadOptions = ThreadOptions()

    def __post_init__(self) -> None:
        if not self.plot:  # An empty name asks for no plot.
            object.__setattr__(self, "plot", None)
        super().__post_init__()


class InspectOptions(OptionGroup):
    """The options of ``inspect``."""

    top: int = option(10, "N", "How many columns, rules and features to list.", legal=COUNT)
    plot: Path | None = option(None, "FILE", "Draw the top columns' curves: .png, .svg or .pdf.")
    force: bool = _force_option()
    positive: object = option(None, "LABEL", "Of two classes, the one that effects speak of.")


DIALECTS = ("duckdb", "sqlite", "postgres", "postgresql", "bigquery", "snowflake", "spark", "mysql")


class QueryOptions(OptionGroup):
    """Where an exported query is to run."""

    heading = "SQL"

    dialect: str | None = option(
        None,
        "NAME",
        "duckdb (the default), sqlite, postgres, bigquery, snowflake, spark or mysql.",
        legal=one_of(*DIALECTS),
    )
    table: str | None = option(
        None, "NAME", "The table or view to read, such as shop.orders. Default: data."
    )


class ExportOptions(OptionGroup):
    """The options of ``export``."""

    output: Path = option(MISSING, "FILE", "Write here, as .onnx or as .sql.", short="-o")
    force: bool = _force_option()
    probabilities: bool = option(False, None, "Add them to a graph. A query has them anyway.")
    query: QueryOptions = QueryOptions()


# The student's verbs. Their numbers are kept as text, since a student may type fractions.


class PointOptions(OptionGroup):
    """The points of an exercise, and which of their classes is the positive one."""

    heading = "The points"

    points: str | None = option(
        None, "TEXT", 'In place of DATA, as in "(3,3) +1; (4,3) +1; (1,1) -1".'
    )
    positive: str | None = option(
        None,
        "LABEL",
        "The class that is y = +1, against all others. Default: one such as +, 正, yes or 1; "
        "else one with under 40% of the rows; else the later.",
    )


class RunOptions(OptionGroup):
    """Which runs ``trace`` and ``sweep`` make. The settings check these values."""

    heading = "The algorithm"

    algorithm: str | None = option(
        None, "A,B", "Any of primal (the default), dual, delta and sklearn."
    )
    epochs: int | None = option(None, "N", "At most this many. Default: 10,000 (sklearn: 1,000).")
    scale: bool = option(False, None, "Bring each column to mean 0 and deviation 1.")
    order: str | None = option(
        None, "NAME|ROWS", "cyclic, shuffle, random_mistake, batch, or rows, as in 1,3,3."
    )
    intercept_init: str | None = option(None, "X|random", "Where b starts (primal, dual, delta).")


class LessonOptions(OptionGroup):
    """The options that ``trace`` and ``sweep`` share."""

    typed: PointOptions = PointOptions()
    reading: ReadOptions = ReadOptions()
    runs: RunOptions = RunOptions()
    solver: SolverOptions = SolverOptions()


class TraceOptions(OptionGroup):
    """The options of ``trace``."""

    eta: str = option("1", "X", "The learning rate, such as 0.1 or 1/3.")
    init: str = option("0", "X|X,Y|random", "Where w, or α, starts: each entry, or all.")
    all: bool = option(False, None, "Print every update and every weight.")
    output: Path | None = option(
        None, "FILE", "Write the table: .md, .tex, .csv or .xlsx.", short="-o"
    )
    plot: Path | None = option(
        None, "FILE", "Draw it: .png, .svg or .pdf. A .gif plays the updates."
    )
    draw: str | None = option(None, "A,B", f"What --plot shows: any of {', '.join(TRACE_PANELS)}.")
    html: Path | None = option(
        None, "FILE", "Write a page that plays the updates, and lets you change them."
    )
    force: bool = _force_option()
    lesson: LessonOptions = LessonOptions()


class SweepOptions(OptionGroup):
    """The options of ``sweep``."""

    eta: str = option("0.1,0.5,1", "X,Y|FROM:TO:COUNT", "Rates: a list, or evenly spaced.")
    init: str = option("0", "X,Y", "Starts of w or α: numbers, or vectors in brackets.")
    plot: Path | None = option(None, "FILE", "Draw it: .png, .svg or .pdf.")
    force: bool = _force_option()
    lesson: LessonOptions = LessonOptions()


class SeparableOptions(OptionGroup):
    """The options of ``separable``."""

    time_limit: float = option(60.0, "SECONDS", "How long to look for each proof.", legal=SECONDS)
    plot: Path | None = option(None, "FILE", "Draw it: .png, .svg or .pdf.")
    force: bool = _force_option()
    typed: PointOptions = PointOptions()
    reading: ReadOptions = ReadOptions()


class PlaygroundOptions(OptionGroup):
    """The options of ``playground``."""

    output: Path = option(Path("playground.html"), "FILE", "Where to write it.", short="-o")
    force: bool = _force_option()


class ExerciseOptions(OptionGroup):
    """The options of ``exercise``."""

    count: int = option(
        5,
        "N",
        "How many problems to invent.",
        legal=Range("a whole number from 1 to 1,000", _is_exercise_count),
    )
    seed: int = option(0, "N", "Another seed gives other problems.", legal=SEED)
    algorithm: str = option(
        "primal", "primal|dual", "The form to practise.", legal=one_of("primal", "dual")
    )
    output: Path | None = option(
        None, "FILE", "Write the sheet and its key: .tex or .md.", short="-o"
    )
    force: bool = _force_option()


# The language engineer's verbs


class TrainTaggerOptions(OptionGroup):
    """The options of ``train-tagger``. ``SequenceSettings`` checks the epochs and the seed."""

    output: Path | None = option(None, "MODEL", "Save the model.", short="-o")
    force: bool = _force_option()
    test: str | None = option(None, "FILE", "Measure on this file.")
    segment: bool = option(
        False, None, "Learn to cut text into words. DATA may be text with spaces."
    )
    lexicon: Path | None = option(
        None, "FILE", "Words, or phrases with a tab and a tag, to use as a feature."
    )
    from_: Path | None = option(None, "MODEL", "Go on from this model.")
    epochs: int = option(8, "N", "At most this many.")
    seed: int = option(0, "N", "For the shuffles.")
    reading: CorpusOptions = CorpusOptions()


class TagOptions(OptionGroup):
    """The options of ``tag``."""

    output: Path | None = option(None, "FILE", "Write here.", short="-o", parse=_file_or_none)
    force: bool = option(False, None, "Replace a file that is not empty.", legal=BOOLEAN)
    lexicon: Path | None = option(
        None, "FILE", "Words to keep whole, or phrases with a tab and their tag."
    )
    confidence: bool = option(False, None, "Add how sure each answer is, from 0.5 to 1.")
    explain: bool = option(False, None, "Give the features that decided each tag.")
    tokenized: bool = option(False, None, "Take the words between spaces as they are.")
    to: Literal["conll", "conllu", "jsonl", "text"] | None = option(
        None,
        None,
        "The form of the answer. Default: that of DATA, or of -o's ending .jsonl or .conllu.",
    )
    reading: CorpusOptions = CorpusOptions()


# Reading the value of an option


def _options_by_setting() -> dict[str, str]:
    found = {}
    for name, declaration in TrainOptions.declarations().items():
        for setting in declaration.settings:
            found[setting] = name
    return found


#: The option for each of the estimators' arguments that is named otherwise.
OPTION_OF = _options_by_setting()


def choices(name: str, text: str, known: Sequence[str]) -> list[str]:
    """The words of an option that is a list with commas, each once. All must be ``known``."""
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if word not in known:
            legal = ", ".join(known)
            complaint = tr("takes any of {known}, not {given}.", known=legal, given=repr(word))
            raise SettingError(name, complaint)
    return list(dict.fromkeys(words))


def items(given: Any) -> list[Any]:
    """An option's value as a list. Text is cut at its commas, but not within double quotes."""
    if given is None:
        return []
    if isinstance(given, str):
        cells = []
        for row in csv.reader(given.splitlines()):
            cells += [cell.strip() for cell in row]
        return [cell for cell in cells if cell]
    try:
        return list(given)
    except TypeError:
        return [given]


class Goal(NamedTuple):
    """What a threshold is to be found for: the best "f1", or a least "recall" or "precision"."""

    measure: str
    least: float = 0.0

    def __str__(self) -> str:
        if self.measure == "f1":
            return self.measure
        return f"{self.measure}={self.least:g}"


def threshold_or_goal(value: Any) -> float | Goal | None:
    """Read the ``threshold`` of a fit, which may name a goal in place of a probability.

    >>> threshold_or_goal(0.3), threshold_or_goal("recall=0.8")
    (0.3, Goal(measure='recall', least=0.8))
    """
    if value is None:
        return None
    if PROBABILITY.holds(value):
        return float(value)
    text = str(value).lower().replace(" ", "")
    if text == "f1":
        return Goal(text)
    found = _GOAL.fullmatch(text)
    if not found or float(found[2]) == 0:
        legal = "a probability from 0 to 1, f1, or a goal such as recall=0.8 or precision=0.5"
        raise SettingError("threshold", f"must be {legal}, not {value!r}.")
    return Goal(found[1], float(found[2]))
