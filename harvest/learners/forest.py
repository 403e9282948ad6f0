"""Tree ensembles."""

from typing import Annotated

import numpy as np
from pydantic import Field

from harvest.arrays import Floats, Ints, kernel
from harvest.features import CONTEXT
from harvest.learners.protocol import Estimator

Trees = Annotated[int, Field(ge=1, le=500)]
Shortlist = Annotated[int, Field(ge=1, le=10_000)]

BINS = 16
COLUMN, LEFT = range(2)  # A split's right child follows its left one. A leaf has no left child.


def adaboost(trees: Trees = 50, shortlist: Shortlist = 1000) -> Estimator:
    """Decision stumps boosted on the exponential loss: AdaBoost, fitted as an additive model."""
    from sklearn.ensemble import GradientBoostingClassifier

    stumps = GradientBoostingClassifier(
        loss="exponential", max_depth=1, n_estimators=trees, learning_rate=0.5
    )
    return Estimator(stumps, shortlist)


class RandomForest:
    """Breiman's forest, trying the square root of the features at each split, on features cut into quantiles.

    Scikit-learn's spends longer on one call of `predict` than a whole query may take.
    """

    def __init__(
        self, trees: Trees = 100, leaf: Annotated[int, Field(ge=1, le=1000)] = 5, shortlist: Shortlist = 128
    ) -> None:
        self.trees, self.leaf, self.shortlist = trees, leaf, shortlist

    def fit(self, features: Floats, labels: Floats, rng: np.random.Generator) -> None:
        sample = np.sort(features[:: 1 + len(features) // 256].T)
        cuts = np.ascontiguousarray(sample[:, np.arange(1, BINS) * sample.shape[1] // BINS])
        varied = np.flatnonzero(cuts[:, 0] < sample[:, -1])
        draws = rng.integers(len(labels), size=(self.trees, len(labels)), dtype=np.int32)
        codes = _encode(features, labels, cuts)
        self._splits, self._values = _grow(
            codes, cuts, varied[varied >= CONTEXT], draws, self.leaf, int(rng.integers(1, 2**31))
        )

    def score(self, features: Floats) -> Floats:
        return _vote(features, self._splits, self._values, self.trees)


@kernel
def _encode(features: Floats, labels: Floats, cuts: Floats) -> Ints:
    """Twice each value's bin, plus the row's label, so that one count gives a split all that it needs."""
    codes = np.empty(features.shape[::-1], np.uint8)
    for column in range(len(codes)):
        for i in range(len(features)):
            code = int(labels[i])
            for cut in range(BINS - 1):
                code += 2 * (features[i, column] > cuts[column, cut])
            codes[column, i] = code
    return codes


@kernel
def _grow(
    codes: Ints, cuts: Floats, columns: Ints, draws: Ints, leaf: int, random: int
) -> tuple[Ints, Floats]:
    """All trees in two arrays, roots first. A value is a split's threshold or a leaf's share of targets."""
    trees, count = draws.shape
    splits = np.zeros((trees * (2 * count // leaf + 1), 2), np.int32)
    values, used = np.zeros(len(splits), np.float32), trees
    counts = np.zeros(2 * BINS, np.int32)
    for tree in range(trees):
        rows, hits = draws[tree], 0
        for row in rows:
            hits += codes[0, row] & 1
        stack = [(tree, 0, count, hits)]
        while stack:
            node, start, stop, hits = stack.pop()
            size = stop - start
            values[node] = hits / size
            if size < 2 * leaf or hits == 0 or hits == size:
                continue
            # The least Gini impurity is the greatest sum of hits squared over size.
            best, best_column, best_cut, best_hits = hits * hits / size + 1e-9, -1, 0, 0
            for _ in range(int(np.ceil(np.sqrt(len(columns))))):
                random = random * 48271 % (2**31 - 1)
                column = columns[random % len(columns)]
                counts[:] = 0
                for place in range(start, stop):
                    counts[codes[column, rows[place]]] += 1
                left = left_hits = 0
                for cut in range(BINS - 1):
                    left += counts[2 * cut] + counts[2 * cut + 1]
                    left_hits += counts[2 * cut + 1]
                    if leaf <= left <= size - leaf:
                        purity = left_hits**2 / left + (hits - left_hits) ** 2 / (size - left)
                        if purity > best:
                            best, best_column, best_cut, best_hits = purity, column, cut, left_hits
            if best_column < 0:
                continue
            middle = start
            for place in range(start, stop):
                row = rows[place]
                rows[place], rows[middle] = rows[middle], row
                middle += codes[best_column, row] >> 1 <= best_cut
            splits[node, COLUMN], splits[node, LEFT], values[node] = (
                best_column,
                used,
                cuts[best_column, best_cut],
            )
            stack.append((used, start, middle, best_hits))
            stack.append((used + 1, middle, stop, hits - best_hits))
            used += 2
    return splits[:used].copy(), values[:used].copy()


@kernel
def _vote(features: Floats, splits: Ints, values: Floats, trees: int) -> Floats:
    votes = np.zeros(len(features), np.float32)
    for tree in range(trees):
        for i in range(len(features)):
            node = tree
            while splits[node, LEFT]:
                node = splits[node, LEFT] + (features[i, splits[node, COLUMN]] > values[node])
            votes[i] += values[node] / trees
    return votes
