"""The three algorithms as plain loops over lists, which the estimators are compared with."""

import warnings
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.core.learner import reorder
from rosenblatt.learning.epochs import draw_seed, row_order

ORDERS = ["cyclic", "shuffle", "random_mistake", "batch"]
KEEPS = ["last", "average", "pocket", "vote"]

IRIS = load_iris(return_X_y=True)
CORNERS = [[1, 1], [0, 0], [1, 0], [0, 1]]
DATA = {
    "textbook": ([[3, 3], [4, 3], [1, 1]], [1, 1, -1]),
    "and": (CORNERS, [1, 0, 0, 0]),
    "xor": (CORNERS, [0, 0, 1, 1]),
    "iris2d": (IRIS[0][:100, :2], IRIS[1][:100]),
    "iris2d-overlap": (IRIS[0][50:, :2], IRIS[1][50:]),
}


def quietly(estimator, X, y, **more):
    """Fit, where not converging is expected."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return estimator.fit(X, y, **more)


def decimals(seed, rows=12, columns=3, classes=2):
    """One-decimal data, full of zeros and exact ties. Odd seeds give labels from planes."""
    random = np.random.default_rng(seed)
    X = random.integers(-9, 10, (rows, columns)) * (random.random((rows, columns)) < 0.7) / 10
    y = (X @ random.normal(size=(columns, classes))).argmax(axis=1)
    if seed % 2 == 0 or len(set(y)) < classes:
        y = random.permutation(np.arange(rows) % classes)
    return X, y


def exactly(value):
    return Fraction(str(value))


def dot(w, x):
    total = 0
    for a, b in zip(w, x, strict=True):
        total += a * b
    return total


class Primal:
    """Weights are a list: w, then b."""

    def __init__(self, X, y, number, eta, margin=0, fit_intercept=True):
        self.X = [[number(x) for x in row] for row in X]
        self.y = [1 if label == max(y) else -1 for label in y]
        self.eta, self.margin, self.one = number(eta), number(margin), int(fit_intercept)

    def score(self, weights, x):
        return dot(weights[:-1], x) + weights[-1]

    def error_and_loss(self, weights, i):
        lead = self.y[i] * self.score(weights, self.X[i])
        return (self.y[i], -lead) if lead <= self.margin else (0, 0)

    def direction(self, i):
        return [*self.X[i], self.one]

    def state(self, weights):
        return tuple(weights)


class Delta(Primal):
    def __init__(self, X, y, number, eta, f):
        super().__init__(X, y, number, eta)
        self.f, self.number = f, number

    def error_and_loss(self, weights, i):
        error = self.number((self.y[i] + 1) // 2) - self.f(self.score(weights, self.X[i]))
        return error, error * error / 2


class Dual(Primal):
    """Weights are α, then b. Every score is summed afresh."""

    def __init__(self, X, y, number, eta, kernel):
        super().__init__(X, y, number, eta)
        self.kernel = kernel

    def score(self, weights, x):
        terms = zip(weights[:-1], self.y, self.X, strict=True)
        return sum(a * y * self.kernel(z, x) for a, y, z in terms if a) + weights[-1]

    def direction(self, i):
        return [self.y[i] * (j == i) for j in range(len(self.X))] + [1]

    def state(self, weights):
        return tuple(self.score(weights, x) for x in self.X)


@dataclass
class Story:
    reason: str = "max_iter"
    reached: list = field(default_factory=list)  # the start, then the weights after each update
    steps: list = field(default_factory=list)  # the epoch and row of each update
    standing: list = field(default_factory=list)  # the weights after each visit
    mistakes: list = field(default_factory=list)
    loss: list = field(default_factory=list)


def run(plain, weights, order="cyclic", keep="last", max_iter=6, random_state=0):
    story, seed = Story(reached=[weights]), draw_seed(np.random.RandomState(random_state))
    shuffles = row_order(len(plain.X), seed)
    random, seen = np.random.RandomState(seed), {plain.state(weights)}
    for epoch in range(1, max_iter + 1):
        if order == "shuffle":
            reorder(shuffles)
        story.mistakes.append(0)
        story.loss.append(0)
        for visit in shuffles.rows.reshape((-1, 1) if order in ORDERS[:2] else (1, -1)).tolist():
            looks = {i: plain.error_and_loss(weights, i) for i in visit}
            wrong = [i for i in visit if looks[i][0] != 0]
            story.mistakes[-1] += len(wrong)
            story.loss[-1] += sum(looks[i][1] for i in wrong)
            if wrong and order == "random_mistake":
                wrong = [wrong[random.randint(len(wrong))]]
            errors, columns = [looks[i][0] for i in wrong], [plain.direction(i) for i in wrong]
            if order == "batch":
                change = [plain.eta * dot(errors, each) for each in zip(*columns, strict=True)]
            else:
                change = [plain.eta * errors[0] * x for x in columns[0]] if wrong else []
            if any(change):
                weights = [a + b for a, b in zip(weights, change, strict=True)]
                story.reached.append(weights)
                story.steps.append((epoch, None if order == "batch" else wrong[0]))
            story.standing.append(weights)
        if story.mistakes[-1] == 0:
            story.reason = "converged"
            break
        if order in ("cyclic", "batch") and keep in ("last", "pocket"):
            if plain.state(weights) in seen:
                story.reason = "cycle"
                break
            seen.add(plain.state(weights))
    return story


def final_weights(plain, story, keep):
    def errors(weights):
        pairs = zip(plain.X, plain.y, strict=True)
        return sum((plain.score(weights, x) >= 0) != (y > 0) for x, y in pairs)

    if keep == "average":
        return [sum(each) / len(each) for each in zip(*story.standing, strict=True)]
    if keep == "pocket" and story.reason != "converged":
        return min(story.reached, key=errors)
    return story.reached[-1]


def balance_of_votes(plain, story, x):
    signs = [1 if plain.score(weights, x) >= 0 else -1 for weights in story.standing]
    return sum(signs) / len(signs)
