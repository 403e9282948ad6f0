"""Politeness: one request at a time to each host, with a delay, and no queue behind a slow one."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from time import monotonic

from harvest.crawling.fetching import Postponed, local_time, log
from harvest.errors import SourcePaused

SLOW_SECONDS = 1.0
"""A host is slow if a turn takes this much longer than the crawl's own delay."""
LONGEST_HOLD = 60.0
LONGEST_BACKOFF = 600.0


@dataclass
class Host:
    name: str
    crawl_delay: float = 0.0
    """What its robots.txt asks for."""
    has_served: bool = False
    unfetched: set[str] = field(default_factory=set)
    queue: deque[asyncio.Event] = field(default_factory=deque)
    ready_at: float = 0.0
    busy_since: float | None = None
    last_duration: float = 0.0
    held_until: float = 0.0
    """When the last of the nodes that were sent away comes back."""
    closed_until: float = 0.0
    trouble: str = ""
    backoff: float = 2.0

    def close(self, trouble: str, seconds: float | None = None) -> None:
        """Leave it alone for the time that it asked for, or else for longer and longer."""
        if seconds is None:
            seconds, self.backoff = self.backoff, min(2 * self.backoff, LONGEST_BACKOFF)
        self.closed_until, self.trouble = monotonic() + seconds, trouble


class Hosts:
    """The budget is scarcer than time, so a good node waits for its host rather than yield to a worse one.

    It goes back to the session only if its host is slow or closed while another host has pages to fetch.
    """

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._hosts: dict[str, Host] = {}
        self._announced: defaultdict[str, float] = defaultdict(float)

    def of(self, url: str) -> Host:
        name = url.split("/", 3)[2]
        return self._hosts.get(name) or self._hosts.setdefault(name, Host(name))

    def expect(self, nodes: Iterable[str]) -> None:
        for node in nodes:
            self.of(node).unfetched.add(node)

    @asynccontextmanager
    async def turn(self, host: Host) -> AsyncIterator[None]:
        host.queue.append(place := asyncio.Event())
        try:
            await self._wait(host, place)
            host.busy_since = started = monotonic()
            try:
                yield
            finally:
                host.busy_since, host.last_duration = None, monotonic() - started
                host.ready_at = monotonic() + max(self._delay, host.crawl_delay)
        finally:
            host.queue.remove(place)
            if host.queue:
                host.queue[0].set()

    async def _wait(self, host: Host, place: asyncio.Event) -> None:
        while True:
            now, first = monotonic(), host.queue[0] is place
            wait = max(host.ready_at, host.closed_until) - now
            if first and wait <= 0:
                return
            if host.closed_until - now > SLOW_SECONDS:
                raise self._leave(host, host.trouble, wait)
            if wait > self._delay + LONGEST_HOLD:
                raise self._leave(host, f"asks for {host.crawl_delay:g} s between requests", wait)
            if not first and self._is_slow(host) and self._work_besides(host):
                # They come back one turn apart, in the order in which the session ranked them.
                host.held_until = min(max(host.held_until, now) + self._pace(host), now + LONGEST_HOLD)
                raise Postponed(host.held_until - now)
            place.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(place.wait(), wait if first else SLOW_SECONDS / 4)

    def _leave(self, host: Host, trouble: str, seconds: float) -> Exception:
        if not self._work_besides(host):
            return SourcePaused(f"{host.name} {trouble}", seconds)
        if self._announced[host.name] < monotonic():
            self._announced[host.name] = monotonic() + seconds
            log.warning("Leaving %s alone until %s: it %s", host.name, local_time(seconds), trouble)
        return Postponed(seconds)

    def _pace(self, host: Host) -> float:
        running = 0 if host.busy_since is None else monotonic() - host.busy_since
        return max(running, host.last_duration) + max(self._delay, host.crawl_delay)

    def _is_slow(self, host: Host) -> bool:
        return self._pace(host) > self._delay + SLOW_SECONDS

    def _work_besides(self, host: Host) -> bool:
        now = monotonic()
        others = (other for other in self._hosts.values() if other is not host)
        return any(other.unfetched and other.closed_until <= now for other in others)
