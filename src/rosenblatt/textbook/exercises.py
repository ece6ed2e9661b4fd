"""Inventing problems that can be worked by hand, and setting them as a sheet with its key."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from random import Random

import numpy as np

from rosenblatt.common.messages import speaking, tr
from rosenblatt.common.notation import vector
from rosenblatt.common.options import ExerciseOptions
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import DualSettings, PrimalSettings, TextbookSettings
from rosenblatt.textbook.handouts import gram_blocks, points_table, solution_blocks, whole_table
from rosenblatt.textbook.markup import Cells, Markdown, PlainText
from rosenblatt.textbook.steps import gram_table
from rosenblatt.textbook.traces import Lesson, Trial, trace_run

_POINT_COUNTS = (3, 4, 5)
_PLACES = list(product(range(-3, 5), repeat=2))
_MIN_UPDATES = 4
_MAX_UPDATES = 10
#: Each epoch scores every row, so a run of many epochs is tedious even if it has few updates.
_MAX_EPOCHS = 6
#: The columns that a student fills in. The key has the loss and the mistakes too.
_COLUMNS_BY_HAND = ("step", "epoch", "row", "w", "α", "b")


@dataclass(frozen=True)
class Exercise:
    """One problem, and its answer from zero with the rate 1 and the rows in order."""

    #: The points as ``--points`` takes them.
    points: str
    X: list[list[int]]
    y: list[int]
    updates: int
    coef: list[int]
    intercept: int


@dataclass(frozen=True)
class ExerciseSheet:
    """Some problems. It prints as the sheet and its key, and shows so in a notebook."""

    options: ExerciseOptions
    lang: str
    _runs: list[tuple[Lesson, Trial]] = field(repr=False)

    @classmethod
    def invent(cls, options: ExerciseOptions, lang: str) -> "ExerciseSheet":
        """A seed gives the same problems for both forms, and a larger count only adds more."""
        form = DualSettings if options.algorithm == "dual" else PrimalSettings
        settings = form(exact=True, max_iter=_MAX_EPOCHS, random_state=0)
        runs = _runs_by_hand(Random(options.seed), settings)
        return cls(options, lang, list(islice(runs, options.count)))

    @property
    def exercises(self) -> list[Exercise]:
        return [_exercise_of(lesson, trial) for lesson, trial in self._runs]

    def to_dict(self) -> dict[str, object]:
        """Return what ``exercise --json`` prints."""
        records = []
        for exercise in self.exercises:
            keys = ("points", "updates", "coef", "intercept")
            records.append({key: getattr(exercise, key) for key in keys})
        return {"exercises": records}

    def text(self, markup: PlainText) -> str:
        """Set the sheet, and on a new page its key."""
        with speaking(self.lang):
            return markup.document([self._sheet_blocks(markup), self._key_blocks(markup)])

    def __str__(self) -> str:
        return self.text(PlainText())

    def _repr_markdown_(self) -> str:
        return self.text(Markdown())

    def _sheet_blocks(self, markup: PlainText) -> Iterator[str]:
        is_dual = self.options.algorithm == "dual"
        yield markup.heading(tr("The perceptron: exercises"), 1)
        yield markup.sentences(_instructions(markup, is_dual))
        for number, (lesson, trial) in enumerate(self._runs, 1):
            givens = [markup.table(points_table(lesson))]
            if is_dual:
                givens.append(markup.form(_empty_gram_table(lesson, trial)))
            working = [markup.form(_empty_step_table(lesson, trial)), markup.formula("f(x) =")]
            yield markup.problem(_exercise_heading(markup, number), givens, working)

    def _key_blocks(self, markup: PlainText) -> Iterator[str]:
        yield markup.heading(tr("Key"), 1)
        explanation = (
            "The last three columns describe the state after each update: the loss, its largest "
            "term, and how many rows are mistakes. The seed of this sheet is {seed}."
        )
        yield markup.sentences(tr(explanation, seed=str(self.options.seed)))
        for number, (lesson, trial) in enumerate(self._runs, 1):
            givens = [markup.table(points_table(lesson)), *gram_blocks(markup, lesson, trial)]
            working = solution_blocks(markup, lesson, trial)
            yield markup.problem(_exercise_heading(markup, number), givens, working)


# Inventing


def _runs_by_hand(random: Random, settings: TextbookSettings) -> Iterator[tuple[Lesson, Trial]]:
    """Draw problems without end, and yield each new one that converges in a few updates.

    About one draw in five does, and there are millions of such problems.
    """
    seen = set()
    while True:
        places = random.sample(_PLACES, random.choice(_POINT_COUNTS))
        labels = [random.randrange(2) for _ in places]
        # The same points in another order are not a new problem.
        problem = frozenset(zip(places, labels, strict=True))
        if len(set(labels)) < 2 or problem in seen:
            continue
        lesson = _lesson_of(places, labels)
        trial = trace_run(lesson, settings, Progress(), brief=False, for_page=False)
        if trial.converged and _MIN_UPDATES <= trial.outcome.updates <= _MAX_UPDATES:
            seen.add(problem)
            yield lesson, trial


def _lesson_of(places: list[tuple[int, ...]], labels: list[int]) -> Lesson:
    return Lesson(
        name="exercise",
        X=np.array(places, float),
        labels=np.array(labels),
        classes=np.array(["-1", "+1"], object),
        columns=["x1", "x2"],
        rows=np.arange(1, len(places) + 1),
        is_scaled=False,
    )


def _exercise_of(lesson: Lesson, trial: Trial) -> Exercise:
    assert trial.plane is not None
    X = lesson.X.astype(int).tolist()
    y = lesson.dataset.signs(1).astype(int).tolist()
    *coef, intercept = map(int, trial.plane)
    entries = [f"{vector(x).replace(' ', '')} {sign:+}" for x, sign in zip(X, y, strict=True)]
    return Exercise("; ".join(entries), X, y, trial.outcome.updates, coef, intercept)


# The sheet


def _instructions(markup: PlainText, is_dual: bool) -> str:
    if is_dual:
        task = tr("Work out the Gram matrix, and then run the dual form of the perceptron. ")
        start = "α = 0"
        mistake = "y_i (Σ_j α_j y_j x_j·x_i + b) ≤ 0"
    else:
        task = tr("Run the primal form of the perceptron. ")
        start = "w = 0"
        mistake = "y_i (w·x_i + b) ≤ 0"
    rules = (
        "Start from {start} and {intercept}, with {rate}. A row is a mistake when {mistake}. "
        "Take the rows in turn, and after an update go on with the next row. An epoch is one pass "
        "over all the rows. Stop after an epoch that meets no mistake. Write one line for each "
        "update, and then the classifier. You may not need every line."
    )
    formulas = {"start": start, "intercept": "b = 0", "rate": "η = 1", "mistake": mistake}
    return task + tr(rules, **{name: markup.math(text) for name, text in formulas.items()})


def _exercise_heading(markup: PlainText, number: int) -> str:
    return markup.heading(tr("Exercise {number}", number=number), 2)


def _empty_gram_table(lesson: Lesson, trial: Trial) -> Cells:
    names, *rows = gram_table(trial, lesson)
    return [names, *([row[0]] + [""] * len(rows) for row in rows)]


def _empty_step_table(lesson: Lesson, trial: Trial) -> Cells:
    """Every table has lines for the most updates, so that its length gives nothing away."""
    names, start, *_ = whole_table(lesson, trial)
    width = sum(name in _COLUMNS_BY_HAND for name in names)
    empty_rows = [[str(step)] + [""] * (width - 1) for step in range(1, _MAX_UPDATES + 1)]
    return [names[:width], start[:width], *empty_rows]
