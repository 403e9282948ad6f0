"""A crawl session: it checks each call, decides what happens, and applies that as an event."""

import secrets
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from harvest import wire
from harvest.core import Clock, Core, Journal
from harvest.engine import checks, events, reports, views
from harvest.engine.changes import Reported
from harvest.engine.events import Event
from harvest.errors import InvalidInput, NotFound
from harvest.formats import archives, destinations, exports
from harvest.selection import strategies
from harvest.wire import Observation, validated

if TYPE_CHECKING:
    from harvest.estimates import wire as estimates

Ids = Sequence[str | int]


class Session:
    """A campaign on one graph, in memory. It is not thread-safe: `crawl` makes its calls one at a time.

    The settings are those of `wire.Settings`. `strategy` is a preset, a learner, or `{"bandit": ...,
    "learners": [...]}`. A learner is a name, `{"name": ..., parameters}`, a `Learner`, or a scikit-learn
    estimator. `journal` is handed every event before it takes effect, and `Session.replay` rebuilds the
    session from them. A call that raises `InvalidInput`, or whose journal raises, has changed nothing.
    """

    def __init__(
        self,
        budget: int,
        seeds: Ids = (),
        *,
        name: str | None = None,
        strategy: object = "default",
        random_seed: int | None = None,
        directed: bool = False,
        lease_seconds: float = 300,
        mode: str = "harvest",
        goal: str | None = None,
        random_nodes: Ids = (),
        link_sampling_rate: float | None = None,
        metadata: Mapping[str, str] | None = None,
        follow: str = "all",
        topic: str | None = None,
        encoder: str | None = wire.DEFAULT_ENCODER,
        id: str | None = None,
        clock: Clock = time.time,
        journal: Journal | None = None,
    ) -> None:
        resolved, own_learners = strategies.resolve(strategy)
        settings = validated(
            wire.Settings,
            budget=budget,
            seeds=seeds,
            name=name,
            strategy=resolved,
            random_seed=secrets.randbits(32) if random_seed is None else random_seed,
            directed=directed,
            lease_seconds=lease_seconds,
            mode=mode,
            goal="balanced" if goal is None and mode == "survey" else goal,
            random_nodes=random_nodes,
            link_sampling_rate=link_sampling_rate,
            metadata=metadata or {},
            follow=follow,
            topic=topic,
            encoder=encoder,
        )
        created = events.Created(type="created", at=clock(), format=events.FORMAT, settings=settings)
        self.id = id or uuid.uuid4().hex
        self.core = Core(self.id, created, own_learners, clock, journal)
        if journal:
            journal(created)
        self.core.policy.refresh()

    @classmethod
    def replay(
        cls,
        log: Iterable[Event],
        *,
        learners: Iterable[object] = (),
        id: str | None = None,
        clock: Clock = time.time,
        journal: Journal | None = None,
    ) -> Self:
        """The session that wrote these events. `learners` are the objects that its strategy had, in order."""
        log = iter(log)
        created = next(log, None)
        if not isinstance(created, events.Created):
            raise InvalidInput("the log does not begin with a session's creation")
        if created.format > events.FORMAT:
            raise InvalidInput(f"the log has format {created.format}, from a newer graph-harvest: upgrade")
        session = cls.__new__(cls)
        session.id = id or uuid.uuid4().hex
        session.core = Core(session.id, created, strategies.named(learners), clock, journal)
        session.catch_up(log)
        return session

    def catch_up(self, log: Iterable[Event]) -> None:
        """Apply events that another copy of this session decided."""
        for event in log:
            if isinstance(event, events.Created):
                raise InvalidInput("a log has one creation event, its first")
            self.core.apply(event)
        self.core.policy.refresh()

    # The crawl loop

    def next(self, count: int = 1) -> wire.Batch:
        """Lease up to `count` nodes or pages to fetch. An empty batch's `status` says why it is empty."""
        return self.core.lease(validated(wire.Next, count=count).count)

    def observe(self, observation: Observation | Mapping[str, Any]) -> wire.Result:
        """Report one fetch. The result's `status` says what became of it."""
        return self.report([observation]).results[0]

    def report(
        self, observations: Sequence[Observation | Mapping[str, Any]], next: int | None = None
    ) -> wire.Receipt:
        """Report several fetches, all or none. Returns a result for each, and `next` more picks."""
        report = validated(wire.Report, observations=observations, next=next)
        checks.check_observations(self.core.state, report.observations)
        now, statuses = self.core.now(), []
        # Repeats are left out of the log. Past the first piece of news, only applying it can tell them.
        for place, observation in enumerate(report.observations):
            if not (status := reports.repeat(self.core.state, observation)):
                event = events.Observed(type="observed", at=now, observations=report.observations[place:])
                statuses += [change.status for change in self.core.emit(event) if type(change) is Reported]
                break
            statuses.append(status)
        results = [
            wire.Result(node=seen.node, status=status)
            for seen, status in zip(report.observations, statuses, strict=True)
        ]
        return wire.Receipt(results=results, next=self.core.lease(report.next) if report.next else None)

    def renew(self, nodes: Ids) -> wire.Renewal:
        """Extend the leases on these nodes. `unchanged` lists those that were no longer leased."""
        named, now = validated(wire.Nodes, nodes=nodes).nodes, self.core.now()
        split = wire.Changed.of(named, self.core.state.leases.live.__contains__)
        if split.changed:
            self.core.emit(events.Renewed(type="renewed", at=now, nodes=split.changed))
        return wire.Renewal(**dict(split), expires_at=views.moment(now + self.core.state.leases.seconds))

    def release(self, nodes: Ids, retry_after: float = 0) -> wire.Changed:
        """Give leases back, to be offered again after `retry_after` seconds. Returns which were leased."""
        release, now = validated(wire.Release, nodes=nodes, retry_after=retry_after), self.core.now()
        split = wire.Changed.of(release.nodes, self.core.state.leases.live.__contains__)
        if split.changed:
            self.core.emit(
                events.Released(type="released", at=now, nodes=split.changed, retry_after=release.retry_after)
            )
        return split

    # Steering

    def add_seeds(self, seeds: Ids = (), random_nodes: Ids = ()) -> wire.Changed:
        """Hand these nodes out next, and top up the uniform sample. Returns which will be fetched.

        A seed that was gone, parked or excluded is tried again. One that is fetched is not fetched again.
        """
        added, state = validated(wire.Seeds, seeds=seeds, random_nodes=random_nodes), self.core.state
        again = [node for node in added.seeds if (record := state.record(node)) and record.gone]
        moved = {*added.random_nodes, *again}

        def is_moved(node: str) -> bool:
            return (
                node in moved
                or node in state.leases.parked
                or node in state.excluded
                or not state.record(node)
            )

        split = wire.Changed.of(added.seeds + added.random_nodes, is_moved)
        if split.changed:
            self.core.emit(
                events.Seeded(type="seeded", at=self.core.now(), again=again or None, **dict(added))
            )
        return split

    def add_candidates(self, candidates: Iterable[wire.Candidate | Mapping[str, Any] | str]) -> wire.Changed:
        """Put any number of nodes on offer without a parent, to be ranked with the rest of the frontier.

        `unchanged` lists those that were fetched already, or were candidates with all that they bring.
        """
        added = wire.candidates_of(candidates)
        checks.check_candidates(self.core.state, added)
        news = list(filter(self.core.state.is_news, added))
        for some in wire.portions(news):
            self.core.emit(events.Pooled(type="pooled", at=self.core.now(), candidates=some))
        return wire.Changed.of((each.node for each in added), {each.node for each in news}.__contains__)

    def relabel(
        self,
        labels: wire.GivenLabels,
        *,
        by: str | None = None,
        reason: str | None = None,
        settles: bool = False,
    ) -> wire.Changed:
        """Label fetched nodes, or correct their labels, at no cost. Returns which labels were news.

        `labels` is `{node: target}`, or a list of `{"node", "target", "by", "reason", "settles"}`.
        """
        given = wire.labels_of(labels, by, reason, settles).labels
        if news := checks.new_labels(self.core.state, given):
            self.core.emit(events.Relabelled(type="relabelled", at=self.core.now(), labels=news))
        return wire.Changed.of((label.node for label in given), {label.node for label in news}.__contains__)

    def exclude(self, nodes: Ids) -> wire.Changed:
        """Never offer these nodes or their pages, seen or not. Returns which would have been offered."""
        named, state = validated(wire.Nodes, nodes=nodes).nodes, self.core.state
        split = wire.Changed.of(named, lambda node: node not in state.excluded and bool(state.missing(node)))
        if split.changed:
            self.core.emit(events.Excluded(type="excluded", at=self.core.now(), nodes=split.changed))
        return split

    def update(
        self,
        *,
        budget: int | None = None,
        paused: bool | None = None,
        name: str | None = None,
        follow: str | None = None,
        topic: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> wire.SessionInfo:
        """Change the settings that are given, and return `info()`. An empty `topic` removes it."""
        update = validated(
            wire.Update,
            budget=budget,
            paused=paused,
            name=name,
            follow=follow,
            topic=topic,
            metadata=metadata,
        )
        settings = self.core.state.settings
        merged = {
            "follow": update.follow or settings.follow,
            "metadata": settings.metadata | (update.metadata or {}),
        }
        validated(wire.Settings, **dict(settings) | merged)
        if update != wire.Update():
            self.core.emit(events.Updated(type="updated", at=self.core.now(), update=update))
        return self.info()

    def delete(self) -> None:
        """Let go of the session's data. Every later call raises `NotFound`."""
        del self.core

    # Reading

    def info(self) -> wire.SessionInfo:
        """The settings and the counts."""
        return self.core.info()

    def node(self, node: str | int) -> wire.NodeInfo:
        """What is known of one node, fetched or not. Raises `NotFound` if it was never seen."""
        return views.node(self.core.state, validated(wire.NodeQuery, node=node).node, self.core.time())

    def nodes(
        self,
        *,
        target: bool | None = None,
        outcome: str | None = None,
        conflict: bool | None = None,
        search: str | None = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> wire.Page[wire.NodeInfo]:
        """A page of the reported nodes that pass these filters, oldest first. See `wire.NodeFilter`."""
        wanted = validated(
            wire.NodeFilter,
            target=target,
            outcome=outcome,
            conflict=conflict,
            search=search,
            cursor=cursor,
            limit=limit,
        )
        return views.nodes(self.core.state, wanted, self.core.time())

    def history(self, *, cursor: str | None = None, limit: int = 100) -> wire.Page[wire.Step]:
        """A page of the queries, oldest first."""
        return views.history(self.core.state, validated(wire.Paging, cursor=cursor, limit=limit))

    def frontier(self, *, cursor: str | None = None, limit: int = 100) -> wire.Page[wire.FrontierNode]:
        """A page of all that could be offered now, best first, with the evidence for each."""
        paging = validated(wire.Paging, cursor=cursor, limit=limit)
        start = views.offset(paging)
        vertices = self.core.on_offer(start + paging.limit + 1)[start:]
        return views.page(enumerate(self.core.policy.explain(vertices), start), paging.limit)

    def progress(self) -> wire.Progress:
        """The yield curve and the recent hit rate."""
        return views.progress(self.core.state)

    def subgraph(self) -> wire.Subgraph:
        """The latest fetched nodes and their links, few enough to draw."""
        return views.subgraph(self.core.state)

    def export(
        self,
        file: destinations.Destination,
        format: str = "csv",
        target: bool | None = None,
        *,
        frontier: bool = False,
    ) -> None:
        """Write the session to a path or a binary file, as csv, jsonl, graphml, ris or archive.

        `target` keeps only the targets, or only the others. `frontier` gives the nodes on offer, best first.
        """
        wanted = validated(wire.Export, format=format, target=target, frontier=frontier)
        if wanted.format != "archive":
            pieces = exports.export(self.core.results(wanted), wanted.format)
        elif self.core.log is None:
            raise InvalidInput(
                "format: the journal has this session's events, so it cannot archive them itself"
            )
        else:
            pieces = archives.pack(self.core.log, self.core.version)
        with destinations.opened(file) as destination:
            destination.writelines(pieces)

    # Estimates. They load scipy, which takes longer than many a campaign.

    def estimate_degree(self, /, **options: Any) -> "estimates.DegreeEstimate":
        """The degrees of the crawled nodes and, if the session's design allows, of the whole graph."""
        from harvest.estimates import sessions

        return sessions.degree(self, **options)

    def estimate_prevalence(self, /, **options: Any) -> "estimates.PrevalenceEstimate":
        """The share of targets among the crawled nodes and, if the session's design allows, among all."""
        from harvest.estimates import sessions

        return sessions.prevalence(self, **options)

    def estimate_attribute(self, /, name: str, **options: Any) -> "estimates.AttributeEstimate":
        """The shares of an attribute's values, under the same rule."""
        from harvest.estimates import sessions

        return sessions.attribute(self, name, **options)

    def estimate_size(self) -> "estimates.GraphSizeEstimate":
        """The number of nodes in the whole graph, and of targets, if the session has a uniform sample."""
        from harvest.estimates import sessions

        return sessions.size(self)

    def estimate_remaining(self, recall: float = 0.95, horizon: int = 100) -> "estimates.RemainingEstimate":
        """The targets left within reach, the hits of the next `horizon` queries, and whether to stop."""
        from harvest.estimates import remaining
        from harvest.estimates.wire import RemainingQuery

        query = validated(RemainingQuery, recall=recall, horizon=horizon)
        return remaining.estimate_remaining(self.core.search_evidence(), query)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name == "core" and "id" in vars(self):
                raise NotFound("the session was deleted")
            raise AttributeError(f"'Session' object has no attribute {name!r}")
