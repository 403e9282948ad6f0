"""How the three raw scores of a text become features that mean the same from one fit to the next."""

from typing import NamedTuple

import numpy as np

from harvest.arrays import Floats

HINT, TOPIC_WORDS, TOPIC_MEANING = range(3)
"""The columns of the scores."""
TARGET_WEIGHT = 2.0
"""The targets weigh so many times as much as all the rest."""
SLOPE, TRUST = 0.15, 2.0
"""The rise in the chance of a hit for each standard deviation of the score, as if seen in so many targets."""
LIKENESS = 1.5
"""So many standard deviations is a target nearer to a right topic than the frontier is."""
SQUASH = np.array([0.6, 2, 4], np.float32)
"""Past these, scores grow slowly. A few stand far out where most texts share no word with a target."""


class Scaling(NamedTuple):
    shift: Floats
    scale: Floats

    def __call__(self, scores: Floats) -> Floats:
        scaled: Floats = np.arcsinh((scores - self.shift) * self.scale / SQUASH) * SQUASH
        return scaled


def fit_scaling(usual: Floats, held_out: Floats, classes: Floats, weights: Floats, fading: float) -> Scaling:
    """Standardises by the `usual` scores. The model's are then scaled by how well those held out predict
    their classes, so that useless ones come to nothing, and the topic's by `fading`."""
    shift, scale = _standard(usual)
    scale[HINT] *= _slope((held_out - shift[HINT]) * scale[HINT], classes, weights)
    scale[TOPIC_WORDS:] *= fading
    return Scaling(shift, scale)


def credibility(usual: Floats, of_targets: Floats) -> float:
    """How far the targets bear the topic out, from 0 to 1. The user's word counts as one more that does."""
    shift, scale = _standard(usual)
    likeness = ((of_targets - shift) * scale).sum(axis=0)[TOPIC_WORDS:].max()
    return float(np.clip((likeness / LIKENESS + 1) / (len(of_targets) + 1), 0.01, 1) ** 2)


def balanced(weights: Floats, classes: Floats) -> Floats:
    """The same total weight, of which the targets have their share however few they are."""
    targets = weights @ classes
    shared: Floats = weights * np.where(classes, TARGET_WEIGHT * (weights.sum() - targets) / targets, 1)
    return shared * float(weights.sum() / shared.sum())


def _standard(scores: Floats) -> tuple[Floats, Floats]:
    """The mean, and one over the standard deviation. A cosine's has a floor, as it may be zero for all."""
    if not len(scores):
        return np.zeros(3, np.float32), np.ones(3, np.float32)
    floors = np.array([1e-6 + 0.02 * np.abs(scores[:, HINT]).max(), 0.02, 0.002], np.float32)
    return scores.mean(axis=0), 1 / np.maximum(scores.std(axis=0), floors)


def _slope(scores: Floats, classes: Floats, weights: Floats) -> float:
    """The regression of the class on held-out scores, with the classes balanced, shrunk toward `SLOPE`."""
    hits = float(classes.sum())
    if not 0 < hits < len(classes):
        return SLOPE
    weights = balanced(weights, classes)
    spread = scores - np.average(scores, weights=weights)
    seen = (weights * spread) @ classes / (weights @ spread**2 + 1e-6)
    return max(0, (hits * float(seen) + TRUST * SLOPE) / (hits + TRUST))
