"""The worker loop: lease nodes, fetch them side by side, report them."""

import asyncio
import inspect
import math
import threading
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any, overload

from harvest.client.clients import AsyncRemoteSession, RemoteSession
from harvest.crawling.fetching import Fetch, Postponed, Skipped, announce, is_async, log, observation_of
from harvest.crawling.threads import Threads
from harvest.errors import HarvestError, InvalidInput, SourceError, SourcePaused
from harvest.wire import MAX_BATCH, Batch, Observation, Pick, SessionInfo
from harvest.wire.base import MAX_SECONDS

if TYPE_CHECKING:
    from harvest.session import Session

FINAL = ("budget_spent", "exhausted", "needs_random_nodes")
POLL_SECONDS = 1.0
LINGER_SECONDS = 0.02
"""A finished fetch waits a round trip's time for the others, but no more than this, to share their commit."""
PARTING_SECONDS = 10.0
"""How long a crawl that is stopping tries to reach the server."""
FAILING_NODES = 20
"""A fetch function that raises for this many nodes in a row is taken to be broken."""
FAILING_TRIES = 3
"""So is one that has never worked, and has raised this often for one node."""


@overload
def crawl(session: "Session | RemoteSession", fetch: Fetch, workers: int = 8) -> SessionInfo: ...
@overload
def crawl(
    session: AsyncRemoteSession, fetch: Fetch, workers: int = 8
) -> Coroutine[Any, Any, SessionInfo]: ...
def crawl(
    session: "Session | RemoteSession | AsyncRemoteSession", fetch: Fetch, workers: int = 8
) -> SessionInfo | Coroutine[Any, Any, SessionInfo]:
    """Fetch what the session picks, `workers` nodes at a time, until its budget or its frontier runs out.

    `fetch` is a plain or an async function from a node's id to an `Observation`; for a page of a node's links
    it is called with `cursor` too. Leases are renewed while it runs. However the crawl ends, finished fetches
    are reported and the other leases are given back. Returns the session's `info()`; with a session of an
    `AsyncClient`, await it.
    """
    if not isinstance(workers, int) or not 1 <= workers <= MAX_BATCH:
        raise InvalidInput(f"workers: give a whole number from 1 to {MAX_BATCH}")
    if not callable(fetch):
        raise InvalidInput("fetch: give a function from a node's id to an Observation")
    if isinstance(session, AsyncRemoteSession):
        return Crawler(session, fetch, workers).run()

    # The loop has a thread of its own. So Ctrl-C never lands inside a session's call, a notebook's running
    # loop is no obstacle, and a lone worker is the caller's thread, where its connections and prompts work.
    threads = Threads(0 if workers == 1 or is_async(fetch) else workers)
    crawler = Crawler(session, fetch, workers, threads)
    result: Future[SessionInfo] = Future()

    def run() -> None:
        try:
            result.set_result(asyncio.run(crawler.run()))
        except BaseException as error:
            result.set_exception(error)

    try:
        threading.Thread(target=run, daemon=True).start()
        if workers == 1:
            threads.serve()
        return result.result()
    finally:
        if not result.done():
            crawler.interrupt()
            result.exception()


