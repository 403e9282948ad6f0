"""What lies behind a session's calls: the one write path, and the copies that long work is done on."""

from collections.abc import Callable
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from harvest import wire
from harvest.engine import events, expiry, rules, views
from harvest.engine.changes import Change
from harvest.engine.events import Choice, Event
from harvest.engine.results import Results
from harvest.engine.state import State
from harvest.formats.archives import MemoryLog
from harvest.selection.harvester import Harvester
from harvest.selection.policy import Policy
from harvest.selection.strategies import Own
from harvest.selection.survey import Survey

if TYPE_CHECKING:
    from harvest.estimates.evidence import CrawlEvidence
    from harvest.estimates.search import SearchEvidence

Clock = Callable[[], float]
Journal = Callable[[Event], object]

POLL_SECONDS = 1.0
"""The longest wait to suggest while reports or labels are due, which can bring new nodes at any moment."""
CLOCK_SLACK = 60.0
"""A clock that is further behind the log than this has been set back."""


class Core:
    """A state, the policy that reads it, and the journal of its events. `state` and `policy` are for
    `Session` alone; a host of sessions uses the methods from `summary` on."""

    def __init__(
        self,
        id: str,
        created: events.Created,
        learners: Own,
        clock: Clock,
        journal: Journal | None,
    ) -> None:
        self.id, self._clock, self._journal = id, clock, journal
        self.log = None if journal else MemoryLog()
        self.state = State(created)
        survey = created.settings.mode == "survey"
        self.policy: Policy = Survey(self.state) if survey else Harvester(self.state, learners)
        self._rng = np.random.default_rng(0)
        self.version = 0
        """How many events the session has had."""
        self.apply(created)

    def lease(self, count: int) -> wire.Batch:
        """Decide up to so many picks: the queued nodes first, and then the policy's."""
        now, state = self.now(), self.state
        count = (
            0 if state.paused else min(count, state.settings.budget - state.spent - len(state.leases.live))
        )
        queued = state.queued(max(count, 0))
        choices = [Choice(node=node, learner=state.queue.get(node, "random_node")) for node in queued]
        if len(choices) < count:
            choices += self.policy.choose(
                count - len(choices), list(map(state.graph.ids.find, queued)), self._seeded()
            )
        if not choices:
            status, wait = self.summary().at(now).status, state.leases.waiting.earliest() - now
            if state.leases.live or state.paused or state.awaits_labels:
                wait = min(wait, state.leases.live.earliest() - now, POLL_SECONDS)
            return wire.Batch(
                status=status, picks=[], retry_after=wait if status in ("wait", "paused") else None
            )
        self.emit(
            events.Picked(type="picked", at=now, choices=choices, failures=self.policy.failures() or None)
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

    def on_offer(self, count: int) -> list[int]:
        """The first vertices in the order in which they would be offered now."""
        state = self.state
        returning = expiry.due(state, self._clock(), "frontier", "pages")
        first = [node for node in returning if node in state.dequeued or node in state.queue] + state.queued(
            count
        )
        find = state.graph.ids.find
        ranked = self.policy.ranked(count + len(first), list(map(find, returning)))
        return list(dict.fromkeys([*map(find, first), *ranked]))[:count]

    def now(self) -> float:
        """Read the clock, and first log whatever has fallen due by then."""
        now, leases = self._clock(), self.state.leases
        if now < self.state.updated_at - CLOCK_SLACK and (leases.live or leases.waiting):
            # Deadlines from the wrong time would hold their nodes for as long as the clock was ahead.
            self.emit(events.Renewed(type="renewed", at=now, nodes=list(leases.live)))
            self.emit(events.Expired(type="expired", at=now, leases=[], waits=list(leases.waiting)))
        lapsed, over = leases.live.due(now), leases.waiting.due(now)
        if lapsed or over:
            self.emit(events.Expired(type="expired", at=now, leases=lapsed, waits=over))
        return now

    def emit(self, event: Event) -> list[Change]:
        """The one way in which a call changes a session."""
        if self._journal:
            self._journal(event)
        changes = self.apply(event)
        self.policy.refresh()
        return changes

    def apply(self, event: Event) -> list[Change]:
        """Take in an event that is already decided, here or by another copy of the session."""
        if self.log is not None:
            self.log.append(events.encode(event))
        changes = rules.apply(self.state, event)
        self.version += 1
        self.policy.read(changes)
        return changes

    def summary(self) -> expiry.Summary:
        """What `info` will say at any time until the next event."""
        policy = self.policy
        return views.summary(self.state, self.id, policy.supply(), policy.arm_names, policy.encoder_error)

    def info(self) -> wire.SessionInfo:
        return self.summary().at(self._clock())

    def time(self) -> float:
        """The clock, for a reader."""
        return self._clock()

    def results(self, wanted: wire.Export) -> Results:
        """A copy of all that this export reads."""
        state = self.state
        offered = self.on_offer(len(state.graph)) if wanted.frontier else None
        return Results(
            state, wanted.target, offered and [each for each in offered if each not in state.records]
        )

    def evidence(self, in_links: bool = False) -> "CrawlEvidence":
        """A copy of all that the estimates read. `in_links` adds what in-degrees need."""
        from harvest.estimates.evidence import gather

        return gather(self.state, self.policy.walk if isinstance(self.policy, Survey) else None, in_links)

    def search_evidence(self) -> "SearchEvidence":
        """A copy of all that the estimate of what is left reads."""
        from harvest.estimates.search import gather_search

        return gather_search(self.state, self.policy)

    def has_offered(self, node: str) -> bool:
        """Whether the node was ever picked or reported."""
        return node in self.state.leases.offers or self.state.record(node) is not None

    @property
    def nbytes(self) -> int:
        """About how much memory the session takes."""
        return self.state.nbytes + self.policy.nbytes

    def _seeded(self) -> np.random.Generator:
        """Randomness that depends on the session's seed and the event's number alone."""
        # Seeding a new generator would take a tenth of a query's time.
        digest = blake2b(
            b"%d %d" % (self.state.settings.random_seed or 0, self.version), digest_size=16
        ).digest()
        position = {"state": int.from_bytes(digest), "inc": 1}
        self._rng.bit_generator.state = {
            "bit_generator": "PCG64",
            "state": position,
            "has_uint32": 0,
            "uinteger": 0,
        }
        return self._rng
