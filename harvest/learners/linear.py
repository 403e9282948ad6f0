"""Linear learners. They differ in their loss, and share a prior and one Newton solver."""

from abc import ABC, abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from harvest.arrays import Floats, Ints, kernel
from harvest.features import CONTEXT, WIDTH, Feature
from harvest.learners.protocol import Weight

Ridge = Annotated[float, Field(ge=0.01, le=1e6)]

# Log-odds that hold on most graphs: a node is like its neighbours, and like its hints.
PRIOR = np.zeros(WIDTH, np.float32)
PRIOR[[Feature.TARGETS, Feature.OTHERS, Feature.MEAN_PURITY]] = 1, -0.7, 1.5
PRIOR[[Feature.TARGETS_BY_ROOT_DEGREE, Feature.PROMISING, Feature.HINT]] = 0.5, 4, 6
PRIOR[[Feature.TOPIC_WORDS, Feature.TOPIC_MEANING]] = 0.3, 0.45

# How firmly each weight is held to its prior. Hints range from useless to decisive, so theirs is slack.
FIRMNESS = np.ones(WIDTH)
FIRMNESS[Feature.HINTED :] = 0.1
# The extra variance of homophily's overall strength, which lets a few examples turn it round where unlike
# nodes are linked.
SLACK = 50
_HINTED = int(Feature.HINTED)


