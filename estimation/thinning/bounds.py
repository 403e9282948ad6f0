"""Intervals that assume no shape: the extremes over every distribution that could have given the counts.

Each range of observed sizes gets an exact binomial interval. The distributions that respect them all form a
polytope, which holds the truth with probability 96% or more, and linear programming finds its extent.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csc_array

from estimation.arrays import Floats, Ints
from estimation.intervals import average, bin_of, clopper_pearson
from estimation.thinning.grid import cell_starts, kernel, ladder
from estimation.thinning.model import Sample, visibility

SHAPE_ERROR_RATE, MEAN_ERROR_RATE = 0.04, 0.01
_INFEASIBLE = 2


@dataclass(frozen=True)
class Extent:
    """Lowest and highest values, which hold all at once with probability 95%."""

    shares: list[tuple[float, float]]
    mean: tuple[float, float]
    visible: tuple[float, float]
    """The share of sets that show something."""


def extent(sample: Sample, edges: Ints) -> Extent | None:
    """Bounds for the bins with these edges, or None if no distribution at all fits the counts."""
    starts = cell_starts(sample, 10, 3)
    sizes = _support(starts, edges, sample.p)
    polytope = _polytope(sample, starts, sizes)

    def least(cost: Floats, otherwise: float) -> float:
        found = milp(np.r_[cost, 0], constraints=polytope, bounds=Bounds(0), options={"presolve": False})
        if found.status == _INFEASIBLE:
            raise _Contradiction
        return max(found.fun, otherwise) if found.success else otherwise

    def span(values: Floats) -> tuple[float, float]:
        return least(values, values.min()), 0.0 - least(-values, -values.max())

    try:
        visible = span(visibility(sizes, sample.p))
    except _Contradiction:
        return None
    bins = bin_of(sizes, edges)
    shares = [span(1.0 * (bins == place)) for place in range(len(edges) - 1)]
    return Extent(shares, _mean(sample, visible), visible)


def unconstrained(sample: Sample, edges: Ints) -> Extent:
    """What is left to say of counts that no distribution fits."""
    visible = (sample.p, 1.0)
    return Extent([(0.0, 1.0)] * (len(edges) - 1), _mean(sample, visible), visible)


class _Contradiction(Exception):
    pass


def _mean(sample: Sample, visible: tuple[float, float]) -> tuple[float, float]:
    """The mean size is the mean of shown / p over all sets, those that showed nothing included."""
    shown = average(sample.shown, sample.counts, MEAN_ERROR_RATE)
    low, high = (1, 1) if sample.complete else visible
    return max(low * shown.low / sample.p, 0 if sample.may_be_empty else 1), high * shown.high / sample.p


def _support(starts: Ints, edges: Ints, p: float) -> Ints:
    """Sizes that stand for all: close together wherever a cell's probability or the bin changes."""
    borders = starts[starts > 0, None]
    near = (borders + np.sqrt(borders * (1 - p)) * np.linspace(-3, 3, 9)) / p
    beyond = (starts[-1] + 10 * np.sqrt(starts[-1]) + 30) / p
    sizes = np.r_[np.arange(41), ladder(beyond, 4), near.ravel(), edges, edges - 1, 2 * edges[-1]]
    return np.unique(sizes[sizes >= edges[0]].round().astype(np.int64))


def _polytope(sample: Sample, starts: Ints, sizes: Ints) -> LinearConstraint:
    """Constraints on theta over `sizes`, and on one more variable: the share of sets that are counted."""
    chances, counts = kernel(starts, sizes, sizes, sample.p), sample.tally(starts)
    counted = chances.sum(axis=0)
    # Narrow cells pin down where the mass lies; the cells of a whole bin together, how much there is.
    wide = np.searchsorted(starts, np.union1d(starts[0], cell_starts(sample, 0, 1)))
    several = np.diff(wide, append=len(starts)) > 1
    chances = np.r_[chances, np.add.reduceat(chances, wide)[several]]
    counts = np.r_[counts, np.add.reduceat(counts, wide)[several]]
    low, high = clopper_pearson(counts, sample.sets, SHAPE_ERROR_RATE / len(counts))
    # With billions of sets, the intervals would be narrower than the grid and the solver are exact.
    low, high = np.maximum(low * (1 - 1e-4) - 1e-7, 0), high * (1 + 1e-4) + 1e-7
    over = np.c_[chances, -high] / high[:, None]
    under = (np.c_[-chances, low] / high[:, None])[low > 0]
    rows = np.r_[over, under, [np.r_[counted, -1]], [np.r_[np.ones(len(sizes)), 0]]]
    floors = np.r_[np.full(len(rows) - 2, -np.inf), 0, 1]
    return LinearConstraint(csc_array(np.where(abs(rows) > 1e-9, rows, 0)), floors, np.maximum(floors, 0))
