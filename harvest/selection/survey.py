"""The policy of a survey: it offers the nodes that the walk is about to reach."""

import sys
from collections.abc import Iterator
from itertools import islice

import numpy as np

from harvest.engine.events import Choice
from harvest.engine.graph import OTHER, TARGET
from harvest.engine.policy import Policy
from harvest.engine.state import State
from harvest.selection.walk import Links, Walk
from harvest.wire import Candidate, Observation, Status, link_ids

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

    def choose(self, count: int, rng: np.random.Generator) -> list[Choice]:
        return list(islice(self._offers(), count))

    def status(self) -> Status:
        if next(self._offers(), None):
            return "ready"
        walk = self.walk
        starved = walk.moves[0].destination is None and walk.drawn == len(walk.draws)
        return "needs_random_nodes" if starved and not self._is_over() else "exhausted"

    def candidates(self, start: int, stop: int) -> list[Candidate]:
        graph = self.state.graph

        def describe(choice: Choice) -> Candidate:
            labels = graph.labels[graph.neighbors(graph.ids.find(choice.node))]
            return Candidate(
                node=choice.node,
                learner=choice.learner,
                score=None,
                via=choice.via,
                target_neighbors=int((labels == TARGET).sum()),
                other_neighbors=int((labels == OTHER).sum()),
                hints=[],
            )

        return list(map(describe, islice(self._offers(), start, stop)))

    def observed(self, vertex: int, observation: Observation, choice: Choice | None) -> None:
        if observation.outcome != "ok":
            return
        # The walk gets the report's own links. The graph's would depend on who else has reported by now.
        listed = link_ids(observation.neighbors + (observation.in_neighbors or []))
        neighbors = sorted(set(map(sys.intern, listed)))
        settings = self.state.settings
        hidden = settings.directed and observation.in_neighbors is None
        links = Links(
            observation.same_as or observation.node,
            neighbors,
            hidden or (settings.link_sampling_rate or 1) < 1,
        )
        self.walk.reports.setdefault(observation.node, links)
        self.walk.reports.setdefault(links.node, links)
        self._listed += len(neighbors)

    def advance(self) -> None:
        self.walk.add_walkers(min(max(self.state.settings.budget // BUDGET_PER_WALKER, 1), MAX_WALKERS))
        while not self._is_over() and self.walk.step():
            pass

    digest = advance

    @property
    def nbytes(self) -> int:
        return 16 * self._listed + 150 * self.walk.edge_count + 300 * len(self.walk.visits)

    def _is_lost(self, node: str) -> bool:
        """Whether a node without a report is gone, or not to be fetched."""
        state = self.state
        return node in state.excluded or node in state.leases.parked or state.record(node) is not None

    def _is_over(self) -> bool:
        walk, budget = self.walk, self.state.settings.budget
        return walk.steps >= min(STEPS_PER_QUERY * budget, STEPS_PER_NODE * (len(walk.edges) + 1))

    def _offers(self) -> Iterator[Choice]:
        """The open destinations of the coming moves, earliest first."""
        if self._is_over():
            return
        state, walk, graph = self.state, self.walk, self.state.graph
        room = state.settings.budget - len(state.queries) - len(state.leases.live)
        drawn, offered = walk.drawn, set[int]()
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
            if graph.open[vertex] and vertex not in offered:
                offered.add(vertex)
                yield Choice(node=node, learner=learner, via=via)
