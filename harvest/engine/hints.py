"""What the source showed of each node before it was fetched."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from harvest.arrays import Ints, grown, kernel
from harvest.engine.changes import Shown
from harvest.engine.graph import Graph
from harvest.engine.texts import Texts
from harvest.wire import Attributes, Candidate, Neighbor

TEXT, ATTRIBUTES = range(2)


class Hints:
    """Each node keeps its first text and attributes, or those that it was given as a candidate."""

    def __init__(self, graph: Graph, texts: Texts) -> None:
        self._graph, self._texts = graph, texts
        self._kept: Ints = np.zeros((16, 2), np.int32)

    def of(self, vertex: int) -> tuple[int, Attributes | None]:
        """The number of its text, and its attributes."""
        text, attributes = self._kept[vertex].tolist() if vertex < len(self._kept) else (0, 0)
        return text, self._texts.attributes(attributes)

    def add(self, hints: Sequence[Neighbor]) -> Shown:
        vertices = self._graph.add([hint["node"] for hint in hints])
        # What is said of a node after its fetch would teach with knowledge that no pick can have.
        unfetched = ~self._graph.fetched[vertices]
        vertices, hints = vertices[unfetched], list(compress(hints, unfetched.tolist()))
        contents = [hint.get("text") or None for hint in hints] + [hint.get("attributes") for hint in hints]
        numbers = self._texts.add(contents)
        self._kept = grown(self._kept, self._graph.capacity)
        _keep_first(self._kept, vertices, numbers)
        promising = np.array([hint.get("promising", False) for hint in hints], np.bool_)
        return Shown(vertices, numbers[: len(hints)], numbers[len(hints) :], promising)

    def describe(self, shown: Shown) -> None:
        """These hints are candidates' own: a text replaces what was kept, and attributes join it."""
        self._kept[shown.vertices[shown.texts > 0], TEXT] = shown.texts[shown.texts > 0]
        for vertex, number in zip(shown.vertices.tolist(), shown.attributes.tolist(), strict=True):
            if number not in (0, kept := self._kept.item(vertex, ATTRIBUTES)):
                joined = (self._texts.attributes(kept) or {}) | (self._texts.attributes(number) or {})
                self._kept[vertex, ATTRIBUTES] = self._texts.add([joined])[0]

    def holds(self, vertex: int, candidate: Candidate) -> bool:
        text, attributes = self.of(vertex)
        same_text = not candidate.text or self._texts.find(candidate.text) == text
        return same_text and (attributes or {}) | (candidate.attributes or {}) == (attributes or {})

    def hand_over(self, vertex: int, survivor: int) -> None:
        self._kept = grown(self._kept, self._graph.capacity)
        self._kept[survivor] = self._kept[vertex]

    def is_news(self, hint: Neighbor) -> bool:
        vertex = self._graph.ids.find(hint["node"])
        if vertex >= 0 and self._graph.fetched[vertex]:
            return False
        kept = self._kept[vertex].tolist() if 0 <= vertex < len(self._kept) else (0, 0)
        numbers = self._texts.find(hint.get("text") or None), self._texts.find(hint.get("attributes"))
        return any(number < 0 or (number and not own) for number, own in zip(numbers, kept, strict=True))

    @property
    def nbytes(self) -> int:
        return self._kept.nbytes


@kernel
def _keep_first(kept: Ints, vertices: Ints, numbers: Ints) -> None:
    for place, number in enumerate(numbers):
        vertex, kind = vertices[place % len(vertices)], place // len(vertices)
        kept[vertex, kind] = kept[vertex, kind] or number
