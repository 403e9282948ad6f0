"""A session's state, and how each event changes it. Nothing here decides anything."""

from collections import Counter, OrderedDict
from collections.abc import Callable
from itertools import islice

from harvest.engine import events
from harvest.engine.events import Choice
from harvest.engine.graph import IN, OTHER, OUT, TARGET, UNKNOWN, Graph
from harvest.engine.leases import Leases
from harvest.engine.policy import Policy
from harvest.engine.records import Query, Record
from harvest.wire import Link, Observation, ResultStatus, link_ids


class State:
    def __init__(self, created: events.Created, policy: Callable[["State"], Policy]) -> None:
        self.settings = created.settings.model_copy(update={"seeds": [], "random_nodes": []})
        self.created_at = self.updated_at = created.at
        self.paused = False
        self.graph = Graph(self.settings.directed)
        self.leases = Leases(self.settings.lease_seconds)
        self.excluded: set[str] = set()
        self.queue: OrderedDict[str, str] = OrderedDict()
        """The ids to hand out before any other, each with the reason: `seed` or `random_node`."""
        self._lent: dict[str, str] = {}
        """Those that were handed out. They wait here, so that no pick has to step over them."""
        self.sample: list[str] = []
        """Every uniform draw, repeats included, in the order given."""
        self.records: dict[int, Record] = {}
        """By vertex."""
        self.recorded: list[int] = []
        """The vertices in the order of their first reports. One that was later merged has no record."""
        self.queries: list[Query] = []
        self.hits: set[int] = set()
        """The steps that found a target, by today's labels."""
        self.pulls: Counter[str] = Counter()
        self.hits_by: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self.errors: dict[str, str] = {}
        self.imported = self.gone = self._record_bytes = 0
        self.policy = policy(self)
        self._seed(created.settings.seeds, created.settings.random_nodes)
        self.policy.advance()

    def apply(self, event: events.Event) -> None:
        self.updated_at = event.at
        match event:
            case events.Picked():
                for choice in event.choices:
                    self.leases.grant(choice, event.at)
                    self.graph.set_open(self.graph.vertex(choice.node), False)
                    if choice.node in self.queue:
                        self._lent[choice.node] = self.queue.pop(choice.node)
                    self.policy.picked(choice)
                if event.failures:
                    self.failures.update(event.failures.keys())
                    self.errors.update(event.failures)
            case events.Observed():
                for observation in event.observations:
                    self.observe(observation, event.at)
            case events.Expired():
                for node in event.leases:
                    self.leases.expire(node)
                for node in event.waits:
                    del self.leases.waiting[node]
                self._review(*reversed(event.leases + event.waits))
            case events.Renewed():
                for node in event.nodes:
                    self.leases.live[node] = event.at + self.leases.seconds
            case events.Released():
                for node in event.nodes:
                    self.leases.release(node, event.at, event.retry_after)
                self._review(*reversed(event.nodes))
            case events.Seeded():
                self._seed(event.seeds, event.random_nodes)
            case events.Relabelled():
                for label in event.labels:
                    self._relabel(self.graph.ids.find(label.node), label.target)
            case events.Excluded():
                self.excluded.update(event.nodes)
                self._review(*event.nodes)
            case events.Updated():
                changes = event.update.model_dump(exclude_none=True)
                self.paused = changes.pop("paused", self.paused)
                self.settings = self.settings.model_copy(update=changes)
            case events.Created():
                raise ValueError("a log has one creation event, its first")
        self.policy.advance()

    def record(self, node: str) -> Record | None:
        """What is on record under this id, or under the one that it was merged into."""
        return self.records.get(self.graph.ids.find(node))

    def queued(self, count: int) -> list[str]:
        """The first few of the queue that may be offered now."""
        return list(
            islice((node for node in self.queue if self.graph.open[self.graph.ids.find(node)]), count)
        )

    def repeat(self, observation: Observation) -> ResultStatus | None:
        """`duplicate` or `conflict` if the report would change nothing, and None if it is news."""
        node, retry = observation.node, observation.outcome == "retry"
        if node in self.leases.offers:
            return "duplicate" if retry and node in self.leases.retried else None
        if record := self.record(node):
            return "duplicate" if retry or record.target == observation.target else "conflict"
        return None

    def observe(self, observation: Observation, now: float) -> ResultStatus:
        """Take in a report that is news."""
        status: ResultStatus = "recorded"
        if observation.outcome == "retry":
            self.leases.retry(observation.node, now, observation.retry_after)
            self._review(observation.node)
        else:
            status = self._settle(observation, now)
        self.updated_at = now
        self.policy.advance()
        return status

    def review_all(self) -> None:
        """Reopen every node that is closed without cause, and have the policy rank them all afresh."""
        self._review(*self.graph.ids)

    @property
    def nbytes(self) -> int:
        entries = len(self.queries) + len(self.records) + len(self.leases.offers)
        listed = len(self.queue) + len(self.sample) + len(self.excluded)
        return self.graph.nbytes + self.policy.nbytes + self._record_bytes + 400 * entries + 100 * listed

    def _settle(self, observation: Observation, now: float) -> ResultStatus:
        choice = self.leases.settle(observation.node)
        if choice:
            self.queries.append(
                Query(choice.node, choice.learner, choice.score, choice.via, observation.target, now)
            )
            self.pulls[choice.learner] += 1
        vertex = self.graph.vertex(observation.node)
        if observation.outcome == "ok":
            self.policy.retract(vertex)
            if observation.same_as:
                vertex = self._merge(vertex, self.graph.vertex(observation.same_as))

        listed, in_listed = self._link(vertex, observation.neighbors, OUT), None
        if observation.in_neighbors is not None:
            in_listed = self._link(vertex, observation.in_neighbors, IN)
        first = self.records.get(vertex)
        if first is None or (first.target is None and observation.outcome == "ok"):
            first = self._describe(vertex, observation, choice, listed, in_listed)
            self._store(vertex, first)
        if first.node != observation.node and observation.node not in first.aliases:
            self._store(vertex, first._replace(aliases=(*first.aliases, observation.node)))
        self._review(observation.node, *([observation.same_as] if observation.same_as else []))
        self.policy.observed(vertex, observation, choice)
        if first.target != observation.target:
            return "conflict"
        return "recorded" if choice else "imported"

    def _seed(self, seeds: list[str], random_nodes: list[str]) -> None:
        self.graph.add(seeds + random_nodes)
        self.sample += random_nodes
        for node in reversed(seeds):
            self.excluded.discard(node)
            self.leases.pardon(node)
            self.queue[node] = "seed"
            self.queue.move_to_end(node, last=False)
        if self.settings.mode == "harvest":
            for node in random_nodes:
                self.queue.setdefault(node, "random_node")
        self._review(*seeds, *random_nodes)

    def _review(self, *nodes: str) -> None:
        """Open or close these nodes, as their standing requires. A lent one returns to the queue's head."""
        for node in nodes:
            vertex = self.graph.vertex(node)
            if vertex in self.records:
                self.leases.pardon(node)
            done = vertex in self.records or node in self.excluded or node in self.leases.parked
            if done:
                self.queue.pop(node, None)
                self._lent.pop(node, None)
                self.leases.waiting.pop(node, None)
            is_open = not (done or self.leases.holds(node))
            self.graph.set_open(vertex, is_open)
            if is_open:
                self.policy.reopened(vertex)
                if node in self._lent:
                    self.queue.setdefault(node, self._lent.pop(node))
                    self.queue.move_to_end(node, last=False)

    def _link(self, vertex: int, links: list[Link], direction: int) -> int:
        """Add a report's links, and count the distinct ones."""
        # Each repeat of a link would have room reserved for it.
        neighbors = self.graph.add(list(dict.fromkeys(link_ids(links))))
        self.graph.link(vertex, neighbors, direction)
        return len(set(neighbors.tolist()) - {vertex})

    def _merge(self, vertex: int, other: int) -> int:
        """Join two vertices that are one node, and return the survivor. The first label stays."""
        if vertex == other:
            return vertex
        labels = self.graph.labels
        if labels[other]:
            labels[vertex] = UNKNOWN  # It is retracted, and what the two share must not be taken out twice.
        self.policy.retract(other)
        if labels[vertex]:
            vertex, other = other, vertex
        self.policy.merging(vertex, other)
        names = [self.graph.ids[vertex]]
        if lost := self.records.get(vertex):
            names += lost.aliases
            self._count(self.records.pop(vertex), -1)
        self.graph.merge(vertex, other, names)
        if kept := self.records.get(other):
            self._store(other, kept._replace(aliases=(*kept.aliases, *names)))
        return other

    def _describe(
        self, vertex: int, observation: Observation, choice: Choice | None, listed: int, in_listed: int | None
    ) -> Record:
        via = choice.via if choice else None
        parent = self.record(via) if via else None
        return Record(
            node=self.graph.ids[vertex],
            target=observation.target,
            step=len(self.queries) if choice else None,
            learner=choice.learner if choice else None,
            via=via,
            depth=parent.depth + 1 if parent else 0,
            degree=max(listed, observation.degree or 0),
            listed=listed,
            in_listed=in_listed,
            attributes=observation.attributes,
            text=observation.text,
            aliases=self.records[vertex].aliases if vertex in self.records else (),
        )

    def _relabel(self, vertex: int, target: bool) -> None:
        self.policy.retract(vertex)
        self._store(vertex, self.records[vertex]._replace(target=target))
        self.policy.relabelled(vertex)

    def _store(self, vertex: int, record: Record) -> None:
        if vertex in self.records:
            self._count(self.records[vertex], -1)
        else:
            self.recorded.append(vertex)
        self.records[vertex] = record
        self._count(record, 1)
        if record.target is not None:
            self.graph.labels[vertex] = TARGET if record.target else OTHER

    def _count(self, record: Record, sign: int) -> None:
        self.gone += sign * (record.target is None)
        self.imported += sign * (record.step is None)
        self._record_bytes += sign * (len(record.text or "") + 8 * len(repr(record.attributes)))
        if record.target and record.step and record.learner:
            self.hits_by[record.learner] += sign
            self.hits ^= {record.step}
