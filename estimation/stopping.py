"""The stopping test for a screening of Callaghan and Müller-Hansen (2020)."""

import math

import numpy as np
from scipy.special import gammaln

from estimation.arrays import Flags, Floats, Ints

CLOSEST = 32
"""So many stretches get an exact tail: those whose hits fall furthest short of their expectation."""


def recall_p_value(hits: Flags, found: int, unread: int, recall: float) -> float:
    """The p-value of the hypothesis that less than `recall` of a pool's targets are found.

    `hits` are the latest decisions in order, and `found` counts every known target. Each final stretch of the
    decisions is taken for a random sample of what was unread when it began, which errs on the safe side if
    the ranking is no worse than chance. The least of their hypergeometric tails is the p-value.
    """
    missed = math.floor(found / recall + 1) - found
    if missed > unread:
        return 0.0
    # Of the stretches with equally many hits, the longest has the least tail.
    lengths = np.append(np.flatnonzero(hits[::-1]), len(hits))
    seen = np.arange(len(lengths))
    targets, share = seen + missed, lengths / (lengths + unread)
    means = targets * share
    variances = means * (1 - share) * (1 - (targets - 1) / (lengths + unread))
    closest = np.argsort((seen + 0.5 - means) / np.sqrt(variances + 1e-9))[:CLOSEST]
    return min(_tail(int(each), missed, int(lengths[each]), unread) for each in closest)


def _tail(seen: int, missed: int, read: int, unread: int) -> float:
    """The chance that no more than `seen` of all these targets lie among those that were read."""
    targets = seen + missed
    mean = targets * read / (read + unread)
    reach = 10 * math.sqrt(min(mean, targets - mean)) + 30
    counts = np.arange(
        max(0, targets - unread, int(min(seen, mean) - reach)), min(seen, int(mean + reach)) + 1
    )
    ways = _log_choose(read, counts) + _log_choose(unread, targets - counts)
    return min(1.0, float(np.exp(ways - _log_choose(read + unread, targets)).sum()))


def _log_choose(total: int, chosen: Ints | int) -> Floats:
    ways: Floats = gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)
    return ways
