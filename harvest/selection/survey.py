"""The policy of a survey: it offers the nodes that the walk is about to reach."""

import math
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from harvest.engine.changes import Change, Reported
from harvest.engine.events import Choice
from harvest.engine.records import Record
from harvest.engine.state import State
from harvest.selection.explanations import frontier_node
from harvest.selection.policy import Policy
from harvest.selection.walk import FrontierWalk, Links
from harvest.wire import FrontierNode, Observation, Status, link_ids

DRAWN_SHARE = 0.9
"""What a balanced survey spends on uniform draws. Shares lose a little; the steps find the well linked."""
PAGED_SHARE = 0.25
"""The most that it spends on pages, to learn degrees that the source does not give."""
BUDGET_PER_WALKER = 11
"""In the longest walks: one query for its start, and ten for its steps."""
MAX_WALKERS = 10_000
STEPS_PER_QUERY = 2
STEPS_PER_NODE = 100
"""Revisits are free, so these two end a walk that has little left to find."""


class Survey(Policy):
    """Its goal decides how many walkers start, each at a uniform draw. The rest of the budget is their steps.

    A survey from a log of format 1 has no goal. It walks as for `degrees`, even where that proves biased.
    """

    def __init__(self, state: State) -> None:
        self.state, self._goal = state, state.settings.goal
        seed = state.settings.random_seed or 0
        self.walk = FrontierWalk(seed, state.sample, self._is_lost, jumps=self._goal != "balanced")
        self._least_walkers = self._listed = 0
        self._has_asked = False
        """Whether it has run out of draws under way, so that its caller is one who brings more."""
        self._unfinished: dict[str, tuple[str, Links]] = {}
        """The lists with pages left, each with the id that it was fetched by."""
        self._paging: dict[str, None] = {}
        """Those of them that the survey itself picked, earliest first."""

    def read(self, changes: list[Change]) -> None:
        for change in changes:
            if isinstance(change, Reported) and change.status != "duplicate":
                self._note(change.observation)
        # The earliest list may have lost its claim to pages, and then so have the others.
        while self._paging and self._finish(next(iter(self._paging))):
            pass
        walk, budget = self.walk, self.state.settings.budget
        self._least_walkers = max(self._least_walkers, min(budget // BUDGET_PER_WALKER, MAX_WALKERS), 1)
        while walk.start() if self._starts_due() else self._may_step() and walk.step():
            pass
        self._has_asked |= bool(walk.visits) and self._is_starved()

    def choose(self, count: int, taken: list[int], rng: np.random.Generator) -> list[Choice]:
        return list(islice(self._offers(taken), count))

    def supply(self) -> Status:
        if next(self._offers(), None):
            return "ready"
        return "needs_random_nodes" if self._is_starved() else "exhausted"

    def ranked(self, count: int, returning: list[int]) -> list[int]:
        return [self.state.graph.ids.find(each.node) for each in islice(self._offers((), returning), count)]

    def explain(self, vertices: list[int]) -> list[FrontierNode]:
        wanted, find = set(vertices), self.state.graph.ids.find
        offers = (offer for offer in self._offers((), vertices) if find(offer.node) in wanted)
        learners = {find(offer.node): offer.learner for offer in islice(offers, len(wanted))}
        return [frontier_node(self.state, vertex, learners.get(vertex, "walk")) for vertex in vertices]

    @property
    def nbytes(self) -> int:
        return 16 * self._listed + 150 * self.walk.edge_count + 300 * len(self.walk.visits)

    # How the budget is spent

    def _starts_due(self) -> int:
        """How many walkers are to start before the next step. It may be more than there are draws."""
        walk, budget = self.walk, self.state.settings.budget
        least, unused = self._least_walkers - len(walk.moves), len(walk.draws) - walk.drawn
        if self._goal is None:
            return 0 if self._is_stale() else least
        if walk.visits and self._is_stale():
            return unused
        if self._wants_draws_alone():
            return unused + 1
        if self._goal == "degrees":
            return max(least, 0)
        wanted = math.ceil(DRAWN_SHARE * budget) - len(walk.distinct_draws)
        # A caller who brought a fixed number of draws is not left waiting for more: the walk does the rest.
        return max(least, wanted if self._has_asked else min(wanted, unused), 0)

    def _wants_draws_alone(self) -> bool:
        return self._goal == "shares" or (self._goal is not None and self.walk.is_biased)

    def _may_step(self) -> bool:
        return not (self._is_stale() or self._wants_draws_alone())

    def _is_stale(self) -> bool:
        """Whether the steps or the draws mostly repeat. Draws that are there are then used, but no more."""
        walk, budget = self.walk, self.state.settings.budget
        if self._goal and walk.drawn >= STEPS_PER_NODE * (len(walk.distinct_draws) + 1):
            return True
        return walk.steps >= min(STEPS_PER_QUERY * budget, STEPS_PER_NODE * (len(walk.edges) + 1))

    def _is_starved(self) -> bool:
        walk = self.walk
        if walk.drawn < len(walk.draws):
            return False
        return bool(self._starts_due()) or (self._may_step() and walk.moves[0].destination is None)

    def _wants_pages(self, record: Record) -> bool:
        """A walk needs whole lists. Uniform draws need them only for a degree that is not given."""
        if self._goal == "shares":
            return False
        if self._goal == "balanced":
            allowance = PAGED_SHARE * self.state.settings.budget
            return record.counted is None and self.state.pulls["page"] < allowance
        return record.counted is None or not self._wants_draws_alone()

    # What the walk is told

    def _note(self, seen: Observation) -> None:
        """The walk gets a node's own list. The graph's would depend on others' reports."""
        settings, record = self.state.settings, self.state.record(seen.node)
        if seen.outcome == "retry" or record is None:
            return
        listed = link_ids(seen.neighbors + (seen.in_neighbors or []))
        if record.node in self._unfinished:
            self._unfinished[record.node][1].neighbors.extend(listed)
        elif seen.outcome != "gone" and seen.node not in self.walk.reports:
            thinned = (settings.link_sampling_rate or 1) < 1
            self._unfinished[record.node] = seen.node, Links(seen.same_as or seen.node, listed, thinned)
            if record.learner in ("random_node", "walk"):
                self._paging[record.node] = None
        if record.node in self._unfinished:
            self._finish(record.node)

    def _finish(self, node: str) -> bool:
        """Hand a list to the walk, unless more of its pages are to be read. Returns whether it did."""
        record = self.state.record(node)
        if record is None or (record.more and not record.gone and self._wants_pages(record)):
            return False
        self._paging.pop(node, None)
        name, links = self._unfinished.pop(node)
        links = Links(
            links.node,
            sorted(set(map(sys.intern, links.neighbors))),
            links.one_sided or (self.state.settings.directed and record.in_listed is None),
            is_cut=record.degree != record.listed,
        )
        self.walk.reports.setdefault(name, links)
        self.walk.reports.setdefault(links.node, links)
        self._listed += len(links.neighbors)
        return True

    def _is_lost(self, node: str) -> bool:
        """Whether a node without a report is gone, or not to be fetched."""
        state, record = self.state, self.state.record(node)
        if record and record.node not in self._unfinished:
            return True
        name = record.node if record else node
        return name in state.excluded or name in state.leases.parked

    # What is offered

    def _offers(self, taken: Sequence[int] = (), returning: Sequence[int] = ()) -> Iterator[Choice]:
        """What is on offer of the nodes that the walk is about to reach, earliest first."""
        state, offered, back = self.state, set(taken), set(returning)
        room = state.settings.budget - state.spent - len(state.leases.live) + len(returning)
        for node, learner, via, steps_before in self._coming():
            # A fetch is wasted if the budget ends before the walk gets there, so look ahead only so far.
            if steps_before > max(room - len(offered), 0) / 2:
                return
            vertex = state.graph.ids.find(node)
            record = state.records.get(vertex)
            on_offer = state.frontier.open[vertex] or state.frontier.pages[vertex] or vertex in back
            if not on_offer or vertex in offered or node in self.walk.reports:
                continue
            offered.add(vertex)
            if record and record.more:
                yield Choice(node=record.node, learner="page", cursor=record.more)
            else:
                yield Choice(node=node, learner=learner, via=via)

    def _coming(self) -> Iterator[tuple[str, str, str | None, float]]:
        """Each node that the walk will need, its learner, its origin, and the steps to expect before it."""
        walk, starts = self.walk, self._starts_due()
        if not (starts or self._may_step()):
            return
        yield from ((node, "page", None, 0) for node in self._paging)
        if starts:
            # The draws in between are leased or fetched, and come back by the session's queue if need be.
            draws = chain(
                walk.draws[walk.drawn : walk.drawn + 1], self.state.sample.waiting(walk.drawn + starts)
            )
            yield from ((node, "random_node", None, 0) for node in draws)
            return
        drawn = walk.drawn
        for move in walk.moves:
            steps_before = (move.time - walk.moves[0].time) * walk.rate
            if move.destination:
                yield move.destination, "walk", move.origin, steps_before
            elif drawn < len(walk.draws):
                yield walk.draws[drawn], "random_node", None, steps_before
                drawn += 1
            else:
                return
