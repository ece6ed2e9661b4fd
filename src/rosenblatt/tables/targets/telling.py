"""Telling the target of a training table from its label: classes, or a quantity."""

from dataclasses import dataclass

from rosenblatt.common.messages import Note, hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions
from rosenblatt.features.labels import LabelStats, default_positive
from rosenblatt.features.quantities import MAX_WHOLE_CLASSES, count_label_numbers, is_quantity
from rosenblatt.io.table import Schema, Table
from rosenblatt.tables.targets import Target
from rosenblatt.tables.targets.classes import ClassTarget
from rosenblatt.tables.targets.quantity import QuantityTarget

#: So few numbers are plainly classes, and need no note.
_FEW_CLASSES = 5


@dataclass(frozen=True)
class Task:
    """What the user has said that bears on the target."""

    #: "classification", "regression", or None to have it told from the label.
    name: str | None = "classification"
    #: Their ``numeric`` may name the label, to have every number in it taken as it is.
    columns: ColumnOptions = ColumnOptions()  # noqa: RUF009

    def is_regression(self, sample: Table, schema: Schema, note: Note) -> bool:
        """Settle the task on a sample of the rows, and say what was guessed."""
        label = schema.label
        assert label
        if self.name is not None:
            return self.name == "regression"
        if self._takes_as_written(sample, label):
            return True
        n_numbers = count_label_numbers(sample, label)
        if n_numbers > 2 and is_quantity(sample, schema, self.columns):
            fact = f"The label, {quoted(label)}, is read as a quantity. "
            note(fact + hint("For classes, pass {task='classification'}."))
            return True
        if n_numbers > _FEW_CLASSES:
            why = "codes" if n_numbers > MAX_WHOLE_CLASSES else f"only {n_numbers} values"
            fact = f"The label, {quoted(label)}, has {why}, so it is read as classes. "
            note(fact + hint("For a quantity, pass {task='regression'}."))
        return False

    def quantity(self, sample: Table, label: str, n_rows: int, note: Note) -> Target:
        """The target of a regression on ``n_rows``, of which these are a sample."""
        target = QuantityTarget.of(
            sample, label, n_rows, self._takes_as_written(sample, label), note
        )
        y = target.encode(sample.only([label]))
        y = y[target.has_label(y)]
        if y.min() == y.max():
            where = f"The label column of {sample.source}, {quoted(label)},"
            raise InputError(f"{where} has only the number {y[0]:g}. ", hint("Is {label} right?"))
        return target

    def _takes_as_written(self, sample: Table, label: str) -> bool:
        return label in sample.find_all(self.columns.numeric)


def class_target(stats: LabelStats, source: str, note: Note) -> Target:
    """The target of a classification, from the counts of all the labels."""
    classes = stats.classes(source, note)
    return ClassTarget(classes, default_positive(classes, stats.class_weights(classes)))
