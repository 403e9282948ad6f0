"""A penalised log-spline, with point masses at chosen sizes.

ln theta is piecewise linear in ln size. Its curvature is penalised, by the weight under which the data are
likeliest (in Laplace's approximation). The smallest sizes get shrunken offsets of their own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import LinAlgError, block_diag, cho_solve, cholesky, solve_triangular

from estimation.arrays import Floats
from estimation.thinning.grid import Grid, SizeFit, kernel

KNOT_GAP = np.log(2) / 2
MAX_KNOTS = 120
OFFSET_SIZES = 12
STIFFNESSES = (100, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
SPIKE_PRECISION = 0.01


class Effort:
    """A cap on the arithmetic of one search, about a second's, which only wildly irregular counts reach."""

    def __init__(self) -> None:
        self._left = 1e10

    def spend(self, products: int) -> None:
        self._left -= products + 3e6  # The constant is the fixed cost of a step, however small.

    @property
    def is_spent(self) -> bool:
        return self._left <= 0


@dataclass(frozen=True)
class Solution:
    """The best parameters at one stiffness."""

    spline: "Spline"
    stiffness: float
    parameters: Floats
    objective: float
    root: Floats
    """The lower Cholesky factor of the objective's negative Hessian."""

    @cached_property
    def evidence(self) -> float:
        """The log-likelihood with the parameters integrated out, up to a constant of the data."""
        prior = np.linalg.slogdet(self.spline.penalty(self.stiffness)).logabsdet
        return float(self.objective + prior / 2 - np.log(self.root.diagonal()).sum())

    def fit(self) -> SizeFit:
        spline = self.spline
        mass = spline.mass(self.parameters)
        slopes = mass[:, None] * (spline.design - mass @ spline.design)
        expected = spline.kernel @ mass * spline.grid.sample.sets / (spline.visible @ mass)
        spread = solve_triangular(self.root, slopes.T, lower=True).T
        return SizeFit(spline.first, spline.last, mass, expected, spread)


class Spline:
    """The parameters are the knots' values, then the offsets, then the spikes' log-weights."""

    def __init__(self, grid: Grid, effort: Effort, spikes: tuple[int, ...] = (), fine: bool = False) -> None:
        self.grid, self.effort, self.spikes = grid, effort, spikes
        gap = max(KNOT_GAP / 5, np.log(grid.last[-1]) / MAX_KNOTS) if fine else KNOT_GAP
        points = np.array(spikes, dtype=np.int64)
        self.first, self.last = np.r_[grid.first, points], np.r_[grid.last, points]
        self.kernel = np.c_[grid.kernel, kernel(grid.starts, points, points, grid.sample.p)]
        self.visible = self.kernel.sum(axis=0)
        self._occupied = self.kernel[grid.counts > 0]
        self._counts = grid.counts[grid.counts > 0]
        self._log_widths = np.log(self.last - self.first + 1)

        place = np.log((grid.first + grid.last) / 2) / gap
        knots = np.arange(1, max(int(np.ceil(place[-1])), 2) + 1)  # The knot at size 1 is fixed at 0.
        offsets = np.arange(1, min(OFFSET_SIZES, len(place)) + 1)
        hats = np.maximum(1 - abs(place[:, None] - knots), 0)
        self.design: Floats = block_diag(np.c_[hats, np.eye(len(place), len(offsets))], np.eye(len(spikes)))
        self._power_law = np.r_[-2 * gap * knots, np.zeros(len(offsets) + len(spikes))]

        differences = np.diff(np.eye(len(knots) + 1, len(self._power_law), k=-1), 2, axis=0)
        self._curvature = differences.T @ differences / gap**3
        first_slope = (knots == 1) / (3 * gap) ** 2
        self._shrinkage = np.diag(np.r_[first_slope, (2 * offsets) ** 2, [SPIKE_PRECISION] * len(spikes)])

    def with_spikes(self, *spikes: int) -> "Spline":
        return Spline(self.grid, self.effort, spikes)

    def penalty(self, stiffness: float) -> Floats:
        return np.asarray(stiffness * self._curvature + self._shrinkage)

    def mass(self, parameters: Floats) -> Floats:
        logs = self.design @ parameters + self._log_widths
        weights = np.exp(np.maximum(logs - logs.max(), -200))
        return np.asarray(weights / weights.sum())

    def smooth(self, start: Floats | None = None) -> Solution:
        """The solution at the stiffness with the most evidence."""
        best = latest = self.solve(STIFFNESSES[0], self._power_law if start is None else start)
        for stiffness in STIFFNESSES[1:]:
            latest = self.solve(stiffness, latest.parameters)
            if latest.evidence > best.evidence:
                best = latest
            elif latest.evidence < best.evidence - 3:
                break
        return best

    def solve(self, stiffness: float, parameters: Floats) -> Solution:
        """Newton's method, each step capped and then halved until it gains."""
        penalty = self.penalty(stiffness)
        objective = self._objective(parameters, penalty)
        for _ in range(60):
            gradient, root = self._derivatives(parameters, penalty)
            step = cho_solve((root, True), gradient, check_finite=False)
            self.effort.spend(self._occupied.size * len(step))
            if gradient @ step < 1e-4 or self.effort.is_spent:
                break
            step *= min(1, 2 / abs(step).max())
            for _ in range(20):
                if (reached := self._objective(parameters + step, penalty)) > objective:
                    break
                step /= 2
            else:
                break
            parameters, objective = parameters + step, reached
        return Solution(self, stiffness, parameters, objective, root)

    def _objective(self, parameters: Floats, penalty: Floats) -> float:
        mass = self.mass(parameters)
        likelihood = self._counts @ np.log(self._occupied @ mass / (self.visible @ mass))
        return float(likelihood - parameters @ penalty @ parameters / 2)

    def _derivatives(self, parameters: Floats, penalty: Floats) -> tuple[Floats, Floats]:
        mass, design, counts = self.mass(parameters), self.design, self._counts
        chances = self._occupied @ mass
        phi = mass * self.visible / (self.visible @ mass)
        surplus = mass * (counts / chances @ self._occupied) - counts.sum() * phi
        centred = design - phi @ design
        scores = self._occupied @ (mass[:, None] * centred) / chances[:, None]
        outer = scores.T @ (counts[:, None] * scores) + penalty
        try:
            root = cholesky(outer - centred.T @ (surplus[:, None] * centred), lower=True, check_finite=False)
        except LinAlgError:
            # Far from the optimum the Hessian is indefinite, but the scores' outer product never is.
            root = cholesky(outer + np.diag(1e-12 * outer.diagonal()), lower=True, check_finite=False)
        return surplus @ design - penalty @ parameters, root
