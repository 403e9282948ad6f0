"""Learners that rank by one feature."""

import numpy as np

from harvest.arrays import Floats
from harvest.features import WIDTH, Feature
from harvest.learners.linear import PRIOR
from harvest.learners.protocol import Heuristic, Weight

TEXT = PRIOR[Feature.HINTED :] / PRIOR[Feature.HINT]


class Mod(Heuristic):
    """Maximum observed degree: the most target neighbours. `hints` adds in so much of the text's scores."""

    feature = Feature.TARGETS

    def __init__(self, hints: Weight = 0.0) -> None:
        self.hints, self.reads_text = hints, hints > 0

    def score(self, features: Floats) -> Floats:
        if self.hints and features.shape[1] == WIDTH:
            text: Floats = features[:, Feature.HINTED :] @ TEXT
            return features[:, self.feature] + self.hints * text
        return features[:, self.feature]


class ActiveSearch(Mod):
    """The highest soft label (Wang, Garnett and Schneider, 2013), without look-ahead."""

    feature = Feature.SOFT_LABEL


class BreadthFirst(Heuristic):
    """The node that was seen first."""

    reads_text = False

    def score(self, features: Floats) -> Floats:
        return -features[:, Feature.ORDER]


class Uniform(Heuristic):
    """Any frontier node: all tie, and ties fall in a random order."""

    reads_text = False

    def score(self, features: Floats) -> Floats:
        return np.zeros(len(features), np.float32)
