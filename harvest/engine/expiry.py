"""What the passing of time does to a session. It is logged only at the next write, so readers look ahead."""

from collections import Counter
from typing import Literal, NamedTuple

from harvest.engine.state import State
from harvest.wire import SessionInfo, Status

Fate = Literal["frontier", "pages", "parked"] | None
"""The count that a node joins when its lease or its wait ends."""


class Deadline(NamedTuple):
    """So many leases, or else waits, end at this time."""

    at: float
    is_lease: bool
    fate: Fate
    nodes: int


class Summary(SessionInfo):
    """A session as of its latest event, with enough to tell how it will stand at any time until the next."""

    supply: Status | None = None
    """What its policy can offer. It is None in a summary of release 1, which has no deadlines either."""
    deadlines: list[Deadline] = []  # noqa: RUF012 (pydantic copies it)

    def at(self, now: float) -> SessionInfo:
        counts = Counter(leased=self.leased, frontier=self.frontier, pages=self.pages, parked=self.parked)
        supply, deadlines = self.supply or self.status, self.deadlines
        if self.supply is None and self.leased:
            deadlines = [
                Deadline(self.updated_at.timestamp() + self.lease_seconds, True, "frontier", self.leased)
            ]
        for at, is_lease, fate, nodes in deadlines:
            if at > now:
                supply = "wait" if supply == "exhausted" else supply
                continue
            if is_lease:
                counts["leased"] -= nodes
                if fate:
                    counts[fate] += nodes
            if fate in ("frontier", "pages"):
                supply = "ready"
        room = self.budget - self.spent
        if self.paused:
            supply = "paused"
        elif room <= counts["leased"]:
            supply = "wait" if room > 0 else "budget_spent"
        fields = {name: getattr(self, name) for name in SessionInfo.model_fields}
        if self.supply is None:
            fields["fetched"] = max(self.found, self.spent - self.gone)
        return SessionInfo(**fields | dict(counts) | {"status": supply})


def deadlines(state: State) -> list[Deadline]:
    leases = state.leases
    counts = Counter(
        (at, table is leases.live, _fate(state, node))
        for table in (leases.live, leases.waiting)
        for node, at in table.items()
    )
    return [Deadline(*kind, nodes) for kind, nodes in counts.items()]


def due(state: State, now: float, *fates: Fate) -> list[str]:
    """The nodes whose lease or wait is over by now, and that meet one of these fates."""
    nodes = state.leases.live.due(now) + state.leases.waiting.due(now)
    return [node for node in nodes if _fate(state, node) in fates]


def _fate(state: State, node: str) -> Fate:
    if state.missing(node) and node in state.leases.live and state.leases.is_last_try(node):
        return "parked"
    offer = state.on_offer(node)
    return "frontier" if offer == "fetch" else "pages" if offer else None
