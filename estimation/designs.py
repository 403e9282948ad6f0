"""Shares and means over a whole graph, for each way in which its nodes may have been reached.

A design weighs a list of nodes. In its methods, `labels[j]` or `values[j]` belongs to node `owners[j]`, or to
node j if there are no owners. So a node may have several labels, or no value.
"""

from dataclasses import dataclass
from typing import Literal, Protocol, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from estimation import walks
from estimation.arrays import Floats, Ints, non_negative, whole
from estimation.errors import InvalidData
from estimation.intervals import ERROR_RATE, Interval, clopper_pearson, skewed_interval
from estimation.walks import Walk

Estimator = Literal["pooled", "hybrid", "edge_only", "known_mean"]
GROUPS = 20


class Design(Protocol):
    def shares(self, labels: Ints, count: int, owners: Ints | None = None) -> list[Interval]:
        """The share of nodes with each of the labels 0 to `count` - 1."""

    def mean(self, values: ArrayLike, owners: Ints | None = None) -> Interval | None:
        """The mean over the nodes that have a value, or None if the sample holds no such node."""


@dataclass(frozen=True)
class UniformDraws:
    """Independent, uniform draws, which met node j `times[j]` times.

    Given the graph's number of `nodes`, each node counts once, as if drawn without replacement.
    """

    times: Ints
    nodes: float = np.inf

    def shares(self, labels: Ints, count: int, owners: Ints | None = None) -> list[Interval]:
        weights = self._weights
        found = np.bincount(labels, _of(weights, owners), count) / weights.sum()
        low, high = clopper_pearson(found * (draws := weights.sum() / self._unsampled), draws)
        # The truth moves in steps of one node, which matters when few are left.
        step = 1 / self.nodes
        return _intervals(found, np.maximum(low - step, 0), np.minimum(high + step, 1))

    def mean(self, values: ArrayLike, owners: Ints | None = None) -> Interval | None:
        weights = _of(self._weights, owners)
        if not (draws := weights.sum()):
            return None
        values = np.asarray(values, dtype=float)
        mean = np.average(values, weights=weights)
        variance = weights @ (values - mean) ** 2 / draws / max(draws - 1, 1) * _student(draws - 1)
        # Under a power law, the next record is typically about twice the last.
        # In a graph that is largely known, the values that the draws missed count among the records.
        reach = ((weights > 0) | (self.nodes < np.inf)) * 2 * self._unsampled / draws
        return _mean_interval(values, reach, mean, variance * self._unsampled)

    @property
    def _weights(self) -> Ints:
        return self.times if self.nodes == np.inf else np.minimum(self.times, 1)

    @property
    def _unsampled(self) -> float:
        """The finite population correction."""
        return max(1 - np.count_nonzero(self.times) / self.nodes, 1e-6)


class Jackknife:
    """A walk's estimates, with intervals from leaving out one group of walkers at a time.

    `classes` numbers each visit's label, for the hybrid estimator. `mean_degree` is that of the walked graph,
    for `known_mean`. Visit j was to node `visited[j]` of `nodes`; by default each visit is a node of its own.
    """

    def __init__(
        self,
        walk: Walk,
        estimator: Estimator = "pooled",
        classes: ArrayLike | None = None,
        *,
        mean_degree: float | None = None,
        visited: Ints | None = None,
        nodes: int = 0,
    ) -> None:
        if estimator not in get_args(Estimator):
            raise InvalidData(f"estimator must be one of {', '.join(get_args(Estimator))}, not {estimator!r}")
        labels = whole([] if classes is None else classes, "classes")
        if estimator == "hybrid" and len(labels) != len(walk):
            raise InvalidData("the hybrid estimator needs the class of every visit")
        if estimator == "known_mean" and not non_negative([mean_degree or 0], "mean_degree").all():
            raise InvalidData("the known_mean estimator needs a mean_degree above 0")
        groups = _groups(walk)

        def weigh(without: int) -> Floats:
            kept, weights = groups != without, np.zeros(len(walk))
            match estimator:
                case "hybrid":
                    # Where starts are the bulk of the sample, dropping some would bias it.
                    weights[kept] = walks.hybrid(walk[kept], labels[kept], drop=walk.steps > walk.starts)
                case "known_mean":
                    weights[kept] = walks.known_mean(walk[kept], mean_degree or 0)
                case _:
                    weights[kept] = (walks.pooled if estimator == "pooled" else walks.edge_only)(walk[kept])
            return weights

        def by_node(weights: Floats) -> Floats:
            return weights if visited is None else np.bincount(visited, weights, nodes).astype(float)

        of_visits, distinct = weigh(without=-1), np.unique(groups)
        self.weights = by_node(of_visits)
        self._kish = 1 / (of_visits @ of_visits)
        self._heaviest = np.zeros(len(self.weights))
        np.maximum.at(self._heaviest, np.arange(len(walk)) if visited is None else visited, of_visits)
        self._replicates = np.array(
            [by_node(weigh(group)) for group in distinct] if len(distinct) > 1 else [self.weights]
        )

    def shares(self, labels: Ints, count: int, owners: Ints | None = None) -> list[Interval]:
        """The intervals are binomial, at the number of independent draws that would have the jackknife's
        variance (Korn and Graubard, 1998), so they stay within [0, 1] and suit rare labels.
        """

        def totals(weights: Floats) -> Floats:
            return np.bincount(labels, _of(weights, owners), count).clip(0, 1)

        found = totals(self.weights)
        variance = self._variance(np.array([totals(weights) for weights in self._replicates]))
        # A label that every group has alike, as when none has it, falls back on Kish's effective size.
        draws = np.full(count, self._kish)
        np.divide(found * (1 - found), variance, out=draws, where=variance > 1e-24)
        draws = np.maximum(draws, 1e-3)
        return _intervals(found, *clopper_pearson(found * draws, draws))

    def mean(self, values: ArrayLike, owners: Ints | None = None) -> Interval | None:
        values, weights = np.asarray(values, dtype=float), _of(self.weights, owners)
        if not weights.any():
            return None
        replicates = [each for each in (_of(row, owners) for row in self._replicates) if each.any()]
        variance = self._variance(np.array([np.average(values, weights=each) for each in replicates]))
        reach = _of(self._heaviest, owners) / weights.sum()
        return _mean_interval(values, reach, np.average(values, weights=weights), float(variance))

    @property
    def contradicted(self) -> bool:
        """Whether the weights are far from adding up to 1, which only a wrong `mean_degree` can cause."""
        error = np.sqrt(self._variance(self._replicates.sum(axis=1)))
        return len(self._replicates) == GROUPS and bool(abs(self.weights.sum() - 1) > 3.5 * error + 0.01)

    def _variance(self, replicates: Floats) -> Floats:
        freedom = max(len(replicates) - 1, 1)
        return np.asarray(freedom * replicates.var(axis=0) * _student(freedom))


