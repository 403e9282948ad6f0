"""A session's state: the facts that its events have established, and the steps that keep them consistent."""

from collections import Counter, OrderedDict
from itertools import chain

import numpy as np

from harvest.arrays import Ints
from harvest.engine import events
from harvest.engine.changes import Change, Labelled, Linked, Opened
from harvest.engine.frontier import CANDIDATE, Frontier, Missing
from harvest.engine.graph import IN, OTHER, OUT, TARGET, Graph
from harvest.engine.hints import Hints
from harvest.engine.leases import Leases
from harvest.engine.pages import PagesRead
from harvest.engine.records import Query, Record, Records, Vote
from harvest.engine.sample import UniformSample
from harvest.engine.texts import Texts
from harvest.wire import Candidate, Link, Observation, link_ids


class State:
    """A node has three independent facts: that it is known (`graph.ids`, `hints`), which of its links are
    read (`graph.fetched`, its record's `more`), and its label. Only `rules.apply` changes any of this."""

    def __init__(self, created: events.Created) -> None:
        self.settings = created.settings.model_copy(update={"seeds": [], "random_nodes": []})
        self.format = created.format
        self.created_at = self.updated_at = created.at
        self.paused = False
        self.graph = Graph(self.settings.directed)
        self.texts = Texts()
        self.hints = Hints(self.graph, self.texts)
        self.frontier = Frontier(self.graph, self.settings.follow)
        self.leases = Leases(self.settings.lease_seconds)
        self.records = Records()
        self.excluded: set[str] = set()
        self.queue: OrderedDict[str, str] = OrderedDict()
        """The ids to hand out before any other, each with the reason: `seed`, or `random_node` for a draw
        that came back."""
        self.dequeued: dict[str, str] = {}
        """Those that were handed out, and return to the queue's head unless they are reported."""
        self.sample = UniformSample((self.settings.random_seed or 0) if created.format > 1 else None)
        self.tried_again: set[int] = set()
        """The gone nodes that are to be fetched once more."""
        self.pages_read = PagesRead()
        self.superseded: set[tuple[int, int]] = set()
        """Each node's earlier texts and attributes, so that a late repeat does not bring them back."""
        self.queries: list[Query] = []
        self.spent = self.candidates = 0
        self.pool_step = 0
        """How many queries were made before the latest candidate joined the pool."""
        self.pulls: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self.errors: dict[str, str] = {}
        self.changes: list[Change] = []
        """Those of the event that is being applied."""

    # Questions

    def record(self, node: str) -> Record | None:
        """What is on record under this id, or under the one that it was merged into."""
        return self.records.get(self.graph.ids.find(node))

    def queued(self, count: int) -> list[str]:
        """The first few that may be offered now, of the queue and then of a harvest's uniform draws."""
        find, is_open = self.graph.ids.find, self.frontier.open
        first: dict[str, None] = {}
        for node in chain(self.queue, self.sample.waiting() if self.settings.mode == "harvest" else ()):
            if len(first) == count:
                break
            if is_open[find(node)]:
                first[node] = None
        return list(first)

    def missing(self, node: str) -> Missing:
        """What is still to be read under this id. An id that was merged into another has nothing."""
        vertex = self.graph.ids.find(node)
        record = self.records.get(vertex)
        if record is None or (record.node == node and vertex in self.tried_again):
            return "fetch"
        return "page" if record.more and record.node == node and not record.gone else None

    def on_offer(self, node: str) -> Missing:
        """What would be on offer under this id, were it not leased, waiting or parked."""
        vertex, missing = self.graph.ids.find(node), self.missing(node)
        if not missing or node in self.excluded:
            return None
        return (
            missing
            if (self.frontier.reaches if missing == "fetch" else self.frontier.follows)(vertex)
            else None
        )

    def is_news(self, candidate: Candidate) -> bool:
        vertex = self.graph.ids.find(candidate.node)
        if vertex < 0 or vertex in self.records:
            return vertex < 0
        pooled = self.frontier.origins[vertex] & CANDIDATE
        return not (pooled and self.hints.holds(vertex, candidate)) or self.has_new_links(vertex, candidate)

    def has_new_links(self, vertex: int, source: Observation | Candidate) -> bool:
        """Whether these links or their hints would add anything."""
        for links, direction in ((source.neighbors, OUT), (source.in_neighbors or [], IN)):
            if links and not self.graph.has_links(vertex, link_ids(links), direction):
                return True
            if any(self.hints.is_news(link) for link in links if not isinstance(link, str)):
                return True
        return False

    @property
    def awaits_labels(self) -> bool:
        """Whether a label that is still to come may put links on offer."""
        return self.settings.follow == "targets" and self.records.outcomes["unlabelled"] > 0

    @property
    def nbytes(self) -> int:
        parts = self.graph, self.texts, self.hints, self.frontier, self.records, self.pages_read
        entries = len(self.queries) + len(self.leases.offers)
        listed = len(self.queue) + len(self.sample) + len(self.excluded) + len(self.superseded)
        return sum(part.nbytes for part in parts) + 300 * entries + 100 * listed

    # Steps

    def vertex(self, node: str) -> int:
        vertex = self.graph.vertex(node)
        self.frontier.make_room()
        return vertex

    def link(self, vertex: int, links: list[Link], direction: int) -> int:
        """Add links with their hints. Returns how many the vertex had not listed before."""
        if not links:
            return 0
        # Each repeat of a link would have room reserved for it.
        neighbors = self.graph.add(list(dict.fromkeys(link_ids(links))))
        listed = self.graph.link(vertex, neighbors, direction)
        self.frontier.review(neighbors)
        self.changes.append(Linked(vertex, len(self.graph.arcs[vertex])))
        if hinted := [link for link in links if not isinstance(link, str)]:
            self.changes.append(self.hints.add(hinted))
        if self.frontier.follow == "targets" and self.frontier.follows(vertex):
            self.changes.append(Opened(neighbors))  # Known links may be followed only now.
        return listed

    def label(self, vertex: int, record: Record, vote: Vote) -> None:
        """Store the record with this as the label that holds."""
        self.records.store(vertex, record._replace(label=vote, votes=(*record.votes, vote)))
        if vote.target != record.target:
            self.graph.labels[vertex] = TARGET if vote.target else OTHER
            self.changes.append(Labelled(vertex, vote.target))
            if self.frontier.follow == "targets":
                self.reach(self.graph.neighbors(vertex))

    def reach(self, vertices: Ints) -> None:
        """Open or close these, as the way to them has changed."""
        self.frontier.review(vertices)
        self.changes.append(Opened(vertices))

    def review(self, *nodes: str) -> None:
        """Put these nodes or their pages on offer, or take them off it, as their standing requires."""
        opened, frontier, leases = [], self.frontier, self.leases
        for node in nodes:
            vertex = self.vertex(node)
            missing, record = self.missing(node), self.records.get(vertex)
            if not missing:
                leases.clear_failures(node)
            if node in self.excluded or node in leases.parked:
                leases.waiting.pop(node, None)
            if missing != "fetch" or node in self.excluded or node in leases.parked:
                self.queue.pop(node, None)
                self.dequeued.pop(node, None)
            if record and record.node != node:
                continue
            free = missing and not (leases.holds(node) or node in self.excluded)
            frontier.offer(vertex, missing if free else None)
            if not free:
                continue
            opened.append(vertex)
            if node in self.dequeued:
                self.queue.setdefault(node, self.dequeued.pop(node))
                self.queue.move_to_end(node, last=False)
        if opened:
            self.changes.append(Opened(np.array(opened, np.int32)))
