"""Linear learners. They differ only in their loss, and share one Newton solver."""

from abc import ABC, abstractmethod

import numpy as np

from harvest.arrays import Floats, kernel


class Linear(ABC):
    def __init__(self, ridge: float = 10.0) -> None:
        self.ridge = ridge
        self.weights = None

    @abstractmethod
    def derivatives(self, scores, labels): ...

    def fit(self, features, labels, rng):
        columns, mean, scale = _standardised(features)
        steps = 2
        if self.weights is None:
            w, steps = np.zeros(len(columns), np.float32), 6
        else:
            w = np.append(self.weights * scale, self.bias + self.weights @ mean).astype(np.float32)
        ridge = np.full(len(w), self.ridge)
        ridge[-1] = 0.1
        w[0] = 0
        columns[0] = 0
        for _ in range(steps):
            slope, curvature = self.derivatives(np.einsum("j,ji->i", w, columns), labels)
            step = np.linalg.solve(
                _gram(columns, curvature.astype(np.float32)) + np.diag(ridge),
                np.einsum("ji,i->j", columns, slope) + ridge * w,
            )
            w = (w - step / max(1, np.abs(step).max())).astype(np.float32)
        self.weights = w[:-1] / scale
        self.bias = w[-1] - self.weights @ mean

    def score(self, features):
        return np.einsum("ij,j->i", features, self.weights) + self.bias


class Logistic(Linear):
    def derivatives(self, scores, labels):
        p = 0.5 + 0.5 * np.tanh(scores / 2)
        return p - labels, p * (1 - p) + 1e-3


class Svr(Linear):
    def derivatives(self, scores, labels):
        error = scores - labels
        excess = error - np.clip(error, -0.1, 0.1)
        return excess, (excess != 0) + 0.1


class ListNet(Linear):
    def derivatives(self, scores, labels):
        p = np.exp(np.minimum(scores, 3))
        return p - np.exp(labels), p


def _standardised(features):
    mean, scale = features.mean(0), features.std(0) + 0.02
    columns = np.ones((features.shape[1] + 1, len(features)), np.float32)
    columns[:-1] = ((features - mean) / scale).T
    return columns, mean, scale


@kernel
def _gram(columns, weights):
    gram = np.empty((len(columns), len(columns)))
    for i in range(len(columns)):
        weighted = columns[i] * weights
        for j in range(i + 1):
            total = np.float32(0)
            for row in range(len(weights)):
                total += weighted[row] * columns[j, row]
            gram[i, j] = gram[j, i] = total
    return gram
