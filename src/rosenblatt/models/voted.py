"""The voted perceptron of Freund and Schapire (1999): every weight vector reached has a say."""

from dataclasses import dataclass

import numpy as np

from rosenblatt.data.arrays import Matrix
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.models.decision import Model, refuse_overflow, require
from rosenblatt.models.kernel import KernelModel
from rosenblatt.models.linear import LinearModel

_SCORES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class VotedModel(Model):
    """A score is the balance of the votes, from −1 (all against) to +1 (all for)."""

    voters: LinearModel | KernelModel  # one score a voter
    votes: np.ndarray  # (voters, scores): the visits that each survived, under its class

    def __post_init__(self) -> None:
        require(self.votes.ndim == 2 and len(self.votes) == self.voters.n_scores, "the votes")

    @property
    def n_features(self) -> int:
        return self.voters.n_features

    @property
    def n_scores(self) -> int:
        return self.votes.shape[1]

    def scores(self, X: Matrix) -> np.ndarray:
        votes = self.votes.astype(np.float64)  # whole numbers, so their sums are exact
        balance = np.empty((X.shape[0], self.n_scores))
        at_once = max(1, _SCORES_AT_ONCE // len(votes))
        for start in range(0, X.shape[0], at_once):
            part = slice(start, start + at_once)
            try:
                opinions = self.voters.separate_scores(X[part])
            except ScoreOverflowError as error:
                row = start + (error.row or 0)
                raise ScoreOverflowError(f"in row {row}", row) from None
            balance[part] = np.where(opinions >= 0, 1.0, -1.0) @ votes
        return refuse_overflow(balance / votes.sum(axis=0))
