"""How many targets a ranked search has left, from its hits so far and its ranking's forecasts.

A ranking is trained on its own picks, so its forecasts are no probabilities further down. Only their changes
are used: the rate of hits is measured on the latest picks, and moved by how far the forecasts of the nodes in
question lie below those of the picks. `benchmarks/remaining.py` fits how far, and the error to expect.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import bdtr, expit, logit

from estimation.arrays import Flags, Floats
from estimation.intervals import ERROR_RATE, Interval

Regression = Literal["pool", "frontier", "horizon"]

WEIGHTS: dict[Regression, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "pool": ((1.44,), (-2.01, 2.1, 1.32)),
    "frontier": ((0.12, -0.57, -1.11, 1.61), (-0.41, 1.35)),
    "horizon": ((0.73,), (-1.08, 2.85, 0.0, 0.23)),
}
"""For each regression, the weights of its `Predictors.shifts` and of its `Predictors.doubts`."""

SHORT, LONG = 0.2, 0.6
"""A pick's weight falls to 1/e over this share of all picks: targets thin out ever more slowly."""
FLOOR = 0.001
"""No forecast is believed that is nearer than this to 0 or 1."""

ERRORS = np.linspace(-4.5, 4.5, 91)
ERROR_CHANCES = (1 + ERRORS**2 / 6) ** -3.5
"""Student's t with six degrees of freedom, since now and then a search meets something new."""
ERROR_CHANCES /= ERROR_CHANCES.sum()


class Count(NamedTuple):
    """The targets among so many nodes: binomial, at a rate whose log-odds have an error of this scale."""

    nodes: int
    log_odds: float
    scale: float

    def at_most(self, confidence: float) -> int:
        """The least count that is not exceeded with this probability."""
        rates = expit(self.log_odds + self.scale * ERRORS)
        return bisect_left(
            range(self.nodes), confidence, key=lambda k: bdtr(k, self.nodes, rates) @ ERROR_CHANCES
        )

    def interval(self) -> Interval:
        ends = self.at_most(ERROR_RATE / 2), self.at_most(1 - ERROR_RATE / 2)
        return Interval.around(round(self.nodes * expit(self.log_odds), 1), *ends)


class Predictors(NamedTuple):
    """The log-odds are `base` plus the weighted `shifts`; the log of their error is the weighted `doubts`."""

    regression: Regression
    nodes: int
    base: float
    shifts: tuple[float, ...]
    doubts: tuple[float, ...]

    def predict(self) -> Count:
        of_shifts, of_doubts = WEIGHTS[self.regression]
        log_odds = self.base + np.dot(of_shifts, self.shifts)
        return Count(self.nodes, float(log_odds), float(np.exp(np.dot(of_doubts, self.doubts))))


class Forecasts(NamedTuple):
    picked: Floats
    """Of each pick, when it was made."""
    offered: Floats
    """Of the nodes on offer, or of a sample of them, in falling order."""
    weights: Floats
    """How many nodes each of those stands for."""


@dataclass(frozen=True)
class RankedSearch:
    hits: Flags
    """Whether each pick was a target, oldest first. There is at least one."""
    on_offer: int
    forecasts: Forecasts | None

    def pool(self, picks: int) -> Predictors:
        """For the next so many picks from a closed pool, or for all that is left of it."""
        rate, drop = self._rate(LONG), self._drop(picks, LONG)
        if drop < 0:
            # As far as the picks' forecasts were too high, their fall is a correction and no thinning out.
            drop = np.clip(self._best(picks) - rate, drop, 0)
        return Predictors("pool", picks, rate, (drop,), (1, self._novelty, self._contrast))

    def frontier(self) -> Predictors:
        """For all that an open crawl has on offer.

        The more its picks stand out, the less their rate says of the rest: above all if that rate is high,
        or if they were chosen from very many.
        """
        rate, contrast = self._rate(LONG), self._contrast
        choice = np.log1p(self.on_offer / len(self.hits))
        gap = self._best(self.on_offer) - rate if self.forecasts else 0
        shifts = contrast * gap, contrast * choice, contrast * np.logaddexp(0, rate), self._rate(SHORT) - rate
        return Predictors("frontier", self.on_offer, rate, shifts, (1, self._novelty))

    def horizon(self, picks: int) -> Predictors:
        """For an open crawl's next picks. The further they reach, the fewer of them are on offer yet."""
        rate, ahead = self._rate(SHORT), picks / (len(self.hits) + 10)
        shifts = (self._drop(picks, SHORT) / (1 + ahead),)
        doubts = 1, self._novelty, np.log1p(ahead), np.logaddexp(0, rate)
        return Predictors("horizon", picks, rate, shifts, doubts)

    @property
    def _novelty(self) -> float:
        """From 1 down to 0, as hits accrue."""
        return float((1 + self.hits.sum()) ** -0.5)

    @property
    def _contrast(self) -> float:
        """From 0, if the picks looked like the rest, up to 1."""
        return float(np.tanh(-2 * min(0, self._drop(self.on_offer, LONG))))

    def _drop(self, nodes: int, memory: float) -> float:
        """The forecast of the best so many nodes less that of the latest picks, in log-odds."""
        if not self.forecasts:
            return 0
        return self._best(nodes) - _log_odds(np.average(self.forecasts.picked, weights=self._recency(memory)))

    def _best(self, nodes: int) -> float:
        assert self.forecasts
        _, offered, weights = self.forecasts
        taken = np.diff(np.minimum(weights.cumsum(), nodes), prepend=0)
        return _log_odds(np.average(offered.clip(FLOOR), weights=taken))

    def _rate(self, memory: float) -> float:
        weights = self._recency(memory)
        return float(logit((weights[self.hits].sum() + 0.5) / (weights.sum() + 1)))

    def _recency(self, memory: float) -> Floats:
        return np.exp(-np.arange(len(self.hits))[::-1] / (5 + memory * len(self.hits)))


def _log_odds(chance: float | np.floating[Any]) -> float:
    return float(logit(np.clip(chance, FLOOR, 1 - FLOOR)))
