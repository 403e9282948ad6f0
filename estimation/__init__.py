"""Degree and set-size distributions from samples: arrays in, estimates out."""

from estimation.designs import Jackknife
from estimation.errors import InvalidData
from estimation.intervals import Interval
from estimation.recapture import population_size
from estimation.thinning.cramer_rao import cramer_rao
from estimation.thinning.estimate import SetSizes, estimate_set_sizes
from estimation.thinning.planning import plan
from estimation.walks import Walk

__all__ = [
    "Interval",
    "InvalidData",
    "Jackknife",
    "SetSizes",
    "Walk",
    "cramer_rao",
    "estimate_set_sizes",
    "plan",
    "population_size",
]
