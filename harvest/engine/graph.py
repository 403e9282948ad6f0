"""The part of the graph that has been seen. Outside it a node is an id; inside, a vertex: a small integer."""

from collections.abc import Sequence

import numpy as np

from harvest.arrays import Flags, Ints, grown, kernel
from harvest.engine.ids import Ids
from harvest.engine.lists import LENGTH, START, Lists, members, push

# A label. Zero is unknown, so that grown arrays need no filling.
UNKNOWN, OTHER, TARGET = range(3)

# A link is stored at both of its ends, as an arc: `neighbour << SHIFT | flags`.
OUT, IN, BOTH = 1, 2, 3
LISTED_OUT, LISTED_IN = 4, 8  # This end listed it, among its `neighbors` or its `in_neighbors`.
PARENT = 16  # The other end listed it before this one was fetched.
SHIFT = 5


class Graph:
    """Links are only ever added, each at the end of both its lists, so a reader can tell the new ones."""

    def __init__(self, directed: bool) -> None:
        self.directed = directed
        self.ids = Ids()
        self.arcs = Lists()
        self.fetched: Flags = np.zeros(16, np.bool_)
        self.labels: Ints = np.zeros(16, np.int8)
        self.marks: Ints = np.zeros(16, np.int32)
        """Scratch space for kernels, which leave it all zero."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def capacity(self) -> int:
        """The length of the arrays that have a place for each vertex."""
        return len(self.labels)

    def add(self, nodes: Sequence[str]) -> Ints:
        """The vertices of these ids, which are added if need be."""
        vertices, size = self.ids.add(nodes), len(self.ids)
        if size > len(self.labels):
            self.labels, self.fetched = grown(self.labels, size), grown(self.fetched, size)
            self.marks, self.arcs.spans = grown(self.marks, size), grown(self.arcs.spans, size)
        return vertices

    def vertex(self, node: str) -> int:
        """The id's vertex, which is added if need be. An id that was merged into another has the other's."""
        vertex = self.ids.find(node)
        return vertex if vertex >= 0 else int(self.add([node])[0])

    def link(self, vertex: int, neighbors: Ints, direction: int) -> int:
        """Add the links that a vertex lists, `OUT` or `IN`. Returns how many it had not listed before."""
        listed = LISTED_OUT if direction == OUT else LISTED_IN
        return self._link(vertex, neighbors, (direction if self.directed else BOTH) | listed, PARENT)

    def has_links(self, vertex: int, nodes: Sequence[str], direction: int) -> bool:
        """Whether the vertex is already linked with all of these, `OUT` or `IN`."""
        neighbors = set(map(self.ids.find, nodes)) - {vertex}
        if -1 in neighbors:
            return False
        wanted = np.fromiter(neighbors, np.int32, len(neighbors))
        return _count(self.arcs[vertex], self.marks, wanted, direction) == len(wanted)

    def merge(self, vertex: int, survivor: int, names: Sequence[str]) -> None:
        """Copy a vertex's links to another, and lead its names there. Readers pass over what is left."""
        arcs = self.live_arcs(vertex)
        for flags in dict.fromkeys((arcs & (1 << SHIFT) - 1).tolist()):
            neighbors = arcs[arcs & (1 << SHIFT) - 1 == flags] >> SHIFT
            self._link(survivor, neighbors, flags, 0)
        _adopt(self.arcs.spans, self.arcs.items, arcs >> SHIFT, vertex, survivor)
        for name in names:
            self.ids.redirect(name, survivor)
        self.labels[vertex] = UNKNOWN

    def live_arcs(self, vertex: int) -> Ints:
        """Its arcs, less those to vertices that were merged into others."""
        arcs = self.arcs[vertex]
        live: Ints = arcs[self.ids.survivors[arcs >> SHIFT] == arcs >> SHIFT]
        return live

    def neighbors(self, vertex: int, flags: int = BOTH) -> Ints:
        """The other ends of its arcs that have any of these flags, earliest first."""
        arcs = self.live_arcs(vertex)
        return arcs[arcs & flags > 0] >> SHIFT

    def via(self, vertex: int) -> str | None:
        """The first target that is linked with a vertex, or else the first fetched node that is."""
        parent = _via(self.arcs.spans, self.arcs.items, self.ids.survivors, self.fetched, self.labels, vertex)
        return None if parent < 0 else self.ids[parent]

    def all_arcs(self) -> tuple[Ints, Ints]:
        """A copy of the live arcs in the order of their vertices, and where each vertex's begin."""
        return _all_arcs(self.arcs.spans[: len(self)], self.arcs.items, self.ids.survivors)

    @property
    def nbytes(self) -> int:
        return self.ids.nbytes + self.arcs.nbytes + 6 * len(self.labels)

    def _link(self, vertex: int, neighbors: Ints, flags: int, parent: int) -> int:
        rows, sizes = np.empty(len(neighbors) + 1, np.int32), np.ones(len(neighbors) + 1, np.int32)
        rows[:-1], rows[-1], sizes[-1] = neighbors, vertex, len(neighbors)
        self.arcs.reserve(rows, sizes)
        return _link(
            self.arcs.spans, self.arcs.items, self.fetched, self.marks, vertex, neighbors, flags, parent
        )


