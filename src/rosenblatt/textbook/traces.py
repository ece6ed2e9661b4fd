"""A textbook run with all that ``trace`` and ``sweep`` report about it.

The browser could score the rows again, but would round ties otherwise than the run did.
"""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import tr, translated
from rosenblatt.common.notation import number, vector
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import TextbookSettings
from rosenblatt.learning.callbacks import Tracer
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import Run
from rosenblatt.learning.one_vs_rest import NoMistakeError
from rosenblatt.learning.solvers import train
from rosenblatt.learning.solvers.dual import DualSolver
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.kernel_model import Support
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Fit, Outcome, Step, Trace
from rosenblatt.textbook.points import Points
from rosenblatt.textbook.rounding import Departure, Rounding, check_rounding

MAX_PAGE_UPDATES = 20_000
MAX_PAGE_VERDICTS = 10_000_000  # updates × rows, at one bit each
MAX_PAGE_WEIGHTS = 200_000  # updates × columns


class Replay:
    """A watcher. Entry 0 of each list is the starting point."""

    def __init__(self, rows: int, columns: int) -> None:
        self._most = min(MAX_PAGE_UPDATES, MAX_PAGE_VERDICTS // rows, MAX_PAGE_WEIGHTS // columns)
        self._scores: Any = None
        #: The score of the row that caused each update, just before it.
        self.causes: list[float | None] = []
        #: The rows that are mistakes after each update, as bits in base 64.
        self.mistakes: list[str] = []

    def after_update(self, run: Run, row: int | None) -> None:
        if len(self.causes) > self._most:
            return
        self.causes.append(
            None if row is None else run.learner.numbers.floats(self._scores[[row]])[0]
        )
        self._scores = run.scores()
        wrong = run.learner.judge(self._scores)[0] != 0
        self.mistakes.append(base64.b64encode(np.packbits(wrong).tobytes()).decode())


# Recording a step scores every row. Past any of these limits a run goes on unrecorded.
MAX_RECORDED_UPDATES = 100_000
MAX_RECORDED_NUMBERS = 5_000_000
MAX_SCORED_CELLS = {"floats": 4_000_000_000, "exact": 40_000_000}
MAX_GRAM_ROWS = 1_000
STEPS_AT_EACH_END = 10  # of a long table
_BRIEF_UPDATES = 10_000  # enough for such a table, and to compare two runs


class Lesson(Points):
    """Points of two classes, to train on."""

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset(dense(self.X) if self.X.shape[1] <= 2 else self.X, self.labels, self.classes)

    def dataset_for(self, settings: Any) -> Dataset:
        is_exact = self.exact is not None and getattr(settings, "exact", False)
        return replace(self.dataset, X=self.exact) if is_exact else self.dataset

    @contextmanager
    def numbering_rows(self, settings: Any) -> Iterator[None]:
        """Around a run, whose errors know rows only by their places."""
        try:
            yield
        except NoMistakeError as error:
            step, row, sign, score, wrong, _ = error.args
            numbers = self.rows.item(row), self.rows[wrong].tolist()
            facts = {"name": tr(settings.algorithm), "start": spelt_start(start_of(settings))}
            run = tr(" This is the {name} run from {start}.", **facts)
            raise NoMistakeError(step, numbers[0], sign, score, numbers[1], run) from None

    def column_names(self, words: dict[str, str], most: int | None = None) -> list[str]:
        form = words["scaled"] if self.is_scaled else "{name}"
        return [form.format(name=name) for name in self.columns[:most]]


def spelt_start(start: Any) -> str:
    if isinstance(start, str):
        return translated(start)
    return vector(np.ravel(start), 6) if np.ndim(start) else number(start)


def start_of(settings: Any) -> Any:
    """Where ``w`` or ``α`` starts: a number, a sequence or "random"."""
    return getattr(settings, "coef_init", getattr(settings, "alpha_init", 0.0))


@dataclass(frozen=True)
class Trial:
    settings: Any
    model: FittedModel
    errors: int  # on the training rows
    trace: Trace | None = None  # of the first updates only, where there were too many
    ending: Sequence[Step] = ()  # the last few of the updates that ``trace`` lacks
    gram: np.ndarray | None = None
    replay: Replay | None = None
    rounding: Rounding | None = None

    @classmethod
    def of(cls, dataset: Dataset, settings: Any, fit: Fit, *records: Any) -> "Trial":
        model = FittedModel(settings.algorithm, vars(settings), dataset.classes, fit)
        errors = int(np.count_nonzero(model.predict_indices(dataset.X) != dataset.labels))
        return cls(settings, model, errors, *records)

    @property
    def fit(self) -> Fit:
        return self.model.fit

    @property
    def init(self) -> Any:
        return start_of(self.settings)

    @property
    def starts_at_zero(self) -> bool:
        return not np.any(np.asarray(self.init, object) != 0)

    @property
    def support(self) -> Support:
        """Of a run with a kernel."""
        model: Any = self.fit.model
        return (model.voters[0] if hasattr(model, "voters") else model).support

    @property
    def is_linear(self) -> bool:
        return getattr(self.settings, "kernel", "linear") == "linear"

    @property
    def converged(self) -> bool:
        return self.fit.outcome.stop_reason == "converged"

    @property
    def is_fully_traced(self) -> bool:
        return self.trace is not None and len(self.trace) == self.fit.outcome.updates

    @property
    def start(self) -> str:
        return spelt_start(self.init)

    @property
    def is_plain_from_zero(self) -> bool:
        """Whether all weights start at 0 and only mistakes move them, each by one size of step."""
        extras = ("intercept_init", "margin", "penalty", "class_weight")
        return self.starts_at_zero and not any(getattr(self.settings, name, 0) for name in extras)

    @property
    def departure(self) -> Departure | None:
        return self.rounding.departure if self.rounding else None

    @property
    def plane(self) -> np.ndarray | None:
        """``w`` and then ``b``, in Fractions for an exact run. None for a kernel or a vote."""
        model = self.fit.model
        if not isinstance(model, LinearModel):
            return None
        return np.append(model.coef[0], model.intercept) if model.exact is None else model.exact[0]

    @property
    def intercept(self) -> Any:
        """None for a vote, which has one for each voter."""
        model: Any = self.fit.model
        if getattr(model, "exact", None) is not None:
            return model.exact[0, -1]
        return model.intercept[0] if hasattr(model, "intercept") else None

    @property
    def alpha(self) -> np.ndarray | None:
        return self.fit.state["alpha"][0] if "alpha" in self.fit.state else None

    def name(self, words: dict[str, str]) -> str:
        name, kernel = words[self.settings.algorithm], getattr(self.settings, "kernel", "linear")
        return name if kernel == "linear" else words["with_kernel"].format(name=name, kernel=kernel)


def trace_run(
    lesson: Lesson,
    settings: Any,
    progress: Progress,
    *,
    brief: bool,
    for_page: bool,
) -> Trial:
    """A ``brief`` record is enough to print the start and the end of the run."""
    dataset = lesson.dataset_for(settings)
    if not isinstance(settings, TextbookSettings):
        return Trial.of(dataset, settings, train(dataset, settings, progress))
    most = affordable_steps(dataset, settings)
    recorder, fit = _Recorder(min(most, _BRIEF_UPDATES) if brief else most), None
    replay = Replay(*dataset.X.shape) if for_page else None
    with suppress(_Full), lesson.numbering_rows(settings):
        fit = train(dataset, settings, progress, [recorder, *filter(None, [replay])])
    trace, ending = recorder.tracer.trace(), []
    if fit is None:
        # The same seed makes the same run: once to learn where it ends, and once to record that.
        fit = train(dataset, settings, progress)
        last = _Ending(fit.outcome, recorded=len(trace))
        train(dataset, settings, progress, [last])
        ending = last.steps()
    rounding = check_rounding(dataset, settings, progress, lesson.exact)
    return Trial.of(dataset, settings, fit, trace, ending, recorder.gram, replay, rounding)


def affordable_steps(dataset: Dataset, settings: TextbookSettings) -> int:
    kept = dataset.n_features + (dataset.n_rows if settings.algorithm == "dual" else 0)
    cells = MAX_SCORED_CELLS["exact" if settings.exact else "floats"]
    scored = dataset.n_rows * (dataset.n_features + 2)
    return max(1, min(MAX_RECORDED_UPDATES, MAX_RECORDED_NUMBERS // kept, cells // scored))


class _Full(Exception):
    """Ends a run whose record has no more room."""


class _Recorder:
    tracer: Tracer

    def __init__(self, most_steps: int) -> None:
        self._room = most_steps
        self.gram: np.ndarray | None = None

    def after_update(self, run: Run, row: int | None) -> None:
        form = run.learner.solver
        if run.history.epoch == 0:
            self.tracer = Tracer(form)
            if isinstance(form, DualSolver) and form.dataset.n_rows <= MAX_GRAM_ROWS:
                self.gram = np.array([form.gram.row(i) for i in range(form.dataset.n_rows)])
        elif self._room == 0:
            raise _Full
        else:
            self._room -= 1
        self.tracer.after_update(run, row)


class _Ending:
    """Records the last updates of a run whose outcome is known."""

    _tracer: Tracer

    def __init__(self, outcome: Outcome, recorded: int) -> None:
        self.skipped = max(recorded, outcome.updates - STEPS_AT_EACH_END)

    def after_update(self, run: Run, row: int | None) -> None:
        if run.history.epoch == 0:
            self._tracer = Tracer(run.learner.solver)
        if run.history.epoch == 0 or run.history.updates > self.skipped:
            self._tracer.after_update(run, row)

    def steps(self) -> list[Step]:
        return [replace(step, step=self.skipped + step.step) for step in self._tracer.trace()]
