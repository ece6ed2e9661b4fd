"""The voted perceptron of Freund and Schapire (1999): every weight vector reached has a say."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.common.arrays import Matrix, canonical
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.models.kernel_model import Support, row_blocks
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Model, check_overflow, require


@dataclass(frozen=True)
class KernelVoters:
    """The voters of the dual form, stored as the changes that lead from each to the next.

    Each voter's score is a prefix of one running sum, so asking them all costs about as much as
    asking the last.
    """

    support: Support
    places: np.ndarray  # for each change, the support vector whose weight it moves
    steps: np.ndarray  # for each change, what it adds to α·y; Fractions in an exact run
    ends: np.ndarray  # for each voter, the number of changes that lead to it
    intercepts: np.ndarray

    def __post_init__(self) -> None:
        n_changes = len(self.places)
        n_vectors = len(self.support.rows)
        require(self.places.shape == self.steps.shape == (n_changes,), "the voters' steps")
        n_voters = len(self.ends)
        require(self.ends.shape == self.intercepts.shape == (n_voters,), "the voters' intercepts")
        require(((self.places >= 0) & (self.places < n_vectors)).all(), "the voters' rows")
        require(((self.ends >= 0) & (self.ends <= n_changes)).all(), "the voters and their steps")

    @property
    def n_features(self) -> int:
        return self.support.n_features

    @property
    def n_scores(self) -> int:
        return len(self.ends)

    @property
    def exact(self) -> np.ndarray | None:
        """The steps if they are Fractions, and else None."""
        return self.steps if self.steps.dtype == object else None

    def sign_safe_scores(self, X: Matrix) -> np.ndarray:
        """Each voter's score for each row."""
        if self.exact is None:
            with np.errstate(all="ignore"):
                values = self.support.values(X)
                return check_overflow(self._sums(values, self.steps) + self.intercepts)
        from rosenblatt.common.rationals import rationals

        sums = self._sums(self.support.exact_values(X), rationals(self.steps))
        return sums + rationals(self.intercepts)

    def _sums(self, values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Each voter's ``Σ α·y·K``, from the kernel's ``values``."""
        sums = np.zeros((len(values), len(steps) + 1), values.dtype)
        np.cumsum(values[:, self.places] * steps, axis=1, out=sums[:, 1:])
        return sums[:, self.ends]


#: The weight vectors that vote on one score. Each is one plane, or one prefix of the changes.
Voters = LinearModel | KernelVoters


@dataclass(frozen=True)
class VotedModel(Model):
    """A score is the balance of the votes, from −1 (all against) to +1 (all for)."""

    voters: list[Voters]  # one set of voters for each of the model's scores
    votes: list[np.ndarray]  # for each voter, the number of visits to rows that it survived

    def __post_init__(self) -> None:
        require(len({voters.n_features for voters in self.voters}) == 1, "the voters")
        shapes = [(voters.n_scores,) for voters in self.voters]
        require([votes.shape for votes in self.votes] == shapes, "the voters and their votes")
        require(all(len(votes) > 0 and votes.min() > 0 for votes in self.votes), "the votes")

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
    steps = voters.steps.astype(float)
    intercepts = voters.intercepts.astype(float)
    return replace(voters, steps=steps, intercepts=intercepts)


def _balance(X: Matrix, voters: Voters, votes: np.ndarray) -> np.ndarray:
    """For each row, the votes for it less those against it, as a share of all the votes."""
    columns = len(votes)
    if isinstance(voters, KernelVoters):
        columns = max(columns, len(voters.steps))
    balance = np.empty(X.shape[0])
    for block in row_blocks(X, columns, voters.exact is not None):
        try:
            scores = voters.sign_safe_scores(X[block])
        except ScoreOverflowError as error:
            # The error counts rows from the start of the block.
            row = block.start + (error.row or 0)
            raise ScoreOverflowError(f"in row {row}", row) from None
        # These are whole numbers, so their sum has no rounding error.
        balance[block] = np.where(scores >= 0, 1.0, -1.0) @ votes
    return balance / votes.sum()
