"""The story of a model of a quantity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.examples import ExampleRows
from rosenblatt.tables.report.page.doubts import poor_model_doubts, strength_of
from rosenblatt.tables.report.page.method import how_tested
from rosenblatt.tables.report.page.parts import Content, Meter, Section, Verdict, comparison
from rosenblatt.tables.report.page.quantity_results import (
    error_within,
    errors_section,
    technical_errors,
)
from rosenblatt.tables.report.page.story import (
    NEAR_THE_END,
    EffectScale,
    Example,
    Story,
    Strength,
    row_at,
)
from rosenblatt.tables.report.page.words import (
    amount,
    name,
    percentage,
    rows,
    say,
    sentences,
    strong,
)
from rosenblatt.tables.report.training import FEW_TEST_ROWS, TrainingReport
from rosenblatt.tables.targets.quantity import QuantityMeasurement

#: A model must explain the first share of the variance to be of use, and the second to be good.
_TRIFLE = 0.05
_MOST = 0.5


@dataclass(frozen=True)
class QuantityStory(Story):
    report: TrainingReport
    config: TrainConfig
    #: Makes a message fit for the page.
    shown: Callable[[str], str]

    @property
    def _label(self) -> str:
        return name(self.report.profile.schema.label or "")

    @property
    def _guess(self) -> float:
        return self.report.profile.target.typical_label

    def verdict(self) -> Verdict:
        test = self.report.quantity_test
        if test:
            error = test.mae
            misses = np.abs(test.points.true - self._guess)
            guessing_error = float(np.average(misses, weights=test.points.weights))
            template = "On rows that it has not seen before, it is off by {error} on average."
            measure = say("Average error: shorter is better")
        else:
            error = self.report.training_score
            guessing_error = self.report.baseline_rmse
            template = "On the rows that it learnt from, it is typically off by {error}."
            measure = say("Typical error: shorter is better")
        guessing = say(
            "Always guessing the average {label}, {guess}, is off by about {error}.",
            label=self._label,
            guess=amount(self._guess),
            error=strong(amount(guessing_error)),
        )
        model = say(template, error=strong(amount(error)))
        paragraphs = [sentences(model, guessing, self._unit())]
        if test:
            paragraphs.append(self._spread(test))

        longest = max(error, guessing_error) or 1
        bars = comparison(
            measure,
            Meter(error / longest, amount(error)),
            Meter(guessing_error / longest, amount(guessing_error), is_muted=True),
            how_tested(self.report, self.config, self.shown),
        )
        tone, headline = self._strength().value
        return Verdict(tone, say(headline), paragraphs, bars)

    def _unit(self) -> str:
        quantity = self.report.shown_model.quantity
        if not quantity or not quantity.form.unit:
            return ""
        return say("These amounts are in {unit}.", unit=name(quantity.form.unit))

    def _spread(self, test: QuantityMeasurement) -> str:
        spread = say(
            "Half of its predictions are within {half} of the truth, and 9 in 10 are within "
            "{most}.",
            half=strong(amount(error_within(test.points, 0.5))),
            most=strong(amount(error_within(test.points, 0.9))),
        )
        if test.r2 is None or test.r2 <= 0:
            return spread
        explained = say(
            "It accounts for {share} of how {label} varies from row to row.",
            share=percentage(test.r2),
            label=self._label,
        )
        return sentences(spread, explained)

    def _strength(self) -> Strength:
        test = self.report.quantity_test
        if not test:
            return Strength.UNTESTED
        baseline = self.report.baseline_rmse
        gain = 1 - (test.rmse / baseline) ** 2 if baseline else 0
        if gain > _TRIFLE and self._is_beyond_luck(test):
            return strength_of(self.report, Strength.GOOD if gain >= _MOST else Strength.FAR_OFF)
        if gain <= 0:
            return Strength.NO_BETTER
        return Strength.TOO_FEW_ROWS if test.rows < FEW_TEST_ROWS else Strength.HARDLY_BETTER

    def _is_beyond_luck(self, test: QuantityMeasurement) -> bool:
        """Whether the model comes closer than the guess by two standard errors of that gain."""
        true, predicted, weights = test.points
        gains = weights * (np.abs(true - self._guess) - np.abs(true - predicted))
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(test.rows))

    def doubts(self) -> list[str]:
        test = self.report.quantity_test
        if not test:
            return []
        doubts = poor_model_doubts(self._strength(), self.report, self.config)
        if test.rows < FEW_TEST_ROWS:
            doubt = say("The test had only {rows}, so its figures are rough.", rows=rows(test.rows))
            doubts.append(doubt)
        # With errors of the usual bell shape, the RMSE is only a quarter above the mean error.
        if test.rmse > 2 * test.mae:
            worst = np.abs(test.points.true - test.points.predicted).max()
            doubt = say(
                "A few of its errors are far larger than the rest. One was {error}.",
                error=amount(worst),
            )
            doubts.append(doubt)
        return doubts

    def effect_scale(self) -> EffectScale:
        meaning = say(
            "A picture shows how much a value adds to the predicted {label}, or takes from it, "
            "beside an average row.",
            label=self._label,
        )
        outcome = say("predicted {label}", label=self._label)
        return EffectScale(outcome, say("Change in the prediction"), meaning, np.asarray)

    def sections(self) -> list[Section]:
        test = self.report.quantity_test
        return [errors_section(test, self._label)] if test else []

    def technical_parts(self) -> list[Content]:
        return technical_errors(self.report)

    def examples(self, sample: ExampleRows) -> list[Example]:
        predicted = sample.model.predict(sample.rows.X)
        true = sample.rows.labels
        titles = {row_at(predicted, 1 - NEAR_THE_END): say("A high prediction")}
        titles.setdefault(row_at(predicted, NEAR_THE_END), say("A low prediction"))
        titles.setdefault(row_at(predicted, 0.5), say("A typical prediction"))
        titles.setdefault(row_at(np.abs(true - predicted), 1 - NEAR_THE_END), say("A large miss"))
        examples = []
        for row, title in titles.items():
            finding = say(
                "The model said {predicted}, and the truth was {true}.",
                predicted=strong(amount(predicted[row])),
                true=strong(amount(true[row])),
            )
            examples.append(Example(row, title, finding, subject=None))
        return examples
