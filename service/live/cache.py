"""The live sessions. This runs on the event loop, and hands all blocking work to threads."""

import asyncio
import gc
import logging
import math
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeVar

from harvest.errors import NotFound
from harvest.session import Session
from harvest.text import encoders
from harvest.wire import DEFAULT_ENCODER
from service import metrics
from service.errors import Busy, Unavailable
from service.limits import MAX_QUEUE, MIB, Limits
from service.live import memory
from service.live.pacing import Pacer, run_until
from service.live.session import LiveSession, Write
from service.storage.databases.base import CONNECTIONS
from service.storage.store import Store

Result = TypeVar("Result")

MAX_GROUP = 64
"""The most writes in one commit, which bounds how long a replica keeps a session's lock."""
LONG_JOBS = 64
"""The reopenings, imports and deletions that can be under way at once."""
BUSY_SECONDS, HEADROOM = 10, 1.5
"""Sessions that were used so lately may fill so many times the cache, rather than drive each other out."""
TIDY_SECONDS = 60
REST_SECONDS = 1
"""A session that has had no call for so long is at rest, and gets its snapshot sooner."""
CLOSING_SECONDS = 8

logger = logging.getLogger("harvest")


class Call(NamedTuple):
    work: Write | Callable[[LiveSession], Any]
    done: asyncio.Future[Any]
    is_long: bool


@dataclass
class Slot:
    live: LiveSession
    calls: deque[Call] = field(default_factory=deque)
    worker: asyncio.Task[None] | None = None
    nbytes: int = 0
    used_at: float = 0
    is_saving: bool = False


