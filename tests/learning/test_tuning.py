"""What the search for a rate and epochs tries, and that its fits are the solver's."""

import numpy as np
import pytest
from scipy import sparse

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.learning import tuning
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers.averaged import AveragedTrainer, solve


@pytest.mark.parametrize("classes", [2, 5, 11])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_trial_scores_as_the_solvers_model_does(classes, form):
    random = np.random.default_rng(classes)
    X = form(random.normal(size=(90, 6)) * (random.random((90, 6)) < 0.7))
    rows = Dataset(X[:60], np.arange(60) % classes, np.arange(classes), random.random(60))
    given = {"activation": "logistic", "eta0": 4.0, "random_state": 3}
    trial = tuning._Trial(tuning._Fold(rows, X[60:]), AveragedSettings(**given))
    for epochs in (1, 3):
        model = solve(rows, AveragedSettings(**given, max_iter=epochs), Progress()).model
        assert np.array_equal(trial.scores_after(epochs, Progress()), model.plain_scores(X[60:]))


@pytest.mark.parametrize(("early_loss", "rates"), [(0.6, {4, 16}), (0.51, {1, 4, 16})])
def test_no_lower_rate_is_tried_where_the_best_is_still_learning_fast(early_loss, rates):
    tried = set()
    settings = AveragedSettings(activation="logistic")

    def try_rate(rate):
        tried.add(rate)
        losses = np.array([0.5 if rate == 4 else 0.7])
        return tuning.Candidate(settings, losses, losses, early_loss)

    search = tuning.SearchSpace(settings, ["linear"], True, True)
    assert tuning._best_rate(search, try_rate, 4.0, Progress()).loss == 0.5
    assert tried == rates


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("activation", ["step", "logistic"])
def test_a_trainer_goes_on_from_its_state_as_if_it_had_not_stopped(classes, activation):
    X = np.random.default_rng(0).normal(size=(60, 4))
    rows = Dataset(X, np.arange(60) % classes, np.arange(classes))
    settings = AveragedSettings(activation=activation, max_iter=5)
    no_row_weights = np.empty(0)

    first = AveragedTrainer.start(rows, settings)
    first.train(rows, no_row_weights, 2, Progress())
    second = AveragedTrainer.from_state(first.state(), settings)
    second.train(rows, no_row_weights, 3, Progress())

    unbroken = solve(rows, settings, Progress())
    np.testing.assert_equal(second.state(), unbroken.state)
    assert np.array_equal(second.mean().linear.coef, unbroken.model.coef)


def test_an_overflow_names_its_epoch_among_all_that_the_trainer_ran():
    rows = Dataset(np.array([[1.0], [-1.0]]), np.array([0, 1]), np.arange(2))
    trainer = AveragedTrainer.start(rows, AveragedSettings(activation="logistic"))
    trainer.train(rows, np.empty(0), 2, Progress())
    trainer.weights.w[:] = np.inf
    with pytest.raises(ScoreOverflowError, match="in epoch 3"):
        trainer.train(rows, np.empty(0), 2, Progress())


@pytest.mark.parametrize(
    ("level", "has_more_rows", "loss", "wins"),
    [
        ("curves", False, 0.4, True),
        ("curves", False, 0.5, False),
        ("curves", True, 0.5, True),
        ("curves", True, 0.6, False),
        ("linear", True, 0.5, False),
    ],
)
def test_a_draw_with_curves_is_enough_for_rules_on_a_large_table(level, has_more_rows, loss, wins):
    settings = AveragedSettings(activation="logistic")
    simpler = tuning.Candidate(settings, np.zeros(4), np.full(4, 0.5))
    higher = tuning.Candidate(settings, np.zeros(4), np.full(4, loss))
    winner = tuning.TuningResult(level, simpler, np.arange(4), {})
    search = tuning.SearchSpace(settings, [level, "rules"], True, True, has_more_rows=has_more_rows)
    assert tuning._replaces(winner, "rules", higher, search) is wins