class Crawler:
    """One run of the loop. A single task makes all calls on the session, so they never overlap."""

    def __init__(
        self,
        session: "Session | RemoteSession | AsyncRemoteSession",
        fetch: Fetch,
        workers: int,
        threads: Threads | None = None,
    ) -> None:
        self._session, self._fetch, self._workers, self._threads = session, fetch, workers, threads
        self._is_async = is_async(fetch)
        self._running: dict[str, asyncio.Task[Observation]] = {}
        self._unreported: list[Observation] = []
        self._leases: dict[str, float] = {}
        """The time until which each lease is surely ours. Past it, the node may be another worker's."""
        self._lease_seconds = self._renew_at = math.inf
        self._paused_until = 0.0
        self._failures: Counter[str] = Counter()
        """The exceptions since the last fetch that worked, by node."""
        self._has_worked = self._interrupted = False
        self._main: asyncio.Task[Any] | None = None
        self._exchanging: asyncio.Task[Batch | None] | None = None

    async def run(self) -> SessionInfo:
        self._main = asyncio.current_task()
        self._pool = self._threads or Threads(0 if self._is_async else self._workers)
        self._caller = Threads(1 if isinstance(self._session, RemoteSession) else 0)
        async with AsyncExitStack() as stack:
            stack.callback(self._pool.close)
            stack.callback(self._caller.close)
            if isinstance(self._fetch, AbstractAsyncContextManager):
                await stack.enter_async_context(self._fetch)
            stack.push_async_callback(self._part)
            self._lease_seconds = (await self._call(self._session.info)).lease_seconds
            await self._work()
            info: SessionInfo = await self._call(self._session.info)
        return info

    def interrupt(self) -> None:
        """Stop the run, from any thread."""
        self._interrupted = True
        if self._main:
            with suppress(RuntimeError):  # Its loop has just closed.
                self._main.get_loop().call_soon_threadsafe(self._main.cancel)

    async def _work(self) -> None:
        remote = isinstance(self._session, RemoteSession | AsyncRemoteSession)
        while not self._interrupted:
            # Shielded, since the leases in an answer that nobody waits for could not be given back.
            started, self._exchanging = monotonic(), asyncio.create_task(self._exchange())
            batch = await asyncio.shield(self._exchanging)
            round_trip = monotonic() - started
            for pick in batch.picks if batch else ():
                if pick.node not in self._running:  # It is if its lease ran out while the server was away.
                    self._running[pick.node] = asyncio.create_task(self._observe(pick))
            if batch and not self._running and self._is_over(batch):
                return

            wait = self._renew_at - monotonic()
            if len(self._running) < self._workers:
                asked = min(batch.retry_after or POLL_SECONDS, POLL_SECONDS) if batch else 0
                wait = min(wait, max(asked, self._paused_until - monotonic()))
            if self._running:
                timeout = min(wait, MAX_SECONDS)
                await asyncio.wait(
                    self._running.values(), timeout=timeout, return_when=asyncio.FIRST_COMPLETED
                )
                if remote and not all(task.done() for task in self._running.values()):
                    await asyncio.wait(self._running.values(), timeout=min(round_trip, LINGER_SECONDS))
            else:
                await asyncio.sleep(wait)

    async def _exchange(self) -> Batch | None:
        """Hand in what has finished, renew what has not, and lease nodes for the idle workers."""
        for node, task in list(self._running.items()):
            if task.done():
                del self._running[node]
                await self._collect(node, task)
        if not self._running:
            self._renew_at = math.inf
        elif self._renew_at <= (now := monotonic()):
            renewed = (await self._call(self._session.renew, list(self._running))).changed
            self._leases = {
                node: now + self._lease_seconds for node in renewed if self._leases.get(node, 0) > now
            }
            self._renew_at = now + self._lease_seconds / 3
        idle = self._workers - len(self._running) if monotonic() >= self._paused_until else 0
        return await self._report(idle)

    async def _observe(self, pick: Pick) -> Observation:
        fetch = partial(self._fetch, pick.node)
        if pick.cursor:
            _check_takes_cursor(self._fetch)
            fetch = partial(fetch, cursor=pick.cursor)
        answer: Any = fetch() if self._is_async else await self._pool.run(fetch)
        return observation_of(pick.node, await answer if inspect.isawaitable(answer) else answer, pick.cursor)

    def _is_over(self, batch: Batch) -> bool:
        if batch.status != "wait" or isinstance(self._session, RemoteSession | AsyncRemoteSession):
            return batch.status in FINAL
        # Nobody else can give a session in memory the labels that it waits for.
        info = self._session.info()
        return not (info.leased or info.frontier or info.pages)

    async def _collect(self, node: str, task: asyncio.Task[Observation]) -> None:
        try:
            self._unreported.append(task.result())
        except Postponed as postponed:
            await self._release([node], min(postponed.seconds, MAX_SECONDS))
        except Skipped:
            await self._call(self._session.exclude, [node])
            await self._release([node])
        except SourcePaused as pause:
            # Workers that meet one outage together need not each announce it.
            now = monotonic()
            if now >= self._paused_until or now + pause.seconds > self._paused_until + 5:
                announce(pause)
            self._paused_until = max(self._paused_until, now + min(pause.seconds, MAX_SECONDS))
            await self._release([node])
        except SourceError:
            raise
        except Exception as error:
            self._failures[node] += 1
            never_works = not self._has_worked and self._failures[node] >= FAILING_TRIES
            if never_works or len(self._failures) >= FAILING_NODES + self._workers:
                raise
            log.warning("The fetch of %r failed: %r", node, error)
            self._unreported.append(Observation(node=node, outcome="retry"))
        else:
            self._has_worked = True
            self._failures.clear()

    async def _report(self, count: int) -> Batch | None:
        if not (self._unreported or count):
            return None
        now = monotonic()
        try:
            receipt = await self._call(self._session.report, self._unreported, count)
        except InvalidInput:
            # One bad observation, or too much for one body, must not cost the others.
            if len(self._unreported) < 2:
                self._unreported = []
                raise
            await self._report_singly()
            return await self._report(count)
        for observation in self._unreported:
            self._leases.pop(observation.node, None)
        self._unreported = []
        batch: Batch | None = receipt.next
        for pick in batch.picks if batch else ():
            self._leases[pick.node] = now + self._lease_seconds
            self._renew_at = min(self._renew_at, now + self._lease_seconds / 3)
        return batch

    async def _report_singly(self) -> None:
        refusal = None
        while self._unreported:
            node = self._unreported[0].node
            try:
                await self._call(self._session.observe, self._unreported[0])
                self._leases.pop(node, None)
            except InvalidInput as error:
                refusal = InvalidInput(f"the observation of {node!r} was refused: {error}")
            del self._unreported[0]
        if refusal:
            raise refusal

    async def _release(self, nodes: list[str], hold: float = 0) -> None:
        now = monotonic()
        if ours := [node for node in nodes if self._leases.pop(node, 0) > now]:
            await self._call(self._session.release, ours, hold)

    async def _part(self) -> None:
        """Report the fetches that did finish, and give the other leases back."""
        for task in self._running.values():
            task.cancel()
        try:
            async with asyncio.timeout(PARTING_SECONDS):
                if self._exchanging:
                    await asyncio.gather(self._exchanging, return_exceptions=True)
                outcomes = await asyncio.gather(*self._running.values(), return_exceptions=True)
                self._unreported += [outcome for outcome in outcomes if isinstance(outcome, Observation)]
                with suppress(InvalidInput):
                    await self._report(0)
                await self._release(list(self._leases))
        except (HarvestError, TimeoutError):
            log.warning("The session is out of reach. Its open leases will run out by themselves.")

    async def _call(self, method: Callable[..., Any], *args: object) -> Any:
        if isinstance(self._session, RemoteSession):
            return await self._caller.run(method, *args)
        answer = method(*args)
        return await answer if inspect.isawaitable(answer) else answer


def _check_takes_cursor(fetch: Fetch) -> None:
    try:
        inspect.signature(fetch).bind("node", cursor="cursor")
    except TypeError:
        raise SourceError(
            "the fetch function reported `more`, so it must take the keyword `cursor`"
        ) from None
