"""Which p, and how many sets, a wanted error needs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from estimation.arrays import MAX_COUNT, Ints, whole
from estimation.errors import InvalidData
from estimation.thinning.cramer_rao import cramer_rao
from estimation.thinning.model import as_distribution, visibility

RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
MAX_TERMS = 5 * 10**6


@dataclass(frozen=True)
class Option:
    p: float
    log10_observed_sets: float
    visible: float
    """The share of sets that show something at this p."""

    @property
    def observed_sets(self) -> int | None:
        """None if it is beyond any real sample."""
        within_reach = self.log10_observed_sets <= np.log10(MAX_COUNT)
        return int(np.ceil(10**self.log10_observed_sets - 1e-6)) if within_reach else None

    @property
    def sets(self) -> int | None:
        """How many sets to thin, so that `observed_sets` of them show something."""
        return self.observed_sets and int(np.ceil(self.observed_sets / self.visible - 1e-6))


@dataclass(frozen=True)
class RatePlan:
    sizes: Ints
    options: list[Option]
    best: Option | None
    """The option that samples the fewest elements, of those that the sets at hand allow."""


def plan(
    theta: ArrayLike,
    error: float,
    sizes: ArrayLike | None = None,
    total_sets: int | None = None,
    rates: Iterable[float] = RATES,
) -> RatePlan:
    """The sets at which the Cramér-Rao bound's standard deviation falls to `error` times the true value.

    The error applies to the mean size and to the share of each of `sizes`, which by default are the sizes
    up to 10 that hold at least 1% of sets. The plan has an option for each of `rates`.
    """
    theta = as_distribution(theta)
    if not 0 < error <= 1:
        raise InvalidData(f"error is relative, so it must be in (0, 1] (0.1 means 10%), not {error}")
    wanted = np.flatnonzero(theta[:10] >= 0.01) + 1 if sizes is None else whole(sizes, "sizes")
    if not np.isin(wanted, np.flatnonzero(theta) + 1).all():
        raise InvalidData("sizes must all occur in the distribution: a share of 0 has no relative error")
    if len(wanted) * len(theta) > MAX_TERMS:
        raise InvalidData(
            f"a plan for a distribution of {len(theta):,} sizes covers at most "
            f"{MAX_TERMS // len(theta):,} of them; list those that you want in sizes"
        )
    size = np.arange(1, len(theta) + 1)
    log10_allowed = 2 * (np.log10(error) + np.log10(np.r_[theta[wanted - 1], theta @ size]))

    def option(p: float) -> Option:
        bounds = cramer_rao(theta, p, 1, wanted)
        needed = np.r_[bounds.log10_variance, bounds.log10_variance_mean] - log10_allowed
        return Option(p, float(needed.max(initial=0)), float(theta @ visibility(size, p)))

    options = [option(p) for p in rates]
    possible = [each for each in options if each.sets and (total_sets is None or each.sets <= total_sets)]
    return RatePlan(wanted, options, min(possible, key=lambda each: (each.sets or 0) * each.p, default=None))
