"""Estimators for walks with jumps, from "Characterizing Directed and Undirected Networks via
Multidimensional Walks with Jumps" (DUFS).

A walker starts at a uniform node, and its steps reach each node in proportion to w + g: the jump weight plus
the node's degree in the graph that is walked. Every estimator undoes that by weighing the visits, and the
share of a label is the weight of its visits.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq

from estimation.arrays import Floats, Ints, non_negative, whole
from estimation.errors import InvalidData


@dataclass(frozen=True)
class Walk:
    """One entry for each visit, revisits included."""

    rates: Floats
    """w + g."""
    is_start: NDArray[np.bool_]
    walkers: Ints
    jump_weight: float

    @classmethod
    def of(
        cls, degrees: ArrayLike, is_start: ArrayLike, jump_weight: float, walkers: ArrayLike | None = None
    ) -> Self:
        rates = whole(degrees, "degrees") + non_negative([jump_weight], "the jump weight")
        starts = np.asarray(is_start, dtype=bool)
        owners = np.zeros(len(rates), dtype=np.int64) if walkers is None else whole(walkers, "walkers")
        if not len(rates):
            raise InvalidData("there is no data: the walk has no starts and no steps")
        if not starts.shape == owners.shape == rates.shape:
            raise InvalidData("degrees, is_start and walkers must have one entry for each visit")
        if (rates[~starts] < 1e-9).any():
            raise InvalidData("a step cannot reach a node of degree 0 when the jump weight is 0")
        return cls(rates, starts, owners, jump_weight)

    def __len__(self) -> int:
        return len(self.rates)

    def __getitem__(self, kept: NDArray[np.bool_]) -> Self:
        return replace(self, rates=self.rates[kept], is_start=self.is_start[kept], walkers=self.walkers[kept])

    @property
    def starts(self) -> int:
        return int(self.is_start.sum())

    @property
    def steps(self) -> int:
        return len(self) - self.starts

    def allows_jumps(self, jumps: int) -> bool:
        """Whether so many of the steps can have been jumps, at this jump weight."""
        # A walk leaves each node as often as it arrives, and jumps from it with probability w / (w + g).
        expected = float((self.jump_weight / self.rates[~self.is_start]).sum())
        return abs(jumps - expected) <= expected / 4 + 5 * np.sqrt(expected + 1) if expected else not jumps


def edge_only(walk: Walk) -> Floats:
    """Each step weighs 1 / (w + g). Starts count only while there is no step."""
    if not walk.steps:
        return pooled(walk)
    weights = np.divide(1, walk.rates, out=np.zeros(len(walk)), where=~walk.is_start)
    return np.asarray(weights / weights.sum())


def pooled(walk: Walk) -> Floats:
    """Each visit weighs the inverse of its chance under starts and steps together."""
    return _balanced(walk, walk.rates)


def hybrid(walk: Walk, labels: Ints, *, drop: bool = True, closed_form: bool = False) -> Floats:
    """The paper's estimator (A.7), which gives all visits of a label their steps' harmonic mean of w + g.

    `drop` leaves out the starts whose label no step reached, which would otherwise weigh far too much.
    `closed_form` takes the mean of w + g from the steps alone (A.8) instead of solving for it.
    """
    if not walk.steps:
        return pooled(walk)
    stepped = ~walk.is_start
    steps = np.bincount(labels, stepped)
    inverses = np.bincount(labels[stepped], 1 / walk.rates[stepped], len(steps))
    rates = np.divide(steps, inverses, out=np.zeros(len(steps)), where=steps > 0)[labels]
    kept = rates > 0 if drop else np.ones(len(walk), dtype=bool)
    weights = np.zeros(len(walk))
    if closed_form:
        weights[kept] = _given_mean_rate(walk[kept], rates[kept], walk.steps / inverses.sum())
    else:
        weights[kept] = _balanced(walk[kept], rates[kept])
    return np.asarray(weights / weights.sum())


def known_mean(walk: Walk, mean_degree: float) -> Floats:
    """The estimator of Theorem A.2, for a graph whose mean degree is known. It is unbiased at any length."""
    return _given_mean_rate(walk, walk.rates, walk.jump_weight + mean_degree)


def _given_mean_rate(walk: Walk, rates: Floats, mean_rate: float) -> Floats:
    """The weights when the graph's mean of w + g is known. They sum to 1 on average."""
    return np.asarray(1 / (walk.starts + walk.steps * rates / mean_rate))


def _balanced(walk: Walk, rates: Floats) -> Floats:
    """The weights at the one mean of w + g that makes them sum to 1."""
    distinct, counts = np.unique(rates, return_counts=True)

    def excess(log_mean: float) -> float:
        return float(counts @ _given_mean_rate(walk, distinct, np.exp(log_mean)) - 1)

    low, high = -60.0, 60.0
    log_mean = brentq(excess, low, high, xtol=1e-13) if walk.steps and excess(low) < 0 else low
    weights = _given_mean_rate(walk, rates, np.exp(log_mean))
    return np.asarray(weights / weights.sum())
