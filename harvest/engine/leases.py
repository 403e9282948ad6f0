"""Who is out on loan, who waits for another try, and who is given up on."""

import math
from collections import Counter

from harvest.engine.events import Choice

MAX_FAILURES = 5
"""A node is parked once this many of its leases have ended in `retry` or run out."""


class Deadlines(dict[str, float]):
    """Ids with the times at which they fall due."""

    # Never later than the earliest deadline, which lets most calls skip the scan.
    _horizon = math.inf

    def __setitem__(self, node: str, time: float) -> None:
        super().__setitem__(node, time)
        self._horizon = min(self._horizon, time)

    def earliest(self) -> float:
        self._horizon = min(self.values(), default=math.inf)
        return self._horizon

    def due(self, now: float) -> list[str]:
        if now < self._horizon or now < self.earliest():
            return []
        return [node for node, time in self.items() if time <= now]


class Leases:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.live = Deadlines()
        self.waiting = Deadlines()
        self.offers: dict[str, Choice] = {}
        """Each node's latest pick, until it is paid for. It outlives the lease: reports can be late."""
        self.retried: set[str] = set()
        """The offers that were answered with `retry`."""
        self.failures: Counter[str] = Counter()
        self.parked: dict[str, None] = {}

    def grant(self, choice: Choice, now: float) -> None:
        self.live[choice.node] = now + self.seconds
        self.offers[choice.node] = choice
        self.retried.discard(choice.node)

    def expire(self, node: str) -> None:
        del self.live[node]
        self._fail(node)

    def release(self, node: str, now: float, wait: float) -> None:
        del self.live[node]
        if wait:
            self.waiting[node] = now + wait

    def retry(self, node: str, now: float, wait: float | None) -> None:
        self.retried.add(node)
        if self.live.pop(node, None) is not None:  # Otherwise its expiry was already the failure.
            self._fail(node)
        wait = 2 ** (self.failures[node] - 1) if wait is None else wait
        if wait and node not in self.parked:
            self.waiting[node] = now + wait

    def settle(self, node: str) -> Choice | None:
        """Close a node's lease for good. Returns the pick to charge, if the node was ever offered."""
        self.live.pop(node, None)
        self.retried.discard(node)
        self.pardon(node)
        return self.offers.pop(node, None)

    def pardon(self, node: str) -> None:
        for table in (self.waiting, self.failures, self.parked):
            table.pop(node, None)

    def holds(self, node: str) -> bool:
        return node in self.live or node in self.waiting or node in self.parked

    def _fail(self, node: str) -> None:
        self.failures[node] += 1
        if self.failures[node] >= MAX_FAILURES:
            self.parked[node] = None