class Linear(ABC):
    """Minimises its loss plus `ridge` times the squared distance of the standardised weights from the prior.

    `prior` scales that prior. `foresight` favours well-linked nodes while much of the budget is left: they
    reveal more of the graph, which pays off in later picks. It also puts off a node whose siblings are being
    fetched, since their labels will soon tell more about it.
    """

    unit: ClassVar[float] = 0.2
    """The change in score that one unit of log-odds is worth."""

    def __init__(self, ridge: Ridge, prior: Weight, foresight: Weight) -> None:
        self.ridge, self.has_prior = ridge, prior > 0
        self._prior = np.float32(prior * self.unit) * PRIOR
        self._prior[Feature.OUTLOOK] = foresight * self.unit
        self.patience = 1.5 * foresight * self.unit
        """The score that a node loses for each unit of crowding."""
        self.weights, self.bias = self._prior.copy(), 0.0
        self._fitted = 0

    @abstractmethod
    def derivatives(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        """The loss's slope at each score, and its curvature or a bound on it."""

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        used, mean, scale, columns = _standardise(features)
        penalty, prior, weights = _start(
            used, mean, scale, self._prior, self.weights, self.ridge, self.has_prior
        )
        weights[-1] = weights[-1] + self.bias if self._fitted else 0
        # The last fit's weights are nearly right, unless the rows have changed much since.
        for _ in range(1 if len(labels) <= 1.2 * self._fitted else 5):
            slope, curvature = self.derivatives(_combine(columns, weights), labels)
            _newton_step(
                columns,
                np.asarray(slope, np.float32),
                np.asarray(curvature, np.float32),
                penalty,
                prior,
                weights,
            )
        self.weights = self._prior.copy()
        self.weights[used] = weights[:-1] / scale
        self.bias, self._fitted = float(weights[-1] - self.weights[used] @ mean), len(labels)

    def score(self, features: Floats) -> Floats:
        return _project(features, self.weights, self.bias)


class Logistic(Linear):
    unit = 1.0

    def __init__(self, ridge: Ridge = 50.0, prior: Weight = 1.0, foresight: Weight = 0.5) -> None:
        super().__init__(ridge, prior, foresight)

    def derivatives(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        chances = _sigmoid(scores)
        return chances - labels, chances * (1 - chances) + 1e-3

    def forecast(self, features: Floats) -> Floats:
        """The probability that each node is a target."""
        return _chances(features, self.weights, self.bias, int(Feature.OUTLOOK))


class Svr(Linear):
    """Support vector regression with the squared epsilon-insensitive loss."""

    def __init__(
        self, ridge: Ridge = 200.0, prior: Weight = 1.0, foresight: Weight = 0.5, epsilon: Weight = 0.1
    ) -> None:
        super().__init__(ridge, prior, foresight)
        self.epsilon = epsilon

    def derivatives(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        errors = scores - labels
        return errors - np.clip(errors, -self.epsilon, self.epsilon), np.ones_like(errors)


class ListNet(Linear):
    """Cross-entropy between the softmax of the scores and that of the labels (Cao et al., 2007).

    With a free intercept, Poisson regression on exp(label) has the same minimum, and needs no sum over rows.
    """

    def __init__(self, ridge: Ridge = 350.0, prior: Weight = 1.0, foresight: Weight = 0.5) -> None:
        super().__init__(ridge, prior, foresight)

    def derivatives(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        rates = np.exp(np.minimum(scores, 3))
        return rates - np.exp(labels), np.maximum(rates, 1)


class Ewls(Linear):
    """Exponentially weighted least squares: each row counts `forgetting` times as much as the next."""

    def __init__(self, ridge: Ridge = 1.0, forgetting: Annotated[float, Field(gt=0, le=1)] = 0.99) -> None:
        super().__init__(ridge, prior=0, foresight=0)
        self.forgetting = forgetting

    def derivatives(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        weights = self.forgetting ** np.arange(len(labels))[::-1]
        return weights * (scores - labels), weights


def _sigmoid(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(scores / 2)


# These products are too small for BLAS, whose threads would spin and whose sums can vary with their number.


@kernel
def _standardise(features: Floats) -> tuple[Ints, Floats, Floats, Floats]:
    """The columns that vary, their means and scales, and they themselves as rows, with a last row of ones."""
    count, width = features.shape
    columns = np.ones((width + 1, count), np.float32)
    used, mean, scale, kept = np.zeros(width, np.int64), np.zeros(width), np.zeros(width), 0
    for column in range(CONTEXT, width):
        total = squares = np.float32(0)
        for i in range(count):
            columns[kept, i] = features[i, column]
            total += features[i, column]
        center = total / np.float32(count)
        for i in range(count):
            squares += (columns[kept, i] - center) ** 2
        if squares > 1e-6 * count:
            # The floor keeps a rare feature from being blown up to the size of a common one.
            used[kept], mean[kept], scale[kept] = column, center, np.sqrt(squares / count) + 0.05
            for i in range(count):
                columns[kept, i] = (columns[kept, i] - center) / np.float32(scale[kept])
            kept += 1
    columns[kept] = 1
    return used[:kept], mean[:kept], scale[:kept], columns[: kept + 1]


@kernel
def _combine(columns: Floats, weights: Floats) -> Floats:
    scores = np.zeros(columns.shape[1], np.float32)
    for column in range(len(columns)):
        for i in range(len(scores)):
            scores[i] += np.float32(weights[column]) * columns[column, i]
    return scores


@kernel
def _start(
    used: Ints, mean: Floats, scale: Floats, prior: Floats, weights: Floats, ridge: float, has_prior: bool
) -> tuple[Floats, Floats, Floats]:
    """The prior's precision and mean, and the weights now: standardised, and with the intercept last."""
    size = len(used) + 1
    firmness, homophily, centre, start = np.full(size, 0.1), np.zeros(size), np.zeros(size), np.zeros(size)
    for i, column in enumerate(used):
        firmness[i], centre[i] = ridge * FIRMNESS[column], prior[column] * scale[i]
        homophily[i] = PRIOR[column] * scale[i] * (has_prior and column < _HINTED)
        start[i] = weights[column] * scale[i]
        start[-1] += weights[column] * mean[i]
    pull, precision = firmness * homophily, np.empty((size, size))
    slack = ridge / SLACK + (pull * homophily).sum()
    for i in range(size):
        for j in range(size):
            precision[i, j] = (i == j) * firmness[i] - pull[i] * pull[j] / slack  # Sherman-Morrison
    return precision, centre, start


@kernel
def _newton_step(
    columns: Floats, slope: Floats, curvature: Floats, penalty: Floats, prior: Floats, weights: Floats
) -> None:
    """Move the weights, each by 1 at most. The Hessian is factored by Cholesky's method as it is made."""
    size, gradient = len(columns), _project(columns, slope, 0.0)
    lower, step = np.zeros((size, size)), np.zeros(size)
    for i in range(size):
        products, rest = _project(columns[: i + 1], columns[i] * curvature, 0.0), np.float64(gradient[i])
        for j in range(i + 1):
            entry = products[j] + penalty[i, j]
            for k in range(j):
                entry -= lower[i, k] * lower[j, k]
            lower[i, j] = entry / lower[j, j] if j < i else np.sqrt(max(entry, 1e-6))
        for j in range(size):
            rest += penalty[i, j] * (weights[j] - prior[j]) - lower[i, j] * step[j]
        step[i] = rest / lower[i, i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            step[i] -= lower[j, i] * step[j]
        step[i] /= lower[i, i]
    weights -= step / max(1, np.abs(step).max())


@kernel
def _project(rows: Floats, weights: Floats, bias: float) -> Floats:
    scores = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        total = np.float32(0)
        for column in range(rows.shape[1]):
            total += rows[i, column] * weights[column]
        scores[i] = total + bias
    return scores


@kernel
def _chances(rows: Floats, weights: Floats, bias: float, ignored: int) -> Floats:
    chances = _project(rows, weights, bias)
    for i in range(len(rows)):
        chances[i] = 1 / (1 + np.exp(weights[ignored] * rows[i, ignored] - chances[i]))
    return chances
