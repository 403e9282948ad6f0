"""How fast a distribution's tail falls, which decides whether more sets can recover it (Theorem 4.1).

For a tail that falls like a^size, the error of every unbiased estimator explodes when p < a / (1 + a). For
any heavier tail it does when p < 1/2.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv

from estimation.arrays import Floats, Ints
from estimation.thinning.model import Sample

SLOW_DECAY = 0.8
"""A tail that falls faster than this is light for any practical purpose, even if its fall is slowing."""
TAIL_SETS = 30


@dataclass(frozen=True)
class Tail:
    decay: float
    """The factor a by which it falls from one size to the next."""
    slowing: bool
    """Whether it falls ever more slowly, as a power law does."""

    @classmethod
    def of_sample(cls, sample: Sample) -> Self:
        """Takes the slowest decay that the largest sets allow, so that few data are not flattered."""
        seen, p = sample.visible(), sample.p
        at_or_above = seen.counts[::-1].cumsum()[::-1]
        # The largest 30 sets, the largest 120, and so on to all of them.
        starts = {max(int((at_or_above >= TAIL_SETS * 4**step).sum()) - 1, 0) for step in range(20)}
        tails = [(seen.shown[start:] - seen.shown[start], seen.counts[start:]) for start in sorted(starts)]
        slowing = any(_is_slowing(excess, counts, counts.sum()) for excess, counts in tails)
        shown_decay = min(
            betaincinv(counts @ excess.astype(float) + 1, counts.sum(), 0.975)
            for excess, counts in (tails[-1:] if slowing else tails)
        )
        # Thinning turns a geometric tail of factor a into one of factor a p / (1 - a q).
        return cls(float(shown_decay / (p + (1 - p) * shown_decay)), slowing)

    @classmethod
    def of_distribution(cls, theta: Floats) -> Self:
        """Takes the mean decay from the median size to the largest."""
        at_or_above = theta[::-1].cumsum()[::-1]
        median, largest = np.flatnonzero(at_or_above >= 0.5)[-1], np.flatnonzero(theta)[-1]
        start = median if median < largest else 0
        decay = float((theta[largest] / at_or_above[start]) ** (1 / max(largest - start, 1)))
        return cls(decay, _is_slowing(np.arange(len(theta) - start), theta[start:], np.inf))

    @property
    def heavy(self) -> bool:
        return self.slowing and self.decay >= SLOW_DECAY

    @property
    def threshold(self) -> float:
        """The sampling rate that must be exceeded."""
        return 0.5 if self.heavy else self.decay / (1 + self.decay)

    def describe(self, p: float) -> str:
        """What the tail means for a sample at rate p, in words."""
        if p == 1:
            return "Every element is seen, so there is nothing to recover."
        kind = "heavy" if self.heavy else f"light (it falls by a factor of about {self.decay:.2g} a size)"
        opening = f"The tail looks {kind}, and p = {p:g}"
        if p > self.threshold:
            return f"{opening} is above its threshold of {self.threshold:.2g}, so more sets help."
        doubt = "more sets hardly help" if self.heavy else "more sets help only if it proves lighter"
        return (
            f"{opening} is not above its threshold of {self.threshold:.2g}: for the shares of single sizes, "
            f"{doubt}."
        )


def _is_slowing(excess: Ints, weights: Floats | Ints, sets: float) -> bool:
    """Whether the excess over a size varies clearly more than a geometric one, of variance m (m + 1)."""
    mean = np.average(excess, weights=weights)
    variance = np.average((excess - mean) ** 2, weights=weights)
    # For geometric sizes the ratio's standard error is about 2 / sqrt(sets), with a long upper tail.
    return bool(variance > mean * (mean + 1) * (1.1 + 8 / np.sqrt(sets)))
