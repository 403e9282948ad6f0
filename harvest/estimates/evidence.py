"""What a session's estimates rest on: a snapshot, so that they can be computed while the crawl goes on."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from estimation.arrays import Ints
from harvest.engine.graph import IN, OUT
from harvest.engine.records import Record
from harvest.engine.state import State
from harvest.estimates.calls import HIDDEN_IN_LINKS
from harvest.selection.walk import Visit, Walk

MISMATCH_SHARE = 0.05
"""A live graph changes under the walk, so a few links that show from one end only are to be expected."""

TARGETED = (
    "A targeted crawl fetches the nodes that it favours, most of them well linked, so they say nothing "
    "reliable about the whole graph. Give the session random_nodes (ids drawn uniformly from the whole "
    'graph), or create one with mode "survey".'
)
NO_DRAWS = "A survey starts and jumps at random_nodes (ids drawn uniformly from the whole graph): add some."
PENDING = (
    "The uniform sample is still empty. The random_nodes count in the order given, and the first is yet to "
    "be fetched: go on with the crawl, and raise the budget if it is spent."
)
ALL_LOST = "All of the random_nodes so far were gone, excluded or parked: add more."
THINNED = "Links are sampled, which biases a short walk, so only the uniform draws (starts and jumps) count."
ONE_SIDED = (
    "Many links showed from one end only (in lists that are cut short, directed, or under other ids), which "
    "biases a short walk, so only the uniform draws (starts and jumps) count."
)


@dataclass
class Evidence:
    directed: bool
    link_sampling_rate: float
    crawled: list[Record]
    draws: list[Record]
    """The uniform sample, repeats included."""
    reason: str | None
    """Why it is empty."""
    notes: list[str]
    visits: list[Visit] = field(default_factory=list)
    visited: list[Record] = field(default_factory=list)
    """The record of each visit."""
    jump_weight: float = 0
    walk_bias: str | None = None
    seen_in_links: list[int] | None = None
    """For each crawled node, the links to it that any report has shown."""
    drawn_in_links: Ints | None = None
    """For each node that the uniform sample links to, from how many of its nodes."""

    @property
    def shows_in_links(self) -> bool:
        return any(record.in_listed is not None for record in self.crawled)


def gather(state: State, walk: Walk | None, in_links: bool) -> Evidence:
    """`in_links` adds what in-degrees need, at the cost of a pass over the graph."""
    used = state.sample[: walk.drawn if walk else _settled(state)]
    draws = _fetched(map(state.record, used))
    evidence = Evidence(
        state.settings.directed,
        state.settings.link_sampling_rate or 1,
        _fetched(state.records.values()),
        draws,
        reason=None,
        notes=[],
    )
    if not state.sample:
        evidence.reason = NO_DRAWS if walk else TARGETED
    elif not draws:
        evidence.reason = ALL_LOST if len(used) == len(state.sample) else PENDING
    if state.records.outcomes["gone"] or state.excluded or state.leases.parked:
        evidence.notes.append("Nodes that are gone, excluded or parked are not part of the population.")
    if walk:
        evidence.visits, evidence.jump_weight = walk.visits.copy(), walk.jump_weight
        evidence.visited = [state.records[state.graph.ids.find(visit.node)] for visit in walk.visits]
        if evidence.directed and not evidence.shows_in_links:
            evidence.walk_bias = HIDDEN_IN_LINKS
        elif evidence.link_sampling_rate < 1:
            evidence.walk_bias = THINNED
        elif walk.mismatches > MISMATCH_SHARE * len(walk.edges):
            evidence.walk_bias = ONE_SIDED
    if in_links and evidence.directed and not evidence.shows_in_links:
        graph = state.graph
        evidence.seen_in_links = [
            len(graph.neighbors(graph.ids.find(each.node), IN)) for each in evidence.crawled
        ]
        linked = [graph.neighbors(graph.ids.find(node), OUT) for node in {each.node for each in draws}]
        evidence.drawn_in_links = np.unique(np.concatenate([[], *linked]), return_counts=True)[1]
    return evidence


def _fetched(records: Iterable[Record | None]) -> list[Record]:
    return [record for record in records if record and not record.gone]


def _settled(state: State) -> int:
    """How many of the uniform draws are dealt with, counting from the first.

    Those further on that happen to be fetched are no fair sample: the harvest or the quicker workers chose.
    """
    for place, node in enumerate(state.sample):
        if not (state.record(node) or node in state.excluded or node in state.leases.parked):
            return place
    return len(state.sample)
