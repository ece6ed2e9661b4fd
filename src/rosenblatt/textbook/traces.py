"""One textbook run, recorded with all that ``trace`` and ``sweep`` report about it."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import counted, shortened, tr, translated
from rosenblatt.common.notation import Number, number, vector
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import SklearnSettings, TextbookSettings
from rosenblatt.learning.callbacks import Tracer
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import Run
from rosenblatt.learning.one_vs_rest import NoMistakeError
from rosenblatt.learning.solvers import train
from rosenblatt.learning.solvers.dual import DualSolver
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.kernel_model import KernelModel, Support
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Fit, Outcome, Step, Trace
from rosenblatt.models.voted_model import VotedModel
from rosenblatt.textbook.points import Points, signs_sentence, size_sentence
from rosenblatt.textbook.rounding import Departure, Rounding, check_rounding

# Recording a step scores every row. Past any of these limits, a run goes on unrecorded.
MAX_RECORDED_UPDATES = 100_000
MAX_RECORDED_NUMBERS = 5_000_000
MAX_SCORED_CELLS = 4_000_000_000
MAX_EXACTLY_SCORED_CELLS = 40_000_000
#: The Gram matrix of more rows is not kept.
MAX_GRAM_ROWS = 1_000
#: A long table shows this many steps at its start, and as many at its end.
STEPS_AT_EACH_END = 10
#: A brief record holds this many updates, which is enough for that table and to compare two runs.
_BRIEF_UPDATES = 10_000

#: The most updates that a page holds.
MAX_PAGE_UPDATES = 20_000
#: A page's limit on updates × rows. One bit says whether a row is a mistake after an update.
MAX_PAGE_VERDICTS = 10_000_000
#: A page's limit on updates × columns.
MAX_PAGE_WEIGHTS = 200_000

_FORM_NAMES = {
    "primal": "primal form",
    "dual": "dual form",
    "delta": "delta rule",
    "sklearn": "Perceptron (scikit-learn's)",
}

#: The settings of an algorithm that ``trace`` and ``sweep`` can run.
RunSettings = TextbookSettings | SklearnSettings
#: Where weights start: at one number, at a vector, or at "random".
Start = Number | Sequence[Number] | np.ndarray | str


def start_of(settings: RunSettings) -> Start:
    """Return where ``w`` starts, or ``α`` in the dual form."""
    name = "alpha_init" if settings.algorithm == "dual" else "coef_init"
    return getattr(settings, name, 0.0)


def start_text(start: Start) -> str:
    if isinstance(start, str):
        return translated(start)
    array = np.asarray(start)
    return vector(array.ravel(), most=6) if array.ndim else number(array.item())


class Lesson(Points):
    """Points of two classes, to train on."""

    @classmethod
    def of(cls, points: Points) -> "Lesson":
        return cls(**vars(points))

    @cached_property
    def dataset(self) -> Dataset:
        X = dense(self.X) if self.X.shape[1] <= 2 else self.X
        return Dataset(X, self.labels, self.classes)

    def dataset_for(self, settings: RunSettings) -> Dataset:
        """Return the data for a run. An exact run gets any fractions as they were written."""
        if self.exact is not None and getattr(settings, "exact", False):
            return replace(self.dataset, X=self.exact)
        return self.dataset

    @contextmanager
    def numbering_rows(self, settings: RunSettings) -> Iterator[None]:
        """Have a run's error name rows by the user's numbers. The run knows only their indices."""
        try:
            yield
        except NoMistakeError as error:
            step, row, sign, score, wrong_rows, _ = error.args
            name = tr(settings.algorithm)
            start = start_text(start_of(settings))
            which_run = tr(" This is the {name} run from {start}.", name=name, start=start)
            row = self.rows.item(row)
            wrong_rows = self.rows[wrong_rows].tolist()
            raise NoMistakeError(step, row, sign, score, wrong_rows, which_run) from None

    def introduction(self) -> str:
        """Say how large the data is, and which class is the positive one."""
        noun = "scaled column" if self.is_scaled else "column"
        columns = counted(self.dataset.n_features, noun)
        negative, positive = self.dataset.classes.tolist()
        signs = signs_sentence(shortened(negative), shortened(positive))
        return size_sentence(self.name, self.dataset.n_rows, columns) + signs


class Replay:
    """Watches a run, and keeps what the page needs besides the trace.

    The browser could score the rows again, but it would round ties otherwise than the run did.
    Entry 0 of each list is the starting point.
    """

    _scores: np.ndarray

    def __init__(self, n_rows: int, n_columns: int) -> None:
        self._most_updates = min(
            MAX_PAGE_UPDATES, MAX_PAGE_VERDICTS // n_rows, MAX_PAGE_WEIGHTS // n_columns
        )
        #: The score of the row that caused each update, just before it.
        self.causes: list[Number | None] = []
        #: The rows that are mistakes after each update, as bits in base 64.
        self.mistakes: list[str] = []

    def after_update(self, run: Run, row: int | None) -> None:
        if len(self.causes) > self._most_updates:
            return
        if row is None:
            self.causes.append(None)
        else:
            self.causes.append(run.learner.numbers.public(self._scores[[row]]).item())
        self._scores = run.scores()
        is_mistake = run.learner.judge(self._scores)[0] != 0
        bits = np.packbits(is_mistake).tobytes()
        self.mistakes.append(base64.b64encode(bits).decode())


@dataclass(frozen=True)
class Trial:
    """One run on a lesson: its settings, its model, and whatever was recorded of it.

    Its properties answer for every algorithm, also for one that lacks the setting.
    """

    settings: RunSettings
    model: FittedModel
    #: How many training rows the model gets wrong.
    errors: int
    #: The updates, or only the first of them if there were too many.
    trace: Trace | None = None
    #: The last few of the updates that ``trace`` lacks.
    ending: Sequence[Step] = ()
    gram: np.ndarray | None = None
    replay: Replay | None = None
    rounding: Rounding | None = None

    @classmethod
    def of(cls, dataset: Dataset, settings: RunSettings, fit: Fit) -> "Trial":
        model = FittedModel(settings.algorithm, vars(settings), dataset.classes, fit)
        is_wrong = model.predict_indices(dataset.X) != dataset.labels
        return cls(settings, model, int(np.count_nonzero(is_wrong)))

    # What the run was asked to do

    @property
    def name(self) -> str:
        """The algorithm and any kernel, in words."""
        form = translated(_FORM_NAMES[self.settings.algorithm])
        if self.is_linear:
            return form
        return tr("{name}, {kernel} kernel", name=form, kernel=self.kernel_name)

    @property
    def kernel_name(self) -> str:
        return getattr(self.settings, "kernel", "linear")

    @property
    def is_linear(self) -> bool:
        return self.kernel_name == "linear"

    @property
    def is_exact(self) -> bool:
        return getattr(self.settings, "exact", False)

    @property
    def has_intercept(self) -> bool:
        return getattr(self.settings, "fit_intercept", True)

    @property
    def margin(self) -> float:
        return getattr(self.settings, "margin", 0)

    @property
    def order(self) -> str | list[int]:
        """The name of the order in which rows are visited, or the rows that the user gave."""
        if isinstance(self.settings, TextbookSettings):
            return self.settings.order
        return "shuffle" if self.settings.shuffle else "cyclic"

    @property
    def start(self) -> Start:
        return start_of(self.settings)

    @property
    def starts_at_zero(self) -> bool:
        return not np.any(np.asarray(self.start, object) != 0)

    @property
    def is_plain_from_zero(self) -> bool:
        """Whether all weights start at 0 and only mistakes move them, each by one size of step."""
        extras = ("intercept_init", "margin", "penalty", "class_weight")
        return self.starts_at_zero and not any(getattr(self.settings, name, 0) for name in extras)

    # How it went

    @property
    def outcome(self) -> Outcome:
        return self.model.fit.outcome

    @property
    def converged(self) -> bool:
        return self.outcome.stop_reason == "converged"

    @property
    def is_fully_traced(self) -> bool:
        return self.trace is not None and len(self.trace) == self.outcome.updates

    @property
    def departure(self) -> Departure | None:
        """Where rounding took the run off the exact path, if that was found."""
        return self.rounding.departure if self.rounding else None

    # What it learned

    @property
    def plane(self) -> np.ndarray | None:
        """``w`` and then ``b``, in Fractions for an exact run. None for a kernel or a vote."""
        model = self.model.fit.model
        if not isinstance(model, LinearModel):
            return None
        if model.exact is not None:
            return model.exact[0]
        return np.append(model.coef[0], model.intercept)

    @property
    def intercept(self) -> Number | None:
        """``b``. None for a vote, in which each voter has its own."""
        model = self.model.fit.model
        if not isinstance(model, LinearModel | KernelModel):
            return None
        return model.intercept[0] if model.exact is None else model.exact[0, -1]

    @property
    def alpha(self) -> np.ndarray | None:
        """The dual form's weight for each row."""
        state = self.model.fit.state
        return state["alpha"][0] if "alpha" in state else None

    @property
    def support(self) -> Support:
        """The kernel and the support vectors. Only a run with a kernel has them."""
        model = self.model.fit.model
        if isinstance(model, VotedModel):
            voters = model.voters[0]
            assert not isinstance(voters, LinearModel)
            return voters.support
        assert isinstance(model, KernelModel)
        return model.support


