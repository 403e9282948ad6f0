"""A random forest that fits in milliseconds; scikit-learn's takes a third of a second."""

import numpy as np

from harvest.arrays import Floats, kernel

BINS = 16


class RandomForest:
    shortlist = 128

    def __init__(self, trees: int = 100, leaf: int = 5) -> None:
        self.trees, self.leaf = trees, leaf

    def fit(self, features, labels, rng):
        ordered = np.sort(features, axis=0)
        cuts = np.ascontiguousarray(ordered[(np.arange(1, BINS) * len(features)) // BINS].T)
        self._forest = _grow(features, labels, cuts, self.trees, self.leaf, int(rng.integers(2**31)))

    def score(self, features):
        return _vote(features, *self._forest)


@kernel
def _grow(features, labels, cuts, trees, leaf, seed):
    np.random.seed(seed)
    n, width = features.shape
    bins = np.zeros((width, n), np.uint8)
    for j in range(width):
        for i in range(n):
            b = 0
            for c in range(BINS - 1):
                b += features[i, j] > cuts[j, c]
            bins[j, i] = 2 * b + int(labels[i])
    varied = np.array([j for j in range(1, width) if (bins[j] >> 1).max() > (bins[j] >> 1).min()])
    tries = int(np.ceil(np.sqrt(len(varied))))
    room = trees * (2 * n // leaf + 2)
    splits = np.zeros((room, 2), np.int32)
    values = np.zeros(room, np.float32)
    used = trees
    counts = np.zeros(2 * BINS, np.int32)
    for tree in range(trees):
        rows = np.random.randint(0, n, n)
        hits = 0
        for i in rows:
            hits += int(labels[i])
        stack = [(tree, 0, n, hits)]
        while stack:
            node, lo, hi, hits = stack.pop()
            size = hi - lo
            values[node] = hits / size
            if size < 2 * leaf or hits == 0 or hits == size:
                continue
            best, column, cut, left_hits = hits * hits / size + 1e-9, -1, 0, 0
            for _ in range(tries):
                j = varied[np.random.randint(len(varied))]
                counts[:] = 0
                for k in range(lo, hi):
                    counts[bins[j, rows[k]]] += 1
                a = h = 0
                for b in range(BINS - 1):
                    a += counts[2 * b] + counts[2 * b + 1]
                    h += counts[2 * b + 1]
                    if leaf <= a <= size - leaf:
                        gain = h * h / a + (hits - h) ** 2 / (size - a)
                        if gain > best:
                            best, column, cut, left_hits = gain, j, b, h
            if column < 0:
                continue
            mid = lo
            for k in range(lo, hi):
                row = rows[k]
                rows[k] = rows[mid]
                rows[mid] = row
                mid += bins[column, row] >> 1 <= cut
            splits[node, 0], splits[node, 1], values[node] = column, used, cuts[column, cut]
            stack.append((used, lo, mid, left_hits))
            stack.append((used + 1, mid, hi, hits - left_hits))
            used += 2
    return splits[:used].copy(), values[:used].copy(), trees


@kernel
def _vote(features, splits, values, trees):
    votes = np.zeros(len(features), np.float32)
    for tree in range(trees):
        for row in range(len(features)):
            node = tree
            while splits[node, 1]:
                node = splits[node, 1] + (features[row, splits[node, 0]] > values[node])
            votes[row] += values[node]
    return votes / np.float32(trees)
