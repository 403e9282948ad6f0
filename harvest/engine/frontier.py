"""What is on offer now: nodes to fetch, and pages of fetched nodes' links."""

from typing import Literal

import numpy as np

from harvest.arrays import Flags, Int, Ints, grown, kernel
from harvest.engine.graph import PARENT, SHIFT, TARGET, Graph
from harvest.engine.lists import members
from harvest.wire import Follow

Missing = Literal["fetch", "page"] | None

# Why a node is within reach whatever its links.
NAMED, CANDIDATE = 1, 2


class Frontier:
    """A node is open if it is within reach, and not held: fetched, leased, waiting, parked or excluded."""

    def __init__(self, graph: Graph, follow: Follow) -> None:
        self._graph, self.follow = graph, follow
        self.open: Flags = np.zeros(16, np.bool_)
        self.count = 0
        self.pages: Flags = np.zeros(16, np.bool_)
        """Whether the next page of a vertex's links is on offer."""
        self.page_count = 0
        self.held: Flags = np.zeros(16, np.bool_)
        self.origins: Ints = np.zeros(16, np.int8)
        """`NAMED` for a seed or a random node, and `CANDIDATE`."""

    def make_room(self) -> None:
        if (size := self._graph.capacity) > len(self.open):
            self.open, self.held = grown(self.open, size), grown(self.held, size)
            self.pages, self.origins = grown(self.pages, size), grown(self.origins, size)

    def follows(self, vertex: int) -> bool:
        """Whether the links of this vertex put nodes on offer."""
        return self.follow == "all" or (
            self.follow == "targets" and self._graph.labels.item(vertex) == TARGET
        )

    def reaches(self, vertex: int) -> bool:
        return self.follow == "all" or _reaches(*self._arrays(), self.follow == "targets", vertex)

    def offer(self, vertex: int, what: Missing) -> None:
        """Offer this of a vertex, or with None nothing, for as long as `follow` lets it be offered."""
        is_open, page = what == "fetch" and self.reaches(vertex), what == "page" and self.follows(vertex)
        self.count += is_open - self.open.item(vertex)
        self.page_count += page - self.pages.item(vertex)
        self.held[vertex], self.open[vertex], self.pages[vertex] = what != "fetch", is_open, page

    def review(self, vertices: Ints) -> None:
        """Open or close these, after a change of their parents."""
        self.make_room()
        follow = self.follow == "all", self.follow == "targets"
        self.count += _review(*self._arrays(), self.held, self.open, *follow, vertices)

    @property
    def nbytes(self) -> int:
        return 4 * len(self.open)

    def _arrays(self) -> tuple[Ints, Ints, Ints, Ints]:
        return self._graph.arcs.spans, self._graph.arcs.items, self._graph.labels, self.origins


@kernel
def _reaches(
    spans: Ints, items: Ints, labels: Ints, origins: Ints, follow_targets: bool, vertex: Int
) -> bool:
    if follow_targets and not origins[vertex]:
        for arc in members(spans, items, vertex):
            if arc & PARENT and labels[arc >> SHIFT] == TARGET:
                return True
    return bool(origins[vertex])


@kernel
def _review(
    spans: Ints, items: Ints, labels: Ints, origins: Ints, held: Flags, is_open: Flags,
    follow_all: bool, follow_targets: bool, vertices: Ints,
) -> int:  # fmt: skip
    """Returns the change in the number of open vertices."""
    change = 0
    for vertex in vertices:
        change -= is_open[vertex]
        is_open[vertex] = not held[vertex] and (
            follow_all or _reaches(spans, items, labels, origins, follow_targets, np.int64(vertex))
        )
        change += is_open[vertex]
    return change
