"""The live sessions. This runs on the event loop, and hands all blocking work to threads."""

import asyncio
import gc
import logging
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from service import metrics
from service.errors import Busy, Unavailable
from service.limits import MAX_QUEUE, Limits
from service.live.session import LiveSession, Write
from service.storage.databases import CONNECTIONS
from service.storage.store import Store

Result = TypeVar("Result")

MAX_GROUP = 64
"""The most writes in one commit, which bounds how long a replica keeps a session's lock."""

logger = logging.getLogger("harvest")


class Call(NamedTuple):
    work: Write | Callable[[LiveSession], Any]
    done: asyncio.Future[Any]


@dataclass
class Slot:
    live: LiveSession
    calls: deque[Call] = field(default_factory=deque)
    worker: asyncio.Task[None] | None = None
    nbytes: int = 0
    used_at: float = 0


class LiveSessions:
    def __init__(self, store: Store, limits: Limits) -> None:
        self.store, self.limits = store, limits
        self._slots: OrderedDict[str, Slot] = OrderedDict()
        """The least recently used comes first."""
        self._threads = ThreadPoolExecutor(CONNECTIONS, "session")
        self._nbytes = self._garbage = 0

    async def run(self, session_id: str, work: Callable[[LiveSession], Result]) -> Result:
        """Give a function its turn with a session."""
        result: Result = await self._queue(session_id, work)
        return result

    async def write(self, session_id: str, write: Write) -> bytes:
        """The answer to a write, once that is durable."""
        answer: bytes = await self._queue(session_id, write)
        return answer

    async def tidy(self) -> None:
        """For as long as the server runs, let idle sessions and old answers go."""
        while True:
            await asyncio.sleep(min(60, self.limits.idle_seconds / 2))
            self._evict()
            self._collect()
            try:
                await asyncio.to_thread(self.store.forget_old_answers)
            except Unavailable as error:
                logger.warning("%s", error)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _queue(self, session_id: str, work: Write | Callable[[LiveSession], Any]) -> asyncio.Future[Any]:
        if session_id not in self._slots:
            self._slots[session_id] = Slot(LiveSession(self.store, session_id))
        slot = self._slots[session_id]
        if len(slot.calls) >= MAX_QUEUE:
            raise Busy(
                f"{MAX_QUEUE} calls are waiting for this session: try again, with fewer and larger batches"
            )
        call = Call(work, asyncio.get_running_loop().create_future())
        slot.calls.append(call)
        slot.worker = slot.worker or asyncio.create_task(self._drain(session_id, slot))
        return call.done

    async def _drain(self, session_id: str, slot: Slot) -> None:
        loop = asyncio.get_running_loop()
        while slot.calls:
            waiting, outcomes = await loop.run_in_executor(self._threads, _take_turn, slot)
            for done, outcome in zip(waiting, outcomes, strict=True):
                if not done.cancelled():
                    (done.set_exception if isinstance(outcome, Exception) else done.set_result)(outcome)
            self._resize(slot, slot.live.nbytes)
        slot.worker, slot.used_at = None, time.monotonic()
        self._slots.move_to_end(session_id)
        if not slot.nbytes:
            del self._slots[session_id]
        self._evict(spare=slot)

    def _evict(self, spare: Slot | None = None) -> None:
        idle_since = time.monotonic() - self.limits.idle_seconds
        excess, leaving = self._nbytes - self.limits.cache_bytes, []
        for session_id, slot in self._slots.items():
            if slot.worker or slot is spare:
                continue
            if excess <= 0 and slot.used_at > idle_since:
                break
            excess -= slot.nbytes
            leaving.append(session_id)
        for session_id in leaving:
            self._resize(self._slots.pop(session_id), 0)
        metrics.LIVE_SESSIONS.set(len(self._slots))
        metrics.LIVE_BYTES.set(self._nbytes)
        if self._garbage > self.limits.cache_bytes / 4:
            self._collect()

    def _resize(self, slot: Slot, nbytes: int) -> None:
        self._nbytes += nbytes - slot.nbytes
        self._garbage += 0 if nbytes else slot.nbytes
        slot.nbytes = nbytes

    def _collect(self) -> None:
        # A session's parts refer to each other, and the collector does not know how large their arrays are.
        if self._garbage:
            self._garbage = 0
            gc.collect()


def _take_turn(slot: Slot) -> tuple[list[asyncio.Future[Any]], list[Any]]:
    """Serve the first call in line and, if it is a write, all the writes that follow it."""
    work, done = slot.calls.popleft()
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
