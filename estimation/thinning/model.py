"""The thinning model, and the samples that it gives."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import comb, xlog1py

from estimation.arrays import MAX_COUNT, Floats, Ints, non_negative, whole
from estimation.errors import InvalidData
from estimation.intervals import Interval, average

MAX_SIZE = 10**8
MIN_RATE = 1e-6


def check_rate(p: float) -> None:
    if not 0 < p <= 1:
        raise InvalidData(f"p is the probability that an element is seen, so it must be in (0, 1], not {p}")
    if p < MIN_RATE:
        raise InvalidData(f"p must be at least {MIN_RATE:g}, not {p}")


def as_distribution(theta: ArrayLike) -> Floats:
    shares = non_negative(theta, "the distribution's probabilities")
    if shares.max(initial=0) > 1.001 or abs(shares.sum() - 1) > 0.001:
        raise InvalidData("the distribution's probabilities must add up to 1; divide them by their sum")
    return np.asarray(shares / shares.sum())


@dataclass(frozen=True)
class Sample:
    """`counts[j]` sets showed `shown[j]` elements. Zeros are listed only if the number of sets is known."""

    shown: Ints
    counts: Ints
    p: float
    may_be_empty: bool = False

    @classmethod
    def of(
        cls, sizes: ArrayLike, p: float, counts: ArrayLike | None = None, total_sets: int | None = None
    ) -> Self:
        """Checks and tallies observed sizes, each of which stands for one set or for `counts` of them.

        `total_sets` counts the non-empty sets, seen or not. Sizes of 0 give the number of sets too, but
        such a set may be truly empty.
        """
        check_rate(p)
        listed = whole(sizes, "sizes")
        weights = np.ones_like(listed) if counts is None else whole(counts, "counts")
        if len(weights) != len(listed):
            raise InvalidData(f"there are {len(listed):,} sizes but {len(weights):,} counts")
        if weights.sum(dtype=float) > MAX_COUNT:
            raise InvalidData(f"the counts cannot add up to more than {MAX_COUNT:,}")
        listed, weights = listed[weights > 0], weights[weights > 0]
        if not listed.any():
            raise InvalidData("there is no data: no set showed any element")
        if listed.max() > MAX_SIZE * p:
            raise InvalidData(
                f"a set that shows {listed.max():,} elements at p = {p:g} is past the limit of "
                f"{MAX_SIZE:,} on true sizes"
            )
        may_be_empty = not listed.all()
        if total_sets is not None:
            unseen = whole([total_sets], "total_sets")[0] - weights.sum()
            if unseen < 0:
                raise InvalidData(f"total_sets is {total_sets:,}, but the data hold {weights.sum():,} sets")
            listed, weights = np.append(listed, 0), np.append(weights, unseen)
        shown, places = np.unique(listed, return_inverse=True)
        return cls(shown, np.bincount(places, weights).astype(np.int64), float(p), may_be_empty)

    @property
    def complete(self) -> bool:
        """Whether the sets that showed nothing are counted."""
        return bool(self.shown[0] == 0)

    @property
    def sets(self) -> int:
        return int(self.counts.sum())

    @property
    def elements(self) -> float:
        """How many elements all sets hold together, seen or not. It is unbiased whatever their sizes."""
        return float(self.counts @ self.shown.astype(float) / self.p)

    @property
    def largest(self) -> int:
        """The largest true size worth considering: three deviations past the largest observation."""
        top = self.shown[-1]
        return int(np.ceil((top + 3 * np.sqrt(top * (1 - self.p))) / self.p))

    def visible(self) -> Self:
        """The sets that showed something."""
        seen = self.shown > 0
        return replace(self, shown=self.shown[seen], counts=self.counts[seen], may_be_empty=False)

    def tally(self, starts: Ints) -> Floats:
        """The number of sets in each cell of observed sizes. The last cell has no end."""
        cells = np.searchsorted(starts, self.shown, side="right") - 1
        return np.bincount(cells, self.counts, len(starts)).astype(float)

    def observed_mean(self) -> Interval:
        """The mean true size of the sets that showed something: unbiased and efficient at any p (eq. 17)."""
        seen = self.visible()
        mean = average(np.where(seen.shown == 1, 1, seen.shown / self.p), seen.counts)
        return replace(mean, low=max(mean.low, 1.0))

    def unseen_sets(self, visible: float) -> float:
        """The sets that showed nothing, where they are not counted, if this share of sets is visible."""
        # The sets that showed one element tell how many the unseen ones hold. Those are the smaller sets.
        hidden = self.counts[0] * (self.shown[0] == 1) * (1 - self.p) / self.p
        return float(np.clip(self.sets * (1 / visible - 1), hidden / self.observed_mean().estimate, hidden))


def visibility(sizes: ArrayLike, p: float) -> Floats:
    """The probability 1 - q^i that a set of each size shows something."""
    return np.asarray(-np.expm1(xlog1py(sizes, -p)))


def thinning_matrix(largest: int, p: float) -> Floats:
    """B, which maps phi to the law of observed sizes (eq. 1). For small sizes only."""
    size = np.arange(1, largest + 1)
    shown = size[:, None]
    return np.asarray(comb(size, shown) * p**shown * (1 - p) ** abs(size - shown) / visibility(size, p))


def inverse_thinning_matrix(largest: int, p: float) -> Floats:
    """The inverse of B. Its entries grow exponentially, so it is no way to estimate from noisy counts."""
    shown = np.arange(1, largest + 1)
    size = shown[:, None]
    return np.asarray(visibility(size, p) * comb(shown, size) * (p - 1) ** abs(shown - size) / p**shown)