def trace_run(
    lesson: Lesson, settings: RunSettings, progress: Progress, *, brief: bool, for_page: bool
) -> Trial:
    """Train, and record the updates. A ``brief`` record is enough to print the run's two ends."""
    dataset = lesson.dataset_for(settings)
    if not isinstance(settings, TextbookSettings):
        return Trial.of(dataset, settings, train(dataset, settings, progress))

    most_steps = affordable_steps(dataset, settings)
    if brief:
        most_steps = min(most_steps, _BRIEF_UPDATES)
    recorder = _Recorder(most_steps)
    replay = Replay(dataset.n_rows, dataset.n_features) if for_page else None
    watchers: list[_Recorder | Replay] = [recorder]
    if replay is not None:
        watchers.append(replay)

    fit = None
    with suppress(_RecordIsFull), lesson.numbering_rows(settings):
        fit = train(dataset, settings, progress, watchers)
    trace = recorder.tracer.trace()
    ending = []
    if fit is None:
        # The same seed makes the same run. Run it to learn where it ends, and again to record that.
        fit = train(dataset, settings, progress)
        end_recorder = _EndRecorder(fit.outcome, already_recorded=len(trace))
        train(dataset, settings, progress, [end_recorder])
        ending = end_recorder.steps()

    rounding = check_rounding(dataset, settings, progress, lesson.exact)
    trial = Trial.of(dataset, settings, fit)
    return replace(
        trial, trace=trace, ending=ending, gram=recorder.gram, replay=replay, rounding=rounding
    )


