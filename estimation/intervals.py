"""Estimates with intervals, and the bins in which sizes are reported."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaincinv

from estimation.arrays import Floats, Ints

ERROR_RATE = 0.05
TOLERANCE = 0.25
"""A figure is trusted if its interval reaches no further from it than this share of its value."""
FEW_DRAWS = 30
"""Fewer sets or nodes than this say too little of a distribution for any verdict in its favour."""

Trust = Literal["yes", "if_smooth", "no"]


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float

    @classmethod
    def around(cls, estimate: float, low: float, high: float) -> Self:
        """Widened, if need be, to hold its own estimate."""
        return cls(float(estimate), float(min(low, estimate)), float(max(high, estimate)))

    def within(self, floor: float, ceiling: float) -> "Interval":
        """Cut down to limits that are certain. If the estimate lies outside them, all of it moves first."""
        ends = np.array([self.estimate, self.low, self.high])
        ends += np.clip(self.estimate, floor, ceiling) - self.estimate
        return Interval(*ends.clip(floor, ceiling).tolist())

    def whole(self) -> "Interval":
        """For a count: the whole numbers within it."""
        return Interval.around(round(self.estimate), np.ceil(self.low - 1e-6), np.floor(self.high + 1e-6))

    def times(self, other: "Interval") -> "Interval":
        """The product of two unrelated, non-negative figures: relative errors add in quadrature."""
        if not (estimate := self.estimate * other.estimate):
            return Interval(0, 0, self.high * other.high)
        with np.errstate(divide="ignore"):
            errors = np.log([np.divide([each.low, each.high], each.estimate) for each in (self, other)])
        return Interval(estimate, *(estimate * np.exp([-1, 1] * np.hypot(*errors))).tolist())

    def is_narrow(self, scale: float = 0) -> bool:
        """Whether both ends are within `TOLERANCE` of the estimate, or of `scale` if that is larger."""
        reach = max(self.estimate - self.low, self.high - self.estimate)
        return reach <= TOLERANCE * max(abs(self.estimate), scale)


def size_bins(smallest: int, largest: int) -> Ints:
    """Edges of the bins `edges[j] <= size < edges[j + 1]`: sizes to 10 singly, then 11-20, 21-40, ..."""
    edges = list(range(smallest, min(largest, 10) + 2))
    while edges[-1] <= largest:
        edges.append(2 * edges[-1] - 1)
    return np.array(edges)


def bin_of(sizes: ArrayLike, edges: Ints) -> Ints:
    return np.asarray(np.searchsorted(edges, np.asarray(sizes), side="right") - 1)


def clopper_pearson(
    hits: ArrayLike, trials: ArrayLike, error_rate: float = ERROR_RATE
) -> tuple[Floats, Floats]:
    """The exact binomial interval for each share `hits / trials`."""
    hits = np.asarray(hits, dtype=float)
    misses = np.asarray(trials) - hits
    low = np.where(hits > 0, betaincinv(hits, misses + 1, error_rate / 2), 0.0)
    high = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - error_rate / 2), 1.0)
    return low, high


def shares(hits: ArrayLike, trials: int) -> list[Interval]:
    """Shares among independent draws."""
    estimates = np.asarray(hits) / trials
    return [Interval.around(*row) for row in zip(estimates, *clopper_pearson(hits, trials), strict=True)]


def skewed_interval(mean: float, variance: float, step: float, error_rate: float = ERROR_RATE) -> Interval:
    """An interval for an average of non-negative, heavy-tailed values, after Fay and Feuer (1997).

    A normal interval falls short whenever the sample missed the largest values, as most samples do. This
    one is gamma-shaped, and allows for one more draw that adds `step`.
    """

    def quantile(centre: float, level: float) -> float:
        if centre == 0:
            return 0.0
        scale = variance / centre + step * (step / centre)
        return float(scale * gammaincinv(centre / scale, level))

    return Interval.around(mean, quantile(mean, error_rate / 2), quantile(mean + step, 1 - error_rate / 2))


def average(values: ArrayLike, counts: ArrayLike, error_rate: float = ERROR_RATE) -> Interval:
    """The mean of independent draws, of which `counts[j]` had the value `values[j]`."""
    values, counts = np.asarray(values, dtype=float), np.asarray(counts, dtype=float)
    draws = counts.sum()
    mean = counts @ values / draws
    variance = counts @ (values - mean) ** 2 / draws**2
    # Under a power law, the next record is typically about twice the last.
    return skewed_interval(mean, variance, 2 * max(values.max(), 1) / draws, error_rate)
