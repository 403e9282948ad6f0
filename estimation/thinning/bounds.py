"""Intervals that assume no shape: the extremes over every distribution that could have given the counts.

Each range of observed sizes gets an exact binomial interval. The distributions that respect them all form a
polytope, which holds the truth with probability 96% or more, and linear programming finds its extent.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csc_array

from estimation.arrays import Floats, Ints
from estimation.intervals import average, bin_of, clopper_pearson
from estimation.thinning.grid import cell_starts, kernel, ladder
from estimation.thinning.model import Sample, visibility

SHAPE_ERROR_RATE, MEAN_ERROR_RATE = 0.04, 0.01
SOLVER_SECONDS = 1
TOLERANCE = 1e-6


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
    sizes = _support(sample, starts, edges)
    chances, low, high = _ranges(sample, starts, sizes)
    counted = chances[: len(starts)].sum(axis=0)
    if _violation(chances / counted, low, high) > TOLERANCE:
        return None
    # The variables are theta over `sizes`, and the share of sets that are counted.
    polytope = _constraints(
        np.r_[np.c_[chances, -high] / high[:, None], (np.c_[-chances, low] / high[:, None])[low > 0]],
        0,
        np.r_[[np.r_[counted, -1]], [np.r_[np.ones(len(sizes)), 0]]],
        [0, 1],
    )

    corners: list[Floats] = []

    def least(values: Floats) -> float:
        cost, floor = np.r_[values, 0], float(values.min())
        # Most lower bounds are 0, and a solution to an earlier problem often shows it.
        if any(corner @ cost <= floor for corner in corners):
            return floor
        if (corner := _minimise(cost, polytope)) is None:
            return floor  # Loose, but valid.
        corners.append(corner)
        return max(float(corner @ cost), floor)

    bins = bin_of(sizes, edges)
    quantities = [visibility(sizes, sample.p), *(1.0 * (bins == place) for place in range(len(edges) - 1))]
    highs = [min(abs(least(-values)) * (1 + TOLERANCE), 1) for values in quantities]
    visible, *shares = zip([least(values) * (1 - TOLERANCE) for values in quantities], highs, strict=True)
    return Extent(shares, _mean(sample, (1, 1) if sample.complete else visible), visible)


def unconstrained(sample: Sample, edges: Ints) -> Extent:
    """What is left to say of counts that no distribution fits: the count of sets or p may be wrong."""
    high = _mean(sample.visible(), (1, 1))[1]
    return Extent([(0.0, 1.0)] * (len(edges) - 1), (0 if sample.may_be_empty else 1, high), (sample.p, 1.0))


def _mean(sample: Sample, counted: tuple[float, float]) -> tuple[float, float]:
    """The mean size is the mean of shown / p over all sets, those that showed nothing included."""
    shown = average(sample.shown, sample.counts, MEAN_ERROR_RATE)
    low, high = counted
    return max(low * shown.low / sample.p, 0 if sample.may_be_empty else 1), high * shown.high / sample.p


def _support(sample: Sample, starts: Ints, edges: Ints) -> Ints:
    """Sizes that stand for all: close together wherever a cell's probability or the bin changes."""
    p = sample.p
    # On the scale of square roots, thinning blurs every size alike. More sets resolve a finer lattice.
    blur, spacing = np.sqrt((1 - p) / p) / 2, np.clip(5 * sample.sets**-0.25, 0.05, 0.75)
    borders = np.round(np.sqrt(starts[starts > 0, None] / p) / (spacing * blur))
    near = ((borders + np.arange(-(4.5 // spacing), 4.5 // spacing + 1)) * spacing * blur) ** 2
    beyond = (starts[-1] + 10 * np.sqrt(starts[-1]) + 30) / p
    sizes = np.r_[
        np.arange(41), ladder(beyond, 4), near.ravel(), starts / p - 1, edges, edges - 1, 2 * edges[-1]
    ]
    return np.unique(sizes[sizes >= edges[0]].round().astype(np.int64))


def _ranges(sample: Sample, starts: Ints, sizes: Ints) -> tuple[Floats, Floats, Floats]:
    """For each range of observed sizes: its probability at each true size, and the limits on its share."""
    chances, counts = kernel(starts, sizes, sizes, sample.p), sample.tally(starts)
    # Narrow cells pin down where the mass lies; the cells of a whole bin together, how much there is.
    wide = np.searchsorted(starts, np.union1d(starts[0], cell_starts(sample, 0, 1)))
    several = np.diff(wide, append=len(starts)) > 1
    chances = np.r_[chances, np.add.reduceat(chances, wide)[several]]
    counts = np.r_[counts, np.add.reduceat(counts, wide)[several]]
    low, high = clopper_pearson(counts, sample.sets, SHAPE_ERROR_RATE / len(counts))
    # With billions of sets, the intervals would be narrower than the grid and the solver are exact.
    return chances, np.maximum(low * (1 - 1e-4) - 1e-7, 0), high * (1 + 1e-4) + 1e-7


def _violation(chances: Floats, low: Floats, high: Floats) -> float:
    """The least by which any mixture of the columns oversteps the limits.

    Asked this way there is always a solution, which a solver finds more reliably than a proof of none.
    """
    rows = np.r_[chances, -chances] / np.r_[high, high][:, None]
    mixture = np.r_[np.ones(chances.shape[1]), 0]
    limits = _constraints(np.c_[rows, -np.ones(len(rows))], np.r_[high / high, -low / high], [mixture], [1])
    best = _minimise(1 - mixture, limits)
    return 0 if best is None else float(best[-1])


def _constraints(rows: Floats, ceilings: ArrayLike, sums: ArrayLike, totals: ArrayLike) -> LinearConstraint:
    matrix = np.r_[rows, sums]
    return LinearConstraint(
        csc_array(np.where(abs(matrix) > 1e-9, matrix, 0)),
        np.r_[np.full(len(rows), -np.inf), totals],
        np.r_[np.broadcast_to(ceilings, len(rows)), totals],
    )


def _minimise(cost: Floats, constraints: LinearConstraint) -> Floats | None:
    """The non-negative variables of least cost, or None if the solver gives up."""
    found = milp(cost, constraints=constraints, options={"presolve": False, "time_limit": SOLVER_SECONDS})
    return np.asarray(found.x) if found.success else None
