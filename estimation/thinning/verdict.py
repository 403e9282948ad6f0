"""Whether more data can recover the distribution at all (Theorem 4.1).

For a tail that falls like a^size, the error of every unbiased estimator explodes when p < a / (1 + a). For
any heavier tail it does when p < 1/2.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from estimation.arrays import Floats
from estimation.thinning.model import Sample

HEAVY = 0.8
"""A sample cannot tell a slower decay than this from a power law, whose threshold is close to its own."""
TAIL_SETS = 30


@dataclass(frozen=True)
class Verdict:
    p: float
    decay: float
    """The factor a by which the tail falls from one size to the next."""

    @property
    def heavy(self) -> bool:
        return self.decay >= HEAVY

    @property
    def threshold(self) -> float:
        return 0.5 if self.heavy else self.decay / (1 + self.decay)

    @property
    def recoverable(self) -> bool:
        return self.p > self.threshold

    def __str__(self) -> str:
        if self.p == 1:
            return "Every element is seen, so there is nothing to recover."
        tail = "heavy" if self.heavy else f"light (it falls by a factor of {self.decay:.2g} a size)"
        opening = f"The tail counts as {tail}, so p must exceed {self.threshold:.2g}, and it is {self.p:g}."
        if self.recoverable:
            return f"{opening} More sets make the estimate better, soonest for the smallest sizes."
        return (
            f"{opening} Very different distributions give the same data here, and more sets hardly help. "
            "Rely on the intervals rather than the estimates, or raise p."
        )


def judge_sample(sample: Sample) -> Verdict:
    """Takes the slowest decay that the largest observations allow, so that few data are not flattered."""
    seen, p = sample.visible(), sample.p
    at_or_above = seen.counts[::-1].cumsum()[::-1]
    start = max(int((at_or_above >= TAIL_SETS).sum()) - 1, 0)
    excess = seen.counts[start:] @ (seen.shown[start:] - seen.shown[start]).astype(float)
    shown_decay = betaincinv(excess + 1, at_or_above[start], 0.95)
    # Thinning turns a geometric tail of factor a into one of factor a p / (1 - a q).
    return Verdict(p, float(shown_decay / (p + (1 - p) * shown_decay)))


def judge_distribution(theta: Floats, p: float) -> Verdict:
    """Takes the mean decay from the median size to the largest."""
    at_or_above = theta[::-1].cumsum()[::-1]
    median, largest = np.flatnonzero(at_or_above >= 0.5)[-1], np.flatnonzero(theta)[-1]
    start = median if median < largest else 0
    return Verdict(p, float((theta[largest] / at_or_above[start]) ** (1 / max(largest - start, 1))))