class LiveSessions:
    def __init__(self, store: Store, limits: Limits) -> None:
        self.store, self.limits = store, limits
        self._slots: OrderedDict[str, Slot] = OrderedDict()
        """The least recently used comes first."""
        self.pacer = Pacer()
        self.encoders = {DEFAULT_ENCODER, *limits.encoders}
        allow = partial(encoders.allowed.set, self.encoders)
        self._threads = ThreadPoolExecutor(CONNECTIONS, "session", allow)
        self._long_threads = ThreadPoolExecutor(LONG_JOBS, "long job", allow)
        self._snapshot_thread = ThreadPoolExecutor(1, "snapshot")
        self._saving: asyncio.Task[None] | None = None
        self._closed = threading.Event()
        self._nbytes = self._garbage = 0
        self._warned_at = -math.inf

    async def read(self, session_id: str, view: Callable[[Session], Result]) -> Result:
        """What a function makes of a session, which it has to itself meanwhile."""
        result: Result = await self._queue(session_id, lambda live: live.read(view))
        return result

    async def write(self, session_id: str, write: Write) -> bytes:
        """The answer to a write, once that is durable."""
        answer: bytes = await self._queue(session_id, write)
        return answer

    async def manage(self, session_id: str, work: Callable[[LiveSession], Result]) -> Result:
        """Give its turn to a function that creates or deletes a session."""
        result: Result = await self._queue(session_id, work, is_long=True)
        return result

    async def tidy(self) -> None:
        """For as long as the server runs, save snapshots, let idle sessions go, and keep the store tidy."""
        await asyncio.gather(self._tidy_memory(), self._tidy_store())

    async def close(self) -> None:
        """Save the snapshots that there is time for, and stop."""
        self.pacer.stopping.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSING_SECONDS):
                await (self._saving or asyncio.sleep(0))
                await self._save_due(rest=0)
        self._closed.set()
        for threads in (self._threads, self._long_threads, self._snapshot_thread):
            await asyncio.to_thread(threads.shutdown, cancel_futures=True)

    async def _tidy_memory(self) -> None:
        while True:
            await asyncio.sleep(min(1, self.limits.idle_seconds / 2))
            self._evict()
            self._start_saving()

    def _start_saving(self) -> None:
        if (not self._saving or self._saving.done()) and not self.pacer.stopping.is_set():
            self._saving = asyncio.create_task(self._save_due(REST_SECONDS))

    async def _save_due(self, rest: float) -> None:
        """Write the snapshots that are due, one at a time, beginning with the one that keeps most work."""

        def unsaved(slot: Slot) -> float:
            return slot.live.unsaved(idle=not slot.worker and time.monotonic() - slot.used_at >= rest)

        while due := [(work, key) for key, slot in self._slots.items() if (work := unsaved(slot))]:
            slot = self._slots[session_id := max(due)[1]]
            try:
                slot.is_saving = True
                steps = await self._queue(session_id, LiveSession.capture)
                await asyncio.wrap_future(self._snapshot_thread.submit(run_until, steps, self._closed))
                await asyncio.wrap_future(self._snapshot_thread.submit(memory.trim))
            except (Busy, NotFound):
                return
            except Exception as error:
                logger.warning(
                    "A snapshot was not written: %s", error, exc_info=not isinstance(error, Unavailable)
                )
                return
            finally:
                slot.is_saving = False

    async def _tidy_store(self) -> None:
        for second in count():
            if self.store.untidy or second % TIDY_SECONDS == 0:
                try:
                    await asyncio.wrap_future(
                        self._long_threads.submit(run_until, self.store.tidy(), self.pacer.stopping)
                    )
                except Unavailable as error:
                    logger.log(logging.DEBUG if second % TIDY_SECONDS else logging.WARNING, "%s", error)
            if second % TIDY_SECONDS == 0:
                self._collect()
            await asyncio.sleep(1)

    def _queue(
        self, session_id: str, work: Write | Callable[[LiveSession], Any], is_long: bool = False
    ) -> asyncio.Future[Any]:
        if session_id not in self._slots:
            self._slots[session_id] = Slot(LiveSession(self.store, self.pacer, session_id))
        slot = self._slots[session_id]
        if len(slot.calls) >= MAX_QUEUE:
            raise Busy(
                f"{MAX_QUEUE} calls are waiting for this session: try again, with fewer and larger batches"
            )
        call = Call(work, asyncio.get_running_loop().create_future(), is_long)
        slot.calls.append(call)
        slot.worker = slot.worker or asyncio.create_task(self._drain(session_id, slot))
        return call.done

    async def _drain(self, session_id: str, slot: Slot) -> None:
        loop = asyncio.get_running_loop()
        while slot.calls:
            # Long jobs have threads of their own, so that a session in memory always finds one.
            threads = self._long_threads if slot.calls[0].is_long or not slot.nbytes else self._threads
            waiting, outcomes = await loop.run_in_executor(threads, _take_turn, slot)
            for done, outcome in zip(waiting, outcomes, strict=True):
                if not done.cancelled():
                    (done.set_exception if isinstance(outcome, Exception) else done.set_result)(outcome)
            self._resize(slot, slot.live.nbytes)
            if slot.live.unsaved(idle=False):
                self._start_saving()
        slot.worker, slot.used_at = None, time.monotonic()
        self._slots.move_to_end(session_id)
        if not slot.nbytes:
            del self._slots[session_id]
        self._evict()

    def _evict(self) -> None:
        """Let the least recently used go. The latest stays, as do those with a call or a snapshot due."""
        now, nbytes, leaving = time.monotonic(), self._nbytes, []
        latest = next(reversed(self._slots), None)
        for session_id, slot in self._slots.items():
            if slot.worker or slot.is_saving or slot.live.unsaved(idle=False):
                continue
            is_busy = now - slot.used_at < BUSY_SECONDS
            fits = nbytes <= self.limits.cache_bytes * (HEADROOM if is_busy else 1) or session_id == latest
            if now - slot.used_at < self.limits.idle_seconds:
                if fits:
                    break
                if is_busy:
                    self._warn(now)
            nbytes -= slot.nbytes
            leaving.append(session_id)
        for session_id in leaving:
            self._resize(self._slots.pop(session_id), 0)
        metrics.LIVE_SESSIONS.set(len(self._slots))
        metrics.LIVE_BYTES.set(self._nbytes)
        if self._garbage > self.limits.cache_bytes / 4:
            self._collect()

    def _warn(self, now: float) -> None:
        metrics.BUSY_EVICTIONS.inc()
        if now - self._warned_at > TIDY_SECONDS:
            self._warned_at = now
            logger.warning(
                "Sessions in use are driving each other out of memory, and each return reopens one. "
                "They take over %d MiB: raise HARVEST_CACHE_MIB.",
                self._nbytes // MIB,
            )

    def _resize(self, slot: Slot, nbytes: int) -> None:
        self._nbytes += nbytes - slot.nbytes
        self._garbage += 0 if nbytes else slot.nbytes
        slot.nbytes = nbytes

    def _collect(self) -> None:
        # A session's parts refer to each other, and the collector does not know how large their arrays are.
        if self._garbage:
            self._garbage = 0
            gc.collect()
            memory.trim()


def _take_turn(slot: Slot) -> tuple[list[asyncio.Future[Any]], list[Any]]:
    """Serve the first call in line and, if it is a write, all the writes that follow it."""
    work, done, _ = slot.calls.popleft()
    waiting = [done]
    try:
        if not isinstance(work, Write):
            return waiting, [work(slot.live)]
        writes = [work]
        while slot.calls and len(writes) < MAX_GROUP and isinstance(write := slot.calls[0].work, Write):
            writes.append(write)
            waiting.append(slot.calls.popleft().done)
        return waiting, slot.live.write(writes)
    except Exception as error:
        return waiting, [error] * len(waiting)
