"""How much of the evidence for a node is shared with picks whose reports are still to come."""

import numpy as np

from harvest.arrays import Floats, Ints, kernel
from harvest.engine.graph import SHIFT, Graph
from harvest.engine.lists import members

LATEST = 64
"""Only so many of the picks in flight count, which bounds the cost of a pick."""
WHOLE = 2**16
"""One pick, in the integers of the graph's scratch space."""


def crowding(graph: Graph, in_flight: list[int], vertices: Ints) -> Floats:
    """Each pick in flight is shared out among its neighbours. This is ln(1 + their mean load)."""
    latest = np.array(in_flight[-LATEST:], np.int32)
    return _crowding(graph.arcs.spans, graph.arcs.items, graph.marks, latest, vertices)


@kernel
def _crowding(spans: Ints, items: Ints, loads: Ints, in_flight: Ints, vertices: Ints) -> Floats:
    for pick in in_flight:
        arcs = members(spans, items, np.int64(pick))
        for arc in arcs:
            loads[arc >> SHIFT] += WHOLE // len(arcs)
    means = np.zeros(len(vertices), np.float32)
    for i, vertex in enumerate(vertices):
        arcs = members(spans, items, np.int64(vertex))
        for arc in arcs:
            means[i] += loads[arc >> SHIFT] / (WHOLE * len(arcs))
    for pick in in_flight:
        for arc in members(spans, items, np.int64(pick)):
            loads[arc >> SHIFT] = 0
    return np.log1p(means)
