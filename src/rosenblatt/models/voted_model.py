"""The voted perceptron of Freund and Schapire (1999): every weight vector reached has a say."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.common.arrays import Matrix, canonical
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.models.base import Model, check_overflow, require
from rosenblatt.models.kernel_model import Support, row_blocks
from rosenblatt.models.linear_model import LinearModel


@dataclass(frozen=True)
class KernelVoters:
    """The dual's voters, as the changes that lead from each to the next.

    A voter's score is a prefix of one running sum, so all of them cost about as much as the last.
    """

    support: Support
    places: np.ndarray  # for each change, its support vector
    steps: np.ndarray  # and what it added to α·y; Fractions in an exact run
    ends: np.ndarray  # for each voter, how many of the changes it has
    intercepts: np.ndarray

    def __post_init__(self) -> None:
        places, ends = self.places, self.ends
        require(places.shape == self.steps.shape == (len(places),), "the voters' steps")
        require(ends.shape == self.intercepts.shape == (len(ends),), "the voters' intercepts")
        require(((places >= 0) & (places < len(self.support.rows))).all(), "the voters' rows")
        require(((ends >= 0) & (ends <= len(places))).all(), "the voters and their steps")

    @property
    def n_features(self) -> int:
        return self.support.n_features

    @property
    def n_scores(self) -> int:
        return len(self.ends)

    @property
    def exact(self) -> np.ndarray | None:
        return self.steps if self.steps.dtype == object else None

    def separate_scores(self, X: Matrix) -> np.ndarray:
        if self.exact is None:
            with np.errstate(all="ignore"):
                values = self.support.values(X)
                return check_overflow(self._sums(values, self.steps) + self.intercepts)
        from rosenblatt.common.rationals import rationals

        sums = self._sums(self.support.exact_values(X), rationals(self.steps))
        return sums + rationals(self.intercepts)

    def _sums(self, values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(values), len(steps) + 1), values.dtype)
        np.cumsum(values[:, self.places] * steps, axis=1, out=sums[:, 1:])
        return sums[:, self.ends]


Voters = LinearModel | KernelVoters


@dataclass(frozen=True)
class VotedModel(Model):
    """A score is the balance of the votes, from −1 (all against) to +1 (all for)."""

    voters: list[Voters]  # for each of the model's scores
    votes: list[np.ndarray]  # the visits that each voter survived

    def __post_init__(self) -> None:
        require(len({voters.n_features for voters in self.voters}) == 1, "the voters")
        shapes = [(voters.n_scores,) for voters in self.voters]
        require([votes.shape for votes in self.votes] == shapes, "the voters and their votes")
        require(all(len(votes) and votes.min() > 0 for votes in self.votes), "the votes")

    @property
    def n_features(self) -> int:
        return self.voters[0].n_features

    @property
    def n_scores(self) -> int:
        return len(self.votes)

    def in_floats(self) -> "VotedModel":
        """The same voters, with exact weights rounded so that they are quick to ask."""
        return replace(self, voters=[_in_floats(voters) for voters in self.voters])

    def scores(self, X: Matrix) -> np.ndarray:
        X = canonical(X)
        ballots = zip(self.voters, self.votes, strict=True)
        return np.column_stack([_balance(X, voters, votes) for voters, votes in ballots])


def _in_floats(voters: Voters) -> Voters:
    if isinstance(voters, LinearModel):
        return replace(voters, exact=None)
    steps, intercepts = voters.steps.astype(float), voters.intercepts.astype(float)
    return replace(voters, steps=steps, intercepts=intercepts)


def _balance(X: Matrix, voters: Voters, votes: np.ndarray) -> np.ndarray:
    balance = np.empty(X.shape[0])
    columns = max(len(votes), len(voters.steps) if isinstance(voters, KernelVoters) else 0)
    for part in row_blocks(X, columns, voters.exact is not None):
        try:
            opinions = voters.separate_scores(X[part])
        except ScoreOverflowError as error:
            row = part.start + (error.row or 0)
            raise ScoreOverflowError(f"in row {row}", row) from None
        balance[part] = np.where(opinions >= 0, 1.0, -1.0) @ votes  # whole numbers: no rounding
    return balance / votes.sum()
