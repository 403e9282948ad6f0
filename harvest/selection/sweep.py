"""Going round a frontier that is too large to score again at once, after a refit."""

import numpy as np

from harvest.arrays import Ints
from harvest.engine.frontier import Frontier


class FrontierSweep:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier, self._next = frontier, 0
        self.left = 0
        """How many vertices it has yet to pass, to have gone round once since the last refit."""

    def stretch(self, count: int) -> Ints:
        """The next so many open vertices."""
        vertices = np.flatnonzero(self._frontier.open)
        places = np.searchsorted(vertices, self._next) + np.arange(min(count, len(vertices)))
        stretch: Ints = vertices.take(places, mode="wrap").astype(np.int32)
        self._next, self.left = int(stretch[-1]) + 1 if len(stretch) else 0, max(0, self.left - count)
        return stretch
