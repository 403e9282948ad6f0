"""One session's snapshot: when a new one is worth its cost, and the steps of making and of reading it."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from harvest.core import Clock, Journal
from harvest.session import Session
from service.errors import Unavailable
from service.limits import MIB
from service.snapshots import manifests
from service.snapshots.objects import Buffer, Unsavable
from service.snapshots.sessions import image_of, session_from
from service.storage.parts import Parts

BUSY_WORK, IDLE_WORK = 1.0, 0.1
"""The least seconds of work that a snapshot is to keep, of a session at work and of one at rest."""
WORTH = 0.5
"""It is also to keep this share of what the last one cost."""
DUTY = 0.25
"""The most of its time that a session at work may spend on snapshots."""
COPIED_BYTES = 16 * MIB
"""The first snapshot of a larger session is written ahead, so that its arrays are never held twice."""

logger = logging.getLogger("harvest")


class Keeper:
    """`read` and `capture` need the session's turn. The steps that write run beside its calls."""

    def __init__(self, clock: Clock, journal: Journal) -> None:
        self.unsaved = 0.0
        """The seconds that the engine has worked since the last snapshot. Replaying that takes less."""
        self._clock, self._journal = clock, journal
        self._cost = self._captured_at = 0.0
        self._version = 0
        self._is_stale = False
        """Whether the stored parts are damaged, or of another engine."""

    def is_due(self, session: Session, idle: bool) -> bool:
        if session.core.version == self._version:  # Empty polls are work too, but change nothing.
            return False
        if idle:
            return self.unsaved >= max(IDLE_WORK, WORTH * self._cost)
        has_waited = DUTY * (time.monotonic() - self._captured_at) >= self._cost
        return has_waited and self.unsaved >= max(BUSY_WORK, WORTH * self._cost)

    @contextmanager
    def working(self) -> Iterator[None]:
        started = time.perf_counter()  # The thread's own clock takes a system call.
        yield
        self.unsaved += time.perf_counter() - started

    def read(self, parts: Parts) -> Session | None:
        """The session as of its snapshot. None if there is none, or if it is of no use."""
        started, self.unsaved = time.thread_time(), 0
        try:
            image = manifests.read(parts)
            session = session_from(image, self._clock, self._journal) if image else None
        except Unavailable:
            raise
        except Exception as error:
            logger.warning("A snapshot cannot be read (%s), so its log is replayed.", type(error).__name__)
            session = None
        self._is_stale = not session and bool(parts.names())
        self._cost, self._version = (
            (time.thread_time() - started, session.core.version) if session else (0, 0)
        )
        return session

    def capture(self, session: Session, parts: Parts) -> Iterator[None]:
        """The steps that store the session as it is now. If they only write ahead, it stays due."""
        started, self._captured_at = time.thread_time(), time.monotonic()
        unsaved, self.unsaved = self.unsaved, 0  # So that a failure is not repeated at once.
        try:
            image, stored = image_of(session, self._clock, self._journal), parts.names()
        except Unsavable:
            self._cost = math.inf  # Trying again would not help.
            raise
        if self._is_stale or (not stored and session.core.nbytes > COPIED_BYTES):
            return self._ahead(parts, stored, image.buffers, unsaved)
        self._version = session.core.version
        return self._timed(manifests.Capture(image, stored).write(parts), time.thread_time() - started)

    def _ahead(
        self, parts: Parts, stale: set[bytes], buffers: list[Buffer], unsaved: float
    ) -> Iterator[None]:
        yield from parts.remove(stale)
        self._is_stale = False
        yield from manifests.write_ahead(buffers, parts)
        self.unsaved += unsaved

    def _timed(self, steps: Iterator[None], seconds: float) -> Iterator[None]:
        started = time.thread_time()
        yield from steps
        self._cost = seconds + time.thread_time() - started
