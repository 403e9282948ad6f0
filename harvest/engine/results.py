"""A session's nodes and links as of one moment, which an export can read while the crawl goes on."""

from collections.abc import Iterator, Sequence

import numpy as np

from harvest.arrays import Ints
from harvest.engine import views
from harvest.engine.graph import OUT, PARENT, SHIFT
from harvest.engine.state import State
from harvest.wire import NodeInfo


class Results:
    """The reported nodes, or else these unfetched vertices. `target` keeps the targets or the others."""

    def __init__(self, state: State, target: bool | None, unfetched: Sequence[int] | None = None) -> None:
        graph = state.graph
        self.directed = graph.directed
        self.is_whole = target is None and unfetched is None
        self.records = (
            {vertex: record for vertex, record in state.records.items() if target in (None, record.target)}
            if unfetched is None
            else {vertex: views.record_of(state, vertex) for vertex in unfetched}
        )
        self._outcome = None if unfetched is None else "seen"
        # Ids and texts only grow, so they need no copy.
        self.ids, self._texts = graph.ids, state.texts
        self.arcs, self.starts = graph.all_arcs()

    def nodes(self) -> Iterator[NodeInfo]:
        for vertex, record in self.records.items():
            yield views.describe(record, self._texts, self.linked(vertex, PARENT), self._outcome)

    def linked(self, vertex: int, flags: int) -> list[str]:
        """The ids at the other end of its arcs that have any of these flags."""
        arcs: Ints = self.arcs[self.starts[vertex] : self.starts[vertex + 1]]
        others = arcs[arcs & flags > 0] >> SHIFT
        if flags == OUT and not self.directed:  # Those that became known after it come first.
            others = np.append(others[others > vertex], np.sort(others[others < vertex]))
        return [self.ids[other] for other in others.tolist()]