@kernel
def _link(
    spans: Ints, items: Ints, fetched: Flags, places: Ints, vertex: int, neighbors: Ints,
    flags: int, parent: int,
) -> int:  # fmt: skip
    """Give the vertex's arcs to these neighbours the flags, and the arcs back the mirror of their direction,
    with `parent` if the neighbour is not fetched. Returns how many arcs gained a flag of being listed."""
    mirror, listed = (flags & OUT) << 1 | (flags & IN) >> 1, 0
    for place, arc in enumerate(members(spans, items, vertex)):
        places[arc >> SHIFT] = place + 1
    for neighbor in neighbors:
        if neighbor == vertex:
            continue
        back = mirror if fetched[neighbor] else mirror | parent
        if not places[neighbor]:
            push(spans, items, vertex, neighbor << SHIFT | flags)
            push(spans, items, np.int64(neighbor), vertex << SHIFT | back)
            places[neighbor] = spans[vertex, LENGTH]
            listed += 1
            continue
        place = spans[vertex, START] + places[neighbor] - 1
        gained = flags & ~items[place]
        items[place] |= flags
        listed += gained & (LISTED_OUT | LISTED_IN) > 0
        if gained & BOTH or (gained and back & PARENT):
            arcs = members(spans, items, np.int64(neighbor))
            for place in range(len(arcs)):
                if arcs[place] >> SHIFT == vertex:
                    arcs[place] |= back
                    break
    for arc in members(spans, items, vertex):
        places[arc >> SHIFT] = 0
    return listed


@kernel
def _count(arcs: Ints, marks: Ints, neighbors: Ints, flags: int) -> int:
    """How many of the arcs with any of these flags lead to one of these neighbours."""
    count = 0
    for neighbor in neighbors:
        marks[neighbor] = 1
    for arc in arcs:
        count += marks[arc >> SHIFT] * (arc & flags > 0)
    for neighbor in neighbors:
        marks[neighbor] = 0
    return count


@kernel
def _adopt(spans: Ints, items: Ints, neighbors: Ints, vertex: int, survivor: int) -> None:
    """Make the survivor a parent of those of the neighbours that the vertex was a parent of."""
    for neighbor in neighbors:
        arcs, parent, place = members(spans, items, np.int64(neighbor)), 0, -1
        for each in range(len(arcs)):
            if arcs[each] >> SHIFT == vertex:
                parent = arcs[each] & PARENT
            elif arcs[each] >> SHIFT == survivor:
                place = each
        if place >= 0:
            arcs[place] |= parent


@kernel
def _via(spans: Ints, items: Ints, survivors: Ints, fetched: Flags, labels: Ints, vertex: int) -> int:
    parent = -1
    for arc in members(spans, items, vertex):
        neighbor = arc >> SHIFT
        if labels[neighbor] == TARGET:
            return int(neighbor)
        if parent < 0 and fetched[neighbor] and survivors[neighbor] == neighbor:
            parent = neighbor
    return parent


@kernel
def _all_arcs(spans: Ints, items: Ints, survivors: Ints) -> tuple[Ints, Ints]:
    arcs, starts, count = np.empty(spans[:, LENGTH].sum(), np.int32), np.zeros(len(spans) + 1, np.int32), 0
    for vertex in range(len(spans)):
        if survivors[vertex] == vertex:
            for arc in members(spans, items, np.int64(vertex)):
                if survivors[arc >> SHIFT] == arc >> SHIFT:
                    arcs[count] = arc
                    count += 1
        starts[vertex + 1] = count
    return arcs[:count], starts
