"""Learners that rank by one feature."""

import numpy as np

from harvest.arrays import Floats
from harvest.features import Feature
from harvest.learners.protocol import Heuristic


class Mod(Heuristic):
    """Maximum observed degree: the most target neighbours."""

    def score(self, features: Floats) -> Floats:
        return features[:, Feature.TARGETS]


class ActiveSearch(Heuristic):
    """The highest soft label (Wang, Garnett and Schneider, 2013), without look-ahead."""

    def score(self, features: Floats) -> Floats:
        return features[:, Feature.PROPAGATED]


class BreadthFirst(Heuristic):
    """The node that was seen first."""

    def score(self, features: Floats) -> Floats:
        return features[:, Feature.AGE]


class Uniform(Heuristic):
    """Any frontier node: all tie, and ties fall in a random order."""

    def score(self, features: Floats) -> Floats:
        return np.zeros(len(features), np.float32)
