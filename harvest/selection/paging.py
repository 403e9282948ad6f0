"""When a page of a known node's links is worth more than a new node."""

import numpy as np

from harvest.arrays import Floats, Ints
from harvest.engine import changes
from harvest.features import Feature
from harvest.selection.evidence import Evidence
from harvest.selection.ranking import Ranking

SPARE = 16


class Paging:
    def __init__(self, evidence: Evidence, salt: int) -> None:
        self._evidence, self._ranking = evidence, Ranking(salt)
        self._stale: list[int] = []

    def read(self, change: changes.Change) -> None:
        if isinstance(change, changes.Opened):
            self._stale += change.vertices[self._evidence.state.frontier.pages[change.vertices]].tolist()

    def best(self, taken: set[int]) -> tuple[int, float] | None:
        """The best page on offer, and the chance of a hit that a node must have to be worth as much."""
        self._rank(np.array(self._stale, np.int32))
        self._stale = []
        vertices = self._ranking.take(len(taken) + SPARE, self._evidence.state.frontier.pages)
        worth = self._rank(vertices)
        for place in np.argsort(-worth, kind="stable"):
            if vertices[place] not in taken:
                return int(vertices[place]), float(worth[place])
        return None

    def worth(self, vertices: Ints) -> Floats:
        structure = self._evidence.structure
        worth: Floats = structure.profiles[structure.rows[vertices], Feature.MEAN_PURITY] / 2
        return worth

    def _rank(self, vertices: Ints) -> Floats:
        worth = self.worth(vertices)
        self._ranking.put(vertices, worth, len(self._evidence.graph))
        return worth
