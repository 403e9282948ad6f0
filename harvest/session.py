"""A crawl session: it checks each call, decides what happens, and applies that as an event."""

import secrets
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from harvest import wire
from harvest.engine import events, views
from harvest.engine.events import Choice, Event
from harvest.engine.policy import Policy
from harvest.engine.state import State
from harvest.errors import InvalidInput
from harvest.learners import Learner
from harvest.selection.harvester import Harvester
from harvest.selection.strategies import resolve
from harvest.wire import Observation, validated

Clock = Callable[[], float]
Journal = Callable[[Event], object]
Ids = Sequence[str | int]

POLL_SECONDS = 1.0
"""The longest wait to suggest while leases are out: their reports can bring new nodes at any moment."""


class Session:
    """A campaign on one graph, in memory. It is not thread-safe: `crawl` makes its calls one at a time.

    `strategy` is a preset, a learner, or `{"bandit": ..., "learners": [...]}`. A learner is a name,
    `{"name": ..., parameters}`, a `Learner`, or a scikit-learn estimator. `journal` is handed every event,
    and `Session.replay` rebuilds the session from them.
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
        id: str | None = None,
        clock: Clock = time.time,
        journal: Journal | None = None,
    ) -> None:
        resolved, own_learners = resolve(strategy)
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
        )
        created = events.Created(type="created", at=clock(), format=events.FORMAT, settings=settings)
        self._open(created, own_learners, id, clock, journal)
        self.state.policy.digest()
        if journal:
            journal(created)

    @classmethod
    def replay(
        cls,
        log: Iterable[Event],
        *,
        id: str | None = None,
        clock: Clock = time.time,
        journal: Journal | None = None,
    ) -> Self:
        """The session that wrote these events."""
        log = iter(log)
        created = next(log, None)
        if not isinstance(created, events.Created):
            raise InvalidInput("the log does not begin with a session's creation")
        if created.format > events.FORMAT:
            raise InvalidInput(f"the log has format {created.format}, from a newer graph-harvest: upgrade")
        session = cls.__new__(cls)
        session._open(created, {}, id, clock, journal)
        session.catch_up(log)
        return session

    def catch_up(self, log: Iterable[Event]) -> None:
        """Apply events that another copy of this session decided."""
        for event in log:
            self.state.apply(event)
            self.version += 1
        self.state.policy.digest()

    # The crawl loop

    def next(self, count: int = 1) -> wire.Batch:
        """Lease up to `count` nodes to fetch."""
        count, now, state = validated(wire.Next, count=count).count, self._now(), self.state
        room = state.settings.budget - len(state.queries) - len(state.leases.live)
        choices = self._choose(min(count, room)) if room > 0 and not state.paused else []
        if not choices:
            status = views.status(state)
            wait = min(state.leases.live.earliest(), state.leases.waiting.earliest()) - now
            wait = min(wait, POLL_SECONDS) if state.leases.live or state.paused else wait
            return wire.Batch(
                status=status, picks=[], retry_after=wait if status in ("wait", "paused") else None
            )
        self._emit(
            events.Picked(type="picked", at=now, choices=choices, failures=state.policy.failures() or None)
        )
        expiry = views.moment(now + state.leases.seconds)
        picks = [
            wire.Pick(
                node=choice.node,
                learner=choice.learner,
                score=choice.score,
                via=choice.via,
                expires_at=expiry,
            )
            for choice in choices
        ]
        return wire.Batch(status="ready", picks=picks)

    def observe(self, observation: Observation | Mapping[str, Any]) -> wire.Result:
        """Report one fetch."""
        return self.report([observation]).results[0]

    def report(
        self, observations: Sequence[Observation | Mapping[str, Any]], next: int | None = None
    ) -> wire.Receipt:
        """Report several fetches, all or none, and lease `next` more nodes."""
        report = validated(wire.Report, observations=observations, next=next)
        self._check(report.observations)
        now, results, news = self._now(), [], []
        # Each report is judged after those before it, so the event is applied piece by piece.
        for observation in report.observations:
            status = self.state.repeat(observation)
            if status is None:
                status = self.state.observe(observation, now)
                news.append(observation)
            results.append(wire.Result(node=observation.node, status=status))
        if news:
            self._log(events.Observed(type="observed", at=now, observations=news))
            self.state.policy.digest()
        return wire.Receipt(results=results, next=self.next(report.next) if report.next else None)

    def renew(self, nodes: Ids) -> wire.Renewal:
        """Extend the leases on these nodes."""
        named, now = validated(wire.Nodes, nodes=nodes).nodes, self._now()
        split = _split(named, self.state.leases.live.__contains__)
        if split.changed:
            self._emit(events.Renewed(type="renewed", at=now, nodes=split.changed))
        return wire.Renewal(**dict(split), expires_at=views.moment(now + self.state.leases.seconds))

    def release(self, nodes: Ids, retry_after: float = 0) -> wire.Changed:
        """Give leases back, to be offered again after `retry_after` seconds."""
        release, now = validated(wire.Release, nodes=nodes, retry_after=retry_after), self._now()
        split = _split(release.nodes, self.state.leases.live.__contains__)
        if split.changed:
            self._emit(
                events.Released(type="released", at=now, nodes=split.changed, retry_after=release.retry_after)
            )
        return split

    # Steering

    def add_seeds(self, seeds: Ids = (), random_nodes: Ids = ()) -> wire.Changed:
        """Hand these nodes out next, and top up the uniform sample. A fetched node is not fetched again."""
        added = validated(wire.Seeds, seeds=seeds, random_nodes=random_nodes)
        drawn = set(added.random_nodes)
        split = _split(
            added.seeds + added.random_nodes, lambda node: node in drawn or not self.state.record(node)
        )
        if split.changed:
            self._emit(events.Seeded(type="seeded", at=self._now(), **dict(added)))
        return split

    def relabel(self, labels: Mapping[str, bool]) -> wire.Changed:
        """Correct the labels of fetched nodes. Counts and models follow; the history stays."""
        items = [{"node": node, "target": target} for node, target in labels.items()]
        corrections = {}
        for place, label in enumerate(validated(wire.Labels, labels=items).labels):
            record = self.state.record(label.node)
            if record is None or record.target is None:
                cause = "it is gone" if record else "report it as an observation"
                raise InvalidInput(f"labels[{place}].node: it has no label to correct; {cause}")
            if record.target != label.target:
                corrections[label.node] = label
        if corrections:
            self._emit(
                events.Relabelled(type="relabelled", at=self._now(), labels=list(corrections.values()))
            )
        return _split(map(str, labels), corrections.__contains__)

    def exclude(self, nodes: Ids) -> wire.Changed:
        """Never offer these nodes, whether or not they have been seen yet."""
        named, state = validated(wire.Nodes, nodes=nodes).nodes, self.state
        split = _split(named, lambda node: node not in state.excluded and not state.record(node))
        if split.changed:
            self._emit(events.Excluded(type="excluded", at=self._now(), nodes=split.changed))
        return split

    def update(
        self, *, budget: int | None = None, paused: bool | None = None, name: str | None = None
    ) -> wire.SessionInfo:
        """Change the budget or the name, or pause or resume."""
        update = validated(wire.Update, budget=budget, paused=paused, name=name)
        if update != wire.Update():
            self._emit(events.Updated(type="updated", at=self._now(), update=update))
        return self.info()

    # Reading

    def info(self) -> wire.SessionInfo:
        """The settings and the counts."""
        return views.info(self.state, self.id, self._clock())

    def nodes(
        self,
        *,
        target: bool | None = None,
        outcome: str | None = None,
        search: str | None = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> wire.Page[wire.NodeInfo]:
        """The reported nodes, oldest first."""
        wanted = validated(
            wire.NodeFilter, target=target, outcome=outcome, search=search, cursor=cursor, limit=limit
        )
        return views.nodes(self.state, wanted)

    def history(self, *, cursor: str | None = None, limit: int = 100) -> wire.Page[wire.Step]:
        """The queries, oldest first."""
        return views.history(self.state, validated(wire.Paging, cursor=cursor, limit=limit))

    def frontier(self, *, cursor: str | None = None, limit: int = 100) -> wire.Page[wire.Candidate]:
        """The nodes that could be offered now, best first."""
        paging = validated(wire.Paging, cursor=cursor, limit=limit)
        start = views.offset(paging)
        candidates = self.state.policy.candidates(start, start + paging.limit + 1)
        return views.page(enumerate(candidates, start), paging.limit)

    def progress(self) -> wire.Progress:
        """The yield curve and the recent hit rate."""
        return views.progress(self.state)

    def subgraph(self) -> wire.Subgraph:
        """The latest fetched nodes and their links, few enough to draw."""
        return views.subgraph(self.state)

    def _open(
        self,
        created: events.Created,
        learners: Mapping[str, Learner],
        id: str | None,
        clock: Clock,
        journal: Journal | None,
    ) -> None:
        def policy(state: State) -> Policy:
            if state.settings.mode == "survey":
                from harvest.selection.survey import Survey

                return Survey(state)
            return Harvester(state, learners)

        self.id = id or uuid.uuid4().hex
        self.version = 1
        """How many events the session has had."""
        self.state = State(created, policy)
        self._clock, self._journal = clock, journal

    def _check(self, observations: list[Observation]) -> None:
        for place, observation in enumerate(observations):
            # Pydantic does not check a model again, nor see an item added to its list.
            for links in (observation.neighbors, observation.in_neighbors or []):
                if not all(isinstance(node, str) for node in wire.link_ids(links)):
                    raise InvalidInput(
                        f"observations[{place}]: a link was appended unchecked; assign the whole list instead"
                    )
            if observation.in_neighbors and not self.state.settings.directed:
                raise InvalidInput(
                    f"observations[{place}].in_neighbors: the session is undirected; list these as neighbors"
                )
            known = observation.node in self.state.leases.offers or self.state.record(observation.node)
            if observation.outcome == "retry" and not known:
                raise InvalidInput(
                    f"observations[{place}].outcome: the node was never offered, so it has no retry"
                )

    def _choose(self, count: int) -> list[Choice]:
        graph, queued = self.state.graph, self.state.queued(count)
        choices = [Choice(node=node, learner=self.state.queue[node]) for node in queued]
        for node in queued:
            graph.set_open(graph.ids.find(node), False)
        if len(choices) < count:
            try:
                choices += self.state.policy.choose(count - len(choices), self._rng())
            except BaseException:  # Ctrl-C in a slow learner, with nodes set aside but not yet leased.
                self.state.review_all()
                raise
        return choices

    def _now(self) -> float:
        """Read the clock, and first log whatever has fallen due by then."""
        now, leases = self._clock(), self.state.leases
        lapsed, over = leases.live.due(now), leases.waiting.due(now)
        if lapsed or over:
            self._emit(events.Expired(type="expired", at=now, leases=lapsed, waits=over))
        return now

    def _emit(self, event: Event) -> None:
        self.state.apply(event)
        self._log(event)
        self.state.policy.digest()

    def _log(self, event: Event) -> None:
        self.version += 1
        if self._journal:
            self._journal(event)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng((self.state.settings.random_seed or 0, self.version))


def _split(nodes: Iterable[str], changes: Callable[[str], bool]) -> wire.Changed:
    split = wire.Changed(changed=[], unchanged=[])
    for node in dict.fromkeys(nodes):
        (split.changed if changes(node) else split.unchanged).append(node)
    return split
