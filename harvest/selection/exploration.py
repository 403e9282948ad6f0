"""Looking more widely, once the hits have dried up.

The learners then have nothing to go by, and burrow in one place. So some picks go instead where fetches have
been revealing the most new nodes: toward hubs, tables of contents, and the edge of what is known.
"""

import math

import numpy as np

from harvest.arrays import Flags, Floats, Ints, kernel
from harvest.engine.graph import SHIFT
from harvest.engine.lists import START, members
from harvest.engine.state import State

PATIENCE, MOST = 8, 0.6
"""After so many misses in a row, a growing share of the picks explores, up to this share."""
PARENTS = 256
"""The most fetched nodes to compare."""
INHERITED, DOUBT = 0.5, 1.0


def share(misses: int, has_lead: bool) -> float:
    """The share of picks that explore. The learners need a hit or a topic to lead them."""
    return min(MOST, max(0, misses / PATIENCE - 1) * MOST) if has_lead else 1.0


def explore(state: State, taken: set[int], rng: np.random.Generator) -> int | None:
    """An open vertex, by Thompson sampling over the fetched nodes that first showed one."""
    graph, order = state.graph, state.records.order
    places = range(len(order)) if len(order) <= PARENTS else rng.integers(len(order), size=PARENTS).tolist()
    parents = np.array([order[place] for place in places], np.int32)
    children, tries, mean, own = _survey(
        graph.arcs.spans,
        graph.arcs.items,
        graph.fetched,
        state.frontier.open,
        parents,
        rng.random(len(parents)),
    )
    draws = (tries * mean + INHERITED * own) / (tries + 1) + DOUBT * rng.normal(size=len(parents)) / np.sqrt(
        tries + 1
    )
    best = children[np.argsort(-draws)].tolist()
    return next((child for child in best if child >= 0 and child not in taken), None)


@kernel
def _revealed(spans: Ints, items: Ints, vertex: int) -> float:
    """ln(1 + the nodes that this one was the first to show)."""
    count = 0
    for arc in members(spans, items, vertex):
        count += items[spans[arc >> SHIFT, START]] >> SHIFT == vertex
    return math.log1p(count)


@kernel
def _survey(
    spans: Ints, items: Ints, fetched: Flags, is_open: Flags, parents: Ints, luck: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """Of the nodes that each parent was the first to show: a random open one or -1, how many are fetched, and
    the mean of what those revealed. Last, what the parent revealed itself."""
    children = np.full(len(parents), -1, np.int64)
    tries, mean, own = np.zeros(len(parents)), np.zeros(len(parents)), np.zeros(len(parents))
    for i in range(len(parents)):
        parent = np.int64(parents[i])
        shown = members(spans, items, parent) >> SHIFT
        shown = shown[items[spans[shown, START]] >> SHIFT == parent]
        left = shown[is_open[shown]]
        if len(left):
            children[i], own[i] = left[int(luck[i] * len(left))], math.log1p(len(shown))
            for child in shown[fetched[shown]]:
                tries[i] += 1
                mean[i] += (_revealed(spans, items, np.int64(child)) - mean[i]) / tries[i]
    return children, tries, mean, own