def affordable_steps(dataset: Dataset, settings: TextbookSettings) -> int:
    """Count the steps that can be recorded within the limits on memory and time."""
    numbers_a_step = dataset.n_features
    if settings.algorithm == "dual":
        numbers_a_step += dataset.n_rows
    cells_a_step = dataset.n_rows * (dataset.n_features + 2)
    most_cells = MAX_EXACTLY_SCORED_CELLS if settings.exact else MAX_SCORED_CELLS
    by_memory = MAX_RECORDED_NUMBERS // numbers_a_step
    by_time = most_cells // cells_a_step
    return max(1, min(MAX_RECORDED_UPDATES, by_memory, by_time))


class _RecordIsFull(Exception):
    """Ends a run whose record has no more room."""


class _Recorder:
    """Watches a run, and records its first updates and a small Gram matrix."""

    tracer: Tracer

    def __init__(self, most_steps: int) -> None:
        self._room = most_steps
        self.gram: np.ndarray | None = None

    def after_update(self, run: Run, row: int | None) -> None:
        solver = run.learner.solver
        is_start = run.history.epoch == 0
        if is_start:
            self.tracer = Tracer(solver)
            if isinstance(solver, DualSolver) and solver.dataset.n_rows <= MAX_GRAM_ROWS:
                self.gram = np.array([solver.gram.row(i) for i in range(solver.dataset.n_rows)])
        elif self._room == 0:
            raise _RecordIsFull
        else:
            self._room -= 1
        self.tracer.after_update(run, row)


class _EndRecorder:
    """Watches a run whose outcome is already known, and records its last updates."""

    _tracer: Tracer

    def __init__(self, outcome: Outcome, already_recorded: int) -> None:
        self._skipped = max(already_recorded, outcome.updates - STEPS_AT_EACH_END)

    def after_update(self, run: Run, row: int | None) -> None:
        is_start = run.history.epoch == 0
        if is_start:
            self._tracer = Tracer(run.learner.solver)
        if is_start or run.history.updates > self._skipped:
            self._tracer.after_update(run, row)

    def steps(self) -> list[Step]:
        """Return the last updates, numbered from the start of the run."""
        return [replace(step, step=self._skipped + step.step) for step in self._tracer.trace()]