@dataclass(frozen=True)
class Census:
    """Narrows a design's intervals by what is certain: `fetched` nodes are known, of at most `nodes`."""

    design: Design
    fetched: int
    nodes: float

    def shares(self, labels: Ints, count: int, owners: Ints | None = None) -> list[Interval]:
        known = np.bincount(labels, minlength=count)
        floors, ceilings = known / self.nodes, (known + (self.nodes - self.fetched)) / self.nodes
        return list(map(Interval.within, self.design.shares(labels, count, owners), floors, ceilings))

    def mean(self, values: ArrayLike, owners: Ints | None = None) -> Interval | None:
        values, left = np.asarray(values, dtype=float), self.nodes - self.fetched
        if not len(values):
            return None
        if not left:
            return Interval(*[float(values.mean())] * 3)
        # The nodes that are left may reach as far again beyond the values seen.
        ends = np.array([values.min(), values.max()]) + np.array([-1, 1]) * _span(values)
        floor, ceiling = (values.sum() + left * ends.clip(_least(values))) / (len(values) + left)
        found = self.design.mean(values, owners)
        return found.within(floor, ceiling) if found and left < len(values) else found


@dataclass(frozen=True)
class Unfounded:
    """A design that the data contradict: its estimates, with intervals that claim nothing."""

    design: Design

    def shares(self, labels: Ints, count: int, owners: Ints | None = None) -> list[Interval]:
        return [Interval(each.estimate, 0, 1) for each in self.design.shares(labels, count, owners)]

    def mean(self, values: ArrayLike, owners: Ints | None = None) -> Interval | None:
        found = self.design.mean(values, owners)
        return found and Interval.around(found.estimate, np.min(values), np.max(values))


def _of(weights: Floats | Ints, owners: Ints | None) -> Floats:
    return np.asarray(weights if owners is None else weights[owners], dtype=float)


def _intervals(*columns: Floats) -> list[Interval]:
    return [Interval.around(*row) for row in zip(*columns, strict=True)]


def _student(freedom: float) -> float:
    """The factor on a variance that makes a normal interval as wide as Student's."""
    return float(stdtrit(max(freedom, 1), 1 - ERROR_RATE / 2) / ndtri(1 - ERROR_RATE / 2)) ** 2


def _span(values: Floats) -> float:
    """The values' range. If all are equal, their size is the only scale there is."""
    return float(np.ptp(values) or max(abs(values[0]), 1))


def _least(values: Floats) -> float:
    """Values that are never negative, such as counts, are taken not to be."""
    return 0 if values.min() >= 0 else -np.inf


def _mean_interval(values: Floats, reach: Floats, mean: float, variance: float) -> Interval:
    """A normal interval, stretched toward the values' long tail, wherever their zero lies.

    It allows for one more draw like the most influential one; `reach` is what one draw of each value weighs.
    """
    values, reach = values[reach > 0], reach[reach > 0]
    side = 1 if mean - values.min() <= values.max() - mean else -1
    origin = values.min() if side > 0 else values.max()
    step = (reach * abs(values - origin)).max() or reach.max() * _span(values)
    skewed, normal = skewed_interval(abs(mean - origin), variance, step), 1.96 * np.sqrt(variance)
    ends = [origin + side * skewed.low, origin + side * skewed.high, mean - normal, mean + normal]
    return Interval.around(mean, max(min(ends), _least(values)), max(ends))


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
