"""A run whose first updates are on rows that the user names, as in the book's exercises."""

from typing import Any

from rosenblatt.common.messages import tr
from rosenblatt.common.notation import number
from rosenblatt.errors import InputError, SettingError
from rosenblatt.training.epochs import Run
from rosenblatt.training.stop_rules import Convergence
from rosenblatt.training.textbook import TextbookLearner


class NoMistakeError(InputError):
    """A row that is to make an update, and is right at its turn."""

    def __init__(
        self, step: int, row: int, sign: int, score: Any, wrong: list[int], run: str = ""
    ) -> None:
        facts = {"step": step, "row": str(row), "sign": f"{sign:+}", "score": number(score)}
        fault = "Update {step} of {order} is on row {row}, which is no mistake at that point: "
        rows = ", ".join(map(str, wrong[:8])) + ", …" * (len(wrong) > 8)
        super().__init__(
            tr(fault, **facts),
            tr("it has y = {sign} and the score {score}. ", **facts),
            tr("Rows that are mistakes then: {rows}.", rows=rows or tr("none")),
            run,
        )
        self.args = step, row, sign, score, wrong, run

    def __reduce__(self) -> Any:
        return type(self), self.args


class GivenOrderRun(Run):
    """The given updates make up the first epoch. Later epochs are cyclic."""

    _stop_rule: Convergence

    def __init__(self, learner: TextbookLearner, *more: Any) -> None:
        super().__init__(learner, *more)
        self._one_pass, self._many_epochs = learner.visit, None
        dataset, self._given = learner.solver.dataset, learner.solver.settings.order
        if len(dataset.classes) > 2:
            raise SettingError("order", "can name rows only where there are two classes.")
        if (last := max(self._given)) >= dataset.n_rows:
            raise SettingError("order", f"names row {last}, and the last is {dataset.n_rows - 1}.")

    def _epoch(self) -> None:
        if self.history.epoch > 1:
            super()._epoch()
            return
        for step, row in enumerate(self._given, 1):
            is_wrong = self.learner.judge(scores := self.scores())[0] != 0
            if not is_wrong[row]:
                score, sign = self.learner.numbers.public(scores).item(row), self.learner.signs[row]
                raise NoMistakeError(step, row, int(sign), score, is_wrong.nonzero()[0].tolist())
            self._visit(self._order.rows[row : row + 1])
        self._stop_rule.forget()
