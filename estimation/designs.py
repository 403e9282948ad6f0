"""Shares and means over a whole graph, for each way in which its nodes may have been reached."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from estimation import walks
from estimation.arrays import Floats, Ints, non_negative, whole
from estimation.errors import InvalidData
from estimation.intervals import ERROR_RATE, Interval, average, clopper_pearson, shares, skewed_interval
from estimation.walks import Walk

Estimator = Literal["pooled", "hybrid", "edge_only"]
GROUPS = 20


@dataclass(frozen=True)
class Uniform:
    """Independent, uniform draws."""

    draws: int

    def shares(self, labels: Ints, count: int, visits: Ints | None = None) -> list[Interval]:
        return shares(np.bincount(labels, minlength=count), self.draws)

    def mean(self, values: ArrayLike) -> Interval:
        return average(values, np.ones(self.draws))


class Jackknife:
    """A walk's estimates, with intervals from leaving out one group of walkers at a time.

    `classes` numbers each visit's label, which only the hybrid estimator needs.
    """

    def __init__(self, walk: Walk, estimator: Estimator = "pooled", classes: ArrayLike | None = None) -> None:
        if estimator not in ("pooled", "hybrid", "edge_only"):
            raise InvalidData(f"estimator must be pooled, hybrid or edge_only, not {estimator!r}")
        labels = whole([] if classes is None else classes, "classes")
        if estimator == "hybrid" and len(labels) != len(walk):
            raise InvalidData("the hybrid estimator needs the class of every visit")
        groups = _groups(walk)

        def weigh(without: int) -> Floats:
            kept, weights = groups != without, np.zeros(len(walk))
            if estimator == "hybrid":
                weights[kept] = walks.hybrid(walk[kept], labels[kept])
            else:
                weights[kept] = (walks.pooled if estimator == "pooled" else walks.edge_only)(walk[kept])
            return weights

        self.weights = weigh(without=-1)
        distinct = np.unique(groups)
        self._replicates = [weigh(group) for group in distinct] if len(distinct) > 1 else [self.weights]

    def shares(self, labels: Ints, count: int, visits: Ints | None = None) -> list[Interval]:
        """The share of each of `count` labels. `labels[j]` belongs to `visits[j]`, or else to visit j.

        The intervals are binomial, at the number of independent draws that would have the jackknife's
        variance (Korn and Graubard, 1998), so they stay within [0, 1] and suit rare labels.
        """

        def totals(weights: Floats) -> Floats:
            return np.bincount(labels, weights if visits is None else weights[visits], count).clip(0, 1)

        found = totals(self.weights)
        variance = self._variance(np.array([totals(weights) for weights in self._replicates]))
        # A label that every group has alike, as when none has it, falls back on Kish's effective size.
        draws = np.full(count, 1 / (self.weights @ self.weights))
        np.divide(found * (1 - found), variance, out=draws, where=variance > 1e-24)
        draws = np.maximum(draws, 1e-3)
        return [
            Interval.around(*row) for row in zip(found, *clopper_pearson(found * draws, draws), strict=True)
        ]

    def mean(self, values: ArrayLike) -> Interval:
        values = non_negative(values, "values")
        variance = self._variance(np.array(self._replicates) @ values)
        step = (self.weights * np.maximum(values, 1)).max()
        return skewed_interval(float(self.weights @ values), float(variance), step)

    def _variance(self, replicates: Floats) -> Floats:
        """The jackknife's variance, enlarged so that a normal interval is as wide as Student's."""
        freedom, level = max(len(replicates) - 1, 1), 1 - ERROR_RATE / 2
        return np.asarray(freedom * replicates.var(axis=0) * (stdtrit(freedom, level) / ndtri(level)) ** 2)


def _groups(walk: Walk) -> Ints:
    """Walkers are dealt into groups. Too few of them are cut into stretches, long enough to be unrelated."""
    walkers = np.unique(walk.walkers, return_inverse=True)[1]
    if walkers.max() + 1 >= GROUPS:
        return walkers % GROUPS
    groups = np.empty(len(walk), dtype=np.int64)
    for kind in (walk.is_start, ~walk.is_start):
        visits = np.flatnonzero(kind)[np.argsort(walkers[kind], kind="stable")]
        groups[visits] = np.arange(len(visits)) * GROUPS // max(len(visits), 1)
    return groups
