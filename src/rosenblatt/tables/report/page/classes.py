"""The story of a model of classes, which the page calls *answers*."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rosenblatt.models.linear_model import probabilities
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.examples import ExampleRows
from rosenblatt.tables.report.evaluation import beats_baseline, ranks_well
from rosenblatt.tables.report.page.class_results import results_section, technical_parts
from rosenblatt.tables.report.page.cut_off import cut_off_section
from rosenblatt.tables.report.page.doubts import poor_model_doubts, strength_of
from rosenblatt.tables.report.page.method import how_tested
from rosenblatt.tables.report.page.parts import Content, Meter, Section, Verdict, comparison
from rosenblatt.tables.report.page.story import (
    NEAR_THE_END,
    EffectScale,
    Example,
    Story,
    Strength,
    row_at,
)
from rosenblatt.tables.report.page.words import (
    answers,
    name,
    out_of_100,
    outcome,
    percentage,
    rows,
    say,
    sentences,
    strong,
)
from rosenblatt.tables.report.training import FEW_TEST_ROWS, TrainingReport
from rosenblatt.tables.targets.classes import ClassMeasurement

#: The top of a ranking is this share of the rows.
_TOP = 0.1
#: The figures of a class with fewer test rows than this are rough.
_FEW_OF_A_CLASS = 30
_MOSTLY_RIGHT = 2 / 3
#: A model that is clearly better avoids this share of the mistakes of guessing.
_CLEAR_GAIN = 0.2
#: The true value lies within so many standard errors 19 times in 20.
_STANDARD_ERRORS = 1.96


@dataclass(frozen=True)
class ClassStory(Story):
    report: TrainingReport
    config: TrainConfig
    #: Makes a message fit for the page.
    shown: Callable[[str], str]

    @property
    def _label(self) -> str:
        return self.report.profile.schema.label or ""

    @property
    def _commonest(self) -> int:
        return int(self.report.profile.totals.argmax())

    @property
    def _is_weighted_by_class(self) -> bool:
        return bool(self.report.shown_model.settings.get("class_weight"))

    def _outcome(self, index: int) -> str:
        return outcome(self._label, self.report.shown_model.labels[index])

    # The answer

    def verdict(self) -> Verdict:
        test = self.report.class_test
        accuracy = test.accuracy if test else self.report.training_score
        baseline = self.report.baseline_accuracy
        # Figures that are close get a digit more, so that they do not look equal.
        decimals = 1 if 0 < abs(accuracy - baseline) < 0.02 else 0
        right = strong(say("{count} of every 100", count=out_of_100(accuracy, decimals)))
        if test:
            model = say("It is right in {right} rows that it has not seen before.", right=right)
        else:
            model = say("It is right in {right} rows that it learnt from.", right=right)
        guessing = say(
            "Always guessing the commonest answer, {answer}, is right in {right}.",
            answer=name(self.report.shown_model.labels[self._commonest]),
            right=strong(say("{count} of every 100", count=out_of_100(baseline, decimals))),
        )
        paragraphs = [sentences(model, guessing)]
        if test and len(test.classes) == 2:
            paragraphs += self._found_of_two(test)
        elif test:
            paragraphs.append(self._found_of_many(test))

        bars = comparison(
            say("Rows predicted right"),
            Meter(accuracy, percentage(accuracy, decimals)),
            Meter(baseline, percentage(baseline, decimals), is_muted=True),
            how_tested(self.report, self.config, self.shown),
        )
        tone, headline = self._strength().value
        return Verdict(tone, say(headline), paragraphs, bars)

    def _strength(self) -> Strength:
        test = self.report.class_test
        if not test:
            is_poor = self.report.training_score <= self.report.baseline_accuracy
            return Strength.NO_BETTER if is_poor else Strength.UNTESTED
        if beats_baseline(test, self._commonest):
            strength = Strength.GOOD
            baseline = self.report.baseline_accuracy
            if test.accuracy < _MOSTLY_RIGHT:
                strength = Strength.OFTEN_WRONG
            elif test.accuracy - baseline < _CLEAR_GAIN * (1 - baseline):
                strength = Strength.A_LITTLE_BETTER
            return strength_of(self.report, strength)
        if ranks_well(test):
            return Strength.ONLY_RANKS
        if self._is_weighted_by_class and self._finds_each_class(test):
            return Strength.FINDS_RARE
        if test.accuracy <= self.report.baseline_accuracy:
            return Strength.NO_BETTER
        return Strength.TOO_FEW_ROWS if test.rows < FEW_TEST_ROWS else Strength.HARDLY_BETTER

    @staticmethod
    def _finds_each_class(test: ClassMeasurement) -> bool:
        """Whether the mean recall is beyond that of any one guess, and beyond chance."""
        support = test.support[test.support > 0]
        # No recall varies more than a coin's tosses do.
        error = math.sqrt((0.25 / support).sum()) / len(support)
        return test.mean_recall > 1 / len(support) + _STANDARD_ERRORS * error

    def _found(self, test: ClassMeasurement, index: int) -> str:
        figures = test.per_class()[test.classes[index]]
        subject = self._outcome(index)
        if not figures["support"]:
            return say("No test row has {outcome}, so that is untested.", outcome=subject)
        if not figures["recall"]:
            return say("As it stands, it finds none of the rows with {outcome}.", outcome=subject)
        return say(
            "Of 100 rows with {outcome}, it finds {found} and misses {missed}. When it gives that "
            "answer, it is right {precision} times in 100.",
            outcome=subject,
            found=strong(out_of_100(figures["recall"])),
            missed=out_of_100(1 - figures["recall"]),
            precision=out_of_100(figures["precision"]),
        )

    def _found_of_two(self, test: ClassMeasurement) -> list[str]:
        positive = test.positive
        found = [self._found(test, positive)]
        if test.rare and test.rare[0] != positive:
            # The common class is easy to find, so it alone would flatter the model.
            found.append(self._found(test, test.rare[0]))
        if not (test.ranking and ranks_well(test)):
            return found
        index, ranking = test.rare or (positive, test.ranking)
        lift = float(ranking.lift(_TOP))
        ranked = say(
            "When it ranks the rows from the likeliest down, {precision} of the top tenth have "
            "{outcome}, against {share} of all rows. That tenth holds {found} of all such "
            "cases.",
            outcome=self._outcome(index),
            precision=strong(percentage(min(1, lift * ranking.share))),
            share=percentage(ranking.share),
            found=strong(percentage(min(1, lift * _TOP))),
        )
        return [*found, ranked]

    def _found_of_many(self, test: ClassMeasurement) -> str:
        recalls = {}
        for label, figures in test.per_class().items():
            if figures["support"]:
                recalls[label] = figures["recall"]
        count = say("There are {count} possible answers.", count=len(test.classes))
        if not recalls:
            return count
        best = max(recalls, key=lambda label: recalls[label])
        worst = min(recalls, key=lambda label: recalls[label])
        if recalls[best] == recalls[worst]:
            share = percentage(recalls[best])
            return sentences(count, say("It finds {share} of the rows of each.", share=share))
        spread = say(
            "It does best on {best}, and finds {most} of those rows. It does worst on {worst}, and "
            "finds {least}.",
            most=percentage(recalls[best]),
            best=name(best),
            worst=name(worst),
            least=percentage(recalls[worst]),
        )
        return sentences(count, spread)

    def doubts(self) -> list[str]:
        test = self.report.class_test
        if not test:
            return []
        doubts = poor_model_doubts(self._strength(), self.report, self.config)
        if self._strength() is Strength.ONLY_RANKS:
            doubt = say(
                "Its plain yes or no is not clearly right more often than guessing. Use it to "
                "choose which rows to look at first."
            )
            doubts.append(doubt)
        return doubts + self._doubts_of_size(test) + self._doubts_of_chances()

    def _doubts_of_size(self, test: ClassMeasurement) -> list[str]:
        if test.rows < FEW_TEST_ROWS:
            low, high = _wilson_interval(test.accuracy, test.rows)
            doubt = say(
                "The test had only {rows}. On many more, the model might be right in anything "
                "from {low} to {high} of 100.",
                rows=rows(test.rows),
                low=math.floor(100 * low),
                high=math.ceil(100 * high),
            )
            return [doubt]
        # Weights say what a row stands for, and not how many rows were tested.
        counts = test.support * test.rows / (test.support.sum() or 1)
        n_few = int(np.count_nonzero(counts < _FEW_OF_A_CLASS))
        if not n_few:
            return []
        if n_few == 1:
            doubt = say(
                "The test had fewer than {few} rows with {outcome}, so its figures are rough.",
                few=_FEW_OF_A_CLASS,
                outcome=self._outcome(int(counts.argmin())),
            )
        else:
            doubt = say(
                "{count} of the answers had fewer than {few} test rows each, so their own figures "
                "are rough.",
                count=n_few,
                few=_FEW_OF_A_CLASS,
            )
        return [doubt]

    def _doubts_of_chances(self) -> list[str]:
        if not (self._is_weighted_by_class and self.report.shown_model.has_probabilities):
            return []
        doubt = say(
            "Some answers were given extra weight in training. The model finds more of those, and "
            "overstates their chances."
        )
        return [doubt]

    # The other sections

    def effect_scale(self) -> EffectScale:
        model = self.report.shown_model
        classes = answers(self._label, model.labels) if len(model.labels) > 2 else []
        subject = self._outcome(model.positive_class)
        if not model.has_probabilities:
            meaning = say(
                "The model gives each row a score, and a higher score favours the answer. A "
                "picture shows how far a value moves that score."
            )
            score = say("score for {outcome}", outcome=subject)
            return EffectScale(
                score, say("Change in score"), meaning, model.facing_positive, classes
            )

        shares = self.report.profile.totals / self.report.profile.totals.sum()
        if classes:
            meaning = say(
                "A picture shows how far a value moves the chance of an answer, for a row that is "
                "otherwise average. From 20% to 30% would be +10 points."
            )
        else:
            meaning = say(
                "Of all rows, {share} have {outcome}. A picture shows how far a value moves that "
                "chance, for a row that is otherwise average. From 20% to 30% would be +10 points.",
                share=percentage(shares[model.positive_class]),
                outcome=subject,
            )

        def changes(effects: np.ndarray) -> np.ndarray:
            # A class may have no rows, where a model goes on from an earlier one.
            logs = np.log(np.maximum(shares, np.finfo(float).tiny))
            average = logs if classes else np.diff(logs)
            points = 100 * (probabilities(average + effects) - shares)
            return points if classes else points[:, [model.positive_class]]

        chance = say("chance of {outcome}", outcome=subject)
        return EffectScale(chance, say("Change in chance, in points"), meaning, changes, classes)

    def sections(self) -> list[Section]:
        test = self.report.class_test
        if not test:
            return []
        sections = [results_section(test, self._label)]
        if test.ranking:
            # Weights that add up to little are proportions, and no numbers of rows.
            n_rows = float(max(self.report.profile.totals.sum(), self.report.profile.counts.sum()))
            sections.append(cut_off_section(test, self._label, n_rows, self.shown))
        return sections

    def technical_parts(self) -> list[Content]:
        return technical_parts(self.report)

    def examples(self, sample: ExampleRows) -> list[Example]:
        model = sample.model
        truths = sample.rows.labels
        scores = model.scores(sample.rows.X)
        predicted = model.decide(scores)
        # Where scores mean no chances, these still put the rows in order of the model's certainty.
        chances = probabilities(scores)
        certainty = chances[np.arange(len(predicted)), predicted]
        if len(model.labels) == 2:
            subjects = np.full_like(predicted, model.positive_class)
            ranks = model.facing_positive(scores)[:, 0]
            titles = {row_at(ranks, 1 - NEAR_THE_END): say("High on the list")}
            titles.setdefault(row_at(ranks, NEAR_THE_END), say("Low on the list"))
        else:
            subjects = predicted
            titles = {row_at(certainty, 1 - NEAR_THE_END): say("A confident prediction")}
            titles.setdefault(row_at(certainty, 0.5), say("A typical prediction"))
        titles.setdefault(row_at(certainty, 0), say("The least certain prediction"))
        is_wrong = predicted != truths
        is_wrong[list(titles)] = False
        if is_wrong.any():
            titles[row_at(certainty * is_wrong, 1)] = say("A mistake")

        examples = []
        for row, title in titles.items():
            subject = int(subjects[row])
            finding = _finding(model.labels[predicted[row]], model.labels[truths[row]])
            if model.has_probabilities:
                finding = sentences(finding, self._certainty(subject, chances[row, subject]))
            examples.append(Example(row, title, finding, subject))
        return examples

    def _certainty(self, subject: int, probability: float) -> str:
        chance = strong(_chance(probability))
        if len(self.report.shown_model.labels) > 2:
            return say("It gave its answer a chance of {chance}.", chance=chance)
        outcome = self._outcome(subject)
        return say("It put the chance of {outcome} at {chance}.", outcome=outcome, chance=chance)


def _finding(answer: str, truth: str) -> str:
    if answer == truth:
        return say("The model said {answer}, which was right.", answer=name(answer))
    template = "The model said {answer}, but the truth was {truth}."
    return say(template, answer=name(answer), truth=name(truth))


def _chance(probability: float) -> str:
    if probability > 0.999:
        return say("over 99.9%")
    if probability < 0.001:
        return say("under 0.1%")
    return percentage(probability)


def _wilson_interval(share: float, n_rows: int) -> tuple[float, float]:
    """The range in which the true share lies, 19 times in 20.

    >>> [round(end, 3) for end in _wilson_interval(0.9, 30)]
    [0.744, 0.965]
    """
    weight = _STANDARD_ERRORS**2 / n_rows
    middle = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return max(0, middle - reach), min(1, middle + reach)
