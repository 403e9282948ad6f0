"""A crawl session: it checks each call, decides what happens, and applies that as an event."""

import secrets
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from harvest import wire
from harvest.engine import checks, events, expiry, reports, rules, views
from harvest.engine.changes import Change, Reported
from harvest.engine.events import Choice, Event
from harvest.engine.results import Results
from harvest.engine.state import State
from harvest.errors import InvalidInput, NotFound
from harvest.formats import archives, destinations, exports
from harvest.learners import Learner
from harvest.selection import strategies
from harvest.selection.harvester import Harvester
from harvest.selection.policy import Policy
from harvest.selection.survey import Survey
from harvest.wire import Observation, validated

if TYPE_CHECKING:
    from harvest.estimates import wire as estimates
    from harvest.estimates.evidence import Evidence

Clock = Callable[[], float]
Journal = Callable[[Event], object]
Ids = Sequence[str | int]

POLL_SECONDS = 1.0
"""The longest wait to suggest while reports or labels are due, which can bring new nodes at any moment."""
CLOCK_SLACK = 60.0
"""A clock that is further behind the log than this has been set back."""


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
            random_nodes=random_nodes,
            link_sampling_rate=link_sampling_rate,
            metadata=metadata or {},
            follow=follow,
            topic=topic,
            encoder=encoder,
        )
        created = events.Created(type="created", at=clock(), format=events.FORMAT, settings=settings)
        self._open(created, own_learners, id, clock, journal)
        if journal:
            journal(created)
        self._policy.refresh()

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
        session._open(created, strategies.named(learners), id, clock, journal)
        session.catch_up(log)
        return session

    def catch_up(self, log: Iterable[Event]) -> None:
        """Apply events that another copy of this session decided."""
        for event in log:
            if isinstance(event, events.Created):
                raise InvalidInput("a log has one creation event, its first")
            self._apply(event)
        self._policy.refresh()

    # The crawl loop

    def next(self, count: int = 1) -> wire.Batch:
        """Lease up to `count` nodes or pages to fetch. An empty batch's `status` says why it is empty."""
        return self._lease(validated(wire.Next, count=count).count)

    def observe(self, observation: Observation | Mapping[str, Any]) -> wire.Result:
        """Report one fetch. The result's `status` says what became of it."""
        return self.report([observation]).results[0]

    def report(
        self, observations: Sequence[Observation | Mapping[str, Any]], next: int | None = None
    ) -> wire.Receipt:
        """Report several fetches, all or none. Returns a result for each, and `next` more picks."""
        report = validated(wire.Report, observations=observations, next=next)
        checks.check_observations(self._state, report.observations)
        now, statuses = self._now(), []
        # Repeats are left out of the log. Past the first piece of news, only applying it can tell them.
        for place, observation in enumerate(report.observations):
            if not (status := reports.repeat(self._state, observation)):
                event = events.Observed(type="observed", at=now, observations=report.observations[place:])
                statuses += [change.status for change in self._emit(event) if type(change) is Reported]
                break
            statuses.append(status)
        results = [
            wire.Result(node=seen.node, status=status)
            for seen, status in zip(report.observations, statuses, strict=True)
        ]
        return wire.Receipt(results=results, next=self._lease(report.next) if report.next else None)

    def renew(self, nodes: Ids) -> wire.Renewal:
        """Extend the leases on these nodes. `unchanged` lists those that were no longer leased."""
        named, now = validated(wire.Nodes, nodes=nodes).nodes, self._now()
        split = wire.Changed.of(named, self._state.leases.live.__contains__)
        if split.changed:
            self._emit(events.Renewed(type="renewed", at=now, nodes=split.changed))
        return wire.Renewal(**dict(split), expires_at=views.moment(now + self._state.leases.seconds))

    def release(self, nodes: Ids, retry_after: float = 0) -> wire.Changed:
        """Give leases back, to be offered again after `retry_after` seconds. Returns which were leased."""
        release, now = validated(wire.Release, nodes=nodes, retry_after=retry_after), self._now()
        split = wire.Changed.of(release.nodes, self._state.leases.live.__contains__)
        if split.changed:
            self._emit(
                events.Released(type="released", at=now, nodes=split.changed, retry_after=release.retry_after)
            )
        return split

    # Steering

    def add_seeds(self, seeds: Ids = (), random_nodes: Ids = ()) -> wire.Changed:
        """Hand these nodes out next, and top up the uniform sample. Returns which will be fetched.

        A seed that was gone, parked or excluded is tried again. One that is fetched is not fetched again.
        """
        added, state = validated(wire.Seeds, seeds=seeds, random_nodes=random_nodes), self._state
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
            self._emit(events.Seeded(type="seeded", at=self._now(), again=again or None, **dict(added)))
        return split

    def add_candidates(self, candidates: Iterable[wire.Candidate | Mapping[str, Any] | str]) -> wire.Changed:
        """Put any number of nodes on offer without a parent, to be ranked with the rest of the frontier.

        `unchanged` lists those that were fetched already, or were candidates with all that they bring.
        """
        added = wire.candidates_of(candidates)
        checks.check_links(self._state, added, "candidates")
        news = list(filter(self._state.is_news, added))
        for some in wire.portions(news):
            self._emit(events.Pooled(type="pooled", at=self._now(), candidates=some))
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
        if news := checks.new_labels(self._state, given):
            self._emit(events.Relabelled(type="relabelled", at=self._now(), labels=news))
        return wire.Changed.of((label.node for label in given), {label.node for label in news}.__contains__)

    def exclude(self, nodes: Ids) -> wire.Changed:
        """Never offer these nodes or their pages, seen or not. Returns which would have been offered."""
        named, state = validated(wire.Nodes, nodes=nodes).nodes, self._state
        split = wire.Changed.of(named, lambda node: node not in state.excluded and bool(state.missing(node)))
        if split.changed:
            self._emit(events.Excluded(type="excluded", at=self._now(), nodes=split.changed))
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
        settings = self._state.settings
        merged = {
            "follow": update.follow or settings.follow,
            "metadata": settings.metadata | (update.metadata or {}),
        }
        validated(wire.Settings, **dict(settings) | merged)
        if update != wire.Update():
            self._emit(events.Updated(type="updated", at=self._now(), update=update))
        return self.info()

    def delete(self) -> None:
        """Let go of the session's data. Every later call raises `NotFound`."""
        del self._state, self._policy, self._log

    # Reading

    def info(self) -> wire.SessionInfo:
        """The settings and the counts."""
        return self.summary().at(self._clock())

    def node(self, node: str | int) -> wire.NodeInfo:
        """What is known of one node, fetched or not. Raises `NotFound` if it was never seen."""
        return views.node(self._state, validated(wire.NodeQuery, node=node).node, self._clock())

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
        return views.nodes(self._state, wanted, self._clock())

    def history(self, *, cursor: str | None = None, limit: int = 100) -> wire.Page[wire.Step]:
        """A page of the queries, oldest first."""
        return views.history(self._state, validated(wire.Paging, cursor=cursor, limit=limit))

    def frontier(self, *, cursor: str | None = None, limit: int = 100) -> wire.Page[wire.FrontierNode]:
        """A page of all that could be offered now, best first, with the evidence for each."""
        paging = validated(wire.Paging, cursor=cursor, limit=limit)
        start = views.offset(paging)
        vertices = self._on_offer(start + paging.limit + 1)[start:]
        return views.page(enumerate(self._policy.explain(vertices), start), paging.limit)

    def progress(self) -> wire.Progress:
        """The yield curve and the recent hit rate."""
        return views.progress(self._state)

    def subgraph(self) -> wire.Subgraph:
        """The latest fetched nodes and their links, few enough to draw."""
        return views.subgraph(self._state)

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
            pieces = exports.export(self.results(wanted), wanted.format)
        elif self._log is None:
            raise InvalidInput(
                "format: the journal has this session's events, so it cannot archive them itself"
            )
        else:
            pieces = archives.pack(self._log, self.version)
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

    # For a host of sessions, which does long work on copies while the crawl goes on.

    def summary(self) -> expiry.Summary:
        """What `info` will say at any time until the next event."""
        policy = self._policy
        return views.summary(self._state, self.id, policy.supply(), policy.arm_names, policy.encoder_error)

    def results(self, wanted: wire.Export) -> Results:
        """A copy of all that this export reads."""
        state = self._state
        offered = self._on_offer(len(state.graph)) if wanted.frontier else None
        return Results(
            state, wanted.target, offered and [each for each in offered if each not in state.records]
        )

    def evidence(self, in_links: bool = False) -> "Evidence":
        """A copy of all that the estimates read. `in_links` adds what in-degrees need."""
        from harvest.estimates.evidence import gather

        return gather(self._state, self._policy.walk if isinstance(self._policy, Survey) else None, in_links)

    def has_offered(self, node: str) -> bool:
        """Whether the node was ever picked or reported."""
        return node in self._state.leases.offers or self._state.record(node) is not None

    @property
    def nbytes(self) -> int:
        """About how much memory the session takes."""
        return self._state.nbytes + self._policy.nbytes

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in ("_state", "_policy", "_log") and "id" in vars(self):
                raise NotFound("the session was deleted")
            raise AttributeError(f"'Session' object has no attribute {name!r}")

    def _open(
        self,
        created: events.Created,
        learners: Mapping[str, Learner],
        id: str | None,
        clock: Clock,
        journal: Journal | None,
    ) -> None:
        self._clock, self._journal = clock, journal
        self._log = None if journal else archives.MemoryLog()
        self._state = State(created)
        survey = created.settings.mode == "survey"
        self._policy: Policy = Survey(self._state) if survey else Harvester(self._state, learners)
        self.id = id or uuid.uuid4().hex
        self.version = 0
        """How many events the session has had."""
        self._apply(created)

    def _lease(self, count: int) -> wire.Batch:
        now, state = self._now(), self._state
        count = (
            0 if state.paused else min(count, state.settings.budget - state.spent - len(state.leases.live))
        )
        queued = state.queued(max(count, 0))
        choices = [Choice(node=node, learner=state.queue[node]) for node in queued]
        if len(choices) < count:
            rng = np.random.default_rng((state.settings.random_seed or 0, self.version))
            choices += self._policy.choose(count - len(choices), list(map(state.graph.ids.find, queued)), rng)
        if not choices:
            status, wait = self.summary().at(now).status, state.leases.waiting.earliest() - now
            if state.leases.live or state.paused or state.awaits_labels:
                wait = min(wait, state.leases.live.earliest() - now, POLL_SECONDS)
            return wire.Batch(
                status=status, picks=[], retry_after=wait if status in ("wait", "paused") else None
            )
        self._emit(
            events.Picked(type="picked", at=now, choices=choices, failures=self._policy.failures() or None)
        )
        until = views.moment(now + state.leases.seconds)
        picks = [
            wire.Pick(
                node=each.node,
                learner=each.learner,
                score=each.score,
                via=each.via,
                expires_at=until,
                cursor=each.cursor,
            )
            for each in choices
        ]
        return wire.Batch(status="ready", picks=picks)

    def _on_offer(self, count: int) -> list[int]:
        """The first vertices in the order in which they would be offered now."""
        state = self._state
        returning = expiry.due(state, self._clock(), "frontier", "pages")
        first = [node for node in returning if node in state.dequeued or node in state.queue] + state.queued(
            count
        )
        find = state.graph.ids.find
        ranked = self._policy.ranked(count + len(first), list(map(find, returning)))
        return list(dict.fromkeys([*map(find, first), *ranked]))[:count]

    def _now(self) -> float:
        """Read the clock, and first log whatever has fallen due by then."""
        now, leases = self._clock(), self._state.leases
        if now < self._state.updated_at - CLOCK_SLACK and (leases.live or leases.waiting):
            # Deadlines from the wrong time would hold their nodes for as long as the clock was ahead.
            self._emit(events.Renewed(type="renewed", at=now, nodes=list(leases.live)))
            self._emit(events.Expired(type="expired", at=now, leases=[], waits=list(leases.waiting)))
        lapsed, over = leases.live.due(now), leases.waiting.due(now)
        if lapsed or over:
            self._emit(events.Expired(type="expired", at=now, leases=lapsed, waits=over))
        return now

    def _emit(self, event: Event) -> list[Change]:
        """The one way in which a call changes a session."""
        if self._journal:
            self._journal(event)
        changes = self._apply(event)
        self._policy.refresh()
        return changes

    def _apply(self, event: Event) -> list[Change]:
        if self._log is not None:
            self._log.append(events.encode(event))
        changes = rules.apply(self._state, event)
        self.version += 1
        self._policy.read(changes)
        return changes
