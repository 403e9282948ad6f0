"""The size of a population from collisions: how often a uniform draw meets a member that was already known.

This is Schnabel's repeated capture and recapture. Each draw is independent of all that came before it, so the
likelihood is exact however the known members were found.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import chdtri

from estimation.arrays import whole
from estimation.errors import InvalidData
from estimation.intervals import ERROR_RATE, Interval

MAX_EXCESS = 1e18


def population_size(
    known: ArrayLike, collided: ArrayLike, withheld: ArrayLike | None = None, at_least: int = 1
) -> Interval | None:
    """The likeliest size, with its likelihood-ratio interval. None without a collision to bound it.

    Draw j could have met `known[j]` known members, and did if `collided[j]`. A further `withheld[j]` could
    not be drawn, as in sampling without replacement. The population has `at_least` so many members.
    """
    marked, hit = whole(known, "known"), np.asarray(collided, dtype=bool)
    barred = np.zeros_like(marked) if withheld is None else whole(withheld, "withheld")
    if not marked.shape == hit.shape == barred.shape:
        raise InvalidData("known, collided and withheld must have one entry for each draw")
    if not marked[hit].all():
        raise InvalidData("a draw cannot collide while no member is known")
    if not hit.any():
        return None
    least = max(at_least, int((marked + barred + ~hit).max()))
    # Draw j collides with probability known / (size - withheld). The search is over ln(1 + size - least).
    at_hits, at_misses, known_at_misses = least - barred[hit], least - barred[~hit], marked[~hit]

    def likelihood(place: float) -> float:
        more = math.expm1(place)
        return float(np.log1p(-known_at_misses / (at_misses + more)).sum() - np.log(at_hits + more).sum())

    def slope(place: float) -> float:
        pool = at_misses + (more := math.expm1(place))
        return float((known_at_misses / pool / (pool - known_at_misses)).sum() - (1 / (at_hits + more)).sum())

    far = math.log(MAX_EXCESS)
    best = brentq(slope, 0, far) if slope(0) > 0 else 0.0
    # A little stricter than the nominal level, which few collisions would not quite reach.
    cut = likelihood(best) - chdtri(1, 0.8 * ERROR_RATE) / 2

    def end(toward: float) -> float:
        place = toward if likelihood(toward) >= cut else brentq(lambda x: likelihood(x) - cut, best, toward)
        return least + math.expm1(place)

    return Interval(least + math.expm1(best), end(0), end(far)).whole()
