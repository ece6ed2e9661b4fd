"""What the search for a rate and epochs tries, and that its fits are the solver's."""

import numpy as np
import pytest
from scipy import sparse

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.learning import tuning
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers.averaged import solve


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
    tried, settings = set(), AveragedSettings(activation="logistic")

    def try_rate(rate):
        tried.add(rate)
        losses = np.array([0.5 if rate == 4 else 0.7])
        return tuning.Candidate(settings, losses, losses, early_loss)

    search = tuning.Search(settings, ["linear"], True, True)
    assert tuning._best_rate(search, try_rate, 4.0, Progress()).loss == 0.5
    assert tried == rates
