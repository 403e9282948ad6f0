"""The policy of a survey: it offers the nodes that the walk is about to reach."""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from harvest.engine.changes import Change, Reported
from harvest.engine.events import Choice
from harvest.engine.state import State
from harvest.selection.explanations import frontier_node
from harvest.selection.policy import Policy
from harvest.selection.walk import Links, Walk
from harvest.wire import FrontierNode, Observation, Status, link_ids

BUDGET_PER_WALKER = 11
"""One query for its start, and ten for its steps."""
MAX_WALKERS = 10_000
STEPS_PER_QUERY = 2
STEPS_PER_NODE = 100
"""Revisits are free, so these two end a walk that has little left to find."""


class Survey(Policy):
    def __init__(self, state: State) -> None:
        self.state = state
        self.walk = Walk(state.settings.random_seed or 0, state.sample, self._is_lost)
        self._listed = 0
        self._unfinished: dict[str, tuple[str, Links]] = {}
        """The lists with pages left, each with the id that it was fetched by."""

    def read(self, changes: list[Change]) -> None:
        for change in changes:
            if isinstance(change, Reported) and change.status != "duplicate":
                self._note(change.observation)
        self.walk.add_walkers(min(max(self.state.settings.budget // BUDGET_PER_WALKER, 1), MAX_WALKERS))
        while not self._is_over() and self.walk.step():
            pass

    def choose(self, count: int, taken: list[int], rng: np.random.Generator) -> list[Choice]:
        return list(islice(self._offers(taken), count))

    def supply(self) -> Status:
        if next(self._offers(), None):
            return "ready"
        walk = self.walk
        starved = walk.moves[0].destination is None and walk.drawn == len(walk.draws)
        return "needs_random_nodes" if starved and not self._is_over() else "exhausted"

    def ranked(self, count: int, returning: list[int]) -> list[int]:
        return [self.state.graph.ids.find(each.node) for each in islice(self._offers((), returning), count)]

    def explain(self, vertices: list[int]) -> list[FrontierNode]:
        wanted, find = set(vertices), self.state.graph.ids.find
        offers = (offer for offer in self._offers((), vertices) if find(offer.node) in wanted)
        learners = {find(offer.node): offer.learner for offer in islice(offers, len(wanted))}
        return [frontier_node(self.state, vertex, learners.get(vertex, "walk")) for vertex in vertices]

    def _note(self, seen: Observation) -> None:
        """The walk gets a node's own list, once it is whole. The graph's would depend on others' reports."""
        settings, record = self.state.settings, self.state.record(seen.node)
        if seen.outcome == "retry" or record is None:
            return
        listed = link_ids(seen.neighbors + (seen.in_neighbors or []))
        if record.node in self._unfinished:
            self._unfinished[record.node][1].neighbors.extend(listed)
        elif seen.outcome != "gone" and seen.node not in self.walk.reports:
            thinned = (settings.link_sampling_rate or 1) < 1
            self._unfinished[record.node] = seen.node, Links(seen.same_as or seen.node, listed, thinned)
        if record.node in self._unfinished and (record.gone or not record.more):
            name, links = self._unfinished.pop(record.node)
            links = links._replace(neighbors=sorted(set(map(sys.intern, links.neighbors))))
            if settings.directed and record.in_listed is None:
                links = links._replace(one_sided=True)
            self.walk.reports.setdefault(name, links)
            self.walk.reports.setdefault(links.node, links)
            self._listed += len(links.neighbors)

    @property
    def nbytes(self) -> int:
        return 16 * self._listed + 150 * self.walk.edge_count + 300 * len(self.walk.visits)

    def _is_lost(self, node: str) -> bool:
        """Whether a node without a report is gone, or not to be fetched."""
        state, record = self.state, self.state.record(node)
        if record and record.node not in self._unfinished:
            return True
        name = record.node if record else node
        return name in state.excluded or name in state.leases.parked

    def _is_over(self) -> bool:
        walk, budget = self.walk, self.state.settings.budget
        return walk.steps >= min(STEPS_PER_QUERY * budget, STEPS_PER_NODE * (len(walk.edges) + 1))

    def _offers(self, taken: Sequence[int] = (), returning: Sequence[int] = ()) -> Iterator[Choice]:
        """The open destinations of the coming moves, earliest first."""
        if self._is_over():
            return
        state, walk, graph = self.state, self.walk, self.state.graph
        room = state.settings.budget - state.spent - len(state.leases.live) + len(returning)
        drawn, offered, back = walk.drawn, set[int](), set(returning)
        for place, move in enumerate(walk.moves):
            # A fetch is wasted if the budget ends before the walk gets there, so look ahead only so far.
            if place and (move.time - walk.moves[0].time) * walk.rate > (room - len(offered)) / 2:
                return
            if move.destination:
                node, learner, via = move.destination, "walk", move.origin
            elif drawn < len(walk.draws):
                node, learner, via = walk.draws[drawn], "random_node", None
                drawn += 1
            else:
                return
            vertex = graph.ids.find(node)
            on_offer = state.frontier.open[vertex] or state.frontier.pages[vertex] or vertex in back
            if on_offer and vertex not in offered and vertex not in taken:
                offered.add(vertex)
                record = state.records.get(vertex)
                if record and record.more:
                    yield Choice(node=record.node, learner="page", cursor=record.more)
                else:
                    yield Choice(node=node, learner=learner, via=via)
