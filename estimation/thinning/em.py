"""The paper's maximum-likelihood estimator, by expectation-maximisation."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from estimation.arrays import Floats
from estimation.thinning.grid import Grid, SizeFit
from estimation.thinning.model import Sample

STEPS = 1000
SINGLY = 2560
# Far below any share that matters, and far above the subnormal numbers that slow arithmetic down.
_FLOOR = 1e-100


def _iterate(grid: Grid, start: Floats) -> Iterator[Floats]:
    """The blocks' masses after each step, up to a common factor."""
    occupied = grid.counts > 0
    visible = grid.kernel.sum(axis=0)
    shares = grid.counts[occupied] / grid.counts.sum()
    thinning = csr_array(np.where(grid.kernel > 1e-18, grid.kernel, 0)[occupied] / visible)
    transposed = thinning.T.tocsr()
    phi = start * visible
    while True:
        phi = np.maximum(phi * (transposed @ (shares / (thinning @ phi))), _FLOOR)
        yield phi / visible


def _after(steps: int, masses: Iterator[Floats], grid: Grid) -> SizeFit:
    mass = next(islice(masses, steps - 1, None))
    chances = grid.kernel @ mass
    return SizeFit(grid.first, grid.last, mass / mass.sum(), chances * grid.sample.sets / chances.sum())


def run(grid: Grid, start: Floats, steps: int) -> SizeFit:
    return _after(steps, _iterate(grid, start), grid)


def doublings(grid: Grid, start: Floats) -> Iterator[tuple[SizeFit, float]]:
    """The fit after 1, 2, 4, ... more steps, with the log-likelihood that those steps gained."""
    masses, reached = _iterate(grid, start), -np.inf
    for doubling in count():
        fit = _after(2**doubling, masses, grid)
        likelihood = float(xlogy(grid.counts, fit.expected).sum())
        yield fit, likelihood - reached
        reached = likelihood


def dirichlet_start(grid: Grid, seed: int) -> Floats:
    """A uniform draw from all distributions of sizes (section VI-A), summed over each block."""
    return np.random.default_rng(seed).dirichlet(grid.last - grid.first + 1)


def fit_em(sample: Sample, seed: int = 0) -> SizeFit:
    grid = Grid.of(sample, SINGLY)
    return run(grid, dirichlet_start(grid, seed), STEPS)
