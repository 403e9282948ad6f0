"""The paper's maximum-likelihood estimator, by expectation-maximisation."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from estimation.arrays import Floats
from estimation.thinning.grid import Fit, Grid
from estimation.thinning.model import Sample

STEPS = 1000
SINGLY = 2560
# Far below any share that matters, and far above the subnormal numbers that slow arithmetic down.
_FLOOR = 1e-100


def iterate(grid: Grid, start: Floats) -> Iterator[Floats]:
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


def as_fit(grid: Grid, mass: Floats) -> Fit:
    chances = grid.kernel @ mass
    return Fit(grid.first, grid.last, mass / mass.sum(), chances * grid.sample.sets / chances.sum())


def dirichlet_start(grid: Grid, seed: int) -> Floats:
    """A uniform draw from all distributions of sizes (section VI-A), summed over each block."""
    return np.random.default_rng(seed).dirichlet(grid.last - grid.first + 1)


def fit_em(sample: Sample, steps: int = STEPS, seed: int = 0) -> Fit:
    grid = Grid.of(sample, SINGLY)
    return as_fit(grid, next(islice(iterate(grid, dirichlet_start(grid, seed)), steps - 1, None)))
