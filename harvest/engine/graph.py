"""The part of the graph that has been seen. Outside it a node is an id; inside, a vertex: a small integer."""

from collections.abc import Sequence

import numpy as np

from harvest.arrays import Flags, Ints, grown, kernel
from harvest.engine.ids import Ids
from harvest.engine.lists import LENGTH, START, Lists, members, push

# A label. Zero is unknown, so that grown arrays need no filling.
UNKNOWN, OTHER, TARGET = range(3)

# An arc is `neighbour << 2 | direction`, and is stored at both of its ends.
OUT, IN, BOTH = 1, 2, 3


class Graph:
    def __init__(self, directed: bool) -> None:
        self.directed = directed
        self.ids = Ids()
        self.arcs = Lists()
        self.labels: Ints = np.zeros(16, np.int8)
        self.open: Flags = np.zeros(16, np.bool_)
        """Whether a vertex may be offered now."""
        self.open_count = 0
        self.marks: Ints = np.zeros(16, np.int32)
        """Scratch space for kernels, which leave it all zero."""

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, nodes: Sequence[str]) -> Ints:
        """The vertices of these ids. New ones start open."""
        known = len(self.ids)
        vertices, size = self.ids.add(nodes), len(self.ids)
        if size > len(self.labels):
            self.labels, self.open = grown(self.labels, size), grown(self.open, size)
            self.marks, self.arcs.spans = grown(self.marks, size), grown(self.arcs.spans, size)
        self.open[known:size] = True
        self.open_count += size - known
        return vertices

    def vertex(self, node: str) -> int:
        """The id's vertex, which is added if need be. An id that was merged into another has the other's."""
        vertex = self.ids.find(node)
        return vertex if vertex >= 0 else int(self.add([node])[0])

    def set_open(self, vertex: int, is_open: bool) -> None:
        self.open_count += is_open - bool(self.open[vertex])
        self.open[vertex] = is_open

    def link(self, vertex: int, neighbors: Ints, direction: int) -> None:
        """Add links. Self-loops and links that are already there are passed over."""
        rows, sizes = np.empty(len(neighbors) + 1, np.int32), np.ones(len(neighbors) + 1, np.int32)
        rows[:-1], rows[-1], sizes[-1] = neighbors, vertex, len(neighbors)
        self.arcs.reserve(rows, sizes)
        direction = direction if self.directed else BOTH
        _link(self.arcs.spans, self.arcs.items, self.marks, vertex, neighbors, direction)

    def merge(self, vertex: int, survivor: int, names: Sequence[str]) -> None:
        """Hand a vertex's links and names over to another."""
        arcs = self.arcs[vertex].copy()
        _unlink(self.arcs.spans, self.arcs.items, vertex)
        for direction in (OUT, IN):
            self.link(survivor, arcs[arcs & direction > 0] >> 2, direction)
        for name in names:
            self.ids.redirect(name, survivor)
        self.labels[vertex] = UNKNOWN
        self.set_open(vertex, False)

    def neighbors(self, vertex: int, direction: int = BOTH) -> Ints:
        arcs = self.arcs[vertex]
        return (arcs if direction == BOTH else arcs[arcs & direction > 0]) >> 2

    def via(self, vertex: int) -> str | None:
        """The first target that linked to a vertex, or else the first node that did."""
        parent = _via(self.arcs.spans, self.arcs.items, self.labels, vertex)
        return None if parent < 0 else self.ids[parent]

    def edges(self) -> Ints:
        """Rows of source and target vertex. An undirected edge is listed once."""
        spans = self.arcs.spans[: len(self)]
        sources = np.repeat(np.arange(len(self), dtype=np.int32), spans[:, LENGTH])
        shifts = spans[:, START] - (np.cumsum(spans[:, LENGTH]) - spans[:, LENGTH])
        arcs = self.arcs.items[np.arange(len(sources)) + shifts[sources]]
        listed = arcs & OUT > 0 if self.directed else sources < arcs >> 2
        return np.column_stack([sources[listed], arcs[listed] >> 2])

    @property
    def nbytes(self) -> int:
        return self.ids.nbytes + self.arcs.nbytes + 6 * len(self.labels)


@kernel
def _link(spans: Ints, items: Ints, places: Ints, vertex: int, neighbors: Ints, direction: int) -> None:
    reverse = direction if direction == BOTH else BOTH - direction
    for place, arc in enumerate(members(spans, items, vertex)):
        places[arc >> 2] = place + 1
    for neighbor in neighbors:
        if neighbor == vertex:
            continue
        if not places[neighbor]:
            push(spans, items, vertex, neighbor << 2 | direction)
            push(spans, items, np.int64(neighbor), vertex << 2 | reverse)
            places[neighbor] = spans[vertex, LENGTH]
        elif direction & ~items[spans[vertex, START] + places[neighbor] - 1]:
            items[spans[vertex, START] + places[neighbor] - 1] |= direction
            back = members(spans, items, np.int64(neighbor))
            for place in range(len(back)):
                if back[place] >> 2 == vertex:
                    back[place] |= reverse
                    break
    for arc in members(spans, items, vertex):
        places[arc >> 2] = 0


@kernel
def _unlink(spans: Ints, items: Ints, vertex: int) -> None:
    for arc in members(spans, items, vertex):
        back, kept = members(spans, items, arc >> 2), 0
        for other in back:
            if other >> 2 != vertex:
                back[kept] = other
                kept += 1
        spans[arc >> 2, LENGTH] = kept
    spans[vertex, LENGTH] = 0


@kernel
def _via(spans: Ints, items: Ints, labels: Ints, vertex: int) -> int:
    parent = -1
    for arc in members(spans, items, vertex):
        if labels[arc >> 2] == TARGET:
            return int(arc >> 2)
        if parent < 0:
            parent = arc >> 2
    return parent
