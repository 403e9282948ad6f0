"""The nodes that are leased, that wait for another try, or that are parked after too many."""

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

    def settle(self, node: str) -> Choice:
        """Close a node's lease for good, and return the pick to charge."""
        self.live.pop(node, None)
        self.retried.discard(node)
        self.clear_failures(node)
        return self.offers.pop(node)

    def clear_failures(self, node: str) -> None:
        for table in (self.waiting, self.failures, self.parked):
            table.pop(node, None)

    def is_last_try(self, node: str) -> bool:
        return self.failures[node] + 1 >= MAX_FAILURES

    def holds(self, node: str) -> bool:
        return node in self.live or node in self.waiting or node in self.parked

    def _fail(self, node: str) -> None:
        if self.is_last_try(node):
            self.parked[node] = None
        self.failures[node] += 1
