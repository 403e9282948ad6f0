"""The default estimator: the smoothest account of the data that the data do not contradict.

It fits a log-spline. Where that leaves a heap of sets unexplained, it weighs two causes: spikes, as a cap or
a page size leaves, and a hump or cliff that needs closer knots. If the counts reject even the better of
these, EM reshapes the fit freely.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc
from threadpoolctl import ThreadpoolController

from estimation.thinning import em
from estimation.thinning.grid import Grid, SizeFit, misfit
from estimation.thinning.model import Sample
from estimation.thinning.spline import Effort, Solution, Spline

MAX_SPIKES = 6
SPIKE_SCORE = 3.5
"""The standard score at which a spike is worth a trial."""
SPIKE_EVIDENCE = 6.0
"""The gain in log-evidence that earns a spike its place, which was chosen among some e^6 places."""
REJECTION_LEVEL = 0.001

_THREAD_POOLS = ThreadpoolController()


@dataclass(frozen=True)
class ChosenFit:
    fit: SizeFit
    spikes: tuple[int, ...] = ()
    poor_fit: bool = False
    """Whether the counts rejected every spline, so that `fit` is EM's."""


def fit_default(sample: Sample) -> ChosenFit:
    # On matrices this small, BLAS threads only wait for each other: tens of times slower on a busy machine.
    with _THREAD_POOLS.limit(limits=1):
        return _choose(Grid.of(sample))


def _choose(grid: Grid) -> ChosenFit:
    smooth = best = Spline(grid, Effort()).smooth()
    while len(best.spline.spikes) < MAX_SPIKES and (spiked := _add_spike(best)):
        best = spiked
    if best is not smooth or _rejected(best):
        best = max(best, Spline(grid, Effort(), fine=True).smooth(), key=_merit)
    if _rejected(best):
        return ChosenFit(_reshape(grid, best.fit()), poor_fit=True)
    return ChosenFit(best.fit(), tuple(sorted(best.spline.spikes)))


def _merit(solution: Solution) -> float:
    return solution.evidence - SPIKE_EVIDENCE * len(solution.spline.spikes)


def _rejected(solution: Solution) -> bool:
    statistic, freedom = misfit(solution.spline.grid.counts, solution.fit().expected)
    return bool(chdtrc(freedom, statistic) < REJECTION_LEVEL)


def _add_spike(current: Solution) -> Solution | None:
    size, score = _likeliest_spike(current)
    if score < SPIKE_SCORE or current.spline.effort.is_spent:
        return None
    spline = current.spline.with_spikes(*current.spline.spikes, size)
    # Parameters are relative to size 1, which the design leaves at about 0. Start the spike at 5%.
    weight = np.log(0.05 / current.spline.mass(current.parameters)[0])
    trial = spline.solve(current.stiffness, np.r_[current.parameters, weight])
    # The curve had bent to imitate the spike. Once it has relaxed, the spike's place shows more sharply.
    for _ in range(2):
        trial = _settle(trial)
        trial = trial.spline.smooth(trial.parameters)
    return trial if _merit(trial) > _merit(current) else None


def _likeliest_spike(solution: Solution) -> tuple[int, float]:
    """The size at which extra mass has the highest score statistic, given that the curve may adjust too."""
    spline, grid = solution.spline, solution.spline.grid
    mass, expected = spline.mass(solution.parameters), solution.fit().expected
    effects = spline.kernel - np.outer(expected / grid.sample.sets, spline.visible)
    # The added 1 keeps a lone set in the far tail from passing for a spike.
    weighted = effects / (expected + 1)[:, None]
    curve = effects @ (mass[:, None] * spline.design) * grid.sample.sets / (spline.visible @ mass)
    absorbed = solve_triangular(solution.root, curve.T @ weighted, lower=True)
    information = (effects * weighted).sum(axis=0)
    left = np.maximum(information - (absorbed**2).sum(axis=0), 1e-4 * information + 1e-300)
    scores = ((grid.counts - expected) @ weighted / np.sqrt(left))[: len(grid.first)]
    block = scores.argmax()
    return int(grid.first[block] + grid.last[block]) // 2, float(scores[block])


def _settle(best: Solution) -> Solution:
    """Moves the newest spike to its likeliest size, by ever shorter strides."""
    grid = best.spline.grid
    *others, size = best.spline.spikes
    stride, tried = max(size // 16, 1), {size, *others}
    for _ in range(40):
        for place in (size - stride, size + stride):
            if place not in tried and 1 <= place <= grid.last[-1]:
                tried.add(place)
                moved = best.spline.with_spikes(*others, place).solve(best.stiffness, best.parameters)
                if moved.objective > best.objective:
                    best, size = moved, place
                    break
        else:
            stride //= 2
            if stride <= size // 2000:
                break
    return best


def _reshape(grid: Grid, start: SizeFit) -> SizeFit:
    """EM from a rejected fit, until doubling its steps gains no more than fitting noise would."""
    mass = np.bincount(np.searchsorted(grid.last, start.first), start.mass)
    # EM only rescales, so it needs some mass wherever the curve may have wrongly left none.
    for fit, gain in islice(em.doublings(grid, mass + 1e-4 / len(mass)), 13):
        statistic, freedom = misfit(grid.counts, fit.expected)
        if statistic <= freedom and gain < max(freedom / 10, 1):
            break
    return fit
