"""Learners that rank by one feature."""

import numpy as np

from harvest.arrays import Floats
from harvest.features import WIDTH, Feature
from harvest.learners.protocol import Heuristic, Weight


class Mod(Heuristic):
    """Maximum observed degree: the most target neighbours. `hints` adds in so much of the hints' verdict."""

    feature = Feature.TARGETS

    def __init__(self, hints: Weight = 0.0) -> None:
        self.hints = hints

    def score(self, features: Floats) -> Floats:
        if self.hints and features.shape[1] == WIDTH:
            return features[:, self.feature] + self.hints * features[:, Feature.HINT]
        return features[:, self.feature]


class ActiveSearch(Mod):
    """The highest soft label (Wang, Garnett and Schneider, 2013), without look-ahead."""

    feature = Feature.SOFT_LABEL


class BreadthFirst(Heuristic):
    """The node that was seen first."""

    def score(self, features: Floats) -> Floats:
        return -features[:, Feature.ORDER]


class Uniform(Heuristic):
    """Any frontier node: all tie, and ties fall in a random order."""

    def score(self, features: Floats) -> Floats:
        return np.zeros(len(features), np.float32)
