"""The model on a grid, so that the cost of a fit grows only with the logarithm of the largest size.

True sizes fall in blocks, within which theta is constant. Observed sizes fall in cells.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from estimation.arrays import Floats, Ints
from estimation.thinning.model import Sample


def at_least(shown: ArrayLike, size: ArrayLike, p: float) -> Floats:
    """P(Binomial(size, p) >= shown), broadcast. Only the band where it is neither 0 nor 1 is computed."""
    shown, size = np.broadcast_arrays(shown, size)
    excess = shown - size * p
    chance = np.asarray(excess <= 0, dtype=float)
    band = (shown > 0) & (shown <= size) & (abs(excess) < 9 * np.sqrt(size * p * (1 - p)) + 25)
    chance[band] = betainc(shown[band], size[band] - shown[band] + 1, p)
    return chance


def kernel(starts: Ints, first: Ints, last: Ints, p: float) -> Floats:
    """The probability of each cell (rows) for a set whose size is uniform in each block (columns)."""
    shown = starts[:, None]

    def overshoot(size: Ints) -> Floats:
        # E max(Binomial(size, p) - shown, 0). One more element raises it by p times `at_least`.
        return size * p * at_least(shown, size - 1, p) - shown * at_least(shown + 1, size, p)

    wide = last > first
    tails = at_least(shown, first, p)
    tails[:, wide] = (overshoot(last[wide] + 1) - overshoot(first[wide])) / (p * (last - first + 1)[wide])
    return np.asarray(np.maximum(-np.diff(tails, axis=0, append=0), 0))


def ladder(largest: float, per_doubling: int) -> Floats:
    """A geometric sequence from 10 to past `largest`, which meets the end of every reported bin."""
    rungs = np.ceil(per_doubling * np.log2(max(largest / 10, 1)))
    return np.asarray(10 * 2 ** (np.arange(rungs + 1) / per_doubling))


def cell_starts(sample: Sample, singly: float, per_doubling: int) -> Ints:
    """Cells of one observed size up to `singly`, then wider ones that follow the reported bins."""
    top = sample.shown[-1] + 1
    wide = np.ceil((ladder(top / sample.p, per_doubling) + 0.5) * sample.p)
    narrow = np.arange(0 if sample.complete else 1, min(singly, top) + 1)
    return np.unique(np.r_[narrow, wide[(wide > singly) & (wide < top)], top]).astype(np.int64)


@dataclass(frozen=True)
class Grid:
    sample: Sample
    first: Ints
    last: Ints
    starts: Ints
    counts: Floats
    kernel: Floats

    @classmethod
    def of(cls, sample: Sample, singly: int = 160) -> Self:
        """Blocks of one size up to `singly`, then 2% wide."""
        wide = np.floor(ladder(sample.largest, 36))
        narrow = np.arange(1, min(singly, sample.largest))
        last = np.r_[narrow, wide[(wide >= singly) & (wide < sample.largest)], sample.largest].astype(int)
        first = np.r_[1, last[:-1] + 1]
        starts = cell_starts(sample, max(singly * sample.p, 30), 18)
        return cls(sample, first, last, starts, sample.tally(starts), kernel(starts, first, last, sample.p))


@dataclass(frozen=True)
class SizeFit:
    """A distribution of true sizes: `mass[j]` is spread evenly over `first[j]` to `last[j]`."""

    first: Ints
    last: Ints
    mass: Floats
    expected: Floats
    """The number of sets that it predicts in each cell of its grid."""
    spread: Floats | None = None
    """A matrix S such that S S^T is the covariance of `mass`, for a fit that has one."""

    @property
    def sizes(self) -> Floats:
        return (self.first + self.last) / 2

    def theta(self) -> Floats:
        """The probability of every size from 1."""
        theta = np.zeros(self.last.max())
        for first, last, mass in zip(self.first, self.last, self.mass, strict=True):
            theta[first - 1 : last] += mass / (last - first + 1)
        return theta


def misfit(counts: Floats, expected: Floats) -> tuple[float, int]:
    """Pearson's chi-square and its degrees of freedom, over cells merged to expect at least 10 sets."""
    groups, group, held = np.empty(len(counts), dtype=int), 0, 0.0
    for cell, sets in enumerate(expected.tolist()):
        groups[cell] = group
        held += sets
        if held >= 10:
            group, held = group + 1, 0.0
    groups = np.minimum(groups, max(group - 1, 0))
    seen, due = np.bincount(groups, counts), np.bincount(groups, expected)
    return float(((seen - due) ** 2 / due).sum()), max(len(due) - 1, 1)
